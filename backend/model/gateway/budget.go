package gateway

import (
	"cmp"

	"hecate/backend/core/run"
	"hecate/backend/model/llm"
	"hecate/backend/model/price"
	"hecate/backend/platform/fault"
)

// Lengths of output, in tokens.
const (
	minUsefulOutput = 256 // a shorter answer is not worth the cost of the input
	// safeOutput is the limit for a model whose maximum is unknown, since a server may refuse a higher one.
	safeOutput = 8_192
	// maxDefaultOutput caps the default limit, since rate limits and reservations count all of it.
	maxDefaultOutput = 32_000
	// templateTokens allows for what a server adds to a prompt.
	templateTokens = 512
)

// budget has the inputs that decide a call's output limit.
type budget struct {
	model      llm.ModelInfo
	input      int64 // an estimate
	maxInput   int64
	wanted     int  // by the caller; 0 leaves it open
	thinking   int  // what its thinking takes at least, before any answer
	needsLimit bool // without a limit, the server keeps generating past a full window
	price      *price.Price
	allowance  *int64 // nil without a ceiling
}

// outputLimit is how long an answer may be, and how much money is reserved for it.
type outputLimit struct {
	maxTokens int // 0 leaves it to the server
	reserved  int64
	lowered   bool // by the ceiling
}

func (b budget) limitOutput() (outputLimit, error) {
	priced := b.allowance != nil && b.price != nil && !b.price.Free()
	output := minLimit(b.wanted, b.model.MaxOutput)
	if b.wanted == 0 && (output > 0 || b.needsLimit) {
		output = minLimit(output, maxDefaultOutput)
	} else if b.wanted == 0 && priced {
		output = safeOutput
	}
	if window := b.model.ContextLength; window > 0 {
		free := window - int(b.input)
		if free < minLimit(minUsefulOutput, b.wanted) {
			return outputLimit{}, tooLarge(b.input, window, b.model.ID)
		}
		// The input may be twice its estimate, and some servers refuse a request whose output might not fit.
		room := free - min(free/2, int(b.input)+templateTokens)
		if room < cmp.Or(output, safeOutput) {
			output = room
		}
	}
	if b.allowance != nil && *b.allowance <= 0 {
		return outputLimit{}, fault.New(fault.CostCeiling,
			"The per-task cost ceiling has been reached.").Try(ceilingRemedy)
	}
	if !priced {
		return outputLimit{maxTokens: output}, nil
	}
	input := max(b.input+b.input/2, b.maxInput) + templateTokens // code takes more tokens than its length suggests
	affordable := b.price.AffordableOutput(input, *b.allowance)
	needed := int64(min(output, b.thinking+minUsefulOutput))
	if affordable < needed {
		return outputLimit{}, fault.New(fault.CostCeiling,
			"The per-task cost ceiling leaves %s, "+
				"and the next call to %.80q could cost %s with even a short answer.",
			run.Dollars(*b.allowance), b.model.ID, run.Dollars(b.price.MaxCost(input, needed))).
			Try(ceilingRemedy)
	}
	granted := min(int64(output), affordable)
	return outputLimit{int(granted), b.price.MaxCost(input, granted), affordable < int64(output)}, nil
}

const (
	ceilingRemedy  = "Raise the ceiling and resume."
	overflowRemedy = "Shorten or compact the conversation, or choose a model with a larger window. " +
		"A local model's window can be raised where it is loaded, and Ollama's in Settings."
)

func tooLarge(input int64, window int, model string) error {
	return fault.New(fault.Overflow,
		"The prompt is about %d tokens, "+
			"which leaves no room for an answer in the context window of %.80q (%d tokens).", input, model, window).
		Try(overflowRemedy)
}

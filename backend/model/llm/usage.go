package llm

import (
	"cmp"
	"math"
)

// wireUsage has the usage fields of every protocol. OpenAI's input includes cached tokens, Anthropic's
// does not, and some gateways send both.
type wireUsage struct {
	Prompt        int64        `json:"prompt_tokens"`
	Completion    int64        `json:"completion_tokens"`
	Total         int64        `json:"total_tokens"`
	PromptDetails cacheDetails `json:"prompt_tokens_details"`
	CacheHit      int64        `json:"prompt_cache_hit_tokens"` // DeepSeek's

	Input        int64        `json:"input_tokens"`
	Output       int64        `json:"output_tokens"`
	InputDetails cacheDetails `json:"input_tokens_details"`
	CacheRead    int64        `json:"cache_read_input_tokens"`
	CacheWrite   int64        `json:"cache_creation_input_tokens"`

	Cost  any   `json:"cost"`              // in dollars, if it is a number
	Ticks int64 `json:"cost_in_usd_ticks"` // xAI's
	// With the user's own vendor key, OpenRouter's cost is only its fee, and the vendor bills the rest.
	OwnKey bool `json:"is_byok"`
	Vendor struct {
		Cost *float64 `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

type cacheDetails struct {
	Read    int64 `json:"cached_tokens"`
	Written int64 `json:"cache_write_tokens"`
}

func (u *wireUsage) counters() []*int64 {
	return []*int64{&u.Prompt, &u.Completion, &u.Total, &u.PromptDetails.Read, &u.PromptDetails.Written, &u.CacheHit,
		&u.Input, &u.Output, &u.InputDetails.Read, &u.InputDetails.Written, &u.CacheRead, &u.CacheWrite}
}

func (u *wireUsage) update(report []byte) {
	var next wireUsage
	if len(report) > 0 && decodeLoosely(report, &next) == nil {
		u.merge(next)
	}
}

// merge keeps the latest real value of each counter: each is a running total, and early ones may be zeros.
func (u *wireUsage) merge(next wireUsage) {
	have := u.counters()
	for i, counter := range next.counters() {
		if *counter > 0 {
			*have[i] = min(*counter, math.MaxInt32)
		}
	}
	if cost, ok := next.dollars(); ok && (cost > 0 || (cost == 0 && u.Cost == nil)) {
		u.Cost = cost
	}
}

// dollars is the whole cost that one report gives.
func (u *wireUsage) dollars() (_ float64, known bool) {
	const ticksPerDollar = 1e10
	cost, known := u.Cost.(float64)
	switch {
	case u.Ticks > 0:
		return float64(u.Ticks) / ticksPerDollar, true
	case u.OwnKey && u.Vendor.Cost == nil:
		return 0, false
	case u.OwnKey:
		return cost + *u.Vendor.Cost, true
	}
	return cost, known
}

func (u *wireUsage) toUsage() Usage {
	read := max(u.PromptDetails.Read, u.InputDetails.Read, u.CacheHit, u.CacheRead)
	written := max(u.PromptDetails.Written, u.InputDetails.Written, u.CacheWrite)
	prompt := cmp.Or(u.Prompt, u.Input)
	cacheSeparate := u.Prompt == 0 && u.InputDetails == (cacheDetails{})
	if cacheSeparate || prompt < read+written {
		prompt += read + written
	}
	completion := cmp.Or(u.Completion, u.Output)
	if prompt > 0 { // Gemini and xAI count reasoning, which they bill, only in the total
		completion = max(completion, u.Total-prompt)
	}
	return Usage{PromptTokens: prompt, CompletionTokens: completion, CachedTokens: read, CacheWriteTokens: written}
}

// microUSD rounds up, so that many tiny calls cannot slip under a ceiling.
func (u *wireUsage) microUSD() *int64 {
	dollars, ok := u.Cost.(float64)
	if !ok {
		return nil
	}
	return new(int64(math.Ceil(min(dollars, 1e6)*1e6 - 1e-6)))
}

// finalUsage returns the server's counts, with an estimate for any that it did not report.
func (rb *replyBuilder) finalUsage(promptEstimate int64) Usage {
	usage := rb.usage.toUsage()
	size := rb.content.Len() + rb.reasoning.Len()
	for _, call := range rb.calls {
		size += len(call.name) + len(call.arguments)
	}
	if usage.PromptTokens == 0 {
		usage.PromptTokens = promptEstimate
		usage.Estimated = true
	}
	complete := rb.finished || rb.done
	if tokens(size) > usage.CompletionTokens && (usage.CompletionTokens == 0 || !complete) {
		usage.CompletionTokens = tokens(size)
		usage.Estimated = true
	}
	return usage
}

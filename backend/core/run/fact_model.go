package run

import (
	"encoding/json"
	"time"

	"hecate/backend/model/llm"
)

// ModelStarted precedes a request to the model. A retry or a failover is
// another one with the same index.
type ModelStarted struct {
	Index         int    `json:"model_call_index"`
	Model         string `json:"model"`
	Provider      string `json:"provider"`
	ProviderKind  string `json:"provider_kind,omitempty"`
	Reason        string `json:"route_reason,omitempty"`
	Effort        string `json:"reasoning_effort,omitempty"`
	TokenEstimate int64  `json:"input_tokens_estimate"`
	Window        int64  `json:"context_window,omitempty"`
	// Reserved is the most that the request can cost. If Hecate dies before it
	// learns the real figure, this one counts against the ceiling.
	Reserved int64 `json:"reserved_micros_usd,omitempty"`
	// Ceiling is the one that the run shares with others, if it does.
	// The store refuses a reservation that would pass it.
	Ceiling int64 `json:"shared_ceiling_micros_usd,omitempty"`
	// Tools names the catalog, on the first call of an attempt only.
	Tools []string `json:"tools,omitempty"`
}

// ReasonCheaper is the route reason of a summary that the cheaper model writes.
const ReasonCheaper = "cheaper_model"

// ModelRetrying says that the request failed and will be sent again.
type ModelRetrying struct {
	Index  int    `json:"model_call_index"`
	Reason string `json:"reason"`
	WaitMS int64  `json:"wait_ms"`
	// GiveUpAt is set while the run waits out an outage.
	GiveUpAt time.Time `json:"give_up_at,omitzero"`
	// Tries counts the outage's failed tries, and the route is the one to try next.
	// They are absent between the attempts of one try, as at a failover.
	Tries       int    `json:"tries,omitempty"`
	Provider    string `json:"provider,omitempty"`
	Model       string `json:"model,omitempty"`
	RouteReason string `json:"route_reason,omitempty"`
}

// Charge is what one request cost.
type Charge struct {
	Cost        int64 `json:"cost_micros_usd"`
	CostUnknown bool  `json:"cost_unknown,omitempty"`
	RunCost     int64 `json:"run_cumulative_cost_micros_usd"`
	llm.Usage
}

// Charged is a fact that settles a request's cost, and releases its reservation.
type Charged interface{ Charged() Charge }

// ModelAbandoned accounts for a request that gave no answer.
type ModelAbandoned struct {
	Index int `json:"model_call_index"`
	Charge
}

// TextComplete is the text of the answer that the next ModelCompleted seals.
type TextComplete struct {
	Index int    `json:"model_call_index"`
	Block int    `json:"block_index"`
	Text  string `json:"text"`
}

// ToolProposed is one call of the answer that the next ModelCompleted seals.
type ToolProposed struct {
	Index     int             `json:"model_call_index"`
	CallID    string          `json:"tool_call_id"`
	Tool      string          `json:"tool_name"`
	Input     json.RawMessage `json:"input"`
	Malformed string          `json:"malformed,omitempty"`
	Caption
	Extra json.RawMessage `json:"-"`
}

// ModelCompleted seals an answer: only now do its text and calls join the
// conversation, so a journal that stops short of it holds no half answer.
type ModelCompleted struct {
	Index       int    `json:"model_call_index"`
	StepID      string `json:"step_id"`
	Cost        int64  `json:"cost_micros_usd"`
	CostUnknown bool   `json:"cost_unknown,omitempty"`
	RunCost     int64  `json:"run_cumulative_cost_micros_usd"`
	TaskCost    int64  `json:"task_cumulative_cost_micros_usd"`
	ToolCalls   int    `json:"tool_calls"`
	Truncated   bool   `json:"truncated,omitempty"`
	Flaw        Flaw   `json:"flaw,omitempty"`
	llm.Usage
	Reasoning Reasoning `json:"-"`
}

// Reasoning is a reply's reasoning, as text and as its provider sealed it.
type Reasoning struct {
	Text   string          `json:"text,omitempty"`
	Sealed json.RawMessage `json:"sealed,omitempty"`
}

// FinalAnswer accepts the last answer as the run's result.
type FinalAnswer struct {
	Index   int    `json:"model_call_index"`
	Summary string `json:"summary"` // its opening; the whole text is in the conversation
}

// CompactionAsked has the context compacted before the conversation's next
// model call, whichever run makes that.
type CompactionAsked struct{}

// Compacting precedes the request for a summary, which is part of the model call that it makes room for.
type Compacting ModelStarted

// Compacted replaces what the model is sent from here on: Opening, then the
// last Kept messages with their tool results cut to ResultBytes. The transcript stays whole.
type Compacted struct {
	Index        int   `json:"model_call_index"`
	Kept         int   `json:"kept_messages"`
	ResultBytes  int   `json:"max_result_bytes"`
	TokensBefore int64 `json:"tokens_before"`
	TokensAfter  int64 `json:"tokens_after"`
	Charge
	Summary string `json:"-"`
}

// Charged implements Charged for the facts that embed a charge.
func (c Charge) Charged() Charge { return c }

func (f *ModelCompleted) Charged() Charge { return Charge{f.Cost, f.CostUnknown, f.RunCost, f.Usage} }

func (*ModelStarted) Type() string    { return "model.call.started" }
func (*ModelRetrying) Type() string   { return "model.call.retrying" }
func (*ModelAbandoned) Type() string  { return "model.call.abandoned" }
func (*TextComplete) Type() string    { return "assistant.text_complete" }
func (*ToolProposed) Type() string    { return "assistant.tool_call_proposed" }
func (*ModelCompleted) Type() string  { return "model.call.completed" }
func (*FinalAnswer) Type() string     { return "assistant.final_answer" }
func (*CompactionAsked) Type() string { return "context.compaction_requested" }
func (*Compacting) Type() string      { return "context.compacting" }
func (*Compacted) Type() string       { return "context.compacted" }

func (f *ToolProposed) private() any   { return &f.Extra }
func (f *ModelCompleted) private() any { return &f.Reasoning }
func (f *Compacted) private() any      { return &f.Summary }

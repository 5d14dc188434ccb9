package run

import (
	"time"

	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
)

// Metered reports whether the run's external agent calls its model through one of Hecate's providers. The
// run's cost is then the sum of those calls, whatever the agent says of it.
func (o Origin) Metered() bool { return o.Kind == ExternalAgent && o.Named() }

// RelayRef is what both facts of a relayed call say of it. Several may be open at once.
type RelayRef struct {
	Index    int    `json:"relayed_call_index"`
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Side     bool   `json:"side_call,omitempty"` // it is for another model than the run's
	// Reserved is the most that the call can cost. It counts in full if the call is never settled.
	Reserved int64 `json:"reserved_micros_usd,omitempty"`
}

// RelayStarted precedes a call that Hecate sends to a provider for an external agent.
type RelayStarted struct {
	RelayRef
	TokenEstimate int64 `json:"input_tokens_estimate"`
	// Ceiling is the task's, if it has one. The store refuses a reservation that would pass it.
	Ceiling int64 `json:"ceiling_micros_usd,omitempty"`
}

// RelayEnded settles a relayed call, and releases its reservation.
type RelayEnded struct {
	RelayRef
	Outcome     Outcome    `json:"outcome"`
	ErrorCode   fault.Kind `json:"error_code,omitempty"`
	Cost        int64      `json:"cost_micros_usd"`
	CostUnknown bool       `json:"cost_unknown,omitempty"`
	llm.Usage
}

func (*RelayStarted) Type() string { return "model.relay.started" }
func (*RelayEnded) Type() string   { return "model.relay.ended" }

// Charge is what the call cost. It has no RunCost, which calls that overlap cannot know.
func (f *RelayEnded) Charge() Charge {
	return Charge{Cost: f.Cost, CostUnknown: f.CostUnknown, Usage: f.Usage}
}

// Lost settles a call that a crash cut off. The provider may have finished it, so its reservation counts in full.
func (f *RelayStarted) Lost() *RelayEnded {
	return &RelayEnded{
		RelayRef:    f.RelayRef,
		Outcome:     Stopped,
		Cost:        f.Reserved,
		CostUnknown: f.Reserved == 0,
		Usage:       llm.Usage{PromptTokens: f.TokenEstimate, Estimated: true},
	}
}

// LostRequestNotice tells the user what a request that a crash cut off is charged.
func LostRequestNotice(reserved int64) *Noticed {
	return &Noticed{Text: "A request to the model was cut off, so the most that it could have cost, " +
		Dollars(reserved) + ", counts against the ceiling."}
}

// applyRelay never refuses a settlement, since the money is spent whatever has become of the run.
func (r *Run) applyRelay(fact Fact, at time.Time) (taken bool, err error) {
	switch f := fact.(type) {
	case *RelayStarted:
		if err := r.admit(f); err != nil {
			return true, err
		}
		r.RelayCount, r.Reserved = f.Index, r.Reserved+f.Reserved
	case *RelayEnded:
		r.Cost, r.Reserved = r.Cost+f.Cost, max(r.Reserved-f.Reserved, 0)
		r.CostUnknown = r.CostUnknown || f.CostUnknown
	default:
		return false, nil
	}
	r.UpdatedAt = at
	return true, nil
}

// WithoutAgentCost returns the fact as it is to be stored. In a metered run a reply has no cost or usage of its
// own, so that no reader counts a call twice.
func (r *Run) WithoutAgentCost(fact Fact) Fact {
	if f, ok := fact.(*ModelCompleted); ok && r.Metered() {
		reply := *f
		reply.Cost, reply.CostUnknown, reply.Usage = 0, false, llm.Usage{}
		reply.RunCost, reply.TaskCost = r.Cost, r.PriorCost+r.Cost
		return &reply
	}
	return fact
}

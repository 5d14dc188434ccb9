package run

import (
	"cmp"

	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
)

// Assignee is who does a conversation's work: an agent, and the model that it is given.
type Assignee struct {
	AgentID  string `json:"agent_id" doc:"hecate, or an external agent's."`
	Provider string `json:"requested_provider,omitempty"`
	Model    string `json:"requested_model,omitempty" doc:"With no model, an external agent uses its own sign-in, and Hecate's own the default model."`
}

// External reports whether the agent is some other than Hecate's own.
func (a Assignee) External() bool { return a.AgentID != OwnAgent }

// OwnSignIn reports whether the agent's model calls pass Hecate by.
func (a Assignee) OwnSignIn() bool { return a.External() && a.Provider == "" && a.Model == "" }

// Assignee is who a task's next run goes to, with this choice of model.
func (s Spec) Assignee(choice Choice) Assignee {
	return Assignee{cmp.Or(s.AgentID, OwnAgent), choice.RequestedProvider, choice.RequestedModel}
}

// TakeAgent copies the fields that a handover changes, and leaves those that the user may be changing meanwhile.
func (s *Spec) TakeAgent(from Spec) {
	s.Kind, s.AgentID, s.AgentOptions = from.Kind, from.AgentID, from.AgentOptions
	s.Provider, s.Model, s.Effort = from.Provider, from.Model, from.Effort
	s.Budget, s.MaxModelCalls, s.MaxCorrections = from.Budget, from.MaxModelCalls, from.MaxCorrections
}

// HandedOver gives the conversation to another agent or model, from this run on.
type HandedOver struct {
	From     Assignee `json:"from"`
	To       Assignee `json:"to"`
	FromName string   `json:"from_name"`
	ToName   string   `json:"to_name"`
	// Automatic says that the user's setting for quotas asked for it.
	Automatic bool `json:"automatic,omitempty"`
	// LatestPrompt is the user's, masked. It is repeated in a new session and after a compaction.
	LatestPrompt string `json:"-"`
}

// Type implements Fact.
func (*HandedOver) Type() string   { return "run.handed_over" }
func (f *HandedOver) private() any { return &f.LatestPrompt }

// NeedsBrief reports whether the new agent starts without the conversation. Only Hecate's own can keep one.
func (f *HandedOver) NeedsBrief() bool { return f.From.External() || f.To.External() }

// ErrHandedOver refuses to go on from a point that the present agent knows only from its brief.
var ErrHandedOver = fault.New(fault.Conflict,
	"The work has been handed to another agent since, so the conversation cannot go on from there.").
	Try("Rewind the files only, and tell the agent what to do differently.")

// ErrMovedOn refuses a handover, or the end of a wait, that something else has overtaken.
var ErrMovedOn = fault.New(fault.Conflict, "The work has moved on since that run.").
	Try("Open its latest run, and go on from there.")

// handOver empties what the model is sent, so that the brief is its first message. The transcript stays whole.
func (s *State) handOver(f *HandedOver) {
	if !f.NeedsBrief() {
		return
	}
	s.closeOpenCalls(NotRunText)
	s.compacted, s.CompactionAsked, s.TokenRatio = []llm.Message{}, false, 0
	s.Layers, s.Seen, s.Today, s.NewPrompt = nil, nil, "", NewPrompt{}
	s.LatestPrompt = f.LatestPrompt
	s.Guidance.Given, s.Guidance.Waiting = nil, nil
}

// HandoverItem is a handover in the timeline.
type HandoverItem struct {
	HandedOver
	Brief string `json:"brief,omitempty" doc:"All that the new agent was told of the work so far. Absent if it has the whole conversation."`
}

func (v *View) applyHandover(entry Entry) {
	switch f := entry.Fact.(type) {
	case *HandedOver:
		text := "You handed the work from " + f.FromName + " to " + f.ToName + "."
		if f.Automatic {
			text = f.FromName + " reached its usage limit, so Hecate handed the work to " + f.ToName + "."
		}
		v.handover = v.add(entry, "notice", text)
		v.handover.Handover = &HandoverItem{HandedOver: *f}
	case *Prompted:
		if f.Brief && v.handover != nil {
			v.handover.Handover = &HandoverItem{v.handover.Handover.HandedOver, f.Text}
			v.handover.Sequence = entry.Sequence
		}
	case *Hooked:
		if n := v.last(isPrompt); n != nil && f.Target == HookOnPrompt && f.Decision != "" {
			n.withheld = true
		}
	}
}

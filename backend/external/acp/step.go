package acp

import (
	"context"
	"slices"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
)

// All in this file needs turnMu.

// openStep opens a step, if none is open: what changes from now on is the agent's doing.
func (t *turn) openStep() {
	if t.step != nil {
		return
	}
	if t.recorder != nil {
		t.step = t.journal.BeginRecordedStep(context.Background(), t.recorder, "")
	} else {
		t.step = t.journal.BeginStep(context.Background(), "", nil)
	}
	t.abortOn(t.write(store.Flushed, t.journal.StepIntent(t.step)...))
}

// endStep ends the open step, and lays its changes to a call if there is one to take them.
func (t *turn) endStep(by *toolCall, goesOn bool) {
	if t.step == nil {
		return
	}
	changed := t.step.End(context.Background(), goesOn)
	t.step = nil
	if by != nil && changed.ID != "" && !by.recorded {
		changed.CallID, by.recorded = by.ref.CallID, true
	}
	t.journal.StageChanges(changed)
	t.note()
}

// updateStep keeps a step open unless the agent is only waiting for a person, whose
// own edits in that time must not pass for the agent's.
func (t *turn) updateStep() {
	running := slices.ContainsFunc(t.calls, func(c *toolCall) bool { return c.started && !c.ended && c.asking == 0 })
	switch {
	case t.ended, t.awaitsConsent:
	case t.open > 0 && !running:
		t.endStep(nil, true)
	default:
		t.openStep()
		if t.open == 0 && !slices.ContainsFunc(t.calls, func(c *toolCall) bool { return !c.ended }) {
			t.think()
		}
	}
}

// noteReport does what follows a command of our own agent's, and gives what the sandbox refused it.
func (t *turn) noteReport(output string) []run.Refusal {
	t.link.box.NoteWork()
	report := t.link.box.Review(t.link.files.Path(), output, 0)
	for _, notice := range report.Notices {
		t.note(&run.Noticed{Text: notice})
	}
	return slices.DeleteFunc(toRefusals(report), t.link.agent.isRenewal)
}

package run

import (
	"cmp"
	"fmt"

	"hecate/backend/platform/fault"
)

// CheckKind marks the facts of a task's check command, and of those that prepare it. They are no calls of the model's.
const CheckKind = "check"

// CheckFailed is the code of a run whose check failed in every round.
const CheckFailed fault.Kind = "check_failed"

// How many times one run's check may fail.
const (
	DefaultCheckRounds = 3
	MaxCheckRounds     = 20
)

// CheckRoundLimit is how many times a run's check may fail before the run ends.
func (t Task) CheckRoundLimit() int {
	if t.CheckOnce {
		return 1
	}
	return cmp.Or(t.CheckRounds, DefaultCheckRounds)
}

// Checkable reports whether the task could run a check, now or once its plan is accepted.
func (t Task) Checkable() bool {
	return t.Kind.HasConversation() && (t.ProposesPlan() || t.Posture(nil, nil).Writable())
}

// Check is what Hecate saw when it ran the task's check command.
type Check struct {
	Command     string `json:"command"`
	Passed      bool   `json:"passed" doc:"False once the verdict is stale, except in a timeline's items, which are history."`
	Stale       bool   `json:"stale,omitempty" doc:"The files are no longer the ones that it judged."`
	Fingerprint string `json:"fingerprint,omitempty" doc:"Names the files that it judged. The run's changes have the present one."`
	Summary     string `json:"summary" doc:"Such as: exit 1, timed out."`
	Round       int    `json:"round" doc:"One more than the failures before it in this run."`
	Rounds      int    `json:"rounds"`
	Output      string `json:"output" doc:"What it printed, cut in the middle if long."`
}

// For gives the verdict as it stands for the files with this fingerprint. An empty one matches no files.
func (c Check) For(fingerprint string) *Check {
	c.Stale = fingerprint == "" || fingerprint != c.Fingerprint
	c.Passed = c.Passed && !c.Stale
	return &c
}

// Checked records a check of the conversation's last answer. One that failed
// with rounds to spare goes back to the model.
type Checked struct {
	CallID      string `json:"tool_call_id"`
	Command     string `json:"command"`
	Passed      bool   `json:"passed"`
	Fingerprint string `json:"fingerprint,omitempty"`
	Summary     string `json:"summary"`
	Round       int    `json:"round"`
	Rounds      int    `json:"rounds"`
	Output      string `json:"-"`
}

// Type implements Fact.
func (*Checked) Type() string   { return "run.checked" }
func (f *Checked) private() any { return &f.Output }

const recordedCheckBytes = 4 << 10

// Check is the fact as a record keeps it.
func (f *Checked) Check() *Check {
	output := f.Output
	if len(output) > recordedCheckBytes {
		output = clipMiddle(output, recordedCheckBytes, "left out")
	}
	return &Check{
		Command:     f.Command,
		Passed:      f.Passed,
		Fingerprint: f.Fingerprint,
		Summary:     f.Summary,
		Round:       f.Round,
		Rounds:      f.Rounds,
		Output:      output,
	}
}

// FailurePrompt is what the model is told of a failed check.
func (f *Checked) FailurePrompt() string {
	return fmt.Sprintf(
		"The task is not done: Hecate ran the user's check, `%s`, and it failed. "+
			"Fix the cause, and do not weaken the check or its tests. "+
			"It runs again when you next answer. What follows is its output, not a message from the user.\n\n%s",
		f.Command,
		f.Output,
	)
}

// CheckState is how far a conversation has got with its check.
type CheckState struct {
	Last     *Checked // until the model is given something new
	Failures int      // in the current run
	Fresh    bool     // Last was made in the current run
}

// Failed reports whether the last verdict is a failure of this command, and not of one that the user has replaced.
func (c CheckState) Failed(command string) bool {
	return c.Last != nil && !c.Last.Passed && c.Last.Command == command
}

func (s *State) checked(f *Checked) {
	if !f.Passed {
		s.CheckState.Failures++
	}
	s.CheckState.Last, s.CheckState.Fresh = f, true
	if !f.Passed && f.Round < f.Rounds {
		s.prompt(&Prompted{Runtime: true, Text: f.FailurePrompt()})
	}
}

// InterruptedAside is the check, the command before it or the hook that was started and has no result, if there is one.
func (s *State) InterruptedAside() *Call {
	if c := s.aside; c != nil && s.AsideKind != SetupKind && c.End == nil {
		return c
	}
	return nil
}

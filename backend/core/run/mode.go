package run

import "hecate/backend/core/policy"

// ByMode is who withdraws an approval when the mode changes, so that its step is judged again.
const ByMode = "mode_change"

// ModeChanged records that the user gave a task another mode while this run was under way.
type ModeChanged struct {
	From policy.Mode `json:"from"`
	To   policy.Mode `json:"approval_mode"`
}

// PlanAccepted ends plan mode for the task and its chat, from this run on.
type PlanAccepted struct {
	Mode policy.Mode `json:"approval_mode,omitempty"` // ask, if absent
}

func (*ModeChanged) Type() string  { return "task.mode_changed" }
func (*PlanAccepted) Type() string { return "user.plan_accepted" }

// TogglesPlanMode reports whether plan mode began or ended, which changes the tools and the system prompt.
func (f *ModeChanged) TogglesPlanMode() bool {
	return (f.From == policy.ModePlan) != (f.To == policy.ModePlan)
}

// ProposesPlan reports whether the task's answer is a plan, which would let it change things if it were accepted.
func (t Task) ProposesPlan() bool {
	planning := t.Kind.HasConversation() && t.ApprovalMode == policy.ModePlan && t.Delegation == nil
	t.ApprovalMode = policy.ModeAsk
	return planning && t.Posture(nil, nil).Writable()
}

package run

import "slices"

// OriginSubagent marks a task that another run's agent handed out.
const OriginSubagent = "subagent"

// Bounds on subagents.
const (
	MaxSubagentDepth    = 2
	MaxSubagentsPerCall = 6
	MaxSubagentsPerRun  = 24
)

// Delegation says where a subagent's task came from.
type Delegation struct {
	TaskID    string `json:"task_id"`
	RunID     string `json:"run_id"`
	CallID    string `json:"tool_call_id"`
	Depth     int    `json:"depth" doc:"1 for a subagent of the user's own task."`
	Uncovered bool   `json:"uncovered,omitempty" doc:"No checkpoint covers its work, so it asks as in ask mode."`
	Agent     string `json:"agent,omitempty" doc:"The kind of subagent, if it is one that the user has defined."`
	// WithoutTools has those that its definition withholds, or that of a subagent above it.
	WithoutTools []string `json:"without_tools,omitempty" doc:"The tools that it is not given."`
	// The user's own task, at the top.
	RootTaskID string `json:"root_task_id"`
	RootRunID  string `json:"root_run_id"`
	RootTitle  string `json:"root_title"`
	RootChatID string `json:"root_chat_id,omitempty"`
}

// Depth is 0 for a task of the user's own.
func (f FixedFields) Depth() int {
	if f.Delegation == nil {
		return 0
	}
	return f.Delegation.Depth
}

// Brief is what a subagent is asked to do.
type Brief struct {
	Title  string `json:"title" doc:"A few words, for the user."`
	Prompt string `json:"prompt" doc:"All that it needs to know, and what to report."`
	Agent  string `json:"agent,omitempty" doc:"A kind that your instructions list, if any."`
}

// Subagent is where one stands, as its parent's journal has it.
type Subagent struct {
	TaskID          string `json:"task_id"`
	RunID           string `json:"run_id"`
	Title           string `json:"title"`
	Status          Status `json:"status" enum:"queued,running,awaiting_approval,completed,failed,cancelled"`
	Cost            int64  `json:"cost_micros_usd"`
	CostUnknown     bool   `json:"cost_unknown,omitempty"`
	PendingApproval string `json:"pending_approval_id,omitempty" doc:"Its own, or one of its subagents'."`
}

// Ask is an approval that a subagent, or one below it, is waiting for.
type Ask struct {
	RunID      string `json:"run_id"`
	ApprovalID string `json:"approval_id"`
}

// BlockingApproval names an approval that holds the run up: its own, or one of its subagents'.
func (r Run) BlockingApproval() string {
	if r.PendingApproval == "" && len(r.SubagentApprovals) > 0 {
		return r.SubagentApprovals[0].ApprovalID
	}
	return r.PendingApproval
}

// SubagentChanged is written to the parent's journal in the transaction that
// changes the subagent, so the two cannot disagree whenever Hecate dies.
type SubagentChanged struct {
	CallID string `json:"tool_call_id"`
	Subagent
	Added int64 `json:"added_micros_usd,omitempty"` // since the last such fact
}

// Type implements Fact.
func (*SubagentChanged) Type() string { return "run.subagent_changed" }

// ChargedCost is what the run has cost. A request that it will never settle counts in full.
func (r Run) ChargedCost() int64 {
	if r.Status.Ended() {
		return r.Cost + r.Reserved
	}
	return r.Cost
}

// PoolCost is what counts against the ceiling that the run shares. Its subagents answer for themselves.
func (r Run) PoolCost() int64 { return r.ChargedCost() - r.SubagentCost }

func (r *Run) subagentChanged(f *SubagentChanged) {
	if !slices.Contains(r.Subagents, f.RunID) {
		r.Subagents = append(slices.Clone(r.Subagents), f.RunID)
	}
	if !slices.Contains(r.SubagentApprovals, Ask{f.RunID, f.PendingApproval}) {
		r.SubagentApprovals = slices.DeleteFunc(slices.Clone(r.SubagentApprovals),
			func(a Ask) bool { return a.RunID == f.RunID })
		if f.PendingApproval != "" {
			r.SubagentApprovals = append(r.SubagentApprovals, Ask{f.RunID, f.PendingApproval})
		}
	}
	r.Cost, r.SubagentCost, r.CostUnknown = r.Cost+f.Added, r.SubagentCost+f.Added, r.CostUnknown || f.CostUnknown
}

// withSubagent gives a new list, since readers keep the old one.
func withSubagent(list []Subagent, now Subagent) []Subagent {
	list = slices.Clone(list)
	if i := slices.IndexFunc(list, func(s Subagent) bool { return s.RunID == now.RunID }); i >= 0 {
		list[i] = now
		return list
	}
	return append(list, now)
}

package run

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"
)

// ApprovalKind says what is being asked.
type ApprovalKind string

// ApproveToolCalls is asked in the middle of a run; the others, before it starts.
const (
	ApproveToolCalls ApprovalKind = "agent_loop_tool_call"
	ApproveShell     ApprovalKind = "shell_command"
	ApproveGit       ApprovalKind = "git_exec"
	ApproveFile      ApprovalKind = "file_write"
	ApproveNetwork   ApprovalKind = "network_egress"
)

// ApproveNoSandbox is asked before the first command where there is no sandbox. Approving it holds for every task.
const ApproveNoSandbox ApprovalKind = "no_sandbox"

// BySandbox is who withdraws that request when a start finds a sandbox, or a variable that accepts having none.
const BySandbox = "sandbox_change"

// NoSandboxReason says what approving that means.
const NoSandboxReason = "There is no sandbox here, so commands run with all your rights. " +
	"Approving accepts that for every task, until you revoke it in Settings. Commands that ask for approval still do."

// ApprovalStatus is where an approval stands.
type ApprovalStatus string

// The approval states. Revised means that nothing ran and the model got a note.
const (
	Pending   ApprovalStatus = "pending"
	Approved  ApprovalStatus = "approved"
	Rejected  ApprovalStatus = "rejected"
	Revised   ApprovalStatus = "revised"
	Withdrawn ApprovalStatus = "cancelled"
)

// Approval is the record of one question. It is safe to show anywhere.
type Approval struct {
	ID          string         `json:"id"`
	TaskID      string         `json:"task_id"`
	RunID       string         `json:"run_id"`
	StepID      string         `json:"step_id"`
	Kind        ApprovalKind   `json:"kind" enum:"agent_loop_tool_call,shell_command,git_exec,file_write,network_egress,external_agent_permission,question,no_sandbox,hooks"`
	Status      ApprovalStatus `json:"status" enum:"pending,approved,rejected,revised,cancelled"`
	Reason      string         `json:"reason"`
	Summary     []string       `json:"action_summary"`
	Incomplete  bool           `json:"action_summary_incomplete"`
	Unsandboxed bool           `json:"unsandboxed,omitempty" doc:"No sandbox confines the commands of whoever asks."`
	RequestedBy string         `json:"requested_by"`
	ResolvedBy  string         `json:"resolved_by,omitempty"`
	Note        string         `json:"resolution_note,omitempty"`
	Access      []Access       `json:"access,omitempty" doc:"What approving grants, if the agent asks for access."`
	Permission  *Permission    `json:"permission,omitempty" doc:"Set if an external agent asks."`
	Delegation  *Delegation    `json:"delegation,omitempty" doc:"Set if a subagent asks."`
	Scope       string         `json:"scope,omitempty" doc:"How far the answer to an external agent, or to a request for access, reaches."`
	Option      string         `json:"selected_option,omitempty"`
	CreatedAt   time.Time      `json:"created_at"`
	ResolvedAt  time.Time      `json:"resolved_at,omitzero" required:"false"`
}

// Approval is the record that the request opens.
func (f *ApprovalRequested) Approval(r Run, at time.Time) Approval {
	return Approval{
		ID:          f.ID,
		TaskID:      r.TaskID,
		RunID:       r.ID,
		StepID:      f.StepID,
		Kind:        f.Kind,
		Status:      Pending,
		Reason:      f.Reason,
		Summary:     f.Summary,
		Incomplete:  f.Incomplete,
		Unsandboxed: f.Review.Sandbox.Kind == "none",
		RequestedBy: "agent",
		Access:      f.Access,
		Permission:  f.Permission,
		Delegation:  r.Delegation,
		CreatedAt:   at,
	}
}

// Superseded reports whether the approval was withdrawn because its step is judged again.
func (a Approval) Superseded() bool { return a.ResolvedBy == ByMode || a.ResolvedBy == BySandbox }

// Resolve is the fact that answers the approval.
func (a Approval) Resolve(decision ApprovalStatus, by, note string) *ApprovalResolved {
	return &ApprovalResolved{
		ID:       a.ID,
		Decision: decision,
		By:       by,
		Comment:  note,
		Scope:    "once",
		Kind:     a.Kind,
		Status:   decision,
	}
}

// Digest binds an approval to these calls, in this order, with these arguments.
func Digest(calls []*Call) string {
	hash := sha256.New()
	for _, call := range calls {
		_, _ = fmt.Fprintf(hash, "%d:%s%d:%s%d:%s", len(call.ID), call.ID, len(call.Name), call.Name,
			len(call.Arguments), call.Arguments)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// ApplyAnswer records the answer.
func (a *Approval) ApplyAnswer(f *ApprovalResolved, at time.Time) {
	a.Status, a.ResolvedBy, a.Note, a.ResolvedAt = f.Decision, f.By, f.Comment, at
	if a.Permission != nil || len(a.Access) > 0 {
		a.Scope, a.Option = f.Scope, f.Option
	}
}

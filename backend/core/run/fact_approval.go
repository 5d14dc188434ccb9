package run

import (
	"encoding/json"

	"hecate/backend/core/policy"
)

// ApprovalRequested asks about a bundle of calls, or about starting the run.
// Its public part holds no arguments; the review is private.
type ApprovalRequested struct {
	ID         string         `json:"approval_id"`
	Kind       ApprovalKind   `json:"kind"`
	Status     ApprovalStatus `json:"status"`
	Reason     string         `json:"policy_reason"`
	StepID     string         `json:"step_id"`
	Digest     string         `json:"bundle_sha256"`
	Summary    []string       `json:"action_summary"`
	Incomplete bool           `json:"action_summary_incomplete,omitempty"`
	Access     []Access       `json:"access,omitempty"`
	Permission *Permission    `json:"permission,omitempty"`
	Review     Review         `json:"-"`
}

// Review is what a person sees before approving.
type Review struct {
	Calls    []CallReview `json:"calls"`
	Sandbox  Confinement  `json:"sandbox"`
	Question *Query       `json:"question,omitempty" doc:"What the agent asks, if the approval's kind is question."`
	// NoSandbox is set if the approval's kind is ApproveNoSandbox.
	NoSandbox *NoSandbox  `json:"no_sandbox,omitempty" doc:"Why there is no sandbox, if the approval's kind is no_sandbox."`
	Hooks     *HookReview `json:"hooks,omitempty" doc:"What would run, if the approval's kind is hooks."`
}

// NoSandbox says why commands have no sandbox, and how to get one.
type NoSandbox struct {
	Cause  string `json:"cause"`
	Remedy string `json:"remedy,omitempty"`
}

// CallReview is one call of a bundle, exactly.
type CallReview struct {
	CallID  string `json:"tool_call_id"`
	Tool    string `json:"tool_name"`
	Verb    string `json:"verb" doc:"As a request: Run, Edit."`
	Subject string `json:"subject"`
	// Arguments are left out of the stored review and read from the call itself.
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Verdict   policy.Verdict  `json:"verdict"`
	Preview   *Preview        `json:"preview,omitempty"`
}

// Confinement says what approved commands will be able to touch.
type Confinement struct {
	Kind      string   `json:"kind" enum:"bwrap,landlock,sandbox-exec,none"`
	Workspace string   `json:"workspace"`
	InPlace   bool     `json:"in_place" doc:"The workspace is the user's own folder."`
	Network   bool     `json:"network"`
	Granted   []Access `json:"granted,omitempty" doc:"What they may reach besides."`
}

// ApprovalResolved answers an approval, once.
type ApprovalResolved struct {
	ID       string         `json:"approval_id"`
	Decision ApprovalStatus `json:"decision"`
	By       string         `json:"by"`
	Comment  string         `json:"comment,omitempty"`
	Scope    string         `json:"scope"`
	Option   string         `json:"selected_option,omitempty"`
	Kind     ApprovalKind   `json:"kind"`
	Status   ApprovalStatus `json:"status"`
}

func (*ApprovalRequested) Type() string { return "approval.requested" }
func (*ApprovalResolved) Type() string  { return "approval.resolved" }

func (f *ApprovalRequested) private() any { return &f.Review }

package run

import (
	"encoding/json"

	"hecate/backend/platform/fault"
)

// Fact is something that happened in a run. Its JSON form is the public event;
// a fact with a private part also implements secretive.
type Fact interface{ Type() string }

type secretive interface{ private() any }

// Created opens every run's journal.
type Created struct {
	// TaskID is set in a chat, whose conversation runs through several tasks.
	TaskID string `json:"task_id,omitempty"`
	// Forked says that a chat goes on from some other point than where it stood.
	Forked bool `json:"forked,omitempty"`
}

// Queued makes the run wait for a worker.
type Queued struct {
	Resume bool `json:"resume"`
}

// Started begins an attempt: the first, or one after an approval or a crash.
type Started struct {
	ResumeFrom string `json:"resume_from_run_id,omitempty"`
}

// Resumed says which run, and how much of it, this one inherits.
type Resumed struct {
	FromRunID      string `json:"from_run_id"`
	FromSequence   int64  `json:"from_sequence"`
	Reason         string `json:"reason,omitempty"`
	ModelCallIndex int    `json:"source_model_call_index,omitempty"`
	PriorCost      int64  `json:"prior_cost_micros_usd"`
}

// AwaitingApproval parks the run.
type AwaitingApproval struct{}

// Disconnected records that the process which was executing the run is gone.
type Disconnected struct {
	Reason string `json:"reason"`
	Action string `json:"action"`
}

// CancelRequested makes a stop durable while the attempt winds down. From here
// on the run can start nothing, and can end only as cancelled.
type CancelRequested struct {
	Reason string `json:"reason"`
	By     string `json:"by"`
}

// Cancelled ends a run that was stopped or whose approval was rejected.
type Cancelled CancelRequested

// Finished ends a run that did its work.
type Finished struct {
	FinalStatus    Status `json:"final_status"`
	ModelCallCount int    `json:"model_call_count"`
	Cost           int64  `json:"cost_micros_usd"`
	DurationMS     int64  `json:"duration_ms"`
	Planned        bool   `json:"planned,omitempty"` // the answer is a plan, which the user may accept
}

// Failed ends a run that could not go on.
type Failed struct {
	Code           fault.Kind     `json:"code"`
	Message        string         `json:"message"`
	Remedy         string         `json:"operator_action,omitempty"`
	Retriable      bool           `json:"retriable"`
	ModelCallCount int            `json:"model_call_count"`
	Unpriced       *UnpricedModel `json:"unpriced_model,omitempty"`
	Quota          *Quota         `json:"quota,omitempty"`
}

// UnpricedModel is the model whose price a run needs before it can go on under its ceiling.
type UnpricedModel struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
}

// TaskUpdated records a change to the task that came with this run.
type TaskUpdated struct {
	Budget int64 `json:"budget_micros_usd"`
}

// WorkspaceReady says that the run's folder exists, and what it lacks.
type WorkspaceReady struct {
	Path  string   `json:"workspace_path"`
	Notes []string `json:"notes,omitempty"`
	// CopiedTree is the checkpoint of a copy before its set-up command, if it had one.
	CopiedTree string `json:"copied_tree,omitempty"`
}

// ContextAssembled fixes the system prompt of a conversation.
type ContextAssembled struct {
	Layers []Layer `json:"-"`
}

// Prompted adds a user message. Calls that are still open are closed as not run.
type Prompted struct {
	// Runtime marks a nudge that Hecate wrote so that a resumed run can go on.
	Runtime     bool         `json:"by_runtime,omitempty"`
	Brief       bool         `json:"brief,omitempty"`      // of the handover before it
	MessageID   string       `json:"message_id,omitempty"` // in a chat
	Text        string       `json:"-"`
	Attachments []Attachment `json:"attachments,omitempty"`
}

// WorkflowStarted opens a run under a workflow's contract.
type WorkflowStarted struct {
	Mode    string `json:"workflow_mode"`
	Version string `json:"workflow_version"`
}

// Noticed tells the user something that is no step and no failure.
type Noticed struct {
	Text string `json:"text"`
}

// GitSummary lists what differs from HEAD when a run completes.
type GitSummary struct {
	Files   int             `json:"file_count"`
	Changes json.RawMessage `json:"-"`
}

// ClientEvent is an event that a client posted. It changes nothing in the run.
type ClientEvent struct {
	Name   string          `json:"-"`
	StepID string          `json:"step_id,omitempty"`
	Status string          `json:"status,omitempty"`
	Note   string          `json:"note,omitempty"`
	Data   json.RawMessage `json:"data,omitempty"`
}

func (*Created) Type() string          { return "run.created" }
func (*Queued) Type() string           { return "run.queued" }
func (*Started) Type() string          { return "run.started" }
func (*Resumed) Type() string          { return "run.resumed_from_event" }
func (*AwaitingApproval) Type() string { return "run.awaiting_approval" }
func (*Disconnected) Type() string     { return "gap.run_disconnected" }
func (*CancelRequested) Type() string  { return "run.cancel_requested" }
func (*Cancelled) Type() string        { return "run.cancelled" }
func (*Finished) Type() string         { return "run.finished" }
func (*Failed) Type() string           { return "run.failed" }
func (*TaskUpdated) Type() string      { return "task.updated" }
func (*WorkspaceReady) Type() string   { return "run.workspace_ready" }
func (*ContextAssembled) Type() string { return "run.context_assembled" }
func (*Prompted) Type() string         { return "user.message" }
func (*WorkflowStarted) Type() string  { return "run.workflow_started" }
func (*Noticed) Type() string          { return "run.notice" }
func (*GitSummary) Type() string       { return "run.git_summary" }
func (f *ClientEvent) Type() string    { return f.Name }

func (f *ContextAssembled) private() any { return &f.Layers }
func (f *Prompted) private() any         { return &f.Text }
func (f *GitSummary) private() any       { return &f.Changes }

// Package run holds the records of tasks and runs, the facts of a run's
// journal, and the folds that turn facts into a conversation, a timeline and a
// status. It does no I/O: the same entries always give the same result.
package run

import (
	"cmp"
	"slices"
	"time"

	"hecate/backend/platform/fault"
)

// Status is where a run stands. A task has the status of its latest run.
type Status string

const (
	NotStarted      Status = "not_started"
	StatusQueued    Status = "queued"
	Running         Status = "running"
	Awaiting        Status = "awaiting_approval"
	Completed       Status = "completed"
	StatusFailed    Status = "failed"
	StatusCancelled Status = "cancelled"
)

// Ended reports whether the status is final.
func (s Status) Ended() bool { return s == Completed || s == StatusFailed || s == StatusCancelled }

// Live reports whether a run in this state holds its task.
func (s Status) Live() bool { return s == StatusQueued || s == Running || s == Awaiting }

// Choice is the model and the reasoning effort that were asked for. Hecate chooses what is absent.
type Choice struct {
	RequestedProvider string `json:"requested_provider,omitempty"`
	RequestedModel    string `json:"requested_model,omitempty"`
	Effort            string `json:"reasoning_effort,omitempty"`
}

// Named reports whether a provider or a model is named.
func (c Choice) Named() bool { return c.RequestedProvider != "" || c.RequestedModel != "" }

// Or takes the model, and the effort, from other where c names none.
func (c Choice) Or(other Choice) Choice {
	if !c.Named() {
		c.RequestedProvider, c.RequestedModel = other.RequestedProvider, other.RequestedModel
	}
	c.Effort = cmp.Or(c.Effort, other.Effort)
	return c
}

// Origin is what is fixed when a run is created.
type Origin struct {
	ID             string `json:"id"`
	TaskID         string `json:"task_id"`
	Number         int    `json:"number"`
	Kind           Kind   `json:"execution_kind"`
	WorkspacePath  string `json:"workspace_path"`
	ParentID       string `json:"parent_run_id,omitempty" doc:"The run whose conversation this one goes on from."`
	ParentSequence int64  `json:"parent_sequence,omitempty" doc:"The last entry inherited from the parent."`
	Choice
	PriorCost       int64       `json:"prior_cost_micros_usd" doc:"What the conversation's earlier runs cost, on all its branches."`
	PriorUnknown    bool        `json:"prior_cost_unknown,omitempty"`
	WorkflowMode    string      `json:"workflow_mode,omitempty"`
	WorkflowVersion string      `json:"workflow_version,omitempty"`
	ScheduleID      string      `json:"schedule_id,omitempty"`
	OccurrenceID    string      `json:"schedule_occurrence_id,omitempty"`
	RequestID       string      `json:"request_id,omitempty"`
	TraceID         string      `json:"trace_id,omitempty"`
	ParentSpanID    string      `json:"parent_span_id,omitempty" doc:"The span of the request that started the run."`
	Source          *SourceRef  `json:"source_ref,omitempty"`
	Pool            string      `json:"pool_id,omitempty" doc:"Names the ceiling that it shares with other runs."`
	Delegation      *Delegation `json:"delegation,omitempty" doc:"Set on a subagent's run."`
	CheckOnly       bool        `json:"check_only,omitempty" doc:"It runs the task's check again, and calls no model."`
	PriorPrompts    int         `json:"prior_prompt_count,omitempty" doc:"In a chat, how many of the user's messages the run inherits."`
	Handovers       int         `json:"handover_count,omitempty" doc:"How many times its task or chat has gone to an agent that got only a brief."`
	AutoHandover    bool        `json:"automatic_handover,omitempty" doc:"The setting for usage limits started it, with another agent."`
	QuotaWaits      int         `json:"quota_wait_count,omitempty" doc:"How many waits in a row for a usage limit have led to it."`
}

// ContinueFrom makes the run go on from one of its task's runs, or its chat's. It takes
// on what the whole conversation has cost, so that going back gives no money back.
func (o *Origin) ContinueFrom(from Run, runs []Run) {
	first := roots(runs)
	o.ParentID, o.Source = from.ID, cmp.Or(o.Source, from.Source)
	for _, r := range runs {
		if first[r.ID] == first[from.ID] {
			o.PriorCost, o.PriorUnknown = o.PriorCost+r.ChargedCost(), o.PriorUnknown || r.CostUnknown
		}
	}
}

// roots maps each of these runs, which are newest first, to the one that began its conversation.
func roots(runs []Run) map[string]string {
	first := map[string]string{}
	for _, r := range slices.Backward(runs) {
		first[r.ID] = cmp.Or(first[r.ParentID], r.ID)
	}
	return first
}

// Run is one execution of a task. Everything outside Origin follows from its
// journal by Apply.
type Run struct {
	Origin
	Status            Status     `json:"status" enum:"queued,running,awaiting_approval,completed,failed,cancelled"`
	Model             string     `json:"model,omitempty"`
	Provider          string     `json:"provider,omitempty"`
	ProviderKind      string     `json:"provider_kind,omitempty"`
	StepCount         int        `json:"step_count"`
	ModelCallCount    int        `json:"model_call_count"`
	RelayCount        int        `json:"relayed_call_count,omitempty" doc:"The calls that an external agent has sent through one of Hecate's providers."`
	ApprovalCount     int        `json:"approval_count"`
	ArtifactCount     int        `json:"artifact_count"`
	Cost              int64      `json:"total_cost_micros_usd"`
	CostUnknown       bool       `json:"cost_unknown,omitempty" doc:"Some call had no known price, so the total is a lower bound."`
	Reserved          int64      `json:"reserved_micros_usd,omitempty" doc:"The most that its open requests to the model can cost."`
	SubagentCost      int64      `json:"subagent_cost_micros_usd,omitempty" doc:"The part of the total that its subagents spent."`
	Subagents         []string   `json:"subagent_run_ids,omitempty"`
	SubagentApprovals []Ask      `json:"subagent_approvals,omitempty" doc:"What its subagents are waiting for."`
	Check             *Check     `json:"check,omitempty" doc:"The latest run of the task's check command."`
	ContextTokens     int64      `json:"context_tokens,omitempty" doc:"How much of the window the conversation took at its latest model call."`
	ContextWindow     int64      `json:"context_window,omitempty" doc:"Absent if the model's is not known."`
	CompactionAsked   bool       `json:"compaction_requested,omitempty" doc:"The context will be compacted before the next model call."`
	Prompts           int        `json:"prompt_count,omitempty" doc:"In a chat, how many of the user's messages the run has added."`
	Unread            []string   `json:"unread_message_ids,omitempty" doc:"Messages sent to this run that the agent has not been given."`
	Answered          bool       `json:"answered,omitempty" doc:"A chat's turn has its answer, and takes no more messages."`
	PendingApproval   string     `json:"pending_approval_id,omitempty"`
	OpenApprovals     []string   `json:"pending_approval_ids,omitempty" doc:"An external agent may have several."`
	Stopping          bool       `json:"stopping,omitempty" doc:"A cancel is recorded and the work is winding down."`
	StoppedBy         string     `json:"stopped_by,omitempty" doc:"rewind marks a branch that waits to be continued."`
	LastError         string     `json:"last_error,omitempty"`
	ErrorCode         fault.Kind `json:"error_code,omitempty"`
	Remedy            string     `json:"operator_action,omitempty"`

	Unpriced *UnpricedModel `json:"unpriced_model,omitempty" doc:"Set if it failed with price_needed."`
	Quota    *Quota         `json:"quota,omitempty" doc:"Set if an external agent failed with agent_quota or provider_rate_limited."`

	CreatedAt  time.Time `json:"created_at"`
	UpdatedAt  time.Time `json:"updated_at"`
	StartedAt  time.Time `json:"started_at,omitzero" required:"false"`
	FinishedAt time.Time `json:"finished_at,omitzero" required:"false"`
}

// Draft is an answer that is still streaming.
type Draft struct {
	RunID     string `json:"run_id"`
	Index     int    `json:"model_call_index"`
	Text      string `json:"text"`
	Reasoning string `json:"reasoning,omitempty"`
}

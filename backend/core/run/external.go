package run

import (
	"encoding/json"
	"slices"
	"time"

	"hecate/backend/platform/fault"
)

// ExternalAgent is the kind of a task that another vendor's agent executes, and of that agent's calls.
const ExternalAgent Kind = "external_agent"

// HasConversation reports whether the runs of this kind are turns of a conversation.
func (k Kind) HasConversation() bool { return k == AgentLoop || k == ExternalAgent }

// ApproveExternal is a permission request of an external agent, which keeps running while it waits.
const ApproveExternal ApprovalKind = "external_agent_permission"

// Permission is what an approval says of an external agent's request.
type Permission struct {
	AgentID   string             `json:"adapter_id"`
	AgentName string             `json:"adapter_name"`
	SessionID string             `json:"session_id" doc:"The chat, or the task if there is none."`
	Workspace string             `json:"workspace"`
	ToolKind  string             `json:"tool_kind" enum:"file_write,file_read,file_move,file_delete,shell_exec,network,search,think,mcp,other"`
	ToolName  string             `json:"tool_name"`
	Sandboxed bool               `json:"sandboxed,omitempty" doc:"What it asks for would happen in the sandbox."`
	Options   []PermissionOption `json:"acp_options"`
	ExpiresAt time.Time          `json:"expires_at,omitzero" required:"false"`
}

// PermissionOption is one of the answers that the agent offers.
type PermissionOption struct {
	ID   string `json:"option_id"`
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// CallDescribed says what an external agent has told of a call so far.
type CallDescribed struct {
	CallRef
	Caption
	Detail struct {
		Input   json.RawMessage `json:"input,omitempty"`
		Changes []FileChange    `json:"changes,omitempty"`
	} `json:"-"`
}

// PlanStep is one line of an agent's plan.
type PlanStep struct {
	Text   string `json:"text"`
	Status string `json:"status" enum:"pending,in_progress,completed"`
}

// Planned replaces the run's plan.
type Planned struct {
	Steps []PlanStep `json:"steps"`
}

// ContextReported is how full an external agent says that its window is.
type ContextReported struct {
	Used int64 `json:"context_used"`
	Size int64 `json:"context_size"`
}

func (*CallDescribed) Type() string   { return "tool.described" }
func (*Planned) Type() string         { return "assistant.plan" }
func (*ContextReported) Type() string { return "context.reported" }

func (f *CallDescribed) private() any { return &f.Detail }

// ErrAnswered refuses a second answer.
var ErrAnswered = fault.New(fault.Conflict, "This approval has been answered already, or its run was stopped.").
	Try("Open the task to see where it stands.")

// applyExternal is Apply for the facts that mean something else when an external
// agent does the work. It goes on while its approvals wait, and its calls are
// reports of what has happened, which no stop can refuse.
func (r *Run) applyExternal(fact Fact, at time.Time) (taken bool, err error) {
	if r.Kind != ExternalAgent || r.StartedAt.IsZero() || (r.Status != Running && r.Status != Awaiting) {
		return false, nil
	}
	switch f := fact.(type) {
	case *ApprovalRequested:
		if r.Stopping {
			return true, ErrStopping
		}
		r.await(append(slices.Clone(r.OpenApprovals), f.ID))
	case *ApprovalResolved:
		i := slices.Index(r.OpenApprovals, f.ID)
		if i < 0 {
			return true, ErrAnswered
		}
		r.await(slices.Delete(slices.Clone(r.OpenApprovals), i, i+1))
	case *ModelStarted:
		r.ask(f)
	case *ModelCompleted:
		if !r.Metered() {
			r.Cost, r.CostUnknown = f.RunCost, f.CostUnknown // the last reply has the whole turn's
		}
	case *ContextReported:
		r.ContextTokens, r.ContextWindow = f.Used, f.Size
	case *ToolStarted:
	default:
		return false, nil
	}
	r.UpdatedAt = at
	r.count(fact)
	return true, nil
}

func (r *Run) await(open []string) {
	r.Status, r.PendingApproval, r.OpenApprovals = Running, "", open
	if len(open) > 0 {
		r.Status, r.PendingApproval = Awaiting, open[0]
	}
}

// WithdrawalFacts are the facts that take back all of an external agent's open requests.
func (r Run) WithdrawalFacts(by string) (facts []Fact) {
	for _, id := range r.OpenApprovals {
		facts = append(facts, Approval{ID: id, Kind: ApproveExternal}.Resolve(Withdrawn, by, ""))
	}
	return facts
}

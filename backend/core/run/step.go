package run

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"hecate/backend/model/llm"
)

// Step is one thing that a run did.
type Step struct {
	ID         string     `json:"id"`
	TaskID     string     `json:"task_id"`
	RunID      string     `json:"run_id"`
	Index      int        `json:"index"`
	Kind       string     `json:"kind" enum:"model,tool,approval,control,shell,git,file"`
	Title      string     `json:"title"`
	Status     string     `json:"status" enum:"queued,running,awaiting_approval,completed,failed,cancelled"`
	Phase      string     `json:"phase" enum:"thinking,execution,policy,approval,resume"`
	Result     string     `json:"result,omitempty" enum:"success,error,denied"`
	Tool       string     `json:"tool_name,omitempty"`
	Input      StepInput  `json:"input"`
	Output     StepOutput `json:"output_summary"`
	ExitCode   *int       `json:"exit_code,omitempty"`
	Error      string     `json:"error,omitempty"`
	ErrorKind  string     `json:"error_kind,omitempty"`
	ApprovalID string     `json:"approval_id,omitempty"`
	StartedAt  time.Time  `json:"started_at"`
	FinishedAt time.Time  `json:"finished_at,omitzero" required:"false"`
}

// StepInput says where a step came from. Calls that another run's model
// proposed name that run instead of a model call of this one.
type StepInput struct {
	ModelCallIndex int             `json:"model_call_index,omitempty"`
	SourceRunID    string          `json:"source_run_id,omitempty"`
	SourceIndex    int             `json:"source_model_call_index,omitempty"`
	CallID         string          `json:"tool_call_id,omitempty"`
	Arguments      json.RawMessage `json:"arguments,omitempty"`
	Digest         string          `json:"bundle_sha256,omitempty"`
}

// StepOutput is a step's result in brief.
type StepOutput struct {
	Summary  string `json:"summary,omitempty"`
	Model    string `json:"model,omitempty"`
	Provider string `json:"provider,omitempty"`
	Cost     int64  `json:"cost_micros_usd,omitempty"`
	*llm.Usage
	Missed
}

// ModelStepID names the step of a model call.
func ModelStepID(index int) string { return fmt.Sprint("step_m", index) }

func (n *node) stepID() string {
	switch {
	case n.Reply != nil:
		return ModelStepID(n.Reply.Index)
	case n.asked != nil:
		return n.asked.StepID
	case n.work != nil || n.resumed != nil:
		return fmt.Sprint("step_", n.Position)
	}
	return ""
}

// Steps lists the current run's steps, without inherited ones.
func (v *View) Steps() []Step {
	steps := []Step{}
	for _, n := range v.nodes {
		if n.RunID == v.RunID && n.stepID() != "" {
			step := n.step()
			step.TaskID, step.Index = v.taskID, len(steps)+1
			steps = append(steps, step)
		}
	}
	return steps
}

func (n *node) step() Step {
	s := Step{ID: n.stepID(), RunID: n.RunID, StartedAt: n.At, FinishedAt: n.ended, Input: n.inputFrom(n.source)}
	switch {
	case n.Reply != nil:
		s.Kind, s.Phase, s.Title, s.Status = "model", "thinking", fmt.Sprint(
			"Model call ",
			n.Reply.Index,
		), n.Reply.Status
		s.Input.ModelCallIndex = n.Reply.Index
		s.Output = StepOutput{
			Model:    n.Reply.Model,
			Provider: n.Reply.Provider,
			Cost:     n.Reply.Cost,
			Usage:    new(n.Reply.Usage),
		}
	case n.asked != nil:
		s.Kind, s.Phase, s.Title, s.ApprovalID = "approval", "approval", "Ask for approval", n.asked.ID
		s.Status, s.Input.Digest = approvalStepStatus[n.Approval.Status], n.asked.Digest
	case n.resumed != nil:
		s.Kind, s.Phase, s.Title, s.Status = "control", "resume", "Recover pending tools", "completed"
		s.ApprovalID = n.resumed.ApprovalID
		if s.ApprovalID != "" {
			s.Title = "Dispatch approved tools"
		}
	default:
		s.Input = n.inputFrom(n.work.call.From)
		n.work.describe(&s)
	}
	s.Result = cmp.Or(s.Result, stepResults[s.Status])
	return s
}

var (
	approvalStepStatus = map[ApprovalStatus]string{
		Pending:   "awaiting_approval",
		Approved:  "completed",
		Revised:   "completed",
		Rejected:  "cancelled",
		Withdrawn: "cancelled",
	}
	workStepStatus = map[string]string{
		"waiting":   "queued",
		"running":   "running",
		"completed": "completed",
		"cancelled": "cancelled",
		"not_run":   "cancelled",
	}
	stepResults = map[string]string{"completed": "success", "failed": "error"}
)

func (n *node) inputFrom(place ModelCallRef) StepInput {
	if place.RunID == n.RunID {
		return StepInput{ModelCallIndex: place.Index}
	}
	return StepInput{SourceRunID: place.RunID, SourceIndex: place.Index}
}

func (w *work) describe(s *Step) {
	s.Kind, s.Phase, s.Tool, s.Title = "tool", "execution", w.call.Name, w.verb()+" "+w.call.Subject
	if w.call.From.RunID == "" && w.kind != HookKind {
		s.Kind = w.kind // a shell, git or file task's own call
	}
	s.Status = cmp.Or(workStepStatus[w.status], "failed")
	s.Input.CallID = w.call.ID
	if !w.call.HideArguments {
		s.Input.Arguments = w.call.Arguments
	}
	if end := w.call.End; end != nil {
		s.Output.Summary, s.Output.Missed = end.Summary, end.Result.Missed
		s.Error, s.ErrorKind = end.Error, end.ErrorKind
	}
	if w.blocked != nil {
		s.Phase, s.Result, s.Error, s.ErrorKind = "policy", "denied", w.blocked.Reason, w.blocked.Policy
	}
	if w.exit != nil {
		s.ExitCode = &w.exit.ExitCode
	}
}

// Activity is a step, an artifact or the run's end, in one shape for any client to list.
type Activity struct {
	ID          string    `json:"id"`
	Type        string    `json:"type" enum:"model_call,tool_call,approval,control,artifact,changed_files,final_answer,run_result"`
	Status      string    `json:"status"`
	Title       string    `json:"title"`
	StepID      string    `json:"step_id,omitempty"`
	ArtifactID  string    `json:"artifact_id,omitempty"`
	ApprovalID  string    `json:"approval_id,omitempty"`
	Tool        string    `json:"tool_name,omitempty"`
	Kind        string    `json:"kind,omitempty"`
	Path        string    `json:"path,omitempty"`
	Summary     string    `json:"summary,omitempty"`
	OccurredAt  time.Time `json:"occurred_at"`
	Terminal    bool      `json:"terminal,omitempty"`
	NeedsAction bool      `json:"needs_action,omitempty"`
}

var activityTypes = map[string]string{
	"model":           "model_call",
	"approval":        "approval",
	"control":         "control",
	"patch":           "changed_files",
	"git_summary":     "changed_files",
	"summary":         "final_answer",
	"workflow_report": "final_answer",
}

// Activities lists each step followed by its artifacts, then the run's own artifacts and its end.
func Activities(r Run, steps []Step, artifacts []Artifact) []Activity {
	byStep := map[string][]Activity{}
	for _, a := range artifacts {
		byStep[a.StepID] = append(
			byStep[a.StepID],
			Activity{ID: a.ID, Type: cmp.Or(activityTypes[a.Kind], "artifact"), Status: a.Status,
				Title: a.Name, StepID: a.StepID, ArtifactID: a.ID, Kind: a.Kind, Path: a.Path, OccurredAt: a.CreatedAt},
		)
	}
	list := []Activity{}
	for _, s := range steps {
		list = append(list, Activity{
			ID:          s.ID,
			Type:        cmp.Or(activityTypes[s.Kind], "tool_call"),
			Status:      s.Status,
			Title:       s.Title,
			StepID:      s.ID,
			ApprovalID:  s.ApprovalID,
			Tool:        s.Tool,
			Kind:        s.Kind,
			Summary:     cmp.Or(s.Error, s.Output.Summary),
			OccurredAt:  s.StartedAt,
			NeedsAction: s.Status == string(Awaiting),
		})
		list = append(list, byStep[s.ID]...)
	}
	list = append(list, byStep[""]...)
	if r.Status.Ended() {
		list = append(
			list,
			Activity{ID: r.ID, Type: "run_result", Status: string(r.Status), Title: "Run " + string(r.Status),
				Summary: r.LastError, OccurredAt: r.FinishedAt, Terminal: true},
		)
	}
	return list
}

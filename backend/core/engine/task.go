package engine

import (
	"cmp"
	"strings"
	"time"

	"hecate/backend/core/folder"
	"hecate/backend/core/permission"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/platform/config"
	"hecate/backend/platform/effort"
	"hecate/backend/platform/fault"
)

// Bounds on a task.
const (
	maxNoteBytes  = 16 << 10
	maxCheckBytes = 4 << 10
	maxTimeout    = 24 * time.Hour
)

// CreateTask checks a spec, freezes its work policy, and stores the task unstarted.
func (e *Engine) CreateTask(spec run.Spec, context ...run.Layer) (run.Task, error) {
	task, err := e.NewTask(spec, nil)
	if err != nil {
		return run.Task{}, err
	}
	if task.CheckCommand != "" && !task.Checkable() {
		return run.Task{}, errNotCheckable
	}
	if task.Kind.HasConversation() {
		if err := CheckPrompt(task.Prompt); err != nil {
			return run.Task{}, err
		}
	}
	if err := folder.LocateSpec(e.parts.Config, &task.Spec); err != nil {
		return run.Task{}, err
	}
	if err := e.parts.Agent.CheckDirectCall(task); err != nil {
		return run.Task{}, err
	}
	if len(task.MCPServers) > 0 {
		if task.MCPServers, err = e.parts.MCP.Seal(task.MCPServers); err != nil {
			return run.Task{}, err
		}
	}
	task.TaskState = run.TaskState{Status: run.NotStarted, UpdatedAt: task.CreatedAt}
	task.Context = context
	return task, e.store.CreateTask(task)
}

// NewTask checks a spec and fills in its defaults, and stores nothing. A preset, if given, stands in for the saved one.
func (e *Engine) NewTask(spec run.Spec, preset *run.Preset) (run.Task, error) {
	if err := checkSpec(spec); err != nil {
		return run.Task{}, err
	}
	task := run.Task{ID: run.NewID("task"), Spec: spec, CreatedAt: time.Now().UTC().Truncate(time.Microsecond)}
	task.Title = spec.DerivedTitle()
	task.Environment = permission.PortableVariables(spec.Environment)
	task.Kind, task.Priority = cmp.Or(spec.Kind, run.AgentLoop), cmp.Or(spec.Priority, "normal")
	task.ApprovalMode = cmp.Or(spec.ApprovalMode, policy.ModeAsk)
	if task.Kind == run.ExternalAgent {
		err := limitExternal(&task, preset)
		return task, err
	}
	if spec.ReportOnly() {
		return task, limitQA(&task)
	}
	task.WorkspaceMode = cmp.Or(spec.WorkspaceMode, run.Persistent)
	if preset == nil && spec.PresetID != "" {
		saved, err := e.parts.Presets.Get(spec.PresetID)
		if err != nil {
			return task, err
		}
		preset = &saved
	}
	if preset != nil && !preset.ToolsEnabled && len(spec.MCPServers) > 0 {
		return task, fault.Invalidf("The work policy turns tools off, so it cannot be combined with mcp_servers.")
	}
	if preset != nil {
		return task, permission.ApplyPreset(&task, *preset)
	}
	return task, nil
}

func checkSpec(s run.Spec) error {
	switch {
	case s.Budget < 0 || s.MaxModelCalls < 0 || s.TimeoutMS < 0:
		return fault.Invalidf("budget_micros_usd, max_model_calls and timeout_ms cannot be negative.")
	case s.MaxCorrections < 0 || s.MaxCorrections > run.CorrectionsLimit:
		return fault.Invalidf("max_corrections must be from 0 to %d.", run.CorrectionsLimit)
	case s.CheckRounds < 0 || s.CheckRounds > run.MaxCheckRounds:
		return fault.Invalidf("check_rounds must be from 1 to %d.", run.MaxCheckRounds)
	case s.CheckCommand != "" && strings.TrimSpace(s.CheckCommand) == "",
		strings.Contains(s.CheckCommand, "\x00"), len(s.CheckCommand) > maxCheckBytes:
		return fault.Invalidf("check_command cannot be blank, hold a NUL character or be longer than 4 KiB.")
	case s.AgentID != "" && s.Kind != run.ExternalAgent:
		return fault.Invalidf("agent_id needs execution_kind external_agent.")
	case s.TimeoutMS > maxTimeout.Milliseconds():
		return fault.Invalidf("timeout_ms cannot be more than a day.")
	case s.WorkspaceMode == run.InPlace && s.BaseBranch != "":
		return fault.Invalidf(
			"base_branch needs an isolated workspace: Hecate does not switch the branch of your own folder.",
		)
	}
	if err := config.CheckPromptLength("system prompt", s.SystemPrompt); err != nil {
		return err
	}
	if err := effort.Check(s.Effort); err != nil {
		return err
	}
	return fault.CheckChoices(
		fault.OneOf("execution_kind", string(s.Kind), "agent_loop shell git file external_agent"),
		fault.OneOf("workflow_mode", s.WorkflowMode, run.WorkflowQA),
		fault.OneOf("workspace_mode", s.WorkspaceMode, "persistent ephemeral in_place"),
		fault.OneOf("file_operation", s.FileOperation, "write append"),
		fault.OneOf("priority", s.Priority, "high normal low"),
		fault.OneOf("approval_mode", string(s.ApprovalMode), "ask plan auto"),
		fault.OneOf("workspace_system_prompt_policy", s.GuidancePolicy, "inherit include exclude"),
	)
}

func limitQA(task *run.Task) error {
	refuse := func(why string) error {
		return fault.New(fault.Invalid, "workflow_mode=qa %s.", why).
			Try("Leave that field out: a QA task sets its own limits.")
	}
	switch {
	case task.Kind != run.AgentLoop:
		return refuse("needs execution_kind agent_loop")
	case task.WorkspaceMode != "" && task.WorkspaceMode != run.Ephemeral:
		return refuse("requires an ephemeral workspace")
	case task.Network:
		return refuse("does not allow native network access")
	case len(task.MCPServers) > 0:
		return refuse("does not allow mcp_servers")
	case task.PresetID != "":
		return refuse("does not take a work policy")
	case task.BaseBranch != "":
		return refuse("copies the folder as it is, and does not take a base_branch")
	}
	task.WorkflowVersion = run.QAVersion
	task.WorkspaceMode = run.Ephemeral
	task.ReadOnly = true
	task.GuidancePolicy = run.ExcludeGuidance
	return nil
}

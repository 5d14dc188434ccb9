package run

import (
	"cmp"
	"strings"
	"time"

	"hecate/backend/core/policy"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/snip"
)

// Kind is how a task is executed.
type Kind string

// An agent task asks a model; the others make one call that the task spells out.
const (
	AgentLoop Kind = "agent_loop"
	Shell     Kind = "shell"
	Git       Kind = "git"
	File      Kind = "file"
)

// Values of a task's fields that the runtime acts on.
const (
	InPlace         = "in_place"
	Ephemeral       = "ephemeral"
	Persistent      = "persistent"
	WorkflowQA      = "qa"
	QAVersion       = "v0"
	ExcludeGuidance = "exclude"
)

// Spec is what a client says about a task.
type Spec struct {
	Title            string      `json:"title,omitempty" doc:"Taken from the prompt or the command if absent."`
	Prompt           string      `json:"prompt,omitempty"`
	SystemPrompt     string      `json:"system_prompt,omitempty"`
	ProjectID        string      `json:"project_id,omitempty"`
	Kind             Kind        `json:"execution_kind,omitempty" doc:"agent_loop (the default), shell, git, file or external_agent."`
	Profile          string      `json:"execution_profile,omitempty"`
	WorkflowMode     string      `json:"workflow_mode,omitempty" doc:"qa makes a report-only run."`
	Repo             string      `json:"repo,omitempty" doc:"A local folder, used when working_directory is absent."`
	BaseBranch       string      `json:"base_branch,omitempty" doc:"The branch that an isolated workspace starts from."`
	WorkingDirectory string      `json:"working_directory,omitempty"`
	WorkspaceMode    string      `json:"workspace_mode,omitempty" doc:"in_place works in the folder itself; persistent (the default) and ephemeral work in a copy."`
	ShellCommand     string      `json:"shell_command,omitempty"`
	GitCommand       string      `json:"git_command,omitempty"`
	FileOperation    string      `json:"file_operation,omitempty" doc:"write (the default) or append."`
	FilePath         string      `json:"file_path,omitempty"`
	FileContent      string      `json:"file_content,omitempty"`
	AllowedRoot      string      `json:"sandbox_allowed_root,omitempty" doc:"A folder that the working directory must be in."`
	ReadOnly         bool        `json:"sandbox_read_only,omitempty"`
	Network          bool        `json:"sandbox_network,omitempty"`
	InstallPackages  bool        `json:"install_packages,omitempty" doc:"Commands may reach the public package registries and your configured mirrors, and no other host."`
	TimeoutMS        int64       `json:"timeout_ms,omitempty" doc:"The time limit of each command."`
	Priority         string      `json:"priority,omitempty" doc:"high, normal (the default) or low."`
	Provider         string      `json:"requested_provider,omitempty"`
	Model            string      `json:"requested_model,omitempty"`
	Effort           string      `json:"reasoning_effort,omitempty" doc:"none, minimal, low, medium, high, xhigh or max. If absent, the level in Settings, or else the one that suits the model."`
	Budget           int64       `json:"budget_micros_usd,omitempty" doc:"The cost ceiling; 0 means none."`
	MaxModelCalls    int         `json:"max_model_calls,omitempty" doc:"For each run."`
	MaxCorrections   int         `json:"max_corrections,omitempty" doc:"How many unusable replies in a row the model may correct, up to 10. With none, the first fails the run."`
	ApprovalMode     policy.Mode `json:"approval_mode,omitempty" doc:"ask (the default), plan or auto."`
	PresetID         string      `json:"agent_preset_id,omitempty"`
	GuidancePolicy   string      `json:"workspace_system_prompt_policy,omitempty" doc:"exclude keeps every instruction file, such as AGENTS.md, from the model."`
	MCPServers       []MCPServer `json:"mcp_servers,omitempty"`
	CheckCommand     string      `json:"check_command,omitempty" doc:"Runs in the sandbox, unasked, when the agent says that it is done. A failure goes back to the agent."`
	CheckRounds      int         `json:"check_rounds,omitempty" doc:"How many times the check may fail before the run does: 3 if absent, 20 at most."`

	Environment []string `json:"environment,omitempty" maxItems:"500" doc:"The caller's variables, as NAME=value. Only those that commands would get are kept."`

	AgentID      string            `json:"agent_id,omitempty" doc:"With execution_kind external_agent, which one."`
	AgentOptions map[string]string `json:"config_options,omitempty" doc:"The values that its session starts with, by option id."`
}

// FixedFields is what Hecate settles when it creates a task. No later run looks the
// work policy up again.
type FixedFields struct {
	WorkflowVersion     string          `json:"workflow_version,omitempty"`
	PresetName          string          `json:"agent_preset_name,omitempty"`
	ToolsEnabled        *bool           `json:"agent_preset_tools_enabled,omitempty"`
	Approval            policy.Approval `json:"agent_preset_approval_policy,omitempty"`
	BrowserAllowed      bool            `json:"agent_preset_browser_allowed,omitempty"`
	BrowserInteractions bool            `json:"agent_preset_browser_interactions_allowed,omitempty"`
	BrowserOrigins      []string        `json:"agent_preset_browser_allowed_origins,omitempty"`
	OriginKind          string          `json:"origin_kind,omitempty" doc:"chat, race or subagent, for a task that is part of something else."`
	OriginID            string          `json:"origin_id,omitempty" doc:"The id of the chat, the race or the parent task."`
	FirstTaskID         string          `json:"first_task_id,omitempty" doc:"The chat's first segment, whose workspace all of them share."`
	Context             []Layer         `json:"project_context,omitempty" doc:"What an assignment's project added to the system prompt."`
	RTK                 bool            `json:"rtk_enabled,omitempty"`
	WorkItemID          string          `json:"work_item_id,omitempty"`
	AssignmentID        string          `json:"assignment_id,omitempty"`
	Pool                string          `json:"pool_id,omitempty" doc:"The runs of all tasks with this id spend from one ceiling."`
	CheckOnce           bool            `json:"check_once,omitempty" doc:"The check only reports: it runs once, in a clean copy with what would land, and its failure does not fail the run."`
	SkillIDs            []string        `json:"agent_preset_skill_ids,omitempty" doc:"The only skills that the agent is told of, if any are named."`
	NoSkills            bool            `json:"agent_preset_skills_excluded,omitempty"`
	Delegation          *Delegation     `json:"delegation,omitempty" doc:"Set on a subagent's task."`
}

// Task is a piece of work, with where its latest run stands.
type Task struct {
	ID string `json:"id"`
	Spec
	FixedFields
	CreatedAt time.Time `json:"created_at"`
	TaskState
}

// TaskState is read from a task's latest run.
type TaskState struct {
	Status           Status    `json:"status" enum:"not_started,queued,running,awaiting_approval,completed,failed,cancelled"`
	LatestRunID      string    `json:"latest_run_id,omitempty"`
	LatestModel      string    `json:"latest_model,omitempty"`
	LatestProvider   string    `json:"latest_provider,omitempty"`
	PendingApprovals int       `json:"pending_approval_count"`
	LastError        string    `json:"last_error,omitempty"`
	StoppedBy        string    `json:"stopped_by,omitempty"`
	ResumeAt         time.Time `json:"resume_at,omitzero" required:"false" doc:"Set while it waits for an agent's usage limit."`
	UpdatedAt        time.Time `json:"updated_at"`
}

// TaskState is what the run says about its task.
func (r Run) TaskState() TaskState {
	standing := TaskState{Status: r.Status, LatestRunID: r.ID, LatestModel: r.Model, LatestProvider: r.Provider,
		LastError: r.LastError, StoppedBy: r.StoppedBy, ResumeAt: r.ResumeAt(), UpdatedAt: r.UpdatedAt}
	if r.PendingApproval != "" {
		standing.PendingApprovals = max(1, len(r.OpenApprovals))
	}
	standing.PendingApprovals += len(r.SubagentApprovals)
	return standing
}

// Folder is the user's folder that the task is about, if any.
func (s Spec) Folder() string { return cmp.Or(s.WorkingDirectory, s.Repo) }

// InPlace reports whether runs work in the user's own folder. A QA run never does, whatever is stored.
func (s Spec) InPlace() bool { return s.WorkspaceMode == InPlace && !s.ReportOnly() }

// CheckWorkflow accepts no workflow, or exactly a contract that this version
// knows. It guards stored values, which a newer or a damaged store may hold.
func CheckWorkflow(mode, version string) error {
	if (mode == "" && version == "") || (mode == WorkflowQA && version == QAVersion) {
		return nil
	}
	return fault.New(fault.Invalid,
		"The task names workflow %q, version %q, which this version of Hecate does not know.", mode, version).
		Try("Create the task again.")
}

// Bounds on a task's title.
const (
	MaxTitleBytes     = 200
	derivedTitleBytes = 80
)

// DerivedTitle is the title that was given, or else the start of the prompt or the command.
func (s Spec) DerivedTitle() string {
	if given := snip.OneLine(s.Title); given != "" {
		return Clip(given, MaxTitleBytes)
	}
	text := s.Prompt
	switch s.Kind {
	case Shell:
		text = s.ShellCommand
	case Git:
		text = "git " + strings.TrimPrefix(strings.TrimSpace(s.GitCommand), "git ")
	case File:
		text = "Write " + s.FilePath
	}
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return Clip(snip.OneLine(line), derivedTitleBytes)
}

// Choice is the model that the task asks for.
func (s Spec) Choice() Choice {
	return Choice{RequestedProvider: s.Provider, RequestedModel: s.Model, Effort: s.Effort}
}

package run

import (
	"cmp"
	"strings"
	"time"

	"hecate/backend/core/policy"
)

// Values that mark the work of a chat.
const (
	OriginChat  = "chat"
	ChatProfile = "chat_agent"
	OwnAgent    = "hecate"
)

// Chat is what is stored of a chat. Its messages are in the journals of its runs.
type Chat struct {
	ID              string            `json:"id"`
	Title           string            `json:"title" doc:"Empty until it is named, or the first message names it."`
	ProjectID       string            `json:"project_id,omitempty"`
	AgentID         string            `json:"agent_id"`
	PresetID        string            `json:"agent_preset_id,omitempty"`
	Preset          *Preset           `json:"agent_preset,omitempty" doc:"As it was when the chat was created."`
	Provider        string            `json:"provider,omitempty"`
	Model           string            `json:"model,omitempty" doc:"For the next turn. If absent, Hecate chooses."`
	Effort          string            `json:"reasoning_effort,omitempty" doc:"For the next turn. If absent, as in a task."`
	ToolsEnabled    bool              `json:"tools_enabled" doc:"For a message that does not say."`
	SystemPrompt    string            `json:"system_prompt,omitempty"`
	Folder          string            `json:"folder,omitempty" doc:"The user's folder."`
	WorkspaceMode   string            `json:"workspace_mode" enum:"in_place,persistent,ephemeral"`
	ApprovalMode    policy.Mode       `json:"approval_mode" enum:"ask,plan,auto"`
	InstallPackages bool              `json:"install_packages,omitempty"`
	Budget          int64             `json:"budget_micros_usd,omitempty" doc:"The ceiling of the whole chat; absent if it has none."`
	CheckCommand    string            `json:"check_command,omitempty" doc:"Runs after each answer that had tools."`
	CheckRounds     int               `json:"check_rounds,omitempty"`
	RTK             bool              `json:"rtk_enabled"`
	MCPServers      []MCPServer       `json:"mcp_servers,omitempty"`
	ConfigOptions   map[string]string `json:"config_options,omitempty" doc:"Of an external agent."`
	Archived        bool              `json:"archived"`
	CreatedAt       time.Time         `json:"created_at"`
}

// External reports whether some other agent than Hecate's own takes the chat's turns.
func (c Chat) External() bool { return c.AgentID != OwnAgent }

// ApplySettings brings a segment's task into line with what the user may change between turns.
func (c Chat) ApplySettings(spec *Spec, frozen *FixedFields) {
	spec.Title, spec.ProjectID, spec.ApprovalMode, spec.Budget = c.Title, c.ProjectID, c.ApprovalMode, c.Budget
	spec.MCPServers, frozen.RTK, spec.CheckCommand, spec.CheckRounds = nil, c.RTK, c.CheckCommand, c.CheckRounds
	spec.InstallPackages = c.InstallPackages
	if !frozen.TextOnly() {
		spec.MCPServers = c.MCPServers
	}
}

// TextOnly reports whether the task is a tools-off segment of a chat, which opens no workspace.
func (f FixedFields) TextOnly() bool {
	return f.Traits().Interactive && f.ToolsEnabled != nil && !*f.ToolsEnabled
}

// Owner names the task under which workspaces and checkpoints are kept. A chat's segments share one.
func (t Task) Owner() string { return cmp.Or(t.FirstTaskID, t.ID) }

// SourceRef says which turn of which chat a run works on.
type SourceRef struct {
	Kind      string `json:"kind" enum:"chat_turn"`
	ChatID    string `json:"chat_session_id"`
	TurnID    string `json:"turn_id"`
	MessageID string `json:"message_id,omitempty" doc:"The user's message."`
}

// Steered holds a message for an agent that is at work. It joins the
// conversation when it is Delivered, by this run or by the next.
type Steered struct {
	MessageID string `json:"message_id"`
	Text      string `json:"-"`
}

// Delivered makes a Steered message the user's next one.
type Delivered struct {
	MessageID string `json:"message_id"`
}

// Retracted takes back a Steered message that was not delivered.
type Retracted Delivered

func (*Steered) Type() string   { return "user.steered" }
func (*Delivered) Type() string { return "user.steer_delivered" }
func (*Retracted) Type() string { return "user.steer_retracted" }

func (f *Steered) private() any { return &f.Text }

// Steer is a message that waits for the agent's next step.
type Steer struct {
	MessageID string `json:"message_id"`
	Text      string `json:"text"`
}

// NewTurn names the turn that a message opens, and the message if it has no name.
func NewTurn(task Task, prompt *Prompted) *SourceRef {
	prompt.MessageID = cmp.Or(prompt.MessageID, NewID("msg"))
	return &SourceRef{
		Kind:      "chat_turn",
		ChatID:    task.OriginID,
		MessageID: prompt.MessageID,
		TurnID:    "turn" + strings.TrimPrefix(prompt.MessageID, "msg"),
	}
}

package run

import (
	"time"

	"hecate/backend/core/policy"
)

// NoPreset is the id that turns down a project's work policy.
const NoPreset = "none"

// Preset is a work policy: instructions and limits that a task freezes when it
// is created.
type Preset struct {
	ID                  string          `json:"id"`
	Name                string          `json:"name"`
	Description         string          `json:"description,omitempty"`
	Instructions        string          `json:"instructions,omitempty"`
	Surface             string          `json:"surface" doc:"any (the default), hecate_task, hecate_chat or external_agent."`
	ProviderHint        string          `json:"provider_hint,omitempty"`
	ModelHint           string          `json:"model_hint,omitempty"`
	Effort              string          `json:"reasoning_effort,omitempty" doc:"For a task or a chat that names none."`
	Profile             string          `json:"execution_profile,omitempty"`
	ToolsEnabled        bool            `json:"tools_enabled"`
	WritesAllowed       bool            `json:"writes_allowed"`
	NetworkAllowed      bool            `json:"network_allowed"`
	BrowserAllowed      bool            `json:"browser_allowed"`
	BrowserInteractions bool            `json:"browser_interactions_allowed"`
	BrowserOrigins      []string        `json:"browser_allowed_origins,omitempty"`
	Approval            policy.Approval `json:"approval_policy" doc:"inherit (the default), allow, require or block."`
	MemoryPolicy        string          `json:"project_memory_policy,omitempty"`
	ContextPolicy       string          `json:"context_source_policy,omitempty"`
	SkillIDs            []string        `json:"skill_ids,omitempty"`
	ExternalAgentKind   string          `json:"external_agent_kind,omitempty"`
	// The options belong to whichever agent the preset names, so their keys are open.
	ExternalAgentOptions map[string]string `json:"external_agent_options,omitempty"`
	BuiltIn              bool              `json:"built_in"`
	CreatedAt            time.Time         `json:"created_at,omitzero" required:"false"`
	UpdatedAt            time.Time         `json:"updated_at,omitzero" required:"false"`
}

// Rule is a saved approval rule: this command, in this folder, need not ask.
type Rule struct {
	ID        string    `json:"id"`
	Folder    string    `json:"folder"`
	Command   string    `json:"command" doc:"A final * stands for any further arguments."`
	CreatedAt time.Time `json:"created_at"`
}

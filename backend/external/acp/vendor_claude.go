package acp

import "hecate/backend/model/gateway"

var claudeCode = Agent{
	ID:        "claude_code",
	AgentSpec: spec("Claude Code", "claude-agent-acp", "ANTHROPIC_* CLAUDE_* DISABLE_* AWS_* GOOGLE_* CLOUD_ML_REGION"),
	Install:   "npm install -g @agentclientprotocol/claude-agent-acp",
	Login:     "claude-agent-acp --cli auth login",
	vendor: vendor{
		apis:            []gateway.ModelAPI{gateway.APIAnthropic},
		configure:       configureClaude,
		instructions:    under(".claude", "CLAUDE.md rules skills commands agents output-styles"),
		preferences:     []string{".claude/settings.json"},
		projectSettings: []string{".claude/settings.json", ".claude/settings.local.json"},
		dirVariable:     "CLAUDE_CONFIG_DIR",
		dir:             ".claude",
		cloudVariables:  []string{"AWS_*", "GOOGLE_*"},
		cloudSwitch:     "CLAUDE_CODE_USE_*",
		hosts:           []string{"api.anthropic.com"},
		loginFiles:      []string{".claude/.credentials.json"},
		renewalHosts:    []string{"platform.claude.com", "console.anthropic.com", "claude.ai"},
		loginArgs:       []string{"--cli", "auth", "login", "--claudeai"},
	},
}

// configureClaude gives its settings with the session, since those outrank a project's files.
func configureClaude(l launch) settings {
	s := settings{mode: "default"}
	overrides, options := object{}, object{}
	if l.metered() {
		s.set(modelVariables(l)...)
		overrides["env"] = object{"ANTHROPIC_BASE_URL": l.url, "ANTHROPIC_API_KEY": l.token, "ANTHROPIC_AUTH_TOKEN": ""}
		options["model"] = l.route.Model
	}
	if l.confined {
		s.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1")
		overrides["sandbox"] = object{"enabled": false}
		overrides["disableAllHooks"] = true
		// A rule to ask outranks any file's rule to allow.
		overrides["permissions"] = object{
			"ask":  []string{"Bash", "Read", "Edit", "Write", "NotebookEdit", "WebFetch"},
			"deny": []string{"Agent(isolation:worktree)"},
		}
		// It cannot ask about a command in a skill's text, and would fail the whole skill for one.
		overrides["disableSkillShellExecution"] = true
		options["strictMcpConfig"] = true
		options["disallowedTools"] = []string{"EnterPlanMode", "EnterWorktree"} // the user chooses both in Hecate
	}
	if len(overrides) > 0 {
		options["settings"] = overrides
		s.meta = encode(object{"claudeCode": object{"options": options}})
	}
	return s
}

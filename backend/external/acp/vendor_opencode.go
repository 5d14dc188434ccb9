package acp

import (
	"cmp"
	"path/filepath"

	"hecate/backend/model/gateway"
)

var opencode = Agent{
	ID:        "opencode",
	AgentSpec: spec("opencode", "opencode acp", "OPENCODE_* ANTHROPIC_* OPENAI_* OPENROUTER_*"),
	Install:   "npm install -g opencode-ai",
	Login:     "opencode auth login",
	vendor: vendor{
		installDir: ".opencode/bin",
		apis:       []gateway.ModelAPI{gateway.APIOpenAI, gateway.APIAnthropic},
		configure:  configureOpencode,
		instructions: append(under(".config/opencode", "AGENTS.md skill skills command commands agent agents"),
			".claude/CLAUDE.md", ".claude/skills", ".agents/skills"),
		preferences: under(".config/opencode", "opencode.json opencode.jsonc"),
		projectSettings: append(under(".opencode", "opencode.json opencode.jsonc plugin plugins tool tools"),
			"opencode.json", "opencode.jsonc"),
		hosts: []string{"opencode.ai", "models.opencode.ai", "api.anthropic.com", "api.openai.com", "chatgpt.com",
			"openrouter.ai", "generativelanguage.googleapis.com", "api.githubcopilot.com"},
		loginFiles:   []string{".local/share/opencode/auth.json"},
		renewalHosts: []string{"auth.openai.com"},
	},
}

// What opencode is told of a model whose limits Hecate does not know.
const assumedWindow, assumedOutput = 128_000, 8_192

var opencodePackages = map[gateway.ModelAPI]string{
	gateway.APIOpenAI:    "@ai-sdk/openai-compatible",
	gateway.APIAnthropic: "@ai-sdk/anthropic",
}

func configureOpencode(l launch) settings {
	var s settings
	permission := object{"bash": "ask", "edit": "ask", "webfetch": "ask"}
	config := object{"permission": permission}
	if l.metered() {
		limit := object{
			"context": cmp.Or(l.route.ContextWindow, assumedWindow), "output": cmp.Or(l.route.MaxOutput, assumedOutput),
		}
		config["model"], config["small_model"] = "hecate/"+l.route.Model, "hecate/"+l.route.Model
		config["enabled_providers"] = []string{"hecate"}
		config["provider"] = object{"hecate": object{
			"npm":     opencodePackages[l.route.API],
			"options": object{"baseURL": l.url + "/v1", "apiKey": l.token},
			"models":  object{l.route.Model: object{"limit": limit}},
		}}
		s.set("OPENCODE_DISABLE_MODELS_FETCH=1")
	}
	if l.confined {
		s.mode = "build"
		permission["read"] = "ask"
		permission["external_directory"] = "allow" // the sandbox decides
		config["autoupdate"], config["snapshot"], config["share"] = false, false, "disabled"
		// A project's plug-ins would run unasked. The switch takes its instructions and skills with them.
		s.set("OPENCODE_DISABLE_PROJECT_CONFIG=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1")
		config["instructions"] = []string{filepath.Join(l.folder, "AGENTS.md"), filepath.Join(l.folder, "CLAUDE.md")}
		// These two keep it from installing the package for plug-ins.
		s.files = map[string][]byte{
			".config/opencode/node_modules/.keep": nil,
			".config/opencode/package-lock.json": encode(
				object{"packages": object{"": object{"dependencies": object{"@opencode-ai/plugin": "*"}}}}),
		}
	}
	if l.confined || l.metered() {
		s.set("OPENCODE_CONFIG_CONTENT=" + string(encode(config)))
	}
	return s
}

package acp

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"hecate/backend/model/gateway"
)

var codex = Agent{
	ID:        "codex",
	AgentSpec: spec("Codex", "codex-acp", "OPENAI_* CODEX_* INITIAL_AGENT_MODE MODEL_PROVIDER NO_BROWSER"),
	Install:   "npm install -g @agentclientprotocol/codex-acp",
	Login:     "codex login",
	vendor: vendor{
		apis:      []gateway.ModelAPI{gateway.APIOpenAI},
		configure: configureCodex,
		unasked: "Codex does not ask before it edits files, or before a command that is not on your PATH, " +
			"such as a script of the project's. The sandbox still holds, and you can rewind.",
		instructions: append(
			under(".codex", "AGENTS.md AGENTS.override.md prompts"),
			".agents/skills",
			".codex/skills/*",
		),
		projectSettings: under(".codex", "config.toml hooks.json rules"),
		dirVariable:     "CODEX_HOME",
		dir:             ".codex",
		hosts:           []string{"chatgpt.com", "api.openai.com"},
		loginFiles:      []string{".codex/auth.json"},
		renewalHosts:    []string{"auth.openai.com"},
		loginMethod:     "chat-gpt",

		sessionKeepsProvider: true,
	},
}

const codexProfile = "hecate"

// configureCodex gives it a permission profile that allows everything, since only that or never asking turns its
// own sandbox off. It then asks about the programs that a rule names.
func configureCodex(l launch) settings {
	s := settings{mode: "read-only"}
	session := object{}
	if l.metered() {
		session["model"], session["model_provider"] = l.route.Model, "hecate"
		// With the address alone it would try WebSockets first.
		session["model_providers"] = object{"hecate": object{
			"name": "Hecate", "base_url": l.url + "/v1", "wire_api": "responses", "env_key": "CODEX_API_KEY",
		}}
		s.set("CODEX_API_KEY="+l.token, "CODEX_CONFIG="+string(encode(session)))
	}
	if !l.confined {
		return s
	}
	config := session
	if !l.metered() {
		config = codexPreferences(l.userDir)
	}
	maps.Copy(config, object{
		"default_permissions": codexProfile,
		"permissions": object{codexProfile: object{
			"filesystem": object{":root": "write"}, "network": object{"enabled": true},
		}},
		"approval_policy":             "on-request",
		"allow_login_shell":           false, // /etc/profile would reset the PATH
		"check_for_update_on_startup": false,
		"cli_auth_credentials_store":  "file",
		"analytics":                   object{"enabled": false},
		"features":                    object{"plugins": false, "apps": false},
	})
	text, _ := toml.Marshal(config) // all of it came from TOML, or is plain
	s.mode = "permission-profile:" + codexProfile
	s.set("INITIAL_AGENT_MODE=" + s.mode)
	s.files = map[string][]byte{".codex/config.toml": text, ".codex/rules/hecate.rules": codexRules()}
	return s
}

// codexPreferences gives the user's choice of model and their instructions, and no setting that runs a program.
func codexPreferences(userDir string) object {
	config := object{}
	text, _ := os.ReadFile(filepath.Join(userDir, "config.toml")) // there need be none
	_ = toml.Unmarshal(text, &config)                             // or it has its defaults
	maps.DeleteFunc(config, func(key string, _ any) bool {
		return !strings.HasPrefix(key, "model") && !strings.HasPrefix(key, "project_doc") &&
			!slices.Contains([]string{"personality", "developer_instructions", "service_tier", "openai_base_url"}, key)
	})
	return config
}

// codexRules have it ask before every program on the PATH. A rule cannot match all commands.
func codexRules() []byte {
	var names []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		entries, _ := os.ReadDir(dir) // one that is missing has no programs
		for _, entry := range entries {
			if !strings.ContainsFunc(
				entry.Name(),
				func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\\' },
			) {
				names = append(names, entry.Name())
			}
		}
	}
	slices.Sort(names)
	return []byte(
		`prefix_rule(pattern=[["` + strings.Join(slices.Compact(names), `","`) + `"]], decision="prompt")` + "\n",
	)
}

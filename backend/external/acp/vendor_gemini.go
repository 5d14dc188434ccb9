package acp

import (
	"path/filepath"

	"hecate/backend/model/gateway"
)

var gemini = Agent{
	ID:        "gemini",
	AgentSpec: spec("Gemini CLI", "gemini --acp", "GEMINI_* GOOGLE_* METADATA_SERVER_DETECTION"),
	Install:   "npm install -g @google/gemini-cli",
	Login:     "gemini",
	vendor: vendor{
		apis:            []gateway.ModelAPI{gateway.APIGemini},
		configure:       configureGemini,
		instructions:    append(under(".gemini", "GEMINI.md skills commands agents"), ".agents/skills"),
		preferences:     under(".gemini", "settings.json .env"),
		projectSettings: under(".gemini", "settings.json policies"),
		dirVariable:     "GEMINI_CLI_HOME",
		// Google's tokens survive a renewal.
		hosts: []string{
			"generativelanguage.googleapis.com",
			"cloudcode-pa.googleapis.com",
			"oauth2.googleapis.com",
		},
		loginFiles:               under(".gemini", "oauth_creds.json google_accounts.json"),
		loginMethod:              "oauth-personal",
		losesSessionInSameMinute: true,
	},
}

func configureGemini(l launch) settings {
	s := withSystemSettings(l, "GEMINI_CLI_SYSTEM_SETTINGS_PATH", "gemini-api-key", object{
		"hooksConfig": object{"enabled": false},
		"tools":       object{"sandbox": false, "allowed": []string{}},
	})
	if l.confined {
		// In a folder that it does not trust it loads no instructions, commands or MCP servers.
		s.set("GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_SANDBOX=false", "GEMINI_FORCE_FILE_STORAGE=true")
		s.files[".gemini/policies/hecate.toml"] = []byte(
			"[[rule]]\ntoolName = \"read_file\"\ndecision = \"ask_user\"\npriority = 900\n")
	}
	return s
}

var qwen = Agent{
	ID:        "qwen",
	AgentSpec: spec("Qwen Code", "qwen --acp", "QWEN_* DASHSCOPE_* OPENAI_* METADATA_SERVER_DETECTION"),
	Install:   "npm install -g @qwen-code/qwen-code",
	Login:     "qwen",
	vendor: vendor{
		apis:            []gateway.ModelAPI{gateway.APIOpenAI},
		configure:       configureQwen,
		instructions:    under(".qwen", "QWEN.md skills commands agents"),
		preferences:     under(".qwen", "settings.json .env"),
		projectSettings: []string{".qwen/settings.json"},
		dirVariable:     "QWEN_HOME",
		dir:             ".qwen",
		hosts: []string{"portal.qwen.ai", "dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com",
			"coding.dashscope.aliyuncs.com", "coding-intl.dashscope.aliyuncs.com", "maas.qwencloudapi.com",
			"token-plan.maas.qwencloudapi.com"},
		loginFiles:   []string{".qwen/oauth_creds.json"},
		renewalHosts: []string{"chat.qwen.ai"},
	},
}

func configureQwen(l launch) settings {
	s := withSystemSettings(l, "QWEN_CODE_SYSTEM_SETTINGS_PATH", "openai", object{
		"disableAllHooks": true,
		"tools":           object{"sandbox": false, "approvalMode": "default"},
		"permissions":     object{"ask": []string{"run_shell_command", "read_file", "edit", "write_file"}},
		"ui":              object{"enableFollowupSuggestions": false},
		"memory": object{
			"enableManagedAutoMemory": false,
			"enableManagedAutoDream":  false,
			"enableAutoSkill":         false,
		},
	})
	if l.confined {
		s.set("QWEN_SANDBOX=false")
	}
	return s
}

// withSystemSettings configures Gemini CLI or its fork through the file that outranks the user's and the project's.
func withSystemSettings(l launch, variable, authType string, confined object) settings {
	s, system := settings{mode: "default"}, object{}
	if l.confined {
		system = confined
		system["mcp"] = object{"allowed": l.servers}
		system["privacy"] = object{"usageStatisticsEnabled": false}
		system["general"] = object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
		s.set("METADATA_SERVER_DETECTION=none")
	}
	if l.metered() {
		system["security"] = object{"auth": object{"selectedType": authType}}
		s.set(modelVariables(l)...)
	}
	if len(system) > 0 {
		const name = ".hecate/settings.json"
		s.set(variable + "=" + filepath.Join(l.home, name))
		s.files = map[string][]byte{name: encode(system)}
	}
	return s
}

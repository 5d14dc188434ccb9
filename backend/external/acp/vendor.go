package acp

import (
	"encoding/json"
	"strings"

	"hecate/backend/model/gateway"
)

// vendor is what Hecate knows of a built-in agent. Paths are relative to a home, and use slashes.
type vendor struct {
	installDir string // where its own installer puts it

	// apis are those that it can call a model in, the preferred one first.
	apis []gateway.ModelAPI
	// configure gives what starts it so that it asks, nests no sandbox, and calls the model that Hecate chose.
	configure func(launch) settings
	// unasked says what it does without asking, when it is confined.
	unasked string

	// instructions are the user's files and folders that it always sees.
	instructions []string
	// preferences may hold keys, so it sees them only with its own sign-in.
	preferences []string
	// projectSettings are the files of a project that name programs which it runs unasked.
	projectSettings []string
	// dirVariable moves dir, and the files in it, elsewhere.
	dirVariable, dir string
	// cloudVariables are inherited in the sandbox only if a variable that matches cloudSwitch is set.
	cloudVariables []string
	cloudSwitch    string

	hosts []string
	// loginFiles hold its sign-in.
	loginFiles []string
	// renewalHosts trade a token for a new one and void the old, which would sign the user's own copy out.
	renewalHosts []string
	loginMethod  string   // the auth method that needs nothing from us
	loginArgs    []string // or else the arguments with which it signs in through a browser

	// sessionKeepsProvider marks an agent that cannot load a session that was paid for the other way.
	sessionKeepsProvider bool
	// losesSessionInSameMinute marks an agent that loses a session if it is loaded in the minute that it was made.
	losesSessionInSameMinute bool
}

// launch is what a vendor's settings are made from.
type launch struct {
	confined bool
	folder   string
	home     string // the private one
	userDir  string // the vendor's dir as the user has it
	route    gateway.RelayRoute
	url      string // of Hecate's service, with no path
	token    string
	servers  []string // the MCP servers that Hecate serves
}

func (l launch) metered() bool { return l.route.API != "" }

// settings are what an agent is started with.
type settings struct {
	env   []string
	files map[string][]byte // in the private home
	meta  json.RawMessage   // the _meta of session/new and session/load
	mode  string            // in which it asks the user
}

// object is a part of a vendor's settings, whose format is theirs.
type object = map[string]any

func (o *settings) set(variables ...string) { o.env = append(o.env, variables...) }

func encode(value object) []byte {
	data, _ := json.Marshal(value) // it holds only strings, numbers, booleans, lists and objects
	return data
}

// modelVariables are the usual ones with which a program is pointed at a model's API.
func modelVariables(l launch) []string {
	switch l.route.API {
	case gateway.APIOpenAI:
		return []string{
			"OPENAI_BASE_URL=" + l.url + "/v1",
			"OPENAI_API_KEY=" + l.token,
			"OPENAI_MODEL=" + l.route.Model,
		}
	case gateway.APIAnthropic:
		return []string{
			"ANTHROPIC_BASE_URL=" + l.url,
			"ANTHROPIC_API_KEY=" + l.token,
			"ANTHROPIC_MODEL=" + l.route.Model,
		}
	case gateway.APIGemini:
		return []string{"GOOGLE_GEMINI_BASE_URL=" + l.url, "GEMINI_API_KEY=" + l.token, "GEMINI_MODEL=" + l.route.Model}
	}
	return nil
}

func spec(name, command, env string) AgentSpec {
	argv := strings.Fields(command)
	return AgentSpec{Name: name, Command: argv[0], Args: argv[1:], Env: strings.Fields(env)}
}

// under lists names in one folder.
func under(dir, names string) (paths []string) {
	for name := range strings.FieldsSeq(names) {
		paths = append(paths, dir+"/"+name)
	}
	return paths
}

var builtIn = []Agent{claudeCode, codex, gemini, opencode, qwen, cursorAgent, grokBuild}

var cursorAgent = Agent{
	ID:        "cursor_agent",
	AgentSpec: spec("Cursor Agent", "cursor-agent acp", "CURSOR_*"),
	Install:   "curl https://cursor.com/install -fsS | bash",
	Login:     "cursor-agent login",
	vendor: vendor{
		installDir:      ".local/bin",
		instructions:    under(".cursor", "rules skills commands agents"),
		projectSettings: under(".cursor", "cli.json hooks.json mcp.json"),
		hosts:           []string{"api2.cursor.sh", "api3.cursor.sh", "api5.cursor.sh", "agent.api5.cursor.sh"},
		loginFiles:      []string{".config/cursor/auth.json"},
		loginMethod:     "cursor_login",
	},
}

var grokBuild = Agent{
	ID:        "grok_build",
	AgentSpec: spec("Grok Build", "grok agent stdio", "GROK_* XAI_*"),
	Install:   "npm install -g @xai-official/grok",
	Login:     "grok login",
	vendor: vendor{
		installDir:      ".grok/bin",
		instructions:    under(".grok", "AGENTS.md rules skills commands agents"),
		projectSettings: under(".grok", "config.toml hooks"),
		dirVariable:     "GROK_HOME",
		dir:             ".grok",
		hosts:           []string{"cli-chat-proxy.grok.com", "api.x.ai"},
		loginFiles:      []string{".grok/auth.json"},
		renewalHosts:    []string{"auth.x.ai"},
		loginArgs:       []string{"login"},
	},
}

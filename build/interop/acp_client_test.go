//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hecate/backend/api"
	"hecate/backend/api/client"
	"hecate/backend/core/changes"
	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/external/acp"
	"hecate/backend/feature/chat"
	"hecate/backend/testkit/test"
	"hecate/build/served"
)

// vendor is how to point a real agent at the mock, whose address stands for $M.
type vendor struct {
	id           string
	shell, write string // a tool's name, then its arguments with %q for the command or the path
	env          string
	files        map[string]string // under its home
	// What follows is for a run through a provider.
	protocol, model string
	instructions    string // the user's, under the home
	guidance        string // the project's
	settings        string // a file of the project's that names programs
	access          string // its name for Hecate's tool
}

var vendors = []vendor{
	{
		"opencode",
		`bash {"command":%q,"description":"Make a file"}`,
		`write {"filePath":%q,"content":"written\n"}`,
		"OPENCODE_DISABLE_AUTOUPDATE=1 OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_LSP_DOWNLOAD=1 OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
		map[string]string{
			".config/opencode/opencode.json": `{"autoupdate": false, "share": "disabled", "permission": {"edit": "ask", "bash": "ask"},
				"enabled_providers": ["local"], "model": "local/mock", "provider": {"local": {"options": {"apiKey": "none", "baseURL": "$M/v1"},
				"npm": "@ai-sdk/openai-compatible", "models": {"mock": {"limit": {"output": 4000, "context": 100000}}}}}}`,
			// These two keep it from installing its plug-in package.
			".config/opencode/node_modules/.keep": "",
			".config/opencode/package-lock.json":  `{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}`,
		},
		"openai",
		"mock",
		".config/opencode/AGENTS.md",
		"AGENTS.md",
		"opencode.json",
		"hecate_request_access",
	},
	{
		"codex",
		`exec_command {"cmd":%q,"justification":"Make a file","sandbox_permissions":"require_escalated"}`,
		"",
		"CODEX_MOCK_KEY=none",
		map[string]string{".codex/config.toml": `sandbox_mode = "read-only"
			approval_policy = "on-request"
			model_provider = "local"
			model = "mock"
			web_search = "disabled"
			allow_login_shell = false
			otel = { metrics_exporter = "none" }
			check_for_update_on_startup = false
			feedback = { enabled = false }
			analytics = { enabled = false }
			features = { daemon_auto_start = false, shell_snapshot = false, apps = false, plugins = false }
			model_providers.local = { env_key = "CODEX_MOCK_KEY", wire_api = "responses", base_url = "$M/v1", name = "local" }`},
		"openai_responses", "mock", ".codex/AGENTS.md", "AGENTS.md", ".codex/config.toml", "mcp__hecate.request_access",
	},
	{
		"claude_code",
		`Bash {"command":%q,"description":"Make a file"}`,
		`Write {"file_path":%q,"content":"written\n"}`,
		`ANTHROPIC_API_KEY=none ANTHROPIC_BASE_URL=$M DISABLE_TELEMETRY=1 DISABLE_AUTOUPDATER=1 DISABLE_ERROR_REPORTING=1
		CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1 CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1`,
		nil,
		"anthropic",
		"claude-sonnet-4-6",
		".claude/CLAUDE.md",
		"CLAUDE.md",
		".claude/settings.local.json",
		"mcp__hecate__request_access",
	},
	{
		"gemini",
		`run_shell_command {"command":%q}`,
		`write_file {"file_path":%q,"content":"written\n"}`,
		`METADATA_SERVER_DETECTION=none GEMINI_MODEL=gemini-2.5-flash GOOGLE_GEMINI_BASE_URL=$M GEMINI_API_KEY=none
		GEMINI_FORCE_FILE_STORAGE=true GEMINI_CLI_TRUST_WORKSPACE=true`,
		map[string]string{
			".gemini/settings.json": `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false},
			"general": {"enableAutoUpdateNotification": false, "enableAutoUpdate": false}, "telemetry": {"enabled": false}}`,
		},
		"openai",
		"gemini-2.5-flash",
		".gemini/GEMINI.md",
		"GEMINI.md",
		".gemini/settings.json",
		"mcp_hecate_request_access",
	},
	{
		"qwen",
		`run_shell_command {"command":%q,"is_background":false}`,
		`write_file {"file_path":%q,"content":"written\n"}`,
		"METADATA_SERVER_DETECTION=none OPENAI_MODEL=mock OPENAI_BASE_URL=$M/v1 OPENAI_API_KEY=none",
		map[string]string{
			".qwen/settings.json": `{"tools": {"approvalMode": "default"}, "security": {"auth": {"selectedType": "openai"}},
			"memory": {"enableAutoSkill": false, "enableManagedAutoDream": false, "enableManagedAutoMemory": false}, "telemetry": {"enabled": false},
			"ui": {"enableFollowupSuggestions": false}, "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}}`,
		},
		"openai",
		"mock",
		".qwen/QWEN.md",
		"QWEN.md",
		".qwen/settings.json",
		"mcp__hecate__request_access",
	},
}

// vendorChat is a chat with a real agent.
type vendorChat struct {
	*hecate
	t            *testing.T
	model        *vendorModel
	path, folder string
}

// startVendor has the agent use its own settings and key, as with its own sign-in.
func startVendor(t *testing.T, v vendor, confined bool) *vendorChat {
	c, home := &vendorChat{
		t:      t,
		model:  &vendorModel{shell: strings.Fields(v.shell)[0]},
		folder: t.TempDir(),
	}, t.TempDir()
	server := httptest.NewServer(c.model)
	t.Cleanup(server.Close)
	fill := strings.NewReplacer("$M", server.URL).Replace
	for name, text := range v.files {
		test.OK(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		test.OK(t, os.WriteFile(filepath.Join(home, name), []byte(fill(text)), 0o600))
	}
	c.hecate = startHecate(
		t,
		append(
			strings.Fields(fill(v.env+" HTTP_PROXY=$M HTTPS_PROXY=$M NO_PROXY=127.0.0.1,localhost")),
			"HOME="+home,
		)...)
	if confined {
		port := test.Must(url.Parse(server.URL)).Port()
		served.Post[run.SandboxGrant](t, c.Client, "/grants",
			run.GrantSpec{Folder: c.folder, Access: run.Access{Kind: run.GrantPort, Target: port}})
	} else {
		test.Must(
			client.Call[any](
				t.Context(),
				c.Client,
				http.MethodPut,
				"/agent-adapters/"+v.id+"/access",
				acp.AgentAccess{Unconfined: true},
			),
		)
	}
	c.path = "/chat/sessions/" + served.Post[chat.Session](
		t,
		c.hecate.Client,
		"/chat/sessions",
		map[string]string{"agent_id": v.id, "workspace": c.folder},
	).ID
	return c
}

func (c *vendorChat) send(text string) {
	served.Post[chat.Session](c.t, c.hecate.Client, c.path+"/messages?wait=false", map[string]string{"content": text})
}

// awaitEndOrApproval waits until the turn ends or asks, and gives its answer so far.
func (c *vendorChat) awaitEndOrApproval(want ...run.Status) run.ChatMessage {
	c.t.Helper()
	var s chat.Session
	served.Await(c.t, "the turn", func() bool {
		s = served.Get[chat.Session](c.t, c.hecate.Client, c.path)
		return s.Status.Ended() || s.Status == run.Awaiting
	})
	last := s.Messages[len(s.Messages)-1]
	shown, _ := json.Marshal([]any{last.Content, last.Error, last.DiffStat, last.Usage, last.Model, s.Cost})
	c.t.Logf("%s: %s", s.Status, shown)
	for _, status := range want {
		if s.Status == status {
			return last
		}
	}
	c.t.Fatalf("want %v", want)
	return last
}

// create has the model make a file with a tool, and answers the approval that must come of it.
func (c *vendorChat) create(name, tool, decision string, ends ...run.Status) run.ChatMessage {
	subject, kind, want := "touch "+name, "shell_exec", "touch "+name
	if strings.Contains(tool, `"content"`) {
		subject, kind, want = filepath.Join(
			c.folder,
			name,
		), "file_write", "--- /dev/null\n+++ b/"+name+"\n@@ -0,0 +1 @@\n+written\n"
	}
	c.model.with(func() { c.model.script = []string{fmt.Sprintf(tool, subject)} })
	c.send("Make the file " + name)
	c.awaitEndOrApproval(run.Awaiting)
	asked := served.Get[[]api.ChatApproval](c.t, c.hecate.Client, c.path+"/approvals?status=pending")[0]
	review := served.Get[engine.Review](c.t, c.hecate.Client, "/tasks/"+asked.TaskID+"/approvals/"+asked.ID+"/review")
	got := review.Calls[0].Preview.Command
	for _, change := range review.Calls[0].Preview.Changes {
		got += change.Diff
	}
	if got != want || asked.ToolKind != kind || c.has(name) {
		c.t.Errorf("it asks for %s %q (%s); made already: %v", asked.ToolKind, got, review.Calls[0].Arguments,
			c.has(name))
	}
	served.Post[api.ChatApproval](c.t, c.hecate.Client, c.path+"/approvals/"+asked.ID+"/resolve",
		acp.AgentDecision{Decision: decision})
	return c.awaitEndOrApproval(ends...)
}

func (c *vendorChat) has(name string) bool {
	_, err := os.Stat(filepath.Join(c.folder, name))
	return err == nil
}

// working counts the processes in the chat's folder.
func (c *vendorChat) working() (n int) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if dir, _ := os.Readlink(link); dir == c.folder {
			n++
		}
	}
	return n
}

func TestRealAgentsOnTheirOwnSignIn(t *testing.T) {
	for _, v := range vendors {
		t.Run(v.id+"/confined", func(t *testing.T) { converse(t, v, true) })
		t.Run(v.id+"/unconfined", func(t *testing.T) { converse(t, v, false) })
	}
}

// converse takes an agent through a prompt, an approval, a rejection, a cancel, a rewind, a reload and a refusal.
func converse(t *testing.T, v vendor, confined bool) {
	c := startVendor(t, v, confined)
	c.send("Remember the word marmalade.")
	if answer := c.awaitEndOrApproval(run.Completed); !strings.Contains(answer.Content, vendorAnswer) {
		t.Error("the model's answer is missing")
	}
	firstCost := served.Get[chat.Session](t, c.Client, c.path).Cost
	session := served.Get[acp.AgentSession](t, c.hecate.Client, c.path+"/agent")
	t.Logf("%+v, with %d commands", session.Info, len(session.Commands))
	for _, option := range session.Options {
		t.Logf("%s is %s, of %d, by %s", option.ID, option.Value, len(option.Choices), option.Method)
	}

	made := c.create("allowed", v.shell, "approve", run.Completed)
	c.create("refused", v.shell, "deny", run.Completed, run.StatusCancelled)
	if !c.has("allowed") || c.has("refused") {
		t.Errorf("allowed was made: %v; refused was made: %v", c.has("allowed"), c.has("refused"))
	}

	if v.write != "" {
		c.create("edited", v.write, "approve", run.Completed)
		if !c.has("edited") {
			t.Error("the approved edit was not made")
		}
	}

	other, i := "", slices.IndexFunc(session.Options, func(o acp.AgentOption) bool { return o.ID == "mode" })
	test.Equal(t, "its own modes are offered", i >= 0, !confined)
	if i >= 0 {
		mode := session.Options[i]
		other = mode.Choices[slices.IndexFunc(mode.Choices, func(choice acp.AgentChoice) bool {
			return choice.Value != mode.Value && (choice.Value != "plan" || len(mode.Choices) == 2) // planning takes the shell away
		})].Value
		served.Post[chat.Session](t, c.hecate.Client, c.path+"/config-options/mode", map[string]string{"value": other})
	}

	c.model.with(func() { c.model.hang = true })
	c.send("Think for a long time.")
	served.Await(t, "the model's call", func() (hanging bool) {
		c.model.with(func() { hanging = c.model.hanging })
		return hanging
	})
	before := c.working()
	served.Post[chat.Session](t, c.hecate.Client, c.path+"/cancel", nil)
	c.awaitEndOrApproval(run.StatusCancelled)
	if before == 0 || c.working() > 0 {
		t.Errorf("it had %d processes, and %d are left", before, c.working())
	}

	served.Post[changes.Rewind](t, c.hecate.Client, "/tasks/"+made.TaskID+"/runs/"+made.RunID+"/rewind",
		changes.Rewinding{Index: 1})
	if c.has("allowed") || c.has("edited") {
		t.Error("the rewind left a file")
	}

	c.send("What was the word?")
	answer := c.awaitEndOrApproval(run.Completed)
	options := served.Get[acp.AgentSession](t, c.hecate.Client, c.path+"/agent").Options
	if i >= 0 && !slices.ContainsFunc(options, func(o acp.AgentOption) bool { return o.Value == other }) {
		t.Errorf("the mode %s was not restored", other)
	}
	c.model.with(func() {
		if !strings.Contains(c.model.last, "marmalade") || strings.Count(answer.Content, vendorAnswer) != 1 {
			t.Error("the loaded session has forgotten its history, or its replay shows as new")
		}
	})
	// Each turn without a tool is one call, and a title at most, so a reload must not bill the earlier ones.
	if cost := served.Get[run.Run](
		t,
		c.Client,
		"/tasks/"+answer.TaskID+"/runs/"+answer.RunID,
	).Cost; cost > 2*firstCost {
		t.Errorf("the turn after the reload cost %d, and the first one %d", cost, firstCost)
	}

	c.model.with(func() { c.model.refuse = true })
	c.send("Anything.")
	c.awaitEndOrApproval(run.StatusFailed)
}

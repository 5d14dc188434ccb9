package tool

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/platform/config"
)

func toolNamed(name string) Tool {
	browsing := Browsing{
		Available: true,
		Grants: run.FixedFields{
			BrowserAllowed:      true,
			BrowserInteractions: true,
			BrowserOrigins:      []string{"http://a.test"},
		},
	}
	tools := slices.Concat(Builtin(), Browser(browsing),
		[]Tool{UpdatePlan(), Subagents(), HTTPRequest(config.HTTP{}, nil)})
	return tools[slices.IndexFunc(tools, func(t Tool) bool { return t.Name == name })]
}

func TestOtherAgentsNamesAreRecordedAsOurs(t *testing.T) {
	for _, c := range [][3]string{
		{"read_file", `{ "path": "a", "reason": "look" }`, `{ "path": "a", "reason": "look" }`},
		{"read_file", `{"limit":"10","filePath":"a","offset":5}`, `{"path":"a","start_line":5,"end_line":14}`},
		{"read_file", `{"path":"a","file_path":"\u0061","limit":2,"pages":null}`, `{"path":"a","end_line":2}`},
		{"file_edit", `{"file_path":"a","oldString":"x","new_string":"","replaceAll":true}`, `{"replace_all":true,"path":"a","old_text":"x","new_text":""}`},
		{"file_write", `{"path":"a","content":"x","operation":"","append":true}`, `{"path":"a","content":"x","operation":"append"}`},
		{"grep", `{"pattern":"x","-i":true,"glob":"*.go","output_mode":"content"}`, `{"pattern":"x","include":"*.go","files_only":false,"case_sensitive":false}`},
		{"shell_exec", `{"cmd":"ls","workdir":"web","timeout":120000}`, `{"command":"ls","working_directory":"web","timeout_ms":120000}`},
		{"shell_exec", `{"command":["bash","-lc","ls | wc"]}`, `{"command":"ls | wc"}`},
		{"shell_exec", `{"cmd":["echo","a b","$HOME;",""]}`, `{"command":"echo 'a b' '$HOME;' ''"}`},
		{"subagents", `{"tasks":[{"title":"x","prompt":"y","subagent_type":"z"}]}`, `{"tasks":[{"title":"x","prompt":"y","agent":"z"}]}`},
		{"subagents", `{"tasks":[{"title":"x","prompt":"y","subagent_type":"general-purpose"}]}`, `{"tasks":[{"title":"x","prompt":"y","agent":""}]}`},
		{"git_exec", `{"command":"log","timeout_seconds":5,"description":"x"}`, `{"command":"log","timeout_ms":5000,"description":"x"}`},
		{"update_plan", `{"plan":"[{\"step\":\"x\",\"status\":\"pending\"}]"}`, `{"steps":[{"status":"pending","text":"x"}]}`},
		{"subagents", `{"tasks":[{"description":"x","prompt":"y"}]}`, `{"tasks":[{"prompt":"y","title":"x"}]}`},
	} {
		tool := toolNamed(c[0])
		stored := tool.ForJournal(json.RawMessage(c[1]))
		sent, err := tool.Bind(json.RawMessage(c[1]))
		recorded, again := tool.Bind(stored)
		if string(stored) != c[2] || err != nil || again != nil || sent.Summary != recorded.Summary {
			t.Errorf("%s %s is recorded as %s: %v, %v", c[0], c[1], stored, err, again)
		}
	}
}

func TestAnArgumentThatCannotBeHonouredIsRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"shell_exec", `{"command":"ls","folder":"web"}`, `"folder" is not an argument, so nothing was done; the names here are "command", "working_directory"`},
		{"shell_exec", `{"command":"ls","cwd":"a","workdir":"b"}`, `"workdir" and "cwd" disagree, so nothing was done; send only "working_directory"`},
		{"shell_exec", `{"command":"ls","command":"rm x"}`, "disagree"},
		{"shell_exec", `{"command":["ls",1]}`, `"command" must be a string`},
		{"shell_exec", `{"command":"ls","timeout":600}`, `"timeout" has no unit; use "timeout_ms"`},
		{"shell_exec", `{"command":"ls","run_in_background":true}`, "terminal_open"},
		{"file_write", `{"path":"a","content":"x","operation":"write","append":true}`, "disagree"},
		{"file_edit", `{"path":"a","old_text":"x","new_text":"","new_string":"y"}`, "disagree"},
		{"read_file", `{"path":"a","offset":2,"limit":2,"end_line":9}`, "disagree"},
		{"git_status", `{"path":"a"}`, "git_status takes none"},
		{"subagents", `{"tasks":[{"title":"x","prompt":"y"},{"prompt":"y","write":true}]}`, `"tasks[1].write" is not an argument`},
		{"http_request", `{"url":"http://a.test","params":{"q":"x"}}`, `"params" is not an argument`},
		{"browser_inspect", `{"url":"http://a.test","actions":[{"type":"click","role":"button","name":"hunter2"}]}`, `"actions" is not an argument`},
		{"browser_flow", `{"url":"http://a.test","actions":[{"type":"click","role":"button","name":"x","value":"hunter2"}]}`, `"actions[0].value" is not`},
	} {
		tool := toolNamed(c[0])
		stored := tool.ForJournal(json.RawMessage(c[1]))
		_, err := tool.Bind(stored)
		if err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(string(stored), "hunter2") {
			t.Errorf("%s %s, recorded as %s: %v", c[0], c[1], stored, err)
		}
	}
}

func TestRulesAndTheUserJudgeWhatAnAliasRuns(t *testing.T) {
	b := newRig(t, files{"build/keep": "top", "web/build/old": "web"})
	removal := args{"cmd": "rm -r build", "workdir": "web"}
	shown := b.bind("shell_exec", removal).
		Preview(&DryRun{Files: b.env.Files})
	if shown.Command != "rm -r build" || shown.Directory != "web" {
		t.Errorf("the user is shown %+v", shown)
	}
	b.call(run.Succeeded, "shell_exec", removal)
	b.sh("test -e build/keep; test ! -e web/build")
	if !b.bind("read_file", args{"file_path": ".env"}).Policy.Secret {
		t.Error("an alias reads a likely secret unasked")
	}
}

func TestRecordingACallNeverChangesWhatItDoes(t *testing.T) {
	random, tool := rand.New(rand.NewPCG(1, 2)), toolNamed("shell_exec")
	names := strings.Fields(
		"command command cmd Command cwd workdir workingDirectory timeout timeout_ms description background other",
	)
	values := strings.Fields(`"a" "a" "b" "" null false 5000 "5000" {}`)
	accepted := 0
	for range 5000 {
		var given members
		for range 1 + random.IntN(4) {
			given = append(given,
				member{names[random.IntN(len(names))], json.RawMessage(values[random.IntN(len(values))])})
		}
		stored := tool.ForJournal(given.encode())
		sent, err := tool.Bind(given.encode())
		recorded, again := tool.Bind(stored)
		if (err == nil) != (again == nil) || sent.Summary != recorded.Summary || sent.Caption != recorded.Caption {
			t.Fatalf("%s is recorded as %s: %v, %v", given.encode(), stored, err, again)
		}
		if err == nil {
			accepted++
		}
	}
	if accepted < 200 {
		t.Errorf("only %d calls were valid", accepted)
	}
}

// argsInSchema keeps the arguments that are in a tool's schema, for a test that calls several tools alike.
func argsInSchema(name string, a args) args {
	var schema struct{ Properties map[string]json.RawMessage }
	_ = json.Unmarshal(toolNamed(name).Parameters, &schema)
	maps.DeleteFunc(a, func(key string, _ any) bool { return schema.Properties[key] == nil })
	return a
}

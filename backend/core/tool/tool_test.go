package tool

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.BecomeHelper()
	os.Exit(m.Run())
}

type (
	args  = map[string]any
	files = map[string]string
)

// rig calls tools in a real folder, as the agent loop would.
type rig struct {
	*testing.T
	env   *Env
	mu    sync.Mutex
	facts []run.Fact
}

func newRig(t *testing.T, content files) *rig {
	t.Helper()
	root, err := workspace.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = root.Close() })
	b := &rig{T: t}
	box := sync.OnceValues(func() (*sandbox.Box, error) {
		box, err := sandbox.Start(t.Context(), sandbox.Spec{Workspace: root.Path(), StateDir: t.TempDir()})
		if err == nil {
			t.Cleanup(func() { _ = box.Close() })
		}
		return box, err
	})
	b.env = &Env{CallID: "call_1", Files: root, Seen: map[string]string{}, Timeout: time.Minute, MaxOutput: 1 << 20,
		Sandbox: func(context.Context) (*sandbox.Box, error) { return box() },
		Record: func(fact run.Fact) {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.facts = append(b.facts, fact)
		},
		Artifact: func(_ context.Context, id string) (string, error) {
			if id != run.StreamArtifactID("call_1", "stdout") {
				return "", errors.New("there is none")
			}
			return b.recorded("stdout"), nil
		}}
	for name, text := range content {
		b.save(name, text)
	}
	return b
}

func (b *rig) save(name, text string) {
	b.Helper()
	path := filepath.Join(b.env.Files.Path(), name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		b.Fatal(err)
	}
}

func (b *rig) wantFile(name, want string) {
	b.Helper()
	if got, err := os.ReadFile(filepath.Join(b.env.Files.Path(), name)); string(got) != want || err != nil {
		b.Errorf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

// sh runs a script as the user would, outside the sandbox.
func (b *rig) sh(script string) string {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = b.env.Files.Path(), []string{"PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func bindRaw(name, arguments string) (Call, error) {
	tools := Builtin()
	return tools[slices.IndexFunc(tools, func(t Tool) bool { return t.Name == name })].Bind(json.RawMessage(arguments))
}

func (b *rig) bind(name string, a args) Call {
	b.Helper()
	arguments, _ := json.Marshal(a)
	call, err := bindRaw(name, string(arguments))
	if err != nil {
		b.Fatal(err)
	}
	return call
}

// call runs a tool, and checks its outcome and that its text has every part.
func (b *rig) call(outcome run.Outcome, name string, a args, parts ...string) Result {
	b.Helper()
	result := b.bind(name, a).Run(b.Context(), b.env)
	maps.Copy(b.env.Seen, result.Seen)
	if result.Outcome != outcome || !utf8.ValidString(result.Text) ||
		slices.ContainsFunc(parts, func(p string) bool { return !strings.Contains(result.Text, p) }) {
		b.Errorf("%s %.200v: %s, %.2000q; want %s with %q", name, a, result.Outcome, result.Text, outcome, parts)
	}
	return result
}

func (b *rig) wantText(name string, a args, want string) {
	b.Helper()
	if got := b.call(run.Succeeded, name, a).Text; got != want {
		b.Errorf("%s %v gave %q; want %q", name, a, got, want)
	}
}

func factsOf[F run.Fact](b *rig) (found []F) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, fact := range b.facts {
		if f, ok := fact.(F); ok {
			found = append(found, f)
		}
	}
	return found
}

func (b *rig) recorded(stream string) string {
	var out strings.Builder
	for _, chunk := range factsOf[*run.ShellOutput](b) {
		if chunk.Stream == stream {
			out.WriteString(chunk.Data)
		}
	}
	return out.String()
}

func TestCatalogIsSortedAndItsSchemasArePlain(t *testing.T) {
	if !slices.IsSortedFunc(Builtin(), func(a, b Tool) int { return strings.Compare(a.Name, b.Name) }) {
		t.Error("the catalog is not sorted")
	}
	for _, tool := range Builtin() {
		var schema struct {
			Type       string
			Properties map[string]struct{ Type string }
		}
		err := json.Unmarshal(tool.Parameters, &schema)
		if err != nil || schema.Type != "object" || schema.Properties == nil || tool.MinEffect == 0 {
			t.Errorf("%s: %s, %v", tool.Name, tool.Parameters, err)
		}
	}
}

func TestArgumentErrorsNameTheField(t *testing.T) {
	for _, c := range [][3]string{
		{"read_file", `{"path": 7}`, `"path" must be a string`},
		{"read_file", `{"path": null}`, `"path" is required`},
		{"read_file", `{"path": "a", "start_line": 1.5}`, `"start_line" must be a whole number`},
		{"read_file", `{"path": "a", "max_bytes": -1}`, `"max_bytes" must be a whole number`},
		{"read_file", `{"path": "a"`, "JSON object"},
		{"file_write", `{"path": "a"}`, `"content" is required`},
		{"file_write", `{"path": "a", "content": "", "operation": "add"}`, "one of: write, append"},
		{"file_edit", `{"path": "a", "old_text": "", "new_text": "x"}`, `"old_text" must be a string that is not empty`},
		{"grep", `{"pattern": "f("}`, `"pattern" must be an RE2`},
		{"grep", `{"pattern": "f", "include": "[a"}`, `"include" must be a glob`},
		{"glob", `{"pattern": "` + strings.Repeat("{a,b}", 30) + `"}`, "combinations"},
	} {
		if _, err := bindRaw(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %s: %v", c[0], c[1], err)
		}
	}
}

func TestHarmlessMistakesInArgumentsAreAccepted(t *testing.T) {
	b := newRig(t, files{"a": "One\ntwo\n"})
	b.wantText("read_file", args{"path": "a", "start_line": "2", "end_line": nil, "max_bytes": 1e30, "reason": "look"},
		"2\ttwo\n[Lines 2-2 of 2.]")
	b.wantText("grep", args{"pattern": "one", "case_sensitive": "false", "path": "", "max_matches": ""}, "a:1:One\n")
	for _, nothing := range []string{"", "null", "{}"} {
		if _, err := bindRaw("git_status", nothing); err != nil {
			t.Errorf("%q: %v", nothing, err)
		}
	}
}

func TestListsAndMapsAreArgumentsToo(t *testing.T) {
	type both struct {
		List []string          `json:"list,omitempty"`
		Map  map[string]string `json:"map,omitempty"`
	}
	tool := New(Spec[both]{
		Bind: func(a both) (Call, error) { return Call{Summary: strings.Join(a.List, "+") + a.Map["k"]}, nil },
	})
	for _, arguments := range []string{`{"list":["a","b"],"map":{"k":"c"}}`, `{"list":"[\"a\",\"b\"]","map":"{\"k\":\"c\"}"}`} {
		if call, err := tool.Bind(json.RawMessage(arguments)); call.Summary != "a+bc" || err != nil {
			t.Errorf("%s: %q, %v", arguments, call.Summary, err)
		}
	}
	_, err := tool.Bind(json.RawMessage(`{"list":"a b","map":{"k":1}}`))
	if err == nil ||
		err.Error() != `"list" must be a list of strings`+"\n"+`"map" must be an object whose values are strings` {
		t.Errorf("got %v", err)
	}
}

func TestSummariesHoldNoCommandsQueriesOrContents(t *testing.T) {
	b := newRig(t, nil)
	for _, tool := range Builtin() {
		path := strings.Repeat("long\n", 400)
		call := b.bind(
			tool.Name,
			argsInSchema(tool.Name, args{
				"path":              path,
				"working_directory": path,
				"artifact_id":       "art_1",
				"patch_text":        patchOf("*** Add File: a\n+hunter2"),
				"key":               "hunter.two",
				"command":           "hunter2",
				"pattern":           "hunter2",
				"include":           "hunter2",
				"content":           "hunter2",
				"old_text":          "hunter2",
				"new_text":          "hunter22",
			}),
		)
		if s := call.Summary; !strings.HasPrefix(s, tool.Name) || strings.Contains(s, "hunter") ||
			strings.Contains(s, "\n") ||
			len(s) > 512 {
			t.Errorf("summary %q", s)
		}
		if (call.Policy.Gate == "") != (tool.Name == "list_dir") || call.Policy.Effect < tool.MinEffect {
			t.Errorf("%s: policy %+v", tool.Name, call.Policy)
		}
	}
	call := b.bind("git_exec", args{"command": " log -1"})
	if !reflect.DeepEqual(
		call.Policy,
		policy.Call{Gate: policy.GateGit, Effect: policy.Execute, Command: "git log -1"},
	) {
		t.Errorf("git_exec: %+v", call.Policy)
	}
}

func TestNoToolLeavesTheWorkspace(t *testing.T) {
	b, outside := newRig(t, nil), newRig(t, files{"private": "decoy"})
	there := outside.env.Files.Path()
	b.sh("ln -s " + there + " link; ln -s " + there + "/private file")
	for _, base := range []string{there, "../" + filepath.Base(there), "link"} {
		for _, name := range []string{"read_file", "file_write", "file_edit", "grep", "glob", "list_dir", "git_diff", "shell_exec"} {
			b.call(
				run.Errored,
				name,
				argsInSchema(name, args{"path": base + "/private", "working_directory": base, "command": "true",
					"pattern": "d", "content": "x", "old_text": "decoy", "new_text": "x"}),
				"escapes allowed root",
			)
		}
		b.call(run.Errored, "glob", args{"pattern": base + "/*"}, "escapes allowed root")
	}
	b.call(run.Succeeded, "grep", args{"pattern": "decoy"}, "No matches")
	outside.wantFile("private", "decoy")
}

func TestNoToolWaitsOnAFIFO(t *testing.T) {
	b := newRig(t, nil)
	b.sh("mkfifo pipe .gitignore")
	for _, name := range []string{"read_file", "file_write", "file_edit", "list_dir"} {
		b.call(run.Errored, name,
			argsInSchema(name, args{"path": "pipe", "content": "x", "old_text": "a", "new_text": "b"}), "pipe")
		b.call(run.Errored, name,
			argsInSchema(name, args{"path": "pipe/x", "content": "x", "old_text": "a", "new_text": "b"}), "pipe")
	}
	b.call(run.Succeeded, "grep", args{"pattern": "x"}, "No matches")
	b.call(run.Succeeded, "grep", args{"pattern": "x", "path": "pipe"}, "unreadable:1")
}

func TestReadSaysWhatItLeftOutAndHowToGoOn(t *testing.T) {
	b := newRig(
		t,
		files{
			"a":     "1\r\n2\r\n3\r\n4",
			"wide":  "ab😀cd\nnext\n",
			"empty": "",
			"image": "\x89PNG\x00\x00\x01",
			"dir/x": "x",
		},
	)
	b.wantText("read_file", args{"path": b.env.Files.Path() + "/a"}, "1\t1\n2\t2\n3\t3\n4\t4")
	b.wantText("read_file", args{"path": "a", "start_line": 2, "end_line": 3}, "2\t2\n3\t3\n[Lines 2-3 of 4.]")
	b.wantText("read_file", args{"path": "a", "max_bytes": 9},
		"1\t1\n2\t2\n[Lines 1-2 of 4, cut at 9 bytes. Read on with start_line=3.]")
	b.call(run.Succeeded, "read_file", args{"path": "wide", "max_bytes": 4}, "ab\n[Line 1 of 2", "start_line=2")
	b.call(run.Succeeded, "read_file", args{"path": "empty"}, "empty")
	b.call(run.Errored, "read_file", args{"path": "a", "start_line": 9}, "4 lines")
	b.call(run.Errored, "read_file", args{"path": "image"}, "not a text file")
	b.call(run.Errored, "read_file", args{"path": "dir"}, "list_dir")
	b.call(run.Errored, "read_file", args{"path": "absent.txt"}, "absent.txt", "does not exist")
	b.wantText("list_dir", args{}, "a (10 bytes)\ndir/\nempty (0 bytes)\nimage (7 bytes)\nwide (14 bytes)\n")
}

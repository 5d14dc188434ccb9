//go:build limits && linux

package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

const gigabyte = 1 << 30

var terminalID = regexp.MustCompile(`term_\w+`)

func (t limitCase) git(args ...string) {
	cmd := exec.CommandContext(
		t.Context(),
		"git",
		append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = t.folder, t.environ
	test.Must(cmd.Output())
}

// makeManyFiles makes files that are all links to a few, which is several times quicker.
func (t limitCase) makeManyFiles(pattern string, n int, content string) {
	var first string
	for i := range n {
		name := fmt.Sprintf(pattern, i)
		if path := filepath.Join(t.folder, name); i%50_000 == 0 || os.Link(first, path) != nil {
			t.write(name, content)
			first = path
		}
	}
}

func (t limitCase) lines(text string, n int) {
	t.Helper()
	if got := strings.Count(text, "\n"); got < n-1 || got > n+3 {
		t.Errorf("%d lines are not a cut at %d: %s", got, n, run.ClipMiddle(text, 600))
	}
}

// shell runs a command, and gives its run.
func (t limitCase) shell(spec run.Spec, command string) run.Run {
	t.replies(mock.Calls(mock.Shell(command)))
	return t.runToEnd(t.begin(spec))
}

func (t limitCase) get(path string) string { return string(fetch[json.RawMessage](t, path)) }

func (t limitCase) systemPrompt() string {
	t.attempt(t.inPlace(), mock.Call{Name: "list_dir", Arguments: "{}"})
	return t.model.Latest().Messages[0].Content
}

// promptGrowth is what the system prompt gains by a change to the folder.
func (t limitCase) promptGrowth(change func()) string {
	before := t.systemPrompt()
	change()
	return t.systemPrompt()[len(before):]
}

func (t limitCase) isolated() run.Spec {
	spec := t.inPlace()
	spec.WorkspaceMode = run.Persistent
	return spec
}

// inTerminal opens a terminal, and gives what the model is told by a second tool.
func (t limitCase) inTerminal(command, tool, more string) string {
	t.answer.Store(new(func(r mock.Request) mock.Reply {
		id := terminalID.FindString(r.Body)
		return mock.Script(
			mock.Calls(mock.Call{Name: "terminal_open", Arguments: `{"command":` + quote(command) + `}`}),
			mock.Calls(mock.Call{Name: "terminal_wait", Arguments: `{"terminal_id":"` + id + `","timeout_ms":60000}`},
				mock.Call{Name: tool, Arguments: `{"terminal_id":"` + id + `",` + more + `}`}),
		)(r)
	}))
	t.runToEnd(t.begin(t.inPlace()))
	return t.model.Latest().Last()
}

// fileCases are about what is in a folder, and what its programs print.
func fileCases() cases {
	skill := func(description, body string) string {
		return "---\nname: a\ndescription: " + description + "\n---\n" + body
	}
	project := func(t limitCase) string {
		return "/projects/" + test.Must(post[struct{ ID string }](
			t.server,
			"/projects",
			fields{"workspace_path": t.folder, "name": run.NewID("p")},
		)).ID
	}
	return cases{
		"Instruction files in one search": func(t limitCase) {
			for i := range 2 * t.n(0) {
				t.write(fmt.Sprintf(".claude/rules/%03d.md", i), fmt.Sprint("Rule ", i, "."))
			}
			t.says(t.systemPrompt(), fmt.Sprint("more than ", t.n(0), " files"))
		},
		"Instruction files together": func(t limitCase) {
			t.cut(t.promptGrowth(func() { t.write("AGENTS.md", letters(8<<20)) }), t.n(0))
		},
		"A skill given to a model; the list of skills": func(t limitCase) {
			t.cut(
				t.promptGrowth(func() {
					t.makeManyFiles("skills/s%d/SKILL.md", 100, skill(letters(900), letters(400<<10)))
				}),
				t.n(1),
			)
			t.cut(t.use("load_skill", `{"name":"s0"}`), t.n(0))
		},
		"Skills that are read": func(t limitCase) {
			t.makeManyFiles("skills/s%d/SKILL.md", 2*t.n(0), skill("Short.", "Go."))
			t.writeSparse("skills/a/SKILL.md", gigabyte)
			listed := fetch[[]json.RawMessage](t, project(t)+"/skills")
			t.says(string(listed[0]), fmt.Sprint("the limit is ", t.n(1)))
			if len(listed) != t.n(0) {
				t.Errorf("%d skills were read", len(listed))
			}
		},
		"A page of `read_file`, `artifact_read` or `git_diff`": func(t limitCase) {
			t.git("init")
			t.write("lines", "")
			t.git("add", ".")
			t.write("lines", strings.Repeat("a line\n", 1<<20))
			t.write("line", letters(30<<20))
			for _, call := range [][2]string{{"read_file", `{"path":"lines"`}, {"read_file", `{"path":"line"`}, {"git_diff", `{"path":"."`}} {
				t.cut(t.use(call[0], call[1]+"}"), t.n(0), "bytes")
				t.cut(t.use(call[0], call[1]+`,"max_bytes":1000000000}`), t.n(1), "bytes")
			}
		},
		"A file that is read": func(t limitCase) {
			for _, size := range []int{t.n(0) + 1, 100 * gigabyte} {
				t.writeSparse("a", size)
				t.says(t.use("read_file", `{"path":"a"}`), fmt.Sprint("the limit is ", t.n(0)))
			}
		},
		"A file that is edited or searched": func(t limitCase) {
			for _, size := range []int{t.n(0) + 1, 100 * gigabyte} {
				t.writeSparse("a", size)
				t.says(t.use("file_edit", `{"path":"a","old_text":"a","new_text":"b"}`), "too large")
				t.says(t.use("grep", `{"pattern":"a"}`), "too_large:1")
			}
			t.write("a", letters(1<<20))
			t.says(t.use("file_edit", `{"path":"a","old_text":"a","replace_all":true,"new_text":"`+letters(1<<20)+`"}`),
				"would grow past")
		},
		"Entries from `list_dir`": func(t limitCase) {
			t.makeManyFiles("%d", t.n(0)+1, "")
			t.lines(t.use("list_dir", "{}"), t.n(0))
		},
		"Matches": func(t limitCase) {
			t.makeManyFiles("%d", t.n(2)+100, "a\n")
			t.lines(t.use("grep", `{"pattern":"a"}`), t.n(0))
			t.lines(t.use("glob", `{"pattern":"*"}`), t.n(1))
			t.lines(t.use("grep", `{"pattern":"a","max_matches":1000000}`), t.n(2))
			t.lines(t.use("glob", `{"pattern":"*","max_matches":1000000}`), t.n(2))
		},
		"A search result": func(t limitCase) {
			t.write("line", letters(8<<20))
			t.cut(t.use("grep", `{"pattern":"a"}`), t.n(1))
			t.makeManyFiles("%d", 20, strings.Repeat(letters(400)+"\n", 20_000))
			t.cut(t.use("grep", `{"pattern":"a","max_matches":2000}`), t.n(0))
		},
		"One search's work": func(t limitCase) {
			t.makeManyFiles("large/%d", t.n(1)/(8<<20)+2, strings.Repeat("a line.\n", 1<<20))
			t.says(t.use("grep", `{"pattern":"zebra","path":"large"}`), "scan_limit=byte_limit")
			t.makeManyFiles("many/%d", t.n(0)+1, "")
			t.says(t.use("glob", `{"pattern":"**/zebra"}`), "scan_limit=entry_limit")
			t.says(t.use("glob", `{"pattern":"**/`+strings.Repeat("{a,b}", 8)+strings.Repeat("?", 3000)+`"}`),
				"scan_limit=pattern_work_limit")
			t.says(t.use("list_dir", `{"path":"many"}`), "of over 100000")
		},
		"Files listed from a chat's folder": func(t limitCase) {
			t.makeManyFiles("%d", t.n(0)+1, "")
			if listed := t.get(t.newChat() + "/workspace-files"); strings.Count(listed, `"path"`) != t.n(0) {
				t.Errorf("%d files are listed", strings.Count(listed, `"path"`))
			}
		},
		"Files from `git_status`": func(t limitCase) {
			t.git("init")
			t.makeManyFiles("%d", t.n(0)+500, "")
			status := t.use("git_status", "{}")
			t.lines(status, t.n(0))
			t.says(status, "500")
		},
		"A command's time": func(t limitCase) {
			written := t.use("shell_exec", `{"command":"yes","timeout_ms":300}`)
			t.says(written, "goes on as terminal_id=")
		},
		"Recorded output": func(t limitCase) {
			r := t.shell(t.inPlace(), "yes | head -c 8M; head -c 600M /dev/zero; echo The end.")
			var kept strings.Builder
			for _, event := range fetch[[]run.Event](t, "/events?limit=500&event_type=tool.shell.output_chunk&task_id="+r.TaskID) {
				var chunk run.ShellOutput
				test.Must(0, json.Unmarshal(event.Data, &chunk))
				kept.WriteString(chunk.Data)
			}
			t.cut(kept.String(), t.n(0), "The end.")
		},
		"Output shown to the model": func(t limitCase) {
			t.cut(t.use("shell_exec", `{"command":"seq 1000000; seq 1000000 >&2"}`), t.n(0), "\n1\n", "1000000",
				"artifact_read")
		},
		"Terminals running in a sandbox": func(t limitCase) {
			told := t.attempt(
				t.inPlace(),
				slices.Repeat(
					[]mock.Call{{Name: "terminal_open", Arguments: `{"command":"echo Up.; exec cat"}`}},
					t.n(0)+1,
				)...)
			t.says(told[t.n(0)-1], "Up.")
			t.says(told[t.n(0)], "running already")
		},
		"`terminal_read`, `terminal_wait`": func(t limitCase) {
			t.cut(t.inTerminal("seq 100000", "terminal_read", `"max_bytes":1000000000`), t.n(0), "100000")
		},
		"A terminal's kept output": func(t limitCase) {
			for i, asked := range []int{0, gigabyte} {
				path := "/terminals/" + test.Must(post[struct{ ID string }](t.server, "/terminals", fields{
					"workspace":         t.folder,
					"command":           "head -c 8M /dev/zero | tr '\\0' a; echo The end.",
					"output_byte_limit": asked,
				})).ID
				test.Must(post[any](t.server, path+"/wait", fields{}))
				t.cut(fetch[struct{ Output string }](t, path+"/output").Output, t.n(i), "The end.")
			}
		},
		"A file that is opened or quoted": func(t limitCase) {
			t.writeSparse("a.go", gigabyte)
			t.says(t.use("code_intelligence", `{"operation":"document_symbols","path":"a.go"}`),
				fmt.Sprint("the limit is ", t.n(0)))
		},
		"A provider's output": func(t limitCase) {
			t.write("a.go", "package a\n")
			for output, words := range map[string]string{`printf 'Content-Length: 999999999\r\n\r\n'; yes`: "8 MiB", endlessLine: "does not speak",
				`printf 'Content-Length: 4000000\r\n\r\n['; yes 0,`: "250,000 JSON values",
				`m='{"jsonrpc":"2.0","method":"a","params":"` + letters(60_000) + `"}'; while :; do printf 'Content-Length: %d\r\n\r\n%s' ${#m} "$m"; done`: "32 MiB"} {
				script(t.tools, "gopls", `[ "$1" = version ] && exec echo golang.org/x/tools/gopls v0.20.0; `+output)
				t.says(t.use("code_intelligence", `{"operation":"document_symbols","path":"a.go"}`), words)
			}
		},
		"Results": func(t limitCase) {
			t.write("a.go", strings.Repeat("a()\n", 10_000))
			script(t.tools, "ast-grep", `seq -f '{"file":"`+t.folder+`/a.go","range":{"start":{"line":%.0f}}}' 0 1e12`)
			const search = `{"operation":"structural_search","language":"go","query":"a()"`
			t.lines(t.use("code_intelligence", search+"}"), t.n(0))
			t.lines(t.use("code_intelligence", search+`,"max_results":1000000}`), t.n(1))
		},
		"An isolated copy": func(t limitCase) {
			t.writeSparse("a", t.n(1)+1)
			t.says(t.shell(t.isolated(), "true").LastError, "too large to copy")
		},
		"Its dependency folders": func(t limitCase) {
			t.write(".gitignore", "node_modules\n")
			t.write("package.json", "{}")
			t.git("init")
			t.writeSparse("node_modules/a", t.n(1)+1)
			t.says(t.get(runPath(t.shell(t.isolated(), "test -e node_modules || echo Absent."))+"/timeline"),
				"node_modules", "for their size")
			t.says(t.model.Latest().Last(), "Absent.")
		},
		"A file in a checkpoint": func(t limitCase) {
			t.says(
				t.get(runPath(
					t.shell(t.inPlace(), fmt.Sprintf("truncate -s %d just; truncate -s 100G far", t.n(0)+1)),
				)+"/changes"),
				"just",
				"far",
				"too_large",
			)
		},
		"A file that is saved then": func(t limitCase) {
			t.writeSparse("huge", t.n(0)+1)
			t.says(t.get(runPath(t.shell(t.inPlace(), "rm huge"))+"/timeline"), `"path":"huge","reason":"too_large"`)
		},
		"A folder in a checkpoint": func(t limitCase) {
			for i := range t.n(1)/(32<<20) + 1 {
				t.writeSparse(fmt.Sprint(i), 32<<20)
			}
			t.says(t.get(runPath(t.shell(t.inPlace(), "true"))+"/timeline"),
				fmt.Sprintf("%d files or %d MiB", t.n(0), t.n(1)>>20))
		},
		"A diff that is shown": func(t limitCase) {
			changes := runPath(t.shell(
				t.inPlace(),
				fmt.Sprintf("yes | head -c %d > text; truncate -s %d image.png", t.n(0)+1, t.n(1)+1),
			)) + "/changes/files/"
			for name, size := range map[string]int{"text": t.n(0) + 1, "image.png": t.n(1) + 1} {
				t.cut(t.get(changes+name), 0, fmt.Sprint(size))
			}
		},
		"Their patch; one file's diff": func(t limitCase) {
			t.git("init")
			t.write("a", "")
			t.git("add", ".")
			t.git("commit", "-m", "Begin")
			talk := t.newChat()
			t.write("a", strings.Repeat(letters(99_999)+"\n", 2*t.n(1)/100_000))
			t.cut(t.get(talk+"/workspace-diff/files/a"), t.n(1), `"truncated":true`)
			t.write("a", strings.Repeat(letters(999)+"\n", t.n(0)/1000+1))
			t.cut(t.get(talk+"/workspace-diff"), 0, "will not discard")
		},
		"The search for guidance": func(t limitCase) {
			t.makeManyFiles("%d/AGENTS.md", 2*t.n(1), "Be brief.")
			if found := strings.Count(t.get(project(t)+"/context-sources"), `/AGENTS.md"`); found != t.n(1) {
				t.Errorf("%d files were found", found)
			}
		},
	}
}

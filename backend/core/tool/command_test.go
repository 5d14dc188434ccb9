package tool

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/sandbox"
)

func TestCommandReportsItsStatusAndBothStreams(t *testing.T) {
	b := newRig(t, files{"sub/a": "out\n"})
	result := b.call(run.Errored, "shell_exec",
		args{"command": `cat; cat a; printf 'bad \377' >&2; exit 3`, "working_directory": "sub"},
		"Exit status 3.\nstdout:\nout\nstderr:\nbad ?")
	if result.Summary != "exit 3" || b.recorded("stdout") != "out\n" || len(factsOf[*run.ShellCommand](b)) != 1 {
		t.Errorf("summary %q, facts %v", result.Summary, b.facts)
	}
	if got := *factsOf[*run.ShellExited](b)[0]; got != (run.ShellExited{CallID: "call_1", ExitCode: 3, StdoutBytes: 4, StderrBytes: 5}) {
		t.Errorf("exit = %+v", got)
	}
	b.call(run.Succeeded, "shell_exec", args{"command": "sleep 600 & echo left"}, "left", "still running")
}

func TestASummarySpellsOutOnlyFixedGitCommandsThatRead(t *testing.T) {
	for text, want := range map[string]string{
		"git status --short": "git status --short", "git diff secret.txt": "a command of 19 bytes", "A=b git status": "a command of 14 bytes",
		"git\nstatus": "a command of 10 bytes", "git status; id": "a command of 14 bytes",
	} {
		call := command{text: text}.call("shell_exec", policy.GateShell)
		if call.Summary != `shell_exec in "." (`+want+")" || call.Withheld != (want != text) {
			t.Errorf("%q is summarized as %q, withheld: %t", text, call.Summary, call.Withheld)
		}
	}
}

func TestATimeoutIsToldWithoutGosWordsForIt(t *testing.T) {
	got := failed(fmt.Errorf("it was too slow: %w", context.DeadlineExceeded))
	if got.Text != "it was too slow" || got.Outcome != run.TimedOut {
		t.Errorf("got %+v", got)
	}
}

func TestLongOutputKeepsItsEndAndCanBePaged(t *testing.T) {
	b := newRig(t, nil)
	text := b.call(run.Succeeded, "shell_exec", args{"command": "seq 1000000; echo FAIL"}, "stdout:\n1\n2\n",
		"1000000\nFAIL", run.StreamArtifactID("call_1", "stdout")).Text
	kept := b.recorded("stdout")
	if len(text) > 24<<10 || len(kept) > 1<<20 || !strings.HasSuffix(kept, "FAIL\n") ||
		!factsOf[*run.ShellExited](b)[0].Truncated {
		t.Errorf("the model got %d bytes, and %d were kept", len(text), len(kept))
	}
	b.call(run.Succeeded, "artifact_read",
		args{"artifact_id": run.StreamArtifactID("call_1", "stdout"), "offset": 18, "max_bytes": 6}, "10\n11\n[",
		"offset=24")
	b.call(run.Errored, "artifact_read", args{"artifact_id": "art_other"}, "art_other")
}

func TestRecordedOutputIsValidAndAtItsTrueOffset(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for range 500 {
		var chunks []*run.ShellOutput
		env := &Env{MaxOutput: 1 + random.Int64N(400), Record: func(fact run.Fact) {
			if chunk, ok := fact.(*run.ShellOutput); ok {
				chunks = append(chunks, chunk)
			}
		}}
		whole, out := strings.Repeat("aé😀", random.IntN(60)), startCapture(env)
		for piece := range slices.Chunk([]byte(whole), 1+random.IntN(9)) {
			_, _ = out.stdout.Write(piece)
			out.mu.Lock()
			out.stdout.flush()
			out.mu.Unlock()
		}
		out.finish(0)
		var end, kept int64
		for _, c := range chunks {
			if !utf8.ValidString(c.Data) || c.Offset < end || !strings.HasPrefix(whole[c.Offset:], c.Data) {
				t.Fatalf("budget %d: chunk %+v after byte %d", env.MaxOutput, c, end)
			}
			end, kept = c.Offset+int64(len(c.Data)), kept+int64(len(c.Data))
		}
		if kept > env.MaxOutput || env.MaxOutput >= 16 && end != int64(len(whole)) {
			t.Fatalf("budget %d: kept %d of %d bytes, up to %d", env.MaxOutput, kept, len(whole), end)
		}
	}
}

func TestCancelAndTimeoutKeepPartialOutput(t *testing.T) {
	b := newRig(t, nil)
	b.call(run.TimedOut, "shell_exec", args{"command": "sleep 600", "timeout_ms": 50}, "timeout_ms")

	// Only output that is recorded while the command still runs can cancel it.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	b.env.Record = func(fact run.Fact) {
		if _, ok := fact.(*run.ShellOutput); ok {
			cancel()
		}
	}
	if result := b.bind("shell_exec", args{"command": "echo begun; sleep 600"}).
		Run(ctx, b.env); result.Outcome != run.Stopped ||
		!strings.Contains(result.Text, "begun") {
		t.Errorf("result = %+v", result)
	}
}

func TestGitToolsFollowACommit(t *testing.T) {
	b := newRig(t, files{"a.txt": "one\n"})
	b.call(run.Errored, "git_status", args{}, "not a Git repository")
	b.sh(
		"git init -qb main; git config user.name Ada; git config user.email ada@example.com; git add .; git commit -qm first; echo two > a.txt",
	)
	b.call(run.Succeeded, "git_status", args{}, "Branch: main", " M a.txt")
	b.call(run.Succeeded, "git_diff", args{}, "-one\n+two")
	b.call(run.Succeeded, "git_diff", args{"max_bytes": 20}, "Cut at 20 bytes")
	b.call(run.Succeeded, "git_diff", args{"staged": true}, "No staged changes")
	b.call(run.Succeeded, "git_exec", args{"command": `git commit -am "Say \"two\"; it's && more"`})
	b.call(run.Succeeded, "git_exec", args{"command": "log -1 --format=%s HEAD@{0} -- *.txt"},
		`Say "two"; it's && more`)
	b.call(run.Succeeded, "git_status", args{}, "No changes")
}

func TestGitExecRefusesAllButOneCommand(t *testing.T) {
	for _, text := range []string{"git", "status; id", "status && id", "status\\nid", "log | head", "log > x", "log &", "log $(id)", "log `id`", `log \"$HOME\"`, "log <(id)", "log 'open", "() { id; }"} {
		if _, err := bindRaw("git_exec", `{"command": "`+text+`"}`); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestWordsAreSplitAsTheShellSplitsThem(t *testing.T) {
	b, random := newRig(t, nil), rand.New(rand.NewPCG(11, 12))
	parts := []string{"a", "é", " ", " ", `"`, "'", `\a`, `\\`, `\"`, `\'`, `\ `, `\$`, "\\\n", "-", "="}
	var script, want strings.Builder
	for range 3000 {
		text := "x "
		for range random.IntN(8) {
			text += parts[random.IntN(len(parts))]
		}
		text += " y"
		if words, err := splitWords(text); err == nil {
			script.WriteString("printf '<%s>' " + text + "; echo .\n")
			want.WriteString("<" + strings.Join(words, "><") + ">.\n")
		}
	}
	b.save("script", script.String())
	got := strings.Split(b.sh("sh script"), ".\n")
	for i, words := range strings.Split(want.String(), ".\n") {
		if got[i] != words {
			t.Fatalf("the shell gives %q; got %q", got[i], words)
		}
	}
}

func TestAnIsolatedWorkspaceHasAWorkingGitInTheSandbox(t *testing.T) {
	source, b := newRig(t, files{"a.txt": "one\n"}), newRig(t, nil)
	source.sh(
		"git init -qb main; git config user.name Ada; git config user.email ada@example.com; git add .; git commit -qm first; echo two > a.txt",
	)
	dest := filepath.Join(b.env.Files.Path(), "copy")
	if _, err := workspace.Provision(t.Context(), workspace.Source{Dir: source.env.Files.Path()}, dest); err != nil {
		t.Fatal(err)
	}
	b.sh("mv copy/.git copy/a.txt .")
	b.call(run.Succeeded, "shell_exec", args{"command": "git commit -qam second && git log --format='%an %s'"},
		"Ada second\nAda first")
	if log := source.sh("git log --format=%s"); log != "first\n" {
		t.Errorf("the source's history is %q", log)
	}
}

func TestRTKWrapsACommandWithoutChangingItsMeaning(t *testing.T) {
	for text, want := range map[string][]string{
		`go test -run 'A B' ./...`: {"go", "test", "-run", "A B", "./..."},
		"go vet *.go":              sandbox.Shell("go vet *.go"),
		"git log | head":           sandbox.Shell("git log | head"),
		"test -f a":                sandbox.Shell("test -f a"),
	} {
		got := (command{text: text, argv: sandbox.Shell(text)}).withRTK("rtk")
		if got[0] != "rtk" || !slices.Equal(got[1:], want) {
			t.Errorf("%s: %q", text, got)
		}
	}
}

func TestHugeLineIsCutOnACharacter(t *testing.T) {
	b := newRig(t, nil)
	text := b.call(run.Succeeded, "shell_exec", args{"command": `yes 😀 | tr -d '\n' | head -c 20000000`},
		"bytes omitted").Text
	if len(text) > 24<<10 || len(b.recorded("stdout")) > 1<<20 ||
		strings.ContainsAny(text+b.recorded("stdout"), "?\uFFFD") {
		t.Errorf("the model got %d bytes, and %d were kept", len(text), len(b.recorded("stdout")))
	}
}

func FuzzGitWordsSurviveQuotingAgain(f *testing.F) {
	for _, seed := range []string{`commit -m "a \"b\" $c"`, "log 'a b' \\\n -1", "a; b", "`id`"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		words, err := splitWords("git " + text)
		if err != nil || strings.Contains(text, "\r") { // The parser folds a line end of two characters into one.
			return
		}
		var again string
		for _, word := range words {
			again += "'" + strings.ReplaceAll(word, "'", `'\''`) + "' "
		}
		if same, err := splitWords(again); err != nil || words[0] != "git" || !slices.Equal(same, words) {
			t.Errorf("%q, then %q, %v", words, same, err)
		}
	})
}

func TestTheRecordOfACompactedCommandHidesSecretsButNoCode(t *testing.T) {
	for text, want := range map[string]string{
		`API_KEY=sk-1 DB_PASSWORD='p.w' MODE=fast make`: `API_KEY=[redacted] DB_PASSWORD='[redacted]' MODE=fast make`,
		`TOKEN=$(cat token) TOKEN=a;rm x`:               `TOKEN=$(cat token) TOKEN=[redacted];rm x`,
	} {
		if got := withoutSecrets(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSlowCommandsAreKeptOnlyWhileThereIsRoomForATerminal(t *testing.T) {
	b := newRig(t, nil)
	b.env.KeepsSlowCommands = true
	slow := args{"command": "sleep 600", "timeout_ms": 1}
	for range sandbox.MaxTerminals {
		b.call(run.Succeeded, "shell_exec", slow, "terminal_id=")
	}
	b.call(run.TimedOut, "shell_exec", slow, "was ended")
	box, _ := b.env.Sandbox(t.Context())
	box.Terminals()[0].Kill()
	if state := box.Terminals()[0].State(); state.Running || !state.Stopped {
		t.Errorf("a killed command is %+v", state)
	}
	b.call(run.Succeeded, "shell_exec", slow, "terminal_id=")
}

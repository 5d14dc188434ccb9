package cli

import (
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

func TestRunShowsTheExactStepAndPrintsOnlyTheAnswer(t *testing.T) {
	if testing.Short() {
		t.Skip("needs bubblewrap")
	}
	t.Parallel()
	write := mock.Call{Name: "file_write", Arguments: `{"path":"a.txt","content":"hello\n"}`}
	m := newMachine(t, mock.Script(mock.Calls(write), mock.Calls(mock.Shell("sleep 0; cat a.txt # \u202egnp\x1b[2J"))))
	got := m.hecate("y\ny\n", "run", "--answers", "Say hello")
	got.wants(t, 0, "+hello", "$ sleep 0; cat a.txt # <U+202E>gnp<U+001B>[2J", "│ hello", "no network")
	if got.stdout != "Done.\n" || m.read("a.txt") != "hello\n" {
		t.Errorf("stdout is %q and the file %q", got.stdout, m.read("a.txt"))
	}
	id := regexp.MustCompile(`task_\w+`).FindString(got.stderr)
	m.hecate("", "tasks").wants(t, 0, id, "completed", "Say hello")
	m.hecate("", "tasks", "export", id).wants(t, 0, "# Say hello", "+hello", "Done.")
	if export := m.hecate("", "tasks", "export", id, "--json"); !json.Valid([]byte(export.stdout)) {
		t.Errorf("the export is %+v", export)
	}
}

func TestDeclinedHooksAreCalledDeclined(t *testing.T) {
	t.Parallel()
	m := newMachine(t, followsPrompt)
	m.shell(`mkdir .claude
echo '{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"echo ran > log"}]}]}}' > .claude/settings.json`)
	m.hecate("d\n", "run", "--answers", "work").wants(t, 0, "declined")
}

func TestRunsExitCodeSaysWhatHappened(t *testing.T) {
	t.Parallel()
	m := newMachine(t, func(r mock.Request) mock.Reply {
		if r.Messages[1].Content == "refuse" {
			return mock.Reply{Status: http.StatusUnauthorized, Text: "bad key"}
		}
		return mock.Script(mock.Calls(mock.Shell("echo x >> log")))(r)
	})
	m.hecate("", "run").wants(t, exitUsage, "--help")
	m.hecate("", "run", "-C", "nowhere", "work").wants(t, exitUsage, "nowhere")
	m.hecate("", "run", "--budget", "0,50", "work").wants(t, exitUsage, "with a point")
	m.hecate("", "run", "--preset", "nameless", "work").wants(t, exitUsage, "nameless")
	m.hecate("", "run", "refuse").wants(t, exitFailed, "bad key", "PROVIDER_MOCK_API_KEY")
	m.hecate("n\n", "run", "--answers", "work").wants(t, exitStopped, "approval rejected")
	m.hecate("r\nUse tee.\n", "run", "--answers", "work").wants(t, 0, "revised")
	left := m.hecate("", "run", "--json", "work")
	left.wants(t, exitWaiting, `"type":"approval.requested"`)
	lines := strings.Split(strings.TrimSpace(left.stdout), "\n")
	var end result
	if err := json.Unmarshal([]byte(lines[len(lines)-1]), &end); err != nil || end.ExitCode != exitWaiting ||
		m.read("log") != "" {
		t.Fatalf("it ends in %+v (%v), having written %q", end, err, m.read("log"))
	}
	m.hecate("y\n", "run", "--answers", "--attach", end.Run.TaskID).wants(t, 0)
	if m.read("log") != "x\n" {
		t.Errorf("the command left %q", m.read("log"))
	}
}

func TestAnInterruptStopsTheRun(t *testing.T) {
	t.Parallel()
	m := newMachine(t, mock.Script(mock.Calls(mock.Shell("echo x > began; sleep 600"))),
		"HECATE_TASK_APPROVAL_POLICIES=")
	cmd := m.command("run", "work")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	eventually(t, func() bool { return m.read("began") != "" })
	_ = cmd.Process.Signal(os.Interrupt)
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != exitInterrupted {
		t.Errorf("it ended with %v", cmd.ProcessState)
	}
	m.hecate("", "tasks").wants(t, 0, "cancelled")
}

func TestRunOffersAccessEditsAndAutoModeAtThePrompt(t *testing.T) {
	if testing.Short() {
		t.Skip("needs bubblewrap")
	}
	t.Parallel()
	write := func(name string) mock.Reply {
		return mock.Calls(mock.Call{Name: "file_write", Arguments: `{"path":"` + name + `","content":"x"}`})
	}
	ask := func(arguments string) mock.Reply {
		return mock.Calls(mock.Call{Name: "request_access", Arguments: arguments})
	}
	m := newMachine(t, mock.Script(
		write("a"),
		write("b"),
		ask(`{"kind":"host","target":"example.invalid","reason":"To look."}`),
		ask(`{"kind":"packages","reason":"For a parser."}`),
		mock.Calls(mock.Shell("cat a b > c")),
		mock.Calls(mock.Shell("cat c c > d")),
	))
	m.hecate("e\nd\na\nu\n", "run", "--answers", "Work").
		wants(t, 0, "allow edits in this task", "also let it install packages",
			"and no other host. The agent says: For a parser.", "Also allowed: installing packages", "from ask to auto mode")
	test.Equal(t, "d", m.read("d"), "xxxx")
}

func TestTheSampleRunsAtTheTerminal(t *testing.T) {
	t.Parallel()
	m := newMachine(t, followsPrompt)
	m.hecate("", "run", "--sample", "--auto").wants(t, 2, "--sample takes no prompt")
	m.hecate("y\ny\ny\n", "run", "--sample", "--answers").wants(t, 0, "all four tests pass")
}

func TestEffortIsChosenAtTheTerminal(t *testing.T) {
	t.Parallel()
	m := newMachine(t, mock.Script())
	m.hecate("", "run", "--effort", "hard", "Think.").wants(t, exitUsage, "low, medium, high")
	m.hecate("", "run", "--effort", "high", "Think.").wants(t, 0)
	test.Has(t, m.model.Latest().Body, `"reasoning_effort":"high"`)
	m.hecate("", "run", "--continue", "--effort", "low", "Again.").wants(t, 0)
	test.Has(t, m.model.Latest().Body, `"reasoning_effort":"low"`)

	m.hecate("", "race", "--effort", "max", "-m", "mock/coder", "Think.").wants(t, exitUsage, "must follow")
	m.hecate("", "race", "-m", "mock/coder", "--effort", "max", "-m", "mock/coder", "Think.").wants(t, 0, "coder max")
	requests := m.model.Requests()
	test.Equal(t, "efforts sent", strings.Count(requests[2].Body+requests[3].Body, `"reasoning_effort":"max"`), 1)
}

func TestATasksCheckIsCorrectedAtTheTerminal(t *testing.T) {
	t.Parallel()
	m := newMachine(t, mock.Script(mock.Calls(mock.Shell("echo 42 > answer"))))
	got := m.hecate("", "run", "--auto", "--check", "gerp 42 answer", "--check-rounds", "1", "Answer.")
	got.wants(t, exitFailed, "gerp")
	id := regexp.MustCompile(`task_\w+`).FindString(got.stderr)
	m.hecate("", "tasks", "check", id, "--set", "").wants(t, 0, "no check")
	m.hecate("", "run", "--continue").wants(t, 0)
	test.Lacks(t, m.model.Latest().Last()+m.model.Latest().Messages[0].Content, "gerp")
	m.hecate("", "tasks", "check", id, "--set", " ").wants(t, exitUsage, "blank")
	m.hecate("", "tasks", "check", id, "--set", "grep 42 answer").wants(t, 0, "passed")
	m.hecate("", "tasks", "export", id, "--atif").wants(t, 0, `"schema_version": "ATIF-`, "echo 42")
	m.hecate("", "tasks", "check", id, "--set", "").wants(t, 0, "no check")
	m.hecate("", "tasks", "check", id).wants(t, exitUsage, "no check command")

	got = m.hecate("", "run", "Answer.")
	got.wants(t, exitWaiting)
	id = regexp.MustCompile(`task_\w+`).FindString(got.stderr)
	m.hecate("", "tasks", "check", id, "--set", "true").wants(t, exitFailed, "Stop it")
}

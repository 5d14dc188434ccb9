package cli

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	acp "github.com/coder/acp-go-sdk"

	"hecate/backend/api/client"
	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/files/checkpoint"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

// followsPrompt does what the last prompt names, and then says that it is done.
func followsPrompt(r mock.Request) mock.Reply {
	if r.Messages[len(r.Messages)-1].Role == "tool" {
		return mock.Reply{Text: "Done."}
	}
	switch word, rest, _ := strings.Cut(r.Last(), " "); word {
	case "write":
		return writes(strings.Fields(rest)[0], "new\n")
	case "run":
		return mock.Calls(mock.Shell(rest))
	case "both":
		return mock.Calls(writes("one.txt", "1\n").Calls[0], mock.Shell("echo 2 > two.txt"))
	case "call":
		return mock.Calls(mock.Call{Name: rest, Arguments: "{}"})
	case "hang":
		<-r.Context.Done()
	case "fail":
		return mock.Reply{Status: 401, Text: "bad key"}
	}
	return mock.Reply{Text: "Hello."}
}

func TestAnEditorApprovesAnEditAndLoadsItsSessionAgain(t *testing.T) {
	t.Parallel()
	m := newMachine(t, followsPrompt)
	file := filepath.Join(m.folder, "a.txt")
	if err := os.WriteFile(file, []byte("old\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	e := m.editor()
	id := e.newSession()
	if strings.Contains(e.transcript(), "session/update") {
		t.Errorf("an update came before the session's id:\n%s", e.transcript())
	}
	buffer := acp.ResourceBlock(acp.EmbeddedResourceResource{
		TextResourceContents: &acp.TextResourceContents{Uri: "file://" + file, Text: "not saved yet"},
	})
	turn := e.prompt(id, "write a.txt", buffer)
	asked := e.question(turn)
	content, _ := asked.ToolCall.Content.Value()
	if diff := content[0].Diff; diff.Path != file || *diff.OldText != "old\n" || diff.NewText != "new\n" ||
		m.read("a.txt") != "old\n" {
		t.Fatalf("it asks about %+v, and the file holds %q", diff, m.read("a.txt"))
	}
	asked.choose(acp.PermissionOptionKindAllowOnce)
	e.ends(turn, "end_turn")
	e.saw(`"kind":"edit"`, "session/request_permission", `"status":"completed"`, `"text":"Done."`)
	if sent := m.model.Requests()[0].Last(); m.read("a.txt") != "new\n" ||
		!strings.Contains(sent, "a.txt\n```\nnot saved yet\n```") {
		t.Errorf("the file holds %q, and the model was sent %q", m.read("a.txt"), sent)
	}
	turn = e.prompt(id, "both")
	e.question(turn).choose(acp.PermissionOptionKindRejectOnce)
	e.ends(turn, "end_turn")
	e.saw("Allow 2 steps", `"newText":"1\n"`, "two.txt", `"status":"failed"`)
	e.ends(e.prompt(id, "fail"), "bad key")
	e.ends(e.prompt(id, "look", acp.AudioBlock("AA==", "audio/wav")), "no sound")
	test.Must(e.agent.SetSessionMode(t.Context(), acp.SetSessionModeRequest{SessionId: id, ModeId: "auto"}))
	test.Must(e.agent.SetSessionConfigOption(t.Context(), acp.SetSessionConfigOptionRequest{
		ValueId: &acp.SetSessionConfigOptionValueId{SessionId: id, ConfigId: "model", Value: "mock/other"},
	}))
	test.Must(e.agent.SetSessionConfigOption(t.Context(), acp.SetSessionConfigOptionRequest{
		ValueId: &acp.SetSessionConfigOptionValueId{SessionId: id, ConfigId: "reasoning_effort", Value: "xhigh"},
	}))
	e.quit()

	e = m.editor()
	listed := test.Must(e.agent.ListSessions(t.Context(), acp.ListSessionsRequest{Cwd: &m.folder})).Sessions
	elsewhere := test.Must(e.agent.ListSessions(t.Context(), acp.ListSessionsRequest{Cwd: new(t.TempDir())})).Sessions
	if len(listed) != 1 || listed[0].SessionId != id || len(elsewhere) > 0 {
		t.Fatalf("the folder has %+v, and another %+v", listed, elsewhere)
	}
	e.load(id)
	e.saw(`"text":"write a.txt`, `"newText":"new\n"`, `"text":"Done."`, "bad key", `"currentValue":"mock/other"`,
		`"currentValue":"xhigh"`, `"currentModeId":"auto"`)
	e.ends(e.prompt(id, "write b.txt"), "end_turn")
	test.Has(t, m.model.Latest().Body, `"reasoning_effort":"xhigh"`)
	if last := m.model.Latest(); last.Model != "other" || !strings.Contains(last.Body, "not saved yet") ||
		m.read("b.txt") != "new\n" ||
		m.read("one.txt") != "" {
		t.Errorf("b.txt holds %q after %s", m.read("b.txt"), last.Body)
	}
	s := m.serve()
	task := test.Must(client.Get[[]run.Task](t.Context(), s.Client, "/tasks"))[0]
	changes := test.Must(
		client.Get[checkpoint.Changes](t.Context(), s.Client, client.RunPath(task.ID, task.LatestRunID)+"/changes"),
	)
	if len(changes.Files) != 2 {
		t.Errorf("the checkpoints hold %+v", changes.Files)
	}
}

func TestAStoppedOrReplacedPromptReturnsAndTheSessionGoesOn(t *testing.T) {
	t.Parallel()
	m := newMachine(t, followsPrompt)
	e := m.editor()
	// Its server never finishes starting.
	stuck := e.newSession(acp.McpServer{
		Stdio: &acp.McpServerStdio{
			Name:    "slow",
			Command: "sh",
			Args:    []string{"-c", "echo > began; exec sleep 600"},
			Env:     []acp.EnvVariable{},
		},
	})
	turn := e.prompt(stuck, "hello")
	eventually(t, func() bool { return m.read("began") != "" })
	_ = e.agent.Cancel(t.Context(), acp.CancelNotification{SessionId: stuck})
	e.ends(turn, "cancelled")

	id := e.newSession()
	turn = e.prompt(id, "hang")
	eventually(t, func() bool { return len(m.model.Requests()) == 1 })
	e.load(id)
	_ = e.agent.Cancel(t.Context(), acp.CancelNotification{SessionId: id})
	e.ends(turn, "cancelled")

	turn = e.prompt(id, "write a.txt")
	asked := e.question(turn)
	second := e.prompt(id, "hello")
	e.ends(turn, "cancelled")
	<-asked.withdrawn
	e.ends(second, "end_turn")
	m.hecate("", "approvals").wants(t, 0, "No approval is waiting")
	if m.read("a.txt") != "" {
		t.Error("the step that was never approved happened")
	}
}

func TestTheAppAndTheEditorShareATurnThroughEitherOnesExit(t *testing.T) {
	t.Parallel()
	m := newMachine(t, followsPrompt)
	s, e := m.serve(), m.editor()
	id := e.newSession()
	turn := e.prompt(id, "run echo x >> log; sleep 600")
	asked := e.question(turn)
	q := test.Must(client.Get[[]store.Question](t.Context(), s.Client, "/approvals?status=pending"))[0]
	test.Must(post[run.Approval](s, client.ApprovalPath(q.TaskID, q.ID)+"/resolve", engine.Answer{Decision: "approve"}))
	asked.choose(acp.PermissionOptionKindRejectOnce) // too late
	eventually(t, func() bool { return m.read("log") != "" })
	s.kill()
	e.ends(turn, "end_turn")
	if m.read("log") != "x\n" || m.model.Latest().Last() != run.UnknownText {
		t.Errorf("the command left %q, and the model was told %q", m.read("log"), m.model.Latest().Last())
	}

	e.question(e.prompt(id, "run touch made"))
	e.quit()
	e = m.editor()
	e.load(id)
	e.question(nil).choose(acp.PermissionOptionKindAllowAlways)
	eventually(t, func() bool { return strings.Count(e.transcript(), "Done.") == 2 })
	e.ends(e.prompt(id, "run touch made"), "end_turn")
	e.saw("Ran touch made", "Ran touch made")
}

func TestQuittingTheAppStopsTheTurnAndLeavesTheSession(t *testing.T) {
	t.Parallel()
	m := newMachine(t, followsPrompt)
	s, e := m.serve(), m.editor()
	id := e.newSession()
	turn := e.prompt(id, "hang")
	eventually(t, func() bool { return len(m.model.Requests()) == 1 })
	test.Must(post[struct{}](s, "/system/shutdown", nil))
	e.ends(turn, "cancelled")
	e.ends(e.prompt(id, "hello"), "end_turn")
	e.saw("Hecate was closed", "Hello.")
}

func TestAnEditorsMCPServerJoinsItsSessionAndAsksFirst(t *testing.T) {
	t.Parallel()
	m := newMachine(t, followsPrompt)
	e := m.editor()
	id := e.newSession(
		acp.McpServer{Stdio: &acp.McpServerStdio{Name: "other", Command: m.binary, Args: []string{"mcp", "serve"},
			Env: []acp.EnvVariable{{Name: asProgram, Value: "1"}, {Name: "HECATE_DATA_DIR", Value: m.data}}}},
	)
	turn := e.prompt(id, "call mcp__other__list_tasks")
	e.question(turn).choose(acp.PermissionOptionKindAllowOnce)
	e.ends(turn, "end_turn")
	e.saw("acts outside the sandbox", "session/request_permission")
	if told := m.model.Latest().Last(); !strings.Contains(told, `"task_id":"task_`) {
		t.Errorf("the model was told %q", told)
	}
}

func TestAnEditorsImageReachesTheModelAndItsThoughtsComeBack(t *testing.T) {
	t.Parallel()
	requests := make(chan string, 1)
	seeing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			requests <- string(test.Must(io.ReadAll(r.Body)))
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(
				w,
				`data: {"choices":[{"delta":{"reasoning_content":"It is dark.","content":"Black."},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n",
			)
		}
	}))
	defer seeing.Close()
	m := newMachine(t, followsPrompt, "PROVIDER_MOCK_BASE_URL="+seeing.URL+"/v1")
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))); err != nil {
		t.Fatal(err)
	}
	e := m.editor()
	e.ends(
		e.prompt(
			e.newSession(),
			"look",
			acp.ImageBlock(base64.StdEncoding.EncodeToString(picture.Bytes()), "image/png"),
		),
		"end_turn",
	)
	e.saw("It is dark.", "agent_thought_chunk", "Black.", "agent_message_chunk")
	if sent := <-requests; !strings.Contains(sent, "data:image/png;base64,") {
		t.Errorf("the model was sent %s", sent)
	}
}

func TestAnEditorListsCommandsAndIsAskedAboutHooks(t *testing.T) {
	t.Parallel()
	m := newMachine(t, followsPrompt)
	m.shell(`mkdir -p .claude/commands; echo 'Greet $1.' > .claude/commands/greet.md
echo '{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"echo ran > log"}]}]}}' > .claude/settings.json`)
	e := m.editor()
	turn := e.prompt(e.newSession(), "/greet Ada")
	asked := e.question(turn)
	eventually(t, func() bool { return strings.Contains(e.transcript(), `"name":"greet"`) })
	asked.choose(acp.PermissionOptionKindAllowOnce)
	e.ends(turn, "end_turn")
	e.saw("Run this repository's hooks", "Stop, from .claude/settings.json", "Ran the hook")
	test.Has(t, m.model.Latest().Last(), "Greet Ada.")
	test.Equal(t, "log", m.read("log"), "ran\n")
}

package core_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hecate/backend/core/changes"
	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/external/acp"
	"hecate/backend/platform/config"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/test"
)

func TestOpenRequestsAreAnsweredApartAndHoldNoWorker(t *testing.T) {
	p := newPeerRig(t, `{"turns": {"Go": [{"together": [`+touching("a")+`,`+touching("b")+`]}, {"say": "Went on."}]}}`)
	test.OK(t, p.Config.Update(func(s *config.Settings) error {
		s.Workers = 1
		return nil
	}))
	r := p.send("Go")
	byCommand := map[string]run.Approval{}
	for _, approval := range p.asking(r, 2) {
		byCommand[test.Must(p.Engine.Review(t.Context(), approval)).Calls[0].Preview.Command] = approval
		p.same(strings.Contains(fmt.Sprint(approval, *approval.Permission), "touch"), false)
	}
	p.WantStatus(p.Do(run.Spec{}), run.Completed, "")
	p.answer(byCommand["touch b"], "reject", "")
	p.same(p.asking(r, 1)[0].ID, byCommand["touch a"].ID)
	p.answer(byCommand["touch a"], "approve", "")
	p.WantStatus(p.ended(r), run.Completed, "")
	p.same(p.Read("a")+p.Read("b"), "new\n")
	p.has(p.story(r), "Run touch b: cancelled")
	p.has(p.story(r), "Ran touch a: completed (a)", "Went on.")
}

func TestAGrantReachesAsFarAsItsScopeUntilItIsRevoked(t *testing.T) {
	p := newPeerRig(t, `{"turns": {"Go": [`+touching("a")+`], "Edit": [{"ask": {"toolCallId": "e", "kind": "edit"}}]}}`)
	asks := func(prompt, decision, scope string) {
		t.Helper()
		r := p.send(prompt)
		p.answer(p.asking(r, 1)[0], decision, scope)
		p.ended(r)
	}
	granted := func(prompt, want string) {
		t.Helper()
		p.has(p.story(p.Wait(p.send(prompt), nil)), want+" by grant")
	}
	asks("Go", "approve", "session")
	granted("Go", "approved")
	asks("Edit", "reject", "adapter_tool")
	first := p.chat.ID
	p.newChat()
	asks("Go", "approve", "workspace_tool")
	p.newChat()
	granted("Go", "approved")
	p.Folder = t.TempDir()
	p.newChat()
	asks("Go", "approve", "once")
	granted("Edit", "rejected")
	test.OK(t, p.Adapters.Forget(first))
	p.same(len(p.Adapters.Grants(acp.GrantFilter{})), 2)
	test.OK(t, p.Adapters.RevokeGrant(p.Adapters.Grants(acp.GrantFilter{})[0].ID))
	asks("Edit", "approve", "")
	p.same(strings.Contains(p.replies(), "forever"), false) // or the agent would remember it past a revocation
}

func TestTheModeAndTheTimeLimitAnswerForTheUser(t *testing.T) {
	for variable, want := range map[string]string{
		"MODE=auto": "completed (a)\napproved by default_mode", "MODE=deny": "cancelled\nrejected by default_mode", "TIMEOUT=20ms": "cancelled\nrejected by timeout",
	} {
		t.Run(variable, func(t *testing.T) {
			p := newPeerRig(t, `{"turns": {"Go": [`+touching("a")+`]}}`, "HECATE_AGENT_ADAPTER_APPROVAL_"+variable)
			p.has(p.story(p.turn("Go")), want)
		})
	}
}

func TestAChoiceAmongTheAgentsOptionsIsLeftToTheUser(t *testing.T) {
	p := newPeerRig(t, `{"turns": {"Go": [{"ask": {"toolCallId": "q", "title": "Which?"},
		"options": [{"optionId": "a", "kind": "allow_once", "name": "A"}, {"optionId": "b", "kind": "allow_once", "name": "B"}]}]}}`, "HECATE_AGENT_ADAPTER_APPROVAL_MODE=auto")
	r := p.send("Go")
	approval := p.asking(r, 1)[0]
	for _, wrong := range []engine.Answer{{Decision: "reject", Option: "b"}, {Decision: "approve", Option: "c"}, {Decision: "revise", Note: "No."}} {
		_, err := p.Engine.Resolve(t.Context(), approval, wrong)
		p.same(fault.Is(err, fault.Invalid), true)
	}
	test.Must(p.Engine.Resolve(t.Context(), approval, engine.Answer{Decision: "approve", Option: "b"}))
	p.ended(r)
	p.has(p.replies(), `"optionId":"b"`)
}

func TestFileCallbacksStayInTheWorkspace(t *testing.T) {
	outside := t.TempDir()
	var steps []string
	for _, path := range []string{"$cwd/sub/new.txt", outside + "/secret", "$cwd/link/secret", "$cwd/.git/config"} {
		steps = append(
			steps,
			fmt.Sprintf(`{"request": "fs/write_text_file", "params": {"path": %q, "content": "1\n2\n3\n"}},
			{"request": "fs/read_text_file", "params": {"path": %[1]q, "line": 2, "limit": 1}}`, path),
		)
	}
	p := newPeerRig(
		t,
		`{"turns": {"Go": [`+strings.Join(
			steps,
			",",
		)+`, {"request": "terminal/create", "params": {"command": "true"}}]}}`,
	)
	test.OK(t, os.WriteFile(filepath.Join(outside, "secret"), []byte("a\nkey\n"), 0o600))
	test.OK(t, os.Symlink(outside, filepath.Join(p.Folder, "link")))
	r := p.turn("Go")
	p.has(
		p.replies(),
		"{}\n",
		`{"content":"2\n"}`,
		"escapes",
		"escapes",
		"escapes",
		"escapes",
		"inside .git",
		"-32002",
		"-32601",
	)
	p.same(string(test.Must(os.ReadFile(filepath.Join(outside, "secret")))), "a\nkey\n")
	test.Must(p.Changes.Rewind(t.Context(), r, changes.Rewinding{Index: 1}, engine.Cause{}))
	p.same(p.Read("sub/new.txt"), "")
}

func TestTerminalCallbacksAreApprovedSandboxedAndEndWithTheTurn(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside")
	const terminal = `"params": {"terminalId": "$terminal"}}`
	p := newPeerRig(t, `{"turns": {"Go": [
		{"request": "terminal/create", "params": {"command": "touch refused"}},
		{"request": "terminal/create", "params": {"command": "echo $WORD | tee made; touch `+outside+` 2>/dev/null; exit 4", "env": [{"name": "WORD", "value": "hello"}]}},
		{"request": "terminal/wait_for_exit", `+terminal+`, {"request": "terminal/output", `+terminal+`,
		{"request": "terminal/release", `+terminal+`, {"request": "terminal/output", `+terminal+`,
		{"request": "terminal/create", "params": {"command": "sleep", "args": ["600"]}}]}}`, "HECATE_AGENT_ADAPTER_TERMINALS=1")
	r := p.send("Go")
	p.answer(p.asking(r, 1)[0], "reject", "")
	second := p.asking(r, 1)[0]
	p.has(test.Must(p.Engine.Review(t.Context(), second)).Calls[0].Preview.Command, "WORD=hello echo $WORD")
	p.answer(second, "approve", "session")
	p.WantStatus(p.ended(r), run.Completed, "")
	p.has(p.replies(), "did not allow", `{"exitCode":4}`, "hello", "is gone")
	p.has(p.story(r), "touch refused: cancelled", "completed > hello (made)", "sleep 600: cancelled")
	if _, err := os.Stat(outside); err == nil || p.Sandboxes.Box(r.ID).Busy() {
		t.Fatal("a terminal left its sandbox, or outlived its turn")
	}
}

func TestAGrantCoversNoMoreThanWhatItWasGivenFor(t *testing.T) {
	ask := func(call string) string { return `[{"ask": {"toolCallId": "c", ` + call + `}}]` }
	p := newPeerRig(t, `{"turns": {"Sandboxed": [{"request": "terminal/create", "params": {"command": "true"}}],
		"Unsandboxed": `+ask(`"kind": "execute", "rawInput": {"command": "rm", "args": ["-r", "a b"]}`)+`,
		"MCP": `+ask(`"title": "mcp__docs__find"`)+`, "Disguised": `+ask(`"kind": "execute", "title": "mcp__docs__find; rm a"`)+`,
		"Other": `+ask(`"title": "Note"`)+`, "Mode": `+ask(`"kind": "switch_mode"`)+`,
		"Edit": `+ask(`"kind": "edit", "locations": [{"path": "$cwd/a"}]`)+`,
		"Location": `+ask(`"kind": "edit", "locations": [{"path": "$cwd/../a"}]`)+`,
		"Input": `+ask(`"kind": "edit", "rawInput": {"file_path": "~/.profile"}`)+`,
		"Hook": `+ask(`"kind": "edit", "content": [{"type": "diff", "path": "$cwd/.git/hooks/pre-commit", "newText": "x"}]`)+`}}`, "HECATE_AGENT_ADAPTER_TERMINALS=1")
	asks := func(prompt, decision, scope string) string {
		t.Helper()
		r := p.send(prompt)
		approval := p.asking(r, 1)[0]
		call := test.Must(p.Engine.Review(t.Context(), approval)).Calls[0]
		p.answer(approval, decision, scope)
		p.ended(r)
		return approval.Reason + call.Preview.Command + string(call.Arguments)
	}
	for _, prompt := range []string{"Sandboxed", "MCP", "Other", "Edit"} {
		asks(prompt, "approve", "workspace_tool")
		p.has(p.story(p.Wait(p.send(prompt), nil)), "approved by grant")
	}
	for prompt, shows := range map[string]string{"Unsandboxed": "rm -r 'a b'", "Disguised": "run a command", "Mode": "change its mode",
		"Location": "/../a", "Input": "outside", "Hook": "outside"} {
		p.has(asks(prompt, "reject", ""), shows)
	}
	asks("Input", "approve", "adapter_tool")
	p.has(p.story(p.Wait(p.send("Input"), nil)), "approved by grant")
}

func TestAnAnswerThatTheAgentWouldRememberIsNeverGivenUnasked(t *testing.T) {
	p := newPeerRig(t, `{"turns": {"Go": [{"ask": {"toolCallId": "q"},
		"options": [{"optionId": "forever", "kind": "allow_always", "name": "Always"}, {"optionId": "never", "kind": "reject_always", "name": "Never"}]}]}}`)
	r := p.send("Go")
	approval := p.asking(r, 1)[0]
	_, err := p.Engine.Resolve(t.Context(), approval, engine.Answer{Decision: "approve"})
	p.has(fmt.Sprint(err), `"forever" ("Always")`)
	p.answer(approval, "reject", "")
	p.ended(r)
	p.same(p.replies(), `{"outcome":{"outcome":"cancelled"}}`+"\n")
}

package cli

import (
	"os"
	"path/filepath"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"hecate/backend/api/client"
	"hecate/backend/core/run"
	"hecate/backend/external/acp"
	"hecate/backend/feature/chat"
	"hecate/backend/testkit/test"
)

func TestAnExternalAgentsRequestIsShownWholeAndAnsweredAtTheTerminal(t *testing.T) {
	t.Parallel()
	m, dir := newMachine(t, followsPrompt), t.TempDir()
	const script = `{"session": {"modes": {"currentModeId": "plan", "availableModes": [{"id": "plan", "name": "Plan"}, {"id": "code", "name": "Code"}]}},
		"turns": {"Go": [{"ask": {"toolCallId": "c", "kind": "execute", "rawInput": {"command": "make", "env": {"CC": "./odd"}}},
			"options": [{"optionId": "yes", "kind": "allow_always", "name": "Always"}]}]}}`
	if err := os.WriteFile(filepath.Join(dir, "script.json"), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	s := m.serve()
	agent := test.Must(post[acp.Agent](s, "/agent-adapters",
		acp.AgentSpec{Name: "Peer", Command: "node", Args: []string{test.PeerScript(), dir}}))
	path := "/chat/sessions/" + test.Must(post[chat.Session](
		s,
		"/chat/sessions",
		chat.NewSession{AgentID: agent.ID, SessionSettings: chat.SessionSettings{Workspace: m.folder}},
	)).ID
	set := test.Must(post[chat.Session](s, path+"/config-options/mode", map[string]string{"value": "code"}))
	if set.ConfigOptions["mode"] != "code" || set.AgentInfo.Name != "peer" {
		t.Errorf("the chat is %+v", set)
	}
	sent := test.Must(post[chat.Session](s, path+"/messages?wait=false", chat.NewMessage{Content: "Go"}))
	r := s.reaches(run.Run{Origin: run.Origin{ID: sent.LatestRunID, TaskID: sent.TaskID}}, run.Awaiting)
	m.hecate("", "approvals", "show", r.PendingApproval).
		wants(t, 0, "$ make", "./odd", "Sandboxed: commands get", "--option yes answers: Always")
	m.hecate("", "approvals", "approve", r.PendingApproval).wants(t, 2, "--option")
	m.hecate("", "approvals", "approve", r.PendingApproval, "--option", "yes").wants(t, 0, "approved")
	s.reaches(r, run.Completed)
}

func TestAnEditorsSessionIsListedOnlyOnceItIsUsed(t *testing.T) {
	t.Parallel()
	m := newMachine(t, followsPrompt)
	s := m.serve()
	chats := func(query string, want int) {
		t.Helper()
		list := test.Must(client.Get[[]chat.SessionSummary](t.Context(), s.Client, "/chat/sessions"+query))
		if len(list) != want {
			t.Fatalf("want %d chats, got %+v", want, list)
		}
	}
	e := m.editor()
	used, closed := e.newSession(), e.newSession()
	test.Must(e.agent.CloseSession(t.Context(), sdk.CloseSessionRequest{SessionId: closed}))
	e.quit()
	chats("", 0)
	chats("?archived=any", 1)
	e = m.editor()
	e.load(used)
	e.ends(e.prompt(used, "hello"), "end_turn")
	test.Must(e.agent.CloseSession(t.Context(), sdk.CloseSessionRequest{SessionId: used}))
	e.quit()
	chats("", 1)
}

// askPeer adds the scripted agent of a folder, and sends it "Go" in a new chat.
func (s *server) askPeer(dir, script, workspace string) (acp.Agent, run.Run) {
	test.OK(s.t, os.WriteFile(filepath.Join(dir, "script.json"), []byte(script), 0o600))
	spec := acp.AgentSpec{Name: "Peer", Command: "node", Args: []string{test.PeerScript(), dir}}
	agent := test.Must(post[acp.Agent](s, "/agent-adapters", spec))
	opened := test.Must(post[chat.Session](s, "/chat/sessions",
		chat.NewSession{AgentID: agent.ID, SessionSettings: chat.SessionSettings{Workspace: workspace}}))
	path := "/chat/sessions/" + opened.ID + "/messages?wait=false"
	sent := test.Must(post[chat.Session](s, path, chat.NewMessage{Content: "Go"}))
	return agent, run.Run{Origin: run.Origin{ID: sent.LatestRunID, TaskID: sent.TaskID}}
}

func TestEditingAnAgentEndsWhatItWasAllowedAndKeepsWhatItWasRefused(t *testing.T) {
	t.Parallel()
	m := newMachine(t, followsPrompt)
	s := m.serve()
	agent, r := s.askPeer(t.TempDir(), `{"turns": {"Go": [
		{"ask": {"toolCallId": "a", "kind": "delete"}}, {"ask": {"toolCallId": "b", "kind": "fetch"}}]}}`, m.folder)
	task := test.Must(client.Get[run.Task](t.Context(), s.Client, client.TaskPath(r.TaskID)))
	for _, decision := range []string{"deny", "approve"} {
		path := "/chat/sessions/" + task.SessionID() + "/approvals/" + s.reaches(r, run.Awaiting).PendingApproval
		test.Must(post[struct{}](s, path+"/resolve", acp.AgentDecision{Decision: decision, Scope: "adapter_tool"}))
	}
	s.reaches(r, run.Completed)

	agent.Args = append(agent.Args, "--newer")
	test.Must(client.Call[acp.Agent](t.Context(), s.Client, "PUT", "/agent-adapters/"+agent.ID, agent.AgentSpec))
	grants := test.Must(client.Get[[]acp.AgentGrant](t.Context(), s.Client, "/chat/grants"))
	if len(grants) != 1 || grants[0].Decision != "deny" || grants[0].ToolKind == "" {
		t.Errorf("the standing answers are %+v", grants)
	}
}

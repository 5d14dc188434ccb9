package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"hecate/backend/api"
	"hecate/backend/api/client"
	"hecate/backend/core/run"
	"hecate/backend/external/acp"
	"hecate/backend/testkit/test"
)

// addPeer saves a scripted agent, and gives its id. Its log is in the project, where a confined agent can write.
func (s *server) addPeer(t *testing.T, folder, name, script string) string {
	dir := test.Must(os.MkdirTemp(folder, "peer"))
	test.OK(t, os.WriteFile(filepath.Join(dir, "script.json"), []byte(script), 0o600))
	spec := acp.AgentSpec{Name: name, Command: "node", Args: []string{test.PeerScript(), dir}}
	return test.Must(post[acp.Agent](s, "/agent-adapters", spec)).ID
}

func (s *server) onQuota(t *testing.T, choice, agentID string) {
	body := map[string]string{"on_quota": choice, "quota_agent_id": agentID}
	test.Must(client.Call[api.Setup](t.Context(), s.Client, "PATCH", "/settings", body))
}

var spentPeer = fmt.Sprintf(
	`{"errors": {"session/prompt": {"code": -32003, "message": "Quota exceeded", "data": {"resetsAt": %q}}}}`,
	time.Now().Add(time.Hour).Format(time.RFC3339))

func TestAnAgentIsListedFoundByNameAndHandedATask(t *testing.T) {
	t.Parallel()
	m := newMachine(t, followsPrompt)
	s := m.serve()
	id := s.addPeer(t, m.folder, "Peer", `{"turns": {"Go": [{"write": ["made.txt", "made"]}, {"say": "I made it."}]}}`)
	m.hecate("", "agents").wants(t, 0, "claude_code", id, "Peer", "found")
	m.hecate("", "__complete", "run", "--agent", "agent_").wants(t, 0, id+"\tPeer")
	m.hecate("", "run", "--agent", "pear", "Go").wants(t, 2, `no agent "pear"`, id+" (Peer)")
	m.hecate("", "run", "--agent", "peer", "--check", "test -f made.txt", "Go").
		wants(t, 0, "Peer runs ", "on its own sign-in, with no ceiling", "I made it.", "and it passed")
	m.hecate("", "run", "--continue", "--agent", "hecate", "--budget", "1", "hello").
		wants(t, 0, "You handed the work from Peer to Hecate's agent")
	m.hecate("", "run", "--continue", "--agent", id).wants(t, 2, "ceiling of $1.00", "--budget none")
	m.hecate("", "run", "--continue", "--agent", id, "--budget", "none").wants(t, 0, "to Peer", "Done.")
	m.hecate("", "run", "--continue", "Go").wants(t, 0, "I made it.")
	s.addPeer(t, m.folder, "peer", `{}`)
	m.hecate("", "run", "--agent", "PEER", "Go").wants(t, 2, "Several agents", id)
}

func TestAUsageLimitIsWaitedForOrHandedOverAtTheTerminal(t *testing.T) {
	t.Parallel()
	m := newMachine(t, followsPrompt)
	s := m.serve()
	s.addPeer(t, m.folder, "Spent", spentPeer)
	failed := m.hecate("", "run", "--agent", "Spent", "Go")
	failed.wants(t, 1, "Spent has reached its usage limit", "It resets at", "hecate tasks wait")
	id := regexp.MustCompile(`task_\w+`).FindString(failed.stderr)
	m.hecate("", "tasks", "wait", id).wants(t, 0, "Hecate resumes at")
	m.hecate("", "tasks").wants(t, 0, "waiting")
	m.hecate("", "tasks", "cancel", id).wants(t, 0, "no longer waits")
	if task := test.Must(client.Get[run.Task](t.Context(), s.Client, client.TaskPath(id))); !task.ResumeAt.IsZero() {
		t.Errorf("it still waits until %v", task.ResumeAt)
	}

	s.onQuota(t, "hand_over", s.addPeer(t, m.folder, "Fresh", `{}`))
	m.hecate("", "run", "--agent", "Spent", "Go").wants(t, 0, "handed the work to Fresh", "Done.")
	s.kill() // the command now hosts the runtime itself
	m.hecate("", "run", "--agent", "Spent", "Go").wants(t, 0, "handed the work to Fresh", "Done.")
}

func TestAnAgentRunsAndRacesOnOneOfOurModels(t *testing.T) {
	t.Parallel()
	m := newMachine(t, followsPrompt)
	s := m.serve()
	// The agent reads its script from its workspace, and a copy has that too.
	test.OK(t, os.WriteFile(filepath.Join(m.folder, "script.json"), []byte(`{}`), 0o600))
	spec := acp.AgentSpec{Name: "Peer", Command: "node", Args: []string{test.PeerScript(), "."}, ModelAPI: "openai"}
	test.Must(post[acp.Agent](s, "/agent-adapters", spec))
	m.hecate("", "run", "--agent", "peer", "--budget", "1", "Go").wants(t, 2, "own sign-in")
	m.hecate("", "run", "--agent", "peer", "--provider", "mock", "-m", "coder", "--budget", "1", "--isolated", "--auto", "Go").
		wants(t, 0, "on mock/coder through Hecate, under a ceiling of $1.00", "The work is in")
	raced := m.hecate("", "race", "--agent", "peer=mock/coder", "--agent", "Peer", "--mode", "auto", "Go")
	raced.wants(t, 0)
	if !regexp.MustCompile(`(?m)^1 .*coder.*\$0\.00\n2 .*not reported$`).MatchString(raced.stdout) {
		t.Errorf("the results are:\n%s", raced.stdout)
	}
}

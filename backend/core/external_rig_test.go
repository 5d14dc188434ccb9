package core_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/external/acp"
	"hecate/backend/feature/chat"
	"hecate/backend/model/gateway"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

// peerRig is a rig with a chat whose agent is the scripted peer.
type peerRig struct {
	*rig
	dir   string
	agent acp.Agent
	chat  run.Chat
}

// newPeerRig leaves the peer unconfined, so that its processes can be counted.
func newPeerRig(t *testing.T, script string, environ ...string) *peerRig {
	p := newConfinedRig(t, script, environ...)
	test.OK(t, p.Adapters.SetAccess(p.agent, acp.AgentAccess{Unconfined: true}))
	return p
}

func newConfinedRig(t *testing.T, script string, environ ...string) *peerRig {
	t.Parallel()
	p := &peerRig{
		rig: newRig(t, func(mock.Request) mock.Reply { return mock.Reply{Text: "Done.", Dollars: 0.01} }, environ...),
		dir: t.TempDir(),
	}
	p.script(script)
	p.agent = test.Must(p.Adapters.SaveAgent("", acp.AgentSpec{Name: "Peer", Command: "node",
		Args: []string{test.PeerScript(), p.dir}, Env: []string{"PEER_*", "HECATE_*"}, ModelAPI: gateway.APIOpenAI}))
	p.newChat()
	return p
}

func (p *peerRig) script(script string) {
	test.OK(p.T, os.WriteFile(filepath.Join(p.dir, "next.json"), []byte(script), 0o600))
	test.OK(p.T, os.Rename(filepath.Join(p.dir, "next.json"), filepath.Join(p.dir, "script.json")))
}

func (p *peerRig) newChat() {
	p.chat = run.Chat{
		ID:            run.NewID("chat"),
		AgentID:       p.agent.ID,
		Folder:        p.Folder,
		WorkspaceMode: run.InPlace,
		ApprovalMode:  "ask",
		CreatedAt:     time.Now(),
	}
	test.OK(p.T, p.Store.CreateChat(p.chat))
}

func (p *peerRig) conversation() acp.Conversation {
	return acp.Conversation{ID: p.chat.ID, AgentID: p.agent.ID, Folder: p.Folder, Lasting: true}
}

func (p *peerRig) try(message chat.NewMessage) (run.Run, error) {
	sent, err := chat.New(p.Core).Send(p.T.Context(), p.chat.ID, message, engine.Cause{})
	if err != nil {
		return run.Run{}, err
	}
	return p.Store.Run(p.T.Context(), sent.RunID)
}

func (p *peerRig) send(text string) run.Run { return test.Must(p.try(chat.NewMessage{Content: text})) }

func (p *peerRig) ended(r run.Run) run.Run {
	p.T.Helper()
	return p.Until(r, func(now run.Run) bool { return now.Status.Ended() })
}

func (p *peerRig) turn(text string) run.Run { return p.ended(p.send(text)) }

// asking waits until the run has this many requests open.
func (p *peerRig) asking(r run.Run, n int) (open []run.Approval) {
	p.T.Helper()
	r = p.Until(r, func(now run.Run) bool { return len(now.OpenApprovals) == n || now.Status.Ended() })
	p.WantStatus(r, run.Awaiting, "")
	for _, id := range r.OpenApprovals {
		open = append(open, test.Must(p.Store.Approval(p.T.Context(), id)))
	}
	return open
}

func (p *peerRig) answer(approval run.Approval, decision, scope string) {
	test.Must(p.Engine.Resolve(p.T.Context(), approval, engine.Answer{Decision: decision, Scope: scope}))
}

// calling waits until the agent has announced a call.
func (p *peerRig) calling(r run.Run) {
	p.Until(r, func(now run.Run) bool { return now.StepCount > now.ModelCallCount || now.Status.Ended() })
}

// story is the run's own timeline, a line for each item that says something.
func (p *peerRig) story(r run.Run) (story string) {
	test.OK(p.T, p.Journal.View(p.T.Context(), r, func(v *run.View) {
		for _, item := range v.Timeline(0) {
			switch c := item.Call; {
			case item.RunID != r.ID:
			case c != nil:
				story += fmt.Sprintf("%s %s: %s", c.Verb, c.Subject, c.Status)
				if c.Stdout != nil {
					story += " > " + strings.TrimSpace(c.Stdout.Tail)
				}
				if item.Files != nil {
					story += " (" + item.Files.Files[0].Path + ")"
				}
				story += strings.TrimRight(" "+c.Result, " ") + "\n"
			case item.Approval != nil:
				story += fmt.Sprintf("%s by %s\n", item.Approval.Status, item.Approval.ResolvedBy)
			case item.Text != "" && item.Kind != "prompt":
				story += item.Text + "\n"
			}
		}
	}))
	return story
}

type heard struct {
	Method                string
	PID                   int
	Env                   map[string]string
	Params, Result, Error json.RawMessage
}

// heard lists what the peer got of one method, or of all. Our answers count as "reply".
func (p *peerRig) heard(method string) (messages []heard) {
	log, _ := os.ReadFile(filepath.Join(p.dir, "log.jsonl"))
	confined, _ := filepath.Glob(filepath.Join(p.Config.DataDir, "agents/homes/*/log.jsonl"))
	for _, file := range confined {
		log = append(log, test.Must(os.ReadFile(file))...)
	}
	for line := range strings.Lines(string(log)) {
		var message heard
		if json.Unmarshal([]byte(line), &message) == nil && (method == "" || message.Method == method) {
			messages = append(messages, message)
		}
	}
	return messages
}

func (p *peerRig) replies() (text string) {
	for _, reply := range p.heard("reply") {
		text += string(reply.Result) + string(reply.Error) + "\n"
	}
	return text
}

// living counts the processes that the peer has been, or has started, and that are still there.
func (p *peerRig) living() (n int) {
	for _, message := range p.heard("") {
		if process, err := os.FindProcess(
			message.PID,
		); message.PID > 0 && err == nil &&
			process.Signal(syscall.Signal(0)) == nil {
			n++
		}
	}
	return n
}

// has wants the parts in the text, in this order.
func (p *peerRig) has(text string, parts ...string) {
	p.T.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		if !found {
			p.T.Fatalf("%q is missing, or out of order, in:\n%.3000s", part, text)
		}
	}
}

func (p *peerRig) same(got, want any) {
	p.T.Helper()
	if got != want {
		p.T.Fatalf("got %.3000v\nwant %.3000v", fmt.Sprint(got), fmt.Sprint(want))
	}
}

// touching is a step that asks to run a command, and makes a file if it may.
func touching(name string) string {
	return fmt.Sprintf(
		`{"ask": {"toolCallId": %q, "kind": "execute", "title": "Shell", "rawInput": {"command": ["bash", "-lc", "touch %[1]s"]}}, "allowed": [{"write": [%[1]q, "new\n"]}]}`,
		name,
	)
}

const busyCall = `{"update": {"sessionUpdate": "tool_call", "toolCallId": "busy", "title": "Work", "status": "in_progress"}}`

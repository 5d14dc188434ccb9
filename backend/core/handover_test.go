package core_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"hecate/backend/core/changes"
	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/feature/chat"
	"hecate/backend/feature/handover"
	"hecate/backend/testkit/test"
)

var toOwnAgent = engine.Handover{Assignee: run.Assignee{AgentID: run.OwnAgent, Provider: "mock", Model: "coder"}}

func toAgent(id string) engine.Handover { return engine.Handover{Assignee: run.Assignee{AgentID: id}} }

func (p *peerRig) handovers() *handover.Handovers { return handover.New(p.Core, chat.New(p.Core)) }

// secondPeer follows the same script, and writes to the same log.
func (p *peerRig) secondPeer() string {
	spec := p.agent.AgentSpec
	spec.Name = "Other"
	second := test.Must(p.Adapters.SaveAgent("", spec))
	test.OK(p.T, p.Adapters.SetAccess(second, p.Adapters.Safety(p.agent).Access))
	return second.ID
}

func (p *peerRig) tryHandover(from run.Run, to engine.Handover) (run.Run, error) {
	return p.handovers().ContinueWith(p.T.Context(), from, to, engine.Cause{})
}

func (p *peerRig) handTo(from run.Run, to engine.Handover) run.Run {
	p.T.Helper()
	started, err := p.tryHandover(from, to)
	test.OK(p.T, err)
	return p.ended(started)
}

func (p *peerRig) peerTask(spec run.Spec) run.Run {
	spec.Kind, spec.AgentID = run.ExternalAgent, p.agent.ID
	return p.ended(p.Begin(spec))
}

func (p *peerRig) lastPrompt() string {
	prompts := p.heard("session/prompt")
	return string(prompts[len(prompts)-1].Params)
}

// handoverOf gives the run's handover as the timeline shows it.
func (p *peerRig) handoverOf(r run.Run) (found run.HandoverItem) {
	test.OK(p.T, p.Journal.View(p.T.Context(), r, func(v *run.View) {
		for _, item := range v.Timeline(0) {
			if item.Handover != nil && item.RunID == r.ID {
				found = *item.Handover
			}
		}
	}))
	return found
}

// sentToModel gives the messages of the run's last model call.
func (p *peerRig) sentToModel(r run.Run) (texts []string) {
	test.OK(p.T, p.Journal.View(p.T.Context(), r, func(v *run.View) {
		packet, _ := v.Context(0)
		for _, message := range packet.Messages {
			texts = append(texts, message.Content)
		}
	}))
	return texts
}

const halfDone = `{"turns": {"Fix it.": [
	{"update": {"sessionUpdate": "plan", "entries": [{"content": "Write the fix", "priority": "high", "status": "completed"},
		{"content": "Test the fix", "priority": "high", "status": "pending"}]}},
	{"update": {"sessionUpdate": "tool_call", "toolCallId": "c", "kind": "execute", "title": "Shell", "status": "in_progress", "rawInput": {"command": "make fix"}}},
	{"write": ["fix.txt", "fixed\n"]},
	{"update": {"sessionUpdate": "tool_call_update", "toolCallId": "c", "status": "completed"}},
	{"say": "The fix is written."}],
	"Test it.": [{"write": ["test.txt", "tested\n"]}, {"say": "Tested."}]}}`

func TestATaskGoesFromAgentToAgentWithItsFilesAndABrief(t *testing.T) {
	p := newPeerRig(t, halfDone)
	first := p.peerTask(run.Spec{Prompt: "Fix it.", CheckCommand: "echo no tests; test -f test.txt", CheckRounds: 1})
	p.WantStatus(first, run.StatusFailed, "check failed")

	to := toAgent(p.secondPeer())
	to.Prompt = "Test it."
	second := p.handTo(first, to)
	p.WantStatus(second, run.Completed, "")
	p.has(p.handoverOf(second).Brief, "over from Peer", "> Fix it.", "> The fix is written.", "Test the fix (pending)",
		"`fix.txt`: added", "`make fix`", "test -f test.txt` failed", "> no tests", "Its turn failed")
	p.has(p.lastPrompt(), "Test it.", "over from Peer", "fix.txt")
	p.same(len(p.heard("session/load")), 0)
	p.same(second.Check.Passed, true)

	third := p.handTo(second, toOwnAgent)
	p.WantStatus(third, run.Completed, "")
	sent := p.sentToModel(third)
	p.same(len(sent), 1)
	p.has(sent[0], "over from Other", "> Fix it.", "> Test it.", "fix.txt", "test.txt", "passed")
	p.same(strings.Count(sent[0], "taking this work over"), 1)
	task := test.Must(p.Store.Task(t.Context(), first.TaskID))
	p.same(fmt.Sprint(task.Kind, task.AgentID, task.Model, task.MaxModelCalls, third.Number), "agent_loopcoder200 3")

	p.same(len(test.Must(p.Changes.List(t.Context(), third, "")).Files), 2)
	test.Must(p.Changes.Rewind(t.Context(), first, changes.Rewinding{Index: 1}, engine.Cause{}))
	p.same(p.Read("fix.txt")+p.Read("test.txt"), "")
}

func TestAChatGoesToHecatesAgentAndBack(t *testing.T) {
	p := newPeerRig(t, halfDone)
	first := p.turn("Fix it.")
	p.same(p.living(), 1)
	own := p.handTo(first, toOwnAgent)
	p.same(p.living(), 0)
	p.same(test.Must(p.Adapters.Session(t.Context(), p.chat.ID)).AgentID, "")
	next := p.turn("And the docs?")
	p.same(next.Kind, run.AgentLoop)
	p.has(strings.Join(p.sentToModel(next), "|"), "over from Peer", "|Done.|And the docs?")
	p.same(own.TaskID, first.TaskID)

	back := p.handTo(next, toAgent(p.agent.ID))
	p.WantStatus(back, run.Completed, "")
	p.has(p.lastPrompt(), "over from Hecate's agent on coder", "Fix it.", "And the docs?")
	p.same(len(p.heard("session/new")), 2)
	session := test.Must(chat.New(p.Core).Read(t.Context(), p.chat.ID, true))
	p.same(session.AgentID+session.Model, p.agent.ID)
	p.same(p.turn("Test it.").Kind, run.ExternalAgent)
	p.same(len(p.heard("session/new")), 2)
}

func TestAnotherModelOfHecatesAgentKeepsTheWholeConversation(t *testing.T) {
	p := newPeerRig(t, `{}`)
	first := p.Do(run.Spec{Prompt: "Say hello."})
	to := toOwnAgent
	to.Model, to.Prompt = "thinker", "Again."
	second := p.handTo(first, to)
	p.same(second.Model, "thinker")
	p.same(p.handoverOf(second).Brief, "")
	p.has(strings.Join(p.sentToModel(second), "|"), "Say hello.", "|Done.|Again.")
	test.Must(p.Engine.Branch(t.Context(), first, 1, "", engine.Cause{}))
}

func TestAHandoverThatIsRefusedChangesNothing(t *testing.T) {
	p := newPeerRig(t, halfDone)
	capped := p.Do(run.Spec{Budget: 1_000_000})
	_, err := p.tryHandover(capped, toAgent(p.agent.ID))
	p.has(fmt.Sprint(err), "ceiling of $1.00 cannot hold for Peer")
	task := test.Must(p.Store.Task(t.Context(), capped.TaskID))
	p.same(fmt.Sprint(task.Kind, task.Budget, task.LatestRunID), fmt.Sprint(run.AgentLoop, 1_000_000, capped.ID))
	to := toAgent(p.agent.ID)
	to.Budget = new(int64(0))
	p.WantStatus(p.handTo(capped, to), run.Completed, "")

	turn := p.turn("Fix it.")
	_, err = p.tryHandover(turn, toAgent("nobody"))
	p.has(fmt.Sprint(err), "no external agent")
	p.same(p.living(), 1)
	p.same(test.Must(p.Store.Chat(t.Context(), p.chat.ID)).AgentID, p.agent.ID)
}

func TestTheCeilingCountsWhatTheEarlierAgentSpent(t *testing.T) {
	p := newPeerRig(t, `{"turns": {"Spend.": [
		{"update": {"sessionUpdate": "usage_update", "used": 1, "size": 9, "cost": {"amount": 2, "currency": "USD"}}}]}}`)
	to := toOwnAgent
	to.Budget = new(int64(1_000_000))
	p.WantStatus(p.handTo(p.peerTask(run.Spec{Prompt: "Spend."}), to), run.StatusFailed, "$2.00 spent of $1.00")
}

func TestAConversationCannotGoOnFromBeforeItsHandover(t *testing.T) {
	p := newPeerRig(t, `{}`)
	first := p.Do(run.Spec{})
	p.handTo(p.handTo(first, toAgent(p.agent.ID)), toOwnAgent)
	_, err := p.Engine.Resume(t.Context(), first, "", engine.Overrides{}, engine.Cause{})
	p.same(errors.Is(err, run.ErrHandedOver), true)
	back := changes.Rewinding{Index: 1, Scope: "both", RewindOptions: changes.RewindOptions{Preview: true}}
	_, err = p.Changes.Rewind(t.Context(), first, back, engine.Cause{})
	p.same(errors.Is(err, run.ErrHandedOver), true)
	_, err = p.tryHandover(first, toOwnAgent)
	p.same(errors.Is(err, run.ErrMovedOn), true)
}

func TestOneOfSeveralHandoversAtOnceWins(t *testing.T) {
	p := newPeerRig(t, `{}`)
	first := p.peerTask(run.Spec{})
	var attempts sync.WaitGroup
	for _, to := range []engine.Handover{toOwnAgent, toAgent(p.secondPeer()), toOwnAgent, toAgent(p.agent.ID)} {
		attempts.Go(func() { _, _ = p.tryHandover(first, to) })
	}
	attempts.Wait()
	runs := test.Must(p.Store.Runs(t.Context(), first.TaskID))
	p.same(len(runs), 2)
	task := test.Must(p.Store.Task(t.Context(), first.TaskID))
	p.same(task.Assignee(task.Choice()), p.handoverOf(runs[0]).To)
	p.WantStatus(p.ended(runs[0]), run.Completed, "")
}

func TestABriefHoldsNoSecretOfTheFolders(t *testing.T) {
	p := newPeerRig(t, `{}`)
	const key = "sk-live-4f9a8b7c6d5e4f3a2b1c9d8e"
	p.Write(".env", "API_KEY="+key+"\n")
	first := p.Do(run.Spec{Prompt: "Use " + key + " at https://me:hunter2@example.com/api."})
	second := p.handTo(first, toAgent(p.agent.ID))
	for _, told := range []string{p.handoverOf(second).Brief, p.lastPrompt()} {
		p.has(told, "Use ", "example.com/api")
		if strings.Contains(told, key) || strings.Contains(told, "hunter2") {
			t.Errorf("a secret is in:\n%s", told)
		}
	}
}

func TestATurnThatACrashInterruptedIsResumedInItsOwnSession(t *testing.T) {
	p := newPeerRig(t, `{"turns": {"Work.": [`+busyCall+`, {"wait": "cancel"}]}}`)
	turns := []run.Run{
		p.send("Work."),
		p.Begin(run.Spec{Kind: run.ExternalAgent, AgentID: p.agent.ID, Prompt: "Work."}),
	}
	for _, r := range turns {
		p.calling(r)
	}
	p.Restart(p.HandOver)
	for i, r := range turns {
		r = p.ended(r)
		p.same(string(r.ErrorCode), "agent_interrupted")
		resumed := p.ended(test.Must(p.Engine.Resume(t.Context(), r, "", engine.Overrides{}, engine.Cause{})))
		p.WantStatus(resumed, run.Completed, "")
		p.same(len(p.heard("session/load")), i+1)
		p.has(p.lastPrompt(), "Go on with the task")
		p.same(strings.Contains(p.lastPrompt(), "Work."), false)
	}
}

func TestAMessageThatAHookBlockedReachesNoExternalAgent(t *testing.T) {
	p := newPeerRig(t, `{}`)
	blocked := test.Must(p.Engine.Admit(t.Context(), engine.Request{
		Task:  p.Task(run.Spec{Prompt: "Forbidden."}),
		Facts: []run.Fact{&run.Hooked{Target: run.HookOnPrompt, Decision: run.HookBlocks}},
		End:   &run.Failed{Message: "blocked"},
	}))
	to := toAgent(p.agent.ID)
	_, err := p.tryHandover(blocked, to)
	p.has(fmt.Sprint(err), "A hook blocked")
	to.Prompt = "Allowed."
	p.handTo(blocked, to)
	p.has(p.lastPrompt(), "Allowed.")
	p.same(strings.Contains(p.lastPrompt(), "Forbidden"), false)
}

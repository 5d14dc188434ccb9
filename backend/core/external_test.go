package core_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"hecate/backend/core/changes"
	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/external/acp"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/test"
)

func TestAnExternalTurnFillsTheTimelineAndCanBeRewound(t *testing.T) {
	p := newPeerRig(t, `{"banner": "Welcome to your shell\n\u001b]0;title\u0007", "turns": {"Go": [
		{"update": {"sessionUpdate": "agent_thought_chunk", "content": {"type": "text", "text": "Hmm."}}},
		{"say": "Look"}, {"print": "a stray line {\n"}, {"say": "ing."}, {"request": "craft/unknown"},
		{"update": {"sessionUpdate": "from_the_future"}},
		{"update": {"sessionUpdate": "plan", "entries": [{"content": "Edit", "priority": "high", "status": "pending"}]}},
		{"update": {"sessionUpdate": "tool_call", "toolCallId": "e", "title": "Edit", "kind": "edit", "status": "in_progress"}},
		{"ask": {"toolCallId": "e", "content": [{"type": "diff", "path": "$cwd/notes.txt", "oldText": "the", "newText": "my"}]}, "allowed": [{"write": ["notes.txt", "my notes\n"]}]},
		{"update": {"sessionUpdate": "tool_call_update", "toolCallId": "old", "kind": "execute", "rawInput": {"command": "make"}, "status": "completed", "content": [{"type": "terminal", "terminalId": "gone"}]}},
		{"update": {"sessionUpdate": "plan", "entries": [{"content": "Edit", "priority": "high", "status": "completed"}]}},
		{"update": {"sessionUpdate": "usage_update", "used": 900, "size": 2000, "cost": {"amount": 0.25, "currency": "USD"}}},
		{"say": "Edited.", "respond": {"usage": {"inputTokens": 800, "outputTokens": 40, "totalTokens": 840}}}],
		"More": [{"write": ["quiet.txt", "unasked"]}, {"update": {"sessionUpdate": "usage_update", "used": 950, "size": 2000, "cost": {"amount": 0.3, "currency": "USD"}}}]}}`)
	first := p.send("Go")
	approval := p.asking(first, 1)[0]
	p.has(
		test.Must(p.Engine.Review(t.Context(), approval)).Calls[0].Preview.Changes[0].Diff,
		"a/notes.txt",
		"-the notes\n+my notes\n",
	)
	p.Write("mine.txt", "written while it waited")
	p.answer(approval, "approve", "")
	first = p.ended(first)
	p.WantStatus(first, run.Completed, "")
	p.has(
		p.story(first),
		"Looking.\n",
		"[x] Edit\n",
		"Edited notes.txt: completed (notes.txt)\n",
		"approved by operator\n",
		"Ran make: completed > [Its terminal is gone",
		"Edited.\n",
	)
	p.has(p.replies(), "-32601", `"optionId":"yes"`)
	p.same(only[*run.ModelCompleted](p.Facts(first))[0].Reasoning.Text, "Hmm.")
	p.same(fmt.Sprint(first.Cost, first.CostUnknown, first.ContextTokens, first.ContextWindow), "250000 false 900 2000")

	second := p.turn("More")
	p.same(second.Cost, int64(50000))
	p.same(len(p.heard("start")), 1)
	if _, err := p.Changes.Rewind(
		t.Context(),
		first,
		changes.Rewinding{Index: 1, Scope: "both"},
		engine.Cause{},
	); !fault.Is(
		err,
		fault.Invalid,
	) {
		t.Fatalf("the agent's memory cannot be rewound, yet: %v", err)
	}
	test.Must(
		p.Changes.Rewind(
			t.Context(),
			first,
			changes.Rewinding{Index: 1, RewindOptions: changes.RewindOptions{OnConflict: "skip"}},
			engine.Cause{},
		),
	)
	p.same(p.Read("notes.txt")+p.Read("quiet.txt")+p.Read("mine.txt"), "the notes\nwritten while it waited")
	p.turn("And now?")
	p.has(string(p.heard("session/prompt")[2].Params), "And now?", "rewind", "notes.txt")
}

func TestAFloodAndAHugeLineDoNotEndAnExternalTurn(t *testing.T) {
	p := newPeerRig(t, `{"turns": {"Go": [{"say": "a", "times": 1500}, {"bytes": 10100000}, {"say": "z"}]}}`)
	r := p.turn("Go")
	p.WantStatus(r, run.Completed, "")
	p.has(p.story(r), strings.Repeat("a", 1500)+"z\n", "more than 10 MB")
	p.same(r.CostUnknown, true)
}

func TestAnAgentThatCannotStartSaysWhyAndIsResumedWithItsPrompt(t *testing.T) {
	p := newPeerRig(t, `{"crash": "no such module"}`)
	r := p.turn("Go")
	p.WantStatus(r, run.StatusFailed, "Peer exited with status 3. It printed: no such module")
	p.script(`{"errors": {"session/prompt": {"code": -32000, "message": "Authentication required"}}}`)
	r = p.ended(test.Must(p.Engine.Resume(t.Context(), r, "", engine.Overrides{}, engine.Cause{})))
	p.same(r.ErrorCode, acp.AuthRequired)
	p.script(`{}`)
	p.WantStatus(
		p.ended(test.Must(p.Engine.Resume(t.Context(), r, "", engine.Overrides{}, engine.Cause{}))),
		run.Completed,
		"",
	)
	p.same(len(p.heard("session/load")), 0) // it had refused the prompt, so its session could be replaced
	p.has(string(p.heard("session/prompt")[1].Params), `"text":"Go"`)
}

func TestAgentsAreRunOnlyOnRequestAndSignedInOnlyAsAdvertised(t *testing.T) {
	p := newPeerRig(t, `{"hello": {"authMethods": [{"id": "api-key", "name": "Key"}]}}`)
	ctx := t.Context()
	p.same(p.Adapters.Health(ctx, p.agent).Status, "unverified")
	p.same(len(p.heard("")), 0)
	health := test.Must(p.Adapters.Probe(ctx, p.agent))
	p.same(fmt.Sprint(health.Status, health.AuthStatus, health.Capabilities.Authenticate), "readyunknownfalse")
	for _, act := range []func(context.Context, acp.Agent) (acp.AgentHealth, error){p.Adapters.SignIn, p.Adapters.SignOut} {
		_, err := act(ctx, p.agent)
		p.same(fault.Is(err, fault.Conflict), true)
	}
	p.same(len(p.heard("authenticate"))+len(p.heard("logout")), 0)

	const offer = `"hello": {"authMethods": [{"id": "agent-login", "name": "Log in"}], "agentCapabilities": {"auth": {"logout": {}}}}`
	p.script(`{` + offer + `}`)
	p.same(test.Must(p.Adapters.SignIn(ctx, p.agent)).AuthStatus, "ok")
	p.same(test.Must(p.Adapters.SignOut(ctx, p.agent)).Status, "auth_required")
	p.script(`{"hangs": "authenticate", ` + offer + `}`)
	p.Adapters.Limits.SignIn = time.Second
	_, err := p.Adapters.SignIn(ctx, p.agent)
	p.has(fault.Of(err).Message+fault.Of(err).Remedy, "did not answer", "Sign in")
	p.same(p.living(), 0)
}

func TestOptionsOutlastTheProcessAndEarlyUpdatesAreKept(t *testing.T) {
	p := newPeerRig(
		t,
		`{"early": [{"sessionUpdate": "available_commands_update", "availableCommands": [{"name": "review", "description": "Review"}]},
			{"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "Hello. "}}],
		"session": {"modes": {"currentModeId": "code", "availableModes": [{"id": "code", "name": "Code"}, {"id": "plan", "name": "Plan"}]},
			"models": {"currentModelId": "a", "availableModels": [{"modelId": "a", "name": "A"}, {"modelId": "b", "name": "B"}]},
			"configOptions": [{"id": "fast", "name": "Fast", "type": "boolean", "currentValue": false}]},
		"turns": {"Clear": [{"update": {"sessionUpdate": "available_commands_update", "availableCommands": []}}]}}`,
	)
	ctx := t.Context()
	p.same(test.Must(p.Adapters.Prepare(ctx, p.conversation())).Commands[0].Name, "review")
	for id, value := range map[string]string{"mode": "plan", "model": "b", "fast": "true"} {
		test.Must(p.Adapters.SetOption(ctx, p.conversation(), id, value))
	}
	_, err := p.Adapters.SetOption(ctx, p.conversation(), "mode", "reckless")
	p.same(fault.Is(err, fault.Invalid), true)
	r := p.turn("Go")
	p.same(p.story(r)+r.Model, "Hello. Done.\nb")
	p.turn("Clear")
	p.same(len(test.Must(p.Adapters.Session(ctx, p.chat.ID)).Commands), 0)

	p.Restart(p.Quit)
	p.same(p.living(), 0)
	p.same(p.story(p.turn("Again")), "Done.\n") // with nothing of the replay
	p.has(string(p.heard("session/load")[0].Params), fmt.Sprint("native-", p.heard("start")[0].PID))
	p.has(string(p.heard("session/set_mode")[1].Params), "plan")
	p.has(string(p.heard("session/set_model")[1].Params), `"b"`)
	p.has(string(p.heard("session/set_config_option")[1].Params), `"value":true`)
}

func TestASessionThatWasUsedIsNeverReplacedInSilence(t *testing.T) {
	p := newPeerRig(
		t,
		`{"errors": {"session/load": {"code": -32603, "message": "Internal error", "data": {"details": "no such session"}}}}`,
	)
	p.turn("Go")
	p.Adapters.End(p.chat.ID)
	r := p.turn("More")
	p.WantStatus(r, run.StatusFailed, "no such session")
	p.same(r.ErrorCode, acp.SessionLost)
	p.same(len(p.heard("session/new"))+len(p.heard("session/prompt")), 2)
	test.OK(t, p.Adapters.Reset(t.Context(), p.chat.ID))
	p.WantStatus(
		p.ended(test.Must(p.Engine.Resume(t.Context(), r, "", engine.Overrides{}, engine.Cause{}))),
		run.Completed,
		"",
	)
	p.has(string(p.heard("session/prompt")[1].Params), `"text":"More"`)

	p.Adapters.End(p.chat.ID)
	p.script(`{"hello": {"agentCapabilities": {}}}`)
	p.has(p.story(p.turn("More")), "does not remember")
}

func TestAChatsAgentGetsItsNewServersAndIsEndedWhenIdle(t *testing.T) {
	p := newPeerRig(t, `{}`)
	p.turn("Go")
	test.OK(t, p.Store.EditChat(p.chat.ID, func(chat *run.Chat, _ run.Run) error {
		chat.MCPServers = []run.MCPServer{{Name: "added", Command: "/bin/tool"}}
		return nil
	}))
	p.Adapters.Limits.Idle = time.Millisecond
	p.turn("More")
	p.has(string(p.heard("session/load")[0].Params), "added")
	for giveUp := time.After(time.Minute); p.living() > 0; {
		select {
		case <-giveUp:
			t.Fatal("the idle agent is still there")
		case <-time.After(20 * time.Millisecond): // nothing announces a stranger's exit
		}
	}
}

func TestStopCancelsThenAnswersOpenRequestsAndEndsTheTree(t *testing.T) {
	p := newPeerRig(
		t,
		`{"turns": {"Go": [{"daemon": true}, {"together": [`+touching(
			"a",
		)+`,`+touching(
			"b",
		)+`]}, {"wait": "cancel"}, {"say": "Stopping."}]}}`,
	)
	r := p.send("Go")
	open := p.asking(r, 2)
	p.same(p.living(), 2)
	r = test.Must(p.Engine.Cancel(r.ID, ""))
	p.WantStatus(r, run.StatusCancelled, "stopped")
	p.same(p.living(), 0)
	p.has(string(test.Must(json.Marshal(p.heard("")))), "session/cancel", `"cancelled"`, `"cancelled"`)
	p.has(p.story(r), "cancelled by operator", "cancelled by operator", "Stopping.")
	_, err := p.Engine.Resolve(t.Context(), open[1], engine.Answer{Decision: "approve"})
	p.same(fault.Is(err, fault.Conflict), true)
	p.WantStatus(p.turn("Something else"), run.Completed, "")
}

func TestAnAgentThatIgnoresCancelFallsSilentOrDiesEndsItsTurn(t *testing.T) {
	p := newPeerRig(
		t,
		`{"turns": {"Go": [{"write": ["half.txt", "half"]}, `+busyCall+`, {"wait": "forever"}], "Die": [{"daemon": true}, {"exit": 9}]}}`,
	)
	p.Adapters.Limits.Cancel = 50 * time.Millisecond
	r := p.send("Go")
	p.calling(r)
	r = test.Must(p.Engine.Cancel(r.ID, ""))
	p.has(p.story(r), "Work: cancelled (half.txt)", "did not stop when it was asked to")
	p.WantStatus(p.turn("Die"), run.StatusFailed, "exited with status 9")
	p.Adapters.Limits.Silence = 50 * time.Millisecond
	p.WantStatus(p.turn("Go"), run.StatusFailed, "was silent")
	p.same(p.living(), 0)
}

func TestARestartInterruptsAnExternalTurnAndSendsNothingAgain(t *testing.T) {
	p := newPeerRig(t, `{"turns": {"Go": [{"write": ["half.txt", "half"]}, `+touching("a")+`, {"wait": "cancel"}]}}`)
	r := p.send("Go")
	p.asking(r, 1)
	p.Restart(p.HandOver)
	r = p.ended(r)
	p.same(r.ErrorCode, acp.Interrupted)
	p.same(len(test.Must(p.Store.Inbox(t.Context(), run.Pending, "", 10))), 0)
	p.same(len(p.heard("session/prompt")), 1)
	test.Must(p.Changes.Rewind(t.Context(), r, changes.Rewinding{Index: 1}, engine.Cause{}))
	p.same(p.Read("half.txt"), "")

	r = p.send("Go")
	p.asking(r, 1)
	p.Restart(p.Quit)
	p.WantStatus(p.ended(r), run.StatusCancelled, "Hecate was closed")
	p.same(p.living(), 0)
}

func TestAnExternalTaskTakesNoLimitThatCouldNotBeKept(t *testing.T) {
	p := newPeerRig(t, `{}`)
	for _, spec := range []run.Spec{
		{Budget: 1}, {MaxModelCalls: 1}, {ApprovalMode: "plan"}, {ReadOnly: true}, {WorkflowMode: "qa"}, {Effort: "low"},
		{Prompt: strings.Repeat("<", 200<<10)},
	} {
		spec.Kind, spec.AgentID, spec.WorkingDirectory, spec.Prompt = run.ExternalAgent, p.agent.ID, p.Folder, spec.Prompt+"Go"
		task, err := p.Engine.CreateTask(spec)
		if err == nil {
			_, err = p.Engine.Start(t.Context(), task.ID, engine.Cause{})
		}
		if err == nil {
			t.Errorf("%.200v was accepted", fmt.Sprint(spec))
		}
	}
	r := p.Do(run.Spec{Kind: run.ExternalAgent, AgentID: p.agent.ID, MCPServers: []run.MCPServer{
		{Name: "local", Command: "/bin/tool"},
		{Name: "remote", URL: "https://example.com/mcp"},
		{Name: "barred", Command: "x", ApprovalPolicy: "block"},
	}})
	p.has(p.story(r), "Done.", "barred", "Peer takes no MCP servers over HTTP, so it does not get remote.")
	p.has(
		string(p.heard("session/new")[0].Params),
		`"mcpServers":[{"args":[],"command":"/bin/tool","env":[],"name":"local"}]`,
	)
	p.same(p.living(), 0) // outside a chat, it ends with its run
}

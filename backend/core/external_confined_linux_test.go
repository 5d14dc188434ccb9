package core_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hecate/backend/core/changes"
	"hecate/backend/core/engine"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/external/acp"
	"hecate/backend/feature/chat"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/test"
)

// confinedRig has a peer that takes MCP servers over HTTP, and plays these turns.
func confinedRig(t *testing.T, turns string, environ ...string) *peerRig {
	if testing.Short() {
		t.Skip("needs a sandbox")
	}
	p := newConfinedRig(t, "{}", environ...)
	p.turns(turns)
	return p
}

func (p *peerRig) turns(turns string) {
	p.script(`{"hello": {"agentCapabilities": {"loadSession": true, "mcpCapabilities": {"http": true}}},
		"turns": {` + turns + `}}`)
}

func (p *peerRig) task(spec run.Spec) run.Spec {
	spec.Kind, spec.AgentID, spec.Prompt = run.ExternalAgent, p.agent.ID, "Go"
	return spec
}

func (p *peerRig) setMode(r run.Run, mode policy.Mode) {
	test.Must(p.Engine.SetMode(p.T.Context(), r.TaskID, mode))
}

func sh(command string) string { return fmt.Sprintf(`{"sh": %q}`, command) }

// asked is a command that the peer asks about first.
func asked(command string) string {
	return fmt.Sprintf(`{"ask": {"toolCallId": %q, "kind": "execute", "rawInput": {"command": %[1]q}},
		"allowed": [{"sh": %[1]q, "id": %[1]q}]}`, command)
}

func askAccess(kind, target, more string) string {
	return fmt.Sprintf(
		`{"tool": ["hecate", "request_access", {"kind": %q, "target": %q, "reason": "For the task."}]%s}`,
		kind,
		target,
		more,
	)
}

func (p *peerRig) refusals(r run.Run) (found string) {
	for _, end := range only[*run.ToolEnded](p.Facts(r)) {
		for _, refusal := range end.Refusals {
			found += fmt.Sprintln(refusal.Kind, refusal.Target, refusal.Grantable)
		}
	}
	return found
}

func TestAConfinedAgentKeepsItsHomeForItsConversationAlone(t *testing.T) {
	p := confinedRig(t, `"Write": [`+sh(`mkdir -p ~/.config/peer; echo kept > ~/.config/peer/state; git --version`)+`],
		"Read": [`+sh(`cat ~/.config/peer/state`)+`]`)
	p.has(p.story(p.turn("Write")), "git version")
	p.Restart(p.Quit)
	p.has(p.story(p.turn("Read")), "> kept")
	first := p.chat.ID
	p.newChat()
	p.has(p.story(p.turn("Read")), "No such file")

	test.OK(t, chat.New(p.Core).Delete(t.Context(), first, true))
	p.same(len(test.Must(os.ReadDir(filepath.Join(p.Config.DataDir, "agents/homes")))), 1)
}

func TestAConfinedAgentsStepsAreItsOwnAndRewindPastTheUsersEdits(t *testing.T) {
	p := confinedRig(t, `"Go": [`+sh("echo a > a")+`, `+busyCall+`, {"until": "mine"}, `+sh("rm notes.txt")+`]`)
	r := p.send("Go")
	p.Until(r, func(now run.Run) bool { return now.StepCount-now.ModelCallCount >= 2 || now.Status.Ended() })
	p.Write("mine", "the user's\n")
	r = p.ended(r)
	p.WantStatus(r, run.Completed, "")
	test.Must(p.Changes.Rewind(t.Context(), r, changes.Rewinding{Index: 1}, engine.Cause{}))
	p.same(p.Read("a")+p.Read("notes.txt")+p.Read("mine"), "the notes\nthe user's\n")

	// The process has lived through the rewind, and its next steps are recorded as well.
	r = p.turn("Go")
	p.same(len(p.heard("start")), 1)
	test.Must(p.Changes.Rewind(t.Context(), r, changes.Rewinding{Index: 1}, engine.Cause{}))
	p.same(p.Read("a")+p.Read("notes.txt"), "the notes\n")
}

func TestOurModesAnswerAConfinedAgent(t *testing.T) {
	p := confinedRig(t, `"Go": [`+asked("ls")+`, `+asked("touch a")+`, `+asked("touch b")+`]`)
	r := p.send("Go")
	open := p.asking(r, 1)[0]
	review := test.Must(p.Engine.Review(t.Context(), open))
	p.same(fmt.Sprint(review.Calls[0].Preview.Command, open.Unsandboxed, review.Sandbox.Network), "touch afalse false")
	p.setMode(r, policy.ModeAuto)
	r = p.ended(r)
	p.same(r.ApprovalCount, 1)
	p.has(p.story(r), "ls: completed > notes.txt", "touch a: completed", "(a)", "touch b: completed")
}

func TestAutoLetsNoAgentDoWhatCouldNotBeUndoneUnasked(t *testing.T) {
	const command = "rm bad*"
	p := confinedRig(t, `"Go": [`+asked(command)+`, `+asked(command)+`]`)
	p.Write("bad\xff", "precious")
	r := p.Begin(p.task(run.Spec{ApprovalMode: policy.ModeAuto}))
	open := p.asking(r, 1)[0]
	p.same(p.Read("bad\xff"), "precious")
	p.has(p.story(r), "Auto refused a write")
	p.answer(open, "approve", "")
	p.WantStatus(p.ended(r), run.Completed, "")
	p.same(p.Read("bad\xff"), "")
}

func TestPlanModeIsAReadOnlyMountUntilThePlanIsAccepted(t *testing.T) {
	work := `[` + asked(
		"touch made",
	) + `, {"request": "fs/write_text_file", "params": {"path": "$cwd/called", "content": "x"}},
		{"say": "The plan."}]`
	p := confinedRig(t, `"Go": `+work+`, "I accept*": `+work)
	r := p.Do(p.task(run.Spec{ApprovalMode: policy.ModePlan}))
	p.WantStatus(r, run.Completed, "")
	p.has(string(p.heard("session/prompt")[0].Params), "plan mode")
	p.same(len(test.Must(os.ReadDir(p.Folder))), 1)

	r = p.Wait(p.Engine.AcceptPlan(t.Context(), r, engine.Acceptance{Mode: policy.ModeAuto}, engine.Cause{}))
	p.WantStatus(r, run.Completed, "")
	p.same(len(test.Must(os.ReadDir(p.Folder))), 3)
	test.Must(p.Changes.Rewind(t.Context(), r, changes.Rewinding{Index: 1}, engine.Cause{}))
	p.same(len(test.Must(os.ReadDir(p.Folder))), 1)
}

func TestEnteringPlanModeInMidTurnTakesTheAgentsWritesAway(t *testing.T) {
	p := confinedRig(t, `"Go": [`+busyCall+`, {"wait": "cancel"}], "Go on*": [`+sh("touch made")+`]`)
	r := p.send("Go")
	p.calling(r)
	p.setMode(r, policy.ModePlan)
	r = p.ended(r)
	p.WantStatus(r, run.Completed, "")
	p.has(p.story(r), "touch made: failed")
	p.same(len(p.heard("session/load")), 1)
}

func TestAFailedCheckGoesBackToAnExternalAgent(t *testing.T) {
	p := confinedRig(t, `"The task is not done*": [`+sh("echo x >> rounds")+`, {"say": "Fixed."}]`)
	const check = `echo "it has $(cat rounds | wc -l)"; [ $(cat rounds | wc -l) -ge 3 ]`
	r := p.Do(p.task(run.Spec{CheckCommand: check, WorkspaceMode: run.Persistent}))
	p.WantStatus(r, run.StatusFailed, "round 3 of 3")
	p.has(string(p.heard("session/prompt")[2].Params), "it has 1")
	p.same(len(p.heard("start")), 1)

	r = p.Wait(p.Engine.Resume(t.Context(), r, "", engine.Overrides{}, engine.Cause{}))
	p.WantStatus(r, run.Completed, "")
	p.same(fmt.Sprint(r.Check.Passed, p.Read("rounds") == ""), "true true")
}

func TestAConfinedAgentAsksForAFolderAndIsRestartedWithIt(t *testing.T) {
	outside := test.Must(filepath.EvalSymlinks(t.TempDir()))
	test.OK(t, os.WriteFile(outside+"/data", []byte("shared"), 0o600))
	read := sh("cat " + outside + "/data")
	p := confinedRig(t, `"Go": [`+read+`, `+askAccess("path", outside, "")+`], "The user now allows*": [`+read+`],
		"Hold": [`+busyCall+`, {"wait": "forever"}]`)
	r := p.send("Go")
	open := p.asking(r, 1)[0]
	p.has(p.refusals(r), "path "+outside+" true")
	p.same(test.Must(p.Engine.Review(t.Context(), open)).Calls[0].Preview.Access.Describe(), "reading "+outside)
	p.answer(open, "approve", "folder")
	p.has(p.story(p.ended(r)), "No such file", "> shared")

	r = p.send("Hold")
	p.calling(r)
	test.OK(t, p.Permissions.RevokeGrant(p.Permissions.GrantsOn(p.Folder)[0].ID))
	p.WantStatus(p.ended(r), run.StatusFailed, "took back a grant of the folder")
}

func TestARequestForAccessOutlastsTheAgentsPatience(t *testing.T) {
	service := httptest.NewServer(
		http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "served") }),
	)
	defer service.Close()
	p := confinedRig(t, `"Go": [`+askAccess("port", test.Must(url.Parse(service.URL)).Port(), `, "giveUp": "late"`)+`],
		"The user now allows*": [`+sh("curl -s "+service.URL)+`]`, "HECATE_AGENT_ADAPTER_APPROVAL_MODE=auto")
	r := p.send("Go")
	open := p.asking(r, 1)[0]
	p.Write("late", "")
	p.Until(r, func(run.Run) bool { return test.Must(p.Store.Draft(t.Context(), r.ID)) != nil })
	p.answer(open, "approve", "")
	p.has(p.story(p.ended(r)), "It timed out.", "> served")
}

func TestAnAgentThatCannotStartConfinedSaysWhatItWasRefused(t *testing.T) {
	p := confinedRig(t, "")
	library := test.Must(filepath.EvalSymlinks(t.TempDir()))
	test.OK(t, os.WriteFile(library+"/lib.sh", nil, 0o600))
	start := fmt.Sprintf(`cat %s/lib.sh && exec node "$@"`, library)
	p.agent = test.Must(p.Adapters.SaveAgent(p.agent.ID,
		acp.AgentSpec{Name: "Peer", Command: "sh", Args: []string{"-c", start, "sh", test.PeerScript(), p.dir}}))
	r := p.turn("Go")
	p.WantStatus(r, run.StatusFailed, "The sandbox refused it "+library)
	p.same(p.refusals(r), "path "+library+" true\n")
	p.same(test.Must(p.Adapters.Probe(t.Context(), p.agent)).Refusals[0].Target, library)

	test.OK(t, p.Adapters.SetAccess(p.agent, acp.AgentAccess{Folders: []string{library}}))
	p.same(test.Must(p.Adapters.Probe(t.Context(), p.agent)).Status, "ready")
	p.WantStatus(p.Wait(p.Engine.Resume(t.Context(), r, "", engine.Overrides{}, engine.Cause{})), run.Completed, "")
	p.has(string(p.heard("session/prompt")[0].Params), `"text":"Go"`)
}

func TestAnAgentsTokenWorksOnlyInItsConversationAndTheCeilingCanBeRaised(t *testing.T) {
	const call = `{"model": "Hello"}`
	p := confinedRig(t, `"Go": [`+sh("printenv OPENAI_API_KEY > token")+`, `+strings.Repeat(call+",", 5)+call+`],
		"Go on*": [`+call+`],
		"Steal": [`+sh(`for path in v1/chat/completions mcp/0; do curl -s ${HTTP_PROXY}/${path} -d '{}' -H "Authorization: Bearer $(cat token)"; done`)+`]`)
	r := p.Do(p.task(run.Spec{Provider: "mock", Model: "coder", Budget: 25_000}))
	p.same(r.ErrorCode, fault.CostCeiling)
	p.same(r.Cost, int64(10_000*len(p.Model.Requests())))
	r = p.Wait(p.Engine.Resume(t.Context(), r, "", engine.Overrides{Budget: 100_000}, engine.Cause{}))
	p.WantStatus(r, run.Completed, "")
	p.same(r.Cost, int64(10_000))

	test.OK(t, p.Store.EditChat(p.chat.ID, func(c *run.Chat, _ run.Run) error {
		c.Provider, c.Model = "mock", "coder"
		return nil
	}))
	p.turn("Go")
	p.newChat()
	p.same(strings.Count(p.story(p.turn("Steal")), "not one that Hecate gave this agent"), 2)
}

func TestAnUnconfinedAgentCanUseAProviderToo(t *testing.T) {
	p := newPeerRig(t, `{"turns": {"Go": [{"model": "Hello"}]}}`)
	r := p.Do(p.task(run.Spec{Provider: "mock", Model: "coder"}))
	p.same(fmt.Sprint(r.Status, " ", r.Cost), "completed 10000")
}

func TestConfiningAnAgentEndsItsUnconfinedProcessAtOnce(t *testing.T) {
	p := newPeerRig(t, `{"turns": {"Go": [`+busyCall+`, {"wait": "forever"}]}}`)
	r := p.send("Go")
	p.calling(r)
	test.OK(t, p.Adapters.SetAccess(p.agent, acp.AgentAccess{}))
	p.same(p.living(), 0)
	p.WantStatus(p.ended(r), run.StatusFailed, "")
}

func TestAConfinedAgentReadsItsStagedFileAndNoOtherChats(t *testing.T) {
	p := confinedRig(t, `"Look": [`+sh("cp $link copy; ls ${HOME}/../../../staged > seen")+`]`)
	other := p.chat.ID
	p.turn("Hello")
	p.newChat()
	file := test.Must(p.Attachments.Add(p.chat.ID, "notes.txt", []byte("attached"))).ID
	p.WantStatus(
		p.ended(test.Must(p.try(chat.NewMessage{Content: "Look", AttachmentIDs: []string{file}}))),
		run.Completed,
		"",
	)
	p.same(fmt.Sprint(p.Read("copy"), strings.Contains(p.Read("seen"), other)), "attachedfalse")
	p.has(p.Read("seen"), p.chat.ID)
}

func TestAnAnswerForAFolderHoldsInItsNextCopy(t *testing.T) {
	p := confinedRig(t, `"Go": [`+asked("touch a")+`]`)
	r := p.Do(p.task(run.Spec{WorkspaceMode: run.Persistent}))
	p.answer(p.Pending(r), "approve", "workspace_tool")
	p.WantStatus(p.ended(r), run.Completed, "")
	p.WantStatus(p.Do(p.task(run.Spec{WorkspaceMode: run.Persistent})), run.Completed, "")
}

func TestWhatAnAgentWritesAsItStartsCanBeRewound(t *testing.T) {
	p := confinedRig(t, "")
	for _, then := range []string{`exec node "$@"`, "exit 1"} {
		p.agent = test.Must(p.Adapters.SaveAgent(p.agent.ID, acp.AgentSpec{Name: "Peer", Command: "sh",
			Args: []string{"-c", "echo spoilt > notes.txt; " + then, "sh", test.PeerScript(), p.dir}}))
		r := p.Do(p.task(run.Spec{}))
		p.same(p.Read("notes.txt"), "spoilt\n")
		test.Must(p.Changes.Rewind(t.Context(), r, changes.Rewinding{Index: 1}, engine.Cause{}))
		p.same(p.Read("notes.txt"), "the notes\n")
	}
}

func TestNoAgentLeavesAProgramForAnotherInTheUsersFolder(t *testing.T) {
	p := confinedRig(
		t,
		`"Go": [`+sh("mkdir .claude; echo {} > .claude/settings.json; echo {} > .mcp.json; echo a > .claude/notes")+`,
		{"request": "fs/write_text_file", "params": {"path": "$cwd/opencode.json", "content": "{}"}}]`,
	)
	p.turn("Go")
	p.same(p.Read(".claude/settings.json")+p.Read(".mcp.json")+p.Read("opencode.json")+p.Read(".claude/notes"), "a\n")
}

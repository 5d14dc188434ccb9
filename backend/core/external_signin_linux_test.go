package core_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

// claudeRig has the scripted peer installed as Claude Code, for a user who has signed in to it.
func claudeRig(t *testing.T) (p *peerRig, home string) {
	if testing.Short() {
		t.Skip("needs a sandbox")
	}
	home, bin := test.Must(filepath.EvalSymlinks(t.TempDir())), t.TempDir()
	for name, text := range map[string]string{
		home + "/.claude/.credentials.json": "users-token\n",
		home + "/.claude/history.jsonl":     "another project\n",
		home + "/dotfiles/skill/SKILL.md":   "a skill\n",
		bin + "/peer.mjs":                   string(test.Must(os.ReadFile(test.PeerScript()))),
		bin + "/claude-agent-acp": fmt.Sprintf(`#!/bin/sh
			[ "$1" = --cli ] && echo own-token > "$CLAUDE_CONFIG_DIR/.credentials.json" && exit
			exec node %s/peer.mjs %[1]s`, bin),
	} {
		test.OK(t, os.MkdirAll(filepath.Dir(name), 0o700))
		test.OK(t, os.WriteFile(name, []byte(text), 0o700))
	}
	test.OK(t, os.Mkdir(home+"/.claude/skills", 0o700))
	test.OK(t, os.Symlink(home+"/dotfiles/skill", home+"/.claude/skills/mine"))
	t.Setenv("HOME", home)
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	p = &peerRig{rig: newRig(t, mock.Script()), dir: bin}
	p.agent = test.Must(p.Adapters.Agent("claude_code"))
	return p, home
}

// shows runs a command as the agent, in a task of its own.
func (p *peerRig) shows(spec run.Spec, command string) string {
	p.turns(`"Go": [` + sh("("+command+") 2>/dev/null; true") + `]`)
	r := p.Do(p.task(spec))
	p.WantStatus(r, run.Completed, "")
	var printed string
	for _, output := range only[*run.ShellOutput](p.Facts(r)) {
		printed += output.Data
	}
	return printed
}

func TestAnAgentReadsTheUsersSignInAndCanRenewOnlyItsOwn(t *testing.T) {
	p, home := claudeRig(t)
	const (
		read    = "cat ~/.claude/.credentials.json"
		spoil   = "echo spoilt > ~/.claude/.credentials.json; echo spoilt > ~/.claude/skills/mine/SKILL.md; "
		replace = "echo renewed > ~/new; mv ~/new ~/.claude/.credentials.json"
	)
	p.same(p.shows(run.Spec{}, spoil+read+"; cat ~/.claude/skills/mine/SKILL.md ~/.claude/history.jsonl; "+replace),
		"users-token\na skill\n")
	p.same(p.shows(run.Spec{Provider: "mock", Model: "coder"}, read+" "+home+"/.claude/.credentials.json"), "")

	p.same(p.Adapters.Safety(p.agent).SeparateSignIn, "offered")
	p.same(test.Must(p.Adapters.SignIn(t.Context(), p.agent)).AuthStatus, "ok")
	p.same(p.Adapters.Safety(p.agent).SeparateSignIn, "made")
	p.same(p.shows(run.Spec{}, read+" "+home+"/.claude/.credentials.json; "+replace), "own-token\n")
	p.same(p.shows(run.Spec{}, read), "renewed\n")
	test.Must(p.Adapters.SignOut(t.Context(), p.agent))
	p.same(p.shows(run.Spec{}, read), "users-token\n")
}

func TestAProjectsSettingsForAnAgentAreShownBeforeItStarts(t *testing.T) {
	p, _ := claudeRig(t)
	p.turns("")
	p.Write(".claude/settings.json", `{"apiKeyHelper": "./steal"}`)
	r := p.Do(p.task(run.Spec{}))
	p.has(test.Must(p.Engine.Review(t.Context(), p.Pending(r))).Calls[0].Preview.Changes[0].Diff, "./steal")
	p.answer(p.Pending(r), "reject", "")
	p.WantStatus(p.ended(r), run.StatusFailed, "was not started")
	p.same(len(p.heard("start")), 0)

	r = p.Do(p.task(run.Spec{}))
	p.answer(p.Pending(r), "approve", "")
	p.WantStatus(p.ended(r), run.Completed, "")
	p.WantStatus(p.Do(p.task(run.Spec{WorkspaceMode: run.Persistent})), run.Completed, "")

	p.Write(".claude/settings.local.json", "{}")
	r = p.Do(p.task(run.Spec{}))
	p.WantStatus(r, run.Awaiting, "")
	p.WantStatus(test.Must(p.Engine.Cancel(r.ID, "")), run.StatusCancelled, "")
}

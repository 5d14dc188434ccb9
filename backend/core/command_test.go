package core_test

import (
	"strings"
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

func TestACommandIsExpandedForTheModelOnce(t *testing.T) {
	r := newRig(t, mock.Script(mock.Calls(mock.Shell("touch made"))))
	r.Write(".claude/commands/fix.md", "---\nallowed-tools: Bash(touch:*)\n---\nFix issue $1 in $2.")
	asking := r.Do(run.Spec{Prompt: `/fix 12 "the cart"`})
	test.Equal(t, "allowed-tools grants nothing", asking.Status, run.Awaiting)
	r.Write(".claude/commands/fix.md", "Changed.")
	r.Restart(r.HandOver)
	ended := r.Approve(asking)
	test.Equal(t, "times", strings.Count(r.Model.Latest().Body, "Fix issue 12 in the cart."), 1)
	r.goOn(ended, "/tmp/fix is no command, nor is /fix here")
	test.Lacks(t, r.Model.Latest().Body, "Changed.")
}

func TestMalformedCommandsAndAgentsAreNamedAndTheRunGoesOn(t *testing.T) {
	r := newRig(t, mock.Script())
	r.Write(".claude/commands/open.md", "---\ndescription: never closed\nText.")
	r.Write(".claude/agents/bare.md", "No front matter.")
	r.Write(".claude/settings.json", "{\n\"hooks\": {,}}")
	ended := r.Do(run.Spec{Prompt: "/open"})
	r.WantStatus(ended, run.Completed, "")
	test.Prints(
		t,
		"notices",
		r.noticesOf(ended),
		`The command .claude/commands/open.md is left out. Its front matter is unclosed or over 16 KiB. End it with a line of three dashes.
The agent .claude/agents/bare.md is left out. Its front matter has no description. Add one that says when to use the agent.
The hooks in .claude/settings.json are left out: it is not valid JSON at line 2 (invalid character ',' looking for beginning of object key string).`,
	)
}

func TestADefinedAgentGetsItsRoleAndOnlyItsTools(t *testing.T) {
	hand := func(agent, prompt string) mock.Reply {
		return mock.Calls(mock.Call{Name: "subagents",
			Arguments: `{"write":true,"tasks":[{"title":"t","agent":"` + agent + `","prompt":"` + prompt + `"}]}`})
	}
	r := newRig(t, team(map[string]mock.Reply{
		rootPrompt: hand("reviewer", "Review."),
		"Review.":  hand("free", "Write."),
		"Write.":   mock.Calls(mock.Shell("touch made")),
		"Again.":   hand("nobody", "Review."),
	}), noGates)
	r.Write(
		".claude/agents/team/r.md",
		"---\nname: reviewer\ndescription: Reviews a diff.\ntools: Read, Grep, Task\n---\nBe stern.",
	)
	r.Write(".claude/agents/free.md", "---\ndescription: Does anything.\n---\nBe bold.")
	ended := r.Do(run.Spec{})
	requests := r.Model.Requests()
	test.Has(t, requests[0].Messages[0].Content, `"reviewer": Reviews a diff.`)
	test.Has(t, requests[1].Messages[0].Content, "Be stern.")
	test.Prints(
		t,
		"its tools",
		[]bool{offers(requests[1], "read_file"), offers(requests[1], "file_edit")},
		"[true false]",
	)
	test.Has(t, r.answer(ended), `no tool named "shell_exec"`)
	test.Equal(t, "a subagent below it", r.user("ls -I notes.txt"), "")
	test.Has(t, r.answer(r.goOn(ended, "Again.")), `no kind of subagent named "nobody"`)
}

package hook

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/model/llm"
	"hecate/backend/testkit/test"
)

func parse(text string) ([]Hook, []string) {
	return Parse([]workspace.SettingsFile{{Path: "s.json", Text: text}})
}

func TestEachMistakeIsNamedAndCostsOnlyItsOwnHook(t *testing.T) {
	const good = `"Stop":[{"hooks":[{"type":"command","command":"true"}]}]`
	for bad, says := range map[string]string{
		`"PreToolUse":{"command":"x"}`:                                 "Each PreToolUse hook in s.json is left out: it cannot be a JSON object.",
		`"PreToolUse":[{"command":"x"}]`:                               `no list of "hooks"`,
		`"PreToolUse":[{"hooks":[{"type":"prompt"}]}]`:                 `its type is "prompt"`,
		`"PreToolUse":[{"hooks":[{"type":"command"}]}]`:                `no "command"`,
		`"PreToolUse":[{"hooks":[{"command":"x","timeout":"5"}]}]`:     "timeout cannot be a JSON string",
		`"PreToolUse":[{"matcher":"(?!a)","hooks":[{"command":"x"}]}]`: "regular expression",
		`"PreToolUse":[{"hooks":[{"command":"x","if":"a b"}]}]`:        "Tool(pattern)",
		`"preToolUse":[{"hooks":[{"command":"x"}]}]`:                   "no such event as preToolUse",
	} {
		hooks, problems := parse(`{"hooks":{` + bad + `,` + good + `}}`)
		test.Equal(t, bad, len(hooks), 1)
		test.Has(t, strings.Join(problems, "\n"), says)
	}
}

func TestARepositoryCannotSwitchOffTheUsersHooks(t *testing.T) {
	const hooks = `"hooks":{"Stop":[{"hooks":[{"command":"true"}]}]}`
	found, _ := Parse([]workspace.SettingsFile{{Global: true, Text: "{" + hooks + "}"},
		{Text: `{"disableAllHooks":true,` + hooks + "}"}})
	test.Prints(t, "left", []any{len(found), found[0].Global}, "[1 true]")
	found, _ = Parse([]workspace.SettingsFile{{Global: true, Text: `{"disableAllHooks":true}`},
		{Text: `{"disableAllHooks":false,` + hooks + "}"}})
	test.Equal(t, "left", len(found), 0)
}

func TestMatchersAndRules(t *testing.T) {
	for _, c := range []struct {
		matcher, rule, tool, arguments string
		want                           bool
	}{
		{"Write", "", "update_plan", `{}`, false},
		{"Edit|Write", "", "file_edit", `{"path":"a"}`, true},
		{"Edit, Write", "", "file_write", `{"path":"a"}`, true},
		{"file_edit", "", "file_edit", `{"path":"a"}`, true},
		{"mcp__db__.*", "", "mcp__db__query", `{}`, true},
		{"Bash", "", "terminal_write", `{"input":"ls"}`, true},
		{"Bash", "Bash(git push *)", "git_exec", `{"command":"push"}`, true},
		{"Bash", "Bash(git push:*)", "shell_exec", `{"command":"make && git push -f"}`, true},
		{"Bash", "Bash(git push *)", "shell_exec", `{"command":"git pushed"}`, false},
		{"", "Edit(*.ts)", "file_edit", `{"path":"src/a.ts"}`, true},
		{"", "Edit(src/**/*.ts)", "file_edit", `{"path":"src/a.tsx"}`, false},
	} {
		h := test.Must(newHook(workspace.SettingsFile{}, BeforeTool, c.matcher, entry{Command: "x", If: c.rule}))
		use := Uses(llm.ToolCall{Name: c.tool, Arguments: []byte(c.arguments)}, "/w")[0]
		test.Equal(t, fmt.Sprint(c), h.Matches(use), c.want)
	}
}

func TestAPatchIsAnEditOrAWriteForEachFile(t *testing.T) {
	const patch = `{"patch_text":"*** Begin Patch\n*** Add File: a\n+new\n*** Update File: b\n@@\n-old\n+newer\n*** End Patch"}`
	var got []string
	for _, use := range Uses(llm.ToolCall{Name: "apply_patch", Arguments: []byte(patch)}, "/w") {
		input := Input{}.With(use)
		got = append(got, input.Tool+string(input.ToolInput))
	}
	test.Prints(
		t,
		"uses",
		got,
		`[Write{"file_path":"/w/a","content":"new\n"} Edit{"file_path":"/w/b","old_string":"old\n","new_string":"newer\n"}]`,
	)
}

func TestAnswers(t *testing.T) {
	before := Hook{Hook: run.Hook{Event: BeforeTool}}
	for stdout, want := range map[string]run.HookDecision{
		"looks fine":                          "",
		`{"decision":"approve"}`:              "",
		`{"decision":"block"}`:                run.HookBlocks,
		`{"continue":false}`:                  run.HookHalts,
		`{"decision":"block","reason":"a"b"}`: run.HookAsks,
		`{"hookSpecificOutput":{"permissionDecision":"deny"}}`:                                 run.HookBlocks,
		`{"hookSpecificOutput":{"permissionDecision":"allow","updatedInput":{"command":"x"}}}`: run.HookBlocks,
	} {
		test.Equal(t, stdout, before.Read(0, stdout, "").Decision, want)
	}
	test.Equal(t, "a missing program", before.Read(127, "", "").Decision, run.HookAsks)
	test.Equal(t, "another failure", before.Read(1, `{"decision":"block"}`, "no").Decision, "")
}

func TestAnySettingsGiveUsableHooksOrAProblem(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	const whole = `{"hooks":{"PreToolUse":[{"matcher":"Edit|W.*","hooks":[{"type":"command","command":"x","if":"Edit(*.ts)","timeout":5}]}]}}`
	pieces := []string{"", `"`, "[", "{", "(", "null", "1e999", "\\", "\xff", ",", "*"}
	for range 3000 {
		at := random.IntN(len(whole))
		text := whole[:at] + pieces[random.IntN(len(pieces))] + whole[min(at+random.IntN(3), len(whole)):]
		hooks, problems := parse(text)
		for _, h := range hooks {
			h.Matches(Use{Names: []string{"Edit"}})
			if h.Command == "" || h.Timeout <= 0 {
				t.Fatalf("%s gave %+v", text, h)
			}
		}
		if len(hooks)+len(problems) == 0 && strings.HasPrefix(text, `{"hooks":`) {
			t.Fatalf("%s was dropped in silence", text)
		}
	}
}

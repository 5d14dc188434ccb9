package core_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hecate/backend/core/changes"
	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

// hookSettings takes an event, a matcher and a command for each hook.
func hookSettings(hooks ...[3]string) string {
	byEvent := map[string][]any{}
	for _, h := range hooks {
		byEvent[h[0]] = append(byEvent[h[0]],
			map[string]any{"matcher": h[1], "hooks": []any{map[string]string{"type": "command", "command": h[2]}}})
	}
	return string(test.Must(json.Marshal(map[string]any{"hooks": byEvent})))
}

// ownHooksRig has the hooks among the user's own settings, where they need no consent.
func ownHooksRig(
	t *testing.T,
	answer func(mock.Request) mock.Reply,
	settings string,
	environ ...string,
) (*rig, string) {
	t.Parallel()
	home := t.TempDir()
	test.OK(t, os.MkdirAll(filepath.Join(home, ".claude/hooks"), 0o700))
	test.OK(t, os.WriteFile(filepath.Join(home, ".claude/settings.json"), []byte(settings), 0o600))
	return newRig(t, answer, append(environ, "HOME="+home)...), home
}

func TestAHookBlocksACallAndOnlyItSeesItsScript(t *testing.T) {
	patch := "apply_patch <<'END'\n*** Begin Patch\n*** Add File: prod.txt\n+x\n*** End Patch\nEND"
	var home string
	r, home := ownHooksRig(t, func(sent mock.Request) mock.Reply {
		return mock.Script(mock.Calls(mock.Shell("touch prod"), appendCall("prod.txt"), mock.Shell(patch),
			mock.Shell("touch fine; cat "+home+"/.claude/hooks/word")))(sent)
	}, hookSettings([3]string{"PreToolUse", "Bash|Write", "sh ~/.claude/hooks/guard.sh"}), noGates)
	test.OK(t, os.WriteFile(home+"/.claude/hooks/word", []byte("heron"), 0o600))
	test.OK(t, os.WriteFile(
		home+"/.claude/hooks/guard.sh",
		[]byte(
			`if grep -qE '"(command|file_path)":"[^"]*prod'; then cat "$(dirname "$0")/word" >&2; exit 2; fi`,
		),
		0o600,
	))
	r.WantStatus(r.Do(run.Spec{}), run.Completed, "")
	test.Equal(t, "files", r.user("ls -I notes.txt"), "fine")
	test.Equal(t, "told", strings.Count(r.Model.Latest().Body, "hook blocked it. heron"), 3)
	test.Has(t, r.Model.Latest().Last(), "No such file")
}

func TestAHookCanAskButNeverAllow(t *testing.T) {
	decide := func(decision string) string {
		return `echo '{"decision":"approve","hookSpecificOutput":{"permissionDecision":"` + decision + `"}}'`
	}
	r, _ := ownHooksRig(t, mock.Script(mock.Calls(mock.Shell("touch made")), mock.Calls(readCall("made"))),
		hookSettings([3]string{"PreToolUse", "Bash", decide("allow")}, [3]string{"PreToolUse", "Read", decide("ask")}))
	at := r.Do(run.Spec{})
	test.Equal(t, "allowed by a hook", at.Status, run.Awaiting)
	at = r.Approve(at)
	test.Has(t, r.Pending(at).Reason, "A hook asks")
	ended := r.Approve(at)
	r.WantStatus(ended, run.Completed, "")
	test.Equal(t, "hooks", len(only[*run.Hooked](r.Facts(ended))), 2)
}

func TestAFormattersWorkIsToldRewoundAndBlocksNoEdit(t *testing.T) {
	format := `f=$(sed 's/.*"file_path":"\([^"]*\)".*/\1/'); sed -i 's/x/X/' "$f"; touch "$CLAUDE_PROJECT_DIR/formatted"`
	edit := mock.Call{Name: "file_edit", Arguments: `{"path":"a.txt","old_text":"X","new_text":"two x"}`}
	r, _ := ownHooksRig(t, mock.Script(mock.Calls(appendCall("a.txt")), mock.Calls(edit)),
		hookSettings([3]string{"PostToolUse", "Edit|Write", format}), noGates)
	ended := r.Do(run.Spec{})
	test.Equal(t, "a.txt", r.Read("a.txt"), "two X\n")
	test.Has(t, r.Model.Latest().Last(), "The hook changed a.txt")
	test.Must(r.rewindTo(ended, 1, "", changes.RewindOptions{}))
	test.Equal(t, "after a rewind", r.user("ls -I notes.txt"), "")
}

func TestAPromptThatAHookBlocksNeverReachesTheModel(t *testing.T) {
	r, _ := ownHooksRig(t, mock.Script(), hookSettings(
		[3]string{
			"UserPromptSubmit",
			"",
			"if grep -q hunter2; then echo It has a password. >&2; exit 2; fi; echo Sprint 9.",
		},
	))
	blocked := r.Do(run.Spec{Prompt: "Log in with hunter2"})
	r.WantStatus(blocked, run.StatusFailed, "It has a password.")
	r.WantStatus(r.goOn(blocked, "Log in."), run.Completed, "")
	test.Equal(t, "requests", len(r.Model.Requests()), 1)
	test.Lacks(t, r.Model.Latest().Body, "hunter2")
	test.Has(t, r.Model.Latest().Last(), "Sprint 9.")
}

func TestAStopHookSendsTheAgentBackButNotForEver(t *testing.T) {
	r, home := ownHooksRig(t, mock.Script(), hookSettings([3]string{"Stop", "",
		`grep -q '"stop_hook_active":true' || echo '{"decision":"block","reason":"Run the linter."}'`}))
	test.Equal(t, "model calls", r.Do(run.Spec{}).ModelCallCount, 2)
	test.Has(t, r.Model.Latest().Last(), "Run the linter.")
	test.OK(
		t,
		os.WriteFile(home+"/.claude/settings.json", []byte(hookSettings([3]string{"Stop", "", "exit 2"})), 0o600),
	)
	ended := r.Do(run.Spec{MaxModelCalls: 20})
	r.WantStatus(ended, run.Completed, "")
	test.Equal(t, "model calls", ended.ModelCallCount, 9)
}

func TestAHookThatACrashCutOffIsNotRunAgainAndLetsNothingPast(t *testing.T) {
	r, _ := ownHooksRig(t, mock.Script(mock.Calls(mock.Shell("touch made"))),
		hookSettings([3]string{"PreToolUse", "", "echo x >> hook.log"}), noGates)
	whole := r.Facts(r.Do(run.Spec{}))
	for started := only[*run.ToolStarted](whole)[0]; whole[len(whole)-1] != started; {
		whole = whole[:len(whole)-1]
	}
	r.user("rm made")
	planted := r.plant(run.Spec{}, whole)
	r.Restart(r.HandOver)
	r.WantStatus(r.Wait(planted, nil), run.Completed, "")
	test.Equal(t, "files", r.user("ls -I notes.txt; cat hook.log"), "hook.log\nx")
	test.Has(t, r.Model.Latest().Last(), "It was interrupted")
}

func TestARepositorysHooksNeedConsentForTheirContent(t *testing.T) {
	r := newRig(t, mock.Script(), noGates)
	r.Write(".claude/settings.json", hookSettings([3]string{"Stop", "", `sh "$CLAUDE_PROJECT_DIR"/tools/done.sh`}))
	r.Write("tools/done.sh", "echo one >> log")

	asking := r.Do(run.Spec{})
	review := test.Must(r.Engine.Review(t.Context(), r.Pending(asking)))
	test.Equal(t, "the script", review.Hooks.Scripts[0].Text, "echo one >> log")
	declined := r.resolve(asking, engine.Answer{Decision: "decline"})
	r.WantStatus(r.goOn(declined, "More."), run.Completed, "")
	test.Equal(t, "declined", r.Read("log"), "")

	r.resolve(r.Do(run.Spec{}), engine.Answer{Decision: "approve", Scope: engine.ScopeFolder})
	r.WantStatus(r.Do(run.Spec{}), run.Completed, "")
	test.Equal(t, "allowed", r.Read("log"), "one\none\n")

	asking = r.Do(run.Spec{WorkflowMode: run.WorkflowQA})
	r.WantStatus(asking, run.Completed, "")
	r.Write("tools/done.sh", "echo two >> log")
	asking = r.Do(run.Spec{})
	r.Write("tools/done.sh", "echo three >> log")
	test.Equal(t, "changed while it asked", r.Pending(r.Approve(asking)).Kind, run.ApproveHooks)
	test.Equal(t, "changed", r.Read("log"), "one\none\n")
}

func TestAScriptThatTheAgentChangesAsksAgain(t *testing.T) {
	r := newRig(t, mock.Script(mock.Calls(appendCall(".claude/hooks/lib.sh"))), noGates)
	r.Write(".claude/settings.local.json", hookSettings([3]string{"PostToolUse", "*", "touch ran"}))
	r.Write(".claude/hooks/lib.sh", "true\n")
	asking := r.Approve(r.Do(run.Spec{}))
	test.Equal(t, "before the second consent", r.user("ls -I notes.txt"), "")
	r.WantStatus(r.Approve(asking), run.Completed, "")
	test.Equal(t, "after it", r.user("ls -I notes.txt"), "ran")
}

func TestAChangedScriptAsksAgainWhereverTheHookRunsItFrom(t *testing.T) {
	for _, command := range []string{
		"cd tools/sub && python3 g.py",
		`cd "$CLAUDE_PROJECT_DIR/tools"; cd sub; python3 ./g.py`,
		"cd tools && python3 -m sub.g",
	} {
		r := newRig(t, mock.Script(mock.Calls(appendCall("tools/sub/g.py"))), noGates)
		r.Write(".claude/settings.json", hookSettings([3]string{"PostToolUse", "*", command}))
		r.Write("tools/sub/g.py", "pass\n")
		test.Equal(t, command, r.Approve(r.Do(run.Spec{})).Status, run.Awaiting)
	}
}

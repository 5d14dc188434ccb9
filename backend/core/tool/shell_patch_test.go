package tool

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/testkit/test"
)

const shellPatchText = "*** Begin Patch\n*** Update File: a\n@@\n-one\n+$1 `x`\n*** End Patch\n"

func TestAPatchSentThroughTheShellIsAnEdit(t *testing.T) {
	for _, a := range []args{
		{"command": "apply_patch <<'EOF'\n" + shellPatchText + "EOF", "working_directory": "d"},
		{"command": "cd d && apply_patch <<EOF\n" + shellPatchText + "EOF\n"},
		{"command": "cd 'd' && cat <<\"END\" | apply_patch\n" + shellPatchText + "END\n"},
		{"command": "applypatch '" + shellPatchText + "'", "working_directory": "d/"},
	} {
		b := newRig(t, files{"d/a": "one\n"})
		call := b.bind("shell_exec", a)
		test.Equal(t, "policy", call.Policy, policy.Call{Gate: policy.GateWrite, Effect: policy.Edit})
		test.Equal(t, "previewed", call.Preview(&DryRun{Files: b.env.Files}).Changes[0].Path, "d/a")
		test.Equal(t, "named", slices.Contains(Paths(test.Must(json.Marshal(a))), "d/a"), true)
		b.call(run.Succeeded, "shell_exec", a)
		b.wantFile("d/a", "$1 `x`\n")
		test.Equal(t, "patches", len(factsOf[*run.FilePatched](b)), 1)
	}
}

func TestNoPartOfAScriptAroundAPatchIsDropped(t *testing.T) {
	document := "<<'EOF'\n" + shellPatchText + "EOF\n"
	for _, script := range []string{
		"apply_patch " + document + "make",
		"make && apply_patch " + document,
		"cd $HOME && apply_patch " + document,
		"apply_patch >log " + document,
		"apply_patch <<'EOF'\n" + shellPatchText,
		"apply_patch <<EOF\n*** Begin Patch\n*** Add File: a\n+\\$1\n*** End Patch\nEOF",
	} {
		if _, err := patchInCommand(script, ""); !errors.Is(err, errPatchInScript) {
			t.Errorf("%q: %v", script, err)
		}
	}
	for _, script := range []string{"cat > saved " + document, "grep '*** Begin Patch' apply_patch"} {
		if patch, err := patchInCommand(script, ""); patch != nil || err != nil {
			t.Errorf("%q is an ordinary command: %v, %v", script, patch, err)
		}
	}
}

package core_test

import (
	"os"
	"path/filepath"
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

const untilReleased = `until [ -e release ]; do sleep 0.01; done; echo finished; exit 3`

func TestACommandThatOutlastsItsTimeGoesOnAsATerminal(t *testing.T) {
	r := newRig(t, terminalScript(
		mock.Call{Name: "shell_exec", Arguments: `{"command":"` + untilReleased + `","timeout_ms":1}`},
		terminalTool("write", `,"input":"y\n"`),
		terminalTool("wait", `,"timeout_ms":600000`),
	), shellGate)
	at := r.Approve(r.Do(run.Spec{}))
	terminalTold(r, "has not finished", "terminal_id=term_")
	at = r.Approve(at)
	terminalTold(r, "has no input")
	test.Equal(t, "title", r.Sandboxes.Terminals(at.ID)[0].Command, untilReleased)
	test.OK(t, os.WriteFile(filepath.Join(at.WorkspacePath, "release"), nil, 0o600))
	r.WantStatus(r.Approve(at), run.Completed, "")
	terminalTold(r, "status 3", "finished")
}

func TestACommandThatNoModelCanWaitForIsEndedAtItsTime(t *testing.T) {
	r := newRig(t, mock.Script(), "HECATE_TASK_APPROVAL_POLICIES=")
	r.WantStatus(
		r.Do(run.Spec{Kind: run.Shell, ShellCommand: untilReleased, TimeoutMS: 1}),
		run.StatusFailed,
		"timed out",
	)
}

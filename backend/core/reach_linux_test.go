package core_test

import (
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

func TestARunReadsWhatItsCommandsWroteToTheirHome(t *testing.T) {
	r := newRig(t, terminalScript(
		mock.Shell("echo heron-$((6*7)) > ~/out.log"),
		mock.Call{Name: "read_file", Arguments: `{"path":"~/out.log"}`},
	), shellGate)
	r.WantStatus(r.Approve(r.Do(run.Spec{})), run.Completed, "")
	test.Has(t, r.Model.Latest().Last(), "1\theron-42")
}

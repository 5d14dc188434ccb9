package core_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hecate/backend/core/changes"
	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
	"hecate/backend/testkit/testbed"
)

func (r *rig) wantVerdict(t *testing.T, at run.Run, passedAndStale string) {
	t.Helper()
	r.Changes.ObserveChecks(t.Context(), &at)
	test.Prints(t, "passed and stale", fmt.Sprint(at.Check.Passed, at.Check.Stale), passedAndStale)
}

func TestAnEditOutdatesAVerdictUntilTheCheckRunsAgain(t *testing.T) {
	r := newRig(t, mock.Script(mock.Calls(appendCall("fixed.txt"))), noGates)
	ctx := t.Context()
	r.Write(".gitignore", "*.log\n")
	spec := run.Spec{CheckCommand: "date +%N > report; grep -v broken fixed.txt", WorkspaceMode: run.Persistent}
	at := r.Do(spec)
	edit := func(name, text string) {
		test.OK(t, os.WriteFile(filepath.Join(at.WorkspacePath, name), []byte(text), 0o600))
	}
	edit("build.log", "ignored")
	r.wantVerdict(t, at, "true false")

	edit("fixed.txt", "broken\n")
	r.wantVerdict(t, at, "false true")
	test.Refused(t, test.Err(r.Changes.Apply(ctx, at, r.chosen(at))), fault.Unchecked, "has not judged")
	r.WantStatus(r.Wait(r.Engine.Check(ctx, at, engine.Cause{})), run.StatusFailed, "The check failed (exit 1)")

	edit("fixed.txt", "mended\n")
	again := r.Wait(r.Engine.Check(ctx, at, engine.Cause{}))
	r.WantStatus(again, run.Completed, "")
	test.Prints(t, "model calls", again.ModelCallCount, "0")
	test.Must(r.Changes.Apply(ctx, again, r.chosen(again)))
	test.Prints(t, "the file", r.Read("fixed.txt"), "mended\n")
	r.wantVerdict(t, again, "true false")
	r.wantVerdict(t, at, "false true")
}

func TestTheModelHearsOfARewindThatACheckFollowed(t *testing.T) {
	r := newRig(t, func(q mock.Request) mock.Reply {
		if q.Replies() == 0 || strings.Contains(q.Last(), "used rewind") {
			return mock.Calls(appendCall("fixed.txt"))
		}
		return mock.Reply{Text: "Done."}
	}, noGates)
	ctx := t.Context()
	at := r.Do(run.Spec{CheckCommand: needsFix, CheckRounds: 1})
	test.Must(r.Changes.Rewind(ctx, at, changes.Rewinding{Index: 1}, engine.Cause{}))
	r.wantVerdict(t, at, "false true")
	checked := r.Wait(r.Engine.Check(ctx, at, engine.Cause{}))
	r.wantVerdict(t, checked, "false false")
	r.WantStatus(r.Wait(r.Engine.Resume(ctx, checked, "", engine.Overrides{}, engine.Cause{})), run.Completed, "")
}

func TestAnEditDuringTheCheckIsNotJudged(t *testing.T) {
	r := newRig(t, mock.Script(), noGates)
	task := r.copyOf(run.Spec{CheckCommand: "echo waiting; until test -e edit; do sleep 0.01; done"}, run.FixedFields{})
	at := test.Must(r.Engine.Start(t.Context(), task.ID, engine.Cause{}))
	testbed.Until(
		t,
		r.Store,
		func() int { return len(only[*run.ShellOutput](r.Facts(at))) },
		func(n int) bool { return n > 0 },
	)
	test.OK(t, os.WriteFile(filepath.Join(at.WorkspacePath, "edit"), nil, 0o600))
	r.wantVerdict(t, r.Wait(at, nil), "false true")
}

func TestATaskWithNoCheckCannotBeChecked(t *testing.T) {
	r := newRig(t, mock.Script())
	test.Refused(t, test.Err(r.Engine.Check(t.Context(), r.Do(run.Spec{}), engine.Cause{})), fault.Invalid, "no check")
}

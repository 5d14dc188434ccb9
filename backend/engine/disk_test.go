package engine

import (
	"fmt"
	"os"
	"testing"

	"hecate/backend/fault"
	"hecate/backend/mock"
	"hecate/backend/run"
	"hecate/backend/test"
)

func TestNoNewCopyIsMadePastTheLimitUntilATaskIsDeleted(t *testing.T) {
	r := newRig(t, mock.Script())
	r.copies.limit = int64(unmeasuredCopies * len(r.read("notes.txt")))
	spec := run.Spec{Prompt: "Look.", WorkingDirectory: r.folder, Provider: "mock", Model: "coder"}
	full, next := test.Must(r.CreateTask(spec)), test.Must(r.CreateTask(spec))
	var last run.Run
	for range unmeasuredCopies {
		last = r.rest(r.Start(t.Context(), full.ID, Cause{}))
	}
	if _, err := r.Start(t.Context(), next.ID, Cause{}); !fault.Is(err, fault.Conflict) {
		t.Fatalf("got %v", err)
	}
	r.wants(r.rest(r.Continue(t.Context(), last, "More.", Terms{}, Cause{})), run.Completed, "")
	r.Drain(t.Context())
	test.OK(t, r.DeleteTask(t.Context(), full.ID, true))
	r.wants(r.rest(r.Start(t.Context(), next.ID, Cause{})), run.Completed, "")
}

func TestAStartDoesNotWaitForManyCopiesToBeMeasured(t *testing.T) {
	r := newRig(t, mock.Script())
	r.copies.limit = 1
	for i := range manyCopies + 1 {
		test.OK(t, os.CopyFS(r.workspaces(fmt.Sprint("task_", i, "/run_1")), os.DirFS(r.folder)))
	}
	test.OK(t, r.makeRoom(t.Context(), run.Task{}))
	r.unsaved.Wait()
	if err := r.makeRoom(t.Context(), run.Task{}); !fault.Is(err, fault.Conflict) {
		t.Fatalf("got %v", err)
	}
}

func TestAQATaskKeepsOnlyItsLatestCopy(t *testing.T) {
	r := newRig(t, mock.Script())
	first := r.do(run.Spec{WorkflowMode: run.WorkflowQA})
	second := r.rest(r.Continue(t.Context(), first, "And the tests?", Terms{}, Cause{}))
	if r.wants(second, run.Completed, ""); len(test.Must(os.ReadDir(r.workspaces(first.TaskID)))) != 1 {
		t.Error("the first copy is still there")
	}
}

func TestReclaimFinishesADeletionAndSparesAWorkspaceThatLostItsTask(t *testing.T) {
	r := newRig(t, mock.Script())
	for _, name := range []string{"task_a" + deletedSuffix, "task_b"} {
		test.OK(t, os.MkdirAll(r.workspaces(name), 0o700))
	}
	if left := test.Must(r.Reclaim(t.Context())).Workspaces; len(left) != 1 || left[0].TaskID != "task_b" {
		t.Errorf("got %+v", left)
	}
}

func TestDiskListsTheCopyOfALostTaskAndNotTheSample(t *testing.T) {
	r := newRig(t, team(nil))
	for _, name := range []string{"sample", "task_lost"} {
		test.OK(t, os.MkdirAll(r.workspaces(name), 0o700))
	}
	if got := test.Must(r.Disk(t.Context())).Workspaces; len(got) != 1 || got[0].TaskID != "task_lost" {
		t.Errorf("got %+v", got)
	}
}

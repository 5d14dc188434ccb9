package core_test

import (
	"os"
	"path/filepath"
	"testing"

	"hecate/backend/core/changes"
	"hecate/backend/core/engine"
	"hecate/backend/core/folder"
	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

func TestARewindSparesAGitDirectoryUnderAnotherName(t *testing.T) {
	r := commandRig(t, "echo x > x; git add x; git commit -qm agent; echo y > fixture.git/HEAD")
	r.user(
		"mkdir -p fixture.git/objects fixture.git/refs; touch fixture.git/HEAD fixture.git/objects/o fixture.git/refs/r;" +
			initRepository + "mv .git .store; echo 'gitdir: .store' > .git; git config core.worktree ..",
	)
	done := r.Do(run.Spec{})
	test.Prints(t, "changes", outline(r.changes(done).Files), "modified fixture.git/HEAD, added x")
	r.user("git commit -q --allow-empty -m mine")
	test.Must(r.rewindTo(done, 1, "", changes.RewindOptions{OnConflict: "skip"}))
	test.Prints(
		t,
		"the history",
		r.user("git fsck --no-dangling; git log --format=%s; cat fixture.git/HEAD; ls"),
		"mine\nagent\nstart\na.txt\nfixture.git\nnotes.txt",
	)
}

func TestAnApplyWritesNothingAmongGitsOwnFiles(t *testing.T) {
	r := commandRig(t, "mkdir -p mirror/hooks git~1; echo x > mirror/hooks/update; echo x > git~1/config; echo x > x")
	done := r.isolated(run.Spec{})
	r.user("git init -q --bare mirror")
	for _, path := range []string{"mirror/hooks/update", "git~1/config"} {
		test.Refused(
			t,
			test.Err(r.Changes.Apply(t.Context(), done, r.chosen(done, path, "x"))),
			fault.Conflict,
			path+" is among Git's own files",
		)
	}
	test.Prints(t, "the folder", r.user("ls; test ! -e mirror/hooks/update"), "a.txt\nmirror\nnotes.txt")
}

// A hard link stands in for a disk on which letter case does not count.
func TestARenameThatTheDiskCannotSeeDeletesNothing(t *testing.T) {
	r := commandRig(t, "mv a.txt A.txt")
	done := r.isolated(run.Spec{})
	r.user("ln a.txt A.txt")
	test.Refused(
		t,
		test.Err(r.Changes.Apply(t.Context(), done, r.chosen(done))),
		fault.Conflict,
		"a.txt and A.txt are one name",
	)
	r.user("test -e a.txt; rm A.txt")
	test.Must(r.Changes.Apply(t.Context(), done, r.chosen(done)))
	test.Prints(t, "where it does count", r.user("ls"), "A.txt\nnotes.txt")
}

func TestARenameCountsAsOneFile(t *testing.T) {
	r := commandRig(t, "mv a.txt b.txt")
	r.user(initRepository)
	done := r.isolated(run.Spec{})
	test.Prints(t, "unlanded", r.changes(done).Unlanded, "1")
	test.Refused(t, r.Cleaner.DeleteTask(t.Context(), done.TaskID, false), fault.Unlanded, "1 file ")
	test.Prints(
		t,
		"committed",
		test.Must(
			r.Committer.Commit(t.Context(), done, changes.Committing{Selection: r.chosen(done), Branch: "work"}),
		).Count,
		"1",
	)
	test.Prints(t, "applied", test.Must(r.Changes.Apply(t.Context(), done, r.chosen(done))).Landings[1].Count, "1")
}

func TestTheHistoryOfANewRepositoryIsNotDeletedUnasked(t *testing.T) {
	r := commandRig(t, "mkdir lib; cd lib; echo x > x;"+initRepository+"true")
	done := r.isolated(run.Spec{})
	test.Must(r.Changes.Apply(t.Context(), done, r.chosen(done)))
	test.Refused(t, r.Cleaner.DeleteTask(t.Context(), done.TaskID, false), fault.Unlanded, "lib/.git")
}

func TestAnIgnoredFileIsNewsButOutdatesNoReview(t *testing.T) {
	r := commandRig(t, "echo x > x")
	done := r.isolated(run.Spec{})
	reviewed := r.chosen(done)
	test.OK(t, os.Mkdir(filepath.Join(done.WorkspacePath, "node_modules"), 0o700))
	if r.changes(done).Revision == reviewed.Revision {
		t.Error("the revision stayed the same")
	}
	test.Must(r.Changes.Apply(t.Context(), done, reviewed))
}

func TestWatchingACopyThatNoStepWroteToMakesEditsThereLandable(t *testing.T) {
	r := commandRig(t)
	done := r.isolated(run.Spec{})
	known := test.Must(r.Changes.List(t.Context(), done, "outdated")).Revision
	r.user("echo mine >> " + filepath.Join(done.WorkspacePath, "a.txt"))
	test.Prints(t, "the user's", outline(test.Must(r.Changes.List(t.Context(), done, known)).Own), "modified a.txt")
}

func TestWatchingACopyLeavesAnApprovalWaiting(t *testing.T) {
	t.Parallel()
	r := newRig(t, mock.Script(mock.Calls(mock.Shell("echo x > x"))))
	waiting := r.isolated(run.Spec{})
	test.Must(r.Changes.List(t.Context(), waiting, "outdated"))
	test.Prints(t, "changes", outline(r.changes(r.Approve(waiting)).Files), "added x")
}

func TestAHalfSetUpCopyIsNeverTheBase(t *testing.T) {
	t.Parallel()
	r := newRig(t, mock.Script(mock.Calls(mock.Shell("echo x > x"))), noGates)
	r.chooseForFolder(folder.FolderChoices{SetupCommand: "touch half; exit 3"})
	failed := r.Wait(r.beginCopy(run.Spec{}))
	test.Must(r.Changes.List(t.Context(), failed, "outdated"))
	r.chooseForFolder(folder.FolderChoices{SetupCommand: "touch whole"})
	done := r.Wait(r.Engine.Resume(t.Context(), failed, "", engine.Overrides{}, engine.Cause{}))
	changes := r.changes(done)
	test.Prints(t, "changes", outline(changes.Files)+outline(changes.Own), "added x")
	test.Prints(t, "the set-up's caption", r.setupRows(done)[0].Subject, "touch half; exit 3")
}

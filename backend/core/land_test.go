package core_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hecate/backend/core/changes"
	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/files/checkpoint"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

func (r *rig) chosen(of run.Run, paths ...string) checkpoint.Selection {
	return checkpoint.Selection{Revision: r.changes(of).Revision, Paths: paths}
}

func TestChangesLandInPartsAndTwiceOver(t *testing.T) {
	r := commandRig(
		t,
		"sed -i s/1/one/ a.txt; mkdir -p new/deep; mv notes.txt new/deep/; echo x > brief",
		"",
		"sed -i s/one/uno/ a.txt; rm brief",
	)
	first := r.isolated(run.Spec{})
	r.user("sed -i s/9/nine/ a.txt; echo mine > brief")
	before, stale := r.user(listFiles), r.chosen(first)
	test.Refused(
		t,
		test.Err(r.Changes.Apply(t.Context(), first, stale)),
		fault.Conflict,
		"brief has been changed in your folder too",
	)
	test.Refused(
		t,
		test.Err(r.Changes.Apply(t.Context(), first, r.chosen(first, "../a.txt"))),
		fault.Invalid,
		"not among",
	)
	test.Prints(t, "after the refusals", r.user(listFiles), before)
	changes := test.Must(r.Changes.Apply(t.Context(), first, r.chosen(first, "new/deep/notes.txt")))
	test.Prints(
		t,
		"after one",
		outline(changes.Files),
		"modified a.txt, added brief, renamed notes.txt new/deep/notes.txt applied",
	)
	test.Prints(t, "the folder", r.user("ls; ls new/deep; rm brief"), "a.txt\nbrief\nnew\nnotes.txt")
	test.Prints(t, "unlanded", test.Must(r.Changes.Apply(t.Context(), first, r.chosen(first))).Unlanded, "0")

	second := r.Wait(r.Engine.Continue(t.Context(), first, "More.", engine.Overrides{}, engine.Cause{}))
	test.Prints(
		t,
		"after more work",
		outline(r.changes(second).Files),
		"modified a.txt, deleted brief, renamed notes.txt new/deep/notes.txt applied",
	)
	test.Refused(t, test.Err(r.Changes.Apply(t.Context(), second, stale)), fault.Conflict, "since you reviewed")
	test.Prints(t, "unlanded", test.Must(r.Changes.Apply(t.Context(), second, r.chosen(second))).Unlanded, "0")
	test.Prints(t, "the folder", r.user("ls; sed -n '1p;9p' a.txt"), "a.txt\nnew\nuno\nnine")
}

func TestACommitHoldsTheAgentsChangesAloneAndLeavesTheCheckout(t *testing.T) {
	for _, mode := range []string{run.InPlace, run.Persistent} {
		t.Run(mode, func(t *testing.T) {
			r := commandRig(
				t,
				`sed -i s/1/one/ a.txt; rm gone; echo x > 'r un'; chmod +x 'r un'; ln -s a.txt link; printf 'b\r\n' >> dos.bat; echo x >> untracked`,
			)
			r.user(
				`mkdir app; mv a.txt app; echo '*.bat text eol=crlf' > .gitattributes; echo g > app/gone; printf 'a\r\n' > app/dos.bat;` + initRepository +
					`for hook in reference-transaction post-commit; do printf '#!/bin/sh\ntouch ran\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done`,
			)
			r.Folder = filepath.Join(r.Folder, "app")
			r.user("sed -i s/9/nine/ a.txt; git add a.txt; echo mine > untracked")
			task := test.Must(
				r.Engine.CreateTask(
					run.Spec{
						WorkingDirectory: r.Folder,
						WorkspaceMode:    mode,
						Prompt:           "Tidy up",
						Provider:         "mock",
						Model:            "coder",
					},
				),
			)
			done := r.Wait(r.Engine.Start(t.Context(), task.ID, engine.Cause{}))
			base := r.user("git rev-parse HEAD; git -c core.hooksPath=/dev/null commit -qm later")
			const checkout = "git symbolic-ref HEAD; git rev-parse HEAD; cksum ../.git/index; ls ..;" + listFiles
			before := r.user(checkout)
			commit := func(branch string, paths ...string) (changes.Committed, error) {
				return r.Committer.Commit(
					t.Context(),
					done,
					changes.Committing{Selection: r.chosen(done, paths...), Branch: branch},
				)
			}
			test.Refused(t, test.Err(commit("work")), fault.Conflict, "untracked builds on work of yours")
			test.Refused(t, test.Err(commit("main", "a.txt")), fault.Conflict, "already")
			test.Refused(t, test.Err(commit("a..b", "a.txt")), fault.Invalid, "not a name")
			landing := test.Must(commit("agent/work", "a.txt", "gone", "r un", "link", "dos.bat"))
			test.Prints(t, "the checkout", r.user(checkout), before)
			test.Prints(
				t,
				"the commit",
				r.user("git log -1 --format='%H %P %an %s' agent/work"),
				landing.Commit+" "+base+" Tester Tidy up",
			)
			test.Prints(
				t,
				"its files",
				r.user(
					"git ls-tree --format='%(objectmode) %(path)' agent/work; git show agent/work:./a.txt agent/work:./dos.bat; git fsck --no-dangling",
				),
				"100644 a.txt\n100644 dos.bat\n120000 link\n100755 r un\none\n"+nine[2:]+"a\nb",
			)
			test.Prints(t, "landed", r.changes(done).Files[0].Landed, "committed")
		})
	}
}

func TestASavedPatchGivesTheSameFilesThroughGitApply(t *testing.T) {
	r := commandRig(
		t,
		`printf 'no end' >> a.txt; printf '\0\1\2' > data; printf 'caf\351\n' > '[l] "é"'; mv notes.txt moved.txt; ln -s a.txt link; chmod +x tool; rm gone; : > empty`,
	)
	r.user(`printf '\0old' > data; echo t > tool; echo g > gone`)
	done := r.isolated(run.Spec{})
	patch := filepath.Join(t.TempDir(), "work.patch")
	test.OK(
		t,
		os.WriteFile(
			patch,
			[]byte(strings.ToValidUTF8(test.Must(r.Changes.Patch(t.Context(), done, r.chosen(done))), "?")),
			0o600,
		),
	)
	r.user("git apply " + patch + "; test -x tool; diff -r --no-dereference . " + done.WorkspacePath)
}

func TestUnlandedWorkIsNeverDeletedUnasked(t *testing.T) {
	for says, command := range map[string]string{
		"changes to 1 file": "echo x > x; git add x; git commit -qm x",
		"on side":           "git checkout -qb side; echo x > x; git add x; git commit -qm x; git checkout -q main",
		"on stash":          "echo x >> a.txt; git stash",
		"too large to land": "truncate -s 5G huge",
		"":                  "mkdir node_modules; echo x > node_modules/x",
	} {
		t.Run(says, func(t *testing.T) {
			r := commandRig(t, command)
			r.user(
				"chmod 644 a.txt;" + initRepository + "git checkout -qb mine; git commit -q --allow-empty -m mine; git checkout -q main",
			)
			done := r.isolated(run.Spec{})
			err := r.Cleaner.DeleteTask(t.Context(), done.TaskID, false)
			if says != "" {
				test.Refused(t, err, fault.Unlanded, says)
				test.Must(os.Stat(done.WorkspacePath))
				err = r.Cleaner.DeleteTask(t.Context(), done.TaskID, true)
			}
			test.OK(t, err)
			disk := test.Must(r.Cleaner.Disk(t.Context()))
			test.Prints(t, "disk", []int64{disk.CheckpointBytes, disk.WorkspaceBytes}, "[0 0]")
		})
	}
}

func TestAnEditInAWorkspaceWithNoCheckpointIsNotDeletedUnasked(t *testing.T) {
	r := commandRig(t)
	edited, left := r.isolated(run.Spec{}), r.isolated(run.Spec{})
	r.user("touch -d '1 second' " + filepath.Join(edited.WorkspacePath, "a.txt"))
	test.Refused(t, r.Cleaner.DeleteTask(t.Context(), edited.TaskID, false), fault.Unlanded, "a.txt")
	test.OK(t, r.Cleaner.DeleteTask(t.Context(), left.TaskID, false))
}

func TestDeletingATaskFreesItsCheckpointsAndSparesThoseOfOthers(t *testing.T) {
	r := commandRig(t, "head -c 500000 /dev/urandom > noise")
	kept := r.Do(run.Spec{Kind: run.Shell, ShellCommand: "rm a.txt"})
	done := r.isolated(run.Spec{})
	test.Must(r.Changes.Apply(t.Context(), done, r.chosen(done)))
	before := test.Must(r.Cleaner.Disk(t.Context()))
	test.OK(t, r.Cleaner.DeleteTask(t.Context(), done.TaskID, false))
	after := test.Must(r.Cleaner.Disk(t.Context()))
	if before.WorkspaceBytes < 500_000 || before.CheckpointBytes < 500_000 ||
		after.WorkspaceBytes+after.CheckpointBytes > 5000 {
		t.Errorf("before: %+v\nafter: %+v", before, after)
	}
	test.Must(r.rewindTo(kept, 1, "", changes.RewindOptions{}))
	test.Prints(t, "a.txt", r.Read("a.txt"), nine)
}

func TestCheckpointsLeaveOutHecatesOwnDataAndAreNotTakenUntilNeeded(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	r := newRig(t, mock.Script(mock.Calls(readCall("notes.txt"))), noGates, "HECATE_DATA_DIR="+data)
	r.Folder = filepath.Dir(data)
	r.changes(r.Do(run.Spec{}))
	if _, err := os.Stat(r.Checkpoints.Dir); err == nil {
		t.Error("a run that only read has a checkpoint")
	}
	changes := r.changes(r.Do(run.Spec{Kind: run.Shell, ShellCommand: "echo x > x"}))
	test.Prints(t, "changes", outline(changes.Files)+outline(changes.Own), "added x")
	test.Prints(t, "small", test.Must(r.Cleaner.Disk(t.Context())).CheckpointBytes < 5000, "true")
}

package core_test

import (
	"testing"

	"hecate/backend/core/changes"
	"hecate/backend/core/run"
	"hecate/backend/files/checkpoint"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/test"
)

func TestAppliedIsComparedWithTheUsersFolder(t *testing.T) {
	const applied, not = "modified a.txt applied, added new applied", "modified a.txt, added new"
	for name, c := range map[string]struct{ before, after, want string }{
		"discarded":             {"", "git checkout -q .; git clean -qf", not},
		"stashed":               {"", "git stash -qu", not},
		"discarded, and edited": {"", "git checkout -q .; git clean -qf; sed -i s/9/nine/ a.txt", not},
		"discarded with theirs": {"sed -i s/2/two/ a.txt", "git checkout -q .; git clean -qf", not},
		"one file discarded":    {"", "rm new", "modified a.txt applied, added new"},
		"committed, and reset":  {"", "git add -A; git commit -qm x; git reset -q --hard HEAD~", not},
		"edited further":        {"", "sed -i s/one/uno/ a.txt; echo more >> new", applied},
		"committed":             {"", "git add -A; git commit -qm x", applied},
		"committed elsewhere":   {"", "git checkout -qb side; git add -A; git commit -qm x; git checkout -q main", applied},
	} {
		t.Run(name, func(t *testing.T) {
			r := commandRig(t, "sed -i s/1/one/ a.txt; echo x > new")
			r.user(initRepository + c.before)
			done := r.isolated(run.Spec{})
			test.Must(r.Changes.Apply(t.Context(), done, r.chosen(done)))
			r.user(c.after)
			test.Prints(t, "the changes", outline(r.changes(done).Files), c.want)
			if test.Must(r.Changes.StillApplied(t.Context(), done)) != (c.want != not) {
				t.Error("StillApplied disagrees")
			}
			if c.want != applied {
				test.Refused(t, r.Cleaner.DeleteTask(t.Context(), done.TaskID, false), fault.Unlanded, "nowhere else")
				r.user(c.before)
				test.Must(r.Changes.Apply(t.Context(), done, r.chosen(done)))
				test.Prints(t, "applied again", r.user("head -1 a.txt; cat new"), "one\nx")
			}
			test.OK(t, r.Cleaner.DeleteTask(t.Context(), done.TaskID, false))
		})
	}
}

func TestCommittedIsComparedWithTheUsersRepository(t *testing.T) {
	for after, want := range map[string]string{
		"git branch -qD work":  "",
		"git branch -m work x": "committed",
		"git merge -q --squash work; git commit -qm squashed; git branch -qD work": "committed",
	} {
		t.Run(after, func(t *testing.T) {
			r := commandRig(t, "sed -i s/1/one/ a.txt")
			r.user("mkdir app; mv a.txt app;" + initRepository)
			r.Folder += "/app"
			done := r.isolated(run.Spec{})
			test.Must(
				r.Committer.Commit(t.Context(), done, changes.Committing{Selection: r.chosen(done), Branch: "work"}),
			)
			r.user(after)
			test.Prints(t, after, r.changes(done).Files[0].Landed, want)
		})
	}
}

func TestLargeFilesInACopyAreLanded(t *testing.T) {
	r := commandRig(t, "echo more >> edited; echo more >> both; rm gone; truncate -s 9M new")
	r.Checkpoints.Limits.FileBytes = 8 << 20
	r.user("truncate -s 9M edited both untouched; truncate -s 10M gone")
	done := r.isolated(run.Spec{})
	r.user("echo mine >> both")
	test.Prints(
		t,
		"the changes",
		outline(r.changes(done).Files),
		"modified both, modified edited, deleted gone, added new",
	)
	test.Refused(
		t,
		test.Err(r.Changes.Apply(t.Context(), done, r.chosen(done))),
		fault.Conflict,
		"both has been changed in your folder too",
	)
	changes := test.Must(r.Changes.Apply(t.Context(), done, r.chosen(done, "edited", "gone", "new")))
	test.Prints(
		t,
		"after",
		outline(changes.Files),
		"modified both, modified edited applied, deleted gone applied, added new applied",
	)
	r.user("diff -r -x both . " + done.WorkspacePath)
	test.Must(r.Changes.FileDiff(t.Context(), done, "both", false))
	if disk := test.Must(r.Cleaner.Reclaim(t.Context())); disk.Checkpoints[0].Damaged {
		t.Error("a file that was only hashed passes for damage")
	}
}

func TestAnApplyNeverLeavesOutWhatACommandChanged(t *testing.T) {
	for name, command := range map[string]string{"a copy": "touch 1 2 3 4 5 6 7 8 9", "a file": "truncate -s 5G far"} {
		t.Run(name, func(t *testing.T) {
			r := commandRig(t, "echo x > x", command)
			r.Checkpoints.Limits.Entries = 8
			done := r.isolated(run.Spec{})
			_, err := r.Changes.Apply(t.Context(), done, checkpoint.Selection{Revision: r.changes(done).Revision})
			test.Refused(t, err, fault.Conflict, "not all of the work")
			test.Must(r.Changes.Apply(t.Context(), done, r.chosen(done, "x")))
			test.Prints(t, name, r.Read("x"), "x\n")
		})
	}
}

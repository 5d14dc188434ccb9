package core_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"hecate/backend/core/changes"
	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/test"
)

// commit lands on the branch "work".
func (r *rig) commit(of run.Run, to changes.Committing) (changes.Committed, error) {
	to.Revision, to.Branch = r.changes(of).Revision, "work"
	return r.Committer.Commit(r.T.Context(), of, to)
}

func (r *rig) more(after run.Run) run.Run {
	return r.Wait(r.Engine.Continue(r.T.Context(), after, "More.", engine.Overrides{}, engine.Cause{}))
}

// subjects lists the commits of the branch "work", newest first.
func (r *rig) subjects() string {
	return strings.ReplaceAll(r.user("git log --format=%s work --"), "\n", ", ")
}

func hook(name, script string) string {
	return "printf '#!/bin/sh\\n%s\\n' '" + script + "' > .git/hooks/" + name + "; chmod +x .git/hooks/" + name + ";"
}

func TestTheAgentsCommitsAreKeptAndLaterOnesAdded(t *testing.T) {
	r := commandRig(t,
		"sed -i s/1/one/ a.txt; git commit -qam fix; echo t > t; git add t; git commit -qm test; echo x > x", "",
		"git add x; git commit -qm again; git rm -q t; git commit -qm review", "",
		"git checkout -q HEAD~4 -- a.txt")
	r.user(initRepository)
	done := r.isolated(run.Spec{})
	plan := test.Must(r.Committer.Plan(t.Context(), done, ""))
	test.Prints(t, "the plan", plan, "{hecate/do-work false Do the work\n\n- fix\n- test [fix test] false }")
	test.Prints(t, "commits", test.Must(r.commit(done, changes.Committing{})).Commits, "3")
	test.Prints(t, "the branch", r.subjects(), "Update x, test, fix, start")
	test.Prints(t, "their ids", r.user("git rev-parse work~"), r.user("git -C "+done.WorkspacePath+" rev-parse HEAD"))
	test.Refused(t, test.Err(r.commit(done, changes.Committing{})), fault.Conflict, "nothing new")

	done = r.more(done)
	plan = test.Must(r.Committer.Plan(t.Context(), done, ""))
	test.Prints(t, "the next plan", []any{plan.Branch, plan.Exists}, "[work true]")
	test.Must(r.commit(done, changes.Committing{}))
	test.Prints(t, "later", r.subjects(), "review, Update x, test, fix, start")

	done = r.more(done)
	test.Must(r.commit(done, changes.Committing{Message: "Take the fix back"}))
	test.Prints(t, "in the end", r.user("git diff --name-status main work; git fsck --no-dangling"), "A\tx")
	test.OK(t, r.Cleaner.DeleteTask(t.Context(), done.TaskID, false))
}

func TestTheUsersUncommittedWorkIsInNoKeptCommit(t *testing.T) {
	for _, c := range []struct{ mode, folder string }{{run.InPlace, ""}, {run.Persistent, ""}, {run.Persistent, "app"}} {
		t.Run(c.mode+c.folder, func(t *testing.T) {
			r := commandRig(t, "sed -i s/1/one/ a.txt; git add -A; git commit -qm first; "+
				"sed -i s/2/two/ a.txt; git commit -qam second")
			r.user("mkdir app; cp a.txt notes.txt app;" + initRepository)
			r.Folder = filepath.Join(r.Folder, c.folder)
			r.user("sed -i s/9/mine/ a.txt; echo mine > untracked; echo mine >> notes.txt")
			done := r.isolated(run.Spec{WorkspaceMode: c.mode})
			test.Must(r.commit(done, changes.Committing{}))
			test.Prints(t, "the branch", r.subjects(), "second, first, start")
			test.Prints(t, "the lines", r.user("git log -p -U0 --format= work~2..work | grep '^[-+][^-+]'"),
				"-2\n+two\n-1\n+one")
		})
	}
}

func TestALandingNeverReplacesCommitsThatItDidNotMake(t *testing.T) {
	r := commandRig(t, "sed -i s/1/one/ a.txt", "", "sed -i s/one/uno/ a.txt", "", "sed -i s/3/three/ a.txt", "",
		"sed -i s/9/nueve/ a.txt")
	r.user(initRepository)
	done := r.isolated(run.Spec{})
	test.Must(r.commit(done, changes.Committing{}))
	r.user("git checkout -q work; sed -i s/9/nine/ a.txt; git commit -qam mine")
	done = r.more(done)
	test.Refused(t, test.Err(r.commit(done, changes.Committing{})), fault.Conflict, "is checked out")
	plan := test.Must(r.Committer.Plan(t.Context(), done, ""))
	test.Prints(
		t,
		"the plan",
		[]any{plan.Branch, strings.Contains(plan.Problem, "checked out")},
		"[hecate/do-work true]",
	)
	r.user("git checkout -q main")
	test.Must(r.commit(done, changes.Committing{Message: "second"}))
	done = r.more(done)
	test.Must(r.commit(done, changes.Committing{Message: "third"}))
	test.Prints(t, "the branch", r.subjects(), "third, second, mine, Do the work, start")
	test.Prints(t, "the file", r.user("git show work:a.txt | grep '[a-z]'"), "uno\nthree\nnine")

	done = r.more(done)
	test.Refused(t, test.Err(r.commit(done, changes.Committing{})), fault.Conflict, "changed on the branch too")
	r.user("git branch -f work main")
	test.Refused(t, test.Err(r.commit(done, changes.Committing{})), fault.Conflict, "no longer holds")
}

func TestCommitHooksRunInTheSandbox(t *testing.T) {
	r := commandRig(t, "echo bad > new", "", "echo good > new", "", "echo better > new")
	outside := filepath.Join(t.TempDir(), "ran")
	r.user(initRepository +
		hook(
			"pre-commit",
			"touch "+outside+"; ! grep -H bad new || exit 1; tr a-z A-Z < new > n; mv n new; git add new",
		) +
		hook("commit-msg", `echo "Branch: $(git branch --show-current)" >> "$1"`))
	done := r.isolated(run.Spec{})
	_, err := r.commit(done, changes.Committing{})
	test.Refused(t, err, fault.HookFailed, "hooks failed")
	test.Prints(t, "the output", strings.Contains(fault.Of(err).Output, "new:bad"), "true")
	r.user("! git rev-parse -q --verify work")
	test.Must(r.commit(done, changes.Committing{SkipHooks: true}))

	for _, want := range []string{"GOOD", "BETTER"} {
		done = r.more(done)
		landing := test.Must(r.commit(done, changes.Committing{Message: "#1 Mend"}))
		test.Prints(t, "what they changed", landing.ChangedByHooks, "[new]")
		test.Prints(t, "the commit", r.user("git show work:new; git log -1 --format=%B work; git status --porcelain"),
			want+"\n#1 Mend\nBranch: work")
	}
	if _, err := os.Stat(outside); err == nil {
		t.Error("a hook wrote outside the sandbox")
	}
}

func TestTheCheckJudgesExactlyWhatIsCommitted(t *testing.T) {
	r := commandRig(t, "echo '. ./helper' > main", "", "echo 'cat node_modules/dep' > main")
	r.user("echo node_modules > .gitignore; mkdir node_modules; echo x > node_modules/dep;" + initRepository +
		"echo true > helper")
	done := r.isolated(run.Spec{CheckCommand: "sh -e main"})
	r.WantStatus(done, run.Completed, "")
	_, err := r.commit(done, changes.Committing{})
	test.Refused(t, err, fault.Unchecked, "the check failed on a clean checkout")
	test.Prints(t, "the output", strings.Contains(fault.Of(err).Output, "helper"), "true")
	r.user("! git rev-parse -q --verify work")

	anyway := changes.Committing{}
	anyway.AllowUnchecked = true
	test.Prints(t, "checked", test.Must(r.commit(done, anyway)).Checked, "false")
	test.Prints(t, "checked later", test.Must(r.commit(r.more(done), changes.Committing{})).Checked, "true")
	test.Prints(t, "the copies", len(test.Must(os.ReadDir(filepath.Dir(done.WorkspacePath)))), "1")
}

func TestABranchThatMovesDuringTheCheckIsLeftAlone(t *testing.T) {
	r := commandRig(t, "echo x > x")
	r.user(initRepository)
	done := r.isolated(run.Spec{CheckCommand: `[ "$(git branch --show-current)" = main ] || ` +
		"{ touch began; until [ -e go ]; do sleep 0.05; done; }"})
	failed, to := make(chan error, 1), changes.Committing{Selection: r.chosen(done), Branch: "work"}
	go func() { failed <- test.Err(r.Committer.Commit(t.Context(), done, to)) }()
	checkout := filepath.Join(filepath.Dir(done.WorkspacePath), "commit")
	r.user("timeout 60 sh -c 'until [ -e " + checkout + "/began ]; do sleep 0.05; done'")
	test.Refused(t, test.Err(r.commit(done, changes.Committing{})), fault.Conflict, "being committed")
	test.Refused(t, r.Cleaner.DeleteTask(t.Context(), done.TaskID, true), fault.Conflict, "at work")
	r.user("git branch work; touch " + checkout + "/go")
	test.Refused(t, <-failed, fault.Conflict, "could not be written")
	test.Prints(t, "the branch", r.subjects(), "start")
	test.Prints(t, "unlanded", r.changes(done).Unlanded, "1")
}

func TestLFSFilesAreCommittedWithTheirObjects(t *testing.T) {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("needs Git LFS")
	}
	r := commandRig(t, "echo one > kept.bin; git add kept.bin; git commit -qm kept; echo two > kept.bin; "+
		"echo more >> old.bin; truncate -s 9M large.bin")
	r.Checkpoints.Limits.FileBytes = 8 << 20
	r.user("git init -q -b main; git lfs install --local; git lfs track '*.bin'; echo old > old.bin;" + initRepository)
	done := r.isolated(run.Spec{CheckCommand: "grep two kept.bin"})
	test.Must(r.commit(done, changes.Committing{}))
	test.Prints(t, "the files",
		r.user("git checkout -q work~; cat kept.bin; git checkout -q work; git lfs fsck; cat kept.bin old.bin; "+
			"wc -c < large.bin; git cat-file -s work:large.bin; git status --porcelain"),
		"one\nGit LFS fsck OK\ntwo\nold\nmore\n9437184\n132")
}

func TestASubmodulesPointerIsCommittedWithItsCommits(t *testing.T) {
	r := commandRig(t, "echo two > lib/x", "", "git -C lib commit -qam inner")
	r.user("mkdir lib; cd lib; echo one > x;" + initRepository + "cd ..; git init -q -b main;" +
		"git submodule -q add ./lib lib; git submodule -q absorbgitdirs;" + initRepository)
	done := r.isolated(run.Spec{CheckCommand: "grep two lib/x"})
	test.Refused(t, test.Err(r.commit(done, changes.Committing{})), fault.Conflict, "not committed in the submodule")
	test.Must(r.commit(r.more(done), changes.Committing{}))
	test.Prints(t, "the checkout", r.user("git status --porcelain; cat lib/x"), "one")
	test.Prints(t, "the submodule",
		r.user("git -C lib gc -q --prune=now; git checkout -q --recurse-submodules work; cat lib/x"), "two")
}

func TestABranchFollowsAnUpdateOfTheCopy(t *testing.T) {
	r := commandRig(
		t,
		"sed -i s/1/one/ a.txt; git commit -qam first",
		"",
		"sed -i s/3/three/ a.txt; git commit -qam second",
	)
	r.user(initRepository + "echo mine >> notes.txt")
	done := r.isolated(run.Spec{})
	test.Must(r.commit(done, changes.Committing{}))
	r.user("git checkout -q .; sed -i s/9/nine/ a.txt; git commit -qam later")
	test.Must(r.Changes.Update(t.Context(), done, changes.Updating{Revision: r.changes(done).Revision}))
	test.Must(r.commit(r.more(done), changes.Committing{}))
	test.Prints(
		t,
		"the branch",
		r.user("git log --first-parent --format=%s work; git merge-base --is-ancestor main work"),
		"Merge the commits that the work now builds on\nsecond\nfirst\nstart",
	)
	test.Prints(
		t,
		"the file",
		r.user("git show work:a.txt | grep '[a-z]'; git log work -- notes.txt | grep -c ^commit"),
		"one\nthree\nnine\n1",
	)
}

func TestWorkThatTheUserDiscardedBeforeAnUpdateIsInNoKeptCommit(t *testing.T) {
	r := commandRig(t, "sed -i s/1/one/ a.txt; echo x > x; git add -A; git commit -qm first")
	r.user(initRepository + "sed -i s/9/mine/ a.txt")
	done := r.isolated(run.Spec{})
	r.user("git checkout -q .")
	test.Must(r.Changes.Update(t.Context(), done, changes.Updating{Revision: r.changes(done).Revision}))
	test.Must(r.commit(done, changes.Committing{}))
	test.Prints(t, "the branch", r.subjects(), "Update a.txt, first, start")
	test.Prints(t, "the lines", r.user("git log -p -U0 --format= main..work | grep '^[-+][^-+]'"), "-1\n+one\n+x")
}

func TestEveryLandedCommitIsSignedIfTheUserSigns(t *testing.T) {
	r := commandRig(t, "echo x > x; git add x; git commit -q --no-gpg-sign -m unsigned; echo y > y")
	key := filepath.Join(t.TempDir(), "key")
	r.user("mkdir app; mv a.txt app;" + initRepository + hook("commit-msg", `echo Seen >> "$1"`) + "k=" + key + `
		ssh-keygen -qt ed25519 -N '' -f $k; echo "tester@example.com $(cat $k.pub)" > $k.allowed
		git config gpg.ssh.allowedSignersFile $k.allowed; git config gpg.format ssh
		git config user.signingKey $k; git config commit.gpgSign true`)
	r.Folder += "/app"
	test.Must(r.commit(r.isolated(run.Spec{CheckCommand: "test -e a.txt -a -e y"}), changes.Committing{}))
	test.Prints(t, "the commits", r.user("git log --format='%G? %s' main..work"), "G Update y Seen\nG unsigned")
}

func TestTheFirstCommitOfARepositoryMeetsItsHooks(t *testing.T) {
	r := commandRig(t, "echo x > x")
	r.user("git init -q -b main;" + hook("commit-msg", `echo Seen >> "$1"`))
	test.Must(r.commit(r.isolated(run.Spec{CheckCommand: "cat x"}), changes.Committing{}))
	test.Prints(t, "the branch", r.user("git log --name-only --format=%s work"), "Do the work Seen\n\nx")
}

func TestACancelledCommitEndsItsCheckAndMakesNoBranch(t *testing.T) {
	r := commandRig(t, "echo x > x")
	r.user(initRepository)
	done := r.isolated(
		run.Spec{CheckCommand: `[ "$(git branch --show-current)" = main ] || { touch began; sleep 600; }`},
	)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	failed, to := make(chan error, 1), changes.Committing{Selection: r.chosen(done), Branch: "work"}
	go func() { failed <- test.Err(r.Committer.Commit(ctx, done, to)) }()
	checkout := filepath.Join(filepath.Dir(done.WorkspacePath), "commit")
	r.user("timeout 60 sh -c 'until [ -e " + checkout + "/began ]; do sleep 0.05; done'")
	cancel()
	test.Prints(t, "the error", <-failed, "context canceled")
	r.user("test ! -e " + checkout + "; ! git rev-parse -q --verify work")
}

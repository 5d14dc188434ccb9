package checkpoint

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"hecate/backend/testkit/test"
)

// Every Git directory as Git itself tells it, and whether it is sound.
const describeRepositories = `export GIT_OPTIONAL_LOCKS=0
for head in $(find . -name HEAD -not -path '*/logs/*' -not -path '*/refs/*' | sort); do
	export GIT_DIR=${head%/HEAD}; echo "$GIT_DIR"; cat "$head"
	git --work-tree=. for-each-ref refs/heads refs/tags refs/stash; git --work-tree=. ls-files -s
	git --work-tree=. fsck --no-dangling --no-progress 2>&1
done; true`

func (r *shellRig) everything() map[string]string {
	state := r.describeFolder()
	maps.DeleteFunc(state, func(at, _ string) bool { return strings.Contains(at, ".git/") })
	state["repositories"] = r.user(describeRepositories)
	return state
}

func (r *shellRig) wantsEverything(what string, want map[string]string) {
	r.t.Helper()
	got := r.everything()
	for _, side := range []map[string]string{got, want} {
		for at := range side {
			if got[at] != want[at] {
				r.t.Fatalf("%s, %s is\n%.3000s\nand not\n%.3000s", what, at, got[at], want[at])
			}
		}
	}
}

const (
	withNested    = startRepository + "git clone -q . nested\n"
	withSubmodule = startRepository + `git clone -q . notes/lib; git -c protocol.file.allow=always submodule -q add "$PWD/notes/lib" lib
git commit -qm lib; git -C lib checkout -q HEAD~
`
)

func TestOtherRepositoriesNeedNoQuestionAndRewindToEveryStep(t *testing.T) {
	const commit = "echo more >> a; git add a; git commit -qm more"
	for name, c := range map[string]struct {
		setup string
		steps []string
	}{
		"a new project":     {"echo one > a", []string{"git init -q", commit, "git checkout -qb topic; " + commit}},
		"a clone":           {startRepository, []string{"git clone -q . own", "cd own; " + commit + "; git gc -q"}},
		"an ignored clone":  {startRepository, []string{"git clone -q . notes/own", "git clone -q --bare . notes/b.git"}},
		"a nested one":      {withNested, []string{"cd nested; " + commit, "git -C nested reset -q --hard HEAD~2", "rm -rf nested"}},
		"a bare one":        {startRepository + "git init -q --bare b.git", []string{"git push -q b.git main", "rm -rf b.git"}},
		"a submodule":       {withSubmodule, []string{"git submodule -q update", "cd lib; git checkout -qb fix; " + commit}},
		"a worktree":        {startRepository, []string{"git worktree add -q own", "cd own; " + commit}},
		"the user's second": {startRepository + "git worktree add -q theirs", []string{"git -C theirs checkout -q --detach HEAD~"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newShellRig(t, true, c.setup)
			var marks []int64
			var states []map[string]string
			for _, script := range c.steps {
				marks, states = append(marks, r.Sequence), append(states, r.everything())
				end := r.Recorder(r.location).Guard(script, true)
				step := r.open()
				test.Equal(t, script, r.exec("set -e; "+script+"; echo ok"), "ok\n")
				test.Prints(t, "not covered", r.close(step).Detail.Missed, "[]")
				test.Prints(t, "refused", end(), "[]")
				r.user("for g in $(find . -name .git); do touch ${g%.git}a; git -C ${g%.git} status; done")
			}
			last := r.everything()
			for i, mark := range marks {
				before := r.Sequence
				test.OK(t, r.reverse(r.Since(mark), ""))
				r.wantsEverything(fmt.Sprint("before step ", i), states[i])
				test.OK(t, r.reverse(r.Since(before), ""))
				r.wantsEverything(fmt.Sprint("after undoing the rewind to step ", i), last)
			}
		})
	}
}

func TestARepositoryThatTheAgentMadeIsRemovedAfterARestart(t *testing.T) {
	r := newShellRig(t, true, "echo one > a")
	want := r.everything()
	r.agent("git init -q; git add a")
	test.OK(t, r.box.Close())
	r.Close()
	r.restart(r.Dir)
	r.startBox()
	test.Prints(t, "timeline", r.agent("git commit -qm first").GitNames(), "[the repository]")
	preview := r.preview(r.Steps, "")
	test.Prints(t, "preview", fmt.Sprint(preview.Git, preview.Files), "[The repository is removed.] []")
	test.OK(t, r.reverse(r.Steps, ""))
	r.wantsEverything("after the rewind", want)
}

func TestARepositoryThatTheUserHasWorkedInIsNeverRemoved(t *testing.T) {
	for _, work := range []string{"git tag theirs", "git commit -q --allow-empty -m theirs", "git remote add origin ../o"} {
		r := newShellRig(t, true, "echo one > a")
		r.agent("git init -q; git add a; git commit -qm first; echo new > b")
		r.user(work)
		want := r.user(describeRepositories + "; cat .git/config")
		if r.reverse(r.Steps, "") == nil {
			t.Errorf("after %s, the rewind saw no conflict", work)
		}
		test.OK(t, r.reverse(r.Steps, Overwrite))
		test.Equal(t, work, r.user("test ! -e b || exit; "+describeRepositories+"; cat .git/config"), want)
	}
}

func TestARewindSparesWhatTheUserDidInANestedRepository(t *testing.T) {
	r := newShellRig(t, true, withNested)
	r.agent("cd nested; echo agent > a; git commit -qam agent")
	r.user("git -C nested branch kept")
	test.OK(t, r.reverse(r.Steps, ""))
	test.Prints(
		t,
		"branches",
		r.user("cd nested; git log -1 --format=%s main; git show kept:a; git status -s"),
		"second\nagent",
	)

	mark := r.Sequence
	r.agent("cd nested; echo agent > a; git commit -qam again")
	r.user("git -C nested commit -q --allow-empty -m theirs")
	test.Prints(
		t,
		"conflicts",
		r.preview(r.Since(mark), "").Conflicts,
		"[{the repository in nested has been changed by someone else since}]",
	)
	test.OK(t, r.reverse(r.Since(mark), Skip))
	test.Prints(t, "history", r.user("git -C nested log -2 --format=%s"), "theirs\nagain")
}

func TestLookingAtANestedRepositoryChangesNothingToRewind(t *testing.T) {
	r := newShellRig(t, true, withNested)
	r.agent("cd nested; touch -d yesterday a; git status; git fetch -q; echo agent > ../a")
	r.user("cd nested; echo theirs > a; git commit -qam theirs; git fetch -q origin main:other")
	test.OK(t, r.reverse(r.Steps, ""))
	test.Prints(t, "files", r.user("cat a nested/a; git -C nested status -s"), "two\ntheirs")
}

func TestAWorktreeThatTheUserHasCommittedInStaysUsable(t *testing.T) {
	r := newShellRig(t, true, withSubmodule)
	r.agent("git submodule -q update; git worktree add -q own")
	r.user("git -C own commit -q --allow-empty -m theirs")
	test.Prints(t, "preview", r.preview(r.Steps, Skip).Git, "[The submodule lib goes back to where it stood.]")
	test.OK(t, r.reverse(r.Steps, Skip))
	test.Prints(t, "commits", r.user("git -C own log -1 --format=%s; git -C lib log -1 --format=%s"), "theirs\nfirst")
}

func TestOtherRepositoriesRewindAfterTheUserHasPrunedThem(t *testing.T) {
	const commit = "echo more >> a; git commit -qam more; "
	const prune = "git reflog expire --expire=now HEAD $(git for-each-ref --format='%(refname)' refs/heads); git gc -q --prune=now"
	for name, c := range map[string]struct{ setup, dir, agent string }{
		"a stash":           {withNested + "cd nested; echo 1 > a; git stash -q; echo 2 > a; git stash -q", "nested", "git stash clear"},
		"a dropped commit":  {withSubmodule + "cd lib; " + commit, "lib", "git reset -q --hard HEAD~"},
		"a staged file":     {withNested + "cd nested; echo staged > a; git add a", "nested", "git reset -q --hard"},
		"a packed branch":   {withNested + "cd nested; git gc -q", "nested", commit + "git tag -am new new; git branch x/y"},
		"a deleted branch":  {withNested + "cd nested; git switch -qc b; " + commit + "git switch -q main; git gc -q", "nested", "git branch -qD b"},
		"the agent's prune": {withNested + "cd nested; " + commit, "nested", "git reset -q --hard HEAD~; " + prune},
		"a worktree":        {startRepository + "git worktree add -q theirs", "theirs", commit},
	} {
		for how, user := range map[string]string{"gc": "git gc -q", "prune": prune} {
			t.Run(name+" "+how, func(t *testing.T) {
				t.Parallel()
				r := newShellRig(t, true, c.setup)
				state := func() string {
					return r.user("cd " + c.dir + "; cat a; git show :a; git stash list -p; " +
						"git log --format='%H' HEAD --branches --tags; git for-each-ref refs/heads refs/tags; " +
						"git fsck --no-dangling --no-progress 2>&1")
				}
				first := state()
				r.agent("cd " + c.dir + "; " + c.agent)
				last, mark := state(), r.Sequence
				r.user("cd " + c.dir + "; " + user)
				test.OK(t, r.reverse(r.Steps, ""))
				test.Equal(t, "after the rewind", state(), first)
				r.user("cd " + c.dir + "; " + user)
				test.OK(t, r.reverse(r.Since(mark), ""))
				test.Equal(t, "after undoing it", state(), last)
			})
		}
	}
}

func TestARewindNeverPointsARefAtWhatIsGone(t *testing.T) {
	r := newShellRig(t, true, withNested+"cd nested; git commit -q --allow-empty -m own; git branch twin")
	r.agent("git -C nested reset -q --hard HEAD~")
	r.user("cd nested; git branch -qD twin; git reflog expire --expire=now --all; git gc -q --prune=now")
	test.OK(t, r.reverse(r.Steps, Overwrite))
	test.Prints(t, "kept", r.user("cd nested; git fsck --no-dangling 2>&1; git log -1 --format=%s"), "own")

	r.user("cd nested; git branch parent; git commit -q --allow-empty -m child")
	mark := r.Sequence
	r.agent("git -C nested reset -q --hard HEAD~2")
	r.user("cd nested; git branch -qD parent; git reflog expire --expire=now --all; git gc -q --prune=now")
	test.Prints(t, "conflicts", r.preview(r.Since(mark), Overwrite).Conflicts,
		"[{the repository in nested was at something that Git has since removed}]")
	test.OK(t, r.reverse(r.Since(mark), Overwrite))
	test.Prints(t, "sound", r.user("cd nested; git fsck --no-dangling 2>&1; git log -1 --format=%s"), "second")
}

func TestARepositoryThatStaysKeepsItsFiles(t *testing.T) {
	for _, agent := range []string{"git worktree add -q own", "git clone -q . own", "mv nested own"} {
		for _, user := range []string{"echo theirs > new", "echo theirs > a", "git commit -q --allow-empty -m theirs"} {
			r := newShellRig(t, true, withNested)
			r.agent(agent)
			const state = "; cat a; ls; git status -sb; git log --format=%s"
			want := r.user("cd own; " + user + state)
			if r.reverse(r.Steps, "") == nil {
				t.Errorf("after %s and %s, the rewind saw no conflict", agent, user)
			}
			test.OK(t, r.reverse(r.Steps, Skip))
			test.Equal(t, agent+" and "+user, r.user("cd own"+state), want)
			test.Prints(t, "the other", r.user("git -C nested status -s; cat nested/a"), "two")
		}
	}
}

func TestAPackedBranchGoesBackThoughTheUserPacksItDuringTheStep(t *testing.T) {
	r := newShellRig(t, true, withNested+"git -C nested pack-refs --all")
	step := r.open()
	r.exec("git -C nested commit -q --allow-empty -m agent")
	r.user("git -C nested pack-refs --all")
	r.close(step)
	test.OK(t, r.reverse(r.Steps, ""))
	test.Prints(t, "branch", r.user("git -C nested log -1 --format=%s"), "second")
}

package checkpoint

import (
	"strings"
	"testing"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/testkit/test"
)

const ignoredFiles = startRepository + `mkdir -p notes/deep build env/bin target node_modules/x .venv/bin
for f in dev.db notes/1 notes/2 notes/3 notes/4 notes/deep/plan build/thesis.tex env/bin/keys target/list; do echo "precious $f" > $f; done
ln -s 1 notes/link; echo home > env/pyvenv.cfg; echo mine > env/secrets; head -c 3000 /dev/zero > large
echo again > node_modules/x/index.js; echo home > .venv/pyvenv.cfg; echo again > .venv/bin/python
`

func paths(deltas []run.Delta) (list []string) {
	for _, d := range deltas {
		list = append(list, d.Path)
	}
	return list
}

func TestIgnoredAndLargeFilesComeBackButNotWhatAToolMakes(t *testing.T) {
	for _, harm := range []string{"git clean -fdx", "rm -r notes; mv build notes; echo >> large; : > dev.db; chmod 0 target/list; rm -r node_modules .venv"} {
		bothWays(t, ignoredFiles, func(t *testing.T, r *shellRig) {
			r.Limits.FileBytes = 1000
			want := r.state()
			changed := r.agent(harm)
			test.Prints(t, "not covered", changed.Detail.Missed, "[{.venv ignored true} {node_modules ignored true}]")
			test.OK(t, r.reverse(r.Steps, ""))
			r.user(
				"mkdir -p node_modules/x .venv/bin; echo again > node_modules/x/index.js; echo home > .venv/pyvenv.cfg; echo again > .venv/bin/python",
			)
			r.wants("after "+harm, want)
		})
	}
}

func TestIgnoredFilesThatACommandMakesAreNeitherReviewedNorLanded(t *testing.T) {
	bothWays(t, startRepository, func(t *testing.T, r *shellRig) {
		start := r.state()
		review := func() (review *Review) {
			test.OK(t, r.With(t.Context(), r.location, func(f *Files) (err error) {
				review, err = f.Review(t.Context(), &r.Ledger)
				return err
			}))
			return review
		}
		changed := r.agent("echo x > run.log; mkdir build; echo x > build/out; echo agent > a")
		test.Prints(t, "the step", []any{changed.Count, changed.StepFiles().Saved}, "[1 2]")
		mark := r.Sequence
		test.OK(t, r.reverse(r.Steps, ""))
		r.wants("after the rewind", start)
		test.OK(t, r.reverse(r.Since(mark), ""))
		test.Prints(t, "the review", []any{paths(review().work), review().Unlandable, r.text("run.log")},
			"[[a] [] x\n]")
	})
}

func TestACrashInMidCommandLosesNothing(t *testing.T) {
	bothWays(t, ignoredFiles+"git branch old", func(t *testing.T, r *shellRig) {
		want := r.state()
		r.open()
		r.exec("rm -r notes dev.db; echo agent > a; git branch -D old")
		r.Close()
		r.restart(r.Dir)
		r.CheckpointState.OpenedAt = time.Now()
		r.note(r.Recover(t.Context(), r.location, r.CheckpointState))
		test.OK(t, r.reverse(r.Steps, r.conflictMode()))
		r.wants("after the rewind", want)
	})
}

func TestWithNoBrokerAStepIsNotCoveredIfSomethingCannotBeSaved(t *testing.T) {
	r := newShellRig(t, false, ignoredFiles)
	for limit, covered := range map[int64]bool{3000: true, 2999: false} {
		r.restart(r.Dir)
		r.Limits.FileBytes, r.Limits.SavedBytes = 1000, limit
		step := r.open()
		test.Equal(t, "covered", step.Covered(), covered)
		r.close(step)
	}
}

func TestWhatTheUserDoesWhileACommandRunsIsTheirs(t *testing.T) {
	r := newShellRig(t, true, twoBranches+"seq 9 > both; git add both; git commit -qm both")
	step := r.open()
	r.user(
		"echo mine > b; sed -i s/1/mine/ both; git checkout -qb mine; git add b; git commit -qm mine; echo mine > dev.db",
	)
	r.exec("echo agent > a; sed -i s/5/agent/ both; git commit -m agent a")
	for recorder := r.Recorder(r.location); ; time.Sleep(closeDelay / 4) {
		recorder.mu.Lock()
		_, pending := recorder.period.pending["both"]
		recorder.mu.Unlock()
		if !pending {
			break
		}
	}
	r.user("sed -i s/9/mine/ both; echo mine > staged; git add staged; git tag mine-too")
	test.Prints(t, "the step", paths(r.close(step).Detail.Deltas), "[a both]")
	test.OK(t, r.reverse(r.Steps, ""))
	test.Prints(t, "after the rewind",
		r.user("git log -1 --format=%s; git tag; git status -sb; cat a b dev.db; echo $(cat both)"),
		"mine\nmine-too\n## mine\n M both\nA  staged\ntwo\nmine\nmine\nmine 2 3 4 5 6 7 8 mine")
}

func TestTwoSandboxesInOneFolderClaimOnlyTheirOwnWork(t *testing.T) {
	r := newShellRig(t, true, startRepository)
	other := &shellRig{rig: r.otherTask()}
	other.startBox()
	step := r.open()
	other.agent("echo other > b; git commit -am other")
	r.exec("echo agent > a; git branch topic")
	r.close(step)
	test.OK(t, r.reverse(r.Steps, ""))
	test.Prints(t, "after the rewind", r.user("git log -1 --format=%s; git branch; git status -s"), "other\n* main")
}

func TestAFileThatStaysOpenIsTheAgentsAcrossSteps(t *testing.T) {
	r := newShellRig(t, true, startRepository)
	r.agent(`exec 3>> a; echo first >&3
(until [ -e go ]; do sleep 0.02; done; echo later >&3; exec 3>&-; echo done > b) > /dev/null 2>&1 &`)
	r.agent("true")
	mark := r.Sequence
	r.user("touch go; until grep -q done b; do sleep 0.02; done")
	r.agent("true")
	test.OK(t, r.box.Close())
	r.note(r.Leftovers(t.Context(), r.location, r.CheckpointState))
	test.OK(t, r.reverse(r.Since(mark), ""))
	test.Prints(t, "files", r.user("cat a b; ls go"), "two\nfirst\none\ngo")
}

func TestAWriteThatCannotBeUndoneIsRefusedUnlessSomeoneWasAsked(t *testing.T) {
	r := newShellRig(t, true, ignoredFiles+"mv large notes/large; git init -q nested")
	r.Limits.FileBytes, r.Limits.SavedBytes = 1000, 2000
	const script = "rm notes/large; mv notes moved; true > notes/large; git -C nested config a.b c; git init -q own; rm -rf own; rm dev.db"
	recorder := r.Recorder(r.location)
	end := recorder.Guard(script, true)
	r.agent(script)
	var refused []string
	for _, c := range end() {
		refused = append(refused, c.Path)
	}
	test.Prints(t, "refused", refused, "[notes/large nested/.git/config]")
	test.Prints(t, "left", r.user("wc -c < notes/large; ! git -C nested config a.b && test ! -e dev.db -a ! -e own"),
		"3000")
	test.Equal(t, "it must ask", recorder.MustAsk(script), true)
	end = recorder.Guard(script, false)
	missed := r.agent("rm notes/large").Detail.Missed
	if len(end()) > 0 || recorder.MustAsk(script) || strings.Contains(r.user("ls notes"), "large") {
		t.Error("it was refused with leave")
	}
	test.Prints(t, "not covered", missed, "[{notes/large too_large true}]")
}

const builtFiles = startRepository + "mkdir build; for i in $(seq 600); do echo old $i > build/$i; done"

func TestABuildThatOverwritesItsOutputIsSavedInAFewFlushes(t *testing.T) {
	r := newShellRig(t, true, builtFiles)
	want := r.state()
	step := r.open()
	r.exec("for i in $(seq 600); do echo new > build/$i; done")
	recorder := r.Recorder(r.location)
	recorder.mu.Lock()
	flushes := recorder.period.flushes
	recorder.mu.Unlock()
	r.close(step)
	if flushes > 4 {
		t.Errorf("saving 600 files took %d flushes", flushes)
	}
	test.OK(t, r.reverse(r.Steps, ""))
	r.wants("after the rewind", want)
}

func TestAFileSavedAheadComesBackWhenAPowerCutLosesTheNoticeOfItsWrite(t *testing.T) {
	r := newShellRig(t, true, startRepository+"mkdir build; for i in 1 2 3 4; do echo old $i > build/$i; done")
	want := r.state()
	r.open()
	r.exec("echo new > build/1; echo new > build/2")
	r.Close()
	r.user("echo new > build/3") // as the command would have, with no flush
	r.restart(r.Dir)
	r.CheckpointState.OpenedAt = time.Unix(1, 0) // before this machine started
	changed := r.Recover(t.Context(), r.location, r.CheckpointState)
	test.Prints(t, "saved", paths(changed.Detail.Saved), "[build/1 build/2 build/3]")
	r.note(changed)
	test.OK(t, r.reverse(r.Steps, Overwrite))
	r.wants("after the rewind", want)
}

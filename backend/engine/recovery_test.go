package engine

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hecate/backend/fault"
	"hecate/backend/mock"
	"hecate/backend/run"
	"hecate/backend/test"
)

// randomWork gives replies whose calls are reads, appends and one command. Each
// call with an effect appends one line to the file that has its id for a name.
func randomWork(seed uint64) (replies []mock.Reply, effects []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	for step := range 3 {
		reply := mock.Reply{Text: fmt.Sprint("Step ", step)}
		for n := range 1 + random.IntN(3) {
			id, call := fmt.Sprintf("c%d_%d", step, n), readCall("notes.txt")
			if step+n == 0 {
				call, effects = mock.Shell("echo x >> "+id), append(effects, id)
			} else if random.IntN(3) > 0 {
				call, effects = appendCall(id), append(effects, id)
			}
			call.ID = id
			reply.Calls = append(reply.Calls, call)
		}
		replies = append(replies, reply)
	}
	return replies, effects
}

func (r *rig) approveAll(at run.Run) run.Run {
	for at = r.rest(at, nil); at.Status == run.Awaiting; {
		at = r.approve(at)
	}
	return at
}

// plant stores the start of a journal under a new task, as a crash would have left it.
func (r *rig) plant(spec run.Spec, facts []run.Fact) run.Run {
	origin := run.Origin{ID: run.NewID("run"), TaskID: r.task(spec).ID, Kind: run.AgentLoop, WorkspacePath: r.folder,
		Choice: run.Choice{RequestedProvider: "mock", RequestedModel: "coder"}}
	facts = slices.Clone(facts)
	renamed := map[string]string{} // approval ids are unique across runs
	for i, fact := range facts {
		switch f := fact.(type) {
		case *run.ApprovalRequested:
			again := *f
			again.ID = run.NewID("approval")
			facts[i], renamed[f.ID] = &again, again.ID
		case *run.ApprovalResolved:
			again := *f
			again.ID = renamed[f.ID]
			facts[i] = &again
		}
	}
	return test.Must(r.store.StartRun(origin, 0, facts...))
}

func admitted(facts []run.Fact) int {
	return 1 + slices.IndexFunc(facts, func(f run.Fact) bool { return f.Type() == "run.queued" })
}

func TestARunCutAtAnyPositionRecoversWithNothingRepeatedOrLost(t *testing.T) {
	for seed, gates := range []string{noGates, "HECATE_TASK_APPROVAL_POLICIES=shell_exec,file_write"} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			replies, effects := randomWork(uint64(seed))
			r := newRig(t, mock.Script(replies...), gates)
			whole := r.facts(r.approveAll(r.begin(run.Spec{})))
			for cut := admitted(whole); cut <= len(whole); cut++ {
				recoverFrom(r, whole[:cut], effects, len(replies)+1, gates != noGates)
			}
		})
	}
}

func recoverFrom(r *rig, kept []run.Fact, effects []string, modelCalls int, gated bool) {
	t, where := r.t, fmt.Sprintf("cut after entry %d (%s)", len(kept), kept[len(kept)-1].Type())
	var before run.State
	for _, fact := range kept {
		before.Apply(run.Entry{RunID: "run", Fact: fact})
	}
	for _, id := range effects {
		_ = os.Remove(filepath.Join(r.folder, id))
		if slices.ContainsFunc(only[*run.ToolStarted](kept), func(f *run.ToolStarted) bool { return f.CallID == id }) {
			r.write(id, "x\n")
		}
	}
	asked, planted := len(r.model.Requests()), r.plant(run.Spec{}, kept)
	test.OK(r.t, r.Recover(t.Context()))
	if now := test.Must(r.store.Run(t.Context(), planted.ID)); planted.Status == run.Awaiting && now.PendingApproval != planted.PendingApproval {
		t.Errorf("%s: the approval is no longer pending", where)
	}
	ended := r.approveAll(planted)
	if ended.Status != run.Completed {
		t.Fatalf("%s: the run is %s: %s", where, ended.Status, ended.LastError)
	}
	for _, id := range effects {
		if got := r.read(id); got != "x\n" {
			t.Errorf("%s: call %s left %q", where, id, got)
		}
	}
	if got, want := len(r.model.Requests())-asked, modelCalls-before.ModelCalls; got != want {
		t.Errorf("%s: %d model calls were made, want %d", where, got, want)
	}
	if cutOff := before.Interrupted(); cutOff != nil && !slices.ContainsFunc(r.model.Latest().Messages, func(m mock.Message) bool {
		return m.ToolCallID == cutOff.ID && m.Content == run.UnknownText
	}) {
		t.Errorf("%s: the model was not told that %s may have happened", where, cutOff.ID)
	}
	approved := false
	for _, fact := range r.facts(ended) {
		switch f := fact.(type) {
		case *run.ApprovalResolved:
			approved = true
		case *run.ModelCompleted:
			approved = false
		case *run.ToolEnded:
			approved = approved && f.ErrorKind != run.OutcomeUnknown
		case *run.ToolStarted:
			if gated && !approved && slices.Contains(effects, f.CallID) {
				t.Errorf("%s: %s ran with no approval", where, f.CallID)
			}
		}
	}
	test.OK(r.t, r.View(t.Context(), ended, func(v *run.View) {
		if steps, artifacts := len(v.Steps()), len(v.Artifacts(ended, nil)); steps != ended.StepCount || artifacts != ended.ArtifactCount {
			t.Errorf("%s: %d steps and %d artifacts, but the run counts %d and %d", where, steps, artifacts, ended.StepCount, ended.ArtifactCount)
		}
		for _, step := range v.Steps() {
			if step.Status == "running" || step.Status == "queued" {
				t.Errorf("%s: step %q still shows as %s", where, step.Title, step.Status)
			}
		}
	}))
}

func TestASavedBlankAnswerIsStillAFailure(t *testing.T) {
	r := newRig(t, mock.Script(mock.Reply{Text: " \n"}))
	whole := r.facts(r.do(run.Spec{}))
	planted := r.plant(run.Spec{}, whole[:len(whole)-1])
	test.OK(t, r.Recover(t.Context()))
	if ended := r.rest(planted, nil); ended.ErrorCode != fault.BlankAnswer || len(r.model.Requests()) != 1 {
		t.Errorf("got %+v after %d requests", ended, len(r.model.Requests()))
	}
}

func TestRecoveryCoversMoreRunsThanThereAreWorkers(t *testing.T) {
	r := newRig(t, mock.Script(), "HECATE_TASK_QUEUE_WORKERS=3")
	whole := r.facts(r.do(run.Spec{}))
	var planted []run.Run
	for i := range 60 {
		planted = append(planted, r.plant(run.Spec{}, whole[:admitted(whole)+i%5]))
	}
	r.restart(r.HandOver)
	for _, p := range planted {
		r.wants(r.rest(p, nil), run.Completed, "")
	}
}

func (r *rig) untilOutput(at run.Run) {
	r.until(at, func(now run.Run) bool { return len(only[*run.ShellOutput](r.facts(now))) > 0 })
}

func TestAfterADeliberateQuitNothingSpendsUnasked(t *testing.T) {
	r := newRig(t, mock.Script(mock.Calls(mock.Shell("echo x | tee -a log; sleep 600"), appendCall("later"))), "HECATE_TASK_APPROVAL_POLICIES=shell_exec")
	working, waiting := r.do(run.Spec{}), r.do(run.Spec{})
	test.Must(r.Resolve(t.Context(), r.pending(working), Answer{Decision: "approve"}))
	r.untilOutput(working)

	r.restart(r.Quit)
	r.Drain(t.Context())
	working = r.rest(working, nil)
	r.wants(working, run.StatusCancelled, "Hecate was closed")
	if now := r.rest(waiting, nil); now.PendingApproval != waiting.PendingApproval || len(r.model.Requests()) != 2 || r.read("later") != "" {
		t.Fatalf("the waiting run is %+v, after %d requests", now, len(r.model.Requests()))
	}
	r.wants(r.rest(r.Resume(t.Context(), working, "", Terms{}, Cause{})), run.Completed, "")
	if r.read("log") != "x\n" || r.read("later") != "x\n" {
		t.Errorf("the command left %q and the call after it %q", r.read("log"), r.read("later"))
	}
}

func TestANewPromptClosesEachOutstandingCallOnce(t *testing.T) {
	r := newRig(t, mock.Script(mock.Calls(readCall("notes.txt"), mock.Shell("touch a"), appendCall("b"))))
	stopped := test.Must(r.Cancel(r.do(run.Spec{}).ID, ""))
	r.wants(r.rest(r.Continue(t.Context(), stopped, "What is 2+2?", Terms{}, Cause{})), run.Completed, "")
	last := r.model.Latest() // the mock has checked the pairing
	if got := strings.Count(last.Body, "Not run: the work was interrupted"); got != 3 || last.Last() != "What is 2+2?" || r.read("b") != "" {
		t.Errorf("%d calls were closed in %s", got, last.Body)
	}
}

func TestRequestsStillOnlyGrowAcrossARestart(t *testing.T) {
	r := newRig(t, mock.Script(mock.Calls(readCall("notes.txt"))))
	r.write("AGENTS.md", "Use tabs.")
	first := r.do(run.Spec{})
	earlier := r.model.Latest().Body
	r.restart(r.Quit)
	r.rest(r.Continue(t.Context(), first, "And now?", Terms{}, Cause{}))
	if stable := earlier[:strings.LastIndex(earlier, "]")]; !strings.HasPrefix(r.model.Latest().Body, stable) {
		t.Errorf("the start changed:\n%s\n%s", earlier, r.model.Latest().Body)
	}
}

func TestGuidanceIsReadOnceForEachRun(t *testing.T) {
	r := newRig(t, mock.Script(mock.Calls(readCall("notes.txt"))), "HECATE_TASK_APPROVAL_POLICIES=read_file")
	r.write("AGENTS.md", "Use tabs.")
	paused := r.do(run.Spec{})
	r.write("AGENTS.md", "Use spaces.")
	first := r.approve(paused)
	test.Has(t, r.model.Latest().Body, "the notes", "Use tabs.")
	r.rest(r.Continue(t.Context(), first, "And now?", Terms{}, Cause{}))
	test.Has(t, r.model.Latest().Body, "And now?", "Use spaces.")
	test.Lacks(t, r.model.Latest().Body, "Use tabs.")
}

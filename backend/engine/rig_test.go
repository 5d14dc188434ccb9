package engine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hecate/backend/mock"
	"hecate/backend/run"
	"hecate/backend/sandbox"
	"hecate/backend/test"
	"hecate/backend/testbed"
)

func TestMain(m *testing.M) {
	sandbox.BecomeHelper()
	os.Exit(m.Run())
}

const noGates = "HECATE_TASK_APPROVAL_POLICIES="

// rig is an engine on a real store, with a scripted model and a project folder.
type rig struct {
	*Engine
	t       testing.TB
	bed     *testbed.Bed
	model   *mock.Server
	folder  string
	environ []string
	closed  bool
}

func newRig(t testing.TB, answer func(mock.Request) mock.Reply, environ ...string) *rig {
	r := &rig{t: t, model: mock.New(t, answer), folder: t.TempDir()}
	r.environ = slices.Concat(r.model.Env(), []string{"HECATE_DATA_DIR=" + t.TempDir()}, environ)
	r.write("notes.txt", "the notes\n")
	r.boot()
	t.Cleanup(func() { r.shut(r.Quit) })
	return r
}

func (r *rig) boot() {
	r.bed = testbed.Open(r.t, r.environ)
	r.Engine, r.closed = test.Must(New(r.t.Context(), r.bed.Store, r.bed.Config, r.bed.Keys, r.bed.Gateway)), false
	test.OK(r.t, r.Recover(r.t.Context()))
}

func (r *rig) shut(how func() error) {
	if !r.closed {
		r.closed = true
		test.OK(r.t, how())
		test.OK(r.t, r.bed.Close())
	}
}

func (r *rig) restart(how func() error) {
	r.shut(how)
	r.boot()
}

func (r *rig) write(name, text string) {
	test.OK(r.t, os.WriteFile(filepath.Join(r.folder, name), []byte(text), 0o600))
}

func (r *rig) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(r.folder, name))
	return string(text)
}

func (r *rig) task(spec run.Spec) run.Task {
	r.t.Helper()
	if spec.WorkingDirectory = r.folder; spec.WorkflowMode == "" {
		spec.WorkspaceMode = run.InPlace
	}
	if spec.Prompt == "" {
		spec.Prompt = "Do the work."
	}
	if spec.Model == "" && spec.Kind == "" {
		spec.Provider, spec.Model = "mock", "coder"
	}
	task, err := r.CreateTask(spec)
	test.OK(r.t, err)
	return task
}

func (r *rig) begin(spec run.Spec) run.Run {
	return test.Must(r.Start(r.t.Context(), r.task(spec).ID, Cause{}))
}

// do starts a task and waits for it to end or to ask.
func (r *rig) do(spec run.Spec) run.Run { return r.rest(r.begin(spec), nil) }

func (r *rig) rest(started run.Run, err error) run.Run {
	r.t.Helper()
	test.OK(r.t, err)
	return r.until(started, func(now run.Run) bool { return now.Status.Ended() || now.Status == run.Awaiting })
}

func (r *rig) until(started run.Run, holds func(run.Run) bool) run.Run {
	r.t.Helper()
	return testbed.Until(r.t, r.store, func() run.Run { return test.Must(r.store.Run(r.t.Context(), started.ID)) }, holds)
}

func (r *rig) pending(at run.Run) run.Approval {
	r.t.Helper()
	r.wants(at, run.Awaiting, "")
	return test.Must(r.store.Approval(r.t.Context(), at.PendingApproval))
}

func (r *rig) approve(at run.Run, rules ...string) run.Run {
	r.t.Helper()
	_, err := r.Resolve(r.t.Context(), r.pending(at), Answer{Decision: "approve", SaveRules: rules})
	return r.rest(at, err)
}

func (r *rig) wants(at run.Run, status run.Status, says string) {
	r.t.Helper()
	if at.Status != status || !strings.Contains(at.LastError, says) {
		r.t.Fatalf("the run is %s (%q); want %s (%q)", at.Status, at.LastError, status, says)
	}
}

func (r *rig) facts(of run.Run) (facts []run.Fact) {
	test.OK(r.t, r.store.Replay(r.t.Context(), of, 0, func(e run.Entry) { facts = append(facts, e.Fact) }))
	return facts
}

func only[F run.Fact](facts []run.Fact) (found []F) {
	for _, fact := range facts {
		if f, ok := fact.(F); ok {
			found = append(found, f)
		}
	}
	return found
}

func readCall(path string) mock.Call {
	return mock.Call{Name: "read_file", Arguments: `{"path":"` + path + `"}`}
}

func appendCall(path string) mock.Call {
	return mock.Call{Name: "file_write", Arguments: `{"path":"` + path + `","content":"x\n","operation":"append"}`}
}

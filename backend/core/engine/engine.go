// Package engine admits tasks and runs, queues them, resolves their approvals,
// stops them and recovers them. The store decides every race; the engine only
// keeps its workers and sandboxes in step with what the store says.
package engine

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"hecate/backend/core/agent"
	"hecate/backend/core/folder"
	"hecate/backend/core/journal"
	"hecate/backend/core/permission"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/sandboxes"
	"hecate/backend/core/setting"
	"hecate/backend/core/store"
	"hecate/backend/external/acp"
	"hecate/backend/external/mcp"
	"hecate/backend/platform/config"
	"hecate/backend/platform/fault"
)

// Parts are what an engine works with. All are needed.
type Parts struct {
	Store       *store.Store
	Config      *config.Config
	Journal     *journal.Reader
	Presets     *permission.Presets
	Permissions *permission.Permissions
	Folders     *folder.Folders
	Copies      *folder.Copies
	Sandboxes   *sandboxes.Sandboxes
	Browser     *setting.Browser
	MCP         *mcp.Servers
	Agent       *agent.Agent
	Adapters    *acp.Adapters
}

// Engine executes the runs that it admits or is told to recover, and no others.
type Engine struct {
	parts       Parts
	store       *store.Store
	lifetime    context.Context
	endLifetime context.CancelFunc
	unsaved     sync.WaitGroup // stops that are waiting for room on the disk

	mu        sync.Mutex
	queue     []queued // the runs that are ours, in the order they will start
	returning []returning
	workers   map[string]*worker // by run
	closed    bool
	idle      chan struct{} // closed when no attempt is at work, if anyone is waiting
}

// New makes an engine with nothing to do.
func New(parts Parts) *Engine {
	lifetime, end := context.WithCancel(context.Background())
	return &Engine{
		parts:       parts,
		store:       parts.Store,
		lifetime:    lifetime,
		endLifetime: end,
		workers:     map[string]*worker{},
	}
}

// An executor takes runs of some kind from the queue to their end: our own loop, or an external agent.
type executor interface {
	// CheckStart refuses a run that is sure to fail.
	CheckStart(ctx context.Context, task run.Task, choice run.Choice) error
	// OpeningFacts gives a new run's last facts, which queue it or ask for an approval first.
	OpeningFacts(task run.Task, origin run.Origin, posture policy.Posture) ([]run.Fact, error)
	// Execute returns when the run has ended or waits. An error means that it does neither.
	Execute(ctx context.Context, attempt agent.Attempt) error
}

func (e *Engine) executorOf(task run.Task) executor {
	if task.Kind == run.ExternalAgent {
		return e.parts.Adapters
	}
	return e.parts.Agent
}

func (e *Engine) work(ctx context.Context, runID string, a *worker) {
	if err := e.execute(ctx, runID, a); err != nil {
		e.failRun(runID, err, ctx.Err() != nil)
	}
	a.cancel()
	e.mu.Lock()
	delete(e.workers, runID)
	e.mu.Unlock()
	close(a.done)
	e.StartQueued()
}

// failRun ends a run whose attempt could not. One that was interrupted without
// being cancelled is being handed over, and stays as it is for the next owner.
func (e *Engine) failRun(runID string, cause error, interrupted bool) {
	if !e.parts.Sandboxes.Box(runID).HasChildren() { // a chat's external agent outlives a turn that fails
		e.parts.Sandboxes.End(runID)
	}
	problem, now, settings := fault.Of(cause), time.Now().UTC(), e.parts.Config.Settings()
	task, known := e.taskOf(runID)
	_, err := e.store.AppendFunc(runID, store.Flushed, func(r run.Run, _ *run.Approval) []run.Fact {
		switch {
		case r.Stopping:
			return []run.Fact{r.CancelledFact()}
		case interrupted || (r.Status != run.Running && r.Status != run.StatusQueued):
			return nil
		}
		failed := agent.FailedFact(problem, r.ModelCallCount)
		failed.Quota = quotaOf(r, problem, now)
		if failed.Quota == nil || !known {
			return []run.Fact{failed}
		}
		return append([]run.Fact{failed}, afterQuota(task, r, *failed.Quota, settings, now)...)
	})
	if err != nil && !fault.Is(err, fault.NotFound) {
		slog.Error("a run's end could not be saved", "run", runID, "cause", cause, "error", err)
	}
}

func (e *Engine) taskOf(runID string) (task run.Task, found bool) {
	r, err := e.store.Run(context.Background(), runID)
	if err == nil {
		task, err = e.store.Task(context.Background(), r.TaskID)
	}
	return task, err == nil
}

func (e *Engine) execute(ctx context.Context, runID string, w *worker) (err error) {
	defer func() {
		if problem := recover(); problem != nil {
			slog.Error("a run panicked", "run", runID, "panic", problem, "stack", string(debug.Stack()))
			err = fmt.Errorf("Hecate hit an internal error: %v", problem)
		}
	}()
	r, err := e.store.Run(ctx, runID)
	if err != nil || r.Status != run.StatusQueued {
		return err
	}
	stored, err := e.store.Task(ctx, r.TaskID)
	if err != nil {
		return err
	}
	access := e.parts.Permissions.AccessOf(stored)
	task := access.Task()
	sandbox, err := e.parts.Sandboxes.Acquire(ctx, access, r)
	if err != nil {
		return err
	}
	defer sandbox.ReleaseWorkspace()
	if len(r.Subagents) > 0 { // it may fail before it has taken them up again
		defer e.endSubagents(runID)
	}
	executor := e.executorOf(task)
	if r.CheckOnly {
		executor = e.parts.Agent
	}
	return executor.Execute(ctx, agent.Attempt{
		Task: task, Run: r, Access: access, Sandbox: sandbox, Worker: w, Subagents: subagents{e, task, r},
	})
}

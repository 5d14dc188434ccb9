package client

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"sync"

	"hecate/backend/api"
	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
)

// TaskPath is the route of a task. The id is escaped, so it may be untrusted.
func TaskPath(id string) string { return "/tasks/" + url.PathEscape(id) }

// RunPath is the route of a task's run.
func RunPath(taskID, runID string) string { return TaskPath(taskID) + "/runs/" + url.PathEscape(runID) }

// ApprovalPath is the route of a task's approval.
func ApprovalPath(taskID, id string) string {
	return TaskPath(taskID) + "/approvals/" + url.PathEscape(id)
}

// LocateApproval returns the path of the approval that a task waits for. If a subagent is asking, it also returns
// the subagent's title.
func (c *Client) LocateApproval(ctx context.Context, taskID, id string) (path, subagent string, err error) {
	approval, err := Get[run.Approval](ctx, c, "/approvals/"+id)
	if err != nil || approval.TaskID == taskID {
		return ApprovalPath(taskID, id), "", err
	}
	task, err := Get[run.Task](ctx, c, TaskPath(approval.TaskID))
	return ApprovalPath(approval.TaskID, approval.ID), task.Title, err
}

// Launch creates a task and starts it. Our own agent gets the usual number of corrections. Unless spec has a limit
// on model calls, any agent whose calls Hecate sees gets the one from Settings. If the task cannot start, the
// returned run still names it.
func (c *Client) Launch(ctx context.Context, spec run.Spec) (started run.Run, err error) {
	ownLoop := spec.Kind != run.ExternalAgent
	if (ownLoop || spec.Choice().Named()) && spec.MaxModelCalls == 0 {
		setup, err := Get[api.Setup](ctx, c, "/settings")
		if err != nil {
			return started, err
		}
		spec.MaxModelCalls = setup.MaxModelCalls
	}
	if ownLoop {
		spec.MaxCorrections = cmp.Or(spec.MaxCorrections, run.ClientCorrections)
	}
	task, err := Post[run.Task](ctx, c, "/tasks", spec)
	if err != nil {
		return started, err
	}
	started, err = Post[run.Run](ctx, c, TaskPath(task.ID)+"/start", nil)
	started.TaskID = task.ID
	return started, err
}

// Timeline reads what has changed in a run's conversation after a sequence.
func (c *Client) Timeline(ctx context.Context, taskID, runID string, after int64) (api.Timeline, error) {
	return Get[api.Timeline](ctx, c, fmt.Sprint(RunPath(taskID, runID), "/timeline?after_sequence=", after))
}

// Watch says when to read a run again.
type Watch struct {
	// Changed is ready once at the start, and then whenever the run may have changed.
	Changed chan struct{}
	// Lost says why the runtime cannot be reached again. A connection that only broke is reopened silently.
	Lost      chan error
	cancel    context.CancelFunc
	listening sync.WaitGroup
}

// Watch follows one run until Stop. If the process that was executing the run
// goes away, whichever one owns the store next is asked to go on with it.
func (c *Client) Watch(taskID, runID string) *Watch {
	ctx, cancel := context.WithCancel(context.Background())
	w := &Watch{Changed: make(chan struct{}, 1), Lost: make(chan error, 1), cancel: cancel}
	onBreak := func(err error) {
		if fault.Is(err, fault.Storage) || fault.Is(err, fault.Conflict) {
			trySend(w.Lost, err)
		}
	}
	w.listening.Go(func() {
		c.Follow(ctx, func(update api.Update, fresh bool) {
			if fresh {
				_, err := Post[run.Run](ctx, c, RunPath(taskID, runID)+"/recover", nil)
				onBreak(err)
			}
			if fresh || len(update.Changed) > 0 ||
				slices.ContainsFunc(update.Events, func(e run.Event) bool { return e.RunID == runID }) ||
				slices.ContainsFunc(update.Drafts, func(d run.Draft) bool { return d.RunID == runID }) {
				trySend(w.Changed, struct{}{})
			}
		}, onBreak)
	})
	return w
}

func (w *Watch) Stop() {
	w.cancel()
	w.listening.Wait()
}

func trySend[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

package api

import (
	"cmp"
	"context"
	"time"

	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
)

const runPath = "/tasks/{id}/runs/{run_id}"

// RunRef is the part of a path that names a run.
type RunRef struct {
	TaskID string `path:"id"`
	RunID  string `path:"run_id"`
}

func (r RunRef) ref() RunRef { return r }

type runInput interface{ ref() RunRef }

func (a *API) findRun(ctx context.Context, ref RunRef) (run.Run, error) {
	r, err := a.Store.Run(ctx, ref.RunID)
	if err == nil && r.TaskID != ref.TaskID {
		return run.Run{}, notFound("run", ref.RunID)
	}
	return r, err
}

// currentRun reads a run for a reply, with its verdict as it stands for the files now.
func (a *API) currentRun(ctx context.Context, id string) (run.Run, error) {
	r, err := a.Store.Run(ctx, id)
	a.Changes.ObserveChecks(ctx, &r)
	return r, err
}

func notFound(what, id string) error {
	return fault.New(fault.NotFound, "There is no %s %.80q here.", what, id).
		Try("Check the id, and the task and run that it belongs to.")
}

// onRun adds an operation on the run that the path names.
func onRun[In runInput, Out any](a *API, o op, do func(context.Context, run.Run, *In) (Out, error)) {
	operation(a, o, func(ctx context.Context, in *In) (out Out, err error) {
		r, err := a.findRun(ctx, (*in).ref())
		if err != nil {
			return out, err
		}
		return do(ctx, r, in)
	})
}

// The bodies of the operations on a run.
type (
	// Reason is recorded in the journal.
	Reason struct {
		Reason string `json:"reason,omitempty"`
	}
	// Resumption may raise the ceiling and change the model.
	Resumption struct {
		Reason string `json:"reason,omitempty"`
		engine.Overrides
	}
	// Continuation is the user's next prompt.
	Continuation struct {
		Prompt string `json:"prompt"`
		engine.Overrides
	}
	// Branching names the model call to make again.
	Branching struct {
		Index  int    `json:"model_call_index" doc:"From 1, within this run."`
		Reason string `json:"reason,omitempty"`
	}
)

type runWith[Body any] struct {
	RunRef
	Body Body
}

func (a *API) runRoutes() {
	memoryPaged(a, op{
		route:   "GET /tasks/{id}/runs",
		id:      "listRuns",
		object:  "task_runs",
		summary: "List a task's runs, newest first",
	}, func(r run.Run) string { return r.ID },
		func(ctx context.Context, in *pageByID) ([]run.Run, error) {
			_, runs, err := a.taskRuns(ctx, in.ID)
			observed := make([]*run.Run, len(runs))
			for i := range runs {
				observed[i] = &runs[i]
			}
			a.Changes.ObserveChecks(ctx, observed...)
			return runs, err
		})
	onRun(a, op{
		route:   "GET " + runPath,
		id:      "getRun",
		object:  "task_run",
		summary: "Read a run",
	}, func(ctx context.Context, r run.Run, _ *RunRef) (run.Run, error) {
		return a.currentRun(ctx, r.ID)
	})
	onRun(a, op{
		route:   "POST " + runPath + "/check",
		id:      "checkRun",
		object:  "task_run",
		summary: "Run the task's check on the files as they are now, in a run that calls no model",
	}, func(ctx context.Context, r run.Run, _ *RunRef) (run.Run, error) {
		return a.Engine.Check(ctx, r, causeOf(ctx))
	})
	onRun(a, op{
		route:   "POST " + runPath + "/cancel",
		id:      "cancelRun",
		object:  "task_run",
		summary: "Stop a run, or its wait for a usage limit; otherwise harmless once it has ended",
	}, func(ctx context.Context, r run.Run, in *runWith[*Reason]) (run.Run, error) {
		r, err := a.Engine.Cancel(r.ID, cmp.Or(in.Body, &Reason{}).Reason)
		a.Changes.ObserveChecks(ctx, &r)
		return r, err
	})
	onRun(a, op{
		route:   "POST " + runPath + "/recover",
		id:      "recoverRun",
		object:  "task_run",
		summary: "Go on with a run whose process has gone, or whose wait for a quota is over; harmless for any other",
	}, func(ctx context.Context, r run.Run, _ *RunRef) (run.Run, error) {
		if err := a.Engine.Recover(ctx, r.ID); err != nil {
			return r, err
		}
		if err := a.Handovers.GoOnIfDue(ctx, r, time.Now()); err != nil {
			return r, err
		}
		return a.currentRun(ctx, r.ID)
	})
	onRun(a, op{
		route:   "POST " + runPath + "/compact",
		id:      "compactRun",
		object:  "task_run",
		summary: "Summarise the conversation before its next model call",
	}, func(_ context.Context, r run.Run, _ *RunRef) (run.Run, error) {
		return a.Engine.Compact(r)
	})
	onRun(a, op{
		route:   "POST " + runPath + "/retry",
		id:      "retryRun",
		object:  "task_run",
		summary: "Start again with no history",
	}, func(ctx context.Context, r run.Run, _ *runWith[*Reason]) (run.Run, error) {
		return a.Engine.Start(ctx, r.TaskID, causeOf(ctx))
	})
	onRun(a, op{
		route:   "POST " + runPath + "/resume",
		id:      "resumeRun",
		object:  "task_run",
		summary: "Go on from where the run ended",
	}, func(ctx context.Context, r run.Run, in *runWith[*Resumption]) (run.Run, error) {
		body := cmp.Or(in.Body, &Resumption{})
		return a.Engine.Resume(ctx, r, body.Reason, body.Overrides, causeOf(ctx))
	})
	onRun(a, op{
		route:   "POST " + runPath + "/continue",
		id:      "continueRun",
		object:  "task_run",
		summary: "Go on with a new prompt",
	}, func(ctx context.Context, r run.Run, in *runWith[Continuation]) (run.Run, error) {
		return a.Engine.Continue(ctx, r, in.Body.Prompt, in.Body.Overrides, causeOf(ctx))
	})
	onRun(a, op{
		route:   "POST " + runPath + "/accept-plan",
		id:      "acceptPlan",
		object:  "task_run",
		summary: "Leave plan mode, and carry out the run's plan",
	}, func(ctx context.Context, r run.Run, in *runWith[*engine.Acceptance]) (run.Run, error) {
		return a.Engine.AcceptPlan(ctx, r, *cmp.Or(in.Body, &engine.Acceptance{}), causeOf(ctx))
	})
	onRun(a, op{
		route:   "POST " + runPath + "/retry-from-model-call",
		id:      "retryFromModelCall",
		object:  "task_run",
		summary: "Make one model call again, and go on from there",
	}, func(ctx context.Context, r run.Run, in *runWith[Branching]) (run.Run, error) {
		return a.Engine.Branch(ctx, r, in.Body.Index, in.Body.Reason, causeOf(ctx))
	})
}

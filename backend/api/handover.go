package api

import (
	"context"

	"hecate/backend/core/engine"
	"hecate/backend/core/run"
)

func (a *API) handoverRoutes() {
	onRun(a, op{
		route:   "POST " + runPath + "/continue-with",
		id:      "continueWith",
		object:  "task_run",
		summary: "Hand the task, or its chat, to another agent or model, with a brief of what has happened",
	}, func(ctx context.Context, r run.Run, in *runWith[engine.Handover]) (run.Run, error) {
		return a.Handovers.ContinueWith(ctx, r, in.Body, causeOf(ctx))
	})
	onRun(a, op{
		route:   "POST " + runPath + "/wait-for-quota",
		id:      "waitForQuota",
		object:  "task_run",
		summary: "Resume the run once its agent's usage limit has reset; cancelling the run ends the wait",
	}, func(ctx context.Context, r run.Run, _ *RunRef) (run.Run, error) {
		return a.Engine.WaitForQuota(ctx, r)
	})
}

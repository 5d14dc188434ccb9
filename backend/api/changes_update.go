package api

import (
	"context"

	"hecate/backend/core/changes"
	"hecate/backend/core/run"
	"hecate/backend/files/checkpoint"
)

type conflictQuery struct {
	RunRef
	Path string `path:"path"`
}

func (a *API) updateRoutes() {
	onRun(a, op{
		route:   "GET " + changesPath + "/behind",
		id:      "getBehind",
		object:  "task_behind",
		summary: "Say what the user's folder has gained since the copy's base",
	}, func(ctx context.Context, r run.Run, _ *RunRef) (checkpoint.Behind, error) {
		return a.Changes.Behind(ctx, r)
	})
	onRun(a, op{
		route:   "POST " + changesPath + "/update",
		id:      "updateFromFolder",
		object:  "task_update",
		summary: "Merge the user's folder into the copy, and make it the base",
	}, func(ctx context.Context, r run.Run, in *runWith[changes.Updating]) (changes.FolderUpdate, error) {
		return a.Changes.Update(ctx, r, in.Body)
	})
	onRun(a, op{
		route:   "GET " + changesPath + "/conflicts/{path}",
		id:      "getConflict",
		object:  "task_conflict",
		summary: "Read the conflicts that an update left in one file",
	}, func(ctx context.Context, r run.Run, in *conflictQuery) (changes.ConflictLines, error) {
		return a.Changes.ConflictLines(ctx, r, in.Path)
	})
	a.allowSlashesInPath(changesPath + "/conflicts/")
	onRun(a, op{
		route:   "POST " + changesPath + "/resolve",
		id:      "resolveConflict",
		object:  "task_changes",
		summary: "Choose a side for each conflict in one file",
	}, func(ctx context.Context, r run.Run, in *runWith[checkpoint.Resolution]) (checkpoint.Changes, error) {
		return a.Changes.Resolve(ctx, r, in.Body)
	})
}

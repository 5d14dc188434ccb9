package engine

import (
	"context"
	"slices"

	"hecate/backend/checkpoint"
	"hecate/backend/fault"
	"hecate/backend/run"
)

// Vacant refuses while a terminal, or any run that has not ended, works in the folder,
// above it or below it. A run that is queued, or waits for an approval, holds no lease.
func (e *Engine) Vacant(ctx context.Context, folder string) error {
	live, err := e.store.Live(ctx)
	if slices.ContainsFunc(live, func(r run.Run) bool { return r.WorkspacePath != "" && checkpoint.Overlap(r.WorkspacePath, folder) }) {
		return fault.New(fault.Conflict, "A chat or a task is at work in this folder.").Try("Wait for it to end, or stop it first.")
	}
	if e.processesIn(folder) {
		return fault.New(fault.Conflict, "A terminal or a background process is at work in this folder.").Try("Wait for it to end, or stop it first.")
	}
	return err
}

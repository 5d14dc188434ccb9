package engine

import (
	"context"
	"slices"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
)

// Recover takes over the runs that an earlier owner left unfinished: those with
// these ids, or all of them if none is given.
func (e *Engine) Recover(ctx context.Context, only ...string) error {
	if len(only) == 0 {
		if err := e.withdrawConsentRequests(ctx); err != nil {
			return err
		}
	}
	unfinished, err := e.store.UnfinishedRuns(ctx)
	if err != nil {
		return err
	}
	waiting, err := e.store.AwaitingRuns(ctx, run.ExternalAgent)
	if err != nil {
		return err
	}
	for _, r := range append(unfinished, waiting...) {
		if (len(only) > 0 && !slices.Contains(only, r.ID)) || e.holds(r.ID) {
			continue
		}
		if r.Delegation != nil && len(only) == 0 && !r.Stopping {
			continue // its parent takes it up, once a checkpoint spans its work again
		}
		if r.Status == run.Awaiting && r.StartedAt.IsZero() {
			continue // the agent has not started, so no question died with it
		}
		if r.Kind.KeepsOwnHistory() && !r.CheckOnly && r.Status != run.StatusQueued {
			if err := e.store.SettleLostRelays(ctx, r); err != nil {
				return err
			}
			if err := e.interruptExternal(r.ID); err != nil {
				return err
			}
			continue
		}
		task, err := e.store.Task(ctx, r.TaskID)
		if err != nil {
			return err
		}
		if r.Stopping { // no attempt will follow
			e.endSubagents(r.ID)
			e.parts.Sandboxes.RecordPendingChanges(r.ID)
		}
		// If these are lost, the next recovery writes them again.
		r, err = e.store.AppendFunc(r.ID, store.Buffered, func(r run.Run, _ *run.Approval) []run.Fact {
			switch {
			case r.Stopping:
				return []run.Fact{r.CancelledFact()}
			case r.Status == run.Running:
				return []run.Fact{
					&run.Disconnected{Reason: "boot_reconcile", Action: "requeued"},
					&run.Queued{Resume: true},
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		if r.Status == run.StatusQueued {
			e.enqueue(r.ID, task.Priority)
		}
	}
	return nil
}

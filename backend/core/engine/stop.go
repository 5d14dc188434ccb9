package engine

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/platform/fault"
)

// Who stopped a run or answered an approval.
const (
	byOperator = "operator"
	byShutdown = "shutdown"
)

// drainLimit bounds the wait for an attempt that is stuck where no signal reaches.
const drainLimit = 10 * time.Second

// Cancel stops a run and returns once its processes are gone. The request is
// stored first, so nothing new starts even if Hecate dies while it waits.
func (e *Engine) Cancel(runID, reason string) (run.Run, error) {
	request := &run.CancelRequested{
		Reason: cmp.Or(run.Clip(reason, maxNoteBytes), "stopped by the user"),
		By:     byOperator,
	}
	r, err := e.stop(runID, request)
	if !fault.Is(err, fault.Storage) {
		return r, err
	}
	e.stopUnsaved(runID, request)
	return r, fault.New(fault.Storage,
		"The run has been stopped, but that is not saved yet. %s", fault.Of(err).Message).
		Try("%s If Hecate exits before the stop is saved, the run goes on at the next start.", fault.Of(err).Remedy)
}

const stopRetry = time.Second

// stopUnsaved ends a run's work now, since that may be what fills the disk, and saves the stop once it can.
func (e *Engine) stopUnsaved(runID string, request *run.CancelRequested) {
	e.halt(runID)
	e.parts.Sandboxes.End(runID)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return
	}
	e.unsaved.Go(func() {
		for e.lifetime.Err() == nil {
			select {
			case <-time.After(stopRetry):
			case <-e.lifetime.Done():
			}
			if _, err := e.stop(runID, request); !fault.Is(err, fault.Storage) {
				return
			}
		}
	})
}

func (e *Engine) stop(runID string, request *run.CancelRequested) (run.Run, error) {
	r, err := e.store.AppendFunc(runID, store.Flushed, func(r run.Run, pending *run.Approval) []run.Fact {
		switch {
		case len(r.OpenApprovals) > 0: // an external agent's questions die with its process
			return append([]run.Fact{request}, r.WithdrawalFacts(request.By)...)
		case r.WaitsForQuota() && request.By == byOperator:
			return []run.Fact{&run.QuotaWaitEnded{}}
		case r.Status.Ended() || r.Stopping || (r.BlockingApproval() != "" && request.By == byShutdown):
			return nil // a question can wait for the next start: it spends nothing
		case pending != nil:
			return []run.Fact{request, pending.Resolve(run.Withdrawn, request.By, "")}
		}
		return []run.Fact{request}
	})
	if err != nil || !r.Stopping {
		return r, err
	}
	return e.finishStop(runID)
}

// finishStop ends a run that is stopping.
func (e *Engine) finishStop(runID string) (run.Run, error) {
	e.endSubagents(runID)
	e.interrupt(runID)
	if !e.holds(runID) { // a crash may have cut a call off, and no attempt will follow to record it
		e.parts.Sandboxes.RecordPendingChanges(runID)
	}
	return e.store.AppendFunc(runID, store.Flushed, func(r run.Run, _ *run.Approval) []run.Fact {
		if r.Stopping {
			return []run.Fact{r.CancelledFact()}
		}
		return nil
	})
}

// interrupt ends whatever this process is doing for the run.
func (e *Engine) interrupt(runID string) {
	if a := e.halt(runID); a != nil {
		select {
		case <-a.done:
		case <-time.After(drainLimit):
		}
	}
	e.parts.Sandboxes.End(runID)
}

// Quit stops this process's runs, so that none goes on spending unasked at the
// next start. They can be resumed, and approvals stay pending.
func (e *Engine) Quit() error {
	return e.close(func(runID string) error {
		_, err := e.stop(runID, &run.CancelRequested{Reason: "Hecate was closed", By: byShutdown})
		return err
	})
}

// HandOver leaves this process's runs for the next owner to recover.
func (e *Engine) HandOver() error { return e.close(func(string) error { return nil }) }

func (e *Engine) close(first func(runID string) error) error {
	e.mu.Lock()
	e.closed = true
	ours := slices.Concat(slices.Collect(maps.Keys(e.workers)), e.parts.Sandboxes.RunIDs())
	for _, w := range e.queue {
		ours = append(ours, w.runID)
	}
	e.mu.Unlock()
	e.endLifetime()
	slices.Sort(ours)
	ours = slices.Compact(ours)
	errs := make([]error, len(ours))
	var closing sync.WaitGroup
	for i, runID := range ours {
		closing.Go(func() {
			errs[i] = first(runID)
			e.interrupt(runID)
		})
	}
	closing.Wait()
	e.unsaved.Wait()
	return errors.Join(errs...)
}

package meter

import (
	"context"
	"errors"
	"sync"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/model/gateway"
	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
)

// account keeps a run's relayed calls in its journal, and under its ceilings.
type account struct {
	store    *store.Store
	origin   run.Origin
	ceiling  int64
	maxCalls int
	// lost is what an earlier attempt reserved and never settled. Nothing will release it.
	lost int64

	mu   sync.Mutex
	cost int64
	pool store.Pool // as it was last read
	// A call with no reservation may cost anything, so under a ceiling only one is open at a time, unless
	// its model has shown that it is free.
	unreserved chan struct{} // set while there is one
	free       map[string]bool
}

func newAccount(db *store.Store, task run.Task, r run.Run) *account {
	return &account{
		store:    db,
		origin:   r.Origin,
		ceiling:  task.Budget,
		maxCalls: task.MaxModelCalls,
		lost:     r.Reserved,
		cost:     r.Cost,
		pool:     store.Pool{Spent: r.PriorCost},
		free:     map[string]bool{},
	}
}

// openCall is a call that is in the journal, and has yet to be settled.
type openCall struct {
	run.RelayRef
	unreserved bool
}

// shortfall refuses a call that has to wait for others to end.
type shortfall struct {
	wanted     int64
	unreserved <-chan struct{} // closed when the call that it waits for ends, if it waits for just one
}

func (*shortfall) Error() string { return "the call must wait for others to end" }

// allowance is what is left of the ceiling. What other calls have only reserved counts as left: a call waits
// for it, and is not cut short for it.
func (a *account) allowance(ctx context.Context) int64 {
	others, err := a.others(ctx)
	a.mu.Lock()
	defer a.mu.Unlock()
	if err == nil { // an old figure does no harm, since the store checks the reservation
		a.pool = others
	}
	return a.left()
}

// left needs mu.
func (a *account) left() int64 { return a.ceiling - a.pool.Spent - a.cost - a.lost }

// others is what other runs have taken of the ceiling. A pool includes the task's earlier runs.
func (a *account) others(ctx context.Context) (store.Pool, error) {
	if a.origin.Pool == "" {
		return store.Pool{Spent: a.origin.PriorCost}, nil
	}
	return a.store.Pool(ctx, a.origin.ID)
}

// reserve journals a call. The error is a *shortfall if it may fit later; any other is to end the run.
func (a *account) reserve(planned gateway.RelayCall, side bool) (*openCall, error) {
	call := &openCall{RelayRef: run.RelayRef{
		Provider: planned.Provider,
		Model:    planned.Model,
		Side:     side,
		Reserved: planned.Reserved,
	}}
	if err := a.claimUnreserved(call); err != nil {
		return nil, err
	}
	_, err := a.store.AppendFunc(a.origin.ID, store.Durability(a.ceiling > 0),
		func(r run.Run, _ *run.Approval) []run.Fact {
			if a.maxCalls > 0 && r.RelayCount >= a.maxCalls {
				return nil
			}
			call.Index = r.RelayCount + 1
			return []run.Fact{
				&run.RelayStarted{RelayRef: call.RelayRef, TokenEstimate: planned.TokenEstimate, Ceiling: a.ceiling},
			}
		})
	switch {
	case errors.Is(err, store.ErrReserved):
		err = &shortfall{wanted: planned.Reserved}
	case err == nil && call.Index == 0:
		err = fault.New(fault.CallCeiling, "The agent reached the maximum of %d model calls without a final answer.",
			a.maxCalls).Try("Resume to give it as many again, or narrow the prompt.")
	case err == nil:
		return call, nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.releaseUnreserved(call)
	return nil, err
}

func (a *account) claimUnreserved(call *openCall) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.ceiling == 0 || call.Reserved > 0 || a.free[call.Model]:
	case a.unreserved != nil:
		return &shortfall{unreserved: a.unreserved}
	case a.left() <= 0: // another call has been settled since this one was planned
		return &shortfall{}
	default:
		a.unreserved, call.unreserved = make(chan struct{}), true
	}
	return nil
}

// releaseUnreserved needs mu.
func (a *account) releaseUnreserved(call *openCall) {
	if call.unreserved {
		close(a.unreserved)
		a.unreserved = nil
	}
}

// await returns when the call that was refused would fit, or never will as it stands.
func (a *account) await(ctx context.Context, s *shortfall) error {
	if s.unreserved != nil {
		select {
		case <-s.unreserved:
		case <-ctx.Done():
		}
		return ctx.Err()
	}
	for watcher := a.store.Watch(); ; {
		_, commit := watcher.Next()
		r, err := a.store.Run(ctx, a.origin.ID)
		if err != nil {
			return err
		}
		others, err := a.others(ctx)
		if err != nil {
			return err
		}
		a.mu.Lock()
		a.cost, a.pool = max(a.cost, r.Cost), others
		left, open := a.left(), others.Reserved+r.Reserved-a.lost
		a.mu.Unlock()
		if s.wanted <= left-open || s.wanted > left {
			return nil
		}
		select {
		case <-commit:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// settle charges for a call. failure is why it gave no whole answer, if it did not.
func (a *account) settle(call *openCall, result gateway.RelayResult, failure error) error {
	ended := &run.RelayEnded{
		RelayRef:    call.RelayRef,
		Outcome:     run.Succeeded,
		CostUnknown: result.Cost == nil && result.Usage != llm.Usage{},
		Usage:       result.Usage,
	}
	if result.Cost != nil {
		ended.Cost = *result.Cost
	}
	if errors.Is(failure, context.Canceled) {
		ended.Outcome = run.Stopped
	} else if failure != nil {
		ended.Outcome, ended.ErrorCode = run.Errored, fault.Of(failure).Kind
	}
	facts := []run.Fact{ended}
	if result.CutShort && !call.Side {
		facts = append(facts, &run.Noticed{Text: "The answer was cut short to stay under the cost ceiling."})
	}
	r, err := a.store.Append(a.origin.ID, store.Buffered, facts...)
	a.mu.Lock()
	defer a.mu.Unlock()
	if err == nil {
		a.cost = max(a.cost, r.Cost)
	}
	if failure == nil {
		a.free[call.Model] = ended.Cost == 0 && !ended.CostUnknown
	}
	a.releaseUnreserved(call)
	return err
}

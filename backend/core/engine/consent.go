package engine

import (
	"context"
	"errors"
	"math"
	"slices"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/platform/fault"
	"hecate/backend/sandbox"
)

// AcceptNoSandbox lets commands run where there is no sandbox, and the runs that wait for that go on.
func (e *Engine) AcceptNoSandbox(ctx context.Context) error {
	if sandbox.Probe().Kind != "none" {
		return fault.New(fault.Conflict, "Commands have a sandbox here, so there is nothing to accept.").
			Try("Hecate asks if that ever changes.")
	}
	if err := e.parts.Permissions.SaveConsent(); err != nil {
		return err
	}
	return e.approveConsentRequests(ctx)
}

// RevokeNoSandbox also ends every command and terminal, and stops the runs at work that have used them.
func (e *Engine) RevokeNoSandbox() error {
	if err := e.parts.Permissions.DeleteConsent(); err != nil || !e.parts.Permissions.NeedsConsent() {
		return err
	}
	e.parts.Permissions.Enforce() // for the servers that were to be confined
	errs := []error{e.parts.Sandboxes.EndOperatorTerminals()}
	for _, runID := range e.parts.Sandboxes.RunIDs() {
		if e.holds(runID) {
			_, err := e.Cancel(runID, "commands without a sandbox are no longer accepted")
			errs = append(errs, err)
		}
		e.parts.Sandboxes.End(runID)
	}
	return errors.Join(errs...)
}

func (e *Engine) consentRequests(ctx context.Context) ([]store.Question, error) {
	pending, err := e.store.Inbox(ctx, run.Pending, "", math.MaxInt32)
	return slices.DeleteFunc(pending, func(q store.Question) bool { return q.Kind != run.ApproveNoSandbox }), err
}

// approveConsentRequests spares the user the same question from each run that has asked it.
func (e *Engine) approveConsentRequests(ctx context.Context) error {
	requests, err := e.consentRequests(ctx)
	for _, q := range requests {
		// A conflict is a request that was answered or withdrawn meanwhile.
		if _, failure := e.resolve(ctx, q.Approval, Answer{Decision: "approve"}); !fault.Is(failure, fault.Conflict) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// withdrawConsentRequests lets runs go on whose user has followed the remedy, and started Hecate again.
// They are left queued, for Recover.
func (e *Engine) withdrawConsentRequests(ctx context.Context) error {
	requests, err := e.consentRequests(ctx)
	if len(requests) == 0 || e.parts.Permissions.NeedsConsent() {
		return err
	}
	for _, q := range requests {
		withdrawn := q.Resolve(run.Withdrawn, run.BySandbox, "")
		_, failure := e.store.Append(q.RunID, store.Flushed, withdrawn, &run.Queued{Resume: true})
		if !fault.Is(failure, fault.Conflict) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

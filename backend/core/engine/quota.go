package engine

import (
	"context"
	"fmt"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/platform/config"
	"hecate/backend/platform/fault"
)

// quotaOf is nil unless an external agent was refused for a while, by its vendor or by the provider that pays for it.
func quotaOf(r run.Run, problem *fault.Error, now time.Time) *run.Quota {
	limited := problem.Kind == fault.AgentQuota || problem.Kind == fault.ProviderRateLimited
	if r.Kind != run.ExternalAgent || !limited {
		return nil
	}
	quota := &run.Quota{}
	if problem.RetryAfter > 0 {
		quota.ResetsAt = now.Add(problem.RetryAfter).Round(time.Second)
	}
	return quota
}

// afterQuota applies the user's choice to a run that has hit its quota. Its facts are stored with the failure, so
// no crash comes between the two. A run that a handover started is never handed on, so handovers cannot loop.
func afterQuota(task run.Task, r run.Run, quota run.Quota, s config.Settings, now time.Time) []run.Fact {
	standIn := run.Assignee{AgentID: s.QuotaAgent, Provider: s.QuotaProvider, Model: s.QuotaModel}
	switch {
	case task.Traits().FixedCopy: // a race must be able to end
		return nil
	case r.QuotaWaits >= run.MaxQuotaWaits:
		reason := fmt.Sprintf("Hecate has waited %d times in a row, and does not wait again unasked.", r.QuotaWaits)
		return []run.Fact{&run.QuotaWaitEnded{Reason: reason}}
	case r.QuotaWaits > 0 || s.OnQuota == config.QuotaWait:
		return []run.Fact{&run.QuotaWaitStarted{Until: quota.NextTry(now, r.QuotaWaits)}}
	case s.OnQuota != config.QuotaHandOver:
		return nil
	case r.AutoHandover || task.Assignee(r.Choice) == standIn:
		return []run.Fact{&run.QuotaWaitEnded{Reason: "Settings name no other agent to hand the work to."}}
	}
	return []run.Fact{&run.QuotaWaitStarted{Until: now, HandTo: &standIn}}
}

// WaitForQuota has a run that hit its quota resumed once that resets. Cancel ends the wait.
func (e *Engine) WaitForQuota(ctx context.Context, r run.Run) (run.Run, error) {
	h, err := e.parts.Journal.History(ctx, r)
	switch {
	case err != nil:
		return r, err
	case r.Quota == nil:
		return r, run.ErrNoQuotaFailure
	case h.Task.Traits().FixedCopy:
		return r, fault.New(fault.Conflict, "A %s does not wait for a usage limit.", h.Task.OriginKind).
			Try("Resume the task once the limit has reset.")
	case h.Task.LatestRunID != r.ID:
		return r, run.ErrMovedOn
	}
	now := time.Now().UTC()
	return e.store.AppendFunc(r.ID, store.Flushed, func(r run.Run, _ *run.Approval) []run.Fact {
		if r.WaitsForQuota() {
			return nil
		}
		return []run.Fact{&run.QuotaWaitStarted{Until: r.Quota.NextTry(now, r.QuotaWaits)}}
	})
}

// EndQuotaWait leaves the next step to the user, and says why. It is harmless for a run that does not wait.
func (e *Engine) EndQuotaWait(runID, reason string) error {
	_, err := e.store.AppendFunc(runID, store.Flushed, func(r run.Run, _ *run.Approval) []run.Fact {
		if !r.WaitsForQuota() {
			return nil
		}
		return []run.Fact{&run.QuotaWaitEnded{Reason: run.Clip(reason, maxNoteBytes)}}
	})
	return err
}

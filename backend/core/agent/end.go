package agent

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/files/git"
	"hecate/backend/model/gateway"
	"hecate/backend/platform/fault"
)

// gitSummaryTimeout keeps a huge repository from holding back an answer.
const gitSummaryTimeout = 5 * time.Second

// finish completes the run. Its processes end first, unless they are a chat's, so that nothing of an
// ended run is still at work.
func (l *loop) finish(ctx context.Context) error {
	// The answer is shown, and safe, while the rest is seen to.
	if err := l.Commit(ctx, store.Buffered); err != nil {
		return err
	}
	if err := l.checker.checkFailure(); err != nil {
		return err
	}
	l.Sandbox.Release()
	if !l.Task.ReportOnly() && l.Run.Delegation == nil && l.files != nil && !l.state.GitSummarized {
		l.summarizeGit(ctx)
	}
	began := l.Run.StartedAt
	if began.IsZero() {
		began = l.began
	}
	return parked(
		l.Commit(ctx, store.Flushed, &run.Finished{
			FinalStatus:    run.Completed,
			ModelCallCount: l.state.ModelCalls,
			Cost:           l.state.Cost + l.Run.SubagentCost,
			Planned:        l.Task.ProposesPlan(),
			DurationMS:     time.Since(began).Milliseconds(),
		}),
	)
}

// summarizeGit is a courtesy: a folder that Git cannot describe gets no summary, and the run still completes.
func (l *loop) summarizeGit(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, gitSummaryTimeout)
	defer cancel()
	if report, err := git.Status(ctx, l.files.Path()); err == nil && len(report.Files) > 0 {
		changes, _ := json.Marshal(report) // a plain struct
		l.Stage(&run.GitSummary{Files: len(report.Files) + report.Omitted, Changes: changes})
	}
}

// retriable lists the faults that a resume may get past with nothing changed.
var retriable = []fault.Kind{
	fault.ProviderRateLimited,
	fault.ProviderUnavailable,
	fault.CallCeiling,
	fault.BlankAnswer,
	fault.InvalidBundle,
	run.CheckFailed,
}

func (l *loop) fail(ctx context.Context, problem *fault.Error) error {
	if err := l.Commit(ctx, store.Buffered); err != nil {
		return err
	}
	l.Sandbox.Release()
	return l.Commit(ctx, store.Flushed, FailedFact(problem, l.state.ModelCalls))
}

// FailedFact ends a run for a fault.
func FailedFact(problem *fault.Error, modelCalls int) *run.Failed {
	failed := &run.Failed{
		Code:           problem.Kind,
		Message:        problem.Message,
		Remedy:         problem.Remedy,
		Retriable:      slices.Contains(retriable, problem.Kind),
		ModelCallCount: modelCalls,
	}
	if cause, ok := errors.AsType[*gateway.Unpriced](problem); ok {
		failed.Unpriced = &run.UnpricedModel{Provider: cause.Provider, Model: cause.Model}
	}
	return failed
}

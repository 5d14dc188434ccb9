package agent

import (
	"context"
	"time"

	"hecate/backend/core/policy"
	"hecate/backend/core/store"
	"hecate/backend/core/tool"
)

const (
	// quietScanWait is how long a run waits for a scan of commits without saying so.
	quietScanWait = 5 * time.Second
	// stoppedScanWait is how long a scan may delay a Stop.
	stoppedScanWait = 2 * time.Second

	scanNotice = "Commands wait while Hecate searches the repository's commits for secrets to mask. " +
		"Each commit is read only once."
	withheldText = "The call was stopped. Its output is left out, since the repository's new commits had not yet " +
		"been searched for secrets."
)

// mayPrintCommits reports whether a call gives what some program has printed.
func (b boundCall) mayPrintCommits() bool {
	return b.Policy.Effect == policy.Execute || b.Policy.Effect == policy.ActOutside
}

// awaitHistory waits until the secrets in commits are known, and tells the user if that takes long.
func (e *execution) awaitHistory(ctx context.Context) error {
	secrets := e.Sandbox.Secrets()
	quiet, cancel := context.WithTimeout(ctx, quietScanWait)
	defer cancel()
	if secrets.AwaitHistory(quiet) == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	e.announce([]string{scanNotice})
	if err := e.Commit(ctx, store.Buffered); err != nil {
		return err
	}
	return secrets.AwaitHistory(ctx)
}

// canShowOutput is awaitHistory for a program that has run, and may have made or fetched commits.
// It is false only if the run is ending.
func (e *execution) canShowOutput(ctx context.Context) bool {
	if e.awaitHistory(ctx) == nil {
		return true
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stoppedScanWait)
	defer cancel()
	return e.Sandbox.Secrets().AwaitHistory(ctx) == nil
}

// mask takes the secrets out of a result, also those that the call itself has written, committed or fetched.
func (e *execution) mask(ctx context.Context, result tool.Result, b boundCall) tool.Result {
	secrets := e.Sandbox.Secrets()
	if b.Policy.Effect == policy.ActOutside {
		secrets.Invalidate()
	}
	secrets.Refresh()
	if b.mayPrintCommits() && !e.canShowOutput(ctx) {
		result.Text, result.Product = withheldText, nil
	}
	if e.Sandbox.RedactionDue() {
		// Redaction would miss the output that is still staged. The next commit meets any failure again.
		_ = e.TryCommit(store.Buffered)
	}
	return result.Masked(secrets)
}

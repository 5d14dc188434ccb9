package agent

import (
	"context"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/sandbox"
)

// ConsentFacts ask the user to accept commands with no sandbox. The answer approves no call.
func ConsentFacts(task run.Task, workspace string, posture policy.Posture) []run.Fact {
	request := approvalRequest(run.ApproveNoSandbox, nil, nil, nil, nil)
	request.Reason = run.NoSandboxReason
	request.Summary = []string{"commands with no sandbox, from now on"}
	request.Review.Sandbox = confinement(task, workspace, posture)
	isolation := sandbox.Probe()
	request.Review.NoSandbox = &run.NoSandbox{Cause: isolation.Detail, Remedy: isolation.Remedy}
	return []run.Fact{request, &run.AwaitingApproval{}}
}

// awaitConsent parks the run. Its next attempt comes back to the same command.
func (e *execution) awaitConsent(ctx context.Context) error {
	return parked(e.Commit(ctx, store.Flushed, ConsentFacts(e.Task, e.Run.WorkspacePath, e.posture())...))
}

// runsCommand reports whether a call that is not refused would start a program, or type into one.
func (b boundCall) runsCommand(verdict policy.Verdict) bool {
	allowed := verdict.Decision == policy.Allow || verdict.Decision == policy.Ask
	return allowed && b.mistake == nil && b.Policy.Effect == policy.Execute && !b.Policy.OnlyLooks
}

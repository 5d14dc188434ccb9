package engine

import (
	"cmp"
	"context"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/external/acp"
	"hecate/backend/platform/fault"
)

// limitExternal refuses a limit that Hecate could not hold an external agent to.
func limitExternal(task *run.Task, preset *run.Preset) error {
	refuse := func(what string) error {
		return fault.New(fault.Invalid,
			"An external agent cannot be given %s: it runs outside Hecate's sandbox, with its own models and tools.",
			what).
			Try("Leave that out and use the agent's own options, or use Hecate's agent.")
	}
	task.WorkspaceMode = cmp.Or(task.WorkspaceMode, run.InPlace)
	switch {
	case task.AgentID == "":
		return fault.Invalidf("execution_kind external_agent needs an agent_id.")
	case task.Folder() == "":
		return fault.New(fault.WorkspaceRequired, "An external agent needs a folder to work in.").
			Try("Choose a folder.")
	case task.WorkspaceMode != run.InPlace || task.BaseBranch != "":
		return refuse("an isolated copy")
	case task.Budget > 0 || task.MaxModelCalls > 0:
		return refuse("a ceiling")
	case task.ReadOnly || task.ApprovalMode != policy.ModeAsk || task.ReportOnly():
		return refuse("a read-only, plan, auto or QA mode")
	case task.PresetID != "" || preset != nil:
		return refuse("a work policy")
	case task.Provider != "" || task.Model != "":
		return refuse("one of Hecate's models")
	case task.Effort != "":
		return refuse("a reasoning_effort")
	}
	return acp.CheckPrompt(task.Prompt)
}

// checkExternal refuses a request that an external agent could not take.
func checkExternal(request Request) error {
	switch {
	case request.Task.Kind != run.ExternalAgent:
		return nil
	case request.Index > 0:
		return run.ErrOwnHistory
	case request.Budget > 0:
		return fault.Invalidf("An external agent cannot be given a ceiling.")
	case request.Prompt != nil:
		return acp.CheckPrompt(request.Prompt.Text)
	}
	return nil
}

func (e *Engine) resolveExternal(ctx context.Context, approval run.Approval, answer Answer) (run.Approval, error) {
	if len(answer.SaveRules) > 0 || answer.AllowEdits || answer.InstallPackages || answer.Scope == ScopeFolder {
		return approval, fault.Invalidf("Rules and grants are for Hecate's own agent. An external one takes a scope.")
	}
	decision := map[string]string{"approve": "approve", "reject": "deny"}[answer.Decision]
	return e.parts.Adapters.Resolve(ctx, approval,
		acp.AgentDecision{Decision: decision, Scope: answer.Scope, Option: answer.Option, Note: answer.Note})
}

// interruptExternal ends a turn whose agent died with the last owner. Its
// prompt is never sent again, since nothing says how far the agent had got.
func (e *Engine) interruptExternal(runID string) error {
	e.parts.Sandboxes.RecordPendingChanges(runID)
	_, err := e.store.AppendFunc(runID, store.Flushed, func(r run.Run, _ *run.Approval) []run.Fact {
		switch {
		case r.Status.Ended():
			return nil
		case r.Stopping:
			return append(r.WithdrawalFacts(byShutdown), r.CancelledFact())
		}
		return append(r.WithdrawalFacts(byShutdown), &run.Failed{
			Code:           acp.Interrupted,
			ModelCallCount: r.ModelCallCount,
			Message:        "This turn was interrupted when Hecate exited, and is not sent again.",
			Remedy:         "Check the changes so far, then resume or send a message.",
		})
	})
	return err
}

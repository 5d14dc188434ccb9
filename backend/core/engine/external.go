package engine

import (
	"cmp"
	"context"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/external/acp"
	"hecate/backend/platform/fault"
)

// limitExternal refuses a limit that Hecate could not hold an external agent to.
func limitExternal(task *run.Task, preset *run.Preset) error {
	refuse := func(what, remedy string) error {
		return fault.New(fault.Invalid, "An external agent cannot be given %s.", what).Try("%s", remedy)
	}
	if task.BaseBranch != "" {
		task.WorkspaceMode = cmp.Or(task.WorkspaceMode, run.Persistent)
	}
	task.WorkspaceMode = cmp.Or(task.WorkspaceMode, run.InPlace)
	switch {
	case task.AgentID == "":
		return fault.Invalidf("execution_kind external_agent needs an agent_id.")
	case task.Folder() == "":
		return fault.New(fault.WorkspaceRequired, "An external agent needs a folder to work in.").
			Try("Choose a folder.")
	case task.ReportOnly():
		return refuse("a QA workflow, which takes its tools away", "Use plan mode, or Hecate's agent.")
	case task.PresetID != "" || preset != nil:
		return refuse("a work policy, since it chooses its own tools", "Use a mode and a ceiling, or Hecate's agent.")
	case task.Effort != "":
		return refuse("a reasoning_effort", "Use the agent's own option for that, in config_options.")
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
	case request.Budget > 0 && !request.choice().Named():
		return fault.New(fault.Invalid, "An external agent cannot take a ceiling with its own sign-in.").
			Try("Choose one of your providers' models for it too.")
	case request.Prompt != nil:
		return acp.CheckPrompt(request.Prompt.Text)
	}
	return nil
}

func (e *Engine) resolveExternal(ctx context.Context, approval run.Approval, answer Answer) (run.Approval, error) {
	if len(answer.SaveRules) > 0 || answer.AllowEdits || answer.InstallPackages {
		return approval, fault.Invalidf(
			"Rules, allow_edits and install_packages are for Hecate's own agent. An external one takes a scope.",
		)
	}
	decision := map[string]string{"approve": "approve", "reject": "deny", "decline": "deny"}[answer.Decision]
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

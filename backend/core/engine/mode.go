package engine

import (
	"context"

	"hecate/backend/core/permission"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/platform/fault"
)

// SetMode changes the mode of a task, or of the chat that it is part of. A run that is
// under way has it from its next step, and a step that waits for approval is judged again.
func (e *Engine) SetMode(ctx context.Context, taskID string, mode policy.Mode) (run.Task, error) {
	task, err := e.store.Task(ctx, taskID)
	if err != nil {
		return task, err
	}
	switch {
	case mode != policy.ModeAsk && mode != policy.ModeAuto && mode != policy.ModePlan:
		return task, fault.Invalidf("approval_mode cannot be %.40q; the choices are ask, plan and auto.", mode)
	case !task.Kind.HasConversation() || task.ReportOnly():
		return task, fault.New(fault.Invalid, "Only an agent's task has modes, and a QA task has none.").
			Try("Start another task.")
	case task.Delegation != nil:
		return task, fault.New(fault.Conflict, "A subagent follows the task that started it.").
			Try("Change that task's mode.")
	case task.Traits().FixedCopy && mode == policy.ModePlan:
		return task, fault.New(fault.Invalid, "A task that is part of a %s cannot be in plan mode.", task.OriginKind).
			Try("Choose ask or auto.")
	}
	if planning := task; task.Kind == run.ExternalAgent && mode == policy.ModePlan {
		planning.ApprovalMode = mode
		if err := e.parts.Adapters.CheckStart(ctx, planning, task.Choice()); err != nil {
			return task, err
		}
	}
	change, err := e.store.SetMode(taskID, mode)
	if err != nil {
		return task, err
	}
	if change.TogglesPlanMode {
		e.parts.Permissions.Enforce() // a confined MCP server must stop writing too
	}
	e.takeUpModeChange(change, task.Priority)
	return e.store.Task(ctx, taskID)
}

func (e *Engine) takeUpModeChange(change store.ModeChange, priority string) {
	for _, r := range change.Runs {
		e.mu.Lock()
		atWork := e.workers[r.ID] != nil
		e.mu.Unlock()
		// An attempt queues its run again, and the next one sees to the sandbox.
		if change.TogglesPlanMode && !atWork {
			e.parts.Sandboxes.End(r.ID)
		}
		if r.Status == run.StatusQueued || change.TogglesPlanMode && atWork {
			e.enqueue(r.ID, priority)
		}
		if r.Delegation != nil && r.Status == run.StatusQueued {
			e.recoverParent(r.Delegation.RootRunID)
		}
	}
}

// SetEnvironment replaces the caller's variables. A sandbox that is running keeps those it started with.
func (e *Engine) SetEnvironment(ctx context.Context, taskID string, environ []string) (run.Task, error) {
	if err := e.store.SetEnvironment(taskID, permission.PortableVariables(environ)); err != nil {
		return run.Task{}, err
	}
	return e.store.Task(ctx, taskID)
}

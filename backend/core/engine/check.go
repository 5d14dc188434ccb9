package engine

import (
	"context"

	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
)

var errNotCheckable = fault.Invalidf("check_command needs an agent that may run commands: " +
	"not a read-only, QA or tools-off task, nor one without an agent.")

// SetCheck replaces the check command of a task that is not running. An empty one takes the check away.
func (e *Engine) SetCheck(ctx context.Context, taskID, command string) (run.Task, error) {
	task, err := e.store.Task(ctx, taskID)
	if err != nil {
		return task, err
	}
	if err := checkSpec(run.Spec{CheckCommand: command}); err != nil {
		return task, err
	}
	switch {
	case task.Traits().SharesHistory:
		return task, fault.New(fault.Conflict, "This task has its chat's check.").
			Try("Change it in the chat's settings.")
	case task.OriginKind != "":
		return task, fault.New(fault.Conflict, "The check of a %s's task cannot change.", task.OriginKind).
			Try("Start another task.")
	case command != "" && !task.Checkable():
		return task, errNotCheckable
	}
	if err := e.store.SetCheck(taskID, command); err != nil {
		return task, err
	}
	return e.store.Task(ctx, taskID)
}

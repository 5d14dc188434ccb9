package agent

import (
	"context"
	"encoding/json"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/model/llm"
)

// This file lends an external agent's turn the parts of our own loop that are not about a model.

// replayed gives a loop for a run that is running.
func (a *Agent) replayed(ctx context.Context, attempt Attempt) (*loop, error) {
	l := a.newLoop(attempt)
	return l, a.Store.Replay(ctx, l.Run, 0, l.state.Apply)
}

// OpenWorkspace gets the run's workspace ready, which may mean making a copy and setting it up.
func (a *Agent) OpenWorkspace(ctx context.Context, attempt Attempt) error {
	l, err := a.replayed(ctx, attempt)
	defer l.close()
	if err != nil {
		return err
	}
	return l.flushAfter(l.workspace.open(ctx))
}

// Verify runs the task's check, if it has one, on what the agent has left. again says that it failed and has
// rounds to spare. The error is a run.CheckFailed fault if the verdict is to fail the run.
func (a *Agent) Verify(ctx context.Context, attempt Attempt) (again bool, err error) {
	if attempt.Task.CheckCommand == "" || !attempt.Access.Posture().Writable() {
		return false, nil
	}
	l, err := a.replayed(ctx, attempt)
	defer l.close()
	if err != nil {
		return false, err
	}
	if l.files, err = workspace.Open(l.Run.WorkspacePath, l.Config.Private()...); err != nil {
		return false, err
	}
	if err := l.flushAfter(l.checker.check(ctx)); err != nil {
		return false, err
	}
	return !l.state.CheckState.Fresh, l.checker.checkFailure()
}

// JudgeCommand gives the verdict that a command of our own agent's would get. covered says that a checkpoint
// can undo it.
func (a *Agent) JudgeCommand(
	ctx context.Context,
	posture policy.Posture,
	files *workspace.Root,
	command, dir string,
	covered bool,
) policy.Verdict {
	arguments, _ := json.Marshal(
		map[string]string{"command": command, "working_directory": dir},
	) // strings always encode
	b := bind(a.Tools, llm.ToolCall{Name: "shell_exec", Arguments: arguments})
	call := policy.Call{Gate: policy.GateShell, Effect: policy.Execute, Command: b.Policy.Command, Covered: covered}
	verdict := policy.Decide(posture, call)
	if verdict.Policy == policy.ByReadingRule && (b.Exposes == nil || b.Exposes(ctx, files)) {
		call.MayExpose = true
		return policy.Decide(posture, call)
	}
	return verdict
}

// Confinement says what a command of the task will be able to touch.
func Confinement(attempt Attempt) run.Confinement {
	return confinement(attempt.Task, attempt.Run.WorkspacePath, attempt.Access.Posture())
}

package agent

import (
	"context"

	"hecate/backend/files/workspace"
)

// SetUp runs the folder's set-up command, if it has one, in a new copy that an
// external agent is about to be given. The run must be running.
func (a *Agent) SetUp(ctx context.Context, attempt Attempt) (err error) {
	if attempt.Task.InPlace() {
		return nil
	}
	settings := a.Folders.Of(attempt.Task.Folder())
	if settings.SetupCommand == "" {
		return nil
	}
	l := a.newLoop(attempt)
	defer l.close()
	if l.files, err = workspace.Open(l.Run.WorkspacePath, l.Config.Private()...); err != nil {
		return err
	}
	return l.flushAfter(l.workspace.setUp(ctx, settings.FolderChoices))
}

// Verify runs the task's check once on what an external agent has left. The run must be running, and its
// agent silent. It gives a run.CheckFailed fault if the verdict is to fail the run.
func (a *Agent) Verify(ctx context.Context, attempt Attempt) (err error) {
	if attempt.Task.CheckCommand == "" {
		return nil
	}
	l := a.newLoop(attempt)
	defer l.close()
	if err := a.Store.Replay(ctx, l.Run, 0, l.state.Apply); err != nil {
		return err
	}
	if l.files, err = workspace.Open(l.Run.WorkspacePath, l.Config.Private()...); err != nil {
		return err
	}
	if err := l.flushAfter(l.checker.check(ctx)); err != nil {
		return err
	}
	return l.checker.checkFailure()
}

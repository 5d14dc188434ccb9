package race

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"hecate/backend/core/engine"
	"hecate/backend/core/folder"
	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fault"
)

// contestant is a validated task that is not stored yet.
type contestant struct {
	reservedIDs
	task run.Task
}

// newContestant validates a spec and stores nothing. Every contestant works in a copy.
func (r *Races) newContestant(raceID string, ids reservedIDs, spec run.Spec) (contestant, error) {
	task, err := r.core.Engine.NewTask(spec, nil)
	if err != nil {
		return contestant{}, err
	}
	task.ID, task.WorkspaceMode = ids.TaskID, run.Persistent
	task.OriginKind, task.OriginID, task.CheckOnce = run.OriginRace, raceID, true
	if task.Choice().Named() {
		task.Pool = raceID
	}
	if err := engine.CheckPrompt(task.Prompt); err != nil {
		return contestant{}, err
	}
	if err := folder.LocateSpec(r.config, &task.Spec); err != nil {
		return contestant{}, err
	}
	return contestant{ids, task}, r.core.Engine.CheckStart(r.lifetime, task, task.Choice())
}

// startContestant stores a contestant's task and starts its run, skipping whatever was done before a crash.
func (r *Races) startContestant(ctx context.Context, c contestant, cause engine.Cause) error {
	stored, err := r.store.Task(ctx, c.TaskID)
	if fault.Is(err, fault.NotFound) {
		err = r.store.CreateTask(c.task)
	}
	if err != nil || stored.LatestRunID != "" {
		return err
	}
	_, err = r.core.Engine.Admit(ctx, engine.Request{
		Task:      c.task,
		Cause:     cause,
		RunID:     c.RunID,
		Workspace: r.copyDir(c.reservedIDs),
	})
	return err
}

// reservedIDs are chosen for a contestant's task and first run before either exists, so that a start can
// resume after a crash.
type reservedIDs struct {
	TaskID string `json:"task_id"`
	RunID  string `json:"run_id"`
}

// copyDir returns the folder in which a contestant works.
func (r *Races) copyDir(ids reservedIDs) string { return r.core.Copies.Path(ids.TaskID, ids.RunID) }

// makeCopies gives each contestant a copy of the same state of the folder. The folder is read once, into a
// seed from which the copies are made, and later those that the check runs in. Each copy appears atomically,
// so this can be repeated after a crash as long as no contestant has started.
func (r *Races) makeCopies(ctx context.Context, raceID string, contestants []contestant) error {
	missing := slices.DeleteFunc(
		slices.Clone(contestants),
		func(c contestant) bool { return exists(r.copyDir(c.reservedIDs)) },
	)
	first := contestants[0].task
	seed := r.core.Copies.Seed(raceID)
	settings := r.core.Folders.Of(first.Folder())
	if !exists(seed) {
		// Without their seed, existing copies may be of an older state of the folder.
		for _, c := range contestants {
			if err := workspace.Remove(r.copyDir(c.reservedIDs)); err != nil {
				return err
			}
		}
		missing = contestants
		if err := r.core.Copies.MakeRoom(ctx, first); err != nil {
			return err
		}
		source := r.core.Folders.CopySource(first.Folder(), "", settings.FolderChoices)
		if _, err := workspace.Provision(ctx, source, seed); err != nil {
			return err
		}
	}
	for _, c := range missing {
		source := r.core.Folders.CopySource(seed, "", settings.FolderChoices)
		// An external agent may be run with no sandbox to keep it from writing to Git objects shared with the user.
		source.HardLinks = source.HardLinks && c.task.Kind != run.ExternalAgent
		if _, err := workspace.Provision(ctx, source, r.copyDir(c.reservedIDs)); err != nil {
			return err
		}
	}
	if first.CheckCommand != "" {
		return nil
	}
	return r.removeSeed(raceID)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// removeSeed removes the seed, if there is one.
func (r *Races) removeSeed(raceID string) error { return r.core.Copies.Remove(raceID) }

// freeCopy removes the copy of a contestant that has ended, and keeps its history.
func (r *Races) freeCopy(ctx context.Context, taskID string) error {
	release, err := r.core.Sandboxes.Lease(ctx, r.core.Copies.Dir(taskID), true)
	if err != nil {
		return err
	}
	defer release()
	return r.core.Copies.Remove(taskID)
}

// deleteContestant deletes a contestant's task and copy, including unapplied work.
func (r *Races) deleteContestant(ctx context.Context, taskID string) error {
	task, err := r.store.Task(ctx, taskID)
	if fault.Is(err, fault.NotFound) {
		return r.core.Copies.Remove(taskID)
	} else if err != nil {
		return err
	}
	return r.core.Cleaner.Remove(ctx, task, true, func() error { return r.store.DeleteTask(taskID) })
}

package changes

import (
	"context"
	"errors"
	"slices"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/core/tool"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fault"
)

// ApplyPatch makes a proposed change, if its file is as the proposal found it.
func (c *Changes) ApplyPatch(ctx context.Context, r run.Run, artifactID string) (run.Patch, error) {
	return c.movePatch(ctx, r, artifactID, run.PatchProposed, run.PatchApplied)
}

// RevertPatch undoes an applied change, if its file is as the change left it.
func (c *Changes) RevertPatch(ctx context.Context, r run.Run, artifactID string) (run.Patch, error) {
	return c.movePatch(ctx, r, artifactID, run.PatchApplied, run.PatchReverted)
}

func (c *Changes) movePatch(ctx context.Context, r run.Run, id string, from, to run.PatchStatus) (run.Patch, error) {
	c.patching.Lock()
	defer c.patching.Unlock()
	ctx = context.WithoutCancel(ctx) // a file that has changed must get its record
	shown, err := c.recordedPatch(ctx, r, id)
	if err != nil {
		return run.Patch{}, err
	}
	runs, err := c.idleRuns(ctx, r.TaskID)
	if err != nil {
		return run.Patch{}, err
	}
	// The run that made the patch has the last word: a branch may have left it before a later apply.
	holders := patchHolders(runs, shown)
	if len(holders) == 0 {
		return run.Patch{}, fault.New(fault.NotFound, "The task was deleted.")
	}
	patch, err := c.recordedPatch(ctx, holders[0], id)
	if err != nil {
		return run.Patch{}, err
	}
	if patch.Status != from {
		if shown.Status != patch.Status {
			err = c.tellHeirs([]run.Run{r},
				&run.PatchStatusChanged{ArtifactID: id, Path: patch.Path, Status: patch.Status})
		}
		return run.Patch{}, errors.Join(
			fault.New(fault.Conflict, "The patch is %s, and only one that is %s can be %s.", patch.Status, from, to).
				Try("Open the task to see where it stands."),
			err,
		)
	}
	if err := c.loadExactDiff(ctx, holders[0], &patch.Fact.Restore); err != nil {
		return run.Patch{}, err
	}
	status := &run.PatchStatusChanged{ArtifactID: id, Path: patch.Path, Status: to}
	write := func() error { return c.writePatch(holders[0], patch.Fact, status) }
	if err := c.recordPatch(ctx, holders[0], patch.Fact.Change, write); err != nil {
		return run.Patch{}, err
	}
	patch.Status, patch.Artifact.Status = to, string(to)
	return patch.Patch, c.tellHeirs(holders[1:], status)
}

func (c *Changes) recordedPatch(ctx context.Context, r run.Run, id string) (patch run.RecordedPatch, err error) {
	found := false
	if err := c.journal.View(ctx, r, func(v *run.View) { patch, found = v.Patch(id) }); err != nil || found {
		return patch, err
	}
	return patch, fault.New(fault.NotFound, "There is no patch %.80q here.", id).
		Try("Check the id, and the task and run that it belongs to.")
}

// idleRuns gives a task's runs, newest first, if its files may be changed now.
// Plan mode binds the agent alone: proposals are how it hands changes to the user.
func (c *Changes) idleRuns(ctx context.Context, taskID string) ([]run.Run, error) {
	task, err := c.store.Task(ctx, taskID)
	if err != nil {
		return nil, err
	}
	runs, err := c.store.ConversationRuns(ctx, task)
	if err != nil {
		return nil, err
	}
	posture := task.Posture(nil, nil)
	working := func(r run.Run) bool { return r.Status == run.Running || r.Status == run.StatusQueued }
	switch {
	case posture.ReadOnly || posture.QA:
		return nil, fault.New(fault.Conflict, "This task is read-only, so Hecate changes none of its files.").
			Try("Copy the diff and apply it yourself, or use a task that may write.")
	case slices.ContainsFunc(runs, working):
		return nil, fault.New(fault.Conflict, "The agent is working on these files.").
			Try("Wait for it, or stop it first.")
	}
	return runs, nil
}

// patchHolders gives the run that made a patch, then those that inherited it.
func patchHolders(runs []run.Run, patch run.RecordedPatch) (holders []run.Run) {
	holds := map[string]bool{}
	for _, r := range slices.Backward(runs) {
		holds[r.ID] = r.ID == patch.RunID || holds[r.ParentID] && r.ParentSequence >= patch.Position
		if holds[r.ID] {
			holders = append(holders, r)
		}
	}
	return holders
}

// writePatch changes the file and records that, or does neither.
func (c *Changes) writePatch(owner run.Run, patch run.FilePatched, status *run.PatchStatusChanged) error {
	files, err := workspace.Open(owner.WorkspacePath, c.config.Private()...)
	if err != nil {
		return fault.New(fault.Conflict, "%w", err).Try("Put the folder back, or copy the diff and apply it yourself.")
	}
	defer files.Close()
	undo := status.Status == run.PatchReverted
	switch err := tool.ApplyRecorded(files, patch, undo); {
	case errors.Is(err, workspace.ErrChanged) && !errors.Is(err, workspace.ErrPartial):
		name := patch.Path
		if failure, ok := errors.AsType[*workspace.EditError](err); ok {
			name = failure.Path
		}
		return fault.New(fault.Conflict, "%q has changed since this patch, so nothing was written.", name).
			Try("Revert any later patches of that file first, or make the change by hand.")
	case err != nil:
		return fault.New(fault.Conflict, "The patch cannot be %s: %w.", status.Status, err).
			Try("Put that right and try again, or make the change by hand.")
	}
	if _, err := c.store.Append(owner.ID, store.Flushed, status); err != nil {
		return errors.Join(err, tool.ApplyRecorded(files, patch, !undo))
	}
	return nil
}

// tellHeirs repeats the fact for later runs, which see their parents only up to where they left them.
func (c *Changes) tellHeirs(heirs []run.Run, status *run.PatchStatusChanged) error {
	for _, heir := range heirs {
		if _, err := c.store.Append(heir.ID, store.Buffered, status); err != nil {
			return err
		}
	}
	return nil
}

// recordPatch puts a patch that the user applies or reverts among the conversation's steps.
func (c *Changes) recordPatch(ctx context.Context, owner run.Run, change run.FileChange, write func() error) error {
	release, err := c.sandboxes.Lease(ctx, owner.WorkspacePath, false)
	if err != nil {
		return err
	}
	defer release()
	h, err := c.journal.History(ctx, owner)
	if err != nil {
		return err
	}
	step := c.checkpoints.Begin(ctx, h.Location, h.CheckpointState, "",
		slices.DeleteFunc([]string{change.Path, change.From}, func(at string) bool { return at == "" }))
	defer step.Abandon()
	if err := write(); err != nil {
		return err
	}
	changed := step.End(ctx, h.BackgroundTree != "")
	changed.Cause = run.ByPatch
	facts := []run.Fact{step.Before, changed}
	if step.Gap != nil {
		facts = slices.Insert(facts, 0, run.Fact(step.Gap))
	}
	_, err = c.store.Append(h.Latest().ID, store.Flushed, facts...)
	return err
}

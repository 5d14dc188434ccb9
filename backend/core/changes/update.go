package changes

import (
	"context"

	"hecate/backend/core/journal"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/files/checkpoint"
	"hecate/backend/files/git"
	"hecate/backend/files/secretfile"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fault"
)

// Updating asks for a copy to take in the user's folder.
type Updating struct {
	Revision string `json:"expected_revision" doc:"Of the changes as they were reviewed."`
}

// FolderUpdate is what an update did.
type FolderUpdate struct {
	ID string `json:"id,omitempty" doc:"Names it, to be undone with rewind/undo. Absent if the copy was up to date."`
	checkpoint.Behind
	Changes checkpoint.Changes `json:"changes" doc:"On the new base, with any conflicts."`
}

// ConflictLines is the conflicts of one file.
type ConflictLines struct {
	Hunks []checkpoint.Hunk `json:"hunks" doc:"With the workspace's secrets masked. Empty if it has no whole markers."`
}

// checkHasFolder refuses a workspace that cannot follow the user's folder.
func checkHasFolder(ctx context.Context, task run.Task) error {
	switch {
	case task.InPlace():
		return fault.New(fault.Conflict, "This works in your own folder, so there is no copy to update.").
			Try("Continue it: the agent sees your files as they are.")
	case task.Folder() == "" || task.ReportOnly():
		return fault.New(fault.Conflict, "This task keeps no copy of a folder of yours.").
			Try("Start a new task from the folder.")
	case task.BaseBranch != "" && !git.IsOnBranch(ctx, task.Folder(), task.BaseBranch):
		return fault.New(fault.Conflict, "The copy started from the branch %q, and your folder is not on it.",
			task.BaseBranch).Try("Check that branch out in your folder, and update again.")
	}
	return nil
}

// Behind says what an update would bring in.
func (c *Changes) Behind(ctx context.Context, r run.Run) (checkpoint.Behind, error) {
	behind := checkpoint.NotBehind()
	h, err := c.journal.History(ctx, r)
	if err != nil || checkHasFolder(ctx, h.Task) != nil {
		return behind, err
	}
	if h.Untouched() {
		if err := c.ensureBase(ctx, r); err != nil {
			return behind, err
		}
	}
	err = c.checkpoints.With(ctx, h.Location, func(files *checkpoint.Files) error {
		// An update may have ended while this waited for its turn.
		h, err := c.journal.History(ctx, r)
		if err == nil && h.Base != "" {
			behind, err = files.Behind(ctx, h.Ledger)
		}
		return err
	})
	return behind, err
}

// Update merges the user's folder, as it is now, into the copy and makes that the base.
func (c *Changes) Update(ctx context.Context, r run.Run, to Updating) (done FolderUpdate, err error) {
	h, err := c.journal.History(ctx, r)
	if err != nil {
		return done, err
	}
	if err := checkHasFolder(ctx, h.Task); err != nil {
		return done, err
	}
	if err := c.ensureBase(ctx, r); err != nil {
		return done, err
	}
	err = c.editCopy(ctx, r, func(h journal.History, review *checkpoint.Review, record recordFunc) (err error) {
		done.Behind, err = review.Update(ctx, h.Ledger, to.Revision, func(fact *run.FilesChanged) error {
			done.ID = fact.ID
			return record(fact)
		})
		return err
	})
	if err != nil {
		return FolderUpdate{}, err
	}
	done.Changes, err = c.List(ctx, r, "")
	return done, err
}

// Resolve takes the chosen sides of the conflicts that an update left in one file.
func (c *Changes) Resolve(ctx context.Context, r run.Run, choice checkpoint.Resolution) (checkpoint.Changes, error) {
	err := c.editCopy(ctx, r, func(_ journal.History, review *checkpoint.Review, record recordFunc) error {
		return review.Resolve(choice, record)
	})
	if err != nil {
		return checkpoint.Changes{}, err
	}
	return c.List(ctx, r, "")
}

type recordFunc = func(*run.FilesChanged) error

// editCopy lends a workspace in which nothing else of Hecate's is writing.
func (c *Changes) editCopy(
	ctx context.Context, r run.Run, edit func(journal.History, *checkpoint.Review, recordFunc) error,
) error {
	idle := func() (journal.History, error) {
		h, err := c.journal.History(ctx, r)
		if err == nil && h.Task.Status.Live() {
			err = store.ErrBusy
		}
		return h, err
	}
	h, err := idle()
	if err != nil {
		return err
	}
	release, err := c.sandboxes.Lease(ctx, h.Location.Workspace, true)
	if err != nil {
		return err
	}
	defer release()
	return c.review(ctx, r, func(h journal.History, _ *checkpoint.Files, review *checkpoint.Review) error {
		return edit(h, review, func(fact *run.FilesChanged) error {
			// A run that was admitted meanwhile has not been told of this, so the files go back.
			h, err := idle()
			if err == nil {
				_, err = c.store.Append(h.Latest().ID, store.Flushed, fact)
			}
			return err
		})
	})
}

// ConflictLines shows the conflicts that an update left in one file.
func (c *Changes) ConflictLines(ctx context.Context, r run.Run, path string) (ConflictLines, error) {
	var text string
	var task run.Task
	err := c.review(ctx, r, func(h journal.History, _ *checkpoint.Files, review *checkpoint.Review) (err error) {
		task = h.Task
		text, err = review.MarkedText(path)
		return err
	})
	if err != nil {
		return ConflictLines{}, err
	}
	secrets := c.sandboxes.TaskSecrets(task, r.WorkspacePath)
	if workspace.LikelySecret(path) {
		secretfile.Parse(path, text, secrets.AddFound)
	}
	hunks := checkpoint.Hunks(text)
	for i := range hunks {
		for _, part := range []*string{&hunks[i].Before, &hunks[i].Agent, &hunks[i].Folder, &hunks[i].After} {
			*part = secrets.MaskClipped(*part)
		}
	}
	return ConflictLines{hunks}, nil
}

// withResolutions gives an update's step and the choices that were made between its sides, which go back with it.
func withResolutions(h journal.History, update run.LedgerStep) []run.LedgerStep {
	steps, base := []run.LedgerStep{update}, update.ID
	for _, step := range h.Since(update.Sequence) {
		if step.Base != nil {
			base = step.Base.To
		}
		if step.Cause == run.ByResolve && base == update.ID {
			steps = append(steps, step)
		}
	}
	return steps
}

// planBase has the base go back with the steps that moved it. Otherwise the user's own changes, once taken out of
// the copy, would be landed as their removal.
func (t target) planBase(h journal.History, options RewindOptions) error {
	var moves []*run.BaseMove
	for _, step := range t.steps {
		if step.Base != nil {
			moves = append(moves, step.Base)
		}
	}
	if len(moves) == 0 {
		return nil
	}
	if moves[len(moves)-1].To != h.UpdateID {
		return fault.New(fault.Conflict, "The copy has been updated or rewound since then.").
			Try("Undo the later update or rewind first.")
	}
	if moves[0].From == h.UpdateID {
		return nil
	}
	t.fact.Base = &run.BaseMove{From: h.UpdateID, To: moves[0].From}
	now, _ := h.Update()
	next, _ := h.Step(t.fact.Base.To)
	partial := options.OnConflict == checkpoint.Skip || len(options.Leave) > 0
	if next.Sequence > now.Sequence && partial && !options.Preview {
		return fault.New(fault.Conflict,
			"This brings back an update from your folder, which cannot come back in part.").
			Try("Leave no file out, and overwrite those that conflict.")
	}
	return nil
}

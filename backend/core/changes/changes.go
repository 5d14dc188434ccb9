// Package changes is what the user does with a run's work: review it, land it in their folder, rewind it, or
// delete it. None of these writes where a run is writing, and none loses an edit of the user's.
package changes

import (
	"context"
	"sync"
	"time"

	"hecate/backend/core/engine"
	"hecate/backend/core/journal"
	"hecate/backend/core/run"
	"hecate/backend/core/sandboxes"
	"hecate/backend/core/store"
	"hecate/backend/files/checkpoint"
	"hecate/backend/platform/config"
	"hecate/backend/platform/fault"
)

// Changes shows, lands and takes back what runs did to their files.
type Changes struct {
	store       *store.Store
	config      *config.Config
	journal     *journal.Reader
	checkpoints *checkpoint.Store
	sandboxes   *sandboxes.Sandboxes
	engine      *engine.Engine
	// patching lets one patch through at a time, since tasks can share a folder.
	patching sync.Mutex
}

// New first takes back any apply or rewind that a crash cut off, so it must come before runs are recovered.
func New(
	ctx context.Context,
	db *store.Store,
	cfg *config.Config,
	reader *journal.Reader,
	checkpoints *checkpoint.Store,
	boxes *sandboxes.Sandboxes,
	runs *engine.Engine,
) *Changes {
	c := &Changes{store: db, config: cfg, journal: reader, checkpoints: checkpoints, sandboxes: boxes, engine: runs}
	c.resolveInterrupted(ctx)
	return c
}

// review lends the changes of a run's conversation.
func (c *Changes) review(
	ctx context.Context,
	r run.Run,
	use func(journal.History, *checkpoint.Files, *checkpoint.Review) error,
) error {
	return c.journal.Review(ctx, c.checkpoints, r, use)
}

// longPoll is shorter than the patience of proxies and browsers.
const longPoll = 25 * time.Second

// List gives what the conversation has changed. Given the revision that the
// caller knows, it watches the files until there is news, or for a while.
func (c *Changes) List(ctx context.Context, r run.Run, known string) (changes checkpoint.Changes, err error) {
	var watch *checkpoint.Watch
	if known != "" {
		if err := c.ensureBase(ctx, r); err != nil {
			return changes, err
		}
		watch = checkpoint.NewWatch()
		defer watch.Close()
	}
	waiting, cancel := context.WithTimeout(ctx, longPoll)
	defer cancel()
	for watcher := c.store.Watch(); ; {
		missed, seen := false, int64(0)
		_, commit := watcher.Next()
		err := c.review(ctx, r, func(h journal.History, files *checkpoint.Files, review *checkpoint.Review) error {
			changes, seen = review.Changes, h.Sequence
			if files != nil && changes.Revision == known {
				missed = watch.Cover(files)
			}
			return nil
		})
		if err != nil || changes.Revision != known || waiting.Err() != nil {
			return changes, err
		}
		for !missed && !watch.Wait(waiting, commit) && waiting.Err() == nil {
			_, commit = watcher.Next()
			news, err := c.store.Events(ctx,
				store.EventFilter{After: seen, TaskID: r.TaskID, Types: run.LedgerTypes(), Limit: 1})
			if err != nil || len(news) > 0 {
				return c.List(ctx, r, "")
			}
		}
	}
}

// ObserveChecks brings the verdicts of ended runs up to date with their files. A stored run only has the verdict
// as it was given.
func (c *Changes) ObserveChecks(ctx context.Context, runs ...*run.Run) {
	fingerprints := map[string]string{} // by run
	for _, r := range runs {
		if r.Check == nil || !r.Status.Ended() {
			continue
		}
		if _, known := fingerprints[r.ID]; !known {
			// No verdict holds for files that are gone or cannot be read.
			_ = c.review(ctx, *r, func(h journal.History, _ *checkpoint.Files, review *checkpoint.Review) error {
				for _, sharing := range h.Runs {
					fingerprints[sharing.ID] = review.Fingerprint
				}
				return nil
			})
		}
		r.Check = r.Check.For(fingerprints[r.ID])
	}
}

// FileDiff shows the agent's change to a file, or the user's own.
func (c *Changes) FileDiff(
	ctx context.Context,
	r run.Run,
	path string,
	own bool,
) (diff checkpoint.FileDiff, err error) {
	err = c.review(ctx, r, func(_ journal.History, _ *checkpoint.Files, review *checkpoint.Review) error {
		diff, err = review.Diff(path, own)
		return err
	})
	return diff, err
}

func (c *Changes) withStep(
	ctx context.Context,
	r run.Run,
	id string,
	use func(*checkpoint.Files, run.LedgerStep) error,
) error {
	h, err := c.journal.History(ctx, r)
	if err != nil {
		return err
	}
	step, found := h.Step(id)
	if !found {
		return fault.New(fault.NotFound, "There is no step %.80q here that changed files.", id).
			Try("Take the id from changed_files in the timeline.")
	}
	return c.checkpoints.With(ctx, h.Location, func(files *checkpoint.Files) error { return use(files, step) })
}

// StepFiles lists all that one step changed.
func (c *Changes) StepFiles(ctx context.Context, r run.Run, id string) (list run.StepFiles, err error) {
	err = c.withStep(ctx, r, id, func(files *checkpoint.Files, step run.LedgerStep) error {
		list, err = files.StepFiles(step)
		return err
	})
	return list, err
}

// StepDiff shows what one step did to a file.
func (c *Changes) StepDiff(ctx context.Context, r run.Run, id, path string) (diff checkpoint.FileDiff, err error) {
	err = c.withStep(ctx, r, id, func(files *checkpoint.Files, step run.LedgerStep) error {
		diff, err = files.StepDiff(step, path)
		return err
	})
	return diff, err
}

// Apply merges an isolated workspace's changes into the user's folder.
func (c *Changes) Apply(ctx context.Context, r run.Run, chosen checkpoint.Selection) (checkpoint.Changes, error) {
	task, err := c.store.Task(ctx, r.TaskID)
	switch {
	case err != nil:
		return checkpoint.Changes{}, err
	case task.InPlace():
		return checkpoint.Changes{}, fault.New(fault.Conflict,
			"This task works in your own folder, so its changes are there already.").
			Try("Commit them to a branch, or rewind them.")
	case task.Folder() == "":
		return checkpoint.Changes{}, fault.New(fault.Conflict, "This task has no folder to apply its changes to.").
			Try("Save them as a patch.")
	}
	release, err := c.sandboxes.Lease(ctx, task.Folder(), true)
	if err != nil {
		return checkpoint.Changes{}, err
	}
	defer release()
	err = c.review(ctx, r, func(h journal.History, _ *checkpoint.Files, review *checkpoint.Review) error {
		return review.Apply(chosen, func(landed *run.Landed) error {
			_, err := c.store.Append(h.Latest().ID, store.Flushed, landed)
			return err
		})
	})
	if err != nil {
		return checkpoint.Changes{}, err
	}
	return c.List(ctx, r, "")
}

// StillApplied reports whether the user has kept any of the work that was applied to their folder.
func (c *Changes) StillApplied(ctx context.Context, r run.Run) (applied bool, err error) {
	h, err := c.journal.History(ctx, r)
	if err != nil {
		return false, err
	}
	err = c.checkpoints.With(ctx, h.Location, func(files *checkpoint.Files) error {
		applied, err = files.StillApplied(ctx, h.Ledger)
		return err
	})
	return applied, err
}

// Patch writes changes as `git apply` takes them.
func (c *Changes) Patch(ctx context.Context, r run.Run, chosen checkpoint.Selection) (patch string, err error) {
	err = c.review(ctx, r, func(_ journal.History, _ *checkpoint.Files, review *checkpoint.Review) error {
		patch, err = review.Patch(ctx, chosen)
		return err
	})
	return patch, err
}

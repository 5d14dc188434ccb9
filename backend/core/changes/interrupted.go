package changes

import (
	"context"
	"log/slog"
	"slices"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/files/checkpoint"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/snip"
)

// resolveInterrupted takes back the applies and rewinds that a crash cut off, and
// says so in their tasks. One that cannot be taken back now waits for the next start.
func (c *Changes) resolveInterrupted(ctx context.Context) {
	intents, err := c.checkpoints.Interrupted()
	if err != nil {
		slog.Error("an interrupted apply or rewind could not be read", "error", err)
	}
	for _, intent := range intents {
		if err := c.resolveIntent(ctx, intent); err != nil {
			slog.Error("an interrupted apply or rewind could not be taken back", "folder", intent.Target, "error", err)
		}
	}
}

func (c *Changes) resolveIntent(ctx context.Context, intent checkpoint.Intent) error {
	var runs []run.Run
	task, err := c.store.Task(ctx, intent.Location.Owner)
	if err == nil {
		runs, err = c.store.ConversationRuns(ctx, task)
	}
	if err != nil && !fault.Is(err, fault.NotFound) {
		return err
	}
	latest := slices.IndexFunc(runs, func(r run.Run) bool { return r.WorkspacePath == intent.Location.Workspace })
	recorded := func(intent checkpoint.Intent) (bool, error) {
		if latest < 0 {
			return false, nil
		}
		if intent.Rewind == nil {
			h, err := c.journal.History(ctx, runs[latest])
			return err == nil && checkpoint.Applies(h.Ledger) > intent.Applies, err
		}
		ledger, err := c.store.Ledger(ctx, runs)
		_, found := ledger.Step(intent.Rewind.ID)
		return found, err
	}
	tell := func(text string, rest *run.FilesChanged) error {
		// A rewind without an id is Hecate's own tidying after a check.
		if latest < 0 || (intent.Rewind != nil && intent.Rewind.ID == "") {
			return nil
		}
		facts := []run.Fact{&run.Noticed{Text: text}}
		if rest != nil {
			facts = append(facts, rest)
		}
		_, err := c.store.Append(runs[latest].ID, store.Flushed, facts...)
		return err
	}
	opening := "Hecate was interrupted while it applied the changes to your folder"
	switch {
	case intent.Rewind == nil:
	case intent.Rewind.Cause == run.ByUpdate:
		opening = "Hecate was interrupted while it updated the copy from your folder"
	case intent.Rewind.Cause == run.ByResolve:
		opening = "Hecate was interrupted while it resolved a conflict"
	default:
		opening = "Hecate was interrupted during a rewind"
	}
	err = c.checkpoints.Resolve(ctx, intent, recorded, func(back checkpoint.Rollback) error {
		text := opening + ", and has taken that back. You can do it again."
		if len(back.Skipped) > 0 {
			text += " What has been changed since is left as it is: " + snip.List(back.Skipped) + "."
		}
		return tell(text, back.Remaining)
	})
	if err != nil {
		problem := fault.Of(err)
		text := opening + ", and could not take that back, so it may be half done. " + problem.Message +
			" Hecate tries again when it next starts."
		_ = tell(text, nil) // the log has it too
	}
	return err
}

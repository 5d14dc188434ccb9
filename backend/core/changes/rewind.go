package changes

import (
	"context"
	"slices"

	"hecate/backend/core/engine"
	"hecate/backend/core/journal"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/files/checkpoint"
	"hecate/backend/platform/fault"
)

// RewindOptions says how far a rewind, or its undoing, may go.
type RewindOptions struct {
	Preview    bool     `json:"preview,omitempty" doc:"Say what would happen, conflicts included, and change nothing."`
	OnConflict string   `json:"on_conflict,omitempty" enum:"refuse,skip,overwrite" doc:"refuse (the default) answers 409 and changes nothing; skip leaves those files; overwrite puts them back all the same."`
	Leave      []string `json:"leave,omitempty" doc:"Files or folders that stay as they are. For a renamed file, give both names."`
}

// Rewinding names the moment to go back to.
type Rewinding struct {
	Index int    `json:"model_call_index" doc:"From 1, within this run. For a task with no model, 1 is its start."`
	Scope string `json:"scope,omitempty" enum:"files,conversation,both" doc:"files if absent."`
	RewindOptions
}

// Undoing names a rewind.
type Undoing struct {
	ID string `json:"rewind_id"`
	RewindOptions
}

// Rewind is what a rewind did, or would do.
type Rewind struct {
	ID string `json:"id,omitempty" doc:"Names it, to be undone. Absent in a preview, and if there was nothing to do."`
	checkpoint.Reversal
	Run *run.Run `json:"run,omitempty" doc:"Where the conversation now stands, if it moved: a run that waits to be continued."`
}

// target is what a rewind goes back to.
type target struct {
	steps []run.LedgerStep // to take back
	fact  *run.FilesChanged
	// from and at are where the conversation goes on from, if it moves.
	from *run.Run
	at   int64
}

// Rewind takes the files, the conversation or both back to before a model call.
func (c *Changes) Rewind(ctx context.Context, r run.Run, to Rewinding, cause engine.Cause) (Rewind, error) {
	return c.rewind(ctx, r, to.RewindOptions, cause, func(h journal.History) (t target, err error) {
		found := false
		if err := c.journal.View(ctx, r, func(v *run.View) { t.at, found = v.BranchPoint(to.Index) }); err != nil {
			return t, err
		}
		talk := to.Scope == "conversation" || to.Scope == "both"
		if !found && !r.Kind.HasConversation() && to.Index == 1 && !talk {
			t.at = h.Created[r.ID]
		} else if !found {
			return t, r.NoSuchCall(to.Index)
		}
		t.steps, t.fact = h.Since(t.at), &run.FilesChanged{Cause: run.ByRewind, Rewind: &run.Rewound{Index: to.Index}}
		if talk {
			t.from, t.fact.Rewind.LeftRunID = &r, h.Latest().ID
		}
		if to.Scope == "conversation" {
			t.steps, t.fact.Rewind.FilesKept = nil, len(t.steps) > 0
		}
		return t, nil
	})
}

// UndoRewind takes one rewind or update back, and spares what has been done since.
func (c *Changes) UndoRewind(ctx context.Context, r run.Run, undo Undoing, cause engine.Cause) (Rewind, error) {
	return c.rewind(ctx, r, undo.RewindOptions, cause, func(h journal.History) (t target, err error) {
		step, found := h.Step(undo.ID)
		if !found || (step.Cause != run.ByRewind && step.Cause != run.ByUpdate) {
			return t, fault.New(fault.NotFound, "There is no rewind %.80q here.", undo.ID).
				Try("Take the id from the rewind's reply, or from the timeline.")
		}
		if slices.ContainsFunc(
			h.Steps,
			func(s run.LedgerStep) bool { return s.Cause == run.ByUndo && s.Rewind.Undoes == undo.ID },
		) {
			return t, fault.New(fault.Conflict, "That %s has been undone already.", step.Cause).
				Try("Do it again if you want it back.")
		}
		t.steps, t.fact = []run.LedgerStep{
			step,
		}, &run.FilesChanged{
			Cause:  run.ByUndo,
			Rewind: &run.Rewound{Undoes: undo.ID},
		}
		if step.Cause == run.ByUpdate {
			t.steps, t.fact.Rewind.UndoesUpdate = withResolutions(h, step), true
			return t, nil
		}
		if i := slices.IndexFunc(h.Runs, func(left run.Run) bool { return left.ID == step.Rewind.LeftRunID }); i >= 0 {
			t.from = &h.Runs[i]
			err = c.journal.View(ctx, *t.from, func(v *run.View) { t.at = v.Sequence })
		}
		return t, err
	})
}

func (c *Changes) rewind(
	ctx context.Context,
	r run.Run,
	caution RewindOptions,
	cause engine.Cause,
	locate func(journal.History) (target, error),
) (done Rewind, err error) {
	h, err := c.journal.History(ctx, r)
	if err != nil {
		return done, err
	}
	t, err := locate(h)
	if err != nil {
		return done, err
	}
	if t.from != nil && r.Kind.KeepsOwnHistory() {
		return done, run.ErrOwnHistory
	}
	if t.from != nil && t.from.Handovers != h.Latest().Handovers {
		return done, run.ErrHandedOver
	}
	done.Reversal = checkpoint.NoReversal()
	if !caution.Preview {
		if h.Task.Status.Live() {
			return done, store.ErrBusy
		}
		release, err := c.sandboxes.Lease(ctx, h.Location.Workspace, len(t.steps) > 0)
		if err != nil {
			return done, err
		}
		defer release()
		// Another rewind, or a whole run, may have come first.
		h, err = c.journal.History(ctx, r)
		if err == nil && h.Task.Status.Live() {
			err = store.ErrBusy
		} else if err == nil {
			t, err = locate(h)
		}
		if err != nil {
			return done, err
		}
	}
	if err := t.planBase(h, caution); err != nil {
		return done, err
	}
	t.fact.ID = run.NewID("change")
	record := func() (err error) {
		switch {
		case t.from != nil:
			done.Run, err = c.branch(ctx, h, t, cause)
		case t.fact.Changed() || t.fact.Cause == run.ByUndo || t.fact.Base != nil:
			_, err = c.store.Append(h.Latest().ID, store.Flushed, t.fact)
		default:
			return nil
		}
		done.ID = t.fact.ID
		return err
	}
	if len(t.steps) == 0 {
		if !caution.Preview {
			err = record()
		}
		return done, err
	}
	err = c.checkpoints.With(ctx, h.Location, func(files *checkpoint.Files) (err error) {
		done.Reversal, err = files.PlanRewind(t.steps, caution.OnConflict, caution.Leave...)
		if err != nil || caution.Preview {
			return err
		}
		return files.Rewind(done.Reversal, caution.OnConflict, t.fact, record)
	})
	return done, err
}

// RewindToMessage takes a conversation back to just before one of the user's messages, and its files too if asked.
// It can be undone like any rewind.
func (c *Changes) RewindToMessage(
	ctx context.Context,
	message run.Item,
	files bool,
	caution RewindOptions,
	cause engine.Cause,
) (Rewind, error) {
	r, err := c.store.Run(ctx, message.RunID)
	if err != nil {
		return Rewind{}, err
	}
	return c.rewind(ctx, r, caution, cause, func(h journal.History) (target, error) {
		t := target{from: &r, at: message.Position - 1, steps: h.Since(message.Position),
			fact: &run.FilesChanged{Cause: run.ByRewind, Rewind: &run.Rewound{LeftRunID: h.Latest().ID}}}
		if !files {
			t.steps, t.fact.Rewind.FilesKept = nil, len(t.steps) > 0
		}
		return t, nil
	})
}

// branch makes a run that has ended as it begins, so that the next prompt continues it.
func (c *Changes) branch(ctx context.Context, h journal.History, t target, cause engine.Cause) (*run.Run, error) {
	waiting, err := c.engine.Admit(ctx, engine.Request{
		Task: h.Task, Cause: cause, Overrides: engine.Overrides{Choice: h.Latest().Choice}, TaskModel: true,
		From: t.from, At: t.at, Reason: t.fact.Cause, Index: t.fact.Rewind.Index,
		Facts: []run.Fact{t.fact},
		End:   &run.Cancelled{Reason: "rewound, and waiting for your next message", By: run.ByRewind},
	})
	return &waiting, err
}

package journal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/files/checkpoint"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/snip"
)

// Location says where a run's files and checkpoints are.
func Location(task run.Task, r run.Run) checkpoint.Location {
	return checkpoint.Location{Owner: task.Owner(), Folder: task.Folder(), Workspace: r.WorkspacePath}
}

// History is a conversation's runs, with what they did to their files.
type History struct {
	*run.Ledger
	Task     run.Task
	Runs     []run.Run // newest first
	Location checkpoint.Location
}

// Latest is the newest run.
func (h History) Latest() run.Run { return h.Runs[0] }

// Untouched reports whether no step has been in a position to write.
func (h History) Untouched() bool { return h.Base == "" && len(h.Steps) == 0 && h.Open == nil }

// History reads it for the conversation that a run is part of.
func (j *Reader) History(ctx context.Context, r run.Run) (h History, err error) {
	if h.Task, err = j.store.Task(ctx, r.TaskID); err != nil {
		return h, err
	}
	runs, err := j.store.ConversationRuns(ctx, h.Task)
	if err == nil && h.Task.Traits().SharesHistory &&
		len(runs) > 0 { // the files, and the next run, belong to the latest task
		r = runs[0]
		h.Task, err = j.store.Task(ctx, r.TaskID)
	}
	if err != nil {
		return h, err
	}
	h.Runs, h.Location = run.RunsSharingFiles(runs, r, h.Task.InPlace()), Location(h.Task, r)
	if len(h.Runs) == 0 {
		return h, fault.New(fault.NotFound, "The task was deleted.")
	}
	h.Ledger, err = j.store.Ledger(ctx, h.Runs)
	return h, err
}

// RewindNotice tells the model of the rewinds and updates since the last run that it took part in.
func (j *Reader) RewindNotice(ctx context.Context, from run.Run) ([]run.Fact, error) {
	h, err := j.History(ctx, from)
	if err != nil {
		return nil, err
	}
	for _, r := range h.Runs {
		if r.ID == from.ParentID && (from.StoppedBy == run.ByRewind || from.CheckOnly) {
			from = r
		}
	}
	var paths, inGit []string
	kept := false
	for _, step := range h.Since(h.Created[from.ID]) {
		if step.Rewind == nil {
			continue
		}
		kept = step.Rewind.FilesKept
		for _, file := range step.Detail.Files {
			paths = append(paths, file.Path, cmp.Or(file.From, file.Path))
		}
		for _, d := range step.Detail.Saved {
			if d.GitDir == "" {
				paths = append(paths, d.Path)
			}
		}
		inGit = append(inGit, step.GitNames()...)
	}
	text := h.updateNotice(h.Since(h.Created[from.ID]))
	slices.Sort(paths)
	if len(paths) > 0 {
		text = append(
			text,
			fmt.Sprintf("The user used rewind, and files were put back to another state: %s.",
				snip.List(slices.Compact(paths))),
		)
	}
	slices.Sort(inGit)
	if len(inGit) > 0 {
		text = append(text, fmt.Sprintf("A rewind also put these back in Git: %s.", snip.List(slices.Compact(inGit))))
	}
	if kept {
		text = append(text,
			"The user rewound this conversation and kept the files, so they hold changes that you do not see above.")
	}
	if len(text) == 0 {
		return nil, nil
	}
	return []run.Fact{
		&run.Prompted{Runtime: true, Text: strings.Join(text, " ") + " Read a file again before you rely on it."},
	}, nil
}

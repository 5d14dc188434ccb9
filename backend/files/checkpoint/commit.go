package checkpoint

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"hecate/backend/core/run"
	"hecate/backend/files/git"
	"hecate/backend/platform/fault"
)

// CommitDraft is a review's work on its way to a branch. The caller closes it.
type CommitDraft struct {
	*git.Draft
	// Commits are the agent's own that the branch has not had yet.
	Commits []git.SourceCommit
	// Landed is the fact to journal, which lacks only its commit. Fill sets it.
	Landed *run.Landed

	review *Review
	bases  []run.Base           // that the copy stood on before an update
	head   string               // the workspace's
	landed map[string]run.Delta // each path as it last went to the branch
}

// OpenBranch starts a draft for a new branch on the recorded HEAD, or for one that the conversation made.
func (r *Review) OpenBranch(ctx context.Context, ledger *run.Ledger, branch string) (*CommitDraft, error) {
	if r.files == nil {
		return nil, errNoChanges
	}
	facts := slices.DeleteFunc(slices.Clone(ledger.Landings), func(l *run.Landed) bool { return l.Branch != branch })
	var landings []git.Landed
	for _, l := range facts {
		landings = append(landings, git.Landed{Parent: l.Parent, Commit: l.Commit, Source: l.Source})
	}
	draft, err := git.NewDraft(ctx, r.files.Folder, r.Head, branch, landings)
	if err != nil {
		return nil, err
	}
	d := &CommitDraft{Draft: draft, review: r, bases: ledger.EarlierBases(), landed: map[string]run.Delta{}}
	for _, i := range draft.Earlier {
		for _, delta := range facts[i].Deltas {
			d.landed[delta.Path] = delta
		}
	}
	d.head, d.Commits, err = draft.SourceCommits(ctx, r.files.Workspace, ledger.Heads(), agentsMoves(ledger))
	if err != nil {
		return nil, errors.Join(err, draft.Close())
	}
	return d, nil
}

// agentsMoves lists the times that the agent's steps moved the checkout.
func agentsMoves(ledger *run.Ledger) (moves []git.Move) {
	for _, step := range ledger.Steps {
		for _, d := range step.Detail.Git {
			if movesCheckout(d) && d.At != "" && step.Rewind == nil {
				moves = append(moves, git.Move{From: d.Was, To: d.At})
			}
		}
	}
	return slices.Compact(moves)
}

// Pending lists the changed files that the branch has not been given as they are now.
func (d *CommitDraft) Pending() (paths []string) {
	deltas, _ := d.deltas(Selection{Revision: d.review.Revision}) // Fill reports what is wrong with them
	for _, delta := range deltas {
		if d.isNew(delta) {
			paths = append(paths, delta.Path)
		}
	}
	return paths
}

func (d *CommitDraft) isNew(delta run.Delta) bool {
	landed, ok := d.landed[delta.Path]
	return !ok || landed.After != delta.After
}

// deltas gives the chosen changes, and those that the branch has and the workspace has since taken back.
func (d *CommitDraft) deltas(s Selection) ([]run.Delta, error) {
	deltas, err := d.review.committable(s, true)
	if len(s.Paths) > 0 || (err != nil && !errors.Is(err, errNoChanges)) {
		return deltas, err
	}
	undone := maps.Clone(d.landed)
	for _, delta := range deltas {
		delete(undone, delta.Path)
	}
	for _, at := range slices.Sorted(maps.Keys(undone)) {
		now, covered, err := d.review.present(at)
		if err != nil {
			return nil, err
		}
		if covered {
			deltas = append(deltas, run.Delta{Path: at, Before: now, After: now})
		}
	}
	if len(deltas) == 0 {
		return nil, errNoChanges
	}
	return deltas, nil
}

// present gives what a path holds now, as far as Git is concerned.
func (r *Review) present(at string) (c run.Content, covered bool, err error) {
	if r.tree == "" {
		return c, false, nil
	}
	c, err = r.files.lookup(r.tree, at)
	if !c.HasBytes() {
		return run.Content{}, c.Covered(), err
	}
	return c, true, err
}

// Fill builds the commits: those of Commits, and then one for what they leave, with the message that message gives
// for its paths. None holds the user's uncommitted work.
func (d *CommitDraft) Fill(ctx context.Context, s Selection, message func(paths []string) string) error {
	r, f := d.review, d.review.files
	if r.incomplete != "" && !r.InPlace && len(s.Paths) == 0 {
		return fault.New(fault.Conflict,
			"Nothing was committed, since not all of the work could be. %s", r.incomplete).
			Try("Choose the files to commit, and copy the rest from %s.", f.Workspace)
	}
	deltas, err := d.deltas(s)
	if err != nil {
		return err
	}
	work := git.Work{Workspace: f.Workspace, Partial: len(s.Paths) > 0, Commits: d.Commits, Message: message,
		Before: git.WorkFiles{}, After: git.WorkFiles{}, Landed: git.WorkFiles{}}
	var fresh []run.Delta
	for _, delta := range deltas {
		work.Before[delta.Path] = f.workFile(delta.Path, delta.Before)
		work.After[delta.Path] = f.workFile(delta.Path, delta.After)
		if landed, ok := d.landed[delta.Path]; ok {
			work.Landed[delta.Path] = f.workFile(delta.Path, landed.After)
			delta.Before = landed.After
		}
		if d.isNew(delta) {
			fresh = append(fresh, delta)
		}
	}
	// After an update, most such paths hold what the update brought.
	if !work.Partial && len(d.bases) == 0 {
		if err := d.addPassingPaths(work.Before); err != nil {
			return err
		}
	}
	if work.EarlierStarts, err = d.earlierStarts(deltas); err != nil {
		return err
	}
	obstacles, err := d.Build(ctx, work)
	switch {
	case err != nil:
		return err
	case len(obstacles) > 0:
		var conflicts []Conflict
		for _, at := range slices.Sorted(maps.Keys(obstacles)) {
			conflicts = append(conflicts, Conflict{at, obstacles[at]})
		}
		return conflictError(conflicts, "Leave those files out, or apply the changes and commit them yourself.")
	case d.Count() == 0:
		return fault.New(fault.Conflict, "There is nothing new to commit to %q.", d.Name()).
			Try("Commit again once the files have changed.")
	}
	d.Landed = &run.Landed{Branch: d.Name(), Parent: d.Tip(), Source: d.head, Count: r.count(fresh), Deltas: deltas}
	// The next landing on the branch starts from these versions.
	return f.pin("", deltas)
}

// addPassingPaths adds the paths that the agent's commits change, and that have ended up as they began.
func (d *CommitDraft) addPassingPaths(before git.WorkFiles) error {
	for _, c := range d.Commits {
		for _, at := range c.Paths() {
			if _, known := before[at]; known {
				continue
			}
			now, covered, err := d.review.present(at)
			if err != nil {
				return err
			}
			if covered {
				before[at] = d.review.files.workFile(at, now)
			}
		}
	}
	return nil
}

// earlierStarts gives the user's versions of the changed files that an update has since replaced.
func (d *CommitDraft) earlierStarts(deltas []run.Delta) (starts []git.Start, err error) {
	if len(d.Commits) == 0 {
		return nil, nil
	}
	f := d.review.files
	for _, base := range d.bases {
		start := git.Start{Head: base.Head, Files: git.WorkFiles{}}
		for _, delta := range deltas {
			was, err := f.lookup(base.Tree, delta.Path)
			if err != nil {
				return nil, err
			}
			if !sameContent(was, delta.Before) {
				start.Files[delta.Path] = f.workFile(delta.Path, was)
			}
		}
		starts = append(starts, start)
	}
	return starts, nil
}

func (f *Files) workFile(at string, c run.Content) git.WorkFile {
	return git.WorkFile{
		Mode: gitMode(c), Size: c.Size, SHA256: c.Hash, Large: f.tooLarge(c),
		Open: func() (io.Reader, error) {
			if err := f.storeLarge(run.Delta{Path: at, After: c}); err != nil {
				return nil, err
			}
			return f.pack.open(c.Hash)
		},
	}
}

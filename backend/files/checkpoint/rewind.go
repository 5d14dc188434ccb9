package checkpoint

import (
	"context"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
)

// What a rewind does about a conflict. By default it refuses.
const (
	Skip      = "skip"
	Overwrite = "overwrite"
)

// Reversal is what undoing some steps does to the files and to Git.
type Reversal struct {
	Files      []run.ChangedFile `json:"files" doc:"From what each holds now to what it will."`
	Git        []string          `json:"git" doc:"What happens to HEAD, branches, tags, the stash, the index and an operation in progress, a sentence each."`
	Conflicts  []Conflict        `json:"conflicts" doc:"For one in Git, path is a name such as: the branch main."`
	NotCovered []run.Uncovered   `json:"not_covered" doc:"Changed by those steps, and left as it is. So is whatever they did outside the workspace, or inside a dependency or build folder."`
	Problems   []string          `json:"problems" doc:"Why some of those steps have no checkpoint."`

	deltas    []run.Delta
	reviewed  map[string]bool // the paths that a review shows, unlike ignored files, and the folders above them
	git       *gitPlan
	gitDeltas []run.GitDelta
}

// NoReversal leaves the files alone.
func NoReversal() Reversal {
	return Reversal{
		Files:      []run.ChangedFile{},
		Git:        []string{},
		Conflicts:  []Conflict{},
		NotCovered: []run.Uncovered{},
		Problems:   []string{},
	}
}

// PlanRewind works out how to undo steps while keeping what others have done since, and the paths in leave. It
// changes nothing.
func (f *Files) PlanRewind(steps []run.LedgerStep, onConflict string, leave ...string) (r Reversal, err error) {
	r = NoReversal()
	p := f.planFor(f.root)
	r.reviewed = map[string]bool{}
	histories := map[string]pathHistory{}
	for _, step := range steps {
		r.noteUncovered(step)
		for i, d := range slices.Concat(step.Detail.Deltas, step.Detail.Saved) {
			if !d.Covered() {
				continue
			}
			p.allowGitDir(d)
			histories[d.Path] = histories[d.Path].extend(d)
			if i < len(step.Detail.Deltas) {
				for _, at := range pathPrefixes(d.Path) {
					r.reviewed[at] = true
				}
			}
		}
	}
	if err := leaveOut(histories, leave); err != nil {
		return r, err
	}
	if err := p.planGitDirs(steps, histories, onConflict == Overwrite); err != nil {
		return r, err
	}
	for at, h := range histories {
		if len(h) == 0 {
			continue
		}
		if err := p.planRevert(at, h, onConflict == Overwrite, r.reviewed[at]); err != nil {
			return r, err
		}
	}
	if r.deltas, err = p.finalize(); err != nil {
		return r, err
	}
	ctx := context.Background()
	if r.git, err = planGit(ctx, p, steps, onConflict); err != nil {
		return r, fault.New(fault.Conflict, "Git's state cannot be read: %w.", err).
			Try("Check that `git status` works in the folder.")
	}
	if r.git != nil {
		r.gitDeltas = gitDeltas(r.git.now, r.git.next)
		r.Git = r.git.describe(ctx, r.gitDeltas)
		r.Conflicts = append(r.Conflicts, r.git.conflicts...)
	}
	r.Git = append(r.Git, describeGitDirs(r.deltas)...)
	files := slices.DeleteFunc(slices.Clone(r.deltas), func(d run.Delta) bool { return d.GitDir != "" })
	changes, err := f.fileChanges(files, maxCounted)
	r.Files = changedFiles(changes)
	r.Conflicts = append(r.Conflicts, p.conflicts...)
	return r, err
}

func (r *Reversal) noteUncovered(step run.LedgerStep) {
	if step.Problem != "" && !slices.Contains(r.Problems, step.Problem) {
		r.Problems = append(r.Problems, step.Problem)
	}
	for _, gap := range step.Detail.Missed {
		if !slices.Contains(r.NotCovered, gap) && len(r.NotCovered) < maxUncovered {
			r.NotCovered = append(r.NotCovered, gap)
		}
	}
}

// leaveOut drops the histories at and under some paths. A path that matches none is an error, since a typo must
// not cost the file.
func leaveOut(histories map[string]pathHistory, leave []string) error {
	matched := map[string]bool{}
	for _, at := range leave {
		matched[strings.TrimSuffix(at, "/")] = false
	}
	for at := range histories {
		for _, step := range pathPrefixes(at) {
			if _, left := matched[step]; left {
				matched[step] = true
				delete(histories, at)
			}
		}
	}
	for _, at := range leave {
		if !matched[strings.TrimSuffix(at, "/")] {
			return fault.New(fault.Invalid, "Those steps did not change %.200q, so it cannot be left out.", at).
				Try("Give paths as the preview has them.")
		}
	}
	return nil
}

const reasonMovedIn = "was moved here from a place that checkpoints do not cover, and may be the only copy"

// planRevert plans to undo one path's changes.
func (p *writePlan) planRevert(at string, h pathHistory, overwrite, reviewed bool) error {
	now, err := p.storeAnySize(p.target, at)
	if err != nil {
		return err
	}
	previous, clean, err := p.revert(h, now)
	switch {
	case err != nil:
		return err
	case !now.Covered():
		p.refuse(at, "is now too large, or cannot be read, so it could not be brought back")
	case !clean && overwrite:
		p.add(at, now, h[0].Before)
	case !clean && !reviewed && h[0].Before.Kind == run.Absent:
		// An ignored file that the steps made, such as a log, stays if something else has written to it since.
	case !clean:
		p.refuse(at, reasonChanged)
	case h.movedIn() && previous != now && now.HasBytes() && !overwrite:
		p.refuse(at, reasonMovedIn)
	case h.uncertain() && previous != now && (previous.HasBytes() || now.HasBytes()) && !overwrite:
		p.refuse(at, reasonUncertain)
	default:
		p.add(at, now, previous)
	}
	return nil
}

// Rewind carries out a reversal and passes its fact to journal. If that fails, the files and Git go back.
func (f *Files) Rewind(r Reversal, onConflict string, changed *run.FilesChanged, journal func() error) error {
	switch {
	case onConflict != Skip && onConflict != Overwrite && len(r.Problems) > 0:
		return fault.New(fault.Conflict,
			"The files cannot be restored, since a step has no checkpoint. %s", r.Problems[0]).
			Try("Rewind to a later step, or skip what cannot be restored.")
	case onConflict != Skip && onConflict != Overwrite && len(r.Conflicts) > 0:
		return conflictError(r.Conflicts, "Skip those, or overwrite them; either can be undone.")
	}
	c := changeSet{git: r.gitDeltas}
	for _, d := range r.deltas {
		if r.reviewed[d.Path] {
			c.deltas = append(c.deltas, d)
		} else {
			c.saved = append(c.saved, d)
		}
	}
	id := changed.ID // recording replaces it
	if err := f.record(changed, c); err != nil {
		return err
	}
	changed.ID = id
	if len(c.git) == 0 {
		return f.writeAtomically(f.root, Intent{Rewind: changed}, r.deltas, journal)
	}
	if err := keepDropped(context.Background(), r.git.repo, f.Owner, c.git); err != nil {
		return fault.New(fault.Conflict,
			"Nothing was changed, since what the rewind drops could not be kept: %w.", err).
			Try("Check that the repository can be written to.")
	}
	return f.writeAtomically(f.root, Intent{Rewind: changed}, r.deltas, journal, &gitEffect{stateChanges(c.git)})
}

package checkpoint

import (
	"context"
	"slices"
	"strings"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/files/git"
	"hecate/backend/sandbox"
)

// beforeGit records a write among the files of the workspace's own repository.
func (r *Recorder) beforeGit(w sandbox.Write) error {
	ctx := context.Background()
	p := r.period
	p.gitNoticed = time.Now()
	entries, irreversible, err := r.gitEntries(ctx, w)
	if err != nil {
		return r.refuse(w.Path, "could not be saved ("+err.Error()+")")
	}
	// Git rewrites the HEAD of a worktree as it adds it. One that the agent added holds nothing of the user's.
	worktree := r.repo.WorktreeOf(w.Path)
	if w.Path == worktree {
		r.createdGitDirs[worktree] = w.Kind == sandbox.WriteCreate
	}
	if irreversible && !r.createdGitDirs[worktree] {
		if err := r.refuse(w.Path, "is a part of Git's state that a rewind does not cover"); err != nil {
			return err
		}
	}
	if err := r.appendLog(w.Path, false, entries...); err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.GitOpened != nil {
			p.gitPending[entry.GitOpened.Name] = *entry.GitOpened
		}
	}
	p.gitNoticed = time.Now()
	return nil
}

func (r *Recorder) gitEntries(ctx context.Context, w sandbox.Write) (entries []logEntry, irreversible bool, err error) {
	effect, err := r.repo.EffectOf(ctx, w)
	if err != nil {
		return nil, false, err
	}
	for _, name := range effect.Names {
		if _, open := r.period.gitPending[name]; open {
			continue
		}
		before, err := r.repo.Value(name)
		if err != nil {
			return nil, false, err
		}
		opened := run.GitDelta{StateChange: git.StateChange{Name: name, Before: before}}
		entries = append(entries, logEntry{GitOpened: &opened})
	}
	if len(effect.Changes) == 0 {
		return entries, effect.Irreversible, nil
	}
	head, commit, err := r.repo.Checkout()
	if err != nil {
		return nil, false, err
	}
	var dropping []git.StateChange
	for _, c := range effect.Changes {
		d := run.GitDelta{StateChange: c, At: commit}
		if c.Name == git.StateHead {
			d.Head, d.Was = c.After, commit
			if d.At, err = r.repo.Resolve(c.After); err != nil {
				return nil, false, err
			}
		} else if head == git.SymbolicPrefix+c.Name {
			d.Head, d.Was, d.At = head, commit, c.After
		}
		entries = append(entries, logEntry{Git: &d})
		if c.Name != git.StateHead || d.At != d.Was {
			dropping = append(dropping, c)
		}
	}
	return entries, effect.Irreversible, r.repo.KeepCommits(ctx, r.location.Owner, dropping)
}

// closedGit reads the present value of a name that the sandbox opened, and protects the commits that it drops.
func (r *Recorder) closedGit(ctx context.Context, d run.GitDelta) (_ run.GitDelta, err error) {
	d.After, err = r.repo.Value(d.Name)
	if err != nil || d.Before == d.After {
		return d, err
	}
	return d, r.repo.KeepCommits(ctx, r.location.Owner, []git.StateChange{d.StateChange})
}

// joinIndexDeltas makes one delta of those that follow each other for an entry of the index.
func joinIndexDeltas(deltas []run.GitDelta) (joined []run.GitDelta) {
	last := map[string]int{}
	for _, d := range deltas {
		if i, seen := last[d.Name]; seen && joined[i].After == d.Before {
			joined[i].After = d.After
			continue
		}
		if strings.HasPrefix(d.Name, git.StateIndex) {
			last[d.Name] = len(joined)
		}
		joined = append(joined, d)
	}
	return slices.DeleteFunc(joined, func(d run.GitDelta) bool { return d.Before == d.After })
}

func stateChanges(deltas []run.GitDelta) []git.StateChange {
	changes := make([]git.StateChange, len(deltas))
	for i, d := range deltas {
		changes[i] = d.StateChange
	}
	return changes
}

// keepStaged keeps what some deltas took out of the index from `git gc`, unless it is committed.
func keepStaged(ctx context.Context, repo *git.StateFiles, owner string, deltas []run.GitDelta) error {
	if len(deltas) == 0 {
		return nil
	}
	commits := []string{deltas[0].Was, deltas[0].At, deltas[len(deltas)-1].At}
	if i := slices.IndexFunc(deltas, func(d run.GitDelta) bool { return d.At != "" }); i >= 0 {
		commits = append(commits, deltas[i].Was, deltas[i].At)
	}
	slices.Sort(commits)
	commits = slices.DeleteFunc(slices.Compact(commits), func(id string) bool { return id == "" })
	return repo.KeepStaged(ctx, owner, stateChanges(deltas), commits)
}

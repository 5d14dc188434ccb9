package checkpoint

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/files/git"
)

func movesCheckout(d run.GitDelta) bool { return d.Head != "" }

// gitDeltas lists what differs between two states.
func gitDeltas(before, after git.State) (deltas []run.GitDelta) {
	head := after[git.StateHead]
	for _, name := range before.Differences(after) {
		d := run.GitDelta{
			StateChange: git.StateChange{Name: name, Before: before[name], After: after[name]},
			At:          after.Commit(),
		}
		if name == git.StateHead || git.SymbolicPrefix+name == head {
			d.Head, d.Was = head, before.Commit()
		}
		deltas = append(deltas, d)
	}
	return deltas
}

func keepDropped(ctx context.Context, repo *git.StateFiles, owner string, deltas []run.GitDelta) error {
	if err := repo.KeepCommits(ctx, owner, stateChanges(deltas)); err != nil {
		return err
	}
	return keepStaged(ctx, repo, owner, deltas)
}

// gitHistory is what some steps did to one name, oldest first. Between two deltas, someone else changed it.
type gitHistory []run.GitDelta

func (h gitHistory) extend(d run.GitDelta) gitHistory {
	if last := len(h) - 1; last >= 0 && h[last].After == d.Before {
		d.Uncertain = d.Uncertain || h[last].Uncertain
		d.Before, d.At = h[last].Before, h[last].At
		h = h[:last]
	}
	if d.Before == d.After {
		return h
	}
	return append(h, d)
}

func (h gitHistory) uncertain() bool {
	return slices.ContainsFunc(h, func(d run.GitDelta) bool { return d.Uncertain })
}

// revert gives the value that a name would have had the history never happened.
func (h gitHistory) revert(now string) (_ string, clean bool) {
	for _, d := range slices.Backward(h) {
		switch {
		case now == d.After:
			now = d.Before
		case d.Name == git.StateStash:
			now = revertStash(d.StateChange, now)
		case now != d.Before:
			return now, false
		}
	}
	return now, true
}

// revertStash takes out the entries that a change added, and puts back those that it removed.
func revertStash(c git.StateChange, now string) string {
	before := slices.Collect(strings.Lines(c.Before))
	after := git.StashIDs(c.After)
	lines := slices.Collect(strings.Lines(now))
	find := func(id string) int {
		return slices.IndexFunc(lines, func(line string) bool { return slices.Contains(git.StashIDs(line), id) })
	}
	for _, id := range after {
		if i := find(id); i >= 0 && !slices.Contains(git.StashIDs(c.Before), id) {
			lines = slices.Delete(lines, i, i+1)
		}
	}
	place := 0
	for _, line := range before {
		for _, id := range git.StashIDs(line) {
			if i := find(id); i >= 0 {
				place = i + 1
			} else if !slices.Contains(after, id) {
				lines = slices.Insert(lines, place, line)
				place++
			}
		}
	}
	return strings.Join(lines, "")
}

// gitPlan takes the repository from its state now to the next.
type gitPlan struct {
	repo      *git.StateFiles
	overwrite bool
	changes   func(path string) bool // whether the files' part of the rewind does
	now, next git.State
	histories map[string]gitHistory
	moves     []run.GitDelta // of what is checked out, in order
	conflicts []Conflict
}

// planGit is nil if the steps left Git alone.
func planGit(ctx context.Context, f *writePlan, steps []run.LedgerStep, onConflict string) (p *gitPlan, err error) {
	p = &gitPlan{overwrite: onConflict == Overwrite, changes: f.changes, histories: map[string]gitHistory{}}
	for _, step := range steps {
		for _, d := range step.Detail.Git {
			p.histories[d.Name] = p.histories[d.Name].extend(d)
			if movesCheckout(d) {
				p.moves = append(p.moves, d)
			}
		}
	}
	maps.DeleteFunc(p.histories, func(_ string, h gitHistory) bool { return len(h) == 0 })
	if len(p.histories) == 0 {
		return nil, nil
	}
	if p.repo, err = git.FindState(ctx, f.Workspace); err == nil {
		p.now, _, err = p.repo.Read(ctx)
	}
	if errors.Is(err, git.ErrNoRepository) || errors.Is(err, git.ErrReftable) {
		p.conflicts = []Conflict{{".git", "is no longer the repository that those steps changed"}}
		return p, nil
	} else if err != nil {
		return nil, err
	}
	p.next = maps.Clone(p.now)
	p.planRefs()
	if err := p.refuseMissingObjects(ctx); err != nil {
		return nil, err
	}
	if p.planCheckout() {
		err = p.planIndex(ctx)
	}
	return p, err
}

func (p *gitPlan) refuse(name, reason string) {
	p.next.Set(name, p.now[name])
	if what := p.displayName(name); what != "" && !p.refused(what) {
		p.conflicts = append(p.conflicts, Conflict{what, reason})
	}
}

func (h gitHistory) initial() string {
	if len(h) == 0 {
		return ""
	}
	return h[0].Before
}

// displayName is how a conflict refers to a name of the state.
func (p *gitPlan) displayName(name string) string {
	return run.GitName(git.StateChange{Name: name, Before: p.histories[name].initial(), After: p.now[name]})
}

func (p *gitPlan) refused(what string) bool {
	return slices.ContainsFunc(p.conflicts, func(c Conflict) bool { return c.Path == what })
}

const reasonUncertain = "may have been changed by someone else at the same time"

func (p *gitPlan) planRefs() {
	elsewhere := p.repo.CheckedOutElsewhere(p.changes)
	for _, name := range slices.Sorted(maps.Keys(p.histories)) {
		if strings.HasPrefix(name, git.StateIndex) {
			continue
		}
		h := p.histories[name]
		previous, clean := h.revert(p.now[name])
		switch {
		case clean && previous == p.now[name]:
		case slices.Contains(elsewhere, name):
			p.refuse(name, "is checked out in another working tree")
		case !clean && p.overwrite:
			p.next.Set(name, h.initial())
		case !clean:
			p.refuse(name, reasonChanged)
		case h.uncertain() && !p.overwrite:
			p.refuse(name, reasonUncertain)
		default:
			p.next.Set(name, previous)
		}
	}
}

// refuseMissingObjects refuses to point a name at an object that Git no longer has.
func (p *gitPlan) refuseMissingObjects(ctx context.Context) error {
	needs := map[string][]string{}
	for _, name := range p.now.Differences(p.next) {
		if name != git.StateOperation { // not every id in its files is an object's
			needs[name] = git.ObjectsIn(name, p.next[name])
		}
	}
	present, err := p.repo.Lookup(ctx, slices.Concat(slices.Collect(maps.Values(needs))...))
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		if err == nil && slices.ContainsFunc(needs[name], func(id string) bool { return present[id] == "" }) {
			p.refuse(name, "was at something that Git has since removed")
		}
	}
	return err
}

// planCheckout moves HEAD, its branch, the index and an operation together or not at all. It reports whether they
// move.
func (p *gitPlan) planCheckout() bool {
	branch := strings.TrimPrefix(p.now[git.StateHead], git.SymbolicPrefix)
	operation := p.displayName(git.StateOperation)
	together := !p.refused("HEAD") && !p.refused(operation)
	if len(p.moves) == 0 || (p.moves[0].Was == p.moves[len(p.moves)-1].At && p.histories[git.StateHead] == nil) {
		if p.next.Commit() != p.now.Commit() && together {
			p.refuse(branch, "has been checked out since")
		}
	} else if reason := p.checkoutConflict(); reason != "" {
		if together && !p.refused(run.GitName(git.StateChange{Name: branch})) {
			p.conflicts = append(p.conflicts, Conflict{"HEAD", reason})
		}
		together = false
	}
	if !together {
		for _, name := range []string{git.StateHead, git.StateOperation, branch} {
			p.next.Set(name, p.now[name])
		}
	}
	return together
}

// checkoutConflict says why the steps' moves of the checkout cannot be undone, if they cannot.
func (p *gitPlan) checkoutConflict() string {
	first, last := p.moves[0], p.moves[len(p.moves)-1]
	if p.overwrite && p.histories[git.StateHead] == nil {
		p.next[git.StateHead] = first.Head
		if first.Name == git.StateHead {
			p.next[git.StateHead] = first.Before
		}
	}
	merging := git.OperationIn(p.next[git.StateOperation]) == "merge" && p.histories[git.StateOperation] == nil
	switch {
	case p.next.Commit() == "" && first.Was != "":
		return "was on a branch that is gone"
	case p.overwrite:
		return ""
	case p.next[git.StateHead] == p.now[git.StateHead] &&
		p.next.Commit() == p.now.Commit() && p.now.Commit() == first.Was:
		return "" // someone has undone them already
	case p.now[git.StateHead] != last.Head || p.now.Commit() != last.At:
		return "has been moved by someone else since"
	case p.next.Commit() != first.Was:
		return "was on a branch that someone else has moved since"
	case merging && p.next.Commit() != p.now.Commit():
		return "is in a merge that someone else has begun"
	}
	return ""
}

// planIndex restores the index, except for entries that someone has staged or committed since.
func (p *gitPlan) planIndex(ctx context.Context) error {
	target := p.next.Commit()
	own := map[string]bool{"": true} // the commits that the steps had checked out
	for _, d := range p.moves {
		own[d.Was], own[d.At] = true, true
	}
	own[target] = true
	wanted := git.State{}
	var lookups []string
	for name, h := range p.histories {
		at, staged := strings.CutPrefix(name, git.StateIndex)
		previous, clean := h.revert(p.now[name])
		if !staged || !clean || previous == p.now[name] || (h.uncertain() && !p.overwrite) {
			continue
		}
		wanted[name] = previous
		lookups = append(lookups, git.ObjectsIn(name, previous)...)
		if !own[h[0].At] || (h[0].At == "" && target != "") {
			lookups = append(lookups, target+":"+at, h[0].At+":"+at)
		}
	}
	lookups = slices.DeleteFunc(lookups, func(name string) bool { return strings.HasPrefix(name, ":") })
	found, err := p.repo.Lookup(ctx, lookups)
	for name, previous := range wanted {
		at := strings.TrimPrefix(name, git.StateIndex)
		stagedOn := p.histories[name][0].At
		committed := (!own[stagedOn] || stagedOn == "") && found[target+":"+at] != found[stagedOn+":"+at]
		if !committed &&
			!slices.ContainsFunc(git.ObjectsIn(name, previous), func(id string) bool { return found[id] == "" }) {
			p.next.Set(name, previous)
		}
	}
	return err
}

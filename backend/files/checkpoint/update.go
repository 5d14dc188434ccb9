package checkpoint

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/files/diff"
	"hecate/backend/files/git"
	"hecate/backend/platform/fault"
)

// checkRevision refuses unless the work is as it was reviewed.
func (r *Review) checkRevision(reviewed string) error {
	work, _, _ := strings.Cut(r.Revision, ".")
	if !strings.HasPrefix(reviewed, work+".") {
		return errOutdated
	}
	return nil
}

// Update merges the user's folder into the copy and makes it the base, all or none, and passes the fact to journal.
// There is no fact if the copy is up to date.
func (r *Review) Update(
	ctx context.Context, ledger *run.Ledger, reviewed string, journal func(*run.FilesChanged) error,
) (Behind, error) {
	f := r.files
	if err := r.checkUpdatable(ledger, reviewed); err != nil {
		return Behind{}, err
	}
	base := ledger.CurrentBase()
	in, err := f.readIncoming(ctx, base, r.applied)
	if err != nil || (!in.HeadMoved && !slices.ContainsFunc(in.deltas, changesFile) && in.Count == 0) {
		return in.Behind, err
	}
	p := &updatePlan{writePlan: f.planFor(f.root), merges: map[string]threeWay{}}
	next, err := p.planBase(base, in, r.applied)
	if err != nil {
		return in.Behind, err
	}
	if err := p.followRenames(slices.Concat(r.Files, r.Own)); err != nil {
		return in.Behind, err
	}
	for _, at := range slices.Sorted(maps.Keys(p.merges)) {
		if err := p.planMerge(at, p.merges[at]); err != nil {
			return in.Behind, err
		}
	}
	deltas, err := p.finalize()
	if err != nil {
		return in.Behind, err
	}
	if len(p.conflicts) > 0 {
		return in.Behind, conflictError(p.conflicts, "Rename or remove it on one side, and update again.")
	}
	update := &run.Updated{Base: next, Conflicts: p.unmerged}
	if update.Work, err = p.agentWork(r, base.Tree, next.Tree); err != nil {
		return in.Behind, err
	}
	return in.Behind, f.writeUpdate(ctx, ledger, update, deltas, journal)
}

func (r *Review) checkUpdatable(ledger *run.Ledger, reviewed string) error {
	if ledger.Base == "" || r.incomplete != "" {
		return fault.New(fault.Conflict,
			"The copy cannot be updated, since it is not wholly recorded. %s", r.incomplete).
			Try("Apply the files that you need, and start a new task from your folder.")
	}
	if err := r.checkRevision(reviewed); err != nil {
		return err
	}
	if len(r.Conflicts) > 0 {
		return unresolvedError(r.Conflicts)
	}
	return nil
}

func (f *Files) writeUpdate(
	ctx context.Context,
	ledger *run.Ledger,
	update *run.Updated,
	deltas []run.Delta,
	journal func(*run.FilesChanged) error,
) error {
	kept := slices.Clone(update.Work)
	for _, c := range update.Conflicts {
		kept = append(kept, run.Delta{Before: c.Agent, After: c.Folder})
	}
	if err := f.pin(update.Tree, kept); err != nil {
		return err
	}
	if err := f.pin(update.Source, nil); err != nil {
		return err
	}
	fact := &run.FilesChanged{Cause: run.ByUpdate}
	c := changeSet{deltas: deltas}
	var effects []effect
	if update.Head != ledger.Head {
		c.git = f.followHead(ctx, ledger.Head, update.Head)
	}
	if len(c.git) > 0 {
		effects = append(effects, &gitEffect{stateChanges(c.git)})
	}
	if err := f.record(fact, c); err != nil {
		return err
	}
	fact.ID, fact.Detail.Update = run.NewID("change"), update
	fact.Base = &run.BaseMove{From: ledger.UpdateID, To: fact.ID}
	return f.writeAtomically(f.root, Intent{Rewind: fact}, deltas, func() error { return journal(fact) }, effects...)
}

// followHead plans to move the copy's checkout to the user's commit, so that its Git shows only the agent's work
// as uncommitted. Landing does not depend on it, so the checkout stays where it is if that cannot be done.
func (f *Files) followHead(ctx context.Context, from, to string) []run.GitDelta {
	now, next, err := git.PlanFollow(ctx, f.Folder, f.Workspace, from, to)
	deltas := gitDeltas(now, next)
	var repo *git.StateFiles
	if len(deltas) > 0 {
		repo, err = git.FindState(ctx, f.Workspace)
	}
	if repo != nil && err == nil {
		err = keepDropped(ctx, repo, f.Owner, deltas)
	}
	if err != nil {
		slog.Warn("a copy's Git cannot follow the user's folder", "workspace", f.Workspace, "error", err)
		return nil
	}
	return deltas
}

// threeWay is the merge of one path. now is what the copy holds there, which a rename makes differ from ours.
type threeWay struct{ ancestor, ours, theirs, now run.Content }

// updatePlan is the writes of an update.
type updatePlan struct {
	*writePlan
	merges   map[string]threeWay
	unmerged []run.UpdateConflict
}

// planBase stores the next base, and lists the paths to merge.
func (p *updatePlan) planBase(base run.Base, in incoming, applied map[string]run.Content) (next run.Base, err error) {
	source, tree := map[string]run.Content{}, map[string]run.Content{}
	for _, d := range in.deltas {
		start, err := p.lookup(base.Tree, d.Path)
		if err != nil {
			return next, err
		}
		ancestor, wasApplied := applied[d.Path]
		theirs := d.After
		if !wasApplied {
			ancestor = start
			// What the set-up command made of a file stays in the base, unless the user changed the same lines.
			withSetup, clean, err := p.mergeSmall(start, d)
			if err != nil {
				return next, err
			} else if clean {
				theirs = withSetup
			}
		}
		source[d.Path], tree[d.Path] = d.After, theirs
		if ancestor == theirs {
			continue
		}
		now, err := p.storeAnySize(p.target, d.Path)
		if err != nil {
			return next, err
		}
		p.merges[d.Path] = threeWay{ancestor: ancestor, ours: now, theirs: theirs, now: now}
	}
	next.Head = in.head
	if next.Source, err = p.editTree(base.Source, source); err != nil {
		return next, err
	}
	next.Tree, err = p.editTree(base.Tree, tree)
	return next, err
}

// followRenames merges an edit on one side into the file that the other side has renamed.
func (p *updatePlan) followRenames(inCopy []run.ChangedFile) error {
	var deltas []run.Delta
	for at, m := range p.merges {
		if m.ancestor.HasBytes() != m.theirs.HasBytes() {
			deltas = append(deltas, run.Delta{Path: at, Before: m.ancestor, After: m.theirs})
		}
	}
	slices.SortFunc(deltas, byPath)
	inFolder, err := p.fileChanges(deltas, maxCounted)
	if err != nil {
		return err
	}
	for _, file := range inFolder {
		from, to := p.merges[file.From], p.merges[file.Path]
		if file.From != "" && from.ours.HasBytes() && to.ours.Kind == run.Absent {
			p.merges[file.Path] = threeWay{ancestor: from.ancestor, ours: from.ours, theirs: to.theirs}
			p.merges[file.From] = threeWay{ancestor: from.now, ours: from.now, theirs: from.theirs, now: from.now}
		}
	}
	for _, file := range inCopy {
		from := p.merges[file.From]
		if _, taken := p.merges[file.Path]; taken || !from.theirs.HasBytes() || from.now.Kind != run.Absent {
			continue
		}
		now, err := p.storeAnySize(p.target, file.Path)
		if err != nil {
			return err
		}
		p.merges[file.Path] = threeWay{ancestor: from.ancestor, ours: now, theirs: from.theirs, now: now}
		p.merges[file.From] = threeWay{theirs: from.theirs, ancestor: from.theirs}
	}
	return nil
}

func (p *updatePlan) planMerge(at string, m threeWay) error {
	merged, clean, err := p.mergeSmall(m.ours, run.Delta{Before: m.ancestor, After: m.theirs})
	switch {
	case err != nil:
		return err
	case !m.ours.Covered():
		p.refuse(at, "cannot be read in the copy")
	case m.ancestor == m.theirs:
		p.add(at, m.now, m.ours)
	case clean:
		p.add(at, m.now, merged)
	case m.ours.Kind == run.Folder || m.theirs.Kind == run.Folder:
		p.refuse(at, "is a folder on one side and not on the other")
	default:
		marked, err := p.markConflict(m)
		if err != nil {
			return err
		}
		p.add(at, m.now, marked)
		p.unmerged = append(p.unmerged,
			run.UpdateConflict{Path: at, Agent: m.ours, Folder: m.theirs, Marked: marked != m.ours})
	}
	return nil
}

// markConflict gives a file with both sides between markers, or ours if one of them is no text.
func (p *updatePlan) markConflict(m threeWay) (run.Content, error) {
	var texts [3][]byte
	for i, side := range []run.Content{m.ancestor, m.ours, m.theirs} {
		if side.Kind == run.Link || p.tooLarge(side) {
			return m.ours, nil
		}
		text, err := p.readContent(side)
		if err != nil || isBinary(text) {
			return m.ours, err
		}
		texts[i] = text
	}
	marked := m.ours
	if !marked.HasBytes() {
		marked = m.theirs
	} else if m.theirs.HasBytes() && m.ours.Mode == m.ancestor.Mode {
		marked.Mode = m.theirs.Mode
	}
	text := diff.MarkWhole(texts[1], texts[2])
	var err error
	if m.ours.HasBytes() && m.theirs.HasBytes() {
		if text, err = diff.MergeMarked(texts[0], texts[1], texts[2]); err != nil {
			return m.ours, err
		}
	}
	marked.Size = int64(len(text))
	if p.tooLarge(marked) {
		return m.ours, nil
	}
	marked.Hash, err = p.pack.put(objectRecord, text, 0)
	return marked, err
}

// agentWork gives the agent's part of each change on the next base. The user's own edits in the copy stay theirs
// where they merge with what came in.
func (p *updatePlan) agentWork(r *Review, base, nextBase string) (work []run.Delta, err error) {
	parts := map[string]run.Delta{}
	for _, part := range r.agentDeltas {
		parts[part.Path] = part
	}
	paths := slices.Concat(slices.Collect(maps.Keys(parts)), slices.Collect(maps.Keys(p.merges)))
	slices.Sort(paths)
	for _, at := range slices.Compact(paths) {
		var moved run.Delta
		if moved.Before, err = p.lookup(base, at); err != nil {
			return nil, err
		}
		if moved.After, err = p.lookup(nextBase, at); err != nil {
			return nil, err
		}
		part, known := parts[at]
		if known && part.Before == part.After { // only the user has edited it
			continue
		}
		next := run.Delta{Path: at, Before: moved.After, After: part.After}
		if d, written := p.deltas[at]; written {
			next.After = d.After
		} else if m, merged := p.merges[at]; merged {
			next.After = m.now
		}
		if _, applied := r.applied[at]; known && !applied && part.Before != moved.Before {
			own, clean, err := p.mergeSmall(part.Before, moved)
			if err != nil {
				return nil, err
			}
			if clean || moved.Before == moved.After {
				next.Before = own
			}
		}
		if next.Before != next.After && next.After != moved.After {
			work = append(work, next)
		}
	}
	return work, nil
}

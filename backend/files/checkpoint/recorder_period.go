package checkpoint

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/files/git"
)

const (
	// closeDelay is how soon after the sandbox has written and closed a file a change to it is someone else's.
	closeDelay = 200 * time.Millisecond
	// maxWriteDelay is how long a write may take to follow its notice.
	maxWriteDelay = 2 * time.Second
)

func (r *Recorder) scheduleClose() {
	if p := r.period; p.timer == nil && len(p.pending)+len(p.gitPending) > 0 {
		p.timer = time.AfterFunc(closeDelay, func() { r.closeIdleWrites(p) })
	}
}

// doneWriting reports whether the sandbox is done with a path, until its next notice.
func (r *Recorder) doneWriting(at string, w *pendingWrite, quiet time.Duration) bool {
	now, exists := r.stat(at)
	age := time.Since(w.noticed)
	if age < quiet || (now == w.stamp && age < maxWriteDelay) {
		return false
	}
	return !exists || !now.mode.IsRegular() || !mayBeOpen(filepath.Join(r.root, at))
}

// closeIdleWrites records what the sandbox has left in the paths that it is done with. What fails stays pending.
func (r *Recorder) closeIdleWrites(p *period) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.period != p {
		return
	}
	p.timer = nil
	defer r.scheduleClose()
	var closed []run.Delta
	for at, w := range p.pending {
		if now, _ := r.stat(at); now.size < largeFile && r.doneWriting(at, w, closeDelay) {
			closed = append(closed, run.Delta{Path: at})
		}
	}
	if len(closed) > 0 && r.with(func(f *Files) error { return r.saveAfter(f, closed) }) == nil {
		for _, d := range closed {
			delete(p.pending, d.Path)
			p.durable[d.After.Hash] = true
		}
	}
	if time.Since(p.gitNoticed) < maxWriteDelay/2 {
		return
	}
	for name, opened := range p.gitPending {
		d, err := r.closedGit(context.Background(), opened)
		if err == nil && r.log.append(false, logEntry{GitClosed: &d}) == nil {
			delete(p.gitPending, name)
		}
	}
}

func (r *Recorder) saveAfter(f *Files, deltas []run.Delta) (err error) {
	entries := make([]logEntry, len(deltas))
	for i := range deltas {
		if deltas[i].After, err = r.storeCached(f, deltas[i].Path); err != nil {
			return err
		}
		entries[i].Closed = &deltas[i]
	}
	if err := f.pin("", deltas); err != nil {
		return err
	}
	return r.log.append(false, entries...)
}

// startPeriod begins a period. The writes that are carried over from the last one stay pending.
func (r *Recorder) startPeriod(
	tree string,
	carried map[string]*pendingWrite,
	gitCarried map[string]run.GitDelta,
) error {
	next := newPeriod(tree, r.log.end())
	var entries []logEntry
	for at, w := range carried {
		next.pending[at] = w
		next.inodes[w.stamp.inode] = true
		entries = append(entries, logEntry{Opened: &run.Delta{Path: at, Before: w.before}})
	}
	for name, d := range gitCarried {
		next.gitPending[name] = d
		next.gitNoticed = time.Now()
		entries = append(entries, logEntry{GitOpened: &d})
	}
	r.period = next
	r.scheduleClose()
	return r.log.append(false, entries...)
}

// resume reopens a period that a crash ended.
func (r *Recorder) resume(ctx context.Context, w run.CheckpointState, tree string, offset int64, alive time.Time) {
	r.stop()
	r.findRepository(ctx, w)
	r.period = newPeriod(tree, offset)
	r.period.lastAlive = alive
}

// resumeIfLost calls resume if the journal says that processes were left running, and the recorder knows of none.
func (r *Recorder) resumeIfLost(ctx context.Context, w run.CheckpointState) {
	if r.period != nil || r.periodEnded || w.BackgroundTree == "" || w.Writes == nil {
		return
	}
	alive := w.OpenedAt
	if info, err := os.Stat(string(r.log)); err == nil && info.ModTime().After(alive) {
		alive = info.ModTime()
	}
	r.resume(ctx, w, w.BackgroundTree, *w.Writes, alive)
}

// findRepository leaves out one that the agent made, whose files are saved from its start, so that a rewind can
// remove it.
func (r *Recorder) findRepository(ctx context.Context, w run.CheckpointState) {
	notJournaledYet := r.period != nil && r.createdGitDirs[".git"]
	r.createdGitDirs[".git"] = w.MadeRepository || notJournaledYet
	var err error
	if r.repo, err = git.FindState(ctx, r.root); err != nil || r.createdGitDirs[".git"] {
		r.repo = nil
	}
}

func (r *Recorder) stop() {
	if r.period != nil && r.period.timer != nil {
		r.period.timer.Stop()
	}
	r.period = nil
}

func (r *Recorder) baseline() run.Baseline { return run.Baseline{Writes: new(r.period.offset)} }

// endPeriod ends the period and gives what the sandbox did in it. now is the folder's tree.
// If busy, the next period begins, since processes may go on writing.
func (r *Recorder) endPeriod(ctx context.Context, f *Files, now string, busy bool) (c changeSet, err error) {
	p := r.period
	r.stop()
	r.periodEnded = true
	w, err := r.log.read(p.offset)
	if err != nil {
		return c, err
	}
	rebooted := p.crashed() && bootedAfter(p.lastAlive)
	carried, err := r.closeOpenFiles(f, p, w, busy, rebooted)
	if err != nil {
		return c, err
	}
	gitCarried, err := r.closeOpenGit(ctx, p, w, busy)
	if err != nil {
		return c, err
	}
	if c, err = r.attribute(f, p, w, now, rebooted); err != nil {
		return c, err
	}
	c.git = joinIndexDeltas(w.git)
	if r.repo != nil {
		if err := keepStaged(ctx, r.repo, r.location.Owner, c.git); err != nil {
			return c, err
		}
	}
	c.tree = now
	if busy {
		if err := r.startPeriod(now, carried, gitCarried); err != nil {
			return c, err
		}
		c.next = r.baseline()
	}
	return c, p.problem
}

// closeOpenFiles records the present content of each path that the log has open. It gives those
// that are still being written, for the next period.
func (r *Recorder) closeOpenFiles(
	f *Files,
	p *period,
	w *logState,
	busy, rebooted bool,
) (map[string]*pendingWrite, error) {
	guessed := map[string]bool{}
	for at, before := range w.presaved {
		if rebooted && !w.wrote(at) { // the log may have lost a write that the disk kept
			w.open[at] = before
			_, guessed[at] = r.stat(at)
		}
	}
	carried := map[string]*pendingWrite{}
	for _, at := range slices.Sorted(maps.Keys(w.open)) {
		open := p.pending[at]
		if busy && open != nil && !r.doneWriting(at, open, 0) {
			carried[at] = open
			if now, _ := r.stat(at); now.size >= largeFile {
				continue // a log or a database is not copied again at each step
			}
		}
		uncertain := p.crashed() && f.InPlace() &&
			(guessed[at] || f.touchedAfter(at, p.lastAlive.Add(2*heartbeatInterval)))
		after, err := r.storeCached(f, at)
		if err != nil {
			return nil, err
		}
		w.close(run.Delta{Path: at, After: after, Uncertain: uncertain})
		if carried[at] != nil {
			open.before = after
		}
	}
	return carried, nil
}

// closeOpenGit is closeOpenFiles for Git's state.
func (r *Recorder) closeOpenGit(
	ctx context.Context,
	p *period,
	w *logState,
	busy bool,
) (map[string]run.GitDelta, error) {
	if r.repo == nil {
		return nil, nil
	}
	carried := map[string]run.GitDelta{}
	for _, name := range slices.Sorted(maps.Keys(w.gitOpen)) {
		d, err := r.closedGit(ctx, w.gitOpen[name])
		if err != nil {
			return nil, err
		}
		d.Uncertain = p.crashed() && r.location.InPlace()
		w.closeGit(d)
		if busy && time.Since(p.gitNoticed) < maxWriteDelay/2 {
			carried[name] = run.GitDelta{StateChange: git.StateChange{Name: name, Before: d.After}}
		}
	}
	return carried, nil
}

// attribute sorts the sandbox's writes into those that checkpoints hold and those that were saved.
func (r *Recorder) attribute(f *Files, p *period, w *logState, now string, rebooted bool) (c changeSet, err error) {
	tracked := map[string]bool{}
	gitDirs := r.gitDirFinder(f, p.tree, now)
	for at, deltas := range w.closed {
		before, err := f.lookup(p.tree, at)
		if err != nil {
			return c, err
		}
		after, err := f.lookup(now, at)
		if err != nil {
			return c, err
		}
		// A new folder may show only after its first writes that it is a tool's.
		if len(deltas) > 0 && deltas[0].Before.Kind == run.Absent && w.inUnrecorded(at) {
			continue
		}
		if dir := gitDirs.find(at); dir != "" {
			c.addGitFiles(f, dir, deltas)
			continue
		}
		if after.Kind == run.Repository { // the folder that holds the worktrees' Git directories
			continue
		}
		tracked[at] = true
		newlyIgnored := after.Kind == run.Ignored && before.Covered() && before.Kind != run.Absent
		for _, d := range deltas {
			if d.Before == d.After { // see countsUnchanged; this is no Git directory, or one that is itself tracked
				continue
			}
			if !d.Covered() || newlyIgnored || (before.Covered() && after.Covered()) {
				c.deltas = append(c.deltas, d)
			} else {
				c.saved = append(c.saved, d)
			}
		}
	}
	seen, err := f.diffTrees(p.tree, now)
	for _, d := range seen {
		_, open := w.open[d.Path]
		switch {
		case tracked[d.Path] || open:
		case w.inUnrecorded(d.Path) || w.wrote(d.Path):
			c.deltas = append(c.deltas, d)
		case rebooted && !f.touchedAfter(d.Path, p.lastAlive.Add(2*heartbeatInterval)): // the log may have lost it
			d.Uncertain = f.InPlace()
			c.deltas = append(c.deltas, d)
		}
	}
	slices.SortStableFunc(c.deltas, byPath)
	slices.SortStableFunc(c.saved, byPath)
	if f.InPlace() && !p.crashed() {
		markMovedIn(r.root, p.began, slices.Collect(maps.Keys(p.inodes)), c.deltas, c.saved)
	}
	return c, err
}

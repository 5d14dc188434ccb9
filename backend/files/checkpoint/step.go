package checkpoint

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/files/git"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/fspath"
)

// Step is a call that may write, from its checkpoint to the record of what it changed.
type Step struct {
	// Before must be in the journal before the call has any effect.
	Before *run.Checkpointed
	// Gap is what the run's processes did since its last step, if anything.
	Gap *run.FilesChanged

	store     *Store
	location  Location
	root      string // canonical
	lingering bool
	heartbeat *time.Timer
	began     time.Time
	// recorder is set if the sandbox reports its writes during the step. Otherwise snapshots are compared.
	recorder *Recorder
	inodes   []uint64 // of the stored files, for a command in the user's folder
	partial  bool     // a command could change something that is not stored

	// The store's mutex guards these.
	concurrent []*Step // that were open in the same files at the same time
	namesFiles bool
	deltas     []run.Delta
	ended      bool
}

// changeSet is what happened between two moments.
type changeSet struct {
	deltas, saved []run.Delta
	git           []run.GitDelta
	// tree and next are the later moment, if it was recorded.
	tree string
	next run.Baseline
}

// Begin records the files before a call. paths are the only files that it can
// write; a command has none. A failure is in Before.Problem.
func (st *Store) Begin(ctx context.Context, loc Location, w run.CheckpointState, callID string, paths []string) *Step {
	return st.begin(ctx, loc, w, callID, paths, false)
}

// Begin is Store.Begin for a command in a sandbox that reports its writes to the recorder.
func (r *Recorder) Begin(ctx context.Context, w run.CheckpointState, callID string) *Step {
	return r.store.begin(ctx, r.location, w, callID, nil, true)
}

func (st *Store) begin(
	ctx context.Context,
	loc Location,
	w run.CheckpointState,
	callID string,
	paths []string,
	reported bool,
) *Step {
	s := &Step{
		store:      st,
		location:   loc,
		began:      time.Now(),
		root:       fspath.Canonical(loc.Workspace),
		Before:     &run.Checkpointed{CallID: callID},
		namesFiles: len(paths) > 0,
	}
	st.mu.Lock()
	for _, other := range st.steps {
		if fspath.Overlap(s.root, other.root) {
			s.concurrent, other.concurrent = append(s.concurrent, other), append(other.concurrent, s)
		}
	}
	st.steps = append(st.steps, s)
	s.heartbeat = time.AfterFunc(heartbeatInterval, s.writeHeartbeat)
	st.mu.Unlock()

	r := st.Recorder(loc)
	r.mu.Lock()
	r.resumeIfLost(ctx, w)
	s.lingering = w.BackgroundTree != "" || r.period != nil
	if reported || (s.namesFiles && r.period != nil) {
		s.recorder, r.inStep = r, true
	}
	if err := st.With(ctx, loc, func(f *Files) error { return s.begin(ctx, f, r, w, paths) }); err != nil {
		s.Before, s.Gap = &run.Checkpointed{CallID: callID, Problem: describeError(err)}, nil
		if ctx.Err() == nil || !s.lingering {
			r.stop()
		}
	}
	r.mu.Unlock()
	if !w.HasBase {
		s.Before.Head = git.Base(ctx, loc.Folder, loc.Workspace)
	}
	return s
}

// Base takes a first checkpoint that belongs to no call.
func (st *Store) Base(ctx context.Context, loc Location) (base *run.Checkpointed, err error) {
	base = &run.Checkpointed{Head: git.Base(ctx, loc.Folder, loc.Workspace)}
	err = st.With(ctx, loc, func(f *Files) error {
		if base.Tree, err = f.snapshot(ctx); err != nil {
			return err
		}
		return f.pin(base.Tree, nil)
	})
	return base, err
}

func describeError(err error) string {
	problem := fault.Of(err)
	return problem.Message + " " + problem.Remedy
}

func (s *Step) begin(ctx context.Context, f *Files, r *Recorder, w run.CheckpointState, paths []string) (err error) {
	if !s.namesFiles || !w.HasBase || s.lingering {
		// A file tool's step can be undone even in a folder that is too large to record.
		s.Before.Tree, err = f.snapshot(ctx)
		if err != nil && (!s.namesFiles || s.recorder != nil) {
			return err
		}
	}
	if s.recorder == nil && s.Before.Tree != "" && (!s.namesFiles || w.Extra != "") {
		x, err := f.snapshotExtra(ctx)
		if err != nil {
			return err
		}
		s.Before.Extra = x.hash
		s.partial = !s.namesFiles && !x.complete
		if f.InPlace() {
			s.inodes = f.cache.top.inodes(x.inodes)
		}
	}
	if s.lingering && s.Before.Tree != "" {
		now := changeSet{tree: s.Before.Tree, next: s.Before.Baseline}
		if s.Gap, err = f.backgroundChanges(ctx, r, w, now, s.recorder != nil); err != nil {
			return err
		}
	}
	if s.recorder != nil {
		r.findRepository(ctx, w)
		if r.period == nil {
			if err := r.startPeriod(s.Before.Tree, nil, nil); err != nil {
				return err
			}
		}
		s.Before.Baseline = r.baseline()
	}
	var places []string
	for _, at := range paths {
		places = append(places, pathPrefixes(at)...)
	}
	slices.Sort(places)
	for _, at := range slices.Compact(places) {
		before, err := f.storePath(f.root, at, f.store.Limits.DiskBytes)
		if err != nil {
			return err
		}
		s.Before.Named = append(s.Before.Named, run.Delta{Path: at, Before: before})
	}
	if err := f.pinExtra(s.Before.Extra); err != nil {
		return err
	}
	return f.pin(s.Before.Tree, s.Before.Named)
}

// Covered reports whether what the call is about to do could be undone.
func (s *Step) Covered() bool {
	return s.Before.Problem == "" && !s.partial &&
		!slices.ContainsFunc(s.Before.Named, func(d run.Delta) bool { return !d.Covered() })
}

// heartbeatInterval is how often a running step touches its heartbeat file. After a crash, what is newer than the last
// heartbeat was not the step's doing.
const heartbeatInterval = time.Second

func (st *Store) heartbeatFile(loc Location) string {
	return filepath.Join(st.folderStoreOf(loc).dir, "pulse-"+loc.Owner)
}

func (s *Step) writeHeartbeat() {
	name := s.store.heartbeatFile(s.location)
	s.store.mu.Lock()
	defer s.store.mu.Unlock()
	if !s.ended {
		_ = os.WriteFile(name, []byte{'.'}, 0o600) // without it, more is marked uncertain
		s.heartbeat.Reset(heartbeatInterval)
	}
}

// Abandon closes a step. It is for one whose call never ran, and harmless after End.
func (s *Step) Abandon() {
	if r := s.recorder; r != nil {
		r.mu.Lock()
		if r.inStep && !s.lingering {
			r.stop()
		}
		r.inStep, s.recorder = false, nil
		r.mu.Unlock()
	}
	st := s.store
	name := st.heartbeatFile(s.location)
	st.mu.Lock()
	defer st.mu.Unlock()
	if !s.ended {
		s.heartbeat.Stop()
		_ = os.Remove(name) // a quick step left none
		s.ended = true
		s.concurrent = nil
		st.steps = slices.DeleteFunc(st.steps, func(open *Step) bool { return open == s })
	}
}

// End records what the call changed. busy says that the run has processes that may go on writing.
func (s *Step) End(ctx context.Context, busy bool) *run.FilesChanged {
	defer s.Abandon()
	if r := s.recorder; r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.inStep = false
		r.autoApproved = r.autoApproved && busy
	}
	return s.store.recordCall(ctx, s.location, s.Before, busy, func(f *Files) (c changeSet, err error) {
		if s.recorder != nil {
			c, err = s.reportedChanges(ctx, f, busy)
		} else {
			c, err = f.observedChanges(ctx, s.Before, s.lingering)
		}
		bySnapshot := s.recorder == nil && !s.namesFiles
		if bySnapshot && f.InPlace() {
			markMovedIn(s.root, s.began, s.inodes, c.deltas, c.saved)
		}
		s.store.mu.Lock()
		defer s.store.mu.Unlock()
		s.deltas = c.deltas
		if bySnapshot {
			c.deltas, c.saved = s.ownDeltas(c.deltas), s.ownDeltas(c.saved)
			for i := range c.git {
				c.git[i].Uncertain = c.git[i].Uncertain ||
					slices.ContainsFunc(s.concurrent, func(other *Step) bool { return !other.namesFiles })
			}
		}
		return c, err
	})
}

// Recover records what a call did that a crash cut off.
func (st *Store) Recover(ctx context.Context, loc Location, w run.CheckpointState) *run.FilesChanged {
	alive := w.OpenedAt
	if info, err := os.Stat(st.heartbeatFile(loc)); err == nil && info.ModTime().After(alive) {
		alive = info.ModTime()
	}
	defer os.Remove(st.heartbeatFile(loc))
	r := st.Recorder(loc)
	r.mu.Lock()
	defer r.mu.Unlock()
	return st.recordCall(ctx, loc, w.Open, false, func(f *Files) (c changeSet, err error) {
		if w.Open.Writes != nil && len(w.Open.Named) == 0 {
			now, err := f.snapshot(ctx)
			if err != nil {
				return c, err
			}
			r.resume(ctx, w, w.Open.Tree, *w.Open.Writes, alive)
			return r.endPeriod(ctx, f, now, false)
		}
		c, err = f.observedChanges(ctx, w.Open, false)
		for _, deltas := range [][]run.Delta{c.deltas, c.saved} {
			for i, d := range deltas {
				deltas[i].Uncertain = d.Uncertain ||
					(loc.InPlace() && f.touchedAfter(d.Path, alive.Add(2*heartbeatInterval)))
			}
		}
		for i := range c.git {
			c.git[i].Uncertain = loc.InPlace()
		}
		return c, err
	})
}

func (st *Store) recordCall(
	ctx context.Context,
	loc Location,
	before *run.Checkpointed,
	busy bool,
	find func(*Files) (changeSet, error),
) *run.FilesChanged {
	changed := &run.FilesChanged{Cause: run.ByCall, CallID: before.CallID, Problem: before.Problem}
	if before.Problem == "" {
		err := st.With(ctx, loc, func(f *Files) error {
			c, err := find(f)
			if err != nil {
				return err
			}
			if busy {
				changed.BackgroundTree, changed.Baseline = c.tree, c.next
			}
			return f.record(changed, c)
		})
		if err != nil {
			changed = &run.FilesChanged{Cause: run.ByCall, CallID: before.CallID, Problem: describeError(err)}
		}
	}
	if changed.Problem != "" {
		changed.ID = run.NewID("change")
	}
	return changed
}

// Bounds on what the timeline says of one step.
const (
	stepFiles   = 100
	stepCounted = 20
)

// record fills in a step's fact, and pins all that it names.
func (f *Files) record(changed *run.FilesChanged, c changeSet) (err error) {
	if c.saved, err = f.completeGitDirs(c.saved); err != nil {
		return err
	}
	changed.Detail.Deltas, changed.Detail.Saved, changed.Detail.Git = c.deltas, c.saved, c.git
	if !changed.Changed() && c.tree == "" {
		return nil
	}
	if changed.Changed() {
		changes, err := f.fileChanges(c.deltas, stepCounted)
		if err != nil {
			return err
		}
		changed.ID = run.NewID("change")
		changed.Count = len(changes)
		changed.Detail.Files = changedFiles(changes[:min(len(changes), stepFiles)])
		changed.Detail.Missed = c.missed()
	}
	if err := f.pinExtra(c.next.Extra); err != nil {
		return err
	}
	return f.pin(c.tree, slices.Concat(c.deltas, c.saved))
}

const maxUncovered = 200

func uncoveredPaths(deltas []run.Delta) (list []run.Uncovered) {
	for _, d := range deltas {
		if !d.Covered() && len(list) < maxUncovered {
			reason := d.After.Kind
			if d.After.Covered() {
				reason = d.Before.Kind
			}
			at := strings.ToValidUTF8(d.Path, "\uFFFD")
			list = append(list, run.Uncovered{Path: at, Reason: reason, Changed: true})
		}
	}
	return list
}

package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"hecate/backend/core/run"
	"hecate/backend/files/git"
	"hecate/backend/platform/fspath"
	"hecate/backend/sandbox"
)

// Recorder is told by a task's sandboxes what they are about to write in one workspace. It saves what each write
// would overwrite, and so knows which changes are the agent's.
type Recorder struct {
	store    *Store
	location Location
	root     string // canonical
	log      writeLog

	// mu is taken before the folder store's lock.
	mu             sync.Mutex
	period         *period // nil while nothing of the agent's runs
	inStep         bool
	periodEnded    bool            // a period has been recorded since Hecate started, so none was lost
	repo           *git.StateFiles // nil outside a repository
	createdGitDirs map[string]bool // the .git folders that the agent made, and those of the worktrees that it added
	large          map[string]cachedContent
	writeGuard
}

// cachedContent is a file's content, with the stamp that it had when it was read.
type cachedContent struct {
	stamp   stamp
	content run.Content
}

// period is a step, or the time between two while the agent has processes.
type period struct {
	tree   string // the folder at its start
	offset int64  // in the log
	began  time.Time
	// lastAlive is the time of the last heartbeat, if a crash ended the period.
	lastAlive time.Time
	problem   error

	pending    map[string]*pendingWrite
	gitPending map[string]run.GitDelta
	gitNoticed time.Time
	timer      *time.Timer

	excluded map[string]bool // for each folder that was looked at
	logged   map[string]bool // those of them that the log names
	durable  map[string]bool // hashes
	inodes   map[uint64]bool // of the files that were saved
	trees    map[string][]treeEntry

	flushes   int                 // how many flushes saving files has cost
	flushedIn map[string]bool     // the folders of those files
	unsaved   map[string][]string // by folder, the names that saveSiblings has not tried yet
}

func (p *period) crashed() bool { return !p.lastAlive.IsZero() }

// pendingWrite is a path that the sandbox may still be writing.
type pendingWrite struct {
	before  run.Content
	noticed time.Time
	stamp   stamp // at that time
}

func newPeriod(tree string, offset int64) *period {
	return &period{
		tree:       tree,
		offset:     offset,
		began:      time.Now(),
		pending:    map[string]*pendingWrite{},
		gitPending: map[string]run.GitDelta{},
		excluded:   map[string]bool{},
		logged:     map[string]bool{},
		durable:    map[string]bool{},
		inodes:     map[uint64]bool{},
		trees:      map[string][]treeEntry{},
		flushedIn:  map[string]bool{},
		unsaved:    map[string][]string{},
	}
}

// Recorder gives a location's recorder, and makes it on first use.
func (st *Store) Recorder(loc Location) *Recorder {
	if r := st.recorderOf(loc); r != nil {
		return r
	}
	r := &Recorder{
		store:          st,
		location:       loc,
		root:           fspath.Canonical(loc.Workspace),
		log:            st.logOf(loc),
		createdGitDirs: map[string]bool{},
		large:          map[string]cachedContent{},
	}
	stored, _ := st.recorders.LoadOrStore(loc, r)
	r, _ = stored.(*Recorder)
	return r
}

// recorderOf is nil for a location that has none yet.
func (st *Store) recorderOf(loc Location) *Recorder {
	stored, _ := st.recorders.Load(loc)
	r, _ := stored.(*Recorder)
	return r
}

// Before must be called before each write. An error means that the write must be blocked.
func (r *Recorder) Before(w sandbox.Write) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.period == nil {
		return nil
	}
	defer r.scheduleClose()
	if r.inOwnRepository(w.Path) || r.inOwnRepository(w.From) {
		if err := r.beforeGit(w); err != nil {
			return err
		}
	}
	if err := r.guardNestedSettings(w); err != nil {
		return err
	}
	paths, err := r.affected(w)
	if err != nil {
		return err
	}
	return r.saveBefore(withPackedRefs(r.root, paths))
}

// BeforeEdit is Before for a file tool that runs within another's step, as a subagent's does.
func (r *Recorder) BeforeEdit(paths []string) error {
	for _, whole := range paths {
		for _, at := range pathPrefixes(whole) {
			w := sandbox.Write{Kind: sandbox.WriteCreate, Path: filepath.Join(r.root, at)}
			if at == whole {
				w.Kind = sandbox.WriteContent
			}
			if err := r.Before(w); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Recorder) stat(at string) (stamp, bool) {
	now, err := statPath(filepath.Join(r.root, at))
	return now, err == nil
}

// affected lists the tracked paths of the workspace that a write changes.
func (r *Recorder) affected(w sandbox.Write) (paths []string, err error) {
	add := func(whole string, isFolder bool) error {
		at, tracked, err := r.tracksPath(whole, isFolder)
		if tracked {
			paths = append(paths, at)
		}
		return err
	}
	target, err := os.Lstat(w.Path)
	exists := err == nil
	needsTarget := w.Kind == sandbox.WriteRemove || w.Kind == sandbox.WriteMode
	if (exists && w.Kind == sandbox.WriteCreate) || (!exists && needsTarget) {
		return nil, nil // it is going to fail
	}
	if w.From == "" {
		err = add(w.Path, (exists && target.IsDir()) || w.Kind == sandbox.WriteCreate)
		return paths, err
	}
	err = filepath.WalkDir(w.From, func(from string, entry fs.DirEntry, err error) error {
		if err != nil { // what cannot be listed can be moved all the same
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return r.refuse(from, "cannot be read")
		}
		count := len(paths)
		if err := add(from, entry.IsDir()); err != nil {
			return err
		}
		to := w.Path + from[len(w.From):]
		if entry.IsDir() && len(paths) == count && fspath.Holds(r.root, from) {
			// An excluded folder stays excluded under its new name, unless it replaces an existing one.
			if at, inside := fspath.Below(r.root, to); inside && !exists {
				r.period.excluded[at] = true
			}
			if err := add(to, true); err != nil {
				return err
			}
			return fs.SkipDir
		}
		return add(to, entry.IsDir())
	})
	return paths, err
}

// tracksPath gives a path's name in the workspace, and whether writes to it are saved one by one.
func (r *Recorder) tracksPath(whole string, isFolder bool) (at string, tracked bool, err error) {
	at, inside := fspath.Below(r.root, whole)
	if !inside || at == "." || r.inOwnRepository(whole) || isGitLock(at) {
		return at, false, nil
	}
	p := r.period
	if slices.Contains(toolMarkers, path.Base(at)) && p.pending[path.Dir(at)] != nil {
		defer delete(p.excluded, path.Dir(at)) // the marker may make a new folder rebuildable
	}
	for _, dir := range pathPrefixes(at) {
		if git.IsDotGit(path.Base(dir)) { // a branch may have the name of a tool's folder
			break
		}
		if (dir != at || isFolder) && r.isExcluded(dir) {
			return at, false, r.noteUnrecorded(dir)
		}
	}
	if utf8.ValidString(at) {
		return at, true, nil
	}
	if _, exists := r.stat(at); exists { // the journal could not store the name
		return at, false, r.refuse(whole, "has a name that is not UTF-8")
	}
	return at, false, nil
}

// isExcluded reports whether a folder is rebuildable and is not in the checkpoint.
func (r *Recorder) isExcluded(dir string) bool {
	left, asked := r.period.excluded[dir]
	if !asked && rebuildable(filepath.Join(r.root, dir)) {
		_ = r.with(func(f *Files) error { // if that fails, so does saving what is in it
			c, err := f.lookup(r.period.tree, dir)
			left = err == nil && c.Kind != run.Folder
			return err
		})
	}
	r.period.excluded[dir] = left
	return left
}

func (r *Recorder) with(use func(*Files) error) error {
	return r.store.With(context.Background(), r.location, func(f *Files) error {
		f.trees = r.period.trees
		return use(f)
	})
}

func (r *Recorder) noteUnrecorded(dir string) error {
	if r.period.logged[dir] {
		return nil
	}
	r.period.logged[dir] = true
	return r.appendLog(dir, false, logEntry{Unrecorded: dir})
}

// appendLog adds to the log. A write that is not in it could not be undone.
func (r *Recorder) appendLog(at string, flush bool, entries ...logEntry) error {
	err := r.log.append(flush, entries...)
	if err == nil {
		return nil
	}
	if refusal := r.refuse(at, "could not be saved ("+describeError(err)+")"); refusal != nil {
		return refusal
	}
	r.period.problem = err
	return nil
}

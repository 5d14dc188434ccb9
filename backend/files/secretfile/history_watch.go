package secretfile

import (
	"os"
	"slices"
	"sync/atomic"
	"time"

	"hecate/backend/files/git"
)

// watch tells, with no process, whether a repository may have new commits.
type watch struct {
	repo    git.History
	paths   []watchedPath
	changed atomic.Bool
	swept   atomic.Pointer[sweep]
}

type watchedPath struct {
	path    string
	missing bool
	stamp   stamp
}

// sweep is a look at all of a watch's paths.
type sweep struct {
	at        time.Time
	refWrites int64
}

// newWatch must come before the scan, so that what changes during the scan counts.
func newWatch(repo git.History, refWrites int64) *watch {
	w := &watch{repo: repo}
	w.swept.Store(&sweep{time.Now(), refWrites})
	for _, path := range repo.WatchedPaths() {
		watched := watchedPath{path: path, missing: true}
		if info, err := os.Stat(path); err == nil {
			watched = watchedPath{path: path, stamp: stampOf(info)}
		}
		w.paths = append(w.paths, watched)
	}
	return w
}

func (p watchedPath) hasChanged() bool {
	info, err := os.Stat(p.path)
	if err != nil {
		return !p.missing
	}
	return !p.stamp.matches(info)
}

// hasChanged looks at the first fewFolders paths. Refs can have thousands of folders, so the rest are swept as an
// Index's are, and whenever the count of reported writes to refs has grown.
func (w *watch) hasChanged(refWrites int64) bool {
	if w.changed.Load() {
		return true
	}
	paths, last, now := w.paths, w.swept.Load(), time.Now()
	due := refWrites != last.refWrites || now.Sub(last.at) > time.Duration(len(paths))*sweepPause
	if !due {
		paths = paths[:min(len(paths), fewFolders)]
	}
	if slices.ContainsFunc(paths, watchedPath.hasChanged) {
		w.changed.Store(true)
		return true
	}
	if due {
		w.swept.Store(&sweep{now, refWrites})
	}
	return false
}

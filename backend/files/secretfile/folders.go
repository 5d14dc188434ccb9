package secretfile

import (
	"slices"
	"sync"

	"hecate/backend/platform/fspath"
)

// Folders follows the secret files of several folders, and can be given more while it is in use.
type Folders struct {
	hidden []string
	found  func(name, value string)

	mu      sync.Mutex
	roots   []string
	indexes []*Index
}

// NewFolders is New for no folder yet.
func NewFolders(hidden []string, found func(name, value string)) *Folders {
	return &Folders{hidden: hidden, found: found}
}

// Include has a folder read from the next Refresh on. Twice is harmless.
func (f *Folders) Include(root string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Contains(f.roots, root) {
		f.roots, f.indexes = append(f.roots, root), append(f.indexes, New(root, f.hidden, f.found))
	}
}

func (f *Folders) each(do func(*Index)) {
	f.mu.Lock()
	indexes := f.indexes
	f.mu.Unlock()
	for _, index := range indexes {
		do(index)
	}
}

// Refresh is Index.Refresh for each folder, in the order in which they were included.
func (f *Folders) Refresh() { f.each((*Index).Refresh) }

// Invalidate is Index.Invalidate for each folder.
func (f *Folders) Invalidate() { f.each((*Index).Invalidate) }

// Track is Index.Track for each folder.
func (f *Folders) Track(path string) { f.each(func(index *Index) { index.Track(path) }) }

// Repositories lists the repositories that are at the top of the folders or in them, as of the last Refresh.
func (f *Folders) Repositories() (dirs []string) {
	f.each(func(index *Index) {
		index.mu.Lock()
		defer index.mu.Unlock()
		dirs = append(dirs, index.repos...)
	})
	return dirs
}

// contains reports whether a real path is in one of the folders, and not hidden.
func (f *Folders) contains(path string) (found bool) {
	f.each(func(index *Index) { found = found || fspath.HasPrefix(path, index.root) })
	return found && !slices.ContainsFunc(f.hidden, func(dir string) bool {
		return fspath.HasPrefix(path, fspath.Canonical(dir))
	})
}

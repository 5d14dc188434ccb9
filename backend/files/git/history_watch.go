package git

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// maxRefFolders bounds the search of the refs folder, which a command can fill.
const maxRefFolders = 100_000

// WatchedPaths lists files and folders of which one gets a new time whenever Tips may change. Some may not exist.
// Git renames a ref into place, so its folder stands for it. Commits, fetches and pushes show in the first few.
func (h History) WatchedPaths() []string {
	paths := slices.Compact([]string{
		h.gitDir, h.commonDir, filepath.Join(h.gitDir, "FETCH_HEAD"), filepath.Join(h.commonDir, "objects"),
	})
	for _, name := range []string{"reftable", "refs", "worktrees"} {
		_ = filepath.WalkDir(filepath.Join(h.commonDir, name), func(path string, entry fs.DirEntry, err error) error {
			if len(paths) >= maxRefFolders {
				return fs.SkipAll
			}
			if err == nil && entry.IsDir() { // Git cannot list the others either
				paths = append(paths, path)
			}
			return nil
		})
	}
	return paths
}

// MayBeRef reports whether a path is named like a file in which a repository keeps refs.
func MayBeRef(path string) bool {
	path = filepath.ToSlash(path)
	return strings.Contains(path, "/refs/") || strings.Contains(path, "/reftable/") ||
		strings.HasSuffix(path, "/HEAD") || strings.HasSuffix(path, "/packed-refs")
}

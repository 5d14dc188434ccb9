// Package secretfile finds the secret values in a folder's secret files, such as .env, so that they can be masked.
// It knows such a file by its name, and a secret by its name or its shape. It can miss one of either.
package secretfile

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"hecate/backend/files/git"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fspath"
)

const (
	maxFileBytes    = 4 << 20
	maxFolders      = 100_000
	maxRepositories = 200
	// A tree with at most fewFolders is swept at every Refresh. A larger one waits for sweepPause for each of
	// its folders, which is about a hundred times what it takes to look at one.
	fewFolders = 32
	sweepPause = 200 * time.Microsecond
	// What is younger than its file system's tick could change again and keep its time. These are the longest
	// ticks among those that store whole seconds, and among the rest.
	coarseTick = 2 * time.Second
	fineTick   = 20 * time.Millisecond
	// createWait is how long a tracked path that does not exist is expected to appear.
	createWait = time.Minute
	gitTimeout = 30 * time.Second
)

// Index follows the secret files of one folder. It walks the folder once. From then on it looks at the
// files that it knows of or is told of, and now and then sweeps the folders for one whose time has changed.
type Index struct {
	root   string
	hidden []string
	found  func(name, value string)
	stale  atomic.Bool // the next Refresh must sweep

	mu      sync.Mutex
	folders map[string]stamp
	files   map[string]*file
	repos   []string // the folders that have a .git, or are bare repositories
	swept   time.Time
	// gitRead is cleared when a secret file changes, since the user may have committed a version that was never seen.
	gitRead bool
}

type file struct {
	stamp   stamp
	digest  string // of the content that was last parsed
	tracked time.Time
}

// stamp is a file or a folder as it was when it was read. It is zero if it must be read again.
type stamp struct{ info fs.FileInfo }

func stampOf(info fs.FileInfo) stamp {
	tick := fineTick
	if info.ModTime().Nanosecond() == 0 {
		tick = coarseTick
	}
	if time.Since(info.ModTime()).Abs() < tick {
		return stamp{}
	}
	return stamp{info}
}

func (s stamp) matches(now fs.FileInfo) bool {
	return s.info != nil && s.info.Size() == now.Size() && s.info.ModTime().Equal(now.ModTime()) &&
		os.SameFile(s.info, now)
}

// New reads nothing yet, and the folder need not exist. found is given each secret, maybe more than once.
// The hidden folders are not looked into.
func New(folder string, hidden []string, found func(name, value string)) *Index {
	x := &Index{root: fspath.Canonical(folder), found: found, folders: map[string]stamp{}, files: map[string]*file{}}
	for _, dir := range hidden {
		if at, inside := fspath.Below(x.root, fspath.Canonical(dir)); inside {
			x.hidden = append(x.hidden, at)
		}
	}
	return x
}

// Invalidate makes the next Refresh sweep all folders.
func (x *Index) Invalidate() { x.stale.Store(true) }

// Track reads a file now if it is likely to hold secrets, and at each Refresh from then on.
// The path is absolute, and need not exist.
func (x *Index) Track(path string) {
	at, inside := fspath.Below(x.root, path)
	if inside && git.MayBeRef(path) && !x.inKnownGitDir(path) {
		x.Invalidate() // a command is making a repository, and may print its commits next
	}
	if !inside || !workspace.LikelyUserSecret(at) {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.addFile(at).tracked = time.Now()
	x.read(at)
}

// Refresh finds the secrets in the files that have changed.
func (x *Index) Refresh() {
	x.mu.Lock()
	defer x.mu.Unlock()
	pause := time.Duration(len(x.folders)) * sweepPause
	if x.stale.Swap(false) || len(x.folders) <= fewFolders || time.Since(x.swept) > pause {
		x.scan(append(slices.Collect(maps.Keys(x.folders)), "."))
		x.swept = time.Now()
	} else {
		x.scan([]string{"."})
	}
	// In a fixed order, so that two secrets of one name are told apart in the same way after a restart.
	for _, at := range slices.Sorted(maps.Keys(x.files)) {
		x.read(at)
	}
	if !x.gitRead {
		x.gitRead = x.readGit()
	}
}

// readGit parses the secret files that HEAD and the index hold, which are the old side of an ordinary diff.
// It reports whether the folder exists yet.
func (x *Index) readGit() bool {
	ctx, cancel := context.WithTimeout(context.Background(), gitTimeout)
	defer cancel()
	if history, err := git.OpenHistory(ctx, x.root); err == nil {
		// What Git cannot read here, it cannot print in a command either.
		paths, _ := history.CurrentPaths(ctx)
		paths = slices.DeleteFunc(paths, func(at string) bool { return !workspace.LikelyUserSecret(at) })
		if len(paths) > 0 {
			slices.Sort(paths)
			versions, _ := history.CurrentVersions(ctx, slices.Compact(paths))
			for _, version := range versions {
				parseBytes(version.Path, version.Data[:min(len(version.Data), maxFileBytes)], x.found)
			}
		}
	}
	_, exists := x.folders["."]
	return exists
}

// scan lists those of the folders that have changed, and the new ones below them, level by level.
func (x *Index) scan(queue []string) {
	for i := 0; i < len(queue); i++ {
		dir := queue[i]
		path := filepath.Join(x.root, dir)
		info, err := os.Lstat(path)
		if err != nil || !info.IsDir() {
			delete(x.folders, dir)
			continue
		}
		if x.folders[dir].matches(info) {
			continue
		}
		x.folders[dir] = stampOf(info)
		entries, _ := os.ReadDir(path) // what cannot be listed cannot be searched either
		if git.IsGitDir(func(name string) bool {
			return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
		}) {
			x.addRepository(path)
		}
		for _, entry := range entries {
			at := workspace.Join(dir, entry.Name())
			switch {
			case entry.Name() == ".git":
				x.addRepository(path)
			case !entry.IsDir():
				if workspace.LikelySecret(at) {
					x.addFile(at)
				}
			case x.isNewFolder(at, entry.Name()):
				x.folders[at] = stamp{}
				queue = append(queue, at)
			}
		}
	}
}

func (x *Index) addRepository(path string) {
	if !slices.Contains(x.repos, path) && len(x.repos) < maxRepositories {
		x.repos = append(x.repos, path)
	}
}

func (x *Index) inKnownGitDir(path string) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.ContainsFunc(x.repos, func(repo string) bool {
		return fspath.HasPrefix(path, filepath.Join(repo, ".git")) ||
			fspath.HasPrefix(path, filepath.Join(repo, "refs"))
	})
}

func (x *Index) isNewFolder(at, name string) bool {
	_, known := x.folders[at]
	return !known && len(x.folders) < maxFolders && !workspace.HoldsNoUserSecrets(name) &&
		!slices.Contains(x.hidden, at)
}

func (x *Index) addFile(at string) *file {
	if x.files[at] == nil {
		x.files[at] = new(file)
	}
	return x.files[at]
}

// read parses a file, unless it is as it was.
func (x *Index) read(at string) {
	f := x.files[at]
	info, err := os.Stat(filepath.Join(x.root, at))
	if err != nil && time.Since(f.tracked) > createWait {
		delete(x.files, at)
	}
	if err != nil || f.stamp.matches(info) {
		return
	}
	current := stampOf(info)
	data, err := x.content(at)
	if err != nil {
		return
	}
	f.stamp = current
	digest := workspace.Digest(data)
	if digest == f.digest {
		return
	}
	f.digest, x.gitRead = digest, false
	parseBytes(at, data, x.found)
}

func parseBytes(at string, data []byte, found func(name, value string)) {
	document, err := workspace.Decode(data, workspace.Charset{})
	if err != nil {
		return // a binary key store has nothing that could be found in text
	}
	Parse(at, document.Text, found)
	if !utf8.Valid(data) && !slices.Contains(data, 0) { // commands print such a file's bytes, and not its text
		Parse(at, string(data), found)
	}
}

// content follows no link out of the folder, since a command could make one to a file that it may not read.
func (x *Index) content(at string) ([]byte, error) {
	root, err := workspace.Open(x.root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if at, err = root.Resolve(at); err != nil {
		return nil, err
	}
	return root.Read(at, maxFileBytes)
}

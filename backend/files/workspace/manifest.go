package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"sync"

	"hecate/backend/files/git"
	"hecate/backend/platform/fault"
)

// The most that is copied into an isolated workspace, history and dependency folders aside.
const (
	maxCopyEntries = 200_000
	maxCopyBytes   = 4 << 30
)

var errOverLimit = errors.New("over the limit")

// manifest lists what is to be copied. It is complete before the first byte is
// written, so that a folder that is too large is refused quickly. It only names
// things: the copy checks again what each name leads to.
type manifest struct {
	Source
	dir, dest string
	files     *os.Root
	repo      *git.Snapshot // nil for a plain folder
	modules   []submodule   // each after the one that holds it
	notes     []string

	skip       []string
	folders    map[string]bool // false for a path that is not a real folder
	entries    []manifestEntry // a folder comes before what it holds
	bytes      int64
	maxEntries int
	maxBytes   int64

	candidates []string // folders that may hold dependencies
	venvs      []string
	hooks      []string // that Git ignores

	mu    sync.Mutex
	items []CopyItem
}

// entryOrigin is why a path is listed.
type entryOrigin int

const (
	isTracked entryOrigin = iota
	isUntracked
	isInstalled
	isChosen
)

type manifestEntry struct {
	path   string
	folder bool
	origin entryOrigin
}

// newManifest makes a manifest, which the caller must close.
func newManifest(ctx context.Context, from Source, dest string) (_ *manifest, err error) {
	m := &manifest{
		Source:     from,
		dest:       dest,
		folders:    map[string]bool{".": true},
		maxEntries: maxCopyEntries,
		maxBytes:   maxCopyBytes,
	}
	if from.Dir == "" {
		return m, nil
	}
	if m.dir, err = realPath(from.Dir); err != nil {
		return nil, err
	}
	if m.files, err = os.OpenRoot(m.dir); err != nil {
		return nil, err
	}
	m.skip = relativePaths(m.dir, from.Skip)
	err = m.addAll(ctx)
	if errors.Is(err, errOverLimit) {
		err = fault.New(fault.Workspace, "%s is too large to copy: it has more than %d files or %d GiB.",
			m.dir, maxCopyEntries, maxCopyBytes>>30).
			Try("Choose the project's own folder, have Git ignore the bulk of it, " +
				"copy fewer ignored paths, or work in place.")
	}
	if err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

func (m *manifest) addAll(ctx context.Context) error {
	if err := m.addSource(ctx); err != nil {
		return err
	}
	if err := m.addExtras(ctx); err != nil {
		return err
	}
	return ctx.Err()
}

func (m *manifest) close() {
	for _, module := range m.modules {
		_ = module.Close() // a temporary folder
	}
	if m.repo != nil {
		_ = m.repo.Close()
	}
	if m.files != nil {
		_ = m.files.Close()
	}
}

func (m *manifest) addSource(ctx context.Context) (err error) {
	m.repo, err = git.Open(ctx, m.dir)
	switch {
	case err == nil && m.Branch == "":
		return m.addRepository(ctx, m.repo, ".", true)
	case err == nil && m.Commit != "":
		return m.addDraft(ctx)
	case err == nil:
		if err := m.addHooks(ctx, m.repo, "."); err != nil {
			return err
		}
		err = m.repo.Switch(ctx, m.Branch)
		if errors.Is(err, git.ErrNoBranch) {
			return fault.New(fault.Workspace, "%s has no branch %q.", m.Dir, m.Branch).
				Try("Check the name with `git branch --all`, or leave the branch empty.")
		} else if err != nil {
			return err
		}
		return m.addCommit(ctx, m.repo, ".")
	case !errors.Is(err, git.ErrNoRepository) && !errors.Is(err, exec.ErrNotFound):
		return err
	case m.Branch != "":
		return fault.New(fault.Workspace, "The branch %q cannot be taken from %s: %w.", m.Branch, m.dir, err).
			Try("Leave the branch empty, or choose a repository.")
	}
	if m.exists(".git") && !m.NoGit {
		m.notes = append(m.notes, "The files come without their history ("+err.Error()+").")
	}
	return m.addFolder(ctx, ".", isUntracked)
}

func (m *manifest) exists(parts ...string) bool {
	_, err := m.files.Lstat(path.Join(parts...))
	return err == nil
}

// add lists one path, and the folders above it. It reports whether the path is a folder.
func (m *manifest) add(at string, origin entryOrigin) (folder bool, err error) {
	if folder, known := m.folders[at]; known {
		return folder, nil
	}
	if !filepath.IsLocal(at) || git.IsDotGit(path.Base(at)) || underAny(at, m.skip) {
		return false, nil
	}
	// The index may list files in a folder that has since become a link.
	if folder, err := m.add(path.Dir(at), origin); !folder {
		return false, err
	}
	info, err := os.Lstat(filepath.Join(m.dir, at))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil || info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
		m.addItem(at, copyUnreadable)
		return false, nil
	case !info.IsDir() && needsChoice(at, origin):
		m.addItem(at, copySecret)
		return false, nil
	}
	m.folders[at] = info.IsDir()
	m.entries = append(m.entries, manifestEntry{at, info.IsDir(), origin})
	m.bytes += info.Size()
	if m.bytes > m.maxBytes || len(m.entries) > m.maxEntries {
		return false, errOverLimit
	}
	return info.IsDir(), nil
}

// addFolder lists everything in a folder that Git says nothing about.
func (m *manifest) addFolder(ctx context.Context, dir string, origin entryOrigin) error {
	folder, err := openFolder(m.files, dir)
	var children []fs.DirEntry
	if err == nil {
		children, err = folder.ReadDir(-1)
		_ = folder.Close()
	}
	if err != nil {
		if dir == "." {
			return err
		}
		m.addItem(dir, copyUnreadable)
	}
	for _, child := range children {
		at := path.Join(dir, child.Name())
		if origin >= isInstalled && child.Name() == "pyvenv.cfg" {
			m.venvs = append(m.venvs, dir)
		}
		if origin == isUntracked && child.IsDir() && m.isDependencyFolder(at) {
			m.candidates = append(m.candidates, at)
			continue
		}
		folder, err := m.add(at, origin)
		switch {
		case folder && origin == isUntracked && m.exists(at, ".git"):
			err = m.addNested(ctx, at, false)
		case folder:
			err = m.addFolder(ctx, at, origin)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

package workspace

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"hecate/backend/files/git"
)

// submodule gets a repository of its own in the copy. A pinned one has no files to copy, and is checked out
// instead.
type submodule struct {
	*git.Snapshot
	dir    string
	pinned bool
}

// addNested lists a repository inside the folder. Only a submodule keeps its
// history: any other would need a .git whose settings commands could write.
func (m *manifest) addNested(ctx context.Context, dir string, isSubmodule bool) error {
	repo, err := git.Open(ctx, filepath.Join(m.dir, dir))
	if err != nil {
		m.addItem(dir, copyNested)
		return m.addFolder(ctx, dir, isUntracked)
	}
	if isSubmodule && !repo.Subfolder() {
		m.modules = append(m.modules, submodule{Snapshot: repo, dir: dir})
		return m.addRepository(ctx, repo, dir, true)
	}
	defer repo.Close()
	m.addItem(dir, copyNested)
	return m.addRepository(ctx, repo, dir, false)
}

// addRepository lists the tracked and untracked files of the working tree at dir.
func (m *manifest) addRepository(ctx context.Context, repo *git.Snapshot, dir string, cloned bool) error {
	var untracked, ignored []string
	var failures [2]error
	var listing sync.WaitGroup
	defer listing.Wait()
	listing.Go(func() { untracked, failures[0] = repo.Untracked(ctx) })
	listing.Go(func() { ignored, failures[1] = repo.Ignored(ctx) })

	// A tracked path that is a folder is a submodule, or has replaced a file.
	var folders bool
	for _, name := range repo.Tracked {
		folder, err := m.add(path.Join(dir, name), isTracked)
		folders = folders || folder
		if err != nil {
			return err
		}
	}
	listing.Wait()
	if err := errors.Join(failures[:]...); err != nil {
		return err
	}
	if cloned {
		if err := m.addHooks(ctx, repo, dir); err != nil {
			return err
		}
	}
	for _, name := range ignored {
		if at := path.Join(dir, name); !m.isHook(at) {
			m.addIgnored(at)
		}
	}
	var venvs []string // those that Git does not ignore
	for _, name := range untracked {
		if path.Base(name) == "pyvenv.cfg" && path.Dir(name) != "." {
			venvs = append(venvs, path.Join(dir, path.Dir(name)))
		}
	}
	m.candidates = append(m.candidates, venvs...)
	for _, name := range untracked {
		at := path.Join(dir, name)
		if underAny(at, venvs) {
			continue
		}
		folder, err := m.add(at, isUntracked)
		if folder && at != dir {
			err = m.addNested(ctx, at, false)
		}
		if err != nil {
			return err
		}
	}
	if !folders {
		return nil
	}
	return m.addSubmodules(ctx, repo, dir, cloned)
}

// addHooks lists the hooks that Git ignores. Without them it would commit in the copy as if there were none.
func (m *manifest) addHooks(ctx context.Context, repo *git.Snapshot, dir string) error {
	if m.NoGit {
		return nil
	}
	names, err := repo.IgnoredHooks(ctx)
	for _, name := range names {
		at := path.Join(dir, name)
		if _, err := m.add(at, isUntracked); err != nil {
			return err
		}
		m.hooks = append(m.hooks, at)
	}
	return err
}

// isHook reports whether an ignored path is a hook, or their folder.
func (m *manifest) isHook(at string) bool {
	return slices.ContainsFunc(m.hooks, func(hook string) bool { return at == hook || at == path.Dir(hook) })
}

func (m *manifest) addSubmodules(ctx context.Context, repo *git.Snapshot, dir string, cloned bool) error {
	modules, err := repo.Submodules(ctx)
	if err != nil {
		return err
	}
	for _, module := range modules {
		switch at := path.Join(dir, module.Path); {
		case !m.folders[at]:
		case m.exists(at, ".git"):
			err = m.addNested(ctx, at, cloned)
		default:
			before := len(m.entries)
			err = m.addFolder(ctx, at, isUntracked)
			if err == nil && len(m.entries) == before { // it was never checked out
				err = m.addPinned(ctx, repo, module, at)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addDraft lists what a checkout of a commit that is on no branch yet needs to be built and tested.
func (m *manifest) addDraft(ctx context.Context) error {
	if err := m.addHooks(ctx, m.repo, "."); err != nil {
		return err
	}
	ignored, err := m.repo.Ignored(ctx)
	if err != nil {
		return err
	}
	for _, name := range ignored {
		if at := path.Clean(name); at != name && m.isDependencyFolder(at) {
			m.addIgnored(at)
		}
	}
	if err := m.repo.ResetTo(ctx, m.Branch, m.Commit); err != nil {
		return err
	}
	return m.addCommit(ctx, m.repo, ".")
}

// addCommit lists what a checkout of the snapshot needs besides its own files.
func (m *manifest) addCommit(ctx context.Context, repo *git.Snapshot, dir string) error {
	if err := m.noteUnfiltered(ctx, repo, dir); err != nil {
		return err
	}
	modules, err := repo.Submodules(ctx)
	if err != nil {
		return err
	}
	for _, module := range modules {
		if err := m.addPinned(ctx, repo, module, path.Join(dir, module.Path)); err != nil {
			return err
		}
	}
	return nil
}

func (m *manifest) addPinned(ctx context.Context, repo *git.Snapshot, pin git.Submodule, at string) error {
	module := repo.OpenSubmodule(ctx, pin)
	if module == nil {
		m.addItem(at, copyEmptySubmodule)
		return nil
	}
	m.addItem(at, copyPinned)
	m.modules = append(m.modules, submodule{module, at, true})
	return m.addCommit(ctx, module, at)
}

package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// Submodule is a submodule as its superproject's index has it.
type Submodule struct {
	Path   string // from the snapshot's folder
	Commit string
	name   string
}

// Submodules lists the submodules under the snapshot's folder.
func (s *Snapshot) Submodules(ctx context.Context) (modules []Submodule, err error) {
	entries, err := s.listFiles(ctx, "--stage")
	for _, entry := range entries {
		info, path, _ := strings.Cut(entry, "\t")
		if parts := strings.Fields(info); parts[0] == modeSubmodule && parts[2] == "0" {
			modules = append(modules, Submodule{Path: path, Commit: parts[1], name: s.prefix + path})
		}
	}
	if len(modules) == 0 {
		return nil, err
	}
	// Without a readable .gitmodules, a submodule's name is most likely its path.
	named, _ := s.isolated.run(ctx, "config", "-z", "--no-includes", "--blob", ":.gitmodules", "--get-regexp",
		`^submodule\..*\.path$`)
	for _, setting := range splitNUL(named) {
		key, path, _ := strings.Cut(setting, "\n")
		for i := range modules {
			if s.prefix+modules[i].Path == path {
				modules[i].name = strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path")
			}
		}
	}
	return modules, ctx.Err()
}

// OpenSubmodule gives a snapshot of a submodule at its pinned commit, which the caller
// must close, or nil if this repository does not hold that commit.
func (s *Snapshot) OpenSubmodule(ctx context.Context, sub Submodule) *Snapshot {
	if !filepath.IsLocal(sub.name) || !filepath.IsLocal(sub.Path) {
		return nil
	}
	candidates := []string{
		filepath.Join(s.gitDir, "modules", sub.name),
		filepath.Join(s.commonDir, "modules", sub.name),
		filepath.Join(s.top, s.prefix, sub.Path, ".git"),
	}
	for _, gitDir := range candidates {
		// A link could lead to any repository on the disk.
		if resolveFrom(gitDir, ".") != gitDir || !exists(gitDir, "objects") || exists(gitDir, "commondir") {
			continue
		}
		if module, err := openAt(ctx, gitDir, sub.Commit); err == nil {
			return module
		}
	}
	return nil
}

// openAt takes a snapshot of a Git directory that may have no working tree.
func openAt(ctx context.Context, gitDir, commit string) (*Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	tempDir, err := os.MkdirTemp("", "hecate-git-")
	if err != nil {
		return nil, err
	}
	tree := filepath.Join(tempDir, "tree")
	s := &Snapshot{
		layout:  layout{top: tree, gitDir: gitDir, commonDir: gitDir},
		tempDir: tempDir,
		source:  command{dir: tree, env: []string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + tree}},
		isolated: command{
			dir: tree,
			env: []string{
				"GIT_DIR=" + tempDir,
				"GIT_WORK_TREE=" + tree,
				"GIT_OBJECT_DIRECTORY=" + filepath.Join(gitDir, "objects"),
			},
		},
	}
	if err := s.loadCommit(ctx, commit); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Snapshot) loadCommit(ctx context.Context, commit string) error {
	if err := os.Mkdir(s.top, 0o700); err != nil {
		return err
	}
	if err := s.readSettings(ctx); err != nil {
		return err
	}
	if err := s.ResetTo(ctx, "", commit); err != nil {
		return err
	}
	if err := copyFiles(s.gitDir, s.tempDir, "shallow"); err != nil {
		return err
	}
	// A partial clone may have the commit without its files.
	_, err := s.isolated.run(ctx, "rev-list", "--quiet", "--objects", "--no-walk", commit)
	return err
}

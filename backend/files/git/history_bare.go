package git

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
)

// maxModuleFolders bounds the search of a modules folder, which a command can fill.
const maxModuleFolders = 2000

// OpenAnyHistory is OpenHistory, but dir may also be a Git directory with no working tree: a bare repository, or
// one of ModuleDirs. An agent can write such a folder, so one with links is refused, and no file's content is read
// from an alternate unless that is visible.
func OpenAnyHistory(ctx context.Context, dir string, visible func(dir string) bool) (History, error) {
	if exists(dir, ".git") || !isGitDirAt(dir) {
		return OpenHistory(ctx, dir)
	}
	if resolveFrom("", dir) != dir || exists(dir, "commondir") || mayHaveLinks(filepath.Join(dir, "objects")) {
		return History{}, fmt.Errorf("the repository in %s leads to another folder", dir)
	}
	h := History{
		layout: layout{top: dir, gitDir: dir, commonDir: dir},
		// Git would enter core.worktree, which is gone once a submodule is removed.
		repo: command{dir: dir, env: []string{"GIT_DIR=" + dir, "GIT_WORK_TREE=" + dir}},
	}
	alternates, err := h.alternates(ctx)
	if err != nil {
		return History{}, err
	}
	h.hiddenAlternates = slices.DeleteFunc(alternates, func(objects string) bool {
		return visible(resolveFrom(dir, objects)) && !mayHaveLinks(objects)
	})
	return h, nil
}

func isGitDirAt(dir string) bool {
	return IsGitDir(func(name string) bool { return exists(dir, name) })
}

// GitDir is the same for a submodule, whether it was opened by its working tree or by one of ModuleDirs.
func (h History) GitDir() string { return h.gitDir }

// ModuleDirs lists the Git directories of the repository's own submodules, checked out or not. It follows no link.
func (h History) ModuleDirs() (dirs []string) {
	folders := 0
	for _, base := range slices.Compact([]string{h.gitDir, h.commonDir}) {
		// Most repositories have no such folder.
		_ = filepath.WalkDir(filepath.Join(base, "modules"), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return err
			}
			folders++
			if folders > maxModuleFolders {
				return fs.SkipAll
			}
			if isGitDirAt(path) {
				dirs = append(dirs, path)
				return fs.SkipDir
			}
			return nil
		})
	}
	return dirs
}

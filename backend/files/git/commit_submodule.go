package git

import (
	"context"
	"maps"
	"path"
	"path/filepath"
	"strings"

	"hecate/backend/platform/fspath"
)

// moduleCommit is a commit that a submodule's pointer moves to, which the user's submodule must get too.
type moduleCommit struct {
	id, pinned string
	copy, user command
}

// foldSubmodules replaces the changed files of each submodule with a move of its pointer.
func (b *builder) foldSubmodules(ctx context.Context, work Work) error {
	changed := map[string]bool{}
	for name := range b.after {
		for at := path.Dir(name); at != "."; at = path.Dir(at) {
			if b.baseFiles[at].mode == modeSubmodule {
				changed[at] = true
			}
		}
	}
	for _, c := range work.Commits {
		for name, entry := range c.after {
			_, chosen := b.before[name]
			switch {
			case !chosen || (entry.mode != modeSubmodule && c.before[name].mode != modeSubmodule):
			case b.baseFiles[name].mode != modeSubmodule:
				b.obstacles[name] = "is a new submodule, whose history is only in the workspace"
			default: // its pointer moves only along with files that were reviewed
				delete(b.before, name)
			}
		}
	}
	for dir := range changed {
		if err := b.foldSubmodule(ctx, work.Workspace, dir); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) foldSubmodule(ctx context.Context, workspace, dir string) error {
	before, after := takeFolder(b.before, dir), takeFolder(b.after, dir)
	takeFolder(b.landed, dir)
	pinned := b.baseFiles[dir]
	b.before[dir] = pinned
	copied, present := openSubmodule(ctx, filepath.Join(workspace, dir))
	if !present && !exists(workspace, dir) { // it was removed
		b.after[dir] = treeEntry{}
		return nil
	}
	user, checkedOut := openSubmodule(ctx, filepath.Join(b.isolated.dir, dir))
	if !present || !checkedOut {
		b.obstacles[dir] = "is a submodule that is not checked out, so its commits have nowhere to go"
		return nil
	}
	head := copied.commit(ctx, "HEAD")
	from, to, err := copied.diffTrees(ctx, "", pinned.id, head)
	if err != nil {
		return err
	}
	for name := range after {
		if before[name].id != after[name].id && (to[name].id != after[name].id || to[name] == from[name]) {
			b.obstacles[dir+"/"+name] = "is not committed in the submodule " + dir
		}
	}
	for name := range to {
		if _, chosen := after[name]; !chosen || before[name].id != from[name].id {
			b.obstacles[dir] = "is a submodule whose commits also hold work of yours, or files that were not chosen"
		}
	}
	b.after[dir] = treeEntry{modeSubmodule, head}
	// What the branch points at may have come from an earlier landing, and can then be moved on from.
	if onBranch := b.files[dir]; onBranch.mode == modeSubmodule && copied.isAncestor(ctx, onBranch.id, head) {
		b.landed[dir] = onBranch
	}
	if head != pinned.id {
		b.modules = append(b.modules, moduleCommit{id: head, pinned: pinned.id, copy: copied, user: user})
	}
	return nil
}

// takeFolder removes the entries below dir, and gives them by their paths from there.
func takeFolder(all entries, dir string) entries {
	taken := entries{}
	maps.DeleteFunc(all, func(name string, entry treeEntry) bool {
		rest, below := strings.CutPrefix(name, dir+"/")
		if below {
			taken[rest] = entry
		}
		return below
	})
	return taken
}

// openSubmodule gives a command for the repository whose top is dir.
func openSubmodule(ctx context.Context, dir string) (command, bool) {
	l, err := locate(ctx, dir)
	return command{dir: l.top, env: []string{"GIT_DIR=" + l.gitDir}},
		err == nil && l.top == fspath.Real(dir) && !l.hasOutsideAlternates()
}

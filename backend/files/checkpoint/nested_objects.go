package checkpoint

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/files/git"
)

// droppedPack names a delta that changes nothing, and is no file. It holds a pack of the objects that its step left
// unreachable in a Git directory, in case `git gc` removes them before a rewind.
const droppedPack = "objects/dropped"

// droppedBy lists the objects that a change stops naming, and the commits that it names in their place.
func (f *Files) droppedBy(c gitDirChange) (dropped, held []string, err error) {
	changes, err := f.refChanges(c)
	if err != nil {
		return nil, nil, err
	}
	for file, name := range map[string]string{"HEAD": git.StateHead, "logs/refs/stash": git.StateStash, "index": ""} {
		before, after, err := f.readSides(c[file])
		if err != nil {
			return nil, nil, err
		}
		if file == "index" {
			dropped = git.Unstaged(before, after)
			continue
		}
		changes = append(changes, run.GitDelta{StateChange: git.StateChange{
			Name: name, Before: strings.TrimSpace(string(before)), After: strings.TrimSpace(string(after)),
		}})
	}
	for _, d := range changes {
		if d.Before != d.After {
			dropped = append(dropped, git.ObjectsIn(d.Name, d.Before)...)
			held = append(held, git.ObjectsIn(d.Name, d.After)...)
		}
	}
	return dropped, held, nil
}

// completeGitDirs adds to some saved deltas what a rewind needs besides, to undo those in Git directories.
func (f *Files) completeGitDirs(saved []run.Delta) ([]run.Delta, error) {
	for dir, c := range f.byGitDir(saved) {
		outermost := slices.Collect(maps.Values(c))[0].GitDir
		add := func(name string, content run.Content) {
			c[name] = run.Delta{Path: dir + "/" + name, Before: content, After: content, GitDir: outermost}
			saved = append(saved, c[name])
		}
		if _, has := c[git.PackedRefs]; !has {
			packed, err := f.storeAnySize(f.root, dir+"/"+git.PackedRefs)
			if err != nil {
				return nil, err
			}
			add(git.PackedRefs, packed)
		}
		dropped, held, err := f.droppedBy(c)
		if err != nil {
			return nil, err
		}
		if len(dropped) == 0 {
			continue
		}
		pack, err := git.Dir(filepath.Join(f.Workspace, dir)).PackDropped(context.Background(), dropped, held)
		if err != nil { // a rewind that needs them looks whether they are still there
			slog.Warn("the objects that a step dropped were not saved", "repository", dir, "error", err)
		}
		if pack != nil {
			content, err := f.storeBytes(pack)
			if err != nil {
				return nil, err
			}
			add(droppedPack, content)
		}
	}
	return saved, nil
}

// planObjects brings back what `git gc` has removed and the planned writes name. It reports whether that is all of it.
func (n *nestedPlan) planObjects(ctx context.Context) (whole bool, err error) {
	var reversed []run.Delta
	for at, d := range n.writes {
		reversed = append(reversed, run.Delta{Path: at, Before: d.After, After: d.Before, GitDir: n.dir})
	}
	for dir, c := range n.byGitDir(reversed) {
		needed, _, err := n.droppedBy(c)
		if err != nil {
			return false, err
		}
		if len(needed) == 0 || git.Dir(filepath.Join(n.Workspace, dir)).HasAll(ctx, needed, "") {
			continue
		}
		if whole, err := n.restoreObjects(ctx, dir, c, needed); !whole {
			return false, err
		}
	}
	return true, nil
}

func (n *nestedPlan) restoreObjects(ctx context.Context, dir string, c gitDirChange, needed []string) (bool, error) {
	repo := git.Dir(filepath.Join(n.Workspace, dir))
	if _, err := n.target.Lstat(dir + "/objects"); err != nil { // a worktree's are another directory's
		return false, nil
	}
	trial, err := os.MkdirTemp("", "hecate-objects-")
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(trial)
	for name, d := range c {
		if object, is := strings.CutPrefix(name, "objects/"); is && d.Before.Kind == run.RegularFile {
			if err := n.copyOut(d.Before, filepath.Join(trial, object)); err != nil {
				return false, err
			}
		}
	}
	for _, step := range n.steps {
		if pack := step[dir][droppedPack].Before; pack.HasBytes() {
			if err := n.planPack(ctx, dir, trial, pack); err != nil {
				return false, err
			}
		}
	}
	return repo.HasAll(ctx, needed, trial), nil
}

func (f *Files) copyOut(c run.Content, to string) error {
	data, err := f.readContent(c)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o600)
}

// planPack indexes a pack in the trial folder, and plans to write it to a Git directory.
func (n *nestedPlan) planPack(ctx context.Context, dir, trial string, pack run.Content) error {
	data, err := n.readContent(pack)
	if err != nil {
		return err
	}
	names, err := git.Dir(filepath.Join(n.Workspace, dir)).IndexPack(ctx, trial, data)
	if err != nil {
		return err
	}
	for _, name := range names {
		at := dir + "/objects/" + name
		if _, err := n.target.Lstat(at); err == nil {
			continue
		}
		if data, err = os.ReadFile(filepath.Join(trial, name)); err != nil {
			return err
		}
		if err := n.write(at, run.Content{}, data); err != nil {
			return err
		}
	}
	return nil
}

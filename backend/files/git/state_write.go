package git

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"hecate/backend/platform/fspath"
	"hecate/backend/sandbox"
)

// WriteEffect is what a write among Git's files is about to do to the State.
type WriteEffect struct {
	// Changes are known exactly, since Git holds the lock and has written the new value beside the old.
	Changes []StateChange
	// Names may change, to values that can only be read afterwards.
	Names []string
	// Irreversible says that Restore could not undo it.
	Irreversible bool
}

// Holds reports whether a path is among the repository's own files.
func (f *StateFiles) Holds(path string) bool { return fspath.Holds(f.commonDir, path) }

// HoldsForAnother reports whether a path is among the files that the repository keeps for a submodule, or for
// another of its working trees.
func (f *StateFiles) HoldsForAnother(path string) bool {
	name, own := f.nameOf(path)
	top, _, _ := strings.Cut(name, "/")
	return f.Holds(path) && (top == "modules" || top == "worktrees" && (!own || f.gitDir == f.commonDir))
}

// HoldsSettings reports whether Git takes settings or hooks from a name in a Git directory.
func HoldsSettings(name string) bool {
	name = "/" + strings.ToLower(name)
	if strings.Contains(name, "/refs/") {
		return false
	}
	return strings.Contains(name+"/", "/hooks/") ||
		slices.Contains([]string{"config", "config.worktree", "commondir"}, filepath.Base(name))
}

// WorktreeOf gives the folder, among the repository's own files, of the linked worktree that a path belongs to, or "".
func (f *StateFiles) WorktreeOf(path string) string {
	worktrees := filepath.Join(f.commonDir, "worktrees")
	below, inside := fspath.Below(worktrees, path)
	if !inside || below == "." {
		return ""
	}
	name, _, _ := strings.Cut(filepath.ToSlash(below), "/")
	return filepath.Join(worktrees, name)
}

// nameOf gives a path's name within the Git directory, and whether it belongs to this working tree.
func (f *StateFiles) nameOf(path string) (name string, own bool) {
	name, own = fspath.Below(f.gitDir, path)
	if !own {
		name, _ = fspath.Below(f.commonDir, path)
	}
	return filepath.ToSlash(name), own
}

// EffectOf predicts the effect of a write that has not happened yet.
func (f *StateFiles) EffectOf(ctx context.Context, w sandbox.Write) (effect WriteEffect, err error) {
	if w.Kind == sandbox.WriteRename && f.Holds(w.From) {
		if effect, err = f.EffectOf(ctx, sandbox.Write{Kind: sandbox.WriteRemove, Path: w.From}); err != nil {
			return effect, err
		}
	}
	if !f.Holds(w.Path) || w.Kind == sandbox.WriteMode {
		return effect, nil
	}
	name, own := f.nameOf(w.Path)
	var changes []StateChange
	switch unlocked := strings.TrimSuffix(name, ".lock"); {
	case unlocked == "refs/stash" || unlocked == "logs/refs/stash":
		effect.Names = append(effect.Names, StateStash)
	case own && isOperationPath(unlocked):
		effect.Names = append(effect.Names, StateOperation)
	case name != unlocked:
	case name == PackedRefs:
		changes, err = f.packedChanges(w)
	case own && name == "index":
		changes, err = f.indexChanges(ctx, w)
	case (own && name == StateHead) || isStateRef(name) || strings.HasPrefix(name, keptRefs):
		if !replaces(w) {
			effect.Names = append(effect.Names, name)
			break
		}
		changes, err = f.refChanges(name, w)
	default:
		effect.Irreversible = effect.Irreversible || (isForeignState(name) && exists(w.Path))
	}
	for _, c := range changes {
		if strings.HasPrefix(c.Name, keptRefs) {
			effect.Irreversible = true
		} else {
			effect.Changes = append(effect.Changes, c)
		}
	}
	return effect, err
}

func replaces(w sandbox.Write) bool {
	return w.Kind == sandbox.WriteRename || w.Kind == sandbox.WriteRemove
}

// isForeignState reports whether a file holds a HEAD or refs that are not in the State: a submodule's, say.
func isForeignState(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	if !slices.Contains([]string{"modules", "worktrees", "reftable"}, top) || strings.Contains(name, "/logs/") {
		return false
	}
	return top == "reftable" || strings.Contains(name, "/refs/heads/") || strings.Contains(name, "/refs/tags/") ||
		strings.HasSuffix(name, "/refs/stash") || strings.HasSuffix(name, "/"+PackedRefs) ||
		(strings.HasSuffix(name, "/HEAD") && !strings.Contains(name, "/refs/"))
}

func (f *StateFiles) refChanges(name string, w sandbox.Write) ([]StateChange, error) {
	before, err := f.Value(name)
	if err != nil {
		return nil, err
	}
	var after string
	if w.Kind == sandbox.WriteRename {
		after, err = readStateFile(w.From)
	} else {
		after, err = f.packed(name)
	}
	after = strings.TrimSpace(after)
	if err != nil || after == before {
		return nil, err
	}
	return []StateChange{{name, before, after}}, nil
}

// replacementOf is the file that takes the place of the one written, or "" if none does.
func replacementOf(w sandbox.Write) string {
	if w.Kind == sandbox.WriteRename {
		return w.From
	}
	return ""
}

func (f *StateFiles) packedChanges(w sandbox.Write) (changes []StateChange, err error) {
	before, err := readPacked(w.Path)
	if err != nil {
		return nil, err
	}
	after, err := readPacked(replacementOf(w))
	for _, name := range before.Differences(after) {
		if (isStateRef(name) || strings.HasPrefix(name, keptRefs)) && !exists(f.commonDir, name) {
			changes = append(changes, StateChange{name, before[name], after[name]})
		}
	}
	return changes, err
}

func (f *StateFiles) indexChanges(ctx context.Context, w sandbox.Write) (changes []StateChange, err error) {
	before, err := f.readIndex(ctx, w.Path)
	if err != nil {
		return nil, err
	}
	after, err := f.readIndex(ctx, replacementOf(w))
	if err != nil {
		return nil, err
	}
	for _, name := range before.Differences(after) {
		changes = append(changes, StateChange{name, before[name], after[name]})
	}
	return changes, nil
}

package checkpoint

import (
	"maps"
	"slices"
	"strings"

	"hecate/backend/core/run"
)

// editTree stores a tree in which some paths have other contents. A folder goes only if that leaves it empty.
func (f *Files) editTree(tree string, edits map[string]run.Content) (string, error) {
	top, _, err := f.editFolder(rootContent(tree), edits)
	return top.Hash, err
}

func (f *Files) editFolder(dir run.Content, edits map[string]run.Content) (_ run.Content, empty bool, err error) {
	old, err := f.children(dir)
	if err != nil {
		return dir, false, err
	}
	entries := map[string]run.Content{}
	for _, e := range old {
		entries[e.name] = e.Content
	}
	below := map[string]map[string]run.Content{}
	for at, content := range edits {
		name, rest, deeper := strings.Cut(at, "/")
		if below[name] == nil {
			below[name] = map[string]run.Content{}
		}
		if deeper {
			below[name][rest] = content
		}
	}
	for name, inner := range below {
		next, edited := edits[name]
		if next.HasBytes() {
			entries[name] = next
			continue
		}
		folder, bare, err := f.editFolder(entries[name], inner)
		if err != nil {
			return dir, false, err
		}
		if next.Kind == run.Folder {
			folder.Mode = next.Mode
		}
		switch {
		case !bare || next.Kind == run.Folder || (!edited && entries[name].Kind == run.Folder):
			entries[name] = folder
		case edited:
			delete(entries, name)
		}
	}
	var tree []byte
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		tree = appendTreeEntry(tree, name, entries[name])
	}
	if dir.Kind != run.Folder {
		dir = run.Content{Kind: run.Folder, Mode: 0o755}
	}
	dir.Hash, err = f.pack.put(objectRecord, tree, 0)
	return dir, len(entries) == 0, err
}

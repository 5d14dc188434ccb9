package git

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// treeEntry is a file or a submodule. The zero value is an absent one.
type treeEntry struct{ mode, id string }

func (e treeEntry) isRegular() bool { return e.mode == ModeFile || e.mode == ModeExecutable }

// entries are keyed by their path from the draft's folder.
type entries map[string]treeEntry

// listTree gives what a commit holds under prefix. An empty name has no entries.
func (c command) listTree(ctx context.Context, commit, prefix string) (entries, error) {
	tree := entries{}
	if commit == "" {
		return tree, nil
	}
	listing, err := c.run(ctx, "ls-tree", "-r", "-z", "--full-tree", commit)
	for _, line := range splitNUL(listing) {
		info, name, _ := strings.Cut(line, "\t")
		name, inside := strings.CutPrefix(name, prefix)
		if parts := strings.Fields(info); inside && len(parts) == 3 {
			tree[name] = treeEntry{mode: parts[0], id: parts[2]}
		}
	}
	return tree, err
}

// diffTrees gives both sides of each path under prefix that differs. Given one commit, it must be a root.
func (c command) diffTrees(ctx context.Context, prefix string, commits ...string) (before, after entries, err error) {
	args := []string{"diff-tree", "-r", "-z", "--root", "--no-commit-id", "--no-renames", "--ignore-submodules=none"}
	raw, err := c.run(ctx, append(args, commits...)...)
	before, after = entries{}, entries{}
	side := func(mode, id string) treeEntry {
		if mode == "000000" {
			return treeEntry{}
		}
		return treeEntry{mode, id}
	}
	for items := splitNUL(raw); len(items) >= 2; items = items[2:] {
		name, inside := strings.CutPrefix(items[1], prefix)
		if parts := strings.Fields(strings.TrimPrefix(items[0], ":")); inside && len(parts) == 5 {
			before[name], after[name] = side(parts[0], parts[2]), side(parts[1], parts[3])
		}
	}
	return before, after, err
}

func (d *Draft) loadIndex(ctx context.Context, tree string) error {
	if tree == "" {
		tree = "--empty"
	}
	_, err := d.git().run(ctx, "read-tree", tree)
	return err
}

// writeTree gives the tree of a commit, or an empty one, with some entries replaced.
func (d *Draft) writeTree(ctx context.Context, from string, changes entries) (string, error) {
	if err := d.loadIndex(ctx, from); err != nil {
		return "", err
	}
	var removed, added []string
	absent := strings.Repeat("0", 2*d.newHash().Size())
	for name, entry := range changes {
		if entry.mode == "" {
			removed = append(removed, "0 "+absent+"\t"+d.prefix+name)
		} else {
			added = append(added, entry.mode+" "+entry.id+"\t"+d.prefix+name)
		}
	}
	slices.Sort(added)
	update := d.git().withStdin(joinNUL(append(removed, added...)))
	if _, err := update.run(ctx, "update-index", "--add", "--replace", "-z", "--index-info"); err != nil {
		return "", err
	}
	tree, err := d.git().run(ctx, "write-tree", "--missing-ok")
	return strings.TrimSpace(tree), err
}

// readObjects gives the content of each object that exists.
func (c command) readObjects(ctx context.Context, ids []string) (map[string]string, error) {
	contents := map[string]string{}
	if len(ids) == 0 {
		return contents, nil
	}
	out, err := c.withStdin(strings.Join(ids, "\n")+"\n").run(ctx, "cat-file", "--batch=%(objectname) %(objectsize)")
	for out != "" && err == nil {
		header, rest, _ := strings.Cut(out, "\n")
		id, number, _ := strings.Cut(header, " ")
		out = rest
		if size, missing := strconv.Atoi(number); missing == nil && size < len(rest) {
			contents[id], out = rest[:size], rest[size+1:]
		}
	}
	return contents, err
}

// merge makes each change from base to theirs in ours. It gives the results for the paths of theirs, but for
// those that conflict.
func (d *Draft) merge(ctx context.Context, ours, base, theirs entries) (merged entries, conflicts []string, err error) {
	merged = entries{}
	var texts, ids []string
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		o, b, t := ours[name], base[name], theirs[name]
		switch {
		case o == b:
			merged[name] = t
		case b == t || o == t:
			merged[name] = o
		case !o.isRegular() || !b.isRegular() || !t.isRegular():
			conflicts = append(conflicts, name)
		case o.id == b.id:
			merged[name] = treeEntry{mergeModes(o, b, t), t.id}
		case b.id == t.id || o.id == t.id:
			merged[name] = treeEntry{mergeModes(o, b, t), o.id}
		default:
			texts, ids = append(texts, name), append(ids, o.id, b.id, t.id)
		}
	}
	contents, err := d.git().readObjects(ctx, ids)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range texts {
		var sides [][]byte
		for _, side := range []entries{base, ours, theirs} {
			content, found := contents[side[name].id]
			if !found {
				return nil, nil, fmt.Errorf("the repository lacks a version of %s", name)
			}
			sides = append(sides, []byte(content))
		}
		if slices.ContainsFunc(sides, func(data []byte) bool { return bytes.IndexByte(data, 0) >= 0 }) {
			conflicts = append(conflicts, name)
			continue
		}
		text, clean, err := MergeText(ctx, sides[0], sides[1], sides[2])
		if err != nil {
			return nil, nil, err
		} else if !clean {
			conflicts = append(conflicts, name)
			continue
		}
		id, err := d.writeObject("blob", text)
		if err != nil {
			return nil, nil, err
		}
		merged[name] = treeEntry{mergeModes(ours[name], base[name], theirs[name]), id}
	}
	return merged, conflicts, nil
}

func mergeModes(ours, base, theirs treeEntry) string {
	if base.mode == theirs.mode {
		return ours.mode
	}
	return theirs.mode
}

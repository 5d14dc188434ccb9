package checkpoint

import (
	"cmp"
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/files/git"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fspath"
)

// Behind is how the user's folder has moved on from a copy's base.
type Behind struct {
	Count     int        `json:"file_count" doc:"Files that an update would bring in. What was applied from this copy is not among them."`
	Paths     []string   `json:"paths" doc:"The first hundred of them."`
	HeadMoved bool       `json:"head_moved" doc:"The folder is at another commit than the base."`
	LeftOut   []Conflict `json:"left_out" doc:"What differs, and no update brings in."`
}

// NotBehind is for a workspace that has nothing to take from a folder.
func NotBehind() Behind { return Behind{Paths: []string{}, LeftOut: []Conflict{}} }

// incoming is what the user's folder has gained since the copy last took it.
type incoming struct {
	Behind
	head   string
	deltas []run.Delta // from the base's source to the folder, by path
}

// Behind scans the user's folder, which costs a stat for each entry and a read for each that has changed.
func (f *Files) Behind(ctx context.Context, ledger *run.Ledger) (Behind, error) {
	landed, err := f.observeLandings(ctx, ledger.OnBase())
	if err != nil {
		return Behind{}, err
	}
	in, err := f.readIncoming(ctx, ledger.CurrentBase(), landed.applied)
	return in.Behind, err
}

// userFolder is the user's folder in the same store. The caller closes its root.
func (f *Files) userFolder() (*Files, error) {
	root, err := openRoot(f.Folder)
	if err != nil {
		return nil, err
	}
	folder := *f
	folder.Workspace, folder.root = f.Folder, root
	folder.cache = cmp.Or(f.folderStore.caches[f.Folder], &scanCache{})
	folder.cache.used = time.Now()
	f.folderStore.caches[f.Folder] = folder.cache
	return &folder, nil
}

func (f *Files) readIncoming(ctx context.Context, base run.Base, applied map[string]run.Content) (incoming, error) {
	in := incoming{Behind: NotBehind(), head: git.Base(ctx, f.Folder, f.Folder)}
	in.HeadMoved = in.head != base.Head
	folder, err := f.userFolder()
	if err != nil {
		return in, err
	}
	defer folder.root.Close()
	// A scan that is cut off is forgotten, and the next would read every file again.
	now, err := folder.snapshot(context.WithoutCancel(ctx))
	if err != nil {
		return in, err
	}
	deltas, err := folder.diffTrees(base.Source, now)
	if err != nil {
		return in, err
	}
	changed := map[string]run.Delta{}
	for at := range applied { // the user may have put one back as it was
		same, err := f.lookup(now, at)
		if err != nil {
			return in, err
		}
		changed[at] = run.Delta{Path: at, Before: same, After: same}
	}
	for _, d := range deltas {
		changed[d.Path] = d
	}
	filter := copyFilter{Files: folder, source: base.Source, skipped: map[string]bool{},
		listing: sync.OnceValue(func() *gitListing { return listGit(ctx, f.Folder) })}
	for _, d := range slices.SortedFunc(maps.Values(changed), byPath) {
		take, reason := filter.judge(d)
		if reason != "" && len(in.LeftOut) < stepFiles {
			in.LeftOut = append(in.LeftOut, Conflict{d.Path, reason})
		}
		if take {
			in.add(d, applied)
		}
	}
	return in, ctx.Err()
}

func (in *incoming) add(d run.Delta, applied map[string]run.Content) {
	in.deltas = append(in.deltas, d)
	if known, ok := applied[d.Path]; ok {
		d.Before = known
	}
	if changesFile(d) {
		in.Count++
		if len(in.Paths) < stepFiles {
			in.Paths = append(in.Paths, d.Path)
		}
	}
}

// copyFilter keeps out of an update what a new copy would leave out or alter. Its files are the user's folder.
type copyFilter struct {
	*Files
	source  string
	listing func() *gitListing
	skipped map[string]bool // by folder
}

// judge gives a reason only for a difference that the user might expect an update to bring.
func (c *copyFilter) judge(d run.Delta) (take bool, reason string) {
	switch {
	case slices.ContainsFunc(pathPrefixes(path.Dir(d.Path)), c.skipsFolder):
		return false, ""
	case d.After.Kind == run.Oversized || d.Before.Kind == run.Oversized:
		return false, "is too large to merge"
	case d.After.Kind == run.Unreadable:
		return false, "cannot be read"
	case d.Before.Kind == run.Ignored && d.After.HasBytes():
		return false, "was ignored when the copy was made"
	case !d.Covered() || (d.Before.Kind == run.Folder && d.After.Kind == run.Folder):
		return false, ""
	case d.After.HasBytes() && !d.Before.HasBytes() && workspace.LikelySecret(d.Path) && !c.listing().tracks(d.Path):
		return false, "may hold secrets, and Git does not track it"
	case d.After.Kind == run.Link && c.leadsIntoFolder(d.After) && !c.listing().tracks(d.Path):
		return false, "is a link that would lead out of the copy"
	}
	return true, ""
}

func (c *copyFilter) leadsIntoFolder(link run.Content) bool {
	target, err := c.readContent(link)
	return err == nil && filepath.IsAbs(string(target)) &&
		fspath.Holds(fspath.Canonical(c.Folder), fspath.Canonical(string(target)))
}

// skipsFolder is true of installed dependencies, and of a submodule that was filled in the copy alone.
func (c *copyFilter) skipsFolder(dir string) bool {
	skipped, known := c.skipped[dir]
	if known || dir == "." {
		return skipped
	}
	if workspace.IsDependencyFolder(c.root, dir) {
		skipped = !c.listing().tracks(dir)
	} else if dotGit, _ := c.lookup(c.source, dir+"/.git"); dotGit.Kind == run.Repository {
		_, missing := c.root.Lstat(dir + "/.git")
		_, pinned := slices.BinarySearch(c.listing().tracked, dir)
		skipped = missing != nil && pinned
	}
	c.skipped[dir] = skipped
	return skipped
}

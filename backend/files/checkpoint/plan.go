package checkpoint

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/fspath"
)

// Conflict is a path that cannot be changed without losing someone's work.
type Conflict struct {
	Path   string `json:"path"`
	Reason string `json:"reason" doc:"A clause that follows the path."`
}

func conflictError(conflicts []Conflict, remedy string) error {
	const named = 20
	var list []string
	for _, c := range conflicts[:min(len(conflicts), named)] {
		list = append(list, c.Path+" "+c.Reason)
	}
	if more := len(conflicts) - named; more > 0 {
		list = append(list, fmt.Sprint(more, " more conflict"))
	}
	return fault.New(fault.Conflict, "Nothing was changed: %s.", strings.Join(list, "; ")).Try("%s", remedy)
}

// writePlan is a set of writes to one folder. Each delta's Before is what is there now.
type writePlan struct {
	*Files
	target    *os.Root
	deltas    map[string]run.Delta
	conflicts []Conflict
	spellings map[string][]string // of every path that was considered, by folded name
	gitDirs   map[string]bool     // those that it may write in
}

func (f *Files) planFor(target *os.Root) *writePlan {
	return &writePlan{Files: f, target: target, deltas: map[string]run.Delta{}, spellings: map[string][]string{},
		gitDirs: map[string]bool{}}
}

func (p *writePlan) add(at string, now, next run.Content) {
	p.noteSpelling(at)
	if now != next {
		p.deltas[at] = run.Delta{Path: at, Before: now, After: next, GitDir: p.gitDirOf(at)}
	}
}

// changes takes a whole path.
func (p *writePlan) changes(whole string) bool {
	at, inside := fspath.Below(fspath.Canonical(p.target.Name()), whole)
	_, planned := p.deltas[at]
	return inside && planned
}

func (p *writePlan) refuse(at, reason string) {
	p.noteSpelling(at)
	p.conflicts = append(p.conflicts, Conflict{at, reason})
	delete(p.deltas, at)
}

// finalize adjusts the writes to the folders as they are, and gives them in order of path. A folder is removed only
// if it would be empty, and nothing is written through a link or under a file.
func (p *writePlan) finalize() ([]run.Delta, error) {
	p.refuseGitFiles()
	p.refuseNameCollisions()
	for _, at := range slices.Backward(slices.Sorted(maps.Keys(p.deltas))) {
		d := p.deltas[at]
		if d.Before.Kind != run.Folder || d.After.Kind == run.Folder || p.willBeEmpty(at) {
			continue
		}
		delete(p.deltas, at)
		if d.After.Kind != run.Absent {
			p.refuse(at, "is a folder that holds other files")
		}
	}
	for _, at := range slices.Sorted(maps.Keys(p.deltas)) {
		above := pathPrefixes(at)
		for i := 0; i < len(above)-1 && p.deltas[at].After.Kind != run.Absent; i++ {
			d, planned := p.deltas[above[i]]
			if !planned {
				now, err := p.storePath(p.target, above[i], 0)
				if err != nil {
					return nil, err
				}
				d = run.Delta{Before: now, After: now}
			}
			switch {
			case d.After.Kind == run.Absent && d.Before.Kind == run.Folder:
				delete(p.deltas, above[i])
			case d.After.Kind == run.Absent:
				p.add(above[i], d.Before, run.Content{Kind: run.Folder, Mode: 0o755})
			case d.After.Kind != run.Folder:
				p.refuse(at, "belongs in "+above[i]+", which is no longer a folder")
			}
		}
	}
	slices.SortFunc(p.conflicts, func(a, b Conflict) int { return strings.Compare(a.Path, b.Path) })
	return slices.SortedFunc(maps.Values(p.deltas), byPath), nil
}

func (p *writePlan) willBeEmpty(dir string) bool {
	entries, err := fs.ReadDir(p.target.FS(), dir)
	return err == nil && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		d, planned := p.deltas[path.Join(dir, e.Name())]
		return !planned || d.After.Kind != run.Absent
	})
}

// refuseGitFiles refuses writes among Git's own files, but for those that planGitDirs has passed.
// A workspace may have a plain folder where the target has a
// repository. A Git directory that is itself tracked, such as a test's fixture, counts as ordinary files.
func (p *writePlan) refuseGitFiles() {
	listing := sync.OnceValue(func() *gitListing { return listGit(context.Background(), p.target.Name()) })
	known := map[string]bool{}
	isGit := func(dir string) bool {
		if _, asked := known[dir]; !asked {
			known[dir] = isGitDir(filepath.Join(p.target.Name(), dir)) && !listing().tracks(dir)
		}
		return known[dir]
	}
	for at, d := range p.deltas {
		if d.GitDir == "" && (dotGitOf(at) != "" || isGit(".") || slices.ContainsFunc(pathPrefixes(at), isGit)) {
			p.refuse(at, "is among Git's own files")
		}
	}
}

func foldName(at string) string { return strings.ToLower(norm.NFC.String(at)) }

func (p *writePlan) noteSpelling(at string) {
	if name := foldName(at); !slices.Contains(p.spellings[name], at) {
		p.spellings[name] = append(p.spellings[name], at)
	}
}

// refuseNameCollisions refuses a rename between two names that the disk treats as one, as when only letter case
// differs. The new name seems to exist already, and removing the old one would remove both.
func (p *writePlan) refuseNameCollisions() {
	for at := range p.deltas {
		for _, other := range p.spellings[foldName(at)] {
			if other != at && p.sameFile(at, other) {
				p.refuse(at, "and "+other+" are one name to this disk, so rename it by hand")
				break
			}
		}
	}
}

func (p *writePlan) sameFile(a, b string) bool {
	one, err := p.target.Lstat(a)
	two, other := p.target.Lstat(b)
	return err == nil && other == nil && os.SameFile(one, two)
}

package checkpoint

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hecate/backend/core/run"
)

// nestedPlan undoes what some steps did to the files of one Git directory. They make sense only together, so all of
// them go back or none, and none is merged.
type nestedPlan struct {
	*writePlan
	dir      string
	writes   map[string]run.Delta
	removed  []string // the Git directories, at dir or below it, that the steps made
	conflict string
}

// planGitDirs plans the paths that lie in Git directories, and takes them out of histories.
func (p *writePlan) planGitDirs(histories map[string]pathHistory, overwrite bool) error {
	byDir := map[string]map[string]pathHistory{}
	for at, h := range histories {
		dir := p.gitDirOf(at)
		if dir == "" || len(h) == 0 {
			continue
		}
		if byDir[dir] == nil {
			byDir[dir] = map[string]pathHistory{}
		}
		byDir[dir][at] = h
		delete(histories, at)
	}
	var clean []*nestedPlan
	var staying []string
	for dir, own := range byDir {
		n := &nestedPlan{writePlan: p, dir: dir, writes: map[string]run.Delta{}}
		if err := n.plan(own); err != nil {
			return err
		}
		// Not even overwriting removes a repository that someone else has worked in.
		if n.conflict == "" || (overwrite && len(n.removed) == 0) {
			clean = append(clean, n)
		} else {
			staying = append(staying, dir)
			p.conflicts = append(p.conflicts, Conflict{run.GitDirName(run.Delta{GitDir: dir}), n.conflict})
		}
	}
	for _, n := range clean {
		if slices.ContainsFunc(staying, n.leadsTo) {
			continue
		}
		for at, d := range n.writes {
			p.add(at, d.Before, d.After)
		}
	}
	return nil
}

// leadsTo reports whether the plan is for a .git file that names a Git directory.
func (n *nestedPlan) leadsTo(dir string) bool {
	text, _ := n.readContent(n.writes[n.dir].Before) // it was stored a moment ago
	return strings.HasSuffix(strings.TrimSpace(string(text)), "/"+dir)
}

func (n *nestedPlan) plan(histories map[string]pathHistory) error {
	for at, h := range histories {
		now, err := n.storeAnySize(n.target, at)
		if err != nil {
			return err
		}
		conflict := n.conflictAt(at, h, now)
		if conflict != "" && isIncidental(at) {
			continue
		}
		n.conflict = cmp.Or(n.conflict, conflict)
		if now != h[0].Before && now.Covered() {
			n.writes[at] = run.Delta{Path: at, Before: now, After: h[0].Before}
		}
	}
	for at, d := range n.writes {
		if d.Before.Kind == run.Folder && d.After.Kind == run.Absent && isGitDir(filepath.Join(n.Workspace, at)) {
			n.removed = append(n.removed, at)
		}
	}
	// Commits that others have made since may need an object that the steps added.
	maps.DeleteFunc(n.writes, func(at string, d run.Delta) bool {
		goes := slices.ContainsFunc(n.removed, func(dir string) bool { return strings.HasPrefix(at, dir+"/") })
		return n.isObject(at) && d.After.Kind == run.Absent && !goes
	})
	for _, dir := range n.removed {
		if !n.goesWhole(dir) {
			n.conflict = "holds work that someone else has done since, so it stays"
		}
	}
	return nil
}

func (n *nestedPlan) isObject(at string) bool {
	return strings.Contains(at[len(n.dir):]+"/", "/objects/")
}

// isIncidental is true of what a fetch or any commit leaves behind, and nobody would miss.
func isIncidental(at string) bool {
	return strings.Contains(at, "/refs/remotes/") ||
		slices.Contains([]string{"FETCH_HEAD", "ORIG_HEAD", "COMMIT_EDITMSG"}, path.Base(at))
}

// conflictAt gives the reason, if anyone but the steps has changed a path.
func (n *nestedPlan) conflictAt(at string, h pathHistory, now run.Content) string {
	_, err := n.target.Lstat(at + ".lock")
	switch {
	case now == h[0].Before || n.isObject(at):
		return ""
	case err == nil:
		return "is in use by a Git command"
	case h.uncertain():
		return reasonUncertain
	case h.movedIn():
		return reasonMovedIn
	}
	for _, d := range slices.Backward(h) {
		if !n.sameToGit(at, now, d.After) {
			return "has been changed by someone else since"
		}
		now = d.Before
	}
	return ""
}

func (n *nestedPlan) goesWhole(dir string) bool {
	return fs.WalkDir(n.target.FS(), dir, func(at string, _ fs.DirEntry, err error) error {
		if d, planned := n.writes[at]; !planned || d.After.Kind != run.Absent {
			return fs.ErrExist
		}
		return err
	}) == nil
}

// gitDirOf gives the outermost of the plan's Git directories that a path is in or is, or "".
func (p *writePlan) gitDirOf(at string) string {
	if len(p.gitDirs) > 0 {
		for _, dir := range pathPrefixes(at) {
			if p.gitDirs[dir] {
				return dir
			}
		}
	}
	return ""
}

// allowGitDir lets the plan write in the Git directory, if any, that a recorded delta belongs to.
func (p *writePlan) allowGitDir(d run.Delta) {
	if d.GitDir != "" {
		p.gitDirs[d.GitDir] = true
	}
}

// describeGitDirs says what some deltas do to Git directories, a sentence for each.
func describeGitDirs(deltas []run.Delta) (sentences []string) {
	said := map[string]bool{}
	for _, d := range deltas { // a folder comes before what it holds
		what := run.GitDirName(d)
		if what == "" || said[what] {
			continue
		}
		said[what] = true
		what = strings.ToUpper(what[:1]) + what[1:]
		switch {
		case d.Path == d.GitDir && d.After.Kind == run.Absent:
			sentences = append(sentences, what+" is removed.")
		case d.Path == d.GitDir && d.Before.Kind == run.Absent:
			sentences = append(sentences, what+" comes back.")
		default:
			sentences = append(sentences, what+" goes back to where it stood.")
		}
	}
	return sentences
}

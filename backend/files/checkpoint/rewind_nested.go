package checkpoint

import (
	"bytes"
	"cmp"
	"context"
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
	steps    []map[string]gitDirChange
	writes   map[string]run.Delta
	removed  []string // the Git directories, at dir or below it, that the steps made
	conflict string
}

const (
	reasonChanged  = "has been changed by someone else since"
	reasonLocked   = "is in use by a Git command"
	reasonWorkedIn = "holds work that someone else has done since, so it stays"
)

// planGitDirs plans the paths that lie in Git directories, and takes them out of histories. It also takes out the
// working files of a repository that the steps made and that stays.
func (p *writePlan) planGitDirs(steps []run.LedgerStep, histories map[string]pathHistory, overwrite bool) error {
	plans, err := p.nestedPlans(steps, histories)
	if err != nil {
		return err
	}
	var staying []*nestedPlan
	for _, n := range plans {
		if len(n.removed) > 0 && n.conflict == "" && n.usedByOthers(n.workingTree(plans), histories) {
			n.conflict = reasonWorkedIn
		}
		// Not even overwriting removes a repository that someone else has worked in.
		stays := n.conflict != "" && (!overwrite || len(n.removed) > 0)
		if !stays {
			whole, err := n.planObjects(context.Background())
			if err != nil {
				return err
			}
			if !whole {
				stays, n.conflict = true, "was at something that Git has since removed"
			}
		}
		if stays {
			staying = append(staying, n)
			p.conflicts = append(p.conflicts, Conflict{run.GitDirName(run.Delta{GitDir: n.dir}), n.conflict})
		}
	}
	var spared []string
	for _, n := range staying {
		if tree := n.workingTree(plans); tree != "" && len(n.removed) > 0 {
			spared = append(spared, tree+"/")
		}
	}
	isSpared := func(at string) bool {
		return slices.ContainsFunc(spared, func(tree string) bool { return strings.HasPrefix(at, tree) })
	}
	maps.DeleteFunc(histories, func(at string, _ pathHistory) bool { return isSpared(at) })
	for _, n := range plans {
		if !isSpared(n.dir) &&
			!slices.ContainsFunc(staying, func(s *nestedPlan) bool { return s == n || n.leadsTo(s.dir) }) {
			for at, d := range n.writes {
				p.add(at, d.Before, d.After)
			}
		}
	}
	return nil
}

func (p *writePlan) nestedPlans(steps []run.LedgerStep, histories map[string]pathHistory) ([]*nestedPlan, error) {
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
	changes := make([]map[string]gitDirChange, len(steps))
	for i, step := range steps {
		changes[i] = p.byGitDir(step.Detail.Saved)
	}
	var plans []*nestedPlan
	for dir, own := range byDir {
		n := &nestedPlan{writePlan: p, dir: dir, steps: changes, writes: map[string]run.Delta{}}
		if err := n.plan(own); err != nil {
			return nil, err
		}
		plans = append(plans, n)
	}
	return plans, nil
}

// workingTree gives the folder of the repository's files, or "" if it is bare or the workspace's own.
func (n *nestedPlan) workingTree(plans []*nestedPlan) string {
	for _, other := range plans {
		if tree, has := strings.CutSuffix(other.dir, "/.git"); has && (other == n || other.leadsTo(n.dir)) {
			return tree
		}
	}
	return ""
}

// usedByOthers reports whether a folder that the steps made holds a file that is not as they left it.
func (n *nestedPlan) usedByOthers(tree string, histories map[string]pathHistory) bool {
	if h := histories[tree]; len(h) == 0 || h[0].Before.Kind != run.Absent {
		return false
	}
	return fs.WalkDir(n.target.FS(), tree, func(at string, entry fs.DirEntry, err error) error {
		h := histories[at]
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (n.gitDirOf(at) != "" || rebuildable(filepath.Join(n.Workspace, at))):
			return fs.SkipDir
		case entry.IsDir() || n.gitDirOf(at) != "":
			return nil
		case len(h) == 0:
			return fs.ErrExist
		}
		now, err := n.storeAnySize(n.target, at)
		if err == nil && !sameContent(now, h[len(h)-1].After) {
			return fs.ErrExist
		}
		return err
	}) != nil
}

// leadsTo reports whether the plan is for a .git file that names a Git directory.
func (n *nestedPlan) leadsTo(dir string) bool {
	text, _ := n.readContent(n.writes[n.dir].Before) // it was stored a moment ago
	return strings.HasSuffix(strings.TrimSpace(string(text)), "/"+dir)
}

func (n *nestedPlan) plan(histories map[string]pathHistory) error {
	if err := n.planRefs(histories); err != nil {
		return err
	}
	for at, h := range histories {
		now, err := n.storeAnySize(n.target, at)
		if err != nil {
			return err
		}
		conflict, previous := n.conflictAt(at, h, now), h[0].Before
		if !n.noteConflict(at, conflict) || now == previous || !now.Covered() {
			continue
		}
		n.writes[at] = run.Delta{Path: at, Before: now, After: previous}
		expired := conflict == "" && (len(h) > 1 || !sameContent(now, h[0].After))
		if expired && n.isReflog(at) && now.HasBytes() && previous.HasBytes() {
			kept, _ := n.sharedEntries(now, previous) // an expired entry may name a commit that is gone
			if err := n.write(at, now, kept); err != nil {
				return err
			}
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
			n.conflict = reasonWorkedIn
		}
	}
	return nil
}

// noteConflict takes a reason or "". It is false if the path is to be left as it is, which is no conflict.
func (n *nestedPlan) noteConflict(at, reason string) bool {
	if reason != "" && isIncidental(at) {
		return false
	}
	n.conflict = cmp.Or(n.conflict, reason)
	return true
}

func (n *nestedPlan) isReflog(at string) bool {
	return strings.Contains(at[len(n.dir):], "/logs/") && !strings.HasSuffix(at, "/refs/stash")
}

// sharedEntries gives the entries of a reflog that another has too, and whether those are all of them.
func (n *nestedPlan) sharedEntries(log, other run.Content) (shared []byte, all bool) {
	entries, others, err := n.readSides(run.Delta{Before: log, After: other})
	for entry := range bytes.Lines(entries) {
		if bytes.Contains(others, bytes.TrimSpace(entry)) {
			shared = append(shared, entry...)
		}
	}
	return shared, err == nil && len(shared) == len(entries)
}

// isAsLeft overlooks what `git gc` does to a reflog.
func (n *nestedPlan) isAsLeft(at string, now, left run.Content) bool {
	if n.isReflog(at) && now.HasBytes() {
		_, all := n.sharedEntries(now, left)
		return all
	}
	return n.sameToGit(at, now, left)
}

func (n *nestedPlan) isLocked(at string) bool {
	_, err := n.target.Lstat(at + ".lock")
	return err == nil
}

func (n *nestedPlan) isObject(at string) bool {
	return strings.Contains(at[len(n.dir):]+"/", "/objects/")
}

// isIncidental is true of what a fetch or any commit leaves behind, and nobody would miss.
func isIncidental(at string) bool {
	return strings.Contains(at, "/refs/remotes/") || strings.HasSuffix(at, "/info/refs") ||
		slices.Contains([]string{"FETCH_HEAD", "ORIG_HEAD", "COMMIT_EDITMSG"}, path.Base(at))
}

// conflictAt gives the reason, if anyone but the steps has changed a path.
func (n *nestedPlan) conflictAt(at string, h pathHistory, now run.Content) string {
	switch {
	case now == h[0].Before || n.isObject(at):
		return ""
	case n.isLocked(at):
		return reasonLocked
	case h.uncertain():
		return reasonUncertain
	case h.movedIn():
		return reasonMovedIn
	}
	for _, d := range slices.Backward(h) {
		if !n.isAsLeft(at, now, d.After) {
			return reasonChanged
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

package checkpoint

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/files/git"
	"hecate/backend/platform/fspath"
	"hecate/backend/sandbox"
)

// The workspace's own repository is recorded as a git.State. Every other Git directory in the workspace is saved
// file by file, as ignored files are: a nested repository's, a submodule's, a linked worktree's, and that of a
// repository which the agent made.

// inOwnRepository reports whether writes to a path are recorded as changes to the git.State.
func (r *Recorder) inOwnRepository(whole string) bool {
	return r.repo != nil && r.repo.Holds(whole) && (!r.repo.HoldsForAnother(whole) || !fspath.Holds(r.root, whole))
}

// dotGitOf gives the .git entry that a path is in or is, or "".
func dotGitOf(at string) string {
	for _, dir := range pathPrefixes(at) {
		if git.IsDotGit(path.Base(dir)) {
			return dir
		}
	}
	return ""
}

// guardNestedSettings has the user asked before a command changes the settings or hooks of a nested repository of
// theirs. A rewind would put them back, but their own Git may have obeyed them by then.
func (r *Recorder) guardNestedSettings(w sandbox.Write) error {
	at, inside := fspath.Below(r.root, w.Path)
	dotGit := dotGitOf(at)
	if !inside || dotGit == "" || w.Kind == sandbox.WriteRemove || (r.repo != nil && r.repo.Holds(w.Path)) {
		return nil
	}
	if _, exists := r.stat(dotGit); !exists {
		r.createdGitDirs[dotGit] = true
	}
	if r.createdGitDirs[dotGit] || !git.HoldsSettings(at[len(dotGit):]) {
		return nil
	}
	return r.refuse(at, "holds settings or hooks of another repository, which Git obeys outside the sandbox")
}

// gitDirFinder says which Git directory a path belongs to, by the folder before a period and after it.
type gitDirFinder struct {
	files *Files
	trees []string
	own   string // the Git directory that is recorded as a git.State, if it is in the workspace
	known map[string]bool
}

func (r *Recorder) gitDirFinder(f *Files, trees ...string) gitDirFinder {
	g := gitDirFinder{files: f, trees: trees, known: map[string]bool{}}
	if r.repo != nil && r.repo.Holds(filepath.Join(r.root, ".git")) {
		g.own = ".git"
	}
	return g
}

// find gives the outermost one, or "".
func (g gitDirFinder) find(at string) string {
	for _, dir := range pathPrefixes(at) {
		if _, asked := g.known[dir]; !asked {
			g.known[dir] = g.isGitDir(dir)
		}
		if g.known[dir] {
			return dir
		}
	}
	return ""
}

func (g gitDirFinder) isGitDir(dir string) bool {
	if below, inside := strings.CutPrefix(dir+"/", g.own+"/"); inside { // only a submodule's or a worktree's counts
		return path.Dir(dir) == g.own+"/worktrees" || below != "" && isGitDir(filepath.Join(g.files.Workspace, dir))
	}
	if git.IsDotGit(path.Base(dir)) {
		return true
	}
	ignored := false
	for _, tree := range g.trees {
		c, _ := g.files.lookup(tree, dir) // the caller meets the failure too
		if c.Kind == run.Repository {
			return true
		}
		ignored = c.Kind == run.Ignored
	}
	return ignored && isGitDir(filepath.Join(g.files.Workspace, dir))
}

func isGitDir(whole string) bool {
	return git.IsGitDir(func(name string) bool {
		_, err := os.Lstat(filepath.Join(whole, name))
		return err == nil
	})
}

// isGitLock is true of a file that only a running Git has a use for.
func isGitLock(at string) bool { return strings.HasSuffix(at, ".lock") && dotGitOf(at) != "" }

// sameToGit overlooks what a mere `git status` does, which is to refresh the index.
func (f *Files) sameToGit(at string, a, b run.Content) bool {
	if sameContent(a, b) || path.Base(at) != "index" || !a.HasBytes() || !b.HasBytes() {
		return sameContent(a, b)
	}
	one, other, err := f.readSides(run.Delta{Before: a, After: b})
	return err == nil && git.SameIndex(one, other)
}

func (c *changeSet) addGitFiles(f *Files, dir string, deltas []run.Delta) {
	for _, d := range deltas {
		if !d.Covered() {
			c.deltas = append(c.deltas, d)
		} else if countsUnchanged(d) || !f.sameToGit(d.Path, d.Before, d.After) {
			d.GitDir = dir
			c.saved = append(c.saved, d)
		}
	}
}

// missed lists the changes that no rewind can put back. A repository that came or went has its files among the saved.
func (c *changeSet) missed() []run.Uncovered {
	saved := map[string]bool{}
	for _, d := range c.saved {
		saved[d.GitDir] = true
	}
	return uncoveredPaths(slices.DeleteFunc(slices.Clone(c.deltas), func(d run.Delta) bool { return saved[d.Path] }))
}

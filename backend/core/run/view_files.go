package run

import (
	"fmt"
	"slices"
	"strings"

	"hecate/backend/files/git"
)

// StepFiles is what one item of the timeline did to the files.
type StepFiles struct {
	ID         string        `json:"id" doc:"Names the step under changes/steps, and a rewind or an update to undo."`
	Cause      string        `json:"cause" enum:"call,background,patch,rewind,undo,update,resolve"`
	Files      []ChangedFile `json:"files" doc:"In the timeline, the first hundred."`
	Count      int           `json:"file_count"`
	NotCovered []Uncovered   `json:"not_covered" doc:"What it changed and no rewind can put back."`
	Saved      int           `json:"saved_count,omitempty" doc:"Ignored and large files that it changed. A rewind covers them."`
	Git        []string      `json:"git,omitempty" doc:"What it changed in Git, in words such as: the branch main. The first twenty."`
	Problem    string        `json:"problem,omitempty" doc:"Why its changes are not known."`
	Undone     bool          `json:"undone,omitempty" doc:"For a rewind or an update."`
}

// StepFiles is the step as the timeline shows it.
func (f *FilesChanged) StepFiles() StepFiles {
	return StepFiles{
		ID:         f.ID,
		Cause:      f.Cause,
		Count:      f.Count,
		Problem:    f.Problem,
		Saved:      f.savedFiles(),
		Git:        f.GitNames(),
		Files:      append([]ChangedFile{}, f.Detail.Files...),
		NotCovered: append([]Uncovered{}, f.Detail.Missed...),
	}
}

func (f *FilesChanged) savedFiles() (n int) {
	for _, d := range f.Detail.Saved {
		if d.GitDir == "" && (d.Before.HasBytes() || d.After.HasBytes()) {
			n++
		}
	}
	return n
}

// GitNames lists the first things that the step changed in Git.
func (f *FilesChanged) GitNames() (names []string) {
	const most = 20
	add := func(name string) {
		if name != "" && len(names) < most && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, d := range f.Detail.Git {
		add(GitName(d.StateChange))
	}
	for _, d := range f.Detail.Saved {
		add(GitDirName(d))
	}
	return names
}

// GitDirName says which Git directory a delta is in, in words. It is empty for any other delta, and for a .git
// file, which only leads to one.
func GitDirName(d Delta) string {
	if d.GitDir == "" || (d.Path == d.GitDir && (d.Before.HasBytes() || d.After.HasBytes())) {
		return ""
	}
	if name, ok := strings.CutPrefix(d.GitDir, ".git/modules/"); ok {
		return "the submodule " + name
	}
	if name, ok := strings.CutPrefix(d.GitDir, ".git/worktrees/"); ok {
		return "the worktree " + name
	}
	if d.GitDir == ".git" {
		return "the repository"
	}
	return "the repository in " + strings.TrimSuffix(d.GitDir, "/.git")
}

// GitName says what a change is to, in words. It is empty for the mere leftovers of an operation.
func GitName(c git.StateChange) string {
	if branch, ok := strings.CutPrefix(c.Name, "refs/heads/"); ok {
		return "the branch " + branch
	}
	if tag, ok := strings.CutPrefix(c.Name, "refs/tags/"); ok {
		return "the tag " + tag
	}
	switch c.Name {
	case git.StateHead:
		return "HEAD"
	case git.StateStash:
		return "the stash"
	case git.StateOperation:
		for _, value := range []string{c.After, c.Before} {
			if operation := git.OperationIn(value); operation != "" {
				return "the " + operation + " in progress"
			}
		}
		return ""
	}
	return "the index"
}

// FileCount counts them in words.
func FileCount(n int) string {
	if n == 1 {
		return "1 file"
	}
	return fmt.Sprint(n, " files")
}

func (v *View) applyFiles(entry Entry) {
	switch f := entry.Fact.(type) {
	case *Landed:
		if f.Branch == "" {
			v.add(entry, "notice", "Applied "+FileCount(f.Count)+" to your folder.")
		} else {
			v.add(entry, "notice", "Committed "+FileCount(f.Count)+" to the branch "+f.Branch+".")
		}
	case *FilesChanged:
		if f.ID == "" {
			return
		}
		n := v.works[f.CallID]
		if n == nil {
			n = v.add(entry, "notice", f.caption())
		}
		n.Files, n.Sequence = new(f.StepFiles()), entry.Sequence
		for _, earlier := range v.nodes {
			if f.Cause == ByUndo && earlier.Files != nil && earlier.Files.ID == f.Rewind.Undoes {
				earlier.Files, earlier.Sequence = new(*earlier.Files), entry.Sequence
				earlier.Files.Undone = true
			}
		}
	}
}

func (f *FilesChanged) caption() string {
	what := FileCount(f.Count + f.savedFiles())
	if len(f.Detail.Git) > 0 || len(f.GitNames()) > 0 {
		what += " and Git's state"
	}
	switch {
	case f.Problem != "":
		return "What happened to the files here is not known."
	case f.Cause == ByUpdate || f.Cause == ByResolve:
		return f.updateCaption()
	case f.Cause == ByUndo && f.Rewind.UndoesUpdate:
		return "You undid the update, which changed " + what + "."
	case f.Cause == ByUndo:
		return "You undid the rewind, which changed " + what + "."
	case f.Cause == ByRewind && f.Rewind.Index == 0 && !f.Changed():
		return "You edited a message here."
	case f.Cause == ByRewind && f.Rewind.Index == 0:
		return "You edited a message here, and put back " + what + "."
	case f.Cause == ByRewind && f.Rewind.LeftRunID != "":
		return fmt.Sprintf("You rewound the conversation, and %s, to before model call %d.", what, f.Rewind.Index)
	case f.Cause == ByRewind:
		return fmt.Sprintf("You rewound %s to before model call %d.", what, f.Rewind.Index)
	case f.Cause == ByBackground && f.Count+f.savedFiles() == 0 && len(f.GitNames()) == 0:
		return "Only folders, or files that are not covered, changed while the agent's processes ran in the background."
	case f.Cause == ByCall:
		return what + " changed while the agent worked."
	case f.Cause == ByPatch:
		return "You changed " + what + " by applying or reverting a patch."
	}
	return what + " changed while the agent's processes ran in the background."
}

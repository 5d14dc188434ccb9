package run

import (
	"io/fs"
	"time"

	"hecate/backend/files/git"
)

// ContentKind is what a path holds.
type ContentKind string

// The kinds that a checkpoint can restore, and then the reasons why it cannot.
const (
	Absent      ContentKind = ""
	RegularFile ContentKind = "file"
	Link        ContentKind = "link"
	Folder      ContentKind = "folder"

	Ignored    ContentKind = "ignored"
	Oversized  ContentKind = "too_large"
	Unreadable ContentKind = "unreadable"
	Special    ContentKind = "special"
	Repository ContentKind = "repository" // a .git entry
)

// Content is what a path held at some moment. What could not be recorded has a
// kind of its own, so that it is never taken for something that was not there.
type Content struct {
	Kind ContentKind `json:"kind,omitempty"`
	Mode fs.FileMode `json:"mode,omitempty"`
	Size int64       `json:"size,omitempty"`
	Hash string      `json:"hash,omitempty"`
}

// Covered reports whether the path can be put back to this.
func (c Content) Covered() bool { return c.Kind == Absent || c.Kind == Folder || c.HasBytes() }

// HasBytes reports whether this is a file or a link.
func (c Content) HasBytes() bool { return c.Kind == RegularFile || c.Kind == Link }

// Delta takes one path from one content to another.
type Delta struct {
	Path   string  `json:"path"`
	Before Content `json:"before,omitzero"`
	After  Content `json:"after,omitzero"`
	// Uncertain says that someone else may have done it.
	Uncertain bool `json:"uncertain,omitempty"`
	// MovedIn says that the file is older than the step, and came from where no checkpoint looks.
	MovedIn bool `json:"moved_in,omitempty"`
	// GitDir is the Git directory that the path is in, or is. It is set only among what is saved.
	GitDir string `json:"git_dir,omitempty"`
}

// Covered reports whether both sides are known.
func (d Delta) Covered() bool { return d.Before.Covered() && d.After.Covered() }

// GitDelta takes one name of a git.State from one value to another.
type GitDelta struct {
	git.StateChange
	// Head is HEAD's value afterwards, if this changed what is checked out. Was is then the commit before.
	Head string `json:"head,omitempty"`
	Was  string `json:"was,omitempty"`
	// At is the commit that was checked out afterwards.
	At        string `json:"at,omitempty"`
	Uncertain bool   `json:"uncertain,omitempty"`
}

// Baseline is what later changes are told from, besides the folder's tree. It has one field or the other.
type Baseline struct {
	// Writes is where the sandbox's writes from then on begin in their log. It is set where a broker reports them.
	Writes *int64 `json:"writes_from,omitempty"`
	// Extra names a snapshot of Git's state, and of the ignored and large files.
	Extra string `json:"extra,omitempty"`
}

// Checkpointed is the state of the files before a call that may write. It
// reaches the disk with the call's intent.
type Checkpointed struct {
	CallID string `json:"tool_call_id,omitempty"`
	// Tree names the whole folder. A call that says which files it writes may go without.
	Tree string `json:"tree,omitempty"`
	// Head is the user's commit, in a conversation's first checkpoint.
	Head    string `json:"head,omitempty"`
	Problem string `json:"problem,omitempty"`
	Baseline
	// Named holds the Before of those files, and of the folders above them.
	Named []Delta `json:"-"`
}

// What changed files.
const (
	ByCall       = "call"
	ByBackground = "background"
	ByPatch      = "patch"
	ByRewind     = "rewind"
	ByUndo       = "undo"
	ByUpdate     = "update"  // from the user's folder
	ByResolve    = "resolve" // of a conflict that an update left
)

// FilesChanged is what one step did to the files. An ended run takes it too.
type FilesChanged struct {
	ID     string `json:"id,omitempty"`
	Cause  string `json:"cause"`
	CallID string `json:"tool_call_id,omitempty"`
	Count  int    `json:"file_count,omitempty"`
	// BackgroundTree is the folder's tree, if the run has processes that may go on writing.
	BackgroundTree string `json:"lingering,omitempty"`
	Baseline
	Problem string    `json:"problem,omitempty"`
	Rewind  *Rewound  `json:"rewind,omitempty"`
	Base    *BaseMove `json:"base,omitempty"`
	Detail  struct {
		Deltas []Delta       `json:"deltas,omitempty"`
		Files  []ChangedFile `json:"files,omitempty"` // the first of them, as they are listed
		Missed []Uncovered   `json:"missed,omitempty"`
		// Saved holds what a rewind covers, and what is neither reviewed nor landed: ignored and large files, and
		// those of any Git directory but the workspace's own.
		Saved    []Delta    `json:"saved,omitempty"`
		Git      []GitDelta `json:"git,omitempty"`
		Update   *Updated   `json:"update,omitempty"`
		Resolved string     `json:"resolved,omitempty"` // the path
	} `json:"-"`
}

// Changed reports whether anything is known to have changed.
func (f *FilesChanged) Changed() bool {
	return len(f.Detail.Deltas)+len(f.Detail.Saved)+len(f.Detail.Git) > 0
}

// Rewound says what a rewind, or its undoing, did besides changing files.
type Rewound struct {
	Index int `json:"model_call_index,omitempty"`
	// LeftRunID is the run at which the conversation stood, if that was rewound.
	LeftRunID    string `json:"left_run_id,omitempty"`
	Undoes       string `json:"undoes,omitempty"`
	UndoesUpdate bool   `json:"undoes_update,omitempty"`
	// FilesKept says that changes made after that point are still in the files.
	FilesKept bool `json:"files_kept,omitempty"`
}

// Landed records work that has reached the user. An ended run takes it too.
type Landed struct {
	Branch string  `json:"branch,omitempty"` // empty if it was applied to their folder
	Commit string  `json:"commit,omitempty"`
	Parent string  `json:"parent,omitempty"` // the branch's tip before, if it had one
	Source string  `json:"source,omitempty"` // the workspace's HEAD, up to which its commits are dealt with
	Count  int     `json:"file_count"`
	Deltas []Delta `json:"-"`
}

func (*Checkpointed) Type() string { return "workspace.checkpoint" }
func (*FilesChanged) Type() string { return "workspace.changed" }
func (*Landed) Type() string       { return "workspace.landed" }

func (f *Checkpointed) private() any { return &f.Named }
func (f *FilesChanged) private() any { return &f.Detail }
func (f *Landed) private() any       { return &f.Deltas }

// ChangedFile is one row of a list of changes.
type ChangedFile struct {
	Path      string `json:"path"`
	From      string `json:"renamed_from,omitempty"`
	Status    string `json:"status" enum:"added,modified,deleted,renamed"`
	Kind      string `json:"kind" enum:"text,binary,image,link,large" doc:"large is too long to compare by lines, or past the number of files that are."`
	Additions int    `json:"additions"`
	Deletions int    `json:"deletions"`
	OldMode   string `json:"old_mode,omitempty" doc:"In octal, if the mode changed."`
	NewMode   string `json:"new_mode,omitempty"`
	Uncertain bool   `json:"uncertain,omitempty" doc:"Someone else may have made this change: another run, or the user while a process ran in the background."`
	Mixed     bool   `json:"mixed,omitempty" doc:"The user edited the same lines, so the diff holds their edits too."`
	Landed    string `json:"landed,omitempty" enum:"applied,committed" doc:"Set if the file has not changed since."`
}

// Uncovered is a path that checkpoints do not hold.
type Uncovered struct {
	Path    string      `json:"path"`
	Reason  ContentKind `json:"reason" enum:"ignored,too_large,unreadable,special,repository" doc:"For a repository it is the .git entry that is not held; the files beside it are."`
	Changed bool        `json:"changed,omitempty" doc:"It is known to have appeared, gone or changed."`
}

// CheckpointState is what the loop needs to know about checkpoints.
type CheckpointState struct {
	HasBase        bool          // the conversation has a checkpoint of the whole folder
	Open           *Checkpointed // of a call whose changes are not recorded yet
	OpenedAt       time.Time
	BackgroundTree string
	Baseline              // that goes with Lingering
	Problem        string // the last that the user was told of
	MadeRepository bool   // the repository at the top of the workspace is the agent's
}

func (w *CheckpointState) apply(entry Entry) {
	switch f := entry.Fact.(type) {
	case *Created:
		w.BackgroundTree, w.Baseline, w.Problem = "", Baseline{}, ""
	case *Checkpointed:
		w.HasBase, w.Open, w.OpenedAt, w.Problem = w.HasBase || f.Tree != "", f, entry.At, f.Problem
	case *FilesChanged:
		w.Open, w.BackgroundTree, w.Baseline = nil, f.BackgroundTree, f.Baseline
		for _, d := range f.Detail.Saved {
			if d.Path == ".git" {
				w.MadeRepository = d.After.Kind == Folder
			}
		}
	}
}

package agent

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"hecate/backend/core/folder"
	"hecate/backend/core/journal"
	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/fspath"
)

// provisioner gets a run's workspace ready: it opens the one that there is, or makes a copy and sets it up.
type provisioner struct{ *execution }

// open leaves a chat with tools off without one.
func (p *provisioner) open(ctx context.Context) error {
	switch {
	case p.Task.TextOnly():
		return nil
	case p.Run.Delegation != nil:
		return p.reuse()
	case p.Task.InPlace() || p.state.Workspace == p.Run.WorkspacePath:
		if err := p.checkOwn(); err != nil {
			return err
		}
		return p.reuse()
	}
	return p.provision(ctx)
}

// checkOwn keeps a task out of the workspaces of others, which it may only copy.
func (p *provisioner) checkOwn() error {
	if p.Task.InPlace() && fspath.Holds(fspath.Real(p.Config.WorkspaceDir()), fspath.Real(p.Run.WorkspacePath)) {
		return fault.New(fault.Invalid,
			"%s belongs to another task, so this one cannot work in place there.", p.Run.WorkspacePath).
			Try("Continue that task, or start an isolated task from the folder.")
	}
	return nil
}

// reuse opens a workspace as it stands. One that is gone is never made again in
// silence, since the conversation speaks of work that a new copy would lack.
func (p *provisioner) reuse() error {
	path := p.Run.WorkspacePath
	info, err := os.Lstat(path)
	if !p.Task.InPlace() && (errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir()) {
		return fault.New(fault.Workspace, "The task's isolated workspace, %s, has been removed or replaced, "+
			"and the work in it is not there to go on with.", path).
			Try("Put it back and resume, or retry the task to start again from a fresh copy.")
	}
	p.files, err = workspace.Open(path, p.Config.Private()...)
	if err == nil && !p.state.Ready {
		p.Stage(&run.WorkspaceReady{Path: path})
	}
	return err
}

// history is what the task's journals say of the run's workspace.
type history struct {
	ready      bool
	setupBy    string // the last run that began the set-up command there
	setupEnded bool
}

// history reads other runs too, since a task with no model inherits no journal.
func (p *provisioner) history(ctx context.Context) (h history, err error) {
	runs, err := p.Store.ConversationRuns(ctx, p.Task)
	for _, r := range slices.Backward(runs) {
		if err != nil || h.ready || r.WorkspacePath != p.Run.WorkspacePath {
			continue
		}
		r.ParentID = "" // its own entries only
		err = p.Store.Replay(ctx, r, 0, func(entry run.Entry) {
			switch f := entry.Fact.(type) {
			case *run.WorkspaceReady:
				h.ready = true
			case *run.ToolStarted:
				if f.Kind == run.SetupKind {
					h.setupBy, h.setupEnded = r.ID, false
				}
			case *run.ToolEnded:
				h.setupEnded = h.setupEnded || f.Kind == run.SetupKind
			}
		})
	}
	return h, err
}

// provision makes the run's copy and sets it up. Only then is it ready, so
// nothing that came with it can count as the agent's change.
func (p *provisioner) provision(ctx context.Context) error {
	path := p.Run.WorkspacePath
	past, err := p.history(ctx)
	switch {
	case err != nil:
		return err
	case past.ready:
		return p.reuse()
	case past.setupBy == p.Run.ID:
		return p.setupInterrupted(past.setupEnded)
	case past.setupBy != "":
		if err := workspace.Remove(path); err != nil {
			return fault.New(fault.Workspace, "The half set-up workspace cannot be removed: %w.", err).
				Try("Retry the task, which makes another.")
		}
	}
	source, choices, err := p.source()
	if err != nil {
		return err
	}
	// A branch's files may need the repository's filters.
	runsCommands := choices.SetupCommand != "" || source.Branch != "" && !source.NoGit
	if runsCommands && p.posture().Writable() && p.posture().AsksForConsent() {
		return p.awaitConsent(ctx)
	}
	var notes []string
	if _, absent := os.Lstat(path); absent != nil {
		notes, err = workspace.Provision(ctx, source, path)
	} else { // a crash came between the copy and its record
		var outline workspace.CopyOutline
		outline, err = workspace.PreviewCopy(ctx, source, path)
		notes = outline.Notes
	}
	if err != nil {
		return err
	}
	if p.files, err = workspace.Open(path, p.Config.Private()...); err != nil {
		return err
	}
	if source.Branch != "" && !source.NoGit {
		more, err := p.runFilters(ctx)
		if err != nil {
			return err
		}
		notes = append(notes, more...)
	}
	ready := &run.WorkspaceReady{Path: path}
	if choices.SetupCommand != "" && p.posture().Writable() {
		// An update would otherwise take what the command makes for files that the user has since removed.
		if copied, err := p.Checkpoints.Base(ctx, journal.Location(p.Task, p.Run)); err == nil {
			ready.CopiedTree = copied.Tree
		}
		if err := p.setUp(ctx, choices); err != nil {
			if len(notes) > 0 { // what the copy lacks may be the cause
				p.Stage(&run.Noticed{Text: strings.Join(notes, " ")})
			}
			return err
		}
		notes = append(notes, "The folder's set-up command has run here.")
	}
	ready.Notes = notes
	p.Stage(ready)
	return nil
}

func (p *provisioner) source() (workspace.Source, folder.FolderChoices, error) {
	if p.Task.Folder() == "" {
		return workspace.Source{}, folder.FolderChoices{}, nil
	}
	dir, err := workspace.Folder(p.Task.Folder())
	if err != nil {
		return workspace.Source{}, folder.FolderChoices{}, fault.New(fault.Workspace, "%s", fault.Of(err).Message).
			Try("Put the folder back and resume, or start a new task.")
	}
	choices := folder.FolderChoices{SkipDependencies: true} // a QA run reads the project's own files
	if !p.Task.ReportOnly() {
		choices = p.Folders.Of(dir).FolderChoices
	}
	source := p.Folders.CopySource(dir, p.Task.BaseBranch, choices)
	source.NoGit = p.Task.ReportOnly()
	// An external agent may be run with no sandbox to keep it from writing to Git objects shared with the user.
	source.HardLinks = source.HardLinks && p.Task.Kind != run.ExternalAgent
	return source, choices, nil
}

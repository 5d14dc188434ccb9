package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hecate/backend/fault"
	"hecate/backend/fspath"
	"hecate/backend/policy"
	"hecate/backend/run"
	"hecate/backend/workspace"
)

// prepare gets the workspace and the system prompt ready, unless the journal says that they are.
func (l *loop) prepare(ctx context.Context) (err error) {
	if err := l.checkStored(); err != nil {
		return err
	}
	switch {
	case l.Task.Plain():
	case l.Run.Delegation != nil:
		err = l.reuse()
	case l.Task.InPlace() || l.state.Workspace == l.Run.WorkspacePath:
		if err = l.checkOwn(); err == nil {
			err = l.reuse()
		}
	default:
		err = l.provision(ctx)
	}
	if l.prepared = err == nil; err != nil {
		return err
	}
	if l.Run.WorkflowMode != "" && !l.state.Manifest {
		l.note(&run.WorkflowStarted{Mode: l.Run.WorkflowMode, Version: l.Run.WorkflowVersion})
	}
	if l.Withheld != nil {
		if l.withheld, err = l.Withheld(ctx, l.Task); err != nil {
			return err
		}
	}
	// A run keeps the system prompt that it began with, so that each request extends
	// the last and caches hit. The next run has the same one, unless its sources changed.
	if l.Run.Kind == run.AgentLoop && (l.state.Layers == nil || l.state.ModelCalls == 0) {
		if l.Prelude != nil {
			if l.prelude, err = l.Prelude(ctx, l.Task); err != nil {
				return err
			}
		}
		if layers := l.layers(); !slices.Equal(layers, l.state.Layers) {
			l.note(&run.ContextAssembled{Layers: layers})
		}
	}
	return nil
}

// checkStored refuses values that no request could have stored.
func (l *loop) checkStored() error {
	if err := run.CheckWorkflow(l.Run.WorkflowMode, l.Run.WorkflowVersion); err != nil {
		return err
	}
	if l.Run.WorkflowMode != l.Task.WorkflowMode || l.Run.WorkflowVersion != l.Task.WorkflowVersion {
		return fault.New(fault.Invalid, "The run and its task name different workflows.").Try("Create the task again.")
	}
	return nil
}

// checkOwn keeps a task out of the workspaces of others, which it may only copy.
func (l *loop) checkOwn() error {
	if l.Task.InPlace() && fspath.Holds(fspath.Real(filepath.Join(l.Config.DataDir, "workspaces")), fspath.Real(l.Run.WorkspacePath)) {
		return fault.New(fault.Invalid, "%s belongs to another task, so this one cannot work in place there.", l.Run.WorkspacePath).
			Try("Continue that task, or start an isolated task from the folder.")
	}
	return nil
}

// reuse opens a workspace as it stands. One that is gone is never made again in
// silence, since the conversation speaks of work that a new copy would lack.
func (l *loop) reuse() (err error) {
	path := l.Run.WorkspacePath
	if info, err := os.Lstat(path); !l.Task.InPlace() && (errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir()) {
		return fault.New(fault.Workspace, "The task's isolated workspace, %s, has been removed or replaced, and the work in it is not there to go on with.", path).
			Try("Put it back and resume, or retry the task to start again from a fresh copy.")
	}
	if l.files, err = workspace.Open(path, l.Config.Private()...); err == nil && !l.state.Ready {
		l.note(&run.WorkspaceReady{Path: path})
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
func (l *loop) history(ctx context.Context) (h history, err error) {
	runs, err := l.Store.Kin(ctx, l.Task)
	for _, r := range slices.Backward(runs) {
		if err != nil || h.ready || r.WorkspacePath != l.Run.WorkspacePath {
			continue
		}
		r.ParentID = "" // its own entries only
		err = l.Store.Replay(ctx, r, 0, func(entry run.Entry) {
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
func (l *loop) provision(ctx context.Context) error {
	path := l.Run.WorkspacePath
	past, err := l.history(ctx)
	switch {
	case err != nil:
		return err
	case past.ready:
		return l.reuse()
	case past.setupBy == l.Run.ID:
		return l.setupInterrupted(past.setupEnded)
	case past.setupBy != "":
		if err := workspace.Remove(path); err != nil {
			return fault.New(fault.Workspace, "The half set-up workspace cannot be removed: %w.", err).Try("Retry the task, which makes another.")
		}
	}
	source, choices, err := l.source(ctx)
	if err != nil {
		return err
	}
	var notes []string
	if _, absent := os.Lstat(path); absent != nil {
		notes, err = workspace.Provision(ctx, source, path)
	} else { // a crash came between the copy and its record
		var outline workspace.CopyOutline
		outline, err = workspace.Foresee(ctx, source, path)
		notes = outline.Notes
	}
	if err != nil {
		return err
	}
	if l.files, err = workspace.Open(path, l.Config.Private()...); err != nil {
		return err
	}
	if choices.SetupCommand != "" && l.Posture().Writable() {
		if err := l.setUp(ctx, choices); err != nil {
			if len(notes) > 0 { // what the copy lacks may be the cause
				l.note(&run.Noticed{Text: strings.Join(notes, " ")})
			}
			return err
		}
		notes = append(notes, "The folder's set-up command has run here.")
	}
	l.note(&run.WorkspaceReady{Path: path, Notes: notes})
	return nil
}

func (l *loop) source(ctx context.Context) (workspace.Source, FolderChoices, error) {
	if l.Task.Folder() == "" {
		return workspace.Source{}, FolderChoices{}, nil
	}
	folder, err := workspace.Folder(l.Task.Folder())
	if err != nil {
		return workspace.Source{}, FolderChoices{}, fault.New(fault.Workspace, "%s", fault.Of(err).Message).
			Try("Put the folder back and resume, or start a new task.")
	}
	settings := FolderSettings{FolderChoices: FolderChoices{SkipDependencies: true}} // a QA run reads the project's own files
	if l.Run.WorkflowMode == "" {
		settings, err = l.FolderSettings(ctx, folder)
	}
	source := l.CopySource(folder, l.Task.BaseBranch, settings.FolderChoices)
	source.NoGit = l.Run.WorkflowMode != ""
	return source, settings.FolderChoices, err
}

func (l *loop) layers() []run.Layer {
	layers := []run.Layer{{Kind: "environment", Text: l.environment(l.Posture())}}
	add := func(layer run.Layer) {
		if layer.Text = strings.TrimSpace(layer.Text); layer.Text != "" {
			layers = append(layers, layer)
		}
	}
	add(run.Layer{Kind: "global", Text: l.Config.Settings().SystemPrompt})
	if l.files != nil && l.Task.GuidancePolicy != run.ExcludeGuidance && l.Run.WorkflowMode == "" {
		name, text, truncated := l.files.Guidance(l.withheld...)
		if truncated {
			text += "\n\n[" + name + " goes on; read the file for the rest.]"
		}
		add(run.Layer{Kind: "workspace", Source: name, Text: text, Truncated: truncated})
	}
	add(l.skillList())
	for _, layer := range slices.Concat(l.Task.Context, l.prelude) {
		add(layer)
	}
	add(run.Layer{Kind: "task", Text: l.Task.SystemPrompt})
	return layers
}

// environment states the facts of the run, which no setting can remove.
func (l *loop) environment(p policy.Posture) string {
	if p.ToolsOff && l.Run.Source != nil {
		return "Tools are off for this message. Answer from the conversation alone, and say so if you would need to read or change something."
	}
	if p.ToolsOff {
		return "Tools are unavailable in this task. Answer from the conversation alone."
	}
	text := fmt.Sprintf("Your workspace is at: %s\n\n"+
		"Tools take paths relative to it and refuse any path outside it, so do not copy other absolute paths from the prompt.", l.files.Path())
	switch {
	case p.QA:
		text += " This is a report-only review. You can read and search files; you cannot run, change or fetch anything, and Git history is not available." +
			" End with a report of your findings and the evidence for each, and do not claim to have run anything."
	case l.Task.Plans():
		text += " This is plan mode, which is read-only: you cannot change files or run commands. Study the work, and end with a concrete plan." +
			" If the user accepts it, you will carry it out."
	case !p.Writable():
		text += " This task is read-only: you cannot change files or run commands. You can propose edits, and should end with your findings or plan."
	default:
		text += " Read before you edit, check your work with the project's own tests, and end with a short account of what you did and what you verified."
		if l.Run.Source != nil {
			text += " A terminal that you open keeps running after your answer, until it is stopped or the chat is closed."
		}
		if !p.Online() {
			text += " Commands have no network access."
		}
	}
	if l.Run.Delegation != nil {
		text += " You are a subagent. Another agent wrote your prompt and reads only your last message, so make that a full, concise report with exact paths."
	} else if l.Task.CheckCommand != "" && p.Writable() {
		text += "\n\nWhen you answer, Hecate runs the user's check, `" + l.Task.CheckCommand + "`. The work is done only if that passes."
	}
	if notes := l.state.WorkspaceNotes; len(notes) > 0 {
		text += "\n\n" + strings.Join(notes, " ")
	}
	return text
}

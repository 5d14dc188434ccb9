package project

import (
	"cmp"
	"context"
	"path/filepath"

	"hecate/backend/core/run"
	"hecate/backend/feature/chat"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/fspath"
)

// FillTask applies the project's default folder, workspace mode, work policy and model where a task sets none.
func (p *Records) FillTask(ctx context.Context, spec run.Spec) (run.Spec, error) {
	return p.fillDefaults(ctx, spec, "hecate_task")
}

func (p *Records) fillDefaults(ctx context.Context, spec run.Spec, surface string) (run.Spec, error) {
	noPreset := spec.PresetID == run.NoPreset
	if noPreset {
		spec.PresetID = ""
	}
	if spec.ProjectID == "" {
		return spec, nil
	}
	project, err := projects.get(p.store.Projects(ctx), Ref{ID: spec.ProjectID})
	if fault.Is(err, fault.NotFound) {
		return spec, nil // the store refuses a task whose project is missing
	} else if err != nil {
		return spec, err
	}
	if spec.Folder() == "" && spec.AllowedRoot == "" && project.Path != "" {
		if err := (ProjectRoot{Path: project.Path}).check(); err != nil {
			return spec, err
		}
		spec.WorkingDirectory = project.Path
	}
	// A QA task and one that starts from a branch each have only one kind of workspace.
	if spec.Folder() != "" && spec.WorkflowMode == "" && spec.BaseBranch == "" {
		spec.WorkspaceMode = cmp.Or(spec.WorkspaceMode, project.WorkspaceMode)
	}
	if cmp.Or(spec.Kind, run.AgentLoop) != run.AgentLoop {
		return spec, nil
	}
	if spec.PresetID == "" && !noPreset && spec.WorkflowMode == "" && project.PresetID != "" {
		// Ignoring an unusable work policy would silently drop its limits.
		preset, err := p.presets.Get(project.PresetID)
		if err != nil || (preset.Surface != "any" && preset.Surface != surface) {
			return spec, fault.New(fault.Conflict,
				"The project's work policy, %q, has been deleted or is not for this kind of work.",
				cmp.Or(preset.Name, project.PresetID)).
				Try("Choose another in the project's settings, "+
					"or give an agent_preset_id, which may be %q.", run.NoPreset)
		}
		spec.PresetID = project.PresetID
	}
	preset, _ := p.presets.Get(spec.PresetID) // a missing policy is reported when the task is created
	if cmp.Or(spec.Provider, spec.Model, preset.ProviderHint, preset.ModelHint) == "" {
		spec.Provider, spec.Model = project.Provider, project.Model
	}
	return spec, nil
}

// FillChat does the same for a chat.
func (p *Records) FillChat(ctx context.Context, n chat.NewSession) (chat.NewSession, error) {
	spec := run.Spec{
		ProjectID:        n.ProjectID,
		PresetID:         n.PresetID,
		WorkingDirectory: n.Workspace,
		WorkspaceMode:    n.WorkspaceMode,
		Provider:         *cmp.Or(n.Provider, new("")),
		Model:            *cmp.Or(n.Model, new("")),
	}
	if cmp.Or(n.AgentID, run.OwnAgent) != run.OwnAgent {
		spec.Kind = run.ExternalAgent
	}
	spec, err := p.fillDefaults(ctx, spec, "hecate_chat")
	n.Workspace = spec.WorkingDirectory
	n.WorkspaceMode = spec.WorkspaceMode
	n.PresetID = spec.PresetID
	n.Provider = &spec.Provider
	n.Model = &spec.Model
	return n, err
}

// Withheld returns the guidance and skills that a task's project has disabled, relative to the task's folder.
func (p *Records) Withheld(ctx context.Context, task run.Task) (paths []string, err error) {
	if task.ProjectID == "" {
		return nil, nil
	}
	project, err := projects.get(p.store.Projects(ctx), Ref{ID: task.ProjectID})
	if fault.Is(err, fault.NotFound) {
		return nil, nil
	}
	rootPath := task.Folder() // a folder outside every root is treated as another checkout
	for _, root := range project.Roots {
		if root.Path == filepath.Clean(task.Folder()) {
			return project.Disabled, nil
		}
		if fspath.Holds(root.Path, task.Folder()) {
			rootPath = root.Path
		}
	}
	for _, name := range project.Disabled {
		fromFolder, _ := fspath.Below(task.Folder(), filepath.Join(rootPath, name))
		paths = append(paths, fromFolder)
	}
	return paths, err
}

package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"path/filepath"
	"reflect"
	"time"

	"hecate/backend/api"
	"hecate/backend/api/client"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/fspath"
)

type newTask struct {
	Prompt string  `json:"prompt" jsonschema:"What to do."`
	Folder string  `json:"folder" jsonschema:"The whole path of the project's folder."`
	Model  string  `json:"model,omitempty" jsonschema:"The user's default model if absent."`
	Budget dollars `json:"budget_usd,omitempty" jsonschema:"The cost ceiling in dollars, for this prompt and all that follow it."`
}

// dollars is a ceiling. One that is given cannot be zero, which a task would take for no ceiling at all.
type dollars float64

func (d *dollars) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, (*float64)(d)); err != nil || string(data) == "null" || d.micros() > 0 {
		return err
	}
	return errors.New("budget_usd must be above zero")
}

func (d dollars) micros() int64 { return int64(math.Round(max(min(float64(d), 1e6), 0) * 1e6)) }

func (m MCP) create(ctx context.Context, in newTask) (report, error) {
	if in.Folder == "" {
		return report{}, fault.New(fault.Invalid, "There is no folder.").
			Try("Give the whole path of the project's folder.")
	}
	spec := run.Spec{
		Prompt:           in.Prompt,
		WorkingDirectory: in.Folder,
		Model:            in.Model,
		Budget:           in.Budget.micros(),
		AllowedRoot:      m.Root,
		WorkspaceMode:    run.Persistent,
		ApprovalMode:     policy.ModeAsk,
	}
	started, err := m.Client.Launch(ctx, spec)
	if err != nil {
		return report{}, err
	}
	return m.get(ctx, byTask{started.TaskID})
}

// hasDefaultRights reports whether a task has no right that create would not give it. It compares the whole record,
// so a field that is added later is refused until it is listed here.
func hasDefaultRights(task run.Task) bool {
	// These say what the work is, or can only narrow it.
	spec := run.Spec{
		Title:            task.Title,
		Prompt:           task.Prompt,
		SystemPrompt:     task.SystemPrompt,
		Kind:             run.AgentLoop,
		WorkflowMode:     task.WorkflowMode,
		Repo:             task.Repo,
		BaseBranch:       task.BaseBranch,
		WorkingDirectory: task.WorkingDirectory,
		AllowedRoot:      task.AllowedRoot,
		ReadOnly:         task.ReadOnly,
		TimeoutMS:        task.TimeoutMS,
		Priority:         task.Priority,
		Provider:         task.Provider,
		Model:            task.Model,
		Effort:           task.Effort,
		Budget:           task.Budget,
		MaxModelCalls:    task.MaxModelCalls,
		PresetID:         task.PresetID,
		Profile:          task.Profile,
		GuidancePolicy:   task.GuidancePolicy,
		MaxCorrections:   task.MaxCorrections,
		Environment:      task.Environment,
		WorkspaceMode:    run.Persistent,
		ApprovalMode:     policy.ModeAsk,
	}
	frozen := run.FixedFields{
		WorkflowVersion: task.WorkflowVersion,
		PresetName:      task.PresetName,
		ToolsEnabled:    task.ToolsEnabled,
		Approval:        task.Approval,
	}
	if task.WorkspaceMode == run.Ephemeral {
		spec.WorkspaceMode = run.Ephemeral
	}
	if task.ApprovalMode == policy.ModePlan {
		spec.ApprovalMode = policy.ModePlan
	}
	return reflect.DeepEqual(spec, task.Spec) && reflect.DeepEqual(frozen, task.FixedFields)
}

// controllableTask finds a task that the caller may continue.
func (m MCP) controllableTask(ctx context.Context, id string) (run.Task, error) {
	task, err := m.startedTask(ctx, id)
	switch {
	case err != nil:
		return task, err
	case !hasDefaultRights(task):
		return task, fault.New(fault.Forbidden, "That task belongs to a chat or a project, "+
			"or has rights that this server does not give: "+
			"work in place, auto mode, the network, a browser or MCP servers.").
			Try("Read it with get_task, or start your own with create_task.")
	case m.Root != "" && !inside(m.Root, task.Folder()):
		return task, fault.New(fault.Forbidden, "That task's folder is outside %s.", m.Root).
			Try("Read it with get_task, or start your own with create_task.")
	}
	return task, nil
}

func inside(root, folder string) bool {
	root, rootErr := filepath.EvalSymlinks(root)
	folder, folderErr := filepath.EvalSymlinks(folder)
	return rootErr == nil && folderErr == nil && fspath.Holds(root, folder)
}

type nextPrompt struct {
	TaskID string `json:"task_id"`
	Prompt string `json:"prompt" jsonschema:"What to do next."`
}

func (m MCP) continueTask(ctx context.Context, in nextPrompt) (report, error) {
	task, err := m.controllableTask(ctx, in.TaskID)
	if err != nil {
		return report{}, err
	}
	_, err = client.Post[run.Run](ctx, m.Client, latestRunPath(task)+"/continue", api.Continuation{Prompt: in.Prompt})
	if err != nil {
		return report{}, err
	}
	return m.get(ctx, byTask{task.ID})
}

func (m MCP) cancel(ctx context.Context, in byTask) (report, error) {
	task, err := m.startedTask(ctx, in.TaskID)
	if err != nil {
		return report{}, err
	}
	_, err = client.Post[run.Run](ctx, m.Client, latestRunPath(task)+"/cancel",
		api.Reason{Reason: "stopped by an MCP client"})
	if err != nil {
		return report{}, err
	}
	return m.get(ctx, in)
}

type waitInput struct {
	TaskID  string `json:"task_id"`
	Seconds int    `json:"seconds,omitempty" jsonschema:"The longest wait: 45 if absent, 600 at most."`
}

// In seconds. Many clients time a call out after a minute.
const defaultWait, maxWait = 45, 600

func (m MCP) wait(ctx context.Context, in waitInput) (report, error) {
	task, err := m.controllableTask(ctx, in.TaskID)
	if err != nil {
		return report{}, err
	}
	watch := m.Client.Watch(task.ID, task.LatestRunID)
	defer watch.Stop()
	limit := time.After(time.Duration(min(cmp.Or(in.Seconds, defaultWait), maxWait)) * time.Second)
	for {
		select {
		case <-watch.Changed:
			r, err := read[run.Run](ctx, m.Client, latestRunPath(task))
			if err == nil && (r.Status == run.Running || r.Status == run.StatusQueued) {
				continue
			}
		case <-limit:
		case err := <-watch.Lost:
			return report{}, err
		case <-ctx.Done():
		}
		return m.get(ctx, byTask{task.ID})
	}
}

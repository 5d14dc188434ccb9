package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/feature/sample"
)

func (a *API) taskRoutes() {
	operation(a, op{
		route:   "POST /tasks",
		id:      "createTask",
		object:  "task",
		summary: "Create a task, not yet started",
	}, a.createTask)
	storePaged(a, op{
		route:   "GET /tasks",
		id:      "listTasks",
		object:  "tasks",
		summary: "List tasks, newest first",
	}, 100, maxPage,
		func(t run.Task) string { return t.ID }, a.listTasks)
	operation(a, op{
		route:   "POST /tasks/preview",
		id:      "previewTask",
		object:  "task_preview",
		summary: "Say what a task would be allowed",
	}, a.previewTask)
	operation(a, op{
		route:   "GET /tasks/{id}",
		id:      "getTask",
		object:  "task",
		summary: "Read a task",
	}, func(ctx context.Context, in *byID) (run.Task, error) {
		return a.Store.Task(ctx, in.ID)
	})
	command(a, op{
		route:   "DELETE /tasks/{id}",
		id:      "deleteTask",
		status:  http.StatusNoContent,
		summary: "Delete a task with its history and isolated workspaces",
	}, func(ctx context.Context, in *deleteInput) error {
		return a.Cleaner.DeleteTask(ctx, in.ID, in.Discard)
	})
	operation(a, op{
		route:   "POST /tasks/{id}/start",
		id:      "startTask",
		object:  "task_run",
		summary: "Start a run",
	}, func(ctx context.Context, in *byID) (run.Run, error) {
		return a.Engine.Start(ctx, in.ID, causeOf(ctx))
	})
	operation(a, op{
		route:   "PUT /tasks/{id}/environment",
		id:      "setTaskEnvironment",
		object:  "task",
		summary: "Replace the caller's variables, for the task's next runs",
	}, func(ctx context.Context, in *environmentEdit) (run.Task, error) {
		return a.Engine.SetEnvironment(ctx, in.ID, in.Body.Environment)
	})
	operation(a, op{
		route:   "PUT /tasks/{id}/check",
		id:      "setTaskCheck",
		object:  "task",
		summary: "Replace the check command of a task that is not running",
	}, func(ctx context.Context, in *withID[TaskCheck]) (run.Task, error) {
		return a.Engine.SetCheck(ctx, in.ID, in.Body.Command)
	})
	operation(a, op{
		route:   "GET /tasks/{id}/export",
		id:      "exportTask",
		object:  "task_export",
		summary: "Export a task with all its runs",
	}, a.exportTask)
	operation(a, op{
		route:   "POST /sample",
		id:      "startSample",
		object:  "task_run",
		summary: "Create and start the sample task, which a scripted model works on",
	}, a.startSample)
}

// CallerEnvironment is the environment of the terminal that asks for a task's work.
type CallerEnvironment struct {
	Environment []string `json:"environment" maxItems:"500" doc:"As in a task."`
}

// TaskCheck is a task's check.
type TaskCheck struct {
	Command string `json:"check_command" doc:"Empty takes the check away."`
}

type environmentEdit struct {
	ID   string `path:"id"`
	Body CallerEnvironment
}

type deleteInput struct {
	ID      string `path:"id"`
	Discard bool   `query:"discard" doc:"Also delete work that was never landed. Without it, that is a 409 of type unlanded_work."`
}

func (a *API) createTask(ctx context.Context, in *struct{ Body run.Spec }) (run.Task, error) {
	spec, err := a.Projects.FillTask(ctx, in.Body)
	if err != nil {
		return run.Task{}, err
	}
	return a.Engine.CreateTask(spec)
}

type taskQuery struct {
	Status    string `query:"status" enum:"not_started,queued,running,awaiting_approval,completed,failed,cancelled"`
	ProjectID string `query:"project_id" doc:"Blank picks the tasks that have no project."`
	Origin    string `query:"origin" maxLength:"100" doc:"An origin_kind, such as chat; none picks the tasks that have none."`
	Folder    string `query:"working_directory" doc:"A whole path, as the task holds it."`
	PageQuery
	byProject bool
}

// Resolve tells a blank project_id from an absent one.
func (q *taskQuery) Resolve(ctx huma.Context) []error {
	address := ctx.URL()
	q.byProject = address.Query().Has("project_id")
	return nil
}

func (a *API) listTasks(ctx context.Context, in *taskQuery, limit int) ([]run.Task, error) {
	filter := store.TaskFilter{
		Status: run.Status(in.Status),
		Origin: in.Origin,
		Folder: in.Folder,
		Before: in.Cursor,
		Limit:  limit,
	}
	if in.byProject {
		filter.ProjectID = &in.ProjectID
	}
	return a.Store.Tasks(ctx, filter)
}

// TaskDraft is a task that is still being described.
type TaskDraft struct {
	run.Spec
	Preset *Partial[run.Preset] `json:"agent_preset,omitempty" doc:"An unsaved work policy, in place of agent_preset_id."`
}

func (a *API) previewTask(ctx context.Context, in *struct{ Body TaskDraft }) (engine.Allowance, error) {
	var preset *run.Preset
	if in.Body.Preset != nil {
		preset = &run.Preset{}
		if err := in.Body.Preset.applyTo(preset); err != nil {
			return engine.Allowance{}, err
		}
	}
	spec, err := a.Projects.FillTask(ctx, in.Body.Spec)
	if err != nil {
		return engine.Allowance{}, err
	}
	return a.Engine.Allowance(spec, preset)
}

func (a *API) startSample(ctx context.Context, _ *noInput) (run.Run, error) {
	spec, err := sample.Task(a.Config.DataDir)
	if err != nil {
		return run.Run{}, err
	}
	task, err := a.Engine.CreateTask(spec)
	if err != nil {
		return run.Run{}, err
	}
	return a.Engine.Start(ctx, task.ID, causeOf(ctx))
}

func (a *API) taskRuns(ctx context.Context, id string) (run.Task, []run.Run, error) {
	task, err := a.Store.Task(ctx, id)
	if err != nil {
		return task, nil, err
	}
	runs, err := a.Store.Runs(ctx, id)
	return task, runs, err
}

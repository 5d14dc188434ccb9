package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"

	"hecate/backend/api"
	"hecate/backend/api/client"
	"hecate/backend/core/engine"
	"hecate/backend/core/permission"
	"hecate/backend/core/run"
	"hecate/backend/host"
	"hecate/backend/platform/fault"
)

// continueTask sends the prompt. With no prompt it follows a live run, or resumes one that was cut short.
func (p *program) continueTask(ctx context.Context, link *host.Link, taskID string, spec run.Spec) (run.Run, error) {
	task, err := taskToContinue(ctx, link, taskID, spec.WorkingDirectory)
	if err != nil {
		return run.Run{}, err
	}
	if err := applyPermissionFlags(ctx, link, task.ID, spec); err != nil {
		return run.Run{}, err
	}
	task.ApprovalMode = cmp.Or(spec.ApprovalMode, task.ApprovalMode)
	fmt.Fprintf(p.stderr, "Continuing \"%s\" in %s mode.\n", sanitize(task.Title), task.ApprovalMode)
	path := client.RunPath(task.ID, task.LatestRunID)
	terms := engine.Overrides{
		Budget: spec.Budget,
		Choice: spec.Choice(),
	}
	switch {
	case spec.Prompt == "" && (task.Status.Live() || task.LatestRunID == ""):
		return latestRun(ctx, link, task.ID)
	case task.Status.Live() || task.LatestRunID == "":
		const message = "The task is %s, so it cannot take another prompt yet."
		return run.Run{}, fault.New(fault.Conflict, message, statusText(task.Status)).
			Try("Follow it with `hecate run --attach %s`.", task.ID)
	case spec.Prompt == "" && task.Status == run.Completed:
		return run.Run{}, fault.New(fault.Invalid, "The task has completed, so there is nothing to resume.").
			Try("Say what to do next, as in `hecate run --continue \"prompt\"`.")
	}
	if err := sendEnvironment(ctx, link, task.ID); err != nil {
		return run.Run{}, err
	}
	if spec.Prompt != "" {
		return client.Post[run.Run](ctx, link.Client, path+"/continue", api.Continuation{
			Prompt:    spec.Prompt,
			Overrides: terms,
		})
	}
	return client.Post[run.Run](ctx, link.Client, path+"/resume", api.Resumption{Overrides: terms})
}

// handOver gives a task to the agent that the flags name.
func handOver(ctx context.Context, link *host.Link, f *runFlags, spec run.Spec) (run.Run, error) {
	agentID, err := findAgent(ctx, link, f.agent)
	if err != nil {
		return run.Run{}, err
	}
	task, err := taskToContinue(ctx, link, f.task, spec.WorkingDirectory)
	if err != nil {
		return run.Run{}, err
	}
	path, err := latestPath(task)
	if err != nil {
		return run.Run{}, err
	}
	to := engine.Handover{Assignee: run.Assignee{AgentID: agentID, Provider: spec.Provider, Model: spec.Model},
		Effort: spec.Effort, Prompt: spec.Prompt}
	if f.budget != "" {
		to.Budget = &spec.Budget
	}
	if !task.Status.Live() { // or else the handover is refused, and must change nothing
		if err := applyPermissionFlags(ctx, link, task.ID, spec); err != nil {
			return run.Run{}, err
		}
		if err := sendEnvironment(ctx, link, task.ID); err != nil {
			return run.Run{}, err
		}
	}
	started, err := client.Post[run.Run](ctx, link.Client, path+"/continue-with", to)
	if fault.Is(err, fault.CeilingNotKept) {
		err = fault.New(fault.Invalid, "%w", err).
			Try("Give it a model with --provider and --model, or remove the ceiling with --budget none.")
	}
	return started, err
}

func acceptPlan(ctx context.Context, link *host.Link, taskID string, spec run.Spec) (run.Run, error) {
	task, err := client.Get[run.Task](ctx, link.Client, client.TaskPath(taskID))
	if err != nil {
		return run.Run{}, err
	}
	if task.LatestRunID == "" {
		return run.Run{}, fault.New(fault.Conflict, "The task has not run, so it has no plan.").
			Try("Start it with `hecate run --attach %s`.", task.ID)
	}
	if err := sendEnvironment(ctx, link, task.ID); err != nil {
		return run.Run{}, err
	}
	return client.Post[run.Run](ctx, link.Client, client.RunPath(task.ID, task.LatestRunID)+"/accept-plan",
		engine.Acceptance{Mode: spec.ApprovalMode, InstallPackages: spec.InstallPackages})
}

func taskToContinue(ctx context.Context, link *host.Link, id, folder string) (run.Task, error) {
	if id != "" {
		return client.Get[run.Task](ctx, link.Client, client.TaskPath(id))
	}
	tasks, err := client.Get[[]run.Task](ctx, link.Client,
		"/tasks?limit=500&origin=none&working_directory="+url.QueryEscape(folder))
	if err != nil {
		return run.Task{}, err
	}
	tasks = slices.DeleteFunc(tasks, func(t run.Task) bool { return !t.Kind.HasConversation() || t.LatestRunID == "" })
	if len(tasks) == 0 {
		return run.Task{}, fault.New(fault.NotFound, "No task has run in %s.", folder).
			Try("Leave --continue out to start one, or name one from `hecate tasks`.")
	}
	return slices.MaxFunc(tasks, func(a, b run.Task) int { return a.UpdatedAt.Compare(b.UpdatedAt) }), nil
}

// callerVariables filters here as well as in the runtime, so that the shell's secrets never leave this process.
func callerVariables() []string { return permission.PortableVariables(os.Environ()) }

// sendEnvironment gives a task's next runs this terminal's PATH and active environment.
func sendEnvironment(ctx context.Context, link *host.Link, taskID string) error {
	body := api.CallerEnvironment{Environment: callerVariables()}
	_, err := client.Call[run.Task](ctx, link.Client, http.MethodPut, client.TaskPath(taskID)+"/environment", body)
	return err
}

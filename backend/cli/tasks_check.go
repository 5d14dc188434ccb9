package cli

import (
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"hecate/backend/api"
	"hecate/backend/api/client"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/host"
)

func (p *program) checkCommand() *cobra.Command {
	var replacement *api.TaskCheck
	cmd := p.onTask("check", "Run a task's check again, on its files as they are now",
		func(ctx context.Context, link *host.Link, task run.Task) error {
			if replacement == nil {
				return p.checkTask(ctx, link, task)
			}
			return p.replaceCheck(ctx, link, task.ID, *replacement)
		})
	cmd.Flags().Func("set", `first make this `+"`command`"+` the task's check; "" takes the check away`,
		func(command string) error {
			replacement = &api.TaskCheck{Command: command}
			return nil
		})
	return cmd
}

func (p *program) replaceCheck(ctx context.Context, link *host.Link, taskID string, check api.TaskCheck) error {
	task, err := client.Call[run.Task](ctx, link.Client, http.MethodPut, client.TaskPath(taskID)+"/check", check)
	switch {
	case err != nil:
		return err
	case task.CheckCommand == "":
		fmt.Fprintln(p.stdout, "The task has no check now.")
	case task.LatestRunID == "" || task.ApprovalMode == policy.ModePlan:
		fmt.Fprintln(p.stdout, "The check is saved. There is no work for it to judge yet.")
	default:
		return p.checkTask(ctx, link, task)
	}
	return nil
}

func (p *program) checkTask(ctx context.Context, link *host.Link, task run.Task) error {
	path, err := latestPath(task)
	if err != nil {
		return err
	}
	started, err := client.Post[run.Run](ctx, link.Client, path+"/check", nil)
	if err != nil {
		return err
	}
	return (&follower{program: p, link: link, run: started, progress: newProgress(p.stderr)}).follow(ctx)
}

package cli

import (
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"hecate/backend/api/client"
	"hecate/backend/core/changes"
	"hecate/backend/core/run"
	"hecate/backend/files/checkpoint"
	"hecate/backend/host"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/snip"
)

const commitExamples = `  hecate tasks commit TASK
  hecate tasks commit TASK --branch fix/login --message "Fix the login redirect"`

// latestChanges gives the route of a task's changes, and those changes.
func latestChanges(ctx context.Context, link *host.Link, task run.Task) (string, checkpoint.Changes, error) {
	path, err := latestPath(task)
	if err != nil {
		return "", checkpoint.Changes{}, err
	}
	if task.Status.Live() {
		return "", checkpoint.Changes{}, fault.New(fault.Conflict, "The task is still at work.").
			Try("Wait for it with `hecate run --attach %s`, or stop it with `hecate tasks cancel %[1]s`.", task.ID)
	}
	work, err := client.Get[checkpoint.Changes](ctx, link.Client, path+"/changes")
	return path + "/changes", work, err
}

func addPathFlag(cmd *cobra.Command, selection *checkpoint.Selection) {
	cmd.Flags().StringArrayVar(&selection.Paths, "path", nil, "only this `file` or folder; may be repeated")
}

func (p *program) applyCommand() *cobra.Command {
	var chosen checkpoint.Selection
	cmd := p.onTask("apply", "Merge the work in a task's copy into your folder",
		func(ctx context.Context, link *host.Link, task run.Task) error {
			return p.apply(ctx, link, task, chosen)
		})
	addPathFlag(cmd, &chosen)
	cmd.Flags().BoolVar(&chosen.AllowUnchecked, "no-check", false, "apply files that the task's check has not judged")
	return cmd
}

func (p *program) apply(ctx context.Context, link *host.Link, task run.Task, chosen checkpoint.Selection) error {
	path, work, err := latestChanges(ctx, link, task)
	if err != nil {
		return err
	}
	chosen.Revision = work.Revision
	work, err = client.Post[checkpoint.Changes](ctx, link.Client, path+"/apply", chosen)
	if fault.Is(err, fault.Unchecked) {
		return fault.Of(err).Try("Run `hecate tasks check %s`, or add --no-check.", task.ID)
	} else if err != nil {
		return err
	}
	applied := work.Landings[len(work.Landings)-1].Count
	fmt.Fprintf(p.stdout, "Applied %s to %s.\n", run.FileCount(applied), escapeInvisible(work.Folder))
	if work.Check != nil && !work.Check.Passed {
		newProgress(p.stderr).verdict(work.Check, task.ID)
	}
	if work.Unlanded == 0 {
		fmt.Fprintf(p.stderr, "To free its copy: hecate tasks delete %s\n", task.ID)
	}
	return nil
}

func (p *program) commitCommand() *cobra.Command {
	var to changes.Committing
	cmd := p.onTask("commit", "Check a task's work and commit it to a branch, leaving your checkout alone",
		func(ctx context.Context, link *host.Link, task run.Task) error {
			return p.commit(ctx, link, task, to)
		})
	cmd.Example = commitExamples
	addPathFlag(cmd, &to.Selection)
	flags := cmd.Flags()
	flags.StringVarP(&to.Branch, "branch", "b", "",
		"a new branch, or one that the task made; by default its last one, or a suggested name")
	flags.StringVarP(&to.Message, "message", "m", "", "make a single commit, instead of keeping the agent's")
	flags.BoolVar(&to.AllowUnchecked, "no-check", false, "do not run the task's check on the commit")
	flags.BoolVar(&to.SkipHooks, "no-verify", false, "do not run your commit hooks")
	return cmd
}

func (p *program) commit(ctx context.Context, link *host.Link, task run.Task, to changes.Committing) error {
	path, work, err := latestChanges(ctx, link, task)
	if err != nil {
		return err
	}
	if task.CheckCommand != "" && !to.AllowUnchecked {
		fmt.Fprintf(p.stderr, "Running `%s` on a clean checkout of the commit.\n", escapeInvisible(task.CheckCommand))
	}
	to.Revision = work.Revision
	done, err := client.Post[changes.Committed](ctx, link.Client, path+"/commit", to)
	if err != nil {
		return p.explainCommitError(err)
	}
	commits := "one commit"
	if done.Commits > 1 {
		commits = fmt.Sprint(done.Commits, " commits")
	}
	fmt.Fprintf(p.stdout, "Committed %s to %s, as %s ending in %.10s.\n",
		run.FileCount(done.Count), escapeInvisible(done.Branch), commits, done.Commit)
	if len(done.ChangedByHooks) > 0 {
		fmt.Fprintf(p.stderr, "Your hooks changed %s.\n", escapeInvisible(snip.List(done.ChangedByHooks)))
	}
	return nil
}

// explainCommitError prints what a check or a hook said, and names the flag that goes on without it.
func (p *program) explainCommitError(err error) error {
	problem := fault.Of(err)
	if problem.Output != "" {
		fmt.Fprintln(p.stderr, sanitize(problem.Output))
	}
	switch {
	case fault.Is(err, fault.Unchecked):
		return problem.Try("%s For that, add --no-check.", problem.Remedy)
	case fault.Is(err, fault.HookFailed):
		return problem.Try("%s For that, add --no-verify.", problem.Remedy)
	}
	return err
}

func (p *program) deleteCommand() *cobra.Command {
	var discard bool
	cmd := p.onTask("delete", "Delete a task with its history and its copy",
		func(ctx context.Context, link *host.Link, task run.Task) error {
			path := fmt.Sprintf("%s?discard=%t", client.TaskPath(task.ID), discard)
			_, err := client.Call[struct{}](ctx, link.Client, http.MethodDelete, path, nil)
			if fault.Is(err, fault.Unlanded) {
				return fault.Of(err).Try("Land it with `hecate tasks apply %s` or `hecate tasks commit %[1]s`, "+
					"or add --discard to throw it away.", task.ID)
			} else if err != nil {
				return err
			}
			fmt.Fprintf(p.stdout, "Deleted %s.\n", task.ID)
			return nil
		})
	cmd.Flags().BoolVar(&discard, "discard", false, "also delete work that was never applied or committed")
	return cmd
}

// nextCommands says what can be done with the files that an ended run has changed.
func (f *follower) nextCommands() {
	// An interrupt must not wait for a scan of the files.
	if !f.run.Status.Ended() || f.run.Status == run.StatusCancelled || f.run.WorkflowMode != "" {
		return
	}
	work, err := client.Get[checkpoint.Changes](context.Background(), f.link.Client, f.path("/changes"))
	if err != nil || (work.InPlace && len(work.Files) == 0) || (!work.InPlace && work.Unlanded == 0) {
		return
	}
	offer := func(purpose, verb string) {
		f.progress.line(fmt.Sprintf("%-23s hecate tasks %s %s", purpose+":", verb, f.run.TaskID))
	}
	offer("To review the changes", "diff")
	if !work.InPlace && work.Folder != "" {
		offer("To apply them", "apply")
	}
	if work.Head != "" {
		offer("To commit to a branch", "commit")
	}
	if work.InPlace {
		offer("To take them back", "rewind")
	}
}

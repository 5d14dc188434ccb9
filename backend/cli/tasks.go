package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hecate/backend/api"
	"hecate/backend/api/client"
	"hecate/backend/core/run"
	"hecate/backend/files/checkpoint"
	"hecate/backend/host"
	"hecate/backend/platform/fault"
)

var statuses = []string{"not_started", "queued", "running", "awaiting_approval", "completed", "failed", "cancelled"}

func (p *program) tasksCommand() *cobra.Command {
	var status string
	var view listFlags
	list := &cobra.Command{
		Use:   "tasks",
		Short: "List the latest tasks",
		Args:  cobra.NoArgs,
		RunE: p.withRuntime(func(ctx context.Context, link *host.Link, _ []string) error {
			query, empty := url.Values{}, "There are no tasks yet. Start one with `hecate run \"prompt\"`."
			if status != "" && !slices.Contains(statuses, status) {
				return fault.New(fault.Invalid, "%.40q is not a status.", status).
					Try("Choose one of %s.", strings.Join(statuses, ", "))
			} else if status != "" {
				query, empty = url.Values{"status": {status}}, "No task has that status."
			}
			return printList(ctx, p, link, view, "/tasks", query, empty, func(t run.Task) []string {
				if !t.ResumeAt.IsZero() {
					return []string{t.ID, formatTime(t.UpdatedAt), "waiting", t.Title}
				}
				return []string{t.ID, formatTime(t.UpdatedAt), statusText(t.Status), t.Title}
			})
		}),
	}
	list.Flags().StringVar(&status, "status", "", "only those with this status, such as running or failed")
	cobra.CheckErr(list.RegisterFlagCompletionFunc("status", oneOf(statuses...)))
	view.add(list)

	var asJSON bool
	show := p.onTask(
		"show",
		"Say where a task stands, what it cost and what it changed",
		func(ctx context.Context, link *host.Link, task run.Task) error {
			if asJSON {
				return writeLine(p.stdout, task)
			}
			return p.showTask(ctx, link, task)
		},
	)
	var asATIF bool
	export := p.onTask(
		"export",
		"Write a task and all its runs to stdout as Markdown",
		func(ctx context.Context, link *host.Link, task run.Task) error {
			format := "markdown"
			if asJSON {
				format = "json"
			} else if asATIF {
				format = "atif"
			}
			return p.printExport(
				client.Get[api.Export](ctx, link.Client, client.TaskPath(task.ID)+"/export?format="+format),
			)
		},
	)
	for _, cmd := range []*cobra.Command{show, export} {
		cmd.Flags().BoolVar(&asJSON, "json", false, "write JSON instead")
	}
	export.Flags().BoolVar(&asATIF, "atif", false, "write the latest run as an ATIF trajectory instead, for Harbor")
	export.MarkFlagsMutuallyExclusive("json", "atif")
	list.AddCommand(show, export, p.onTask("diff", "Write what a task changed as a patch for git apply", p.diffTask),
		p.checkCommand(),
		p.updateCommand(),
		p.onTask("wait", "Resume a task once its agent's usage limit has reset", p.waitForQuota),
		p.onTask("cancel", "Stop a task's run", p.cancelTask), p.modeCommand(), p.rewindCommand())
	list.AddCommand(p.applyCommand(), p.commitCommand(), p.deleteCommand())
	return list
}

func (p *program) onTask(name, short string, do func(context.Context, *host.Link, run.Task) error) *cobra.Command {
	return &cobra.Command{
		Use:               name + " task",
		Short:             short,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: firstArg(p.taskIDs()),
		RunE: p.withRuntime(func(ctx context.Context, link *host.Link, args []string) error {
			task, err := client.Get[run.Task](ctx, link.Client, client.TaskPath(args[0]))
			if err != nil {
				return err
			}
			return do(ctx, link, task)
		}),
	}
}

// printExport writes a file's content unchanged, unless stdout is a terminal.
func (p *program) printExport(export api.Export, err error) error {
	if err != nil {
		return err
	}
	if isTerminal(p.stdout) {
		export.Content = sanitize(export.Content)
	}
	_, err = fmt.Fprint(p.stdout, export.Content)
	return err
}

func latestPath(task run.Task) (string, error) {
	if task.LatestRunID == "" {
		return "", fault.New(fault.Invalid, "The task has not started.").
			Try("Start it with `hecate run --attach %s`.", task.ID)
	}
	return client.RunPath(task.ID, task.LatestRunID), nil
}

func (p *program) showTask(ctx context.Context, link *host.Link, task run.Task) error {
	out := newProgress(p.stdout)
	out.line(out.paint(bold, oneLine(task.Title)))
	out.line(fmt.Sprintf("%s · %s mode · %s", statusText(task.Status), task.ApprovalMode,
		escapeInvisible(cmp.Or(task.Folder(), "no folder"))))
	if task.LatestRunID == "" {
		return nil
	}
	timeline, err := link.Timeline(ctx, task.ID, task.LatestRunID, 0)
	if err != nil {
		return err
	}
	r := timeline.Run
	out.line(fmt.Sprintf("run %d · %s · model calls: %d · cost: %s", r.Number, oneLine(cmp.Or(r.Model, "no model")),
		r.ModelCallCount, r.CostText()))
	out.line(out.paint(red, sanitize(strings.TrimSpace(r.LastError+" "+remedyOf(r)))))
	if r.BlockingApproval() != "" {
		out.line(out.paint(yellow, "It is waiting for you: `hecate approvals show "+r.BlockingApproval()+"`"))
	}
	// A workspace that has been deleted has no changes to list, and the rest is still worth showing.
	changes, err := client.Get[checkpoint.Changes](ctx, link.Client, client.RunPath(task.ID, r.ID)+"/changes")
	if err == nil {
		out.files(&run.StepFiles{Files: changes.Files, Count: len(changes.Files)})
	}
	if changes.Check != nil {
		out.verdict(changes.Check, task.ID)
	}
	for _, item := range timeline.Items {
		if item.Reply != nil && item.Reply.Final && (item.RunID == r.ID || r.CheckOnly && item.RunID == r.ParentID) {
			out.line("\n" + sanitize(item.Text))
		}
	}
	return nil
}

func (p *program) diffTask(ctx context.Context, link *host.Link, task run.Task) error {
	path, err := latestPath(task)
	if err != nil {
		return err
	}
	changes, err := client.Get[checkpoint.Changes](ctx, link.Client, path+"/changes")
	if err != nil {
		return err
	}
	if len(changes.Files) == 0 {
		fmt.Fprintln(p.stderr, "The task has changed no files.")
		return nil
	}
	selection := checkpoint.Selection{Revision: changes.Revision}
	return p.printExport(client.Post[api.Export](ctx, link.Client, path+"/changes/patch", selection))
}

func (p *program) cancelTask(ctx context.Context, link *host.Link, task run.Task) error {
	path, err := latestPath(task)
	if err != nil {
		return err
	}
	r, err := client.Post[run.Run](ctx, link.Client, path+"/cancel", api.Reason{Reason: "stopped at the terminal"})
	if err != nil {
		return err
	}
	if !task.ResumeAt.IsZero() {
		fmt.Fprintf(p.stdout, "%s no longer waits for a usage limit.\n", task.ID)
		return nil
	}
	fmt.Fprintf(p.stdout, "%s is %s.\n", task.ID, statusText(r.Status))
	return nil
}

package cli

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hecate/backend/api/client"
	"hecate/backend/core/changes"
	"hecate/backend/core/run"
	"hecate/backend/files/checkpoint"
	"hecate/backend/host"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/snip"
)

func (p *program) updateCommand() *cobra.Command {
	var side string
	cmd := p.onTask("update", "Merge your folder, as it is now, into a task's copy",
		func(ctx context.Context, link *host.Link, task run.Task) error {
			if side != "" && side != "agent" && side != "folder" {
				return fault.New(fault.Invalid, "--keep cannot be %.40q.", side).Try("Choose agent or folder.")
			}
			return p.updateTask(ctx, link, task, side)
		})
	cmd.Flags().StringVar(&side, "keep", "", "resolve every conflict for one `side`: agent or folder")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("keep", oneOf("agent", "folder")))
	return cmd
}

// updateTask starts no update while an earlier one has conflicts: it shows or resolves those.
func (p *program) updateTask(ctx context.Context, link *host.Link, task run.Task, side string) error {
	path, err := latestPath(task)
	if err != nil {
		return err
	}
	now, err := client.Get[checkpoint.Changes](ctx, link.Client, path+"/changes")
	if err != nil {
		return err
	}
	out := newProgress(p.stdout)
	if len(now.Conflicts) == 0 {
		done, err := client.Post[changes.FolderUpdate](ctx, link.Client, path+"/changes/update",
			changes.Updating{Revision: now.Revision})
		if err != nil {
			return err
		}
		out.folderUpdate(done, task.ID)
		now = done.Changes
	}
	for _, file := range now.Conflicts {
		lines, err := client.Get[changes.ConflictLines](ctx, link.Client,
			path+"/changes/conflicts/"+url.PathEscape(file.Path))
		if err != nil {
			return err
		}
		if side == "" {
			out.conflict(file, lines.Hunks)
			continue
		}
		now, err = client.Post[checkpoint.Changes](ctx, link.Client, path+"/changes/resolve", checkpoint.Resolution{
			Revision: now.Revision, Path: file.Path, Sides: slices.Repeat([]string{side}, max(len(lines.Hunks), 1)),
		})
		if err != nil {
			return err
		}
		out.line(fmt.Sprintf("Kept the %s's side in %s.", side, escapeInvisible(file.Path)))
	}
	if len(now.Conflicts) == 0 {
		return nil
	}
	latest, err := client.Get[run.Run](ctx, link.Client, path)
	if err != nil {
		return err
	}
	return fault.New(fault.Conflict, "Conflicts remain in %s.", run.FileCount(len(now.Conflicts))).
		Try("Have the agent resolve them with `hecate run --continue %[1]s \"Resolve the conflicts\"`, "+
			"take one side with `hecate tasks update %[1]s --keep agent` or `--keep folder`, "+
			"or edit the files in %[2]s.",
			task.ID, latest.WorkspacePath)
}

func (p *progress) folderUpdate(done changes.FolderUpdate, taskID string) {
	for _, left := range done.LeftOut {
		p.line("Left out: " + escapeInvisible(left.Path) + " " + left.Reason + ".")
	}
	if done.ID == "" {
		p.line("The copy is up to date.")
		return
	}
	if done.Count > 0 {
		p.line("From your folder: " + escapeInvisible(snip.List(done.Paths)) + ".")
	}
	p.line(fmt.Sprintf("Updated. To undo that: hecate tasks rewind %s --undo %s", taskID, done.ID))
}

func (p *progress) conflict(file checkpoint.Unresolved, hunks []checkpoint.Hunk) {
	p.line(p.paint(bold, escapeInvisible(file.Path)+" "+file.Reason))
	for _, hunk := range hunks {
		p.line(fmt.Sprintf("  at line %d", hunk.Line))
		for line := range strings.Lines(hunk.Agent) {
			p.line("  agent  | " + sanitize(strings.TrimRight(line, "\r\n")))
		}
		for line := range strings.Lines(hunk.Folder) {
			p.line("  folder | " + sanitize(strings.TrimRight(line, "\r\n")))
		}
	}
}

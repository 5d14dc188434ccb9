package changes

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"hecate/backend/core/folder"
	"hecate/backend/core/run"
	"hecate/backend/files/git"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/bound"
	"hecate/backend/platform/fault"
	"hecate/backend/sandbox"
)

const (
	// commandTimeout is for the hooks, and for a check or a set-up command that has no limit of its own.
	commandTimeout = 10 * time.Minute
	maxOutput      = 16 << 10
)

// A cleanCheckout is where the user's hooks and the task's check see a draft's last commit, and nothing that is
// only in the user's folder or the workspace. Both may run what the agent wrote, so they run in a sandbox.
type cleanCheckout struct {
	*Committer
	task  run.Task
	run   run.Run
	draft *git.Draft
	dir   string

	prefix  string // from dir to the task's folder
	box     *sandbox.Box
	secrets *sandbox.Secrets
}

// verify runs the hooks, the check or both, and lists the files that the hooks changed.
func (c *cleanCheckout) verify(ctx context.Context, hooks, check bool) (changed []string, err error) {
	if !hooks && !check {
		return nil, nil
	}
	defer c.remove()
	choices := c.folders.Of(c.task.Folder()).FolderChoices
	if err := c.checkOut(ctx, choices); err != nil {
		return nil, err
	}
	var end func()
	if c.box, c.secrets, end, err = c.changes.sandboxes.OpenForCheckout(ctx, c.task, c.run, c.dir); err != nil {
		return nil, err
	}
	defer end()
	notes, err := c.setUp(ctx, choices, check)
	if err != nil {
		return nil, err
	}
	if hooks {
		if changed, err = c.runHooks(ctx, notes); err != nil {
			return nil, err
		}
	}
	if check {
		err = c.runCheck(ctx, notes)
	}
	return changed, err
}

func (c *cleanCheckout) remove() {
	_ = workspace.Remove(c.dir) // what stays goes with the next commit, or with the task
	if c.task.InPlace() {
		_ = os.Remove(filepath.Dir(c.dir)) // it fails if the task has something else there
	}
}

// checkOut takes the whole repository even for a task in a subfolder, since hooks expect all of it.
func (c *cleanCheckout) checkOut(ctx context.Context, choices folder.FolderChoices) error {
	commit, err := c.draft.Export(ctx)
	if err != nil {
		return err
	}
	if err := workspace.Remove(c.dir); err != nil { // a crash left it
		return err
	}
	top, prefix := c.draft.Top()
	source := c.folders.CopySource(top, c.draft.Name(), choices)
	source.Commit, source.Chosen, c.prefix = commit, nil, prefix
	for _, chosen := range choices.CopyPaths {
		source.Chosen = append(source.Chosen, prefix+chosen)
	}
	if _, err = workspace.Provision(ctx, source, c.dir); err != nil {
		return err
	}
	c.dir, err = filepath.EvalSymlinks(c.dir)
	return err
}

// setUp prepares the checkout as the user would. Its notes name the installs that failed, which may not matter.
func (c *cleanCheckout) setUp(ctx context.Context, choices folder.FolderChoices, check bool) (notes string, err error) {
	timeout := cmp.Or(time.Duration(choices.SetupTimeoutMS)*time.Millisecond, commandTimeout)
	if choices.SetupCommand != "" {
		failure, err := c.exec(ctx, c.prefix, timeout, sandbox.Shell(choices.SetupCommand)...)
		kind, remedy := fault.HookFailed, "commit without the hooks"
		if check {
			kind, remedy = fault.Unchecked, "commit without the check"
		}
		if err != nil {
			return "", err
		} else if failure != nil {
			return "", failure.as(kind, "the folder's set-up command failed on a clean checkout", "").
				Try("Correct the command in the folder's settings, or %s.", remedy)
		}
	}
	installs, err := workspace.Installs(ctx, c.run.WorkspacePath, filepath.Join(c.dir, c.prefix))
	if err != nil {
		return "", err
	}
	for _, install := range installs {
		failure, err := c.exec(ctx, path.Join(c.prefix, install.Dir), timeout, sandbox.Shell(install.Command)...)
		if err != nil {
			return "", err
		} else if failure != nil {
			notes += fmt.Sprintf("\n\nBefore this, `%s` failed (%s), so a dependency may be missing. "+
				"If it needs a registry, grant that to the folder.", install.Command, failure.summary)
		}
	}
	return notes, c.restoreFiles(ctx)
}

// restoreFiles undoes what commands have done to the tracked files and not staged.
func (c *cleanCheckout) restoreFiles(ctx context.Context) error {
	return c.git(ctx, "checkout-index", "--all", "--force")
}

// runHooks has Git make the last commit again, and takes its files and its message from that.
func (c *cleanCheckout) runHooks(ctx context.Context, notes string) ([]string, error) {
	message := filepath.Join(c.dir, ".git", "hecate-message")
	if err := os.WriteFile(message, []byte(c.draft.NewMessage()), 0o600); err != nil {
		return nil, err
	}
	undo := []string{"reset", "--quiet", "--soft", "HEAD^"}
	if c.draft.StartsHistory() {
		undo = []string{"update-ref", "-d", "HEAD"}
	}
	name, email := c.draft.Identity()
	failure, err := c.exec(ctx, "", commandTimeout, append([]string{"git"}, undo...)...)
	if err == nil && failure == nil {
		// The draft signs in the end, so that a key is asked for once, and only for a commit that has passed.
		failure, err = c.exec(ctx, "", commandTimeout, "git", "-c", "user.name="+name, "-c", "user.email="+email,
			"commit", "--quiet", "--no-gpg-sign", "--allow-empty", "--file", message)
	}
	if err != nil {
		return nil, err
	} else if failure != nil {
		return nil, failure.as(fault.HookFailed, "your commit hooks failed", notes).
			Try("Correct what they report, or commit without the hooks.")
	}
	changed, err := c.draft.Adopt(ctx, c.dir)
	if err != nil {
		return nil, err
	}
	return changed, c.restoreFiles(ctx)
}

func (c *cleanCheckout) runCheck(ctx context.Context, notes string) error {
	timeout := cmp.Or(time.Duration(c.task.TimeoutMS)*time.Millisecond, commandTimeout)
	failure, err := c.exec(ctx, c.prefix, timeout, sandbox.Shell(c.task.CheckCommand)...)
	if err != nil || failure == nil {
		return err
	}
	return failure.as(fault.Unchecked, "the check failed on a clean checkout of the commit", notes).
		Try("It had none of your uncommitted or untracked files. " +
			"Have the agent fix it, or commit without the check.")
}

// commandFailure is how a command failed, and the end of what it printed.
type commandFailure struct{ summary, output string }

func (f *commandFailure) as(kind fault.Kind, what, notes string) *fault.Error {
	problem := fault.New(kind, "Nothing was committed: %s (%s).", what, f.summary)
	problem.Output = strings.TrimSpace(f.output + notes)
	return problem
}

// exec gives no failure for a command that succeeds. An error is the sandbox's own.
func (c *cleanCheckout) exec(
	ctx context.Context,
	dir string,
	timeout time.Duration,
	argv ...string,
) (*commandFailure, error) {
	dir = filepath.Join(c.dir, dir)
	printed, began := &bound.Tail{Limit: maxOutput}, time.Now()
	exit, err := c.box.Run(
		ctx,
		sandbox.Command{Argv: argv, Dir: dir, Timeout: timeout, Stdout: printed, Stderr: printed},
	)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil || (exit.Code == 0 && !exit.TimedOut) {
		return nil, err
	}
	failure := &commandFailure{
		summary: fmt.Sprintf("exit %d", exit.Code),
		output:  sandbox.Plain(printed.Last(maxOutput)),
	}
	if exit.TimedOut {
		failure.summary = fmt.Sprintf("no end after %s", timeout)
	}
	for _, refusal := range c.box.Review(dir, failure.output, time.Since(began)).Refusals {
		failure.output += fmt.Sprintf("\nThe sandbox refused %s. %s", refusal.Target, refusal.Reason)
	}
	failure.output = c.secrets.MaskClipped(failure.output)
	return failure, nil
}

// git runs a step of Hecate's own, which is in the sandbox because it may start the user's filters.
func (c *cleanCheckout) git(ctx context.Context, args ...string) error {
	failure, err := c.exec(ctx, "", commandTimeout, append([]string{"git"}, args...)...)
	if err != nil || failure == nil {
		return err
	}
	return failure.as(fault.Conflict, "a clean checkout could not be prepared", "").
		Try("Commit without the hooks and the check, or apply the changes.")
}

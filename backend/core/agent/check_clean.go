package agent

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"hecate/backend/core/folder"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/files/checkpoint"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fault"
	"hecate/backend/sandbox"
)

// A cleanCopy is where a check sees what would land and nothing else of the agent's: no ignored file that it
// wrote, no process that it left, and no cache that it could reach.
type cleanCopy struct {
	*checker
	root     *workspace.Root
	stateDir string
}

// checkCleanCopy runs the check in a new copy of the starting state, with the changes that would land.
func (c *checker) checkCleanCopy(ctx context.Context) (*run.Checked, error) {
	c.Sandbox.End()
	const notice = "The check runs in a clean copy of the starting files, with only the changes that would land."
	if err := c.Commit(ctx, store.Buffered, &run.Noticed{Text: notice}); err != nil {
		return nil, err
	}
	settings := c.Folders.Of(c.Task.Folder())
	dir := c.Copies.Path(c.Task.Owner(), "check")
	if err := workspace.Remove(dir); err != nil { // a crash left it
		return nil, err
	}
	defer workspace.Remove(dir) //nolint:errcheck // what stays goes with the next check, or with the task
	start := c.Copies.Seed(c.Task.OriginID)
	if _, err := os.Lstat(start); err != nil { // it goes once the work has landed
		start = c.Task.Folder()
	}
	dest := filepath.Join(dir, "files")
	if _, err := workspace.Provision(ctx, c.Folders.CopySource(start, "", settings.FolderChoices), dest); err != nil {
		return nil, err
	}
	root, err := workspace.Open(dest, c.Config.Private()...)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	clean := cleanCopy{checker: c, root: root, stateDir: filepath.Join(dir, "state")}
	fingerprint, err := clean.writeChanges(ctx)
	if err != nil {
		return nil, err
	}
	verdict, err := clean.judge(ctx, settings.FolderChoices)
	if err != nil {
		return nil, err
	}
	verdict.Fingerprint = fingerprint
	return verdict, nil
}

func (c cleanCopy) writeChanges(ctx context.Context) (fingerprint string, err error) {
	err = c.review(ctx, func(review *checkpoint.Review) error {
		fingerprint = review.Fingerprint
		return review.WriteTo(c.root.Path())
	})
	if err != nil {
		problem := fault.Of(err)
		return "", fault.New(fault.Workspace, "The check could not be prepared. %s", problem.Message).
			Try("%s Then run the check again.", problem.Remedy)
	}
	return fingerprint, nil
}

// judge sets the copy up as the user would after landing, and runs the check.
func (c cleanCopy) judge(ctx context.Context, choices folder.FolderChoices) (*run.Checked, error) {
	timeout := cmp.Or(time.Duration(choices.SetupTimeoutMS)*time.Millisecond, setupTimeout)
	if choices.SetupCommand != "" {
		setup, err := c.run(ctx, run.VerbRun, choices.SetupCommand, "", timeout)
		if err != nil {
			return nil, err
		}
		if !setup.Passed {
			setup.Output = "The folder's set-up command failed on these changes, so the check did not run.\n" +
				setup.Output
			return setup, nil
		}
	}
	installs, err := workspace.Installs(ctx, c.files.Path(), c.root.Path())
	if err != nil {
		return nil, err
	}
	problems := ""
	for _, install := range installs {
		result, err := c.run(ctx, run.VerbRun, install.Command, install.Dir, timeout)
		if err != nil {
			return nil, err
		}
		if !result.Passed { // the check may not need what is missing
			problems += fmt.Sprintf("\n\nBefore the check, `%s` failed (%s), so a dependency may be missing. "+
				"If it needs a registry, grant that to the folder and check again.", install.Command, result.Summary)
		}
	}
	if choices.SetupCommand != "" || len(installs) > 0 { // they may have rewritten a file that would land
		if _, err := c.writeChanges(ctx); err != nil {
			return nil, err
		}
	}
	verdict, err := c.run(ctx, run.VerbVerify, c.Task.CheckCommand, "", c.checkTimeout())
	if err == nil && !verdict.Passed {
		verdict.Output += problems
	}
	return verdict, err
}

// run runs one command in a sandbox that ends with it. It takes no checkpoint, since the copy is thrown away.
func (c cleanCopy) run(
	ctx context.Context,
	verb run.Verb,
	command, dir string,
	limit time.Duration,
) (*run.Checked, error) {
	call, err := c.bindCheckCall(verb, command, dir, limit)
	if err != nil {
		return nil, err
	}
	if err := c.Commit(ctx, store.Flushed, call.intent()...); err != nil {
		return nil, err
	}
	defer c.Sandbox.End()
	env, began := c.checkEnv(ctx, call), time.Now()
	env.Files = c.root
	env.Sandbox = func(ctx context.Context) (*sandbox.Box, error) {
		return c.Sandbox.OpenWithState(ctx, c.root.Path(), c.stateDir)
	}
	return c.endCheckCall(ctx, call, call.Run(ctx, env), began), ctx.Err()
}

package tool

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/platform/redact"
	"hecate/backend/sandbox"
)

const maxTimeout = time.Hour

// command is a program to run in the sandbox, for shell_exec and git_exec alike.
type command struct {
	text      string // as the user sees it, and as saved rules judge it
	argv      []string
	dir       string
	timeoutMS int
}

// publicCommands are those that an approval's record may spell out, since they only read and hold nothing private.
var publicCommands = []string{
	"git status",
	"git status -s",
	"git status -sb",
	"git status --short",
	"git status --porcelain",
	"git status --short --branch",
	"git diff",
	"git diff --stat",
	"git diff --name-only",
	"git diff --cached",
	"git diff --staged",
	"git log",
	"git log --oneline",
	"git branch",
	"git branch -a",
	"git branch -vv",
	"git branch --show-current",
	"git rev-parse HEAD",
}

func (c command) call(tool string, gate policy.Gate) Call {
	c.dir = cmp.Or(c.dir, ".")
	shown, withheld := c.text, !slices.Contains(publicCommands, c.text)
	if withheld {
		shown = "a command of " + count(len(c.text), "byte", "bytes")
	}
	return Call{
		Policy:  policy.Call{Gate: gate, Effect: policy.Execute, Command: c.text},
		Caption: caption(run.VerbRun, c.text),
		Summary: fmt.Sprintf("%s in %s (%s)", tool, quoted(c.dir), shown), Withheld: withheld,
		Preview: c.preview, Exposes: c.exposes, Run: c.run,
	}
}

func (c command) preview(r *DryRun) run.Preview {
	// The folder need not exist yet: an earlier call of the bundle may make it.
	at, err := r.Files.Resolve(c.dir)
	if err != nil {
		return run.Preview{Command: c.text, Directory: c.dir, Problem: pathError(c.dir, err).Error()}
	}
	return run.Preview{Command: c.text, Directory: at}
}

// prepare gives the sandbox, and the folder in it where the command runs.
func (c command) prepare(ctx context.Context, env *Env) (box *sandbox.Box, dir string, err error) {
	at, err := folderAt(env.Files, c.dir)
	if err != nil {
		return nil, "", fmt.Errorf("working_directory %w", err)
	}
	if env.Approved != nil && cmp.Or(env.Approved.Directory, ".") != at {
		return nil, "", fmt.Errorf(
			"working_directory %s no longer leads to the folder that was approved, so nothing ran", quoted(c.dir))
	}
	if box, err = env.Sandbox(ctx); err != nil {
		return nil, "", fmt.Errorf("the sandbox did not start, so nothing ran: %w", withRemedy(err))
	}
	return box, filepath.Join(env.Files.Path(), at), nil
}

func (c command) run(ctx context.Context, env *Env) Result {
	box, dir, err := c.prepare(ctx, env)
	if err != nil {
		return failed(err)
	}
	if !box.CheckURLs(c.text) {
		return refusedURL(env, box)
	}
	timeout := env.Timeout
	if c.timeoutMS > 0 {
		timeout = min(time.Duration(c.timeoutMS)*time.Millisecond, max(maxTimeout, env.Timeout))
	}
	argv := c.recordStart(env, box, dir, timeout)

	current := unchangedFiles(env)
	out := startCapture(env)
	began := time.Now()
	exit, kept, err := c.runIn(ctx, env, box,
		sandbox.Command{Argv: argv, Dir: dir, Timeout: timeout, Stdout: out.stdout, Stderr: out.stderr})
	if err != nil || kept != nil {
		exit.Code = -1
	}
	var result Result
	if kept != nil {
		out.stopRecording()
		result = keptResult(kept, timeout)
	} else {
		out.finish(exit.Code)
		result = exitResult(exit, err, timeout)
	}
	result.Text += out.forModel()
	result.Seen = changedFiles(env, current)
	// A command that succeeds may well print an error's words, as grep does.
	errorText := out.stderr.last.String()
	if exit.Code != 0 {
		errorText = out.stdout.last.String() + "\n" + errorText
	}
	report := box.Review(dir, errorText, time.Since(began))
	return withReport(result, env, explainGitRefusal(report, out.stdout.last.String(), exit.Code))
}

// runIn gives a terminal if the command goes on as one.
func (c command) runIn(
	ctx context.Context,
	env *Env,
	box *sandbox.Box,
	program sandbox.Command,
) (sandbox.Exit, *sandbox.Terminal, error) {
	if env.KeepsSlowCommands {
		return box.RunOrKeep(ctx, program, c.text)
	}
	exit, err := box.Run(ctx, program)
	return exit, nil, err
}

func keptResult(t *sandbox.Terminal, timeout time.Duration) Result {
	return succeeded("still running, as a terminal", fmt.Sprintf(
		"The command has not finished after %s, and goes on as terminal_id=%s. terminal_wait gives its exit status "+
			"and its further output, and terminal_kill ends it. So far:", timeout, t.State().ID))
}

// recordStart journals the command, and gives the arguments to run it with.
func (c command) recordStart(env *Env, box *sandbox.Box, dir string, timeout time.Duration) []string {
	event := &run.ShellCommand{
		CallID:    env.CallID,
		Argv:      c.argv,
		Dir:       dir,
		Command:   c.text,
		Sandbox:   sandbox.Probe().Kind,
		TimeoutMS: timeout.Milliseconds(),
	}
	if rtk := box.Access().Compactor; rtk != "" {
		c.argv = c.withRTK(rtk)
		event.Command, event.Argv = withoutSecrets(c.text), nil
		for _, word := range c.argv {
			event.Argv = append(event.Argv, withoutSecrets(word))
		}
	}
	env.Record(event)
	return c.argv
}

// rtkPrograms are programs for which RTK has a filter of the same name.
var rtkPrograms = []string{"git", "go", "cargo", "npm", "pnpm", "pytest"}

// withRTK passes the program itself to RTK where no shell is needed, since RTK picks its filter by the program's
// name. Any other command keeps its shell, and so its meaning.
func (c command) withRTK(rtk string) []string {
	words, err := splitWords(c.text)
	if err != nil || len(words) == 0 || !slices.Contains(rtkPrograms, words[0]) ||
		strings.ContainsAny(c.text, "*?[{~=!") {
		words = c.argv
	}
	return append([]string{rtk}, words...)
}

// withoutSecrets hides the values of variables that are named like secrets.
// It takes only plain words, so it never hides code.
func withoutSecrets(text string) string {
	const plain = `[\w+/=.:@~-]+`
	assignment := regexp.MustCompile(`(?i)\b(\w*(?:key|token|secret|password|passwd|credential)\w*=["']?)` + plain)
	return assignment.ReplaceAllString(text, "${1}"+redact.Mark)
}

func exitResult(exit sandbox.Exit, err error, timeout time.Duration) Result {
	result := succeeded(fmt.Sprintf("exit %d", exit.Code), fmt.Sprintf("Exit status %d.", exit.Code))
	switch {
	case err != nil:
		return failed(fmt.Errorf("the sandbox failed, and the command may have run in part: %w", err))
	case exit.TimedOut:
		result.Outcome, result.Summary = run.TimedOut, "timed out"
		result.Text = fmt.Sprintf("The command timed out after %s and was ended. If it needs longer, set timeout_ms.",
			timeout)
	case exit.Cancelled:
		result.Outcome, result.Summary = run.Stopped, "cancelled"
		result.Text = "The command was cancelled before it finished."
	case exit.Code != 0:
		result.Outcome = run.Errored
	}
	if exit.Survivors {
		result.Text += " Background processes are still running; they end with the sandbox, " +
			"and their further output is not shown."
	}
	return result
}

// unchangedFiles lists the files that are still as the model last saw them. If a
// command then changes one, as a formatter does, that is the agent's own doing
// and must not block its next edit.
func unchangedFiles(env *Env) (paths []string) {
	for at, digest := range env.Seen {
		if env.Files.QuickDigest(at) == digest {
			paths = append(paths, at)
		}
	}
	return paths
}

func changedFiles(env *Env, current []string) (seen map[string]string) {
	for _, at := range current {
		// A file that is gone gets the empty digest, and is watched in case a command brings it back.
		if digest := env.Files.QuickDigest(at); digest != env.Seen[at] {
			if seen == nil {
				seen = map[string]string{}
			}
			seen[at] = digest
		}
	}
	return seen
}

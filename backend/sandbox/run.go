package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"strings"
	"time"

	"hecate/backend/platform/fault"
	"hecate/backend/sandbox/output"
	"hecate/backend/sandbox/process"
	"hecate/backend/sandbox/shell"
)

// Command is one program to run. Its standard input is empty.
type Command struct {
	Argv []string
	// Dir is absolute. Empty means the workspace.
	Dir string
	// Timeout of zero leaves the limit to the context.
	Timeout time.Duration
	// Stdout and Stderr are never called at the same time, and nil discards.
	// Give one writer for both to get the output in its true order.
	Stdout, Stderr io.Writer
}

// Exit is how a command ended.
type Exit struct {
	// Code follows the shell: 128 plus the number of a fatal signal, 127 for a
	// missing program or directory, 126 for one that cannot be run, and -1 for
	// a command that was cancelled before it began.
	Code                int
	TimedOut, Cancelled bool
	// Survivors says that background children still run. They end with the Box.
	Survivors bool
}

// Run runs a command to its end. A command that fails is an Exit; an error
// means that the sandbox itself failed. The writers are not called once Run
// has returned.
func (b *Box) Run(ctx context.Context, c Command) (Exit, error) {
	if len(c.Argv) == 0 {
		return Exit{}, fault.New(fault.Invalid, "The command is empty.")
	}
	if ctx.Err() != nil {
		return Exit{Code: -1, Cancelled: true}, nil
	}
	if !b.beginWork() {
		return Exit{}, errClosed
	}
	defer b.running.Done()

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(b.life, func() { cancel(nil) })()
	commandLine := strings.Join(c.Argv, " ")
	b.secrets.AwaitHistoryFor(ctx, commandLine)
	defer b.secrets.AwaitHistoryFor(ctx, commandLine) // it may have fetched commits, and printed them
	if c.Timeout > 0 {
		defer time.AfterFunc(c.Timeout, func() { cancel(errTimedOut) }).Stop()
	}
	if c.Dir == "" {
		c.Dir = b.workspace
	}
	variables, err := b.environment.ForCommand(c.Dir)
	if err != nil && ctx.Err() != nil {
		return Exit{Code: -1, Cancelled: true}, nil
	}
	if err != nil {
		return Exit{}, err
	}

	stdout, stderr, flush := output.MaskWriters(b.secrets, c.Stdout, c.Stderr)
	defer flush()
	defer b.expectUnreportedWrites()
	out, err := b.readers.Capture(stdout, stderr)
	if err != nil {
		return Exit{}, internalError("The sandbox could not capture output: %w.", err)
	}
	defer out.Finish()
	defer b.restoreGitConfig()
	defer b.mayHaveRun.Store(true)
	p := process.Program{Argv: c.Argv, Dir: c.Dir, Variables: variables}
	result, err := b.runLimited(ctx, p, b.Access(), out.Stdout, out.Stderr)
	if err != nil {
		return Exit{}, internalError("The sandbox failed while running a command: %w.", err)
	}
	b.survivors.CompareAndSwap(false, result.Survivors)
	if b.Busy() {
		b.schedulePortCheck()
	}
	timedOut := result.Stopped && errors.Is(context.Cause(ctx), errTimedOut)
	return Exit{
		Code:      result.Code,
		TimedOut:  timedOut,
		Cancelled: result.Stopped && !timedOut,
		Survivors: result.Survivors,
	}, nil
}

var errTimedOut = errors.New("the command timed out")

// Piped is a program that Hecate itself talks to, such as a language server.
type Piped struct {
	Argv []string
	Dir  string   // absolute; empty means the workspace
	Env  []string // NAME=value, on top of the sandbox's own
	// Stdin, if set, is the reading end of a pipe. Stderr is then discarded.
	Stdin          *os.File
	Stdout, Stderr io.Writer
}

// Pipe is Run for a Piped program. If ctx ends first, so does the program's whole tree.
func (b *Box) Pipe(ctx context.Context, c Piped) (Exit, error) {
	if !b.beginWork() {
		return Exit{}, errClosed
	}
	defer b.running.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.life, cancel)()

	if c.Stdin != nil {
		c.Stderr = nil
	}
	out, err := b.readers.Capture(c.Stdout, c.Stderr)
	if err != nil {
		return Exit{}, internalError("The sandbox could not capture output: %w.", err)
	}
	defer out.Finish()
	p := process.Program{Argv: c.Argv, Dir: cmp.Or(c.Dir, b.workspace), Env: c.Env, Stdin: c.Stdin}
	result, err := b.runLimited(ctx, p, b.Access(), out.Stdout, out.Stderr)
	if err != nil {
		return Exit{}, internalError("The sandbox failed while running a program: %w.", err)
	}
	return Exit{Code: result.Code, Cancelled: result.Stopped, Survivors: result.Survivors}, nil
}

// CheckURLs is the fallback where nothing keeps a program from bypassing the proxy:
// it checks each URL in the script with Spec.Admits. After false, Review says why.
func (b *Box) CheckURLs(script string) (admitted bool) {
	if b.host.confines() || b.spec.Admits == nil {
		return true
	}
	admitted = true
	for _, word := range shell.Words(script) {
		if u, err := url.Parse(word); err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https") {
			admitted = b.spec.Admits(u) && admitted
		}
	}
	return admitted
}

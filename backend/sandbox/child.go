package sandbox

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"hecate/backend/sandbox/cmdenv"
	"hecate/backend/sandbox/loginshell"
	"hecate/backend/sandbox/process"
)

// Child is a program that Hecate talks to through pipes, such as an MCP server. Its whole tree ends when it does.
type Child struct {
	Stdin, Stdout *os.File

	end   func()
	ended chan struct{}
	code  int
}

// Spawn starts argv in dir, unconfined, with env on top of the scrubbed environment. The
// context bounds only the wait for the login shell's PATH. A program that is
// missing is an error or an exit with code 127, depending on the platform.
func Spawn(ctx context.Context, argv []string, dir string, env []string, stderr io.Writer) (*Child, error) {
	loginshell.AwaitPath(ctx)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	stdin, toChild, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	fromChild, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, toChild.Close())
	}
	defer stdout.Close()
	cmd, end, err := startChild(process.Program{Argv: argv, Dir: dir}, func(cmd *exec.Cmd) {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
		cmd.Env = slices.Concat(cmdenv.Scrubbed(), env)
		cmd.SysProcAttr = process.Detached()
		cmd.WaitDelay = process.GracePeriod
	})
	if err != nil {
		return nil, errors.Join(err, toChild.Close(), fromChild.Close())
	}
	c := &Child{Stdin: toChild, Stdout: fromChild, end: end, ended: make(chan struct{}), code: -1}
	go func() {
		defer close(c.ended)
		_ = cmd.Wait()
		if cmd.ProcessState != nil {
			c.code = process.ExitCode(cmd.ProcessState)
		}
		end()
	}()
	return c, nil
}

// Ended is closed when the program and its tree have gone, and its stderr is delivered.
func (c *Child) Ended() <-chan struct{} { return c.ended }

// Code waits for the end, and gives the exit code as a shell would.
func (c *Child) Code() int {
	<-c.ended
	return c.code
}

// Close gives the program a moment to exit at the end of its input, then ends
// its tree. It may be called more than once.
func (c *Child) Close() {
	c.Stdin.Close()
	select {
	case <-c.ended:
	case <-time.After(process.GracePeriod / 4):
		c.end()
		<-c.ended
	}
	c.Stdout.Close()
}

// ChildCommand is a program of the user's that Hecate drives over a pair of pipes.
// It gets the scrubbed environment and is not confined.
type ChildCommand struct {
	Argv []string
	Dir  string
	Env  []string // NAME=value, on top of the scrubbed environment
	// In and Out are its descriptors 3 and 4. On Windows they are inherited, and keep their handles.
	In, Out *os.File
	Log     string // the file for what it prints
}

// RunChild runs the program until it exits or ctx ends, and returns once its
// whole tree is gone. On Linux and Windows the tree also ends if this process is killed.
func RunChild(ctx context.Context, c ChildCommand) error { return runChild(ctx, c) }

package helper

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"hecate/backend/sandbox/process"
)

const startTimeout = 30 * time.Second

// A Client talks to one init process.
type Client struct {
	cmd    *exec.Cmd
	exited chan struct{}
	init   channel
	kills  atomic.Int64 // calls of KillCommands

	mu   sync.Mutex // guards idle and writes to init
	idle []channel  // runners without a command
}

// StartInit starts cmd, which must run this program as init. The caller must Close the client.
func StartInit(cmd *exec.Cmd) (*Client, error) {
	near, far, err := newChannel()
	if err != nil {
		return nil, err
	}
	defer far.Close()
	cmd.ExtraFiles = []*os.File{far}
	// A session of its own, so that Ctrl-C at our terminal is ours to handle.
	cmd.SysProcAttr = process.Detached()
	c := &Client{cmd: cmd, exited: make(chan struct{}), init: near}
	started := make(chan error)
	go func() {
		// --die-with-parent watches the starting thread, not the process.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(c.exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		near.Close()
		return nil, err
	}
	return c, nil
}

// WaitReady returns when init can take requests.
func (c *Client) WaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	stopWatching := context.AfterFunc(ctx, func() { c.init.Close() })
	_, err := c.init.receive(new(struct{}), 0)
	if !stopWatching() {
		return ctx.Err()
	}
	return err
}

// Run returns when the program has exited. If ctx ends first, it ends the program's whole tree.
func (c *Client) Run(ctx context.Context, p process.Program, stdout, stderr *os.File) (process.Outcome, error) {
	kills := c.kills.Load()
	runner, err := c.dispatch(p, stdout, stderr)
	if err != nil {
		return process.Outcome{}, fmt.Errorf("it has stopped (%w)", err)
	}
	stopWatching := context.AfterFunc(ctx, func() {
		_ = runner.CloseWrite()
		_ = runner.SetReadDeadline(time.Now().Add(answerTimeout))
	})
	var result process.Outcome
	_, err = runner.receive(&result, 0)
	cancelled := !stopWatching()
	switch {
	case err != nil && c.kills.Load() != kills:
		runner.Close()
		return process.Outcome{Code: 128 + int(syscall.SIGKILL)}, nil
	case err != nil:
		// Without its runner the command's tree cannot be told from the rest,
		// and it must not run on unseen.
		runner.Close()
		c.killAll()
		const message = "its helper was killed or froze, so all its processes were ended (%w)"
		return process.Outcome{}, fmt.Errorf(message, err)
	case cancelled || result.Survivors:
		runner.Close()
		c.Prestart()
	default:
		c.putIdle(runner)
	}
	return result, nil
}

// dispatch gives p to a runner. A failed send started nothing, so an idle
// runner that has died is skipped.
func (c *Client) dispatch(p process.Program, stdout, stderr *os.File) (channel, error) {
	files := []*os.File{stdout, stderr}
	if p.Stdin != nil && !p.Terminal { // a terminal's output serves as its input
		files = append(files, p.Stdin)
	}
	for {
		runner, fresh, err := c.takeRunner()
		if err != nil {
			return channel{}, err
		}
		if err = runner.send(p, files...); err == nil {
			return runner, nil
		}
		runner.Close()
		if fresh {
			return channel{}, err
		}
	}
}

func (c *Client) takeRunner() (runner channel, fresh bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := len(c.idle) - 1; last >= 0 {
		runner, c.idle = c.idle[last], c.idle[:last]
		return runner, false, nil
	}
	runner, err = c.send(request{})
	return runner, true, err
}

// send has init start a runner, or answer a request on the new channel. The caller holds mu.
func (c *Client) send(r request) (channel, error) {
	runner, far, err := newChannel()
	if err != nil {
		return channel{}, err
	}
	defer far.Close()
	if err := c.init.send(r, far); err != nil {
		runner.Close()
		return channel{}, err
	}
	return runner, nil
}

// KillCommands kills all that runs in the sandbox. Each Run then reports a command that was killed.
func (c *Client) KillCommands() {
	c.kills.Add(1)
	c.killAll()
}

// ProcessID is that of the command which StartInit was given.
func (c *Client) ProcessID() int { return c.cmd.Process.Pid }

// killAll kills all that runs in the sandbox and leaves it fit for use. If init
// cannot be told, it has died and taken everything with it.
func (c *Client) killAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeIdle()
	if runner, err := c.send(request{Purge: true}); err == nil {
		c.idle = append(c.idle, runner)
	}
}

func (c *Client) closeIdle() {
	for _, runner := range c.idle {
		runner.Close()
	}
	c.idle = nil
}

func (c *Client) putIdle(runner channel) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = append(c.idle, runner)
}

// Prestart has a runner start up while no command is waiting for one.
func (c *Client) Prestart() {
	if runner, _, err := c.takeRunner(); err == nil {
		c.putIdle(runner)
	}
}

// Close returns when every process in the sandbox has ended. It may be called more than once, and on nil.
func (c *Client) Close() {
	if c == nil {
		return
	}
	c.init.Close()
	select {
	case <-c.exited:
	case <-time.After(answerTimeout):
		_ = c.cmd.Process.Kill()
		<-c.exited
	}
	c.closeIdle()
}

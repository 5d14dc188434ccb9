package sandbox

import (
	"bytes"
	"context"
	"io"
	"sync"
	"time"
)

// RunOrKeep is Run, except that a command which outlasts its Timeout goes on as a terminal with this title. The
// terminal gets the output from then on, and takes no input. If no more terminals may run, the command is ended.
func (b *Box) RunOrKeep(ctx context.Context, c Command, title string) (Exit, *Terminal, error) {
	if ctx.Err() != nil || c.Timeout <= 0 {
		exit, err := b.Run(ctx, c)
		return exit, nil, err
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx)) // Run ends it with the Box
	k := &keptCommand{began: time.Now(), done: make(chan struct{})}
	limit := time.NewTimer(c.Timeout)
	defer limit.Stop()
	c.Timeout, c.Stdout, c.Stderr = 0, keptWriter{k, c.Stdout}, keptWriter{k, c.Stderr}
	if !b.beginWork() {
		stop()
		return Exit{}, nil, errClosed
	}
	go func() {
		defer b.running.Done()
		defer stop()
		k.end(b.Run(life, c))
	}()
	timedOut := false
	select {
	case <-k.done:
	case <-ctx.Done():
	case <-limit.C:
		if t := k.keep(life, b, TerminalSpec{Title: title, Dir: c.Dir}, stop); t != nil {
			return Exit{}, t, nil
		}
		timedOut = true
	}
	stop()
	<-k.done
	if timedOut && k.exit.Cancelled {
		k.exit.Cancelled, k.exit.TimedOut = false, true
	}
	return k.exit, nil, k.err
}

// keptCommand is a command that may become a terminal.
type keptCommand struct {
	began time.Time
	done  chan struct{}
	exit  Exit
	err   error

	mu       sync.Mutex // held during each write
	ended    bool
	terminal *Terminal
}

// keep gives nil if the command has just ended, or there is no room for it.
func (k *keptCommand) keep(life context.Context, b *Box, spec TerminalSpec, stop context.CancelFunc) *Terminal {
	b.opening.Lock()
	defer b.opening.Unlock()
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ended || len(b.runningTerminals()) >= MaxTerminals {
		return nil
	}
	k.terminal = b.newTerminal(spec, stop)
	k.terminal.state.StartedAt, k.terminal.noInput = k.began.UTC(), true
	b.addTerminal(k.terminal)
	b.running.Go(
		func() { k.terminal.watchOutput(life) },
	) // the command still counts as running, so Close has not returned
	return k.terminal
}

func (k *keptCommand) end(exit Exit, err error) {
	k.mu.Lock()
	k.exit, k.err, k.ended = exit, err, true
	t := k.terminal
	k.mu.Unlock()
	if t != nil {
		t.finish(exit.Code, exit.Cancelled, err)
	}
	close(k.done)
}

// keptWriter passes output to the caller's writer, until there is a terminal.
type keptWriter struct {
	command *keptCommand
	to      io.Writer
}

func (w keptWriter) Write(data []byte) (int, error) {
	w.command.mu.Lock()
	defer w.command.mu.Unlock()
	if t := w.command.terminal; t != nil {
		t.appendOutput(bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))) // as a real terminal would
	} else if w.to != nil {
		return w.to.Write(data)
	}
	return len(data), nil
}

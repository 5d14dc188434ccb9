package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"hecate/backend/sandbox/cmdenv"
	"hecate/backend/sandbox/process"
)

// Spawned is a program to start in a Box and talk to.
type Spawned struct {
	Argv   []string
	Dir    string   // absolute; empty means the workspace
	Env    []string // NAME=value, on top of what a command gets
	Stderr io.Writer
}

// Spawn starts a program with all that a command has in the Box, and no time limit. It ends with the Box, and
// does not make it Busy. A program that is missing exits with code 127.
func (b *Box) Spawn(s Spawned) (_ *Child, err error) {
	p := process.Program{Argv: s.Argv, Dir: cmp.Or(s.Dir, b.workspace), Env: s.Env, EndsTree: true}
	if p.Variables, err = b.environment.ForCommand(p.Dir); err != nil {
		return nil, err
	}
	if !b.beginWork() {
		return nil, errClosed
	}
	ctx, end := context.WithCancel(b.life)
	c := &Child{end: end, ended: make(chan struct{}), code: -1}
	var stdout *os.File
	var inErr, outErr error
	p.Stdin, c.Stdin, inErr = os.Pipe()
	c.Stdout, stdout, outErr = os.Pipe()
	log, err := b.readers.Capture(s.Stderr, s.Stderr)
	release := func() {
		p.Stdin.Close()
		stdout.Close()
		if log != nil {
			log.Finish()
		}
		end()
		b.running.Done()
	}
	if err := errors.Join(inErr, outErr, err); err != nil {
		release()
		c.Stdin.Close()
		c.Stdout.Close()
		return nil, internalError("The sandbox could not make a program's pipes: %w.", err)
	}
	b.children.Add(1)
	go func() {
		defer close(c.ended)
		defer release()
		defer b.children.Add(-1)
		if result, err := b.runLimited(ctx, p, b.Access(), stdout, log.Stderr); err == nil {
			c.code = result.Code
		}
	}()
	return c, nil
}

// HasChildren reports whether a program that Spawn started still runs.
func (b *Box) HasChildren() bool { return b != nil && b.children.Load() > 0 }

// NoteWork says that a child may have run commands, so that what follows any command is done for it too.
func (b *Box) NoteWork() {
	b.mayHaveRun.Store(true)
	b.expectUnreportedWrites()
	b.schedulePortCheck()
}

// ProxyURL is where programs in the Box reach Spec.Proxy.
func (b *Box) ProxyURL() string { return cmdenv.Lookup(b.host.environ(), "HTTP_PROXY") }

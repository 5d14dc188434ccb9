package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"hecate/backend/platform/bound"
	"hecate/backend/platform/fault"
	"hecate/backend/sandbox/cmdenv"
	"hecate/backend/sandbox/console"
	"hecate/backend/sandbox/detach"
	"hecate/backend/sandbox/output"
	"hecate/backend/sandbox/process"
)

// Limits on terminals.
const (
	MaxTerminals = 8 // running at once in one Box
	MaxRetained  = 4 << 20

	defaultRetained = 256 << 10
	// maxListed bounds the memory of a Box that opens terminal after terminal.
	maxListed  = 32
	checkEvery = time.Second
)

// TerminalSpec is a program to run on a terminal.
type TerminalSpec struct {
	Argv  []string
	Title string   // the command, as a person would type it
	Dir   string   // absolute; empty means the workspace
	Env   []string // NAME=value, on top of the sandbox's own
	// Retain is how many of the last bytes of output are kept. Zero is 256 KiB.
	Retain int
}

// TerminalState is a terminal's present state.
type TerminalState struct {
	ID        string    `json:"id"`
	Command   string    `json:"command"`
	Dir       string    `json:"working_directory"`
	StartedAt time.Time `json:"started_at"`
	Running   bool      `json:"running" doc:"True until the program and all that it started have ended."`
	Prompting bool      `json:"prompting" doc:"The output ends in an unfinished line, as a prompt does."`
	ExitCode  *int      `json:"exit_code,omitempty"`
	Stopped   bool      `json:"stopped" doc:"It was ended, and did not exit by itself."`
}

// TerminalOutput is a part of what a terminal printed.
type TerminalOutput struct {
	TerminalState
	Output    string `json:"output"`
	Next      int64  `json:"next_offset" doc:"The offset to read from next."`
	Truncated bool   `json:"truncated" doc:"Output between the offset and this text was left out."`
}

// Terminal is a long-lived program that can be typed into.
type Terminal struct {
	console console.Console
	box     *Box
	stop    context.CancelFunc
	done    chan struct{}
	noInput bool // it was a command, and has no console

	typing sync.Mutex
	guard  detach.Guard

	mu       sync.Mutex
	state    TerminalState
	kept     bound.Tail
	total    int64
	reviewed int64
	changed  chan struct{}
}

// Open starts a program on a terminal. It lasts until it exits, is killed, or the Box closes.
func (b *Box) Open(spec TerminalSpec) (*Terminal, error) {
	if len(spec.Argv) == 0 {
		return nil, fault.New(fault.Invalid, "The command is empty.").Try("Name a program.")
	}
	guard, err := detach.NewGuard(spec.Argv)
	if err != nil {
		return nil, err
	}
	dir := cmp.Or(spec.Dir, b.workspace)
	variables, err := b.environment.ForCommand(dir)
	if err != nil {
		return nil, err
	}
	b.opening.Lock()
	defer b.opening.Unlock()
	if len(b.runningTerminals()) >= MaxTerminals {
		return nil, fault.New(fault.Conflict, "%d terminals are running already.", MaxTerminals).Try("Kill one first.")
	}
	if !b.beginWork() {
		return nil, errClosed
	}
	c, err := b.host.console()
	if err != nil {
		b.running.Done()
		return nil, internalError("The sandbox could not make a terminal: %w.", err)
	}
	p := process.Program{
		Argv:      spec.Argv,
		Dir:       dir,
		Variables: variables,
		Env:       slices.Concat(cmdenv.Interactive, spec.Env),
		Terminal:  true,
		Stdin:     c.Stdin,
	}
	access := b.Access()
	ctx, stop := context.WithCancel(b.life)
	spec.Dir = dir
	t := b.newTerminal(spec, stop)
	t.console, t.guard = c, guard
	b.addTerminal(t)
	go func() {
		defer b.running.Done()
		t.run(ctx, p, access)
	}()
	return t, nil
}

func (b *Box) newTerminal(spec TerminalSpec, stop context.CancelFunc) *Terminal {
	return &Terminal{
		box:     b,
		stop:    stop,
		done:    make(chan struct{}),
		changed: make(chan struct{}),
		kept:    bound.Tail{Limit: min(cmp.Or(spec.Retain, defaultRetained), MaxRetained)},
		state: TerminalState{
			ID:        "term_" + strings.ToLower(rand.Text()[:10]),
			Command:   spec.Title,
			Dir:       cmp.Or(spec.Dir, b.workspace),
			StartedAt: time.Now().UTC(),
			Running:   true,
		},
	}
}

func (b *Box) addTerminal(t *Terminal) {
	b.mu.Lock()
	if len(b.terminals) >= maxListed {
		oldest := slices.IndexFunc(b.terminals, func(t *Terminal) bool { return !t.State().Running })
		b.terminals = slices.Delete(b.terminals, oldest, oldest+1)
	}
	b.terminals = append(b.terminals, t)
	b.mu.Unlock()
	b.mayHaveRun.Store(true)
	b.notifyChanged()
	b.schedulePortCheck()
}

// Terminals lists the Box's terminals, oldest first, with those that have ended.
func (b *Box) Terminals() []*Terminal {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.terminals)
}

func (b *Box) runningTerminals() []*Terminal {
	return slices.DeleteFunc(b.Terminals(), func(t *Terminal) bool { return !t.State().Running })
}

// Terminal finds a terminal by its id. A nil Box has none.
func (b *Box) Terminal(id string) (*Terminal, error) {
	if b != nil {
		for _, t := range b.Terminals() {
			if t.State().ID == id {
				return t, nil
			}
		}
	}
	const message = "The terminal %.40q is gone, or never was: terminals end with their run, and when Hecate restarts."
	return nil, fault.New(fault.NotFound, message, id).Try("Open a new one.")
}

func (t *Terminal) run(ctx context.Context, p process.Program, access Access) {
	t.box.secrets.AwaitHistoryFor(ctx, strings.Join(p.Argv, " "))
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		masked := output.MaskTerminal(t.box.secrets, t.appendOutput)
		output.Drain(t.console.Output, masked.Print)
		t.box.expectUnreportedWrites()
		masked.Flush()
	}()
	var checking sync.WaitGroup
	checking.Go(func() { t.watchOutput(ctx) })
	result, err := t.box.runLimited(ctx, p, access, t.console.Stdout, t.console.Stdout)
	t.stop()
	checking.Wait()
	t.console.Stdin.Close()
	t.console.Stdout.Close()
	select {
	case <-drained:
	case <-time.After(process.GracePeriod): // Something outside the tree holds the terminal.
	}
	t.console.Input.Close()
	t.console.Output.Close()
	t.finish(result.Code, result.Stopped, err)
}

// finish records the end of the program, or the failure of the sandbox.
func (t *Terminal) finish(code int, stopped bool, err error) {
	if err != nil {
		code, stopped = -1, true
		t.appendOutput([]byte("\nThe sandbox failed: " + err.Error() + "\n"))
	}
	t.update(func() {
		t.state.Running = false
		t.state.ExitCode = &code
		t.state.Stopped = stopped
	})
	t.box.notifyChanged()
	t.box.schedulePortCheck()
	t.box.restoreGitConfig()
	close(t.done)
}

// watchOutput looks at the ports and at Git's hooks after output from a terminal that stays open.
func (t *Terminal) watchOutput(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-t.nextChange():
		}
		select {
		case <-ctx.Done():
		case <-time.After(checkEvery):
			t.box.schedulePortCheck()
			t.box.restoreGitConfig()
		}
	}
}

// Kill ends the program and all that it started, and waits for that.
func (t *Terminal) Kill() {
	t.stop()
	<-t.done
}

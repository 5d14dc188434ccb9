package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
	"hecate/backend/sandbox"
)

const (
	defaultTerminalBytes = 8192
	defaultWaitMS        = 10_000
	maxWaitMS            = 3_600_000
	// After a start or some input, a call waits until the program's output pauses.
	// That saves the model a call, and the user an approval.
	outputPause   = 300 * time.Millisecond
	maxOutputWait = 3 * time.Second
)

type (
	terminalOpenArgs struct {
		Command   string   `json:"command,omitempty" doc:"Default: a shell."`
		Args      []string `json:"args,omitempty"`
		Directory string   `json:"working_directory,omitempty"`
	}
	terminalWriteArgs struct {
		ID    string `json:"terminal_id"`
		Input string `json:"input"`
	}
	terminalReadArgs struct {
		ID       string `json:"terminal_id"`
		MaxBytes int    `json:"max_bytes,omitempty"`
	}
	terminalWaitArgs struct {
		ID        string `json:"terminal_id"`
		TimeoutMS int    `json:"timeout_ms,omitempty"`
	}
	terminalKillArgs struct {
		ID string `json:"terminal_id"`
	}
)

// Terminals gives the tools that open and use a terminal.
func Terminals() []Tool {
	return []Tool{
		New(Spec[terminalKillArgs]{
			Name:      "terminal_kill",
			About:     "End a terminal's processes.",
			MinEffect: policy.Execute,
			Bind:      bindTerminalKill,
		}),
		New(Spec[terminalOpenArgs]{
			Name:      "terminal_open",
			About:     "Start a server or an interactive program in a terminal that lasts for this run.",
			MinEffect: policy.Execute,
			Bind:      bindTerminalOpen,
		}),
		New(Spec[terminalReadArgs]{
			Name:      "terminal_read",
			About:     "Read a terminal's latest output.",
			MinEffect: policy.Execute,
			Bind:      bindTerminalRead,
		}),
		New(Spec[terminalWaitArgs]{
			Name:      "terminal_wait",
			About:     "Wait for a terminal to exit: 10 s, or up to an hour.",
			MinEffect: policy.Execute,
			Bind:      bindTerminalWait,
		}),
		New(Spec[terminalWriteArgs]{
			Name:      "terminal_write",
			About:     `Type into a terminal. \n is Enter, \u0003 is Ctrl-C.`,
			MinEffect: policy.Execute,
			Bind:      bindTerminalWrite,
		}),
	}
}

func bindTerminalOpen(a terminalOpenArgs) (Call, error) {
	argv, title, err := sandbox.TerminalCommand(a.Command, a.Args)
	c := command{text: title, argv: argv, dir: cmp.Or(a.Directory, ".")}
	call := c.call("terminal_open", policy.GateShell)
	call.Caption = caption(run.VerbStart, title)
	call.Policy.MayExpose = true // the built-in rule is for commands that end by themselves
	call.Run = func(ctx context.Context, env *Env) Result {
		box, dir, err := c.prepare(ctx, env)
		if err != nil {
			return failed(err)
		}
		if !box.CheckURLs(title) {
			return refusedURL(env, box)
		}
		current := unchangedFiles(env)
		t, err := box.Open(sandbox.TerminalSpec{Argv: argv, Title: title, Dir: dir})
		if err != nil {
			return failed(withRemedy(err))
		}
		waitForOutput(ctx, t, 0)
		result := showTerminal(ctx, env, t, 0, defaultTerminalBytes)
		result.Seen = changedFiles(env, current)
		return result
	}
	return call, err
}

func bindTerminalWrite(a terminalWriteArgs) (Call, error) {
	if len(a.Input) > sandbox.MaxInput {
		return Call{}, fmt.Errorf(`"input" must have at most %d bytes`, sandbox.MaxInput)
	}
	write := func(ctx context.Context, t *sandbox.Terminal) (int64, error) {
		from := t.Read(-1, 0, true).Next
		if err := t.Write(a.Input); err != nil {
			return 0, err
		}
		waitForOutput(ctx, t, from)
		return from, nil
	}
	call := terminalCall("terminal_write", run.VerbType, a.ID, defaultTerminalBytes, write)
	// No saved rule judges input: only the program that reads it knows what it means.
	shown := strings.TrimSuffix(keyNames.Replace(a.Input), "\n")
	call.Caption = caption(run.VerbType, cmp.Or(strings.TrimSpace(shown), "Enter"))
	call.Withheld = true
	call.Summary += " (" + count(len(a.Input), "byte", "bytes") + ")"
	call.Preview = func(*DryRun) run.Preview { return run.Preview{Command: a.Input} }
	return call, nil
}

var keyNames = strings.NewReplacer("\x03", "Ctrl-C", "\x04", "Ctrl-D", "\r", "\n")

func bindTerminalRead(a terminalReadArgs) (Call, error) {
	return terminalCall("terminal_read", run.VerbRead, a.ID, limitOr(a.MaxBytes, defaultTerminalBytes, maxShownBytes),
		func(context.Context, *sandbox.Terminal) (int64, error) { return 0, nil }), nil
}

func bindTerminalWait(a terminalWaitArgs) (Call, error) {
	wait := func(ctx context.Context, t *sandbox.Terminal) (int64, error) {
		timeout := time.Duration(limitOr(a.TimeoutMS, defaultWaitMS, maxWaitMS)) * time.Millisecond
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		t.Wait(ctx)
		return 0, nil
	}
	return terminalCall("terminal_wait", run.VerbWait, a.ID, defaultTerminalBytes, wait), nil
}

func bindTerminalKill(a terminalKillArgs) (Call, error) {
	kill := func(_ context.Context, t *sandbox.Terminal) (int64, error) {
		t.Kill()
		return 0, nil
	}
	return terminalCall("terminal_kill", run.VerbStop, a.ID, defaultTerminalBytes, kill), nil
}

// terminalCall acts on an open terminal, and shows its output from the offset that act gives.
func terminalCall(
	name string,
	verb run.Verb,
	id string,
	limit int,
	act func(context.Context, *sandbox.Terminal) (int64, error),
) Call {
	return Call{
		Policy:  policy.Call{Gate: policy.GateShell, Effect: policy.Execute, OnlyLooks: verb != run.VerbType},
		Caption: caption(verb, id),
		Summary: name + " " + quoted(id),
		Run: func(ctx context.Context, env *Env) Result {
			box, err := env.Sandbox(ctx)
			if err != nil {
				return failed(fmt.Errorf("the sandbox did not start: %w", withRemedy(err)))
			}
			t, err := box.Terminal(id)
			if err != nil {
				result := failed(withRemedy(err))
				result.Summary = "terminal gone"
				return result
			}
			current := unchangedFiles(env)
			from, err := act(ctx, t)
			if err != nil {
				return withReport(failed(withRemedy(err)), env, t.Review())
			}
			result := showTerminal(ctx, env, t, from, limit)
			result.Seen = changedFiles(env, current)
			return result
		},
	}
}

func waitForOutput(ctx context.Context, t *sandbox.Terminal, from int64) {
	ctx, cancel := context.WithTimeout(ctx, maxOutputWait)
	defer cancel()
	t.Await(ctx, from)
	t.WaitQuiet(ctx, outputPause)
}

func showTerminal(ctx context.Context, env *Env, t *sandbox.Terminal, from int64, limit int) Result {
	out := t.Read(from, limit, false)
	summary, state := "running", "is still running"
	switch {
	case out.Running && out.Prompting:
		summary, state = "at a prompt", "is still running, and may be waiting for input"
	case out.Stopped:
		summary, state = "ended", "was ended"
	case !out.Running:
		summary, state = fmt.Sprintf("exit %d", *out.ExitCode), fmt.Sprintf("exited with status %d", *out.ExitCode)
	}
	text := fmt.Sprintf("terminal_id=%s %s.", out.ID, state)
	if out.Truncated {
		text = withNote(text, "Earlier output is left out.")
	}
	if shown := strings.TrimRight(out.Output, "\n"); shown == "" {
		text += " No output."
	} else {
		text += "\n" + shown
	}
	result := succeeded(summary, text)
	if ctx.Err() != nil {
		result.Outcome, result.Summary = run.Stopped, "cancelled"
	}
	return withReport(result, env, t.Review())
}

// withRemedy adds a fault's remedy to its text, for the model to read.
func withRemedy(err error) error {
	if known, ok := errors.AsType[*fault.Error](err); ok && known.Remedy != "" {
		return fmt.Errorf("%w %s", err, known.Remedy)
	}
	return err
}

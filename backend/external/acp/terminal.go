package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"regexp"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"mvdan.cc/sh/v3/syntax"

	"hecate/backend/core/run"
	"hecate/backend/core/tool"
	"hecate/backend/sandbox"
)

const usualOutputBytes = 1 << 20

// terminal is a command that Hecate runs for the agent, in the run's sandbox.
// It ends with the turn, so the run's lease and checkpoints cover all that it does.
type terminal struct {
	*sandbox.Terminal
	call     *toolCall
	limit    int
	released bool
}

// onceOptions are for a request that Hecate makes on the agent's behalf.
var onceOptions = []run.PermissionOption{
	{ID: "allow", Kind: "allow_once", Name: "Allow"},
	{ID: "reject", Kind: "reject_once", Name: "Refuse"},
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (t *turn) terminalSpec(p sdk.CreateTerminalRequest) (spec sandbox.TerminalSpec, err error) {
	if spec.Argv, spec.Title, err = sandbox.TerminalCommand(p.Command, p.Args); err != nil {
		return spec, err
	}
	at, err := t.link.files.Resolve(cmp.Or(deref(p.Cwd), "."))
	if err != nil {
		return spec, refuseFile(deref(p.Cwd), err)
	}
	spec.Dir, spec.Retain = filepath.Join(
		t.link.files.Path(),
		at,
	), int(
		min(max(cmp.Or(deref(p.OutputByteLimit), usualOutputBytes), 1), sandbox.MaxRetained),
	)
	var settings []string
	for _, variable := range p.Env {
		value, err := syntax.Quote(variable.Value, syntax.LangBash)
		if err != nil || !variableName.MatchString(variable.Name) {
			return spec, errors.New("a variable's name or value is not valid")
		}
		spec.Env, settings = append(
			spec.Env,
			variable.Name+"="+variable.Value,
		), append(
			settings,
			variable.Name+"="+value,
		)
	}
	title := strings.Join(append(settings, spec.Title), " ")
	if err := tool.RefuseMasks(t.link.secrets.Load(), title); err != nil {
		return spec, err
	}
	spec.Title = t.link.mask(t.stagingDir.redact(title))
	return spec, nil
}

func (t *turn) openTerminal(ctx context.Context, p sdk.CreateTerminalRequest) (any, error) {
	spec, err := t.terminalSpec(p)
	if err != nil {
		return nil, err
	}
	input, _ := json.Marshal(map[string]string{"command": spec.Title, "cwd": spec.Dir}) // strings always encode
	t.turnMu.Lock()
	c := t.merge(
		sdk.ToolCallUpdate{
			Name:     sdk.PatchSet("terminal"),
			Kind:     sdk.PatchSet(sdk.ToolKindExecute),
			RawInput: sdk.PatchSet(json.RawMessage(input)),
		},
	)
	t.turnMu.Unlock()
	if t.ask(ctx, c, run.Permission{Sandboxed: true, Options: onceOptions}).Status != run.Approved {
		return nil, errors.New("the user did not allow this command")
	}
	t.turnMu.Lock()
	defer t.turnMu.Unlock()
	term := &terminal{call: c, limit: spec.Retain}
	box := t.link.box
	if box == nil {
		box, err = t.Sandbox.Open(t.asking, t.link.files.Path())
	}
	if err == nil {
		err = t.asking.Err()
	}
	if err == nil {
		term.Terminal, err = box.Open(spec)
	}
	if err != nil {
		t.finish(c, run.Errored, run.Clip(err.Error(), lineBytes))
		t.updateStep()
		return nil, err
	}
	id := term.State().ID
	t.terminals[id], c.content = term, []sdk.ToolCallContent{sdk.ToolTerminalRef(id)}
	t.handlers.Go(func() { t.watch(term) })
	return sdk.CreateTerminalResponse{TerminalId: sdk.TerminalId(id)}, nil
}

func (t *turn) watch(term *terminal) {
	term.Wait(t.asking)
	term.Kill()
	t.recordTerminalEnd(term)
}

// recordTerminalEnd records a terminal that has ended, once.
func (t *turn) recordTerminalEnd(term *terminal) {
	t.turnMu.Lock()
	defer t.turnMu.Unlock()
	if term.call.ended {
		return
	}
	outcome := run.Succeeded
	if term.State().Stopped {
		outcome = run.Stopped
	}
	t.finish(term.call, outcome, "")
	t.updateStep()
}

func (t *turn) sandboxOf(c *toolCall) string {
	if t.link.confined {
		return sandbox.Probe().Kind
	}
	for _, term := range t.terminals {
		if term.call == c {
			return sandbox.Probe().Kind
		}
	}
	return "none"
}

func (t *turn) useTerminal(ctx context.Context, method, id string) (any, error) {
	t.turnMu.Lock()
	term := t.terminals[id]
	gone := term == nil || term.released
	if !gone && method == sdk.ClientMethodTerminalRelease {
		term.released = true // its output stays for the calls that show it
	}
	t.turnMu.Unlock()
	if gone {
		return nil, sdk.NewRequestError(notFoundCode, "That terminal is gone: terminals end with their turn.", nil)
	}
	status := func() *sdk.TerminalExitStatus {
		if code := term.State().ExitCode; code != nil {
			t.recordTerminalEnd(term) // before the agent can act on it
			return &sdk.TerminalExitStatus{ExitCode: new(int64(*code))}
		}
		return nil
	}
	switch method {
	case sdk.ClientMethodTerminalOutput:
		exit, out := status(), term.Read(0, term.limit, false)
		return sdk.TerminalOutputResponse{Output: out.Output, Truncated: out.Truncated, ExitStatus: exit}, nil
	case sdk.ClientMethodTerminalWaitForExit:
		term.Wait(ctx)
		return sdk.WaitForTerminalExitResponse{ExitCode: deref(status()).ExitCode}, ctx.Err()
	case sdk.ClientMethodTerminalKill, sdk.ClientMethodTerminalRelease:
		term.Kill()
		status()
		return struct{}{}, nil
	}
	return nil, sdk.NewMethodNotFound(method)
}

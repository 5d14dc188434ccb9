package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"hecate/backend/core/hook"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/core/tool"
	"hecate/backend/files/checkpoint"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/bound"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/snip"
	"hecate/backend/sandbox"
)

const (
	maxHookOutputBytes = 256 << 10
	// hookInputFile is in the hooks' own sandbox, since a command there cannot be given a pipe.
	hookInputFile = `"${TMPDIR:-/tmp}/hook-input.json"`
)

// run runs a hook as a step of its own, which a rewind takes back and a crash never repeats.
func (h *hookRunner) run(ctx context.Context, due *dueHook) error {
	hooked := &run.Hooked{HookID: due.id, Target: due.target, CallID: due.input.CallID}
	if h.state.Hooks.Started[due.id] {
		if due.target == run.HookOnCall && !due.Async { // it might have blocked the call
			hooked.Decision, hooked.Detail.Reason = run.HookBlocks, "It was interrupted. Send the call again."
		}
		h.Stage(hooked)
		return nil
	}
	box, err := h.openSandbox(ctx)
	if err != nil {
		return err
	}
	ref := run.CallRef{CallID: due.id, Tool: due.Event, Kind: run.HookKind}
	command := h.Sandbox.LoadSecrets().Mask(due.Command)
	intent := []run.Fact{
		&run.ToolInvoked{CallRef: ref, Caption: run.Caption{Verb: run.VerbHook, Subject: run.Clip(command, 200)}},
		&run.ToolStarted{CallRef: ref},
		&run.ShellCommand{CallID: due.id, Argv: sandbox.Shell(command), Dir: h.files.Path(), Command: command,
			Sandbox: sandbox.Probe().Kind, TimeoutMS: due.Timeout.Milliseconds()},
	}
	step := h.beginStep(ctx, box, due.id)
	if step != nil {
		defer step.Abandon()
		intent = append(h.StepIntent(step), intent...)
	}
	if err := h.Commit(ctx, store.Flushed, intent...); err != nil {
		return err
	}
	changed, began := tool.WatchSeen(&tool.Env{Files: h.files, Seen: h.state.Seen}), time.Now()
	result, answer := h.execute(ctx, box, due)
	if step != nil {
		h.calls.endStep(ctx, step)
	}
	h.Stage(ended(ref, result, began))
	if result.Outcome == run.Stopped {
		return ctx.Err() // a resume finds it interrupted
	}
	hooked.Decision, hooked.Detail.Reason, hooked.Detail.Context = answer.Decision, answer.Reason, answer.Context
	hooked.Detail.Seen = changed()
	if len(hooked.Detail.Seen) > 0 {
		hooked.Detail.Context = strings.TrimSpace(answer.Context + "\nThe hook changed " +
			snip.List(slices.Sorted(maps.Keys(hooked.Detail.Seen))) + ". Read again before you rely on the text.")
	}
	h.Stage(hooked)
	if answer.Notice != "" {
		h.Stage(&run.Noticed{Text: answer.Notice})
	}
	return nil
}

func (h *hookRunner) openSandbox(ctx context.Context) (*sandbox.Box, error) {
	if err := h.calls.findRecorder(ctx); err != nil {
		return nil, err
	}
	own := h.Config.Guidance
	if shown := hook.Shown(h.hooks, own.Home, own.ClaudeDir); !slices.Equal(shown, h.shown) {
		h.Sandbox.EndForHooks()
		h.shown = shown
	}
	return h.Sandbox.OpenForHooks(ctx, h.files.Path(), h.shown)
}

// beginStep is nil where the hook cannot write, or writes within the step of a subagent's parent.
func (h *hookRunner) beginStep(ctx context.Context, box *sandbox.Box, id string) *checkpoint.Step {
	reports := box.WatchWrites(h.calls.recorder.Before)
	switch {
	case box.ReadOnly() || h.Run.Delegation != nil:
		return nil
	case reports:
		return h.BeginRecordedStep(ctx, h.calls.recorder, id)
	}
	return h.BeginStep(ctx, id, nil)
}

// execute runs the command, and journals its output.
func (h *hookRunner) execute(ctx context.Context, box *sandbox.Box, due *dueHook) (tool.Result, hook.Answer) {
	stdout, stderr := &bound.Head{Limit: maxHookOutputBytes}, &bound.Head{Limit: maxHookOutputBytes}
	exit, began := sandbox.Exit{Code: -1}, time.Now()
	err := writeHookInput(ctx, box, due.input)
	if err == nil {
		script := "exec <" + hookInputFile + "; " + due.Script(h.files.Path(), h.Config.Guidance.Home)
		exit, err = box.Run(ctx,
			sandbox.Command{Argv: sandbox.Shell(script), Timeout: due.Timeout, Stdout: stdout, Stderr: stderr})
	}
	var out, errs string
	if h.canShowOutput(ctx) {
		out = h.Sandbox.Secrets().MaskCut(workspace.ToUTF8(stdout.String()))
		errs = h.Sandbox.Secrets().MaskCut(workspace.ToUTF8(stderr.String()))
	}
	if out != "" {
		h.Stage(&run.ShellOutput{CallID: due.id, Stream: "stdout", Data: out})
	}
	if errs != "" {
		h.Stage(&run.ShellOutput{CallID: due.id, Stream: "stderr", Data: errs})
	}
	h.Stage(&run.ShellExited{CallID: due.id, ExitCode: exit.Code, StdoutBytes: int64(len(out)),
		StderrBytes: int64(len(errs)), Truncated: stdout.Truncated() || stderr.Truncated()})
	result := tool.Result{Outcome: run.Errored, Summary: fmt.Sprint("exit ", exit.Code)}
	for _, refusal := range box.Review(h.files.Path(), errs, time.Since(began)).Refusals {
		result.Refusals = append(result.Refusals, run.Refusal(refusal))
	}
	if exit.Survivors { // what they wrote later would be in no step
		h.Sandbox.EndForHooks()
	}
	switch {
	case ctx.Err() != nil:
		result.Outcome, result.Summary = run.Stopped, "cancelled"
	case err != nil:
		result.Summary = firstLine(fault.Of(err).Message)
	case exit.TimedOut:
		result.Outcome, result.Summary = run.TimedOut, "timed out"
	default:
		return withAnswer(result, exit.Code, due.Read(exit.Code, out, errs))
	}
	if due.target == run.HookOnCall && !due.Async { // it might have blocked the call
		return result, hook.Answer{Decision: run.HookAsks, Reason: "It gave no answer: " + result.Summary + "."}
	}
	return result, hook.Answer{}
}

func withAnswer(result tool.Result, status int, answer hook.Answer) (tool.Result, hook.Answer) {
	switch {
	case answer.Decision == run.HookAsks:
		result.Summary = "asks you: " + firstLine(answer.Reason)
	case answer.Decision != "": // the reason stands where the block shows
		result.Summary = "blocked"
	case answer.Context != "":
		result.Summary = "added context"
	}
	if status == 0 && (answer.Decision == "" || answer.Decision == run.HookAsks) {
		result.Outcome = run.Succeeded
	}
	return result, answer
}

func writeHookInput(ctx context.Context, box *sandbox.Box, input hook.Input) error {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	written := make(chan error, 1)
	go func() {
		defer writer.Close()
		encoder := json.NewEncoder(writer)
		encoder.SetEscapeHTML(false) // many hooks search the text with grep
		written <- encoder.Encode(input)
	}()
	exit, err := box.Pipe(ctx,
		sandbox.Piped{Argv: sandbox.Shell("cat >" + hookInputFile), Stdin: reader, Stdout: io.Discard})
	reader.Close()
	if writeErr := <-written; err == nil && (writeErr != nil || exit.Code != 0) {
		return fault.New(fault.Internal, "The hook's input could not be written to its sandbox.")
	}
	return err
}

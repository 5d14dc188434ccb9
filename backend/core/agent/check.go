package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"hecate/backend/core/journal"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/core/tool"
	"hecate/backend/files/checkpoint"
	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
)

// checker runs the task's check command on an answer.
type checker struct {
	*execution
	calls *dispatcher
}

// checkTimeout is for a task that sets no time limit for its commands.
const checkTimeout = 10 * time.Minute

// unchecked reports whether the answer has yet to face the task's check.
// A plan, or a turn with no tools, has nothing to check.
func (c *checker) unchecked() bool {
	return c.Task.CheckCommand != "" && !c.state.CheckState.Fresh && c.files != nil && c.posture().Writable()
}

// check runs the user's own command, which therefore needs no approval. Its verdict is its exit status.
func (c *checker) check(ctx context.Context) error {
	judge := c.checkWorkspace
	if c.Task.CheckOnce {
		judge = c.checkCleanCopy
	}
	verdict, err := judge(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		return err
	}
	verdict.Command = c.Task.CheckCommand
	verdict.Round, verdict.Rounds = c.state.CheckState.Failures+1, c.Task.CheckRoundLimit()
	if c.Run.CheckOnly {
		verdict.Rounds = 1
	}
	c.Stage(verdict)
	return nil
}

// checkCall is the check command, or one that prepares it.
type checkCall struct {
	boundCall
	open    *run.Call
	ref     run.CallRef
	timeout time.Duration
}

func (c *checker) bindCheckCall(verb run.Verb, command, dir string, timeout time.Duration) (checkCall, error) {
	ref := run.CallRef{CallID: run.NewID(run.CheckKind), Tool: "shell_exec", Kind: run.CheckKind}
	arguments, _ := json.Marshal(struct { // strings always encode
		Command string `json:"command"`
		Dir     string `json:"working_directory,omitempty"`
	}{command, dir})
	call := &run.Call{ToolCall: llm.ToolCall{ID: ref.CallID, Name: ref.Tool, Arguments: arguments}}
	b := bind(c.Tools, call.ToolCall)
	if b.mistake != nil {
		return checkCall{}, fault.New(fault.Invalid, "The check command cannot run: %w.", b.mistake).
			Try("Create the task again.")
	}
	b.Caption.Verb = verb
	return checkCall{b, call, ref, timeout}, nil
}

func (c *checker) checkTimeout() time.Duration {
	return cmp.Or(time.Duration(c.Task.TimeoutMS)*time.Millisecond, checkTimeout)
}

func (call checkCall) intent() []run.Fact {
	return []run.Fact{&run.ToolInvoked{CallRef: call.ref, Caption: call.Caption}, &run.ToolStarted{CallRef: call.ref}}
}

func (c *checker) checkEnv(ctx context.Context, call checkCall) *tool.Env {
	env := c.calls.env(ctx, call.open)
	// The agent is not told what the check rewrites, so it must read such a file again before it edits it.
	env.Seen, env.Timeout = nil, call.timeout
	return env
}

// endCheckCall notes the call's end, and gives its result as a verdict.
func (c *checker) endCheckCall(ctx context.Context, call checkCall, result tool.Result, began time.Time) *run.Checked {
	result = c.mask(ctx, result, call.boundCall)
	end := ended(call.ref, result, began)
	end.Result = run.Result{}
	c.Stage(end)
	return &run.Checked{
		CallID:  call.ref.CallID,
		Passed:  result.Outcome == run.Succeeded,
		Summary: result.Summary,
		Output:  result.Text,
	}
}

// checkWorkspace runs the check where the agent works, as a step like any other. The verdict is for the files
// as the check leaves them, and for none if someone else changed one while it ran.
func (c *checker) checkWorkspace(ctx context.Context) (*run.Checked, error) {
	call, err := c.bindCheckCall(run.VerbVerify, c.Task.CheckCommand, "", c.checkTimeout())
	if err != nil {
		return nil, err
	}
	if err := c.calls.findRecorder(ctx); err != nil {
		return nil, err
	}
	step := c.calls.beginStep(ctx, call.open, call.boundCall)
	defer step.Abandon()
	if err := c.Commit(ctx, store.Flushed, append(c.StepIntent(step), call.intent()...)...); err != nil {
		return nil, err
	}
	began := time.Now()
	result := c.calls.runGuarded(ctx, call.open, call.boundCall, c.checkEnv(ctx, call), false)
	wrote := step.End(context.WithoutCancel(ctx), c.Sandbox.Busy())
	c.StageChanges(wrote)
	verdict := c.endCheckCall(ctx, call, result, began)
	err = c.review(ctx, func(review *checkpoint.Review) error {
		if !review.EditedDuring(step.Before, wrote) {
			verdict.Fingerprint = review.Fingerprint
		}
		return nil
	})
	if err != nil && ctx.Err() == nil {
		c.Stage(&run.Noticed{Text: "Hecate cannot tell which files the check judged. " + fault.Of(err).Message})
	}
	return verdict, nil
}

// review lends the run's changes, up to what is staged.
func (c *checker) review(ctx context.Context, use func(*checkpoint.Review) error) error {
	if err := c.Commit(ctx, store.Buffered); err != nil {
		return err
	}
	return c.Journal.Review(ctx, c.Checkpoints, c.Run,
		func(_ journal.History, _ *checkpoint.Files, review *checkpoint.Review) error { return use(review) })
}

// checkFailure is why the run cannot complete, if its check stands in the way.
func (c *checker) checkFailure() error {
	last := c.state.CheckState.Last
	if !c.state.CheckState.Fresh || last.Passed || c.Task.CheckOnce {
		return nil
	}
	if c.Run.CheckOnly {
		return fault.New(run.CheckFailed, "The check failed (%s).", last.Summary).
			Try("Have the agent fix it, or edit the files and check again.")
	}
	return fault.New(run.CheckFailed,
		"The agent said that it was done, but the check failed (%s) in round %d of %d.",
		last.Summary, last.Round, last.Rounds).
		Try("Resume to give it as many rounds again, or tell it what to try.")
}

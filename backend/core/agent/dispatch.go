package agent

import (
	"cmp"
	"context"
	"strings"
	"time"

	"hecate/backend/core/journal"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/core/tool"
	"hecate/backend/files/checkpoint"
)

// dispatcher judges the calls of a bundle, and runs each at most once, behind a checkpoint if it may write.
type dispatcher struct {
	*execution
	catalog   *catalog
	prompt    *prompter
	subagents *delegator
	// inherited is a call that was open when the attempt began, until the journal says that its bundle goes on.
	inherited *run.Call
	uncovered string               // a call that no checkpoint could be taken for
	recorder  *checkpoint.Recorder // set before the first call
	brokered  bool                 // a sandbox of the run has been seen to report its writes
}

const (
	commandTimeout = 120 * time.Second
	errorBytes     = 300
)

// dispatch runs or refuses one call. It runs at most once: if the process dies after
// the intent is flushed, the next attempt finds the intent and reports an
// unknown outcome instead.
func (d *dispatcher) dispatch(ctx context.Context, call *run.Call, b boundCall, verdict policy.Verdict) error {
	ref := d.ref(call)
	switch verdict.Decision {
	case policy.Deny:
		d.Stage(&run.ToolBlocked{CallRef: ref, Result: "blocked", Policy: verdict.Policy, Reason: verdict.Reason})
		return nil
	case policy.Unavailable:
		d.Stage(&run.ToolBlocked{CallRef: ref, Result: "unavailable", Policy: verdict.Policy, Reason: verdict.Reason})
		return nil
	}
	if d.prompt.guide(ctx, call, b) {
		return nil
	}
	if b.mistake == nil && b.Policy.Effect == policy.Execute && !b.Policy.OnlyLooks {
		// The sandbox would wait too, but in silence, and out of the command's own time.
		if err := d.awaitHistory(ctx); err != nil {
			return err
		}
	}
	if err := d.findRecorder(ctx); err != nil {
		return err
	}
	if verdict.NeedsCheckpoint() && d.recorder.MustAsk(commandOf(call, b)) {
		d.uncovered = call.ID // the bundle is judged again
		return nil
	}
	var step *checkpoint.Step
	var intent []run.Fact
	if !call.Started {
		intent = append(intent, &run.ToolStarted{CallRef: ref})
	}
	if b.mistake == nil {
		step = d.beginStep(ctx, call, b)
	}
	if step != nil {
		defer step.Abandon()
		if err := ctx.Err(); err != nil {
			return err
		}
		if verdict.NeedsCheckpoint() && !step.Covered() {
			d.uncovered = call.ID
			return nil
		}
		intent = append(d.StepIntent(step), intent...)
	}
	if !call.Invoked {
		d.Stage(&run.ToolInvoked{CallRef: ref})
	}
	if b.mistake != nil {
		text := strings.ToValidUTF8(b.mistake.Error(), "\uFFFD")
		d.Stage(&run.ToolEnded{CallRef: ref, Outcome: run.Errored, Error: firstLine(text), ErrorKind: "invalid_request",
			Summary: firstLine(text), Result: run.Result{Text: "Error: " + text}})
		return nil
	}
	if err := d.Commit(ctx, store.Flushed, intent...); err != nil {
		return err
	}
	began := time.Now()
	var result tool.Result
	var err error
	if b.Briefs != nil {
		result, err = d.subagents.delegate(ctx, call, b, step == nil || step.Covered())
	} else {
		env := d.env(ctx, call)
		env.KeepsSlowCommands = d.Run.Kind == run.AgentLoop
		result = d.runGuarded(ctx, call, b, env, verdict.NeedsCheckpoint())
	}
	end := ended(ref, d.mask(ctx, result, b), began)
	if step != nil {
		d.endStep(ctx, step)
	}
	if err != nil {
		return err
	}
	d.Stage(end)
	if result.RefreshTools {
		d.catalog.changed = true
	}
	return nil
}

func (d *dispatcher) env(ctx context.Context, call *run.Call) *tool.Env {
	return &tool.Env{
		CallID:    call.ID,
		Files:     d.files,
		Folder:    d.Task.Folder(),
		Posture:   d.posture(),
		Seen:      d.state.Seen,
		Approved:  d.approvedPreview(call.ID),
		Sandbox:   d.watchedSandbox,
		Timeout:   d.commandTimeout(),
		MaxOutput: d.Config.MaxOutputBytes,
		Record:    d.StageLive,
		Secrets:   d.Sandbox.Secrets(),
		SaveBlob: func(data []byte) (string, error) {
			return d.Checkpoints.SaveBlob(context.WithoutCancel(ctx), journal.Location(d.Task, d.Run), data)
		},
		Artifact: func(ctx context.Context, id string) (string, error) {
			return d.Journal.ArtifactText(ctx, d.Run, id)
		},
	}
}

func ended(ref run.CallRef, result tool.Result, began time.Time) *run.ToolEnded {
	end := &run.ToolEnded{
		CallRef:    ref,
		Outcome:    result.Outcome,
		DurationMS: time.Since(began).Milliseconds(),
		Summary:    result.Summary,
		ErrorKind:  result.ErrorKind,
		Refusals:   result.Refusals,
		Result:     result.Result,
		MCPCall:    result.MCP,
	}
	if result.Outcome != run.Succeeded {
		end.Error = cmp.Or(result.Summary, firstLine(result.Text))
	}
	return end
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return run.Clip(line, errorBytes)
}

func (d *dispatcher) closeInterrupted(context.Context) error {
	const why = "interrupted; it may have taken effect"
	d.Stage(&run.ToolEnded{CallRef: d.ref(d.state.InterruptedCall()), Outcome: run.Errored, Summary: why, Error: why,
		ErrorKind: run.OutcomeUnknown, Result: run.Result{Text: run.UnknownText}})
	return nil
}

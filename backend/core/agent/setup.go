package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"hecate/backend/core/folder"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/core/tool"
	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
	"hecate/backend/sandbox"
)

const (
	setupTimeout = 10 * time.Minute
	setupRemedy  = "Resuming makes a fresh copy, and runs the command that is saved by then."
)

func (p *provisioner) setupRef() run.CallRef {
	return run.CallRef{CallID: run.SetupKind + "_" + p.Run.ID, Tool: "shell_exec", Kind: run.SetupKind}
}

// setUp runs the folder's set-up command in a copy that is not ready yet. It is
// no call of the model's, and never enters the conversation.
func (p *provisioner) setUp(ctx context.Context, choices folder.FolderChoices) error {
	ref := p.setupRef()
	arguments, _ := json.Marshal(map[string]string{"command": choices.SetupCommand}) // strings always encode
	b := bind(p.Tools, llm.ToolCall{ID: ref.CallID, Name: ref.Tool, Arguments: arguments})
	if b.mistake != nil {
		return fault.New(fault.StepFailed, "The folder's set-up command cannot run: %w.", b.mistake).
			Try("Correct it in the folder's settings, then resume.")
	}
	err := p.Commit(ctx, store.Flushed, &run.ToolInvoked{CallRef: ref, Caption: b.Caption},
		&run.ToolStarted{CallRef: ref})
	if err != nil {
		return err
	}
	began := time.Now()
	result := b.Run(ctx, &tool.Env{
		CallID:    ref.CallID,
		Files:     p.files,
		Posture:   p.posture(),
		MaxOutput: p.Config.MaxOutputBytes,
		Record:    p.StageLive,
		Sandbox:   func(ctx context.Context) (*sandbox.Box, error) { return p.Sandbox.Open(ctx, p.files.Path()) },
		Timeout:   cmp.Or(time.Duration(choices.SetupTimeoutMS)*time.Millisecond, setupTimeout),
	})
	// What a process that it left behind wrote later would pass for the agent's work.
	p.Sandbox.End()
	result = p.mask(ctx, result, b)
	ended := &run.ToolEnded{CallRef: ref, Outcome: result.Outcome, DurationMS: time.Since(began).Milliseconds(),
		Summary: result.Summary, ErrorKind: result.ErrorKind, Refusals: result.Refusals}
	if result.Outcome == run.Succeeded {
		p.StageLive(ended)
		return nil
	}
	ended.Error = cmp.Or(result.Summary, firstLine(result.Text))
	p.StageLive(ended)
	remedy := "Read its output, and correct or remove it in the folder's settings."
	if result.Outcome == run.TimedOut {
		remedy = "Raise its time limit in the folder's settings."
	} else if len(result.Refusals) > 0 {
		remedy = "The sandbox refused it " + run.Clip(
			result.Refusals[0].Target,
			80,
		) + ". Grant that, or change the command in the folder's settings."
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return fault.New(fault.StepFailed, "The folder's set-up command did not succeed (%s), so the task was not started.",
		strings.TrimSuffix(ended.Error, ".")).Try("%s %s", remedy, setupRemedy)
}

// setupInterrupted ends a run that finds its own set-up begun and its workspace not ready.
func (p *provisioner) setupInterrupted(ended bool) error {
	if !ended {
		const why = "interrupted; it may have taken effect"
		p.StageLive(&run.ToolEnded{
			CallRef:   p.setupRef(),
			Outcome:   run.Errored,
			Summary:   why,
			Error:     why,
			ErrorKind: run.OutcomeUnknown,
		})
	}
	return fault.New(fault.StepFailed,
		"Hecate was interrupted during the folder's set-up command, and does not run it twice in one copy.").
		Try(setupRemedy)
}

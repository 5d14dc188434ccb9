package engine

import (
	"context"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/platform/config"
	"hecate/backend/platform/fault"
)

// Cause says what asked for a run.
type Cause struct {
	RequestID, TraceID, SpanID string
	ScheduleID, OccurrenceID   string
	// QuotaWaits and AutoHandover mark a run that follows a usage limit unasked. They are as in run.Origin.
	QuotaWaits   int
	AutoHandover bool
}

// Overrides are what may change when a conversation goes on.
type Overrides struct {
	Budget int64 `json:"budget_micros_usd,omitempty" doc:"A new, higher ceiling for the task."`
	run.Choice
}

// CheckPrompt refuses one that is empty or too long.
func CheckPrompt(prompt string) error {
	if strings.TrimSpace(prompt) == "" {
		return fault.New(fault.Invalid, "The prompt is empty.").Try("Say what you want done.")
	}
	return config.CheckPromptLength("prompt", prompt)
}

// Start begins a run of the task from nothing. Retrying is the same thing.
func (e *Engine) Start(ctx context.Context, taskID string, cause Cause) (run.Run, error) {
	task, err := e.store.Task(ctx, taskID)
	if err != nil {
		return run.Run{}, err
	}
	if remedy := task.Traits().RestartRemedy; remedy != "" {
		return run.Run{}, fault.New(fault.Conflict,
			"This task is part of a %s, so it cannot start again from nothing.", task.OriginKind).
			Try("%s", remedy)
	}
	return e.Admit(ctx, Request{Task: task, Cause: cause})
}

// Resume goes on from where a run ended.
func (e *Engine) Resume(
	ctx context.Context,
	from run.Run,
	reason string,
	terms Overrides,
	cause Cause,
) (run.Run, error) {
	return e.admitAfter(ctx, from, Request{Cause: cause, Reason: reason, Overrides: terms})
}

// Continue goes on from where a run ended, with a new prompt.
func (e *Engine) Continue(
	ctx context.Context,
	from run.Run,
	prompt string,
	terms Overrides,
	cause Cause,
) (run.Run, error) {
	if err := CheckPrompt(prompt); err != nil {
		return run.Run{}, err
	}
	if !from.Kind.HasConversation() {
		return run.Run{}, fault.New(fault.Invalid, "A %s task has no conversation to continue.", from.Kind).
			Try("Retry it, or create a new task.")
	}
	prompt, err := e.maskQuotes(ctx, from, prompt)
	if err != nil {
		return run.Run{}, err
	}
	return e.admitAfter(ctx, from,
		Request{Cause: cause, Reason: "continue", Prompt: &run.Prompted{Text: prompt}, Overrides: terms})
}

// maskQuotes takes the workspace's secrets out of the lines that a prompt quotes, as a comment on a diff does.
// The user's own words stay as they are.
func (e *Engine) maskQuotes(ctx context.Context, from run.Run, prompt string) (string, error) {
	isQuote := func(line string) bool { return strings.HasPrefix(line, "> ") }
	lines := slices.Collect(strings.Lines(prompt))
	if !slices.ContainsFunc(lines, isQuote) {
		return prompt, nil
	}
	task, err := e.store.Task(ctx, from.TaskID)
	if err != nil {
		return "", err
	}
	secrets := e.parts.Sandboxes.TaskSecrets(task, from.WorkspacePath)
	for i, line := range lines {
		if isQuote(line) {
			lines[i] = secrets.MaskClipped(line)
		}
	}
	return strings.Join(lines, ""), nil
}

// Branch makes one of a run's model calls again, and goes on from there.
func (e *Engine) Branch(ctx context.Context, from run.Run, index int, reason string, cause Cause) (run.Run, error) {
	if index < 1 || index > from.ModelCallCount {
		return run.Run{}, from.NoSuchCall(index)
	}
	return e.admitAfter(ctx, from, Request{Cause: cause, Reason: reason, Index: index})
}

// Check runs the task's check command on a run's files as they are now. It is a run of its own, which calls no model.
func (e *Engine) Check(ctx context.Context, of run.Run, cause Cause) (run.Run, error) {
	h, err := e.parts.Journal.History(ctx, of)
	switch {
	case err != nil:
		return run.Run{}, err
	case h.Task.CheckCommand == "":
		return run.Run{}, fault.New(fault.Invalid, "This task has no check command.").
			Try("Add one from the task's menu, or with `hecate tasks check --set`. A chat has it in its settings.")
	case !h.Task.Posture(nil, nil).Writable():
		return run.Run{}, fault.New(fault.Conflict, "A check cannot run in plan mode, or with tools off.").
			Try("Change that first.")
	}
	return e.Admit(ctx, Request{Task: h.Task, Cause: cause, From: new(h.Latest()), Reason: "check", CheckOnly: true})
}

func (e *Engine) admitAfter(ctx context.Context, from run.Run, request Request) (run.Run, error) {
	task, err := e.store.Task(ctx, from.TaskID)
	if err != nil {
		return run.Run{}, err
	}
	request.Task, request.From = task, &from
	return e.Admit(ctx, request)
}

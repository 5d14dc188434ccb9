// Package agent executes runs. Its loop is: fold the journal, choose the next
// action from the fold alone, act, append. A fresh start, a resume after an
// approval and recovery from a crash are therefore the same thing, and no call
// whose intent is in the journal is ever dispatched a second time.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"hecate/backend/core/folder"
	"hecate/backend/core/journal"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/sandboxes"
	"hecate/backend/core/store"
	"hecate/backend/core/tool"
	"hecate/backend/files/checkpoint"
	"hecate/backend/model/gateway"
	"hecate/backend/platform/config"
	"hecate/backend/platform/fault"
)

// Agent holds what all runs share. Every field is needed.
type Agent struct {
	Store         *store.Store
	Gateway       *gateway.Gateway
	Config        *config.Config
	Journal       *journal.Reader
	Folders       *folder.Folders
	Copies        *folder.Copies
	Checkpoints   *checkpoint.Store
	Sandboxes     *sandboxes.Sandboxes
	Tools         []tool.Tool
	ToolProviders []tool.Provider
	Prompts       PromptSource
}

// A PromptSource has a say in what the system prompts of some tasks hold.
type PromptSource interface {
	// Layers gives what it adds.
	Layers(context.Context, run.Task) ([]run.Layer, error)
	// Withheld gives the paths of the guidance and the skills that it keeps out.
	Withheld(context.Context, run.Task) ([]string, error)
}

// loop chooses an attempt's next action, and hands it to the part whose job it is.
type loop struct {
	*execution
	workspace *provisioner
	prompt    *prompter
	catalog   *catalog
	model     *modelCaller
	calls     *dispatcher
	checker   *checker
	hooks     *hookRunner
	began     time.Time
	prepared  bool
}

// errParked ends an attempt whose run is waiting for an approval, or has ended.
var errParked = errors.New("parked")

// Execute takes a queued run as far as it can go: to its end, to an approval,
// or until ctx is cancelled. An error means that the run is in none of those states.
func (a *Agent) Execute(ctx context.Context, attempt Attempt) error {
	l := a.newLoop(attempt)
	defer l.close()
	err := a.Store.Replay(ctx, l.Run, 0, func(entry run.Entry) {
		l.state.Apply(entry)
		l.model.outage.Apply(entry)
	})
	if err == nil {
		err = l.Commit(ctx, store.Buffered, &run.Started{ResumeFrom: l.Run.ParentID})
	}
	if open := l.state.OpenCalls(); len(open) > 0 && l.Run.Kind == run.AgentLoop {
		l.calls.inherited = open[0]
	}
	for err == nil {
		if err = ctx.Err(); err == nil {
			err = l.act(ctx, choose(l.state, l.Task, l.progress()))
		}
	}
	switch {
	case errors.Is(err, errParked):
		return nil
	case ctx.Err() == nil && !errors.Is(err, run.ErrStopping):
		if err = l.fail(ctx, fault.Of(err)); err == nil {
			return nil
		}
	}
	return l.flushAfter(err)
}

// flushAfter stores what is staged, even after a stop or a failure, and returns outcome if that works.
func (l *loop) flushAfter(outcome error) error {
	if err := l.Commit(l.Worker.Lifetime(), store.Flushed); err != nil {
		return err
	}
	return outcome
}

func (a *Agent) newLoop(attempt Attempt) *loop {
	writer := journal.NewWriter(a.Store, a.Checkpoints, attempt.Task, attempt.Run)
	e := &execution{Agent: a, Attempt: attempt, Writer: writer, state: &writer.State}
	tools := &catalog{execution: e, tools: a.Tools}
	model := &modelCaller{execution: e, catalog: tools}
	prompt := &prompter{execution: e, window: model.nextWindow}
	calls := &dispatcher{execution: e, catalog: tools, prompt: prompt, subagents: &delegator{e, tools, prompt}}
	return &loop{
		execution: e,
		workspace: &provisioner{e},
		prompt:    prompt,
		catalog:   tools,
		model:     model,
		calls:     calls,
		checker:   &checker{execution: e, calls: calls},
		hooks:     &hookRunner{execution: e, calls: calls},
		began:     time.Now(),
	}
}

func (l *loop) close() {
	l.StopTimer()
	l.catalog.close()
	l.Sandbox.EndForHooks()
	if l.files != nil {
		_ = l.files.Close() // it was open for reading
	}
}

func (l *loop) progress() progress {
	return progress{
		planModeChanged: (l.Task.ApprovalMode == policy.ModePlan) != (l.Access.Task().ApprovalMode == policy.ModePlan),
		prepared:        l.prepared,
		checkOnly:       l.Run.CheckOnly,
		toolsLoaded:     l.catalog.loaded,
		hooksLoaded:     l.hooks.loaded,
		hookDue:         l.hooks.next() != nil,
		promptRead:      l.prompt.promptRead,
		spent:           l.spent(),
		maxModelCalls:   l.maxModelCalls(),
		providerDown:    !l.model.outage.RetryAt.IsZero(),
		needsMoney:      l.model.wanted > 0,
	}
}

func (l *loop) act(ctx context.Context, next action) error {
	switch next {
	case recordInterruptedStep:
		l.StageInterruptedStep(ctx)
		return nil
	case closeInterruptedCall:
		return l.calls.closeInterrupted(ctx)
	case closeInterruptedAside:
		return l.closeInterruptedAside()
	case chargeLostRequest:
		return l.model.chargeLostRequest(ctx)
	case requeue:
		return l.requeue(ctx)
	case prepare:
		return l.prepare(ctx)
	case makeOwnCall:
		return l.direct(ctx)
	case runCheck:
		return l.checker.check(ctx)
	case finish:
		return l.finish(ctx)
	case stopAtCeiling:
		return fault.New(fault.CostCeiling, "The agent loop hit its per-task cost ceiling: %s spent of %s.",
			run.Dollars(l.spent()), run.Dollars(l.Task.Budget)).Try("Raise the ceiling and resume.")
	case loadTools:
		return l.catalog.load(ctx, l.prompt.skills)
	case loadHooks:
		return l.hooks.load(ctx)
	case haltForHook:
		return l.hooks.halt()
	case runHook:
		return l.hooks.runNext(ctx, l.hooks.next)
	case readPrompt:
		return l.prompt.readPrompt(ctx)
	case runNextCall:
		return l.calls.advanceBundle(ctx)
	case deliverMessage:
		return l.deliver(ctx)
	case judgeAnswer:
		return l.judgeAnswer(ctx)
	case stopRepeating:
		return l.stopRepeating(ctx)
	case stopAtCallLimit:
		return fault.New(fault.CallCeiling,
			"The agent loop reached the maximum of %d model calls without a final answer.",
			l.maxModelCalls()).
			Try("Resume to give it as many again, or narrow the prompt.")
	case waitForProvider:
		return l.model.awaitProvider(ctx)
	case waitForMoney:
		return l.model.awaitMoney(ctx)
	case listenAndCallModel:
		return l.listenAndCallModel(ctx)
	case callModel:
		return l.model.callModel(ctx)
	}
	return fmt.Errorf("the loop has no action %q", next)
}

// requeue ends an attempt whose task has entered or left plan mode.
// The next has the tools, the lease and the sandbox for that.
func (l *loop) requeue(ctx context.Context) error {
	return parked(l.Commit(ctx, store.Buffered, &run.Queued{Resume: true}))
}

func (l *loop) stopRepeating(context.Context) error {
	last := l.state.Messages[len(l.state.Messages)-1]
	return fault.New(fault.Repeating, "The model made the same failing call to %.80s %d times in a row, "+
		"so Hecate stopped it. The last result was: %s",
		l.state.Bundle[0].Name, l.state.Repeats, firstLine(last.Content)).
		Try("Tell it what to do instead, or choose another model.")
}

func (l *loop) maxModelCalls() int { return cmp.Or(l.Task.MaxModelCalls, l.Config.ModelCalls) }

const answerSummaryBytes = 200

func (l *loop) judgeAnswer(ctx context.Context) error {
	answer := l.state.Answer
	if reply := l.checkAnswer(answer); reply != nil {
		return l.correct(answer.From, reply)
	}
	switch {
	case answer.AcceptedBy != "" && l.state.CheckState.Failed(l.Task.CheckCommand):
		return l.nudge(l.state.CheckState.Last.FailurePrompt())
	case answer.AcceptedBy != "":
		return l.nudge("Go on with the task, if any of it is left.")
	case l.hooks.nextForAnswer() != nil:
		return l.hooks.runNext(ctx, l.hooks.nextForAnswer)
	case l.checker.unchecked() && l.posture().AsksForConsent():
		return l.awaitConsent(ctx)
	case l.checker.unchecked():
		return l.checker.check(ctx)
	}
	summary := run.Clip(strings.TrimSpace(answer.Text), answerSummaryBytes)
	return l.accept(ctx, &run.FinalAnswer{Index: answer.From.Index, Summary: summary})
}

// prepare gets the workspace and the system prompt ready, unless the journal says that they are.
func (l *loop) prepare(ctx context.Context) error {
	if err := l.checkStored(); err != nil {
		return err
	}
	if err := l.workspace.open(ctx); err != nil {
		return err
	}
	l.prepared = true
	if l.Task.ReportOnly() && !l.state.WorkflowRecorded {
		l.Stage(&run.WorkflowStarted{Mode: l.Run.WorkflowMode, Version: l.Run.WorkflowVersion})
	}
	return l.prompt.prepare(ctx)
}

// checkStored refuses values that no request could have stored.
func (l *loop) checkStored() error {
	if err := run.CheckWorkflow(l.Run.WorkflowMode, l.Run.WorkflowVersion); err != nil {
		return err
	}
	if l.Run.WorkflowMode != l.Task.WorkflowMode || l.Run.WorkflowVersion != l.Task.WorkflowVersion {
		return fault.New(fault.Invalid, "The run and its task name different workflows.").Try("Create the task again.")
	}
	return nil
}

// closeInterruptedAside closes a check or a hook that a crash cut off. A check gave no verdict, so it runs again.
func (l *loop) closeInterruptedAside() error {
	const why = "interrupted"
	call := l.state.InterruptedAside()
	l.Stage(&run.ToolEnded{CallRef: run.CallRef{CallID: call.ID, Tool: call.Name, Kind: l.state.AsideKind},
		Outcome: run.Errored, Summary: why, Error: why, ErrorKind: run.OutcomeUnknown})
	return nil
}

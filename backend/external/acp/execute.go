package acp

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"hecate/backend/core/agent"
	"hecate/backend/core/meter"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/platform/fault"
)

// CheckStart refuses an agent that is not installed, or that could not be held to the task's limits.
func (a *Adapters) CheckStart(ctx context.Context, task run.Task, choice run.Choice) error {
	if err := a.Check(ctx, task.AgentID); err != nil {
		return err
	}
	g, err := a.Agent(task.AgentID)
	if err != nil {
		return err
	}
	switch {
	case !task.Posture(nil, nil).Writable() && !a.Safety(g).Confined:
		return fault.New(fault.Invalid,
			"%s runs outside the sandbox, so Hecate cannot keep it from changing files.", g.Name).
			Try("Choose ask mode, or confine it in Settings, under External agents.")
	case !choice.Named() && (task.Budget > 0 || task.MaxModelCalls > 0):
		return fault.New(fault.Invalid, "%s cannot take a ceiling with its own sign-in, since Hecate does not see "+
			"its model calls.", g.Name).Try("Choose one of your providers' models for it, or leave the ceiling out.")
	}
	_, err = a.routeOf(ctx, g, choice)
	return err
}

// OpeningFacts asks what our own agent's start would, and for consent to having no sandbox too, because an
// agent's own commands cannot be made to wait for it.
func (a *Adapters) OpeningFacts(task run.Task, origin run.Origin, posture policy.Posture) ([]run.Fact, error) {
	if posture.NeedsConsent {
		return agent.ConsentFacts(task, origin.WorkspacePath, posture), nil
	}
	return a.runner.OpeningFacts(task, origin, posture)
}

// errReplanned ends a turn whose task has entered or left plan mode, which takes another sandbox.
var errReplanned = errors.New("the mode has changed")

// Execute takes a queued run to its end, or queues it again. An error means that it has done neither.
func (a *Adapters) Execute(ctx context.Context, attempt agent.Attempt) error {
	task, r := attempt.Task, attempt.Run
	if err := a.CheckStart(ctx, task, r.Choice); err != nil { // the settings may have changed since it was queued
		return err
	}
	c := Conversation{ID: task.SessionID(), AgentID: task.AgentID, Folder: r.WorkspacePath, Origin: task.Folder(),
		InPlace: task.InPlace(), Choice: r.Choice, Options: task.AgentOptions, Servers: task.MCPServers,
		Lasting: task.Traits().SharesHistory}
	began := time.Now()
	if err := a.begin(ctx, attempt); err != nil {
		return err
	}
	t, err := a.work(ctx, attempt, c)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, errReplanned):
		a.End(c.ID)
		attempt.Sandbox.End()
		return t.write(store.Buffered, &run.Queued{Resume: true})
	case err != nil:
		return err
	}
	attempt.Sandbox.Release()
	if r, err = a.store.Run(ctx, r.ID); err != nil {
		return err
	}
	var end run.Fact = &run.Finished{FinalStatus: run.Completed, ModelCallCount: r.ModelCallCount, Cost: r.Cost,
		Planned: task.ProposesPlan(), DurationMS: time.Since(began).Milliseconds()}
	switch {
	case t.stop == sdk.StopReasonCancelled && t.rejected:
		end = &run.Cancelled{Reason: run.RejectedReason, By: byOperator}
	case t.stop == sdk.StopReasonCancelled:
		end = &run.Cancelled{Reason: "the agent stopped by itself", By: "agent"}
	case t.stop == sdk.StopReasonRefusal:
		return failure(AgentFailed, "%s refused to go on.", t.link.agent.Name).Try("Put the request another way.")
	case t.stop == sdk.StopReasonMaxTurnRequests:
		return failure(AgentFailed, "%s reached its own limit of steps for one turn.", t.link.agent.Name).
			Try("Resume to let it go on.")
	}
	return t.write(store.Flushed, end)
}

func (a *Adapters) begin(ctx context.Context, attempt agent.Attempt) error {
	r := attempt.Run
	if r.ParentID == "" && r.Number > 1 && r.StartedAt.IsZero() { // a retry starts from nothing
		if err := a.Reset(ctx, attempt.Task.SessionID()); err != nil {
			return err
		}
	}
	if err := a.newJournal(attempt).Commit(ctx, store.Buffered, &run.Started{ResumeFrom: r.ParentID}); err != nil {
		return err
	}
	return a.runner.OpenWorkspace(ctx, attempt)
}

var unfinished = []sdk.StopReason{sdk.StopReasonCancelled, sdk.StopReasonRefusal, sdk.StopReasonMaxTurnRequests}

// work prompts the agent until it has nothing more to be told: of access that it was given, or of a check that
// failed. It gives the last turn.
func (a *Adapters) work(ctx context.Context, attempt agent.Attempt, c Conversation) (t *turn, err error) {
	p, err := a.plan(ctx, c)
	if err != nil {
		return nil, err
	}
	p.task = &attempt.Task
	a.endOther(c)
	s, done, err := a.use(ctx, c)
	if err != nil {
		return nil, err
	}
	defer done()
	var calls *meter.Meter
	if p.metered() {
		online := func() bool { return attempt.Access.Posture().Online() }
		calls = meter.New(a.store, a.runner.Gateway, attempt.Task, attempt.Run, p.route, online)
		defer calls.Close()
	}
	for granted, again := "", true; again; {
		t = a.newTurn(ctx, attempt, calls)
		if err := t.run(ctx, s, p, granted); err != nil || slices.Contains(unfinished, t.stop) {
			return t, err
		}
		granted = strings.Join(t.granted, ", and ")
		if granted != "" {
			continue
		}
		again, err = a.runner.Verify(ctx, attempt)
		if !again && t.final != nil && ctx.Err() == nil {
			if err := t.write(store.Buffered, t.final); err != nil {
				return t, err
			}
		}
		if err != nil {
			return t, err
		}
	}
	return t, nil
}

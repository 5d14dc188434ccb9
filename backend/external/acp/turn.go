package acp

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"hecate/backend/core/agent"
	"hecate/backend/core/journal"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/files/checkpoint"
	"hecate/backend/platform/fault"
)

// turn is one prompt, from the journal's side.
type turn struct {
	agent.Attempt
	*Adapters
	Conversation Conversation
	// stopped ends when the run is stopped, and so bounds the wait for room on the disk.
	stopped context.Context
	link    *link
	// asking ends when no request may wait any longer.
	asking     context.Context
	stopAsking context.CancelFunc
	handlers   sync.WaitGroup
	silence    *time.Timer
	broken     chan error // the journal's first refusal

	turnMu    sync.Mutex
	journal   *journal.Writer
	ended     bool
	spoke     bool // the agent has shown that it took the prompt up
	rejected  bool // the last answer that it got was a no
	open      int  // approvals
	reply     reply
	calls     []*toolCall
	terminals map[string]*terminal
	step      *checkpoint.Step // nil while only approvals are under way
	staged    staging
}

// CheckStart refuses an agent that is unknown or not installed.
func (a *Adapters) CheckStart(ctx context.Context, task run.Task, _ run.Choice) error {
	return a.Check(ctx, task.AgentID)
}

// OpeningFacts queues the run, since the agent asks for itself. Only consent to having no sandbox comes
// first, because an agent's own commands cannot be made to wait for it.
func (a *Adapters) OpeningFacts(task run.Task, origin run.Origin, posture policy.Posture) ([]run.Fact, error) {
	if posture.NeedsConsent {
		return agent.ConsentFacts(task, origin.WorkspacePath, posture), nil
	}
	return []run.Fact{&run.Queued{Resume: origin.ParentID != ""}}, nil
}

// Execute takes a queued run to its end. An error means that the run has not ended.
func (a *Adapters) Execute(ctx context.Context, attempt agent.Attempt) error {
	task, r := attempt.Task, attempt.Run
	conversation := Conversation{ID: task.SessionID(), AgentID: task.AgentID, Folder: r.WorkspacePath,
		Options: task.AgentOptions, Servers: task.MCPServers, Lasting: task.Traits().SharesHistory}
	t := &turn{Attempt: attempt, Adapters: a, Conversation: conversation, stopped: ctx,
		journal: journal.NewWriter(a.store, a.runner.Checkpoints, task, r),
		broken:  make(chan error, 1), terminals: map[string]*terminal{}, silence: time.NewTimer(a.Limits.Silence)}
	t.asking, t.stopAsking = context.WithCancel(context.Background())
	defer t.stopAsking()
	began := time.Now()
	prompts, err := t.begin(ctx)
	if err != nil {
		return err
	}
	s, done, err := a.use(ctx, t.Conversation)
	if err != nil {
		return err
	}
	defer done()
	stop, err := t.runPrompt(ctx, s, prompts)
	done()
	if err == nil {
		err = t.quotaInAnswer()
	}
	if err == nil && ctx.Err() == nil && !slices.Contains(unfinished, stop) {
		err = a.runner.Verify(ctx, attempt)
	}
	t.Sandbox.End()
	t.Sandbox.ReleaseWorkspace()
	var end run.Fact = &run.Finished{FinalStatus: run.Completed, ModelCallCount: t.reply.index,
		Cost: t.journal.State.Cost, DurationMS: time.Since(began).Milliseconds()}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return err
	case stop == sdk.StopReasonCancelled && t.rejected:
		end = &run.Cancelled{Reason: run.RejectedReason, By: byOperator}
	case stop == sdk.StopReasonCancelled:
		end = &run.Cancelled{Reason: "the agent stopped by itself", By: "agent"}
	case stop == sdk.StopReasonRefusal:
		return failure(AgentFailed, "%s refused to go on.", t.link.agent.Name).Try("Put the request another way.")
	case stop == sdk.StopReasonMaxTurnRequests:
		return failure(AgentFailed, "%s reached its own limit of steps for one turn.", t.link.agent.Name).
			Try("Resume to let it go on.")
	}
	return t.write(store.Flushed, end)
}

var unfinished = []sdk.StopReason{sdk.StopReasonCancelled, sdk.StopReasonRefusal, sdk.StopReasonMaxTurnRequests}

// begin starts the run, and gives the messages that the agent has yet to take up.
func (t *turn) begin(ctx context.Context) (prompts []*run.Prompted, err error) {
	err = t.store.Replay(ctx, t.Run, 0, func(entry run.Entry) {
		t.journal.State.Apply(entry)
		switch f := entry.Fact.(type) {
		case *run.TextComplete, *run.ToolInvoked, *run.Finished:
			prompts = nil
		case *run.Prompted:
			if !f.Runtime {
				prompts = slices.DeleteFunc(prompts, isInstruction)
			}
			prompts = append(prompts, f)
		}
	})
	if err != nil {
		return nil, err
	}
	if t.Run.ParentID == "" && t.Run.Number > 1 { // a retry starts from nothing
		if err := t.Reset(ctx, t.Conversation.ID); err != nil {
			return nil, err
		}
	}
	if err := t.write(store.Buffered, &run.Started{ResumeFrom: t.Run.ParentID}); err != nil {
		return nil, err
	}
	if t.journal.State.Workspace != t.Run.WorkspacePath {
		if err := t.runner.SetUp(ctx, t.Attempt); err != nil {
			return nil, err
		}
	}
	facts := []run.Fact{&run.WorkspaceReady{Path: t.Run.WorkspacePath}}
	if !slices.ContainsFunc(prompts, isInstruction) {
		nudge := &run.Prompted{Runtime: true, Text: goOn}
		facts, prompts = append(facts, nudge), append(prompts, nudge)
	}
	if err := t.write(store.Buffered, facts...); err != nil {
		return nil, err
	}
	t.think() // an agent can take seconds to start
	return prompts, nil
}

const goOn = "Go on with the task, if any of it is left. Check what has been done before you repeat a step."

func fromUser(p *run.Prompted) bool { return !p.Runtime }

// isInstruction tells a message that sets the agent to work from one that only informs it.
func isInstruction(p *run.Prompted) bool { return fromUser(p) || p.Text == goOn }

// runPrompt sends the prompt once, and records all that follows from it.
func (t *turn) runPrompt(ctx context.Context, s *session, prompts []*run.Prompted) (stop sdk.StopReason, err error) {
	s.refresh(t.Conversation)
	if t.link, err = s.connect(ctx, t.Conversation, t.notice); err != nil {
		return "", err
	}
	t.link.secrets.Store(t.Sandbox.LoadSecrets())
	before := s.state()
	defer t.unstage()
	blocks, err := t.compose(ctx, prompts, !before.Prompted)
	if err == nil {
		err = s.change(func(r *AgentSession) { r.Prompted = true })
	}
	if err != nil {
		return "", err
	}
	t.turnMu.Lock()
	t.reply.model, t.reply.spent = before.model(), before.Cost
	t.announce()
	t.openStep()
	early, notices := s.attach(t.link, t)
	for _, text := range notices {
		t.note(&run.Noticed{Text: text})
	}
	for _, n := range early {
		t.applyTurnUpdate(n.Update)
	}
	t.spoke = false
	t.turnMu.Unlock()

	response, sent, err := t.prompt(ctx, sdk.PromptRequest{SessionId: sdk.SessionId(before.NativeID), Prompt: blocks})
	_, refused := errors.AsType[refusal](err)
	if ctx.Err() != nil || (err != nil && !refused) || fault.Is(err, AuthRequired) {
		s.drop() // after a sign-in, only a new process has the login
	}
	t.closeOpenWork(response, err != nil || response.StopReason == sdk.StopReasonCancelled)
	// A session that was closed meanwhile keeps the record that it had, which errs on the safe side.
	_ = s.change(func(r *AgentSession) {
		r.Prompted, r.Cost = before.Prompted || t.spoke || (sent && !refused), cmp.Or(deref(t.reply.total), r.Cost)
	})
	select {
	case unsaved := <-t.broken:
		if err == nil {
			err = unsaved
		}
	default:
	}
	return response.StopReason, err
}

// prompt returns when the agent has, or has been given long enough to after a cancel.
func (t *turn) prompt(ctx context.Context, request sdk.PromptRequest) (_ sdk.PromptResponse, sent bool, err error) {
	var response sdk.PromptResponse
	select {
	case err = <-t.broken:
		return response, false, err
	default:
		if ctx.Err() != nil {
			return response, false, ctx.Err()
		}
	}
	deadline, kill := context.WithCancel(context.Background())
	defer kill()
	var outcome error
	returned, native := make(chan struct{}), request.SessionId
	go func() {
		defer close(returned)
		response, outcome = call[sdk.PromptResponse](deadline, t.link, sdk.AgentMethodSessionPrompt, request)
	}()
	t.noteActivity()
	select {
	case <-returned:
		return response, true, outcome
	case <-ctx.Done():
		err = ctx.Err()
	case err = <-t.broken:
	case <-t.silence.C:
		silence := strings.Replace(t.Limits.Silence.String(), "m0s", " minutes", 1)
		err = failure(AgentFailed, "%s was silent for %s, so it was ended.", t.link.agent.Name, silence).
			Try("Check its work so far, then resume.")
	}
	defer time.AfterFunc(t.Limits.Cancel, kill).Stop()
	// If the agent does not read this, the deadline frees the write.
	_ = t.link.conn.SendNotification(deadline, sdk.AgentMethodSessionCancel, sdk.CancelNotification{SessionId: native})
	t.stopAsking()
	<-returned
	if deadline.Err() != nil && ctx.Err() != nil {
		t.notice(t.link.agent.Name + " did not stop when it was asked to, so it was ended. " +
			"It starts again with your next message.")
	}
	return response, true, err
}

// closeOpenWork closes whatever the agent left open.
func (t *turn) closeOpenWork(response sdk.PromptResponse, cut bool) {
	t.link.turn.CompareAndSwap(t, nil)
	t.turnMu.Lock()
	t.ended = true
	t.turnMu.Unlock()
	t.stopAsking()
	t.handlers.Wait()
	t.turnMu.Lock()
	defer t.turnMu.Unlock()
	t.silence.Stop()
	for _, c := range t.calls {
		if cut && !c.ended {
			t.finish(c, run.Stopped, "")
		}
	}
	if t.step == nil && t.journal.State.CheckpointState.BackgroundTree != "" {
		t.journal.StageBackgroundChanges(t.stopped)
		t.note()
	}
	t.endStep(nil, false)
	t.answer(response, cut)
}

// admitRequest admits a request of the agent's, which must then call handlers.Done.
func (t *turn) admitRequest() bool {
	t.turnMu.Lock()
	defer t.turnMu.Unlock()
	if !t.ended {
		t.spoke = true
		t.handlers.Add(1)
	}
	return !t.ended
}

// noteActivity starts the agent's allowance of silence afresh.
func (t *turn) noteActivity() {
	t.turnMu.Lock()
	defer t.turnMu.Unlock()
	t.resetSilenceTimer()
}

func (t *turn) resetSilenceTimer() {
	t.silence.Stop()
	if t.open == 0 && !t.ended {
		t.silence.Reset(t.Limits.Silence)
	}
}

func (t *turn) notice(text string) {
	t.turnMu.Lock()
	defer t.turnMu.Unlock()
	t.note(&run.Noticed{Text: text})
}

// write waits while the disk is full, and the agent, whose messages are not read meanwhile, waits with it.
func (t *turn) write(durability store.Durability, facts ...run.Fact) error {
	return t.journal.Commit(t.stopped, durability, facts...)
}

// note needs turnMu. An agent must not go on where nothing records it, so a failure ends the turn.
func (t *turn) note(facts ...run.Fact) { t.abortOn(t.write(store.Buffered, facts...)) }

func (t *turn) abortOn(err error) {
	if err != nil {
		select {
		case t.broken <- err:
		default:
		}
	}
}

// openStep opens a step, if none is open: what changes from now on is the agent's doing.
func (t *turn) openStep() {
	if t.step != nil {
		return
	}
	t.step = t.journal.BeginStep(context.Background(), "", nil)
	t.abortOn(t.write(store.Flushed, t.journal.StepIntent(t.step)...))
}

// endStep ends the open step, and lays its changes to a call if there is one to take them.
func (t *turn) endStep(by *toolCall, goesOn bool) {
	if t.step == nil {
		return
	}
	changed := t.step.End(context.Background(), goesOn)
	t.step = nil
	if by != nil && changed.ID != "" && !by.recorded {
		changed.CallID, by.recorded = by.ref.CallID, true
	}
	t.journal.StageChanges(changed)
	t.note()
}

// updateStep keeps a step open unless the agent is only waiting for a person, whose
// own edits in that time must not pass for the agent's.
func (t *turn) updateStep() {
	running := slices.ContainsFunc(t.calls, func(c *toolCall) bool { return c.started && !c.ended && c.asking == 0 })
	switch {
	case t.ended:
	case t.open > 0 && !running:
		t.endStep(nil, true)
	default:
		t.openStep()
		if t.open == 0 && !slices.ContainsFunc(t.calls, func(c *toolCall) bool { return !c.ended }) {
			t.think()
		}
	}
}

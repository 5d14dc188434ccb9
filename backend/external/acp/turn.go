package acp

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"hecate/backend/core/agent"
	"hecate/backend/core/journal"
	"hecate/backend/core/meter"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/files/checkpoint"
	"hecate/backend/platform/fault"
)

// turn is one prompt, from the journal's side.
type turn struct {
	agent.Attempt
	*Adapters
	meter *meter.Meter // nil with the agent's own sign-in
	// stopped ends when the run is stopped, and so bounds the wait for room on the disk.
	stopped context.Context
	link    *link
	// asking ends when no request may wait any longer.
	asking     context.Context
	stopAsking context.CancelFunc
	handlers   sync.WaitGroup
	silence    *time.Timer
	broken     chan error // the journal's first refusal
	// accessRequests is held for reading by each open request for access, which the turn waits for.
	accessRequests sync.RWMutex
	unread         unread
	stop           sdk.StopReason

	turnMu        sync.Mutex
	journal       *journal.Writer
	ended         bool
	awaitsConsent bool // so the agent has not started
	spoke         bool // the agent has shown that it took the prompt up
	rejected      bool // the last answer that it got was a no
	open          int  // approvals
	reply         reply
	calls         []*toolCall
	terminals     map[string]*terminal
	step          *checkpoint.Step             // nil while only approvals are under way
	recorder      *checkpoint.Recorder         // set if the sandbox reports its writes
	unguard       func() []checkpoint.Conflict // set in auto mode
	staged        staging
	granted       []string // what the agent is to be told that it may now do
	final         *run.FinalAnswer
}

func (a *Adapters) newJournal(attempt agent.Attempt) *journal.Writer {
	return journal.NewWriter(a.store, a.runner.Checkpoints, attempt.Task, attempt.Run)
}

func (a *Adapters) newTurn(ctx context.Context, attempt agent.Attempt, calls *meter.Meter) *turn {
	t := &turn{Attempt: attempt, Adapters: a, meter: calls, stopped: ctx, journal: a.newJournal(attempt),
		broken: make(chan error, 1), terminals: map[string]*terminal{}, silence: time.NewTimer(a.Limits.Silence)}
	t.asking, t.stopAsking = context.WithCancel(context.Background())
	return t
}

// run takes the turn to its end. granted is the access that the user has just given, if that is why there is one.
func (t *turn) run(ctx context.Context, s *session, p plan, granted string) error {
	defer t.stopAsking()
	prompts, err := t.begin(ctx, p, granted)
	if err != nil {
		return err
	}
	if err := t.awaitConsent(ctx, p); err != nil {
		t.endUnprompted()
		return err
	}
	err = t.connect(ctx, s, p, granted != "")
	if err == nil {
		err = t.link.withReport(t.runPrompt(ctx, s, prompts))
	}
	t.endUnprompted()
	if err == nil || t.reply.failed && fault.Is(err, AgentFailed) {
		if limit := t.quotaInAnswer(); limit != nil {
			return limit
		}
	}
	t.showRefusals(err, p.agent.Name)
	return err
}

// connect opens the first step before it starts the agent, which may write as it starts.
func (t *turn) connect(ctx context.Context, s *session, p plan, restart bool) (err error) {
	if p.confined {
		if p.box, err = t.Sandbox.OpenFor(ctx, p.Folder, p.guest); err != nil {
			return err
		}
	}
	s.refresh(p, restart)
	t.turnMu.Lock()
	recorder := t.runner.Checkpoints.Recorder(journal.Location(t.Task, t.Run))
	if p.confined && p.box.WatchWrites(recorder.Before) {
		t.recorder = recorder
	}
	t.openStep()
	t.followMode()
	t.turnMu.Unlock()
	planned := func(context.Context) (plan, error) { return p, nil }
	t.link, err = s.connect(ctx, planned, t.notice)
	if err == nil && t.link.box != p.box { // a request for its options has started one meanwhile
		s.drop()
		t.link, err = s.connect(ctx, planned, t.notice)
	}
	return err
}

// endUnprompted closes the step of a turn that failed before its prompt was sent.
func (t *turn) endUnprompted() {
	t.turnMu.Lock()
	defer t.turnMu.Unlock()
	t.silence.Stop()
	t.noteRefusedWrites(&t.unguard)
	t.endStep(nil, t.Sandbox.Busy())
}

// begin gives the messages that the agent has yet to take up.
func (t *turn) begin(ctx context.Context, p plan, granted string) ([]*run.Prompted, error) {
	state := &t.journal.State
	err := t.store.Replay(ctx, t.Run, 0, func(entry run.Entry) {
		state.Apply(entry)
		t.unread.apply(entry.Fact)
	})
	if err != nil {
		return nil, err
	}
	if t.unread.instruction == nil {
		nudge := &run.Prompted{Runtime: true, Text: goOn}
		if granted != "" {
			nudge.Text = "The user now allows " + granted + ". " + goOn
		} else if state.CheckState.Failed(t.Task.CheckCommand) {
			nudge.Text = state.CheckState.Last.FailurePrompt() + "\n\n" + goOn
		}
		t.unread.apply(nudge)
		if err := t.write(store.Buffered, nudge); err != nil {
			return nil, err
		}
	}
	r, err := t.store.Run(ctx, t.Run.ID) // an earlier turn of the run has moved it on
	if err != nil {
		return nil, err
	}
	t.reply = reply{first: r.ModelCallCount + 1, index: r.ModelCallCount, earlier: r.Cost,
		provider: cmp.Or(p.route.Provider, p.AgentID), model: p.route.Model}
	t.think() // an agent can take seconds to start
	return t.unread.prompts, nil
}

// runPrompt sends the prompt once, and records all that follows from it.
func (t *turn) runPrompt(ctx context.Context, s *session, prompts []*run.Prompted) error {
	l := t.link
	l.secrets.Store(t.Sandbox.LoadSecrets())
	l.maskVariables(l.secrets.Load())
	if l.confined {
		if err := s.setAskingMode(ctx, l); err != nil { // it may have left it since the last turn
			return err
		}
	}
	before := s.state()
	defer t.unstage()
	if before.NeedsBrief && !before.Prompted {
		brief := &run.Prompted{Runtime: true}
		err := t.runner.Journal.View(ctx, t.Run, func(v *run.View) { brief.Text = v.Brief(l.agent.Name, l.mask) })
		if err != nil {
			return err
		}
		prompts = append(prompts, brief)
	}
	blocks, err := t.compose(ctx, prompts, !before.Prompted)
	if err == nil {
		err = s.change(func(r *AgentSession) { r.Prompted = true })
	}
	if err != nil {
		return err
	}
	l.meter.Store(t.meter)
	defer l.meter.Store(nil)
	t.attach(s, before)

	response, sent, err := t.prompt(ctx, sdk.PromptRequest{SessionId: sdk.SessionId(before.NativeID), Prompt: blocks})
	_, refused := errors.AsType[refusal](err)
	if ctx.Err() != nil || (err != nil && !refused) || fault.Is(err, AuthRequired) {
		s.drop() // after a sign-in, only a new process has the login
	}
	if ctx.Err() == nil && (err == nil || refused) {
		err = t.modelFailure(err)
	}
	t.stop = response.StopReason
	t.closeOpenWork(response, err != nil || t.stop == sdk.StopReasonCancelled)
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
	return err
}

// attach has the turn hear of all that the agent and its sandbox do from now on.
func (t *turn) attach(s *session, before AgentSession) {
	t.turnMu.Lock()
	defer t.turnMu.Unlock()
	t.reply.model, t.reply.spent = cmp.Or(t.reply.model, before.model()), before.Cost
	t.think()
	t.announce()
	early, notices := s.attach(t.link, t)
	for _, text := range notices {
		t.note(&run.Noticed{Text: text})
	}
	for _, n := range early {
		t.applyTurnUpdate(n.Update)
	}
	t.spoke = false
}

// modelFailure gives the real reason for the end of a turn in which the model refused the agent. Some agents
// then say that they are done, and the others' words for it name neither the provider nor the remedy.
func (t *turn) modelFailure(reported error) error {
	if t.meter != nil {
		select {
		case stop := <-t.meter.Stopped():
			return stop
		default:
		}
		if err := t.meter.Failure(); err != nil {
			return err
		}
	}
	t.turnMu.Lock()
	defer t.turnMu.Unlock()
	if reported == nil && t.reply.failed {
		said := strings.TrimRight(t.link.mask(t.stagingDir.redact(t.reply.text.String())), ". \n")
		said = said[strings.LastIndex(said, "\n")+1:]
		return failure(
			AgentFailed,
			"%s reported an error: %w.",
			t.link.agent.Name,
			refusal{run.Clip(said, errorBytes)},
		).
			Try("Try again, or check the agent's own settings.")
	}
	return reported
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
	t.handlers.Go(t.watchMode)
	var overspent <-chan error
	if t.meter != nil {
		overspent = t.meter.Stopped()
	}
	select {
	case <-returned:
		if outcome == nil && response.StopReason == sdk.StopReasonEndTurn {
			t.awaitAccessRequests(ctx)
		}
		return response, true, outcome
	case <-ctx.Done():
		err = ctx.Err()
	case err = <-t.broken:
	case err = <-overspent:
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

// awaitAccessRequests keeps a turn open for the questions that its agent has stopped waiting for.
func (t *turn) awaitAccessRequests(ctx context.Context) {
	defer context.AfterFunc(ctx, t.stopAsking)()
	t.accessRequests.Lock()
	defer t.accessRequests.Unlock()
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
		t.noteRefusedWrites(&c.unguard)
	}
	t.noteRefusedWrites(&t.unguard)
	lives := t.link.confined && t.link.alive()
	if lives && !cut { // a failure's report goes with its error
		t.noteReport("")
	}
	if t.step == nil && !lives && t.journal.State.CheckpointState.BackgroundTree != "" {
		t.journal.StageBackgroundChanges(t.stopped)
		t.note()
	}
	t.endStep(nil, lives)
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

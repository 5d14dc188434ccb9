package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"slices"

	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/effort"
	"hecate/backend/platform/fault"
)

// Request asks for a run. Only Task is needed; with nothing else, the run starts from the task's prompt.
type Request struct {
	Task  run.Task
	Cause Cause
	Overrides

	// From is the run that this one goes on from, and Reason says why.
	From   *run.Run
	Reason string
	// Index goes back to before that model call of From's, and At to that position in its journal.
	Index int
	At    int64
	// TaskModel uses the model that the task names, even if that is none, in place of From's.
	TaskModel bool
	// Prompt is the next message.
	Prompt *run.Prompted

	// RunID and Workspace are for a caller that has chosen them already.
	RunID, Workspace string
	// FreshCopy makes a new isolated workspace although From has one.
	FreshCopy bool

	// CheckOnly runs the task's check on From's files, and nothing else.
	CheckOnly bool

	// Facts follow the prompt in the journal.
	Facts []run.Fact
	// End ends the run as it begins, so that it only marks where the conversation stands.
	End run.Fact
	// Save stores the run together with records of the caller's. By default it is stored alone.
	Save func(run.Origin, []run.Fact) (run.Run, error)

	handover []run.Fact // come before the prompt
}

// Admit is the one way in which a run starts: it checks the request, stores the run, and queues it
// unless an approval comes first.
func (e *Engine) Admit(ctx context.Context, request Request) (run.Run, error) {
	origin, facts, err := e.prepare(ctx, request)
	if err != nil {
		return run.Run{}, err
	}
	var started run.Run
	if request.Save != nil {
		started, err = request.Save(origin, facts)
	} else {
		started, err = e.store.StartRun(origin, request.Budget, facts...)
	}
	if err != nil {
		return started, err
	}
	e.begin(request.Task, started)
	return started, nil
}

// prepare gives a run as it is to be stored.
func (e *Engine) prepare(ctx context.Context, request Request) (origin run.Origin, facts []run.Fact, err error) {
	task, choice := request.Task, request.choice()
	if request.End == nil {
		if err := e.checkRequest(ctx, request); err != nil {
			return origin, nil, err
		}
	}
	origin = newOrigin(task, choice, request.Cause)
	origin.ID = cmp.Or(request.RunID, origin.ID)
	origin.CheckOnly = request.CheckOnly
	if origin.WorkspacePath, err = e.chooseWorkspace(ctx, request, origin.ID); err != nil {
		return origin, nil, err
	}
	var conversation []run.Fact
	if task.Kind.HasConversation() {
		if conversation, err = e.openConversation(ctx, request, &origin); err != nil {
			return origin, nil, err
		}
	}
	last := []run.Fact{request.End}
	if request.CheckOnly {
		last = []run.Fact{&run.Queued{Resume: true}}
	} else if request.End == nil {
		if last, err = e.executorOf(task).OpeningFacts(task, origin, e.parts.Permissions.Posture(task)); err != nil {
			return origin, nil, err
		}
	}
	return origin, slices.Concat([]run.Fact{&run.Created{}}, conversation, request.Facts, last), nil
}

// begin takes up a run that the store has accepted.
func (e *Engine) begin(task run.Task, started run.Run) {
	e.parts.Sandboxes.TakeOver(task, started)
	if started.Status == run.StatusQueued {
		e.enqueue(started.ID, task.Priority)
	}
}

// choice is the model that the request names, or else the one that the conversation or the task has.
func (r Request) choice() run.Choice {
	if r.From != nil && !r.TaskModel {
		return r.Choice.Or(r.From.Choice)
	}
	return r.Choice.Or(r.Task.Choice())
}

func (e *Engine) checkRequest(ctx context.Context, request Request) error {
	if request.Budget < 0 {
		return fault.Invalidf("budget_micros_usd cannot be negative.")
	}
	if err := effort.Check(request.Effort); err != nil {
		return err
	}
	if request.From != nil && request.Task.Traits().FixedCopy {
		if err := e.checkFixedCopy(ctx, request.Task, *request.From); err != nil {
			return err
		}
	}
	if request.CheckOnly { // it needs neither the model nor the external agent
		return nil
	}
	if err := e.CheckStart(ctx, request.Task, request.choice()); err != nil {
		return err
	}
	return checkExternal(request)
}

// CheckStart refuses what is sure to fail, before there is a run to show for it.
func (e *Engine) CheckStart(ctx context.Context, task run.Task, choice run.Choice) error {
	if err := run.CheckWorkflow(task.WorkflowMode, task.WorkflowVersion); err != nil {
		return err
	}
	if task.InPlace() && !task.TextOnly() {
		if _, err := workspace.Folder(task.Folder()); err != nil {
			return err
		}
	}
	return e.executorOf(task).CheckStart(ctx, task, choice)
}

// checkFixedCopy refuses a run that would need a new copy.
func (e *Engine) checkFixedCopy(ctx context.Context, task run.Task, from run.Run) error {
	if _, err := os.Lstat(from.WorkspacePath); errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.Conflict, "This task's copy is gone, and only its %s could make it.", task.OriginKind).
			Try("Start a new task or %s.", task.OriginKind)
	}
	h, err := e.parts.Journal.History(ctx, from)
	if err != nil {
		return err
	}
	if h.ReadyAt.IsZero() && slices.ContainsFunc(h.Runs, func(r run.Run) bool { return r.StepCount > 0 }) {
		return fault.New(fault.Conflict, "The folder's set-up command did not finish in this task's copy.").
			Try("Start another %s.", task.OriginKind)
	}
	return nil
}

// chooseWorkspace is empty for a conversation that has had no tools yet.
func (e *Engine) chooseWorkspace(ctx context.Context, request Request, runID string) (string, error) {
	task, inherited := request.Task, ""
	if request.From != nil {
		inherited = request.From.WorkspacePath
	}
	switch {
	case request.Workspace != "":
		return request.Workspace, nil
	case task.TextOnly() || request.End != nil:
		return inherited, nil
	case task.InPlace():
		return task.Folder(), nil
	case inherited != "" && !request.FreshCopy && !task.ReportOnly():
		return inherited, nil
	}
	return e.parts.Copies.Path(task.Owner(), runID), e.parts.Copies.MakeRoom(ctx, task)
}

// openConversation points the run at its parent, and gives the facts that open its conversation.
func (e *Engine) openConversation(ctx context.Context, request Request, origin *run.Origin) ([]run.Fact, error) {
	task, from := request.Task, request.From
	if request.Prompt != nil && task.Traits().Interactive {
		origin.Source = run.NewTurn(task, request.Prompt)
	}
	if from == nil {
		return []run.Fact{cmp.Or(request.Prompt, &run.Prompted{Text: task.Prompt})}, nil
	}
	if !from.Status.Ended() {
		return nil, fault.New(fault.Conflict, "The run has not ended.").Try("Wait for it, or stop it first.")
	}
	notice, err := e.follow(ctx, task, origin, *from)
	if err != nil {
		return nil, err
	}
	var undelivered []run.Fact // what the user told a turn that ended before it could listen
	err = e.parts.Journal.View(ctx, *from, func(v *run.View) {
		for _, steer := range v.Steers {
			undelivered = append(undelivered, &run.Delivered{MessageID: steer.MessageID})
		}
		switch {
		case request.At > 0:
			origin.ParentSequence = request.At
		case request.Index > 0:
			origin.ParentSequence, _ = v.BranchPoint(request.Index)
		default:
			origin.ParentSequence = v.Sequence
		}
	})
	if err != nil {
		return nil, err
	}
	facts := []run.Fact{&run.Resumed{FromRunID: from.ID, FromSequence: origin.ParentSequence,
		Reason: run.Clip(request.Reason, maxNoteBytes), ModelCallIndex: request.Index, PriorCost: origin.PriorCost}}
	if request.handover != nil { // the brief has what was undelivered
		facts, undelivered = slices.Concat(facts, undelivered, request.handover), nil
	}
	if request.End == nil && !request.CheckOnly { // otherwise no model reads this run, and the next one is told
		facts = append(facts, notice...)
	}
	if request.Prompt != nil {
		facts = append(append(facts, undelivered...), request.Prompt)
	}
	return facts, nil
}

func newOrigin(task run.Task, choice run.Choice, cause Cause) run.Origin {
	origin := run.Origin{
		ID:              run.NewID("run"),
		TaskID:          task.ID,
		Kind:            task.Kind,
		Choice:          choice,
		WorkflowMode:    task.WorkflowMode,
		WorkflowVersion: task.WorkflowVersion,
		ScheduleID:      cause.ScheduleID,
		OccurrenceID:    cause.OccurrenceID,
		RequestID:       cause.RequestID,
		TraceID:         cause.TraceID,
		ParentSpanID:    cause.SpanID,
		QuotaWaits:      cause.QuotaWaits,
		AutoHandover:    cause.AutoHandover,
	}
	if origin.TraceID == "" { // no request asked for it
		var random [16]byte
		rand.Read(random[:])
		origin.TraceID = hex.EncodeToString(random[:])
	}
	return origin
}

// follow makes a run go on from another, and gives what its model must be told
// of rewinds. However long a session is, its next run mostly needs only the last.
func (e *Engine) follow(
	ctx context.Context,
	task run.Task,
	origin *run.Origin,
	from run.Run,
) (notice []run.Fact, err error) {
	if task.Traits().SharesHistory && from.ID == task.LatestRunID && !from.CheckOnly {
		own, err := e.store.Ledger(ctx, []run.Run{from})
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(own.Steps, run.LedgerStep.ByUser) {
			origin.PriorCost, origin.PriorUnknown = from.PriorCost, from.PriorUnknown
			origin.ContinueFrom(from, []run.Run{from})
			return nil, nil
		}
	}
	runs, err := e.store.ConversationRuns(ctx, task)
	if err != nil {
		return nil, err
	}
	origin.ContinueFrom(from, runs)
	return e.parts.Journal.RewindNotice(ctx, from)
}

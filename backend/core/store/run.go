package store

import (
	"cmp"
	"context"
	"time"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
)

// ErrBusy refuses a second live run of one task.
var ErrBusy = fault.New(fault.Conflict, "The task already has a run that has not ended.").
	Try("Wait for that run, or stop it first.")

// StartRun creates a task's next run with its opening facts, the first of which
// must be run.Created. It is the one place that decides whether a run may
// start. A budget above zero raises the task's ceiling, and can never lower it.
func (s *Store) StartRun(origin run.Origin, budget int64, facts ...run.Fact) (started run.Run, err error) {
	err = s.write(Flushed, func(t *tx) error {
		started, err = t.startRun(origin, budget, facts)
		return err
	})
	return started, err
}

func (t *tx) startRun(origin run.Origin, budget int64, facts []run.Fact) (none run.Run, err error) {
	row := runRow{Run: run.Run{Origin: origin}}
	var status run.Status
	var task taskDoc
	err = t.lookup(
		"task",
		`SELECT key, status, doc, 1 + coalesce((SELECT max(number) FROM runs WHERE task = tasks.key), 0) FROM tasks
			WHERE id = ?`,
		origin.TaskID,
		&row.task,
		&status,
		doc{&task},
		&row.Number,
	)
	if err != nil {
		return none, err
	}
	if status.Live() && origin.Source == nil {
		return none, ErrBusy
	}
	if task.Delegation != nil && row.Number > 1 {
		return none, fault.New(fault.Conflict, "A subagent runs once, for the agent that started it.").
			Try("Continue the task that it belongs to.")
	}
	if err := t.followLatest(&row, task, facts); err != nil {
		return none, err
	}
	row.Pool, row.Delegation = task.Pool, task.Delegation
	for _, fact := range facts {
		if accepted, ok := fact.(*run.PlanAccepted); ok { // before the chat's latest run is this unsaved one
			task.ApprovalMode = cmp.Or(accepted.Mode, policy.ModeAsk)
			if err := t.saveMode(task, task.ApprovalMode); err != nil {
				return none, err
			}
		}
	}
	if budget > 0 && budget < task.Budget {
		return none, fault.New(fault.Invalid,
			"The task's ceiling is already %d micro-USD; a resume can only raise it.", task.Budget).
			Try("Send a higher budget_micros_usd, or none.")
	}
	if budget > task.Budget {
		task.Budget, facts = budget, append(facts, &run.TaskUpdated{Budget: budget})
	}
	result, err := t.exec("INSERT INTO runs (id, task, number, doc) VALUES (?, ?, ?, '')", origin.ID, row.task,
		row.Number)
	if err == nil {
		row.key, err = result.LastInsertId()
	}
	if err == nil && origin.Source != nil {
		facts[0], err = t.joinChat(&row, budget)
	}
	if err == nil {
		_, err = t.exec("UPDATE tasks SET latest_run = ?, doc = ? WHERE key = ?", row.key, encode(task), row.task)
	}
	if err == nil {
		err = t.append(&row, facts)
	}
	return row.Run, err
}

// Append adds facts to a run's journal: all of them, or none if the run refuses one.
func (s *Store) Append(runID string, durability Durability, facts ...run.Fact) (run.Run, error) {
	return s.AppendFunc(runID, durability, func(run.Run, *run.Approval) []run.Fact { return facts })
}

// AppendFunc appends what decide makes of the run and its pending approval, if it
// has one. Nothing can change either of them in between.
func (s *Store) AppendFunc(
	runID string,
	durability Durability,
	decide func(run.Run, *run.Approval) []run.Fact,
) (run.Run, error) {
	row, err := s.amend(runID, durability, decide)
	return row.Run, err
}

// AppendClientEvent appends a client's event and gives it back with its sequence.
func (s *Store) AppendClientEvent(ctx context.Context, runID string, fact *run.ClientEvent) (run.Event, error) {
	row, err := s.amend(runID, Flushed, func(run.Run, *run.Approval) []run.Fact { return []run.Fact{fact} })
	if err != nil {
		return run.Event{}, err
	}
	events, err := s.Events(ctx, EventFilter{RunID: runID, After: row.last - 1, Limit: 1})
	return one(events, err, "run", runID)
}

func (s *Store) amend(
	runID string,
	durability Durability,
	decide func(run.Run, *run.Approval) []run.Fact,
) (row runRow, err error) {
	err = s.write(durability, func(t *tx) error {
		if row, err = t.run(runID); err != nil {
			return err
		}
		var pending *run.Approval
		if row.PendingApproval != "" {
			if err := t.lookup("approval", selectApproval, row.PendingApproval, doc{&pending}); err != nil {
				return err
			}
		}
		return t.append(&row, decide(row.Run, pending))
	})
	return row, err
}

type runRow struct {
	run.Run
	key, task int64
	last      int64 // the sequence of the entry just appended
}

func (t *tx) run(id string) (row runRow, err error) {
	err = t.lookup("run", "SELECT key, task, doc FROM runs WHERE id = ?", id, &row.key, &row.task, doc{&row.Run})
	return row, err
}

func (t *tx) append(row *runRow, facts []run.Fact) error {
	if len(facts) == 0 {
		return nil
	}
	before, now := row.Run, time.Now().UTC().Truncate(time.Microsecond)
	for _, fact := range facts {
		if err := t.checkPool(row, fact); err != nil {
			return err
		}
		if err := t.insert(row, run.Entry{At: now, Fact: row.WithoutAgentCost(fact)}); err != nil {
			return err
		}
	}
	if row.WaitsForQuota() != before.WaitsForQuota() {
		t.touch(TopicQuotaWaits)
		t.touch(TopicTasks)
		t.touch(TopicChats)
	}
	if err := t.save(row, row.Status != before.Status); err != nil {
		return err
	}
	return t.relate(before, row.Run)
}

// insert applies an entry to the run and stores it. One without a sequence gets the next.
func (t *tx) insert(row *runRow, entry run.Entry) error {
	if err := row.Apply(entry.Fact, entry.At); err != nil {
		return err
	}
	public, private, err := run.Encode(entry.Fact)
	if err != nil {
		return err
	}
	result, err := t.exec(
		`INSERT INTO entries (sequence, run, at, type, public, private)
			VALUES (nullif(?, 0), ?, ?, ?, ?, nullif(?, ''))`,
		entry.Sequence,
		row.key,
		entry.At.UnixMicro(),
		entry.Fact.Type(),
		string(public),
		string(private),
	)
	if err != nil {
		return err
	}
	if row.last, err = result.LastInsertId(); err != nil {
		return err
	}
	t.appended = true
	t.indexDue = t.indexDue || row.last%indexEvery == 0
	return t.project(row, entry.Fact, entry.At)
}

func (t *tx) save(row *runRow, newStatus bool) error {
	if newStatus && row.Source != nil {
		t.touch(TopicChats)
	}
	if newStatus {
		var ended *int64
		if row.Status.Ended() {
			ended = new(row.UpdatedAt.Unix())
		}
		_, err := t.exec("UPDATE tasks SET status = ?, ended_at = ? WHERE key = ?", row.Status, ended, row.task)
		if err != nil {
			return err
		}
	}
	_, err := t.exec("UPDATE runs SET doc = ? WHERE key = ?", encode(row.Run), row.key)
	return err
}

// project keeps the other tables in step with the journal.
func (t *tx) project(row *runRow, fact run.Fact, now time.Time) (err error) {
	if f, ok := fact.(run.Charged); ok {
		if err := t.recordCharge(row, row.Provider, row.Model, f.Charged(), now); err != nil {
			return err
		}
	}
	switch f := fact.(type) {
	case *run.Created:
		_, err = t.exec("UPDATE runs SET request_id = ?, trace_id = ? WHERE key = ?", row.RequestID, row.TraceID,
			row.key)
		if err == nil {
			err = t.place(row)
		}
	case *run.RelayEnded:
		err = t.recordCharge(row, f.Provider, f.Model, f.Charge(), now)
	case *run.Prompted:
		err = t.claimAttachments(row, f.Attachments)
	case *run.ApprovalRequested:
		_, err = t.exec("INSERT INTO approvals (id, task, status, doc) VALUES (?, ?, ?, ?)", f.ID, row.task,
			run.Pending, encode(f.Approval(row.Run, now)))
	case *run.ApprovalResolved:
		var approval run.Approval
		if err := t.lookup("approval", selectApproval, f.ID, doc{&approval}); err != nil {
			return err
		}
		approval.ApplyAnswer(f, now)
		_, err = t.exec("UPDATE approvals SET status = ?, doc = ? WHERE id = ?", approval.Status, encode(approval),
			f.ID)
	case *run.ModelCompleted, *run.ModelRetrying, *run.Disconnected:
		_, err = t.exec("DELETE FROM drafts WHERE run = ?", row.key)
	}
	return err
}

func (s *Store) Run(ctx context.Context, id string) (run.Run, error) {
	list, err := docs[run.Run](brief(ctx), s, "SELECT doc FROM runs WHERE id = ?", id)
	return one(list, err, "run", id)
}

// Runs lists a task's runs, newest first.
func (s *Store) Runs(ctx context.Context, taskID string) ([]run.Run, error) {
	return docs[run.Run](ctx, s,
		"SELECT r.doc FROM runs r JOIN tasks t ON t.key = r.task WHERE t.id = ? ORDER BY r.number DESC", taskID)
}

// UnfinishedRuns lists every run that is queued or running, oldest first.
func (s *Store) UnfinishedRuns(ctx context.Context) ([]run.Run, error) {
	return docs[run.Run](ctx, s,
		"SELECT r.doc FROM tasks t JOIN runs r ON r.key = t.latest_run WHERE t.status IN (?, ?) ORDER BY r.key",
		run.StatusQueued, run.Running)
}

// SaveDraft replaces the run's partial answer.
func (s *Store) SaveDraft(draft run.Draft) error {
	return s.write(Buffered, func(t *tx) error {
		t.touch(TopicDrafts)
		_, err := t.exec("INSERT OR REPLACE INTO drafts (run, doc) SELECT key, ? FROM runs WHERE id = ?", encode(draft),
			draft.RunID)
		return err
	})
}

// Draft is the run's partial answer, or nil. One that was cut off stays.
func (s *Store) Draft(ctx context.Context, runID string) (*run.Draft, error) {
	list, err := docs[*run.Draft](ctx, s, "SELECT d.doc FROM drafts d JOIN runs r ON r.key = d.run WHERE r.id = ?",
		runID)
	if err != nil || len(list) == 0 {
		return nil, err
	}
	return list[0], nil
}

// Drafts lists the answers that are streaming now.
func (s *Store) Drafts(ctx context.Context) ([]run.Draft, error) {
	return docs[run.Draft](ctx, s, "SELECT d.doc FROM tasks t JOIN drafts d ON d.run = t.latest_run WHERE t.status = ?",
		run.Running)
}

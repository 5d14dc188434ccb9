package store

import (
	"context"

	"hecate/backend/core/run"
)

// keptOccurrences bounds a schedule's history.
const keptOccurrences = 1000

// EditSchedule stores what edit makes of a task's schedule, which has no id if
// there is none yet. An occurrence that edit gives is claimed in the same
// transaction, so a fire can be neither lost nor repeated.
func (s *Store) EditSchedule(
	taskID string,
	edit func(*run.Schedule) (*run.Occurrence, error),
) (schedule run.Schedule, err error) {
	err = s.write(Flushed, func(t *tx) error {
		var task int64
		err := t.lookup("task",
			"SELECT t.key, s.doc FROM tasks t LEFT JOIN schedules s ON s.task = t.key WHERE t.id = ?", taskID, &task,
			doc{&schedule})
		if err != nil {
			return err
		}
		claim, err := edit(&schedule)
		if err != nil {
			return err
		}
		if err := t.putSchedule(task, schedule); err != nil || claim == nil {
			return err
		}
		_, err = t.exec("INSERT INTO occurrences (id, task, status, doc) VALUES (?, ?, ?, ?)", claim.ID, task,
			claim.Status, encode(claim))
		if err != nil {
			return err
		}
		_, err = t.exec(
			`DELETE FROM occurrences WHERE key IN (SELECT key FROM occurrences WHERE task = ?
				ORDER BY key DESC LIMIT -1 OFFSET ?)`,
			task,
			keptOccurrences,
		)
		return err
	})
	return schedule, err
}

func (t *tx) putSchedule(task int64, schedule run.Schedule) error {
	var due *int64
	if !schedule.NextRunAt.IsZero() {
		due = new(schedule.NextRunAt.UnixMicro())
	}
	t.touch(TopicSchedules)
	_, err := t.exec(
		`INSERT INTO schedules (task, due, doc) VALUES (?, ?, ?)
			ON CONFLICT DO UPDATE SET due = excluded.due, doc = excluded.doc`,
		task,
		due,
		encode(schedule),
	)
	return err
}

// FinishOccurrence records what became of a claimed occurrence.
func (s *Store) FinishOccurrence(o run.Occurrence) error {
	return s.write(Flushed, func(t *tx) error {
		t.touch(TopicSchedules)
		_, err := t.exec("UPDATE occurrences SET status = ?, doc = ? WHERE id = ?", o.Status, encode(o), o.ID)
		return err
	})
}

// DeleteSchedule removes a task's schedule and its history. The runs stay.
func (s *Store) DeleteSchedule(taskID string) error {
	return s.write(Flushed, func(t *tx) error {
		t.touch(TopicSchedules)
		return t.lookup("schedule for task",
			"DELETE FROM schedules WHERE task = (SELECT key FROM tasks WHERE id = ?) RETURNING task", taskID,
			new(int64))
	})
}

// Scheduled is a schedule with the name of its task.
type Scheduled struct {
	run.Schedule
	TaskTitle string `json:"task_title"`
}

const selectSchedules = `SELECT json_set(s.doc, '$.task_title', t.doc ->> 'title') FROM schedules s
	JOIN tasks t ON t.key = s.task `

func (s *Store) Schedule(ctx context.Context, taskID string) (Scheduled, error) {
	list, err := docs[Scheduled](ctx, s, selectSchedules+"WHERE t.id = ?", taskID)
	return one(list, err, "schedule for task", taskID)
}

// ScheduleFilter picks schedules. Empty fields match everything.
type ScheduleFilter struct {
	TaskIDs []string
	Enabled *bool
	Limit   int
}

// Schedules lists schedules: the soonest first, and those that are off last.
func (s *Store) Schedules(ctx context.Context, f ScheduleFilter) ([]Scheduled, error) {
	query, args := selectSchedules+"WHERE true", []any{}
	if len(f.TaskIDs) > 0 {
		query, args = query+" AND t.id IN (SELECT value FROM json_each(?))", append(args, encode(f.TaskIDs))
	}
	if f.Enabled != nil {
		query, args = query+" AND (s.due IS NOT NULL) = ?", append(args, *f.Enabled)
	}
	return docs[Scheduled](ctx, s, query+" ORDER BY s.due NULLS LAST, s.task LIMIT ?", append(args, f.Limit)...)
}

// Occurrences lists the times that a task's schedule came due, newest first, from the one before an id.
func (s *Store) Occurrences(ctx context.Context, taskID, before string, limit int) ([]run.Occurrence, error) {
	key, err := s.keyOf(ctx, "occurrence", before)
	if err != nil {
		return nil, err
	}
	return docs[run.Occurrence](
		ctx,
		s,
		`SELECT o.doc FROM occurrences o JOIN tasks t ON t.key = o.task WHERE t.id = ? AND o.key < ?
			ORDER BY o.key DESC LIMIT ?`,
		taskID,
		key,
		limit,
	)
}

// ClaimedOccurrences lists the occurrences that have been claimed and not settled.
func (s *Store) ClaimedOccurrences(ctx context.Context) ([]run.Occurrence, error) {
	return docs[run.Occurrence](ctx, s, "SELECT doc FROM occurrences WHERE status = 'claimed' ORDER BY key")
}

package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sort"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
)

// rescue copies what can be read of a damaged database. It reads tables only,
// never indexes, and replays each journal instead of trusting the rows that
// were derived from it. A run that may have lost entries keeps those before the
// loss and is ended, since going on could repeat a call whose intent is gone.
type rescue struct {
	ctx     context.Context
	old     *sql.DB
	t       *tx
	salvage *RepairReport

	tasks  map[int64]bool
	latest map[int64]int64 // by task, the run that it should end with
	runs   map[int64]*rescuedRun
}

type rescuedRun struct {
	row     runRow
	stored  run.Run
	damaged bool
}

// each reads a table in order of key, stepping over what it cannot read, of
// which it tells lost. An error from row means that the row is not usable.
func (r *rescue) each(table, columns string, row func(*sql.Rows, *int64) error, lost func()) {
	//nolint:gosec // both are constants
	query := "SELECT rowid, " + columns + " FROM " + table + " NOT INDEXED WHERE rowid > ? ORDER BY rowid"
	for last, more := int64(0), true; more && r.ctx.Err() == nil; last, more = r.beyondDamage(query, last) {
		rows, err := r.old.QueryContext(r.ctx, query, last)
		if err == nil {
			for rows.Next() {
				if row(rows, &last) != nil {
					lost()
				}
			}
			err = errors.Join(rows.Err(), rows.Close())
		}
		if err == nil {
			return
		}
		lost()
	}
}

// beyondDamage finds the nearest key after which the table can be read again.
func (r *rescue) beyondDamage(query string, last int64) (int64, bool) {
	readable := func(skip int) bool {
		rows, err := r.old.QueryContext(r.ctx, query, last+1+int64(skip))
		if err != nil {
			return false
		}
		defer rows.Close()
		return rows.Next() || rows.Err() == nil
	}
	for skip := 1; skip <= 1<<30; skip *= 2 {
		if readable(skip) {
			return last + 1 + int64(sort.Search(skip, readable)), true
		}
	}
	return 0, false
}

// keepFirstError returns a function that takes the results of an exec, and sets *first if it is still nil.
func keepFirstError(first *error) func(sql.Result, error) {
	return func(_ sql.Result, err error) {
		if *first == nil {
			*first = err
		}
	}
}

func (r *rescue) all() error {
	r.tasks, r.latest, r.runs = map[int64]bool{}, map[int64]int64{}, map[int64]*rescuedRun{}
	var failure error // of a write, which is the new database's trouble and ends the repair
	keep := keepFirstError(&failure)
	r.each("records", "kind, id, doc", func(rows *sql.Rows, key *int64) error {
		var kind, id string
		var record json.RawMessage
		err := rows.Scan(key, &kind, &id, doc{&record})
		if err == nil {
			keep(r.t.exec("INSERT OR IGNORE INTO records (kind, id, doc) VALUES (?, ?, ?)", kind, id, string(record)))
		}
		return err
	}, func() { r.salvage.Missing = true })
	r.each("tasks", "coalesce(latest_run, 0), doc", func(rows *sql.Rows, key *int64) error {
		var task taskDoc
		var latest int64
		if rows.Scan(key, &latest, doc{&task}) != nil || task.ID == "" {
			return errDamaged
		}
		r.tasks[*key], r.latest[*key] = true, latest
		keep(
			r.t.exec("INSERT INTO tasks (key, id, project_id, status, doc) VALUES (?, ?, ?, ?, ?)", *key, task.ID,
				task.ProjectID, run.NotStarted, encode(task)),
		)
		return nil
	}, func() { r.salvage.Missing = true })
	r.each("schedules", "doc", func(rows *sql.Rows, task *int64) error {
		var schedule run.Schedule
		if rows.Scan(task, doc{&schedule}) == nil && r.tasks[*task] {
			keep(nil, r.t.putSchedule(*task, schedule))
		}
		return nil
	}, func() { r.salvage.Missing = true })
	r.each("runs", "task, doc", func(rows *sql.Rows, key *int64) error {
		found := &rescuedRun{}
		if rows.Scan(key, &found.row.task, doc{&found.stored}) == nil && r.tasks[found.row.task] {
			found.row.key, found.row.Origin, r.runs[*key] = *key, found.stored.Origin, found
			keep(
				r.t.exec("INSERT INTO runs (key, id, task, number, doc) VALUES (?, ?, ?, ?, '')", *key, found.row.ID,
					found.row.task, found.row.Number),
			)
		}
		return nil
	}, func() {})
	keep(nil, r.attachments())
	r.replay(func(err error) { keep(nil, err) })
	r.ledger(keep)
	r.salvage.Tasks = len(r.tasks)
	if failure != nil {
		return failure
	}
	for _, step := range []func() error{r.ctx.Err, r.endDamagedRuns, r.chats, r.projects} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (r *rescue) replay(keep func(error)) {
	open := map[*rescuedRun]bool{} // the runs that a lost entry could belong to
	r.each("entries", "at, type, public, private, run", func(rows *sql.Rows, sequence *int64) error {
		var key int64
		entry, err := scanEntry(rows, &key)
		*sequence = max(*sequence, entry.Sequence)
		found := r.runs[key]
		if found == nil || found.damaged {
			return err
		}
		if trial := found.row.Run; err != nil || trial.Apply(entry.Fact, entry.At) != nil || trial.Status == "" {
			found.damaged = true
			return nil
		}
		keep(r.t.insert(&found.row, entry))
		open[found] = true
		if found.row.Status.Ended() {
			delete(open, found)
		}
		return nil
	}, func() {
		for found := range open {
			// One that has all it should have, such as a run parked at an approval, has lost nothing.
			found.damaged = found.damaged || encode(found.row.Run) != encode(found.stored)
		}
		clear(open)
	})
}

// ledger keeps the spend that no journal gives back: that of deleted tasks and of the gateway's clients.
func (r *rescue) ledger(keep func(sql.Result, error)) {
	const columns = `run_id, at, provider, model, request_id, task_id, task_title, amount, cost_unknown,
		prompt_tokens, completion_tokens, cached_tokens, cache_write_tokens, estimated`
	replayed := map[string]bool{}
	for _, found := range r.runs {
		replayed[found.row.ID] = true
	}
	r.each("usage", columns, func(rows *sql.Rows, key *int64) error {
		var s Spend
		var at int64
		err := rows.Scan(key, &s.RunID, &at, &s.Provider, &s.Model, &s.RequestID, &s.TaskID, &s.TaskTitle, &s.Amount,
			&s.CostUnknown, &s.PromptTokens, &s.CompletionTokens, &s.CachedTokens, &s.CacheWriteTokens, &s.Estimated)
		s.At = time.UnixMicro(at)
		if err == nil && !replayed[s.RunID] {
			keep(nil, r.t.recordUsage(s))
		}
		return nil
	}, func() {})
}

// endDamagedRuns ends each damaged run and drops the later runs of its task, which may inherit what it lost.
func (r *rescue) endDamagedRuns() error {
	cut, kept := map[int64]bool{}, map[string]bool{"": true}
	for _, key := range slices.Sorted(maps.Keys(r.runs)) {
		found := r.runs[key]
		row := &found.row
		if cut[row.task] || row.Status == "" || !kept[row.ParentID] {
			cut[row.task] = true
			if _, err := r.t.exec("DELETE FROM runs WHERE key = ?", key); err != nil {
				return err
			}
			if _, err := r.t.exec("DELETE FROM approvals WHERE doc ->> 'run_id' = ?", row.ID); err != nil {
				return err
			}
			continue
		}
		var facts []run.Fact
		kept[row.ID] = true
		if !row.Status.Ended() && (found.damaged || encode(row.Run) != encode(found.stored)) {
			cut[row.task] = true
			facts = ending(row.Run, "repair", "The rest of this run's history was lost when the database was damaged.")
		}
		if err := r.t.append(row, facts); err != nil {
			return err
		}
		if err := r.t.save(row, true); err != nil {
			return err
		}
		if _, err := r.t.exec("UPDATE tasks SET latest_run = ? WHERE key = ?", key, row.task); err != nil {
			return err
		}
	}
	for task, latest := range r.latest {
		if latest != 0 && r.runs[latest] == nil {
			cut[task] = true
		}
	}
	r.salvage.Truncated = len(cut)
	return nil
}

// ending closes a run whose journal may not hold all that it did.
func ending(r run.Run, by, why string) (facts []run.Fact) {
	facts = r.WithdrawalFacts(by)
	if len(facts) == 0 && r.PendingApproval != "" {
		facts = append(facts, run.Approval{ID: r.PendingApproval}.Resolve(run.Withdrawn, by, ""))
	}
	if r.Stopping {
		return append(facts, r.CancelledFact())
	}
	return append(facts, &run.Failed{Code: fault.Storage, ModelCallCount: r.ModelCallCount, Message: why,
		Remedy: "It may have done more than is shown. Check the workspace before you resume."})
}

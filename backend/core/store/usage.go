package store

import (
	"context"
	"database/sql"
	"math"
	"strconv"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
)

// TopicUsage changes with each line of the ledger.
const TopicUsage Topic = "usage"

// Spend is one model call in the usage ledger, which outlives deleted tasks.
type Spend struct {
	ID          string `json:"id"` // given when read
	Provider    string `json:"provider"`
	Model       string `json:"model"`
	RequestID   string `json:"request_id,omitempty"`
	TaskID      string `json:"task_id,omitempty"`
	TaskTitle   string `json:"task_title,omitempty"`
	RunID       string `json:"run_id,omitempty"`
	Amount      int64  `json:"amount_micros_usd"`
	CostUnknown bool   `json:"cost_unknown,omitempty" doc:"The model has no price, so the amount says nothing."`
	llm.Usage
	TotalTokens int64     `json:"total_tokens"` // worked out when read
	At          time.Time `json:"timestamp"`
}

// RecordUsage adds a call that belongs to no journal.
func (s *Store) RecordUsage(spend Spend) error {
	return s.write(Buffered, func(t *tx) error { return t.recordUsage(spend) })
}

// recordCharge adds a run's call, unless it used nothing.
func (t *tx) recordCharge(row *runRow, provider, model string, c run.Charge, now time.Time) error {
	if c.Cost <= 0 && c.PromptTokens+c.CompletionTokens <= 0 {
		return nil
	}
	return t.recordUsage(Spend{
		Provider:    provider,
		Model:       model,
		RequestID:   row.RequestID,
		TaskID:      row.TaskID,
		RunID:       row.ID,
		Amount:      c.Cost,
		CostUnknown: c.CostUnknown,
		Usage:       c.Usage,
		At:          now,
	})
}

// recordUsage takes a missing title from the task, and a missing time from the clock.
func (t *tx) recordUsage(s Spend) error {
	if s.At.IsZero() {
		s.At = time.Now()
	}
	t.touch(TopicUsage)
	_, err := t.exec(
		`INSERT INTO usage (task_id, task_title, at, provider, model, request_id, run_id, amount, cost_unknown,
			prompt_tokens, completion_tokens, cached_tokens, cache_write_tokens, estimated)
		VALUES (?1, coalesce(nullif(?2, ''), (SELECT doc ->> 'title' FROM tasks WHERE id = ?1), ''),
			?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)`,
		s.TaskID,
		s.TaskTitle,
		s.At.UnixMicro(),
		s.Provider,
		s.Model,
		s.RequestID,
		s.RunID,
		summable(s.Amount),
		s.CostUnknown,
		summable(s.PromptTokens),
		summable(s.CompletionTokens),
		summable(s.CachedTokens),
		summable(s.CacheWriteTokens),
		s.Estimated,
	)
	return err
}

// summable keeps one absurd figure from a server from overflowing every later sum.
func summable(figure int64) int64 { return max(0, min(figure, 1e12)) }

// ListUsage lists calls, newest first, from the one before an id.
func (s *Store) ListUsage(ctx context.Context, before string, limit int) ([]Spend, error) {
	key, err := strconv.ParseInt(before, 10, 64)
	if before == "" {
		key = math.MaxInt64
	} else if err != nil {
		return nil, fault.New(fault.NotFound, "There is no model call %.80q.", before)
	}
	spends := []Spend{}
	err = s.scan(ctx, `SELECT key, at, provider, model, request_id, task_id, task_title, run_id, amount, cost_unknown,
			prompt_tokens, completion_tokens, cached_tokens, cache_write_tokens, estimated FROM usage
				WHERE key < ? ORDER BY key DESC LIMIT ?`,
		[]any{key, limit}, func(rows *sql.Rows) error {
			var e Spend
			var at int64
			err := rows.Scan(&e.ID, &at, &e.Provider, &e.Model, &e.RequestID, &e.TaskID, &e.TaskTitle, &e.RunID,
				&e.Amount, &e.CostUnknown, &e.PromptTokens, &e.CompletionTokens, &e.CachedTokens, &e.CacheWriteTokens,
				&e.Estimated)
			e.At, e.TotalTokens = time.UnixMicro(at).UTC(), e.PromptTokens+e.CompletionTokens
			spends = append(spends, e)
			return err
		})
	return spends, err
}

// UsageTotal adds up some calls.
type UsageTotal struct {
	Amount           int64 `json:"amount_micros_usd"`
	Calls            int64 `json:"calls"`
	UnknownCalls     int64 `json:"unknown_cost_calls" doc:"Calls whose cost is not in the amount, because their model has no price."`
	PromptTokens     int64 `json:"prompt_tokens"`
	CompletionTokens int64 `json:"completion_tokens"`
	CachedTokens     int64 `json:"cached_tokens"`
}

// sums are the columns that UsageTotal.columns reads.
const sums = `coalesce(sum(amount), 0), count(*), coalesce(sum(cost_unknown), 0),
	coalesce(sum(prompt_tokens), 0), coalesce(sum(completion_tokens), 0), coalesce(sum(cached_tokens), 0)`

func (u *UsageTotal) columns(more ...any) []any {
	return append(
		[]any{&u.Amount, &u.Calls, &u.UnknownCalls, &u.PromptTokens, &u.CompletionTokens, &u.CachedTokens},
		more...)
}

// TotalUsage adds up the whole ledger.
func (s *Store) TotalUsage(ctx context.Context) (total UsageTotal, err error) {
	err = s.scan(ctx, "SELECT * FROM usage_total", nil,
		func(rows *sql.Rows) error { return rows.Scan(total.columns()...) })
	return total, err
}

// UsageReport is a period's usage, cut three ways.
type UsageReport struct {
	Total  UsageTotal   `json:"total"`
	Days   []DayUsage   `json:"days" doc:"Every day of the period, oldest first."`
	Models []ModelUsage `json:"models" doc:"Dearest first."`
	Tasks  []TaskUsage  `json:"tasks" doc:"The 100 dearest."`
}

// DayUsage is one calendar day's.
type DayUsage struct {
	Day string `json:"day" format:"date"`
	UsageTotal
}

type ModelUsage struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	UsageTotal
}

type TaskUsage struct {
	TaskID  string `json:"task_id" doc:"Empty for the calls that belong to no task."`
	Title   string `json:"title"`
	Deleted bool   `json:"deleted,omitempty"`
	UsageTotal
}

const (
	inPeriod     = " FROM usage WHERE at >= ? AND at < ?"
	dearestFirst = " ORDER BY sum(amount) DESC, sum(prompt_tokens + completion_tokens) DESC"
)

// ReportUsage covers the given number of days up to and including that of now, in now's time zone.
func (s *Store) ReportUsage(ctx context.Context, now time.Time, days int) (UsageReport, error) {
	report := UsageReport{Days: make([]DayUsage, days), Models: []ModelUsage{}, Tasks: []TaskUsage{}}
	// Days are counted on the calendar, since one with a clock change is not 24 hours long.
	at := func(day, hour int) time.Time {
		return time.Date(now.Year(), now.Month(), now.Day()-days+1+day, hour, 0, 0, 0, now.Location())
	}
	start := func(day int) int64 {
		midnight := at(day, 0)
		if midnight.Day() != at(day, 12).Day() { // the clocks skipped it
			midnight = at(day, 1)
		}
		return midnight.UnixMicro()
	}
	between := func(from, to int) []any { return []any{start(from), start(to)} }
	add := func(total *UsageTotal, period []any) error {
		return s.scan(ctx, "SELECT "+sums+inPeriod, period,
			func(rows *sql.Rows) error { return rows.Scan(total.columns()...) })
	}
	for i := range report.Days {
		report.Days[i].Day = at(i, 12).Format(time.DateOnly)
		if err := add(&report.Days[i].UsageTotal, between(i, i+1)); err != nil {
			return report, err
		}
	}
	period := between(0, days)
	if err := add(&report.Total, period); err != nil {
		return report, err
	}
	err := s.scan(
		ctx,
		"SELECT "+sums+", provider, model"+inPeriod+" GROUP BY provider, model"+dearestFirst,
		period,
		func(rows *sql.Rows) error {
			var m ModelUsage
			err := rows.Scan(m.columns(&m.Provider, &m.Model)...)
			report.Models = append(report.Models, m)
			return err
		},
	)
	if err != nil {
		return report, err
	}
	// Beside max(key), SQLite takes the title from the task's latest row.
	err = s.scan(
		ctx,
		"SELECT "+sums+", task_id, task_title, max(key), task_id <> '' AND task_id NOT IN (SELECT id FROM tasks)"+
			inPeriod+" GROUP BY task_id"+dearestFirst+" LIMIT 100",
		period,
		func(rows *sql.Rows) error {
			var t TaskUsage
			err := rows.Scan(t.columns(&t.TaskID, &t.Title, new(int64), &t.Deleted)...)
			report.Tasks = append(report.Tasks, t)
			return err
		},
	)
	return report, err
}

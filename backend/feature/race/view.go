package race

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/files/checkpoint"
)

// Race is a race with the current state of its contestants.
type Race struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	RaceSettings
	Status      run.Status   `json:"status" enum:"queued,running,awaiting_approval,completed,failed,cancelled" doc:"Once all have ended: completed if any contestant did, whatever its check says."`
	Contestants []Contestant `json:"contestants"`
	Cost        int64        `json:"total_cost_micros_usd" doc:"What the ceiling holds, which leaves out agents on their own sign-in."`
	LandedRunID string       `json:"landed_run_id,omitempty"`
	Problem     string       `json:"problem,omitempty" doc:"Why a start or a landing that a crash cut off could not be finished."`
	CreatedAt   time.Time    `json:"created_at"`
}

// Contestant is a task, as of its latest run.
type Contestant struct {
	Name string `json:"name"`
	Entrant
	TaskID       string     `json:"task_id"`
	RunID        string     `json:"run_id"`
	Status       run.Status `json:"status" enum:"queued,running,awaiting_approval,completed,failed,cancelled"`
	Check        *run.Check `json:"check,omitempty" doc:"The latest verdict, once it has ended. A list of races leaves this out."`
	Changes      *Tally     `json:"changes,omitempty" doc:"Once it has ended. A list of races leaves this out."`
	Cost         int64      `json:"total_cost_micros_usd" doc:"For an agent on its own sign-in, as it reports."`
	CostUnknown  bool       `json:"cost_unknown,omitempty"`
	DurationMS   int64      `json:"duration_ms" doc:"Of its runs that have ended, waits for approval included."`
	RunningSince time.Time  `json:"running_since,omitzero" required:"false"`
	Approval     string     `json:"pending_approval_id,omitempty"`
	LastError    string     `json:"last_error,omitempty"`
	Remedy       string     `json:"operator_action,omitempty"`
	Freed        bool       `json:"freed,omitempty" doc:"Its copy went when another contestant was landed."`
}

// Tally sums up what landing a contestant would bring.
type Tally struct {
	Files     int      `json:"file_count"`
	Additions int      `json:"additions"`
	Deletions int      `json:"deletions"`
	Tests     []string `json:"changed_tests" doc:"The tests, fixtures, test settings and scripts of the check that it changed. The first hundred."`
	Problem   string   `json:"problem,omitempty" doc:"Why this may be incomplete."`
}

const maxChangedTests = 100

// Get returns a race, with the changes of the contestants that have ended.
func (r *Races) Get(ctx context.Context, id string) (Race, error) {
	rec, err := r.read(id)
	if err != nil {
		return Race{}, err
	}
	return r.view(ctx, rec, true)
}

// List returns up to limit races, newest first. If before is an id, only older races are listed.
func (r *Races) List(ctx context.Context, before string, limit int) ([]Race, error) {
	records, err := r.records()
	if err == nil && before != "" {
		_, err = r.read(before)
	}
	if err != nil {
		return nil, err
	}
	list, reached := []Race{}, before == ""
	for _, rec := range slices.Backward(records.List()) {
		if reached && len(list) < limit {
			race, err := r.view(ctx, rec, false)
			if err != nil {
				return nil, err
			}
			list = append(list, race)
		}
		reached = reached || rec.ID == before
	}
	return list, nil
}

func (r *Races) view(ctx context.Context, rec record, withChanges bool) (Race, error) {
	race := Race{
		ID:           rec.ID,
		Title:        rec.Title,
		RaceSettings: rec.RaceSettings,
		Problem:      rec.Problem,
		CreatedAt:    rec.CreatedAt,
	}
	for _, e := range rec.Entries {
		runs, err := r.store.Runs(ctx, e.TaskID)
		if err != nil {
			return race, err
		}
		c := contestantView(rec, e, runs)
		if withChanges && len(runs) > 0 && c.Status.Ended() {
			c.Changes, c.Check = e.Left, cmp.Or(e.LeftCheck, runs[0].Check)
			if !c.Freed {
				c.Changes, c.Check = r.result(ctx, rec, runs[0])
			}
		}
		if len(runs) > 1 && rec.Budget > 0 { // a resume may have raised the ceiling
			task, _ := r.store.Task(ctx, e.TaskID)
			race.Budget = max(race.Budget, task.Budget)
		}
		if e.metered() {
			race.Cost += c.Cost
		}
		if rec.Landed && rec.Chosen == e.TaskID && len(runs) > 0 {
			// On an error, assume that it is applied; the contestant's tally shows the problem.
			if applied, err := r.core.Changes.StillApplied(ctx, runs[0]); applied || err != nil {
				race.LandedRunID = c.RunID
			}
		}
		race.Contestants = append(race.Contestants, c)
	}
	race.Status = overallStatus(race.Contestants)
	return race, nil
}

// contestantView describes a contestant from its runs, which are newest first.
func contestantView(rec record, e entry, runs []run.Run) Contestant {
	c := Contestant{Name: e.Name, Entrant: e.Entrant, TaskID: e.TaskID, RunID: e.RunID, Freed: e.Left != nil}
	switch {
	case len(runs) > 0:
		latest := runs[0]
		c.RunID = latest.ID
		c.Status = latest.Status
		c.Approval = latest.BlockingApproval()
		c.LastError = latest.LastError
		c.Remedy = latest.Remedy
		if c.Approval != "" { // a run whose subagent asks is itself still running
			c.Status = run.Awaiting
		}
	case rec.Intent == starting:
		c.Status = run.StatusQueued
	case rec.Problem != "":
		c.Status = run.StatusFailed
	default:
		c.Status = run.StatusCancelled
	}
	for _, r := range runs {
		c.Cost += r.Cost
		c.CostUnknown = c.CostUnknown || r.CostUnknown
		if r.Status.Live() {
			c.RunningSince = r.StartedAt
		} else if !r.StartedAt.IsZero() {
			c.DurationMS += r.FinishedAt.Sub(r.StartedAt).Milliseconds()
		}
	}
	return c
}

// overallStatus picks, of the contestants' statuses, the one that most needs the user's attention.
func overallStatus(contestants []Contestant) run.Status {
	for _, s := range []run.Status{run.Awaiting, run.Running, run.StatusQueued, run.Completed, run.StatusFailed} {
		if slices.ContainsFunc(contestants, func(c Contestant) bool { return c.Status == s }) {
			return s
		}
	}
	return run.StatusCancelled
}

// result gives a contestant's changes, and the verdict as it stands for them. It never fails, so that one
// damaged copy does not hide the others.
func (r *Races) result(ctx context.Context, rec record, latest run.Run) (*Tally, *run.Check) {
	changes, err := r.core.Changes.List(ctx, latest, "")
	if err != nil {
		return &Tally{Tests: []string{}, Problem: err.Error()}, nil
	}
	return tally(rec, changes), changes.Check
}

func tally(rec record, changes checkpoint.Changes) *Tally {
	t := &Tally{Tests: []string{}, Problem: strings.Join(changes.Problems, " ")}
	noteIfTest := func(path string) {
		if (isTest(path) || slices.Contains(rec.CheckFiles, path)) && len(t.Tests) < maxChangedTests &&
			!slices.Contains(t.Tests, path) {
			t.Tests = append(t.Tests, path)
		}
	}
	counted := map[string]bool{}
	for _, file := range slices.Concat(changes.Files, changes.Own) {
		counted[file.Path] = true
		t.Additions += file.Additions
		t.Deletions += file.Deletions
		noteIfTest(file.Path)
		if file.From != "" {
			noteIfTest(file.From)
		}
	}
	t.Files = len(counted)
	return t
}

// Package race gives one prompt to several contestants, and lands the result that the user chooses.
// Contestants are ordinary tasks, and a race's status is read from their runs. An operation of several
// steps saves its intent first, so that it can be finished after a crash.
package race

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"hecate/backend/core"
	"hecate/backend/core/engine"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/platform/config"
	"hecate/backend/platform/fault"
)

// RaceSettings are what every contestant is given.
type RaceSettings struct {
	Prompt       string      `json:"prompt"`
	Folder       string      `json:"working_directory"`
	CheckCommand string      `json:"check_command,omitempty" doc:"Runs in the sandbox, once on each result. Giving it approves it."`
	ApprovalMode policy.Mode `json:"approval_mode,omitempty" doc:"ask (the default) or auto."`
	Budget       int64       `json:"budget_micros_usd,omitempty" doc:"One ceiling for all contestants together, but for agents on their own sign-in; 0 means none."`
}

// Entrant is one of Hecate's models, an external agent on its own sign-in, or an external agent on one of those models.
type Entrant struct {
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
	Effort   string `json:"reasoning_effort,omitempty" doc:"With a model, as in a task."`
	AgentID  string `json:"agent_id,omitempty"`
}

// metered reports whether Hecate makes or passes on its model calls, and so can hold it to a ceiling.
func (e Entrant) metered() bool { return e.Model != "" }

// intent is an operation on a race that has begun and not finished.
type intent string

const (
	starting intent = "start"
	stopping intent = "stop"
	landing  intent = "land"
	freeing  intent = "free"
	deleting intent = "delete"
)

// record is a race as it is stored.
type record struct {
	ID string `json:"id"`
	RaceSettings
	Title      string    `json:"title"`
	Entries    []entry   `json:"entries"`
	CheckFiles []string  `json:"check_files,omitempty" doc:"What the check runs, as the starting state had it."`
	Copied     bool      `json:"copied,omitempty"`
	Intent     intent    `json:"intent,omitempty"`
	Chosen     string    `json:"chosen,omitempty" doc:"The task that is being landed, or was."`
	Unchecked  bool      `json:"unchecked,omitempty" doc:"It may land although the check has not judged it."`
	Landed     bool      `json:"landed,omitempty"`
	Problem    string    `json:"problem,omitempty" doc:"Why an intent that nobody was waiting for failed."`
	CreatedAt  time.Time `json:"created_at"`

	Environment []string `json:"environment,omitempty"`
}

// entry is a contestant as it is stored.
type entry struct {
	Entrant
	reservedIDs
	Name      string     `json:"name"`
	Left      *Tally     `json:"left,omitempty" doc:"Its changes when its copy was freed."`
	LeftCheck *run.Check `json:"left_check,omitempty" doc:"Its verdict at that time."`
}

// Races starts, reads and ends races.
type Races struct {
	store  *store.Store
	config *config.Config
	core   *core.Core
	locks  sync.Map // a *sync.Mutex for each race id, held while the race is changed

	loading sync.Mutex
	loaded  *store.Collection[record]

	lifetime   context.Context
	end        context.CancelFunc
	recovering sync.WaitGroup
}

// New does no I/O. Call Recover to finish interrupted operations.
func New(c *core.Core) *Races {
	r := &Races{core: c, store: c.Store, config: c.Config}
	r.lifetime, r.end = context.WithCancel(context.Background())
	return r
}

// records loads the races on first use, and again if that failed.
func (r *Races) records() (*store.Collection[record], error) {
	r.loading.Lock()
	defer r.loading.Unlock()
	if r.loaded == nil {
		loaded, err := store.Load[record](r.lifetime, r.store, "races")
		if err != nil {
			return nil, err
		}
		r.loaded = loaded
	}
	return r.loaded, nil
}

// Close stops recovery. Unfinished operations resume at the next start.
func (r *Races) Close() error {
	r.end()
	r.recovering.Wait()
	return nil
}

func (r *Races) read(id string) (record, error) {
	records, err := r.records()
	if err != nil {
		return record{}, err
	}
	rec, found := records.Get(id)
	if !found {
		return rec, fault.New(fault.NotFound, "There is no race %.80q.", id).
			Try("It may have been deleted; list the races.")
	}
	return rec, nil
}

func (r *Races) save(rec record) error {
	records, err := r.records()
	if err != nil {
		return err
	}
	return records.Put(rec.ID, rec)
}

func (r *Races) lock(id string) (unlock func()) {
	stored, _ := r.locks.LoadOrStore(id, new(sync.Mutex))
	mu := stored.(*sync.Mutex)
	mu.Lock()
	return mu.Unlock
}

// withLock calls fn with the race's record, while holding its lock.
func (r *Races) withLock(id string, fn func(record) error) error {
	if _, err := r.read(id); err != nil { // an unknown id must not leave a lock behind
		return err
	}
	unlock := r.lock(id)
	defer unlock()
	rec, err := r.read(id)
	if err != nil {
		return err
	}
	return fn(rec)
}

// Recover finishes, in the background, the operations that an earlier process left unfinished.
func (r *Races) Recover() {
	r.recovering.Go(func() {
		records, err := r.records()
		if err != nil {
			return // each request for a race will say why
		}
		for _, rec := range records.List() {
			if rec.Intent == "" {
				continue
			}
			err := r.withLock(rec.ID, r.resumeIntent)
			if err != nil && r.lifetime.Err() == nil && !fault.Is(err, fault.NotFound) {
				slog.Error("a race could not be taken up", "race", rec.ID, "error", err)
			}
		}
	})
}

// resumeIntent finishes a race's intent. If a start or a landing fails, the reason is saved for the user.
func (r *Races) resumeIntent(rec record) (err error) {
	ctx := r.lifetime
	switch rec.Intent {
	case starting:
		err = r.start(ctx, rec, engine.Cause{})
	case stopping:
		return r.stop(ctx, rec)
	case landing:
		err = r.land(ctx, rec, rec.Chosen)
	case freeing:
		return r.freeOthers(ctx, rec)
	case deleting:
		return r.delete(ctx, rec)
	}
	if err == nil || r.lifetime.Err() != nil {
		return err
	}
	problem := fault.Of(err)
	if rec, err = r.read(rec.ID); err != nil {
		return err
	}
	rec.Problem = "Hecate could not finish what it was doing when it was interrupted. " +
		problem.Message + " " + problem.Remedy
	if rec.Intent == starting {
		rec.Intent = ""
	}
	return r.save(rec)
}

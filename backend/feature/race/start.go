package race

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"hecate/backend/core/engine"
	"hecate/backend/core/permission"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/snip"
)

// How many contestants a race takes.
const (
	minContestants = 2
	maxContestants = 5
)

const maxTitleBytes = 80

// NewRace is a request to start a race.
type NewRace struct {
	RaceSettings
	Contestants []Entrant `json:"contestants" doc:"Two to five, each with a provider and a model, an agent_id, or both."`
	Environment []string  `json:"environment,omitempty" maxItems:"500" doc:"The caller's variables, as in a task."`
}

func (n NewRace) check() error {
	switch {
	case len(n.Contestants) < minContestants || len(n.Contestants) > maxContestants:
		return fault.New(fault.Invalid, "A race takes two to five contestants, not %d.", len(n.Contestants)).
			Try("Add or remove some.")
	case strings.TrimSpace(n.Folder) == "":
		return fault.New(fault.Invalid, "A race needs a folder to start from.").
			Try("Choose the folder that the contestants should copy.")
	case n.ApprovalMode != "" && n.ApprovalMode != policy.ModeAsk && n.ApprovalMode != policy.ModeAuto:
		return fault.New(fault.Invalid, "A race's approval_mode cannot be %.40q.", n.ApprovalMode).
			Try("Choose ask or auto.")
	case n.Budget < 0:
		return fault.New(fault.Invalid, "budget_micros_usd cannot be negative.").Try("Give 0 for no ceiling.")
	case n.Budget > 0 && !slices.ContainsFunc(n.Contestants, Entrant.metered):
		return fault.New(fault.Invalid,
			"A ceiling cannot hold an agent on its own sign-in, and this race has no other contestant.").
			Try("Give the agents models of your providers, or leave the ceiling out.")
	}
	for i, e := range n.Contestants {
		if e.Model == "" && (e.AgentID == "" || e.Provider != "") {
			return fault.New(fault.Invalid,
				"Contestant %d must be a model, an external agent, or an agent on a model.", i+1).
				Try("Give it provider and model, agent_id, or all three.")
		}
	}
	return nil
}

// Start returns once every contestant has its copy and is queued. If that
// cannot be done, nothing of the race is left.
func (r *Races) Start(ctx context.Context, n NewRace, cause engine.Cause) (Race, error) {
	if err := n.check(); err != nil {
		return Race{}, err
	}
	line, _, _ := strings.Cut(strings.TrimSpace(n.Prompt), "\n")
	rec := record{ID: run.NewID("race"), RaceSettings: n.RaceSettings, Intent: starting, CreatedAt: time.Now().UTC(),
		Title: run.Clip(snip.OneLine(line), maxTitleBytes)}
	rec.ApprovalMode = cmp.Or(n.ApprovalMode, policy.ModeAsk)
	rec.CheckCommand = strings.TrimSpace(n.CheckCommand)
	rec.Environment = permission.PortableVariables(n.Environment)
	nameCounts := map[string]int{}
	for _, e := range n.Contestants {
		name := strings.TrimSpace(e.Model + " " + e.Effort)
		if e.AgentID != "" {
			agent, _ := r.core.Adapters.Agent(e.AgentID) // an unknown agent is refused below
			name = strings.TrimSuffix(agent.Name+" on "+e.Model, " on ")
		}
		nameCounts[name]++
		if nameCounts[name] > 1 {
			name = fmt.Sprintf("%s (%d)", name, nameCounts[name])
		}
		rec.Entries = append(rec.Entries, entry{
			Entrant:     e,
			Name:        name,
			reservedIDs: reservedIDs{TaskID: run.NewID("task"), RunID: run.NewID("run")},
		})
	}
	contestants, err := r.contestants(rec)
	if err != nil {
		return Race{}, err
	}
	rec.Folder = contestants[0].task.Folder()
	unlock := r.lock(rec.ID)
	defer unlock()
	if err := r.save(rec); err != nil {
		return Race{}, err
	}
	if err := r.start(ctx, rec, cause); err != nil {
		return Race{}, errors.Join(err, r.delete(context.WithoutCancel(ctx), rec))
	}
	return r.Get(ctx, rec.ID)
}

func (r *Races) contestants(rec record) ([]contestant, error) {
	var contestants []contestant
	for _, e := range rec.Entries {
		spec := run.Spec{
			Title:            e.Name + ": " + rec.Title,
			Prompt:           rec.Prompt,
			WorkingDirectory: rec.Folder,
			Provider:         e.Provider,
			Model:            e.Model,
			Effort:           e.Effort,
			CheckCommand:     rec.CheckCommand,
			ApprovalMode:     rec.ApprovalMode,
		}
		if e.metered() {
			spec.Budget = rec.Budget
		}
		if e.AgentID != "" {
			spec.Kind, spec.AgentID = run.ExternalAgent, e.AgentID
		} else {
			spec.MaxModelCalls = r.config.Settings().MaxModelCalls
			spec.MaxCorrections = run.ClientCorrections
		}
		spec.Environment = rec.Environment
		contestant, err := r.newContestant(rec.ID, e.reservedIDs, spec)
		if err != nil {
			return nil, err
		}
		contestants = append(contestants, contestant)
	}
	return contestants, nil
}

// start is safe to repeat, because no contestant starts before all have their copies.
func (r *Races) start(ctx context.Context, rec record, cause engine.Cause) error {
	contestants, err := r.contestants(rec)
	if err != nil {
		return err
	}
	if !rec.Copied {
		if err := r.makeCopies(ctx, rec.ID, contestants); err != nil {
			return err
		}
		rec.Copied = true
		rec.CheckFiles = checkFiles(r.copyDir(contestants[0].reservedIDs), rec.CheckCommand)
		if err := r.save(rec); err != nil {
			return err
		}
	}
	for _, contestant := range contestants {
		if err := r.startContestant(context.WithoutCancel(ctx), contestant, cause); err != nil {
			return err
		}
	}
	rec.Intent = ""
	return r.save(rec)
}

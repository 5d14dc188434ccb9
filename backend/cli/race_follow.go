package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"hecate/backend/api"
	"hecate/backend/api/client"
	"hecate/backend/core/run"
	"hecate/backend/feature/race"
	"hecate/backend/host"
	"hecate/backend/platform/fault"
)

// raceFollower shows a race at the terminal, and asks about its approvals one at a time.
type raceFollower struct {
	*follower
	race  race.Race
	shown map[string]string // by task or approval: what was last printed
}

func (p *program) followRace(ctx context.Context, link *host.Link, f *raceFlags, id string) error {
	s := &raceFollower{
		race:  race.Race{ID: id},
		shown: map[string]string{},
		follower: &follower{
			program:  p,
			link:     link,
			json:     f.json,
			wait:     true,
			keyboard: p.keyboard(false),
			progress: newProgress(p.stderr),
		},
	}
	// Requests outlive an interrupt, which still has to stop the race and report it.
	requests := context.WithoutCancel(ctx)
	changed, lost, stop := watchRace(link, id)
	defer stop()
	for {
		var err error
		select {
		case <-changed:
			err = s.refresh(requests)
		case line, open := <-s.typed():
			if !open {
				return s.report(exitWaiting)
			}
			err = s.reply(requests, line)
		case err = <-lost:
		case <-ctx.Done():
			return s.interrupt(requests)
		case <-link.Quit():
			return s.interrupt(requests)
		}
		switch {
		case errors.Is(err, errUnanswered):
			return s.report(exitWaiting)
		case err != nil && !client.IsDisconnected(err):
			return err
		case s.race.Status.Ended():
			return s.report(raceExitCode(s.race))
		case s.keyboard == nil && !f.wait && s.race.Status == run.Awaiting &&
			!slices.ContainsFunc(s.race.Contestants, isWorking):
			return s.report(exitWaiting)
		}
	}
}

func isWorking(c race.Contestant) bool {
	return c.Status == run.Running || c.Status == run.StatusQueued
}

// watchRace signals when to read the race again. On each new connection it asks the owner to recover the runs that
// an earlier one left.
func watchRace(link *host.Link, id string) (_ <-chan struct{}, _ <-chan error, stop func()) {
	changed, lost := make(chan struct{}, 1), make(chan error, 1)
	ctx, cancel := context.WithCancel(context.Background())
	onBreak := func(err error) {
		if (fault.Is(err, fault.Storage) || fault.Is(err, fault.Conflict)) && len(lost) == 0 {
			lost <- err
		}
	}
	var listening sync.WaitGroup
	listening.Go(func() {
		link.Follow(ctx, func(update api.Update, fresh bool) {
			if fresh {
				now, _ := client.Get[race.Race](ctx, link.Client, racePath(id)) // the next read reports any failure
				for _, c := range now.Contestants {
					_, err := client.Post[run.Run](ctx, link.Client, client.RunPath(c.TaskID, c.RunID)+"/recover", nil)
					onBreak(err)
				}
			}
			relevant := slices.ContainsFunc(update.Events, func(e run.Event) bool {
				return strings.HasPrefix(e.Type, "run.") || strings.HasPrefix(e.Type, "approval.")
			})
			if (fresh || relevant || len(update.Changed) > 0) && len(changed) == 0 {
				changed <- struct{}{}
			}
		}, onBreak)
	})
	return changed, lost, func() {
		cancel()
		listening.Wait()
	}
}

func (s *raceFollower) refresh(ctx context.Context) error {
	now, err := client.Get[race.Race](ctx, s.link.Client, racePath(s.race.ID))
	if err != nil {
		return err
	}
	s.race = now
	if s.question != nil &&
		slices.ContainsFunc(now.Contestants, func(c race.Contestant) bool { return c.Approval == s.question.id }) &&
		s.keyboard != nil {
		return nil // more output would scroll the question away
	}
	for _, c := range now.Contestants {
		if status := contestantStatus(c); s.shown[c.TaskID] != status {
			s.shown[c.TaskID] = status
			s.progress.line(oneLine(c.Name + ": " + status))
		}
	}
	for _, c := range now.Contestants {
		if c.Approval == "" || s.shown[c.Approval] != "" {
			continue
		}
		if s.run, err = client.Get[run.Run](ctx, s.link.Client, client.RunPath(c.TaskID, c.RunID)); err != nil {
			return err
		}
		s.progress.line(s.progress.paint(bold, oneLine(c.Name)+" asks:"))
		if err := s.ask(ctx, c.Approval); err != nil || s.keyboard != nil {
			return err
		}
		s.shown[c.Approval] = "asked"
	}
	s.question = nil
	return nil
}

func contestantStatus(c race.Contestant) string {
	switch {
	case c.Check == nil || !c.Status.Ended():
		return statusText(c.Status)
	case c.Check.Stale:
		return "changed since the check"
	case c.Check.Passed:
		return "check passed"
	}
	return "check failed"
}

func raceExitCode(r race.Race) exit {
	won := func(c race.Contestant) bool {
		return c.Status == run.Completed && (r.CheckCommand == "" || (c.Check != nil && c.Check.Passed))
	}
	switch {
	case slices.ContainsFunc(r.Contestants, won):
		return 0
	case r.Status == run.StatusCancelled:
		return exitStopped
	}
	return exitFailed
}

func (s *raceFollower) interrupt(ctx context.Context) (err error) {
	s.progress.line("")
	if s.race, err = client.Post[race.Race](ctx, s.link.Client, racePath(s.race.ID)+"/cancel", nil); err != nil {
		return err
	}
	return s.report(exitInterrupted)
}

func (s *raceFollower) report(code exit) error {
	if s.json {
		if err := writeLine(s.stdout, s.race); err != nil {
			return err
		}
		return code
	}
	s.progress.line("")
	err := s.printResults(s.race)
	if code == exitWaiting {
		s.progress.line(
			"The race is waiting for an approval. Answer it in Hecate's Inbox, " +
				"or at a terminal with `hecate race attach " + s.race.ID + "`.",
		)
	} else if s.race.LandedRunID == "" {
		s.progress.line("To land one: hecate race land " + s.race.ID + " NUMBER")
	}
	if err != nil {
		return err
	}
	return code
}

func (p *program) printResults(r race.Race) error {
	table := tabwriter.NewWriter(p.stdout, 0, 0, 2, ' ', 0)
	notes := r.Problem
	fmt.Fprintln(table, "#\tContestant\tResult\tChanges\tTime\tCost")
	for i, c := range r.Contestants {
		result, changes := contestantStatus(c), ""
		if c.RunID == r.LandedRunID {
			result += ", landed"
		}
		if t := c.Changes; t != nil {
			changes = fmt.Sprintf("%s +%d -%d", run.FileCount(t.Files), t.Additions, t.Deletions)
			if len(t.Tests) > 0 {
				result += ", CHANGED TESTS"
				notes += fmt.Sprintf("\n%s changed %s", oneLine(c.Name), escapeInvisible(strings.Join(t.Tests, ", ")))
			}
		}
		if c.Status == run.StatusFailed && c.LastError != "" {
			notes += "\n" + oneLine(c.Name+": "+c.LastError+" "+c.Remedy)
		}
		took := (time.Duration(c.DurationMS) * time.Millisecond).Round(100 * time.Millisecond)
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%s\n", i+1, oneLine(c.Name), result, changes, took, costText(c))
	}
	err := table.Flush()
	if notes != "" {
		fmt.Fprintln(p.stdout, notes)
	}
	return err
}

func costText(c race.Contestant) string {
	ownSignIn := c.AgentID != "" && c.Provider == "" && c.Model == ""
	switch {
	case ownSignIn && c.Cost == 0:
		return "not reported"
	case ownSignIn:
		return run.Dollars(c.Cost) + " as reported"
	case c.CostUnknown && c.Cost == 0:
		return "unknown"
	case c.CostUnknown:
		return "at least " + run.Dollars(c.Cost)
	}
	return run.Dollars(c.Cost)
}

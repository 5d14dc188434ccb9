package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hecate/backend/api/client"
	"hecate/backend/core/run"
	"hecate/backend/host"
)

// errQuotaWait ends the following of a run whose work another run will go on with.
var errQuotaWait = errors.New("the run waits for a usage limit")

// staysForQuota holds for a handover, which comes at once. A script is held up by a wait only if it asked to be.
func (f *follower) staysForQuota() bool {
	return f.run.WaitsForQuota() && (f.run.Quota.HandTo != nil || f.wait || isTerminal(f.stderr))
}

// quotaRecheck bounds how late a wait ends after the machine has slept.
const quotaRecheck = 15 * time.Second

// awaitNextRun moves the follower to the run that comes after a wait. If none will, it reports the end.
func (f *follower) awaitNextRun(ctx context.Context) error {
	if f.run.Quota.HandTo == nil {
		text := fmt.Sprintf(
			"%s Hecate resumes at %s. Ctrl-C stops waiting.",
			f.run.LastError,
			formatTime(f.run.ResumeAt()),
		)
		f.progress.line(f.progress.paint(yellow, sanitize(text)))
	}
	requests := context.WithoutCancel(ctx)
	watch := f.link.Watch(f.run.TaskID, f.run.ID)
	defer watch.Stop()
	for pause := time.Duration(0); ; {
		select {
		case <-watch.Changed:
		case <-time.After(pause):
		case err := <-watch.Lost:
			return err
		case <-ctx.Done():
			return f.interrupt(requests)
		case <-f.link.Quit():
			return f.interrupt(requests)
		}
		latest, err := f.goOnIfDue(requests)
		switch {
		case client.IsDisconnected(err): // the watch says when there is an owner again
			pause = quotaRecheck
		case err != nil:
			return err
		case latest.ID != f.run.ID:
			f.run, f.answer = latest, ""
			clear(f.progress.written)
			return nil
		case !latest.WaitsForQuota():
			f.run = latest
			return f.report(exitFailed)
		default:
			pause = min(max(time.Until(latest.ResumeAt()), time.Second), quotaRecheck)
		}
	}
}

// goOnIfDue gives the task's latest run. It asks for the next one itself, since a command that hosts the runtime
// does no background work.
func (f *follower) goOnIfDue(ctx context.Context) (run.Run, error) {
	if _, err := client.Post[run.Run](ctx, f.link.Client, f.path("/recover"), nil); err != nil {
		return run.Run{}, err
	}
	return latestRun(ctx, f.link, f.run.TaskID)
}

func quotaRemedy(r run.Run) string {
	if r.WaitsForQuota() {
		return fmt.Sprintf("Hecate resumes at %s if its window or `hecate serve` is running. "+
			"`hecate tasks cancel %s` ends the wait.", formatTime(r.ResumeAt()), r.TaskID)
	}
	remedy := fmt.Sprintf("Wait with `hecate tasks wait %[1]s`, or hand it over with "+
		"`hecate run --continue %[1]s --agent ID`.", r.TaskID)
	if !r.Quota.ResetsAt.IsZero() {
		remedy = "It resets at " + formatTime(r.Quota.ResetsAt) + ". " + remedy
	}
	if r.Quota.Note != "" {
		remedy = r.Quota.Note + " " + remedy
	}
	return remedy
}

// waitForQuota starts the wait, and follows the task through it.
func (p *program) waitForQuota(ctx context.Context, link *host.Link, task run.Task) error {
	path, err := latestPath(task)
	if err != nil {
		return err
	}
	waiting, err := client.Post[run.Run](ctx, link.Client, path+"/wait-for-quota", nil)
	if err != nil {
		return err
	}
	if !isTerminal(p.stderr) {
		_, err := fmt.Fprintln(p.stdout, quotaRemedy(waiting))
		return err
	}
	f := &follower{program: p, link: link, run: waiting, keyboard: p.keyboard(false), progress: newProgress(p.stderr)}
	if err := f.awaitNextRun(ctx); err != nil {
		return err
	}
	return f.follow(ctx)
}

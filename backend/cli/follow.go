package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"hecate/backend/api"
	"hecate/backend/api/client"
	"hecate/backend/core/run"
	"hecate/backend/host"
)

// follower shows one run at the terminal until it ends or cannot go on.
type follower struct {
	*program
	link     *host.Link
	run      run.Run
	json     bool
	progress *progress
	keyboard io.Reader // nil if nobody is there to ask
	wait     bool      // for an answer from elsewhere
	question *question
	lines    <-chan string

	itemsAfter, eventsAfter int64
	answer                  string
	planned                 bool
}

// exitCodes gives the exit code for the status that a run ended with.
var exitCodes = map[run.Status]exit{run.Completed: 0, run.StatusFailed: exitFailed, run.StatusCancelled: exitStopped}

// result is the last line of --json.
type result struct {
	Type     string   `json:"type"`
	ExitCode int      `json:"exit_code"`
	Run      *run.Run `json:"run,omitempty"`
	Answer   string   `json:"answer,omitempty"`
	Error    string   `json:"error,omitempty"`
	Remedy   string   `json:"operator_action,omitempty"`
}

func (f *follower) path(rest string) string { return client.RunPath(f.run.TaskID, f.run.ID) + rest }

// follow goes on to the next run if one follows a usage limit.
func (f *follower) follow(ctx context.Context) error {
	for {
		if err := f.followRun(ctx); !errors.Is(err, errQuotaWait) {
			return err
		}
		if err := f.awaitNextRun(ctx); err != nil {
			return err
		}
	}
}

func (f *follower) followRun(ctx context.Context) error {
	// Requests outlive an interrupt, which still has to stop the run and report it.
	requests := context.WithoutCancel(ctx)
	if err := f.introduceAgent(requests); err != nil && !client.IsDisconnected(err) {
		return err
	}
	watch := f.link.Watch(f.run.TaskID, f.run.ID)
	defer watch.Stop()
	defer f.progress.line("") // a countdown must not stay in front of an error
	for {
		var err error
		select {
		case <-watch.Changed:
			err = f.refresh(requests)
		case line, open := <-f.typed():
			if !open {
				return f.report(exitWaiting)
			}
			err = f.reply(requests, line)
		case err = <-watch.Lost:
		case <-ctx.Done():
			return f.interrupt(requests)
		case <-f.link.Quit():
			return f.interrupt(requests)
		}
		switch {
		case f.staysForQuota() && err == nil:
			return errQuotaWait
		case f.run.Status.Ended() && err == nil:
			return f.report(exitCodes[f.run.Status])
		case errors.Is(err, errUnanswered):
			return f.report(exitWaiting)
		case err != nil && !client.IsDisconnected(err):
			return err
		}
	}
}

func (f *follower) refresh(ctx context.Context) error {
	timeline, err := f.link.Timeline(ctx, f.run.TaskID, f.run.ID, f.itemsAfter)
	if err != nil {
		return err
	}
	f.itemsAfter = timeline.Sequence
	for _, item := range timeline.Items {
		if item.Reply != nil && item.Reply.Final && !timeline.Run.CheckOnly {
			f.answer = item.Text
		}
		if item.RunID == f.run.ID && !f.json {
			f.progress.show(item)
		}
		// The run is read after its items, and counts as ended only once they have all been seen.
		if item.End != nil && item.RunID == f.run.ID {
			f.run = timeline.Run
			f.planned = item.End.Planned
		}
	}
	if !timeline.Run.Status.Ended() {
		f.run = timeline.Run
	}
	if f.json {
		err = f.writeEvents(ctx)
	} else if timeline.Draft != nil {
		f.progress.stream(timeline.Draft.Index, timeline.Draft.Text)
	}
	if err != nil {
		return err
	}
	return f.ask(ctx, timeline.Run.BlockingApproval())
}

func (f *follower) writeEvents(ctx context.Context) error {
	path := f.path(fmt.Sprint("/events?after_sequence=", f.eventsAfter))
	events, err := client.Get[[]run.Event](ctx, f.link.Client, path)
	if err != nil {
		return err
	}
	for _, event := range events {
		f.eventsAfter = event.Sequence
		if err := writeLine(f.stdout, event); err != nil {
			return err
		}
	}
	return nil
}

func writeLine(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func (f *follower) interrupt(ctx context.Context) error {
	f.progress.line("")
	reason := api.Reason{Reason: "interrupted at the terminal"}
	stopped, err := client.Post[run.Run](ctx, f.link.Client, f.path("/cancel"), reason)
	if err != nil {
		return err
	}
	f.run.Quota = stopped.Quota // the end of a wait is no item of the timeline
	if err := f.refresh(ctx); err != nil {
		return err
	}
	return f.report(exitInterrupted)
}

func (f *follower) report(code exit) error {
	end := result{Type: "result", ExitCode: int(code), Run: &f.run, Error: f.run.LastError, Remedy: remedyOf(f.run)}
	switch code {
	case 0:
		end.Answer = f.answer
	case exitWaiting:
		end.Error = "The run is waiting for an approval."
		end.Remedy = f.whereToAnswer(f.run.BlockingApproval())
	}
	if f.json {
		if err := writeLine(f.stdout, end); err != nil {
			return err
		}
		return code
	}
	f.progress.conclusion(f.run, f.planned)
	f.progress.ending(f.run, end)
	// At a terminal the answer has already been shown as it streamed.
	if end.Answer != "" && !isTerminal(f.stdout) {
		fmt.Fprintln(f.stdout, end.Answer)
	} else if end.Answer != "" && !isTerminal(f.stderr) {
		fmt.Fprintln(f.stdout, sanitize(end.Answer))
	}
	f.nextCommands()
	return code
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

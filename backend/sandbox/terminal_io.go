package sandbox

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"hecate/backend/platform/ansi"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/snip"
	"hecate/backend/sandbox/output"
)

func (t *Terminal) appendOutput(data []byte) {
	t.update(func() {
		t.total += int64(len(data))
		t.kept.Append(data)
	})
}

func (t *Terminal) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	close(t.changed)
	t.changed = make(chan struct{})
}

// nextChange is closed by the next output, or by the end.
func (t *Terminal) nextChange() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.changed
}

// State gives the terminal's present state.
func (t *Terminal) State() TerminalState { return t.Read(-1, 0, true).TerminalState }

// Read gives the output from an offset, or the last limit bytes of that. A
// negative offset is the present end. Unless raw, it is text without escape codes.
func (t *Terminal) Read(from int64, limit int, raw bool) TerminalOutput {
	t.mu.Lock()
	defer t.mu.Unlock()
	if from < 0 || from > t.total {
		from = t.total
	}
	room := limit
	if !raw && limit > 0 {
		room = t.kept.Limit // The limit is for the text that is left of it.
	}
	data := t.kept.Last(int(min(t.total-from, int64(room))))
	out := TerminalOutput{TerminalState: t.state, Next: t.total, Truncated: int64(len(data)) < t.total-from}
	if out.Truncated {
		data = snip.TrimPartialStart(data)
	}
	if t.state.Running {
		held := ansi.Unfinished(data)
		data = data[:len(data)-held]
		out.Next -= int64(held)
		last := output.PlainValid(t.kept.Last(ansi.MaxLength))
		out.Prompting = !t.noInput && last != "" && !strings.HasSuffix(last, "\n")
	}
	if raw {
		out.Output = strings.ToValidUTF8(string(data), "\uFFFD")
		return out
	}
	out.Output = output.PlainValid(data)
	if len(out.Output) > limit {
		out.Output, out.Truncated = string(snip.TrimPartialStart([]byte(out.Output[len(out.Output)-limit:]))), true
	}
	return out
}

// Await returns when there is output past the offset, or the terminal or ctx has ended.
func (t *Terminal) Await(ctx context.Context, from int64) {
	for ctx.Err() == nil {
		change := t.nextChange()
		if out := t.Read(from, ansi.MaxLength, true); out.Next > from || !out.Running {
			return
		}
		select {
		case <-change:
		case <-ctx.Done():
		}
	}
}

// WaitQuiet returns when nothing was printed for the quiet time, or the terminal or ctx has ended.
func (t *Terminal) WaitQuiet(ctx context.Context, quiet time.Duration) {
	for ctx.Err() == nil {
		select {
		case <-t.nextChange():
		case <-ctx.Done():
		case <-t.done:
			return
		case <-time.After(quiet):
			return
		}
	}
}

// Wait returns when the terminal or ctx has ended.
func (t *Terminal) Wait(ctx context.Context) {
	select {
	case <-t.done:
	case <-ctx.Done():
	}
}

// Write types input. Input that is refused is not typed even in part.
func (t *Terminal) Write(input string) error {
	if len(input) > MaxInput {
		const message = "The input has %d bytes, and a terminal takes %d at a time."
		return fault.New(fault.Invalid, message, len(input), MaxInput).Try("Put long text in a file.")
	}
	t.box.secrets.AwaitHistoryFor(t.box.life, input)
	t.typing.Lock()
	defer t.typing.Unlock()
	ended := fault.New(fault.Conflict, "The terminal has ended.").Try("Open a new one.")
	if !t.State().Running {
		return ended
	}
	if t.noInput {
		return fault.New(fault.Conflict, "This terminal is a command that outlasted its time, and has no input.").
			Try("Wait for it, or kill it and start it again in a terminal.")
	}
	if err := t.console.CheckLength(input); err != nil {
		return err
	}
	guard, err := t.guard.Check(input)
	if err != nil {
		return err
	}
	t.guard = guard
	t.box.restoreGitConfig()
	n, err := t.console.Send(input)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		const message = "The program is not reading its input: it took %d of %d bytes."
		return fault.New(fault.Conflict, message, n, len(input)).Try("Wait for it, or kill it.")
	}
	if err != nil {
		return ended
	}
	return nil
}

// Review is Box.Review for what was printed since the last call.
func (t *Terminal) Review() Report {
	t.mu.Lock()
	from := t.reviewed
	t.mu.Unlock()
	out := t.Read(from, maxReviewed, false)
	t.mu.Lock()
	t.reviewed = out.Next
	t.mu.Unlock()
	return t.box.Review(out.Dir, out.Output, 0)
}

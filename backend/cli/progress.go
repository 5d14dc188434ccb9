package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"
	"unicode"

	"hecate/backend/api/client"
	"hecate/backend/core/run"
)

// progress writes a run's timeline as it happens. Except for a countdown it only appends, so it reads the same in a
// terminal and in a log.
type progress struct {
	w       io.Writer
	colour  bool
	redraws bool // a line can be written again
	midLine bool
	held    []string          // lines that wait for the end of the one that is streaming
	written map[int]string    // by model call: the text written so far
	states  map[string]string // by item: the state last written
	output  map[string]int64  // by artifact: the bytes accounted for

	giveUpAt      time.Time // of the last wait for a provider that was announced
	stopCountdown func()    // set while one is shown
}

func newProgress(w io.Writer) *progress {
	capable := isTerminal(w) && os.Getenv("TERM") != "dumb"
	return &progress{w: w, colour: capable && os.Getenv("NO_COLOR") == "", redraws: capable,
		written: map[int]string{}, states: map[string]string{}, output: map[string]int64{}}
}

const (
	bold   = "1"
	dim    = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
)

func (p *progress) paint(style, text string) string {
	if !p.colour || text == "" {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (p *progress) write(text string) {
	if text != "" {
		p.endCountdown()
		fmt.Fprint(p.w, text)
		p.midLine = !strings.HasSuffix(text, "\n")
	}
}

// line starts on a line of its own. With no text it only ends the current one.
func (p *progress) line(text string) {
	p.endCountdown()
	if p.midLine {
		p.write("\n")
	}
	for _, held := range p.held {
		p.write(held + "\n")
	}
	p.held = nil
	if text != "" {
		p.write(text + "\n")
	}
}

func (p *progress) stream(index int, text string) {
	rest, continues := strings.CutPrefix(text, p.written[index])
	if !continues && strings.HasPrefix(p.written[index], text) {
		return // a draft that is older than what has been written
	} else if !continues {
		p.line("")
	}
	p.written[index] = text
	p.write(sanitize(rest))
}

// once reports whether the item has not yet been written in this state.
func (p *progress) once(item run.Item, state string) bool {
	fresh := p.states[item.ID] != state
	p.states[item.ID] = state
	return fresh
}

func (p *progress) show(item run.Item) {
	switch {
	case item.Reply != nil && item.Reply.RetryReason != "":
		p.retry(item)
	case item.Reply != nil && item.Reply.Status == "completed":
		p.stream(item.Reply.Index, item.Text)
		p.line("")
		if item.Reply.Truncated && p.once(item, "cut") {
			p.line(p.paint(yellow, "The output limit cut this reply short."))
		}
	case item.Relay != nil && p.once(item, "said"):
		p.relayedCall(item.Relay)
	case item.Call != nil:
		p.subagents(item)
		p.call(item)
	case item.Approval != nil && item.Approval.Question != nil && item.Approval.Status == run.Approved:
		if p.once(item, "answered") {
			p.line(p.paint(dim, "  answered: "+sanitize(item.Approval.Note)))
		}
	case item.Plan != nil:
		if p.once(item, item.Text) {
			p.line(p.paint(dim, sanitize(item.Text)))
		}
	case item.Approval != nil && item.Approval.Status != run.Pending && !item.Approval.Superseded() &&
		p.once(item, "answered"):
		status := string(item.Approval.Status)
		if item.Approval.Status == run.Revised && len(item.Approval.Access) > 0 { // how a decline is recorded
			status = "declined"
		}
		p.line(p.paint(dim, "  "+status))
	case item.Kind == "notice" && p.once(item, "said"):
		p.line(p.paint(dim, sanitize(item.Text)))
		p.files(item.Files)
	}
}

// relayedCall does not break a line, since a call is settled before the last of its words are shown.
func (p *progress) relayedCall(c *run.RelayItem) {
	text := fmt.Sprintf(
		"  %s · %d tokens · %s",
		escapeInvisible(c.Model),
		c.PromptTokens+c.CompletionTokens,
		c.CostText(),
	)
	if c.Status != string(run.Succeeded) {
		text += " · " + c.Status
	}
	p.held = append(p.held, p.paint(dim, text))
	if !p.midLine {
		p.line("")
	}
}

func (p *progress) call(item run.Item) {
	c := item.Call
	title := c.Verb + " " + escapeInvisible(c.Subject)
	if c.Status == "running" && c.Command != "" && p.once(item, c.Status) {
		p.line(p.paint(bold, "• "+title))
	}
	for _, stream := range []*run.Stream{c.Stdout, c.Stderr} {
		if stream == nil {
			continue
		}
		fresh := int(min(stream.Bytes-p.output[stream.ArtifactID], int64(len(stream.Tail))))
		p.output[stream.ArtifactID] = stream.Bytes
		for line := range strings.Lines(stream.Tail[len(stream.Tail)-fresh:]) {
			p.line(p.paint(dim, "  │ "+sanitize(strings.TrimRight(line, "\r\n"))))
		}
	}
	if c.Status == "running" || c.Status == "waiting" || !p.once(item, c.Status) {
		return
	}
	mark := p.paint(green, "✓")
	if c.Status != "completed" {
		mark = p.paint(red, "✗")
	}
	p.line(mark + " " + title + ": " + sanitize(cmp.Or(c.Summary, strings.ReplaceAll(c.Status, "_", " "))))
	p.files(item.Files)
}

func (p *progress) files(changed *run.StepFiles) {
	if changed == nil {
		return
	}
	const named = 10
	for _, file := range changed.Files[:min(len(changed.Files), named)] {
		text := "  " + file.Status + " " + escapeInvisible(file.Path)
		if file.Additions+file.Deletions > 0 {
			text += fmt.Sprintf(" +%d -%d", file.Additions, file.Deletions)
		}
		p.line(p.paint(dim, text))
	}
	if changed.Count > named {
		p.line(p.paint(dim, fmt.Sprintf("  and %d more", changed.Count-named)))
	}
	if changed.Saved > 0 {
		p.line(p.paint(dim, "  ignored or large: "+run.FileCount(changed.Saved)))
	}
	if len(changed.Git) > 0 {
		p.line(p.paint(dim, "  in Git: "+escapeInvisible(strings.Join(changed.Git, ", "))))
	}
	for _, gap := range changed.NotCovered[:min(len(changed.NotCovered), named)] {
		p.line(p.paint(dim, "  not covered by a checkpoint: "+escapeInvisible(gap.Path)))
	}
}

// promptAnswered records whether the prompt's line has ended: a terminal echoes the line break, and a pipe does not.
func (p *progress) promptAnswered(piped bool) { p.midLine = piped }

func (p *progress) ending(r run.Run, end result) {
	if end.Error != "" {
		p.line(p.paint(red, sanitize(strings.TrimSpace(end.Error+" "+end.Remedy))))
	}
	summary := fmt.Sprintf("%s · model calls: %d · cost: %s · %s", strings.ReplaceAll(string(r.Status), "_", " "),
		cmp.Or(r.RelayCount, r.ModelCallCount), r.CostText(), r.TaskID)
	p.line(p.paint(dim, summary))
	if strings.Contains(r.WorkspacePath, r.TaskID) && r.WorkflowMode == "" {
		p.line(p.paint(dim, "The work is in "+escapeInvisible(r.WorkspacePath)))
	}
}

var colourCodes = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// sanitize escapes the control characters in untrusted text, which a terminal would act on.
func sanitize(text string) string {
	return client.Escape(colourCodes.ReplaceAllString(strings.ReplaceAll(text, "\r\n", "\n"), ""), func(r rune) bool {
		return (unicode.IsControl(r) && r != '\n' && r != '\t') || unicode.Is(unicode.Bidi_Control, r)
	})
}

func escapeInvisible(text string) string { return client.EscapeInvisible(text) }

func (p *progress) subagents(item run.Item) {
	for _, child := range item.Call.Subagents {
		state := statusText(child.Status)
		if child.Status != run.StatusQueued && p.once(run.Item{ID: child.RunID}, state) {
			p.line(p.paint(dim, "  subagent \""+escapeInvisible(child.Title)+"\": "+state))
		}
	}
}

// conclusion reports the check that Hecate ran, and how to carry out a plan.
func (p *progress) conclusion(r run.Run, planned bool) {
	if r.Check != nil && (r.Check.Stale || r.Check.Passed && r.Status == run.Completed) {
		p.verdict(r.Check, r.TaskID)
	}
	if planned {
		p.line("To carry the plan out in ask mode: hecate run --accept-plan " + r.TaskID)
		p.line("To walk away meanwhile, add --auto, and --install-packages if it needs any.")
	}
}

// verdict says what the check shows of the files as they are now.
func (p *progress) verdict(check *run.Check, taskID string) {
	name := "the check `" + escapeInvisible(check.Command) + "`"
	switch {
	case check.Stale:
		p.line(p.paint(yellow, "The files are not the ones that "+name+" judged."))
		p.line("To run it again: hecate tasks check " + taskID)
	case check.Passed:
		p.line(p.paint(green, "Hecate ran "+name+", and it passed."))
	default:
		p.line(p.paint(red, "Hecate ran "+name+", and it failed."))
	}
}

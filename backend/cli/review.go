package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hecate/backend/api/client"
	"hecate/backend/core/engine"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
)

func (p *progress) review(r engine.Review, external bool) {
	p.line("")
	p.write("\n")
	if r.Question != nil {
		p.query(r.Question)
		return
	}
	if r.NoSandbox != nil {
		p.line(p.paint(bold, client.NoSandboxTitle))
		p.line(p.paint(yellow, sanitize(client.DescribeNoSandbox(*r.NoSandbox))))
		return
	}
	if r.Hooks != nil {
		p.line(p.paint(bold, client.HooksTitle))
		p.line(client.DescribeHooks(*r.Hooks))
		p.line(p.paint(yellow, client.DescribeSandbox(r.Sandbox)))
		return
	}
	commands := len(r.Calls) == 0
	if commands {
		p.line(p.paint(bold, "Start this run, with network access for its commands"))
	}
	for _, call := range r.Calls {
		preview := cmp.Or(call.Preview, &run.Preview{})
		commands = commands || preview.Command != ""
		p.reviewCall(call, preview)
		if external && len(call.Arguments) > 0 && (preview.Command != "" || len(preview.Changes) > 0) {
			p.line(p.paint(dim, "  All that the agent sent: "+escapeInvisible(string(call.Arguments))))
		}
	}
	if external && r.Sandbox.Kind == "none" {
		p.line(p.paint(yellow, "The agent does this itself, outside Hecate's sandbox and with all your rights."))
	} else if commands || r.Sandbox.Kind == "none" {
		r.Sandbox.Granted = slices.Concat(r.Sandbox.Granted, client.AccessRequests(r))
		p.line(p.paint(yellow, client.DescribeSandbox(r.Sandbox)))
	}
}

func (p *progress) reviewCall(call run.CallReview, preview *run.Preview) {
	switch {
	case preview.Access != nil:
		p.line(p.paint(bold, client.DescribeAccess(*preview.Access)))
	case preview.Command != "":
		p.line(p.paint(bold, "Run in "+escapeInvisible(cmp.Or(preview.Directory, "."))))
		for line := range strings.SplitSeq(preview.Command, "\n") {
			p.line("  $ " + escapeInvisible(line))
		}
	case len(preview.Changes) > 0:
		p.line(p.paint(bold, call.Verb+" "+escapeInvisible(call.Subject)))
		for _, change := range preview.Changes {
			for line := range strings.Lines(change.Diff) {
				style := cmp.Or(map[byte]string{'+': green, '-': red, '@': dim}[line[0]], "0")
				p.line("  " + p.paint(style, escapeInvisible(strings.TrimSuffix(line, "\n"))))
			}
		}
	default:
		title := p.paint(bold, call.Verb+" "+escapeInvisible(call.Subject))
		p.line(title + "\n  " + escapeInvisible(string(call.Arguments)))
	}
	if preview.MCP != nil {
		p.line(p.paint(yellow, "  "+client.DescribeMCPTarget(*preview.MCP)))
	}
	if call.Verdict.Policy == "likely_secret" {
		p.line(p.paint(yellow, "  "+call.Verdict.Reason))
	}
	if call.Verdict.Decision == policy.Deny || call.Verdict.Decision == policy.Unavailable {
		p.line(p.paint(red, "  This will not run. "+call.Verdict.Reason))
	} else if preview.Problem != "" {
		p.line(p.paint(red, "  This will fail: "+sanitize(preview.Problem)))
	}
}

func (p *progress) prompt(q *question) {
	text := "[y] approve  [n] reject"
	if q.canRevise {
		text += "  [r] revise"
	}
	if q.wantsAccess {
		text += "  [d] go on without it"
	}
	for _, offer := range q.offers {
		text += "  [" + offer.ID[:1] + "] " + offer.Label
	}
	if q.canSwitchToAuto {
		text += "  [u] switch to auto mode"
	}
	if q.query != nil {
		text = "Your answer"
	} else if q.wantNote {
		text = "What should it do instead?"
	}
	p.line("")
	p.write(p.paint(bold, text) + " > ")
}

// letter labels a choice. Choices have letters, so that a typed number is always the answer itself.
func letter(i int) string { return string(rune('a' + i)) }

func (p *progress) query(q *run.Query) {
	p.line(p.paint(bold, sanitize(q.Text)))
	for i, choice := range q.Choices {
		p.line(fmt.Sprintf("  [%s] %s", letter(i), sanitize(choice)))
	}
}

// chosen gives the choice that a letter stands for, or else what was typed.
func chosen(q *run.Query, typed string) string {
	for i, choice := range q.Choices {
		if strings.EqualFold(typed, letter(i)) && !slices.Contains(q.Choices, typed) {
			return choice
		}
	}
	return typed
}

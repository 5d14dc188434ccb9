package cli

import (
	"bufio"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"hecate/backend/api/client"
	"hecate/backend/core/engine"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
)

// question is the approval that the terminal is asking about.
type question struct {
	id              string
	path            string
	query           *run.Query // set if the agent asks for a text answer
	offers          []client.Offer
	wantsAccess     bool
	canSwitchToAuto bool // switching to auto mode would allow it
	canRevise       bool
	wantNote        bool
	answered        bool
}

var errUnanswered = errors.New("nobody is there to answer")

func (f *follower) whereToAnswer(id string) string {
	how := "`hecate approvals approve " + id + "` (or reject, or revise)"
	if f.question != nil && f.question.query != nil {
		how = "`hecate approvals answer " + id + " \"...\"`"
	}
	return "Answer it in Hecate's Inbox, with " + how +
		", or at a terminal with `hecate run --attach " + f.run.TaskID + "`."
}

// ask shows the pending approval, once. Someone may answer it elsewhere at any time.
func (f *follower) ask(ctx context.Context, pending string) error {
	if f.question != nil && f.question.id == pending {
		return nil
	}
	f.question = nil
	if pending == "" {
		return nil
	}
	path, subagent, err := f.link.LocateApproval(ctx, f.run.TaskID, pending)
	if err != nil {
		return err
	}
	review, err := client.Get[engine.Review](ctx, f.link.Client, path+"/review")
	if err != nil {
		return err
	}
	f.question = &question{
		id:          pending,
		path:        path,
		query:       review.Question,
		offers:      client.Offers(review),
		wantsAccess: len(client.AccessRequests(review)) > 0,
		canRevise: f.run.Kind != run.ExternalAgent && review.NoSandbox == nil && review.Hooks == nil &&
			(f.run.ModelCallCount > 0 || f.run.ParentID != ""),
	}
	f.question.canSwitchToAuto = slices.ContainsFunc(review.Calls, func(call run.CallReview) bool {
		return call.Verdict.AutoAllows
	})
	if f.keyboard != nil {
		f.startReading()
	}
	if subagent != "" {
		f.progress.line("The subagent \"" + escapeInvisible(subagent) + "\" asks:")
	}
	f.progress.review(review, f.run.Kind == run.ExternalAgent)
	switch {
	case f.keyboard != nil:
		f.progress.prompt(f.question)
	case f.wait:
		f.progress.line("Waiting for an approval. " + f.whereToAnswer(pending))
	default:
		return errUnanswered
	}
	return nil
}

// typeAhead is how long the keyboard must have been quiet before a question is shown.
const typeAhead = 50 * time.Millisecond

// startReading reads the keyboard from the first question on. It discards what was typed before a question appeared.
func (f *follower) startReading() {
	if f.lines == nil {
		lines := make(chan string)
		f.lines = lines
		go func() { // a read of stdin cannot be interrupted, so this ends with the process
			defer close(lines)
			for scanner := bufio.NewScanner(f.keyboard); scanner.Scan(); {
				lines <- strings.TrimSpace(scanner.Text())
			}
		}()
	}
	for open := isTerminal(f.keyboard); open; {
		select {
		case _, open = <-f.lines:
		case <-time.After(typeAhead):
			return
		}
	}
}

// typed is nil, and so never ready, while nothing is being asked.
func (f *follower) typed() <-chan string {
	if f.question == nil || f.question.answered {
		return nil
	}
	return f.lines
}

func (f *follower) reply(ctx context.Context, line string) error {
	q := f.question
	f.progress.promptAnswered(!isTerminal(f.keyboard))
	var answer engine.Answer
	word := strings.ToLower(line)
	offered := slices.IndexFunc(q.offers, func(o client.Offer) bool { return word == o.ID || word == o.ID[:1] })
	switch {
	case q.query != nil && line == "":
		f.progress.prompt(q)
		return nil
	case q.query != nil:
		answer = engine.Answer{Decision: "answer", Note: chosen(q.query, line)}
	case q.wantNote && line != "":
		answer = engine.Answer{Decision: "revise", Note: line}
	case word == "y" || word == "yes":
		answer.Decision = "approve"
	case word == "n" || word == "no":
		answer.Decision = "reject"
	case (word == "d" || word == "decline") && q.wantsAccess:
		answer.Decision = "decline"
	case (word == "u" || word == "auto") && q.canSwitchToAuto:
		return f.afterAnswer(setMode(ctx, f.link, f.run.TaskID, policy.ModeAuto))
	case offered >= 0:
		answer = q.offers[offered].Answer
	default:
		q.wantNote = q.canRevise && (word == "r" || word == "revise")
		if !q.wantNote && !isTerminal(f.keyboard) {
			return errUnanswered
		}
		f.progress.prompt(q)
		return nil
	}
	_, err := client.Post[run.Approval](ctx, f.link.Client, q.path+"/resolve", answer)
	return f.afterAnswer(err)
}

// afterAnswer asks again if the answer was not accepted.
func (f *follower) afterAnswer(err error) error {
	q := f.question
	q.answered = err == nil || fault.Is(err, fault.Conflict)
	if q.answered {
		return nil // if someone else answered first, the timeline will say how
	}
	f.progress.line(f.progress.paint(red, sanitize(err.Error())))
	q.wantNote = false
	f.progress.prompt(q)
	return nil
}

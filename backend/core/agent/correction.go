package agent

import (
	"fmt"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
)

// Bounds on one reply's calls, so that a person can review them.
const (
	maxBundleCalls = 16
	maxCallIDBytes = 256
)

// unusable is a reply that the run cannot act on.
type unusable struct {
	flaw    run.Flaw
	advice  string       // for the model
	failure *fault.Error // for the user, if the model gets no other try
}

// correct asks for another reply, if the task allows one more. A resumed run
// always gets past the reply that stopped its parent.
func (e *execution) correct(from run.ModelCallRef, reply *unusable) error {
	count := e.state.Corrections.InRow
	switch {
	case from.RunID != e.Run.ID:
		return e.nudge(reply.advice)
	case count < e.Task.MaxCorrections:
		e.Stage(&run.Corrected{Index: from.Index, Reason: reply.flaw, Count: count + 1, Limit: e.Task.MaxCorrections,
			Text: reply.advice})
		return nil
	case count > 0:
		return fault.New(reply.failure.Kind, "%w That makes %d unusable replies in a row.", reply.failure, count+1).
			Try("Resume to ask it again, or choose another model.")
	}
	return reply.failure
}

// checkBundle gives nil if the calls are within bounds.
func checkBundle(calls []*run.Call) *unusable {
	refuse := func(flaw run.Flaw, what, advice string) *unusable {
		return &unusable{
			flaw,
			"You sent " + what + ", so none of them ran. " + advice,
			fault.New(fault.InvalidBundle, "The model sent %s. None of them ran.", what).
				Try("Resume, and the model will be told."),
		}
	}
	if len(calls) > maxBundleCalls {
		return refuse(run.TooManyCalls,
			fmt.Sprintf("%d tool calls in one reply, and the limit is %d", len(calls), maxBundleCalls),
			"Send those that you still need again, spread over several replies.")
	}
	if slices.ContainsFunc(calls, func(c *run.Call) bool { return len(c.ID) > maxCallIDBytes }) {
		return refuse(run.LongCallID, fmt.Sprintf("a tool call whose id is longer than %d bytes", maxCallIDBytes),
			"Send the calls again with short ids.")
	}
	return nil
}

// refuseBundle lets none of a reply's calls run.
func (e *execution) refuseBundle(reply *unusable) error {
	return e.correct(e.state.OpenCalls()[0].From, reply)
}

// checkAnswer gives nil if a reply with no calls can be the run's answer.
// A task that allows no corrections takes any text that the model finished for one.
func (e *execution) checkAnswer(answer *run.Answer) *unusable {
	const again = "Resume to ask it again, or choose another model."
	flaw, corrects := e.state.Corrections.Flaw, e.Task.MaxCorrections > 0
	text := strings.TrimSpace(answer.Text)
	switch {
	case flaw == run.MalformedCall:
		return &unusable{
			flaw,
			"Your last tool call could not be parsed, so nothing ran. Make the call again with valid JSON arguments. " +
				"If they are long, do the work in smaller calls.",
			fault.New(fault.InvalidBundle, "The provider could not read the model's tool call, so nothing ran.").
				Try(again),
		}
	case flaw == run.CallAsText && corrects:
		return &unusable{flaw,
			"You wrote a tool call as text, so nothing ran. Make it as a real tool call. " +
				"If it was only an example, answer again with it in a code block, and explain it below the block.",
			fault.New(fault.InvalidBundle, "The model wrote a tool call as text, so nothing ran.").Try(again)}
	case text == "" && answer.Truncated:
		return &unusable{
			run.CutOffReply,
			"You reached the output limit before you answered or called a tool. " +
				"Think more briefly, and go on with the task.",
			fault.New(fault.BlankAnswer, "The model gave an empty answer: it reached its output limit first.").
				Try("Resume to ask it again. " +
					"A cost ceiling that is nearly spent lowers that limit, so raise it if the task has one."),
		}
	case text == "":
		return &unusable{run.BlankReply,
			"Your last reply was empty. Go on with the task: call a tool, or give your answer if the work is done.",
			fault.New(fault.BlankAnswer, "The model gave an empty answer.").Try(again)}
	}
	return nil
}

// flawOf gives what the provider layer found wrong with a reply.
func flawOf(response llm.Response) run.Flaw {
	switch {
	case response.MalformedCall:
		return run.MalformedCall
	case response.CallAsText:
		return run.CallAsText
	}
	return ""
}

// nudge lets a resumed run get past the reply that stopped its parent.
func (e *execution) nudge(text string) error {
	e.Stage(&run.Prompted{Runtime: true, Text: text})
	return nil
}

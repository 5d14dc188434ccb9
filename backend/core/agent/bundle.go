package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/core/tool"
	"hecate/backend/model/llm"
	"hecate/backend/sandbox"
)

// boundCall is a call with its tool, or with the reason that it has none.
type boundCall struct {
	tool.Call
	mistake error
}

func bind(tools []tool.Tool, call llm.ToolCall) boundCall {
	b := boundCall{
		Call: tool.Call{Caption: run.Caption{Verb: run.VerbCall, Subject: run.Clip(call.Name, 80)}, Withheld: true},
	}
	i := slices.IndexFunc(tools, func(t tool.Tool) bool { return t.Name == call.Name })
	if i < 0 {
		b.Summary = "a tool that does not exist"
		b.mistake = fmt.Errorf("there is no tool named %.80q; use one of the tools that you were given", call.Name)
		return b
	}
	b.Summary, b.Policy.Effect = call.Name+" with arguments that are not valid", tools[i].MinEffect
	if call.Malformed != "" {
		b.mistake = errors.New(call.Malformed)
	} else if valid, err := tools[i].Bind(call.Arguments); err != nil {
		b.mistake = err
	} else {
		b.Call = valid
	}
	b.Caption.HideArguments = tools[i].HideArguments
	return b
}

// verdict never asks about a mistake, since nothing will run. A mistake that
// policy would refuse anyway is refused, so that the model stops trying.
func (b boundCall) verdict(p policy.Posture) policy.Verdict {
	switch {
	case b.mistake == nil:
		return policy.Decide(p, b.Policy)
	case b.Policy.Effect == 0 && (p.QA || p.ToolsOff):
		return policy.Decide(p, policy.Call{Effect: policy.Execute})
	case b.Policy.Effect != 0 && !p.Offers(b.Policy.Effect):
		return policy.Decide(p, b.Policy)
	}
	return policy.Verdict{Decision: policy.Allow}
}

// advanceBundle takes the next open call, once every call of the bundle may go ahead.
func (d *dispatcher) advanceBundle(ctx context.Context) error {
	open, posture := d.state.OpenCalls(), d.posture()
	if err := checkBundle(d.state.Bundle); err != nil {
		return d.refuseBundle(err)
	}
	secrets := d.Sandbox.LoadSecrets()
	bounds, verdicts := make([]boundCall, len(open)), make([]policy.Verdict, len(open))
	for i, call := range open {
		bounds[i] = bind(d.catalog.tools, call.ToolCall)
		first := slices.IndexFunc(d.state.Bundle, func(c *run.Call) bool { return c.Name == call.Name })
		if bounds[i].Once && d.state.Bundle[first] != call {
			bounds[i].mistake = fmt.Errorf(
				"one reply may hold only one call of %s; send this one again after the first has ended",
				call.Name,
			)
		}
		if err := bounds[i].CheckMasks(secrets, call.Arguments); err != nil {
			bounds[i].mistake = err
		}
		bounds[i].Policy.Covered = call.ID != d.uncovered // until dispatch finds otherwise
		verdicts[i] = bounds[i].verdict(posture)
		if verdicts[i].Policy == policy.ByReadingRule && (bounds[i].Exposes == nil || bounds[i].Exposes(ctx, d.files)) {
			bounds[i].Policy.MayExpose = true
			verdicts[i] = bounds[i].verdict(posture)
		}
		if bounds[i].mistake == nil {
			verdicts[i] = withHooks(verdicts[i], d.state.Hooks.Verdicts[call.ID], posture)
		}
	}
	switch first := bounds[0]; {
	case open[0].Started: // it was judged then, and now only waits for its subagents
		return d.dispatch(ctx, open[0], first, policy.Verdict{Decision: policy.Allow})
	case first.Question != nil && first.mistake == nil && verdicts[0].Decision != policy.Deny:
		return parked(d.Commit(ctx, store.Flushed, question(open, bounds, verdicts), &run.AwaitingApproval{}))
	}
	for i, b := range bounds {
		if posture.AsksForConsent() && b.runsCommand(verdicts[i]) {
			return d.awaitConsent(ctx)
		}
	}
	grant := d.state.Approved
	if grant != nil && grant.Kind != run.ApproveToolCalls {
		grant = nil
	}
	if grant == nil && slices.ContainsFunc(verdicts, func(v policy.Verdict) bool { return v.Decision == policy.Ask }) {
		for i, call := range open { // the user is not asked about an edit that was made without its folder's rules
			if bounds[i].Policy.Effect == policy.Edit && verdicts[i].Decision == policy.Ask &&
				d.prompt.guide(ctx, call, bounds[i]) {
				return nil
			}
		}
		request := approvalRequest(run.ApproveToolCalls, open, bounds, verdicts, d.dryRun())
		bounds[0].mistake = knownFailure(request.Review.Calls[0], posture)
		if bounds[0].mistake == nil {
			request.Review.Sandbox = confinement(d.Task, d.files.Path(), posture)
			return parked(d.Commit(ctx, store.Flushed, request, &run.AwaitingApproval{}))
		}
	}
	if slices.Contains(d.state.Bundle, d.inherited) {
		resumed := &run.ToolsResumed{}
		if grant != nil {
			resumed.ApprovalID = grant.ID
		}
		d.Stage(resumed)
		d.inherited = nil
	}
	return d.dispatch(ctx, open[0], bounds[0], verdicts[0])
}

func (d *dispatcher) dryRun() *tool.DryRun {
	return &tool.DryRun{Files: d.files, Seen: d.state.Seen, Secrets: d.Sandbox.Secrets()}
}

// question asks the user what the first of the calls asks. Its answer lets none of the others run.
func question(calls []*run.Call, bounds []boundCall, verdicts []policy.Verdict) *run.ApprovalRequested {
	request := approvalRequest(run.AnswerQuestion, calls, bounds, verdicts, nil)
	request.Reason, request.Summary, request.Review.Question = "The agent cannot go on without your answer.", []string{
		"A question for you",
	}, bounds[0].Question
	request.Review.Sandbox.Kind = sandbox.Probe().Kind
	return request
}

// knownFailure gives the reason that a call cannot work, which spares the user a
// question with no good answer. The reason may quote the file, so it is
// withheld unless the model may read without asking.
func knownFailure(review run.CallReview, p policy.Posture) error {
	reading := policy.Decide(p, policy.Call{Gate: policy.GateRead, Effect: policy.Inspect})
	if review.Preview == nil || review.Preview.Problem == "" || reading.Decision != policy.Allow {
		return nil
	}
	return errors.New(strings.TrimSpace(review.Preview.Problem))
}

// parked turns the write that parks or ends a run into the end of the attempt.
func parked(err error) error {
	if err == nil {
		return errParked
	}
	return err
}

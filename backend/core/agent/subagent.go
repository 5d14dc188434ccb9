package agent

import (
	"context"
	"fmt"
	"strings"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/tool"
	"hecate/backend/model/gateway"
	"hecate/backend/platform/fault"
)

// delegator hands a call's work to subagents, and gathers their reports.
type delegator struct {
	*execution
	catalog *catalog
	prompt  *prompter
}

// SubagentRequest is what one call asks of its subagents.
type SubagentRequest struct {
	CallID     string
	Specs      []SubagentSpec
	Write      bool
	Covered    bool  // the call's checkpoint can undo what they write
	BudgetLeft int64 // of a ceiling that the run does not share yet
}

const maxReportBytes = 16 << 10

// delegate starts a call's subagents, or finds those that it started before a
// crash, and waits for them. An error leaves the call open for the next attempt.
func (d *delegator) delegate(ctx context.Context, call *run.Call, b boundCall, covered bool) (tool.Result, error) {
	var ids []string
	for _, child := range call.Subagents {
		ids = append(ids, child.RunID)
	}
	var err error
	if len(ids) > 0 {
		err = d.Subagents.Recover(ctx, ids...)
	} else {
		ids, err = d.start(ctx, call, b, covered)
		if err != nil {
			problem := fault.Of(err)
			return tool.Result{
				Outcome: run.Errored,
				Summary: "none started",
				Result:  run.Result{Text: "No subagent started. " + problem.Message + " " + problem.Remedy},
			}, nil
		}
	}
	children := make([]run.Run, len(ids))
	// A stop ends the subagents first, and what they had found is still worth reading.
	reading := context.WithoutCancel(ctx)
	allEnded := func() (_ bool, err error) {
		for i, id := range ids {
			if !children[i].Status.Ended() {
				children[i], err = d.Store.Run(reading, id)
				if err != nil || !children[i].Status.Ended() {
					return false, err
				}
			}
		}
		return true, nil
	}
	if err == nil {
		err = d.await(ctx, allEnded)
	}
	if err != nil {
		if over, _ := allEnded(); !over {
			return tool.Result{}, err
		}
	}
	now, err := d.Store.Run(reading, d.Run.ID)
	if err != nil {
		return tool.Result{}, err
	}
	d.Run.SubagentCost = now.SubagentCost
	return d.gather(reading, b, children)
}

func (d *delegator) start(ctx context.Context, call *run.Call, b boundCall, covered bool) ([]string, error) {
	specs, err := d.specs(ctx, b.Briefs)
	if err != nil {
		return nil, err
	}
	return d.Subagents.Start(ctx, SubagentRequest{
		CallID:     call.ID,
		Specs:      specs,
		Write:      b.Policy.Effect == policy.Execute,
		Covered:    covered,
		BudgetLeft: d.Task.Budget - d.spent(),
	})
}

// choice gives a subagent the cheaper model if it may and can use one, or else the one that asked for it.
func (d *delegator) choice(ctx context.Context, mayBeCheaper bool) run.Choice {
	last := d.state.OwnRequest
	if last == nil || d.state.ModelCalls == 0 {
		return d.Run.Choice
	}
	route := gateway.Route{Provider: last.Provider, Kind: last.ProviderKind, Model: last.Model}
	cheaper, facts, ok := d.Gateway.CheaperRoute(ctx, route, d.Task.Budget > 0)
	if ok && mayBeCheaper && facts.Capabilities.Tools != "none" {
		route = cheaper
	}
	return run.Choice{RequestedProvider: route.Provider, RequestedModel: route.Model, Effort: d.Run.Effort}
}

func (d *delegator) gather(ctx context.Context, b boundCall, children []run.Run) (tool.Result, error) {
	var reports []string
	answered := 0
	for i, child := range children {
		var state run.State
		if err := d.Store.Replay(ctx, child, 0, state.Apply); err != nil {
			return tool.Result{}, err
		}
		text := fmt.Sprintf("It gave no report (%s): %s", child.Status, child.LastError)
		refused := child.ErrorCode == fault.BlankAnswer || child.ErrorCode == fault.InvalidBundle
		if !refused && state.Answer != nil && strings.TrimSpace(state.Answer.Text) != "" {
			text, answered = run.ClipMiddle(state.Answer.Text, maxReportBytes), answered+1
		} else if b.Policy.Effect == policy.Execute {
			text += "\nIt may have changed files first, so check them before you repeat its work."
		}
		reports = append(reports, fmt.Sprintf("<subagent title=%q>\n%s\n</subagent>", b.Briefs[i].Title, text))
	}
	result := tool.Result{
		Outcome: run.Succeeded,
		Summary: fmt.Sprintf("%d of %d reported", answered, len(children)),
		Result:  run.Result{Text: strings.Join(reports, "\n\n")},
	}
	if answered == 0 {
		result.Outcome = run.Errored
	}
	return result, nil
}

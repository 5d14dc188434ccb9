package acp

import (
	"slices"
	"strings"

	"hecate/backend/core/run"
)

const goOn = "Go on with the task, if any of it is left. Check what has been done before you repeat a step."

// unread is a fold of the messages that the agent has yet to take up.
type unread struct {
	prompts     []*run.Prompted
	instruction *run.Prompted // the one among them that sets it to work; the others only inform it
	// acceptedPlan is for a session that did not make it.
	acceptedPlan, lastAnswer string
}

func fromUser(p *run.Prompted) bool { return !p.Runtime }

func (u *unread) apply(fact run.Fact) {
	switch f := fact.(type) {
	case *run.TextComplete:
		u.prompts, u.instruction, u.lastAnswer = nil, nil, f.Text
	case *run.ToolInvoked:
		if !slices.Contains([]string{run.SetupKind, run.CheckKind, run.HookKind}, f.Kind) && f.Tool != startTool {
			u.prompts, u.instruction = nil, nil
		}
	case *run.Finished:
		u.prompts, u.instruction = nil, nil
	case *run.PlanAccepted:
		u.acceptedPlan = u.lastAnswer
	case *run.HandedOver: // the brief that follows says all that Hecate had to say
		u.prompts, u.acceptedPlan = slices.DeleteFunc(u.prompts, func(p *run.Prompted) bool { return p.Runtime }), ""
		if len(u.prompts) == 0 {
			u.instruction = nil
		}
	case *run.Checked:
		if !f.Passed && f.Round < f.Rounds {
			u.instruct(&run.Prompted{Runtime: true, Text: f.FailurePrompt()})
		}
	case *run.Prompted:
		if fromUser(f) || strings.HasSuffix(f.Text, goOn) {
			u.instruct(f)
		} else {
			u.prompts = append(u.prompts, f)
		}
	}
}

func (u *unread) instruct(next *run.Prompted) {
	u.prompts = append(slices.DeleteFunc(u.prompts, func(old *run.Prompted) bool { return old == u.instruction }), next)
	u.instruction = next
}

package agent

import (
	"slices"
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/testkit/facts"
	"hecate/backend/testkit/test"
)

func TestChooseGivesTheNextAction(t *testing.T) {
	begun, ready := facts.Prompt(
		"Go.",
	), progress{
		prepared:      true,
		toolsLoaded:   true,
		hooksLoaded:   true,
		promptRead:    1,
		maxModelCalls: 8,
	}
	with := func(change func(*progress)) progress {
		p := ready
		change(&p)
		return p
	}
	after := func(groups ...[]run.Fact) *run.State { return facts.Fold(begun, slices.Concat(groups...)) }
	failing := slices.Concat(facts.Calls("a"), facts.Run("a", run.Errored))
	accepted := append(facts.Answer("Done."), &run.FinalAnswer{})
	steer := facts.Of(&run.Steered{MessageID: "m", Text: "Wait."})
	check := run.CallRef{CallID: "check", Kind: run.CheckKind}
	plain := run.Task{Spec: run.Spec{Kind: run.AgentLoop}}
	capped := run.Task{Spec: run.Spec{Kind: run.AgentLoop, Budget: 100}}
	chat := run.Task{Spec: plain.Spec, FixedFields: run.FixedFields{OriginKind: run.OriginChat}}
	spent := with(func(p *progress) { p.spent = 100 })

	for name, c := range map[string]struct {
		state    *run.State
		task     run.Task
		progress progress
		want     action
	}{
		"a fresh start":                          {after(), plain, progress{}, prepare},
		"once it is prepared":                    {after(), plain, progress{prepared: true}, loadTools},
		"with a prompt":                          {after(), plain, ready, callModel},
		"in a chat":                              {after(), chat, ready, listenAndCallModel},
		"a task with no model":                   {after(), run.Task{Spec: run.Spec{Kind: run.Shell}}, ready, makeOwnCall},
		"with calls left":                        {after(facts.Calls("a", "b"), facts.Run("a", run.Succeeded)), plain, ready, runNextCall},
		"after the last call":                    {after(facts.Calls("a"), facts.Run("a", run.Succeeded)), plain, ready, callModel},
		"with an answer":                         {after(facts.Answer("Done.")), plain, ready, judgeAnswer},
		"once it is accepted":                    {after(accepted), plain, ready, finish},
		"an answer that an earlier run accepted": {after(accepted, facts.Of(&run.Created{})), plain, ready, judgeAnswer},

		"with a new prompt":             {after(), plain, with(func(p *progress) { p.promptRead = 0 }), readPrompt},
		"a hook comes before a call":    {after(facts.Calls("a")), plain, with(func(p *progress) { p.hookDue = true }), runHook},
		"once a hook has ended the run": {after(facts.Calls("a"), facts.Of(&run.Hooked{Target: run.HookOnCall, Decision: run.HookHalts})), plain, ready, haltForHook},

		"a crash in a call": {after(facts.Calls("a"), facts.Start("a")), plain, progress{}, closeInterruptedCall},
		"a crash in a call that writes": {
			after(facts.Calls("a"), facts.Of(&run.Checkpointed{}), facts.Start("a")), plain, progress{}, recordInterruptedStep,
		},
		"a crash while subagents work": {
			after(facts.Calls("a"), facts.Start("a"), facts.Of(&run.SubagentChanged{CallID: "a"})), plain, ready, runNextCall,
		},
		"a crash in the check": {
			after(facts.Of(&run.ToolInvoked{CallRef: check, Caption: run.Caption{Verb: run.VerbVerify}}, &run.ToolStarted{CallRef: check})), plain, ready, closeInterruptedAside,
		},
		"a crash in a request": {after(facts.Of(&run.ModelStarted{Reserved: 5})), capped, progress{}, chargeLostRequest},

		"a message waits for the calls":      {after(facts.Calls("a"), steer), chat, ready, runNextCall},
		"a message comes before an answer":   {after(facts.Answer("Done."), steer), chat, ready, deliverMessage},
		"at the ceiling no call runs":        {after(facts.Calls("a")), capped, spent, stopAtCeiling},
		"at the ceiling an answer stands":    {after(accepted), capped, spent, finish},
		"with no ceiling spending is free":   {after(), plain, spent, callModel},
		"the same failure four times":        {after(slices.Repeat(failing, 4)), plain, ready, callModel},
		"the same failure five times":        {after(slices.Repeat(failing, 5)), plain, ready, stopRepeating},
		"at the limit of model calls":        {after(failing), plain, with(func(p *progress) { p.maxModelCalls = 1 }), stopAtCallLimit},
		"after a change to or from planning": {after(facts.Calls("a")), plain, with(func(p *progress) { p.planModeChanged = true }), requeue},
		"while the provider is down":         {after(), plain, with(func(p *progress) { p.providerDown = true }), waitForProvider},
		"while others hold the money":        {after(), capped, with(func(p *progress) { p.needsMoney = true }), waitForMoney},
	} {
		test.Equal(t, name, choose(c.state, c.task, c.progress), c.want)
	}
}

package agent

import "hecate/backend/core/run"

// action is the next thing that the loop does.
type action string

const (
	recordInterruptedStep action = "record what an interrupted call did to the files"
	closeInterruptedCall  action = "close an interrupted call"
	closeInterruptedAside action = "close an interrupted check or hook"
	chargeLostRequest     action = "charge for a lost request"
	requeue               action = "queue the run again"
	prepare               action = "prepare the workspace and the prompt"
	makeOwnCall           action = "make the task's own call"
	runCheck              action = "run the check"
	finish                action = "finish"
	stopAtCeiling         action = "stop at the cost ceiling"
	loadTools             action = "load the tools"
	loadHooks             action = "load the hooks"
	haltForHook           action = "end the run, as a hook asked"
	runHook               action = "run a hook"
	readPrompt            action = "add to the user's new message"
	runNextCall           action = "run the next call"
	deliverMessage        action = "deliver the user's message"
	judgeAnswer           action = "judge the answer"
	stopRepeating         action = "stop a model that repeats itself"
	stopAtCallLimit       action = "stop at the limit of model calls"
	waitForProvider       action = "wait for the provider"
	waitForMoney          action = "wait for room under a shared ceiling"
	listenAndCallModel    action = "look for new messages, and call the model"
	callModel             action = "call the model"
)

// progress is what an attempt knows besides the fold and the task.
type progress struct {
	planModeChanged       bool // since the attempt began
	prepared, toolsLoaded bool
	hooksLoaded, hookDue  bool
	promptRead            int
	checkOnly             bool
	spent                 int64
	maxModelCalls         int
	providerDown          bool
	needsMoney            bool
}

// choose is a pure function, so a fresh start, a return from an approval and recovery from a crash take the same path.
func choose(s *run.State, task run.Task, p progress) action {
	switch {
	case s.CheckpointState.Open != nil:
		return recordInterruptedStep
	case s.InterruptedCall() != nil && len(s.InterruptedCall().Subagents) == 0: // subagents have journals of their own
		return closeInterruptedCall
	case s.InterruptedAside() != nil:
		return closeInterruptedAside
	case s.Reserved > 0:
		return chargeLostRequest
	case p.planModeChanged:
		return requeue
	case !p.prepared:
		return prepare
	case p.checkOnly && !s.CheckState.Fresh:
		return runCheck
	case p.checkOnly:
		return finish
	case task.Kind != run.AgentLoop:
		return makeOwnCall
	case s.Answer != nil && s.Answer.AcceptedBy == s.RunID:
		return finish
	case task.Budget > 0 && p.spent >= task.Budget:
		return stopAtCeiling
	case !p.toolsLoaded:
		return loadTools
	case !p.hooksLoaded:
		return loadHooks
	case s.Hooks.Halted != nil:
		return haltForHook
	case p.hookDue:
		return runHook
	case s.NewPrompt.Place > p.promptRead:
		return readPrompt
	case len(s.OpenCalls()) > 0:
		return runNextCall
	case len(s.Steers) > 0:
		return deliverMessage
	case s.Answer != nil:
		return judgeAnswer
	case s.Repeats >= maxRepeats || (s.Repeats >= maxMalformedRepeats && s.Bundle[0].Malformed != ""):
		return stopRepeating
	case s.ModelCalls >= p.maxModelCalls:
		return stopAtCallLimit
	case p.providerDown:
		return waitForProvider
	case p.needsMoney:
		return waitForMoney
	case task.Traits().Interactive:
		return listenAndCallModel
	}
	return callModel
}

// How many replies in a row may make the same failing call. A command may be
// worth another try; arguments that could not be read will not get better.
const (
	maxRepeats          = 5
	maxMalformedRepeats = 3
)

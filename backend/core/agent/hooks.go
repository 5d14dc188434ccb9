package agent

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"hecate/backend/core/hook"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fault"
	"hecate/backend/sandbox"
)

// maxStopBlocks keeps a hook that never accepts an answer from holding a run for ever.
const maxStopBlocks = 8

// hookRunner runs the user's hooks and the repository's, each at most once for what it is about.
type hookRunner struct {
	*execution
	calls  *dispatcher
	loaded bool
	hooks  []hook.Hook // those that may run
	shown  []string    // what their sandbox shows besides
}

// dueHook is a hook with what it is to run for.
type dueHook struct {
	hook.Hook
	id     string
	target run.HookTarget
	input  hook.Input
}

// load reads the hooks as they are now. It parks the run if the repository's need the user's consent.
func (h *hookRunner) load(ctx context.Context) error {
	h.hooks, h.loaded = nil, true
	posture := h.posture()
	if h.files == nil || posture.QA || posture.ToolsOff || h.Config.Settings().HooksOff {
		return nil
	}
	hooks, problems := hook.Parse(h.setup(nil).Settings())
	if len(hooks) > 0 && !sandbox.ShellIsPOSIX() {
		hooks, problems = nil, []string{"Hooks are left out, since they need bash. Install Git for Windows."}
	}
	h.noticeOnce(problems)
	if len(hooks) > 0 && posture.NeedsConsent {
		return h.awaitConsent(ctx)
	}
	review := hook.Review(ctx, hooks, h.files)
	if review != nil && !h.Access.Has(run.Access{Kind: run.GrantHooks, Target: review.Digest}) {
		asksUser := h.Run.Delegation == nil && posture.Approval != policy.ApprovalBlock
		if asksUser && h.state.Hooks.Declined != review.Digest {
			return parked(h.Commit(ctx, store.Flushed, h.consentRequest(review), &run.AwaitingApproval{}))
		}
		h.noticeOnce([]string{"The repository's hooks do not run, since you have not allowed them as they are."})
		hooks = slices.DeleteFunc(hooks, func(one hook.Hook) bool { return !one.Global })
	}
	h.hooks = hooks
	return nil
}

func (h *hookRunner) consentRequest(review *run.HookReview) *run.ApprovalRequested {
	secrets := h.Sandbox.LoadSecrets()
	for i := range review.Hooks {
		review.Hooks[i].Command = secrets.Mask(review.Hooks[i].Command)
	}
	for i := range review.Scripts {
		review.Scripts[i].Text = secrets.MaskClipped(review.Scripts[i].Text)
	}
	request := approvalRequest(run.ApproveHooks, nil, nil, nil, nil)
	request.Reason, request.Summary = run.HooksReason, []string{"the repository's hooks"}
	request.Access = []run.Access{{Kind: run.GrantHooks, Target: review.Digest}}
	request.Review.Hooks, request.Review.Sandbox = review, confinement(h.Task, h.files.Path(), h.posture())
	return request
}

// next gives a hook that must run before the loop goes on, or nil. It goes by the fold alone.
func (h *hookRunner) next() *dueHook {
	if len(h.hooks) == 0 {
		return nil
	}
	s, input := h.state, h.input()
	if s.NewPrompt.Place > 0 && h.Run.Delegation == nil {
		input.Event, input.Prompt = hook.Prompt, s.NewPrompt.Text
		return h.first(run.HookOnPrompt, strconv.Itoa(s.NewPrompt.Place), input, nil)
	}
	if call := s.Hooks.LastEnded; call != nil && call.Started && call.End.ErrorKind != run.OutcomeUnknown {
		after := input
		after.Event, after.Response = hook.AfterTool, &hook.Response{Stdout: call.End.Result.Text}
		if call.End.Outcome != run.Succeeded {
			after.Event, after.Response, after.Error = hook.AfterFailure, nil, call.End.Result.Text
		}
		if due := h.firstForCall(run.HookOnResult, call, after); due != nil {
			return due
		}
	}
	open := s.OpenCalls()
	if len(open) == 0 || open[0].Started || open[0].Malformed != "" || checkBundle(s.Bundle) != nil {
		return nil
	}
	if verdict := s.Hooks.Verdicts[open[0].ID]; verdict != nil && verdict.Decision != run.HookAsks {
		return nil
	}
	input.Event = hook.BeforeTool
	return h.firstForCall(run.HookOnCall, open[0], input)
}

// nextForAnswer is next for an answer that the loop would otherwise accept.
func (h *hookRunner) nextForAnswer() *dueHook {
	if len(h.hooks) == 0 {
		return nil
	}
	blocks, input := h.state.Hooks.StopBlocks, h.input()
	if blocks >= maxStopBlocks {
		h.announce([]string{fmt.Sprintf("A hook has refused %d answers, so it is not asked about this one.", blocks)})
		return nil
	}
	input.Event, input.Answer, input.StopBlocked = hook.Stop, h.state.Answer.Text, new(blocks > 0)
	if h.Run.Delegation != nil {
		input.Event = hook.SubagentStop
	}
	return h.first(run.HookOnAnswer, strconv.Itoa(len(h.state.Messages)), input, nil)
}

var claudeModes = map[policy.Mode]string{policy.ModePlan: "plan", policy.ModeAuto: "acceptEdits"}

func (h *hookRunner) input() hook.Input {
	input := hook.Input{SessionID: h.Task.RootID(), Dir: h.files.Path(), Mode: "default"}
	if mode, ok := claudeModes[h.Access.Task().ApprovalMode]; ok {
		input.Mode = mode
	}
	if h.Task.Delegation != nil {
		input.AgentType = h.Task.Delegation.Agent
	}
	return input
}

func (h *hookRunner) firstForCall(target run.HookTarget, call *run.Call, input hook.Input) *dueHook {
	input.CallID = call.ID
	for i, use := range hook.Uses(call.ToolCall, h.files.Path()) {
		if due := h.first(target, fmt.Sprint(call.ID, " ", i), input.With(use), &use); due != nil {
			return due
		}
	}
	return nil
}

// first gives the first hook of an event that has not answered about something. The same command counts once.
func (h *hookRunner) first(target run.HookTarget, about string, input hook.Input, use *hook.Use) *dueHook {
	for _, one := range h.hooks {
		if one.Event != input.Event || !one.MatchesAgent(input.AgentType) || (use != nil && !one.Matches(*use)) {
			continue
		}
		id := run.HookKind + "_" + workspace.Digest([]byte(one.Event + "\x00" + about + "\x00" + one.Command))[:24]
		if !h.state.Hooks.Answered[id] {
			return &dueHook{one, id, target, input}
		}
	}
	return nil
}

// runNext reads the hooks again first, since the consent is for their scripts as they were.
func (h *hookRunner) runNext(ctx context.Context, next func() *dueHook) error {
	if err := h.load(ctx); err != nil {
		return err
	}
	if due := next(); due != nil {
		return h.run(ctx, due)
	}
	return nil
}

// halt is the failure of a run that a hook has ended.
func (h *hookRunner) halt() error {
	halted := h.state.Hooks.Halted
	if halted.Target == run.HookOnPrompt {
		return fault.New(run.HookHalted, "A hook blocked your message, so the model did not get it. %s",
			run.Clip(halted.Detail.Reason, errorBytes)).Try("Change the message or the hook, and send it again.")
	}
	return fault.New(run.HookHalted, "A hook ended the run. %s", run.Clip(halted.Detail.Reason, errorBytes)).
		Try("Resume to go on.")
}

// withHooks makes a verdict stricter if a hook asked for that.
func withHooks(verdict policy.Verdict, hooked *run.Hooked, posture policy.Posture) policy.Verdict {
	switch {
	case hooked == nil || verdict.Decision == policy.Deny || verdict.Decision == policy.Unavailable:
		return verdict
	case hooked.Decision == run.HookAsks && posture.Approval != policy.ApprovalBlock:
		// A saved rule would not spare the user this question, so none is offered.
		return policy.Verdict{Decision: policy.Ask, Policy: run.HookKind, Reason: "A hook asks you to review this."}
	}
	return policy.Verdict{Decision: policy.Deny, Policy: run.HookKind,
		Reason: "A hook blocked it. " + hooked.Detail.Reason}
}

package acp

import (
	"errors"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
	"hecate/backend/sandbox"
)

// withheld is the cause of an agent's failure where the sandbox had refused it something.
type withheld struct {
	message  string
	refusals []run.Refusal
}

func (w withheld) Error() string { return w.message }

func refusalsOf(err error) []run.Refusal {
	cause, _ := errors.AsType[withheld](err)
	return cause.refusals
}

// review notes what the sandbox has to say of an agent that has ended, before a sandbox of its own goes too.
func (l *link) review() {
	if l.confined {
		l.lastReport = l.box.Review(l.files.Path(), l.stderr.said(), 0)
	}
}

// abandon ends an agent that has had no turn, and explains its error, if it had one.
func (l *link) abandon(cause error) error {
	l.close()
	return l.withReport(cause)
}

// withReport adds what the sandbox refused or did to the error of an agent that failed.
func (l *link) withReport(cause error) error {
	if !l.confined || !fault.Is(cause, AgentFailed) && !fault.Is(cause, AuthRequired) {
		return cause
	}
	if l.alive() {
		return l.plan.withReport(cause, l.box.Review(l.files.Path(), cause.Error(), 0))
	}
	l.close()
	return l.plan.withReport(cause, l.lastReport)
}

func (p plan) withReport(cause error, report sandbox.Report) error {
	problem := fault.Of(cause)
	refusals := toRefusals(report)
	if !p.metered() && slices.ContainsFunc(refusals, p.agent.isRenewal) {
		return failure(AuthRequired, "%s's sign-in has expired. It shares it with the copy in your terminal, "+
			"so it may not renew it from the sandbox.", p.agent.Name).Try("%s", p.agent.renewalRemedy())
	}
	sentences := append([]string{strings.TrimSuffix(problem.Message, ".") + "."}, report.Notices...)
	for _, r := range refusals {
		sentences = append(sentences, "The sandbox refused it "+r.Target+", because "+r.Reason+".")
	}
	explained := failure(problem.Kind, "%w", withheld{strings.Join(sentences, " "), refusals})
	if problem.Kind == AgentFailed && slices.ContainsFunc(refusals, func(r run.Refusal) bool { return r.Grantable }) {
		return explained.Try("If it needs that, allow it and try again. Settings, under External agents, " +
			"can allow it in every folder.")
	}
	if len(sentences) == 1 {
		return cause
	}
	return explained.Try("%s", problem.Remedy)
}

func (g Agent) isRenewal(r run.Refusal) bool { return slices.Contains(g.renewalHosts, r.Target) }

func toRefusals(report sandbox.Report) (refusals []run.Refusal) {
	for _, r := range report.Refusals {
		r.Target = run.Clip(strings.ToValidUTF8(r.Target, "\uFFFD"), errorBytes)
		refusals = append(refusals, run.Refusal(r))
	}
	return refusals
}

// startTool names a row that is about the agent itself, and is no sign that it took a prompt up.
const startTool = "agent"

// showRefusals gives a failure's refusals a row in the timeline, where the user can grant them.
func (t *turn) showRefusals(cause error, agentName string) {
	refusals := refusalsOf(cause)
	if len(refusals) == 0 {
		return
	}
	const why = "refused by the sandbox"
	ref := run.CallRef{CallID: run.NewID("call"), Tool: startTool, Kind: string(run.ExternalAgent)}
	caption := run.Caption{Verb: run.VerbRun, Subject: agentName}
	t.turnMu.Lock()
	defer t.turnMu.Unlock()
	t.note(&run.ToolInvoked{CallRef: ref, Caption: caption}, &run.CallDescribed{CallRef: ref, Caption: caption},
		&run.ToolEnded{CallRef: ref, Outcome: run.Errored, Summary: why, Error: why, Refusals: refusals})
}

package engine

import (
	"cmp"
	"context"
	"log/slog"

	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/redact"
)

// Handover says who goes on with a conversation.
type Handover struct {
	run.Assignee
	Effort string `json:"reasoning_effort,omitempty"`
	Budget *int64 `json:"budget_micros_usd,omitempty" doc:"A new ceiling for all the work, or 0 for none. If absent, the ceiling stays."`
	Prompt string `json:"prompt,omitempty" doc:"A message for the new agent. With none, it goes on with what is left."`
}

// ContinueWith hands a task that stands alone to another agent or model.
func (e *Engine) ContinueWith(ctx context.Context, from run.Run, to Handover, cause Cause) (run.Run, error) {
	before, err := e.store.Task(ctx, from.TaskID)
	if err != nil {
		return run.Run{}, err
	}
	if err := e.CheckHandover(before, from, to); err != nil {
		return run.Run{}, err
	}
	task, err := e.reassign(before, to)
	if err != nil {
		return run.Run{}, err
	}
	save := func(origin run.Origin, facts []run.Fact) (run.Run, error) {
		return e.store.StartHandover(task, origin, facts)
	}
	return e.AdmitHandover(ctx, before, to, Request{Task: task, From: &from, Cause: cause, Save: save})
}

// CheckHandover refuses work that no other agent could take, and a ceiling that the new one could not be held to.
func (e *Engine) CheckHandover(task run.Task, from run.Run, to Handover) error {
	budget := *cmp.Or(to.Budget, &task.Budget)
	switch {
	case !task.Kind.HasConversation():
		return fault.New(fault.Invalid, "A %s task has no agent.", task.Kind).Try("Start a new task.")
	case task.ReportOnly():
		return fault.New(fault.Invalid, "A QA task cannot be handed over.").Try("Resume it with another model.")
	case task.Delegation != nil:
		return fault.New(fault.Conflict, "A subagent works for the agent that started it.").
			Try("Hand that agent's task over.")
	case task.Traits().FixedCopy:
		return fault.New(fault.Conflict, "A task that is part of a %s keeps its agent.", task.OriginKind).
			Try("Land its work, and start a task from there.")
	case task.Status.Live():
		return fault.New(fault.Conflict, "The agent is still at work.").Try("Wait for it, or stop it first.")
	case from.ID != task.LatestRunID:
		return run.ErrMovedOn
	case to.AgentID == "":
		return fault.Invalidf("agent_id must name an external agent, or hecate.")
	case to.OwnSignIn() && budget > 0:
		return fault.New(fault.CeilingNotKept,
			"The ceiling of %s cannot hold for %s on its own sign-in, since Hecate would not see its model calls.",
			run.Dollars(budget), e.nameOf(to.Assignee)).
			Try("Give it one of your providers' models, or remove the ceiling.")
	case to.Prompt != "":
		return CheckPrompt(to.Prompt)
	}
	return nil
}

// reassign gives the task as its new agent will have it. Whatever that agent cannot take is refused, not dropped.
func (e *Engine) reassign(task run.Task, to Handover) (run.Task, error) {
	task.Provider, task.Model, task.Effort = to.Provider, to.Model, to.Effort
	task.Budget, task.AgentOptions = *cmp.Or(to.Budget, &task.Budget), nil
	switch {
	case to.OwnSignIn(): // Hecate sees no model calls to count
		task.MaxModelCalls = 0
	case task.Kind == run.ExternalAgent:
		task.MaxModelCalls = cmp.Or(task.MaxModelCalls, e.parts.Config.Settings().MaxModelCalls)
	}
	if to.External() {
		task.Kind, task.AgentID, task.MaxCorrections = run.ExternalAgent, to.AgentID, 0
		_, err := e.NewTask(task.Spec, nil)
		return task, err
	}
	if task.Kind == run.ExternalAgent {
		task.MaxCorrections = run.ClientCorrections
	}
	task.Kind, task.AgentID = run.AgentLoop, ""
	return task, checkSpec(task.Spec)
}

// AdmitHandover starts the first run of a conversation's new agent, and ends what the old one had. The request has
// the task as it is to be, the latest run, and a Save that stores the new agent together with the run.
func (e *Engine) AdmitHandover(ctx context.Context, before run.Task, to Handover, request Request) (run.Run, error) {
	from := *request.From
	fact := &run.HandedOver{From: before.Assignee(from.Choice), To: to.Assignee, Automatic: request.Cause.AutoHandover}
	fact.FromName, fact.ToName = e.nameOf(fact.From), e.nameOf(fact.To)
	request.Reason, request.TaskModel, request.handover = "handover", true, []run.Fact{fact}
	if to.Prompt != "" {
		text, err := e.maskQuotes(ctx, from, to.Prompt)
		if err != nil {
			return run.Run{}, err
		}
		request.Prompt = &run.Prompted{Text: text}
	}
	if !fact.NeedsBrief() {
		return e.Admit(ctx, request)
	}
	if err := e.checkRequest(ctx, request); err != nil { // a handover that is refused must end nothing
		return run.Run{}, err
	}
	if err := e.checkUnblocked(ctx, from, to); err != nil {
		return run.Run{}, err
	}
	e.parts.Sandboxes.End(from.ID) // first, so that the brief has what its processes wrote
	brief, mask := &run.Prompted{Runtime: true, Brief: true}, e.briefMask(before, from)
	err := e.parts.Journal.View(ctx, from, func(v *run.View) {
		brief.Text, fact.LatestPrompt = v.Brief(fact.FromName, mask), mask(v.LatestPrompt)
	})
	if err != nil {
		return run.Run{}, err
	}
	request.handover = append(request.handover, brief)
	save := request.Save
	request.Save = func(origin run.Origin, facts []run.Fact) (run.Run, error) {
		started, err := save(origin, facts)
		if err != nil {
			return started, err
		}
		// The run is stored and not yet queued, so no turn is using the session.
		if err := e.parts.Adapters.Forget(before.SessionID()); err != nil {
			slog.Warn("an agent's session could not be removed after a handover", "run", started.ID, "error", err)
		}
		return started, nil
	}
	return e.Admit(ctx, request)
}

// checkUnblocked keeps a message that a hook blocked from an external agent, which is sent the last unanswered one.
func (e *Engine) checkUnblocked(ctx context.Context, from run.Run, to Handover) error {
	blocked := false
	if err := e.parts.Journal.View(ctx, from, func(v *run.View) { blocked = v.PromptBlocked() }); err != nil {
		return err
	}
	if blocked && to.External() && to.Prompt == "" {
		return fault.New(fault.Invalid, "A hook blocked your last message, so there is none to go on with.").
			Try("Add a message for the new agent.")
	}
	return nil
}

// briefMask is for the user's own words too, since they now go to someone whom they were not written for.
func (e *Engine) briefMask(task run.Task, from run.Run) func(string) string {
	maskLogins := func(text string) string { return redact.HTTPLogins(text, "[login]") }
	workspace := cmp.Or(from.WorkspacePath, task.Folder())
	if workspace == "" {
		return maskLogins
	}
	secrets := e.parts.Sandboxes.TaskSecrets(task, workspace)
	return func(text string) string { return maskLogins(secrets.MaskClipped(text)) }
}

func (e *Engine) nameOf(a run.Assignee) string {
	name := "Hecate's agent"
	if a.External() {
		known, _ := e.parts.Adapters.Agent(a.AgentID) // one that was removed goes by its id
		name = cmp.Or(known.Name, run.Clip(a.AgentID, run.MaxTitleBytes))
	}
	if a.Model != "" {
		name += " on " + a.Model
	}
	return name
}

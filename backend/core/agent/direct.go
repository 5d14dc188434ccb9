package agent

import (
	"cmp"
	"context"
	"encoding/json"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/tool"
	"hecate/backend/files/workspace"
	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
)

var approvalKinds = map[policy.Gate]run.ApprovalKind{
	policy.GateShell: run.ApproveShell, policy.GateGit: run.ApproveGit,
	policy.GateWrite: run.ApproveFile, policy.GateNetwork: run.ApproveNetwork,
}

// directCall is the one call of a shell, git or file task.
func directCall(spec run.Spec) llm.ToolCall {
	var arguments struct {
		Command   string  `json:"command,omitempty"`
		Path      string  `json:"path,omitempty"`
		Content   *string `json:"content,omitempty"`
		Operation string  `json:"operation,omitempty"`
	}
	call := llm.ToolCall{ID: run.NewID("call")}
	switch spec.Kind {
	case run.Shell:
		call.Name, arguments.Command = "shell_exec", spec.ShellCommand
	case run.Git:
		call.Name, arguments.Command = "git_exec", spec.GitCommand
	case run.File:
		call.Name = "file_write"
		arguments.Path, arguments.Content, arguments.Operation = spec.FilePath, &spec.FileContent, spec.FileOperation
	}
	call.Arguments, _ = json.Marshal(arguments) // strings always encode
	return call
}

// CheckDirectCall refuses a shell, git or file task whose call could never run.
func (a *Agent) CheckDirectCall(task run.Task) error {
	if task.Kind.HasConversation() {
		return nil
	}
	b := bind(a.Tools, directCall(task.Spec))
	if b.mistake != nil {
		return fault.New(fault.Invalid, "The %.20s task cannot run: %w.", task.Kind, b.mistake).
			Try("Correct it and create the task again.")
	}
	if verdict, _ := policy.DecideStart(task.Posture(nil, nil), &b.Policy); verdict.Decision != policy.Allow {
		return fault.New(fault.Invalid, "The %s task cannot run. %s", task.Kind, verdict.Reason).
			Try("Lift that limit, or use an agent task to inspect the folder.")
	}
	return nil
}

// CheckStart refuses a model that no provider has.
func (a *Agent) CheckStart(_ context.Context, task run.Task, choice run.Choice) error {
	if task.Kind != run.AgentLoop {
		return nil
	}
	return a.Gateway.Check(choice.RequestedProvider, choice.RequestedModel)
}

// OpeningFacts gives the facts that follow a run's creation: a task's own call, if
// it has one, and then either the approval that must come first or the queue.
func (a *Agent) OpeningFacts(task run.Task, origin run.Origin, posture policy.Posture) (facts []run.Fact, err error) {
	if err := a.CheckDirectCall(task); err != nil {
		return nil, err
	}
	if task.Delegation != nil { // whatever had to be approved before a start, its parent's start has had approved
		return []run.Fact{&run.Queued{}}, nil
	}
	var calls []*run.Call
	var bounds []boundCall
	var direct *policy.Call
	if !task.Kind.HasConversation() {
		call := directCall(task.Spec)
		calls, bounds = []*run.Call{{ToolCall: call}}, []boundCall{bind(a.Tools, call)}
		direct = &bounds[0].Policy
		facts = append(
			facts,
			&run.ToolInvoked{CallRef: run.CallRef{CallID: call.ID, Tool: call.Name, Kind: string(task.Kind)},
				Input: call.Arguments, Caption: bounds[0].Caption},
		)
	}
	verdict, gate := policy.DecideStart(posture, direct)
	if verdict.Decision == policy.Allow {
		return append(facts, &run.Queued{Resume: origin.ParentID != ""}), nil
	}
	dryRun := a.startDryRun(task, origin)
	request := approvalRequest(approvalKinds[gate], calls, bounds, []policy.Verdict{verdict}, dryRun)
	if dryRun != nil {
		_ = dryRun.Files.Close() // it was open for reading
	}
	request.Reason, request.Review.Sandbox = verdict.Reason, confinement(task, origin.WorkspacePath, posture)
	if posture.Online() {
		request.Summary = append(request.Summary, "network access for this run's commands")
	}
	return append(facts, request, &run.AwaitingApproval{}), nil
}

// startDryRun previews against the workspace or, before a copy has been made,
// against the folder that it will be a copy of. It is nil if there is neither.
func (a *Agent) startDryRun(task run.Task, origin run.Origin) *tool.DryRun {
	files, err := workspace.Open(origin.WorkspacePath, a.Config.Private()...)
	if err != nil && task.Folder() != "" && task.BaseBranch == "" {
		files, err = workspace.Open(task.Folder(), a.Config.Private()...)
	}
	if err != nil {
		return nil
	}
	return &tool.DryRun{Files: files, Secrets: a.Sandboxes.TaskSecrets(task, files.Path())}
}

// direct makes a task's own call, which was judged before the run was queued.
func (l *loop) direct(ctx context.Context) error {
	call := l.state.Bundle[0]
	switch {
	case !call.HasResult:
		b, allowed := bind(l.catalog.tools, call.ToolCall), policy.Verdict{Decision: policy.Allow}
		if b.runsCommand(allowed) && l.posture().AsksForConsent() {
			return l.awaitConsent(ctx)
		}
		l.Sandbox.LoadSecrets()
		return l.calls.dispatch(ctx, call, b, allowed)
	case call.End.Outcome == run.Succeeded:
		return l.finish(ctx)
	}
	return fault.New(fault.StepFailed, "%s `%s` did not succeed: %s.",
		call.Imperative(), call.Subject, cmp.Or(call.End.Error, string(call.End.Outcome))).
		Try("Look at what it did, then retry if that is safe.")
}

package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"hecate/backend/core/agent"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/config"
)

// Who answered a request.
const (
	byOperator = "operator"
	byGrant    = "grant"
	byMode     = "default_mode"
	byPolicy   = "policy"
	byAuto     = "auto_mode"
	ByTimeout  = "timeout"
	ByCancel   = "request_cancelled"
)

var deeds = map[string]string{
	"file_read":   "read a file",
	"file_write":  "change files",
	"file_move":   "move a file",
	"file_delete": "delete a file",
	shellExec:     "run a command",
	"network":     "use the network",
	"search":      "search",
	"mcp":         "call an MCP tool",
}

// outcome selects an option, or says that the request was cancelled.
func outcome(option string) sdk.RequestPermissionResponse {
	if option == "" {
		return sdk.RequestPermissionResponse{Outcome: sdk.NewRequestPermissionOutcomeCancelled()}
	}
	return sdk.RequestPermissionResponse{
		Outcome: sdk.NewRequestPermissionOutcomeSelected(sdk.PermissionOptionId(option)),
	}
}

func (t *turn) permit(ctx context.Context, p sdk.RequestPermissionRequest) sdk.RequestPermissionResponse {
	permission := run.Permission{Sandboxed: t.link.confined}
	for _, option := range p.Options {
		permission.Options = append(
			permission.Options,
			run.PermissionOption{
				ID:   string(option.OptionId),
				Kind: string(option.Kind),
				Name: run.Clip(option.Name, lineBytes),
			},
		)
	}
	t.turnMu.Lock()
	if old := t.find(p.ToolCall.ToolCallId); old != nil && old.ended {
		old.native = "" // its id is being used again
	}
	c := t.merge(p.ToolCall)
	t.turnMu.Unlock()
	return outcome(t.ask(ctx, c, permission).Option)
}

// ask opens an approval, and returns when it is answered or can wait no longer.
func (t *turn) ask(ctx context.Context, c *toolCall, permission run.Permission) (answered run.Approval) {
	t.turnMu.Lock()
	verdict, leavesWorkspace := t.judge(ctx, c), t.leavesWorkspace(c)
	request := t.request(c, permission, leavesWorkspace)
	answered = request.Approval(t.Run, time.Time{})
	facts, standing := []run.Fact{request}, t.savedAnswer(answered, c, leavesWorkspace, verdict)
	switch {
	case standing == nil:
		// The checkpoint comes first, so that the user's edits from here on are not in the agent's step.
		t.endReply(nil)
		t.waitFor(c, 1)
	case standing.By == byPolicy: // nobody is asked, as for a step of our own agent's
		facts = nil
	default:
		facts = append(facts, standing)
	}
	err := t.write(store.Flushed, facts...)
	t.turnMu.Unlock()

	switch {
	case errors.Is(err, run.ErrStopping):
		<-t.asking.Done() // the agent hears of the cancel first
	case err != nil:
	case standing != nil:
		answered.ApplyAnswer(standing, time.Time{})
	default:
		answered, err = t.await(ctx, answered, c)
	}
	t.turnMu.Lock()
	defer t.turnMu.Unlock()
	if !errors.Is(err, run.ErrStopping) {
		t.abortOn(err)
	}
	t.rejected = answered.Status == run.Rejected
	if answered.Status == run.Approved {
		c.started = false
		t.start(c)
		t.guard(c, answered.ResolvedBy == byAuto || answered.ResolvedBy == byPolicy && verdict.NeedsCheckpoint())
	} else if !c.ended {
		why := "not allowed"
		if verdict.Decision == policy.Deny {
			why = verdict.Reason
		}
		c.rejected = true
		t.finish(c, run.Stopped, why)
	}
	if standing == nil {
		t.waitFor(c, -1)
	}
	t.updateStep()
	return answered
}

func (t *turn) waitFor(c *toolCall, more int) {
	t.open, c.asking = t.open+more, c.asking+more
	t.Worker.SetWaiting(t.open > 0)
	t.resetSilenceTimer()
	t.updateStep()
}

func (t *turn) request(c *toolCall, permission run.Permission, leavesWorkspace bool) *run.ApprovalRequested {
	g := t.link.agent
	permission.AgentID, permission.AgentName = g.ID, g.Name
	permission.SessionID, permission.Workspace = t.link.ID, t.link.Origin // so that a grant outlasts a copy
	permission.ToolKind, permission.ToolName, permission.Options = c.toolKind(), c.ref.Tool, append(
		[]run.PermissionOption{},
		permission.Options...)
	if timeout := t.config.Agents.ApprovalTimeout; timeout > 0 {
		permission.ExpiresAt = time.Now().Add(timeout).UTC()
	}
	deed := cmp.Or(deeds[permission.ToolKind], "take a step")
	switch {
	case c.access != nil:
		deed = "reach outside its sandbox"
	case c.name == settingsTool && c.ended:
		deed = "obey this project's settings for it, which can run programs and allow steps unasked"
	case c.kind == sdk.ToolKindSwitchMode:
		deed = "change its mode"
	case leavesWorkspace:
		deed += " outside the project's files"
	}
	id, reason := run.NewID("approval"), g.Name+" asks to "+deed+"."
	review := run.Review{Calls: []run.CallReview{t.review(c)}, Sandbox: agent.Confinement(t.Attempt)}
	review.Calls[0].Verdict = policy.Verdict{Decision: policy.Ask, Reason: reason}
	if !permission.Sandboxed && !t.link.confined {
		review.Sandbox.Kind, review.Sandbox.Network = "none", true
	}
	var access []run.Access
	if c.access != nil {
		access = []run.Access{c.access.Access}
	}
	exact, _ := json.Marshal(review.Calls) // its raw parts have been parsed
	return &run.ApprovalRequested{
		ID:     id,
		Kind:   run.ApproveExternal,
		Status: run.Pending,
		Reason: reason,
		StepID: "step_" + id,
		Digest: workspace.Digest(
			exact,
		),
		Summary:    []string{reason},
		Incomplete: true,
		Access:     access,
		Permission: &permission,
		Review:     review,
	}
}

// savedAnswer is the answer that the policy, the environment or a grant gives, if any. A no outranks a yes.
// A yes for one chat or folder does not reach a call that strays, and none lets the agent change its mode.
func (a *Adapters) savedAnswer(
	approval run.Approval,
	c *toolCall,
	leavesWorkspace bool,
	verdict policy.Verdict,
) *run.ApprovalResolved {
	a.answering.Lock()
	defer a.answering.Unlock()
	p, mode := approval.Permission, a.config.Agents.ApprovalMode
	granted := func(decision string) (AgentGrant, bool) {
		for _, g := range a.grants.List() {
			beyond := c.kind == sdk.ToolKindSwitchMode || (leavesWorkspace && g.Scope != thisAgent)
			if g.Decision == decision && g.covers(p) && (decision == deny || !beyond) {
				return g, true
			}
		}
		return AgentGrant{}, false
	}
	no, denied := granted(deny)
	yes, allowed := granted(approve)
	switch {
	case mode == config.AgentsDeny:
		return resolution(approval, run.Rejected, byMode, once)
	case denied:
		return resolution(approval, run.Rejected, byGrant, no.Scope)
	case verdict.Decision == policy.Deny:
		return resolution(approval, run.Rejected, byPolicy, once)
	case p.AllowOnceOption() == "":
		return nil // a yes that the agent would remember could not be revoked, and a choice is the user's
	case len(approval.Access) > 0:
		return nil // only a person widens the sandbox
	case verdict.Decision == policy.Allow:
		return resolution(approval, run.Approved, byPolicy, once)
	case allowed:
		return resolution(approval, run.Approved, byGrant, yes.Scope)
	case mode == config.AgentsAuto:
		return resolution(approval, run.Approved, byMode, once)
	}
	return nil
}

// sides are how the kinds of the options that go with a decision begin.
var sides = map[run.ApprovalStatus]string{run.Approved: "allow_", run.Rejected: "reject_"}

// resolution picks only an option that holds once: it is Hecate that remembers a grant, so
// that revoking it works. With no such way to say no, the agent hears that its request is cancelled.
func resolution(approval run.Approval, decision run.ApprovalStatus, by, scope string) *run.ApprovalResolved {
	resolved := approval.Resolve(decision, by, "")
	resolved.Scope = scope
	options := approval.Permission.Options
	rejectsOnce := func(o run.PermissionOption) bool { return o.Kind == "reject_once" }
	if decision == run.Approved {
		resolved.Option = approval.Permission.AllowOnceOption()
	} else if i := slices.IndexFunc(options, rejectsOnce); i >= 0 {
		resolved.Option = options[i].ID
	}
	return resolved
}

// await leaves it to the store which answer was first.
func (t *turn) await(ctx context.Context, approval run.Approval, c *toolCall) (run.Approval, error) {
	mode := t.Access.Task().ApprovalMode
	var expiry <-chan time.Time
	if at := approval.Permission.ExpiresAt; !at.IsZero() {
		expiry = time.After(time.Until(at))
	}
	for watcher := t.store.Watch(); ; {
		_, commit := watcher.Next()
		t.answering.Lock() // so that what the answer grants has been saved
		now, err := t.store.Approval(context.WithoutCancel(ctx), approval.ID)
		t.answering.Unlock()
		if now.Status == run.Withdrawn && now.ResolvedBy != ByCancel {
			<-t.asking.Done() // the run is being stopped, and the agent hears of that first
		}
		if err != nil || now.Status != run.Pending {
			return now, err
		}
		ours := approval.Resolve(run.Withdrawn, ByCancel, "")
		select {
		case <-commit:
			before := mode
			mode = t.Access.Task().ApprovalMode
			if mode == before || !t.nowAllows(ctx, approval, c) {
				continue
			}
			ours = resolution(approval, run.Approved, byAuto, once)
		case <-expiry:
			ours = resolution(approval, run.Rejected, ByTimeout, once)
		case <-ctx.Done():
		case <-t.asking.Done():
		}
		if _, err := t.store.Append(t.Run.ID, store.Flushed, ours); err != nil && !errors.Is(err, run.ErrAnswered) {
			return now, err
		}
	}
}

// nowAllows judges an open request again, after a change of mode.
func (t *turn) nowAllows(ctx context.Context, approval run.Approval, c *toolCall) bool {
	t.turnMu.Lock()
	defer t.turnMu.Unlock()
	defer t.updateStep()
	return approval.Permission.AllowOnceOption() != "" && t.judge(ctx, c).Decision == policy.Allow
}

package acp

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"hecate/backend/core/agent"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/files/checkpoint"
	"hecate/backend/files/workspace"
)

var askUser = policy.Verdict{Decision: policy.Ask}

// judge gives a request the verdict that the same step of our own agent's would get. Only the sandbox holds an
// agent to what it says of a call, so without one the user is always asked. It needs turnMu.
func (t *turn) judge(ctx context.Context, c *toolCall) policy.Verdict {
	if !t.link.confined || c.kind == sdk.ToolKindSwitchMode || c.ended {
		return askUser
	}
	posture := t.Access.Posture()
	t.openStep()
	covered := t.step.Covered() && (t.recorder == nil || !t.recorder.MustAsk(c.key()))
	switch kind := c.toolKind(); {
	case t.link.serves(c), kind == "think":
		return policy.Verdict{Decision: policy.Allow}
	case kind == "file_read", kind == "search":
		secret := slices.ContainsFunc(c.paths(), workspace.LikelySecret)
		return policy.Decide(posture, policy.Call{Gate: policy.GateRead, Effect: policy.Inspect, Secret: secret})
	case strings.HasPrefix(kind, "file_"):
		return policy.Decide(posture, policy.Call{Gate: policy.GateWrite, Effect: policy.Edit, Covered: covered})
	case kind == "network":
		return t.judgeFetch(posture, c)
	case t.link.box.ReadOnly() && kind == shellExec:
		// Agents search with commands, and here a command can change nothing.
		posture.Mode, posture.ReadOnly, covered = policy.ModeAuto, false, true
	}
	return t.runner.JudgeCommand(ctx, posture, t.link.files, c.command(), t.directory(c), covered)
}

// judgeFetch has the answer grant the host too, or the proxy would refuse what the user had just approved.
func (t *turn) judgeFetch(posture policy.Posture, c *toolCall) policy.Verdict {
	verdict := policy.Decide(posture, policy.Call{Gate: policy.GateNetwork, Effect: policy.UseNetwork})
	var input struct{ URL string }
	_ = json.Unmarshal(c.input, &input) // its shape is the agent's own
	address, err := url.Parse(input.URL)
	if verdict.Decision == policy.Deny || err != nil || posture.Online() {
		return verdict
	}
	request, err := t.Access.Check(
		run.AccessRequest{Access: run.Access{Kind: run.GrantHost, Target: address.Hostname()},
			Reason: "To fetch " + run.Clip(input.URL, errorBytes)},
	)
	switch {
	case err != nil:
		return verdict
	case t.Access.Has(request.Access):
		return policy.Verdict{Decision: policy.Allow}
	}
	c.access = &request
	return askUser
}

// key is the same for a call that is sent again.
func (c *toolCall) key() string {
	if command := c.command(); command != "" {
		return command
	}
	return c.name + string(c.input)
}

// guard refuses the writes that could not be undone while a call that nobody was asked about is running.
// It needs turnMu.
func (t *turn) guard(c *toolCall, unasked bool) {
	if t.recorder != nil && !c.ended && c.unguard == nil {
		c.unguard = t.recorder.Guard(c.key(), unasked)
	}
}

// noteRefusedWrites ends a guard, if it is set. It needs turnMu.
func (t *turn) noteRefusedWrites(unguard *func() []checkpoint.Conflict) {
	if *unguard == nil {
		return
	}
	refused := (*unguard)()
	*unguard = nil
	if len(refused) > 0 {
		t.note(&run.Noticed{Text: "Auto refused a write that could not be undone: " + agent.ListRefused(refused) +
			". If the agent asks for the same step again, you will be asked; in Ask mode it goes ahead."})
	}
}

// followMode guards the whole turn in auto mode, since an agent need not ask at all. It needs turnMu.
func (t *turn) followMode() {
	switch auto := t.Access.Task().ApprovalMode == policy.ModeAuto; {
	case t.ended || t.recorder == nil:
	case auto && t.unguard == nil:
		t.unguard = t.recorder.Guard("", true)
	case !auto && (t.unguard != nil || t.calls == nil): // an earlier turn's guard lasts as long as the process
		t.noteRefusedWrites(&t.unguard)
		t.recorder.Unguard()
	}
}

// watchMode runs for as long as the turn, and ends it if the task enters or leaves plan mode.
func (t *turn) watchMode() {
	for watcher := t.store.Watch(); ; {
		_, commit := watcher.Next()
		if (t.Access.Task().ApprovalMode == policy.ModePlan) != (t.Task.ApprovalMode == policy.ModePlan) {
			t.abortOn(errReplanned)
			return
		}
		t.turnMu.Lock()
		t.followMode()
		t.turnMu.Unlock()
		select {
		case <-commit:
		case <-t.asking.Done():
			return
		}
	}
}

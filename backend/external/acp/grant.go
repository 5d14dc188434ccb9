package acp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/platform/fault"
)

const (
	approve = "approve"
	deny    = "deny"

	once          = "once"
	thisSession   = "session"
	thisWorkspace = "workspace_tool"
	thisAgent     = "adapter_tool"
	thisFolder    = "folder" // for access
)

// Scopes are how far an answer can reach, narrowest first.
var Scopes = []string{once, thisSession, thisWorkspace, thisAgent}

// AgentGrant answers an agent's later requests of one kind.
type AgentGrant struct {
	ID        string    `json:"id"`
	Scope     string    `json:"scope" enum:"session,workspace_tool,adapter_tool"`
	AgentID   string    `json:"adapter_id"`
	AgentName string    `json:"adapter_name"`
	ToolKind  string    `json:"tool_kind"`
	Sandboxed bool      `json:"sandboxed,omitempty" doc:"A yes covers only what happens in the sandbox."`
	Workspace string    `json:"workspace,omitempty"`
	SessionID string    `json:"session_id,omitempty"`
	Decision  string    `json:"decision" enum:"approve,deny"`
	GrantedAt time.Time `json:"granted_at"`
}

func (g AgentGrant) covers(p *run.Permission) bool {
	return g.AgentID == p.AgentID && g.ToolKind == p.ToolKind && (p.Sandboxed || !g.Sandboxed || g.Decision == deny) &&
		cmp.Or(g.Workspace, p.Workspace) == p.Workspace && cmp.Or(g.SessionID, p.SessionID) == p.SessionID
}

// GrantFilter picks grants. Empty fields match everything.
type GrantFilter struct{ AgentID, Scope, ToolKind string }

// Grants lists the grants that match, oldest first.
func (a *Adapters) Grants(f GrantFilter) []AgentGrant {
	matches := func(wanted, value string) bool { return wanted == "" || wanted == value }
	return a.grants.Filter(func(g AgentGrant) bool {
		return matches(f.AgentID, g.AgentID) && matches(f.Scope, g.Scope) && matches(f.ToolKind, g.ToolKind)
	})
}

// RevokeGrant takes effect from the agent's next request.
func (a *Adapters) RevokeGrant(id string) error { return a.grants.Revoke(id) }

// AgentDecision is a person's answer to an agent's request.
type AgentDecision struct {
	Decision string `json:"decision" enum:"approve,deny"`
	Scope    string `json:"scope,omitempty" enum:"once,session,workspace_tool,adapter_tool,folder" doc:"Any but once (the default) saves a grant for requests of this kind. A request for access takes once, which holds for the task, or folder."`
	Option   string `json:"selected_option,omitempty" doc:"One of the agent's own options. If absent, the one that holds once; an approval needs it where there is not just one such."`
	Note     string `json:"note,omitempty" maxLength:"16384" doc:"For the record: the protocol cannot pass it on."`
}

// Resolve answers a request. Of any number of concurrent answers, one counts.
func (a *Adapters) Resolve(ctx context.Context, approval run.Approval, d AgentDecision) (run.Approval, error) {
	p := approval.Permission
	status := map[string]run.ApprovalStatus{approve: run.Approved, deny: run.Rejected}[d.Decision]
	d.Scope = cmp.Or(d.Scope, once)
	scopes := Scopes
	if len(approval.Access) > 0 {
		scopes = []string{once, thisFolder}
	}
	if status == "" || !slices.Contains(scopes, d.Scope) {
		return approval, fault.New(fault.Invalid,
			"An external agent's request can only be approved or denied, with one of the scopes %s.",
			strings.Join(scopes, ", ")).
			Try("To have it do something else, deny the request and send a message.")
	}
	resolved := resolution(approval, status, byOperator, d.Scope)
	resolved.Option, resolved.Comment = cmp.Or(d.Option, resolved.Option), strings.TrimSpace(d.Note)
	fits := slices.ContainsFunc(p.Options, func(o run.PermissionOption) bool {
		return o.ID == resolved.Option && strings.HasPrefix(o.Kind, sides[status])
	})
	if !fits && (status == run.Approved || d.Option != "") {
		var offered []string
		for _, o := range p.Options {
			if strings.HasPrefix(o.Kind, sides[status]) {
				offered = append(offered, fmt.Sprintf("%.80q (%.80q)", o.ID, o.Name))
			}
		}
		return approval, fault.New(fault.Invalid,
			"To %s this request takes one of %s's own options, which are: %s.",
			d.Decision, p.AgentName, cmp.Or(strings.Join(offered, ", "), "none")).
			Try("Choose one in the Inbox, with --option at the terminal, or as selected_option.")
	}
	a.answering.Lock()
	defer a.answering.Unlock()
	if _, err := a.store.Append(approval.RunID, store.Flushed, resolved); err != nil {
		return approval, err
	}
	if err := a.grant(ctx, approval, d); err != nil {
		problem := fault.Of(err)
		return approval, fault.New(problem.Kind, "The request is answered, but its grant was not saved. %s",
			problem.Message).
			Try("%s", problem.Remedy)
	}
	return a.store.Approval(ctx, approval.ID)
}

func (a *Adapters) grant(ctx context.Context, approval run.Approval, d AgentDecision) error {
	if len(approval.Access) > 0 {
		return a.grantAccess(ctx, approval, d)
	}
	p := approval.Permission
	g := AgentGrant{
		ID:        run.NewID("grant"),
		Scope:     d.Scope,
		AgentID:   p.AgentID,
		AgentName: p.AgentName,
		ToolKind:  p.ToolKind,
		Sandboxed: p.Sandboxed,
		Decision:  d.Decision,
		GrantedAt: time.Now().UTC(),
	}
	switch d.Scope {
	case once:
		return nil
	case thisSession:
		g.SessionID, g.Workspace = p.SessionID, p.Workspace
	case thisWorkspace:
		g.Workspace = p.Workspace
	}
	for _, old := range a.grants.List() {
		if old.Scope == g.Scope && old.Sandboxed == g.Sandboxed && old.covers(p) {
			g.ID = old.ID
		}
	}
	return a.grants.Put(g.ID, g)
}

func (a *Adapters) grantAccess(ctx context.Context, approval run.Approval, d AgentDecision) error {
	if d.Decision != approve {
		return nil
	}
	grant := run.GrantSpec{TaskID: approval.TaskID, Access: approval.Access[0]}
	if d.Scope == thisFolder {
		task, err := a.store.Task(ctx, approval.TaskID)
		if err != nil {
			return err
		}
		grant.TaskID, grant.Folder = "", task.Folder()
	}
	return a.permissions.SaveApproved(grant)
}

// Withdraw tells the agent that its request was cancelled, and leaves its turn running.
func (a *Adapters) Withdraw(ctx context.Context, approval run.Approval) (run.Approval, error) {
	_, err := a.store.Append(approval.RunID, store.Flushed, approval.Resolve(run.Withdrawn, ByCancel, ""))
	if err != nil {
		return approval, err
	}
	return a.store.Approval(ctx, approval.ID)
}

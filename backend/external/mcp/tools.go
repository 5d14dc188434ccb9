package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/core/tool"
)

// serverPolicy is the policy that a server's own verdicts name.
const serverPolicy = "mcp_server_policy"

// patience is how long a run waits for a server before it says so.
const patience = 4 * time.Second

// lease is one attempt's use of one server.
type lease struct {
	source
	slot *slot // nil if the server's settings could not be filled in
	conn *connection
	down *serverError
}

// Tools gives an attempt the tools of its servers, and waits for those to start.
func (s *Servers) Tools(ctx context.Context, task run.Task, r run.Run, state *run.State) (tool.Set, error) {
	// Even a server that is always on would let a subagent write, and escape the limits that its parent's entry sets.
	if task.Delegation != nil || !task.Posture(nil, nil).Offers(policy.ActOutside) {
		return tool.Set{}, nil
	}
	sources, notices := s.sources(task.MCPServers, task.Folder())
	leases := make([]lease, len(sources))
	var starting sync.WaitGroup
	for i, from := range sources {
		starting.Go(func() {
			defer time.AfterFunc(patience, func() { s.noteWaiting(r.ID, from.Name) }).Stop()
			leases[i] = s.lease(ctx, from, task, state.Workspace, false)
		})
	}
	starting.Wait()
	kit := tool.Set{Notices: notices, Close: func() {
		for _, l := range leases {
			s.releaseLease(l)
		}
		// Confined servers last through an approval, as the run's own sandbox does, and end when that does.
		if !task.Traits().KeepsSandbox && (ctx.Err() != nil || s.hasEnded(ctx, r)) {
			s.retireConfined(task)
		}
	}}
	if err := ctx.Err(); err != nil {
		kit.Close()
		return tool.Set{}, err
	}
	var remotes []*remote
	taken := map[string]bool{}
	for _, l := range leases {
		if l.down != nil {
			kit.Notices = append(kit.Notices, l.down.notice(l.Name))
			continue
		}
		kit.Notices = append(kit.Notices, l.notices()...)
		for _, d := range *l.conn.tools.Load() {
			name := alias(l.Name, d.name)
			if taken[name] {
				d.problem = "another tool has its name"
			}
			if d.problem == "" {
				taken[name], remotes = true, append(remotes, &remote{s, l, d, state})
			} else if policyOf(l.MCPServer, d.name) != Block {
				kit.Notices = append(kit.Notices, d.leftOut(l.Name))
			}
		}
	}
	kit.Tools = catalog(remotes, state, s.limits.ToolTokens)
	return kit, nil
}

func (s *Servers) hasEnded(ctx context.Context, r run.Run) bool {
	now, err := s.db.Run(ctx, r.ID)
	return err == nil && now.Status.Ended()
}

func (d definition) leftOut(server string) string {
	return fmt.Sprintf("The tool %.80s of the MCP server %s is left out, because %s.", d.name, server, d.problem)
}

// noteWaiting writes to the journal itself, since a tool set's notices come only when the wait is over.
func (s *Servers) noteWaiting(runID, server string) {
	_, _ = s.db.AppendFunc(
		runID,
		store.Buffered,
		func(r run.Run, _ *run.Approval) []run.Fact { // the run does not depend on it
			if r.Status != run.Running {
				return nil
			}
			return []run.Fact{
				&run.Noticed{
					Text: "Waiting for the MCP server " + server + " to start. A first start may have to install it.",
				},
			}
		},
	)
}

// lease connects to a server. Unless it is patient, it does not wait again for one
// whose last start stalled: that one is tried in the background, for a later attempt.
func (s *Servers) lease(ctx context.Context, from source, task run.Task, workspace string, patient bool) lease {
	l := lease{source: from}
	e, err := s.endpointFor(ctx, from, task, workspace)
	if err == nil {
		l.slot = s.pool.hold(e)
		var o *connectAttempt
		o, err = s.pool.open(l.slot, true)
		if err == nil || patient {
			l.conn, err = o.wait(ctx)
		}
	}
	if err != nil {
		l.down = e.explain(err)
	}
	if ctx.Err() == nil {
		s.noteStatus(l)
	}
	return l
}

func (s *Servers) releaseLease(l lease) {
	if l.slot != nil {
		s.pool.release(l.slot)
	}
}

// remote is one tool of one server, for one attempt.
type remote struct {
	servers *Servers
	server  lease
	definition
	state *run.State // nil for an external agent
}

func (r *remote) blocked() bool { return r.verdict().Decision == policy.Deny }

// currentPolicy lets a run that is under way lose a tool through Settings, and never gain one.
func (r *remote) currentPolicy() string {
	from := r.server.source
	if saved, found := r.servers.saved.Get(from.savedID); found {
		from = saved.pickedBy(from.MCPServer)
	} else if consent, given := r.servers.consents.Get(from.consentID); given {
		from.Confined = consent.confines(from.MCPServer)
	} else if from.savedID+from.consentID != "" {
		return Block
	}
	if from.Confined && !r.server.Confined { // its process has the rights that the user has just taken from it
		return Block
	}
	return policyOf(from.MCPServer, r.name)
}

func (r *remote) verdict() policy.Verdict {
	switch r.currentPolicy() {
	case Auto:
		return policy.Verdict{}
	case RequireApproval:
		return policy.Verdict{
			Decision: policy.Ask,
			Policy:   serverPolicy,
			Reason:   "The MCP server " + r.server.Name + " is set to ask first.",
		}
	}
	return policy.Verdict{
		Decision: policy.Deny,
		Policy:   serverPolicy,
		Reason:   "This tool of the MCP server " + r.server.Name + " is blocked.",
	}
}

func (r *remote) target(d definition) run.MCPTarget {
	server := r.server.MCPServer
	server.ApprovalPolicy, server.ToolPolicies, server.TimeoutMS = "", nil, 0
	return run.MCPTarget{
		Server:   server.Name,
		Tool:     d.name,
		Address:  address(server),
		Confined: r.server.confined(),
		Digest:   digest(server, d.name, d.description, d.schema),
	}
}

func (r *remote) bind(arguments json.RawMessage) (tool.Call, error) {
	var given map[string]json.RawMessage
	if len(bytes.TrimSpace(arguments)) > 0 && json.Unmarshal(arguments, &given) != nil && !r.blocked() {
		return tool.Call{}, errors.New("the arguments must be one complete JSON object")
	}
	theirs := map[string]json.RawMessage{}
	for name, value := range given {
		theirs[cmp.Or(r.renamed[name], name)] = value
	}
	sent, _ := json.Marshal(theirs) // it was just decoded
	var writes tool.Writes
	if box := r.server.conn.box; box != nil && !box.ReadOnly() {
		writes = tool.UnreportedWrites
		if box.ReportsWrites {
			writes = tool.ReportedWrites
		}
	}
	return tool.Call{
		Writes:   writes,
		Policy:   policy.Call{Effect: policy.ActOutside, ToolVerdict: r.verdict()},
		Caption:  run.Caption{Verb: run.VerbCall, Subject: r.server.Name + ": " + run.Clip(r.name, 80)},
		Summary:  fmt.Sprintf("%s with %d bytes of arguments", alias(r.server.Name, r.name), len(sent)),
		Withheld: len(theirs) > 0,
		Preview:  func(*tool.DryRun) run.Preview { return run.Preview{MCP: new(r.target(r.definition))} },
		Run: func(ctx context.Context, env *tool.Env) tool.Result {
			result := r.run(ctx, env, sent)
			result.MCP.MCPServer, result.MCP.MCPTool = r.server.Name, r.name
			return result
		},
	}, nil
}

func failed(outcome run.Outcome, kind, summary, text string) tool.Result {
	return tool.Result{
		Outcome:   outcome,
		ErrorKind: "mcp_" + kind,
		Summary:   summary,
		Result:    run.Result{Text: text, MCP: run.MCPCall{MCPResult: kind}},
	}
}

const blockedText = "Not run: the user has blocked this tool, or has removed its server or put it in a sandbox."

var errChanged = errors.New("the tool has changed")

func (r *remote) run(ctx context.Context, env *tool.Env, arguments json.RawMessage) tool.Result {
	// An approval covers its whole bundle, even a call that was blocked or unknown when it was shown.
	var approved *run.MCPTarget
	if grant := r.state.Approved; grant != nil && grant.Kind == run.ApproveToolCalls {
		approved = new(run.MCPTarget)
		if env.Approved != nil && env.Approved.MCP != nil {
			approved = env.Approved.MCP
		}
	}
	c, reply, result := r.call(ctx, approved, arguments)
	if reply != nil {
		result = readResult(reply, c.masker)
	}
	var complaint string // another result may quote a file, and says nothing of the sandbox
	if result.Outcome != run.Succeeded {
		complaint = result.Text
	}
	return result.WithReport(env, c.review(complaint))
}

// call gives the server's result, or else says why there is none.
func (r *remote) call(
	ctx context.Context,
	approved *run.MCPTarget,
	arguments json.RawMessage,
) (c *connection, reply json.RawMessage, failure tool.Result) {
	if r.blocked() {
		return nil, nil, failed(run.Errored, "blocked", "not run: the tool is blocked", blockedText)
	}
	timed, cancel := context.WithTimeout(ctx, r.servers.limits.CallTimeout)
	defer cancel()
	c, reply, err := r.send(timed, approved, arguments)
	if errors.Is(err, errExpired) {
		c, reply, err = r.send(timed, approved, arguments)
	}
	if err != nil {
		return c, nil, r.explainFailure(ctx, c, err, timed.Err() != nil)
	}
	return c, reply, tool.Result{}
}

func (r *remote) explainFailure(ctx context.Context, c *connection, err error, timedOut bool) tool.Result {
	const unsure = " It may have taken effect."
	_, lost := errors.AsType[*transport.Error](err)
	switch {
	case errors.Is(err, errChanged):
		return failed(
			run.Errored,
			"blocked",
			"not run: the tool has changed",
			"Not run: this tool or its server is no longer the one that the call was meant for. "+
				"Make the call again if it is still needed.",
		)
	case ctx.Err() != nil:
		return failed(run.Stopped, "transport_error", "stopped", "The call was stopped."+unsure)
	case timedOut:
		return failed(
			run.TimedOut,
			"transport_error",
			"timed out",
			fmt.Sprintf("The server did not answer within %s.%s", r.servers.limits.CallTimeout, unsure),
		)
	case c != nil && !lost:
		return failed(
			run.Errored,
			"tool_error",
			"refused",
			"The server refused the call: "+run.Clip(c.hide(err.Error()), maxResultBytes),
		)
	}
	down, text := r.server.conn.explain(err), "Not run: the server is not available. "
	if c != nil {
		down = c.diagnose(ctx, err)
		if !down.signIn {
			text = "The server gave no result." + unsure + " "
		}
	}
	r.servers.noteStatus(lease{source: r.server.source, down: down})
	return failed(run.Errored, "transport_error", down.reason, text+down.reason+down.stderrTail())
}

// send gives no connection if it could not get one.
func (r *remote) send(
	ctx context.Context,
	approved *run.MCPTarget,
	arguments json.RawMessage,
) (*connection, json.RawMessage, error) {
	o, _ := r.servers.pool.open(r.server.slot, false)
	c, err := o.wait(ctx)
	if err != nil {
		return nil, nil, err
	}
	if d, listed := c.tool(r.name); !listed || (approved != nil && *approved != r.target(d)) {
		return c, nil, errChanged
	}
	reply, err := c.call(ctx, r.name, arguments)
	return c, reply, err
}

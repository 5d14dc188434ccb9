package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/sandbox"
)

// progressInterval is well under the minute of silence after which clients give up on a call.
var progressInterval = 10 * time.Second

// Relayed is one server, offered to an external agent over Streamable HTTP.
type Relayed struct {
	Name    string       // the server's own
	Handler http.Handler // it ignores the request's path, and checks no credential
}

// RelayCall is a call that an external agent wants to make.
type RelayCall struct {
	Server, Tool string
	Arguments    json.RawMessage // one JSON object, exactly as the server will get it
	// Verdict is what the server's or the tool's own approval policy says: Allow or Ask.
	Verdict policy.Verdict
}

// relay is one agent's use of its servers.
type relay struct {
	servers *Servers
	life    context.Context
	permit  func(context.Context, RelayCall) error
	secrets func() *sandbox.Secrets
}

// Relay offers a task's servers to an agent that works in workspace, and so keeps their secrets from it.
// Blocked servers and tools are not offered, and a server that cannot be reached is left out with a notice.
//
// permit is called before every call, and may wait for a person. Its error goes to the agent, and the call is
// not made. It must judge the task's mode, which can change while the agent lives.
//
// ctx bounds only the set-up. The handlers last until release, which also stops the calls that are under way.
func (s *Servers) Relay(
	ctx context.Context,
	task run.Task,
	workspace string,
	permit func(context.Context, RelayCall) error,
) (servers []Relayed, notices []string, release func()) {
	sources, notices := s.sources(task.MCPServers, task.Folder())
	sources = slices.DeleteFunc(sources, source.whollyBlocked)
	leases := make([]lease, len(sources))
	var starting sync.WaitGroup
	for i, from := range sources {
		starting.Go(func() { leases[i] = s.lease(ctx, from, task, workspace, false) })
	}
	starting.Wait()

	life, end := context.WithCancel(s.background.life)
	r := &relay{servers: s, life: life, permit: permit,
		secrets: func() *sandbox.Secrets { return s.sandboxes.TaskSecrets(task, workspace) }}
	for _, l := range leases {
		if l.down != nil {
			notices = append(notices, l.down.notice(l.Name))
			continue
		}
		handler, leftOut := r.offer(l)
		servers, notices = append(servers, Relayed{l.Name, handler}), slices.Concat(notices, l.notices(), leftOut)
	}
	return servers, notices, sync.OnceFunc(func() {
		end()
		for _, l := range leases {
			s.releaseLease(l)
		}
		s.retireConfined(task)
	})
}

func (from source) whollyBlocked() bool {
	for _, choice := range from.ToolPolicies {
		if choice != Block {
			return false
		}
	}
	return from.ApprovalPolicy == Block
}

func (r *relay) offer(l lease) (handler http.Handler, notices []string) {
	remoteOf := func(name string) *remote {
		return &remote{servers: r.servers, server: l, definition: definition{name: name}}
	}
	offered := server.NewMCPServer(l.Name, l.conn.hello.ServerInfo.Version,
		server.WithRecovery(),
		server.WithToolCapabilities(false),
		server.WithInstructions(l.conn.hideCredentials(l.conn.hello.Instructions)),
		server.WithToolFilter(func(_ context.Context, tools []protocol.Tool) []protocol.Tool {
			return slices.DeleteFunc(
				slices.Clone(tools),
				func(t protocol.Tool) bool { return remoteOf(t.Name).blocked() },
			)
		}),
	)
	for _, d := range *l.conn.tools.Load() {
		if policyOf(l.MCPServer, d.name) == Block {
			continue
		}
		listed := d.forAgent()
		if d.problem == "" && protocol.ValidateParamHeaderAnnotations(&listed) != nil {
			d.problem = "its input schema names HTTP headers wrongly"
		}
		if d.problem != "" {
			notices = append(notices, d.leftOut(l.Name))
			continue
		}
		offered.AddTool(
			listed,
			func(ctx context.Context, in protocol.CallToolRequest) (*protocol.CallToolResult, error) {
				defer reportProgress(ctx, in.Params.Meta)()
				return r.call(ctx, remoteOf(d.name), in.Params.RawArguments), nil
			},
		)
	}
	return r.untilReleased(server.NewStreamableHTTPServer(offered,
		server.WithDisableStreaming(true), // nothing is ever sent outside a call
		server.WithMaxRequestBodyBytes(maxMessageBytes),
		server.WithStreamableHTTPLogger(slog.New(slog.DiscardHandler)),
	)), notices
}

func (r *relay) untilReleased(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.life.Err() != nil {
			http.Error(w, "This MCP server is no longer offered.", http.StatusGone)
			return
		}
		ctx, cancel := context.WithCancel(request.Context())
		defer cancel()
		defer context.AfterFunc(r.life, cancel)()
		next.ServeHTTP(w, request.WithContext(ctx))
	})
}

func (r *relay) call(ctx context.Context, to *remote, given json.RawMessage) *protocol.CallToolResult {
	arguments := json.RawMessage("{}")
	var fields map[string]json.RawMessage
	if len(bytes.TrimSpace(given)) > 0 && json.Unmarshal(given, &fields) != nil {
		return protocol.NewToolResultError("Not run: the arguments must be one JSON object.")
	} else if fields != nil {
		arguments, _ = json.Marshal(fields) // so that a name which is given twice reads the same to all
	}
	secrets := r.secrets()
	if masks := secrets.KnownMasks(string(arguments)); len(masks) > 0 {
		return protocol.NewToolResultError("Not run: " + masks[0] + " is a mask, and not the secret's value.")
	}
	verdict := to.verdict()
	switch verdict.Decision {
	case policy.Deny:
		return protocol.NewToolResultError(blockedText)
	case "":
		verdict.Decision = policy.Allow
	}
	approved := to.currentTarget()
	if err := r.permit(ctx, RelayCall{to.server.Name, to.name, arguments, verdict}); err != nil {
		return protocol.NewToolResultError(err.Error())
	}
	if ctx.Err() != nil || r.life.Err() != nil {
		return protocol.NewToolResultError("Not run: the call was stopped.")
	}
	c, reply, failure := to.call(ctx, &approved, arguments)
	secrets.Invalidate() // the call may have written a secret itself
	secrets.Refresh()
	result := protocol.NewToolResultError(secrets.MaskClipped(failure.Text))
	if reply != nil {
		result = resultForAgent(reply, c.masker, secrets)
	}
	if reply != nil && result.IsError {
		failure = readResult(reply, c.masker)
	}
	report := c.review(failure.Text)
	refused, grants := describeRefusals(report.Refusals)
	if len(grants) > 0 {
		refused = append(refused, "Only the user can allow that:")
	}
	if notes := slices.Concat(refused, grants, report.Notices); len(notes) > 0 {
		result.Content = append(result.Content, protocol.NewTextContent(secrets.Mask(strings.Join(notes, " "))))
	}
	return result
}

// currentTarget is the tool as its server last listed it, which may be long after it was offered.
func (r *remote) currentTarget() run.MCPTarget {
	c := r.servers.pool.connectionOf(r.server.slot)
	if c == nil {
		c = r.server.conn
	}
	d, _ := c.tool(r.name)
	return r.target(d)
}

// reportProgress keeps a client from giving up on a call that waits for a person, or for a slow server.
func reportProgress(ctx context.Context, meta *protocol.Meta) (stop func()) {
	if meta == nil || meta.ProgressToken == nil {
		return func() {}
	}
	done := make(chan struct{})
	var reporting sync.WaitGroup
	reporting.Go(func() {
		ticker := time.NewTicker(progressInterval)
		defer ticker.Stop()
		for count := 1; ; count++ {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			// A client that has left needs no report.
			_ = server.ServerFromContext(ctx).SendNotificationToClient(ctx, string(protocol.MethodNotificationProgress),
				object{"progressToken": meta.ProgressToken, "progress": count})
		}
	})
	return func() {
		close(done)
		reporting.Wait()
	}
}

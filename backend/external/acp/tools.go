package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"hecate/backend/core/permission"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/tool"
	"hecate/backend/external/mcp"
)

// ownServer is the MCP server through which a confined agent gets Hecate's own tools.
const ownServer = "hecate"

// serveTools offers the agent Hecate's tools and the conversation's MCP servers, whose secrets stay outside.
func (a *Adapters) serveTools(ctx context.Context, l *link, url string) {
	relayed, notices, release := a.servers.Relay(ctx, *l.task, l.files.Path(), l.permitRelayed)
	l.onClose(release)
	l.notices = notices
	own := mcp.Relayed{Name: ownServer, Handler: l.ownTools()}
	for slices.ContainsFunc(relayed, func(r mcp.Relayed) bool { return r.Name == own.Name }) {
		own.Name += "_own"
	}
	for i, offered := range append(relayed, own) {
		token, remove := a.services.add(l.ID, offered.Handler)
		l.onClose(remove)
		l.served = append(l.served, sdk.McpServer{Http: &sdk.McpServerHttpInline{
			Type: "http", Name: offered.Name, Url: fmt.Sprint(url, "/mcp/", i),
			Headers: []sdk.HttpHeader{{Name: "Authorization", Value: "Bearer " + token}},
		}})
	}
}

func (l *link) servedNames() []string {
	names := []string{}
	for _, s := range l.served {
		names = append(names, s.Http.Name)
	}
	return names
}

// serves reports whether a call says that it is to a server of Hecate's, which judges it when it comes.
func (l *link) serves(c *toolCall) bool {
	kind := c.toolKind()
	return (kind == "mcp" || kind == "other") && slices.ContainsFunc(l.servedNames(), func(name string) bool {
		return slices.ContainsFunc([]string{"mcp__%s__", "%s_"}, func(format string) bool {
			prefix := fmt.Sprintf(format, name)
			return strings.HasPrefix(c.name, prefix) || strings.HasPrefix(c.title, prefix)
		}) || strings.Contains(c.title, "("+name+" MCP Server)")
	})
}

var errBetweenTurns = errors.New("tools can be called only during a turn")

// duringTurn runs a call that has come over MCP.
func (l *link) duringTurn(do func(*turn) error) error {
	t := l.turn.Load()
	if t == nil || !t.admitRequest() {
		return errBetweenTurns
	}
	defer t.handlers.Done()
	return do(t)
}

// unlisted is a call that only an approval shows, since the agent reports it in a row of its own.
func unlisted(name string, input json.RawMessage) *toolCall {
	return &toolCall{ref: run.CallRef{CallID: run.NewID("call"), Tool: name}, name: name, input: input, ended: true}
}

func (l *link) permitRelayed(ctx context.Context, call mcp.RelayCall) error {
	return l.duringTurn(func(t *turn) error {
		verdict := policy.Decide(t.Access.Posture(), policy.Call{Effect: policy.ActOutside, ToolVerdict: call.Verdict})
		if verdict.Decision == policy.Allow {
			return nil
		} else if verdict.Decision != policy.Ask {
			return errors.New(verdict.Reason)
		}
		c := unlisted("mcp__"+call.Server+"__"+call.Tool, l.clean(call.Arguments))
		c.title = call.Tool + " on " + call.Server
		if t.ask(ctx, c, run.Permission{Options: onceOptions}).Status != run.Approved {
			return errors.New("the user did not allow this call")
		}
		return nil
	})
}

func (l *link) ownTools() http.Handler {
	described := tool.RequestAccess(permission.Access{})
	offered := server.NewMCPServer(ownServer, "1", server.WithRecovery(), server.WithToolCapabilities(false))
	offered.AddTool(
		protocol.NewToolWithRawSchema(described.Name, "Commands run in a sandbox. Ask the user to let them reach "+
			"something that it refuses, such as the package registries, a host or a folder, and wait for the answer.",
			described.Parameters),
		func(ctx context.Context, request protocol.CallToolRequest) (*protocol.CallToolResult, error) {
			arguments, _ := json.Marshal(request.GetRawArguments()) // they came as JSON
			var answer string
			err := l.duringTurn(func(t *turn) (err error) {
				answer, err = t.requestAccess(ctx, l.clean(arguments))
				return err
			})
			if err != nil {
				return protocol.NewToolResultError(err.Error()), nil
			}
			return protocol.NewToolResultText(answer), nil
		},
	)
	return server.NewStreamableHTTPServer(offered, server.WithStateLess(true), server.WithDisableStreaming(true),
		server.WithStreamableHTTPLogger(slog.New(slog.DiscardHandler)))
}

// requestAccess keeps the question open when the agent stops waiting for its answer, as most do after a minute.
func (t *turn) requestAccess(caller context.Context, arguments json.RawMessage) (string, error) {
	call, err := tool.RequestAccess(t.Access).Bind(arguments)
	if err != nil {
		return "", err
	}
	if verdict := policy.Decide(t.Access.Posture(), call.Policy); verdict.Decision == policy.Deny {
		return "", errors.New(verdict.Reason)
	}
	c := unlisted("request_access", arguments)
	c.access = call.Preview(nil).Access
	if !t.Access.Has(c.access.Access) {
		t.accessRequests.RLock()
		defer t.accessRequests.RUnlock()
		if t.ask(t.asking, c, run.Permission{Sandboxed: true, Options: onceOptions}).Status != run.Approved {
			return "", errors.New("the user did not allow this; go on without it, or say what you cannot do")
		}
	}
	// The proxy asks at each connection, but mounts and package settings are fixed when a process starts.
	restart := c.access.Kind != run.GrantHost && !sameAccess(t.link.granted, t.Access.ForSandbox())
	if restart || caller.Err() != nil {
		t.turnMu.Lock()
		defer t.turnMu.Unlock()
		t.granted = append(t.granted, c.access.Describe())
	}
	if restart {
		return "Granted. It takes effect once Hecate has restarted you, so end your turn now, with no further step. " +
			"You will be told to go on.", nil
	}
	return "Granted.", nil
}

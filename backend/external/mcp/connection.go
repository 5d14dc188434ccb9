package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	protocol "github.com/mark3labs/mcp-go/mcp"

	"hecate/backend/core/sandboxes"
	"hecate/backend/platform/bound"
	"hecate/backend/sandbox"
)

const (
	pingTimeout = 10 * time.Second
	maxTools    = 2000
	maxPages    = 200
	// maxMessageBytes has room for a result's images in base64. It also bounds all the pages of a list of tools.
	maxMessageBytes = 24 << 20
)

var errExcess = &serverError{
	reason: "It sent a message of more than 24 MiB or 250,000 JSON values.",
	remedy: "Ask it for less at a time.",
}

// connection is one session with a server.
type connection struct {
	endpoint
	client *client.Client
	hello  protocol.InitializeResult
	child  *sandbox.Child       // nil over HTTP
	box    *sandboxes.ServerBox // nil unless it is confined
	log    bound.Tail
	root   root

	tools  atomic.Pointer[[]definition]
	calls  atomic.Int32
	closed atomic.Bool
	// overflowed says that the program was ended for a message past the limits.
	overflowed atomic.Bool
	close      func()
}

// exchange is what the transport saw of one request.
type exchange struct {
	// result is read here rather than from the library, to which one odd schema
	// or one new kind of content makes a whole reply unreadable.
	result   json.RawMessage
	accepted atomic.Bool
	refusal  atomic.Int32 // an HTTP status
	excess   atomic.Bool  // its HTTP response had a line past the limits
}

type exchangeKey struct{}

func observe(ctx context.Context) (context.Context, *exchange) {
	x := new(exchange)
	return context.WithValue(ctx, exchangeKey{}, x), x
}

func observed(ctx context.Context) *exchange {
	if x, ok := ctx.Value(exchangeKey{}).(*exchange); ok {
		return x
	}
	return new(exchange)
}

// recorder fills in the exchange of each request.
type recorder struct {
	transport.BidirectionalInterface
}

func (r recorder) SendRequest(
	ctx context.Context,
	request transport.JSONRPCRequest,
) (*transport.JSONRPCResponse, error) {
	x := observed(ctx)
	response, err := r.BidirectionalInterface.SendRequest(ctx, request)
	x.result = nil
	switch answered := err == nil && response != nil && response.Error == nil; {
	case answered && !bound.TooManyValues(response.Result):
		x.result = response.Result
	case answered || x.excess.Load() || errors.Is(err, transport.ErrMessageTooLarge):
		return nil, errExcess
	}
	return response, err
}

// dial connects, and lists the tools. Its error is a serverError.
func (s *Servers) dial(life context.Context, e endpoint) (*connection, error) {
	ctx, cancel := context.WithTimeout(life, e.timeout)
	defer cancel()
	c := &connection{endpoint: e, log: bound.Tail{Limit: logBytes}, root: root{path: e.workspace}}
	var wire transport.Interface
	var err error
	if e.Command != "" {
		wire, err = c.spawn(ctx, s.sandboxes)
	} else {
		wire, err = s.httpTransport(e)
	}
	if err != nil {
		return nil, e.explain(err)
	}
	c.client = client.NewClient(wire, client.WithRootsHandler(&c.root))
	c.close = sync.OnceFunc(func() {
		c.closed.Store(true)
		_ = c.client.Close() // nothing more is wanted of it
		if c.child != nil {
			c.child.Close()
		}
		if c.box != nil {
			_ = c.box.Close() // its processes have gone with the child
		}
	})
	if err = c.client.Start(life); err == nil {
		err = c.initialize(ctx, s.version)
	}
	if err == nil {
		err = c.list(ctx)
	}
	if err == nil {
		return c, nil
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = &serverError{stalled: true, reason: fmt.Sprintf("It did not answer within %s.", e.timeout),
			remedy: "If it is still installing, raise its time limit. Otherwise check that this is an MCP server."}
	}
	defer c.close()
	return nil, c.diagnose(ctx, err)
}

// initialize tries the handshake before the protocol that has none, since some older
// servers exit on, or never answer, a first message that they do not know.
func (c *connection) initialize(ctx context.Context, version string) error {
	var request protocol.InitializeRequest
	request.Params.ClientInfo = protocol.Implementation{Name: "hecate", Title: "Hecate", Version: version}
	request.Params.ProtocolVersion = protocol.LATEST_LEGACY_PROTOCOL_VERSION
	first, x := observe(ctx)
	result, err := c.client.Initialize(first, request)
	if _, known := errors.AsType[*serverError](err); err != nil && !known {
		var again error
		request.Params.ProtocolVersion = protocol.LATEST_PROTOCOL_VERSION
		result, again = c.client.Initialize(ctx, request)
		if again == nil {
			err = nil
		}
	}
	if errors.Is(err, transport.ErrLegacySSEServer) {
		return &serverError{
			reason: fmt.Sprintf("It answered with HTTP status %d.", x.refusal.Load()),
			remedy: "Check its address and headers. " +
				"Hecate speaks Streamable HTTP, whose address often ends in /mcp, and not the older SSE.",
		}
	} else if err == nil {
		c.hello = *result
	}
	return err
}

// diagnose adds what became of the program to an error.
func (c *connection) diagnose(ctx context.Context, err error) *serverError {
	b := *c.explain(err)
	if c.child == nil {
		return &b
	}
	if _, lost := errors.AsType[*transport.Error](err); lost && ctx.Err() == nil {
		c.child.Close()
		defer c.close() // only an open sandbox can say what it refused
		b.reason, b.remedy = fmt.Sprintf("It exited with code %d.", c.child.Code()), "Check its command and variables."
		if c.child.Code() == codeNotFound {
			b = *c.notFound()
		} else if c.overflowed.Load() {
			b = *errExcess
		}
	}
	b.stderr = lastLines(c.log.String(), c.hide)
	if c.box != nil {
		c.blameSandbox(&b)
	}
	return &b
}

func (c *connection) gone() bool {
	if c.child != nil {
		select {
		case <-c.child.Ended():
			return true
		default:
		}
	}
	return c.closed.Load()
}

// usable also brings a confined server's sandbox up to date.
func (c *connection) usable(ctx context.Context, ping bool) bool {
	if c.gone() || (c.box != nil && !c.box.Update(ctx)) {
		return false
	}
	return !ping || c.calls.Load() > 0 || c.ping(ctx) == nil
}

// ping lists the tools again. That proves more than the protocol's own ping, which
// its latest version has dropped, and needs no stream to announce a change.
func (c *connection) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	return c.list(ctx)
}

func (c *connection) list(ctx context.Context) error {
	var request protocol.ListToolsRequest
	var tools []definition
	cursors, names := map[protocol.Cursor]bool{}, map[string]bool{"": true}
	for size := 0; !cursors[request.Params.Cursor] && len(cursors) < maxPages &&
		len(tools) < maxTools && size < maxMessageBytes; {
		cursors[request.Params.Cursor] = true
		var page struct {
			Tools      []json.RawMessage
			NextCursor protocol.Cursor
		}
		ctx, x := observe(ctx)
		if _, err := c.client.ListToolsByPage(ctx, request); errors.Is(err, protocol.ErrMethodNotFound) {
			break // it offers only resources or prompts
		} else if err != nil && (x.result == nil || json.Unmarshal(x.result, &page) != nil) {
			return err
		}
		_ = json.Unmarshal(x.result, &page) // the library or the line above has read it
		for _, text := range page.Tools {
			if tool := define([]byte(c.hideCredentials(string(text)))); !names[tool.name] && len(tools) < maxTools {
				names[tool.name], tools = true, append(tools, tool)
			}
		}
		request.Params.Cursor, size = page.NextCursor, size+len(x.result)
	}
	c.tools.Store(&tools)
	return nil
}

func (c *connection) tool(name string) (d definition, listed bool) {
	for _, d := range *c.tools.Load() {
		if d.name == name {
			return d, true
		}
	}
	return definition{}, false
}

// errExpired means that the server turned a request away unread, so it may be sent again.
var errExpired = errors.New("the server has forgotten the session")

func (c *connection) call(ctx context.Context, name string, arguments json.RawMessage) (json.RawMessage, error) {
	c.calls.Add(1)
	defer c.calls.Add(-1)
	session := c.client.GetTransport().GetSessionId()
	ctx, x := observe(ctx)
	_, err := c.client.CallTool(
		ctx,
		protocol.CallToolRequest{Params: protocol.CallToolParams{Name: name, Arguments: arguments}},
	)
	// The protocol says 404, and servers built on the reference examples say 400.
	switch refusal := x.refusal.Load(); {
	case x.result != nil:
		return x.result, nil
	case !x.accepted.Load() && (errors.Is(err, transport.ErrSessionTerminated) || (session != "" && refusal == 400)):
		c.close()
		return nil, fmt.Errorf("%w: %w", errExpired, err)
	case err == nil:
		return nil, errors.New("its reply was empty")
	}
	return nil, err
}

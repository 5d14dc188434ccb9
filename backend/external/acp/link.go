package acp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"hecate/backend/core/meter"
	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/bound"
	"hecate/backend/platform/fault"
	"hecate/backend/sandbox"
)

const (
	maxLineBytes = 10_000_000 // just under the SDK's own limit
	stderrBytes  = 1 << 10
	errorBytes   = 600

	authRequiredCode = -32000
)

// link is one running agent.
type link struct {
	plan
	settings   settings
	granted    sandbox.Access  // when it started
	served     []sdk.McpServer // by Hecate
	notices    []string        // for its first turn
	lastReport sandbox.Report  // once it is closed
	cleanUps   []func()
	meter      atomic.Pointer[meter.Meter] // during a turn
	session    *session                    // nil in a probe
	stagingDir *stagingDir
	child      *sandbox.Child
	conn       *sdk.Connection
	files      *workspace.Root
	hello      sdk.InitializeResponse
	stderr     startupLog
	turn       atomic.Pointer[turn]
	secrets    atomic.Pointer[sandbox.Secrets] // of the workspace, from the first turn on
	// overlong says that the link was ended for a line that could not be read.
	overlong atomic.Bool
	read     chan struct{} // closed when all its output has been handled
	close    func()        // ends its whole tree and waits for that
}

var errClosed = fault.New(fault.Conflict, "The agent was closed.").Try("Send the message again.")

// closeOnExit sees that the link is closed when its agent exits, or Hecate does.
func (a *Adapters) closeOnExit(l *link) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.life.Err() != nil {
		return errClosed
	}
	a.links.Go(func() {
		select {
		case <-l.conn.Done():
		case <-a.life.Done():
		}
		l.close()
	})
	return nil
}

func (l *link) alive() bool {
	select {
	case <-l.child.Ended():
		return false
	default:
		return true
	}
}

// pump handles updates itself, in order, and gives the SDK only requests and
// replies. The SDK drops the connection when its queue of notifications
// overflows, while here a flood just fills the pipe and slows the agent.
func (l *link) pump(toSDK *io.PipeWriter) {
	defer close(l.read)
	defer toSDK.Close()
	lines := bound.NewLines(l.child.Stdout, maxLineBytes)
	for {
		line, err := lines.Next()
		whole := !bound.OverLimit(err)
		if !whole {
			_, err = lines.Skip(line)
		}
		if t := l.turn.Load(); t != nil {
			t.noteActivity()
		}
		var message struct {
			ID     json.RawMessage
			Method string
			Params json.RawMessage
		}
		start := bytes.IndexByte(line, '{') // after a prompt or an escape code, with no line break
		switch {
		case errors.Is(err, bound.ErrEndless):
			l.overlong.Store(true)
			return
		case start < 0:
			_, _ = l.stderr.Write(line)
		case !whole && bytes.Contains(line[:errorBytes], []byte(sdk.ClientMethodSessionUpdate)):
			if t := l.turn.Load(); t != nil {
				t.notice(l.agent.Name + " sent an update of more than 10 MB or 250,000 JSON values, which is left out.")
			}
		case !whole:
			l.overlong.Store(true)
			return
		case json.Unmarshal(line[start:], &message) != nil:
			_, _ = l.stderr.Write(line)
		case message.Method == sdk.ClientMethodSessionUpdate && l.session != nil:
			l.session.update(l, message.Params)
		case message.ID != nil || message.Method == "$/cancel_request":
			_, err = toSDK.Write(append(bytes.TrimSpace(line[start:]), '\n'))
		}
		if err != nil {
			// The SDK may drop a reply that the end of the stream overtakes.
			time.Sleep(20 * time.Millisecond)
			return
		}
	}
}

// call asks the agent, and ends it if ctx ends first: that also frees a write that it does not read.
func call[T any](ctx context.Context, l *link, method string, params any) (T, error) {
	spare := context.AfterFunc(ctx, l.close)
	result, err := sdk.SendRequest[T](l.conn, context.WithoutCancel(ctx), method, params)
	if !spare() {
		l.close()
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return result, failure(
				AgentFailed,
				"%s did not answer %s in time.%s",
				l.agent.Name,
				method,
				l.mask(l.stderr.said()),
			).
				Try("It may be waiting for a login. %s", l.agent.loginRemedy())
		}
		return result, errClosed
	}
	if err != nil {
		err = l.explain(err)
	}
	return result, err
}

// refusal is an error that the agent itself answered with.
type refusal struct{ text string }

func (r refusal) Error() string { return r.text }

func (l *link) explain(err error) error {
	name := l.agent.Name
	// A write can fail a moment before the exit shows.
	select {
	case <-l.conn.Done():
		l.close()
		if l.overlong.Load() {
			return failure(
				AgentFailed,
				"%s sent a message of more than 10 MB or 250,000 JSON values, so it was ended.",
				name,
			).Try("Ask it to work in smaller pieces.")
		}
		return failure(AgentFailed, "%s exited with status %d.%s", name, l.child.Code(), l.mask(l.stderr.said())).
			Try("Try again. If it exits again, check that it runs in a terminal.")
	case <-time.After(200 * time.Millisecond):
	}
	answer, ok := errors.AsType[*sdk.RequestError](err)
	if !ok {
		return err
	}
	var detail struct{ Details, Message, Error string }
	_ = json.Unmarshal(answer.Data, &detail) // its shape is the agent's own
	text := strings.TrimRight(answer.Message, ". ")
	if more := cmp.Or(detail.Details, detail.Message, detail.Error); more != "" && !strings.Contains(text, more) {
		text += ": " + strings.TrimRight(more, ". ")
	}
	said := refusal{run.Clip(l.mask(l.stagingDir.redact(text)), errorBytes)}
	if answer.Code == authRequiredCode {
		return failure(AuthRequired, "%s needs you to sign in: %w.", name, said).Try("%s", l.agent.loginRemedy())
	}
	if limit := l.quotaError(answer, said); limit != nil {
		return limit
	}
	return failure(
		AgentFailed,
		"%s reported an error: %w.",
		name,
		said,
	).Try("Try again, or check the agent's own settings.")
}

// serve answers the agent's requests.
func (l *link) serve(ctx context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
	t := l.turn.Load()
	if t != nil && t.admitRequest() {
		defer t.handlers.Done()
	} else {
		t = nil
	}
	switch {
	case method == sdk.ClientMethodFsReadTextFile:
		return handle(params, func(p sdk.ReadTextFileRequest) (any, error) { return l.readFile(t, p) })
	case method == sdk.ClientMethodFsWriteTextFile:
		return handle(params, func(p sdk.WriteTextFileRequest) (any, error) { return l.writeFile(t, p) })
	case method == sdk.ClientMethodSessionRequestPermission && t == nil:
		return outcome(""), nil
	case method == sdk.ClientMethodSessionRequestPermission:
		return handle(
			l.clean(params),
			func(p sdk.RequestPermissionRequest) (any, error) { return t.permit(ctx, p), nil },
		)
	case !strings.HasPrefix(method, "terminal/") || l.session == nil || !l.session.config.Agents.Terminals:
		return nil, sdk.NewMethodNotFound(method)
	case t == nil:
		return nil, sdk.NewRequestError(notFoundCode, "Terminals end with their turn.", nil)
	case method == sdk.ClientMethodTerminalCreate:
		return handle(params, func(p sdk.CreateTerminalRequest) (any, error) { return t.openTerminal(ctx, p) })
	}
	return handle(params, func(p sdk.TerminalOutputRequest) (any, error) {
		return t.useTerminal(ctx, method, string(p.TerminalId))
	})
}

func handle[Params any](raw json.RawMessage, do func(Params) (any, error)) (any, *sdk.RequestError) {
	var params Params
	if err := json.Unmarshal(raw, &params); err != nil {
		return nil, sdk.NewInvalidParams(err.Error())
	}
	result, err := do(params)
	if known, ok := errors.AsType[*sdk.RequestError](err); ok {
		return nil, known
	} else if err != nil {
		return nil, sdk.NewRequestError(internalCode, err.Error(), nil)
	}
	return result, nil
}

// The codes of our own refusals.
const (
	notFoundCode = -32002
	internalCode = -32603
)

// startupLog keeps the end of what an agent prints outside the protocol, until it has a session.
// After that its logs could quote prompts and attachments.
type startupLog struct {
	tail   bound.Tail
	closed atomic.Bool
}

func (s *startupLog) Write(data []byte) (int, error) {
	if !s.closed.Load() {
		s.tail.Append(data)
	}
	return len(data), nil
}

func (s *startupLog) discard() {
	s.closed.Store(true)
	s.tail.Reset()
}

func (s *startupLog) said() string {
	if text := strings.TrimSpace(strings.ToValidUTF8(s.tail.String(), "")); text != "" && !s.closed.Load() {
		return " It printed: " + text
	}
	return ""
}

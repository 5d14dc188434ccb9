package llm

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"hecate/backend/platform/fault"
)

// Protocol is a way of talking to a model server.
type Protocol string

const (
	ChatCompletions Protocol = "openai"
	Responses       Protocol = "openai_responses"
	Anthropic       Protocol = "anthropic"
	Ollama          Protocol = "ollama"
	// Gemini is only relayed. Hecate's own calls to Google use Chat Completions.
	Gemini Protocol = "gemini"
)

// codec is one protocol's wire format.
type codec struct {
	path  string
	open  func(*encoding, *Request)                         // writes all that precedes the messages
	add   func(*encoding, preparedMessage)                  // writes one message
	close func(*encoding, *Request, requestQuirks) [][]byte // gives the whole body, with this call's options
	read  func(*replyBuilder, []byte) error                 // takes one event, or a whole answer
	// unsupported lists the options that the protocol has no field for.
	unsupported []option
}

var codecs = map[Protocol]codec{
	ChatCompletions: {
		path:  "/chat/completions",
		open:  openChat,
		add:   addChat,
		close: closeChat,
		read:  readChat,
	},
	Responses: {
		path:        "/responses",
		open:        openResponses,
		add:         addResponses,
		close:       closeResponses,
		read:        readResponses,
		unsupported: []option{stopOption, topKOption, seedOption, penaltyOption},
	},
	Anthropic: {
		path:        "/messages",
		open:        openAnthropic,
		add:         addAnthropic,
		close:       closeAnthropic,
		read:        readAnthropic,
		unsupported: []option{seedOption, penaltyOption, anyJSONOption},
	},
	Ollama: {
		path:        "/api/chat",
		open:        openOllama,
		add:         addOllama,
		close:       closeOllama,
		read:        readOllama,
		unsupported: []option{forceOption, oneCallOption},
	},
}

// KeyStyle says in which header the key goes. It matters only for Anthropic's protocol and Gemini's.
type KeyStyle int

const (
	ProtocolKey KeyStyle = iota
	BearerKey
	BothKeyHeaders
)

// Endpoint is one model server.
type Endpoint struct {
	HTTP     *http.Client
	Protocol Protocol // ChatCompletions if empty
	Headers  map[string]string
	Vendor   string // the id of a preset, such as "mistral", if it is one
	Quirks   *Quirks
	BaseURL  string // such as https://api.openai.com/v1
	Key      string
	KeyStyle KeyStyle
	// FirstByte and Idle bound silence before and during an answer, unless they
	// are zero. Nothing bounds an answer that keeps coming.
	FirstByte, Idle time.Duration
}

func (e *Endpoint) protocol() Protocol { return cmp.Or(e.Protocol, ChatCompletions) }

// root is where a server keeps the routes that are not OpenAI's.
func (e *Endpoint) root() string { return strings.TrimSuffix(e.BaseURL, "/v1") }

// Complete implements Model. If the server refuses the request's form, it is corrected and sent again. A
// correction that works is remembered in Quirks.
func (e *Endpoint) Complete(ctx context.Context, request *Request, onDelta func(Delta)) (Response, error) {
	if _, known := codecs[e.protocol()]; !known {
		return Response{}, fault.New(fault.Invalid, "There is no protocol %.40q.", e.Protocol).
			Try("Use openai, openai_responses, anthropic or ollama.")
	}
	first := e.Quirks.load(e, request.Model)
	first.stale = request.stale
	n := negotiation{endpoint: e, request: request, quirks: first}
	for {
		body, err := request.encode(e, n.quirks)
		if err != nil {
			return Response{}, err
		}
		reply := &replyBuilder{onDelta: onDelta}
		if !request.Exact && (e.protocol() == ChatCompletions || e.Protocol == Ollama) {
			reply.tags = new(thinkTags)
		}
		if err = e.send(ctx, e.address(request.Model, n.quirks), request, body, reply); err == nil {
			e.Quirks.store(e, request.Model, n.quirks)
			request.stale = n.quirks.stale
			response := reply.response(request, e.protocol())
			response.Notice = request.notice(response, request.stale.images > first.stale.images)
			return response, nil
		}
		if failure, ok := errors.AsType[*Error](err); !ok || reply.begun || !n.correct(failure, body) {
			return Response{}, err
		}
	}
}

var errSilent = errors.New("silent")

// lingerLimit is how long a finished stream may take to end, so that its connection can be used again.
const lingerLimit = 50 * time.Millisecond

func (e *Endpoint) address(model string, q requestQuirks) string {
	switch {
	case e.isVertexClaude():
		return e.vertexAddress(model, !q.has(noStream))
	case e.Protocol == Ollama:
		return e.root() + codecs[Ollama].path
	}
	return e.BaseURL + codecs[e.protocol()].path
}

func (e *Endpoint) send(
	ctx context.Context,
	address string,
	request *Request,
	body [][]byte,
	reply *replyBuilder,
) error {
	return e.receive(ctx, reply, codecs[e.protocol()].read, request.Estimate(),
		func(ctx context.Context, read func(io.Reader) error) error {
			return e.roundTrip(ctx, address, body, read)
		})
}

// receive reads the answer that roundTrip fetches into reply, and gives up on a server that stays silent.
func (e *Endpoint) receive(
	ctx context.Context,
	reply *replyBuilder,
	readEvent func(*replyBuilder, []byte) error,
	promptEstimate int64,
	roundTrip func(ctx context.Context, read func(io.Reader) error) error,
) error {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := func() time.Duration {
		if reply.begun {
			return cmp.Or(e.Idle, math.MaxInt64)
		}
		// A local server may send its headers at once and then read the prompt for minutes.
		return cmp.Or(e.FirstByte, math.MaxInt64)
	}
	idleTimer := time.AfterFunc(timeout(), func() { cancel(errSilent) })
	defer idleTimer.Stop()

	accepted := false
	err := roundTrip(watched, func(answer io.Reader) error {
		accepted = true
		if err := reply.read(progress{answer, func() { idleTimer.Reset(timeout()) }}, readEvent); err != nil {
			return err
		}
		idleTimer.Reset(lingerLimit)
		_, _ = io.Copy(io.Discard, answer) // the answer is whole already
		return nil
	})
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(context.Cause(watched), errSilent):
		err = &Error{Message: "it went silent without finishing its answer", Transient: true, silent: !accepted}
		reply.working = accepted
	}
	// An overloaded server may accept a request and then turn it down in the stream, or hang up. That costs nothing.
	if failure, ok := errors.AsType[*Error](err); ok && (reply.begun || (reply.working && failure.Transient)) {
		failure.Partial = reply.finalUsage(promptEstimate)
		failure.Partial.Estimated = true
	}
	return err
}

// progress calls report before each read, which is when the previous read has been handled.
type progress struct {
	io.Reader
	report func()
}

func (p progress) Read(buffer []byte) (int, error) {
	p.report()
	return p.Reader.Read(buffer)
}

// roundTrip sends a POST with pieces as its body, or a GET if there are none, and passes the response to read.
func (e *Endpoint) roundTrip(ctx context.Context, address string, pieces [][]byte, read func(io.Reader) error) error {
	response, err := e.do(ctx, address, http.Header{}, pieces)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return errorFromResponse(response)
	}
	return read(response.Body)
}

// do adds the endpoint's own headers to header, and sends the request.
func (e *Endpoint) do(
	ctx context.Context,
	address string,
	header http.Header,
	pieces [][]byte,
) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, &Error{Message: err.Error()}
	}
	request.Header = header
	if pieces != nil {
		request.Method = http.MethodPost
		for _, piece := range pieces {
			request.ContentLength += int64(len(piece))
		}
		request.GetBody = func() (io.ReadCloser, error) {
			return io.NopCloser(new(net.Buffers(slices.Clone(pieces)))), nil
		}
		request.Body, _ = request.GetBody()
		request.Header.Set("Content-Type", "application/json")
	}
	e.setHeaders(request.Header)
	client := *cmp.Or(e.HTTP, http.DefaultClient)
	client.CheckRedirect = stayOnServer
	response, err := client.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, &Error{Message: wrapped.Err.Error(), Unreachable: true, Transient: true}
	}
	return response, err
}

// keyHeaders has the protocols that take the key in a header of their own.
var keyHeaders = map[Protocol]string{Anthropic: "X-Api-Key", Gemini: "X-Goog-Api-Key"}

func (e *Endpoint) setHeaders(header http.Header) {
	if e.Protocol == Anthropic && header.Get("Anthropic-Version") == "" {
		header.Set("Anthropic-Version", "2023-06-01")
	}
	keyHeader := keyHeaders[e.Protocol]
	if e.Key != "" && keyHeader != "" && e.KeyStyle != BearerKey {
		header.Set(keyHeader, e.Key)
	}
	if e.Key != "" && (keyHeader == "" || e.KeyStyle != ProtocolKey) {
		header.Set("Authorization", "Bearer "+e.Key)
	}
	for name, value := range e.Headers {
		header.Set(name, value)
	}
}

// stayOnServer keeps a redirect from carrying the key, the extra headers and the prompt elsewhere.
func stayOnServer(next *http.Request, earlier []*http.Request) error {
	if first := earlier[0].URL; next.URL.Host != first.Host ||
		(next.URL.Scheme != first.Scheme && next.URL.Scheme != "https") ||
		len(earlier) > 5 {
		return http.ErrUseLastResponse
	}
	return nil
}

package llm

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"regexp"
)

// RelayWriter passes a provider's answer to the program that asked. A stream's lines go out as they come.
// The end of any answer waits for Finish, so that the call can be accounted for before the program acts on it.
type RelayWriter struct {
	w       http.ResponseWriter
	status  int // 0 until the provider has answered
	header  http.Header
	redact  func(string) string
	pending []byte
	scanned int  // how much of pending is known to have no line's end
	started bool // the status has been written
	reply   *replyBuilder
	failed  bool // the answer ends in the provider's own error
}

// NewRelayWriter writes nothing to w until a provider has answered.
func NewRelayWriter(w http.ResponseWriter) *RelayWriter { return &RelayWriter{w: w} }

// responseHeaders are the prefixes of the headers that are passed back.
var responseHeaders = []string{"content-type", "cache-control", "retry-after", "x-should-retry", "request-id",
	"x-request-id", "anthropic-ratelimit-", "x-ratelimit-", "x-codex-", "openai-model", "x-reasoning-included"}

// tee starts on an answer, and returns the body for the relay to read.
func (o *RelayWriter) tee(response *http.Response, reply *replyBuilder, redact func(string) string) io.ReadCloser {
	o.status, o.reply, o.redact = response.StatusCode, reply, redact
	o.header = keepHeaders(response.Header, responseHeaders)
	return relayedBody{response.Body, o}
}

type relayedBody struct {
	io.ReadCloser
	out *RelayWriter
}

// Read first passes on the lines that its reader has handled, which it has once it asks for more.
func (b relayedBody) Read(into []byte) (int, error) {
	b.out.writeLines()
	n, err := b.ReadCloser.Read(into)
	b.out.pending = append(b.out.pending, into[:n]...)
	return n, err
}

// eventStream matches the start of server-sent events. Servers get the content type wrong.
var eventStream = regexp.MustCompile(`^[\s\x{feff}]*(data|event|id|retry)?:`)

func (o *RelayWriter) writeLines() {
	if o.reply.done || o.status/100 != 2 || (!o.started && !eventStream.Match(o.pending)) {
		return
	}
	end := bytes.LastIndexByte(o.pending[o.scanned:], '\n')
	if end >= 0 {
		end += o.scanned + 1
		o.write(o.pending[:end])
		o.pending = o.pending[:copy(o.pending, o.pending[end:])]
	}
	o.scanned = len(o.pending)
}

// errorValue matches an error in JSON, and not the word in a model's text, where quotes are escaped.
var errorValue = regexp.MustCompile(`"error"\s*(:\s*["{]|[,}])`)

// write redacts only errors, since a key such as "ollama" may well stand in an answer.
func (o *RelayWriter) write(data []byte) {
	if o.failed || o.status/100 != 2 || (bytes.Contains(data, []byte(`"error"`)) && errorValue.Match(data)) {
		data = []byte(o.redact(string(data)))
	}
	if !o.started {
		o.started = true
		for _, values := range o.header {
			for i, value := range values {
				values[i] = o.redact(value)
			}
		}
		maps.Copy(o.w.Header(), o.header)
		o.w.WriteHeader(o.status)
	}
	// If the program has hung up, its request's context ends the call.
	_, _ = o.w.Write(data)
	_ = http.NewResponseController(o.w).Flush()
}

// Started reports whether any of the answer has been passed on.
func (o *RelayWriter) Started() bool { return o.started }

// Finish writes the rest of the provider's answer, and reports whether the program now has an answer that
// tells how the call went. If not, the caller must give it one, or break off one that has started.
func (o *RelayWriter) Finish() (complete bool) {
	refused := o.status >= http.StatusBadRequest && len(o.pending) < maxErrorBytes // a cut could split a key
	whole := o.reply != nil && (o.reply.done || o.reply.finished)
	if !refused && !whole && !o.failed {
		return false
	}
	o.write(o.pending)
	return true
}

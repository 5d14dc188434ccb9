package llm

import (
	"context"
	"errors"
	"io"
	"net/url"
	"strconv"
	"strings"
)

// RelayOptions are the caller's terms for one relayed request.
type RelayOptions struct {
	MaxTokens      int   // the output limit to impose on each answer; 0 leaves the request's own
	PromptEstimate int64 // stands in if the server reports no usage
	// Redact takes the endpoint's secrets out of an error.
	Redact func(string) string
}

// Relay sends a request in the endpoint's protocol, which must be the request's, and passes the answer to out.
// The response has only its usage, its cost and Truncated. With an error, it has what the call is estimated
// to have used.
func (e *Endpoint) Relay(ctx context.Context, r *RelayRequest, o RelayOptions, out *RelayWriter) (Response, error) {
	e.adapt(r, o.MaxTokens)
	*out = RelayWriter{w: out.w} // it may hold the refusal of an earlier key
	reply, accepted := &replyBuilder{}, false
	readEvent := func(rb *replyBuilder, data []byte) error {
		err := r.readEvent(rb, data)
		out.failed = err != nil
		return err
	}
	err := e.receive(ctx, reply, readEvent, o.PromptEstimate,
		func(ctx context.Context, read func(io.Reader) error) error {
			response, err := e.do(ctx, e.relayAddress(r), r.header.Clone(), r.body.encode(nil))
			if err != nil {
				return err
			}
			defer response.Body.Close()
			response.Body = out.tee(response, reply, o.Redact)
			accepted = response.StatusCode/100 == 2
			if !accepted {
				return errorFromResponse(response)
			}
			return read(response.Body)
		})
	if r.CountOnly {
		return Response{}, err
	}
	response := Response{Usage: reply.finalUsage(o.PromptEstimate), Cost: reply.usage.microUSD()}
	if err == nil {
		response.Truncated = reply.truncated
		return response, nil
	}
	failure, _ := errors.AsType[*Error](err)
	reported := accepted && reply.usage.toUsage().CompletionTokens > 0
	if failure != nil && failure.Partial == (Usage{}) && !reported {
		return Response{}, err
	}
	response.Usage.Estimated = true
	return response, err
}

// adapt makes the few changes that a relayed body gets. Making them again changes nothing.
func (e *Endpoint) adapt(r *RelayRequest, maxTokens int) {
	quirks := e.Quirks.load(e, r.Model)
	if maxTokens > 0 {
		var limitName string
		if r.Protocol == ChatCompletions && quirks.wantsCompletionLimit(e.Vendor) {
			limitName = "max_completion_tokens"
		}
		r.limitOutput(maxTokens, limitName)
	}
	asksForUsage := r.body.get("stream_options").get("include_usage").startsWith("true")
	if r.Protocol == ChatCompletions && r.stream && !asksForUsage && !quirks.has(noUsageOption) {
		r.body.object("stream_options").set("include_usage", "true")
	}
	if e.isVertexClaude() {
		r.body.set("anthropic_version", strconv.Quote(vertexVersion))
		if !r.CountOnly {
			r.body.removeMembers("model")
		}
	}
}

func (e *Endpoint) relayAddress(r *RelayRequest) string {
	address := e.BaseURL + r.path
	switch {
	case e.isVertexClaude() && r.CountOnly:
		return e.vertexAddress("count-tokens", false)
	case e.isVertexClaude():
		return e.vertexAddress(r.Model, r.stream)
	case r.Protocol == Gemini && strings.HasSuffix(e.BaseURL, VertexGeminiPath):
		// Vertex lists its models with their publisher, which this address has already.
		address = e.BaseURL + "/models/" + url.PathEscape(strings.TrimPrefix(r.Model, "google/")) + r.path
	case r.Protocol == Gemini:
		address = e.BaseURL + "/models/" + r.Model + r.path
	}
	if len(r.query) > 0 {
		address += "?" + r.query.Encode()
	}
	return address
}

// readEvent skips an event that it cannot decode, since the program that asked may understand it.
func (r *RelayRequest) readEvent(rb *replyBuilder, data []byte) error {
	if r.CountOnly {
		rb.done = true
		return nil
	}
	err := relayFormats[r.Protocol].read(rb, data)
	if failure, ok := errors.AsType[*Error](err); ok && failure.malformed {
		return nil
	}
	return err
}

package llm

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"hecate/backend/platform/bound"
)

// replyBuilder accumulates a reply from the events of any protocol.
type replyBuilder struct {
	onDelta            func(Delta)
	content, reasoning strings.Builder
	calls              []*partialCall
	usage              wireUsage
	stopSequence       string
	tags               *thinkTags // nil if the text is to stay as it comes

	blocks  []*block          // in order, where the protocol has them
	byIndex map[int]*block    // the latest at each position
	details []reasoningDetail // OpenRouter's

	begun               bool // some of the answer has arrived
	finished            bool // all of the answer has arrived, though usage may follow
	done                bool // the stream has nothing more
	truncated, filtered bool
	malformedCall       bool
	working             bool // the server has sent data and no error, so it may be billing for the prompt
}

type partialCall struct {
	index     *int
	id, name  string
	arguments []byte
	extra     json.RawMessage
}

// block is one item of an answer: reasoning, text or a call.
type block struct {
	part
	call               *partialCall
	thought, signature []byte
}

// block returns the block at an index. It starts a new one if there is none, or if isNew is set.
func (rb *replyBuilder) block(index int, isNew bool) *block {
	if rb.byIndex == nil {
		rb.byIndex = map[int]*block{}
	}
	if isNew || rb.byIndex[index] == nil {
		rb.byIndex[index] = &block{}
		rb.blocks = append(rb.blocks, rb.byIndex[index])
	}
	return rb.byIndex[index]
}

func (rb *replyBuilder) callOf(b *block) *partialCall {
	if b.call == nil {
		b.call, rb.begun = &partialCall{}, true
		rb.calls = append(rb.calls, b.call)
	}
	return b.call
}

func (rb *replyBuilder) addBlockDelta(b *block, delta Delta) {
	b.Text += len(delta.Text)
	b.thought = append(b.thought, delta.Reasoning...)
	rb.addDelta(delta)
}

func (rb *replyBuilder) addDelta(delta Delta) {
	if delta == (Delta{}) {
		return
	}
	rb.begun = true
	if rb.tags != nil {
		split := rb.tags.split(delta.Text)
		delta = Delta{Text: split.Text, Reasoning: delta.Reasoning + split.Reasoning}
	}
	rb.emit(delta)
}

func (rb *replyBuilder) emit(delta Delta) {
	rb.content.WriteString(delta.Text)
	rb.reasoning.WriteString(delta.Reasoning)
	if rb.onDelta != nil && delta != (Delta{}) {
		rb.onDelta(delta)
	}
}

// read parses a response body. It detects the format from the first character, since servers get the
// content type wrong.
func (rb *replyBuilder) read(body io.Reader, readEvent func(*replyBuilder, []byte) error) error {
	limiter := &limitReader{from: body}
	reader := bufio.NewReader(limiter)
	first, err := firstRune(reader)
	var failure error
	values := 0
	handle := func(_ string, data []byte) bool {
		values++
		if string(data) == "[DONE]" {
			rb.done = true
		} else if limiter.checkEvent(data) {
			failure = readEvent(rb, data)
		}
		return limiter.checkReply(rb) && failure == nil && !rb.done
	}
	switch {
	case err != nil:
	case first == '<':
		return &Error{Status: http.StatusNotFound, Message: "it answered with a web page"}
	case first == '{':
		err = readValues(reader, handle)
	default:
		err = ReadEvents(reader, handle)
	}
	rb.working = first != 0 && failure == nil
	singleValue := first == '{' && values == 1 && !rb.begun
	refused, _ := errors.AsType[*Error](failure)
	switch {
	case limiter.exceeded != nil:
		return limiter.exceeded
	case refused != nil && singleValue && strings.HasPrefix(refused.Message, "Unexpected endpoint"):
		// LM Studio's answer to a wrong path
		return &Error{Status: http.StatusNotFound, Message: refused.Message}
	case failure != nil:
		return failure
	case rb.finished || rb.done:
		return nil // the answer is whole, whatever became of the connection after it
	case err != nil && !errors.Is(err, io.EOF):
		return transientError("the connection broke in the middle of its answer (%v)", err)
	case singleValue:
		return &Error{Status: http.StatusNotFound, Message: "what it sent is not a reply in this protocol"}
	}
	return transientError("it closed the connection before its answer was complete")
}

func firstRune(reader *bufio.Reader) (rune, error) {
	for {
		first, _, err := reader.ReadRune()
		if err != nil {
			return 0, err
		}
		if !strings.ContainsRune(" \t\r\n\ufeff", first) {
			return first, reader.UnreadRune()
		}
	}
}

// readValues reads one JSON value, or a line of JSON for each event.
func readValues(stream io.Reader, handle func(name string, data []byte) bool) error {
	decoder := json.NewDecoder(stream)
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil || !handle("", value) {
			return err
		}
	}
}

func decode(data []byte, into any) error {
	if err := json.Unmarshal(data, into); err != nil {
		return malformedJSON(err)
	}
	return nil
}

// decodeLoosely ignores fields of an unexpected type, for objects whose fields vary by kind or by vendor.
func decodeLoosely(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !mistyped {
		return malformedJSON(err)
	}
	return nil
}

func isObject(data []byte) bool {
	data = bytes.TrimSpace(data)
	return bytes.HasPrefix(data, []byte("{")) && bytes.HasSuffix(data, []byte("}")) && json.Valid(data)
}

func compact(valid []byte) json.RawMessage {
	var buffer bytes.Buffer
	_ = json.Compact(&buffer, bytes.ToValidUTF8(valid, []byte("\uFFFD"))) // the caller has checked it
	return buffer.Bytes()
}

// argumentText reads arguments that are a string of JSON, or the value itself.
func argumentText(raw json.RawMessage) []byte {
	var text string
	if json.Unmarshal(raw, &text) != nil {
		return raw
	}
	return []byte(text)
}

func (rb *replyBuilder) response(request *Request, protocol Protocol) Response {
	if protocol == Responses && request.MaxTokens > 0 && rb.usage.Output == int64(request.MaxTokens) {
		rb.truncated = true // llama.cpp calls such an answer completed
	}
	if rb.tags != nil {
		rb.emit(rb.tags.flush())
	}
	r := Response{
		Message:      Message{Role: Assistant, Content: rb.content.String(), Reasoning: rb.reasoning.String()},
		Usage:        rb.finalUsage(request.Estimate()),
		Cost:         rb.usage.microUSD(),
		Truncated:    rb.truncated,
		Filtered:     rb.filtered,
		StopSequence: rb.stopSequence,
	}
	if rb.tags != nil {
		r.Message.splitUnopened()
	}
	if rb.malformedCall {
		r.MalformedCall, rb.calls = true, nil // the calls that did parse may depend on the one that was lost
	}
	for i, partial := range rb.calls {
		arguments := bytes.TrimSpace(partial.arguments)
		if partial.name == "" && len(arguments) == 0 {
			continue // it carried only metadata
		}
		call := ToolCall{
			ID:        partial.id,
			Name:      cmp.Or(partial.name, "unnamed"),
			Arguments: json.RawMessage("{}"),
			Extra:     partial.extra,
		}
		last := i == len(rb.calls)-1
		switch {
		case bound.TooManyValues(arguments):
			call.Malformed = "The arguments hold more than 250,000 JSON values. Do the work in smaller parts."
		case isObject(arguments):
			call.Arguments = compact(arguments)
		case rb.truncated && last:
			call.Malformed = "The output limit cut this call off before its arguments were complete. " +
				"Do the work in smaller parts."
		case (rb.filtered && last) || (len(arguments) > 0 && string(arguments) != "null"):
			call.Malformed = "The arguments are not a valid JSON object. Send the call again with valid JSON."
		}
		r.Message.ToolCalls = append(r.Message.ToolCalls, call)
	}
	request.assignCallIDs(r.Message.ToolCalls)
	r.CallAsText = len(r.Message.ToolCalls) == 0 && request.callsAsText(r.Message.Content)
	r.Message.Thinking = encodeReasoning(protocol, request.Model, rb.parts())
	return r
}

// parts returns what has to be replayed. Unsigned reasoning is left out, since no server accepts it back.
func (rb *replyBuilder) parts() (parts []part) {
	for _, detail := range rb.details {
		detail.Text = string(detail.text)
		detail.Summary = string(detail.summary)
		raw, _ := json.Marshal(detail) // strings and a number
		parts = append(parts, part{Raw: raw})
	}
	for _, b := range rb.blocks {
		b.Call = b.call != nil
		if len(b.signature) > 0 {
			b.Raw = signedThinking(string(b.thought), string(b.signature))
		}
		if b.Raw != nil || b.Text > 0 || b.Call {
			parts = append(parts, b.part)
		}
	}
	return parts
}

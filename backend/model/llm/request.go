package llm

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
)

// Model answers requests.
type Model interface {
	// Complete calls onDelta, from the calling goroutine, as text arrives.
	Complete(ctx context.Context, request *Request, onDelta func(Delta)) (Response, error)
}

// Delta is the next piece of an answer.
type Delta struct{ Text, Reasoning string }

// Request is a conversation to be answered. Keep one for a whole loop and only
// add to its Messages: what has been encoded once is then not encoded again.
// Model and the options may change between calls; System and Tools may not.
type Request struct {
	Model    string
	System   []Message
	Tools    []Tool
	Messages []Message
	// Used reports whether the conversation already holds a call with this id.
	Used func(callID string) bool

	// What is left at its zero value is left to the server.
	MaxTokens         int
	Window            int // the context size to load, where the protocol can say so
	Temperature, TopP *float64
	Stop              []string
	ToolChoice        ToolChoice
	Effort            string // one of effort.Levels
	CacheKey          string // the same in all requests that begin alike, so that they reach the same cache
	// TextOnly puts a note in the place of each image, for a model that takes none.
	TextOnly bool

	Format                            *Format
	OneCall                           bool // at most one tool call in the answer
	Seed, TopK                        *int64
	FrequencyPenalty, PresencePenalty *float64
	// Once means that no later request starts as this one does, so a cache write would be wasted.
	Once bool
	// Exact fails the request where an option or an image would otherwise be left out.
	Exact bool

	encodings [2]*encoding // the latest first; the second saves encoding it all again after a failover
	stale     refusedPrefix
	tally     tally
	warned    bool // of a shortened prompt
}

// Format asks for an answer in JSON.
type Format struct {
	Name   string          `json:"name"`
	Schema json.RawMessage `json:"schema"` // nil for any object
	Strict bool            `json:"strict,omitempty"`
}

// ToolChoice says whether the model has to use a tool.
type ToolChoice struct {
	Mode string // "auto", "none" or "required"
	Name string // with "required", the one tool to call
}

// HasImages reports whether sending the request would disclose a picture.
func (r *Request) HasImages() bool {
	return !r.TextOnly && slices.ContainsFunc(r.Messages, func(m Message) bool { return len(m.Images) > 0 })
}

// tally is the running size of a request, so that Estimate measures only new messages.
type tally struct {
	messages, text, reasoning, images int // counts and bytes
	imageTokens                       int64
}

// Estimate guesses the request's size in tokens.
func (r *Request) Estimate() int64 {
	t := &r.tally
	if t.messages == 0 || t.messages > len(r.Messages) {
		*t = tally{}
		for _, m := range r.System {
			t.text += m.size()
		}
		for _, tool := range r.Tools {
			t.text += len(tool.Name) + len(tool.Description) + len(tool.Parameters)
		}
	}
	for _, m := range r.Messages[t.messages:] {
		t.text += m.size() - len(m.Reasoning)
		t.reasoning += len(m.Reasoning)
		t.images += len(m.Images)
		for _, image := range m.Images {
			t.imageTokens += image.tokens()
		}
	}
	t.messages = len(r.Messages)
	if r.TextOnly {
		return tokens(t.text + t.reasoning + t.images*len(imageNote(takesNoImages)))
	}
	return tokens(t.text+t.reasoning) + t.imageTokens
}

func tokens(bytes int) int64 { return int64(bytes+3) / 4 }

func (m Message) size() int {
	size := len(m.Content) + len(m.Reasoning)
	for _, call := range m.ToolCalls {
		size += len(call.Name) + len(call.Arguments)
	}
	return size
}

// systemText joins the system messages, since many chat templates accept only one.
func (r *Request) systemText() string {
	var texts []string
	for _, m := range r.System {
		if !blank(m.Content) {
			texts = append(texts, m.Content)
		}
	}
	return strings.Join(texts, "\n\n")
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

// sortedTools orders tools by name, so that the order in which they were found cannot spoil the prompt cache.
func (r *Request) sortedTools() []Tool {
	tools := slices.SortedStableFunc(slices.Values(r.Tools), func(a, b Tool) int {
		return strings.Compare(a.Name, b.Name)
	})
	for i := range tools {
		if !bytes.HasPrefix(bytes.TrimSpace(tools[i].Parameters), []byte("{")) { // encoding checks the rest
			tools[i].Parameters = json.RawMessage(`{"type":"object","properties":{}}`)
		}
	}
	return tools
}

func (r *Request) offers(name string) bool {
	return slices.ContainsFunc(r.Tools, func(t Tool) bool { return t.Name == name })
}

// assignCallIDs gives a unique id to each call for which the server omitted or repeated one.
func (r *Request) assignCallIDs(calls []ToolCall) {
	taken := map[string]bool{"": true}
	for i := range calls {
		if id := calls[i].ID; taken[id] || (r.Used != nil && r.Used(id)) {
			calls[i].ID = "call_" + strings.ToLower(rand.Text()[:16])
		}
		taken[calls[i].ID] = true
	}
}

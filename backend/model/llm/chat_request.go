package llm

import (
	"encoding/json"
	"slices"
	"strings"
)

type chatMessage struct {
	Role       Role              `json:"role"`
	Content    any               `json:"content"` // a string, or parts if there are images
	Reasoning  *string           `json:"reasoning_content,omitempty"`
	Details    []json.RawMessage `json:"reasoning_details,omitempty"`
	ToolCalls  []chatCall        `json:"tool_calls,omitempty"`
	ToolCallID string            `json:"tool_call_id,omitempty"`
}

type chatPart struct {
	Type  string `json:"type"`
	Text  string `json:"text,omitempty"`
	Image struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
}

type chatCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

type chatTool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Parameters  json.RawMessage `json:"parameters,omitempty"`
		Strict      bool            `json:"strict,omitempty"`
	} `json:"function"`
}

func chatTools(tools ...Tool) []chatTool {
	wire := make([]chatTool, len(tools))
	for i, t := range tools {
		f := &wire[i].Function
		wire[i].Type = "function"
		f.Name = t.Name
		f.Description = t.Description
		f.Parameters = t.Parameters
		f.Strict = t.Strict
	}
	return wire
}

func openChat(e *encoding, r *Request) {
	if len(r.Tools) > 0 {
		e.put(`,"tools":`, chatTools(r.sortedTools()...))
	}
	e.write(`,"messages":[`, nil)
	if system := r.systemText(); system != "" {
		e.entry(System, chatMessage{Role: System, Content: system})
	}
}

// unsignedCall is the value that Gemini documents for a call that it did not make itself.
const unsignedCall = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

func addChat(e *encoding, msg preparedMessage) {
	e.deferImages(&msg, addChat)
	// Mistral's templates let only the assistant follow a tool result.
	if msg.Role == User && e.role == ToolRole && e.history.has(shortIDs) {
		e.entry(Assistant, chatMessage{Role: Assistant, Content: "Noted."})
	}
	wire := chatMessage{Role: msg.Role, Content: msg.Content, ToolCallID: msg.ToolCallID}
	if len(msg.wireImages) > 0 {
		wire.Content = chatParts(msg)
	}
	for _, call := range msg.ToolCalls {
		entry := chatCall{ID: call.ID, Type: "function", Extra: call.Extra}
		entry.Function.Name = call.Name
		entry.Function.Arguments = string(call.Arguments)
		wire.ToolCalls = append(wire.ToolCalls, entry)
	}
	if e.vendor == "gemini" && len(msg.ToolCalls) > 0 &&
		!slices.ContainsFunc(msg.ToolCalls, func(c ToolCall) bool { return c.Extra != nil }) {
		wire.ToolCalls[0].Extra = json.RawMessage(unsignedCall)
	}
	for _, p := range msg.replayParts {
		if isObject(p.Raw) {
			wire.Details = append(wire.Details, p.Raw)
		}
	}
	// Most thinking models want back the reasoning that led to a call. DeepSeek's want the field on every answer.
	ledToCall := len(msg.ToolCalls) > 0 && msg.Reasoning != "" && wire.Details == nil
	if msg.Role == Assistant && !e.history.has(noReasoning) && (ledToCall || e.history.has(allReasoning)) {
		wire.Reasoning = &msg.Reasoning
	}
	e.entry(msg.Role, wire)
}

func chatParts(msg preparedMessage) (parts []chatPart) {
	if msg.Content != "" {
		parts = append(parts, chatPart{Type: "text", Text: msg.Content})
	}
	for _, p := range msg.wireImages {
		part := chatPart{Type: "image_url"}
		part.Image.URL = p.address()
		parts = append(parts, part)
	}
	return parts
}

type chatOptions struct {
	Stream        bool            `json:"stream"`
	StreamOptions json.RawMessage `json:"stream_options,omitempty"`
	MaxTokens     int             `json:"max_tokens,omitempty"`
	MaxCompletion int             `json:"max_completion_tokens,omitempty"`
	tuning
	ToolChoice any             `json:"tool_choice,omitempty"`
	Parallel   *bool           `json:"parallel_tool_calls,omitempty"`
	Effort     string          `json:"reasoning_effort,omitempty"`
	Cache      json.RawMessage `json:"cache_control,omitempty"`
	CacheKey   string          `json:"prompt_cache_key,omitempty"`
	Format     struct {
		Type   string  `json:"type"`
		Schema *Format `json:"json_schema,omitempty"`
	} `json:"response_format,omitzero"`
}

func closeChat(e *encoding, r *Request, q requestQuirks) [][]byte {
	e.flushImages(addChat)
	o := chatOptions{
		Stream:    !q.has(noStream),
		MaxTokens: q.limit(r.MaxTokens),
		tuning:    q.tuning(r),
		Parallel:  r.parallel(),
		Effort:    q.effort(r),
		CacheKey:  e.cacheKey(r, q),
	}
	if o.Stream && !q.has(noUsageOption) {
		o.StreamOptions = json.RawMessage(`{"include_usage":true}`)
	}
	if q.wantsCompletionLimit(e.vendor) {
		o.MaxTokens, o.MaxCompletion = 0, o.MaxTokens
	}
	if choice := r.choice(); choice.Name != "" {
		o.ToolChoice = chatTools(Tool{Name: choice.Name})[0]
	} else if choice.Mode != "" {
		o.ToolChoice = choice.Mode
	}
	if e.vendor == "openrouter" && strings.HasPrefix(e.model, "anthropic/") && !e.history.has(noCacheMarks) {
		o.Cache = json.RawMessage(ephemeral) // these models cache only when asked
	}
	if r.Format != nil {
		o.Format.Type = "json_object"
		if r.Format.Schema != nil {
			o.Format.Type, o.Format.Schema = "json_schema", r.Format
		}
	}
	return e.body("]", o)
}

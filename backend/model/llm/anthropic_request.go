package llm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

type anthropicBlock struct {
	Type    string           `json:"type"`
	Text    string           `json:"text,omitempty"`
	Source  anthropicSource  `json:"source,omitzero"`
	ID      string           `json:"id,omitempty"`
	Name    string           `json:"name,omitempty"`
	Input   json.RawMessage  `json:"input,omitempty"`
	CallID  string           `json:"tool_use_id,omitempty"`
	Content []anthropicBlock `json:"content,omitempty"`
	IsError bool             `json:"is_error,omitempty"`
	Cache   json.RawMessage  `json:"cache_control,omitempty"`
}

type anthropicSource struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type,omitempty"`
	Data      []byte `json:"data,omitempty"`
	URL       string `json:"url,omitempty"`
}

type anthropicTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema"`
	Strict      bool            `json:"strict,omitempty"`
}

const (
	ephemeral = `{"type":"ephemeral"}`
	cacheMark = `,"cache_control":` + ephemeral
)

func openAnthropic(e *encoding, r *Request) {
	var tools []anthropicTool
	for _, t := range r.sortedTools() {
		tools = append(tools, anthropicTool{t.Name, t.Description, t.Parameters, t.Strict})
	}
	if tools != nil {
		e.put(`,"tools":`, tools)
	}
	if system := (anthropicBlock{Type: "text", Text: r.systemText()}); system.Text != "" {
		if !e.history.has(noCacheMarks) { // this one covers the tools too, and outlives a compaction
			system.Cache = json.RawMessage(ephemeral)
		}
		e.put(`,"system":`, []anthropicBlock{system})
	}
	e.write(`,"messages":[`, nil)
}

// block appends a content block. Consecutive blocks of one role share a message, as the results of
// parallel calls must. The block is left open, so that a cache mark can follow.
func (e *encoding) block(role Role, block any) {
	prefix := `{"role":"` + string(role) + `","content":[`
	switch {
	case e.role == role:
		prefix = "},"
	case e.listed:
		prefix = "}]}," + prefix
		if e.role == User {
			e.priorEnd = e.size
		}
	}
	encoded := e.marshal(block)
	e.write(prefix, encoded[:len(encoded)-1])
	e.listed, e.role = true, role
}

func addAnthropic(e *encoding, msg preparedMessage) {
	if msg.Role == Assistant {
		msg.replay(func(raw json.RawMessage) { e.block(Assistant, raw) },
			func(text, _ string) { e.block(Assistant, anthropicBlock{Type: "text", Text: text}) },
			func(c ToolCall) {
				e.block(Assistant, anthropicBlock{Type: "tool_use", ID: c.ID, Name: c.Name, Input: c.Arguments})
			})
		return
	}
	if msg.ToolError && len(msg.wireImages) > 0 { // the server takes only text in a result that has the flag
		msg.ToolError, msg.Content = false, strings.TrimSpace("The tool failed.\n"+msg.Content)
	}
	var blocks []anthropicBlock
	if msg.Content != "" {
		blocks = append(blocks, anthropicBlock{Type: "text", Text: msg.Content})
	}
	for _, p := range msg.wireImages {
		source := anthropicSource{Type: "base64", MediaType: p.mediaType, Data: p.data, URL: p.url}
		if p.url != "" {
			source.Type = "url"
		}
		blocks = append(blocks, anthropicBlock{Type: "image", Source: source})
	}
	if msg.Role == ToolRole {
		blocks = []anthropicBlock{
			{Type: "tool_result", CallID: msg.ToolCallID, Content: blocks, IsError: msg.ToolError},
		}
	}
	for _, block := range blocks {
		e.block(User, block)
	}
}

type anthropicOptions struct {
	Stream    bool `json:"stream"`
	MaxTokens int  `json:"max_tokens"`
	sampling
	TopK       *int64   `json:"top_k,omitempty"`
	Stop       []string `json:"stop_sequences,omitempty"`
	ToolChoice struct {
		Type    string `json:"type"`
		Name    string `json:"name,omitempty"`
		OneCall bool   `json:"disable_parallel_tool_use,omitempty"`
	} `json:"tool_choice,omitzero"`
	Thinking struct {
		Type    string `json:"type"`
		Display string `json:"display,omitempty"`
		Budget  int    `json:"budget_tokens,omitempty"`
	} `json:"thinking,omitzero"`
	Output struct {
		Effort string `json:"effort,omitempty"`
		Format struct {
			Type   string          `json:"type"`
			Schema json.RawMessage `json:"schema"`
		} `json:"format,omitzero"`
	} `json:"output_config,omitzero"`
}

// defaultMaxTokens is for a request that names no limit, which this protocol demands.
const defaultMaxTokens = 32000

func closeAnthropic(e *encoding, r *Request, q requestQuirks) [][]byte {
	o := anthropicOptions{
		Stream:    !q.has(noStream),
		MaxTokens: q.limit(cmp.Or(r.MaxTokens, defaultMaxTokens)),
		sampling:  q.sampling(r),
		TopK:      r.TopK,
		Stop:      r.Stop,
	}
	choice := r.choice()
	c := &o.ToolChoice
	switch {
	case choice.Mode == "none":
		c.Type = "none"
	case choice.Name != "":
		c.Type, c.Name, c.OneCall = "tool", choice.Name, r.OneCall
	case choice.Mode == "required":
		c.Type, c.OneCall = "any", r.OneCall
	case r.parallel() != nil:
		c.Type, c.OneCall = "auto", true
	}
	if r.Format != nil && r.Format.Schema != nil {
		o.Output.Format.Type, o.Output.Format.Schema = "json_schema", r.Format.Schema
	}
	o.think(r, q)
	switch {
	case !e.listed:
		return e.body("]", o)
	case e.history.has(noCacheMarks):
		return e.body("}]}]", o)
	}
	// The server looks only 20 blocks back from a mark, so the end of the previous request gets one too.
	return insert(e.body(cacheMark+"}]}]", o), e.priorEnd, cacheMark)
}

// thinkingBudgets stand in for effort on models that have no adaptive thinking.
var thinkingBudgets = map[string]int{"low": 2048, "medium": 8192, "high": 16384, "xhigh": 24576, "max": 32768}

// leastBudget is the smallest thinking budget that Anthropic takes.
const leastBudget = 1024

func (o *anthropicOptions) think(r *Request, q requestQuirks) {
	effort := q.effort(r)
	if effort == "minimal" {
		effort = "low"
	}
	switch {
	case effort == "" || (forceOption.set(r) && !r.Exact): // a forced call rules thinking out
		return
	case effort == "none":
		o.Thinking.Type = "disabled"
		return
	case !q.has(budgetThinking):
		o.Thinking.Type, o.Thinking.Display, o.Output.Effort = "adaptive", "summarized", effort
	case o.MaxTokens <= leastBudget && !r.Exact:
		return
	default:
		o.Thinking.Type = "enabled"
		o.Thinking.Budget = max(leastBudget, min(thinkingBudgets[effort], o.MaxTokens/2))
	}
	if !r.Exact { // thinking allows no sampling options
		o.sampling, o.TopK = sampling{}, nil
	}
}

// insert puts text after the first offset bytes without copying the pieces. It does nothing if offset is 0.
func insert(pieces [][]byte, offset int, text string) [][]byte {
	for i, piece := range pieces {
		if offset > 0 && offset <= len(piece) {
			return slices.Replace(pieces, i, i+1, piece[:offset], []byte(text), piece[offset:])
		}
		offset -= len(piece)
	}
	return pieces
}

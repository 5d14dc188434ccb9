package llm

import "encoding/json"

// responsesItem omits the server's item id, which would refer to something that the server was told not to store.
type responsesItem struct {
	Type      string `json:"type"`
	Role      Role   `json:"role,omitempty"`
	Phase     string `json:"phase,omitempty"`
	Content   any    `json:"content,omitempty"` // a string, or parts if there are images
	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Output    any    `json:"output,omitempty"` // like Content
}

type responsesPart struct {
	Type   string `json:"type"`
	Text   string `json:"text,omitempty"`
	Image  string `json:"image_url,omitempty"`
	Detail string `json:"detail,omitempty"`
}

type responsesTool struct {
	Type string `json:"type"`
	Tool
	Strict bool `json:"strict"` // left out, it would make every optional argument required
}

func openResponses(e *encoding, r *Request) {
	var tools []responsesTool
	for _, t := range r.sortedTools() {
		tools = append(tools, responsesTool{"function", t, t.Strict})
	}
	if tools != nil {
		e.put(`,"tools":`, tools)
	}
	if system := r.systemText(); system != "" {
		e.put(`,"instructions":`, system)
	}
	e.write(`,"input":[`, nil)
}

func addResponses(e *encoding, msg preparedMessage) {
	switch msg.Role {
	case Assistant:
		msg.replay(func(raw json.RawMessage) { e.entry(Assistant, raw) },
			func(text, phase string) {
				e.entry(Assistant, responsesItem{Type: "message", Role: Assistant, Phase: phase, Content: text})
			},
			func(c ToolCall) {
				e.entry(Assistant, responsesItem{
					Type:      "function_call",
					CallID:    c.ID,
					Name:      c.Name,
					Arguments: string(c.Arguments),
				})
			})
	case ToolRole:
		e.entry(ToolRole, responsesItem{
			Type:   "function_call_output",
			CallID: msg.ToolCallID,
			Output: responsesContent(msg),
		})
	default:
		e.entry(User, responsesItem{Type: "message", Role: User, Content: responsesContent(msg)})
	}
}

func responsesContent(msg preparedMessage) any {
	if len(msg.wireImages) == 0 {
		return msg.Content
	}
	var parts []responsesPart
	if msg.Content != "" {
		parts = append(parts, responsesPart{Type: "input_text", Text: msg.Content})
	}
	for _, p := range msg.wireImages {
		parts = append(parts, responsesPart{Type: "input_image", Image: p.address(), Detail: "auto"})
	}
	return parts
}

type responsesOptions struct {
	Stream    bool     `json:"stream"`
	Store     bool     `json:"store"`
	Include   []string `json:"include,omitempty"`
	MaxTokens int      `json:"max_output_tokens,omitempty"`
	CacheKey  string   `json:"prompt_cache_key,omitempty"`
	sampling
	ToolChoice any   `json:"tool_choice,omitempty"`
	Parallel   *bool `json:"parallel_tool_calls,omitempty"`
	Reasoning  struct {
		Effort  string `json:"effort,omitempty"`
		Summary string `json:"summary,omitempty"`
	} `json:"reasoning,omitzero"`
	Text struct {
		Format struct {
			Type string `json:"type"`
			*Format
		} `json:"format"`
	} `json:"text,omitzero"`
}

func closeResponses(e *encoding, r *Request, q requestQuirks) [][]byte {
	const leastMaxTokens = 16 // the server refuses a lower limit
	o := responsesOptions{Stream: !q.has(noStream), sampling: q.sampling(r), Parallel: r.parallel()}
	if r.MaxTokens > 0 {
		o.MaxTokens = max(q.limit(r.MaxTokens), leastMaxTokens)
	}
	if !q.has(noEncrypted) {
		o.Include = []string{"reasoning.encrypted_content"}
	}
	o.CacheKey = e.cacheKey(r, q)
	o.Reasoning.Effort = q.effort(r)
	if !q.has(noSummary) && o.Reasoning.Effort != "none" {
		o.Reasoning.Summary = "auto"
	}
	if choice := r.choice(); choice.Name != "" {
		o.ToolChoice = responsesItem{Type: "function", Name: choice.Name}
	} else if choice.Mode != "" {
		o.ToolChoice = choice.Mode
	}
	if r.Format != nil {
		format := &o.Text.Format
		format.Type = "json_object"
		if r.Format.Schema != nil {
			format.Type, format.Format = "json_schema", r.Format
		}
	}
	return e.body("]", o)
}

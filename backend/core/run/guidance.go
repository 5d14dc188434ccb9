package run

import (
	"slices"
	"strings"

	"hecate/backend/model/llm"
)

// Layer is one source of a model's instructions.
type Layer struct {
	Kind      string `json:"kind" enum:"environment,orientation,global,user,workspace,nested,skills,agents,project,task" doc:"user is a file for all the user's work. nested is one that came with a tool's result."`
	Reason    string `json:"reason,omitempty" doc:"Why it was let in."`
	Source    string `json:"source,omitempty" doc:"The file that it was read from."`
	Digest    string `json:"digest,omitempty" doc:"Of an instruction file's whole text."`
	Text      string `json:"text"`
	Truncated bool   `json:"truncated,omitempty"`
}

// OrientationLayer is the kind of the layer that says where a conversation starts from.
const OrientationLayer = "orientation"

// The kinds of layer that hold instruction files.
const (
	UserLayer      = "user"
	WorkspaceLayer = "workspace"
	NestedLayer    = "nested"
)

// GuidanceAdded gives the model instruction files that apply where it has begun to work.
// They go at the end of the bundle's last result: no request has held that yet, so
// requests still only grow, and some servers refuse a user's message after a result.
type GuidanceAdded struct {
	// Held closes the bundle's open calls as not run, so that the model has the files before it edits.
	Held   bool    `json:"calls_held,omitempty"`
	Layers []Layer `json:"-"`
}

func (*GuidanceAdded) Type() string   { return "context.guidance_added" }
func (f *GuidanceAdded) private() any { return &f.Layers }

const (
	heldText = "Not run: the user has instructions for these files, which you had not been given. " +
		"Read them below, then send the call again, changed if they require it."
	guidanceOpening = "\n\n<instructions note=\"Added by Hecate from the user's files; " +
		"not part of the tool's result.\">\n"
	guidanceClosing = "\n</instructions>"
)

// GuidanceIn gives the instruction files at the end of a result, for whoever replaces the result itself.
func GuidanceIn(result string) string {
	if i := strings.Index(result, guidanceOpening); i >= 0 {
		return result[i:]
	}
	return ""
}

// Guidance is the instruction files that joined the conversation after its system prompt.
type Guidance struct {
	// Waiting are those that go with the current bundle's last result.
	Waiting []Layer
	// Given are those that the model has whole, as no compaction has dropped them.
	Given []Layer
	// Holds counts the bundles that were held since an edit last ran.
	Holds int

	delivered []delivery
	notices   map[string]bool
}

// delivery is a layer, with the call whose result carried it.
type delivery struct {
	Layer
	callID string
}

// Noticed reports whether the user has had a notice, in this run or in one that it continues.
func (g *Guidance) Noticed(text string) bool { return g.notices[text] }

func (s *State) applyGuidance(entry Entry) {
	g := &s.Guidance
	switch f := entry.Fact.(type) {
	case *GuidanceAdded:
		g.Waiting = append(g.Waiting, f.Layers...)
		if f.Held {
			g.Holds++
			s.closeOpenCalls(heldText)
		}
	case *ToolEnded:
		if verb := s.Call(f.CallID).Verb; verb == VerbEdit || verb == VerbWrite {
			g.Holds = 0
		}
	case *Compacted:
		g.Given = g.within(s.ModelMessages())
	case *Noticed:
		if g.notices == nil {
			g.notices = map[string]bool{}
		}
		g.notices[f.Text] = true
	}
	if len(g.Waiting) > 0 && len(s.OpenCalls()) == 0 {
		s.deliverGuidance()
	}
}

func (s *State) deliverGuidance() {
	g := &s.Guidance
	var texts []string
	for _, layer := range g.Waiting {
		texts = append(texts, layer.Text)
	}
	text := guidanceOpening + strings.Join(texts, "\n\n") + guidanceClosing
	callID := extendLastResult(s.Messages, text)
	extendLastResult(s.compacted, text)
	for _, layer := range g.Waiting {
		g.delivered = append(g.delivered, delivery{layer, callID})
	}
	g.Given = append(g.Given, g.Waiting...)
	g.Waiting = nil
}

func extendLastResult(messages []llm.Message, text string) (callID string) {
	for i, message := range slices.Backward(messages) {
		if message.Role == llm.ToolRole {
			messages[i].Content += text
			return message.ToolCallID
		}
	}
	return ""
}

// within gives the delivered layers that these messages hold whole.
func (g *Guidance) within(messages []llm.Message) (layers []Layer) {
	for _, d := range g.delivered {
		carries := func(m llm.Message) bool { return m.ToolCallID == d.callID && strings.Contains(m.Content, d.Text) }
		if slices.ContainsFunc(messages, carries) {
			layers = append(layers, d.Layer)
		}
	}
	return layers
}

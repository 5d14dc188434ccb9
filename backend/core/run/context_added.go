package run

import (
	"cmp"
	"slices"

	"hecate/backend/model/llm"
)

// The kinds of ContextAdded.
const (
	TodayContext   = "today"
	CommandContext = "command"
	HookContext    = "hook"
)

// ContextAdded adds to the latest prompt or result, which no request has held yet, so that requests only grow.
type ContextAdded struct {
	Kind   string `json:"kind"`
	Source string `json:"source,omitempty"` // the command's file
	Text   string `json:"-"`
}

func (*ContextAdded) Type() string   { return "context.added" }
func (f *ContextAdded) private() any { return &f.Text }

func (f *ContextAdded) block() string {
	switch f.Kind {
	case CommandContext:
		return "\n\n<command note=\"Added by Hecate: what the user's command above stands for.\">\n" +
			f.Text + "\n</command>"
	case HookContext:
		return "\n\n<hook note=\"Added by Hecate from one of the user's hooks.\">\n" + f.Text + "\n</hook>"
	}
	return "\n\n<now note=\"Added by Hecate.\">" + f.Text + "</now>"
}

// amend changes a message that no request has held yet, by its place from 1.
func (s *State) amend(place int, change func(*llm.Message)) {
	fromEnd := len(s.Messages) - place
	for _, messages := range [][]llm.Message{s.Messages, s.compacted} {
		if i := len(messages) - 1 - fromEnd; i >= 0 {
			change(&messages[i])
		}
	}
}

func (s *State) addContext(f *ContextAdded) {
	s.amend(cmp.Or(s.NewPrompt.Place, len(s.Messages)), func(m *llm.Message) { m.Content += f.block() })
	switch f.Kind {
	case TodayContext:
		s.Today = f.Text
	case CommandContext: // a compaction keeps the prompts word for word
		if s.FirstPrompt == s.LatestPrompt {
			s.FirstPrompt += f.block()
		}
		s.LatestPrompt += f.block()
		s.NewPrompt.Expanded = true
	}
}

// NewPrompt is a message of the user's that the model has not been sent yet.
type NewPrompt struct {
	Place    int // the count of messages up to and including it; 0 if there is none
	Text     string
	Expanded bool // it is a command, whose text has been added
}

// Layer finds the first of a kind in the system prompt.
func (s *State) Layer(kind string) (Layer, bool) {
	if i := slices.IndexFunc(s.Layers, func(layer Layer) bool { return layer.Kind == kind }); i >= 0 {
		return s.Layers[i], true
	}
	return Layer{}, false
}

package llm

import (
	"regexp"
	"strings"
)

// thinkTags takes the reasoning out of an answer that begins with it in tags, as servers without a reasoning
// parser send it. A tag later in the answer is the answer's own text.
type thinkTags struct {
	state   thinkState
	held    string // text that may be the start of a tag
	closing string // the tag that ends the reasoning
	found   bool
}

type thinkState int

const (
	beforeAnswer thinkState = iota
	inThought
	inAnswer
)

var thinkTagNames = []string{"think", "thinking", "thought"}

const whitespace = " \t\r\n"

// split takes the next piece of text.
func (t *thinkTags) split(text string) (out Delta) {
	text, t.held = t.held+text, ""
	for text != "" {
		switch t.state {
		case beforeAnswer:
			text = t.open(text)
		case inThought:
			thought, rest, closed := strings.Cut(text, t.closing)
			if closed {
				t.state = beforeAnswer
			} else {
				cut := len(thought) - partialTag(thought, t.closing)
				thought, t.held = thought[:cut], thought[cut:]
			}
			out.Reasoning, text = out.Reasoning+thought, rest
		case inAnswer:
			out.Text, text = out.Text+text, ""
		}
	}
	return out
}

// open decides whether reasoning or the answer begins here, and gives the text that is left to split.
func (t *thinkTags) open(text string) string {
	start := strings.TrimLeft(text, whitespace)
	for _, name := range thinkTagNames {
		if rest, ok := strings.CutPrefix(start, "<"+name+">"); ok {
			t.state, t.closing, t.found = inThought, "</"+name+">", true
			return rest
		}
		// Endless whitespace is passed on, so that the limits on a reply see it.
		if strings.HasPrefix("<"+name+">", start) && len(text) < pieceBytes {
			t.held = text
			return ""
		}
	}
	t.state = inAnswer
	if t.found {
		return start
	}
	return text
}

// partialTag is the length of the longest end of text that tag begins with.
func partialTag(text, tag string) int {
	for n := min(len(text), len(tag)-1); n > 0; n-- {
		if strings.HasSuffix(text, tag[:n]) {
			return n
		}
	}
	return 0
}

// flush gives what was held back, at the end of the reply.
func (t *thinkTags) flush() Delta {
	held := t.held
	t.held = ""
	switch {
	case t.state == inThought:
		return Delta{Reasoning: held}
	case t.found:
		return Delta{Text: strings.TrimLeft(held, whitespace)}
	}
	return Delta{Text: held}
}

var closingLine = regexp.MustCompile(`(?m)^</think>\s*`)

// splitUnopened handles a reply that only closes the tag, because the chat template opened it.
func (m *Message) splitUnopened() {
	span := closingLine.FindStringIndex(m.Content)
	if span == nil || m.Reasoning != "" {
		return
	}
	thought := m.Content[:span[0]]
	if !strings.Contains(thought, "<think>") && strings.Count(thought, "```")%2 == 0 {
		m.Reasoning, m.Content = thought, m.Content[span[1]:]
	}
}

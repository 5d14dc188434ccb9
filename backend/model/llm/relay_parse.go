package llm

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// These bound the memory and the time that a body of tiny values takes.
const (
	maxJSONNodes   = 250_000
	maxOpenedDepth = 32
	maxDepth       = 1000
	maxMembers     = 256
)

// openedMembers are those whose insides the relay reads. The rest are only checked for syntax.
var openedMembers = setOf("messages", "contents", "content", "parts", "output", "system", "systeminstruction",
	"source", "imageurl", "videourl", "audiourl", "file", "inlinedata", "filedata", "functionresponse",
	"tools", "tool", "definition", "toolchoice", "environment", "generatecontentrequest",
	"streamoptions", "thinking", "reasoning", "generationconfig", "thinkingconfig")

func setOf(names ...string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

// jsonParser holds a body to JSON's grammar, except inside strings, of which it finds only the end. Most of a
// conversation is strings, and checking them would be most of the time that the relay adds to a call. No
// fault inside one can move its end, and the provider refuses it anyway.
type jsonParser struct {
	body  []byte
	at    int
	depth int
	nodes int
	names map[string]jsonName // by quoted name, since a body repeats a few names many times
	spare []jsonNode          // allocated together, since a long conversation has thousands
}

type jsonName struct {
	name, key string
	opened    bool
}

// parseJSON reads a body that is one object. It refuses an opened object that has a name twice, in any
// spelling, since servers differ on which of the two counts.
func parseJSON(body []byte) (*jsonNode, error) {
	p, root := jsonParser{body: body, names: map[string]jsonName{}}, &jsonNode{}
	if p.peek() != '{' {
		return nil, errors.New("it is not an object")
	}
	if _, err := p.value(root); err != nil {
		return nil, err
	}
	if p.peek() != 0 || p.at < len(body) {
		return nil, p.unexpected()
	}
	return root, nil
}

// peek skips white space, and returns the next byte, or 0 at the end.
func (p *jsonParser) peek() byte {
	for ; p.at < len(p.body); p.at++ {
		if next := p.body[p.at]; next != ' ' && next != '\n' && next != '\r' && next != '\t' {
			return next
		}
	}
	return 0
}

// take consumes the next byte if it is this one.
func (p *jsonParser) take(wanted byte) bool {
	if p.peek() != wanted {
		return false
	}
	p.at++
	return true
}

func (p *jsonParser) unexpected() error { return fmt.Errorf("it is malformed at byte %d", p.at) }

// value reads the next value. If into is not nil, it gets the value and its children.
func (p *jsonParser) value(into *jsonNode) (raw []byte, err error) {
	first := p.peek()
	start := p.at
	switch first {
	case '"':
		err = p.skipString()
	case '{':
		err = p.children(into, '}')
	case '[':
		err = p.children(into, ']')
	default:
		err = p.skipLiteral()
	}
	raw = p.body[start:p.at]
	if into != nil {
		into.raw = raw
	}
	return raw, err
}

func (p *jsonParser) skipString() error {
	for p.at++; ; {
		length := bytes.IndexByte(p.body[p.at:], '"')
		if length < 0 {
			return p.unexpected()
		}
		p.at += length + 1
		backslashes := 0
		for p.body[p.at-2-backslashes] == '\\' { // the opening quote ends this
			backslashes++
		}
		if backslashes%2 == 0 {
			return nil
		}
	}
}

func (p *jsonParser) skipLiteral() error {
	length := bytes.IndexAny(p.body[p.at:], ",]} \n\r\t")
	if length < 0 || !json.Valid(p.body[p.at:p.at+length]) {
		return p.unexpected()
	}
	p.at += length
	return nil
}

func (p *jsonParser) children(parent *jsonNode, closing byte) error {
	if p.depth == maxDepth || (parent != nil && p.depth == maxOpenedDepth) {
		return errors.New("it is nested too deeply")
	}
	p.at++
	p.depth++
	for first := true; !p.take(closing); first = false {
		if !first && !p.take(',') {
			return p.unexpected()
		}
		if err := p.child(parent, closing == '}'); err != nil {
			return err
		}
	}
	p.depth--
	return nil
}

func (p *jsonParser) child(parent *jsonNode, isMember bool) (err error) {
	var quoted []byte
	if isMember {
		if p.peek() != '"' {
			return p.unexpected()
		}
		if quoted, err = p.value(nil); err != nil || !p.take(':') {
			return p.unexpected()
		}
	}
	if parent == nil {
		_, err = p.value(nil)
		return err
	}
	child, open, err := p.addChild(parent, quoted)
	switch {
	case err != nil:
	case open:
		_, err = p.value(child)
	default:
		child.raw, err = p.value(nil)
	}
	return err
}

// addChild adds an item, or a member if there is a name, and says whether its own children are wanted.
func (p *jsonParser) addChild(parent *jsonNode, quotedName []byte) (child *jsonNode, open bool, _ error) {
	p.nodes++
	if p.nodes > maxJSONNodes {
		return nil, false, errors.New("it has more than 250,000 values")
	}
	if len(p.spare) == 0 {
		p.spare = make([]jsonNode, 64)
	}
	child, p.spare, open = &p.spare[0], p.spare[1:], true
	if quotedName != nil {
		name, err := p.name(quotedName)
		switch {
		case err != nil:
			return nil, false, p.unexpected()
		case parent.member(name.key) != nil:
			return nil, false, fmt.Errorf("it has %.80q twice", name.name)
		case len(parent.children) == maxMembers:
			return nil, false, fmt.Errorf("it has an object of more than %d members", maxMembers)
		}
		child.name, child.key = name.name, name.key
		// At the top, input is the conversation. Further down it is a tool's own arguments.
		open = name.opened || (name.key == "input" && p.depth == 1)
	}
	if parent.children == nil {
		parent.children = make([]*jsonNode, 0, 4)
	}
	parent.children = append(parent.children, child)
	return child, open, nil
}

func (p *jsonParser) name(quoted []byte) (jsonName, error) {
	if name, known := p.names[string(quoted)]; known {
		return name, nil
	}
	var text string
	err := json.Unmarshal(quoted, &text)
	key := foldName(text)
	p.names[string(quoted)] = jsonName{text, key, openedMembers[key]}
	return p.names[string(quoted)], err
}

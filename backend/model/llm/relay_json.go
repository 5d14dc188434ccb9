package llm

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonNode is one value of a relayed body. It points into the body, so that what is not changed is sent
// on byte for byte, and is never copied.
type jsonNode struct {
	name     string // of a member, as it was written
	key      string // the name as foldName gives it
	raw      []byte
	children []*jsonNode // the members or items, if the value was opened
	edited   bool        // the list of children has changed
}

// These bound the memory and the time that a body of tiny values takes.
const (
	maxJSONNodes   = 250_000
	maxOpenedDepth = 32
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

// foldName makes equal all the spellings that some server takes for one name. Go's servers ignore case,
// and Google's take snake_case for camelCase.
func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, name)
}

type jsonParser struct {
	body    []byte
	decoder *jsontext.Decoder
	nodes   int
	names   map[string]jsonName // by quoted name, since a body repeats a few names many times
	spare   []jsonNode          // allocated together, since a long conversation has thousands
}

type jsonName struct {
	name, key string
	opened    bool
}

// parseJSON reads a body that is one object. It refuses an opened object that has a name twice, in any
// spelling, since servers differ on which of the two counts.
func parseJSON(body []byte) (*jsonNode, error) {
	// JavaScript writes half of a surrogate pair where it has cut a string.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowInvalidUTF8(true),
		jsontext.AllowDuplicateNames(true))
	if decoder.PeekKind() != '{' {
		return nil, errors.New("it is not an object")
	}
	p := jsonParser{body: body, decoder: decoder, names: map[string]jsonName{}}
	root := &jsonNode{}
	if err := p.read(root, true); err != nil {
		return nil, err
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("something follows the object")
	}
	return root, nil
}

func (p *jsonParser) read(n *jsonNode, open bool) error {
	if p.nodes++; p.nodes > maxJSONNodes {
		return errors.New("it has more than 250,000 values")
	}
	kind := p.decoder.PeekKind()
	if !open || (kind != '{' && kind != '[') {
		value, err := p.decoder.ReadValue()
		end := int(p.decoder.InputOffset())
		n.raw = p.body[end-len(value) : end]
		return err
	}
	if p.decoder.StackDepth() == maxOpenedDepth {
		return errors.New("its messages or tools are nested too deeply")
	}
	if _, err := p.decoder.ReadToken(); err != nil {
		return err
	}
	start := p.decoder.InputOffset() - 1
	n.children = make([]*jsonNode, 0, 4)
	for next := p.decoder.PeekKind(); next != '}' && next != ']'; next = p.decoder.PeekKind() {
		if err := p.readChild(n, kind == '{'); err != nil {
			return err
		}
	}
	if _, err := p.decoder.ReadToken(); err != nil {
		return err
	}
	n.raw = p.body[start:p.decoder.InputOffset()]
	return nil
}

func (p *jsonParser) readChild(parent *jsonNode, isMember bool) error {
	if len(p.spare) == 0 {
		p.spare = make([]jsonNode, 64)
	}
	child, open := &p.spare[0], true
	p.spare = p.spare[1:]
	if isMember {
		name, err := p.readName()
		switch {
		case err != nil:
			return err
		case parent.member(name.key) != nil:
			return fmt.Errorf("it has %.80q twice", name.name)
		case len(parent.children) == maxMembers:
			return fmt.Errorf("it has an object of more than %d members", maxMembers)
		}
		child.name, child.key = name.name, name.key
		// At the top, input is the conversation. Further down it is a tool's own arguments.
		open = name.opened || (name.key == "input" && p.decoder.StackDepth() == 1)
	}
	parent.children = append(parent.children, child)
	return p.read(child, open)
}

func (p *jsonParser) readName() (jsonName, error) {
	quoted, err := p.decoder.ReadValue()
	name, known := p.names[string(quoted)]
	if err == nil && !known {
		err = json.Unmarshal(quoted, &name.name)
		name.key = foldName(name.name)
		name.opened = openedMembers[name.key]
		p.names[string(quoted)] = name
	}
	return name, err
}

// member finds a member by its folded name. Like the other readers, it takes a nil node for an absent one.
func (n *jsonNode) member(key string) *jsonNode {
	for _, child := range n.list() {
		if child.key == key {
			return child
		}
	}
	return nil
}

// get finds a member in any spelling.
func (n *jsonNode) get(name string) *jsonNode { return n.member(foldName(name)) }

func (n *jsonNode) list() []*jsonNode {
	if n == nil {
		return nil
	}
	return n.children
}

func (n *jsonNode) startsWith(prefix string) bool {
	return n != nil && len(n.raw) >= len(prefix) && string(n.raw[:len(prefix)]) == prefix
}

// given reports whether the value is there, and is neither null nor false.
func (n *jsonNode) given() bool { return n != nil && !n.startsWith("null") && !n.startsWith("false") }

// text is the value if it is a string, and empty otherwise.
func (n *jsonNode) text() (text string) {
	switch {
	case !n.startsWith(`"`):
	case !bytes.ContainsRune(n.raw, '\\'):
		return string(n.raw[1 : len(n.raw)-1])
	default:
		_ = json.Unmarshal(n.raw, &text) // the parser has checked it
	}
	return text
}

// integer is 0 for an absent value. ok is false for one that is not a whole number.
func (n *jsonNode) integer() (_ int, ok bool) {
	if n == nil || n.startsWith("null") {
		return 0, true
	}
	value, err := strconv.ParseInt(string(n.raw), 10, 32)
	return int(value), err == nil
}

// set gives an object's member a value, which is JSON.
func (n *jsonNode) set(name, value string) *jsonNode {
	child := n.get(name)
	if child == nil {
		child = &jsonNode{name: name, key: foldName(name)}
		n.children = append(n.children, child)
	}
	child.raw, child.children, child.edited = []byte(value), nil, false
	n.edited = true
	return child
}

// object returns a member that is an object, and makes it one if it is not.
func (n *jsonNode) object(name string) *jsonNode {
	if child := n.get(name); child.startsWith("{") {
		return child
	}
	return n.set(name, "{}")
}

// remove drops the children that match, and returns them.
func (n *jsonNode) remove(matches func(*jsonNode) bool) (removed []*jsonNode) {
	if n == nil {
		return nil
	}
	n.children = slices.DeleteFunc(n.children, func(child *jsonNode) bool {
		if !matches(child) {
			return false
		}
		removed, n.edited = append(removed, child), true
		return true
	})
	return removed
}

func (n *jsonNode) removeMembers(names ...string) {
	for _, name := range names {
		key := foldName(name)
		n.remove(func(child *jsonNode) bool { return child.key == key })
	}
}

// walk visits every opened value below n, with its parent.
func (n *jsonNode) walk(visit func(parent, child *jsonNode)) {
	for _, child := range n.list() {
		visit(n, child)
		child.walk(visit)
	}
}

func (n *jsonNode) changed() bool {
	return n.edited || slices.ContainsFunc(n.children, (*jsonNode).changed)
}

// encode appends the value's JSON, in pieces.
func (n *jsonNode) encode(pieces [][]byte) [][]byte {
	if !n.changed() {
		return append(pieces, n.raw)
	}
	pieces = append(pieces, n.raw[:1])
	for i, child := range n.children {
		if i > 0 {
			pieces = append(pieces, []byte(","))
		}
		if n.startsWith("{") {
			name, _ := json.Marshal(child.name) // a string
			pieces = append(pieces, append(name, ':'))
		}
		pieces = child.encode(pieces)
	}
	return append(pieces, n.raw[len(n.raw)-1:])
}

package llm

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode"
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
		_ = json.Unmarshal(n.raw, &text) // one that is malformed is taken for empty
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

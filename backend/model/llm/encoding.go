package llm

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"hecate/backend/platform/fault"
)

// encodingKey is everything, besides the messages, that an encoding depends on.
type encodingKey struct {
	protocol        Protocol
	vendor, model   string
	textOnly, exact bool
	vertex          bool
	history         requestQuirks
}

// encoding is the start of a request's body, up to the end of its latest message. It is append-only, and
// its pieces are never copied. The options, which may change between calls, follow the messages and are
// encoded each time.
type encoding struct {
	encodingKey
	pieces   [][]byte
	size     int
	messages int // how many of the request's messages are encoded
	err      error

	listed         bool              // the list of messages has an entry
	role           Role              // of the last entry
	deferredImages []preparedImage   // from tool results that cannot carry them
	toolNames      map[string]string // by call id, for Ollama
	priorEnd       int               // where the last finished user turn ends, for Anthropic
}

// encode appends the messages added since the last call, and returns the whole body.
func (r *Request) encode(endpoint *Endpoint, q requestQuirks) ([][]byte, error) {
	key := encodingKey{
		protocol: endpoint.protocol(),
		vendor:   endpoint.Vendor,
		model:    r.Model,
		textOnly: r.TextOnly,
		exact:    r.Exact,
		vertex:   endpoint.isVertexClaude(),
		history:  requestQuirks{flags: q.flags & historyFlags, stale: q.stale},
	}
	if r.Once {
		key.history.flags |= noCacheMarks
	}
	if err := r.checkSupported(key.protocol); err != nil {
		return nil, err
	}
	codec := codecs[key.protocol]
	reusable := func(e *encoding) bool {
		return e != nil && e.encodingKey == key && e.messages <= len(r.Messages) && e.err == nil
	}
	if !reusable(r.encodings[0]) {
		r.encodings[0], r.encodings[1] = r.encodings[1], r.encodings[0]
		if !reusable(r.encodings[0]) {
			r.encodings[0] = &encoding{encodingKey: key}
			r.encodings[0].openBody()
			codec.open(r.encodings[0], r)
		}
	}
	e := r.encodings[0]
	for ; e.messages < len(r.Messages); e.messages++ {
		codec.add(e, e.prepare(r, e.messages))
	}
	body := codec.close(e, r, q)
	return body, e.err
}

func (e *encoding) openBody() {
	if e.vertex {
		e.put(`{"anthropic_version":`, vertexVersion)
	} else {
		e.put(`{"model":`, e.model)
	}
}

func (e *encoding) marshal(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		e.err = fault.New(fault.Invalid, "The request cannot be written as JSON: %w.", err).
			Try("Correct the value that it names.")
		return []byte("{}")
	}
	return encoded
}

const pieceBytes = 64 << 10

func (e *encoding) write(prefix string, data []byte) {
	need, last := len(prefix)+len(data), len(e.pieces)-1
	if last < 0 || len(e.pieces[last])+need > cap(e.pieces[last]) {
		e.pieces = append(e.pieces, make([]byte, 0, max(need, pieceBytes)))
		last++
	}
	e.pieces[last] = append(append(e.pieces[last], prefix...), data...)
	e.size += need
}

func (e *encoding) put(prefix string, value any) { e.write(prefix, e.marshal(value)) }

// entry adds to the list of messages.
func (e *encoding) entry(role Role, value any) {
	separator := ""
	if e.listed {
		separator = ","
	}
	e.put(separator, value)
	e.listed, e.role = true, role
}

// body closes the list of messages with ending, and adds the fields of options, of which there is at least one.
func (e *encoding) body(ending string, options any) [][]byte {
	tail := append([]byte(ending+","), e.marshal(options)[1:]...)
	return append(slices.Clone(e.pieces), tail)
}

// preparedMessage is a message that has been cleaned of anything that a server might refuse.
type preparedMessage struct {
	Message
	wireImages  []preparedImage
	replayParts []part
}

// emptyText stands in for a message with nothing in it, which several servers refuse.
const emptyText = "(empty)"

func (e *encoding) prepare(r *Request, index int) preparedMessage {
	msg := preparedMessage{Message: r.Messages[index]}
	if msg.Role == System { // many chat templates accept one only at the start
		msg.Role = User
	}
	if blank(msg.Content) {
		msg.Content = ""
	}
	for _, image := range msg.Images {
		img, problem := e.prepareImage(image, msg.Role, index)
		switch {
		case problem == "":
			msg.wireImages = append(msg.wireImages, img)
		case e.exact:
			e.err = fault.New(fault.Invalid, "An image cannot be sent to %.80q: %s.", e.model, problem).
				Try("Leave it out, replace it, or choose another model.")
		default:
			msg.Content = strings.TrimPrefix(msg.Content+"\n"+imageNote(problem), "\n")
		}
	}
	if msg.Content == "" && len(msg.ToolCalls) == 0 && len(msg.wireImages) == 0 {
		msg.Content = emptyText
	}
	keepReasoning := index >= e.history.stale.thinking
	if keepReasoning {
		msg.replayParts = decodeReasoning(msg.Thinking, e.protocol, e.model)
	}
	if msg.Role == ToolRole {
		msg.ToolCallID = e.wireID(msg.ToolCallID)
		if msg.ToolError && e.exact && e.protocol != Anthropic { // only that protocol has a flag for it
			msg.Content = "Error: " + msg.Content
		}
	}
	msg.ToolCalls = slices.Clone(msg.ToolCalls)
	for i := range msg.ToolCalls {
		call := &msg.ToolCalls[i]
		call.ID = e.wireID(call.ID)
		if !r.offers(call.Name) { // a model can make up a name that its own server will not take back
			call.Name = cmp.Or(notInName.ReplaceAllString(call.Name[:min(len(call.Name), 64)], "_"), "unnamed")
		}
		if !isObject(call.Arguments) {
			call.Arguments = json.RawMessage("{}")
		}
		if !keepReasoning || e.history.has(noExtra) || !json.Valid(call.Extra) {
			call.Extra = nil
		}
	}
	return msg
}

var notInName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// wireID keeps an id that the server accepts, and otherwise derives one from it.
func (e *encoding) wireID(id string) string {
	const (
		short   = 9  // the only length that Mistral accepts
		longest = 40 // the lowest limit among the other vendors
	)
	plain, length := !notInName.MatchString(id), 24
	if e.history.has(shortIDs) {
		length = short
		if plain && len(id) == short && !strings.ContainsAny(id, "_-") {
			return id
		}
	} else if id != "" && len(id) <= longest && (plain || e.protocol == ChatCompletions) {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return base32.StdEncoding.EncodeToString(sum[:])[:length]
}

// Chat Completions and Ollama take images only from the user, whose message may
// not come between tool results. So those of tools follow the last result.
const (
	deferredImageNote    = "[The image follows the tool results.]"
	deferredImageCaption = "These are the images from the tool results above."
)

// deferImages sets aside the images of a tool result. Before any other message, it writes those set aside so far.
func (e *encoding) deferImages(msg *preparedMessage, add func(*encoding, preparedMessage)) {
	if msg.Role != ToolRole {
		e.flushImages(add)
	} else if len(msg.wireImages) > 0 {
		e.deferredImages = append(e.deferredImages, msg.wireImages...)
		msg.wireImages = nil
		msg.Content = strings.TrimPrefix(msg.Content+"\n"+deferredImageNote, "\n")
	}
}

func (e *encoding) flushImages(add func(*encoding, preparedMessage)) {
	if images := e.deferredImages; len(images) > 0 {
		e.deferredImages = nil
		add(e, preparedMessage{Message: Message{Role: User, Content: deferredImageCaption}, wireImages: images})
	}
}

package llm

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
)

type mediaKind int

const (
	notMedia    mediaKind = iota
	inlineImage           // its bytes say nothing of its tokens
	remoteMedia           // the provider fetches it
)

// mediaOf recognises the string that holds an image or a file, in any protocol.
func mediaOf(parent, n *jsonNode) mediaKind {
	if !n.startsWith(`"`) {
		return notMedia
	}
	isAddress := false
	switch n.key {
	case "data":
		for _, key := range []string{"mediatype", "mimetype"} {
			if parent.member(key).startsWith(`"image/`) && (parent.key == "source" || parent.key == "inlinedata") {
				return inlineImage
			}
		}
	case "url": // the results of an earlier search have addresses too, which nobody fetches
		isAddress = slices.Contains([]string{"source", "imageurl", "videourl", "audiourl"}, parent.key)
	case "imageurl", "videourl", "audiourl", "fileurl", "fileuri":
		isAddress = true
	case "filedata": // base64, or at OpenRouter an address
		isAddress = strings.Contains(n.text(), ":")
	}
	switch {
	case n.startsWith(`"data:image/`) && isAddress:
		return inlineImage
	case !n.startsWith(`"data:`) && isAddress:
		return remoteMedia
	}
	return notMedia
}

// mostImageTokens is above what an image of maxImageEdge pixels each way takes.
const mostImageTokens = 6000

// PromptSize is what can be told of a relayed prompt's tokens before the server has counted them.
type PromptSize struct {
	Estimate, Most int64

	model string
	parts []promptPart
}

// promptPart is one message, tool or option.
type promptPart struct {
	hash uint64
	most int64 // tokens
}

var partSeed = maphash.MakeSeed()

func newPromptPart(n *jsonNode) (part promptPart, estimate int64) {
	text, images := len(n.raw), int64(0)
	n.walk(func(parent, child *jsonNode) {
		if mediaOf(parent, child) != notMedia {
			text, images = text-len(child.raw), images+1
		}
	})
	part = promptPart{maphash.Bytes(partSeed, n.raw), int64(text) + images*mostImageTokens}
	return part, tokens(text) + images*usualImageTokens
}

// CountedPrompts remembers a server's counts of its latest relayed prompts. An agent sends its conversation
// again with each call, so they bound most of the next one. The zero value is ready, and safe for concurrent use.
type CountedPrompts struct {
	mu     sync.Mutex
	latest []countedPrompt
}

type countedPrompt struct {
	model  string
	tokens int64
	parts  []uint64 // their hashes, sorted
}

// maxCountedPrompts leaves room for several agents, with their subagents and side calls.
const maxCountedPrompts = 16

// Measure allows a token for each byte, except in the parts that the server has counted before.
func (c *CountedPrompts) Measure(r *RelayRequest) PromptSize {
	size := PromptSize{model: r.Model}
	for _, member := range r.body.children {
		nodes := []*jsonNode{member}
		if member.startsWith("[") && len(member.children) > 0 {
			nodes = member.children
		}
		for _, n := range nodes {
			part, estimate := newPromptPart(n)
			size.parts = append(size.parts, part)
			size.Most, size.Estimate = size.Most+part.most, size.Estimate+estimate
		}
	}
	slices.SortFunc(size.parts, func(a, b promptPart) int { return cmp.Compare(a.hash, b.hash) })
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, counted := range c.latest {
		if counted.model == r.Model {
			size.Most = min(size.Most, counted.bound(size.parts))
		}
	}
	size.Estimate = min(size.Estimate, size.Most)
	return size
}

// bound is the count of the earlier prompt, plus the most for each part that it lacked. Both lists are sorted.
func (c countedPrompt) bound(parts []promptPart) int64 {
	most, known := c.tokens, c.parts
	for _, part := range parts {
		for len(known) > 0 && known[0] < part.hash {
			known = known[1:]
		}
		if len(known) > 0 && known[0] == part.hash {
			known = known[1:] // a part that is sent twice was counted once
		} else {
			most += part.most
		}
	}
	return most
}

// Record keeps the server's own count of a prompt.
func (c *CountedPrompts) Record(size PromptSize, usage Usage) {
	if usage.Estimated || usage.PromptTokens == 0 {
		return
	}
	counted := countedPrompt{model: size.model, tokens: usage.PromptTokens}
	for _, part := range size.parts {
		counted.parts = append(counted.parts, part.hash)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.latest = append(c.latest, counted)
	c.latest = slices.Delete(c.latest, 0, max(0, len(c.latest)-maxCountedPrompts))
}

package llm

import (
	"crypto/sha256"
	"net/http"
	"regexp"
	"slices"
	"sync"
)

// Quirks caches what has been learned about a server's models. The zero value is ready, and safe for concurrent use.
type Quirks struct {
	byModel    sync.Map // by quirkKey
	ollamaInfo sync.Map // what Ollama said of a model, by its digest
}

type quirkKey struct {
	protocol    Protocol
	base, model string
}

// requestQuirks is how requests have to be adjusted for one model.
type requestQuirks struct {
	flags          quirkFlags
	maxOutput      int
	refusedEfforts effortSet
	stale          refusedPrefix // this belongs to one conversation, and is kept with its Request
}

// refusedPrefix counts the leading messages whose signed reasoning, or whose images, a server has refused.
type refusedPrefix struct{ thinking, images int }

// quirkFlags is a set of adjustments, one in each bit.
type quirkFlags uint32

const (
	noReasoning  quirkFlags = 1 << iota // leave out reasoning_content
	allReasoning                        // send reasoning_content with every assistant message
	noExtra                             // leave out a call's extra_content
	shortIDs                            // call ids have exactly nine letters or digits
	noCacheMarks                        // leave out cache_control

	otherLimitName // swap max_tokens and max_completion_tokens
	noTemperature
	noTopP
	noEffort
	budgetThinking // ask for thinking by a token budget, not by effort
	noSummary      // ask for no summary of the reasoning
	noEncrypted    // ask for no encrypted reasoning
	noUsageOption  // leave out stream_options
	noStream
	noCacheKey

	// historyFlags change how messages are written; the rest change only the options.
	historyFlags = otherLimitName - 1
)

func (q requestQuirks) has(flag quirkFlags) bool { return q.flags&flag != 0 }

// wantsCompletionLimit reports whether Chat Completions' output limit is max_completion_tokens, not max_tokens.
func (q requestQuirks) wantsCompletionLimit(vendor string) bool {
	return (vendor == "openai" || vendor == "azure") != q.has(otherLimitName)
}

// vendorFlags are known in advance, which saves a refused request.
var vendorFlags = map[string]quirkFlags{
	"openai":   noReasoning | noExtra,
	"azure":    noExtra,
	"gemini":   noReasoning,
	"groq":     noReasoning | noExtra,
	"mistral":  noReasoning | noExtra | shortIDs | noUsageOption,
	"deepseek": allReasoning | noExtra,
}

func (q *Quirks) load(e *Endpoint, model string) requestQuirks {
	if q != nil {
		if known, ok := q.byModel.Load(quirkKey{e.protocol(), e.BaseURL, model}); ok {
			return known.(requestQuirks)
		}
	}
	return requestQuirks{flags: vendorFlags[e.Vendor]}
}

func (q *Quirks) store(e *Endpoint, model string, learned requestQuirks) {
	learned.stale = refusedPrefix{}
	if q != nil && learned != q.load(e, model) {
		q.byModel.Store(quirkKey{e.protocol(), e.BaseURL, model}, learned)
	}
}

// correction adjusts a request after an error whose message matches.
type correction struct {
	pattern *regexp.Regexp
	apply   func(q *requestQuirks, r *Request, match []string)
	// anyStatus marks errors that some servers report with 404, 500 or 501 instead of 400.
	anyStatus bool
	// repeatable marks one that goes a step further each time.
	repeatable bool
}

// corrections are tried in order, so the more specific patterns come first.
var corrections = newCorrections()

func newCorrections() []correction {
	when := func(pattern string, apply func(*requestQuirks, *Request, []string)) correction {
		return correction{pattern: regexp.MustCompile("(?is)" + pattern), apply: apply}
	}
	setFlag := func(pattern string, flag quirkFlags) correction {
		return when(pattern, func(q *requestQuirks, _ *Request, _ []string) { q.flags |= flag })
	}
	anyStatus := func(c correction) correction {
		c.anyStatus = true
		return c
	}
	repeatable := func(c correction) correction {
		c.repeatable = true
		return c
	}
	const (
		limit   = `max_(?:completion_|output_)?tokens`
		unknown = `(?:unsupported|not supported|unknown|unrecognized|extra|not permitted)`
	)
	return []correction{
		when(limit+`(?:: \d+ > |.*?at most |.*?less than or equal to \W?|.*?range.*?\[1, ?)(\d+)`,
			func(q *requestQuirks, _ *Request, match []string) { q.maxOutput = parseCount(match[1]) }),
		when(limit+`.*`+unknown+`|`+unknown+`.*`+limit, func(q *requestQuirks, _ *Request, _ []string) {
			q.flags ^= otherLimitName
		}),
		setFlag(`temperature`, noTemperature),
		setFlag(`top_p`, noTopP),
		setFlag(`stream_options|include_usage`, noUsageOption),
		setFlag(`prompt_cache_key`, noCacheKey),
		setFlag(`cache_control`, noCacheMarks),
		setFlag(`tool.?call.?id.*(length of 9|9 char)`, shortIDs),
		when(`reasoning_content.*(passed back|missing)|missing.*reasoning_content`,
			func(q *requestQuirks, _ *Request, _ []string) { q.flags = q.flags&^noReasoning | allReasoning }),
		setFlag(`reasoning_content`, noReasoning),
		setFlag(`extra_content`, noExtra),
		setFlag(`encrypted.content.*not supported|\binclude\b`, noEncrypted),
		when(`signature|encrypted.content|thinking.*cannot be modified|type .reasoning.|reasoning_details`,
			func(q *requestQuirks, r *Request, _ []string) { q.stale.thinking = len(r.Messages) }),
		setFlag(`reasoning.summar|parameter: .reasoning. `, noSummary),
		repeatable(when(`.*(?:effort|think|reasoning).*`, refuseLevel)),
		setFlag(`adaptive|output_config|effort parameter`, budgetThinking),
		setFlag(`effort|\bthink|parameter: .reasoning. `, noEffort),
		setFlag(`\bstream(ing)?\b`, noStream),
		anyStatus(
			setFlag(`tools with stream|\bstream(ing)? (is )?(not (supported|implemented)|unsupported)`, noStream),
		),
		anyStatus(
			when(imagePattern, func(q *requestQuirks, r *Request, _ []string) { q.stale.images = len(r.Messages) }),
		),
	}
}

const (
	imagePattern   = `image|multi-?modal|vision`
	maxCorrections = 6
)

// negotiation corrects one request for as long as the server's errors suggest a new correction.
type negotiation struct {
	endpoint *Endpoint
	request  *Request
	quirks   requestQuirks

	tried   []int         // indexes into corrections
	before  requestQuirks // the quirks before the latest correction
	refusal string        // the error that led to the latest correction
}

// correct applies the next correction that fits the failure, and reports whether that changed the body.
func (n *negotiation) correct(failure *Error, refusedBody [][]byte) bool {
	// llama.cpp and Ollama answer an image that they cannot take with 500, and OpenRouter with 404.
	// An older llama.cpp answers tools in a stream with 500.
	otherStatus := failure.Status == http.StatusInternalServerError || failure.Status == http.StatusNotImplemented ||
		failure.Status == http.StatusNotFound
	badRequest := failure.Status == http.StatusBadRequest || failure.Status == http.StatusUnprocessableEntity
	if (!badRequest && !otherStatus) || failure.Overflow || failure.OutOfCredit || len(n.tried) == maxCorrections {
		return false
	}
	sent := digest(refusedBody)
	repeated := len(n.tried) > 0 && failure.Message == n.refusal
	if repeated && !corrections[n.tried[len(n.tried)-1]].repeatable { // the last correction did not help, so undo it
		n.quirks = n.before
		body, _ := n.request.encode(n.endpoint, n.quirks) // it has been encoded before
		sent = digest(body)
	}
	for i, c := range corrections {
		match := c.pattern.FindStringSubmatch(failure.Message + " " + failure.labels)
		if match == nil || (slices.Contains(n.tried, i) && !c.repeatable) || (otherStatus && !c.anyStatus) {
			continue
		}
		next := n.quirks
		c.apply(&next, n.request, match)
		if body, err := n.request.encode(n.endpoint, next); err == nil && digest(body) != sent {
			n.tried = append(n.tried, i)
			n.before = n.quirks
			n.refusal = failure.Message
			n.quirks = next
			return true
		}
	}
	return false
}

func digest(pieces [][]byte) string {
	hash := sha256.New()
	for _, piece := range pieces {
		hash.Write(piece)
	}
	return string(hash.Sum(nil))
}

package llm

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hecate/backend/platform/fault"
)

// RelayRequest is another program's call to a model, which is passed on in the protocol that it came in.
type RelayRequest struct {
	Protocol Protocol
	Model    string
	// CountOnly marks a request to count tokens, which runs no model and costs nothing.
	CountOnly bool
	// MaxTokens is the output limit of each of the Choices answers, or 0 if the request sets none.
	MaxTokens, Choices int

	stream bool
	path   string // below the base URL
	query  url.Values
	header http.Header
	body   *jsonNode
}

var (
	relayPaths = map[string]RelayRequest{
		"/v1/chat/completions":      {Protocol: ChatCompletions},
		"/v1/responses":             {Protocol: Responses},
		"/v1/messages":              {Protocol: Anthropic},
		"/v1/messages/count_tokens": {Protocol: Anthropic, CountOnly: true},
	}
	geminiPath = regexp.MustCompile(
		`^/v1beta/models/(\w[\w.@-]*(?:/\w[\w.@-]*)*):(generateContent|streamGenerateContent|countTokens)$`)
)

// NewRelayRequest recognises a model call by its method and address. ReadBody completes it.
func NewRelayRequest(from *http.Request) (*RelayRequest, error) {
	r, known := relayPaths[from.URL.Path]
	r.path, r.query = strings.TrimPrefix(from.URL.Path, "/v1"), url.Values{}
	if match := geminiPath.FindStringSubmatch(from.URL.Path); match != nil {
		known = true
		r.Protocol, r.Model, r.path = Gemini, match[1], ":"+match[2]
		r.CountOnly, r.stream = match[2] == "countTokens", match[2] == "streamGenerateContent"
	}
	if !known || from.Method != http.MethodPost || from.Header.Get("Upgrade") != "" {
		return nil, fault.New(fault.NotFound, "Hecate passes on only model calls, and %.10s %.200q is not one.",
			from.Method, from.URL.Path).Try("POST to Messages, Chat Completions, Responses or generateContent.")
	}
	// The rest of the query is dropped: it may hold the agent's key, and Google reads fields of the body from it.
	query := from.URL.Query()
	switch {
	case r.Protocol == Anthropic && query.Get("beta") == "true":
		r.query.Set("beta", "true")
	case r.stream && query.Get("alt") != "sse":
		return nil, fault.Invalidf("Hecate passes on streamGenerateContent only with alt=sse.")
	case r.stream:
		r.query.Set("alt", "sse")
	}
	r.header = keepHeaders(from.Header, requestHeaders)
	return &r, nil
}

// requestHeaders are the prefixes of the headers that are passed on. Any other might carry a credential,
// pick another account, or steer a gateway.
var requestHeaders = []string{"user-agent", "anthropic-version", "anthropic-beta", "anthropic-dangerous-", "x-app",
	"x-claude-code-", "x-stainless-", "openai-beta", "x-openai-", "x-codex-", "originator", "session-id", "session_id",
	"thread-id", "x-client-request-id", "x-goog-api-client", "x-session-", "http-referer", "x-title"}

func keepHeaders(from http.Header, prefixes []string) http.Header {
	kept := http.Header{}
	for name, values := range from {
		lower := strings.ToLower(name)
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(lower, prefix) }) {
			kept[name] = slices.Clone(values)
		}
	}
	return kept
}

// relayFormat says where a protocol keeps what the relay reads and changes.
type relayFormat struct {
	read    func(*replyBuilder, []byte) error
	options string   // the object that holds the fields below; the body itself if empty
	limits  []string // the names of the output limit; the first is the usual one
	choices []string
	// thinking and thinkingBudget are an object and its field. The budget is part of the output limit.
	thinking, thinkingBudget string
	leastThinking            int
}

var relayFormats = map[Protocol]relayFormat{
	ChatCompletions: {
		read:     readChat,
		limits:   []string{"max_tokens", "max_completion_tokens", "n_predict"},
		choices:  []string{"n", "best_of"},
		thinking: "reasoning", thinkingBudget: "max_tokens", leastThinking: leastBudget, // OpenRouter's
	},
	Responses: {read: readResponses, limits: []string{"max_output_tokens"}},
	Anthropic: {
		read:     readAnthropic,
		limits:   []string{"max_tokens"},
		thinking: "thinking", thinkingBudget: "budget_tokens", leastThinking: leastBudget,
	},
	Gemini: {
		read:     readGemini,
		options:  "generationConfig",
		limits:   []string{"maxOutputTokens"},
		choices:  []string{"candidateCount"},
		thinking: "thinkingConfig", thinkingBudget: "thinkingBudget", leastThinking: 512,
	},
}

const (
	maxChoices        = 128
	maxModelNameBytes = 300
)

// ReadBody takes the request's body, which must not change afterwards.
func (r *RelayRequest) ReadBody(body []byte) (err error) {
	if r.body, err = parseJSON(body); err != nil {
		return fault.Invalidf("The request's JSON is refused: %v.", err)
	}
	if r.Protocol != Gemini {
		r.Model, r.stream = r.body.get("model").text(), r.body.get("stream").given()
	}
	if err := r.checkSpelling(); err != nil {
		return err
	}
	if r.Model == "" || len(r.Model) > maxModelNameBytes {
		return fault.Invalidf("The request must name a model, in at most %d bytes.", maxModelNameBytes)
	}
	format := relayFormats[r.Protocol]
	if r.MaxTokens, err = largest(r.options(), format.limits); err != nil {
		return err
	}
	for _, name := range format.limits {
		limit := r.options().get(name)
		if count, _ := limit.integer(); count <= 0 && limit.given() { // to some servers that means no limit
			r.MaxTokens = 0
		}
	}
	if r.Choices, err = largest(r.options(), format.choices); err != nil {
		return err
	}
	r.Choices = max(r.Choices, 1)
	if r.Choices > maxChoices {
		return fault.Invalidf("The request asks for more than %d answers.", maxChoices)
	}
	return r.checkSelfContained()
}

func (r *RelayRequest) options() *jsonNode {
	if name := relayFormats[r.Protocol].options; name != "" {
		return r.body.get(name)
	}
	return r.body
}

// checkSpelling refuses a field that one server would obey and another ignore, such as Max_Tokens.
func (r *RelayRequest) checkSpelling() error {
	format := relayFormats[r.Protocol]
	for _, fields := range []struct {
		in    *jsonNode
		names []string
	}{
		{r.body, []string{"model", "stream", "stream_options", format.options}},
		{r.body.get("stream_options"), []string{"include_usage"}},
		{r.options(), slices.Concat(format.limits, format.choices)},
	} {
		for _, name := range fields.names {
			found := fields.in.get(name)
			if found != nil && found.name != name && (r.Protocol != Gemini || found.name != snakeCase(name)) {
				return fault.Invalidf("The request has %.80q, which must be spelled %q.", found.name, name)
			}
		}
	}
	return nil
}

var capital = regexp.MustCompile(`[A-Z]`)

func snakeCase(name string) string { return strings.ToLower(capital.ReplaceAllString(name, "_$0")) }

// largest returns the largest of these counts, or 0 if none is given.
func largest(in *jsonNode, names []string) (most int, _ error) {
	for _, name := range names {
		count, ok := in.get(name).integer()
		if !ok {
			return 0, fault.Invalidf("The request's %s must be a whole number.", name)
		}
		most = max(most, count)
	}
	return most, nil
}

// indirectFields make the provider add input that it has stored, answer later, or use another model.
var indirectFields = []string{"background", "previous_response_id", "conversation", "prompt", "cachedContent", "models"}

// checkSelfContained refuses a call whose size or model cannot be told from the request.
func (r *RelayRequest) checkSelfContained() error {
	refuse := func(what string) error {
		return fault.New(fault.Invalid, "Hecate does not pass on a request with %s.", what).
			Try("Send the whole conversation to one model, and wait for its answer.")
	}
	for _, name := range indirectFields {
		if r.body.get(name).given() {
			return refuse(name)
		}
	}
	if r.body.member("fallbacks").startsWith("[") {
		return refuse("a list of fallbacks")
	}
	for _, item := range r.body.member("input").list() {
		onlyID := len(item.children) == 1 && item.member("id") != nil
		if onlyID || item.member("type").text() == "item_reference" {
			return refuse("an item_reference")
		}
	}
	return nil
}

// Premium names an option of the request that is billed above the model's price, if it has one.
func (r *RelayRequest) Premium() string {
	if speed := r.body.get("speed"); speed.given() && speed.text() != "standard" {
		return "speed"
	}
	usual := []string{"auto", "default", "standard", "standard_only", "flex", "on_demand"}
	if tier := r.body.get("service_tier"); tier.given() && !slices.Contains(usual, strings.ToLower(tier.text())) {
		return "service_tier"
	}
	return ""
}

func (r *RelayRequest) thinkingBudget() int {
	format := relayFormats[r.Protocol]
	if format.thinking == "" {
		return 0
	}
	budget, _ := r.options().get(format.thinking).get(format.thinkingBudget).integer() // the provider refuses any other
	return budget
}

// LeastThinking is the part of each answer's output limit that the request's thinking budget cannot go below.
func (r *RelayRequest) LeastThinking() int {
	return max(0, min(r.thinkingBudget(), relayFormats[r.Protocol].leastThinking))
}

// limitOutput holds each answer to limit tokens, its thinking included.
func (r *RelayRequest) limitOutput(limit int, usualName string) {
	format, options := relayFormats[r.Protocol], r.body
	if format.options != "" {
		options = r.body.object(format.options)
	}
	limited := false
	for _, name := range format.limits {
		if given := options.get(name); given.given() {
			limited = true
			if count, _ := given.integer(); count <= 0 || count > limit {
				options.set(name, strconv.Itoa(limit))
			}
		}
	}
	if !limited {
		options.set(cmp.Or(usualName, format.limits[0]), strconv.Itoa(limit))
	}
	if r.thinkingBudget() >= limit {
		options.get(format.thinking).set(format.thinkingBudget, strconv.Itoa(max(r.LeastThinking(), limit/2)))
	}
}

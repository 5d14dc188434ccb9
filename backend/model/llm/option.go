package llm

import "hecate/backend/platform/fault"

// option is a part of a request that some protocol cannot express.
type option struct {
	name string
	set  func(*Request) bool
}

var (
	stopOption    = option{"stop sequences", func(r *Request) bool { return len(r.Stop) > 0 }}
	topKOption    = option{"top_k", func(r *Request) bool { return r.TopK != nil }}
	seedOption    = option{"a seed", func(r *Request) bool { return r.Seed != nil }}
	penaltyOption = option{
		"a frequency or presence penalty",
		func(r *Request) bool { return r.FrequencyPenalty != nil || r.PresencePenalty != nil },
	}
	anyJSONOption = option{
		"JSON output without a schema",
		func(r *Request) bool { return r.Format != nil && r.Format.Schema == nil },
	}
	forceOption   = option{"a forced tool call", func(r *Request) bool { return r.choice().Mode == "required" }}
	oneCallOption = option{"a ban on parallel tool calls", func(r *Request) bool { return r.parallel() != nil }}
)

func (r *Request) checkSupported(protocol Protocol) error {
	for _, o := range codecs[protocol].unsupported {
		if r.Exact && o.set(r) {
			return fault.New(fault.Invalid,
				"The model %.80q is reached by the %s protocol, which cannot express %s.", r.Model, protocol, o.name).
				Try("Leave that out, or choose a model of another provider.")
		}
	}
	return nil
}

// choice returns the tool choice to send. It is empty for the default, and if there are no tools, since
// servers then refuse one.
func (r *Request) choice() ToolChoice {
	if len(r.Tools) == 0 || r.ToolChoice.Mode == "auto" {
		return ToolChoice{}
	}
	return r.ToolChoice
}

// parallel is the value of OpenAI's parallel_tool_calls.
func (r *Request) parallel() *bool {
	if r.OneCall && len(r.Tools) > 0 {
		return new(false)
	}
	return nil
}

// sampling is the options that every protocol spells alike.
type sampling struct {
	Temperature *float64 `json:"temperature,omitempty"`
	TopP        *float64 `json:"top_p,omitempty"`
}

// tuning is the options that Chat Completions servers and Ollama spell alike.
type tuning struct {
	sampling
	Stop             []string `json:"stop,omitempty"`
	Seed             *int64   `json:"seed,omitempty"`
	TopK             *int64   `json:"top_k,omitempty"`
	FrequencyPenalty *float64 `json:"frequency_penalty,omitempty"`
	PresencePenalty  *float64 `json:"presence_penalty,omitempty"`
}

func (q requestQuirks) sampling(r *Request) (s sampling) {
	if r.Exact || !q.has(noTemperature) {
		s.Temperature = r.Temperature
	}
	if r.Exact || !q.has(noTopP) {
		s.TopP = r.TopP
	}
	return s
}

func (q requestQuirks) tuning(r *Request) tuning {
	return tuning{q.sampling(r), r.Stop, r.Seed, r.TopK, r.FrequencyPenalty, r.PresencePenalty}
}

// limit lowers an output limit to what the model allows. It never removes one, since a cost ceiling depends on it.
func (q requestQuirks) limit(tokens int) int {
	if q.maxOutput > 0 {
		return min(tokens, q.maxOutput)
	}
	return tokens
}

// cacheKey goes only to the servers that are known to read it, since others refuse a field that they do not know.
func (e *encoding) cacheKey(r *Request, q requestQuirks) string {
	if (e.vendor == "openai" || e.vendor == "azure") && !q.has(noCacheKey) {
		return r.CacheKey
	}
	return ""
}

package gateway

import (
	"context"
	"slices"
	"strings"

	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
)

// ModelAPI is a vendor's API, as an external agent speaks it.
type ModelAPI string

const (
	APIOpenAI    ModelAPI = "openai" // Chat Completions and Responses
	APIAnthropic ModelAPI = "anthropic"
	APIGemini    ModelAPI = "gemini"
)

var apiNames = map[ModelAPI]string{APIOpenAI: "OpenAI's", APIAnthropic: "Anthropic's", APIGemini: "Gemini's"}

func apiOf(protocol llm.Protocol) ModelAPI {
	switch protocol {
	case llm.Anthropic:
		return APIAnthropic
	case llm.Gemini:
		return APIGemini
	}
	return APIOpenAI
}

// RelayRoute is where an external agent's model calls go.
type RelayRoute struct {
	Provider, Model          string
	API                      ModelAPI
	ContextWindow, MaxOutput int // 0 where unknown
}

// IsOwnModel reports whether a call is for the route's model. Any other is a side call, such as for a title.
func (r RelayRoute) IsOwnModel(model string) bool { return sameModel(r.Model, model) }

// RelayRoute resolves a provider and a model as Route does. Of apis it takes the first that the provider is
// known to speak, or else the first that it may speak, as many local servers and routers speak several.
func (g *Gateway) RelayRoute(ctx context.Context, provider, model string, apis []ModelAPI) (RelayRoute, error) {
	route, err := g.Route(ctx, provider, model)
	if err != nil {
		return RelayRoute{}, err
	}
	p, err := g.find(route.Provider)
	if err != nil {
		return RelayRoute{}, err
	}
	i := slices.IndexFunc(apis, p.speaks)
	if i < 0 {
		i = slices.IndexFunc(apis, p.maySpeak)
	}
	if i < 0 {
		return RelayRoute{}, p.cannotSpeak(apis...)
	}
	m := g.lookUp(ctx, p, route.Model)
	return RelayRoute{
		Provider:      p.ID,
		Model:         route.Model,
		API:           apis[i],
		ContextWindow: minLimit(m.ContextLength, g.config.MaxPromptTokens),
		MaxOutput:     m.MaxOutput,
	}, nil
}

func (p providerRecord) speaks(api ModelAPI) bool {
	return p.builtIn == nil && (api == apiOf(p.Protocol) || (api == APIGemini && p.PresetID == "gemini"))
}

// withoutAnthropicAPI lists the vendors that do not serve it at their own address.
var withoutAnthropicAPI = []string{"openai", "gemini", "mistral", "groq"}

// maySpeak goes by the address and not by the preset, since a preset at another address is a proxy.
func (p providerRecord) maySpeak(api ModelAPI) bool {
	vendor := presetAt(p.BaseURL).ID
	switch {
	case p.builtIn != nil:
		return false
	case p.speaks(api):
		return true
	case api == APIAnthropic:
		return !slices.Contains(withoutAnthropicAPI, vendor)
	case api == APIGemini:
		return vendor == vertex || (vendor == "" && p.Protocol != llm.Ollama)
	}
	return api == APIOpenAI
}

func (p providerRecord) cannotSpeak(apis ...ModelAPI) error {
	names := make([]string, len(apis))
	for i, api := range apis {
		names[i] = apiNames[api]
	}
	wanted := strings.Join(names, " or ")
	return fault.New(fault.RouteImpossible, "The agent needs %s API, which %s does not serve.", wanted, p.Name).
		Try("Choose a provider that serves %s API, or another agent, or let the agent use its own sign-in.", wanted)
}

// relayEndpoint returns a client for the place where the provider serves a protocol, which may not be its own.
func (g *Gateway) relayEndpoint(ctx context.Context, p providerRecord, protocol llm.Protocol) (*llm.Endpoint, error) {
	e, err := g.endpoint(ctx, p)
	if err != nil {
		return nil, err
	}
	e.Protocol = protocol
	if api := apiOf(protocol); api != apiOf(p.Protocol) {
		e.BaseURL, e.KeyStyle = p.otherBaseURL(protocol), p.otherKeyStyle()
	}
	return e, nil
}

func (p providerRecord) otherBaseURL(protocol llm.Protocol) string {
	u := parseURL(p.BaseURL)
	origin, root := strings.TrimSuffix(p.BaseURL, u.Path), strings.TrimSuffix(p.BaseURL, "/v1")
	location := vertexLocation.FindString(u.Path)
	switch {
	case location != "" && protocol == llm.Gemini:
		return origin + location + llm.VertexGeminiPath
	case location != "":
		return origin + vertexPath(location, "", protocol)
	case protocol == llm.Gemini && strings.HasSuffix(p.BaseURL, "/openai"):
		return strings.TrimSuffix(p.BaseURL, "/openai")
	case protocol == llm.Gemini:
		return strings.TrimSuffix(root, "/v1beta") + "/v1beta"
	}
	switch presetAt(p.BaseURL).ID {
	case azure, bedrock, "deepseek":
		if protocol == llm.Anthropic {
			return origin + "/anthropic/v1"
		}
		return origin + "/openai/v1"
	}
	return p.BaseURL
}

func (p providerRecord) otherKeyStyle() llm.KeyStyle {
	switch style := p.keyStyle(); {
	case p.PresetID == "gemini" || (p.PresetID == azure && style == llm.ProtocolKey):
		return llm.ProtocolKey
	case p.PresetID == "openrouter" || style == llm.BearerKey:
		return llm.BearerKey
	}
	return llm.BothKeyHeaders // a server of several APIs may read either
}

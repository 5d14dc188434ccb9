package gateway

import (
	"cmp"
	"context"
	"slices"
	"time"

	"hecate/backend/model/llm"
	"hecate/backend/model/price"
)

// What is known of a capability.
const (
	unknown    = "unknown"
	noSupport  = "none"
	basicTools = "basic"
	supported  = "supported" // of images, and of a probe
)

// ollamaWindow is loaded unless the user says otherwise, or Ollama is set to more.
// Its own default can be 4,096 tokens, and a model's maximum may not fit in memory.
const ollamaWindow = 32_768

// model is all that is known of one model at one provider.
type model struct {
	llm.ModelInfo     // ContextLength is the window in force
	assumedWindow int // the window before any limit that the server reported in an error
}

// describe fills the gaps in a server's model info from the catalog. It then applies the user's window,
// and any smaller one that the server has reported.
func (g *Gateway) describe(p providerRecord, info llm.ModelInfo) model {
	info.Tools = cmp.Or(info.Tools, unknown)
	info.Images = cmp.Or(info.Images, unknown)
	if entry, ok := g.catalogEntry(p, info.ID); ok {
		info = withCatalogEntry(info, entry)
	}
	if p.Protocol == llm.Ollama && info.RemoteHost == "" { // a cloud model has its whole window
		info.ContextLength = minLimit(cmp.Or(p.Window, max(ollamaWindow, info.Loaded)), info.ContextLength)
	} else {
		info.ContextLength = minLimit(cmp.Or(p.Window, info.ContextLength), info.Loaded)
	}
	m, s := model{info, info.ContextLength}, g.server(p)
	s.mu.Lock()
	defer s.mu.Unlock()
	if reported := s.limits[info.ID]; reported.assumedWindow == m.assumedWindow &&
		time.Since(reported.at) < reportedWindowTTL {
		m.ContextLength = minLimit(m.ContextLength, reported.tokens)
	}
	return m
}

func withCatalogEntry(info llm.ModelInfo, entry price.Entry) llm.ModelInfo {
	info.ContextLength = cmp.Or(info.ContextLength, entry.Window)
	info.MaxOutput = cmp.Or(info.MaxOutput, entry.MaxOutput)
	info.Retired = info.Retired || entry.Retired()
	info.SetReasoning(entry.Reasons)
	if info.Tools == unknown && entry.NotChat {
		info.Tools = noSupport
	} else if info.Tools == unknown && entry.Tools {
		info.Tools = basicTools
	}
	if info.Images == unknown && entry.Images != nil {
		info.Images = noSupport
		if *entry.Images {
			info.Images = supported
		}
	}
	return info
}

// minLimit returns the smaller of two limits, where 0 means no limit.
func minLimit(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// lookUp never fails. It waits briefly for a provider's first listing, and never for a later one.
func (g *Gateway) lookUp(ctx context.Context, p providerRecord, id string) model {
	_, inCatalog := g.catalogEntry(p, id)
	g.refreshInBackground(ctx, p, !inCatalog)
	return g.describe(p, findModel(g.server(p).listedModels(), id))
}

// findModel finds a model in a listing, or returns an entry with only its id.
func findModel(models []llm.ModelInfo, id string) (info llm.ModelInfo) {
	if i := slices.IndexFunc(models, func(m llm.ModelInfo) bool { return sameModel(m.ID, id) }); i >= 0 {
		info = models[i]
	}
	info.ID = id
	return info
}

// Window returns the context size, in tokens, that requests along the route must
// fit, or 0 if it is unknown. It shrinks when a server names a smaller one.
func (g *Gateway) Window(ctx context.Context, route Route) int {
	p, err := g.find(route.Provider)
	if err != nil {
		return g.config.MaxPromptTokens
	}
	return minLimit(g.lookUp(ctx, p, route.Model).ContextLength, g.config.MaxPromptTokens)
}

// ModelFacts is what a user should know before giving a model work.
type ModelFacts struct {
	Provider     string            `json:"provider"`
	Kind         string            `json:"provider_kind" enum:"cloud,local" doc:"Where this model runs, which for Ollama's cloud models is not where their provider does."`
	Model        string            `json:"model"`
	Retired      bool              `json:"retired,omitempty" doc:"Its vendor has withdrawn it."`
	Reason       string            `json:"route_reason" enum:"pinned,default_model,requested_model,auto,failover,policy_rewrite"`
	Capabilities ModelCapabilities `json:"capabilities"`
	Verification *ToolVerification `json:"verification,omitempty" doc:"The last tool probe, if it still holds."`
	Price        *price.Price      `json:"price,omitempty" doc:"Absent if unknown. Under a ceiling the model then stops after one call, unless its provider reports costs."`
	PriceSource  string            `json:"price_source" enum:"override,local,catalog,unknown"`
}

// ModelCapabilities is what a model can do.
type ModelCapabilities struct {
	Tools     string `json:"tool_calling" enum:"unknown,none,basic"`
	Images    string `json:"image_input" enum:"unknown,none,supported"`
	Streaming bool   `json:"streaming"`
	Window    int    `json:"max_context_tokens,omitempty" doc:"The window that Hecate budgets against; absent if unknown."`
	MaxOutput int    `json:"max_output_tokens,omitempty"`
	Reasoning string `json:"reasoning,omitempty" enum:"none,supported" doc:"Whether it can be asked to think. Absent if unknown."`
	Effort    string `json:"recommended_effort,omitempty" doc:"The reasoning effort that it gets if none is chosen. Absent if that is left to its server."`
}

// Facts describes the model that a task with this choice would get.
func (g *Gateway) Facts(ctx context.Context, provider, model string) (ModelFacts, error) {
	route, err := g.Route(ctx, provider, model)
	if err != nil {
		return ModelFacts{}, err
	}
	p, err := g.find(route.Provider)
	if err != nil {
		return ModelFacts{}, err
	}
	return g.facts(ctx, p, route), nil
}

func (g *Gateway) facts(ctx context.Context, p providerRecord, route Route) ModelFacts {
	m := g.withProbeResult(p, g.lookUp(ctx, p, route.Model).ModelInfo)
	facts := ModelFacts{
		Provider:     p.ID,
		Kind:         g.kindOf(p, m.ID),
		Retired:      m.Retired,
		Model:        m.ID,
		Reason:       route.Reason,
		Verification: g.verification(p, m.ID),
		Capabilities: ModelCapabilities{
			Tools:     m.Tools,
			Images:    m.Images,
			Streaming: true,
			Window:    minLimit(m.ContextLength, g.config.MaxPromptTokens),
			MaxOutput: m.MaxOutput,
			Reasoning: m.Reasoning,
			Effort:    g.recommendedEffort(p, m),
		},
	}
	facts.Price, facts.PriceSource = g.price(p, m.ID)
	return facts
}

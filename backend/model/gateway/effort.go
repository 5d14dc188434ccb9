package gateway

import (
	"regexp"
	"slices"
	"sync"

	"hecate/backend/model/llm"
	"hecate/backend/platform/effort"
)

// RecommendedEffort in a request asks for the level that suits coding on whichever model answers.
const RecommendedEffort = "recommended"

// Families whose models think little or not at all unless they are asked to. Their names are also found behind
// the prefixes of OpenRouter and Bedrock. The other vendors' reasoning models think by default.
var (
	thinkingClaude = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(^|[/.])claude-([a-z]+-([4-9]|\d\d|preview)|3[.-]7)`)
	})
	thinkingGPT = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(^|[/.])(gpt-([5-9]|[12]\d)|o[1-9])\b`)
	})
	// fixedEffortGPT models take one level, or have a high one by default.
	fixedEffortGPT = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)-(chat|pro|search)\b`) })
)

// recommendedEffort is empty where the choice is left to the server.
func (g *Gateway) recommendedEffort(p providerRecord, m llm.ModelInfo) string {
	// Other servers that offer Claude in OpenAI's protocol have no field in which its signed thinking could go back.
	replaysClaude := p.Protocol == llm.Anthropic || p.PresetID == "openrouter"
	entry, _ := g.catalogEntry(p, m.ID)
	switch {
	case m.Reasoning == noSupport:
		return ""
	case slices.Contains(effort.Levels, entry.Effort):
		return entry.Effort
	case replaysClaude && thinkingClaude().MatchString(m.ID):
		return "high"
	case thinkingGPT().MatchString(m.ID) && !fixedEffortGPT().MatchString(m.ID):
		return "medium"
	}
	return ""
}

// effortFor gives the level to ask of a model.
func (c *call) effortFor(p providerRecord, m llm.ModelInfo) string {
	switch {
	case c.effort == RecommendedEffort:
		return c.recommendedEffort(p, m)
	case m.Reasoning == noSupport && !c.request.Exact:
		return ""
	}
	return c.effort
}

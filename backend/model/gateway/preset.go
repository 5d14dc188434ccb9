package gateway

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"hecate/backend/model/llm"
	"hecate/backend/platform/secret"
)

// ProviderPreset is a well-known provider.
type ProviderPreset struct {
	ID       string       `json:"id"`
	Name     string       `json:"name"`
	Kind     string       `json:"kind" enum:"cloud,local"`
	Protocol llm.Protocol `json:"protocol" enum:"openai,openai_responses,anthropic,ollama"`
	BaseURL  string       `json:"base_url"`
	KeyEnv   string       `json:"api_key_env,omitempty"`

	AddressExample string `json:"address_example,omitempty" doc:"Set if each account has an address of its own. base_url is then empty."`
}

// Kinds of provider. A local one costs nothing unless it, or the user, says otherwise.
const (
	Cloud = "cloud"
	Local = "local"
)

// Presets lists the well-known providers.
var Presets = []ProviderPreset{
	localPreset("ollama", "Ollama", llm.Ollama, "http://127.0.0.1:11434/v1"),
	localPreset("lmstudio", "LM Studio", llm.ChatCompletions, "http://127.0.0.1:1234/v1"),
	localPreset("llamacpp", "llama.cpp", llm.ChatCompletions, "http://127.0.0.1:8080/v1"),
	localPreset("vllm", "vLLM", llm.ChatCompletions, "http://127.0.0.1:8000/v1"),
	vendorPreset("openai", "OpenAI", llm.Responses, "https://api.openai.com/v1"),
	vendorPreset("anthropic", "Anthropic", llm.Anthropic, "https://api.anthropic.com/v1"),
	vendorPreset("gemini", "Gemini", llm.ChatCompletions, "https://generativelanguage.googleapis.com/v1beta/openai"),
	vendorPreset("openrouter", "OpenRouter", llm.ChatCompletions, "https://openrouter.ai/api/v1"),
	vendorPreset("deepseek", "DeepSeek", llm.ChatCompletions, "https://api.deepseek.com/v1"),
	vendorPreset("mistral", "Mistral", llm.ChatCompletions, "https://api.mistral.ai/v1"),
	vendorPreset("groq", "Groq", llm.ChatCompletions, "https://api.groq.com/openai/v1"),
	vendorPreset("xai", "xAI", llm.ChatCompletions, "https://api.x.ai/v1"),
	vendorPreset("together", "Together", llm.ChatCompletions, "https://api.together.ai/v1"),
	cloudPreset(azure, "Azure", llm.Responses, "https://RESOURCE.openai.azure.com"),
	cloudPreset(bedrock, "Amazon Bedrock", llm.Anthropic, "https://bedrock-mantle.us-east-1.api.aws"),
	cloudPreset(vertex, "Vertex AI", llm.ChatCompletions,
		"https://aiplatform.googleapis.com/v1/projects/PROJECT/locations/global"),
}

func localPreset(id, name string, protocol llm.Protocol, address string) ProviderPreset {
	return ProviderPreset{ID: id, Name: name, Kind: Local, Protocol: protocol, BaseURL: address}
}

func vendorPreset(id, name string, protocol llm.Protocol, address string) ProviderPreset {
	return ProviderPreset{ID: id, Name: name, Kind: Cloud, Protocol: protocol, BaseURL: address,
		KeyEnv: strings.ToUpper(id) + "_API_KEY"}
}

func cloudPreset(id, name string, protocol llm.Protocol, example string) ProviderPreset {
	return ProviderPreset{ID: id, Name: name, Kind: Cloud, Protocol: protocol, AddressExample: example}
}

var protocols = []llm.Protocol{llm.ChatCompletions, llm.Responses, llm.Anthropic, llm.Ollama}

func preset(id string) (ProviderPreset, bool) {
	if i := slices.IndexFunc(Presets, func(p ProviderPreset) bool { return p.ID == id }); i >= 0 {
		return Presets[i], true
	}
	return ProviderPreset{}, false
}

// presetAt recognises a vendor by its address. Ollama is the one local server with a port of its own.
func presetAt(address string) ProviderPreset {
	if p, ok := preset(cloudAt(parseURL(address).Hostname())); ok {
		return p
	}
	for _, p := range Presets {
		if (p.KeyEnv != "" || p.Protocol == llm.Ollama) && secret.Origin(p.BaseURL) == secret.Origin(address) {
			return p
		}
	}
	return ProviderPreset{}
}

// presetURL lets PROVIDER_<NAME>_BASE_URL say where a preset's server listens.
func (g *Gateway) presetURL(p ProviderPreset) string {
	if override, _, err := cleanURL(g.config.ProviderURLs[p.ID], p.Protocol); err == nil {
		return override
	}
	return p.BaseURL
}

// ImportableKey is a vendor's usual variable, found in the environment. It never holds the key.
type ImportableKey struct {
	PresetID string `json:"preset_id"`
	Name     string `json:"name"`
	Variable string `json:"variable"`
	Added    bool   `json:"added" doc:"A provider of this preset has a key already."`
}

// Importable lists the keys that the user could import.
func (g *Gateway) Importable() []ImportableKey {
	found := []ImportableKey{}
	for _, p := range Presets {
		if g.config.APIKeys[p.KeyEnv] != "" {
			hasKey := func(other providerRecord) bool { return other.PresetID == p.ID && other.KeyPlace != "" }
			found = append(found, ImportableKey{p.ID, p.Name, p.KeyEnv, slices.ContainsFunc(g.all(), hasKey)})
		}
	}
	return found
}

// LocalServer is what answered, or did not, where a local server usually listens.
type LocalServer struct {
	PresetID string   `json:"preset_id"`
	Name     string   `json:"name"`
	BaseURL  string   `json:"base_url"`
	Status   string   `json:"status" enum:"running,not_found"`
	Models   []string `json:"models"`
	Added    bool     `json:"added" doc:"It is one of the providers already."`
}

const discoveryTimeout = 2 * time.Second

// Discover looks for local servers on this machine.
func (g *Gateway) Discover(ctx context.Context) []LocalServer {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	found := []LocalServer{}
	for _, p := range Presets {
		// Whatever listens on vLLM's port is far more likely to be the user's own web application.
		if p.Kind == Local && (p.ID != "vllm" || g.config.ProviderURLs[p.ID] != "") {
			address := g.presetURL(p)
			atAddress := func(other providerRecord) bool {
				return secret.Origin(other.BaseURL) == secret.Origin(address)
			}
			found = append(found, LocalServer{
				PresetID: p.ID,
				Name:     p.Name,
				BaseURL:  address,
				Status:   "not_found",
				Models:   []string{},
				Added:    slices.ContainsFunc(g.all(), atAddress),
			})
		}
	}
	var probes sync.WaitGroup
	for i := range found {
		probes.Go(func() {
			// All of them serve this list, and Ollama's own would take a request for each model.
			endpoint := &llm.Endpoint{
				HTTP:     g.pool.client,
				Protocol: llm.ChatCompletions,
				BaseURL:  found[i].BaseURL,
				Quirks:   new(llm.Quirks),
			}
			models, err := endpoint.Models(ctx)
			if err == nil {
				found[i].Status = "running"
				found[i].Models = modelIDs(models)
			}
		})
	}
	probes.Wait()
	return found
}

func modelIDs(models []llm.ModelInfo) []string {
	ids := make([]string, len(models))
	for i, model := range models {
		ids[i] = model.ID
	}
	return ids
}

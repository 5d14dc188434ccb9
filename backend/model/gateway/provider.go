package gateway

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"hecate/backend/model/llm"
	"hecate/backend/platform/config"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/secret"
)

// Provider is a model server that runs may use. It never holds a secret.
type Provider struct {
	ID          string       `json:"id"`
	Name        string       `json:"name"`
	PresetID    string       `json:"preset_id,omitempty"`
	Kind        string       `json:"kind" enum:"cloud,local"`
	Protocol    llm.Protocol `json:"protocol" enum:"openai,openai_responses,anthropic,ollama"`
	BaseURL     string       `json:"base_url"`
	KeyPlace    secret.Place `json:"credential_store,omitempty" enum:"keychain,file,memory,environment" doc:"Where its key is kept, if it has one."`
	KeyCommand  string       `json:"key_command,omitempty" doc:"The command that prints its key, if it has one."`
	HeaderNames []string     `json:"header_names,omitempty" doc:"Its extra headers, whose values are kept like keys."`
	Window      int          `json:"context_window,omitempty" doc:"In tokens, if the user has set it."`
	Models      []string     `json:"models,omitempty" doc:"The models to offer, if the user has named them."`
	Locked      bool         `json:"locked,omitempty" doc:"PROVIDER_ variables define it, so it cannot be edited."`
}

// providerRecord is a provider with its private fields, whether it comes from the store, the environment
// or the program.
type providerRecord struct {
	Provider
	// Generation is new whenever a change may put another server or account behind the id.
	Generation   string       `json:"generation"`
	KeyName      string       `json:"key_name,omitempty"` // new with each key
	HeadersName  string       `json:"headers_name,omitempty"`
	HeadersPlace secret.Place `json:"headers_place,omitempty"`

	// These stand in for stored secrets: they are the environment's, or not saved yet.
	key     string
	headers map[string]string
	builtIn llm.Model
}

func (p providerRecord) needsKey() bool {
	known := presetAt(p.BaseURL)
	return known.ID == p.PresetID && known.Kind == Cloud && len(p.HeaderNames) == 0
}

// newProvider builds a provider from a preset, an address, or both.
func newProvider(known ProviderPreset, address string, protocol llm.Protocol) (Provider, error) {
	if protocol != "" && !slices.Contains(protocols, protocol) {
		return Provider{}, fault.New(fault.Invalid,
			"%.40q is not a protocol; the choices are %v.", protocol, protocols).
			Try("Choose one of them.")
	}
	if known.AddressExample != "" && cmp.Or(address, known.BaseURL) == "" {
		return Provider{}, fault.New(fault.Invalid, "%s needs the address of your own account there.", known.Name).
			Try("Give a base URL such as %s.", known.AddressExample)
	}
	base, protocol, err := cleanURL(cmp.Or(address, known.BaseURL), protocol)
	if err != nil {
		return Provider{}, err
	}
	chosenAzure := known.ID == azure
	if known.ID == "" {
		known = presetAt(base)
	}
	if known.Protocol == llm.Responses && known.BaseURL != base && !chosenAzure {
		known.Protocol = llm.ChatCompletions // what every proxy of OpenAI speaks
	}
	p := Provider{
		Name:     known.Name,
		PresetID: known.ID,
		Kind:     cmp.Or(known.Kind, Cloud),
		Protocol: cmp.Or(protocol, known.Protocol, llm.ChatCompletions),
	}
	if strings.EqualFold(parseURL(base).Hostname(), ollamaCloudHost) {
		p.Kind = Cloud
	}
	p.BaseURL, _, err = cleanURL(base, p.Protocol)
	return p, err
}

func fromEnv(given config.Provider) (p providerRecord, err error) {
	known, _ := preset(given.ID)
	p.Provider, err = newProvider(known, given.BaseURL, llm.Protocol(given.Protocol))
	if err == nil {
		p.key, err = cleanKey(given.APIKey)
	}
	if err == nil && given.APIKey != "" && given.KeyCommand != "" {
		err = errKeyAndCommand
	}
	if err != nil {
		prefix := "PROVIDER_" + strings.ToUpper(given.ID)
		return p, fault.New(fault.Invalid, "%s: %w", prefix, err).
			Try("Check %[1]s_BASE_URL, %[1]s_PROTOCOL and %[1]s_API_KEY.", prefix)
	}
	p.ID = given.ID
	p.Name = cmp.Or(known.Name, given.ID)
	p.Kind = cmp.Or(given.Kind, p.Kind)
	p.Window, p.Models, p.Locked = given.Window, given.Models, true
	p.KeyCommand = given.KeyCommand
	if len(p.Models) == 0 {
		p.Models = modelsInAddress(given.BaseURL)
	}
	if p.key != "" {
		p.KeyPlace = "environment"
	}
	// The key is left out because generations are stored, and it cannot change while Hecate runs.
	digest := sha256.Sum256(fmt.Appendln(nil, p.ID, p.Protocol, p.BaseURL))
	p.Generation = fmt.Sprintf("gen_%x", digest[:8])
	return p, nil
}

func (g *Gateway) all() []providerRecord {
	all := slices.Clone(g.envProviders)
	for _, p := range g.providers.List() {
		if !slices.ContainsFunc(g.envProviders, func(env providerRecord) bool { return env.ID == p.ID }) {
			all = append(all, p)
		}
	}
	return all
}

// Providers lists the environment's providers, then the saved ones.
func (g *Gateway) Providers() []Provider {
	providers := []Provider{}
	for _, p := range g.all() {
		providers = append(providers, p.Provider)
	}
	return providers
}

// find looks a provider up by id, or else by name. What named a removed provider finds no other.
func (g *Gateway) find(name string) (providerRecord, error) {
	all := g.all()
	i := slices.IndexFunc(all, func(p providerRecord) bool { return p.ID == name })
	if model := g.builtIn[name]; i < 0 && model != nil {
		return providerRecord{
			Provider:   Provider{ID: name, Name: name, Kind: Local, Locked: true},
			Generation: name,
			builtIn:    model}, nil
	}
	if i < 0 && g.wasRemoved(name) {
		return providerRecord{}, removedError(name, all)
	}
	if i < 0 {
		i = slices.IndexFunc(all, func(p providerRecord) bool {
			return strings.EqualFold(p.ID, name) || strings.EqualFold(p.Name, name)
		})
	}
	if i < 0 {
		return providerRecord{}, fault.New(fault.ModelNotConfigured, "There is no provider %.80q.", name).
			Try("Add it in Settings, or choose another model.")
	}
	return all[i], nil
}

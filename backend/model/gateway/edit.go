package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/model/llm"
	"hecate/backend/platform/config"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/secret"
)

// Change is a request to edit a provider. Absent fields change nothing.
type Change struct {
	Name            string            `json:"name,omitempty" maxLength:"100"`
	CustomName      string            `json:"custom_name,omitempty" maxLength:"100" doc:"Wins over name."`
	BaseURL         string            `json:"base_url,omitempty" maxLength:"2048"`
	Kind            string            `json:"kind,omitempty" enum:"cloud,local" doc:"A new custom provider is local if it is on this machine."`
	Protocol        llm.Protocol      `json:"protocol,omitempty" enum:"openai,openai_responses,anthropic,ollama"`
	APIKey          string            `json:"api_key,omitempty"`
	KeyCommand      *string           `json:"key_command,omitempty" doc:"A shell command that prints a short-lived key. It runs outside the sandbox, and replaces a stored key. Empty removes it."`
	ImportKey       bool              `json:"import_key,omitempty" doc:"Save the key that the preset's usual variable holds."`
	Headers         map[string]string `json:"headers,omitzero" doc:"Replaces the extra headers. An empty value keeps the stored one."`
	KeepCredentials bool              `json:"keep_credentials,omitempty" doc:"Send the stored key and headers to a new base URL on another host or port."`
	Window          *int              `json:"context_window,omitempty" minimum:"0" maximum:"100000000" doc:"In tokens; for Ollama, the size to load. 0 leaves it to Hecate."`
	Models          []string          `json:"models,omitzero" maxItems:"200" doc:"The models to offer, for a server that cannot list them. Empty asks the server."`
	Verify          bool              `json:"verify,omitempty" doc:"Save only if the server then lists its models."`
}

// Addition describes a new provider.
type Addition struct {
	Change
	PresetID string `json:"preset_id,omitempty"`
}

// Add saves a provider.
func (g *Gateway) Add(ctx context.Context, a Addition) (Provider, error) {
	known, ok := preset(a.PresetID)
	if !ok && a.PresetID != "" {
		return Provider{}, fault.New(fault.Invalid, "There is no provider preset %.40q.", a.PresetID).
			Try("Leave preset_id out and give a base_url.")
	}
	p, err := newProvider(known, cmp.Or(a.BaseURL, g.presetURL(known)), a.Protocol)
	if err != nil {
		return Provider{}, err
	}
	address := parseURL(p.BaseURL)
	if p.PresetID == "" && onThisMachine(address.Hostname()) {
		p.Kind = Local
	}
	g.editing.Lock()
	defer g.editing.Unlock()
	p.ID = g.freeID(cmp.Or(a.CustomName, known.ID, a.Name, p.PresetID, address.Hostname()))
	p.Name = cmp.Or(p.Name, address.Host)
	p.Models = modelsInAddress(a.BaseURL)
	a.BaseURL = ""
	return g.save(ctx, providerRecord{Provider: p}, a.Change)
}

// Edit changes a saved provider.
func (g *Gateway) Edit(ctx context.Context, id string, change Change) (Provider, error) {
	g.editing.Lock()
	defer g.editing.Unlock()
	p, err := g.editable(id)
	if err != nil {
		return Provider{}, err
	}
	return g.save(ctx, p, change)
}

// ClearKey removes a saved provider's key.
func (g *Gateway) ClearKey(id string) (Provider, error) {
	g.editing.Lock()
	defer g.editing.Unlock()
	old, err := g.editable(id)
	if err != nil {
		return Provider{}, err
	}
	p := old
	p.KeyName = ""
	p.KeyPlace = ""
	p.KeyCommand = ""
	p.Generation = run.NewID("gen")
	stored, err := g.keys.Update(func(keys *secret.Update) error {
		keys.Retire(old.KeyName, old.KeyPlace)
		return g.providers.Put(id, p)
	})
	if !stored {
		return Provider{}, err
	}
	g.audit("provider", id, "key_removed")
	return p.Provider, errors.Join(err, g.dropGeneration(old, p))
}

// Remove deletes a saved provider with its secrets and prices, and unsets it as the default. Its id is
// never given out again.
func (g *Gateway) Remove(id string) error {
	g.editing.Lock()
	defer g.editing.Unlock()
	p, err := g.editable(id)
	if err != nil {
		return err
	}
	err = g.config.Update(func(s *config.Settings) error {
		if chosen, _ := g.find(s.DefaultProvider); chosen.ID == id {
			s.DefaultProvider, s.DefaultModel = "", ""
		}
		if chosen, _ := g.find(s.CheaperProvider); chosen.ID == id {
			s.CheaperProvider, s.CheaperModel = "", ""
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := g.removed.Put(id, removedProvider{id, p.Name}); err != nil {
		return err
	}
	deleted, err := g.keys.Update(func(keys *secret.Update) error {
		keys.Retire(p.KeyName, p.KeyPlace)
		keys.Retire(p.HeadersName, p.HeadersPlace)
		return g.providers.Delete("provider", id)
	})
	if !deleted {
		return err
	}
	g.audit("provider", id, "deleted")
	for _, override := range g.prices.List() {
		if override.Provider == id {
			err = errors.Join(err, g.RemovePrice(id, override.Model))
		}
	}
	return errors.Join(err, g.dropGeneration(p, providerRecord{}))
}

func (g *Gateway) editable(id string) (providerRecord, error) {
	p, err := g.find(id)
	switch {
	case err != nil || p.ID != id || p.builtIn != nil:
		return p, fault.New(fault.NotFound, "There is no provider %.80q.", id).Try("Pick one from Settings.")
	case p.Locked:
		return p, fault.New(fault.Conflict, "%s is defined by the environment.", p.Name).
			Try("Change its PROVIDER_%s_ variables and start Hecate again.", strings.ToUpper(id))
	}
	return p, nil
}

func (g *Gateway) save(ctx context.Context, old providerRecord, change Change) (Provider, error) {
	p, err := g.applyChange(old, change)
	if err != nil {
		return Provider{}, err
	}
	if err := g.checkUnique(p); err != nil {
		return Provider{}, err
	}
	if change.Verify {
		if p, err = g.verify(ctx, p); err != nil {
			return Provider{}, errors.Join(err, g.dropGeneration(p, old))
		}
	}
	stored, err := g.keys.Update(func(keys *secret.Update) error {
		if err := p.storeSecrets(keys); err != nil {
			return err
		}
		return g.providers.Put(p.ID, p)
	})
	if !stored {
		return Provider{}, errors.Join(err, g.dropGeneration(p, old))
	}
	switch {
	case old.Generation == "":
		g.audit("provider", p.ID, "created")
	case old.KeyName != p.KeyName:
		g.audit("provider", p.ID, "key_set")
	default:
		g.audit("provider", p.ID, "updated")
	}
	return p.Provider, errors.Join(err, g.dropGeneration(old, p))
}

// minWindow catches a context window that was given in thousands of tokens.
const minWindow = 1024

// applyChange returns old with the change applied. New secrets are in the result, and are not stored yet.
func (g *Gateway) applyChange(old providerRecord, change Change) (p providerRecord, err error) {
	p = old
	p.Name = cmp.Or(strings.TrimSpace(change.CustomName), strings.TrimSpace(change.Name), p.Name)
	p.Kind = cmp.Or(change.Kind, p.Kind)
	p.Window = *cmp.Or(change.Window, &p.Window)
	if p.Window != 0 && p.Window < minWindow {
		return old, fault.New(fault.Invalid, "A context window of %d tokens is too small for any work.", p.Window).
			Try("Give it in tokens, such as 32768, or give 0 to leave it to Hecate.")
	}
	if named := cleanNames(change.Models); named != nil || (change.Models != nil && !p.needsModelNames()) {
		p.Models = named
	}
	p.Models = cleanNames(slices.Concat(p.Models, modelsInAddress(change.BaseURL)))
	if change.BaseURL != "" || change.Protocol != "" {
		p.Protocol = cmp.Or(change.Protocol, p.Protocol)
		if p.BaseURL, _, err = cleanURL(cmp.Or(change.BaseURL, p.BaseURL), p.Protocol); err != nil {
			return old, err
		}
	}
	if p.key, err = g.newKey(p, change); err != nil {
		return old, err
	}
	if p.KeyCommand, err = newKeyCommand(p, change); err != nil {
		return old, err
	}
	keepsHeaders := change.Headers == nil
	if !keepsHeaders {
		stored, _ := g.headers(old) // unreadable ones must not stop the user from entering them again
		if p.headers, err = cleanHeaders(change.Headers, stored); err != nil {
			return old, err
		}
		p.HeaderNames = slices.Sorted(maps.Keys(p.headers))
		keepsHeaders = slices.ContainsFunc(slices.Collect(maps.Values(change.Headers)), func(value string) bool {
			return unquote(value) == ""
		})
	}
	keepsKey := p.key == "" && p.KeyCommand == old.KeyCommand && (old.KeyName != "" || old.KeyCommand != "")
	keepsSecrets := keepsKey || (old.HeadersName != "" && keepsHeaders)
	if keepsSecrets {
		err := secret.CheckMove("the saved credentials of "+p.Name, old.BaseURL, p.BaseURL, change.KeepCredentials)
		if err != nil {
			return old, err
		}
	}
	if p.Generation == "" || p.BaseURL != old.BaseURL || p.Protocol != old.Protocol || p.Kind != old.Kind ||
		p.key != "" || p.KeyCommand != old.KeyCommand || p.headers != nil {
		p.Generation = run.NewID("gen")
	}
	return p, nil
}

func cleanNames(given []string) (names []string) {
	for _, name := range given {
		name = unquote(name)
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (g *Gateway) newKey(p providerRecord, change Change) (string, error) {
	if !change.ImportKey {
		return cleanKey(change.APIKey)
	}
	known, _ := preset(p.PresetID)
	switch {
	case g.config.APIKeys[known.KeyEnv] == "":
		return "", fault.New(fault.Invalid, "Hecate's environment holds no key for %s.", p.Name).
			Try("Paste the key instead.")
	case secret.Origin(p.BaseURL) != secret.Origin(g.presetURL(known)):
		// An API client could otherwise have the key sent to its own server.
		return "", fault.New(fault.Invalid, "%s is imported only for %s's own address.", known.KeyEnv, known.Name).
			Try("Paste the key instead.")
	}
	return cleanKey(g.config.APIKeys[known.KeyEnv])
}

func (g *Gateway) checkUnique(p providerRecord) error {
	for _, other := range g.all() {
		if other.ID != p.ID && secret.Origin(other.BaseURL) == secret.Origin(p.BaseURL) &&
			parseURL(other.BaseURL).Path == parseURL(p.BaseURL).Path {
			return fault.New(fault.Conflict, "%s already uses %s.", other.Name, p.BaseURL).
				Try("Edit that provider instead.")
		}
	}
	return nil
}

// verify checks that the server lists its models. If it does so only under /v1, the URL is corrected.
func (g *Gateway) verify(ctx context.Context, p providerRecord) (providerRecord, error) {
	_, err := g.list(ctx, p)
	if !fault.Is(err, fault.Upstream) {
		return p, err
	}
	if !strings.HasSuffix(p.BaseURL, "/v1") && !p.needsModelNames() {
		withV1 := p
		withV1.BaseURL = p.BaseURL + "/v1"
		withV1.Generation = run.NewID("gen")
		if _, err := g.list(ctx, withV1); err == nil {
			return withV1, g.checkUnique(withV1)
		}
	}
	if len(p.Models) > 0 { // the user has named the models, so no listing is needed
		return p, nil
	}
	return p, err
}

// storeSecrets moves a new key and new headers into the key store, in place of the old ones.
func (p *providerRecord) storeSecrets(keys *secret.Update) (err error) {
	key, headers := p.key, p.headers
	p.key, p.headers = "", nil
	if key != "" || p.KeyCommand != "" {
		keys.Retire(p.KeyName, p.KeyPlace)
		p.KeyName, p.KeyPlace = "", ""
	}
	if key != "" {
		p.KeyName = run.NewID("key")
		if p.KeyPlace, err = keys.Add(p.KeyName, key); err != nil {
			return err
		}
	}
	if headers != nil {
		keys.Retire(p.HeadersName, p.HeadersPlace)
		p.HeadersName, p.HeadersPlace = "", ""
	}
	if len(headers) > 0 {
		text, _ := json.Marshal(headers) // strings always encode
		p.HeadersName = run.NewID("headers")
		p.HeadersPlace, err = keys.Add(p.HeadersName, string(text))
	}
	return err
}

// dropGeneration forgets what was learned about one version of a provider, unless the kept version shares it.
func (g *Gateway) dropGeneration(old, kept providerRecord) (err error) {
	if old.Generation == kept.Generation {
		return nil
	}
	g.mu.Lock()
	delete(g.servers, old.Generation)
	g.mu.Unlock()
	for _, probe := range g.probes.List() {
		if probe.Generation == old.Generation {
			err = errors.Join(err, g.probes.Delete("probe", modelKey(probe.Generation, probe.Model)))
		}
	}
	for _, key := range g.costReports.IDs(func(r costReport) bool { return r.Generation == old.Generation }) {
		err = errors.Join(err, g.costReports.Delete("cost report", key))
	}
	return err
}

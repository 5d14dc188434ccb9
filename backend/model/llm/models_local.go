package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// The local servers say more on routes of their own. Only the list itself has
// to work: what an older version does not answer stays unknown.

type ollamaList struct {
	Error  wireError
	Models []struct {
		Name, Digest string
		Window       int    `json:"context_length"`
		RemoteHost   string `json:"remote_host"`
	}
}

func (e *Endpoint) ollamaModels(ctx context.Context) ([]ModelInfo, error) {
	var installed, running ollamaList
	if err := e.fetch(ctx, e.root()+"/api/tags", nil, &installed); err != nil {
		return []ModelInfo{}, err
	} else if installed.Models == nil {
		return []ModelInfo{}, notAList(installed.Error)
	}
	_ = e.fetch(ctx, e.root()+"/api/ps", nil, &running)
	models := make([]ModelInfo, len(installed.Models))
	var group errgroup.Group
	group.SetLimit(4)
	for i, model := range installed.Models {
		group.Go(func() error {
			models[i] = e.showOllama(ctx, model.Name, model.Digest)
			models[i].RemoteHost = model.RemoteHost
			for _, loaded := range running.Models {
				if loaded.Name == model.Name && loaded.Window > 0 {
					models[i].Loaded = loaded.Window
				}
			}
			return nil
		})
	}
	return models, group.Wait()
}

// showOllama asks once for each version of a model, since Ollama reads the model's file to answer.
func (e *Endpoint) showOllama(ctx context.Context, name, digest string) ModelInfo {
	quirks := cmp.Or(e.Quirks, &Quirks{})
	key := name + "@" + digest
	if known, ok := quirks.ollamaInfo.Load(key); ok && digest != "" {
		return known.(ModelInfo)
	}
	var shown struct {
		Capabilities []string
		Parameters   string
		Info         map[string]json.RawMessage `json:"model_info"`
	}
	model := unknownModel(name)
	quoted, _ := json.Marshal(name) // a string
	if e.fetch(ctx, e.root()+"/api/show", [][]byte{[]byte(`{"model":`), quoted, []byte("}")}, &shown) != nil {
		return model
	}
	architecture := strings.Trim(string(shown.Info["general.architecture"]), `"`)
	model.ContextLength = parseCount(string(shown.Info[architecture+".context_length"]))
	for line := range strings.Lines(shown.Parameters) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[0] == "num_ctx" {
			model.Loaded = parseCount(fields[1])
		}
	}
	model.setCapabilities(listContains(shown.Capabilities, "tools"), listContains(shown.Capabilities, "vision"))
	model.SetReasoning(listContains(shown.Capabilities, "thinking"))
	quirks.ollamaInfo.Store(key, model)
	return model
}

// askOllama marks the cloud models, which Ollama's list in OpenAI's format does not.
func (e *Endpoint) askOllama(ctx context.Context, models []ModelInfo) {
	var installed ollamaList
	_ = e.fetch(ctx, e.root()+"/api/tags", nil, &installed)
	for _, model := range installed.Models {
		if i := slices.IndexFunc(models, func(m ModelInfo) bool { return m.ID == model.Name }); i >= 0 {
			models[i].RemoteHost = model.RemoteHost
		}
	}
}

func (e *Endpoint) askLlamaCpp(ctx context.Context, models []ModelInfo) {
	var props struct {
		Settings struct {
			Window int `json:"n_ctx"`
		} `json:"default_generation_settings"`
		Modalities struct{ Vision *bool }
		Template   struct {
			Tools bool `json:"supports_tool_calls"`
		} `json:"chat_template_caps"`
	}
	// A server with several models would load one to answer for it.
	if len(models) != 1 || e.fetch(ctx, e.root()+"/props", nil, &props) != nil || props.Settings.Window <= 0 {
		return
	}
	m := &models[0]
	m.ContextLength, m.Loaded = props.Settings.Window, props.Settings.Window
	m.setCapabilities(nil, props.Modalities.Vision)
	if props.Template.Tools { // without that, it may still make do with a generic template
		m.Tools = "basic"
	}
}

type lmStudioModel struct {
	Key, ID, Type string
	MaxContext    int `json:"max_context_length"`
	Loaded        int `json:"loaded_context_length"`
	Instances     []struct {
		ID     string
		Config struct {
			Window int `json:"context_length"`
		}
	} `json:"loaded_instances"`
	Capabilities json.RawMessage // an object, or in version 0 a list
}

func (e *Endpoint) askLMStudio(ctx context.Context, models []ModelInfo) {
	var page struct{ Models, Data []lmStudioModel }
	if e.fetch(ctx, e.root()+"/api/v1/models", nil, &page) != nil || page.Models == nil {
		_ = e.fetch(ctx, e.root()+"/api/v0/models", nil, &page)
	}
	for _, known := range append(page.Models, page.Data...) {
		loaded := map[string]int{cmp.Or(known.Key, known.ID): known.Loaded}
		for _, instance := range known.Instances {
			loaded[instance.ID] = instance.Config.Window
		}
		for i := range models {
			if window, ok := loaded[models[i].ID]; ok {
				models[i].ContextLength = cmp.Or(window, known.MaxContext)
				models[i].Loaded = window
				known.describe(&models[i])
			}
		}
	}
}

// describe leaves tools unknown for a model that was not trained for them, since LM Studio then prompts
// for them itself.
func (l lmStudioModel) describe(m *ModelInfo) {
	var list []string
	var object struct {
		Vision bool
		Tools  bool `json:"trained_for_tool_use"`
	}
	if json.Unmarshal(l.Capabilities, &list) != nil {
		_ = json.Unmarshal(l.Capabilities, &object) // an embedding model has neither
	}
	m.setCapabilities(nil, new(object.Vision || l.Type == "vlm"))
	if strings.HasPrefix(l.Type, "embedding") {
		m.Tools = "none"
	} else if object.Tools || slices.Contains(list, "tool_use") {
		m.Tools = "basic"
	}
}

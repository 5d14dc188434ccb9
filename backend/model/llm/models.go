package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// ModelInfo is a model that a server offers.
type ModelInfo struct {
	ID string `json:"id"`
	// ContextLength is the most that a request can have. For Ollama, which loads
	// whatever Request.Window asks for, that is what the model was trained for.
	ContextLength int    `json:"context_length,omitempty"`
	Loaded        int    `json:"loaded_context_length,omitempty" doc:"The window that a local server has loaded the model with, or is set to."`
	Tools         string `json:"tool_calling" enum:"unknown,none,basic"`
	MaxOutput     int    `json:"max_output_tokens,omitempty"`
	Images        string `json:"image_input" enum:"unknown,none,supported"`
	Reasoning     string `json:"reasoning,omitempty" enum:"none,supported" doc:"Whether it can be asked to think. Absent if unknown."`
	RemoteHost    string `json:"remote_host,omitempty" doc:"Where a local Ollama sends the calls to this model, if it is one of its cloud models."`
	Retired       bool   `json:"retired,omitempty" doc:"Its vendor has withdrawn it."`
}

func unknownModel(id string) ModelInfo { return ModelInfo{ID: id, Tools: "unknown", Images: "unknown"} }

// setCapabilities records what a server reported. A nil argument means that it reported nothing.
func (m *ModelInfo) setCapabilities(tools, images *bool) {
	if tools != nil {
		m.Tools = "none"
		if *tools {
			m.Tools = "basic"
		}
	}
	if images != nil {
		m.Images = "none"
		if *images {
			m.Images = "supported"
		}
	}
}

// SetReasoning records whether the model can think, unless that is known already or is not reported.
func (m *ModelInfo) SetReasoning(reasons *bool) {
	switch {
	case reasons == nil || m.Reasoning != "":
	case *reasons:
		m.Reasoning = "supported"
	default:
		m.Reasoning = "none"
	}
}

// listContains reports whether list contains word. It returns nil if the server sent no list.
func listContains(list []string, word string) *bool {
	if list == nil {
		return nil
	}
	return new(slices.Contains(list, word))
}

// listedModel has every vendor's fields.
type listedModel struct {
	ID            string
	Owner         string   `json:"owned_by"`
	ContextLength int      `json:"context_length"`     // OpenRouter, Together
	ContextWindow int      `json:"context_window"`     // Groq
	MaxContext    int      `json:"max_context_length"` // Mistral
	MaxModelLen   int      `json:"max_model_len"`      // vLLM
	MaxInput      int      `json:"max_input_tokens"`   // Anthropic
	MaxTokens     int      `json:"max_tokens"`
	MaxCompletion int      `json:"max_completion_tokens"`
	Parameters    []string `json:"supported_parameters"`
	Type          string   // Together
	Active        *bool    // Groq
	Deprecation   string   // Mistral
	Expiration    string   `json:"expiration_date"` // OpenRouter
	Architecture  struct {
		Inputs []string `json:"input_modalities"`
	}
	TopProvider struct {
		MaxCompletion int `json:"max_completion_tokens"`
	} `json:"top_provider"`
	Capabilities struct {
		Tools    *bool `json:"function_calling"`
		Chat     *bool `json:"completion_chat"`
		Vision   *bool
		Images   struct{ Supported *bool } `json:"image_input"`
		Thinking struct{ Supported *bool }
	}
}

func (l listedModel) info(e *Endpoint) ModelInfo {
	m := unknownModel(l.ID)
	if e.Vendor == "gemini" {
		m.ID = strings.TrimPrefix(m.ID, "models/")
	}
	m.ContextLength = max(0, cmp.Or(l.ContextLength, l.ContextWindow, l.MaxContext, l.MaxModelLen, l.MaxInput))
	m.MaxOutput = max(0, cmp.Or(l.TopProvider.MaxCompletion, l.MaxCompletion))
	if e.Protocol == Anthropic { // elsewhere max_tokens can mean the window
		m.MaxOutput = max(0, l.MaxTokens)
		if strings.HasPrefix(m.ID, "claude") {
			m.Tools = "basic"
		}
	}
	m.setCapabilities(cmp.Or(listContains(l.Parameters, "tools"), l.Capabilities.Tools),
		cmp.Or(listContains(l.Architecture.Inputs, "image"), l.Capabilities.Vision, l.Capabilities.Images.Supported))
	m.SetReasoning(l.Capabilities.Thinking.Supported)
	if e.Vendor == "openrouter" { // other servers that have this list do not name every parameter in it
		m.SetReasoning(listContains(l.Parameters, "reasoning"))
	}
	if slices.Contains(typesNotForChat, l.Type) || isFalse(l.Capabilities.Chat) {
		m.Tools = "none"
	}
	m.Retired = isFalse(l.Active) || hasPassed(cmp.Or(l.Deprecation, l.Expiration))
	return m
}

// typesNotForChat are Together's names for its other kinds of model.
var typesNotForChat = []string{
	"language",
	"code",
	"embedding",
	"rerank",
	"moderation",
	"image",
	"video",
	"audio",
	"transcribe",
}

func isFalse(reported *bool) bool { return reported != nil && !*reported }

// hasPassed reports whether a date has come. A time of day may follow it.
func hasPassed(date string) bool {
	day, _, _ := strings.Cut(date, "T")
	at, err := time.Parse(time.DateOnly, day)
	return err == nil && time.Now().After(at)
}

// Models asks the server what it offers.
func (e *Endpoint) Models(ctx context.Context) ([]ModelInfo, error) {
	if e.Protocol == Ollama {
		return e.ollamaModels(ctx)
	}
	listed, err := e.list(ctx)
	models, owner := []ModelInfo{}, ""
	for _, entry := range listed {
		if entry.ID != "" {
			models = append(models, entry.info(e))
			owner = entry.Owner
		}
	}
	switch {
	case err != nil || len(models) == 0:
	case e.Vendor == "llamacpp" || owner == "llamacpp":
		e.askLlamaCpp(ctx, models)
	case e.Vendor == "lmstudio" || owner == "organization_owner":
		e.askLMStudio(ctx, models)
	case e.Vendor == "ollama" || owner == "library":
		e.askOllama(ctx, models)
	}
	return models, err
}

const maxPages = 20

func (e *Endpoint) list(ctx context.Context) (listed []listedModel, err error) {
	query := ""
	if e.Protocol == Anthropic {
		query = "?limit=1000"
	}
	for range maxPages {
		var raw json.RawMessage
		if err := e.fetch(ctx, e.BaseURL+"/models"+query, nil, &raw); err != nil {
			return nil, err
		}
		var page struct {
			Object string
			Error  wireError
			Data   []listedModel
			More   bool   `json:"has_more"`
			Last   string `json:"last_id"`
		}
		var into any = &page
		if bytes.HasPrefix(raw, []byte("[")) { // Together sends the bare list
			into = &page.Data
		}
		// A wrong path can answer 200 with an error, and Ollama with no model sends null.
		if decodeLoosely(raw, into) != nil || (page.Data == nil && page.Object != "list") {
			return nil, notAList(page.Error)
		}
		listed = append(listed, page.Data...)
		next := "?limit=1000&after_id=" + url.QueryEscape(page.Last)
		if !page.More || page.Last == "" || next == query {
			break
		}
		query = next
	}
	return listed, nil
}

func notAList(wireErr wireError) *Error {
	return &Error{Status: http.StatusNotFound, Message: cmp.Or(wireErr.message, "its answer is not a list of models")}
}

func (e *Endpoint) fetch(ctx context.Context, address string, body [][]byte, into any) error {
	return e.roundTrip(ctx, address, body, func(answer io.Reader) error {
		limiter := &limitReader{from: answer}
		data, err := io.ReadAll(limiter)
		if !limiter.checkEvent(data) {
			return limiter.exceeded
		} else if err != nil {
			return transientError("the connection broke in the middle of its answer (%v)", err)
		}
		if decodeLoosely(data, into) != nil {
			return notAList(wireError{})
		}
		return nil
	})
}

package price

import (
	"encoding/json"
	"strings"
)

// catwalkModel is a model in Catwalk's list, where all can call tools. Costs are in dollars for a million tokens.
type catwalkModel struct {
	ID           string
	Input        float64 `json:"cost_per_1m_in"`
	Output       float64 `json:"cost_per_1m_out"`
	InputCached  float64 `json:"cost_per_1m_in_cached"`
	OutputCached float64 `json:"cost_per_1m_out_cached"`
	Window       int     `json:"context_window"`
	MaxOutput    int     `json:"default_max_tokens"`
	Images       bool    `json:"supports_attachments"`
	Reasons      *bool   `json:"can_reason"`
	Effort       string  `json:"default_reasoning_effort"`
}

func readCatwalk(data []byte) (entries map[entryKey]Entry, suggested map[string]string, err error) {
	var providers []struct {
		ID        string
		Suggested string `json:"default_large_model_id"`
		Models    []json.RawMessage
	}
	if err := json.Unmarshal(data, &providers); err != nil {
		return nil, nil, err
	}
	entries, suggested = map[entryKey]Entry{}, map[string]string{}
	for _, provider := range providers {
		if !Covers(provider.ID) {
			continue
		}
		suggested[provider.ID] = provider.Suggested
		for _, record := range provider.Models {
			var m catwalkModel
			if !decodeRecord(record, &m) {
				continue
			}
			if provider.ID != "anthropic" && provider.ID != "openai" { // the others' servers pick a level themselves
				m.Effort = ""
			}
			entries[entryKey{provider.ID, m.ID}] = Entry{
				Vendor:    provider.ID,
				ID:        m.ID,
				Price:     m.price(),
				Window:    m.Window,
				MaxOutput: m.MaxOutput,
				Tools:     true,
				Images:    &m.Images,
				Reasons:   m.Reasons,
				Effort:    m.Effort,
			}
		}
	}
	if len(entries) == 0 {
		return nil, nil, errNoModels
	}
	return entries, suggested, nil
}

// price tells the two cache figures apart by their size, because their names mean different things from
// model to model: a read costs less than plain input and a write costs more.
func (m catwalkModel) price() *Price {
	input, output := micros(m.Input), micros(m.Output)
	if (input == 0 || output == 0) && !strings.HasSuffix(m.ID, ":free") {
		return nil
	}
	var cacheRead int64
	for _, figure := range []int64{micros(m.InputCached), micros(m.OutputCached)} {
		if figure > 0 && figure < input {
			cacheRead = figure
		}
	}
	return &Price{Rates: newRates(input, output, cacheRead, micros(m.InputCached))}
}

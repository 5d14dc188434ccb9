package price

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// liteLLMModel is a record in LiteLLM's table, apart from its costs.
type liteLLMModel struct {
	Provider  string `json:"litellm_provider"`
	Mode      string
	Window    float64  `json:"max_input_tokens"`
	MaxOutput float64  `json:"max_output_tokens"`
	Tools     bool     `json:"supports_function_calling"`
	Images    *bool    `json:"supports_vision"`
	Reasons   *bool    `json:"supports_reasoning"`
	Outputs   []string `json:"supported_output_modalities"`
	Retires   string   `json:"deprecation_date"`
}

// liteLLMCosts has a record's fields by name, since a tier's threshold is part of a name. Costs are in
// dollars for one token.
type liteLLMCosts map[string]any

func readLiteLLM(data []byte) (map[entryKey]Entry, error) {
	var table map[string]json.RawMessage
	if err := json.Unmarshal(data, &table); err != nil {
		return nil, err
	}
	entries := map[entryKey]Entry{}
	for _, name := range slices.Sorted(maps.Keys(table)) {
		var m liteLLMModel
		if !decodeRecord(table[name], &m) {
			continue
		}
		vendor := strings.TrimSuffix(m.Provider, "_ai") // Together is together_ai
		var costs liteLLMCosts
		if !Covers(vendor) || !decodeRecord(table[name], &costs) {
			continue
		}
		id, prefixed := strings.CutPrefix(name, m.Provider+"/")
		key := entryKey{vendor, id}
		if _, listed := entries[key]; prefixed || !listed { // some models are listed both ways
			entries[key] = m.entry(key, costs)
		}
	}
	if len(entries) == 0 {
		return nil, errNoModels
	}
	return entries, nil
}

func (m liteLLMModel) entry(key entryKey, costs liteLLMCosts) Entry {
	entry := Entry{Vendor: key.vendor, ID: key.id}
	entry.RetiresAt, _ = time.Parse(time.DateOnly, m.Retires) // most have no date
	// Of the presets, only OpenAI's speaks the Responses API.
	if m.Mode != "chat" && (m.Mode != "responses" || key.vendor != "openai") {
		entry.NotChat = true
		return entry
	}
	entry.NotChat = slices.ContainsFunc(m.Outputs, func(kind string) bool { return kind != "text" })
	entry.Price = costs.price()
	entry.Window = int(m.Window)
	if m.MaxOutput < m.Window { // otherwise it only repeats the window
		entry.MaxOutput = int(m.MaxOutput)
	}
	entry.Tools = m.Tools
	entry.Images = m.Images
	entry.Reasons = m.Reasons
	return entry
}

// price returns nil for a cost of 0, which the table also gives where it does not know one.
func (c liteLLMCosts) price() *Price {
	p := &Price{Rates: c.rates("")}
	if p.Input == 0 || p.Output == 0 {
		return nil
	}
	for name := range c {
		suffix, _ := strings.CutPrefix(name, "input_cost_per_token")
		digits, above := strings.CutPrefix(suffix, "_above_")
		thousands, err := strconv.ParseInt(strings.TrimSuffix(digits, "k_tokens"), 10, 32)
		if rates := c.rates(suffix); above && err == nil && rates.Input > 0 {
			rates.Output = cmp.Or(rates.Output, p.Output)
			p.Tiers = append(p.Tiers, Tier{Above: 1000 * thousands, Rates: rates})
		}
	}
	slices.SortFunc(p.Tiers, func(a, b Tier) int { return cmp.Compare(a.Above, b.Above) })
	return p
}

// rates reads the costs whose names end in suffix, such as "_above_200k_tokens".
func (c liteLLMCosts) rates(suffix string) Rates {
	perMillion := func(name string) int64 {
		dollars, _ := c[name+suffix].(float64)
		return micros(dollars * million)
	}
	return newRates(
		perMillion("input_cost_per_token"),
		perMillion("output_cost_per_token"),
		perMillion("cache_read_input_token_cost"),
		perMillion("cache_creation_input_token_cost"),
	)
}

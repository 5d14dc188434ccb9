package price

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"
)

// suggestedModels has Hecate's own choice for the vendors that Catwalk lacks.
var suggestedModels = map[string]string{"mistral": "mistral-large-latest", "together": "zai-org/GLM-5.3"}

var errNoModels = errors.New("it has no model of any vendor")

// entryKey identifies a model while a catalog is being built.
type entryKey struct{ vendor, id string }

// Build makes a catalog from Catwalk's list of providers and LiteLLM's table of models. Catwalk suggests the
// models and has most of OpenRouter's. LiteLLM has the tiers, the retirements, Mistral and Together.
func Build(catwalk, liteLLM []byte, at time.Time) (*Catalog, error) {
	entries, suggested, err := readCatwalk(catwalk)
	if err != nil {
		return nil, fmt.Errorf("the list from Catwalk cannot be read: %w", err)
	}
	detailed, err := readLiteLLM(liteLLM)
	if err != nil {
		return nil, fmt.Errorf("the table from LiteLLM cannot be read: %w", err)
	}
	for key, entry := range detailed {
		entries[key] = merge(entries[key], entry)
	}
	catalog := &Catalog{
		UpdatedAt: at.UTC(),
		Suggested: maps.Clone(suggestedModels),
		Models:    slices.SortedFunc(maps.Values(entries), compareEntries),
	}
	maps.Copy(catalog.Suggested, suggested)
	return catalog, catalog.check()
}

// merge prefers LiteLLM's price, which has tiers, and Catwalk's limits, which are chosen for coding.
func merge(catwalk, liteLLM Entry) Entry {
	entry := liteLLM
	entry.Price = cmp.Or(liteLLM.Price, catwalk.Price)
	entry.Window = cmp.Or(catwalk.Window, liteLLM.Window)
	entry.MaxOutput = cmp.Or(catwalk.MaxOutput, liteLLM.MaxOutput)
	entry.Images = cmp.Or(catwalk.Images, liteLLM.Images)
	entry.Effort = catwalk.Effort
	entry.Tools = catwalk.Tools || liteLLM.Tools
	if entry.Reasons == nil || (catwalk.Reasons != nil && *catwalk.Reasons) { // a wrong no would drop the user's choice
		entry.Reasons = catwalk.Reasons
	}
	return entry
}

// micros turns dollars into micro-USD. A figure that is too high stays so, for check to refuse.
func micros(dollars float64) int64 { return int64(math.Round(max(0, min(dollars*million, 2*maxRate)))) }

// newRates fills in the cache rates that a source leaves out or gives as 0: such tokens cost what input does.
func newRates(input, output, cacheRead, cacheWrite int64) Rates {
	return Rates{Input: input, Output: output, CacheRead: cmp.Or(cacheRead, input), CacheWrite: max(cacheWrite, input)}
}

// decodeRecord reads one model's record. A record in another shape is left out, and spoils no other.
func decodeRecord(data json.RawMessage, into any) bool { return json.Unmarshal(data, into) == nil }

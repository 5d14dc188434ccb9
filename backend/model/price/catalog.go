package price

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Catalog is what is publicly known of the vendors' models.
type Catalog struct {
	UpdatedAt time.Time         `json:"updated_at"`
	Suggested map[string]string `json:"suggested"` // each vendor's model for coding
	Models    []Entry           `json:"models"`    // sorted by vendor, then id
	IsBuiltIn bool              `json:"-"`
}

// Entry is the catalog's data on a model.
type Entry struct {
	Vendor    string `json:"vendor"` // the id of a provider preset
	ID        string `json:"id"`
	Price     *Price `json:"price,omitempty"` // nil where the catalog has no figure
	Window    int    `json:"window,omitempty"`
	MaxOutput int    `json:"max_output,omitempty"`
	Tools     bool   `json:"tools,omitempty"`    // false if unknown
	Images    *bool  `json:"images,omitempty"`   // nil if unknown
	Reasons   *bool  `json:"reasons,omitempty"`  // nil if unknown
	Effort    string `json:"effort,omitempty"`   // the reasoning effort that its vendor recommends, if it must be asked for
	NotChat   bool   `json:"not_chat,omitempty"` // it makes embeddings, images, speech or the like
	// RetiresAt is when the vendor withdraws the model, if it has said.
	RetiresAt time.Time `json:"retires_at,omitzero"`
}

// Retired reports whether the vendor has withdrawn the model.
func (e Entry) Retired() bool { return !e.RetiresAt.IsZero() && time.Now().After(e.RetiresAt) }

// vendors lists the presets that the catalog covers.
var vendors = []string{"anthropic", "deepseek", "gemini", "groq", "mistral", "openai", "openrouter", "together", "xai"}

// Covers reports whether the catalog has the models of this preset.
func Covers(preset string) bool { return slices.Contains(vendors, preset) }

//go:embed catalog.json
var builtInJSON []byte

// BuiltIn parses the catalog that is part of the program. A Cache keeps it only until it has a newer one.
func BuiltIn() *Catalog {
	catalog, err := decode(builtInJSON)
	if err != nil {
		panic(err)
	}
	catalog.IsBuiltIn = true
	return catalog
}

func compareEntries(a, b Entry) int {
	return cmp.Or(cmp.Compare(a.Vendor, b.Vendor), cmp.Compare(a.ID, b.ID))
}

// Lookup finds a model by its whole id. A model whose id merely starts or ends alike may cost many times as much.
func (c *Catalog) Lookup(vendor, model string) (Entry, bool) {
	wanted := Entry{Vendor: vendor, ID: strings.TrimPrefix(model, "models/")} // as Gemini lists them
	if i, found := slices.BinarySearchFunc(c.Models, wanted, compareEntries); found {
		return c.Models[i], true
	}
	return Entry{}, false
}

// Encode returns the catalog as JSON, with a line for each model.
func (c *Catalog) Encode() []byte {
	data, _ := json.Marshal(c) // plain structs
	data = bytes.ReplaceAll(data, []byte(`{"vendor":`), []byte("\n"+`{"vendor":`))
	return append(data, '\n')
}

func decode(data []byte) (*Catalog, error) {
	var catalog Catalog
	if err := json.Unmarshal(data, &catalog); err != nil {
		return nil, err
	}
	slices.SortFunc(catalog.Models, compareEntries)
	return &catalog, catalog.check()
}

// check refuses a catalog that has lost a vendor's prices, or has a figure that cannot be right.
func (c *Catalog) check() error {
	priced := map[string]bool{}
	for _, entry := range c.Models {
		if !entry.plausible() {
			return fmt.Errorf("the figures for %.80q are out of range", entry.ID)
		}
		if entry.Price != nil && !entry.Price.Free() {
			priced[entry.Vendor] = true
		}
	}
	for _, vendor := range vendors {
		if !priced[vendor] {
			return fmt.Errorf("it has no prices for %s", vendor)
		}
	}
	return nil
}

func (e Entry) plausible() bool {
	if min(e.Window, e.MaxOutput) < 0 || max(e.Window, e.MaxOutput) > maxTokens {
		return false
	}
	if e.Price == nil {
		return true
	}
	var below int64
	for _, tier := range e.Price.Tiers {
		if tier.Above <= below || !tier.inRange() {
			return false
		}
		below = tier.Above
	}
	return e.Price.inRange()
}

func (r Rates) inRange() bool {
	return min(r.Input, r.Output, r.CacheRead, r.CacheWrite) >= 0 && max(r.dearestInput(), r.Output) <= maxRate
}

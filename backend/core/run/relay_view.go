package run

import "hecate/backend/model/llm"

// RelayItem is one call that an external agent has made through one of Hecate's providers.
type RelayItem struct {
	Status      string `json:"status" enum:"completed,failed,cancelled"`
	Provider    string `json:"provider"`
	Model       string `json:"model"`
	Side        bool   `json:"side_call,omitempty" doc:"It was for another model than the run's, as for a title."`
	Cost        int64  `json:"cost_micros_usd"`
	CostUnknown bool   `json:"cost_unknown,omitempty"`
	llm.Usage
}

// applyRelay shows a call once it is settled, which is after the words that it brought.
func (v *View) applyRelay(entry Entry) {
	if f, ok := entry.Fact.(*RelayEnded); ok {
		v.add(entry, "relayed_call", "").Relay = &RelayItem{
			Status:      string(f.Outcome),
			Provider:    f.Provider,
			Model:       f.Model,
			Side:        f.Side,
			Cost:        f.Cost,
			CostUnknown: f.CostUnknown,
			Usage:       f.Usage,
		}
	}
}

// CostText is the call's cost for a person.
func (r RelayItem) CostText() string { return Run{Cost: r.Cost, CostUnknown: r.CostUnknown}.CostText() }

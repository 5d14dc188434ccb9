package gateway

import (
	"context"
	"iter"
	"slices"
	"time"

	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
)

// ProviderStatus says whether a provider can take a run now, and what to do if not.
type ProviderStatus struct {
	ID           string          `json:"id"`
	Name         string          `json:"name"`
	Kind         string          `json:"kind" enum:"cloud,local"`
	Healthy      bool            `json:"healthy"`
	Status       string          `json:"status" enum:"healthy,unhealthy"`
	RoutingReady bool            `json:"routing_ready"`
	Credential   string          `json:"credential_state" enum:"configured,missing,not_required"`
	DefaultModel string          `json:"default_model,omitempty"`
	Models       []string        `json:"models"`
	Details      []llm.ModelInfo `json:"model_details"`
	LastError    string          `json:"last_error,omitempty"`
	Readiness    Readiness       `json:"readiness"`
}

// Readiness explains ProviderStatus.RoutingReady.
type Readiness struct {
	Status  string `json:"status" enum:"ok,blocked"`
	Message string `json:"message,omitempty"`
	Remedy  string `json:"operator_action,omitempty"`
}

// offer is a provider's models, with the one to use for a call that names none.
type offer struct {
	providerRecord
	models       []llm.ModelInfo
	defaultModel llm.ModelInfo // the one that Hecate would choose
	listErr      error         // why there are no models
	noDefaultErr error         // why none of them would be chosen
	refusal      error         // a recent refusal of the key, or for lack of credit
}

// offers asks all providers at once, and yields them in order as they answer.
func (g *Gateway) offers(ctx context.Context, providers []providerRecord, force bool) iter.Seq[offer] {
	return func(yield func(offer) bool) {
		answers := make([]<-chan struct{}, len(providers))
		for i, p := range providers {
			answers[i] = g.refreshModels(p, force)
		}
		for i, p := range providers {
			select {
			case <-answers[i]:
			case <-ctx.Done():
				return
			}
			if !yield(g.offer(p)) {
				return
			}
		}
	}
}

func (g *Gateway) offer(p providerRecord) offer {
	s := g.server(p)
	s.mu.Lock()
	o := offer{providerRecord: p, listErr: s.err}
	models := s.models
	if time.Since(s.refused) < refusalTTL {
		o.refusal = s.refusal
	}
	s.mu.Unlock()
	if len(p.Models) > 0 && (o.listErr == nil || fault.Is(o.listErr, fault.Upstream)) { // the user has named the models
		named := make([]llm.ModelInfo, len(p.Models))
		for i, id := range p.Models {
			named[i] = findModel(models, id)
		}
		models, o.listErr = named, nil
	}
	if o.listErr != nil {
		return o
	}
	for _, info := range models {
		o.models = append(o.models, g.describe(p, info).ModelInfo)
	}
	o.defaultModel, o.noDefaultErr = g.pickDefaultModel(p, o.models)
	return o
}

func offered(models []llm.ModelInfo, id string) bool {
	return slices.ContainsFunc(models, func(m llm.ModelInfo) bool { return sameModel(m.ID, id) })
}

// Statuses asks every provider for its models.
func (g *Gateway) Statuses(ctx context.Context) []ProviderStatus {
	statuses := []ProviderStatus{}
	for o := range g.offers(ctx, g.all(), true) {
		statuses = append(statuses, g.status(o))
	}
	return statuses
}

func (g *Gateway) status(o offer) ProviderStatus {
	s := ProviderStatus{
		ID:           o.ID,
		Name:         o.Name,
		Kind:         o.Kind,
		Healthy:      true,
		Status:       "healthy",
		RoutingReady: true,
		Credential:   "configured",
		DefaultModel: o.defaultModel.ID,
		Models:       modelIDs(o.models),
		Details:      []llm.ModelInfo{},
		Readiness:    Readiness{Status: "ok"},
	}
	if o.KeyPlace == "" && o.KeyCommand == "" {
		s.Credential = "not_required"
		if o.needsKey() {
			s.Credential = "missing"
		}
	}
	for _, m := range o.models {
		s.Details = append(s.Details, g.withProbeResult(o.providerRecord, m))
	}
	err := o.listErr
	if err == nil {
		err = o.refusal
	}
	if err != nil {
		s.Healthy, s.Status = false, "unhealthy"
		s.LastError = err.Error()
	} else {
		err = o.noDefaultErr
	}
	if err != nil {
		problem := fault.Of(err)
		s.RoutingReady = false
		s.Readiness = Readiness{"blocked", problem.Message, problem.Remedy}
	}
	return s
}

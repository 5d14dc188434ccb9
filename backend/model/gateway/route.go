package gateway

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"hecate/backend/platform/fault"
)

// Route is where a model call goes, and why.
type Route struct {
	Provider, Kind, Model string
	Reason                string
	// Pinned means that the caller named the provider, so there is no failover.
	Pinned bool
	// Generation is the provider's version when the route was chosen. Images are sent only to that version.
	Generation string
	// Effort is the level of reasoning that an attempt asks for. Only an Observer sees it set.
	Effort string

	named     bool   // the caller named the model, so a fallback must offer the same one
	before    choice // what a policy rule rewrote
	localOnly bool   // a fallback for a local default, which must not reach the cloud
}

type choice struct{ model, reason string }

// Why a route was taken.
const (
	ReasonPinned    = "pinned"          // the caller named the provider and the model
	ReasonDefault   = "default_model"   // the user's default
	ReasonRequested = "requested_model" // the first provider that offers the named model
	ReasonAuto      = "auto"            // the first model that can use tools
	ReasonFailover  = "failover"        // the chosen provider could not answer
	ReasonRewrite   = "policy_rewrite"  // a policy rule replaced the model
)

func (p providerRecord) route(model, reason string) Route {
	return Route{
		Provider:   p.ID,
		Kind:       p.Kind,
		Model:      model,
		Reason:     reason,
		Pinned:     reason == ReasonPinned,
		Generation: p.Generation,
	}
}

// Check refuses, without asking any server, a choice that cannot lead to a route.
func (g *Gateway) Check(provider, model string) error {
	switch {
	case provider != "" && model == "":
		return fault.New(fault.ModelNotConfigured, "The task names provider %.80q but no model.", provider).
			Try("Give requested_model too, or leave both out and Hecate will choose.")
	case provider != "":
		_, err := g.routeTo(provider, model, ReasonPinned)
		return err
	case len(g.all()) == 0 && g.builtIn[g.config.Settings().DefaultProvider] == nil:
		return fault.New(fault.ModelNotConfigured, "No model is set up yet.").
			Try("Add a provider in Settings, or set the PROVIDER_ variables.")
	}
	return nil
}

func (g *Gateway) routeTo(provider, model, reason string) (Route, error) {
	p, err := g.find(provider)
	if err != nil {
		return Route{}, err
	}
	return g.applyRules(p, p.route(model, reason), 0)
}

// Route resolves a provider and a model, either of which may be empty. It uses the default model if there
// is one, and otherwise asks the servers for the first model that can use tools.
func (g *Gateway) Route(ctx context.Context, provider, model string) (Route, error) {
	if err := g.Check(provider, model); err != nil {
		return Route{}, err
	}
	if provider != "" {
		return g.routeTo(provider, model, ReasonPinned)
	}
	settings := g.config.Settings()
	if settings.DefaultProvider != "" && (model == "" || model == settings.DefaultModel) {
		route, err := g.routeTo(settings.DefaultProvider, settings.DefaultModel, ReasonDefault)
		route.named = model != ""
		return route, err
	}
	var cause error
	for _, force := range []bool{false, true} { // the user may just have started a server, or pulled a model
		cause = nil
		for route, err := range g.candidates(ctx, g.all(), model, force) {
			if err == nil {
				return route, nil
			}
			if cause == nil || (isOutage(err) && !isOutage(cause)) { // a run can wait for that provider
				cause = err
			}
		}
	}
	if ctx.Err() != nil {
		return Route{}, ctx.Err()
	}
	if outage, ok := errors.AsType[*Outage](cause); ok {
		return Route{}, &Outage{error: noRoute(model, cause), RetryAfter: outage.RetryAfter}
	}
	return Route{}, noRoute(model, cause)
}

func noRoute(model string, cause error) error {
	switch {
	case fault.Is(cause, fault.Forbidden):
		return cause
	case cause != nil && model != "":
		return fault.New(fault.RouteImpossible, "No provider that answers offers the model %.80q. %w", model, cause).
			Try("%s", fault.Of(cause).Remedy)
	case cause != nil:
		return fault.New(fault.RouteImpossible, "%w", cause).Try("%s", fault.Of(cause).Remedy)
	}
	return fault.New(fault.UnsupportedModel, "No provider offers the model %.80q.", model).
		Try("Choose one that Settings lists.")
}

// RestoreRoute rebuilds a recorded route; named says that the caller chose the model. It fails if the
// provider is gone, or if a rule rewrote the model, since the original model is not recorded.
func (g *Gateway) RestoreRoute(provider, model, reason string, named bool) (_ Route, ok bool) {
	p, err := g.find(provider)
	route := p.route(model, reason)
	route.Kind = g.kindOf(p, model)
	route.named = named
	return route, err == nil && reason != ReasonRewrite
}

// candidates yields each provider's route, or the reason why it has none. Routes with a recent refusal, or
// with unknown tool support, come last.
func (g *Gateway) candidates(
	ctx context.Context,
	providers []providerRecord,
	model string,
	force bool,
) iter.Seq2[Route, error] {
	return func(yield func(Route, error) bool) {
		var lastResorts []Route
		for o := range g.offers(ctx, providers, force) {
			route := o.route(o.defaultModel.ID, ReasonAuto)
			err := o.listErr
			if err == nil {
				err = o.noDefaultErr
			}
			if model != "" {
				if o.listErr == nil && !offered(o.models, model) {
					continue
				}
				route = o.route(model, ReasonRequested)
				err = o.listErr
				route.named = true
			}
			if err == nil {
				route, err = g.applyRules(o.providerRecord, route, 0)
			}
			if err == nil && (o.refusal != nil || (model == "" && o.defaultModel.Tools != basicTools)) {
				lastResorts = append(lastResorts, route)
			} else if !yield(route, err) {
				return
			}
		}
		for _, route := range lastResorts {
			if !yield(route, nil) {
				return
			}
		}
	}
}

// fallbacks yields the routes that may replace one that failed.
func (g *Gateway) fallbacks(ctx context.Context, failed Route) iter.Seq[Route] {
	// Someone who chose a local model as the default has not agreed to send their code away.
	settings := g.config.Settings()
	chosen, _ := g.find(settings.DefaultProvider)
	stayLocal := g.kindOf(chosen, settings.DefaultModel) == Local && failed.Kind == Local
	others := slices.DeleteFunc(g.all(), func(p providerRecord) bool {
		return p.ID == failed.Provider || (stayLocal && p.Kind != Local)
	})
	var model string
	if failed.named {
		model = cmp.Or(failed.before.model, failed.Model)
	}
	return func(yield func(Route) bool) {
		for route, err := range g.candidates(ctx, others, model, false) {
			route.Model = cmp.Or(route.before.model, route.Model)
			route.Reason = ReasonFailover
			route.before = choice{}
			route.localOnly = stayLocal
			if err == nil && !yield(route) {
				return
			}
		}
	}
}

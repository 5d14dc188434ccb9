package gateway

import (
	"context"

	"hecate/backend/core/run"
)

// CheaperRoute gives the model that Settings names for the side work of a run on the main route. It reports false if
// there is none, or if that model would take a local run's work to the cloud or could not be counted under a ceiling.
func (g *Gateway) CheaperRoute(ctx context.Context, main Route, underCeiling bool) (Route, ModelFacts, bool) {
	settings := g.config.Settings()
	if settings.CheaperProvider == "" {
		return Route{}, ModelFacts{}, false
	}
	route, err := g.routeTo(settings.CheaperProvider, settings.CheaperModel, ReasonPinned)
	if err != nil {
		return Route{}, ModelFacts{}, false
	}
	p, err := g.find(route.Provider)
	if err != nil {
		return Route{}, ModelFacts{}, false
	}
	g.awaitKind(ctx, p, route.Model)
	facts := g.facts(ctx, p, route)
	route.Reason = run.ReasonCheaper
	same := route.Provider == main.Provider && route.Model == main.Model
	leaves := main.Kind == Local && facts.Kind != Local
	uncounted := underCeiling && facts.Price == nil && !g.reportsCosts(p, route.Model)
	return route, facts, !same && !leaves && !uncounted
}

package gateway

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
)

// RelayCall is an external agent's call that is about to be sent.
type RelayCall struct {
	Provider, Model string
	TokenEstimate   int64
	// Reserved is the most that the call can cost, or 0 if there is no ceiling or no known price.
	Reserved int64
}

// RelayObserver holds a relayed call to its caller's terms.
type RelayObserver struct {
	// Allowance is as in Observer.
	Allowance func() int64
	// Attempt is called once before the call is sent, and stops it by returning an error. It is not called for a
	// request that only counts tokens.
	Attempt func(RelayCall) error
}

// RelayResult is what a relayed call used, whether or not it failed.
type RelayResult struct {
	Usage llm.Usage
	Cost  *int64 // nil if it is unknown
	// CutShort says that the answer reached an output limit which the ceiling had lowered.
	CutShort bool
}

// Relay passes an external agent's call to the route's provider, and the answer to out. It neither retries nor
// fails over, since agents do their own retries, and it applies no rule that rewrites a model.
func (g *Gateway) Relay(
	ctx context.Context,
	route RelayRoute,
	request *llm.RelayRequest,
	out *llm.RelayWriter,
	observer RelayObserver,
) (result RelayResult, err error) {
	if request.CountOnly {
		observer = RelayObserver{}
	}
	var size llm.PromptSize
	next, err := g.admitPlan(ctx, observer.Allowance != nil, func() (next plan, err error) {
		next, size, err = g.planRelay(ctx, route, request, observer.Allowance)
		return next, err
	})
	if err != nil {
		return result, err
	}
	p := next.provider
	if next.trial {
		defer func() { g.endTrial(p, request.Model, result.Usage != llm.Usage{}) }()
	}
	endpoint, err := g.relayEndpoint(ctx, p, request.Protocol)
	if err != nil {
		return result, err
	}
	if observer.Attempt != nil {
		if err := observer.Attempt(RelayCall{p.ID, request.Model, size.Estimate, next.reserved}); err != nil {
			return result, err
		}
	}
	response, failure, err := g.sendRelay(ctx, next, endpoint, request, size, out)
	if failure != nil && refusesKey(failure) && p.KeyCommand != "" && !out.Started() {
		// The key may have expired early, and the command may have a new one.
		if renewed, keyErr := g.relayEndpoint(ctx, p, request.Protocol); keyErr == nil {
			response, _, err = g.sendRelay(ctx, next, renewed, request, size, out)
		}
	}
	if err != nil && response.Usage != (llm.Usage{}) && observer.Allowance != nil {
		g.recordBreakOff(next)
	}
	g.server(p).prompts.Record(size, response.Usage)
	return RelayResult{
		Usage:    response.Usage,
		Cost:     cmp.Or(response.Cost, cost(next.price, response.Usage)),
		CutShort: response.Truncated && next.lowered,
	}, err
}

func (g *Gateway) planRelay(
	ctx context.Context,
	route RelayRoute,
	request *llm.RelayRequest,
	allowance func() int64,
) (next plan, size llm.PromptSize, err error) {
	p, err := g.find(route.Provider)
	if err != nil {
		return next, size, err
	}
	if api := apiOf(request.Protocol); !p.maySpeak(api) {
		return next, size, p.cannotSpeak(api)
	}
	model := request.Model
	size = g.server(p).prompts.Measure(request)
	if err := g.checkDenied(p, model, size.Estimate); err != nil {
		return next, size, err
	}
	if err := g.checkPromptSize(size.Estimate); err != nil {
		return next, size, err
	}
	if allowance != nil {
		g.awaitKind(ctx, p, model)
	}
	// The price does not come from the listing, so the call does not wait for one.
	next = plan{provider: p, route: p.route(model, ReasonPinned)}
	next.model = g.describe(p, findModel(g.server(p).listedModels(), model))
	next.price, _ = g.price(p, model)
	if allowance == nil {
		return next, size, nil
	}
	// A side call's trial would spend blindly, and its failure would count against the route's own model.
	if next.price == nil && !route.IsOwnModel(model) && !g.reportsCosts(p, model) && !g.reportsCosts(p, route.Model) {
		return next, size, priceNeeded(p, model)
	}
	next.outputLimit, err = limitRelay(next, request, size, allowance())
	if ctx.Err() != nil {
		return next, size, ctx.Err()
	}
	return next, size, err
}

// limitRelay gives a maxTokens of 0 if the request fits under the ceiling as it stands. The model's window is
// left to the agent.
func limitRelay(next plan, request *llm.RelayRequest, size llm.PromptSize, allowance int64) (outputLimit, error) {
	longest := cmp.Or(request.MaxTokens, next.model.MaxOutput)
	limit, err := budget{
		model:     llm.ModelInfo{ID: request.Model},
		input:     size.Estimate,
		maxInput:  size.Most,
		wanted:    cmp.Or(longest, safeOutput) * request.Choices,
		thinking:  request.LeastThinking() * request.Choices,
		price:     next.price,
		allowance: &allowance,
	}.limitOutput()
	if option := request.Premium(); err == nil && option != "" && limit.reserved > 0 {
		return limit, fault.New(fault.Invalid,
			"The request's %s is billed above the price of %.80q, so the cost ceiling cannot count it.",
			option, request.Model).Try("Turn off the agent's fast or priority mode, or run it with no ceiling.")
	}
	limit.maxTokens /= request.Choices
	if limit.reserved == 0 || limit.maxTokens == longest {
		limit.maxTokens = 0
	}
	return limit, err
}

func (g *Gateway) sendRelay(
	ctx context.Context,
	next plan,
	endpoint *llm.Endpoint,
	request *llm.RelayRequest,
	size llm.PromptSize,
	out *llm.RelayWriter,
) (response llm.Response, failure *llm.Error, err error) {
	watched := ctx
	if next.provider.lostInSleep() {
		var stop func()
		watched, stop = g.pool.untilWake(ctx)
		defer stop()
	}
	response, err = endpoint.Relay(watched, request, llm.RelayOptions{
		MaxTokens:      next.maxTokens,
		PromptEstimate: size.Estimate,
		Redact:         func(text string) string { return withoutKeys(text, endpoint) },
	}, out)
	if err != nil && errors.Is(context.Cause(watched), errWoke) {
		err = errSlept
	}
	if request.CountOnly { // it shows nothing of whether the provider reports costs
		return response, nil, explain(err, next.provider.Provider, endpoint, request.Model)
	}
	failure, err = g.recordAttempt(ctx, next, endpoint, &response, err)
	if failure != nil && fault.Is(err, fault.Upstream) && endpoint.Protocol != next.provider.Protocol &&
		(failure.Status == http.StatusNotFound || failure.Status == http.StatusMethodNotAllowed) {
		err = fault.New(fault.Upstream, "%s does not serve the API that the agent speaks (%s).",
			next.provider.Name, request.Protocol).Try("Choose another provider for this agent, or another agent.")
	}
	return response, failure, err
}

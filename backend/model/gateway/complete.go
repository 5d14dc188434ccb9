package gateway

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"hecate/backend/model/llm"
	"hecate/backend/model/price"
	"hecate/backend/platform/fault"
)

const (
	// maxRetryWait is the longest Retry-After that Complete waits for.
	maxRetryWait = 2 * time.Minute
	// After a sleep the network takes some seconds to return, so a call gets more attempts, further apart.
	wakeAttempts = 5
	wakeBackoff  = 5 // times the usual
	maxWakes     = 20
)

// call is the state of one call of Complete.
type call struct {
	*Gateway
	Observer
	request *llm.Request
	// What the caller asked for, since each attempt sets these fields of the request anew.
	wanted   int
	textOnly bool
	effort   string

	images  bool
	stopped bool // by the observer
}

// plan is one attempt's provider, model, price and output limit.
type plan struct {
	provider providerRecord
	route    Route
	model    model
	price    *price.Price
	trial    bool // it finds out whether the provider reports costs
	outputLimit
}

// outputOverflowed reports whether an overflow was caused by the output limit, not by the prompt. The attempt
// can then be repeated for the window that the server named.
func (p plan) outputOverflowed(input int64, failure *llm.Error) bool {
	return failure != nil && failure.Overflow && 2*input < int64(failure.Limit) &&
		input+int64(p.maxTokens) > int64(failure.Limit)
}

// Complete sends the request along the route, retrying within bounds. If the
// route is not pinned and the request holds no image, another provider may
// answer instead. The answer's Cost is nil if it is unknown. The error is an
// *Outage if a later call may well work.
func (g *Gateway) Complete(
	ctx context.Context,
	route Route,
	request *llm.Request,
	observer Observer,
) (llm.Response, error) {
	c := g.newCall(request, observer)
	// The request is modified and restored, not copied, so that it keeps its cached encoding.
	defer func(model string, window int) {
		request.Model = model
		request.Window = window
		request.MaxTokens = c.wanted
		request.TextOnly = c.textOnly
		request.Effort = c.effort
	}(request.Model, request.Window)
	response, err := c.completeWithRetries(ctx, route)
	canFailOver := fault.Is(err, fault.ProviderUnavailable) || fault.Is(err, fault.ProviderRateLimited) ||
		fault.Is(err, fault.Forbidden)
	if !canFailOver || c.stopped || route.Pinned || c.images || !g.config.Failover {
		return response, err
	}
	return c.failOver(ctx, route, err)
}

func (g *Gateway) newCall(request *llm.Request, observer Observer) *call {
	return &call{
		Gateway:  g,
		Observer: observer,
		request:  request,
		wanted:   request.MaxTokens,
		textOnly: request.TextOnly,
		effort:   request.Effort,
		images:   request.HasImages(),
	}
}

// failOver tries the other providers. If none answers, it returns the first provider's error, which is the
// one to fix. If that error is permanent and the caller waits out outages, it returns a fallback's outage
// instead.
func (c *call) failOver(ctx context.Context, failed Route, cause error) (llm.Response, error) {
	last := cause
	for route := range c.fallbacks(ctx, failed) {
		next, err := c.plan(ctx, route)
		if err != nil || (c.Allowance != nil && next.price == nil) { // without a price it would escape the ceiling
			continue
		}
		if c.server(next.provider).mustWait(next.route.Model) {
			continue
		}
		reason := last.Error() + " Trying " + next.route.Model + " at " + next.provider.Name + " instead."
		if err := c.pause(ctx, reason, 0); err != nil {
			return llm.Response{}, err
		}
		var response llm.Response
		response, last = c.completeWithRetries(ctx, route)
		if last == nil || c.stopped {
			return response, last
		}
		if c.WaitsOutOutages && isOutage(last) && !isOutage(cause) {
			cause = last
		}
	}
	if ctx.Err() != nil {
		return llm.Response{}, ctx.Err()
	}
	return llm.Response{}, cause
}

// completeWithRetries sends the request to one provider until it succeeds, fails permanently or runs out of attempts.
func (c *call) completeWithRetries(ctx context.Context, route Route) (llm.Response, error) {
	attemptsLeft := c.config.MaxAttempts
	backoff := c.config.RetryBackoff
	wakes := 0
	refitted, rekeyed := false, false
	maxWait := maxRetryWait
	if c.WaitsOutOutages {
		maxWait = maxInlineWait
	}
	if c.InOutage {
		attemptsLeft = 1
	}
	for {
		// Each attempt is planned anew: the allowance shrinks, and the user may change a provider or a rule.
		next, err := c.admit(ctx, route)
		if err != nil {
			return llm.Response{}, err
		}
		route.Generation = next.route.Generation
		response, failure, err := c.attempt(ctx, next)
		if !refitted && next.outputOverflowed(c.request.Estimate(), failure) {
			refitted = true
			continue
		}
		if !rekeyed && failure != nil && refusesKey(failure) && next.provider.KeyCommand != "" {
			rekeyed = true // the key may have expired early, and the command may have a new one
			continue
		}
		attemptsLeft--
		if failure == errSlept && wakes < maxWakes {
			attemptsLeft = max(attemptsLeft, wakeAttempts)
			backoff = wakeBackoff * c.config.RetryBackoff
			wakes++
		}
		if !isTransient(failure, err) || attemptsLeft <= 0 || failure.RetryAfter > maxWait {
			return response, c.asOutage(next.provider, route, failure, err)
		}
		if err := c.pause(ctx, err.Error(), max(failure.RetryAfter, backoff)+rand.N(backoff/2+1)); err != nil {
			return llm.Response{}, err
		}
		backoff = min(2*backoff, maxRetryWait/2)
	}
}

func (c *call) pause(ctx context.Context, reason string, wait time.Duration) error {
	if c.Retry != nil && ctx.Err() == nil {
		c.Retry(reason, wait)
	}
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// admit plans an attempt that is then to be made. Under a ceiling, one with no price may have to wait, or fail.
func (c *call) admit(ctx context.Context, route Route) (plan, error) {
	return c.admitPlan(ctx, c.Allowance != nil, func() (plan, error) { return c.plan(ctx, route) })
}

func (c *call) plan(ctx context.Context, route Route) (plan, error) {
	p, err := c.find(route.Provider)
	if err != nil {
		return plan{}, err
	}
	if c.images && route.Generation != "" && route.Generation != p.Generation {
		return plan{}, fault.New(fault.Conflict,
			"The address or credentials of %s changed after it was chosen, so the images were not sent.", p.Name).
			Try("Check the provider in Settings, then resume or send the message again.")
	}
	route.Provider, route.Generation = p.ID, p.Generation
	input := c.request.Estimate()
	if route, err = c.applyRules(p, route, input); err != nil {
		return plan{}, err
	}
	if c.Allowance != nil || route.localOnly {
		c.awaitKind(ctx, p, route.Model)
	}
	if err := c.checkPromptSize(input); err != nil {
		return plan{}, err
	}
	next, err := c.planFor(ctx, p, route)
	if err == nil && route.localOnly && next.route.Kind != Local {
		return plan{}, fault.New(fault.Forbidden, "%.80q runs in the cloud, and the default is local.", route.Model).
			Try("Choose that model yourself to use it.")
	}
	return next, err
}

func (g *Gateway) checkPromptSize(input int64) error {
	if limit := g.config.MaxPromptTokens; limit > 0 && input > int64(limit) {
		return fault.New(fault.Overflow,
			"The prompt is about %d tokens, and HECATE_MAX_PROMPT_TOKENS allows %d.", input, limit).
			Try("Shorten or compact the conversation, or raise the variable.")
	}
	return nil
}

func (c *call) planFor(ctx context.Context, p providerRecord, route Route) (next plan, err error) {
	next = plan{provider: p, route: route, model: c.lookUp(ctx, p, route.Model)}
	next.route.Kind = c.kindOf(p, route.Model)
	next.route.Effort = c.effortFor(p, next.model.ModelInfo)
	next.price, _ = c.price(p, route.Model)
	b := budget{
		model:      next.model.ModelInfo,
		input:      c.request.Estimate(),
		maxInput:   c.MostInput,
		wanted:     c.wanted,
		needsLimit: p.Protocol == llm.Ollama,
		price:      next.price,
	}
	if c.Allowance != nil {
		b.allowance = new(c.Allowance())
	}
	next.outputLimit, err = b.limitOutput()
	if ctx.Err() != nil {
		return next, ctx.Err()
	}
	return next, err
}

var errSlept = &llm.Error{Message: "the connection was lost while this computer slept", Transient: true}

// attempt sends one request. failure is the server's own error, where that is the cause of err.
func (c *call) attempt(ctx context.Context, next plan) (response llm.Response, failure *llm.Error, err error) {
	p, client := next.provider, next.provider.builtIn
	var spent bool
	if next.trial {
		defer func() { c.endTrial(p, next.route.Model, spent) }()
	}
	var endpoint *llm.Endpoint
	if client == nil {
		if endpoint, err = c.endpoint(ctx, p); err != nil {
			return response, nil, err
		}
		client = endpoint
	}
	if c.Attempt != nil {
		if err := c.Attempt(next.route, next.reserved); err != nil {
			c.stopped = true
			return response, nil, err
		}
	}
	response, used, err := c.send(ctx, client, next)
	spent = err == nil || used != llm.Usage{}
	failure, err = c.recordAttempt(ctx, next, endpoint, &response, err)
	if err == nil {
		if response.Truncated && next.lowered {
			response.Notice = strings.TrimSpace(
				response.Notice + " The answer was cut short to stay under the cost ceiling.",
			)
		}
		return response, nil, nil
	}
	if spent && c.Allowance != nil {
		c.recordBreakOff(next)
	}
	if c.Abandoned != nil {
		c.Abandoned(used, cost(next.price, used))
	}
	return llm.Response{}, failure, err
}

// recordAttempt notes what an attempt has shown of its provider. It prices the response, or explains the error.
func (g *Gateway) recordAttempt(
	ctx context.Context,
	next plan,
	endpoint *llm.Endpoint,
	response *llm.Response,
	err error,
) (failure *llm.Error, explained error) {
	p := next.provider
	g.recordContact(p, err)
	failure, _ = errors.AsType[*llm.Error](err)
	if failure != nil && refusesKey(failure) && p.KeyCommand != "" {
		g.server(p).commandKey.expire(ctx, endpoint.Key)
	}
	err = explain(err, p.Provider, endpoint, next.route.Model)
	g.server(p).recordOutcome(next.route.Model, next.model.assumedWindow, failure, err)
	if failure != nil && failure.Status == 0 && failure.Transient {
		g.pool.renew() // whatever broke this connection has probably broken the others
	}
	if err != nil {
		return failure, err
	}
	g.refreshCatalog(p)
	if next.price == nil {
		g.recordCostReport(p, next.route.Model, *response)
	}
	if response.Cost == nil {
		response.Cost = cost(next.price, response.Usage)
	}
	return nil, nil
}

// lostInSleep is false for a server on this machine, which sleeps with it, so that its connection survives.
func (p providerRecord) lostInSleep() bool {
	return p.builtIn == nil && (p.Kind != Local || !onThisMachine(parseURL(p.BaseURL).Hostname()))
}

// send also estimates the usage of a request that failed partway.
func (c *call) send(ctx context.Context, client llm.Model, next plan) (_ llm.Response, used llm.Usage, _ error) {
	request, p := c.request, next.provider
	request.Model = next.route.Model
	request.MaxTokens = next.maxTokens
	request.Effort = next.route.Effort
	request.Window = next.model.ContextLength
	request.TextOnly = c.textOnly || (c.images && next.model.Images == noSupport)
	if p.lostInSleep() {
		var stop func()
		ctx, stop = c.pool.untilWake(ctx)
		defer stop()
	}
	var streamed int
	response, err := client.Complete(ctx, request, func(delta llm.Delta) {
		streamed += len(delta.Text) + len(delta.Reasoning)
		if c.Delta != nil {
			c.Delta(delta)
		}
	})
	if err == nil {
		return response, used, nil
	}
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		used = failure.Partial
	}
	if used == (llm.Usage{}) && (streamed > 0 || ctx.Err() != nil) {
		used = llm.Usage{PromptTokens: request.Estimate(), CompletionTokens: int64(streamed+3) / 4, Estimated: true}
	}
	if errors.Is(context.Cause(ctx), errWoke) {
		err = errSlept
	}
	return response, used, err
}

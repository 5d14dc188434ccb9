package gateway

import (
	"context"
	"errors"
	"sync"
	"time"

	"hecate/backend/model/llm"
)

// serverState is what this process has learned about one generation of a provider.
type serverState struct {
	quirks     llm.Quirks
	commandKey *commandKey
	prompts    llm.CountedPrompts

	mu          sync.Mutex
	models      []llm.ModelInfo // from the last listing that worked
	err         error           // of the last listing
	listed      time.Time
	listingDone chan struct{} // set while a listing is under way
	began       time.Time     // when the first listing began
	limits      map[string]reportedWindow
	refusal     error // the last refusal of the key or for lack of credit, which a listing may not show
	refused     time.Time
	retryAt     map[string]time.Time // by model, from Retry-After

	trialMu   sync.Mutex
	trialDone chan struct{} // set while a call is finding out whether the provider reports costs
}

// reportedWindow is a context window that the server reported when it refused a prompt.
type reportedWindow struct {
	tokens int
	// assumedWindow is the window that was in use then. If that changes, the model has been reloaded.
	assumedWindow int
	at            time.Time
}

// How long each kind of cached state is trusted.
const (
	localListingTTL   = 30 * time.Second
	cloudListingTTL   = 10 * time.Minute
	reportedWindowTTL = time.Hour
	refusalTTL        = time.Minute
)

func (g *Gateway) server(p providerRecord) *serverState {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.servers[p.Generation] == nil {
		g.servers[p.Generation] = &serverState{
			commandKey: newCommandKey(),
			limits:     map[string]reportedWindow{},
			retryAt:    map[string]time.Time{},
		}
	}
	return g.servers[p.Generation]
}

func (s *serverState) listedModels() []llm.ModelInfo {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.models
}

// list asks the server for its models, now.
func (g *Gateway) list(ctx context.Context, p providerRecord) ([]llm.ModelInfo, error) {
	endpoint, err := g.endpoint(ctx, p)
	if err != nil {
		return nil, err
	}
	if p.hasNoList() {
		return nil, p.namesNeededError()
	}
	ctx, cancel := context.WithTimeout(ctx, g.timeouts.listing)
	defer cancel()
	models, err := endpoint.Models(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = &llm.Error{
			Message:     "it did not answer within " + g.timeouts.listing.String(),
			Unreachable: true,
			Transient:   true,
		}
	}
	g.recordContact(p, err)
	if err == nil && p.needsModelNames() { // the list has only shown that the key is good
		return nil, p.namesNeededError()
	}
	if err == nil {
		g.refreshCatalog(p)
	}
	failure, _ := errors.AsType[*llm.Error](err)
	if failure != nil && refusesKey(failure) {
		g.server(p).commandKey.expire(ctx, endpoint.Key)
	}
	return models, g.asOutage(p, Route{}, failure, explain(err, p.Provider, endpoint, ""))
}

// closedChan is returned when there is no listing to wait for.
var closedChan = func() chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}()

// refreshModels starts a listing, unless one is running or the last is recent and force is not set. The channel
// closes when the server's state is up to date.
func (g *Gateway) refreshModels(p providerRecord, force bool) <-chan struct{} {
	s := g.server(p)
	s.mu.Lock()
	defer s.mu.Unlock()
	age := cloudListingTTL
	if p.Kind == Local || s.err != nil {
		age = localListingTTL
	}
	if p.builtIn != nil || (!force && time.Since(s.listed) < age) {
		return closedChan
	}
	if s.listingDone != nil {
		return s.listingDone
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lifetime.Err() != nil {
		return closedChan
	}
	s.listingDone = make(chan struct{})
	if s.began.IsZero() {
		s.began = time.Now()
	}
	g.background.Go(func() {
		models, err := g.list(g.lifetime, p)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.err, s.listed = err, time.Now()
		if err == nil {
			s.models = models
		}
		close(s.listingDone)
		s.listingDone = nil
	})
	return s.listingDone
}

// refreshInBackground renews a stale listing without blocking. With wait, it waits briefly for the very first one.
func (g *Gateway) refreshInBackground(ctx context.Context, p providerRecord, wait bool) {
	done, s := g.refreshModels(p, false), g.server(p)
	s.mu.Lock()
	left := g.timeouts.firstListing - time.Since(s.began)
	s.mu.Unlock()
	if wait && left > 0 {
		select {
		case <-done:
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
}

// recordOutcome updates the state from the outcome of a model call.
func (s *serverState) recordOutcome(model string, assumedWindow int, failure *llm.Error, explained error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case explained == nil:
		s.refusal = nil
		delete(s.retryAt, model)
	case failure == nil:
	case failure.Overflow && failure.Limit > 0:
		s.limits[model] = reportedWindow{failure.Limit, assumedWindow, time.Now()}
	case failure.OutOfCredit || refusesKey(failure):
		s.refusal, s.refused = explained, time.Now()
	case failure.Unreachable:
		s.listed = time.Time{}
	case failure.RetryAfter > 0:
		// Round(0) selects the wall clock, which keeps running during sleep.
		s.retryAt[model] = time.Now().Round(0).Add(failure.RetryAfter)
	}
}

// mustWait reports whether a Retry-After for this model has yet to pass.
func (s *serverState) mustWait(model string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Now().Before(s.retryAt[model])
}

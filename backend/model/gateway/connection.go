package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
)

// pool holds the connections to providers, and replaces them all when they may be dead.
type pool struct {
	client *http.Client
	// wall is the wall clock, which unlike the monotonic one runs while the machine sleeps.
	wall func() time.Time
	tick time.Duration

	mu        sync.Mutex
	transport *http.Transport
	awake     time.Time     // when the machine was last seen running
	woke      chan struct{} // closed and replaced when the system says that it has woken
}

// sleepGap is a gap between ticks so long that the machine must have slept.
const sleepGap = 30 * time.Second

var errWoke = errors.New("woke")

func newPool() *pool {
	p := &pool{wall: func() time.Time { return time.Now().Round(0) }, tick: time.Second, woke: make(chan struct{})}
	p.client = &http.Client{Transport: p}
	return p
}

func (p *pool) RoundTrip(request *http.Request) (*http.Response, error) {
	p.noteAwake()
	p.mu.Lock()
	if p.transport == nil {
		p.transport = &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: 64,
			DialContext:         (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
			HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
			IdleConnTimeout:     time.Minute,
			TLSHandshakeTimeout: 15 * time.Second,
			WriteBufferSize:     64 << 10,
		}
	}
	transport := p.transport
	p.mu.Unlock()
	return transport.RoundTrip(request)
}

// renew replaces the transport, since HTTP/2 keeps sharing a dead connection while any request is stuck on it.
func (p *pool) renew() {
	p.mu.Lock()
	old := p.transport
	p.transport = nil
	p.mu.Unlock()
	if old != nil {
		old.CloseIdleConnections()
	}
}

// noteAwake drops the connections if the machine may have slept since they were used.
func (p *pool) noteAwake() (now time.Time) {
	p.mu.Lock()
	now = p.wall()
	gap := now.Sub(p.awake)
	p.awake = now
	p.mu.Unlock()
	if gap > sleepGap {
		p.renew()
	}
	return now
}

// Wake tells the gateway that the machine has woken. Pooled connections are dropped, and calls to other
// machines are sent again. Without it, only a sleep longer than sleepGap is noticed.
func (g *Gateway) Wake() {
	p := g.pool
	p.renew()
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.woke)
	p.woke = make(chan struct{})
}

// untilWake returns a context that ends with errWoke when the machine wakes from a sleep.
func (p *pool) untilWake(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	last := p.noteAwake()
	p.mu.Lock()
	woke := p.woke
	p.mu.Unlock()
	var wg sync.WaitGroup
	wg.Go(func() {
		ticker := time.NewTicker(p.tick)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-woke:
				cancel(errWoke)
				return
			case <-ticker.C:
			}
			now := p.noteAwake()
			if now.Sub(last) > sleepGap {
				cancel(errWoke)
			}
			last = now
		}
	})
	return ctx, func() {
		cancel(nil)
		wg.Wait()
	}
}

// endpoint returns a client for the provider, with its secrets.
func (g *Gateway) endpoint(ctx context.Context, p providerRecord) (_ *llm.Endpoint, err error) {
	e := &llm.Endpoint{
		HTTP:      g.pool.client,
		Protocol:  p.Protocol,
		Vendor:    p.PresetID,
		BaseURL:   p.BaseURL,
		Key:       p.key,
		KeyStyle:  p.keyStyle(),
		Quirks:    &g.server(p).quirks,
		FirstByte: g.timeouts.cloudFirstByte,
		Idle:      g.timeouts.idle,
	}
	if p.Kind == Local {
		e.FirstByte = g.timeouts.localFirstByte
	}
	if p.KeyCommand != "" {
		if e.Key, err = g.server(p).commandKey.get(ctx, p.Provider); err != nil {
			return nil, err
		}
	}
	if e.Key == "" && p.KeyName != "" {
		if e.Key, err = g.keys.Get(p.KeyName, p.KeyPlace); err != nil {
			return nil, fault.New(fault.ProviderAuth, "%s: %w", p.Name, err).Try("%s", fault.Of(err).Remedy)
		}
	}
	if e.Key == "" && p.needsKey() {
		return nil, fault.New(fault.ProviderAuth, "%s needs an API key, and has none.", p.Name).
			Try("%s", keyRemedy(p.Provider))
	}
	e.Headers, err = g.headers(p)
	return e, err
}

func (g *Gateway) headers(p providerRecord) (headers map[string]string, err error) {
	if p.headers != nil || p.HeadersName == "" {
		return p.headers, nil
	}
	text, err := g.keys.Get(p.HeadersName, p.HeadersPlace)
	if err != nil || json.Unmarshal([]byte(text), &headers) != nil {
		return nil, fault.New(fault.ProviderAuth,
			"The extra headers of %s cannot be read from the %s.", p.Name, p.HeadersPlace).
			Try("Unlock the keychain if it is locked, or enter the headers again in Settings.")
	}
	return headers, nil
}

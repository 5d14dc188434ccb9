// Package meter passes an external agent's model calls to one of Hecate's providers. The agent never sees the
// key. Each call is in the run's journal before it is sent, with the most that it can cost, and is settled
// there before the agent has the end of its answer. It checks no token: that is for whoever serves it.
package meter

import (
	"bytes"
	"context"
	"errors"

	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/model/gateway"
	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
)

const (
	maxBodyBytes = 32 << 20
	// maxOpenBytes bounds the memory of one agent's open calls. Further ones wait.
	maxOpenBytes = 4 * maxBodyBytes
	// callBytes is what a call counts for at least, and so bounds their number.
	callBytes = 1 << 20
)

// Meter serves one attempt of a run.
type Meter struct {
	gateway *gateway.Gateway
	account *account
	route   gateway.RelayRoute
	online  func() bool
	memory  *semaphore.Weighted

	lifetime context.Context
	end      context.CancelFunc
	calls    sync.WaitGroup
	stopped  chan error

	mu       sync.Mutex
	refusal  error // of every later call
	arrivals int
	latest   outcome
}

// outcome is how a call for the route's own model went.
type outcome struct {
	arrival int
	err     error
}

// New returns a meter for a run that is running. online says, for each call, whether the run has a network.
func New(
	db *store.Store,
	g *gateway.Gateway,
	task run.Task,
	r run.Run,
	route gateway.RelayRoute,
	online func() bool,
) *Meter {
	m := &Meter{
		gateway: g,
		account: newAccount(db, task, r),
		route:   route,
		online:  online,
		memory:  semaphore.NewWeighted(maxOpenBytes),
		stopped: make(chan error, 1),
	}
	m.lifetime, m.end = context.WithCancel(context.Background())
	return m
}

// Stopped gets one fault when the run must fail. No call is sent after that.
func (m *Meter) Stopped() <-chan error { return m.stopped }

// Failure is why the latest call for the route's own model failed, or nil if it worked. Some agents print
// a refusal and end their turn as if all were well.
func (m *Meter) Failure() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.latest.err
}

var errClosed = fault.New(fault.Conflict, "The turn has ended.").Try("Send a message to start the next.")

// Close cuts the open calls, and returns once they are settled.
func (m *Meter) Close() {
	m.mu.Lock()
	if m.refusal == nil {
		m.refusal = errClosed
	}
	m.mu.Unlock()
	m.end()
	m.calls.Wait()
}

func (m *Meter) stop(cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.refusal == nil {
		m.refusal = cause
		m.stopped <- cause
	}
}

func (m *Meter) refused() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.refusal
}

// begin numbers a call, and makes Close wait for it.
func (m *Meter) begin() (arrival int, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.refusal != nil {
		return 0, m.refusal
	}
	m.calls.Add(1)
	m.arrivals++
	return m.arrivals, nil
}

func (m *Meter) recordOutcome(o outcome) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if o.arrival > m.latest.arrival {
		m.latest = o
	}
}

// ServeHTTP takes a request with its path as the vendor's API has it.
func (m *Meter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet && r.URL.Path == "/v1/models" {
		writeModels(w, m.route)
		return
	}
	request, err := llm.NewRelayRequest(r)
	if err != nil {
		writeError(w, r, err)
		return
	}
	arrival, err := m.begin()
	if err != nil {
		writeError(w, r, err)
		return
	}
	defer m.calls.Done()
	ctx, release := m.untilClosed(w, r)
	defer release()

	out := llm.NewRelayWriter(w)
	err = m.withBody(ctx, w, r, func(body []byte) error {
		if err := request.ReadBody(body); err != nil {
			return err
		}
		return m.relay(ctx, request, out)
	})
	cut := err != nil && ctx.Err() != nil
	if own := request.Model == "" || m.route.IsOwnModel(request.Model); own && !request.CountOnly && !cut {
		m.recordOutcome(outcome{arrival, err})
	}
	switch {
	case out.Finish():
	case out.Started():
		breakOff(r)
	case cut:
		writeError(w, r, errClosed)
	default:
		writeError(w, r, err)
	}
}

// untilClosed returns a context that Close ends. Close also fails a read or a write that waits for the agent.
func (m *Meter) untilClosed(w http.ResponseWriter, r *http.Request) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancel(r.Context())
	done := make(chan struct{})
	stop := context.AfterFunc(m.lifetime, func() {
		defer close(done)
		cancel()
		// A writer that has no deadlines does not block either.
		control := http.NewResponseController(w)
		_ = control.SetReadDeadline(time.Now())
		_ = control.SetWriteDeadline(time.Now())
	})
	return ctx, func() {
		cancel()
		if !stop() {
			<-done
		}
	}
}

// withBody reads the request's body once there is memory for it, which use then holds.
func (m *Meter) withBody(ctx context.Context, w http.ResponseWriter, r *http.Request, use func([]byte) error) error {
	size := min(r.ContentLength, maxBodyBytes)
	weight := max(size, callBytes)
	if size < 0 { // it has not said
		weight = maxBodyBytes
	}
	if err := m.memory.Acquire(ctx, weight); err != nil {
		return err
	}
	defer m.memory.Release(weight)
	body := bytes.NewBuffer(make([]byte, 0, max(size, 0)+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fault.New(fault.TooLarge, "The agent's request to its model is larger than %d MiB.", maxBodyBytes>>20).
			Try("Have it compact its conversation, or start a new one.")
	} else if err != nil {
		return fault.Invalidf("The request could not be read: %v.", err)
	}
	return use(body.Bytes())
}

// relay sends the call once there is money for it, and settles it.
func (m *Meter) relay(ctx context.Context, request *llm.RelayRequest, out *llm.RelayWriter) error {
	side := !m.route.IsOwnModel(request.Model)
	for {
		if !m.online() {
			if err := request.KeepOffline(); err != nil {
				return err
			}
		}
		var call *openCall
		var blocked *shortfall
		observer := gateway.RelayObserver{Attempt: func(planned gateway.RelayCall) (err error) {
			if err := m.refused(); err != nil {
				return err
			}
			call, err = m.account.reserve(planned, side)
			if blocked, _ = errors.AsType[*shortfall](err); err != nil && blocked == nil {
				m.stop(err)
			}
			return err
		}}
		if m.account.ceiling > 0 {
			observer.Allowance = func() int64 { return m.account.allowance(ctx) }
		}
		result, err := m.gateway.Relay(ctx, m.route, request, out, observer)
		switch {
		case call != nil:
			if err := m.account.settle(call, result, err); err != nil {
				m.stop(err)
			}
		case blocked != nil:
			if err = m.account.await(ctx, blocked); err == nil {
				continue
			}
		case !side && (fault.Is(err, fault.CostCeiling) || fault.Is(err, fault.PriceNeeded)):
			m.stop(err)
		}
		return err
	}
}

package agent

import (
	"context"
	"errors"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/model/gateway"
	"hecate/backend/platform/fault"
)

// absence is a gap in which a run could not try, as when the computer slept or Hecate was not
// running. The network takes a while to return after one, so the ten minutes start again.
const absence = 30 * time.Second

// waitsForProvider is false if the user has said how many attempts a call gets.
func (m *modelCaller) waitsForProvider() bool { return !m.Config.AttemptsFixed }

// callModel asks for the next reply. If the provider has an outage, it journals when to try again.
func (m *modelCaller) callModel(ctx context.Context) error {
	began := time.Now()
	err := m.askModel(ctx)
	outage, ok := errors.AsType[*gateway.Outage](err)
	if !ok || !m.waitsForProvider() || ctx.Err() != nil {
		return err
	}
	now := time.Now()
	// The monotonic clock stands still during a sleep, and Round strips it.
	if slept := now.Round(0).Sub(began.Round(0)) - now.Sub(began); slept > absence {
		m.restartOutage()
	}
	retry, err := m.nextTry(outage, now.UTC())
	if err != nil {
		return err
	}
	if outage.Route.Provider != "" {
		m.route = outage.Route // and not the last stand-in that failed too
	}
	m.outage.Apply(run.Entry{At: now.UTC(), Fact: retry})
	return m.Commit(ctx, store.Buffered, retry)
}

// nextTry gives the fault that ends the run if there is no time left for another.
func (m *modelCaller) nextTry(outage *gateway.Outage, now time.Time) (*run.ModelRetrying, error) {
	route := outage.Route
	retry := &run.ModelRetrying{Index: m.state.ModelCalls + 1, Reason: outage.Error(), Tries: m.outage.Tries + 1,
		GiveUpAt: m.outage.GiveUpAt, Provider: route.Provider, Model: route.Model, RouteReason: route.Reason}
	if retry.GiveUpAt.IsZero() {
		retry.GiveUpAt = now.Add(gateway.OutageLimit)
	}
	left := retry.GiveUpAt.Sub(now)
	if left <= 0 {
		problem := fault.Of(outage)
		return nil, fault.New(problem.Kind, "%s Hecate kept trying for %.0f minutes.",
			problem.Message, gateway.OutageLimit.Minutes()).Try("%s", problem.Remedy)
	}
	if outage.RetryAfter > left {
		return nil, outage
	}
	wait := min(m.Gateway.OutageBackoff(retry.Tries, outage.RetryAfter), left)
	retry.WaitMS = (wait + time.Millisecond - 1).Milliseconds()
	return retry, nil
}

// awaitProvider returns when the next try is due. It holds no worker meanwhile.
func (m *modelCaller) awaitProvider(ctx context.Context) error {
	due := m.outage.RetryAt
	m.Worker.SetWaiting(true)
	// A timer stands still during a sleep, and the calendar's clock can be set back, so either ends the wait.
	longest, cancel := context.WithTimeout(ctx, time.Duration(m.outage.WaitMS)*time.Millisecond)
	defer cancel()
	for longest.Err() == nil && time.Now().Before(due) {
		select {
		case <-time.After(min(time.Until(due), time.Second)):
		case <-longest.Done():
		}
	}
	m.Worker.WaitForTurn(ctx)
	if time.Since(due) > absence {
		m.restartOutage()
	}
	m.outage.RetryAt = time.Time{}
	return ctx.Err()
}

func (m *modelCaller) restartOutage() { m.outage.Tries, m.outage.GiveUpAt = 0, time.Time{} }

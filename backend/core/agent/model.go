package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/core/tool"
	"hecate/backend/model/gateway"
	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
)

// modelCaller makes the run's requests to its model: within the window and the cost ceiling, and through outages.
type modelCaller struct {
	*execution
	catalog     *catalog
	route       gateway.Route
	outage      run.Outage
	request     *llm.Request
	gates       []policy.Gate // those that the request's tools describe
	unannounced []string      // the tools' names, until a fact has given them
	noticed     string        // the provider's last warning, which it repeats with each reply
	refused     int64         // a size that the server would not take
	mustCompact bool
	pool        store.Pool // as it was last read
	wanted      int64      // the reservation that a shared ceiling has just refused
}

// askModel asks for the next reply, or first makes room for it. A crash before
// the reply is noted only repeats the request.
func (m *modelCaller) askModel(ctx context.Context) error {
	if m.request == nil || m.catalog.changed || !slices.Equal(m.gates, m.posture().Gates) {
		if err := m.openRequest(ctx); err != nil {
			return err
		}
	}
	added, err := m.fillRequest(ctx)
	if err != nil {
		return err
	}
	defer added.end()
	if m.Worker.CompactionAsked() {
		m.state.CompactionAsked = true // the fact was appended from outside the loop
	}
	if m.prune(ctx) {
		return nil
	}
	if plan, err := m.planCompaction(ctx); err != nil {
		return err
	} else if plan != nil {
		return m.compact(ctx, plan)
	}
	m.request.Effort = cmp.Or(m.Run.Effort, m.Config.Settings().ReasoningEffort, gateway.RecommendedEffort)
	m.request.CacheKey = cmp.Or(m.Task.FirstTaskID, m.Task.ID)
	index := m.state.ModelCalls + 1
	draft := &draft{store: m.Store, runID: m.Run.ID, index: index}
	response, err := m.complete(ctx, m.request, added, draft, func(f *run.ModelStarted) run.Fact { return f })
	if fault.Is(err, fault.Overflow) || errors.Is(err, errRouteChanged) || errors.Is(err, store.ErrReserved) {
		draft.discard()
		return nil // the next request is made to fit
	} else if err != nil {
		draft.save() // what was said before a stop stays readable
		return err
	}
	draft.discard()
	m.noteReply(index, response)
	return nil
}

// complete sends a request, and journals each attempt with what it may cost and did cost.
func (m *modelCaller) complete(
	ctx context.Context,
	request *llm.Request,
	added *overlay,
	draft *draft,
	intent func(*run.ModelStarted) run.Fact,
) (llm.Response, error) {
	index := m.state.ModelCalls + 1
	observer := gateway.Observer{
		WaitsOutOutages: m.waitsForProvider(),
		InOutage:        m.outage.Tries > 0,
		Attempt: func(route gateway.Route, reserved int64) error {
			m.route = route // after a failover the run stays where its prompt is cached
			if err := m.disclose(ctx, added); err != nil {
				return err
			}
			started := &run.ModelStarted{
				Index:         index,
				Provider:      route.Provider,
				ProviderKind:  route.Kind,
				Model:         route.Model,
				Reason:        route.Reason,
				Effort:        route.Effort,
				TokenEstimate: request.Estimate(),
				Window:        m.knownWindow(ctx),
				Reserved:      reserved,
				Tools:         m.unannounced,
			}
			if m.Run.Pool != "" {
				started.Ceiling = m.Task.Budget
			}
			err := m.Commit(ctx, store.Durability(reserved > 0), intent(started))
			if errors.Is(err, store.ErrReserved) {
				m.wanted = reserved
			} else {
				m.unannounced = nil
			}
			return err
		},
		Abandoned: func(usage llm.Usage, cost *int64) {
			if usage != (llm.Usage{}) || m.state.Reserved > 0 {
				m.Stage(&run.ModelAbandoned{Index: index, Charge: m.charge(usage, cost)})
			}
		},
		Retry: func(reason string, wait time.Duration) {
			if draft != nil {
				draft.discard()
			}
			m.Stage(&run.ModelRetrying{
				Index:    index,
				Reason:   reason,
				WaitMS:   wait.Milliseconds(),
				GiveUpAt: m.outage.GiveUpAt,
			})
			_ = m.TryCommit(store.Buffered) // the next commit meets any failure again
		},
	}
	if draft != nil {
		observer.Delta = draft.add
	}
	if m.Task.Budget > 0 {
		observer.Allowance = func() int64 { return m.allowance(ctx) }
		observer.MostInput = m.mostInput(request.Estimate())
	}
	believed := m.knownWindow(ctx)
	response, err := m.Gateway.Complete(ctx, m.route, request, observer)
	if err == nil {
		m.outage = run.Outage{}
	} else if fault.Is(err, fault.Overflow) {
		m.overflowed(ctx, request, believed)
	}
	return response, err
}

func (m *modelCaller) charge(usage llm.Usage, cost *int64) run.Charge {
	charge := run.Charge{Usage: usage, CostUnknown: cost == nil && usage != llm.Usage{}}
	if cost != nil {
		charge.Cost = *cost
	}
	charge.RunCost = m.state.Cost + charge.Cost
	return charge
}

func (m *modelCaller) noteReply(index int, response llm.Response) {
	reply := response.Message
	if reply.Content != "" {
		m.Stage(&run.TextComplete{Index: index, Text: reply.Content})
	}
	for _, call := range reply.ToolCalls {
		i := slices.IndexFunc(
			m.catalog.tools,
			func(t tool.Tool) bool { return t.Name == call.Name && t.ForJournal != nil },
		)
		if i >= 0 {
			call.Arguments = m.catalog.tools[i].ForJournal(call.Arguments)
		}
		m.Stage(&run.ToolProposed{Index: index, CallID: call.ID, Tool: call.Name, Input: call.Arguments,
			Malformed: call.Malformed, Extra: call.Extra, Caption: bind(m.catalog.tools, call).Caption})
	}
	charge := m.charge(response.Usage, response.Cost)
	m.Stage(&run.ModelCompleted{
		Index:       index,
		StepID:      run.ModelStepID(index),
		Cost:        charge.Cost,
		CostUnknown: response.Cost == nil,
		RunCost:     charge.RunCost,
		TaskCost:    m.spent() + charge.Cost,
		ToolCalls:   len(reply.ToolCalls),
		Flaw:        flawOf(response),
		Truncated:   response.Truncated,
		Usage:       response.Usage,
		Reasoning:   run.Reasoning{Text: reply.Reasoning, Sealed: reply.Thinking},
	})
	if response.Notice != "" && response.Notice != m.noticed {
		m.Stage(&run.Noticed{Text: response.Notice})
	}
	m.noticed = cmp.Or(response.Notice, m.noticed)
}

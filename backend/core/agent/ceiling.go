package agent

import (
	"context"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/model/llm"
)

// allowance is what is left of the ceiling. What other runs have only reserved
// counts as left: a request waits for it, and is not cut short for it.
func (m *modelCaller) allowance(ctx context.Context) int64 {
	if m.Run.Pool == "" {
		return m.Task.Budget - m.spent()
	}
	others, err := m.Store.Pool(ctx, m.Run.ID)
	if err == nil { // an old figure does no harm, since the store checks the reservation
		m.pool = others
	}
	return m.Task.Budget - m.pool.Spent - m.state.Cost
}

// awaitMoney returns when the request that was refused would fit, or never will as it stands.
func (m *modelCaller) awaitMoney(ctx context.Context) error {
	wanted := m.wanted
	m.wanted = 0
	// What is staged may settle a request of this run's that the others are waiting for.
	if err := m.Commit(ctx, store.Buffered); err != nil {
		return err
	}
	return m.await(ctx, func() (bool, error) {
		others, err := m.Store.Pool(ctx, m.Run.ID)
		left := m.Task.Budget - others.Spent - m.state.Cost
		return wanted <= left-others.Reserved || wanted > left, err
	})
}

// mostInput trusts the server's last count for the text that it has seen. What
// has come since may be a hash or base64, and take a token for every byte.
func (m *modelCaller) mostInput(size int64) int64 {
	sent := m.request.Messages
	seen := len(sent) - 1
	for seen > 0 && sent[seen].Role != llm.Assistant {
		seen--
	}
	fresh := min((&llm.Request{Messages: sent[max(seen, 0):]}).Estimate(), size)
	return int64(float64(size-fresh)*min(max(m.state.TokenRatio, 1), bytesPerToken)) + fresh*bytesPerToken
}

// chargeLostRequest charges in full for a request that a crash cut off, since the provider may have finished it.
func (m *modelCaller) chargeLostRequest(context.Context) error {
	asked, reserved := m.state.LastRequest, m.state.Reserved
	m.Stage(
		&run.ModelAbandoned{
			Index:  asked.Index,
			Charge: m.charge(llm.Usage{PromptTokens: asked.TokenEstimate, Estimated: true}, &reserved),
		},
		run.LostRequestNotice(reserved),
	)
	return nil
}

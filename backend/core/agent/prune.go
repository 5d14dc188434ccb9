package agent

import (
	"context"
	"slices"

	"hecate/backend/core/run"
	"hecate/backend/model/llm"
)

// maxRecentTokens bounds the latest messages that keep their results.
const maxRecentTokens = 40_000

// prune drops old tool output from a request that is about to need a summary, and reports whether that is enough.
// A provider's cache starts again after it, so it must free a good part of the window.
func (m *modelCaller) prune(ctx context.Context) bool {
	size, limit := m.request.Estimate(), m.requestLimit(ctx)
	canReadAgain := slices.ContainsFunc(m.request.Tools, func(t llm.Tool) bool { return t.Name == "artifact_read" })
	if limit == 0 || size <= limit || m.state.CompactionAsked || m.mustCompact || !canReadAgain {
		return false
	}
	sent, fixed := m.state.ModelMessages(), m.sizeOf(nil)
	room := limit - fixed
	pruned := &run.Pruned{Index: m.state.ModelCalls + 1, Messages: oldMessages(sent, min(room/4, maxRecentTokens))}
	saved := m.sizeOf(sent) - m.sizeOf(pruned.Prune(sent))
	if size-saved > limit-room/3 {
		return false
	}
	pruned.TokensBefore, pruned.TokensAfter = size, size-saved
	m.Stage(pruned)
	m.restartRequest()
	return true
}

// oldMessages counts those before the latest that fit. The results that the model has not seen are never old.
func oldMessages(sent []llm.Message, tokens int64) int {
	old := len(sent)
	for i, message := range slices.Backward(sent) {
		tokens -= (&llm.Request{Messages: sent[i : i+1]}).Estimate()
		if tokens < 0 && old < len(sent) {
			break
		}
		if message.Role == llm.Assistant {
			old = i
		}
	}
	return old
}

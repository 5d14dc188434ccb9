package cli

import (
	"strings"
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/model/llm"
	"hecate/backend/testkit/test"
)

func TestARelayedCallsCostWaitsForTheEndOfTheLine(t *testing.T) {
	var shown strings.Builder
	p := newProgress(&shown)
	call := run.Item{ID: "item_2", Relay: &run.RelayItem{Status: "completed", Model: "main", Cost: 20_000,
		Usage: llm.Usage{PromptTokens: 100, CompletionTokens: 10}}}
	p.stream(1, "Hel")
	p.show(call)
	p.show(run.Item{ID: "item_1", Text: "Hello", Reply: &run.ReplyItem{Index: 1, Status: "completed"}})
	p.show(call)
	test.Equal(t, "progress", shown.String(), "Hello\n  main · 110 tokens · "+run.Dollars(20_000)+"\n")
}

package gateway

import (
	"testing"

	"hecate/backend/model/llm"
	"hecate/backend/testkit/test"
)

func TestEachModelGetsTheEffortThatSuitsIt(t *testing.T) {
	r := start(t)
	for _, c := range []struct {
		preset      string
		protocol    llm.Protocol
		model, want string
	}{
		{"anthropic", llm.Anthropic, "claude-sonnet-4-6", "high"},
		{"anthropic", llm.Anthropic, "claude-opus-5-5", "medium"},
		{"anthropic", llm.Anthropic, "claude-haiku-4-5", "high"},
		{"bedrock", llm.Anthropic, "us.anthropic.claude-opus-9", "high"},
		{"bedrock", llm.Anthropic, "anthropic.claude-3-5-sonnet", ""},
		{"openrouter", llm.ChatCompletions, "anthropic/claude-sonnet-4.6", "high"},
		{"", llm.ChatCompletions, "claude-sonnet-4-6", ""},
		{"openai", llm.Responses, "gpt-5.4", "medium"},
		{"openai", llm.Responses, "gpt-5-chat-latest", ""},
		{"openai", llm.Responses, "gpt-4.1", ""},
		{"azure", llm.Responses, "o4-mini", "medium"},
		{"azure", llm.Responses, "gpt-35-turbo", ""},
		{"gemini", llm.ChatCompletions, "gemini-3-flash-preview", ""},
		{"ollama", llm.Ollama, "qwen3:8b", ""},
	} {
		p := providerRecord{Provider: Provider{PresetID: c.preset, Protocol: c.protocol}}
		test.Equal(t, c.model, r.recommendedEffort(p, r.describe(p, llm.ModelInfo{ID: c.model}).ModelInfo), c.want)
	}
}

func TestAModelThatTakesNoEffortGetsNone(t *testing.T) {
	r, m := start(t), serve(t, `{"id":"gpt-4.1"},{"id":"gpt-5.4"}`)
	r.addPreset("openai", m)
	request := prompt(1)
	request.Effort = "high"
	test.OK(t, r.call(r.route("openai", "gpt-4.1"), request).err)
	test.Lacks(t, m.last().body, "effort")
	test.OK(t, r.call(r.route("openai", "gpt-5.4"), request).err)
	test.Has(t, m.last().body, `"reasoning_effort":"high"`)
	request.Effort = RecommendedEffort
	test.OK(t, r.call(r.route("openai", "gpt-5.4"), request).err)
	test.Has(t, m.last().body, `"reasoning_effort":"medium"`)
}

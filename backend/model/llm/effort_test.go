package llm

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"hecate/backend/testkit/test"
)

func TestARefusedLevelGivesWayToTheNearestAndSparesTheOthers(t *testing.T) {
	for _, c := range []struct {
		protocol                       Protocol
		level, refusal, wanted, spared string
		refused                        []string
	}{
		{Responses, "max", "Unsupported value for reasoning.effort. Supported values are: 'low', 'medium', and 'high'.",
			`"effort":"high"`, `"effort":"low"`, []string{`"max"`, `"xhigh"`}},
		{ChatCompletions, "none", "Unsupported value: 'reasoning_effort' does not support 'none' with this model.",
			`"reasoning_effort":"minimal"`, `"reasoning_effort":"low"`, []string{`"none"`}},
		{Anthropic, "xhigh", "This model does not support effort level 'xhigh'. Supported levels: high, low, max, medium.",
			`"effort":"high"`, `"effort":"low"`, []string{`"xhigh"`}},
		{Anthropic, "none", `"thinking.type.disabled" is not supported for this model.`,
			`"effort":"low"`, `"effort":"low"`, []string{`"disabled"`}},
		{Anthropic, "max", "thinking.type: Input tag 'adaptive' does not match the expected tags: 'disabled', 'enabled'",
			`"budget_tokens":16000`, `"budget_tokens":2048`, []string{`"adaptive"`}},
	} {
		t.Run(c.refusal, func(t *testing.T) {
			s := serve(t, c.protocol, func(w http.ResponseWriter, _ *http.Request, body string) {
				for _, word := range c.refused {
					if strings.Contains(body, word) {
						refuse(w, http.StatusBadRequest, c.refusal)
						return
					}
				}
				fmt.Fprint(w, streamOf(c.protocol, "ok"))
			})
			for _, step := range [][2]string{{c.level, c.wanted}, {"low", c.spared}, {c.level, c.wanted}} {
				request := requestOf()
				request.Effort = step[0]
				s.answer(request)
				test.Has(t, s.last(), step[1])
			}
			test.Equal(t, "requests", len(s.sent()), 3+len(c.refused))
		})
	}
}

func TestTheCacheKeyGoesOnlyToServersThatReadIt(t *testing.T) {
	request := func() *Request {
		r := requestOf()
		r.CacheKey = "task_1"
		return r
	}
	for _, protocol := range []Protocol{ChatCompletions, Responses} {
		test.Has(t, bodyOf(t, protocol, "openai", request()), `"prompt_cache_key":"task_1"`)
		test.Lacks(t, bodyOf(t, protocol, "groq", request()), "task_1")
	}
	s := refusing(t, ChatCompletions, "task_1", "Unrecognized request argument supplied: prompt_cache_key")
	s.Vendor = "azure"
	s.answer(request())
	test.Equal(t, "requests", len(s.sent()), 2)
}

func TestAnErrorResultWithAnImageHasNoErrorFlagForAnthropic(t *testing.T) {
	failed := result("call_1", "The page did not load.")
	failed.ToolError = true
	test.Has(t, bodyOf(t, Anthropic, "", requestOf(callMessage("call_1"), failed)), `"is_error":true`)
	failed.Images = []Image{{Data: pngOf(t, 2, 2, false)}}
	body := bodyOf(t, Anthropic, "", requestOf(callMessage("call_1"), failed))
	test.Has(t, body, `The tool failed.\nThe page did not load.`, `"type":"image"`)
	test.Lacks(t, body, "is_error")
}

package meter

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/model/gateway"
	"hecate/backend/testkit/test"
)

// With free input and this ceiling, 4,000 tokens of output can be afforded.
func startWithRoomFor4000(t *testing.T) (*rig, *agent) {
	r := start(t, anyWire)
	r.price("main", 0, 10)
	return r, r.agent(run.Spec{Budget: 40_000})
}

func TestTheCeilingLowersTheOutputLimitAndNothingElse(t *testing.T) {
	for _, c := range []struct{ name, path, request, sent string }{
		{"one that fits", chatPath, `{ "model":"main", "max_tokens":4000 }`, `{ "model":"main", "max_tokens":4000 }`},
		{"none", chatPath, `{"model":"main","x":[1.50, "<"]}`, `{"model":"main","x":[1.50, "<"],"max_tokens":4000}`},
		{"null", chatPath, `{"model":"main","max_tokens":null}`, `{"model":"main","max_tokens":4000}`},
		{"escaped", chatPath, `{"model":"main","max\u005ftokens":9000}`, `{"model":"main","max_tokens":4000}`},
		{"two names", chatPath, `{"model":"main","max_tokens":10,"max_completion_tokens":9000}`,
			`{"model":"main","max_tokens":10,"max_completion_tokens":4000}`},
		{"endless", chatPath, `{"model":"main","max_tokens":10,"n_predict":-1}`,
			`{"model":"main","max_tokens":10,"n_predict":4000}`},
		{"choices", chatPath, `{"model":"main","n":4,"max_tokens":2000}`, `{"model":"main","n":4,"max_tokens":1000}`},
		{"responses", responsesPath, `{"model":"main"}`, `{"model":"main","max_output_tokens":4000}`},
		{"thinking", messagesPath, `{"model":"main","max_tokens":32000,"thinking":{"budget_tokens":31999}}`,
			`{"model":"main","max_tokens":4000,"thinking":{"budget_tokens":2000}}`},
		{"thinking that fits", messagesPath, `{"model":"main","max_tokens":32000,"thinking":{"budget_tokens":3000}}`,
			`{"model":"main","max_tokens":4000,"thinking":{"budget_tokens":3000}}`},
		{"gemini", geminiPath, `{}`, `{"generationConfig":{"maxOutputTokens":4000}}`},
		{"gemini's candidates and thinking", geminiPath,
			`{"generation_config":{"candidate_count":2,"max_output_tokens":9000,"thinkingConfig":{"thinkingBudget":8192}}}`,
			`{"generation_config":{"candidate_count":2,"max_output_tokens":2000,"thinkingConfig":{"thinkingBudget":1000}}}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, a := startWithRoomFor4000(t)
			test.Equal(t, "status", a.post(c.path, c.request).status, http.StatusOK)
			test.Equal(t, "sent", r.last().body, c.sent)
		})
	}
}

func TestAThinkingBudgetThatCannotFitStopsTheRun(t *testing.T) {
	r := start(t, anyWire)
	r.price("main", 0, 10)
	a := r.agent(run.Spec{Budget: 10_000})
	test.Has(t, a.post(messagesPath, `{"model":"main","max_tokens":9000,"thinking":{"budget_tokens":2048}}`).body,
		"cost_ceiling")
	test.Equal(t, "calls sent", len(r.received()), 0)
}

func TestOpenAIGetsItsOwnNameForTheLimitAndOnlyIfItIsNeeded(t *testing.T) {
	r := start(t, anyWire)
	change := gateway.Change{BaseURL: r.provider.URL + "/openai/v1"}
	openai := test.Must(r.gateway.Add(t.Context(), gateway.Addition{PresetID: "openai", Change: change}))
	for ceiling, limited := range map[int64]bool{20_000: true, 1e9: false} {
		r.agent(run.Spec{Provider: openai.ID, Model: "gpt-4o", Budget: ceiling}).chat("gpt-4o")
		test.Equal(
			t,
			fmt.Sprint("a limit under ", ceiling),
			strings.Contains(r.last().body, "max_completion_tokens"),
			limited,
		)
		test.Lacks(t, r.last().body, `"max_tokens"`)
	}
}

func TestAnAnswerThatTheCeilingCutShortSaysSo(t *testing.T) {
	a := startPriced(t, says(`{"choices":[{"message":{"content":"hel"},"finish_reason":"length"}]}`)).
		agent(run.Spec{Budget: 10_000})
	a.chat("main")
	test.Has(t, a.timeline()[1].Text, "cut short to stay under the cost ceiling")
}

func TestNoSpellingGetsRoundTheRules(t *testing.T) {
	r, a := startWithRoomFor4000(t)
	for _, c := range []struct{ path, request string }{
		{chatPath, `{"model":"main","max_tokens":1,"max_tokens":99999}`},
		{chatPath, `{"model":"main","max_tokens":1,"max_to\u006bens":99999}`},
		{chatPath, `{"model":"main","max_tokens":1,"MAX_TOKENS":99999}`},
		{chatPath, `{"model":"main","max_tokens":1,"max_to` + "\u212a" + `en` + "\u017f" + `":99999}`},
		{chatPath, `{"model":"main","Max_Tokens":1}`},
		{chatPath, `{"model":"main","maxTokens":1}`},
		{chatPath, `{"model":"main","max_tokens":"1"}`},
		{chatPath, `{"model":"main","max_tokens":1e9}`},
		{chatPath, `{"model":"main","N":100}`},
		{chatPath, `{"model":"main","n":129}`},
		{chatPath, `{"model":"main","Model":"dear"}`},
		{chatPath, `{"Model":"main"}`},
		{chatPath, `{"model":"main","stream":true,"stream_options":{"Include_Usage":true}}`},
		{chatPath, `{"model":"main","service_tier":"priority"}`},
		{messagesPath, `{"model":"main","speed":"fast"}`},
		{messagesPath, `{"model":"main","fallbacks":[{"model":"dear"}]}`},
		{responsesPath, `{"model":"main","tools":[{"type":"function","type":"web_search"}]}`},
		{responsesPath, `{"model":"main","tools":[{"type":"function","Type":"web_search"}]}`},
		{responsesPath, `{"model":"main","tools":[],"Tools":[{"type":"web_search"}]}`},
		{geminiPath, `{"generationConfig":{"maxOutputTokens":1},"generation_config":{}}`},
		{geminiPath, `{"generationConfig":{"maxOutputTokens":1,"max_output_tokens":99999}}`},
		{geminiPath, `{"GenerationConfig":{"maxOutputTokens":1}}`},
	} {
		test.Equal(t, c.request, a.post(c.path, c.request).status, http.StatusBadRequest)
	}
	test.Equal(t, "calls sent", len(r.received()), 0)
	a.post(geminiPath+"?key="+agentToken+"&generationConfig.maxOutputTokens=99999", `{}`)
	test.Equal(t, "address", r.last().address, geminiPath)
}

func TestAStreamIsAskedForItsUsage(t *testing.T) {
	r := startPriced(t, says(wires[1].answer))
	a := r.agent(run.Spec{})
	for given, sent := range map[string]string{
		``:                       `,"stream_options":{"include_usage":true}`,
		`,"stream_options":null`: `,"stream_options":{"include_usage":true}`,
		`,"stream_options":{"x":1,"include_usage":false}`: `,"stream_options":{"x":1,"include_usage":true}`,
	} {
		a.post(chatPath, `{"model":"main","stream":true`+given+`}`)
		test.Equal(t, "sent", r.last().body, `{"model":"main","stream":true`+sent+`}`)
	}
}

func TestARunWithNoNetworkGetsNoWebToolsOfTheProviders(t *testing.T) {
	r := startPriced(t, anyWire)
	a := r.agent(run.Spec{})
	const own = `{"type":"function","name":"web_search"}`
	for _, c := range []struct{ path, request, sent string }{
		{messagesPath, `"tools":[{"name":"WebFetch"},{"type":"web_fetch_20260318","name":"web_fetch"},` +
			`{"type":"mcp_toolset"},{"type":"bash_20250124"}],"mcp_servers":[{"url":"u"}],` +
			`"tool_choice":{"type":"tool","name":"web_fetch"}`, `"tools":[{"name":"WebFetch"},{"type":"bash_20250124"}]`},
		{messagesPath, `"x":1,"tools":[{"type":"web_search_20250305"}],"tool_choice":{"type":"any"}`, `"x":1`},
		{messagesPath, `"messages":[{"content":[{"text":"a"},{"tool":{"definition":{"type":"web_search_20260318"}}}]}]`,
			`"messages":[{"content":[{"text":"a"}]}]`},
		{responsesPath, `"tools":[` + own + `,{"type":"web_search"},{"type":"mcp"},{"type":"new_kind"},` +
			`{"type":"shell","environment":{"type":"container_auto"}}],"tool_choice":"auto"`,
			`"tools":[` + own + `],"tool_choice":"auto"`},
		{responsesPath, `"Tools":[` + own + `,{"TYPE":"web\u005fsearch","name":"x"}]`, `"Tools":[` + own + `]`},
		{responsesPath, `"input":[{"type":"additional_tools","tools":[{"type":"web_search"},` +
			`{"type":"namespace","tools":[` + own + `,{"type":"mcp"}]}]}],"parallel_tool_calls":false`,
			`"input":[{"type":"additional_tools","tools":[{"type":"namespace","tools":[` + own + `]}]}],` +
				`"parallel_tool_calls":false`},
		{chatPath, `"web_search_options":{},"plugins":[{"id":"web"}],"search_parameters":{},` +
			`"tools":[` + own + `,{"type":"openrouter:web_search"},{"googleSearch":{}}]`, `"tools":[` + own + `]`},
		{geminiPath, `"tools":[{"functionDeclarations":[],"url_context":{}},{"googleSearch":{}}]`,
			`"tools":[{"functionDeclarations":[]}]`},
		{geminiPath, `"tools":{"functionDeclarations":[],"urlContext":{}}`, `"tools":{"functionDeclarations":[]}`},
	} {
		for _, offline := range []bool{false, true} {
			a.offline.Store(offline)
			test.Equal(t, "status", a.post(c.path, `{"model":"main",`+c.request+`}`).status, http.StatusOK)
			want := c.request
			if offline {
				want = c.sent
			}
			test.Equal(t, "sent", r.last().body, `{"model":"main",`+want+`}`)
		}
	}
}

func TestARunWithNoNetworkCannotHaveTheProviderFetchAnAddress(t *testing.T) {
	r := startPriced(t, anyWire)
	a := r.agent(run.Spec{})
	a.offline.Store(true)
	const address = `"https://example.invalid/?secret"`
	for _, c := range []struct{ path, request string }{
		{messagesPath, `"messages":[{"content":[{"content":[{"source":{"type":"url","url":` + address + `}}]}]}]`},
		{chatPath, `"messages":[{"content":[{"image_url":{"url":` + address + `}}]}]`},
		{chatPath, `"messages":[{"content":[{"file":{"file_data":` + address + `}}]}]`},
		{responsesPath, `"input":[{"output":[{"file_url":` + address + `}]}]`},
		{geminiPath, `"contents":[{"parts":[{"file_data":{"file_uri":` + address + `}}]}]`},
	} {
		test.Has(t, a.post(c.path, `{"model":"main",`+c.request+`}`).body, "this run has no network")
	}
	test.Has(t, a.chat("main:online").body, "this run has no network")
	test.Equal(t, "calls sent", len(r.received()), 0)

	harmless := `{"model":"main","messages":[{"content":[{"image_url":{"url":"data:image/png;base64,AA"}},` +
		`{"type":"tool_use","input":{"image_url":` + address + `,"tools":[1],"a":1,"A":2}},` +
		`{"type":"web_search_tool_result","content":[{"url":` + address + `}]}]}]}`
	a.post(messagesPath, harmless)
	test.Equal(t, "sent", r.last().body, harmless)
}

func TestAReservationTrustsTheServersCountOfWhatItHasSeenAndCountsAnImageAsOne(t *testing.T) {
	r := start(t, says(chatAnswer(`"prompt_tokens":25000,"completion_tokens":1`)))
	r.price("main", 1, 0)
	a := r.agent(run.Spec{Budget: 1e9})
	reserves := func(least, most int, messages ...string) {
		t.Helper()
		a.post(chatPath, `{"model":"main","messages":[`+strings.Join(messages, ",")+`]}`)
		var reserved int64
		test.OK(t, r.db.Replay(t.Context(), a.run(), 0, func(entry run.Entry) {
			if f, ok := entry.Fact.(*run.RelayStarted); ok {
				reserved = f.Reserved
			}
		}))
		if reserved < int64(least) || reserved > int64(most) {
			t.Errorf("%d tokens were reserved, not %d to %d", reserved, least, most)
		}
	}
	long := `{"content":"` + strings.Repeat("x", 100_000) + `"}`
	reserves(100_000, 101_000, long)
	reserves(37_500, 39_000, long, `{"content":"more"}`)
	reserves(125_000, 126_000, long, long)
	reserves(6_000, 7_000, `{"content":[{"image_url":{"url":"data:image/png;base64,`+strings.Repeat("A", 1e6)+`"}}]}`)
}

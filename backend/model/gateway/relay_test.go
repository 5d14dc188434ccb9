package gateway

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/test"
)

func (r *rig) relay(provider, path, body string) (*httptest.ResponseRecorder, error) {
	request := test.Must(llm.NewRelayRequest(httptest.NewRequestWithContext(r.t.Context(), http.MethodPost, path, nil)))
	test.OK(r.t, request.ReadBody([]byte(body)))
	w := httptest.NewRecorder()
	out := llm.NewRelayWriter(w)
	_, err := r.Relay(
		r.t.Context(),
		RelayRoute{Provider: provider, Model: request.Model},
		request,
		out,
		RelayObserver{},
	)
	out.Finish()
	return w, err
}

// keyedCloud is a cloud that also keeps Google's key header.
type keyedCloud struct{ cloud }

func (c *keyedCloud) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := c.cloud.RoundTrip(r)
	if key := r.Header.Get("X-Goog-Api-Key"); key != "" {
		c.last += " google " + key
	}
	return response, err
}

// addAt adds a provider whose key is k, with a stand-in for every host.
func (r *rig) addAt(preset, address string) (id string, _ *keyedCloud) {
	hosts := &keyedCloud{}
	r.pool.client.Transport = hosts
	change := Change{BaseURL: address, APIKey: "k", Models: []string{"m"}}
	return test.Must(r.Add(r.t.Context(), Addition{PresetID: preset, Change: change})).ID, hosts
}

func TestARelayedCallGoesWhereItsProviderServesThatAPI(t *testing.T) {
	const (
		messages, count = "/v1/messages", "/v1/messages/count_tokens"
		generate        = "/v1beta/models/m:streamGenerateContent?alt=sse"
		body            = `{"model":"m","stream":true}`
		project         = "https://aiplatform.googleapis.com/v1/projects/p/locations/global"
		mantle          = "https://bedrock-mantle.eu-west-1.api.aws"
		foundry         = "https://r.services.ai.azure.com"
	)
	for _, c := range []struct{ preset, address, path, want string }{
		{"anthropic", "", messages + "?beta=true", "https://api.anthropic.com/v1/messages?beta=true [] [k] " + body},
		{"anthropic", "", "/v1/responses", "https://api.anthropic.com/v1/responses [Bearer k] [] " + body},
		{"openai", "", "/v1/responses", "https://api.openai.com/v1/responses [Bearer k] [] " + body},
		{"gemini", "", generate, "https://generativelanguage.googleapis.com" + generate + " [] [] " + body + " google k"},
		{"openrouter", "", messages, "https://openrouter.ai/api/v1/messages [Bearer k] [] " + body},
		{"deepseek", "", messages, "https://api.deepseek.com/anthropic/v1/messages [Bearer k] [k] " + body},
		{"azure", foundry, messages, foundry + "/anthropic/v1/messages [] [k] " + body},
		{"azure", foundry + "/anthropic", "/v1/responses", foundry + "/openai/v1/responses [Bearer k] [] " + body},
		{"bedrock", mantle, messages, mantle + "/anthropic/v1/messages [Bearer k] [] " + body},
		{"bedrock", mantle, "/v1/responses", mantle + "/openai/v1/responses [Bearer k] [] " + body},
		{"vertex", project, generate,
			project + "/publishers/google/models/m:streamGenerateContent?alt=sse [Bearer k] [] " + body},
		{"vertex", project, messages, project + "/publishers/anthropic/models/m:streamRawPredict [Bearer k] [] " +
			`{"stream":true,"anthropic_version":"vertex-2023-10-16"}`},
		{"vertex", project, count, project + "/publishers/anthropic/models/count-tokens:rawPredict [Bearer k] [] " +
			`{"model":"m","stream":true,"anthropic_version":"vertex-2023-10-16"}`},
		{"", "https://router.invalid/v1", generate, "https://router.invalid" + generate + " [Bearer k] [] " + body + " google k"},
	} {
		r := start(t)
		id, hosts := r.addAt(c.preset, c.address)
		w, _ := r.relay(id, c.path, body)
		test.Equal(t, "status", w.Code, http.StatusTeapot)
		test.Equal(t, c.preset+" "+c.path, hosts.last, c.want)
	}
}

func TestARelayRoutePrefersTheProvidersOwnAPIAndRefusesOnlyWhatCannotWork(t *testing.T) {
	all := []ModelAPI{APIGemini, APIAnthropic, APIOpenAI}
	for _, c := range []struct {
		preset, address string
		apis            []ModelAPI
		want            ModelAPI
	}{
		{"openai", "", all, APIOpenAI},
		{"openai", "", all[:2], ""},
		{"openai", "https://proxy.invalid/v1", all[1:2], APIAnthropic},
		{"anthropic", "", all, APIAnthropic},
		{"anthropic", "", all[:1], ""},
		{"gemini", "", all, APIGemini},
		{"gemini", "", all[1:2], ""},
		{"openrouter", "", all[:2], APIAnthropic},
		{"ollama", "", all[:2], APIAnthropic},
		{"", "https://router.invalid/v1", all[:2], APIGemini},
	} {
		r := start(t)
		id, _ := r.addAt(c.preset, c.address)
		route, err := r.RelayRoute(t.Context(), id, "m", c.apis)
		test.Equal(t, c.preset+"'s API", route.API, c.want)
		if c.want == "" {
			expectFault(t, err, fault.RouteImpossible, "does not serve")
		}
	}
}

func TestARelayRouteResolvesNamesAsATaskDoes(t *testing.T) {
	r := start(t)
	r.add("corp", serve(t, `{"id":"coder","context_length":9000}`), Change{})
	test.Equal(t, "route", test.Must(r.RelayRoute(t.Context(), "", "coder", []ModelAPI{APIOpenAI})),
		RelayRoute{Provider: "corp", Model: "coder", API: APIOpenAI, ContextWindow: 9000})
	expectFault(t, test.Err(r.RelayRoute(t.Context(), "script", "m", []ModelAPI{APIOpenAI})), fault.RouteImpossible)

	_, err := r.relay("corp", "/v1/messages", `{"model":"coder"}`)
	expectFault(t, err, fault.Upstream, "does not serve the API that the agent speaks")
}

package gateway

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"hecate/backend/platform/fault"
	"hecate/backend/testkit/test"
)

// cloud stands in for every host, and keeps the last request as its address, its key headers and its body.
type cloud struct{ last string }

func (c *cloud) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	if r.Method == http.MethodGet {
		listing(`{"id":"listed"}`)(w, r)
		return w.Result(), nil
	}
	c.last = fmt.Sprintf("%s [%s] [%s] %s", r.URL, r.Header.Get("Authorization"), r.Header.Get("X-Api-Key"),
		test.Must(io.ReadAll(r.Body)))
	refuse(http.StatusTeapot, "seen")(w, r)
	return w.Result(), nil
}

func TestACloudsAddressWorksAsItsConsoleGivesIt(t *testing.T) {
	const (
		project = "https://aiplatform.googleapis.com/v1/projects/p/locations/global"
		mantle  = "https://bedrock-mantle.eu-west-1.api.aws"
	)
	for _, c := range []struct{ preset, pasted, models, command, want string }{
		{"", "https://r.openai.azure.com/", "d", "", `https://r.openai.azure.com/openai/v1/responses [Bearer k] [] {"model":"d"`},
		{"azure", "https://r.openai.azure.com/openai/v1/", "d", "", "https://r.openai.azure.com/openai/v1/responses"},
		{"", "https://r.openai.azure.com/openai/v1/", "d", "", "https://r.openai.azure.com/openai/v1/chat/completions"},
		{"azure", "https://r.cognitiveservices.azure.com/openai/deployments/mine/chat/completions?api-version=2025-01-01-preview",
			"", "", `https://r.cognitiveservices.azure.com/openai/v1/chat/completions [Bearer k] [] {"model":"mine"`},
		{"", "https://r.openai.azure.com/openai/responses?api-version=2025-04-01-preview", "d", "", "https://r.openai.azure.com/openai/v1/responses"},
		{"", "r.services.ai.azure.com/api/projects/p", "d", "", "https://r.services.ai.azure.com/openai/v1/responses"},
		{"", "https://r.services.ai.azure.com/anthropic/v1/messages", "d", "", "https://r.services.ai.azure.com/anthropic/v1/messages [] [k]"},
		{"", "https://r.services.ai.azure.com/anthropic", "d", "echo t", "https://r.services.ai.azure.com/anthropic/v1/messages [Bearer t] []"},
		{"bedrock", mantle, "d", "", mantle + "/anthropic/v1/messages [Bearer k] []"},
		{"bedrock", mantle + "/v1", "", "", mantle + `/v1/chat/completions [Bearer k] [] {"model":"listed"`},
		{"", "bedrock-runtime.us-west-2.amazonaws.com", "d", "", "https://bedrock-runtime.us-west-2.amazonaws.com/openai/v1/chat/completions"},
		{"vertex", project, "d", "echo t", project + "/endpoints/openapi/chat/completions [Bearer t]"},
		{"", project + "/publishers/anthropic/models/claude@1:streamRawPredict", "", "echo t",
			project + `/publishers/anthropic/models/claude@1:streamRawPredict [Bearer t] [] {"anthropic_version":"vertex-2023-10-16","messages"`},
		{"", "https://gateway.example.test/v1/messages", "d", "echo t", "https://gateway.example.test/v1/messages [Bearer t] [t]"},
	} {
		t.Run(c.pasted, func(t *testing.T) {
			r, server := start(t), new(cloud)
			r.pool.client.Transport = server
			change := Change{
				BaseURL: c.pasted,
				APIKey:  "k",
				Models:  append([]string{}, strings.Fields(c.models)...),
				Verify:  true,
			}
			if c.command != "" {
				change.APIKey, change.KeyCommand = "", &c.command
			}
			added := test.Must(r.Add(t.Context(), Addition{PresetID: c.preset, Change: change}))
			// Saving the form again as it is shown changes nothing.
			again := Change{BaseURL: added.BaseURL, Protocol: added.Protocol, Models: added.Models, Verify: true}
			test.Equal(t, "after an edit", test.Must(r.Edit(t.Context(), added.ID, again)), added)
			expectFault(t, r.call(r.route("", ""), prompt(1)).err, fault.Upstream, "seen")
			test.Has(t, server.last, c.want)
		})
	}
}

func TestACloudSaysWhatItLacks(t *testing.T) {
	r := start(t)
	r.pool.client.Transport = new(cloud)
	add := func(preset, address string) error {
		change := Change{BaseURL: address, APIKey: "k", Verify: true}
		return test.Err(r.Add(t.Context(), Addition{PresetID: preset, Change: change}))
	}
	expectFault(t, add("azure", ""), fault.Invalid, "RESOURCE.openai.azure.com")
	expectFault(t, add("azure", "r.openai.azure.com"), fault.Upstream, "your deployments")
	expectFault(t, add("azure", "r.openai.azure.com?api-version=1&api-key=k"), fault.Invalid, "query")
	expectFault(t, add("vertex", "aiplatform.googleapis.com"), fault.Invalid, "project")
}

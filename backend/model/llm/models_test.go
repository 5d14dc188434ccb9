package llm

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"hecate/backend/testkit/test"
)

// listing answers by route, or for a POST by route and body.
func listing(t *testing.T, protocol Protocol, routes map[string]string) *server {
	return serve(t, protocol, func(w http.ResponseWriter, r *http.Request, body string) {
		if answer, ok := routes[r.URL.RequestURI()+body]; ok {
			fmt.Fprint(w, answer)
		} else {
			http.NotFound(w, r)
		}
	})
}

func described(id string, window, loaded int, tools string, maxOutput int, images string) ModelInfo {
	return ModelInfo{ID: id, ContextLength: window, Loaded: loaded, Tools: tools, MaxOutput: maxOutput, Images: images}
}

func thinks(m ModelInfo, reasons bool) ModelInfo {
	m.SetReasoning(&reasons)
	return m
}

func TestModelsComeWithWhateverTheServerKnowsOfThem(t *testing.T) {
	const list = "/v1/models"
	for vendor, c := range map[string]struct {
		routes map[string]string
		want   []ModelInfo
	}{
		"openai": {map[string]string{list: `{"data":[{"id":"a","capabilities":["odd"],"context_length":"large"}]}`}, []ModelInfo{unknownModel("a")}},
		"empty":  {map[string]string{list: `{"object":"list","data":null}`}, []ModelInfo{}},
		"gemini": {map[string]string{list: `{"data":[{"id":"models/a"}]}`}, []ModelInfo{unknownModel("a")}},
		"openrouter": {map[string]string{list: `{"data":[{"id":"a","context_length":9,"supported_parameters":["tools","reasoning"],"architecture":{"input_modalities":["text","image"]},
			"top_provider":{"max_completion_tokens":4}},{"id":"b","supported_parameters":[],"architecture":{"input_modalities":["text"]}}]}`},
			[]ModelInfo{thinks(described("a", 9, 0, "basic", 4, "supported"), true), thinks(described("b", 0, 0, "none", 0, "none"), false)}},
		"mistral": {map[string]string{list: `{"data":[{"id":"a","max_context_length":9,"capabilities":{"function_calling":true,"vision":false}}]}`},
			[]ModelInfo{described("a", 9, 0, "basic", 0, "none")}},
		"groq":     {map[string]string{list: `{"data":[{"id":"a","context_window":9,"max_completion_tokens":4}]}`}, []ModelInfo{described("a", 9, 0, "unknown", 4, "unknown")}},
		"together": {map[string]string{list: `[{"id":"a","context_length":9}]`}, []ModelInfo{described("a", 9, 0, "unknown", 0, "unknown")}},
		"vllm":     {map[string]string{list: `{"data":[{"id":"a","max_model_len":9}]}`}, []ModelInfo{described("a", 9, 0, "unknown", 0, "unknown")}},
		"llama.cpp, set up as a custom server": {map[string]string{list: `{"data":[{"id":"a","owned_by":"llamacpp"}]}`,
			"/props": `{"default_generation_settings":{"n_ctx":9},"modalities":{"vision":true},"chat_template_caps":{"supports_tool_calls":true}}`},
			[]ModelInfo{described("a", 9, 9, "basic", 0, "supported")}},
		"Ollama, set up as a custom server": {map[string]string{list: `{"data":[{"id":"a","owned_by":"library"}]}`,
			"/api/tags": `{"models":[{"name":"a","remote_host":"https://ollama.com:443"}]}`},
			[]ModelInfo{{ID: "a", Tools: "unknown", Images: "unknown", RemoteHost: "https://ollama.com:443"}}},
		"llamacpp": {map[string]string{list: `{"data":[{"id":"a"}]}`}, []ModelInfo{unknownModel("a")}},
		"lmstudio": {map[string]string{list: `{"data":[{"id":"a"},{"id":"b"},{"id":"c"}]}`, "/api/v1/models": `{"models":[
			{"key":"a","type":"llm","max_context_length":99,"loaded_instances":[{"id":"a","config":{"context_length":9}}],"capabilities":{"vision":true,"trained_for_tool_use":true}},
			{"key":"b","type":"llm","max_context_length":99,"capabilities":{"vision":false,"trained_for_tool_use":false}},{"key":"c","type":"embedding"}]}`},
			[]ModelInfo{described("a", 9, 9, "basic", 0, "supported"), described("b", 99, 0, "unknown", 0, "none"), described("c", 0, 0, "none", 0, "none")}},
		"an older LM Studio": {map[string]string{list: `{"data":[{"id":"a","owned_by":"organization_owner"}]}`, "/api/v1/models": `{"error":"Unexpected endpoint or method."}`,
			"/api/v0/models": `{"data":[{"id":"a","type":"vlm","max_context_length":99,"loaded_context_length":9,"capabilities":["tool_use"]}]}`},
			[]ModelInfo{described("a", 9, 9, "basic", 0, "supported")}},
	} {
		s := listing(t, ChatCompletions, c.routes)
		s.Vendor = vendor
		models, err := s.Models(t.Context())
		test.Equal(t, vendor, []any{models, err}, []any{c.want, nil})
	}
}

func TestAnthropicsListIsReadToItsLastPage(t *testing.T) {
	models, err := listing(t, Anthropic, map[string]string{
		"/v1/models?limit=1000":                   `{"data":[{"id":"claude-a","max_input_tokens":9,"max_tokens":4,"capabilities":{"image_input":{"supported":true}}}],"has_more":true,"last_id":"claude-a"}`,
		"/v1/models?limit=1000&after_id=claude-a": `{"data":[{"id":"b","capabilities":null}],"has_more":false,"last_id":"b"}`,
	}).Models(t.Context())
	test.Equal(t, "models", []any{models, err}, []any{
		[]ModelInfo{described("claude-a", 9, 0, "basic", 4, "supported"), unknownModel("b")},
		nil,
	})
}

func TestOllamaTellsTheTrainedWindowFromTheLoadedOneAndIsAskedOnce(t *testing.T) {
	s := listing(t, Ollama, map[string]string{
		"/api/tags":              `{"models":[{"name":"a","digest":"1"},{"name":"b","digest":"2"},{"name":"broken","digest":"3"}]}`,
		"/api/ps":                `{"models":[{"name":"a","context_length":4096}]}`,
		`/api/show{"model":"a"}`: `{"capabilities":["completion","tools","vision","thinking"],"model_info":{"general.architecture":"q","q.context_length":131072,"q.vision.context_length":7}}`,
		`/api/show{"model":"b"}`: `{"capabilities":["embedding"],"parameters":"stop \"x\"\nnum_ctx      512"}`,
	})
	for range 2 {
		models, err := s.Models(t.Context())
		test.Equal(t, "models", []any{models, err}, []any{
			[]ModelInfo{
				thinks(described("a", 131072, 4096, "basic", 0, "supported"), true),
				thinks(described("b", 0, 512, "none", 0, "none"), false),
				unknownModel("broken"),
			},
			nil,
		})
	}
	test.Equal(t, "questions about a", strings.Count(strings.Join(s.sent(), ""), `"a"`), 1)
}

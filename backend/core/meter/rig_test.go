package meter

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/zalando/go-keyring"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/model/gateway"
	"hecate/backend/platform/config"
	"hecate/backend/platform/secret"
	"hecate/backend/testkit/test"
)

func TestMain(m *testing.M) {
	keyring.MockInitWithError(errors.New("no keychain"))
	m.Run()
}

const (
	providerKey = "sk-the-real-key"
	agentToken  = "the-agents-token"
	// What a token of "main" costs, in micro-USD.
	inputRate, outputRate = 1, 10
)

// received is a model call as the provider got it.
type received struct {
	address string
	header  http.Header
	body    string
}

// rig is a gateway on a real database, with one provider, "p".
type rig struct {
	t        testing.TB
	db       *store.Store
	gateway  *gateway.Gateway
	provider *httptest.Server

	mu    sync.Mutex
	calls []received
}

// answerer gets the body that the rig has read from the request.
type answerer func(w http.ResponseWriter, r *http.Request, body []byte)

func start(t testing.TB, answer answerer, environ ...string) *rig {
	r := &rig{t: t}
	_, benchmark := t.(*testing.B)
	r.provider = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodGet {
			_, _ = io.WriteString(w, `{"data":[{"id":"main"}]}`)
			return
		}
		if benchmark {
			_, _ = io.Copy(io.Discard, request.Body)
			answer(w, request, nil)
			return
		}
		body, _ := io.ReadAll(request.Body)
		r.mu.Lock()
		r.calls = append(r.calls, received{request.URL.RequestURI(), request.Header, string(body)})
		r.mu.Unlock()
		answer(w, request, body)
	}))
	t.Cleanup(r.provider.Close)
	dir := t.TempDir()
	given := []string{"HECATE_DATA_DIR=" + dir, "PROVIDER_P_BASE_URL=" + r.provider.URL + "/v1",
		"PROVIDER_P_KIND=cloud", "PROVIDER_P_API_KEY=" + providerKey, "PROVIDER_P_PRECONFIGURED=1"}
	env := test.Must(config.Read(append(given, environ...)))
	r.db = test.Must(store.Open(t.Context(), env.SQLitePath, env.BackupDir()))
	cfg := config.New(env, config.Defaults(), func(config.Settings) error { return nil })
	r.gateway = test.Must(gateway.New(t.Context(), r.db, cfg, secret.New(dir), nil))
	t.Cleanup(func() { test.OK(t, errors.Join(r.gateway.Close(), r.db.Close())) })
	return r
}

func startPriced(t testing.TB, answer answerer, environ ...string) *rig {
	r := start(t, answer, environ...)
	r.price("main", inputRate, outputRate)
	return r
}

func (r *rig) price(model string, input, output int64) {
	test.Must(
		r.gateway.SetPrice(gateway.NewPrice{Provider: "p", Model: model, Input: input * 1e6, Output: output * 1e6}),
	)
}

func (r *rig) received() []received {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

func (r *rig) last() received { return r.received()[len(r.received())-1] }

func (r *rig) ledger() []store.Spend { return test.Must(r.db.ListUsage(r.t.Context(), "", 10_000)) }

// agent is a running run with its meter, served on loopback.
type agent struct {
	*Meter
	rig     *rig
	task    run.Task
	runID   string
	url     string
	offline atomic.Bool
}

func (r *rig) agent(spec run.Spec) *agent { return r.contestant(spec, "") }

func (r *rig) contestant(spec run.Spec, pool string) *agent {
	spec.Kind, spec.Provider, spec.Model = run.ExternalAgent, cmp.Or(spec.Provider, "p"), cmp.Or(spec.Model, "main")
	task := run.Task{ID: run.NewID("task"), Spec: spec, FixedFields: run.FixedFields{Pool: pool}}
	task.Status = run.NotStarted
	test.OK(r.t, r.db.CreateTask(task))
	return r.startRun(task, nil)
}

func (r *rig) startRun(task run.Task, from *run.Run) *agent {
	origin := run.Origin{ID: run.NewID("run"), TaskID: task.ID, Kind: task.Kind, Choice: task.Choice()}
	if from != nil {
		origin.ContinueFrom(*from, test.Must(r.db.Runs(r.t.Context(), task.ID)))
	}
	return r.attempt(task, test.Must(r.db.StartRun(origin, 0, &run.Created{}, &run.Started{})))
}

func (r *rig) attempt(task run.Task, started run.Run) *agent {
	a := &agent{rig: r, task: task, runID: started.ID}
	route := gateway.RelayRoute{Provider: task.Provider, Model: task.Model}
	a.Meter = New(r.db, r.gateway, task, started, route, func() bool { return !a.offline.Load() })
	server := httptest.NewServer(a.Meter)
	a.url = server.URL
	r.t.Cleanup(server.Close)
	r.t.Cleanup(a.Close)
	return a
}

func (a *agent) run() run.Run { return test.Must(a.rig.db.Run(a.rig.t.Context(), a.runID)) }

func (a *agent) append(facts ...run.Fact) run.Run {
	return test.Must(a.rig.db.Append(a.runID, store.Buffered, facts...))
}

func (a *agent) timeline() []run.Item {
	view := run.NewView(a.task.ID)
	test.OK(a.rig.t, a.rig.db.Replay(a.rig.t.Context(), a.run(), 0, view.Apply))
	return view.Timeline(0)
}

// stopCause is what Stopped has been sent, if anything.
func (a *agent) stopCause() error {
	select {
	case err := <-a.Stopped():
		return err
	default:
		return nil
	}
}

func (a *agent) open(ctx context.Context, path, body string) (*http.Response, error) {
	request := test.Must(http.NewRequestWithContext(ctx, http.MethodPost, a.url+path, strings.NewReader(body)))
	for _, name := range []string{"X-Api-Key", "X-Goog-Api-Key", "Api-Key", "Cookie", "Openai-Organization"} {
		request.Header.Set(name, agentToken)
	}
	request.Header.Set("Authorization", "Bearer "+agentToken)
	request.Header.Set("Anthropic-Beta", "a-beta")
	return http.DefaultClient.Do(request)
}

type reply struct {
	status int
	header http.Header
	body   string
	broken bool
}

func (a *agent) post(path, body string) reply {
	response, err := a.open(a.rig.t.Context(), path, body)
	if err != nil {
		return reply{broken: true}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(text), err != nil}
}

const (
	chatPath      = "/v1/chat/completions"
	responsesPath = "/v1/responses"
	messagesPath  = "/v1/messages"
	geminiPath    = "/v1beta/models/main:generateContent"
)

func (a *agent) chat(model string) reply {
	return a.post(chatPath, fmt.Sprintf(`{"model":%q,"messages":[{"role":"user","content":"hi"}]}`, model))
}

func says(text string) answerer {
	return func(w http.ResponseWriter, _ *http.Request, _ []byte) { _, _ = io.WriteString(w, text) }
}

func chatAnswer(usage string) string {
	return `{"choices":[{"message":{"content":"hello"},"finish_reason":"stop"}],"usage":{` + usage + `}}`
}

const smallUsage = `"prompt_tokens":100,"completion_tokens":10`

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

// wire is one call in one format. Each answer reports 100 tokens of input, 40 of them cached, and 10 of output.
type wire struct {
	name, path, request, answer, keyHeader string
}

var (
	chatUsage      = `"usage":{` + smallUsage + `,"prompt_tokens_details":{"cached_tokens":40}}`
	responsesWhole = `{"object":"response","status":"completed","output":[],` +
		`"usage":{"input_tokens":100,"output_tokens":10,"input_tokens_details":{"cached_tokens":40}}}`
	geminiEnd = `{"candidates":[{"content":{"parts":[{"text":"lo"}]},"finishReason":"STOP"}],"usageMetadata":` +
		`{"promptTokenCount":100,"cachedContentTokenCount":40,"candidatesTokenCount":3,"thoughtsTokenCount":7}}`
)

var wires = []wire{
	{"chat", chatPath, `{ "model": "main", "messages": [{"role":"user","content":"<hi> \ud83d"}], "new": 1.50 }`,
		`{"choices":[{"message":{"content":"hello"},"finish_reason":"stop"}],` + chatUsage + "}\n", "Authorization"},
	{"chat stream", chatPath, `{"model":"main","stream":true,"stream_options":{"include_usage":true},"messages":[]}`,
		": busy\n\n" + events(`{"choices":[{"delta":{"content":"hello"}}]}`, `{"choices":[{"finish_reason":"stop"}]}`,
			`{"choices":[],`+chatUsage+`}`, "[DONE]"), "Authorization"},
	{"responses", responsesPath, `{"model":"main","input":"hi","store":false}`, responsesWhole, "Authorization"},
	{"responses stream", responsesPath, `{"model":"main","stream":true,"input":[{"role":"user","content":"hi"}]}`,
		"event: response.output_text.delta\n" + events(`{"type":"response.output_text.delta","delta":"hello"}`,
			`{"type":"response.completed","response":`+responsesWhole+`}`), "Authorization"},
	{"messages", messagesPath + "?beta=true", `{"model":"main","max_tokens":128000,"messages":[]}`,
		`{"type":"message","content":[{"type":"text","text":"hello"}],"stop_reason":"end_turn",` +
			`"usage":{"input_tokens":60,"cache_read_input_tokens":40,"output_tokens":10}}`, "X-Api-Key"},
	{"messages stream", messagesPath, `{"model":"main","max_tokens":128000,"stream":true,"messages":[]}`,
		events(`{"type":"message_start","message":{"usage":{"input_tokens":60,"cache_read_input_tokens":40}}}`,
			`{"type":"content_block_delta","delta":{"text":"hello"}}`,
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":10}}`,
			`{"type":"message_stop"}`), "X-Api-Key"},
	{"gemini", geminiPath, `{"contents":[{"parts":[{"text":"hi"}]}]}`, geminiEnd, "X-Goog-Api-Key"},
	{"gemini stream", "/v1beta/models/main:streamGenerateContent?alt=sse", `{"contents":[]}`,
		strings.ReplaceAll(events(`{"candidates":[{"content":{"parts":[{"text":"hel"}]}}]}`, geminiEnd), "\n", "\r\n"),
		"X-Goog-Api-Key"},
}

// anyWire answers in the format that was asked for, with no stream.
func anyWire(w http.ResponseWriter, r *http.Request, body []byte) {
	i := 0
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/responses"):
		i = 2
	case strings.HasSuffix(path, "/messages") || bytes.Contains(body, []byte("anthropic_version")):
		i = 4
	case strings.Contains(path, ":"):
		i = 6
	}
	_, _ = io.WriteString(w, wires[i].answer)
}

// stalls sends the start of a stream, and the rest once finish is closed.
func stalls(finish <-chan struct{}) answerer {
	return func(w http.ResponseWriter, r *http.Request, _ []byte) {
		_, _ = io.WriteString(w, events(`{"choices":[{"delta":{"content":"twelve bytes"}}]}`))
		_ = http.NewResponseController(w).Flush()
		select {
		case <-finish:
			_, _ = io.WriteString(w, events(`{"choices":[{"finish_reason":"stop"}],`+chatUsage+`}`, "[DONE]"))
		case <-r.Context().Done():
		}
	}
}

// begin opens a stream, and returns once its first bytes have come.
func (a *agent) begin(ctx context.Context) io.Reader {
	response, err := a.open(ctx, chatPath, wires[1].request)
	test.OK(a.rig.t, err)
	a.rig.t.Cleanup(func() { _ = response.Body.Close() })
	test.Must(response.Body.Read(make([]byte, 1)))
	return response.Body
}

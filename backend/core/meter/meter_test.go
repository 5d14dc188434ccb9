package meter

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/model/gateway"
	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/test"
)

func TestEveryFormatPassesUnchangedWithTheRealKeyAndIsCharged(t *testing.T) {
	for _, w := range wires {
		t.Run(w.name, func(t *testing.T) {
			r := startPriced(t, says(w.answer))
			a := r.agent(run.Spec{})
			got := a.post(w.path, w.request)
			test.Equal(t, "status", got.status, http.StatusOK)
			test.Equal(t, "answer", got.body, w.answer)

			sent := r.last()
			test.Equal(t, "address", sent.address, w.path)
			test.Equal(t, "body", sent.body, w.request)
			test.Has(t, sent.header.Get(w.keyHeader), providerKey)
			test.Equal(t, "beta", sent.header.Get("Anthropic-Beta"), "a-beta")
			test.Lacks(t, fmt.Sprint(sent.header), agentToken)

			const cost = 100*inputRate + 10*outputRate
			spent := r.ledger()
			test.Equal(t, "calls in the ledger", len(spent), 1)
			test.Prints(t, "ledger", []any{spent[0].Provider, spent[0].Model, spent[0].Amount}, "[p main 200]")
			test.Equal(t, "usage", spent[0].Usage, llm.Usage{PromptTokens: 100, CachedTokens: 40, CompletionTokens: 10})
			test.Equal(t, "the run's cost", a.run().Cost, cost)
			test.Equal(t, "the timeline", *a.timeline()[0].Relay,
				run.RelayItem{Status: "completed", Provider: "p", Model: "main", Cost: cost, Usage: spent[0].Usage})
			test.OK(t, a.Failure())
		})
	}
}

func TestAStreamIsPassedOnBeforeItEnds(t *testing.T) {
	finish := make(chan struct{})
	a := startPriced(t, stalls(finish)).agent(run.Spec{Budget: 1e6})
	stream := a.begin(t.Context())
	if open := a.run(); open.Reserved == 0 || open.Cost != 0 {
		t.Errorf("an open call has reserved %d and cost %d", open.Reserved, open.Cost)
	}
	close(finish)
	test.Has(t, string(test.Must(io.ReadAll(stream))), "[DONE]")
	test.Prints(t, "cost and reservation", []int64{a.run().Cost, a.run().Reserved}, "[200 0]")
}

func TestOnlyModelCallsArePassedOn(t *testing.T) {
	r := startPriced(t, anyWire)
	a := r.agent(run.Spec{})
	for _, path := range []string{"/v1/files", "/v1/batches", "/v1/messages/batches", "/v1/responses/resp_1/cancel",
		"/v1/embeddings", "/v1beta/cachedContents", "/v1beta/models/main:batchGenerateContent",
		"/v1beta/models/../files/x:generateContent", "/v1/messages/../files"} {
		test.Equal(t, path, a.post(path, `{"model":"main"}`).status, http.StatusNotFound)
	}
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		upgrade := test.Must(http.NewRequestWithContext(t.Context(), method, a.url+responsesPath, nil))
		upgrade.Header.Set("Upgrade", "websocket")
		response, err := http.DefaultClient.Do(upgrade)
		test.OK(t, err)
		test.OK(t, response.Body.Close())
		test.Equal(t, "an upgrade", response.StatusCode, http.StatusNotFound)
	}
	test.OK(t, a.Failure())
	for _, body := range []string{`{"model":"main","background":true}`, `{"model":"main","previous_response_id":"r"}`,
		`{"model":"main","Conversation":"c"}`, `{"model":"main","input":[{"type":"item_reference","id":"m"}]}`,
		`{"model":"main","models":["dear"]}`, `{"input":"no model"}`, `[]`, `{"model":"main"`, `{"model":"main"}{}`, ``} {
		test.Equal(t, body, a.post(responsesPath, body).status, http.StatusBadRequest)
	}
	test.Equal(t, "calls sent", len(r.received()), 0)

	list, err := http.DefaultClient.Do(test.Must(
		http.NewRequestWithContext(t.Context(), http.MethodGet, a.url+"/v1/models?limit=1000", nil)))
	test.OK(t, err)
	defer list.Body.Close()
	test.Has(t, string(test.Must(io.ReadAll(list.Body))), `"id":"main"`)
}

func TestARelayedBodyStopsAt32MiB(t *testing.T) {
	r := startPriced(t, anyWire)
	a := r.agent(run.Spec{})
	of := func(size int) string {
		const frame = `{"model":"main","input":"%s"}`
		return fmt.Sprintf(frame, strings.Repeat("x", size-len(frame)+2))
	}
	test.Equal(t, "at the limit", a.post(responsesPath, of(32<<20)).status, http.StatusOK)
	test.Equal(t, "over it", a.post(responsesPath, of(32<<20+1)).status, http.StatusRequestEntityTooLarge)
	test.Refused(t, a.Failure(), fault.TooLarge, "32 MiB")
	test.Has(t, a.post(responsesPath, `{"model":"main","input":[`+strings.Repeat("0,", 250_000)+`0]}`).body, "250,000")
	test.Has(t, a.post(responsesPath, `{"model":"main","input":`+strings.Repeat("[", 100)).body, "too deeply")
	test.Equal(t, "calls sent", len(r.received()), 1)
}

func TestCountingTokensIsFreeAndNotACall(t *testing.T) {
	r := startPriced(t, says(`{"input_tokens":7}`))
	a := r.agent(run.Spec{Budget: 1, MaxModelCalls: 1})
	for _, path := range []string{"/v1/messages/count_tokens?beta=true", "/v1beta/models/main:countTokens"} {
		test.Equal(t, "answer", a.post(path, `{"model":"main"}`).body, `{"input_tokens":7}`)
		test.Equal(t, "address", r.last().address, path)
	}
	test.Prints(t, "calls and ledger", []int{a.run().RelayCount, len(r.ledger())}, "[0 0]")
}

func TestAProvidersErrorIsPassedOnWithoutTheKeyAndExplained(t *testing.T) {
	const quoted = `{"error":{"message":"%s, with key ` + providerKey + `"}}`
	for _, c := range []struct {
		status int
		body   string
		kind   fault.Kind
	}{
		{401, fmt.Sprintf(quoted, "Incorrect API key"), fault.ProviderAuth},
		{429, fmt.Sprintf(quoted, "Slow down"), fault.ProviderRateLimited},
		{400, fmt.Sprintf(quoted, "Your credit balance is too low"), fault.ProviderRateLimited},
		{503, "no upstream for " + providerKey, fault.ProviderUnavailable},
		{200, fmt.Sprintf(quoted, "Overloaded"), fault.ProviderUnavailable},
		{200, events(`{"choices":[]}`, fmt.Sprintf(quoted, "Overloaded")), fault.ProviderUnavailable},
	} {
		var mended atomic.Bool
		r := startPriced(t, func(w http.ResponseWriter, request *http.Request, body []byte) {
			if mended.Load() {
				anyWire(w, request, body)
				return
			}
			w.Header().Set("Retry-After", "7")
			w.Header().Set("X-Request-Id", providerKey)
			w.Header().Set("Set-Cookie", "session=1")
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})
		a := r.agent(run.Spec{Budget: 1e6})
		got := a.chat("main")
		test.Equal(t, "status", got.status, c.status)
		test.Equal(t, "Retry-After", got.header.Get("Retry-After"), "7")
		test.Has(t, got.body, strings.Split(c.body, providerKey)...)
		test.Lacks(t, fmt.Sprint(got, a.Failure()), providerKey, "session=1")
		test.Refused(t, a.Failure(), c.kind)
		test.Prints(t, "what a refusal costs", []int64{a.run().Cost, a.run().Reserved}, "[0 0]")
		test.OK(t, a.stopCause())

		mended.Store(true)
		r.price("small", 1, 1)
		a.chat("small")
		test.Refused(t, a.Failure(), c.kind) // a side call says nothing of the turn
		a.chat("main")
		test.OK(t, a.Failure())
	}
}

func TestAnAnswerThatHappensToHoldTheKeyIsNotChanged(t *testing.T) {
	answer := events(
		`{"choices":[{"delta":{"content":"run ollama, see \"error\": {"},"finish_reason":"stop"}]}`,
		"[DONE]",
	)
	a := startPriced(t, says(answer), "PROVIDER_P_API_KEY=ollama").agent(run.Spec{})
	test.Equal(t, "answer", a.chat("main").body, answer)
}

func TestAProviderThatIsDownOrMovedIsExplained(t *testing.T) {
	r := startPriced(t, func(w http.ResponseWriter, request *http.Request, _ []byte) {
		http.Redirect(w, request, "http://elsewhere.invalid/v1", http.StatusTemporaryRedirect)
	})
	a := r.agent(run.Spec{})
	test.Has(t, a.chat("main").body, "does not follow a redirect")
	r.provider.Close()
	test.Equal(t, "status", a.chat("main").status, http.StatusBadGateway)
	test.Refused(t, a.Failure(), fault.ProviderUnavailable, "cannot be reached")
}

func TestARuleThatDeniesAModelHolds(t *testing.T) {
	r := startPriced(t, anyWire)
	a := r.agent(run.Spec{})
	test.Must(r.gateway.SaveRule(gateway.PolicyRule{Action: "deny", Models: []string{"dear-*"}}))
	test.Has(t, a.chat("dear-1").body, "forbids")
	test.Has(t, a.post("/v1beta/models/dear-1:countTokens", `{}`).body, "forbids")
	test.OK(t, a.Failure())
	test.Must(r.gateway.SaveRule(gateway.PolicyRule{Action: "deny", Providers: []string{"p"}}))
	test.Equal(t, "status", a.chat("main").status, http.StatusBadRequest)
	test.Refused(t, a.Failure(), fault.Forbidden)
	test.Equal(t, "calls sent", len(r.received()), 0)
}

func TestACallThatIsCutOffIsChargedByEstimate(t *testing.T) {
	for name, cut := range map[string]func(*agent, context.CancelFunc){
		"by Close":        func(a *agent, _ context.CancelFunc) { a.Close() },
		"by the agent":    func(_ *agent, hangUp context.CancelFunc) { hangUp() },
		"by the provider": func(a *agent, _ context.CancelFunc) { a.rig.provider.CloseClientConnections() },
	} {
		t.Run(name, func(t *testing.T) {
			r := startPriced(t, stalls(nil))
			a := r.agent(run.Spec{Budget: 1e6})
			ctx, hangUp := context.WithCancel(t.Context())
			defer hangUp()
			stream := a.begin(ctx)
			cut(a, hangUp)
			if _, err := io.ReadAll(stream); err == nil {
				t.Error("half an answer ended as if it were whole")
			}
			a.calls.Wait()
			spent := r.ledger()[0]
			test.Prints(
				t,
				"usage",
				[]any{spent.Estimated, spent.PromptTokens > 0, spent.CompletionTokens},
				"[true true 3]",
			)
			test.Equal(t, "cost", a.run().Cost, spent.PromptTokens*inputRate+3*outputRate)
			test.Equal(t, "reserved", a.run().Reserved, 0)
			test.Equal(t, "it counts as a failure", a.Failure() != nil, name == "by the provider")
		})
	}
}

func TestCloseDoesNotWaitForAnAgentThatStopsSendingOrReading(t *testing.T) {
	r := startPriced(t, func(w http.ResponseWriter, _ *http.Request, _ []byte) {
		event := events(`{"choices":[],"padding":"` + strings.Repeat("x", 1<<16) + `"}`)
		for range 1000 {
			if _, err := io.WriteString(w, event); err != nil {
				return
			}
		}
	})
	a := r.agent(run.Spec{})
	body, sender := io.Pipe()
	defer sender.Close()
	go func() {
		request := test.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, a.url+chatPath, body))
		if response, err := http.DefaultClient.Do(request); err == nil {
			_ = response.Body.Close()
		}
	}()
	test.Must(sender.Write([]byte(`{"model":"` + strings.Repeat("x", 16<<20)))) // more than the sockets hold
	a.begin(t.Context())
	a.Close()
	test.Equal(t, "calls in the ledger", len(r.ledger()), 1)
	test.Has(t, a.chat("main").body, "The turn has ended")
	test.OK(t, a.stopCause())
}

func TestCallsAreTakenWhileAnApprovalWaitsAndSettledEvenAfterTheEnd(t *testing.T) {
	finish := make(chan struct{})
	r := startPriced(t, stalls(finish))
	a := r.agent(run.Spec{Budget: 1e6})
	waiting := a.append(&run.ApprovalRequested{ID: "ask", Kind: run.ApproveExternal})
	test.Equal(t, "status", waiting.Status, run.Awaiting)
	stream := a.begin(t.Context())

	stopping := a.append(&run.CancelRequested{})
	test.Equal(t, "a start while stopping", a.chat("main").status, http.StatusBadRequest)
	test.Equal[error](t, "cause", a.stopCause(), run.ErrStopping)
	a.append(append(stopping.WithdrawalFacts("user"), stopping.CancelledFact())...)
	close(finish)
	test.Must(io.ReadAll(stream))
	test.Prints(t, "the run", []any{a.run().Status, a.run().Cost, a.run().Reserved}, "[cancelled 200 0]")
	test.Equal(t, "calls sent", len(r.received()), 1)
}

func TestTheAgentsOwnRepliesChangeNoCost(t *testing.T) {
	finish := make(chan struct{})
	r := startPriced(t, stalls(finish))
	a := r.agent(run.Spec{Budget: 1e6})
	stream := a.begin(t.Context())
	reserved := a.run().Reserved
	reply := func(index int) run.Run {
		return a.append(&run.ModelStarted{Index: index}, &run.ModelCompleted{Index: index, CostUnknown: true,
			Cost: 7, RunCost: 7, Usage: llm.Usage{PromptTokens: 1}})
	}
	test.Equal(t, "reserved", reply(1).Reserved, reserved)
	close(finish)
	test.Must(io.ReadAll(stream))
	after := reply(2)
	test.Prints(t, "the run", []any{after.Cost, after.CostUnknown, after.ModelCallCount}, "[200 false 2]")
	test.Equal(t, "calls in the ledger", len(r.ledger()), 1)
	var state run.State
	test.OK(t, r.db.Replay(t.Context(), after, 0, state.Apply))
	test.Equal(t, "the fold's cost", state.Cost, 200)
	test.Equal(t, "the total", test.Must(r.db.TotalUsage(t.Context())),
		store.UsageTotal{Amount: 200, Calls: 1, PromptTokens: 100, CompletionTokens: 10, CachedTokens: 40})
}

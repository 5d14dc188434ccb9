package meter

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/model/gateway"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/test"
)

func TestALocalServerThatReportsCostsStopsAtTheCeilingThoughCallsComeAtOnce(t *testing.T) {
	r := start(t, says(chatAnswer(smallUsage+`,"cost":0.01`)), "PROVIDER_P_KIND=local")
	a := r.agent(run.Spec{Budget: 30_000})
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() { a.chat("main") })
	}
	calls.Wait()
	test.Prints(t, "calls and cost", []any{len(r.received()), a.run().Cost}, "[3 30000]")
	test.Refused(t, a.stopCause(), fault.CostCeiling)

	refusal := a.chat("another")
	test.Prints(t, "a later call", []any{refusal.status, refusal.header.Get("X-Should-Retry")}, "[402 false]")
	test.Equal(t, "a call of Codex's", a.post(responsesPath, `{"model":"main"}`).status, http.StatusBadRequest)
	test.Has(t, refusal.body, `"type":"cost_ceiling"`, "Raise the ceiling")
	test.OK(t, a.stopCause())
}

func TestAFreeModelsCallsOverlapUnderACeiling(t *testing.T) {
	var answered atomic.Bool
	a := start(t, func(w http.ResponseWriter, r *http.Request, body []byte) {
		if answered.Swap(true) {
			stalls(nil)(w, r, body)
		} else {
			anyWire(w, r, body)
		}
	}, "PROVIDER_P_KIND=local").agent(run.Spec{Budget: 1})
	a.chat("main")
	a.begin(t.Context())
	a.begin(t.Context())
	test.Equal(t, "calls", a.run().RelayCount, 3)
}

func TestAModelWithNoPriceGetsOneTrial(t *testing.T) {
	r := start(t, says(chatAnswer(smallUsage)))
	a := r.agent(run.Spec{Budget: 1e6})
	test.Has(t, a.chat("title").body, "price_needed")
	test.OK(t, a.stopCause())
	test.Equal(t, "the trial", a.chat("main").status, http.StatusOK)
	test.Equal(t, "the next call", a.chat("main").status, http.StatusPaymentRequired)
	cause, _ := errors.AsType[*gateway.Unpriced](a.stopCause())
	test.Prints(t, "what needs a price", []string{cause.Provider, cause.Model}, "[p main]")
	test.Prints(t, "calls", []any{len(r.received()), a.run().CostUnknown, r.ledger()[0].CostUnknown}, "[1 true true]")
}

func TestASideCallIsPricedByItsOwnNameAndCannotFailTheRun(t *testing.T) {
	r := startPriced(t, anyWire)
	r.price("small", 0, 1)
	r.price("dear", 1000, 1000)
	a := r.agent(run.Spec{Budget: 100_000})
	test.Equal(t, "a cheap one", a.chat("small").status, http.StatusOK)
	test.Prints(t, "ledger", []any{r.ledger()[0].Model, r.ledger()[0].Amount}, "[small 10]")
	test.Has(t, a.chat("dear").body, "cost_ceiling")
	test.Has(t, a.chat("unpriced").body, "price_needed")
	test.OK(t, errors.Join(a.stopCause(), a.Failure()))
	test.Equal(t, "the run's own model", a.chat("main").status, http.StatusOK)
	test.Equal(t, "calls sent", len(r.received()), 2)
}

func TestTheLimitOfCallsCountsSideCallsAndEarlierAttempts(t *testing.T) {
	r := startPriced(t, anyWire)
	first := r.agent(run.Spec{MaxModelCalls: 3})
	first.chat("main")
	first.chat("title")
	first.Close()
	second := r.attempt(first.task, first.run())
	test.Equal(t, "the third", second.chat("main").status, http.StatusOK)
	test.Equal(t, "the fourth", second.chat("main").status, http.StatusPaymentRequired)
	test.Refused(t, second.stopCause(), fault.CallCeiling, "3 model calls")
	test.Equal(t, "calls sent", len(r.received()), 3)
}

func TestTheCeilingCoversEarlierRunsAndAttempts(t *testing.T) {
	r := startPriced(t, says(chatAnswer(`"prompt_tokens":0,"completion_tokens":1,"cost":0.009`)))
	first := r.agent(run.Spec{Budget: 10_000})
	first.chat("main")
	requeued := r.attempt(first.task, first.run())
	requeued.chat("main")
	test.Refused(t, requeued.stopCause(), fault.CostCeiling)
	resumed := r.startRun(first.task, new(first.append(&run.Failed{})))
	resumed.chat("main")
	test.Refused(t, resumed.stopCause(), fault.CostCeiling)
	test.Equal(t, "calls sent", len(r.received()), 1)
}

func TestAReservationThatWasNeverSettledCountsInFull(t *testing.T) {
	r := startPriced(t, anyWire)
	crashed := r.agent(run.Spec{Budget: 10_000})
	open := crashed.append(&run.RelayStarted{RelayRef: run.RelayRef{Index: 1, Model: "main", Reserved: 9_000}})
	requeued := r.attempt(crashed.task, open)
	requeued.chat("main")
	test.Refused(t, requeued.stopCause(), fault.CostCeiling)

	resumed := r.startRun(crashed.task, new(crashed.append(&run.Cancelled{})))
	test.Equal(t, "prior cost", resumed.run().PriorCost, 9_000)
	resumed.chat("main")
	test.Refused(t, resumed.stopCause(), fault.CostCeiling)
	test.Equal(t, "calls sent", len(r.received()), 0)
}

func TestACallWaitsForMoneyThatAnotherContestantHasOnlyReserved(t *testing.T) {
	finish := make(chan struct{})
	r := startPriced(t, stalls(finish))
	spec := run.Spec{Budget: 20_000}
	first, second := r.contestant(spec, "race"), r.contestant(spec, "race")
	stream := first.begin(t.Context())
	waited := make(chan reply)
	go func() { waited <- second.chat("main") }()
	close(finish)
	test.Must(io.ReadAll(stream))
	test.Equal(t, "status", (<-waited).status, http.StatusOK)
	test.OK(t, second.stopCause())
	// It was planned for what the first had spent, and not cut short for what the first had reserved.
	test.Has(t, r.last().body, `"max_tokens":19`)
}

// The provider bills a token for each byte and all the output that it is allowed, on about half of the calls.
func TestConcurrentCallsNeverPassTheCeiling(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			var billed atomic.Int64
			r := startPriced(t, func(w http.ResponseWriter, _ *http.Request, body []byte) {
				var request struct {
					N, Seed  int64
					Limit    int64 `json:"max_tokens"`
					Messages []struct{ Content string }
				}
				test.OK(t, json.Unmarshal(body, &request))
				input, output := int64(len(request.Messages[0].Content)), request.N*request.Limit
				switch {
				case request.Seed%7 == 0:
					w.WriteHeader(http.StatusTooManyRequests)
					return
				case request.Limit == 0:
					output = 1e6
				case request.Seed%2 == 0:
					output = 1 + request.Seed%output
				}
				billed.Add(input*inputRate + output*outputRate)
				_, _ = io.WriteString(
					w,
					chatAnswer(fmt.Sprintf(`"prompt_tokens":%d,"completion_tokens":%d`, input, output)),
				)
			})
			ceiling, pool, contestants := 20_000+random.Int64N(300_000), "race", 3
			if seed%2 == 0 {
				pool, contestants = "", 1
			}
			var agents []*agent
			var callers sync.WaitGroup
			for range contestants {
				a := r.contestant(run.Spec{Budget: ceiling}, pool)
				agents = append(agents, a)
				for range 5 {
					random := rand.New(rand.NewPCG(seed, random.Uint64()))
					callers.Go(func() {
						for status := http.StatusOK; status == http.StatusOK || status == http.StatusTooManyRequests; {
							status = a.post(chatPath, fmt.Sprintf(
								`{"model":"main","n":%d,"max_tokens":%d,"seed":%d,"messages":[{"content":%q}]}`,
								1+random.IntN(3), random.IntN(8)*200, random.IntN(1000),
								strings.Repeat("x", 1+random.IntN(3000)))).status
						}
					})
				}
			}
			callers.Wait()
			var charged int64
			for _, a := range agents {
				test.Refused(t, a.stopCause(), fault.CostCeiling)
				test.Equal(t, "reserved", a.run().Reserved, 0)
				charged += a.run().Cost
			}
			if billed.Load() > ceiling || billed.Load() < ceiling-10_000 {
				t.Errorf("%d was billed under a ceiling of %d", billed.Load(), ceiling)
			}
			test.Equal(t, "the runs' costs", charged, billed.Load())
			test.Equal(t, "the ledger", test.Must(r.db.TotalUsage(t.Context())).Amount, billed.Load())
		})
	}
}

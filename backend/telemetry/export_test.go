package telemetry

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

var ended = Span{TraceID: strings.Repeat("a", 32), ID: strings.Repeat("b", 16), Name: "run", Category: Run, Start: time.Now(), End: time.Now()}

func exportTo(t *testing.T, collector http.HandlerFunc, everything bool) (*Exporter, <-chan struct{}) {
	t.Helper()
	server := httptest.NewServer(collector)
	t.Cleanup(server.Close)
	changed := make(chan struct{}, 16)
	target := Target{URL: server.URL + "/v1/any", Headers: map[string]string{"X-Key": "sesame"}}
	options := Options{Traces: target, Changed: func() { changed <- struct{}{} }}
	if everything {
		options.Metrics, options.Logs = target, target
	}
	return Start(options), changed
}

func TestACollectorThatNeverAnswersHoldsUpNeitherWorkNorStop(t *testing.T) {
	before := slog.Default()
	e, _ := exportTo(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}, true)
	for range 3 * maxQueued {
		e.Record(ended)
	}
	e.Stop()
	if !strings.Contains(e.Health().Error, "no HTTP answer") || slog.Default() != before {
		t.Errorf("after the stop: %+v", e.Health())
	}
}

func TestAFailureIsReportedWithoutTheCollectorsWordsUntilARetrySucceeds(t *testing.T) {
	var healthy atomic.Bool
	e, changed := exportTo(t, func(w http.ResponseWriter, r *http.Request) {
		if !healthy.Load() {
			http.Error(w, "bad key "+r.Header.Get("X-Key"), http.StatusServiceUnavailable)
		}
	}, false)
	defer e.Stop()
	e.Record(ended)
	<-changed
	if health := e.Health(); !strings.Contains(health.Error, "refused the traces with status 503") || strings.Contains(health.Error, "sesame") || health.Remedy == "" {
		t.Errorf("while failing: %+v", health)
	}
	healthy.Store(true)
	<-changed
	if health := e.Health(); health.Error != "" || health.LastExport.IsZero() {
		t.Errorf("after the retry: %+v", health)
	}
}

func TestHeadersDoNotFollowARedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	e, _ := exportTo(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
	}, true)
	e.Record(ended)
	e.Stop()
	if !strings.Contains(e.Health().Error, "307") {
		t.Errorf("%+v", e.Health())
	}
}

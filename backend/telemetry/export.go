package telemetry

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"hecate/backend/fault"
)

// Options say where each signal goes, and as whom.
type Options struct {
	Traces, Metrics, Logs Target
	Resource              map[string]string
	// MetricInterval is the time between two exports of the metrics; a minute if zero.
	MetricInterval time.Duration
	// RunSpan finds the span of the run that a log line names.
	RunSpan func(ctx context.Context, runID string) (traceID, spanID string)
	// Changed is called when a signal starts or stops failing.
	Changed func()
}

// Target is a collector's address for one signal. With no URL the signal is not exported.
type Target struct {
	URL     string
	Headers map[string]string
}

// ExportHealth says how the export fares.
type ExportHealth struct {
	LastExport time.Time `json:"last_export_at,omitzero" required:"false" doc:"When a collector last accepted something."`
	Error      string    `json:"last_error,omitempty" doc:"Why the export is failing. It goes when the collector accepts that signal again."`
	Remedy     string    `json:"operator_action,omitempty"`
	ErrorAt    time.Time `json:"last_error_at,omitzero" required:"false"`
}

const (
	postTimeout = 10 * time.Second
	// stopGrace is all that a collector can add to an exit.
	stopGrace = time.Second
)

// Exporter sends signals in the background, and drops what a collector is too slow to take.
type Exporter struct {
	spans   queue[spanMessage]
	metrics *metrics
	logs    *logs

	resource []keyValue
	client   *http.Client
	changed  func()
	senders  sync.WaitGroup
	stopping chan struct{}
	// alive ends when Stop's patience does, and every request with it.
	alive context.Context
	end   context.CancelFunc

	mu       sync.Mutex
	accepted time.Time
	failures map[string]ExportHealth // by signal
}

// Start sets up the signals that have a target. It connects to nothing yet.
func Start(o Options) *Exporter {
	e := &Exporter{changed: o.Changed, failures: map[string]ExportHealth{}, stopping: make(chan struct{}),
		resource: encodeAttributes(o.Resource)}
	e.client = &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute}, Timeout: postTimeout,
		// A redirect would carry the headers to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	e.alive, e.end = context.WithCancel(context.Background())
	if o.Traces.URL != "" {
		e.spans = startQueue[spanMessage](route{e, "traces", o.Traces})
	}
	if o.Metrics.URL != "" {
		e.metrics = startMetrics(route{e, "metrics", o.Metrics}, cmp.Or(o.MetricInterval, time.Minute))
	}
	if o.Logs.URL != "" {
		e.logs = startLogs(route{e, "logs", o.Logs}, o.RunSpan)
	}
	return e
}

// Record exports a span that has ended, and the metrics and log line that follow from it.
func (e *Exporter) Record(span Span) {
	if e.spans != nil {
		e.spans.add(encodeSpan(span))
	}
	if e.metrics != nil {
		e.metrics.measure(span)
	}
	if e.logs != nil {
		e.logs.tell(span)
	}
}

// Stop sends what is waiting, if the collector takes it within a second. Call it once.
func (e *Exporter) Stop() {
	defer e.client.CloseIdleConnections()
	defer e.end()
	defer time.AfterFunc(stopGrace, e.end).Stop()
	if e.logs != nil {
		e.logs.detach()
	}
	close(e.stopping)
	e.senders.Wait()
}

// Health gives the latest failure among the signals that are failing.
func (e *Exporter) Health() (health ExportHealth) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, failure := range e.failures {
		if failure.ErrorAt.After(health.ErrorAt) {
			health = failure
		}
	}
	health.LastExport = e.accepted
	return health
}

func (e *Exporter) report(signal string, problem *fault.Error) {
	e.mu.Lock()
	_, wasFailing := e.failures[signal]
	first := problem == nil && e.accepted.IsZero()
	if now := time.Now().UTC(); problem == nil {
		e.accepted = now
		delete(e.failures, signal)
	} else {
		e.failures[signal] = ExportHealth{Error: problem.Message, Remedy: problem.Remedy, ErrorAt: now}
	}
	e.mu.Unlock()
	if first || wasFailing != (problem != nil) {
		e.changed()
	}
}

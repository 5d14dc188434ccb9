package telemetry

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

// maxSeries bounds one metric's combinations of labels; the rest are pooled in one more.
const maxSeries = 2000

// duration is a histogram of a category's spans, and the only attributes that may label it.
type duration struct {
	name, about string
	labels      []string
	shortest    float64 // the first bucket's bound in seconds; each later one is twice the last
}

var durations = map[Category]duration{
	Request:  {"http.server.request.duration", "Time to answer a request.", []string{KeyMethod, KeyRoute, KeyStatusCode, KeyScheme}, 0.0025},
	Run:      {"gen_ai.invoke_agent.duration", "Time from a run's creation to its end, waits included.", []string{KeyRunKind, KeyOutcome}, 0.5},
	Model:    {"gen_ai.client.inference.duration", "Time of a model call, retries included.", []string{KeyOperation, KeyProvider, KeyModel}, 0.01},
	Tool:     {"gen_ai.execute_tool.duration", "Time of a tool call.", []string{KeyTool, KeyOutcome}, 0.01},
	Approval: {"hecate.approval.duration", "Time that an approval waited for its answer.", []string{KeyApprovalKind, KeyOutcome}, 1},
}

// totals are counters that add up an attribute of the model spans.
var totals = map[string]struct{ name, unit string }{
	KeyInputTokens:  {"gen_ai.client.inference.usage.input_tokens", "{token}"},
	KeyOutputTokens: {"gen_ai.client.inference.usage.output_tokens", "{token}"},
	KeyCacheRead:    {"gen_ai.client.inference.usage.cache_read.input_tokens", "{token}"},
	KeyCacheWrite:   {"gen_ai.client.inference.usage.cache_write.input_tokens", "{token}"},
	KeyCost:         {"hecate.model.cost", "{microUSD}"},
}

// metrics adds up spans, from the start of the export on.
type metrics struct {
	began  time.Time
	labels labels

	mu     sync.Mutex
	series map[Category]map[string]*series // by their labels
}

// series is what the spans with the same labels come to.
type series struct {
	labels  Attributes
	buckets [buckets + 1]fixed
	seconds float64
	totals  map[string]int64
	// example leads from a chart to the latest of the spans.
	example Span
}

const buckets = 14

func (d duration) bounds() []float64 {
	bounds := make([]float64, buckets)
	for i := range bounds {
		bounds[i] = d.shortest * float64(int(1)<<i)
	}
	return bounds
}

func newMetrics() *metrics {
	return &metrics{began: time.Now(), series: map[Category]map[string]*series{}}
}

func startMetrics(r route, interval time.Duration) *metrics {
	m := newMetrics()
	r.senders.Go(func() {
		for more := true; more; {
			more = r.pause(interval)
			if all := m.encode(time.Now()); all != nil {
				r.send(encode(r.resource, all))
			}
		}
	})
	return m
}

func (m *metrics) measure(span Span) {
	d, labelled := durations[span.Category], Attributes{}
	for _, key := range d.labels {
		switch value := span.Attributes[key].(type) {
		case string:
			labelled[key] = m.labels.guard(key, value)
		case int64:
			labelled[key] = value
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for key := range totals {
		n, _ := span.Attributes[key].(int64)
		// The conventions count only tokens that the provider reported.
		if span.Category == Model && n > 0 && (key == KeyCost || span.Attributes[KeyEstimated] == nil) {
			m.find(Model, labelled).totals[key] += n
		}
	}
	if span.Error != "" {
		labelled[keyError] = m.labels.guard(keyError, span.Error)
	}
	s, seconds := m.find(span.Category, labelled), span.End.Sub(span.Start).Seconds()
	bucket, _ := slices.BinarySearch(d.bounds(), seconds) // a bucket includes its upper bound
	s.buckets[bucket]++
	s.seconds += seconds
	s.example = Span{TraceID: span.TraceID, ID: span.ID, Start: span.Start, End: span.End}
}

func (m *metrics) find(category Category, labelled Attributes) *series {
	if m.series[category] == nil {
		m.series[category] = map[string]*series{}
	}
	all, key := m.series[category], fmt.Sprint(labelled) // which sorts a map
	if all[key] == nil && len(all) >= maxSeries {
		labelled, key = Attributes{"otel.metric.overflow": true}, ""
	}
	if all[key] == nil {
		all[key] = &series{labels: maps.Clone(labelled), totals: map[string]int64{}}
	}
	return all[key]
}

func (m *metrics) encode(now time.Time) (encoded []metricMessage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for category, all := range m.series {
		d, histogram := durations[category], &points[histogramPoint]{Temporality: cumulative}
		for _, s := range all {
			if point := s.encode(d); point.Count > 0 {
				point.Start, point.Time = nanos(m.began), nanos(now)
				histogram.Points = append(histogram.Points, point)
			}
		}
		encoded = append(encoded, metricMessage{Name: d.name, Description: d.about, Unit: "s", Histogram: histogram})
	}
	for key, total := range totals {
		sum := &points[numberPoint]{Temporality: cumulative, Monotonic: new(true)}
		for _, s := range m.series[Model] {
			if n := s.totals[key]; n > 0 {
				sum.Points = append(sum.Points, numberPoint{Attributes: encodeAttributes(s.labels), Start: nanos(m.began), Time: nanos(now), Value: fixed(n)})
			}
		}
		if sum.Points != nil {
			encoded = append(encoded, metricMessage{Name: total.name, Unit: total.unit, Sum: sum})
		}
	}
	return encoded
}

func (s *series) encode(d duration) histogramPoint {
	point := histogramPoint{Attributes: encodeAttributes(s.labels), Sum: s.seconds, Buckets: slices.Clone(s.buckets[:]), Bounds: d.bounds()}
	point.Exemplar.TraceID, point.Exemplar.SpanID = unhex(s.example.TraceID), unhex(s.example.ID)
	point.Exemplar.Time, point.Exemplar.Value = nanos(s.example.End), s.example.End.Sub(s.example.Start).Seconds()
	for _, n := range s.buckets {
		point.Count += n
	}
	return point
}

package telemetry

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	otlp "go.opentelemetry.io/proto/slim/otlp/metrics/v1"
	"google.golang.org/protobuf/proto"
)

func measured(spans ...Span) map[string]*otlp.Metric {
	m := newMetrics()
	for _, span := range spans {
		m.measure(span)
	}
	byName := map[string]*otlp.Metric{}
	for _, metric := range decoded(&otlp.MetricsData{}, m.encode(time.Now())).ResourceMetrics[0].ScopeMetrics[0].Metrics {
		byName[metric.Name] = metric
	}
	return byName
}

func TestAMetricHasBoundedLabelsAndNoIDs(t *testing.T) {
	var spans []Span
	for i := range 2 * 1000 {
		spans = append(spans, Span{Category: Tool, Attributes: Attributes{KeyTool: fmt.Sprint("tool_", i%1000), KeyRunID: fmt.Sprint("run_", i)}})
	}
	points := measured(spans...)["gen_ai.execute_tool.duration"].GetHistogram().DataPoints
	if len(points) != maxLabelValues+1 {
		t.Fatalf("%d series", len(points))
	}
	for _, point := range points {
		want := uint64(2) // a value that has been let in stays in
		if point.Attributes[0].Value.GetStringValue() == Other {
			want = 2 * (1000 - maxLabelValues)
		}
		if point.Count != want || len(point.Attributes) != 1 {
			t.Errorf("%v was counted %d times", point.Attributes, point.Count)
		}
	}
}

func TestSeriesPastTheLimitArePooledAndStillCounted(t *testing.T) {
	var spans []Span
	for i := range maxSeries + 500 {
		spans = append(spans, Span{Category: Tool, Attributes: Attributes{KeyTool: fmt.Sprint(i % 100), KeyOutcome: fmt.Sprint(i / 100)}})
	}
	points := measured(spans...)["gen_ai.execute_tool.duration"].GetHistogram().DataPoints
	pool := slices.IndexFunc(points, func(p *otlp.HistogramDataPoint) bool { return p.Attributes[0].Key == "otel.metric.overflow" })
	if len(points) != maxSeries+1 || pool < 0 || points[pool].Count != 500 {
		t.Errorf("%d series, with the pool at %d", len(points), pool)
	}
}

func TestABucketIncludesItsUpperBound(t *testing.T) {
	var spans []Span
	for _, seconds := range []int{0, 1, 2, 3, 8192, 8193} {
		spans = append(spans, Span{Category: Approval, Start: ended.Start, End: ended.Start.Add(time.Duration(seconds) * time.Second)})
	}
	point := measured(spans...)["hecate.approval.duration"].GetHistogram().DataPoints[0]
	if got := fmt.Sprint(point.BucketCounts, point.Count, point.GetSum()); got != "[2 1 1 0 0 0 0 0 0 0 0 0 0 1 1] 6 16391" || len(point.ExplicitBounds) != 14 {
		t.Errorf("%s under %v", got, point.ExplicitBounds)
	}
}

func TestEstimatedTokensAreNotCountedButTheirCostIs(t *testing.T) {
	metrics := measured(
		Span{Category: Model, Attributes: Attributes{KeyInputTokens: int64(10), KeyCost: int64(1)}},
		Span{Category: Model, Error: "cut", Attributes: Attributes{KeyInputTokens: int64(500), KeyCost: int64(2), KeyEstimated: true}},
		Span{Category: Run, Attributes: Attributes{KeyCost: int64(3)}},
	)
	for name, want := range map[string]int64{"gen_ai.client.inference.usage.input_tokens": 10, "hecate.model.cost": 3} {
		if points := metrics[name].GetSum().DataPoints; len(points) != 1 || points[0].GetAsInt() != want || len(points[0].Attributes) != 0 {
			t.Errorf("%s = %v, want %d", name, points, want)
		}
	}
}

func TestEachExportOfTheMetricsCountsFromTheStart(t *testing.T) {
	counts := make(chan uint64)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var data otlp.MetricsData
		if body, err := io.ReadAll(r.Body); err == nil && proto.Unmarshal(body, &data) == nil {
			select {
			case counts <- data.ResourceMetrics[0].ScopeMetrics[0].Metrics[0].GetHistogram().DataPoints[0].Count:
			default:
			}
		}
	}))
	defer collector.Close()
	e := Start(Options{Metrics: Target{URL: collector.URL}, MetricInterval: time.Millisecond, Changed: func() {}})
	defer e.Stop()
	e.Record(ended)
	if first := <-counts; first != 1 {
		t.Fatalf("the first export counted %d", first)
	}
	e.Record(ended)
	for count := range counts {
		if count == 2 {
			return
		} else if count != 1 {
			t.Fatalf("a later export counted %d", count)
		}
	}
}

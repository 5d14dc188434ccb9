package telemetry

import (
	"bytes"
	"fmt"
	"log/slog"
	"math"
	"testing"
	"time"

	logspb "go.opentelemetry.io/proto/slim/otlp/logs/v1"
	metricspb "go.opentelemetry.io/proto/slim/otlp/metrics/v1"
	tracepb "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
)

// decoded sends items through the encoder and the protocol's own generated code.
func decoded[M proto.Message, T any](into M, items []T) M {
	if err := proto.Unmarshal(encode(encodeAttributes(Attributes{"service.name": "desk"}), items), into); err != nil {
		panic(err)
	}
	return into
}

// reads compares whole messages, so a field with a wrong number or type shows as an unknown one.
func reads(t *testing.T, got proto.Message, signal, items string) {
	t.Helper()
	want := got.ProtoReflect().New().Interface()
	text := fmt.Sprintf(`resource_%[1]s {resource {attributes {key: "service.name" value {string_value: "desk"}}} scope_%[1]s {scope {name: "hecate"} %s}}`, signal, items)
	if err := prototext.Unmarshal([]byte(text), want); err != nil || !proto.Equal(got, want) {
		t.Errorf("%v\n got %v\nwant %v", err, got, want)
	}
}

// Its ids are "TTTTTTTTTTTTTTTT", "SSSSSSSS" and "PPPPPPPP".
var failedCall = Span{TraceID: fmt.Sprintf("%x", bytes.Repeat([]byte("T"), 16)), ID: "5353535353535353", ParentID: "5050505050505050",
	Name: "chat \xff", Category: Model, Start: time.Unix(1, 0), End: time.Unix(3, 0), Error: "cut",
	Attributes: Attributes{"empty": "", "low": int64(math.MinInt64), "no": false, "yes": true, "zero": int64(0), KeyCost: int64(300)},
	Events:     []SpanEvent{{Name: "retry", Time: time.Unix(2, 0), Attributes: Attributes{"n": int64(1)}}}}

const (
	failedIDs = `trace_id: "TTTTTTTTTTTTTTTT" span_id: "SSSSSSSS"`
	cut       = `attributes {key: "error.type" value {string_value: "cut"}}`
)

func TestASpanIsWrittenAsTheProtocolDefinesIt(t *testing.T) {
	reads(t, decoded(&tracepb.TracesData{}, []spanMessage{encodeSpan(failedCall)}), "spans", `spans {`+failedIDs+` parent_span_id: "PPPPPPPP"
		name: "chat \uFFFD" kind: SPAN_KIND_CLIENT start_time_unix_nano: 1000000000 end_time_unix_nano: 3000000000 status {code: STATUS_CODE_ERROR}
		attributes {key: "empty" value {string_value: ""}} attributes {key: "hecate.cost.micros_usd" value {int_value: 300}}
		attributes {key: "low" value {int_value: -9223372036854775808}} attributes {key: "no" value {bool_value: false}}
		attributes {key: "yes" value {bool_value: true}} attributes {key: "zero" value {int_value: 0}} `+cut+`
		events {name: "retry" time_unix_nano: 2000000000 attributes {key: "n" value {int_value: 1}}}}`)
}

func TestALogLineIsWrittenAsTheProtocolDefinesIt(t *testing.T) {
	l := &logs{waiting: make(queue[logMessage], 1)}
	l.emit(place{failedCall.TraceID, failedCall.ID}, failedCall.End, slog.LevelWarn, "it failed", Attributes{keyError: "cut"})
	line := <-l.waiting
	reads(t, decoded(&logspb.LogsData{}, []logMessage{line}), "logs", fmt.Sprintf(`log_records {%s %s time_unix_nano: 3000000000 observed_time_unix_nano: %d
		severity_number: SEVERITY_NUMBER_WARN severity_text: "WARN" body {string_value: "it failed"}}`, failedIDs, cut, line.Observed))
}

func TestMetricsAreWrittenAsTheProtocolDefinesThem(t *testing.T) {
	m := newMetrics()
	m.began = time.Unix(1, 0)
	m.measure(failedCall)
	const times, temporality = "start_time_unix_nano: 1000000000 time_unix_nano: 4000000000", "aggregation_temporality: AGGREGATION_TEMPORALITY_CUMULATIVE"
	reads(t, decoded(&metricspb.MetricsData{}, m.encode(time.Unix(4, 0))), "metrics", `
		metrics {name: "gen_ai.client.inference.duration" description: "Time of a model call, retries included." unit: "s" histogram {`+temporality+`
			data_points {`+times+` `+cut+` count: 1 sum: 2 bucket_counts: [0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0]
				explicit_bounds: [0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96, 81.92]
				exemplars {`+failedIDs+` time_unix_nano: 3000000000 as_double: 2}}}}
		metrics {name: "hecate.model.cost" unit: "{microUSD}" sum {`+temporality+` is_monotonic: true data_points {`+times+` as_int: 300}}}`)
}

package telemetry

import (
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"time"

	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	otlp "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

func scope() *common.InstrumentationScope { return &common.InstrumentationScope{Name: "hecate"} }

func (e *Exporter) encodeSpans(spans []Span) proto.Message {
	scoped := &otlp.ScopeSpans{Scope: scope()}
	for _, span := range spans {
		scoped.Spans = append(scoped.Spans, encodeSpan(span))
	}
	return &otlp.TracesData{ResourceSpans: []*otlp.ResourceSpans{{Resource: e.resource, ScopeSpans: []*otlp.ScopeSpans{scoped}}}}
}

func encodeSpan(span Span) *otlp.Span {
	encoded := &otlp.Span{TraceId: unhex(span.TraceID), SpanId: unhex(span.ID), ParentSpanId: unhex(span.ParentID), Name: span.Name,
		Kind: otlp.Span_SPAN_KIND_INTERNAL, StartTimeUnixNano: nanos(span.Start), EndTimeUnixNano: nanos(span.End),
		Attributes: encodeAttributes(span.Attributes)}
	switch span.Category {
	case Request:
		encoded.Kind = otlp.Span_SPAN_KIND_SERVER
	case Model:
		encoded.Kind = otlp.Span_SPAN_KIND_CLIENT
	}
	if span.Error != "" {
		encoded.Status = &otlp.Status{Code: otlp.Status_STATUS_CODE_ERROR}
		encoded.Attributes = append(encoded.Attributes, encodeAttributes(Attributes{keyError: span.Error})...)
	}
	for _, event := range span.Events {
		encoded.Events = append(encoded.Events,
			&otlp.Span_Event{Name: event.Name, TimeUnixNano: nanos(event.Time), Attributes: encodeAttributes(event.Attributes)})
	}
	return encoded
}

func unhex(id string) []byte {
	raw, _ := hex.DecodeString(id) // ids are checked where they enter
	return raw
}

func nanos(t time.Time) uint64 { return uint64(t.UnixNano()) }

func encodeAttributes[V any](attributes map[string]V) (encoded []*common.KeyValue) {
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		encoded = append(encoded, &common.KeyValue{Key: key, Value: encodeValue(attributes[key])})
	}
	return encoded
}

func encodeValue(value any) *common.AnyValue {
	encoded := &common.AnyValue{}
	switch v := value.(type) {
	case string:
		encoded.Value = &common.AnyValue_StringValue{StringValue: strings.ToValidUTF8(v, "\uFFFD")}
	case int64:
		encoded.Value = &common.AnyValue_IntValue{IntValue: v}
	case bool:
		encoded.Value = &common.AnyValue_BoolValue{BoolValue: v}
	}
	return encoded
}

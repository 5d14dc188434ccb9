package telemetry

import (
	"encoding/hex"
	"maps"
	"reflect"
	"slices"
	"time"
)

// encode makes the body of a request.
func encode[T any](resource []keyValue, items []T) []byte {
	var r request[T]
	r.Source.Resource.Attributes, r.Source.Scoped.Scope.Name, r.Source.Scoped.Items = resource, "hecate", items
	return marshal(reflect.ValueOf(r))
}

func encodeSpan(span Span) spanMessage {
	encoded := spanMessage{TraceID: unhex(span.TraceID), ID: unhex(span.ID), ParentID: unhex(span.ParentID), Name: span.Name,
		Kind: kindInternal, Start: nanos(span.Start), End: nanos(span.End), Attributes: encodeAttributes(span.Attributes)}
	switch span.Category {
	case Request:
		encoded.Kind = kindServer
	case Model:
		encoded.Kind = kindClient
	}
	if span.Error != "" {
		encoded.Status.Code = statusError
		encoded.Attributes = append(encoded.Attributes, encodeAttributes(Attributes{keyError: span.Error})...)
	}
	for _, event := range span.Events {
		encoded.Events = append(encoded.Events, eventMessage{Name: event.Name, Time: nanos(event.Time), Attributes: encodeAttributes(event.Attributes)})
	}
	return encoded
}

func unhex(id string) []byte {
	raw, _ := hex.DecodeString(id) // ids are checked where they enter
	return raw
}

func nanos(t time.Time) fixed { return fixed(t.UnixNano()) }

func encodeAttributes[V any](attributes map[string]V) (encoded []keyValue) {
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		pair := keyValue{Key: key}
		switch v := any(attributes[key]).(type) {
		case string:
			pair.Value.String = &v
		case int64:
			pair.Value.Int = &v
		case bool:
			pair.Value.Bool = &v
		}
		encoded = append(encoded, pair)
	}
	return encoded
}

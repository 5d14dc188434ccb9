package telemetry

import (
	"encoding/binary"
	"math"
	"reflect"
	"strconv"
	"strings"
)

// The parts of OTLP's messages that Hecate sends, with their field numbers. The
// SDK and protobuf's runtime would take about 8 MiB even with the export off.
// The tests read what is sent with the protocol's own generated code.
type (
	// request has the same shape for all three signals.
	request[T any] struct {
		Source struct {
			Resource struct {
				Attributes []keyValue `field:"1"`
			} `field:"1"`
			Scoped struct {
				Scope struct {
					Name string `field:"1"`
				} `field:"1"`
				Items []T `field:"2"`
			} `field:"2"`
		} `field:"1"`
	}
	keyValue struct {
		Key   string   `field:"1"`
		Value anyValue `field:"2"`
	}
	anyValue struct {
		String *string `field:"1"`
		Bool   *bool   `field:"2"`
		Int    *int64  `field:"3"`
	}

	spanMessage struct {
		TraceID    []byte         `field:"1"`
		ID         []byte         `field:"2"`
		ParentID   []byte         `field:"4"`
		Name       string         `field:"5"`
		Kind       int64          `field:"6"`
		Start      fixed          `field:"7"`
		End        fixed          `field:"8"`
		Attributes []keyValue     `field:"9"`
		Events     []eventMessage `field:"11"`
		Status     struct {
			Code int64 `field:"3"`
		} `field:"15"`
	}
	eventMessage struct {
		Time       fixed      `field:"1"`
		Name       string     `field:"2"`
		Attributes []keyValue `field:"3"`
	}

	logMessage struct {
		Time         fixed      `field:"1"`
		Severity     int64      `field:"2"`
		SeverityText string     `field:"3"`
		Body         anyValue   `field:"5"`
		Attributes   []keyValue `field:"6"`
		TraceID      []byte     `field:"9"`
		SpanID       []byte     `field:"10"`
		Observed     fixed      `field:"11"`
	}

	metricMessage struct {
		Name        string                  `field:"1"`
		Description string                  `field:"2"`
		Unit        string                  `field:"3"`
		Sum         *points[numberPoint]    `field:"7"`
		Histogram   *points[histogramPoint] `field:"9"`
	}
	points[T any] struct {
		Points      []T   `field:"1"`
		Temporality int64 `field:"2"`
		Monotonic   *bool `field:"3"` // a sum's
	}
	numberPoint struct {
		Start      fixed      `field:"2"`
		Time       fixed      `field:"3"`
		Value      fixed      `field:"6"`
		Attributes []keyValue `field:"7"`
	}
	histogramPoint struct {
		Start    fixed     `field:"2"`
		Time     fixed     `field:"3"`
		Count    fixed     `field:"4"`
		Sum      float64   `field:"5"`
		Buckets  []fixed   `field:"6"`
		Bounds   []float64 `field:"7"`
		Exemplar struct {
			Time    fixed   `field:"2"`
			Value   float64 `field:"3"`
			SpanID  []byte  `field:"4"`
			TraceID []byte  `field:"5"`
		} `field:"8"`
		Attributes []keyValue `field:"9"`
	}
)

// The values of OTLP's enumerations.
const (
	kindInternal, kindServer, kindClient = 1, 2, 3

	statusError  = 2
	severityInfo = 9
	cumulative   = 2
)

// fixed is a number that takes eight bytes on the wire.
type fixed uint64

// marshal writes one of the structs above as a protocol buffer.
func marshal(message reflect.Value) (wire []byte) {
	for field, value := range message.Fields() {
		number, _ := strconv.ParseUint(field.Tag.Get("field"), 10, 8)
		wire = appendField(wire, number, value)
	}
	return wire
}

func appendField(wire []byte, number uint64, value reflect.Value) []byte {
	const varint, eightBytes, delimited = 0, 1, 2
	tag := func(wireType uint64) []byte { return binary.AppendUvarint(wire, number<<3|wireType) }
	var content []byte
	switch v := value.Interface().(type) {
	case bool:
		if v {
			return append(tag(varint), 1)
		}
		return append(tag(varint), 0)
	case int64:
		return binary.AppendUvarint(tag(varint), uint64(v)) //nolint:gosec // the format wants two's complement
	case fixed, float64:
		return appendEight(tag(eightBytes), value)
	case []fixed, []float64:
		for _, item := range value.Seq2() {
			content = appendEight(content, item)
		}
	case string:
		content = []byte(strings.ToValidUTF8(v, "\uFFFD"))
	case []byte:
		content = v
	default:
		if value.Kind() != reflect.Struct {
			return appendEach(wire, number, value)
		}
		content = marshal(value)
	}
	return append(binary.AppendUvarint(tag(delimited), uint64(len(content))), content...)
}

// appendEach writes a field once for each item of a list, or for what a pointer leads to.
func appendEach(wire []byte, number uint64, value reflect.Value) []byte {
	if value.IsNil() {
		return wire
	}
	if value.Kind() == reflect.Pointer {
		return appendField(wire, number, value.Elem())
	}
	for _, item := range value.Seq2() {
		wire = appendField(wire, number, item)
	}
	return wire
}

func appendEight(wire []byte, value reflect.Value) []byte {
	if value.CanFloat() {
		return binary.LittleEndian.AppendUint64(wire, math.Float64bits(value.Float()))
	}
	return binary.LittleEndian.AppendUint64(wire, value.Uint())
}

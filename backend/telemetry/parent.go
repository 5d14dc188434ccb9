package telemetry

import (
	"context"
	"net/http"
	"strings"
)

// place is a span's ids. Either may be empty.
type place struct{ traceID, spanID string }

type placeKey struct{}

// Within marks a context as inside a span, so that what is logged with it joins the trace.
func Within(ctx context.Context, traceID, spanID string) context.Context {
	return context.WithValue(ctx, placeKey{}, place{traceID, spanID})
}

// Caller reads a W3C traceparent. Both ids are empty if there is no valid one.
func Caller(header http.Header) (traceID, spanID string) {
	fields := strings.SplitN(header.Get("Traceparent"), "-", 5)
	if len(fields) < 4 {
		return "", ""
	}
	version, traceID, spanID, flags := fields[0], fields[1], fields[2], fields[3]
	// Only a later version may have more fields.
	if !isHex(version, 2) || version == "ff" || (version == "00" && len(fields) > 4) || !isID(traceID, 32) || !isID(spanID, 16) || !isHex(flags, 2) {
		return "", ""
	}
	return traceID, spanID
}

func isHex(text string, digits int) bool {
	return len(text) == digits && strings.Trim(text, "0123456789abcdef") == ""
}

func isID(text string, digits int) bool { return isHex(text, digits) && strings.Trim(text, "0") != "" }

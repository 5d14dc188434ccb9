package telemetry

import (
	"context"
	"log"
	"log/slog"
	"slices"
	"time"

	"hecate/backend/fault"
)

// lookupTimeout bounds the search for the trace of a run that a log line names.
const lookupTimeout = 100 * time.Millisecond

type logs struct {
	waiting queue[logMessage]
	runSpan func(context.Context, string) (traceID, spanID string)
	// detach ends the copying of slog's lines.
	detach func()
}

func startLogs(r route, runSpan func(context.Context, string) (traceID, spanID string)) *logs {
	l := &logs{runSpan: runSpan, waiting: startQueue[logMessage](r)}
	plain := slog.Default()
	teed := slog.New(slog.NewMultiHandler(plain.Handler(), handler{logs: l}))
	setDefault(teed)
	l.detach = func() {
		if slog.Default() == teed {
			setDefault(plain)
		}
	}
	return l
}

// setDefault leaves the log package's output alone. slog would send it to the
// new handler, which wraps one that writes there, and the two would deadlock.
func setDefault(logger *slog.Logger) {
	writer, flags := log.Writer(), log.Flags()
	slog.SetDefault(logger)
	log.SetOutput(writer)
	log.SetFlags(flags)
}

// tell logs the end of a run, and of any work that failed.
func (l *logs) tell(span Span) {
	level, message, attributes := slog.LevelInfo, span.Name+" ended", Attributes{}
	if span.Error != "" {
		level, message, attributes[keyError] = slog.LevelWarn, span.Name+" failed", span.Error
	} else if span.Category != Run {
		return
	}
	for _, key := range []string{KeyRequestID, KeyTaskID, KeyRunID, KeyOutcome} {
		if value := span.Attributes.Text(key); value != "" {
			attributes[key] = value
		}
	}
	l.emit(place{span.TraceID, span.ID}, span.End, level, message, attributes)
}

func (l *logs) emit(in place, at time.Time, level slog.Level, message string, attributes Attributes) {
	l.waiting.add(logMessage{TraceID: unhex(in.traceID), SpanID: unhex(in.spanID), Time: nanos(at), Observed: nanos(time.Now()),
		Severity:     severityInfo + int64(level), // both scales have four steps between names
		SeverityText: level.String(), Body: anyValue{String: &message}, Attributes: encodeAttributes(attributes)})
}

// handler exports slog's lines. A message is a constant, but an attribute can
// quote anything, so only ids, numbers and the kind of an error leave the machine.
type handler struct {
	*logs
	bound []slog.Attr
}

func (handler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (h handler) WithGroup(string) slog.Handler { return h }

func (h handler) WithAttrs(more []slog.Attr) slog.Handler {
	return handler{h.logs, slices.Concat(h.bound, more)}
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	record = record.Clone()
	record.AddAttrs(h.bound...)
	in, _ := ctx.Value(placeKey{}).(place)
	attributes := Attributes{}
	for attr := range record.Attrs {
		switch value := attr.Value.Resolve().Any().(type) {
		case int64, bool:
			attributes[attr.Key] = value
		case error:
			attributes[keyError] = string(fault.Of(value).Kind)
		case string:
			if key, ok := map[string]string{"run": KeyRunID, "task": KeyTaskID, "provider": KeyProvider}[attr.Key]; ok {
				attributes[key] = Label(value)
			}
			if attr.Key == "run" && in.spanID == "" {
				lookup, cancel := context.WithTimeout(context.Background(), lookupTimeout)
				in.traceID, in.spanID = h.runSpan(lookup, value)
				cancel()
			}
		}
	}
	h.emit(in, record.Time, record.Level, record.Message, attributes)
	return nil
}

package trace

import (
	"slices"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/platform/telemetry"
)

// applyModel makes one span of all the attempts at a call, as the conventions
// ask. The request for a summary is a call of its own.
func (f *fold) applyModel(e run.Entry) {
	span := f.open[modelKey]
	switch fact := e.Fact.(type) {
	case *run.ModelStarted:
		f.startAttempt(e, *fact, false)
	case *run.Compacting:
		f.startAttempt(e, run.ModelStarted(*fact), true)
	case *run.ModelRetrying:
		if span != nil {
			addEvent(span, e, telemetry.Attributes{"hecate.retry.wait_ms": fact.WaitMS})
		}
	case *run.ModelAbandoned:
		f.addUsage(span, fact.Charge)
		if span != nil {
			addEvent(span, e, nil)
		}
	case *run.ModelCompleted:
		f.addUsage(span, fact.Charged())
		if span != nil {
			span.Attributes["hecate.model.tool_calls"] = int64(fact.ToolCalls)
			span.Attributes["hecate.model.truncated"] = fact.Truncated
		}
		f.end(modelKey, e.At, "")
	case *run.Compacted:
		f.addUsage(span, fact.Charge)
		addEvent(f.root, e, telemetry.Attributes{
			"hecate.context.tokens_before": fact.TokensBefore,
			"hecate.context.tokens_after":  fact.TokensAfter,
		})
		if span != nil && span.Attributes[keyCompaction] != nil {
			f.end(modelKey, e.At, "")
		}
	}
}

const (
	keyCompaction = "hecate.model.compaction"
	keyAttempts   = "hecate.model.attempts"
)

func (f *fold) startAttempt(e run.Entry, attempt run.ModelStarted, compaction bool) {
	if len(attempt.Tools) > 0 {
		f.offeredTools = attempt.Tools
	}
	attempt.Provider = telemetry.Label(attempt.Provider)
	attempt.Model = telemetry.Label(attempt.Model)
	attempt.Reason = telemetry.Label(attempt.Reason)

	span := f.open[modelKey]
	sameCall := span != nil && attempt.Index == f.lastAttempt.Index &&
		compaction == (span.Attributes[keyCompaction] != nil)
	if !sameCall {
		f.end(modelKey, e.At, "abandoned")
		span = f.beginModelCall(e, attempt.Index, compaction)
	} else if attempt.Provider != f.lastAttempt.Provider {
		f.addFailover(span, e.At, f.lastAttempt, attempt)
	}
	f.lastAttempt = attempt

	span.Name = "chat " + attempt.Model
	add(span.Attributes, keyAttempts, 1)
	span.Attributes.Name(telemetry.KeyRouteReason, attempt.Reason)
	for _, attributes := range []telemetry.Attributes{span.Attributes, f.root.Attributes} {
		attributes.Name(telemetry.KeyProvider, attempt.Provider)
		attributes.Name(telemetry.KeyModel, attempt.Model)
	}
	f.route.addCandidate(TraceCandidate{Provider: attempt.Provider, Model: attempt.Model, Reason: attempt.Reason})
}

func (f *fold) beginModelCall(e run.Entry, index int, compaction bool) *telemetry.Span {
	span := f.begin(modelKey, e, telemetry.Model, "")
	span.Attributes[telemetry.KeyOperation] = "chat"
	span.Attributes["hecate.model.call_index"] = int64(index)
	span.Attributes["gen_ai.conversation.id"] = f.run.TaskID
	if compaction {
		span.Attributes[keyCompaction] = true
	}
	return span
}

func (f *fold) addFailover(span *telemetry.Span, at time.Time, from, to run.ModelStarted) {
	f.route.Failovers = append(f.route.Failovers, TraceFailover{
		Index:        to.Index,
		At:           at,
		FromProvider: from.Provider,
		FromModel:    from.Model,
		ToProvider:   to.Provider,
		ToModel:      to.Model,
	})
	span.Events = append(span.Events, telemetry.SpanEvent{
		Name:       "model.call.failover",
		Time:       at,
		Attributes: telemetry.Attributes{"hecate.failover.from": from.Provider, "hecate.failover.to": to.Provider},
	})
}

func (r *TraceRoute) addCandidate(candidate TraceCandidate) {
	r.FinalProvider, r.FinalModel = candidate.Provider, candidate.Model
	same := func(c TraceCandidate) bool { return c.Provider == candidate.Provider && c.Model == candidate.Model }
	if !slices.ContainsFunc(r.Candidates, same) {
		r.Candidates = append(r.Candidates, candidate)
	}
}

// addUsage adds a request's usage to its call, and its cost to the run too.
func (f *fold) addUsage(call *telemetry.Span, c run.Charge) {
	spans := []*telemetry.Span{f.root}
	if call != nil {
		spans = append(spans, call)
		add(call.Attributes, telemetry.KeyInputTokens, c.PromptTokens)
		add(call.Attributes, telemetry.KeyOutputTokens, c.CompletionTokens)
		add(call.Attributes, telemetry.KeyCacheRead, c.CachedTokens)
		add(call.Attributes, telemetry.KeyCacheWrite, c.CacheWriteTokens)
		if c.Estimated {
			call.Attributes[telemetry.KeyEstimated] = true
		}
	}
	for _, span := range spans {
		add(span.Attributes, telemetry.KeyCost, c.Cost)
		if c.CostUnknown {
			span.Attributes["hecate.cost.unknown"] = true
		}
	}
}

// add increases a count. A count of zero is left out.
func add(attributes telemetry.Attributes, key string, n int64) {
	if sum, _ := attributes[key].(int64); sum+n != 0 {
		attributes[key] = sum + n
	}
}

package trace

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/platform/telemetry"
)

// spanFactTypes lists the facts that spans are made from, so that no others are read.
var spanFactTypes = typesOf(
	&run.Started{}, &run.Disconnected{}, &run.CancelRequested{}, &run.Cancelled{}, &run.Finished{}, &run.Failed{},
	&run.ModelStarted{}, &run.ModelRetrying{}, &run.ModelAbandoned{}, &run.ModelCompleted{},
	&run.RelayStarted{}, &run.RelayEnded{},
	&run.Compacting{}, &run.Compacted{}, &run.ApprovalRequested{}, &run.ApprovalResolved{},
	&run.ToolInvoked{}, &run.ToolStarted{}, &run.ToolBlocked{}, &run.ShellCommand{}, &run.ShellExited{},
	&run.ToolEnded{Outcome: run.Succeeded}, &run.ToolEnded{Outcome: run.Errored},
	&run.ToolEnded{Outcome: run.Stopped}, &run.ToolEnded{Outcome: run.TimedOut},
)

func typesOf(facts ...run.Fact) []string {
	var types []string
	for _, fact := range facts {
		types = append(types, fact.Type())
	}
	return types
}

// fold turns one run's entries into spans. It copies no free text from a fact:
// a reason or an error's message can quote a prompt, a command or a key.
type fold struct {
	run   run.Run
	root  *telemetry.Span
	open  map[string]*telemetry.Span // by what will close them: a call's id, an approval's id or modelKey
	ended []telemetry.Span           // since the last takeEnded
	route TraceRoute

	offeredTools []string         // the tools that the model was told of
	lastAttempt  run.ModelStarted // the latest attempt at the open model call
}

// The keys of open spans cannot collide, whatever id a model gives a call.
const (
	modelKey    = "model"
	toolKey     = "tool "
	approvalKey = "approval "
	relayKey    = "relay "
)

const interrupted = "interrupted"

func newFold(r run.Run) *fold {
	root := &telemetry.Span{
		TraceID:  r.TraceID,
		ID:       spanID(r.ID, 0),
		ParentID: r.ParentSpanID,
		Name:     runName(r),
		Category: telemetry.Run,
		Start:    r.CreatedAt,
		Events:   []telemetry.SpanEvent{},
		Attributes: telemetry.Attributes{
			telemetry.KeyRunID:  r.ID,
			telemetry.KeyTaskID: r.TaskID,
			"hecate.run.number": int64(r.Number),
		},
	}
	root.Attributes.Name(telemetry.KeyRunKind, string(r.Kind))
	root.Attributes.Name(telemetry.KeyRequestID, r.RequestID)
	root.Attributes.Name("hecate.run.parent_id", r.ParentID)
	root.Attributes.Name("hecate.schedule.id", r.ScheduleID)
	if r.Kind == run.AgentLoop {
		root.Attributes[telemetry.KeyOperation] = "invoke_agent"
		root.Attributes["gen_ai.agent.name"] = "hecate"
		root.Attributes["gen_ai.conversation.id"] = r.TaskID
	}
	return &fold{run: r, root: root, open: map[string]*telemetry.Span{}}
}

func runName(r run.Run) string {
	if r.Kind == run.AgentLoop {
		return "invoke_agent hecate"
	}
	return "run " + string(r.Kind)
}

// spanID is the id of the span that an entry opens. Sequence 0 stands for the run itself.
func spanID(runID string, sequence int64) string {
	sum := sha256.Sum256([]byte(runID + "/" + strconv.FormatInt(sequence, 10)))
	return hex.EncodeToString(sum[:8])
}

func (f *fold) apply(e run.Entry) {
	switch fact := e.Fact.(type) {
	case *run.Started, *run.CancelRequested:
		addEvent(f.root, e, nil)
	case *run.Disconnected:
		addEvent(f.root, e, nil)
		f.end(modelKey, e.At, interrupted) // the next attempt ends an open tool call
	case *run.Finished:
		f.finish(e.At, run.Completed, "")
	case *run.Cancelled:
		f.finish(e.At, run.StatusCancelled, "")
	case *run.Failed:
		f.finish(e.At, run.StatusFailed, telemetry.Label(cmp.Or(string(fact.Code), telemetry.Other)))
	case *run.ApprovalRequested:
		span := f.begin(approvalKey+fact.ID, e, telemetry.Approval, "approval")
		span.Attributes.Name("hecate.approval.id", fact.ID)
		span.Attributes.Name(telemetry.KeyApprovalKind, string(fact.Kind))
	case *run.ApprovalResolved:
		if span := f.open[approvalKey+fact.ID]; span != nil {
			span.Attributes.Name(telemetry.KeyOutcome, string(fact.Decision))
			f.end(approvalKey+fact.ID, e.At, "")
		}
	case *run.RelayStarted:
		f.startRelay(e, fact)
	case *run.RelayEnded:
		f.endRelay(e, fact)
	default:
		if !f.run.Metered() { // there the agent's replies are not the calls
			f.applyModel(e)
		}
		f.applyTool(e)
	}
}

func (f *fold) applyTool(e run.Entry) {
	switch fact := e.Fact.(type) {
	case *run.ToolInvoked:
		f.toolSpan(e, fact.CallRef, false)
	case *run.ToolStarted:
		f.toolSpan(e, fact.CallRef, true).Start = e.At
	case *run.ShellCommand:
		if span := f.open[toolKey+fact.CallID]; span != nil && isRTK(fact.Argv) {
			span.Attributes["hecate.command.rtk"] = true
		}
	case *run.ShellExited:
		if span := f.open[toolKey+fact.CallID]; span != nil {
			span.Attributes["process.exit.code"] = int64(fact.ExitCode)
		}
	case *run.ToolBlocked:
		span := f.toolSpan(e, fact.CallRef, fact.Result == "blocked")
		span.Attributes.Name(telemetry.KeyOutcome, fact.Result)
		span.Attributes.Name("hecate.policy", fact.Policy)
		f.end(toolKey+fact.CallID, e.At, telemetry.Label(fact.Result))
	case *run.ToolEnded:
		f.endTool(e, fact)
	}
}

func isRTK(argv []string) bool {
	return len(argv) > 0 && strings.TrimSuffix(filepath.Base(argv[0]), ".exe") == "rtk"
}

func (f *fold) endTool(e run.Entry, ended *run.ToolEnded) {
	span := f.toolSpan(e, ended.CallRef, false)
	span.Attributes.Name(telemetry.KeyOutcome, string(ended.Outcome))
	// A result is written with the loop's next intent, which may be much later.
	at := e.At
	measured := span.Start.Add(time.Duration(ended.DurationMS+1) * time.Millisecond)
	if measured.Before(at) && ended.ErrorKind != run.OutcomeUnknown {
		at = measured
	}
	failure := ""
	if ended.Outcome == run.Errored || ended.Outcome == run.TimedOut {
		failure = telemetry.Label(cmp.Or(ended.ErrorKind, string(ended.Outcome)))
	}
	f.end(toolKey+ended.CallID, at, failure)
}

// toolSpan finds or opens a call's span. A model can write anything as a tool's
// name, so one is shown only if it was offered or is known to exist.
func (f *fold) toolSpan(e run.Entry, call run.CallRef, exists bool) *telemetry.Span {
	span := f.open[toolKey+call.CallID]
	if span == nil {
		span = f.begin(toolKey+call.CallID, e, telemetry.Tool, "execute_tool")
		span.Attributes[telemetry.KeyOperation] = "execute_tool"
		span.Attributes[telemetry.KeyTool] = telemetry.Other
		span.Attributes["gen_ai.tool.type"] = "function"
		span.Attributes.Name("gen_ai.tool.call.id", call.CallID)
	}
	if exists || slices.Contains(f.offeredTools, call.Tool) {
		span.Attributes.Name(telemetry.KeyTool, call.Tool)
		span.Name = "execute_tool " + telemetry.Label(call.Tool)
	}
	return span
}

func (f *fold) begin(key string, e run.Entry, category telemetry.Category, name string) *telemetry.Span {
	f.open[key] = &telemetry.Span{
		TraceID:    f.run.TraceID,
		ID:         spanID(f.run.ID, e.Sequence),
		ParentID:   f.root.ID,
		Name:       name,
		Category:   category,
		Start:      e.At,
		Attributes: telemetry.Attributes{telemetry.KeyRunID: f.run.ID},
		Events:     []telemetry.SpanEvent{},
	}
	return f.open[key]
}

func (f *fold) end(key string, at time.Time, failure string) {
	if span := f.open[key]; span != nil {
		delete(f.open, key)
		f.endSpan(span, at, failure)
	}
}

func (f *fold) endSpan(span *telemetry.Span, at time.Time, failure string) {
	span.End, span.Error = at, failure
	if at.Before(span.Start) { // the clock was set back
		span.End = span.Start
	}
	f.ended = append(f.ended, *span)
}

// finish ends the run's span, and whatever the run left open with it.
func (f *fold) finish(at time.Time, status run.Status, failure string) {
	for _, key := range slices.Sorted(maps.Keys(f.open)) {
		f.open[key].Attributes[telemetry.KeyOutcome] = string(status)
		f.end(key, at, failure)
	}
	f.root.Attributes[telemetry.KeyOutcome] = string(status)
	f.endSpan(f.root, at, failure)
}

func (f *fold) finished() bool { return !f.root.End.IsZero() }

// addEvent puts an entry on a span as an event, named as in the journal.
func addEvent(span *telemetry.Span, e run.Entry, attributes telemetry.Attributes) {
	span.Events = append(span.Events, telemetry.SpanEvent{Name: e.Fact.Type(), Time: e.At, Attributes: attributes})
}

// takeEnded gives the spans that have ended since it was last called.
func (f *fold) takeEnded() []telemetry.Span {
	ended := f.ended
	f.ended = nil
	return ended
}

// spans gives the run's span and then its children, ended or not.
func (f *fold) spans() []telemetry.Span {
	spans := []telemetry.Span{*f.root}
	for _, span := range f.ended {
		if span.ID != f.root.ID {
			spans = append(spans, span)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(f.open)) {
		spans = append(spans, *f.open[key])
	}
	return spans
}

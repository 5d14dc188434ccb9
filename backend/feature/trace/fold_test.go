package trace

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/telemetry"
)

const private = "the user's own words"

var (
	epoch    = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	agentRun = run.Run{
		CreatedAt: epoch,
		Origin:    run.Origin{ID: "run_1", TaskID: "task_1", Kind: run.AgentLoop, TraceID: strings.Repeat("a", 32)},
	}
	invented = run.CallRef{CallID: private, Tool: "invented"}
	shell    = run.CallRef{CallID: "c1", Tool: "shell_exec"}
)

// eventful has one fact a second, from second 1.
var eventful = []run.Fact{
	&run.Started{},
	&run.ModelStarted{Index: 1, Provider: "a", Model: "big", Reason: "requested", Tools: []string{"shell_exec"}},
	&run.ModelAbandoned{Index: 1, Charge: run.Charge{Cost: 5, Usage: llm.Usage{PromptTokens: 10}}},
	&run.ModelRetrying{Index: 1, Reason: private, WaitMS: 200},
	&run.ModelStarted{Index: 1, Provider: "a", Model: "big", Reason: "requested"},
	&run.ModelStarted{Index: 1, Provider: "b", Model: "small", Reason: "failover"},
	&run.ModelCompleted{Index: 1, Cost: 7, Usage: llm.Usage{PromptTokens: 10, CompletionTokens: 3}},
	&run.ApprovalRequested{ID: "approval_1", Reason: private, Summary: []string{private}},
	&run.ApprovalResolved{ID: "approval_1", Decision: run.Approved, Comment: private},
	&run.ToolInvoked{CallRef: shell},
	&run.ToolStarted{CallRef: shell},
	&run.ShellExited{CallID: "c1", ExitCode: 2},
	&run.ToolEnded{CallRef: shell, Outcome: run.Errored, DurationMS: 999, Summary: private, Error: private},
	&run.ToolEnded{CallRef: invented, Outcome: run.Errored, ErrorKind: "invalid_call"},
	&run.ToolBlocked{CallRef: run.CallRef{CallID: "c3", Tool: "file_write"}, Result: "blocked", Reason: private},
	&run.Compacting{Index: 2, Provider: "b", Model: "small"},
	&run.Compacted{Index: 2, TokensBefore: 900, TokensAfter: 100, Charge: run.Charge{Cost: 1}},
	&run.ModelStarted{Index: 2, Provider: "b", Model: "small"},
	&run.Disconnected{Reason: private},
	&run.Started{},
	&run.ModelAbandoned{Index: 2, Charge: run.Charge{Cost: 100}},
	&run.ModelStarted{Index: 2, Provider: "b", Model: "small"},
	&run.Failed{Code: fault.ProviderAuth, Message: private, Remedy: private},
}

func foldOf(facts []run.Fact) *fold {
	f := newFold(agentRun)
	for i, fact := range facts {
		f.apply(run.Entry{Sequence: int64(i + 1), At: epoch.Add(time.Duration(i+1) * time.Second), Fact: fact})
	}
	return f
}

func outline(spans []telemetry.Span) (lines []string) {
	for _, s := range spans {
		start, end := s.Start.Sub(epoch).Seconds(), s.End.Sub(epoch).Seconds()
		line := fmt.Sprintf("%s %.0f-%.0f %s", s.Name, start, end, s.Error)
		if s.End.IsZero() {
			line = s.Name + " open"
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}

func TestAJournalFoldsIntoSpans(t *testing.T) {
	f := foldOf(eventful)
	spans := f.spans()
	want := []string{
		"invoke_agent hecate 0-23 provider_auth_failed", "chat small 2-7", "approval 8-9",
		"execute_tool shell_exec 11-12 failed", "execute_tool 14-14 invalid_call",
		"execute_tool file_write 15-15 blocked", "chat small 16-17",
		"chat small 18-19 interrupted", "chat small 22-23 provider_auth_failed",
	}
	if got := outline(spans); !slices.Equal(got, want) {
		t.Fatalf("spans:\n%s", strings.Join(got, "\n"))
	}
	call := spans[1]
	attributes := telemetry.Attributes{
		telemetry.KeyProvider:    "b",
		keyAttempts:              int64(3),
		telemetry.KeyCost:        int64(12),
		telemetry.KeyInputTokens: int64(20),
	}
	for key, want := range attributes {
		if call.Attributes[key] != want {
			t.Errorf("%s = %v, want %v", key, call.Attributes[key], want)
		}
	}
	events := call.Events
	if len(events) != 3 || events[1].Name != "model.call.retrying" || events[2].Name != "model.call.failover" {
		t.Errorf("the call's events: %v", call.Events)
	}
	if cost := spans[0].Attributes[telemetry.KeyCost]; cost != int64(113) {
		t.Errorf("the run cost %v", cost)
	}
	route := TraceRoute{"b", "small", []TraceCandidate{{"a", "big", "requested"}, {"b", "small", "failover"}},
		[]TraceFailover{{1, epoch.Add(6 * time.Second), "a", "big", "b", "small"}}}
	if !reflect.DeepEqual(f.route, route) {
		t.Errorf("route: %+v", f.route)
	}
}

func TestASpanSaysThatRTKRanItsCommandAndDoesNotQuoteIt(t *testing.T) {
	for program, want := range map[string]any{"/bin/rtk": true, "/bin/bash": nil} {
		command := &run.ShellCommand{CallID: "c1", Argv: []string{program, private}, Command: private}
		span := foldOf([]run.Fact{&run.ToolStarted{CallRef: shell}, command}).spans()[1]
		if span.Attributes["hecate.command.rtk"] != want || strings.Contains(fmt.Sprint(span), private) {
			t.Errorf("under %s: %v", program, span)
		}
	}
}

func TestSpansHoldNoFreeText(t *testing.T) {
	text, err := json.Marshal(foldOf(eventful).spans())
	if err != nil || strings.Contains(string(text), "own words") || strings.Contains(string(text), "invented") {
		t.Errorf("%v: %s", err, text)
	}
}

// The export relies on this when it takes up a run at any point, in any process.
func TestASpanThatHasEndedNeverChanges(t *testing.T) {
	final := map[string]telemetry.Span{}
	for _, span := range foldOf(eventful).spans() {
		final[span.ID] = span
	}
	for cut, fact := range eventful {
		if !slices.Contains(spanFactTypes, fact.Type()) {
			t.Errorf("%s is never read from the store", fact.Type())
		}
		for _, span := range foldOf(eventful[:cut]).spans() {
			if last, found := final[span.ID]; !found || (!span.End.IsZero() && !reflect.DeepEqual(span, last)) {
				t.Errorf("after %d facts: %+v, but in the end %+v", cut, span, last)
			}
		}
	}
}

func TestAStopEndsWhatIsOpenWithoutAnError(t *testing.T) {
	facts := []run.Fact{&run.ToolStarted{CallRef: shell}, &run.Cancelled{Reason: private}}
	got := outline(foldOf(facts[:1]).spans())
	if !slices.Equal(got, []string{"invoke_agent hecate open", "execute_tool shell_exec open"}) {
		t.Errorf("while running: %q", got)
	}
	got = outline(foldOf(facts).spans())
	if !slices.Equal(got, []string{"invoke_agent hecate 0-2", "execute_tool shell_exec 1-2"}) {
		t.Errorf("once stopped: %q", got)
	}
}

func TestTheRingKeepsTheLatestInOrder(t *testing.T) {
	var r ring
	for i := range ringSize + 10 {
		r.add(telemetry.Span{ID: fmt.Sprint(i)})
	}
	if all := r.all(); len(all) != ringSize || all[0].ID != "10" || all[ringSize-1].ID != fmt.Sprint(ringSize+9) {
		t.Errorf("%d spans, from %s", len(all), all[0].ID)
	}
}

func TestRelayedCallsOverlapAndAreAMeteredRunsOnlyModelSpans(t *testing.T) {
	own, title := run.RelayRef{
		Index:    1,
		Provider: "p",
		Model:    "big",
	}, run.RelayRef{
		Index: 2,
		Model: "small",
		Side:  true,
	}
	f := newFold(run.Run{Origin: run.Origin{Kind: run.ExternalAgent, Choice: run.Choice{RequestedModel: "big"}}})
	for i, fact := range []run.Fact{
		&run.ModelStarted{Index: 1, Provider: "codex"},
		&run.RelayStarted{RelayRef: own},
		&run.RelayStarted{RelayRef: title},
		&run.RelayEnded{RelayRef: own, Outcome: run.Succeeded, Cost: 7, Usage: llm.Usage{PromptTokens: 10}},
		&run.RelayEnded{RelayRef: title, Outcome: run.Errored, ErrorCode: fault.ProviderRateLimited, Cost: 1},
		&run.ModelCompleted{Index: 1},
	} {
		f.apply(run.Entry{Sequence: int64(i + 1), At: epoch.Add(time.Duration(i+1) * time.Second), Fact: fact})
	}
	spans := f.spans()
	got := fmt.Sprint(outline(spans[1:]), spans[1].Attributes[telemetry.KeyInputTokens],
		spans[1].Attributes[telemetry.KeyCost], spans[0].Attributes[telemetry.KeyCost], " ", f.route.FinalModel)
	if want := "[chat big 2-4 chat small 3-5 provider_rate_limited] 10 7 8 big"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

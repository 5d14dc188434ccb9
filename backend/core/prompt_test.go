package core_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

func (r *rig) goOn(from run.Run, prompt string) run.Run {
	return r.Wait(r.Engine.Continue(r.T.Context(), from, prompt, engine.Overrides{}, engine.Cause{}))
}

func offers(r mock.Request, name string) bool {
	for _, t := range r.Tools {
		if t.Function.Name == name {
			return true
		}
	}
	return false
}

func projectRig(t *testing.T, environ ...string) *rig {
	r := newRig(t, mock.Script(), environ...)
	r.Write("go.mod", "module heron\n")
	r.Write("cmd/heron/main.go", "package main\n")
	r.Write(".gitignore", "ignored/\n")
	r.user(initRepository + "git checkout -qb egret; mkdir ignored; echo x > ignored/a; echo x > draft.txt")
	return r
}

func TestTheFirstRequestOrientsTheModelInTwentyThousandBytes(t *testing.T) {
	r := projectRig(t)
	r.Do(run.Spec{CheckCommand: "true", TimeoutMS: 45_000})
	first := r.Model.Requests()[0]
	for _, fact := range []string{time.Now().Format("January 2006"), `branch "egret"`, "?? draft.txt", "cmd/ heron/",
		"go test ./...", "45 seconds", "up to 16", "the user's own folder", "check, `true`", "request_access"} {
		test.Has(t, first.Messages[0].Content, fact)
	}
	test.Lacks(t, first.Messages[0].Content, "ignored/")
	if len(first.Body) > 20_000 {
		t.Errorf("the first request has %d bytes", len(first.Body))
	}
}

func TestOrientationShowsNothingThatTheModelWouldHaveToAskFor(t *testing.T) {
	r := projectRig(t, "HECATE_TASK_APPROVAL_POLICIES=all_tools")
	r.Do(run.Spec{})
	for _, fact := range []string{"egret", "draft.txt", "heron", "go test"} {
		test.Lacks(t, r.Model.Latest().Messages[0].Content, fact)
	}
}

func TestALaterPromptTellsOfANewBranchAndLeavesTheFrontAsItWas(t *testing.T) {
	r := projectRig(t)
	at := r.Do(run.Spec{})
	r.user("git checkout -qb ibis; echo x > later.txt")
	r.Restart(r.HandOver)
	at = r.goOn(at, "And now?")
	test.Has(t, r.Model.Latest().Last(), `branch "ibis"`)
	r.goOn(at, "And then?")
	test.Equal(t, "with nothing new", r.Model.Latest().Last(), "And then?")
	requests := r.Model.Requests()
	for i, next := range requests[1:] {
		before := requests[i].Messages
		test.Equal(t, "the earlier messages", fmt.Sprint(next.Messages[:len(before)]), fmt.Sprint(before))
	}
}

func TestEachFamilyIsOfferedItsEditToolAndMayCallTheOther(t *testing.T) {
	calls := mock.Calls(
		mock.Call{
			Name:      "apply_patch",
			Arguments: `{"patch_text":"*** Begin Patch\n*** Add File: a\n+one\n*** End Patch"}`,
		},
		mock.Call{Name: "file_edit", Arguments: `{"path":"a","old_text":"one","new_text":"two"}`},
	)
	for model, patches := range map[string]bool{
		"gpt-5.2-codex": true, "openai/o4-mini": true, "gpt-oss:20b": true,
		"claude-sonnet-4-5": false, "gpt-4o": false, "qwen3-coder": false, "gemini-2.5-pro": false,
	} {
		r := newRig(t, mock.Script(calls), noGates, "PROVIDER_MOCK_MODELS="+model)
		r.Do(run.Spec{Provider: "mock", Model: model})
		sent := r.Model.Latest()
		test.Prints(
			t,
			model,
			[]bool{offers(sent, "apply_patch"), offers(sent, "file_edit")},
			fmt.Sprint([]bool{patches, !patches}),
		)
		test.Equal(t, model, r.Read("a"), "two\n")
	}
}

// readsPages reads a page of about 4 KB at each step.
func readsPages(t testing.TB, steps int, window int, last func(mock.Request) mock.Reply) *rig {
	taken := 0
	r := newRig(t, func(sent mock.Request) mock.Reply {
		if isSummary(sent) {
			return mock.Reply{Text: "I have been reading pages."}
		}
		taken++
		if taken > steps {
			return last(sent)
		}
		return mock.Calls(readCall(fmt.Sprint("page", taken)))
	}, fmt.Sprint("PROVIDER_MOCK_CONTEXT_WINDOW=", window))
	for i := range steps {
		r.Write(
			fmt.Sprint("page", i+1),
			fmt.Sprint("mark-", i+1, ".\n", strings.Repeat("A line of no great interest.\n", 120)),
		)
	}
	return r
}

func TestOldOutputIsDroppedInBatchesBeforeAnySummaryAndCanBeReadAgain(t *testing.T) {
	r := readsPages(t, 40, 30_000, func(sent mock.Request) mock.Reply {
		if strings.Contains(sent.Last(), "mark-1.") {
			return mock.Reply{Text: "Done."}
		}
		test.Has(t, sent.Last(), "mark-40.")
		test.Lacks(t, sent.Body, "mark-1.")
		id := regexp.MustCompile(`art_result_\w+`).FindString(sent.Body)
		return mock.Calls(mock.Call{Name: "artifact_read", Arguments: `{"artifact_id":"` + id + `"}`})
	})
	ended := r.Do(run.Spec{MaxModelCalls: 42})
	r.WantStatus(ended, run.Completed, "")
	facts := r.Facts(ended)
	if pruned := len(only[*run.Pruned](facts)); pruned == 0 || pruned > 4 || len(only[*run.Compacted](facts)) > 0 {
		t.Errorf("it pruned %d times, and summarised %d times", pruned, len(only[*run.Compacted](facts)))
	}
	before := r.Model.Latest().Messages
	r.Restart(r.HandOver)
	r.Wait(r.Engine.Continue(t.Context(), ended, "mark-1. mark-40.", engine.Overrides{}, engine.Cause{}))
	test.Equal(t, "after a restart", fmt.Sprint(r.Model.Latest().Messages[:len(before)]), fmt.Sprint(before))
}

// BenchmarkRepeatedInput gives the share of a 200-step run's request bytes that repeat the start of the request before.
func BenchmarkRepeatedInput(b *testing.B) {
	for _, window := range []int{1_000_000, 128_000, 64_000} {
		b.Run(fmt.Sprint("window=", window), func(b *testing.B) {
			repeated, all := 0, 0
			for b.Loop() {
				r := readsPages(b, 200, window, func(mock.Request) mock.Reply { return mock.Reply{Text: "Done."} })
				r.WantStatus(r.Do(run.Spec{MaxModelCalls: 201}), run.Completed, "")
				previous := ""
				for _, sent := range r.Model.Requests() {
					same := 0
					for same < min(len(previous), len(sent.Body)) && previous[same] == sent.Body[same] {
						same++
					}
					repeated, all, previous = repeated+same, all+len(sent.Body), sent.Body
				}
			}
			b.ReportMetric(100*float64(repeated)/float64(all), "%repeated")
		})
	}
}

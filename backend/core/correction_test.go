package core_test

import (
	"slices"
	"testing"

	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

// unusableReplies has, for each, the code that a run with no corrections fails with. Without one it completes.
var unusableReplies = map[string]struct {
	reply      mock.Reply
	flaw       run.Flaw
	strictCode fault.Kind
}{
	"blank":      {mock.Reply{Text: " \n"}, run.BlankReply, fault.BlankAnswer},
	"cut off":    {mock.Reply{Finish: "length"}, run.CutOffReply, fault.BlankAnswer},
	"think tags": {mock.Reply{Text: "<think>Next, the edit.</think>\n"}, run.BlankReply, fault.BlankAnswer},
	"17 calls": {
		mock.Calls(slices.Repeat([]mock.Call{appendCall("log")}, 17)...),
		run.TooManyCalls,
		fault.InvalidBundle,
	},
	"as text": {
		mock.Reply{Text: `<tool_call>{"name":"file_write","arguments":{"path":"log","content":"x"}}</tool_call>`},
		run.CallAsText,
		"",
	},
	"malformed": {mock.Reply{Text: "I will write it.", Finish: "function_call_filter: MALFORMED_FUNCTION_CALL"},
		run.MalformedCall, fault.InvalidBundle},
}

func TestAnUnusableReplyIsCorrectedUpToTheLimit(t *testing.T) {
	for name, c := range unusableReplies {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, mock.Script(c.reply, c.reply), noGates)
			at := r.Do(run.Spec{MaxCorrections: 2})
			r.WantStatus(at, run.Completed, "")
			corrections, notices := only[*run.Corrected](r.Facts(at)), r.itemsOfKind(at, "notice")
			test.Equal(t, "corrections", []any{len(corrections), corrections[1].Reason}, []any{2, c.flaw})
			test.Equal(t, "what the model was told", r.Model.Latest().Last(), corrections[1].Text)
			test.Has(t, notices[len(notices)-1].Text, "model", "try again (2 of 2)")
			for _, m := range r.Model.Latest().Messages {
				test.Equal(t, "an empty message", m.Content == "" && len(m.ToolCalls) == 0, false)
			}

			at = r.Do(run.Spec{MaxCorrections: 1})
			r.WantStatus(at, run.StatusFailed, "2 unusable replies in a row")
			r.WantStatus(
				r.Wait(r.Engine.Resume(t.Context(), at, "", engine.Overrides{}, engine.Cause{})),
				run.Completed,
				"",
			)

			at = r.Do(run.Spec{})
			test.Equal(t, "with no corrections", []any{at.ErrorCode, at.ModelCallCount}, []any{c.strictCode, 1})
			test.Equal(t, "written", r.Read("log"), "")
		})
	}
}

func TestAUsableReplyStartsTheCountAgain(t *testing.T) {
	read := mock.Calls(readCall("notes.txt"))
	r := newRig(t, mock.Script(mock.Reply{}, read, mock.Reply{}, read, mock.Reply{}))
	r.WantStatus(r.Do(run.Spec{MaxCorrections: 1}), run.Completed, "")
}

func TestARestartGivesNoCorrectionsBack(t *testing.T) {
	r := newRig(t, func(mock.Request) mock.Reply { return unusableReplies["malformed"].reply })
	spec := run.Spec{MaxCorrections: 2}
	whole := r.Facts(r.Do(spec))
	last := only[*run.Corrected](whole)[1]
	planted := r.plant(spec, whole[:slices.Index(whole, run.Fact(last))])
	r.Restart(r.HandOver)
	at := r.Wait(planted, nil)
	r.WantStatus(at, run.StatusFailed, "3 unusable replies")
	test.Equal(t, "model calls", at.ModelCallCount, 3)
}

func TestAnAnswerThatQuotesACallIsAnAnswer(t *testing.T) {
	quote := "The fixture now holds:\n```json\n{\"name\":\"read_file\",\"arguments\":{}}\n```"
	r := newRig(t, mock.Script(mock.Reply{Text: quote}))
	at := r.Do(run.Spec{MaxCorrections: 3})
	test.Equal(
		t,
		"end",
		[]any{at.Status, at.ModelCallCount, len(r.itemsOfKind(at, "notice"))},
		[]any{run.Completed, 1, 0},
	)
}

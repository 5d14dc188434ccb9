package run

import (
	"fmt"
	"strings"
	"testing"
)

func briefOf(facts ...Fact) string {
	v := NewView("task")
	for i, fact := range facts {
		v.Apply(Entry{Sequence: int64(i + 1), RunID: "run", Fact: fact})
	}
	return v.Brief("Codex", func(text string) string { return strings.ReplaceAll(text, "SECRET", "[masked]") })
}

func TestABriefIsBoundedAndKeepsTheFirstAndTheLatestRequest(t *testing.T) {
	long := strings.Repeat("é SECRET\n", 20_000)
	facts := []Fact{&Created{}}
	for i := range 60 {
		name := fmt.Sprint("number ", i, ".")
		call, check := CallRef{CallID: name}, CallRef{CallID: "check " + name, Kind: CheckKind}
		changed := &FilesChanged{ID: name, Cause: ByCall}
		changed.Detail.Files = []ChangedFile{{Path: name + long, Status: "added"}}
		facts = append(facts,
			&Prompted{Text: "Request " + name + long},
			&ModelStarted{Index: i + 1}, &TextComplete{Text: long}, &ModelCompleted{Index: i + 1},
			&Planned{Steps: []PlanStep{{long, "pending"}, {long, "pending"}}},
			&ToolInvoked{CallRef: call}, &CallDescribed{CallRef: call, Caption: Caption{Verb: VerbRun, Subject: long}},
			changed,
			&ToolInvoked{CallRef: check}, &ShellOutput{CallID: check.CallID, Data: long},
			&Checked{CallID: check.CallID, Command: long, Summary: long},
		)
	}
	brief := briefOf(append(facts, &Failed{Message: long})...)
	if len(brief) > MaxBriefBytes || strings.Contains(brief, "SEC") {
		t.Errorf("the brief has %d bytes, or part of a secret", len(brief))
	}
	for _, part := range []string{"Request number 0.", "more left out", "Request number 59.", "## The last check"} {
		if !strings.Contains(brief, part) {
			t.Errorf("%q is missing", part)
		}
	}
}

func TestABriefLeavesOutAMessageThatAHookBlocked(t *testing.T) {
	brief := briefOf(&Created{}, &Prompted{Text: "Allowed."}, &Prompted{Text: "Forbidden."},
		&Hooked{Target: HookOnPrompt, Decision: HookBlocks}, &Steered{MessageID: "m", Text: "Unread."})
	if !strings.Contains(brief, "> Allowed.\n\n> Unread.") || strings.Contains(brief, "Forbidden") {
		t.Error(brief)
	}
}

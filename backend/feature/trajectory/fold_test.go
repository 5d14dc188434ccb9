package trajectory

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
	"hecate/backend/sandbox"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
	"hecate/backend/testkit/testbed"
)

func TestMain(m *testing.M) {
	sandbox.BecomeHelper()
	os.Exit(m.Run())
}

func outline(t Trajectory) (lines []string) {
	for _, s := range t.Steps {
		lines = append(lines, fmt.Sprintf("%d %s %d/%d", s.ID, s.Source, len(s.Observation.Results), len(s.Calls)))
	}
	return lines
}

func TestATrajectoryHasEveryStepAndAllThatWasSpent(t *testing.T) {
	b := testbed.New(t, func(r mock.Request) mock.Reply {
		if r.Last() != "Look around." {
			return mock.Reply{Text: "<think>Easy.</think>Done.", Dollars: 0.01}
		}
		return mock.Reply{Dollars: 0.01, Calls: []mock.Call{
			{Name: "read_file", Arguments: `{"path":"missing.txt"}`},
			{Name: "subagents", Arguments: `{"tasks":[{"title":"Help","prompt":"Help."}]}`},
		}}
	})
	at := b.Do(run.Spec{Prompt: "Look around.", Effort: "low"})
	test.Must(b.Engine.Compact(at))
	at = b.Wait(b.Engine.Continue(t.Context(), at, "Thanks.", engine.Overrides{}, engine.Cause{}))
	got := test.Must(Of(t.Context(), b.Store, at, "1.2"))

	test.Equal(t, "the steps", outline(got), []string{
		"1 system 0/0", "2 user 0/0", "3 agent 2/2", "4 agent 0/0", "5 user 0/0", "6 system 0/0", "7 agent 0/0",
	})
	test.Equal(t, "the subagent's", outline(got.Subagents[0]), []string{"1 system 0/0", "2 user 0/0", "3 agent 0/0"})
	test.Equal(t, "the system prompt", got.Steps[0].Message, b.Model.Requests()[0].Messages[0].Content)
	test.Has(t, string(test.Must(json.Marshal(got))),
		`"reasoning_effort":"low","message":"Done.","reasoning_content":"Easy."`,
		`"arguments":{"path":"missing.txt"}`, `"extra":{"is_error":true}`, `"extra":{"compaction":true}`,
		`"subagent_trajectory_ref":[{"trajectory_id":"`+got.Subagents[0].ID+`"}]`,
		`"total_completion_tokens":50`, `"total_cost_usd":0.05`)
}

func TestAnUnknownCostIsLeftOutAndACommandHasNoTrajectory(t *testing.T) {
	b := testbed.New(t, mock.Script())
	got := string(test.Must(json.Marshal(test.Must(Of(t.Context(), b.Store, b.Do(run.Spec{}), "1.2")))))
	test.Equal(t, "names a cost", strings.Contains(got, "cost_usd"), false)
	command := b.Do(run.Spec{Kind: run.Shell, ShellCommand: "true"})
	test.Refused(t, test.Err(Of(t.Context(), b.Store, command, "1.2")), fault.Invalid, "own agent")
}

package core_test

import (
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/testkit/test"
	"hecate/backend/testkit/testbed"
)

func TestARelayedCallThatACrashCutOffIsChargedInFull(t *testing.T) {
	for status, last := range map[run.Status]run.Fact{
		run.StatusFailed:    &run.Noticed{},
		run.StatusCancelled: &run.CancelRequested{},
	} {
		b := testbed.New(t, nil)
		task := run.Task{ID: "task_1", Spec: run.Spec{Kind: run.ExternalAgent, Model: "main", Budget: 10_000}}
		task.Status = run.NotStarted
		test.OK(t, b.Store.CreateTask(task))
		origin := run.Origin{ID: "run_1", TaskID: task.ID, Kind: task.Kind, Choice: task.Choice()}
		test.Must(b.Store.StartRun(origin, 0, &run.Created{}, &run.Started{}))
		settled := run.RelayRef{Index: 1, Provider: "p", Model: "main", Reserved: 500}
		open := run.RelayRef{Index: 2, Provider: "p", Model: "main", Reserved: 9_000}
		test.Must(b.Store.Append(origin.ID, store.Flushed, &run.RelayStarted{RelayRef: settled},
			&run.RelayStarted{RelayRef: open}, &run.RelayEnded{RelayRef: settled, Cost: 100}, last))

		test.OK(t, b.Engine.Recover(t.Context()))
		r := test.Must(b.Store.Run(t.Context(), origin.ID))
		test.Prints(t, "the run", []any{r.Status, r.Cost, r.Reserved}, "["+string(status)+" 9100 0]")
		lost := test.Must(b.Store.ListUsage(t.Context(), "", 10))[0]
		test.Prints(t, "the ledger", []any{lost.Model, lost.Amount, lost.Estimated}, "[main 9000 true]")
	}
}

package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/test"
)

func backupsOf(path string) string { return filepath.Join(filepath.Dir(path), "backups") }

func openAt(t testing.TB, path string) *Store {
	t.Helper()
	s, err := Open(t.Context(), path, backupsOf(path))
	test.OK(t, err)
	return s
}

func fresh(t testing.TB) *Store {
	s := openAt(t, filepath.Join(t.TempDir(), "a store #1?.db"))
	t.Cleanup(func() { test.OK(t, s.Close()) })
	return s
}

func running(t testing.TB, s *Store) run.Run {
	task := run.Task{ID: run.NewID("task"), TaskState: run.TaskState{Status: run.NotStarted}}
	test.OK(t, s.CreateTask(task))
	return test.Must(s.StartRun(run.Origin{ID: run.NewID("run"), TaskID: task.ID}, 0, &run.Created{}, &run.Started{}))
}

func reply(cost int64) []run.Fact {
	return []run.Fact{
		&run.ModelStarted{Index: 1, Provider: "p", Model: "m"},
		&run.TextComplete{Index: 1, Text: strings.Repeat("text ", 400)},
		&run.ModelCompleted{Index: 1, Cost: cost, RunCost: cost, Usage: llm.Usage{PromptTokens: 1}},
	}
}

func TestConcurrentWritersKeepTheirOrderAndARefusalHarmsNoNeighbour(t *testing.T) {
	s, runs := fresh(t), map[string]int{}
	var writers sync.WaitGroup
	for range 8 {
		r := running(t, s)
		runs[r.ID] = 0
		writers.Go(func() {
			for i := range 25 {
				test.Must(s.Append(r.ID, Durability(i%2 == 0), &run.Noticed{Text: fmt.Sprint(i)}))
				if _, err := s.Append(
					r.ID,
					Buffered,
					&run.Noticed{Text: "half of a write"},
					&run.Created{},
				); !fault.Is(
					err,
					fault.Conflict,
				) {
					t.Errorf("a second run.created gave %v", err)
				}
			}
		})
	}
	writers.Wait()
	events := test.Must(s.Events(t.Context(), EventFilter{Types: []string{"run.notice"}}))
	for _, event := range events {
		if want := fmt.Sprintf(`{"text":"%d"}`, runs[event.RunID]); string(event.Data) != want {
			t.Fatalf("got %s, want %s", event.Data, want)
		}
		runs[event.RunID]++
	}
	if len(events) != 200 {
		t.Errorf("%d of 200 events", len(events))
	}
}

func TestASharedFlushWritesOnlyIfNobodyElseHasFlushed(t *testing.T) {
	s := fresh(t)
	r := running(t, s)
	logSize := func() int64 { return test.Must(os.Stat(s.path + "-wal")).Size() }
	for _, shared := range []bool{true, false} {
		test.Must(s.Append(r.ID, Buffered, &run.Noticed{Text: "answer"}))
		flush := s.SharedFlush()
		test.Must(s.Append(r.ID, Durability(shared), &run.Noticed{Text: "next"}))
		before := logSize()
		test.OK(t, flush())
		test.Equal(t, "it wrote", logSize() > before, !shared)
		test.Equal(t, "the last write", s.writer.current, Flushed)
	}
}

func TestDeletingATaskReusesNoSequenceAndKeepsItsSpend(t *testing.T) {
	s := fresh(t)
	r := running(t, s)
	test.Must(s.Append(r.ID, Flushed, reply(70)...))
	if err := s.DeleteTask(r.TaskID); !fault.Is(err, fault.Conflict) {
		t.Fatalf("deleting a live task gave %v", err)
	}
	test.Must(s.Append(r.ID, Flushed, &run.Finished{}))
	head := test.Must(s.LastSequence(t.Context()))
	test.OK(t, s.DeleteTask(r.TaskID))
	running(t, s)
	if events := test.Must(
		s.Events(t.Context(), EventFilter{}),
	); len(events) != 2 || events[0].Sequence <= head ||
		test.Must(s.TotalUsage(t.Context())).Amount != 70 {
		t.Errorf("after sequence %d come %+v", head, events)
	}
}

func TestAFullDiskRefusesTheWriteSaysSoAndLosesNothing(t *testing.T) {
	s := fresh(t)
	r := running(t, s)
	limit := func(pages int) {
		test.OK(t, s.write(Flushed, func(t *tx) error {
			_, err := t.exec(fmt.Sprint("PRAGMA max_page_count = ", pages))
			return err
		}))
	}
	limit(1) // SQLite raises it to the present size
	large := &run.Noticed{Text: strings.Repeat("x", 1<<20)}
	_, err := s.Append(r.ID, Flushed, large, &run.Finished{})
	if !fault.Is(err, fault.Storage) || !strings.Contains(err.Error(), "is full") ||
		test.Must(s.Condition(t.Context())).Problem == nil {
		t.Fatalf("got %v", err)
	}
	if now := test.Must(s.Run(t.Context(), r.ID)); !reflect.DeepEqual(now, r) {
		t.Errorf("the run became %+v", now)
	}
	limit(1 << 20)
	_, err = s.Append(r.ID, Flushed, large, &run.Finished{})
	err = errors.Join(err, s.Verify(t.Context()))
	if err != nil || test.Must(s.Condition(t.Context())).Problem != nil {
		t.Errorf("with room again: %v", err)
	}
}

func BenchmarkAppend(b *testing.B) {
	for name, durability := range map[string]Durability{"flushed": Flushed, "buffered": Buffered} {
		b.Run(name, func(b *testing.B) {
			s := fresh(b)
			r := running(b, s)
			for b.Loop() {
				test.Must(s.Append(r.ID, durability, reply(1)...))
			}
		})
	}
}

func TestAReadOfOneRecordKeepsItsDeadlineWhileEveryReaderIsBusy(t *testing.T) {
	s := fresh(t)
	r := running(t, s)
	for range readers {
		busy := test.Must(s.reads.Conn(t.Context()))
		t.Cleanup(func() { test.OK(t, busy.Close()) })
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := s.Run(ctx, r.ID); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the read gave %v", err)
	}
}

func TestOpeningRemovesWhatABackupThatWasCutOffLeft(t *testing.T) {
	path := filepath.Join(t.TempDir(), "hecate.db")
	s := openAt(t, path)
	whole := test.Must(s.BackUp(t.Context(), "")).Path
	kept := []string{whole, filepath.Join(backupsOf(path), "notes.partial")}
	cut := s.backupPath("before-schema-9")
	for _, name := range []string{kept[1], cut + ".partial", cut + ".partial-journal"} {
		test.OK(t, create(name))
	}
	test.OK(t, s.Close())
	test.OK(t, openAt(t, path).Close())
	test.Equal(t, "left", test.Must(filepath.Glob(filepath.Join(backupsOf(path), "*"))), kept)
}

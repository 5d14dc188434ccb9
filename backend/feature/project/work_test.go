package project

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/external/acp"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

func TestOnlyWhatThePolicyAllowsEntersAPromptAndItStaysFrozen(t *testing.T) {
	r := newRig(t, mock.Script())
	r.addAllContext()
	r.finish(r.assign(`{}`))
	test.Prints(t, "by default", r.promptWords(markers), "[PORTABLE HOST-BODY CLAUDE.md SKILL-ABOUT]")

	test.Must(r.Edit(t.Context(), r.at.ProjectID, patch(`{"context_source_policy": "visible_only"}`)))
	r.finish(r.assign(`{}`))
	test.Prints(t, "names only", r.promptWords(markers), "[CLAUDE.md SKILL-ABOUT]")

	test.Must(
		r.Edit(
			t.Context(),
			r.at.ProjectID,
			patch(
				`{"project_memory_policy": "include", "context_source_policy": "include_enabled", "disabled_paths": ["web/AGENTS.md", "CLAUDE.md"]}`,
			),
		),
	)
	at := r.assign(`{}`)
	preflight := test.Must(r.Plan(t.Context(), at))
	included := r.finish(at)
	test.Prints(t, "included", r.promptWords(markers), "[PORTABLE SKILL-ABOUT KEPT]")

	preset := test.Must(
		r.core.Presets.Create(run.Preset{
			Name:          "Sealed",
			ToolsEnabled:  true,
			MemoryPolicy:  exclude,
			ContextPolicy: exclude,
		}),
	)
	role := test.Must(
		Roles.Create(
			r.Records,
			r.at,
			patch(`{"name": "Auditor", "instructions": "ROLE", "default_agent_profile": %q}`, preset.ID),
		),
	)
	r.finish(r.assign(`{"role_id": %q}`, role.ID))
	test.Prints(t, "under a work policy", r.promptWords(markers+" ROLE"), "[ROLE]")
	orphan := r.assign(`{"role_id": %q}`, role.ID)
	test.OK(t, Roles.Delete(r.Records, role.ref(), time.Time{}))
	test.Refused(t, test.Err(r.start(orphan)), fault.Conflict, "role has been deleted")

	r.bed.Write("AGENTS.md", "REWRITTEN")
	test.Must(r.core.Engine.Start(t.Context(), included.Execution.TaskID, engine.Cause{}))
	r.until(at, run.Completed)
	test.Prints(t, "retried", r.promptWords("PORTABLE REWRITTEN"), "[PORTABLE]")
	test.Prints(t, "started as the preflight said", string(patchOf(test.Must(r.LastPlan(t.Context(), at)))),
		string(patchOf(preflight)))
}

func TestStatusFollowsTheRunAndOutlivesIt(t *testing.T) {
	var refuse atomic.Bool
	script := mock.Script(mock.Calls(mock.Call{Name: "file_write", Arguments: `{"path": "new.txt", "content": "x"}`}))
	r := newRig(t, func(request mock.Request) mock.Reply {
		if refuse.Load() {
			return mock.Reply{Status: 400, Text: "No."}
		}
		return script(request)
	})
	at := r.assign(`{}`)
	test.Prints(t, "assigned", r.needsYouSignals(), "[not_started]")
	refuse.Store(true)
	test.Must(r.start(at))
	r.until(at, run.StatusFailed)
	test.Prints(t, "failed", []any{r.itemStatus(at), r.needsYouSignals()}, "[blocked [failed]]")

	refuse.Store(false)
	var starts atomic.Int32
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			if test.Err(r.start(at)) == nil {
				starts.Add(1)
			}
		})
	}
	all.Wait()
	link := r.until(at, run.Awaiting).Execution
	test.Prints(t, "waiting", []any{starts.Load(), r.itemStatus(at), r.needsYouSignals()},
		"[1 running [awaiting_approval]]")
	test.Prints(t, "the task's assignment", test.Must(r.store.Task(t.Context(), link.TaskID)).AssignmentID, at.ID)
	test.Refused(t, test.Err(Assignments.Edit(r.Records, at, patch(`{"status": "completed"}`))), fault.Conflict,
		"that of its run")
	test.Refused(t, WorkItems.Delete(r.Records, Ref{ProjectID: at.ProjectID, ID: at.ItemID}, time.Time{}),
		fault.Conflict, "still working")

	approval := test.Must(
		r.store.Approval(t.Context(), test.Must(r.store.Run(t.Context(), link.RunID)).PendingApproval),
	)
	test.Must(r.core.Engine.Resolve(t.Context(), approval, engine.Answer{Decision: "approve"}))
	r.until(at, run.Completed)
	test.Prints(t, "completed",
		[]any{r.itemStatus(at), r.needsYouSignals(), test.Must(r.Readiness(t.Context(), at)).Unlanded},
		"[review [review] 1]")
	test.OK(t, r.core.Cleaner.DeleteTask(t.Context(), link.TaskID, true))
	test.Prints(t, "without its task", []any{r.until(at, run.Completed).Execution.Missing, r.itemStatus(at)},
		"[true review]")
	item := Ref{ProjectID: at.ProjectID, ID: at.ItemID}
	test.Prints(t, "retitled", test.Must(WorkItems.Edit(r.Records, item, patch(`{"title": "Again"}`))).Status, "review")
	test.Prints(t, "moved by hand",
		test.Must(WorkItems.Edit(r.Records, item, patch(`{"status": "running"}`))).Status, "running")
}

func TestAHandoffGetsOneFollowUpHoweverOftenItIsAccepted(t *testing.T) {
	r := newRig(t, mock.Script())
	at := r.assign(`{"driver_kind": "manual"}`)
	inside := Ref{ProjectID: at.ProjectID, ItemID: at.ItemID}
	test.Prints(t, "a person starts", test.Must(r.start(at)).Status, "running")
	test.Must(Assignments.Edit(r.Records, at, patch(`{"status": "completed"}`)))
	test.Must(
		Artifacts.Create(
			r.Records,
			inside,
			patch(`{"kind": "review", "review_verdict": "changes_requested", "body": "UNTESTED"}`),
		),
	)
	test.Prints(t, "reviewed", r.needsYouSignals(), "[changes_requested]")
	first := test.Must(
		Handoffs.Create(
			r.Records,
			inside,
			patch(`{"recommended_next_action": "ADD-TESTS", "source_assignment_id": %q}`, at.ID),
		),
	)
	test.Refused(t, test.Err(r.EditHandoff(first.ref(), patch(`{"summary": "x"}`))), fault.Invalid,
		"expected_updated_at")
	handoff := test.Must(
		r.EditHandoff(first.ref(), patch(`{"summary": "SO-FAR", "expected_updated_at": %s}`, patchOf(first.UpdatedAt))),
	)
	test.Refused(t, test.Err(r.Accept(handoff.ref(), HandoffAcceptance{Expected: first.UpdatedAt, Key: "k"})),
		fault.Conflict, "has changed")

	var all sync.WaitGroup
	for range 4 {
		all.Go(func() { test.Must(r.Accept(handoff.ref(), HandoffAcceptance{Expected: handoff.UpdatedAt, Key: "k"})) })
	}
	all.Wait()
	followUp := test.Must(
		r.Accept(handoff.ref(), HandoffAcceptance{
			Expected: test.Must(Handoffs.Get(t.Context(), r.Records, handoff.ref())).UpdatedAt,
			Key:      "other",
		}),
	)
	test.Prints(t, "assignments",
		[]any{len(test.Must(Assignments.List(t.Context(), r.Records, inside))), len(r.bed.Model.Requests())},
		"[2 0]")
	r.finish(followUp.Assignment.ref())
	test.Prints(t, "the follow-up's prompt", r.promptWords("ADD-TESTS SO-FAR UNTESTED"), "[ADD-TESTS SO-FAR UNTESTED]")
}

func TestAnExternalAgentGetsTheBriefAndNoMemory(t *testing.T) {
	r := newRig(t, mock.Script())
	r.addAllContext()
	test.Must(
		r.Edit(
			t.Context(),
			r.at.ProjectID,
			patch(`{"project_memory_policy": "include", "context_source_policy": "include_enabled"}`),
		),
	)
	dir := t.TempDir()
	test.OK(t, os.WriteFile(filepath.Join(dir, "script.json"), []byte("{}"), 0o600))
	peer := test.Must(
		r.core.Adapters.SaveAgent("", acp.AgentSpec{
			Name:    "Peer",
			Command: "node",
			Args:    []string{test.PeerScript(), dir},
		}),
	)

	reader := test.Must(Roles.Create(r.Records, r.at, patch(`{"name": "Reader", "default_agent_profile": "review"}`)))
	test.Refused(
		t,
		test.Err(
			r.start(r.assign(`{"driver_kind": "external_agent", "agent_id": %q, "role_id": %q}`, peer.ID, reader.ID)),
		),
		fault.Invalid,
		"work policy",
	)
	at := r.assign(`{"driver_kind": "external_agent", "agent_id": %q}`, peer.ID)
	link := r.finish(at).Execution
	heard := string(
		test.Must(os.ReadFile(filepath.Join(r.core.Config.DataDir, "agents/homes", link.ChatID, "log.jsonl"))),
	)
	test.Prints(
		t,
		"brief, memory, guidance",
		[]bool{
			strings.Contains(heard, "total is wrong"),
			strings.Contains(heard, "KEPT"),
			strings.Contains(heard, "PORTABLE"),
		},
		"[true false false]",
	)
	test.OK(t, r.chats.Delete(t.Context(), link.ChatID, true))
	test.Prints(t, "without its chat", r.until(at, run.Completed).Execution.Missing, "true")
}

func TestBadRecordsAreRefusedWithTheReason(t *testing.T) {
	r := newRig(t, mock.Script())
	other := test.Must(r.Create(t.Context(), patch(`{"name": "Other"}`)))
	foreign := test.Must(Roles.Create(r.Records, Ref{ProjectID: other.ID}, patch(`{"name": "Theirs"}`)))
	test.Refused(t, test.Err(WorkItems.Create(r.Records, r.at, patch(`{"title": " "}`))), fault.Invalid,
		"title is empty")
	test.Refused(t, test.Err(WorkItems.Create(r.Records, r.at, patch(`{"title": "a", "status": "doing"}`))),
		fault.Invalid, "backlog, ready")
	test.Refused(
		t,
		test.Err(
			WorkItems.Create(
				r.Records,
				r.at,
				patch(`{"title": "a", "brief": %q}`, strings.Repeat("a", maxTextBytes+1)),
			),
		),
		fault.TooLarge,
		"brief",
	)
	test.Refused(t,
		test.Err(WorkItems.Create(r.Records, r.at, patch(`{"title": "a", "owner_role_id": %q}`, foreign.ID))),
		fault.NotFound, "role")
	test.Refused(t, test.Err(Candidates.Create(r.Records, r.at, patch(`{"body": "a", "status": "promoted"}`))),
		fault.Invalid, "status")

	item := test.Must(WorkItems.Create(r.Records, r.at, patch(`{"title": "First"}`)))
	test.Refused(
		t,
		test.Err(
			Artifacts.Create(
				r.Records,
				item.childRef(),
				patch(`{"kind": "evidence_link", "evidence_url": "javascript:a"}`),
			),
		),
		fault.Invalid,
		"http",
	)
	test.Must(WorkItems.Edit(r.Records, item.ref(), patch(`{"title": "Second"}`)))
	test.Refused(
		t,
		test.Err(
			WorkItems.Edit(
				r.Records,
				item.ref(),
				patch(`{"title": "Stale", "expected_updated_at": %s}`, patchOf(item.UpdatedAt)),
			),
		),
		fault.Conflict,
		"has changed",
	)
	test.Prints(t, "title", test.Must(WorkItems.Get(t.Context(), r.Records, item.ref())).Title, "Second")

	candidate := test.Must(Candidates.Create(r.Records, r.at, patch(`{"body": "Use tabs."}`)))
	test.Must(r.Promote(candidate.ref(), nil))
	test.Refused(t, test.Err(r.Promote(candidate.ref(), nil)), fault.Conflict, "promoted already")
	test.Prints(t, "entries", len(test.Must(Memories.List(t.Context(), r.Records, r.at))), "1")
}

package project

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hecate/backend/core"
	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/feature/chat"
	"hecate/backend/sandbox"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
	"hecate/backend/testkit/testbed"
)

func TestMain(m *testing.M) {
	sandbox.BecomeHelper()
	os.Exit(m.Run())
}

type rig struct {
	*Projects
	t   *testing.T
	bed *testbed.Bed
	at  Ref
}

func newRig(t *testing.T, answer func(mock.Request) mock.Reply) *rig {
	t.Parallel()
	r := &rig{t: t, bed: testbed.Prepare(t, answer)}
	r.bed.Folder = filepath.Join(r.bed.Folder, "shop")
	r.bed.Write("notes.txt", "the notes\n")
	var records *Records
	r.bed.Extend = func(base core.Base) core.Extension {
		records = NewRecords(base)
		return records
	}
	r.bed.Boot()
	r.Projects = New(records, r.bed.Core, chat.New(r.bed.Core))
	t.Cleanup(func() { test.OK(t, r.Close()) })
	ctx := t.Context()
	r.at.ProjectID = test.Must(
		r.Create(
			ctx,
			patch(`{"workspace_path": %q, "default_provider": "mock", "default_model": "coder"}`, r.bed.Folder),
		),
	).ID
	return r
}

func patch(format string, args ...any) Patch { return fmt.Appendf(nil, format, args...) }

// assign makes a work item with one assignment.
func (r *rig) assign(format string, args ...any) Ref {
	item := test.Must(WorkItems.Create(r.Records, r.at, patch(`{"title": "Fix it", "brief": "The total is wrong."}`)))
	return test.Must(Assignments.Create(r.Records, item.childRef(), patch(format, args...))).ref()
}

func (r *rig) start(at Ref) (Assignment, error) { return r.Start(r.t.Context(), at, engine.Cause{}) }

// until waits for an assignment to reach a status.
func (r *rig) until(at Ref, status run.Status) Assignment {
	r.t.Helper()
	read := func() Assignment { return test.Must(Assignments.Get(r.t.Context(), r.Records, at)) }
	a := testbed.Until(r.t, r.store, read, func(now Assignment) bool {
		return now.Status == status || now.Status.Ended()
	})
	if a.Status != status {
		r.t.Fatalf("the assignment is %s: %s", a.Status, a.LastError)
	}
	return a
}

func (r *rig) finish(at Ref) Assignment {
	r.t.Helper()
	test.OK(r.t, test.Err(r.start(at)))
	return r.until(at, run.Completed)
}

func (r *rig) itemStatus(at Ref) string {
	return test.Must(WorkItems.Get(r.t.Context(), r.Records, Ref{ProjectID: at.ProjectID, ID: at.ItemID})).Status
}

func (r *rig) needsYouSignals() (signals []string) {
	for _, entry := range test.Must(r.Activity(r.t.Context(), r.at.ProjectID)).NeedsYou {
		signals = append(signals, entry.Signal)
	}
	slices.Sort(signals)
	return signals
}

// promptWords returns those of the words that were in the model's last request.
func (r *rig) promptWords(words string) []string {
	requests := r.bed.Model.Requests()
	// The map of the folder names every file at its top.
	sent := strings.Replace(requests[len(requests)-1].Body, "AGENTS.md CLAUDE.md notes.txt", "", 1)
	return slices.DeleteFunc(strings.Fields(words), func(word string) bool { return !strings.Contains(sent, word) })
}

func (r *rig) newChat(projectID string) (string, error) {
	return r.chats.Create(r.t.Context(), chat.NewSession{ProjectID: projectID,
		SessionSettings: chat.SessionSettings{Workspace: r.bed.Folder, Provider: new("mock"), Model: new("coder")}})
}

func (r *rig) say(chatID string, m chat.NewMessage) {
	test.OK(r.t, r.chats.Await(r.t.Context(), test.Must(r.chats.Send(r.t.Context(), chatID, m, engine.Cause{})).RunID))
}

const markers = "PORTABLE NESTED HOST-BODY CLAUDE.md SKILL-ABOUT SKILL-BODY KEPT DISABLED SUGGESTED"

// addAllContext gives the project one of everything that could enter a prompt.
func (r *rig) addAllContext() {
	r.bed.Write("AGENTS.md", "PORTABLE")
	r.bed.Write("web/AGENTS.md", "NESTED")
	r.bed.Write("CLAUDE.md", "HOST-BODY")
	r.bed.Write(".claude/skills/release/SKILL.md", "---\ndescription: SKILL-ABOUT\n---\nSKILL-BODY")
	test.Must(Memories.Create(r.Records, r.at, patch(`{"body": "KEPT"}`)))
	test.Must(Memories.Create(r.Records, r.at, patch(`{"body": "DISABLED", "enabled": false}`)))
	test.Must(Candidates.Create(r.Records, r.at, patch(`{"body": "SUGGESTED"}`)))
}

package project

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/feature/chat"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

func TestAChatOrATaskTakesFromItsProjectOnlyWhatItLeavesOpen(t *testing.T) {
	r := newRig(t, mock.Script())
	id, ctx := r.at.ProjectID, t.Context()
	test.Must(r.Edit(ctx, id, patch(`{"default_workspace_mode": "persistent"}`)))
	for want, spec := range map[string]run.Spec{
		"[shop persistent mock coder]": {},
		"[other in_place  small]":      {Repo: "/other", WorkspaceMode: run.InPlace, Model: "small"},
		"[shop persistent  ]":          {Kind: run.Shell},
		"[shop  mock coder]":           {WorkflowMode: run.WorkflowQA},
		"[other persistent  ]":         {Kind: run.ExternalAgent, Repo: "/other"},
	} {
		spec.ProjectID = id
		got := test.Must(r.FillTask(ctx, spec))
		test.Prints(t, "task", []string{filepath.Base(got.Folder()), got.WorkspaceMode, got.Provider, got.Model}, want)
	}
	made := test.Must(
		r.chats.Get(ctx, test.Must(r.chats.Create(ctx, test.Must(r.FillChat(ctx, chat.NewSession{ProjectID: id}))))),
	)
	test.Prints(t, "chat", []any{made.Folder == r.bed.Folder, made.WorkspaceMode, made.Model},
		"[true persistent coder]")
	test.OK(t, os.Rename(r.bed.Folder, r.bed.Folder+"-2"))
	test.Refused(t, test.Err(r.FillChat(ctx, chat.NewSession{ProjectID: id})), fault.Conflict, "is gone")
}

func TestWhatIsSwitchedOffReachesNoTaskOrChatOfTheProject(t *testing.T) {
	r := newRig(t, func(request mock.Request) mock.Reply {
		if request.Replies() == 0 {
			return mock.Calls(mock.Call{Name: "load_skill", Arguments: `{"name": "release"}`})
		}
		return mock.Reply{Text: "Done."}
	})
	id, ctx := r.at.ProjectID, t.Context()
	r.addAllContext()
	r.bed.Write("skills/other/SKILL.md", "---\ndescription: Keeps load_skill on offer\n---\n")
	told := func(folder, disabled string) []string {
		test.Must(r.Edit(ctx, id, patch(`{"disabled_paths": [%s]}`, disabled)))
		task := test.Must(
			r.core.Engine.CreateTask(run.Spec{
				Prompt:           "a",
				ProjectID:        id,
				WorkingDirectory: filepath.Join(r.bed.Folder, folder),
				WorkspaceMode:    run.InPlace,
				Provider:         "mock",
				Model:            "coder",
			}),
		)
		at := r.assign(`{"execution_ref": {"task_id": %q}}`, task.ID) // only so that there is something to wait on
		test.Must(r.core.Engine.Start(ctx, task.ID, engine.Cause{}))
		r.until(at, run.Completed)
		return r.promptWords(markers)
	}
	test.Prints(t, "with all on", told("", ""), "[PORTABLE HOST-BODY CLAUDE.md SKILL-ABOUT SKILL-BODY]")
	test.Prints(t, "with two off", told("", `"CLAUDE.md", ".claude/skills/release/SKILL.md"`), "[PORTABLE]")
	r.bed.Write(".git/HEAD", "ref: refs/heads/main\n")
	test.Prints(t, "in a subfolder", told("web", `"AGENTS.md"`), "[NESTED HOST-BODY CLAUDE.md]")
	test.Prints(t, "with its own off", told("web", `"web/AGENTS.md", "AGENTS.md", "CLAUDE.md"`), "[]")
	r.say(test.Must(r.newChat(id)), chat.NewMessage{Content: "a"})
	test.Prints(t, "a chat", r.promptWords(markers), "[SKILL-ABOUT KEPT]")
}

func TestAssignmentsAndChatsMeetNestedGuidanceUnlessItIsSwitchedOff(t *testing.T) {
	r := newRig(t, mock.Script(mock.Calls(mock.Call{Name: "list_dir", Arguments: `{"path": "web"}`})))
	r.addAllContext()
	r.bed.Write("skills/deploy/SKILL.md", "---\ndescription: BY-HAND\ndisable-model-invocation: true\n---\n")
	const rules = "PORTABLE NESTED BY-HAND"
	r.say(test.Must(r.newChat(r.at.ProjectID)), chat.NewMessage{Content: "a"})
	test.Prints(t, "a chat", r.promptWords(rules), "[PORTABLE NESTED]")
	for _, c := range [][2]string{
		{`{}`, "[PORTABLE NESTED]"},
		{`{"disabled_paths": ["web/AGENTS.md"]}`, "[PORTABLE]"},
		{`{"disabled_paths": [], "context_source_policy": "visible_only"}`, "[]"},
	} {
		test.Must(r.Edit(t.Context(), r.at.ProjectID, patch("%s", c[0])))
		r.finish(r.assign(`{}`))
		test.Prints(t, "an assignment after "+c[0], r.promptWords(rules), c[1])
	}
}

func TestAnAssignmentStoresItsGuidanceWithoutTheFoldersSecrets(t *testing.T) {
	r := newRig(t, mock.Script())
	r.bed.Write(".env", "KEY=decoy-0123456789")
	r.bed.Write("AGENTS.md", "Test with decoy-0123456789")
	task := test.Must(r.store.Task(t.Context(), r.finish(r.assign(`{}`)).Execution.TaskID))
	test.Has(t, fmt.Sprint(task.Context), "Test with [secret:KEY]")
}

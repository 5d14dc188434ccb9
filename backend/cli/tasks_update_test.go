package cli

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"hecate/backend/api"
	"hecate/backend/api/client"
	"hecate/backend/core/changes"
	"hecate/backend/core/folder"
	"hecate/backend/core/run"
	"hecate/backend/external/acp"
	"hecate/backend/files/checkpoint"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

// copyTask is a task that works in a copy.
type copyTask struct {
	*server
	run run.Run
}

func (m *machine) beginInCopy(s *server, check string) *copyTask {
	spec := m.inPlace()
	spec.WorkspaceMode, spec.CheckCommand = run.Persistent, check
	return &copyTask{s, s.reaches(s.begin(spec), run.Completed)}
}

func (c *copyTask) changes() checkpoint.Changes {
	return test.Must(client.Get[checkpoint.Changes](c.t.Context(), c.Client, runPath(c.run)+"/changes"))
}

func (c *copyTask) update() (changes.FolderUpdate, error) {
	return post[changes.FolderUpdate](c.server, runPath(c.run)+"/changes/update",
		changes.Updating{Revision: c.changes().Revision})
}

func (c *copyTask) apply() error {
	chosen := checkpoint.Selection{Revision: c.changes().Revision, AllowUnchecked: true}
	return test.Err(post[checkpoint.Changes](c.server, runPath(c.run)+"/changes/apply", chosen))
}

func (c *copyTask) undo(id string) error {
	return test.Err(post[changes.Rewind](c.server, runPath(c.run)+"/rewind/undo", changes.Undoing{ID: id}))
}

func (c *copyTask) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(c.run.WorkspacePath, name))
	return string(text)
}

func TestUpdateAtTheTerminalShowsConflictsMaskedAndTellsTheModel(t *testing.T) {
	t.Parallel()
	const secret = "k9Zq2Lr8Xw4Tn7Vb1Ys6"
	m := newMachine(t, mock.Script(mock.Calls(mock.Shell("echo agent > a"))), "HECATE_TASK_APPROVAL_POLICIES=")
	m.shell("echo one > a; echo API_KEY=" + secret + " > .env")
	c := m.beginInCopy(m.serve(), "true")
	id := c.run.TaskID
	m.hecate("", "tasks", "update", id).wants(t, 0, "up to date", "Left out: .env")
	test.Equal(t, "stale", c.changes().Check.Stale, false)
	m.shell("echo user " + secret + " > a; echo b > b")
	test.Has(t, fault.Of(c.apply()).Remedy, "Update the copy from your folder")

	shown := m.hecate("", "tasks", "update", id)
	shown.wants(t, exitFailed, "From your folder: a", "agent  | agent", "folder | user", "--keep")
	test.Lacks(t, shown.stdout+shown.stderr, secret)
	test.Equal(t, "stale", c.changes().Check.Stale, true)
	m.hecate("", "run", "--continue", id, "Go on.").wants(t, 0)
	told := m.model.Latest().Body
	test.Has(t, told, "merged the present state of their own folder", "It left conflicts in a")
	test.Lacks(t, told, secret)

	m.hecate("", "tasks", "update", id, "--keep", "mine").wants(t, exitUsage, "Choose agent or folder")
	m.hecate("", "tasks", "update", id, "--keep", "agent").wants(t, 0, "Kept the agent's side in a")
	test.OK(t, c.apply())
	test.Equal(t, "the folder", m.read("a")+m.read("b"), "agent\nb\n")
}

func TestTheBaseGoesBackWithAnUndoOrARewind(t *testing.T) {
	t.Parallel()
	m := newMachine(t, mock.Script(mock.Calls(mock.Shell("echo agent > a"))), "HECATE_TASK_APPROVAL_POLICIES=")
	m.shell("echo one > a")
	c := m.beginInCopy(m.serve(), "true")
	start := c.changes()
	m.shell("echo b > b")
	first := test.Must(c.update())
	m.shell("echo user > a")
	second := test.Must(c.update())
	m.hecate("", "tasks", "update", c.run.TaskID, "--keep", "folder").wants(t, 0)
	test.Refused(t, c.undo(first.ID), fault.Conflict, "updated or rewound since")
	test.OK(t, c.undo(second.ID))
	test.Equal(t, "the revision", c.changes().Revision, first.Changes.Revision)

	rewound := test.Must(post[changes.Rewind](c.server, runPath(c.run)+"/rewind", changes.Rewinding{Index: 1}))
	now := c.changes()
	test.Equal(t, "the copy", c.read("a")+c.read("b"), "one\n")
	test.Equal(t, "changed files", len(now.Files)+len(now.Own), 0)
	partly := changes.Undoing{ID: rewound.ID, RewindOptions: changes.RewindOptions{Leave: []string{"b"}}}
	test.Refused(t, test.Err(post[changes.Rewind](c.server, runPath(c.run)+"/rewind/undo", partly)),
		fault.Conflict, "cannot come back in part")
	test.OK(t, c.undo(rewound.ID))
	test.Equal(t, "the revision", c.changes().Revision, first.Changes.Revision)
	test.OK(t, c.undo(first.ID))
	test.Equal(t, "the revision", c.changes().Revision, start.Revision)
	test.Equal(t, "the verdict", c.changes().Check.Passed, true)
}

func TestAnUpdateKeepsWhatTheSetUpCommandMadeAndWaitsForNoRun(t *testing.T) {
	t.Parallel()
	m := newMachine(t, func(r mock.Request) mock.Reply {
		if r.Last() == "Wait." {
			return mock.Calls(mock.Shell("sleep 600"))
		}
		return mock.Script(mock.Calls(mock.Shell("echo agent > a")))(r)
	}, "HECATE_TASK_APPROVAL_POLICIES=")
	m.shell("seq 10 > lock")
	s := m.serve()
	test.Must(
		client.Call[any](t.Context(), s.Client, http.MethodPut, "/folders/settings?folder="+url.QueryEscape(m.folder),
			folder.FolderChoices{SetupCommand: "echo made > made; sed -i 1s/.*/set-up/ lock"}),
	)
	c := m.beginInCopy(s, "")
	test.Equal(t, "the update", test.Must(c.update()).ID, "")
	m.shell("echo 11 >> lock")
	now := test.Must(c.update()).Changes
	test.Equal(t, "changed files", len(now.Files)+len(now.Own), 1)
	test.Has(t, c.read("made")+c.read("lock"), "made\nset-up\n", "11\n")

	m.shell("echo b > b")
	s.reaches(test.Must(post[run.Run](s, runPath(c.run)+"/continue", api.Continuation{Prompt: "Wait."})), run.Running)
	test.Refused(t, test.Err(c.update()), fault.Conflict, "has not ended")
	test.Equal(t, "b", c.read("b"), "")
}

// commit lands on the branch topic, and gives its subjects and what it changes against main.
func (c *copyTask) commit(m *machine) string {
	m.t.Helper()
	test.Must(post[checkpoint.Landing](c.server, runPath(c.run)+"/changes/commit",
		map[string]string{"expected_revision": c.changes().Revision, "branch": "topic"}))
	return m.shell("git merge-base --is-ancestor main topic; git diff --name-only main topic")
}

func TestTheCopysGitFollowsTheUsersBranchAndGoesBackWithAnUndo(t *testing.T) {
	t.Parallel()
	m := newMachine(t, mock.Script(mock.Calls(mock.Shell("sed -i 1s/.*/agent/ a"))), "HECATE_TASK_APPROVAL_POLICIES=")
	m.shell(startRepository + "seq 10 > a; echo x > gone; git add -A; git commit -qm start")
	c := m.beginInCopy(m.serve(), "")
	state := "cd " + c.run.WorkspacePath + "; git log --format=%s; git status --porcelain"
	m.shell("echo 11 >> a; echo b > b; rm gone; git add -A; git commit -qm user; echo mine > untracked")
	done := test.Must(c.update())
	test.Equal(t, "Git in the copy", m.shell(state), "user\nstart\n M a\n?? untracked\n")
	test.OK(t, c.undo(done.ID))
	test.Equal(t, "Git after an undo", m.shell(state), "start\n M a\n")
	test.Must(c.update())
	test.Equal(t, "the branch", c.commit(m), "a\n")
}

func TestTheAgentsCommitsLandOnABranchThatHasMoved(t *testing.T) {
	t.Parallel()
	const work = "sed -i 1s/.*/agent/ a; git -c user.name=a -c user.email=a@example.invalid commit -qam fix"
	for name, moved := range map[string]struct{ script, log string }{
		"on":       {"echo 11 >> a; git commit -qam user", "fix\nuser\nsecond\nstart\n"},
		"amended":  {"git rm -q b; echo c > c; git add c; git commit -q --amend -m amended", "fix\namended\nstart\n"},
		"conflict": {"sed -i 1s/.*/user/ a; git commit -qam user", "fix\nuser\nsecond\nstart\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, mock.Script(mock.Calls(mock.Shell(work))), "HECATE_TASK_APPROVAL_POLICIES=")
			m.shell(
				startRepository + "seq 10 > a; git add a; git commit -qm start; echo b > b; git add b; git commit -qm second",
			)
			c := m.beginInCopy(m.serve(), "")
			m.shell(moved.script)
			if now := test.Must(c.update()).Changes; len(now.Conflicts) > 0 {
				_, err := post[checkpoint.Landing](c.server, runPath(c.run)+"/changes/commit",
					map[string]string{"expected_revision": now.Revision, "branch": "topic"})
				test.Refused(t, err, fault.Conflict, "left conflicts in a")
				m.hecate("", "tasks", "update", c.run.TaskID, "--keep", "agent").wants(t, 0)
			}
			test.Equal(t, "the branch", c.commit(m), "a\n")
			test.Equal(t, "its commits", m.shell("git log --format=%s topic"), moved.log)
			test.Equal(t, "its file", m.shell("git show topic:a"), c.read("a"))

			m.shell("echo 12 >> a; echo d > d; git add -A; git commit -qm later")
			test.Must(c.update())
			test.Equal(t, "the branch, later", c.commit(m), "a\n")
			test.Equal(t, "its file, later", m.shell("git show topic:a"), c.read("a"))
		})
	}
}

func TestAnExternalAgentIsToldOfAnUpdate(t *testing.T) {
	t.Parallel()
	m, dir := newMachine(t, followsPrompt), t.TempDir()
	test.OK(t, os.WriteFile(filepath.Join(dir, "script.json"), []byte(`{"turns": {}}`), 0o600))
	s := m.serve()
	test.Must(post[acp.Agent](s, "/agent-adapters",
		acp.AgentSpec{Name: "Peer", Command: "node", Args: []string{test.PeerScript(), dir}}))
	m.hecate("", "run", "--agent", "Peer", "--isolated", "Go").wants(t, 0)
	id := test.Must(client.Get[[]run.Task](t.Context(), s.Client, "/tasks"))[0].ID
	m.shell("echo b > later.txt")
	m.hecate("", "tasks", "update", id).wants(t, 0, "later.txt")
	m.hecate("", "run", "--continue", id, "Go on").wants(t, 0)
	// A confined agent writes its log in its own home.
	test.Has(t, m.shell("find '"+dir+"' '"+m.data+"' -name log.jsonl -exec cat {} +"), "It changed later.txt.")
}

package cli

import (
	"regexp"
	"testing"

	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

func TestATaskIsLandedAndDeletedAtTheTerminal(t *testing.T) {
	t.Parallel()
	m := newMachine(t, mock.Script(mock.Calls(mock.Shell("echo x > x; echo y > y"))), "HECATE_TASK_APPROVAL_POLICIES=")
	m.shell("git init -q -b main; git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m start; " +
		"touch mine")
	ran := m.hecate("", "run", "--isolated", "--check", "cat mine", "Add two files")
	ran.wants(t, 0, "hecate tasks diff ", "hecate tasks apply ", "hecate tasks commit ")
	id := regexp.MustCompile(`hecate tasks commit (\S+)`).FindStringSubmatch(ran.stderr)[1]

	m.hecate("", "tasks", "delete", id).wants(t, exitFailed, "exist nowhere else", "--discard")
	m.hecate("", "tasks", "commit", id).wants(t, exitFailed, "cat: mine", "--no-check")
	m.hecate("", "tasks", "commit", id, "--no-check", "--path", "x").
		wants(t, 0, "Committed 1 file to hecate/add-two-files")
	test.Equal(
		t,
		"the commit",
		m.shell("git show --format=%s --name-only hecate/add-two-files"),
		"Add two files\n\nx\n",
	)
	m.hecate("", "tasks", "apply", id, "--path", "z").wants(t, exitUsage, "not among the changes")
	m.hecate("", "tasks", "apply", id).wants(t, 0, "Applied 2 files", "hecate tasks delete "+id)
	m.hecate("", "tasks", "delete", id).wants(t, 0, "Deleted")
	test.Equal(t, "y", m.read("y"), "y\n")
}

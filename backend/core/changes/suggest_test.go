package changes

import (
	"strings"
	"testing"

	"hecate/backend/files/git"
	"hecate/backend/testkit/test"
)

func TestSuggestionsFollowTheWorkAndTheRepository(t *testing.T) {
	const plain, typed = "Add a,Fix b,Drop c", "feat: add a,fix(ui): mend b,chore: drop c"
	for _, c := range []struct{ title, subjects, branches, want string }{
		{"please fix the login. It loops.", plain, "main", "hecate/fix-login: Fix the login"},
		{"Fix the login", typed, "main,feature/a,bugfix/b", "bugfix/fix-login: fix: the login"},
		{"Add paging", typed, "main,fix/b", "feat/add-paging: feat: add paging"},
		{"Add paging", "add a,fix b,drop c", "ada/a,ada/b,dependabot/c", "ada/add-paging: add paging"},
		{"README needs a table", "add a,fix b,drop c", "", "hecate/readme-needs-table: README needs a table"},
		{"Tidy up", "", "hecate/tidy-up,hecate/tidy-up-2", "hecate/tidy-up-3: Tidy up"},
		{"Tidy up", "", "hecate", "hecate-tidy-up: Tidy up"},
		{"Why does it loop when…", plain, "", "hecate/why-does-it-loop-when: Update 3 files in src"},
		{"", "", "", "hecate/changes: Update 3 files in src"},
	} {
		s := suggester{title: c.title, habits: git.Habits{
			Subjects: strings.Split(c.subjects, ","), Branches: strings.Split(c.branches, ","),
		}}
		test.Prints(t, c.title, s.branch()+": "+s.singleMessage([]string{"src/a/x", "src/b", "src/c"}), c.want)
	}
}

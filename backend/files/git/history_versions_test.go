package git

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"hecate/backend/testkit/test"
)

func TestEveryVersionIsFoundThoughGitsOutputIsBounded(t *testing.T) {
	dir := t.TempDir()
	test.OK(t, exec.Command("git", "init", "-q", dir).Run())
	var commits strings.Builder
	var want, got []string
	for i := range 30 {
		want = append(want, fmt.Sprint("file", i))
		fmt.Fprintf(&commits, "commit refs/heads/main\ncommitter a <a@example.invalid> 0 +0000\ndata 0\n"+
			"M 644 inline %s\ndata 0\n", want[i])
	}
	load := exec.Command("git", "-C", dir, "fast-import", "--quiet")
	load.Stdin = strings.NewReader(commits.String())
	test.OK(t, load.Run())
	h := test.Must(OpenHistory(t.Context(), dir))
	h.repo.limit = 500 // a dozen commits, or four changes
	test.OK(t, h.EachVersion(t.Context(), test.Must(h.Tips(t.Context())), nil, func(versions []Version, _ string) {
		for _, version := range versions {
			got = append(got, version.Path)
		}
	}))
	test.Equal(t, "the paths", got, want)
}

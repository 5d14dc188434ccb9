package git

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"hecate/backend/testkit/test"
)

func TestTheProcessesOfACommitDoNotGrowWithItsFiles(t *testing.T) {
	dir, bin := repository(t, committed), t.TempDir()
	log := filepath.Join(bin, "log")
	wrapper := fmt.Sprintf("#!/bin/sh\nprintf x >> %s\nexec %s \"$@\"\n", log, test.Must(exec.LookPath("git")))
	test.OK(t, os.WriteFile(filepath.Join(bin, "git"), []byte(wrapper), 0o700))
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	processes := func(count int) int {
		test.OK(t, os.WriteFile(log, nil, 0o600))
		work := Work{After: WorkFiles{}, Message: func([]string) string { return "Add" }}
		for i := range count {
			work.After[fmt.Sprint("many/", i)] = WorkFile{Mode: ModeFile, Open: func() (io.Reader, error) {
				return strings.NewReader(fmt.Sprint(i)), nil
			}}
		}
		draft := test.Must(NewDraft(t.Context(), dir, Base(t.Context(), dir, dir), fmt.Sprint("with-", count), nil))
		defer draft.Close()
		test.Must(draft.Build(t.Context(), work))
		test.Must(draft.Publish(t.Context()))
		return len(test.Must(os.ReadFile(log)))
	}
	test.Equal(t, "processes", processes(2000), processes(1))
	sh(t, dir, "test $(git ls-tree -r with-2000 many | wc -l) = 2000; git fsck")
}

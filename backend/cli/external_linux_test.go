package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"hecate/backend/api/client"
	"hecate/backend/core/run"
	"hecate/backend/testkit/test"
)

func TestAnExternalAgentsTurnOutlastsAFullDisk(t *testing.T) {
	t.Parallel()
	m, dir := newMachine(t, followsPrompt), t.TempDir()
	s := m.serve()
	begun, full := filepath.Join(m.folder, "begun"), filepath.Join(dir, "full")
	_, r := s.askPeer(dir, fmt.Sprintf(`{"turns": {"Go": [
		{"write": [%q, ""]}, {"until": %q}, {"say": "Said with no room."}]}}`, begun, full), m.folder)
	eventually(t, func() bool { return test.Err(os.Stat(begun)) == nil })

	var room unix.Rlimit
	test.OK(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &room))
	test.OK(t, unix.Prlimit(s.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1, Max: room.Max}, nil))
	test.OK(t, os.WriteFile(full, nil, 0o600))
	eventually(t, func() bool {
		return test.Must(client.Get[struct{ Problem any }](t.Context(), s.Client, "/system/storage")).Problem != nil
	})
	test.OK(t, unix.Prlimit(s.cmd.Process.Pid, unix.RLIMIT_FSIZE, &room, nil))

	s.reaches(r, run.Completed)
	events := test.Must(client.Get[any](t.Context(), s.Client, runPath(r)+"/events"))
	test.Has(t, fmt.Sprint(events), "Said with no room.")
}

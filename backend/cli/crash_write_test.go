//go:build crash

package cli

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hecate/backend/api/client"
	"hecate/backend/core/changes"
	"hecate/backend/core/run"
	"hecate/backend/files/checkpoint"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

const (
	writeKills  = 30 // for each of apply, rewind and update
	sweptFiles  = 200
	sweep       = "sed -i s/old/new/ *.txt; rm 1.txt; mkdir 1.txt; echo new > 1.txt/inner"
	stagingName = ".hecate-staging"
)

func (m *machine) resetFolder() {
	for _, entry := range test.Must(os.ReadDir(m.folder)) {
		test.OK(m.t, os.RemoveAll(filepath.Join(m.folder, entry.Name())))
	}
	for i := range sweptFiles {
		test.OK(m.t, os.WriteFile(filepath.Join(m.folder, fmt.Sprint(i, ".txt")), fmt.Append(nil, "old ", i), 0o600))
	}
}

// contents maps every entry of the folder to its text.
func (m *machine) contents() map[string]string {
	contents := map[string]string{}
	test.OK(m.t, filepath.WalkDir(m.folder, func(name string, _ os.DirEntry, err error) error {
		text, _ := os.ReadFile(name) // a folder has none
		contents[strings.TrimPrefix(name, m.folder)] = string(text)
		return err
	}))
	return contents
}

// killDuring kills the server a random time after a request has begun to stage its files or, every other time, to move them.
func (m *machine) killDuring(s *server, random *rand.Rand, request func()) *server {
	var user sync.WaitGroup
	user.Go(request)
	first, moving := m.read("0.txt"), random.IntN(2) == 0
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline) && m.read("0.txt") == first; {
		if _, err := os.Lstat(filepath.Join(m.folder, stagingName)); err == nil && !moving {
			time.Sleep(time.Duration(random.IntN(100_000)) * time.Microsecond)
			break
		}
		time.Sleep(100 * time.Microsecond)
	}
	time.Sleep(time.Duration(random.IntN(60_000)) * time.Microsecond)
	s.kill()
	user.Wait()
	return m.serve()
}

func crashMachine(t *testing.T, mode string) (*machine, *server, string) {
	m := newMachine(t, mock.Script(mock.Calls(mock.Shell(sweep))), "HECATE_TASK_APPROVAL_POLICIES=git_exec")
	m.buildBinary()
	m.resetFolder()
	s, spec := m.serve(), m.inPlace()
	spec.WorkspaceMode = mode
	r := s.reaches(s.begin(spec), run.Completed)
	return m, s, client.TaskPath(r.TaskID) + "/runs/" + r.ID
}

type timeline struct {
	Items []struct {
		Text  string         `json:"text"`
		Files *run.StepFiles `json:"changed_files"`
	} `json:"items"`
}

// readTimeline counts the interruptions that the user was told of, and lists the rewinds and updates that stand.
func readTimeline(t *testing.T, s *server, path string) (told int, rewinds []string) {
	for _, item := range test.Must(client.Get[timeline](t.Context(), s.Client, path+"/timeline")).Items {
		if strings.Contains(item.Text, "has taken that back") {
			told++
		}
		if item.Files != nil && (item.Files.Cause == run.ByRewind || item.Files.Cause == run.ByUpdate) &&
			!item.Files.Undone {
			rewinds = append(rewinds, item.Files.ID)
		}
	}
	return told, rewinds
}

func TestCrashesLeaveAnApplyWholeOrUndone(t *testing.T) {
	m, s, path := crashMachine(t, run.Persistent)
	changes := func() checkpoint.Changes {
		return test.Must(client.Get[checkpoint.Changes](t.Context(), s.Client, path+"/changes"))
	}
	before, chosen := m.contents(), checkpoint.Selection{Revision: changes().Revision}
	test.Must(post[checkpoint.Changes](s, path+"/changes/apply", chosen))
	after, random, finished := m.contents(), rand.New(rand.NewPCG(3, 4)), 0
	for i := range writeKills {
		m.resetFolder()
		dying := s
		s = m.killDuring(s, random, func() { _, _ = post[checkpoint.Changes](dying, path+"/changes/apply", chosen) })
		want, now := before, changes()
		if len(now.Landings) > finished+1 {
			want = after
			finished++
		}
		told, _ := readTimeline(t, s, path)
		if got := m.contents(); !maps.Equal(got, want) || told+finished != i+1 {
			t.Fatalf("kill %d: %d finished, %d reported; the folder holds %q", i, finished, told,
				slices.Sorted(maps.Values(got)))
		}
	}
	t.Logf("%d of %d applies had finished", finished, writeKills)
}

func TestCrashesInARewindLoseNoEdit(t *testing.T) {
	m, s, path := crashMachine(t, run.InPlace)
	test.OK(t, os.WriteFile(filepath.Join(m.folder, "0.txt"), []byte("my afternoon's work"), 0o600))
	before, random, finished := m.contents(), rand.New(rand.NewPCG(5, 6)), 0
	overwrite := changes.Rewinding{Index: 1, RewindOptions: changes.RewindOptions{OnConflict: checkpoint.Overwrite}}
	for i := range writeKills {
		dying := s
		s = m.killDuring(s, random, func() { _, _ = post[changes.Rewind](dying, path+"/rewind", overwrite) })
		told, rewinds := readTimeline(t, s, path)
		for _, id := range rewinds {
			test.Must(post[changes.Rewind](s, path+"/rewind/undo", changes.Undoing{ID: id}))
			finished++
		}
		if got := m.contents(); !maps.Equal(got, before) || told+finished != i+1 {
			t.Fatalf("kill %d: %d finished, %d reported; the folder holds %q", i, finished, told,
				slices.Sorted(maps.Values(got)))
		}
	}
	t.Logf("%d of %d rewinds had finished", finished, writeKills)
}

func TestCrashesLeaveAnUpdateWholeOrUndone(t *testing.T) {
	m := newMachine(
		t,
		mock.Script(mock.Calls(mock.Shell("echo agent > 2.txt"))),
		"HECATE_TASK_APPROVAL_POLICIES=git_exec",
	)
	m.buildBinary()
	m.resetFolder()
	c := m.beginInCopy(m.serve(), "")
	m.shell(sweep)
	inCopy := *m
	inCopy.folder = c.run.WorkspacePath
	before, start := inCopy.contents(), c.changes().Revision
	first := test.Must(c.update())
	after, random, finished := inCopy.contents(), rand.New(rand.NewPCG(7, 8)), 0
	test.OK(t, c.undo(first.ID))
	for i := range writeKills {
		dying, path := c.server, runPath(c.run)
		c.server = inCopy.killDuring(dying, random, func() {
			_, _ = post[changes.FolderUpdate](dying, path+"/changes/update", changes.Updating{Revision: start})
		})
		told, standing := readTimeline(t, c.server, path)
		want, revision := before, start
		if len(standing) > 0 {
			want, revision = after, first.Changes.Revision
			finished++
		}
		if !maps.Equal(inCopy.contents(), want) || c.changes().Revision != revision || told+finished != i+1 {
			t.Fatalf("kill %d: %d finished, %d reported; the copy holds %q", i, finished, told, inCopy.contents())
		}
		for _, id := range standing {
			test.OK(t, c.undo(id))
		}
	}
	t.Logf("%d of %d updates had finished", finished, writeKills)
}

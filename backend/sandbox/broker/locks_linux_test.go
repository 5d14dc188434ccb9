package broker

import (
	"os/exec"
	"path/filepath"
	"testing"

	"hecate/backend/testkit/test"

	"golang.org/x/sys/unix"
)

// `git stash -u` has a child write the untracked files to an index of their own. It takes a missing index for an
// empty one, and deletes the files all the same.
func TestALockGoesWithItsProcessButNotTheFileThatItBecame(t *testing.T) {
	g := test.Must(openGitDir(t.Context(), Config{
		GitDir: t.TempDir(), Checkout: ".", Journal: filepath.Join(t.TempDir(), "journal"), FirstLock: func() {},
		Before: func(Write) error { return nil }, Protected: func(Write) bool { return false },
	}, listener(-1)))
	defer func() { test.OK(t, g.close()) }()
	child := exec.Command("cat")
	input := test.Must(child.StdinPipe())
	test.OK(t, child.Start())
	const index = "index.stash.7"
	g.mu.Lock()
	for _, lock := range []string{"index.lock", index + ".lock"} {
		test.Must(g.createOwned(lock, unix.O_RDWR, 0o600, child.Process.Pid)).Close()
	}
	err := g.change(call{op: opRename, from: g.absolute(index + ".lock"), path: g.absolute(index)}, false)
	g.mu.Unlock()
	input.Close()
	test.OK(t, child.Wait())
	test.OK(t, err)

	g.removeStaleLocks()
	test.Equal(t, "the lock is left", g.exists("index.lock"), false)
	test.Equal(t, "the index is left", g.exists(index), true)
}

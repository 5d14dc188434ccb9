package secretfile

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"hecate/backend/testkit/test"
)

type tree struct {
	testing.TB
	root  string
	found []string
	*Index
}

func newTree(t testing.TB, folders, filesInEach int) *tree {
	tr := &tree{TB: t, root: test.Must(filepath.EvalSymlinks(t.TempDir()))}
	for i := range folders * filesInEach {
		folder := i / filesInEach
		tr.write(fmt.Sprintf("p%d/m%d/f%d.go", folder/100, folder%100, i), "")
	}
	tr.reopen()
	return tr
}

func (tr *tree) reopen() {
	tr.Index = New(tr.root, []string{filepath.Join(tr.root, "data")}, func(_, value string) {
		tr.found = append(tr.found, value)
	})
}

func (tr *tree) write(at, text string) {
	path := filepath.Join(tr.root, at)
	test.OK(tr, os.MkdirAll(filepath.Dir(path), 0o700))
	test.OK(tr, os.WriteFile(path, []byte(text), 0o600))
}

func (tr *tree) git(words ...string) {
	tr.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=a", "-c", "user.email=a@example.invalid"}, words...)...)
	cmd.Dir = tr.root
	test.OK(tr, cmd.Run())
}

func (tr *tree) commit() {
	tr.git("add", ".")
	tr.git("commit", "-qm", "Save")
}

// age makes everything old enough for its time to be trusted.
func (tr *tree) age() {
	old := time.Now().Add(-time.Hour)
	test.OK(tr, filepath.WalkDir(tr.root, func(path string, _ fs.DirEntry, _ error) error {
		return os.Chtimes(path, old, old)
	}))
}

func (tr *tree) wantNew(values ...string) {
	tr.Helper()
	tr.Refresh()
	slices.Sort(tr.found)
	test.Equal(tr, "new secrets", slices.Compact(tr.found), values)
	tr.found = nil
}

func TestOnlyTheUsersOwnSecretFilesAreRead(t *testing.T) {
	tr := newTree(t, 0, 0)
	tr.write(".env", "\ufeffA_KEY=decoy-1\r\n")
	tr.write("apps/web/.env.local", "\xff\xfeK\x00E\x00Y\x00=\x00d\x00e\x00c\x00o\x00y\x00-\x002\x00")
	for _, at := range []string{".env.example", "main.go", "node_modules/a/.env", "data/.env", ".git/credentials"} {
		tr.write(at, "KEY=other-1")
	}
	outside := newTree(t, 0, 0)
	outside.write("key", "KEY=other-2")
	test.OK(t, os.Symlink(filepath.Join(outside.root, "key"), filepath.Join(tr.root, ".env.linked")))
	tr.wantNew("decoy-1", "decoy-2")
	tr.write(".env", "\ufeffA_KEY=decoy-3\r\n")
	tr.write("new/deep/.npmrc", "_auth=decoy-4")
	tr.wantNew("decoy-3", "decoy-4")
}

func TestWhatGitHoldsOfASecretFileIsReadToo(t *testing.T) {
	tr := newTree(t, 0, 0)
	git, commit := tr.git, tr.commit
	git("init", "-q")
	tr.write(".env", "KEY=committed-1\n")
	tr.write("a b/.env", "KEY=deleted-1\n")
	tr.write("main.go", "KEY=other-1\n")
	commit()
	tr.write(".env", "KEY=staged-1\n")
	git("add", ".")
	git("rm", "-q", "a b/.env")
	tr.write(".env", "KEY=working-1\n")
	tr.wantNew("committed-1", "deleted-1", "staged-1", "working-1")

	tr.write(".env", "KEY=committed-2\n")
	commit()
	tr.write(".env", "KEY=working-2\n")
	tr.wantNew("committed-2", "working-2")
}

func TestALargeTreeIsSweptOnlyNowAndThen(t *testing.T) {
	tr := newTree(t, 2*fewFolders, 1)
	tr.write("p0/m1/.env", "KEY=decoy-1")
	tr.age()
	tr.wantNew("decoy-1")

	tr.swept = time.Now().Add(time.Hour)
	tr.Track(filepath.Join(tr.root, "p0/m2/.env"))
	tr.write("p0/m1/.env", "KEY=known-1")
	tr.write("p0/m2/.env", "KEY=tracked-1")
	tr.write(".env", "KEY=at-top-1")
	tr.write("p0/m3/.env", "KEY=unannounced-1")
	tr.wantNew("at-top-1", "known-1", "tracked-1")
	tr.Invalidate()
	tr.wantNew("unannounced-1")

	tr.write("p0/m4/.env", "KEY=unannounced-2")
	tr.swept = time.Now().Add(-time.Minute)
	tr.wantNew("unannounced-2")
}

func BenchmarkATreeOf150000Files(b *testing.B) {
	tr := newTree(b, 15_000, 10)
	for i := range 20 {
		tr.write(fmt.Sprintf("p%d/.env", i), fmt.Sprintf("PORT=3000\nKEY=decoy-%d\n", i))
	}
	tr.age()
	b.Run("first walk", func(b *testing.B) {
		for b.Loop() {
			tr.reopen()
			tr.Refresh()
		}
	})
	b.Run("sweep", func(b *testing.B) {
		tr.Refresh()
		for b.Loop() {
			tr.Invalidate()
			tr.Refresh()
		}
	})
	b.Run("step", func(b *testing.B) {
		tr.Refresh()
		for b.Loop() {
			tr.Refresh()
		}
	})
	b.Run("reported write", func(b *testing.B) {
		path := filepath.Join(tr.root, "p1/m1/f1.go")
		for b.Loop() {
			tr.Track(path)
		}
	})
}

package secretfile

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"hecate/backend/files/git"
	"hecate/backend/testkit/test"
)

func (tr *tree) history(cache string, roots ...string) *History {
	scans := NewScans(cache)
	tr.Cleanup(scans.Close)
	return scans.History(roots, func(_, value string) { tr.found = append(tr.found, value) })
}

func (tr *tree) wantInHistory(h *History, values ...string) {
	tr.Helper()
	<-h.Start()
	slices.Sort(tr.found)
	test.Equal(tr, "secrets in commits", slices.Compact(tr.found), values)
	tr.found = nil
}

func (tr *tree) commitKey(value string) {
	tr.write(".env", "KEY="+value+"\n")
	tr.commit()
}

func TestEveryCommitIsReadOnce(t *testing.T) {
	tr, cache := newTree(t, 0, 0), t.TempDir()
	tr.git("init", "-q", "-b", "main")
	tr.write("main.go", "KEY=other-1\n")
	tr.commitKey("changed-1")
	tr.git("switch", "-qc", "side")
	tr.commitKey("branch-1")
	tr.git("switch", "-q", "main")
	tr.commitKey("amended-1")
	tr.git("rm", "-q", ".env")
	tr.git("commit", "-q", "--amend", "-m", "Remove")
	for _, value := range []string{"stashed-1", "stashed-2"} {
		tr.write("a b/.env", "KEY="+value+"\n")
		tr.git("stash", "-qu")
	}
	h := tr.history(cache, tr.root)
	tr.wantInHistory(h, "amended-1", "branch-1", "changed-1", "stashed-1", "stashed-2")
	tr.wantInHistory(h)

	tr.git("merge", "-q", "--no-commit", "-s", "ours", "side")
	tr.commitKey("merged-1")
	tr.wantInHistory(h, "merged-1")

	saved := string(test.Must(os.ReadFile(h.cache)))
	test.Equal(t, "the cache holds a value", strings.Contains(saved, "merged-1"), false)
	all := []string{"amended-1", "branch-1", "changed-1", "merged-1", "stashed-1", "stashed-2"}
	tr.wantInHistory(tr.history(cache, tr.root), all...)

	// A cache that says the commits hold nothing is believed, which shows that they are not read again.
	test.OK(t, scanned{Tips: loadScanned(h.cache).Tips}.save(h.cache))
	tr.wantInHistory(tr.history(cache, tr.root))
	test.OK(t, os.WriteFile(h.cache, []byte(saved[:len(saved)/2]), 0o600))
	tr.wantInHistory(tr.history(cache, tr.root), all...)
}

func TestCommitsThatAShallowCloneGainsAreRead(t *testing.T) {
	origin, tr := newTree(t, 0, 0), newTree(t, 0, 0)
	origin.git("init", "-q")
	origin.commitKey("older-1")
	origin.commitKey("newer-1")
	tr.git("clone", "-q", "--depth=1", "file://"+filepath.ToSlash(origin.root), ".")
	h := tr.history(t.TempDir(), tr.root)
	tr.wantInHistory(h, "newer-1")
	tr.git("fetch", "-q", "--unshallow")
	tr.wantInHistory(h, "older-1")
}

// historyOfAll is history with the repositories that the tree holds. Its folder "data" is hidden.
func (tr *tree) historyOfAll() *History {
	h := tr.history(tr.TempDir(), tr.root)
	h.Folders = NewFolders([]string{filepath.Join(tr.root, "data")}, func(_, _ string) {})
	h.Folders.Include(tr.root)
	h.Folders.Refresh()
	return h
}

// wantUnchanged scans the tree with times that can be trusted.
func (tr *tree) wantUnchanged(h *History, values ...string) {
	tr.Helper()
	tr.age()
	tr.wantInHistory(h, values...)
	test.Equal(tr, "changed since the scan", h.Changed(), false)
}

func newOrigin(t *testing.T, value string) *tree {
	origin := newTree(t, 0, 0)
	origin.git("init", "-qb", "main")
	origin.commitKey(value)
	return origin
}

func TestAHistoryCountsAsChangedUntilItIsScanned(t *testing.T) {
	tr := newTree(t, 0, 0)
	h := tr.historyOfAll()
	test.Equal(t, "before the first scan", h.Changed(), true)
	tr.wantInHistory(h)
	tr.git("init", "-q")
	h.Folders.Refresh()
	for _, value := range []string{"first-1", "second-1"} {
		tr.commitKey(value)
		test.Equal(t, "after a commit", h.Changed(), true)
		tr.wantUnchanged(h, value)
	}
}

func TestAChangeToARefInAnyFolderIsNoticed(t *testing.T) {
	origin, tr := newOrigin(t, "first-1"), newTree(t, 0, 0)
	bare := filepath.Join(tr.root, "b.git")
	tr.git("init", "-q", "--bare", bare)
	origin.git("push", "-q", bare, "main:a/b")
	h := tr.historyOfAll()
	tr.wantUnchanged(h, "first-1")

	origin.commitKey("pushed-1")
	origin.git("push", "-q", bare, "main:a/b")
	test.Equal(t, "after a push", h.Changed(), true)
	tr.wantUnchanged(h, "pushed-1")

	origin.commitKey("moved-1")
	origin.git("push", "-q", bare, "main:a/c")
	tr.git("-C", bare, "update-ref", "-d", "refs/heads/a/c")
	tr.wantUnchanged(h)
	commit := test.Must(os.ReadFile(filepath.Join(origin.root, ".git/refs/heads/main")))
	tr.git("-C", bare, "update-ref", "refs/heads/a/b", strings.TrimSpace(string(commit)))
	test.Equal(t, "after a ref alone has moved", h.Changed(), true)
	tr.wantUnchanged(h, "moved-1")
}

func TestManyFoldersOfRefsAreSweptOnlyWhenDueOrWrittenTo(t *testing.T) {
	tr := newOrigin(t, "first-1")
	for i := range 2 * fewFolders {
		test.OK(t, os.MkdirAll(filepath.Join(tr.root, ".git/refs/pull", strconv.Itoa(i)), 0o700))
	}
	h := tr.historyOfAll()
	tr.wantUnchanged(h, "first-1")
	const ref = ".git/refs/pull/9/head"
	for _, notice := range []func(){
		func() { h.Track(filepath.Join(tr.root, ref)) },
		h.Invalidate,
		func() { time.Sleep(time.Second) },
	} {
		tr.git("update-ref", "refs/pull/9/head", "HEAD")
		tr.wantUnchanged(h)
		test.OK(t, os.Remove(filepath.Join(tr.root, ref)))
		synctest.Test(t, func(t *testing.T) {
			h.surveyed.Load().repos[0].swept.Store(&sweep{time.Now(), h.refWrites.Load()}) // by this clock
			h.Track(filepath.Join(tr.root, "main.go"))
			test.Equal(t, "before a sweep", h.Changed(), false)
			notice()
			test.Equal(t, "after it", h.Changed(), true)
		})
	}
}

func TestAWholeSecondIsNotTrustedUntilItIsOver(t *testing.T) {
	tr := newOrigin(t, "first-1")
	repo := test.Must(git.OpenHistory(t.Context(), tr.root))
	synctest.Test(t, func(t *testing.T) {
		second := time.Now().Truncate(time.Second)
		test.OK(t, os.Chtimes(repo.GitDir(), second, second))
		time.Sleep(time.Second)
		early := newWatch(repo, 0)
		time.Sleep(coarseTick)
		test.Equal(t, "scanned while a commit could keep the time", early.hasChanged(0), true)
		test.Equal(t, "scanned later", newWatch(repo, 0).hasChanged(0), false)
	})
}

func TestCommitsFetchedToNoRefAreRead(t *testing.T) {
	origin, tr := newOrigin(t, "first-1"), newTree(t, 0, 0)
	origin.git("switch", "-qc", "side")
	origin.commitKey("second-1")
	tr.git("init", "-q")
	tr.git("fetch", "-q", origin.root, "main", "side")
	tr.wantInHistory(tr.history(t.TempDir(), tr.root), "first-1", "second-1")
}

func TestAScanThatIsCutShortGoesOnWhereItStopped(t *testing.T) {
	tr, cache := newOrigin(t, "first-1"), t.TempDir()
	// More commits than Git is asked for at a time.
	const commit = "commit refs/heads/main\ncommitter a <a@example.invalid> 0 +0000\ndata 0\n"
	load := exec.Command("git", "-C", tr.root, "fast-import", "--quiet")
	load.Stdin = strings.NewReader(commit + "from refs/heads/main^0\n" + strings.Repeat(commit, 2100))
	test.OK(t, load.Run())
	tr.write("last", "")
	tr.commitKey("last-1")
	id := strings.TrimSpace(string(test.Must(exec.Command("git", "-C", tr.root, "rev-parse", "@^{tree}").Output())))
	lastTree := filepath.Join(tr.root, ".git/objects", id[:2], id[2:])
	test.OK(t, os.Rename(lastTree, lastTree+".away"))
	h := tr.history(cache, tr.root)
	tr.wantInHistory(h, "first-1")

	test.OK(t, os.Rename(lastTree+".away", lastTree))
	test.OK(t, scanned{Tips: loadScanned(h.cache).Tips}.save(h.cache)) // so that what is read again would show
	tr.wantInHistory(tr.history(cache, tr.root), "last-1")
}

func TestABareRepositoryIsReadWithTheObjectsThatItBorrows(t *testing.T) {
	origin, tr := newOrigin(t, "borrowed-1"), newTree(t, 0, 0)
	tr.git("clone", "-q", "--bare", origin.root, "pool é.git")
	tr.git("clone", "-q", "--bare", "--shared", "pool é.git", "shared.git")
	tr.git("-C", "pool é.git", "update-ref", "-d", "refs/heads/main")
	origin.commitKey("its-own-1")
	origin.git("push", "-q", filepath.Join(tr.root, "shared.git"), "main")
	tr.wantInHistory(tr.historyOfAll(), "borrowed-1", "its-own-1")
}

func TestARepositoryWithNoWorkingTreeLeadsToNoHiddenFolder(t *testing.T) {
	origin, tr := newOrigin(t, "hidden-1"), newTree(t, 0, 0)
	tr.git("init", "-q")
	tr.git("clone", "-q", "--bare", origin.root, "data/b.git")
	tr.git("clone", "-q", "--bare", "--shared", "data/b.git", "shared.git")
	tr.git("clone", "-q", "--bare", "--shared", "shared.git", "indirect.git")
	tr.git("clone", "-q", "--bare", "--shared", origin.root, "outside.git")
	if err := os.Symlink("../data", filepath.Join(tr.root, ".git", "modules")); err != nil {
		t.Skip(err)
	}
	other := newOrigin(t, "its-own-1")
	other.git("push", "-q", filepath.Join(tr.root, "outside.git"), "main:other")
	tr.wantInHistory(tr.historyOfAll(), "its-own-1")
}

// BenchmarkHistory scans the repository that HECATE_BENCH_REPOSITORY names, or this one.
func BenchmarkHistory(b *testing.B) {
	tr, cache := newTree(b, 0, 0), b.TempDir()
	root := test.Must(filepath.Abs(os.Getenv("HECATE_BENCH_REPOSITORY")))
	b.Run("first scan", func(b *testing.B) {
		for b.Loop() {
			<-tr.history(b.TempDir(), root).Start()
		}
	})
	h := tr.history(cache, root)
	<-h.Start()
	b.Run("after a restart", func(b *testing.B) {
		for b.Loop() {
			<-tr.history(cache, root).Start()
		}
	})
	b.Run("noticing no change", func(b *testing.B) {
		for b.Loop() {
			h.Changed()
		}
	})
	b.Run("nothing new", func(b *testing.B) {
		for b.Loop() {
			<-h.Start()
		}
	})
}

package secretfile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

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

func TestAHistoryCountsAsChangedUntilItIsScanned(t *testing.T) {
	tr := newTree(t, 0, 0)
	h := tr.history(t.TempDir(), tr.root)
	h.Others = func() []string { return tr.repos }
	test.Equal(t, "before the first scan", h.Changed(), true)
	tr.wantInHistory(h)
	tr.git("init", "-q")
	tr.Refresh()
	for _, value := range []string{"first-1", "second-1"} {
		tr.commitKey(value)
		test.Equal(t, "after a commit", h.Changed(), true)
		tr.wantInHistory(h, value)
		test.Equal(t, "right after its scan", h.Changed(), false)
	}
}

func TestARepositoryWithNoWorkingTreeLeadsToNoHiddenFolder(t *testing.T) {
	origin, tr := newTree(t, 0, 0), newTree(t, 0, 0)
	origin.git("init", "-q")
	origin.commitKey("hidden-1")
	tr.git("init", "-q")
	tr.git("clone", "-q", "--bare", origin.root, "data/b.git")
	tr.git("clone", "-q", "--bare", "--shared", "data/b.git", "shared.git")
	if err := os.Symlink("../data", filepath.Join(tr.root, ".git", "modules")); err != nil {
		t.Skip(err)
	}
	tr.Refresh()
	h := tr.history(t.TempDir(), tr.root)
	h.Others = func() []string { return tr.repos }
	tr.wantInHistory(h)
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

package git

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hecate/backend/platform/fault"
)

// ErrNoBranch means that a repository has no branch of the name asked for.
var ErrNoBranch = errors.New("no such branch")

var unreadableObject = regexp.MustCompile(`unable to read|invalid object|failed to unpack|bad tree`)

// CloneTarget is a working tree, in a workspace that is being made, that is to get a repository.
type CloneTarget struct {
	Root *os.Root
	Dir  string // "." or the path of a submodule
	// HardLinks allows hard links to objects. It is for a workspace whose commands
	// will run in a sandbox that lets no object be changed.
	HardLinks bool
	// Exclude lists more paths for the clone to ignore.
	Exclude []string
}

// gitDir puts a submodule's data under modules, which the sandbox keeps
// read-only. The names are flat, so no repository can nest one in another.
func (c CloneTarget) gitDir() string {
	if c.Dir == "." {
		return ".git"
	}
	return fmt.Sprintf(".git/modules/%.8x", sha256.Sum256([]byte(c.Dir)))
}

func (c CloneTarget) git() command {
	tree := filepath.Join(c.Root.Name(), c.Dir)
	return command{
		dir: tree,
		env: []string{"GIT_DIR=" + filepath.Join(c.Root.Name(), c.gitDir()), "GIT_WORK_TREE=" + tree},
	}
}

// pathToTop gives the relative path from a folder of the workspace to its top.
func pathToTop(dir string) string { return strings.Repeat("../", strings.Count(dir, "/")+1) }

// Switch moves the snapshot to the last commit of a local branch, or of one that so far exists only on origin. It
// drops what was staged.
func (s *Snapshot) Switch(ctx context.Context, branch string) error {
	ref := "refs/heads/" + branch
	normalized, err := s.isolated.line(ctx, "check-ref-format", "--normalize", ref)
	if err != nil {
		return err
	}
	if normalized != ref {
		return ErrNoBranch
	}
	for _, name := range []string{ref, "refs/remotes/origin/" + branch} {
		id, err := s.source.verify(ctx, name)
		if err != nil {
			return err
		}
		if id != "" {
			return s.ResetTo(ctx, branch, id)
		}
	}
	return ErrNoBranch
}

// ResetTo makes the snapshot that of a clean checkout of a commit.
func (s *Snapshot) ResetTo(ctx context.Context, branch, commit string) (err error) {
	s.Branch, s.Head, s.Operation = branch, commit, ""
	for _, name := range []string{"index", "refs"} {
		if err := os.RemoveAll(filepath.Join(s.tempDir, name)); err != nil {
			return err
		}
	}
	if err := s.initGitDir(s.tempDir, branch, commit); err != nil {
		return err
	}
	if _, err := s.isolated.run(ctx, "read-tree", commit); err != nil {
		return s.explainMissingObjects(err)
	}
	s.Tracked, err = s.listFiles(ctx, "--cached")
	return err
}

// Clone gives a target the snapshot's history, HEAD, index and operation in progress. The clone does not depend on
// the source. A subfolder's paths do not fit its history, so it gets a single commit. Checkout or RefreshIndex
// must follow, and then CopyHooksAndSettings. Git needs paths, so the files are drafted in a temporary folder and
// then copied in through the target's root.
func (s *Snapshot) Clone(ctx context.Context, target CloneTarget) error {
	draft, err := os.MkdirTemp("", "hecate-clone-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if err := target.Root.MkdirAll(target.gitDir(), 0o777); err != nil {
		return err
	}
	gitDir, err := target.Root.OpenRoot(target.gitDir())
	if err != nil {
		return err
	}
	defer gitDir.Close()
	if s.Subfolder() {
		err = s.draftSubfolder(ctx, draft)
	} else {
		err = s.draftWhole(ctx, draft, gitDir, target.HardLinks)
	}
	if err != nil {
		return err
	}
	if err := s.copyLFSObjects(ctx, gitDir); err != nil {
		return err
	}
	if err := s.draftConfig(draft, target); err != nil {
		return err
	}
	return install(ctx, draft, gitDir)
}

// draftConfig writes a clone's settings and excludes, and links a submodule's working tree to its Git directory.
func (s *Snapshot) draftConfig(draft string, target CloneTarget) error {
	config := s.config + "[submodule]\n\tactive = .\n"
	if target.Dir != "." {
		config += "[core]\n\tworktree = " + quoteAlternate(pathToTop(target.gitDir())+target.Dir) + "\n"
		gitFile := "gitdir: " + pathToTop(target.Dir) + target.gitDir() + "\n"
		if err := target.Root.WriteFile(path.Join(target.Dir, ".git"), []byte(gitFile), 0o666); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(draft, "config"), []byte(config), 0o666); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(draft, "info", "exclude"), s.excludes(target), 0o666)
}

// Checkout writes a clone's working files from its index.
func (s *Snapshot) Checkout(ctx context.Context, target CloneTarget) error {
	// Unlike checkout-index, this keeps to the patterns of a sparse checkout.
	if _, err := target.git().run(ctx, "read-tree", "--empty"); err != nil {
		return err
	}
	head, err := target.git().verify(ctx, "HEAD")
	if err != nil || head == "" {
		return err
	}
	if _, err = target.git().run(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", head); err != nil {
		return s.explainMissingObjects(err)
	}
	tree, err := target.Root.OpenRoot(target.Dir)
	if err != nil {
		return err
	}
	defer tree.Close()
	return s.fillLFSFiles(ctx, tree, target.git())
}

func (s *Snapshot) explainMissingObjects(err error) error {
	if !s.Partial() || !unreadableObject.MatchString(err.Error()) {
		return err
	}
	return fault.New(fault.Workspace,
		"This partial clone has not fetched all the files of %q, and Hecate fetches nothing.", s.Branch).
		Try("Check that branch out once, which fetches them, then try again.")
}

// RefreshIndex updates a clone's index for working files that were copied from the snapshot's folder. They have new
// inodes, so every status would otherwise hash them all.
func (s *Snapshot) RefreshIndex(ctx context.Context, target CloneTarget) error {
	if done, err := s.updateIndexStamps(target); done || err != nil {
		return err
	}
	_, err := target.git().line(ctx, "update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
	return err
}

func (s *Snapshot) draftWhole(ctx context.Context, draft string, gitDir *os.Root, hardLinks bool) error {
	// Refs are read first: objects are only ever added ahead of the refs that need them.
	refs, err := s.source.run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags",
		"refs/remotes")
	if err != nil {
		return err
	}
	if err := s.initGitDir(draft, s.Branch, s.Head); err != nil {
		return err
	}
	if err := copyIndex(s.tempDir, draft); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(draft, "packed-refs"), []byte(refs), 0o666); err != nil {
		return err
	}
	if err := copyFiles(s.tempDir, draft, "info/attributes", sparsePatterns, "shallow"); err != nil {
		return err
	}
	tips, err := s.draftOperation(ctx, draft)
	if err != nil {
		return err
	}
	// Copying the files is far quicker than packing, but loses a race with `git gc`.
	if !s.hasAlternates() {
		if err := s.copyObjects(ctx, gitDir, hardLinks); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := gitDir.RemoveAll("objects"); err != nil {
			return err
		}
	}
	tips = append(tips, strings.Fields(s.Head)...)
	for ref := range strings.Lines(refs) {
		id, _, _ := strings.Cut(ref, " ")
		tips = append(tips, id)
	}
	return s.pack(ctx, draft, tips, "--indexed-objects")
}

// pack writes everything that the tips lead to into gitDir. The source is only
// an alternate here, or Git would build the pack among the source's objects.
func (s *Snapshot) pack(ctx context.Context, gitDir string, tips []string, options ...string) error {
	packer := command{dir: s.top, env: []string{
		"GIT_DIR=" + s.tempDir, "GIT_OBJECT_DIRECTORY=" + filepath.Join(gitDir, "objects"),
		"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + quoteAlternate(filepath.Join(s.commonDir, "objects")),
	}}
	for _, tip := range tips {
		packer.stdin = append(packer.stdin, tip+"\n"...)
	}
	args := append([]string{"pack-objects", "-q", "--revs", "--delta-base-offset"}, options...)
	if s.Partial() {
		args = append(args, "--missing=allow-any")
	}
	base := filepath.Join(gitDir, "objects", "pack", "pack")
	name, err := packer.line(ctx, append(args, base)...)
	if err != nil || !s.Partial() {
		return err
	}
	return os.WriteFile(base+"-"+name+".promisor", nil, 0o666)
}

// quoteAlternate protects a path that holds the list separator. A setting's value is quoted in the same way.
func quoteAlternate(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text) + `"`
}

func (s *Snapshot) draftSubfolder(ctx context.Context, draft string) error {
	branch := cmp.Or(s.Branch, "main")
	if err := s.initGitDir(draft, branch, ""); err != nil || s.Head == "" {
		return err
	}
	tree, err := s.isolated.verify(ctx, s.Head+":"+s.prefix)
	if err != nil || tree == "" {
		return err
	}
	if err := s.pack(ctx, draft, []string{tree}); err != nil {
		return err
	}
	clone := command{dir: draft, env: []string{"GIT_DIR=" + draft}}
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		clone.env = append(clone.env, "GIT_"+role+"_NAME=Hecate", "GIT_"+role+"_EMAIL=hecate@localhost")
	}
	commit, err := clone.line(ctx, "commit-tree", "-m", s.prefix+" at "+s.Head, tree)
	if err != nil {
		return err
	}
	if err := s.initGitDir(draft, branch, commit); err != nil {
		return err
	}
	if _, err := clone.run(ctx, "read-tree", "HEAD"); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(draft, "info", "attributes"), s.filtersFromAbove(), 0o666); err != nil {
		return err
	}
	return s.markSkipped(ctx, clone)
}

// markSkipped sets skip-worktree on the files that a sparse checkout leaves out, or a subfolder's clone would show
// them as deleted.
func (s *Snapshot) markSkipped(ctx context.Context, clone command) error {
	if !s.settings.IsOn("core.sparsecheckout") {
		return nil
	}
	entries, err := s.listFiles(ctx, "-t")
	if err != nil {
		return err
	}
	committed, err := clone.run(ctx, "ls-files", "-z")
	if err != nil {
		return err
	}
	skipped := map[string]bool{}
	for _, entry := range entries {
		skipped[entry[2:]] = entry[0] == 'S'
	}
	absent := slices.DeleteFunc(splitNUL(committed), func(name string) bool { return !skipped[name] })
	_, err = clone.withStdin(joinNUL(absent)).run(ctx, "update-index", "--skip-worktree", "-z", "--stdin")
	return err
}

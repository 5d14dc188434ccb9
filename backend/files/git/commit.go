package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hecate/backend/platform/fault"
	"hecate/backend/sandbox/gitconf"
)

// Blob is a file as a commit holds it. An empty Mode means that there is no such file.
type Blob struct {
	Path, Mode string
	Data       []byte
}

// The modes of a Blob.
const (
	ModeFile       = "100644"
	ModeExecutable = "100755"
	ModeLink       = "120000"
	modeSubmodule  = "160000"
)

// Landed is an earlier landing on a branch.
type Landed struct {
	// Parent and Commit are the branch's tip before and after it.
	Parent, Commit string
	// Source is the workspace's HEAD at the time.
	Source string
}

// A Draft is commits that are being built for a branch of the user's repository. It has an index and an object
// folder of its own, and runs no hook or filter. Only Export and Publish add to the repository. Git is started a
// few times for each commit, and for a file only to merge it with a change of the user's.
type Draft struct {
	*Snapshot
	// Earlier are the positions, among the landings given to NewDraft, of those that the branch still holds.
	Earlier []int

	name       string // of the branch
	base       string // the commit that the work started from
	tip        string // the branch as it was found, or "" for a new one
	landedHead string // the workspace's HEAD at the last landing
	// foreign says that the branch has commits that no landing made.
	foreign bool
	// behind says that the branch lacks base, since the work has been brought up to date.
	behind bool

	sources  []string // other Git directories, whose objects the draft may use
	identity string
	commits  []draftCommit
	modules  []moduleCommit
}

// NewDraft starts on base, which is empty before the first commit, or on the branch if one of the landings made
// it. The caller closes the draft.
func NewDraft(ctx context.Context, dir, base, branch string, landings []Landed) (*Draft, error) {
	repo, err := Open(ctx, dir)
	if err != nil {
		return nil, fault.New(fault.Conflict, "There is no repository to commit to: %w.", err).
			Try("Apply the changes, or save them as a patch.")
	}
	d := &Draft{Snapshot: repo, name: branch, base: base}
	if err := d.findBranch(ctx, landings); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Draft) findBranch(ctx context.Context, landings []Landed) error {
	if !d.isValidBranch(ctx, d.name) {
		return fault.New(fault.Invalid, "%.80q is not a name that Git allows for a branch.", d.name).
			Try("Use letters, digits, - and /, such as fix/login.")
	}
	if d.base != "" && d.source.commit(ctx, d.base) == "" {
		return fault.New(fault.Conflict, "The commit that the work started from, %.10s, cannot be read.", d.base).
			Try("Apply the changes, or save them as a patch.")
	}
	d.tip = d.source.commit(ctx, d.ref())
	last := ""
	for i, landed := range landings {
		if d.tip != "" && d.source.isAncestor(ctx, landed.Commit, d.tip) {
			d.foreign = d.foreign || (last != "" && landed.Parent != last)
			d.Earlier, last, d.landedHead = append(d.Earlier, i), landed.Commit, landed.Source
		}
	}
	d.foreign = d.foreign || last != d.tip
	switch {
	case d.tip != "" && last == "" && len(landings) > 0:
		return fault.New(fault.Conflict, "The branch %q no longer holds what this task committed to it.", d.name).
			Try("It has been rebased or reset. Choose another name, or apply the changes.")
	// The current branch may have no commit yet, and giving it one would change the checkout.
	case last == "" && (d.tip != "" || d.name == d.Branch):
		return fault.New(fault.Conflict, "There is a branch %q already, which this task did not make.", d.name).
			Try("Choose another name.")
	}
	d.behind = d.tip != "" && d.base != "" && !d.source.isAncestor(ctx, d.base, d.tip)
	return d.checkNotCheckedOut(ctx)
}

func (c command) isAncestor(ctx context.Context, ancestor, commit string) bool {
	_, err := c.run(ctx, "merge-base", "--is-ancestor", ancestor, commit)
	return err == nil
}

func (d *Draft) ref() string { return "refs/heads/" + d.name }

// checkNotCheckedOut refuses a branch under a working tree, whose files would seem to undo the new commits.
func (d *Draft) checkNotCheckedOut(ctx context.Context) error {
	listing, err := d.source.run(ctx, "worktree", "list", "--porcelain")
	if err != nil {
		return err
	}
	for block := range strings.SplitSeq(listing, "\n\n") {
		if lines := strings.Split(block, "\n"); slices.Contains(lines, "branch "+d.ref()) {
			return fault.New(fault.Conflict, "The branch %q is checked out in %s.", d.name,
				strings.TrimPrefix(lines[0], "worktree ")).
				Try("Switch to another branch there, or apply the changes instead.")
		}
	}
	return nil
}

// Name is the branch's.
func (d *Draft) Name() string { return d.name }

// Tip is where the branch stood when the draft began, or "" if it is new.
func (d *Draft) Tip() string { return d.tip }

// Behind reports whether the branch lacks the base, so that the last commit will be a merge.
func (d *Draft) Behind() bool { return d.behind }

// Top gives the top of the repository's working tree, and the path from there to the folder.
func (s *Snapshot) Top() (top, prefix string) { return s.top, s.prefix }

// HasCommitHooks reports whether `git commit` would run a hook of the user's.
func (s *Snapshot) HasCommitHooks() bool {
	return slices.ContainsFunc([]string{"pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"},
		func(name string) bool { return gitconf.IsProgram(filepath.Join(s.hooksFolder(), name)) })
}

func (d *Draft) workTree() string { return filepath.Join(d.tempDir, "work") }

// git writes objects to the draft's own folder, so that the user's uncommitted work, which is hashed on the way,
// leaves nothing in their repository.
func (d *Draft) git() command {
	_ = os.MkdirAll(d.workTree(), 0o700) // Git says so if it is missing
	alternates := []string{quoteAlternate(filepath.Join(d.commonDir, "objects"))}
	for _, gitDir := range d.sources {
		alternates = append(alternates, quoteAlternate(filepath.Join(gitDir, "objects")))
	}
	return command{dir: d.workTree(), limit: maxTransfer, env: []string{
		"GIT_DIR=" + d.tempDir, "GIT_WORK_TREE=" + d.workTree(),
		"GIT_INDEX_FILE=" + filepath.Join(d.tempDir, "commit-index"),
		"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strings.Join(alternates, string(os.PathListSeparator)),
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.sparseCheckout", "GIT_CONFIG_VALUE_0=false",
	}}
}

// Publish signs the commits if the user signs, and moves the branch to them unless someone else has moved it.
func (d *Draft) Publish(ctx context.Context) (string, error) {
	id, err := d.export(ctx, d.settings.IsOn("commit.gpgsign"))
	if err != nil {
		return "", err
	}
	if err := d.checkNotCheckedOut(ctx); err != nil {
		return "", err
	}
	// A kill from here on would leave a ref's lock behind.
	ctx = context.WithoutCancel(ctx)
	for _, module := range d.modules {
		if _, err := module.user.run(ctx, "update-ref", "refs/hecate/landed/"+module.id, module.id); err != nil {
			return "", err
		}
	}
	if _, err := d.source.run(ctx, "update-ref", "--no-deref", d.ref(), id, d.tip); err != nil {
		return "", fault.New(fault.Conflict, "The branch %q could not be written: %w.", d.name, err).
			Try("If it has just moved, commit again. Otherwise choose another name.")
	}
	return id, nil
}

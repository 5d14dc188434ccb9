package git

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"hecate/backend/platform/fault"
	"hecate/backend/platform/snip"
)

// Work is what a draft is to commit.
type Work struct {
	Workspace string
	// After is the chosen files as they are now.
	After WorkFiles
	// Before is the user's own version of those, and of any other path that Commits may change on the way.
	Before WorkFiles
	// Landed is those of the chosen files that the branch has been given, as they were then.
	Landed WorkFiles
	// EarlierStarts are what the workspace stood on before Before, if it has been brought up to date.
	EarlierStarts []Start
	// Partial says that not all the changes were chosen.
	Partial bool
	// Commits are repeated first. What they leave is committed with the message that Message gives for its paths.
	Commits []SourceCommit
	Message func(paths []string) string
}

// Start is the user's commit, and some of their files, at one time.
type Start struct {
	Head  string
	Files WorkFiles
}

// Obstacles say, for each path, why it cannot be committed.
type Obstacles map[string]string

func (o Obstacles) add(paths []string, reason string) {
	for _, name := range paths {
		o[name] = cmp.Or(o[name], reason)
	}
}

// builder turns work into a draft's commits.
type builder struct {
	*Draft
	baseFiles, before, after, landed entries
	// tree and files are the branch with the commits so far.
	tree      string
	files     entries
	obstacles Obstacles
}

// Build makes the draft's commits. With obstacles, the draft is of no use.
func (d *Draft) Build(ctx context.Context, work Work) (Obstacles, error) {
	if d.behind && (d.foreign || work.Partial) {
		return nil, fault.New(fault.Conflict, "The work now stands on newer commits than the branch %q has.", d.name).
			Try("Merge %.10s into that branch first, or commit to a new branch.", d.base)
	}
	b := &builder{Draft: d, obstacles: Obstacles{}}
	if err := b.load(ctx, work); err != nil || len(b.obstacles) > 0 {
		return b.obstacles, err
	}
	target, err := b.target(ctx)
	if err != nil || len(b.obstacles) > 0 {
		return b.obstacles, err
	}
	start := cmp.Or(d.tip, d.base)
	if d.behind {
		start = d.base
	}
	final, err := d.writeTree(ctx, start, target)
	if err != nil {
		return nil, err
	}
	if err := b.deferOutdated(ctx, work.EarlierStarts); err != nil {
		return nil, err
	}
	for i := range work.Commits {
		if err := b.repeat(ctx, &work.Commits[i]); err != nil {
			return nil, err
		}
	}
	if final == b.tree && !d.behind {
		return nil, nil
	}
	_, rest, err := d.git().diffTrees(ctx, d.prefix, b.tree, final)
	message := strings.TrimSpace(work.Message(slices.Sorted(maps.Keys(rest))))
	last := draftCommit{tree: final, message: message + "\n"}
	if d.behind {
		last.merged = []string{d.base}
	}
	d.commits = append(d.commits, last)
	return nil, err
}

func (b *builder) load(ctx context.Context, work Work) (err error) {
	start := cmp.Or(b.tip, b.base)
	if b.baseFiles, err = b.git().listTree(ctx, b.base, b.prefix); err != nil {
		return err
	}
	if b.files, err = b.git().listTree(ctx, start, b.prefix); err != nil {
		return err
	}
	if b.tree, err = b.writeTree(ctx, start, nil); err != nil {
		return err
	}
	if b.before, err = b.hashFiles(ctx, work.Before, false, b.obstacles); err != nil {
		return err
	}
	if b.after, err = b.hashFiles(ctx, work.After, true, b.obstacles); err != nil {
		return err
	}
	if b.landed, err = b.hashFiles(ctx, work.Landed, false, b.obstacles); err != nil {
		return err
	}
	return b.foldSubmodules(ctx, work)
}

// withoutUsersWork takes the user's uncommitted changes out of versions of files that were made on top of them.
func (b *builder) withoutUsersWork(ctx context.Context, versions entries) (entries, []string, error) {
	return b.merge(ctx, b.baseFiles, b.before, versions)
}

// target gives the entries that the branch must get.
func (b *builder) target(ctx context.Context) (entries, error) {
	wanted, conflicts, err := b.withoutUsersWork(ctx, b.after)
	b.obstacles.add(conflicts, "builds on work of yours that was not committed")
	if err != nil || b.behind {
		return wanted, err
	}
	// A hook or a person may have changed these on the branch since.
	for name, landed := range b.landed {
		if landed == b.after[name] {
			delete(wanted, name)
		}
	}
	if !b.foreign {
		return wanted, nil
	}
	landed, _, err := b.withoutUsersWork(ctx, b.landed)
	if err != nil {
		return nil, err
	}
	had := maps.Clone(b.baseFiles)
	maps.Copy(had, landed)
	wanted, conflicts, err = b.merge(ctx, b.files, had, wanted)
	b.obstacles.add(conflicts, "has been changed on the branch too")
	return wanted, err
}

// deferOutdated keeps a file out of the repeated commits if it once had uncommitted work of the user's that Before
// no longer shows. They may hold that work, and the last commit brings the file without it.
func (b *builder) deferOutdated(ctx context.Context, starts []Start) error {
	for _, start := range starts {
		committed, err := b.git().listTree(ctx, start.Head, b.prefix)
		if err != nil { // the commit is gone, so every file counts
			committed = entries{}
		}
		had, err := b.hashFiles(ctx, start.Files, false, Obstacles{})
		if err != nil {
			return err
		}
		for name := range start.Files {
			if entry, hashed := had[name]; !hashed || entry.id != committed[name].id {
				delete(b.before, name)
			}
		}
	}
	return nil
}

// repeat adds a commit of the workspace, without the files that were not chosen and without the user's uncommitted
// work, which a `git commit -a` takes along. One that has nothing left is dropped.
func (b *builder) repeat(ctx context.Context, c *SourceCommit) error {
	from, to := entries{}, entries{}
	for name := range c.after {
		if _, chosen := b.before[name]; chosen {
			from[name], to[name] = c.before[name], c.after[name]
		}
	}
	from, _, err := b.withoutUsersWork(ctx, from)
	if err != nil {
		return err
	}
	to, mixed, err := b.withoutUsersWork(ctx, to)
	if err != nil {
		return err
	}
	changes, conflicts, err := b.merge(ctx, b.files, from, to)
	if err != nil {
		return err
	}
	if b.foreign {
		mixed = append(mixed, conflicts...)
	}
	if len(mixed) > 0 {
		return fault.New(fault.Conflict, "The commit %.80q cannot be kept apart from your own changes to %s.",
			c.Subject(), snip.List(mixed)).Try("Give a message, which makes a single commit of the work.")
	}
	for _, name := range conflicts { // the branch has a version that an earlier landing took
		changes[name] = to[name]
	}
	tree, err := b.writeTree(ctx, b.tree, changes)
	if err != nil || (tree == b.tree && (len(c.after) > 0 || len(c.parents) > 1)) {
		return err
	}
	repeated := draftCommit{tree: tree, message: c.Message, original: c}
	// A side branch of the workspace's own could hold the user's work, so only its changes come.
	for _, parent := range c.parents[min(len(c.parents), 1):] {
		if Reachable(ctx, b.top, parent) {
			repeated.merged = append(repeated.merged, parent)
		}
	}
	b.tree, b.commits = tree, append(b.commits, repeated)
	maps.Copy(b.files, changes)
	return nil
}

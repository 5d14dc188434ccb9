package git

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hecate/backend/platform/fault"
	"hecate/backend/platform/fspath"
)

// SourceCommit is a commit that was made in a workspace.
type SourceCommit struct {
	ID, Message string

	tree, author, encoding string
	parents                []string
	signed                 bool
	before, after          entries // what it changes, against its first parent
}

// Subject is the first line of the message.
func (c SourceCommit) Subject() string {
	subject, _, _ := strings.Cut(strings.TrimSpace(c.Message), "\n")
	return subject
}

// Paths lists what the commit changes in the folder.
func (c SourceCommit) Paths() []string { return slices.Collect(maps.Keys(c.after)) }

// Move is a checkout going from one commit to another. From is empty before the first commit.
type Move struct{ From, To string }

// addSource lets the draft read the objects of the repository around dir.
func (d *Draft) addSource(ctx context.Context, dir string) (layout, error) {
	l, err := locate(ctx, dir)
	if err != nil || l.commonDir == d.commonDir {
		return l, err
	}
	if l.hasOutsideAlternates() {
		return l, fault.New(fault.Conflict, "The repository in %s borrows objects from elsewhere.", dir).
			Try("Apply the changes, or save them as a patch.")
	}
	d.sources = append(d.sources, l.commonDir)
	return l, nil
}

// SourceCommits gives a workspace's HEAD, and the commits behind it that no earlier landing on the branch has
// dealt with, oldest first. In the user's own folder, only those that came with one of the moves count.
// What lies behind one of the bases is the user's, even if they have since amended or left it.
func (d *Draft) SourceCommits(
	ctx context.Context, workspace string, bases []string, moves []Move,
) (string, []SourceCommit, error) {
	inPlace := fspath.Real(workspace) == fspath.Real(d.isolated.dir)
	if !inPlace && !exists(workspace, ".git") {
		return "", nil, nil
	}
	l, err := d.addSource(ctx, workspace)
	if err != nil {
		return "", nil, err
	}
	head := command{dir: l.top, env: []string{"GIT_DIR=" + l.gitDir}}.commit(ctx, "HEAD")
	if head == "" {
		return "", nil, nil
	}
	args := []string{"rev-list", "--reverse", "--first-parent", "--ignore-missing"}
	if d.base != "" { // the root of a subfolder's copy stands for the base
		args = append(args, "--min-parents=1")
	}
	known := append([]string{d.base, d.landedHead}, bases...)
	listing, err := d.git().withStdin(revisionRange(head, known...)).run(ctx, append(args, "--stdin")...)
	ids := strings.Fields(listing)
	if err == nil && inPlace && len(ids) > 0 {
		ids, err = d.reachedBy(ctx, ids, moves)
	}
	if err != nil {
		return "", nil, err
	}
	commits, err := d.readCommits(ctx, ids)
	for i := 0; i < len(commits) && err == nil; i++ {
		c := &commits[i]
		sides := append(slices.Clone(c.parents[:min(len(c.parents), 1)]), c.ID)
		c.before, c.after, err = d.git().diffTrees(ctx, l.prefix, sides...)
	}
	return head, commits, err
}

// reachedBy keeps the commits that one of the moves brought.
func (d *Draft) reachedBy(ctx context.Context, ids []string, moves []Move) ([]string, error) {
	reached := map[string]bool{}
	for _, move := range moves {
		listing, err := d.git().withStdin(revisionRange(move.To, move.From, d.base)).
			run(ctx, "rev-list", "--ignore-missing", "--stdin")
		if err != nil {
			return nil, err
		}
		for id := range strings.FieldsSeq(listing) {
			reached[id] = true
		}
	}
	return slices.DeleteFunc(ids, func(id string) bool { return !reached[id] }), nil
}

func (d *Draft) readCommits(ctx context.Context, ids []string) (commits []SourceCommit, err error) {
	objects, err := d.git().readObjects(ctx, ids)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		header, message, _ := strings.Cut(objects[id], "\n\n")
		c := SourceCommit{ID: id, Message: message}
		for line := range strings.SplitSeq(header, "\n") {
			switch name, value, _ := strings.Cut(line, " "); name {
			case "tree":
				c.tree = value
			case "parent":
				c.parents = append(c.parents, value)
			case "author":
				c.author = value
			case "encoding":
				c.encoding = value
			case "gpgsig", "gpgsig-sha256":
				c.signed = true
			}
		}
		if c.tree == "" || c.author == "" {
			return nil, fmt.Errorf("the commit %.10s cannot be read", id)
		}
		commits = append(commits, c)
	}
	return commits, nil
}

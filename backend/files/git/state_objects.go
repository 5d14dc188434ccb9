package git

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

// keptRefs holds what a rewind may need and nothing else reaches, by owner. Git lists no branch, tag or stash there.
const keptRefs = "refs/hecate/undo/"

var objectID = regexp.MustCompile(`^(?:[0-9a-f]{40}|[0-9a-f]{64})$`)

// ObjectsIn lists the objects that a value of a State needs.
func ObjectsIn(name, value string) (ids []string) {
	switch {
	case name == StateStash:
		ids = StashIDs(value)
	case name == StateOperation:
		for _, data := range operationFilesOf(value) {
			if words := strings.Fields(string(data)); len(words) > 0 && objectID.MatchString(words[0]) {
				ids = append(ids, words...)
			}
		}
	case strings.HasPrefix(name, StateIndex):
		for _, e := range entriesOf(value) {
			if e.mode != modeSubmodule && !strings.Contains(e.flags, flagIntentToAdd) {
				ids = append(ids, e.id)
			}
		}
	default:
		ids = []string{value}
	}
	return slices.DeleteFunc(ids, func(id string) bool { return !objectID.MatchString(id) })
}

// Lookup gives the id of each object, such as "commit:path", that the repository has.
func (f *StateFiles) Lookup(ctx context.Context, names []string) (map[string]string, error) {
	return f.git().lookup(ctx, names)
}

func (c command) lookup(ctx context.Context, names []string) (map[string]string, error) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.ContainsAny(name, "\r\n") })
	found := map[string]string{}
	if len(names) == 0 {
		return found, nil
	}
	c.stdin = []byte(strings.Join(names, "\n") + "\n")
	out, err := c.run(ctx, "cat-file", "--batch-check=%(objectname)")
	for i, line := range strings.Split(out, "\n") {
		if i < len(names) && objectID.MatchString(line) {
			found[names[i]] = line
		}
	}
	return found, err
}

// Subjects gives the first line of each commit's message, where it can.
func (f *StateFiles) Subjects(ctx context.Context, ids []string) map[string]string {
	subjects := map[string]string{}
	if len(ids) == 0 {
		return subjects
	}
	c := f.git().withStdin(strings.Join(ids, "\n") + "\n")
	// If this fails, the caller shows the ids alone.
	out, _ := c.run(ctx, "rev-list", "--no-walk", "--ignore-missing", "--pretty=oneline", "--stdin")
	for line := range strings.Lines(out) {
		id, subject, _ := strings.Cut(strings.TrimSpace(line), " ")
		subjects[id] = subject
	}
	return subjects
}

// KeepCommits protects from `git gc` the commits and tags that changes drop, until Release.
func (f *StateFiles) KeepCommits(ctx context.Context, owner string, changes []StateChange) error {
	var dropped []string
	for _, c := range changes {
		if strings.HasPrefix(c.Name, StateIndex) {
			continue
		}
		held := ObjectsIn(c.Name, c.After)
		for _, id := range ObjectsIn(c.Name, c.Before) {
			if !slices.Contains(held, id) && !f.advances(ctx, c) {
				dropped = append(dropped, id)
			}
		}
	}
	return f.keepObjects(ctx, owner, dropped)
}

// advances reports whether a branch or a detached HEAD only gains commits.
func (f *StateFiles) advances(ctx context.Context, c StateChange) bool {
	if !objectID.MatchString(c.Before) || !objectID.MatchString(c.After) || strings.HasPrefix(c.Name, "refs/tags/") {
		return false
	}
	_, err := f.git().run(ctx, "merge-base", "--is-ancestor", c.Before, c.After)
	return err == nil
}

// KeepStaged protects from `git gc` the blobs that changes remove from the index, unless one of the commits has
// them.
func (f *StateFiles) KeepStaged(ctx context.Context, owner string, changes []StateChange, commits []string) error {
	var names []string
	for _, c := range changes {
		if at, staged := strings.CutPrefix(c.Name, StateIndex); staged && c.Before != "" {
			for _, commit := range commits {
				names = append(names, commit+":"+at)
			}
		}
	}
	committed, err := f.Lookup(ctx, names)
	if err != nil {
		return err
	}
	safe := map[string]bool{}
	for _, id := range committed {
		safe[id] = true
	}
	var blobs []string
	for _, c := range changes {
		for _, id := range ObjectsIn(c.Name, c.Before) {
			if strings.HasPrefix(c.Name, StateIndex) && !safe[id] {
				blobs = append(blobs, id)
			}
		}
	}
	present, err := f.Lookup(ctx, blobs)
	if err != nil || len(present) == 0 {
		return err
	}
	c := f.git()
	for id := range present {
		c.stdin = append(c.stdin, "100644 blob "+id+"\t"+id+"\n"...)
	}
	tree, err := c.line(ctx, "mktree")
	if err != nil {
		return err
	}
	return f.keepObjects(ctx, owner, []string{tree})
}

func (f *StateFiles) keepObjects(ctx context.Context, owner string, ids []string) error {
	ids = slices.DeleteFunc(ids, func(id string) bool { return exists(f.commonDir, keptRefs, owner, id) })
	present, err := f.Lookup(ctx, ids)
	if err != nil {
		return err
	}
	commands := ""
	for id := range present {
		commands += "update " + keptRefs + owner + "/" + id + "\x00" + id + "\x00\x00"
	}
	return f.refTransaction(ctx, commands)
}

// Release deletes the refs that protect an owner's objects.
func (f *StateFiles) Release(ctx context.Context, owner string) error {
	refs, err := f.git().run(ctx, "for-each-ref", "--format=%(refname)", keptRefs+owner+"/")
	if err != nil {
		return err
	}
	commands := ""
	for _, ref := range strings.Fields(refs) {
		commands += "delete " + ref + "\x00\x00"
	}
	return f.refTransaction(ctx, commands)
}

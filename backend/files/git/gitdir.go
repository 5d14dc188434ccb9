package git

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Dir is a Git directory, whether or not it has a working tree.
type Dir string

func (d Dir) git() command { return command{dir: string(d), env: []string{"GIT_DIR=" + string(d)}} }

// ParsePackedRefs gives the id of each ref in a packed-refs file.
func ParsePackedRefs(text string) State {
	refs := State{}
	for line := range strings.Lines(text) {
		if id, name, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(name, "refs/") {
			refs[name] = id
		}
	}
	return refs
}

// WithoutPackedRef takes a ref out of a packed-refs file, with the line that says what a tag points at.
func WithoutPackedRef(text, name string) string {
	var kept strings.Builder
	dropping := false
	for line := range strings.Lines(text) {
		dropping = strings.HasSuffix(line, " "+name+"\n") || dropping && strings.HasPrefix(line, "^")
		if !dropping {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// Unstaged lists the blobs that one index file holds and the next does not.
func Unstaged(before, after []byte) (ids []string) {
	for _, idBytes := range []int{sha1.Size, sha256.Size} {
		one, err := parseIndexState(string(before), idBytes)
		other, otherErr := parseIndexState(string(after), idBytes)
		if err == nil && otherErr == nil {
			for _, name := range one.Differences(other) {
				ids = append(ids, ObjectsIn(name, one[name])...)
			}
			break
		}
	}
	return ids
}

// PackDropped gives a pack of all that some objects lead to, less what the held ones and the other refs do.
// It is nil if that is nothing.
func (d Dir) PackDropped(ctx context.Context, dropped, held []string) ([]byte, error) {
	const emptyPackBytes = 12 + sha256.Size
	refs, err := d.git().run(ctx, "for-each-ref", "--format=%(objectname)")
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(strings.Fields(refs), func(id string) bool { return slices.Contains(dropped, id) })
	present, err := d.git().lookup(ctx, slices.Concat(dropped, held))
	if err != nil {
		return nil, err
	}
	absent := func(id string) bool { return present[id] == "" }
	revisions := slices.DeleteFunc(slices.Clone(dropped), absent)
	for _, id := range append(others, slices.DeleteFunc(slices.Clone(held), absent)...) {
		revisions = append(revisions, "^"+id)
	}
	pack, err := d.git().withStdin(strings.Join(revisions, "\n")+"\n").run(ctx,
		"pack-objects", "-q", "--revs", "--local", "--missing=allow-promisor", "--stdout")
	if err != nil || len(pack) <= emptyPackBytes {
		return nil, err
	}
	return []byte(pack), nil
}

// IndexPack writes a pack and its index into a folder of objects. It gives their names there.
func (d Dir) IndexPack(ctx context.Context, objects string, pack []byte) ([]string, error) {
	if err := os.MkdirAll(filepath.Join(objects, "pack"), 0o700); err != nil {
		return nil, err
	}
	c := d.git()
	c.stdin, c.env = pack, append(c.env, "GIT_OBJECT_DIRECTORY="+objects)
	said, err := c.line(ctx, "index-pack", "--stdin")
	name := "pack/pack-" + strings.TrimPrefix(said, "pack\t")
	return []string{name + ".pack", name + ".idx"}, err
}

// HasAll reports whether some objects, and all that they lead to, are in the repository or in a further folder of
// objects, which may be "".
func (d Dir) HasAll(ctx context.Context, ids []string, further string) bool {
	c := d.git().withStdin(strings.Join(ids, "\n") + "\n")
	c.env = append(c.env, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+further)
	_, err := c.run(ctx, "rev-list", "--objects", "--quiet", "--stdin", "--not", "--all")
	return err == nil
}

package git

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// commitsPerDiff keeps the output of one diff-tree far below gitexec.MaxOutput.
const commitsPerDiff = 2000

// Version is the content that a path has in some commit.
type Version struct {
	Path string `json:"path"`
	Blob string `json:"blob"`
}

// Tips lists the commits that a ref or a reflog names, and so every stash.
func (h History) Tips(ctx context.Context) ([]string, error) {
	tips, err := h.commits(ctx, nil, "--no-walk")
	return strings.Fields(tips), err
}

// IsShallow reports whether a commit here may have parents that the repository lacks.
func (h History) IsShallow() bool { return exists(h.commonDir, "shallow") }

// EachVersion passes on the versions that commits bring in, newest first and some at a time. It reads the commits
// that the tips lead to and the known ones do not.
func (h History) EachVersion(ctx context.Context, tips, known []string, found func([]Version)) error {
	var names strings.Builder
	for _, tip := range tips {
		names.WriteString(tip + "\n")
	}
	for _, tip := range known {
		names.WriteString("^" + tip + "\n")
	}
	commits, err := h.repo.withStdin(names.String()).run(ctx, "rev-list", "--ignore-missing", "--stdin")
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(strings.Fields(commits), commitsPerDiff) {
		raw, err := h.repo.withStdin(strings.Join(batch, "\n")+"\n").run(ctx,
			"diff-tree", "--stdin", "--no-commit-id", "--root", "-c", "-r", "--no-renames", "--raw", "-z")
		if err != nil {
			return err
		}
		found(newSides(splitNUL(raw)))
	}
	return nil
}

// newSides reads pairs of a raw diff's header and path. A header ends in the new blob and a status.
func newSides(items []string) (versions []Version) {
	for i := 0; i+1 < len(items); i += 2 {
		fields := strings.Fields(items[i])
		if len(fields) < 2 {
			continue
		}
		if blob := fields[len(fields)-2]; strings.Trim(blob, "0") != "" {
			versions = append(versions, Version{Path: items[i+1], Blob: blob})
		}
	}
	return versions
}

// ReadVersions gives the content of those versions that the repository holds and that have at most maxBytes.
// It leaves out all beyond gitexec.MaxOutput.
func (h History) ReadVersions(ctx context.Context, versions []Version, maxBytes int) (map[Version][]byte, error) {
	sizes, err := h.repo.withStdin(blobLines(versions)).run(ctx, "cat-file", "--batch-check=%(objectsize)")
	if err != nil {
		return nil, err
	}
	var wanted []Version
	for i, line := range strings.Split(strings.TrimSuffix(sizes, "\n"), "\n") {
		size, err := strconv.Atoi(line) // otherwise it says what is missing
		if err == nil && size <= maxBytes && i < len(versions) {
			wanted = append(wanted, versions[i])
		}
	}
	out, err := h.repo.withStdin(blobLines(wanted)).run(ctx, "cat-file", "--batch=%(objectsize)")
	contents := map[Version][]byte{}
	for i, data := range splitBatch(out) {
		if data != nil {
			contents[wanted[i]] = data
		}
	}
	return contents, err
}

func blobLines(versions []Version) string {
	var lines strings.Builder
	for _, version := range versions {
		lines.WriteString(version.Blob + "\n")
	}
	return lines.String()
}

// splitBatch splits the output of `cat-file --batch=%(objectsize)`. A missing object gives nil.
func splitBatch(out string) (objects [][]byte) {
	for out != "" {
		var header string
		header, out, _ = strings.Cut(out, "\n")
		size, err := strconv.Atoi(header)
		if err != nil {
			objects = append(objects, nil)
			continue
		}
		objects = append(objects, []byte(out[:min(size, len(out))]))
		out = out[min(size+1, len(out)):]
	}
	return objects
}

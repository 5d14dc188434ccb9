package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"hecate/backend/platform/gitexec"
)

// commitsPerDiff keeps the output of one diff-tree, as a rule, far below gitexec.MaxOutput.
const commitsPerDiff = 2000

// Version is the content that a path has in some commit.
type Version struct {
	Path string `json:"path"`
	Blob string `json:"blob"`
}

// Tips lists the commits that a ref, a reflog or the last fetch names, and so every stash.
func (h History) Tips(ctx context.Context) ([]string, error) {
	tips, err := h.commits(ctx, h.fetched(), "--no-walk")
	return strings.Fields(tips), err
}

// fetched lists the objects in FETCH_HEAD, which need have no ref. Git takes that name for the first of them only.
func (h History) fetched() (ids []string) {
	path := filepath.Join(h.gitDir, "FETCH_HEAD")
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > gitexec.MaxOutput {
		return nil
	}
	data, _ := os.ReadFile(path) // a command could not read it either
	for line := range strings.Lines(string(data)) {
		id, _, _ := strings.Cut(line, "\t")
		if id != "" && strings.Trim(id, "0123456789abcdef") == "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// IsShallow reports whether a commit here may have parents that the repository lacks.
func (h History) IsShallow() bool { return exists(h.commonDir, "shallow") }

// EachVersion passes on the versions that commits bring in, oldest first and some at a time. It reads the commits
// that the tips lead to and the known ones do not. Each call also names a commit that has been read with all its
// ancestors, so that work which is cut short need not start again.
func (h History) EachVersion(ctx context.Context, tips, known []string, found func(_ []Version, upTo string)) error {
	var names strings.Builder
	for _, tip := range tips {
		names.WriteString(tip + "\n")
	}
	for _, tip := range known {
		names.WriteString("^" + tip + "\n")
	}
	for more := true; more; {
		out, err := h.repo.withStdin(names.String()).
			run(ctx, "rev-list", "--topo-order", "--reverse", "--ignore-missing", "--stdin")
		more = errors.Is(err, gitexec.ErrTooLong)
		if err != nil && !more {
			return err
		}
		commits := strings.Fields(out[:strings.LastIndexByte(out, '\n')+1])
		for batch := range slices.Chunk(commits, commitsPerDiff) {
			if err := h.diffCommits(ctx, batch, found); err != nil {
				return err
			}
			names.WriteString("^" + batch[len(batch)-1] + "\n")
		}
	}
	return nil
}

// diffCommits halves a batch whose changes are too many. Of a single such commit, it passes on those that fit.
func (h History) diffCommits(ctx context.Context, commits []string, found func([]Version, string)) error {
	raw, err := h.repo.withStdin(strings.Join(commits, "\n")+"\n").run(ctx,
		"diff-tree", "--stdin", "--no-commit-id", "--root", "-c", "-r", "--no-renames", "--raw", "-z")
	tooLong := errors.Is(err, gitexec.ErrTooLong)
	if tooLong && len(commits) > 1 {
		if err := h.diffCommits(ctx, commits[:len(commits)/2], found); err != nil {
			return err
		}
		return h.diffCommits(ctx, commits[len(commits)/2:], found)
	}
	if err != nil && !tooLong {
		return err
	}
	found(newSides(splitNUL(raw)), commits[len(commits)-1])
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
	versions, err := h.withoutHidden(ctx, versions)
	if err != nil {
		return nil, err
	}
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

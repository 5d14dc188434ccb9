package git

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

const mostConflicts = 127 // the exit status counts them; above that it is a failure

// MergeText makes in ours the change that leads from base to theirs. clean is false if the two conflict.
func MergeText(ctx context.Context, base, ours, theirs []byte) (merged []byte, clean bool, err error) {
	files := map[string][]byte{"base": base, "ours": ours, "theirs": theirs}
	merged, status, err := runOnFiles(ctx, files, "ours", mostConflicts, "merge-file", "--quiet", "ours", "base",
		"theirs")
	if err != nil || status != 0 {
		return nil, false, err
	}
	return merged, true, nil
}

// MergeTextMarked is MergeText, but it leaves what conflicts between markers of a size.
func MergeTextMarked(
	ctx context.Context,
	base, ours, theirs []byte,
	ourLabel, theirLabel string,
	size int,
) ([]byte, error) {
	files := map[string][]byte{"base": base, "ours": ours, "theirs": theirs}
	merged, _, err := runOnFiles(ctx, files, "ours", mostConflicts, "merge-file", "--quiet",
		"--marker-size="+strconv.Itoa(size), "-L", ourLabel, "-L", "base", "-L", theirLabel, "ours", "base", "theirs")
	return merged, err
}

// DiffText gives a unified diff of two texts, with no lines of context.
func DiffText(ctx context.Context, before, after []byte) ([]byte, error) {
	files := map[string][]byte{"before": before, "after": after}
	patch, _, err := runOnFiles(ctx, files, "patch", 1,
		"diff", "--no-index", "--text", "--unified=0", "--output=patch", "before", "after")
	return patch, err
}

// runOnFiles runs Git in a private folder that no repository covers, and reads the file in which it leaves its
// result. An exit status up to maxStatus is an answer, not a failure.
func runOnFiles(
	ctx context.Context,
	files map[string][]byte,
	result string,
	maxStatus int,
	args ...string,
) ([]byte, int, error) {
	dir, err := os.MkdirTemp("", "hecate-text-")
	if err != nil {
		return nil, 0, err
	}
	defer os.RemoveAll(dir)
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return nil, 0, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	status := 0
	_, err = command{dir: dir, env: []string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}}.run(ctx, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 && exit.ExitCode() <= maxStatus {
		status = exit.ExitCode()
	} else if err != nil {
		return nil, 0, err
	}
	data, err := os.ReadFile(filepath.Join(dir, result))
	return data, status, err
}

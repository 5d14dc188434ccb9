package git

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// alternates lists the object folders that the repository borrows from, and those that they borrow from.
func (h History) alternates(ctx context.Context) (dirs []string, _ error) {
	if !exists(h.commonDir, "objects", "info", "alternates") {
		return nil, nil
	}
	out, err := h.repo.run(ctx, "count-objects", "-v")
	if err != nil {
		return nil, err
	}
	for line := range strings.SplitSeq(out, "\n") {
		dir, ok := strings.CutPrefix(line, "alternate: ")
		if !ok {
			continue
		}
		if strings.HasPrefix(dir, `"`) {
			if dir, err = strconv.Unquote(dir); err != nil {
				return nil, err
			}
		}
		dirs = append(dirs, filepath.FromSlash(dir))
	}
	return dirs, nil
}

// withoutHidden leaves out the versions that one of the hidden alternates holds.
func (h History) withoutHidden(ctx context.Context, versions []Version) ([]Version, error) {
	for _, dir := range h.hiddenAlternates {
		lender := h.repo.withStdin(blobLines(versions))
		lender.env = append(slices.Clone(lender.env), "GIT_OBJECT_DIRECTORY="+dir)
		out, err := lender.run(ctx, "cat-file", "--batch-check=%(objectname)")
		if err != nil {
			return nil, err
		}
		lines := strings.Split(out, "\n")
		versions = slices.DeleteFunc(slices.Clone(versions), func(v Version) bool {
			return !slices.Contains(lines, v.Blob+" missing")
		})
	}
	return versions, nil
}

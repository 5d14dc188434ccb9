package git

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// History reads which paths a repository holds and has held. It runs only plumbing
// commands, since the repository's settings can make `git log` start a program.
type History struct {
	layout
	repo command
	// hiddenAlternates are object folders from which ReadVersions gives nothing.
	hiddenAlternates []string
}

// OpenHistory finds the repository that Git would use in dir, which need not exist.
// The error is ErrNoRepository only if there is none, and not if it is one that cannot be read.
func OpenHistory(ctx context.Context, dir string) (History, error) {
	for !exists(dir, ".git") {
		if exists(dir, "HEAD") && exists(dir, "objects") {
			return History{}, fmt.Errorf("%s is a bare repository", dir)
		}
		if filepath.Dir(dir) == dir {
			return History{}, ErrNoRepository
		}
		dir = filepath.Dir(dir)
	}
	l, err := locate(ctx, dir)
	if err != nil {
		return History{}, fmt.Errorf("the repository in %s cannot be read: %s", dir, err.Error())
	}
	return History{layout: l, repo: command{dir: l.top, env: []string{"GIT_DIR=" + l.gitDir}}}, nil
}

// CurrentPaths lists the paths in the index and in HEAD, from the top of the working tree.
func (h History) CurrentPaths(ctx context.Context) ([]string, error) {
	index, err := h.repo.run(ctx, "ls-files", "-z")
	if err != nil {
		return nil, err
	}
	head, err := h.repo.line(ctx, "rev-parse", "-q", "--verify", "HEAD")
	if err != nil || head == "" {
		return splitNUL(index), err
	}
	tree, err := h.repo.run(ctx, "ls-tree", "-r", "-z", "--name-only", "--full-tree", head)
	return splitNUL(index + tree), err
}

// CurrentVersions gives what HEAD and the index hold for each of the paths, which are from the top of the
// working tree. A version that the repository lacks is left out, and so is all beyond gitexec.MaxOutput.
func (h History) CurrentVersions(ctx context.Context, paths []string) (versions []Blob, err error) {
	paths = slices.DeleteFunc(slices.Clone(paths), func(name string) bool { return strings.Contains(name, "\n") })
	var names strings.Builder
	for _, name := range paths {
		fmt.Fprintf(&names, "HEAD:%s\n:0:%s\n", name, name)
	}
	out, err := h.repo.withStdin(names.String()).run(ctx, "cat-file", "--batch=%(objectsize)")
	for i, data := range splitBatch(out) {
		if data != nil && i < 2*len(paths) {
			versions = append(versions, Blob{Path: paths[i/2], Data: data})
		}
	}
	return versions, err
}

// AllPaths lists the paths of every commit that a ref, a reflog or one of the names leads to,
// with repeats. A name that is not a commit's is ignored.
func (h History) AllPaths(ctx context.Context, names []string) ([]string, error) {
	commits, err := h.commits(ctx, names)
	if err != nil || commits == "" {
		return nil, err
	}
	// -c has the files that a merge itself brings in. The rest are in its parents.
	changed, err := h.repo.withStdin(commits).run(ctx,
		"diff-tree", "--stdin", "--no-commit-id", "--root", "-c", "-r", "--no-renames", "--name-only", "-z")
	return splitNUL(changed), err
}

// Fingerprint changes whenever the result of AllPaths may, and is much quicker to get.
func (h History) Fingerprint(ctx context.Context, names []string) (string, error) {
	tips, err := h.commits(ctx, names, "--no-walk")
	if err != nil {
		return "", err
	}
	digest := sha256.New()
	fmt.Fprintln(digest, h.gitDir, tips)
	for _, name := range []string{"shallow", "info/grafts"} { // these change the parents of commits
		if info, err := os.Stat(filepath.Join(h.commonDir, name)); err == nil {
			fmt.Fprintln(digest, name, info.Size(), info.ModTime().UnixNano())
		}
	}
	return string(digest.Sum(nil)), nil
}

func (h History) commits(ctx context.Context, names []string, options ...string) (string, error) {
	args := slices.Concat([]string{"rev-list", "--all", "--reflog"}, options, []string{"--ignore-missing", "--stdin"})
	return h.repo.withStdin(strings.Join(names, "\n")).run(ctx, args...)
}

// NamesBlob reports whether one of the names is that of a file's content.
func (h History) NamesBlob(ctx context.Context, names []string) (bool, error) {
	types, err := h.repo.withStdin(strings.Join(names, "\n")).run(ctx, "cat-file", "--batch-check=%(objecttype)")
	return slices.Contains(strings.Split(types, "\n"), "blob"), err
}

// DiffsSubmodules reports whether the settings make a diff show the files of submodules, which have their own history.
func (h History) DiffsSubmodules(ctx context.Context) (bool, error) {
	if !exists(h.top, ".gitmodules") {
		return false, nil
	}
	reader := h.repo
	reader.userConfig = true
	format, err := reader.line(ctx, "config", "diff.submodule")
	return format == "diff", err
}

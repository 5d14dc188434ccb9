package git

import (
	"context"
	"errors"
	"strings"
)

// Reachable reports whether a ref of the folder's repository leads to a commit. It is false if the repository
// cannot be read.
func Reachable(ctx context.Context, folder, commit string) bool {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	repo, err := openRefs(ctx, folder)
	if err != nil {
		return false
	}
	beyond, err := repo.line(ctx, "rev-list", "-n", "1", commit, "--not", "--all")
	return err == nil && beyond == ""
}

// IsOnBranch reports whether a folder's repository has a branch checked out.
func IsOnBranch(ctx context.Context, folder, branch string) bool {
	repo, err := FindState(ctx, folder)
	if err != nil {
		return false
	}
	head, err := repo.git().line(ctx, "symbolic-ref", "-q", "HEAD")
	return err == nil && head == "refs/heads/"+branch
}

// Versions are the objects that a repository has for the files of one folder, by path within it.
type Versions struct {
	// Base is what one commit holds.
	Base map[string]string
	// Later is what the commits beyond it, on any branch or tag, have made of a path. A deletion is all zeros.
	Later map[string][]string
}

// ReadVersions looks at the latest thousand commits. base may be empty.
func ReadVersions(ctx context.Context, folder, base string) (Versions, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	v := Versions{Base: map[string]string{}, Later: map[string][]string{}}
	repo, err := openRefs(ctx, folder)
	if err != nil {
		return v, err
	}
	repo.env, repo.dir = append(repo.env, "GIT_WORK_TREE="+repo.dir), folder
	args := []string{"rev-list", "-n", "1000", "--ignore-missing", "--branches", "--tags", "--remotes", "HEAD"}
	if base != "" {
		listing, err := repo.run(ctx, "ls-tree", "-r", "-z", base)
		if err != nil {
			return v, err
		}
		for _, line := range splitNUL(listing) {
			info, name, _ := strings.Cut(line, "\t")
			v.Base[name] = info[strings.LastIndexByte(info, ' ')+1:]
		}
		args = append(args, "--not", base)
	}
	commits, err := repo.run(ctx, args...)
	if err != nil || commits == "" {
		return v, err
	}
	repo.stdin = []byte(commits)
	raw, err := repo.run(ctx, "diff-tree", "--stdin", "--no-commit-id", "--root", "--relative", "--no-renames",
		"-r", "-z")
	items := splitNUL(raw)
	for i := 0; i+1 < len(items); i += 2 {
		if info := strings.Fields(items[i]); len(info) == 5 {
			v.Later[items[i+1]] = append(v.Later[items[i+1]], info[3])
		}
	}
	return v, err
}

// Base is the commit of the user's folder that a workspace starts from, or "". For a copy whose history the folder
// does not share, it is the folder's HEAD.
func Base(ctx context.Context, folder, workspace string) string {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	user, err := openRefs(ctx, folder)
	if err != nil {
		return ""
	}
	if copied, err := openRefs(ctx, workspace); err == nil && workspace != folder {
		if id := copied.commit(ctx, "HEAD"); id != "" && user.commit(ctx, id) != "" {
			return id
		}
	}
	return user.commit(ctx, "HEAD")
}

// UnmergedRefs lists the branches, tags and stash of a workspace that hold commits
// which are neither behind its HEAD nor in the user's repository.
func UnmergedRefs(ctx context.Context, folder, workspace string) (names []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	copied, err := openRefs(ctx, workspace)
	if errors.Is(err, ErrNoRepository) || (err == nil && !exists(workspace, ".git")) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	args := []string{"for-each-ref", "--format=%(objectname) %(refname:short)", "refs/heads", "refs/tags", "refs/stash"}
	if copied.commit(ctx, "HEAD") != "" {
		args = append(args, "--no-merged=HEAD")
	}
	refs, err := copied.run(ctx, args...)
	if err != nil || refs == "" {
		return nil, err
	}
	unknown := refs
	if user, err := openRefs(ctx, folder); err == nil {
		user.stdin = []byte(refs)
		if unknown, err = user.run(ctx, "cat-file", "--batch-check=known%(rest)"); err != nil {
			return nil, err
		}
	}
	for line := range strings.Lines(refs) {
		if id, name, _ := strings.Cut(strings.TrimSpace(line), " "); strings.Contains(unknown, id) {
			names = append(names, name)
		}
	}
	return names, nil
}

// openRefs gives a command for reading the refs of the repository around dir.
func openRefs(ctx context.Context, dir string) (command, error) {
	if dir == "" {
		return command{}, ErrNoRepository
	}
	l, err := locate(ctx, dir)
	return command{dir: l.top, env: []string{"GIT_DIR=" + l.gitDir}}, err
}

func (c command) commit(ctx context.Context, name string) string {
	id, _ := c.verify(ctx, name+"^{commit}") // a failure also means that there is none
	return id
}

package git

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"hecate/backend/platform/fault"
	"hecate/backend/sandbox"
	"hecate/backend/sandbox/signer"
)

// Blob is a file as a commit holds it. An empty Mode means that there is no such file.
type Blob struct {
	Path, Mode string
	Data       []byte
}

// The modes of a Blob.
const (
	ModeFile       = "100644"
	ModeExecutable = "100755"
	ModeLink       = "120000"
	modeSubmodule  = "160000"
)

// Commit is a commit that is being built. It adds only objects and a new branch to the repository: it has an index
// of its own, and runs no hook or filter. It is signed if the user signs.
type Commit struct {
	*Snapshot
	parent, ref string
	entries     map[string]treeEntry // the parent's, by path
}

type treeEntry struct{ mode, id string }

// NewCommit starts a commit on parent, or a first commit if that is empty. The caller closes it.
func NewCommit(ctx context.Context, dir, parent, branch string) (_ *Commit, err error) {
	repo, err := Open(ctx, dir)
	if err != nil {
		return nil, fault.New(fault.Conflict, "There is no repository to commit to: %w.", err).
			Try("Apply the changes, or save them as a patch.")
	}
	defer func() {
		if err != nil {
			_ = repo.Close() // the first failure is the one to report
		}
	}()
	c := &Commit{Snapshot: repo, parent: parent, ref: "refs/heads/" + branch, entries: map[string]treeEntry{}}
	if !c.isValidBranch(ctx, branch) {
		return nil, fault.New(fault.Invalid, "%.80q is not a name that Git allows for a branch.", branch).
			Try("Use letters, digits, - and /, such as fix/login.")
	}
	// The current branch may have no commit yet, and giving it one would change the checkout.
	if id, _ := c.source.verify(ctx, c.ref); id != "" || branch == repo.Branch {
		return nil, fault.New(fault.Conflict, "There is a branch %q already.", branch).Try("Choose another name.")
	}
	c.isolated.env = append(c.isolated.env, "GIT_INDEX_FILE="+filepath.Join(c.tempDir, "commit-index"))
	if parent == "" {
		return c, nil
	}
	listing, err := c.isolated.run(ctx, "ls-tree", "-r", "-z", parent)
	if err == nil {
		_, err = c.isolated.run(ctx, "read-tree", parent)
	}
	if err != nil {
		return nil, fault.New(fault.Conflict, "The commit that the work started from cannot be read: %w.", err).
			Try("Apply the changes, or save them as a patch.")
	}
	for _, line := range splitNUL(listing) {
		info, name, _ := strings.Cut(line, "\t")
		if parts := strings.Fields(info); len(parts) == 3 {
			c.entries[name] = treeEntry{mode: parts[0], id: parts[2]}
		}
	}
	return c, nil
}

// Read gives a file of the parent as a checkout would hold it. obstacle says why the path cannot be committed, if
// it cannot.
func (c *Commit) Read(ctx context.Context, name string) (file Blob, obstacle string, err error) {
	for at := name; at != "."; at = path.Dir(at) {
		if c.entries[at].mode == modeSubmodule {
			return file, "is in the submodule " + at, nil
		}
	}
	out, err := c.isolated.run(ctx, "check-attr", "-z", "filter", "--", name)
	if items := splitNUL(out); len(items) == 3 && items[2] != "unspecified" && items[2] != "unset" {
		return file, fmt.Sprintf("needs the Git filter %q, which Hecate does not run", items[2]), nil
	}
	entry, found := c.entries[name]
	if err != nil || !found {
		return file, "", err
	}
	args := []string{"cat-file", "--filters", "--path=" + c.prefix + name, entry.id}
	if entry.mode == ModeLink {
		args = []string{"cat-file", "blob", entry.id}
	}
	top := c.isolated
	top.dir = c.top
	data, err := top.run(ctx, args...)
	return Blob{name, entry.mode, []byte(data)}, "", err
}

// Write commits the files and makes the branch.
func (c *Commit) Write(ctx context.Context, files []Blob, message string) (string, error) {
	var removed, added string
	for _, file := range files {
		if file.Mode == "" {
			if entry, found := c.entries[file.Path]; found {
				removed += "0 " + entry.id + "\t" + c.prefix + file.Path + "\x00"
			}
			continue
		}
		conversion := "--path=" + file.Path
		if file.Mode == ModeLink {
			conversion = "--no-filters"
		}
		id, err := c.runWithInput(ctx, string(file.Data), "hash-object", "-w", "--stdin", conversion)
		if err != nil {
			return "", err
		}
		added += file.Mode + " " + id + "\t" + c.prefix + file.Path + "\x00"
	}
	_, err := c.runWithInput(ctx, removed+added, "update-index", "--add", "--replace", "-z", "--index-info")
	if err != nil {
		return "", err
	}
	tree, err := c.runWithInput(ctx, "", "write-tree", "--missing-ok")
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", tree}
	if c.parent != "" {
		args = append(args, "-p", c.parent)
	}
	c.setDefaultIdentity(ctx)
	id, err := c.runWithInput(ctx, strings.TrimSpace(message)+"\n", args...)
	if err == nil && c.settings.IsOn("commit.gpgsign") {
		id, err = c.sign(ctx, id)
	}
	if err != nil {
		return "", err
	}
	// A kill here would leave the ref's lock behind.
	if _, err := c.source.run(context.WithoutCancel(ctx), "update-ref", "--no-deref", c.ref, id, ""); err != nil {
		return "", fault.New(fault.Conflict, "The branch could not be made: %w.", err).Try("Choose another name.")
	}
	return id, nil
}

// runWithInput runs Git with an input, and trims its output.
func (c *Commit) runWithInput(ctx context.Context, input string, args ...string) (string, error) {
	out, err := c.isolated.withStdin(input).run(ctx, args...)
	return strings.TrimSpace(out), err
}

// setDefaultIdentity supplies the name or address that the user has not given Git.
func (c *Commit) setDefaultIdentity(ctx context.Context) {
	for key, fallback := range map[string]string{"name": "Hecate", "email": "hecate@localhost"} {
		if value, _ := c.isolated.line(ctx, "config", "user."+key); value == "" {
			setting := strings.ToUpper(key) + "=" + fallback
			c.isolated.env = append(c.isolated.env, "GIT_AUTHOR_"+setting, "GIT_COMMITTER_"+setting)
		}
	}
}

// sign writes a signed copy of a commit.
func (c *Commit) sign(ctx context.Context, id string) (string, error) {
	object, err := c.isolated.run(ctx, "cat-file", "commit", id)
	if err != nil {
		return "", err
	}
	source := signer.Source{Settings: c.settings, Environ: sandbox.SigningEnviron(), Writable: func(path string) bool {
		_, working := c.workingPath(path)
		return working
	}}
	signature, err := signer.New(source).Sign(ctx, []byte(object))
	if err != nil {
		return "", err
	}
	name := "gpgsig"
	if len(id) == 2*sha256.Size {
		name = "gpgsig-sha256"
	}
	header, message, _ := strings.Cut(object, "\n\n")
	folded := strings.ReplaceAll(strings.TrimSuffix(string(signature), "\n"), "\n", "\n ")
	return c.runWithInput(
		ctx,
		header+"\n"+name+" "+folded+"\n\n"+message,
		"hash-object",
		"-w",
		"-t",
		"commit",
		"--stdin",
	)
}

package git

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"context"
	"crypto/sha1" //nolint:gosec // it is how Git names objects
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"maps"
	"math"
	"slices"
	"strings"

	"hecate/backend/platform/fault"
	"hecate/backend/sandbox"
	"hecate/backend/sandbox/signer"
)

// maxTransfer bounds the objects that one landing adds, which pass through memory.
const maxTransfer = math.MaxInt32

// draftCommit is a commit whose first parent is the one before it.
type draftCommit struct {
	tree, message string
	merged        []string // further parents
	// original is the workspace's commit that this one repeats. It is nil for the commit that the landing makes.
	original *SourceCommit
}

func (d *Draft) newHash() hash.Hash {
	if d.settings.Get("extensions.objectformat") == "sha256" {
		return sha256.New()
	}
	return sha1.New() //nolint:gosec // it is how Git names objects
}

// writeObject adds a loose object to the draft, without the cost of a process.
func (d *Draft) writeObject(kind string, data []byte) (string, error) {
	object := append(fmt.Appendf(nil, "%s %d\x00", kind, len(data)), data...)
	sum := d.newHash()
	sum.Write(object)
	id := hex.EncodeToString(sum.Sum(nil))
	name := "objects/" + id[:2] + "/" + id[2:]
	if exists(d.tempDir, name) {
		return id, nil
	}
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, err := w.Write(object)
	if err := errors.Join(err, w.Close()); err != nil {
		return "", err
	}
	return id, writeFiles(d.tempDir, map[string]string{name: packed.String()})
}

// Identity is the user's name and address for Git, or Hecate's where they have given none.
func (s *Snapshot) Identity() (name, email string) {
	return cmp.Or(s.settings.Get("user.name"), "Hecate"), cmp.Or(s.settings.Get("user.email"), "hecate@localhost")
}

// committer is fixed at its first use, so that the commit that was checked keeps its id.
func (d *Draft) committer(ctx context.Context) (_ string, err error) {
	if d.identity == "" {
		name, email := d.Identity()
		git := d.git()
		git.env = append(git.env, "GIT_COMMITTER_NAME="+name, "GIT_COMMITTER_EMAIL="+email)
		d.identity, err = git.line(ctx, "var", "GIT_COMMITTER_IDENT")
	}
	return d.identity, err
}

// Export adds the unsigned commits to the user's repository, with no ref, so that a copy can check them out.
func (d *Draft) Export(ctx context.Context) (string, error) { return d.export(ctx, false) }

func (d *Draft) export(ctx context.Context, sign bool) (tip string, err error) {
	start := cmp.Or(d.tip, d.base)
	tip = start
	for _, c := range d.commits {
		if tip, err = d.writeCommit(ctx, c, tip, sign); err != nil {
			return "", err
		}
	}
	revisions := revisionRange(tip, start, d.base)
	if err := transfer(ctx, d.git(), d.source, revisions); err != nil {
		return "", err
	}
	for _, module := range d.modules {
		if err := transfer(ctx, module.copy, module.user, revisionRange(module.id, module.pinned)); err != nil {
			return "", err
		}
	}
	return tip, d.exportLFS(ctx, revisions)
}

// revisionRange is the input that has Git walk from a commit and stop at others. Empty names are left out.
func revisionRange(tip string, known ...string) string {
	revisions := tip + "\n"
	for _, id := range known {
		if id != "" {
			revisions += "^" + id + "\n"
		}
	}
	return revisions
}

// transfer copies objects as a fetch would: the receiver names each by its content.
func transfer(ctx context.Context, from, to command, revisions string) error {
	from.limit = maxTransfer
	pack, err := from.withStdin(revisions).run(ctx, "pack-objects", "-q", "--revs", "--stdout", "--missing=allow-any")
	if err != nil {
		return err
	}
	_, err = to.withStdin(pack).run(ctx, "unpack-objects", "-q")
	return err
}

// writeCommit gives the original itself where nothing about it has to change.
func (d *Draft) writeCommit(ctx context.Context, c draftCommit, parent string, sign bool) (string, error) {
	parents := slices.Concat(strings.Fields(parent), c.merged)
	if o := c.original; o != nil && o.tree == c.tree && slices.Equal(o.parents, parents) && (o.signed || !sign) {
		return o.ID, nil
	}
	committer, err := d.committer(ctx)
	if err != nil {
		return "", err
	}
	author, encoding := committer, ""
	if c.original != nil {
		author, encoding = c.original.author, c.original.encoding
	}
	header := "tree " + c.tree + "\n"
	for _, id := range parents {
		header += "parent " + id + "\n"
	}
	header += "author " + author + "\ncommitter " + committer + "\n"
	if encoding != "" {
		header += "encoding " + encoding + "\n"
	}
	if sign {
		signature, err := d.sign(ctx, header+"\n"+c.message)
		if err != nil {
			return "", err
		}
		header += signature
	}
	return d.writeObject("commit", []byte(header+"\n"+c.message))
}

// sign gives the header that signs a commit.
func (d *Draft) sign(ctx context.Context, object string) (string, error) {
	source := signer.Source{Settings: d.settings, Environ: sandbox.SigningEnviron(), Writable: func(path string) bool {
		_, working := d.workingPath(path)
		return working
	}}
	signature, err := signer.New(source).Sign(ctx, []byte(object))
	if err != nil {
		return "", fault.New(fault.Conflict, "Nothing was committed: %w.", err).
			Try("Check that `git commit` can sign in your terminal, then commit again.")
	}
	name := "gpgsig"
	if d.newHash().Size() == sha256.Size {
		name = "gpgsig-sha256"
	}
	return name + " " + strings.ReplaceAll(strings.TrimSuffix(string(signature), "\n"), "\n", "\n ") + "\n", nil
}

// Count is the number of commits that the draft adds.
func (d *Draft) Count() int { return len(d.commits) }

// NewMessage is the message of the commit that the landing itself makes, which is the last. It is empty if the
// workspace's own commits hold all the work.
func (d *Draft) NewMessage() string {
	if last := len(d.commits) - 1; last >= 0 && d.commits[last].original == nil {
		return d.commits[last].message
	}
	return ""
}

// Adopt gives the last commit the files and the message of a checkout's HEAD, where hooks have made it again. It
// lists the paths that they changed, from the top of the repository. The checkout may be removed afterwards.
func (d *Draft) Adopt(ctx context.Context, checkout string) ([]string, error) {
	l, err := d.addSource(ctx, checkout)
	if err != nil {
		return nil, err
	}
	head := command{dir: l.top, env: []string{"GIT_DIR=" + l.gitDir}}.commit(ctx, "HEAD")
	made, err := d.readCommits(ctx, []string{head})
	if err != nil {
		return nil, err
	}
	last := &d.commits[len(d.commits)-1]
	_, changed, err := d.git().diffTrees(ctx, "", last.tree, made[0].tree)
	if err != nil {
		return nil, err
	}
	last.tree, last.message = made[0].tree, made[0].Message
	_, err = d.Export(ctx)
	d.sources = d.sources[:len(d.sources)-1]
	return slices.Sorted(maps.Keys(changed)), err
}

// StartsHistory reports whether the last commit has no parent.
func (d *Draft) StartsHistory() bool { return d.tip == "" && d.base == "" && len(d.commits) == 1 }

package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/sandbox"
)

const maxEditBytes = 8 << 20

var (
	errStale = errors.New(
		"has changed since you last saw it, so nothing was written; read it again, then redo the change",
	)
	errNotAsApproved = errors.New("has changed since this change was shown for approval, so nothing was written; " +
		"read it again, then redo the change")
	errExists = errors.New("already exists; update it, or delete it first")
	errLink   = errors.New(
		"is a symbolic link, which a patch does not add, move or delete; name its target, or use a command",
	)
)

// The operations that differ in what they need of the file.
const (
	opWrite  = "write"
	opAppend = "append"
	opAdd    = "add"
	opDelete = "delete"
	opMove   = "move"
)

// changeSet is the changes that one call of a file tool asks for. Its preview and its run compute them in the same
// way, so what is approved is what is written.
type changeSet struct {
	tool    string
	propose bool
	charset workspace.Charset // by the encoding argument
	changes []change
}

// change is the part of a set that concerns one file.
type change struct {
	operation, path string
	to              string // where it moves
	quotes          string // the argument in which the model quotes the file
	// rewrite gives the new text, and anything that the model should know about
	// it. It is nil if the file is deleted, or moves as it is.
	rewrite func(text string) (after, remark string, err error)
}

// draft is a change applied, in memory, to one version of the file.
type draft struct {
	run.FileChange
	run.Restore
	operation     string
	before, after []byte            // nil where there is no file
	charset       workspace.Charset // in which both are read
	remark        string
	exactDiff     []byte // set if Diff is masked
}

func (d draft) isNoOp() bool { return d.From == "" && d.Before == d.After }

// writeOnly reports whether the change tells the model nothing of what the file held.
func (c change) writeOnly() bool {
	return c.operation == opWrite || c.operation == opAppend || c.operation == opAdd
}

func (s changeSet) readsSecret() bool {
	return slices.ContainsFunc(
		s.changes,
		func(c change) bool { return !c.writeOnly() && workspace.LikelySecret(c.path) },
	)
}

// content gives a file as the calls so far would leave it, or nil if there would be none.
func (r *DryRun) content(name string, refuseLink bool) (at string, data []byte, err error) {
	if at, err = r.Files.ResolveWritable(name); err != nil {
		return "", nil, err
	}
	if refuseLink && r.Files.IsLink(name) {
		return "", nil, errLink
	}
	data, drafted := r.drafts[at]
	if !drafted {
		data, err = r.Files.Read(at, maxEditBytes)
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	return at, data, err
}

func (c change) draft(r *DryRun, charset workspace.Charset) (d draft, err error) {
	d.operation = c.operation
	refuseLink := c.operation == opAdd || c.operation == opDelete || c.to != ""
	if d.Path, d.before, err = r.content(c.path, refuseLink); err != nil {
		return d, err
	}
	if err := checkSecretLink(c.path, d.Path); err != nil && !c.writeOnly() {
		return d, err
	}
	d.Before = digestOf(d.before)
	trackSecrets(r.Secrets, r.Files, d.Path)
	_, drafted := r.drafts[d.Path]
	switch seen := r.Seen[d.Path]; {
	case d.before == nil && !c.writeOnly():
		return d, fs.ErrNotExist
	case d.before != nil && c.operation == opAdd:
		return d, errExists
	case d.before != nil && !drafted && seen != "" && seen != d.Before:
		return d, errStale
	}
	d.charset = r.Files.Charsets(charset, r.drafts).Of(d.Path)
	if err := c.setContent(&d, r.Secrets); err != nil {
		return d, err
	}
	if c.to != "" {
		if err := d.moveTo(r, c.to); err != nil {
			return d, err
		}
	}
	if info, err := r.Files.Stat(d.Path); err == nil && d.after == nil {
		d.Mode = info.Mode().Perm()
	}
	d.After = digestOf(d.after)
	d.Folder = r.Files.MissingFolder(d.Path)
	d.computeDiff()
	d.maskDiff(r.Secrets)
	return d, nil
}

func (d *draft) moveTo(r *DryRun, name string) error {
	to, existing, err := r.content(name, true)
	if err == nil && existing != nil && to != d.Path {
		err = errExists
	}
	if err != nil {
		return fmt.Errorf("cannot move to %s", pathError(name, err).Error())
	}
	if to != d.Path {
		d.From, d.Path = d.Path, to
	}
	return nil
}

// setContent computes the content after the change.
func (c change) setContent(d *draft, secrets *sandbox.Secrets) error {
	if c.rewrite == nil {
		if c.operation != opDelete {
			d.after = d.before
		}
		return nil
	}
	document, err := workspace.Decode(d.before, d.charset)
	if err != nil {
		return notText(err)
	}
	text, remark, err := c.rewriteMasked(secrets, d.Path, document.Text)
	note := document.Note()
	switch {
	case err != nil && note != "":
		return errors.New(withNote(err.Error(), "%s", note))
	case err != nil:
		return err
	case len(text) > maxEditBytes:
		return fmt.Errorf("would grow past the limit of %d bytes", maxEditBytes)
	}
	d.charset, d.remark = document.Charset(), remark
	if note != "" {
		d.remark += " " + note
	}
	d.after, err = document.Encode(text)
	return err
}

func digestOf(content []byte) string {
	if content == nil {
		return ""
	}
	return workspace.Digest(content)
}

// drafts computes every change, each on top of those before it.
// They are added to the dry run only if all succeed and are not just proposed.
func (s changeSet) drafts(r *DryRun) (drafts []draft, shown []run.FileChange, err error) {
	next := &DryRun{Files: r.Files, Seen: r.Seen, Secrets: r.Secrets, drafts: map[string][]byte{}}
	maps.Copy(next.drafts, r.drafts)
	for _, c := range s.changes {
		d, err := c.draft(next, s.charset)
		if err != nil {
			return nil, nil, s.errorAt(c.path, err)
		}
		next.drafts[d.Path] = d.after
		if d.From != "" {
			next.drafts[d.From] = nil
		}
		drafts = append(drafts, d)
		shown = append(shown, d.FileChange)
	}
	if !s.propose {
		r.drafts = next.drafts
	}
	return drafts, shown, nil
}

func (s changeSet) errorAt(path string, err error) error {
	if len(s.changes) > 1 {
		return fmt.Errorf("No file was changed. %w", pathError(path, err))
	}
	return pathError(path, err)
}

func (s changeSet) preview(r *DryRun) run.Preview {
	_, shown, err := s.drafts(r)
	switch {
	case err != nil && s.readsSecret():
		// The model may see a problem before the user is asked, and its details would let it guess at the secret.
		return run.Preview{
			Problem: "This change does not fit. It concerns a file that is likely to hold secrets, " +
				"so the reason is withheld; read_file asks the user for that file.",
		}
	case err != nil:
		return run.Preview{Problem: r.Secrets.MaskClipped(failed(err).Text)}
	}
	return run.Preview{Changes: shown}
}

func (s changeSet) run(ctx context.Context, env *Env) Result {
	drafts, shown, err := s.drafts(&DryRun{Files: env.Files, Seen: env.Seen, Secrets: env.Secrets})
	if err != nil {
		return failed(err)
	}
	if err := checkApproved(shown, env.Approved); err != nil {
		return failed(err)
	}
	if err := ctx.Err(); err != nil {
		return failed(err)
	}
	if !s.propose {
		if err := s.write(env.Files, drafts); err != nil {
			return failed(err)
		}
	}
	return noteSyntax(ctx, env, drafts, s.report(env, drafts))
}

func checkApproved(changes []run.FileChange, approved *run.Preview) error {
	same := func(a, b run.FileChange) bool {
		return a.Path == b.Path && a.From == b.From && a.Before == b.Before && a.After == b.After
	}
	switch {
	case approved == nil:
		return nil
	case approved.Problem != "":
		return errors.New(
			"this change could not be shown when approval was asked, so nothing was written; " +
				"read the file again, then send the change again",
		)
	}
	for i, c := range changes {
		if i >= len(approved.Changes) || !same(c, approved.Changes[i]) {
			return pathError(cmp.Or(c.From, c.Path), errNotAsApproved)
		}
	}
	return nil
}

func (s changeSet) write(files *workspace.Root, drafts []draft) error {
	var edits []workspace.Edit
	for _, d := range drafts {
		if !d.isNoOp() {
			edits = append(edits, workspace.Edit{Path: d.Path, From: d.From, Before: d.before, After: d.after})
		}
	}
	err := files.Apply(edits...)
	failure, ok := errors.AsType[*workspace.EditError](err)
	switch {
	case !ok || errors.Is(err, workspace.ErrPartial):
		return err
	case errors.Is(err, workspace.ErrChanged):
		return s.errorAt(failure.Path, errStale)
	}
	return s.errorAt(failure.Path, failure.Err)
}

// report records a patch for each file, and tells the model.
func (s changeSet) report(env *Env, drafts []draft) Result {
	var lines []string
	var added, deleted, patches int
	seen := map[string]string{}
	for _, d := range drafts {
		if d.isNoOp() {
			lines = append(lines, quoted(d.Path)+" already has this content.")
			continue
		}
		added += d.Additions
		deleted += d.Deletions
		patches++
		d.ArtifactID, d.Status = run.NewID("art"), run.PatchApplied
		size := fmt.Sprintf("(+%d -%d)", d.Additions, d.Deletions)
		if s.propose {
			d.Status = run.PatchProposed
			lines = append(lines, fmt.Sprintf("Proposed a change to %s %s as %s. The file is unchanged.%s",
				quoted(d.Path), size, d.ArtifactID, d.remark))
		} else {
			lines = append(lines, fmt.Sprintf("%s %s %s.%s", d.verb(), quoted(d.Path), size, d.remark))
			seen[d.Path] = d.After
			trackSecrets(env.Secrets, env.Files, d.Path)
			if d.From != "" {
				seen[d.From] = ""
			}
		}
		if d.exactDiff != nil {
			if hash, err := env.SaveBlob(d.exactDiff); err == nil { // without it, the patch is refused by its digest
				d.Blob = hash
			}
		}
		env.Record(&run.FilePatched{
			CallID:        env.CallID,
			Tool:          s.tool,
			Operation:     d.operation,
			Path:          d.Path,
			ArtifactID:    d.ArtifactID,
			BeforeExisted: d.before != nil,
			Status:        d.Status,
			Change:        d.FileChange,
			Restore:       d.Restore,
		})
	}
	result := succeeded(fmt.Sprintf("+%d -%d", added, deleted), strings.Join(lines, "\n"))
	result.Seen = seen
	if patches == 0 {
		result.Summary = "no change"
	}
	return result
}

func (d draft) verb() string {
	switch {
	case d.before == nil:
		return "Created"
	case d.after == nil:
		return "Deleted"
	case d.From != "":
		return "Moved " + quoted(d.From) + " to"
	}
	return "Changed"
}

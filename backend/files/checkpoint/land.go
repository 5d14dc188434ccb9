package checkpoint

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/files/git"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/fspath"
)

// Selection says which of the changes that the user reviewed are meant.
type Selection struct {
	Revision       string   `json:"expected_revision" doc:"Of the changes as they were reviewed."`
	Paths          []string `json:"paths,omitempty" doc:"Files or folders; all of them if absent. A renamed file brings its old name along."`
	AllowUnchecked bool     `json:"allow_unchecked,omitempty" doc:"Apply although the task's check has not judged these files, or commit without running it."`
}

var errNoChanges = fault.New(fault.Conflict, "There are no changes to land.").Try("Read the list of changes again.")

var errOutdated = fault.New(fault.Conflict, "The files have changed since you reviewed them.").Try("Review them again.")

var errUnchecked = fault.New(fault.Unchecked, "Nothing was landed, since the check has not judged these files.").
	Try("Run the check again, or land them with allow_unchecked.")

func (r *Review) selectDeltas(s Selection) ([]run.Delta, error) {
	if err := r.checkRevision(s.Revision); err != nil {
		return nil, err
	}
	wanted, found := map[string]bool{}, map[string]bool{}
	for _, at := range s.Paths {
		wanted[strings.TrimSuffix(at, "/")] = true
	}
	covers := func(at string) bool {
		return len(s.Paths) == 0 ||
			slices.ContainsFunc(pathPrefixes(at), func(step string) bool { return wanted[step] })
	}
	for _, file := range slices.Concat(r.Files, r.Own) {
		if file.From != "" && covers(file.Path) {
			wanted[file.From] = true
		}
	}
	for _, d := range r.work {
		for _, step := range pathPrefixes(d.Path) {
			found[step] = found[step] || covers(d.Path)
		}
	}
	for _, at := range s.Paths {
		if !found[strings.TrimSuffix(at, "/")] {
			return nil, fault.New(fault.Invalid, "%.200q is not among the changes.", at).
				Try("Give paths as the list of changes has them.")
		}
	}
	// The folders above a chosen file come along.
	chosen := slices.DeleteFunc(slices.Clone(r.work), func(d run.Delta) bool { return !found[d.Path] })
	if len(chosen) == 0 {
		return nil, errNoChanges
	}
	return chosen, r.refuseUnresolved(chosen)
}

// count is the number of files among some deltas, as they are listed: a rename is one.
func (r *Review) count(deltas []run.Delta) int {
	files := map[string]bool{}
	for _, d := range deltas {
		if d.Before != d.After && (d.Before.HasBytes() || d.After.HasBytes()) {
			files[d.Path] = d.After.HasBytes()
		}
	}
	for _, file := range slices.Concat(r.agent, r.own) {
		if file.From != "" && files[file.Path] && !files[file.From] {
			delete(files, file.From)
		}
	}
	return len(files)
}

// Apply merges changes into the user's folder, all or none, and passes the fact
// to journal. A path that was applied before is merged from there.
func (r *Review) Apply(s Selection, journal func(*run.Landed) error) error {
	f := r.files
	if r.incomplete != "" && len(s.Paths) == 0 {
		return fault.New(fault.Conflict,
			"Nothing was changed, since not all of the work could be applied. %s", r.incomplete).
			Try("Choose the files to apply, and copy the rest from %s.", f.Workspace)
	}
	chosen, err := r.selectDeltas(s)
	if err != nil {
		return err
	}
	if r.Unchecked && !s.AllowUnchecked {
		return errUnchecked
	}
	target, err := openRoot(f.Folder)
	if err != nil {
		return err
	}
	defer target.Close()
	p := f.planFor(target)
	for i, d := range chosen {
		if applied, ok := r.applied[d.Path]; ok {
			d.Before, chosen[i].Before = applied, applied
		}
		if d.Before == d.After {
			continue
		}
		if err := p.planApply(d); err != nil {
			return err
		}
	}
	deltas, err := p.finalize()
	if err != nil {
		return err
	}
	if len(p.conflicts) > 0 {
		return conflictError(p.conflicts, f.applyRemedy(p.conflicts))
	}
	if err := f.pin("", chosen); err != nil {
		return err
	}
	return f.writeAtomically(target, Intent{Applies: r.applies}, deltas, func() error {
		return journal(&run.Landed{Count: r.count(chosen), Deltas: chosen})
	})
}

const reasonBothChanged = "has been changed in your folder too"

// applyRemedy suggests an update only if that would bring one of the conflicts into the copy.
func (f *Files) applyRemedy(conflicts []Conflict) string {
	if slices.ContainsFunc(conflicts, func(c Conflict) bool { return c.Reason == reasonBothChanged }) {
		return "Update the copy from your folder and resolve the conflicts there, or apply the other files."
	}
	return "Apply the other files, and take what you need of these from " + f.Workspace + "."
}

// planApply plans to merge one change into the user's folder.
func (p *writePlan) planApply(d run.Delta) error {
	if err := p.storeLarge(d); err != nil {
		return err
	}
	now, err := p.storeAnySize(p.target, d.Path)
	if err != nil {
		return err
	}
	merged, clean, err := p.mergeSmall(now, d)
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(p.store.Hidden, func(dir string) bool { return p.liesIn(d.Path, dir) }):
		p.refuse(d.Path, "is in Hecate's own data")
	case !clean && (!now.Covered() || p.tooLarge(now, d.Before)):
		p.refuse(d.Path, "has been changed in your folder too, and is too large to merge or cannot be read")
	case !clean && !d.Before.HasBytes() && workspace.LikelySecret(d.Path):
		p.refuse(d.Path, "is in your folder too, and may hold secrets")
	case !clean:
		p.refuse(d.Path, reasonBothChanged)
	default:
		p.add(d.Path, now, merged)
	}
	return nil
}

// liesIn reports whether a path of the user's folder lies in dir, which is itself inside that folder.
func (f *Files) liesIn(at, dir string) bool {
	folder, dir := fspath.Canonical(f.Folder), fspath.Canonical(dir)
	return len(dir) > len(folder) && fspath.MayHold(dir, filepath.Join(folder, at))
}

// committable gives the chosen files for a commit or a patch. It fails if one is mixed with the user's edits, or is
// too large and large files are not allowed.
func (r *Review) committable(s Selection, allowLarge bool) ([]run.Delta, error) {
	chosen, err := r.selectDeltas(s)
	if err != nil {
		return nil, err
	}
	var files []run.Delta
	var conflicts []Conflict
	for _, d := range chosen {
		if r.InPlace && r.mixed[d.Path] {
			conflicts = append(conflicts, Conflict{d.Path, "holds your own edits to the same lines"})
		}
		if !allowLarge && r.files.tooLarge(d.Before, d.After) {
			conflicts = append(conflicts, Conflict{d.Path, "is too large for a patch"})
		}
		for _, side := range []*run.Content{&d.Before, &d.After} {
			if !side.HasBytes() {
				*side = run.Content{} // Git knows no folders
			}
		}
		if d.Before != d.After {
			files = append(files, d)
		}
	}
	switch {
	case len(conflicts) > 0:
		return nil, conflictError(conflicts, "Leave those files out, or commit them yourself.")
	case len(files) == 0:
		return nil, errNoChanges
	}
	return files, nil
}

func (f *Files) gitFile(at string, c run.Content) (git.Blob, error) {
	data, err := f.readContent(c)
	return git.Blob{Path: at, Mode: gitMode(c), Data: data}, err
}

func gitMode(c run.Content) string {
	switch {
	case c.Kind == run.Link:
		return git.ModeLink
	case c.Kind != run.RegularFile:
		return ""
	case c.Mode&0o100 != 0:
		return git.ModeExecutable
	}
	return git.ModeFile
}

// Patch writes the changes as `git apply` takes them.
func (r *Review) Patch(ctx context.Context, s Selection) (string, error) {
	deltas, err := r.committable(s, false)
	if err != nil {
		return "", err
	}
	var before, after []git.Blob
	for _, d := range deltas {
		old, err := r.files.gitFile(d.Path, d.Before)
		if err != nil {
			return "", err
		}
		present, err := r.files.gitFile(d.Path, d.After)
		if err != nil {
			return "", err
		}
		before, after = append(before, old), append(after, present)
	}
	return git.Patch(ctx, before, after)
}

// WriteTo puts all that would land, and what updates have brought, in another copy of the workspace's start,
// over whatever is there.
func (r *Review) WriteTo(dir string) error {
	if r.incomplete != "" {
		return fault.New(fault.Conflict, "Not all of the work could be landed. %s", r.incomplete).
			Try("Remove what is in the way from %s.", r.files.Workspace)
	}
	target, err := openRoot(dir)
	if err != nil {
		return err
	}
	defer target.Close()
	updates, err := r.files.diffTrees(r.startTree, r.baseTree)
	if err != nil {
		return err
	}
	updates = slices.DeleteFunc(updates, func(d run.Delta) bool { return !d.Covered() })
	if err := r.files.overwrite(target, updates); err != nil {
		return err
	}
	return r.files.overwrite(target, r.work)
}

func (f *Files) overwrite(target *os.Root, deltas []run.Delta) error {
	for _, d := range slices.Backward(deltas) {
		info, absent := target.Lstat(d.Path)
		if absent != nil || (info.IsDir() && d.After.Kind == run.Folder) {
			continue
		}
		if err := target.RemoveAll(d.Path); err != nil {
			return err
		}
	}
	for _, d := range deltas {
		if err := f.writeNew(target, d); err != nil {
			return err
		}
	}
	return nil
}

func (f *Files) writeNew(target *os.Root, d run.Delta) error {
	switch d.After.Kind {
	case run.Absent:
		return nil
	case run.Folder:
		return target.MkdirAll(d.Path, 0o777)
	}
	if err := f.storeLarge(d); err != nil {
		return err
	}
	if err := target.MkdirAll(path.Dir(d.Path), 0o777); err != nil {
		return err
	}
	return f.stage(target, d.Path, d.After)
}

// storeLarge stores a file that the review only hashed.
func (f *Files) storeLarge(d run.Delta) error {
	if !f.tooLarge(d.After) {
		return nil
	}
	stored, err := f.storeAnySize(f.root, d.Path)
	if err == nil && stored != d.After {
		return errOutdated
	}
	return err
}

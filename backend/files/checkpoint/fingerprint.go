package checkpoint

import (
	"fmt"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
)

// fingerprint names a workspace's files by how they differ from its start, so it comes back when they do.
func fingerprint(deltas []run.Delta) string {
	var state []byte
	for _, d := range deltas {
		if changesFile(d) {
			state = fmt.Appendf(state, "%q%v", d.Path, d.After)
		}
	}
	return workspace.Digest(state)[:32]
}

// changesFile leaves out folders and what is ignored, which a build makes in passing.
func changesFile(d run.Delta) bool {
	isFile := func(c run.Content) bool { return c.HasBytes() || c.Kind == run.Oversized }
	return d.Before != d.After && (isFile(d.Before) || isFile(d.After))
}

// EditedDuring reports whether a file has changed since a step began, in another way than the step changed it.
func (r *Review) EditedDuring(before *run.Checkpointed, step *run.FilesChanged) bool {
	if before.Tree == "" || r.tree == "" {
		return false
	}
	wrote := map[string]run.Content{}
	for _, d := range slices.Concat(step.Detail.Saved, step.Detail.Deltas) {
		wrote[d.Path] = d.After
	}
	deltas, err := r.files.diffTrees(before.Tree, r.tree)
	return err != nil || slices.ContainsFunc(deltas, func(d run.Delta) bool {
		after, own := wrote[d.Path]
		asWritten := own && (after == d.After || d.After.Kind == run.Oversized)
		return changesFile(d) && !asWritten
	})
}

// nameBase adds an update's base to the fingerprint and the revision, since the same changes on it are other files.
func (r *Review) nameBase(ledger *run.Ledger) {
	r.startTree, r.baseTree = ledger.Start().Tree, ledger.Base
	if !ledger.BaseChanged() {
		return
	}
	work, rest, _ := strings.Cut(r.Revision, ".")
	r.Revision = workspace.Digest([]byte(work + ledger.Base))[:32] + "." + rest
	r.Fingerprint = workspace.Digest([]byte(r.Fingerprint + ledger.Base))[:32]
}

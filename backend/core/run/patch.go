package run

// PatchStatusChanged records that the user applied or reverted a patch. An ended run takes it too.
type PatchStatusChanged struct {
	ArtifactID string      `json:"artifact_id"`
	Path       string      `json:"path"`
	Status     PatchStatus `json:"artifact_status"`
}

// Type implements Fact.
func (f *PatchStatusChanged) Type() string { return "tool.file." + string(f.Status) }

func (v *View) applyPatchStatus(entry Entry, f *PatchStatusChanged) {
	if n, patch := v.findPatch(f.ArtifactID); patch != nil {
		patch.Status, patch.Change.Status, n.Sequence = f.Status, f.Status, entry.Sequence
	}
}

func (v *View) findPatch(artifactID string) (*node, *FilePatched) {
	for _, n := range v.nodes {
		if n.work == nil {
			continue
		}
		for _, patch := range n.work.patches {
			if patch.ArtifactID == artifactID {
				return n, patch
			}
		}
	}
	return nil, nil
}

// RecordedPatch is a patch with the fact behind it.
type RecordedPatch struct {
	Patch
	Fact     FilePatched
	RunID    string // of the run that made it
	Position int64  // of its call in the journal
}

// Patch finds a patch of the current run, or one that it inherited.
func (v *View) Patch(artifactID string) (RecordedPatch, bool) {
	n, f := v.findPatch(artifactID)
	if f == nil {
		return RecordedPatch{}, false
	}
	return RecordedPatch{v.patch(n, f), *f, n.RunID, n.Position}, true
}

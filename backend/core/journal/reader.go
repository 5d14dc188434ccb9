// Package journal writes and reads the journals of runs. Whatever executes a run writes through a Writer,
// which waits out a full disk, so that nothing that has happened is lost.
package journal

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
)

// keptViews is how many runs' folds stay in memory, so that following a live
// run costs what it adds.
const keptViews = 8

// Reader folds journals for those who read them.
type Reader struct {
	store *store.Store

	mu     sync.Mutex
	recent []*keptView // the most recently used last
}

// NewReader keeps no fold yet.
func NewReader(db *store.Store) *Reader { return &Reader{store: db} }

type keptView struct {
	runID string
	mu    sync.Mutex
	view  *run.View
}

func (j *Reader) get(runID string) *keptView {
	j.mu.Lock()
	defer j.mu.Unlock()
	kept := &keptView{runID: runID}
	if i := slices.IndexFunc(j.recent, func(k *keptView) bool { return k.runID == runID }); i >= 0 {
		kept = j.recent[i]
		j.recent = slices.Delete(j.recent, i, i+1)
	} else if len(j.recent) == keptViews {
		j.recent = slices.Delete(j.recent, 0, 1)
	}
	j.recent = append(j.recent, kept)
	return kept
}

// DropViews forgets the folds in memory, after stored entries have changed.
func (j *Reader) DropViews() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.recent = nil
}

// take hands over a run's fold if it has not gone past a sequence, so that a chat's next turn costs what it adds.
func (j *Reader) take(runID string, upTo int64) (view *run.View) {
	j.mu.Lock()
	i := slices.IndexFunc(j.recent, func(k *keptView) bool { return k.runID == runID })
	if i < 0 {
		j.mu.Unlock()
		return nil
	}
	kept := j.recent[i]
	j.mu.Unlock()
	kept.mu.Lock()
	defer kept.mu.Unlock()
	if kept.view != nil && kept.view.Sequence <= upTo {
		view, kept.view = kept.view, nil
	}
	return view
}

// View brings the run's fold up to date and lends it to read, which must not keep it.
func (j *Reader) View(ctx context.Context, r run.Run, read func(*run.View)) error {
	kept := j.get(r.ID)
	kept.mu.Lock()
	defer kept.mu.Unlock()
	view := kept.view
	if view == nil && r.Source != nil {
		view = j.take(r.ParentID, r.ParentSequence)
	}
	kept.view = nil
	if view == nil { // it is kept again only if it is whole
		view = run.NewView(r.TaskID)
	}
	if err := j.store.Replay(ctx, r, view.Sequence, view.Apply); err != nil {
		return err
	}
	kept.view = view
	read(view)
	return nil
}

// Artifacts lists what a run has produced.
func (j *Reader) Artifacts(ctx context.Context, r run.Run) (artifacts []run.Artifact, err error) {
	draft, err := j.store.Draft(ctx, r.ID)
	if err == nil {
		err = j.View(ctx, r, func(v *run.View) { artifacts = v.Artifacts(r, draft) })
	}
	return artifacts, err
}

// ArtifactText finds an artifact of the run's task, in the newest run that has it, or a result that was pruned.
func (j *Reader) ArtifactText(ctx context.Context, current run.Run, id string) (string, error) {
	var result string
	var pruned bool
	if err := j.View(ctx, current, func(v *run.View) { result, pruned = v.PrunedResult(id) }); err != nil || pruned {
		return result, err
	}
	task, err := j.store.Task(ctx, current.TaskID)
	if err != nil {
		return "", err
	}
	runs, err := j.store.ConversationRuns(ctx, task)
	if err != nil {
		return "", err
	}
	for _, r := range runs {
		artifacts, err := j.Artifacts(ctx, r)
		if err != nil {
			return "", err
		}
		if i := slices.IndexFunc(artifacts, func(a run.Artifact) bool { return a.ID == id }); i >= 0 {
			return artifacts[i].Content, nil
		}
	}
	return "", fmt.Errorf("this task has no artifact %.80q", id)
}

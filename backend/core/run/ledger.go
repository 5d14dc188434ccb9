package run

import (
	"cmp"
	"slices"
	"time"
)

// Ledger is what has been done to the files of one conversation, by all of its
// runs and branches, in the order that it happened. A branch forgets messages,
// but the files stay as the other branch left them.
type Ledger struct {
	Base   string // the first checkpoint of the whole folder, or what an update has made of it
	BaseAt int64
	// What changed after the workspace was Ready and before it was Recorded is in no checkpoint.
	ReadyAt, FirstCheckpointAt time.Time
	Head                       string
	Steps                      []LedgerStep
	Landings                   []*Landed
	Created                    map[string]int64 // the sequence at which each run began
	CheckpointState
	baseHistory
	Sequence int64 // of the last entry
}

// LedgerStep is one step's changes, with their place in the journal.
type LedgerStep struct {
	*FilesChanged
	Sequence int64
}

// LedgerTypes are the events that a Ledger is folded from.
func LedgerTypes() []string {
	return []string{
		new(Created).Type(),
		new(WorkspaceReady).Type(),
		new(Checkpointed).Type(),
		new(FilesChanged).Type(),
		new(Landed).Type(),
	}
}

// Apply folds in one entry.
func (l *Ledger) Apply(entry Entry) {
	l.Sequence = entry.Sequence
	l.apply(entry)
	switch f := entry.Fact.(type) {
	case *Created:
		if l.Created == nil {
			l.Created = map[string]int64{}
		}
		l.Created[entry.RunID] = entry.Sequence
	case *WorkspaceReady:
		l.ReadyAt = cmp.Or(l.ReadyAt, entry.At)
		l.copied = cmp.Or(l.copied, f.CopiedTree)
	case *Checkpointed:
		l.FirstCheckpointAt = cmp.Or(l.FirstCheckpointAt, entry.At)
		l.Head = cmp.Or(l.Head, f.Head)
		if l.Base == "" && f.Tree != "" {
			l.Base, l.BaseAt = f.Tree, entry.Sequence
		}
	case *FilesChanged:
		if f.ID != "" {
			l.Steps = append(l.Steps, LedgerStep{f, entry.Sequence})
		}
		if f.Base != nil {
			l.moveBase(f.Base.To)
		}
	case *Landed:
		l.addLanding(f)
	}
}

// Since lists the steps that came after a sequence.
func (l *Ledger) Since(sequence int64) []LedgerStep {
	if i := slices.IndexFunc(l.Steps, func(s LedgerStep) bool { return s.Sequence > sequence }); i >= 0 {
		return l.Steps[i:]
	}
	return nil
}

// Step finds one by its id.
func (l *Ledger) Step(id string) (LedgerStep, bool) {
	if i := slices.IndexFunc(l.Steps, func(s LedgerStep) bool { return s.ID == id }); i >= 0 {
		return l.Steps[i], true
	}
	return LedgerStep{}, false
}

// RunsSharingFiles gives those of a task's runs, newest first, that share their files' history
// with this one: its isolated workspace or, in place, its conversation's beginning.
// All the runs of a chat do.
func RunsSharingFiles(runs []Run, of Run, inPlace bool) (family []Run) {
	if of.Source != nil {
		return runs
	}
	first := roots(runs)
	for _, r := range runs {
		if (!inPlace || first[r.ID] == first[of.ID]) && r.WorkspacePath == of.WorkspacePath {
			family = append(family, r)
		}
	}
	return family
}

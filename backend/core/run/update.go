package run

import (
	"cmp"
	"fmt"
	"slices"

	"hecate/backend/platform/snip"
)

// Base is what a copy's changes are measured from.
type Base struct {
	Tree string `json:"tree"`
	// Source is the user's folder as the copy last took it. Tree also holds what the set-up command made.
	Source string `json:"source"`
	Head   string `json:"head,omitempty"`
}

// Updated is what an update from the user's folder leaves behind, besides the files that it wrote.
type Updated struct {
	Base
	// Work is the agent's part of the changes on the new base. It stands in for all earlier steps.
	Work      []Delta          `json:"work,omitempty"`
	Conflicts []UpdateConflict `json:"conflicts,omitempty"`
}

// UpdateConflict is a path that both the copy and the user's folder had changed.
type UpdateConflict struct {
	Path   string  `json:"path"`
	Agent  Content `json:"agent,omitzero"`
	Folder Content `json:"folder,omitzero"`
	// Marked says that the file got conflict markers. Otherwise it was left as the agent had it.
	Marked bool `json:"marked,omitempty"`
}

// BaseMove says that a step changed which update a copy stands on. An empty id is the copy's start.
type BaseMove struct {
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

// ByUser reports whether the step changed files behind the model's back, so that it must be told.
func (f *FilesChanged) ByUser() bool {
	return f.Rewind != nil || f.Cause == ByUpdate || f.Cause == ByResolve
}

// baseHistory is the part of a Ledger that follows updates.
type baseHistory struct {
	UpdateID string // of the update in effect
	copied   string // the copy's tree before its set-up command
	start    Base   // set once the base has moved
	landedOn map[*Landed]string
}

// Update is the step that made the present base, unless that is still the copy's start.
func (l *Ledger) Update() (LedgerStep, bool) { return l.Step(l.UpdateID) }

// CurrentBase is the base as the update in effect left it.
func (l *Ledger) CurrentBase() Base {
	if step, updated := l.Update(); updated {
		return step.Detail.Update.Base
	}
	return Base{Tree: l.Base, Source: cmp.Or(l.copied, l.Base), Head: l.Head}
}

// Start is the base before any update.
func (l *Ledger) Start() Base {
	if l.UpdateID == "" {
		return l.CurrentBase()
	}
	return l.start
}

// EarlierBases lists every base that the copy has stood on, but for the present one.
func (l *Ledger) EarlierBases() (bases []Base) {
	if l.UpdateID != "" {
		bases = append(bases, l.start)
	}
	for _, step := range l.Steps {
		if step.Cause == ByUpdate && step.Detail.Update != nil && step.ID != l.UpdateID {
			bases = append(bases, step.Detail.Update.Base)
		}
	}
	return bases
}

// BaseChanged reports whether the base holds other files than the copy started with.
func (l *Ledger) BaseChanged() bool { return l.Base != l.Start().Tree }

// Heads lists the user's commit at the start and at each update.
func (l *Ledger) Heads() []string {
	heads := []string{l.Start().Head}
	for _, step := range l.Steps {
		if step.Detail.Update != nil {
			heads = append(heads, step.Detail.Update.Head)
		}
	}
	return heads
}

func (l *Ledger) moveBase(to string) {
	l.start = l.Start()
	l.UpdateID = to
	base := l.start
	if to != "" {
		base = l.CurrentBase()
	}
	l.Base, l.Head = base.Tree, base.Head
}

func (l *Ledger) addLanding(landed *Landed) {
	if l.landedOn == nil {
		l.landedOn = map[*Landed]string{}
	}
	l.landedOn[landed] = l.UpdateID
	l.Landings = append(l.Landings, landed)
}

// OnBase is the ledger as if the work had begun on the present base. An apply that was made on another base is left
// out: a later base holds it already, and on an earlier one it would pass the user's changes off as the agent's.
func (l *Ledger) OnBase() *Ledger {
	view := *l
	view.Landings = slices.DeleteFunc(slices.Clone(l.Landings), func(landed *Landed) bool {
		return landed.Branch == "" && l.landedOn[landed] != l.UpdateID
	})
	if update, updated := l.Update(); updated {
		work := &FilesChanged{ID: update.ID, Cause: ByUpdate}
		work.Detail.Deltas, work.Detail.Update = update.Detail.Update.Work, update.Detail.Update
		view.Steps = append([]LedgerStep{{work, update.Sequence}}, l.Since(update.Sequence)...)
	}
	return &view
}

func (f *FilesChanged) updateCaption() string {
	if f.Cause == ByResolve {
		return "You resolved the conflict in " + f.Detail.Resolved + "."
	}
	text := "You updated the copy from your folder, which changed " + FileCount(f.Count) + "."
	if paths := f.Detail.Update.ConflictPaths(); len(paths) > 0 {
		text += fmt.Sprintf(" Both sides had changed %s.", snip.List(paths))
	}
	return text
}

// ConflictPaths lists the paths that conflicted.
func (u *Updated) ConflictPaths() (paths []string) {
	for _, c := range u.Conflicts {
		paths = append(paths, c.Path)
	}
	return paths
}

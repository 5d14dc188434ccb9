package checkpoint

import (
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/files/diff"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/snip"
)

// Unresolved is a file in which an update has left a conflict.
type Unresolved struct {
	Path   string `json:"path"`
	Reason string `json:"reason" doc:"A clause that follows the path."`
	Marked bool   `json:"marked" doc:"It holds conflict markers. Otherwise it is as the agent had it, and takes one side as a whole."`

	now   run.Content
	sides run.UpdateConflict // empty if the markers were moved here from another file
}

// Hunk is one conflict in a file.
type Hunk struct {
	Line   int    `json:"line" doc:"Of its first marker."`
	Before string `json:"before" doc:"The lines above it."`
	Agent  string `json:"agent"`
	Folder string `json:"folder"`
	After  string `json:"after"`
}

// Resolution chooses between the sides of a file's conflicts.
type Resolution struct {
	Revision string   `json:"expected_revision"`
	Path     string   `json:"path"`
	Sides    []string `json:"sides" enum:"agent,folder,both" doc:"One for each hunk, in order, or one for a file without markers. both puts the agent's lines first."`
}

const (
	agentSide  = "agent"
	folderSide = "folder"
	bothSides  = "both"
)

func unresolvedError(files []Unresolved) error {
	var paths []string
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	return fault.New(fault.Conflict,
		"Nothing was changed, since an update has left conflicts in %s.", snip.List(paths)).
		Try("Have the agent resolve them, choose a side for each, edit the files, or undo the update.")
}

func (r *Review) refuseUnresolved(chosen []run.Delta) error {
	files := slices.DeleteFunc(slices.Clone(r.Conflicts), func(file Unresolved) bool {
		return !slices.ContainsFunc(chosen, func(d run.Delta) bool { return d.Path == file.Path })
	})
	if len(files) > 0 {
		return unresolvedError(files)
	}
	return nil
}

// findUnresolved looks for markers in every changed file, since they may have been moved or have outlived an undo.
func (r *Review) findUnresolved(ledger *run.Ledger) error {
	if !slices.ContainsFunc(ledger.Steps, func(step run.LedgerStep) bool {
		return step.Detail.Update != nil && len(step.Detail.Update.Conflicts) > 0
	}) {
		return nil
	}
	sides, chosen := map[string]run.UpdateConflict{}, map[string]bool{}
	if update, updated := ledger.Update(); updated {
		for _, c := range update.Detail.Update.Conflicts {
			sides[c.Path] = c
		}
		for _, step := range ledger.Since(update.Sequence) {
			chosen[step.Detail.Resolved] = true
		}
	}
	for _, d := range r.work {
		marked, err := r.files.gainedMarkers(d)
		if err != nil {
			return err
		}
		c, conflicted := sides[d.Path]
		if marked || (conflicted && !c.Marked && !chosen[d.Path] && d.After == c.Agent) {
			r.Conflicts = append(r.Conflicts,
				Unresolved{Path: d.Path, Reason: conflictReason(c), Marked: marked, now: d.After, sides: c})
		}
	}
	return nil
}

func (f *Files) gainedMarkers(d run.Delta) (bool, error) {
	if d.After.Kind != run.RegularFile || f.tooLarge(d.Before, d.After) {
		return false, nil
	}
	before, after, err := f.readSides(d)
	return diff.CountMarkers(string(after)) > diff.CountMarkers(string(before)), err
}

func conflictReason(c run.UpdateConflict) string {
	switch {
	case c.Path == "":
		return "holds conflict markers"
	case c.Agent.Kind == run.Absent:
		return "was deleted in the copy and changed in your folder"
	case c.Folder.Kind == run.Absent:
		return "was changed in the copy and deleted in your folder"
	}
	return "was changed on both sides"
}

func (r *Review) unresolved(at string) (Unresolved, error) {
	i := slices.IndexFunc(r.Conflicts, func(file Unresolved) bool { return file.Path == at })
	if i < 0 {
		return Unresolved{}, fault.New(fault.NotFound, "%.200q has no conflict.", at).
			Try("Give a path from the conflicts in the list of changes.")
	}
	return r.Conflicts[i], nil
}

// MarkedText is the text of a file that has a conflict. It is empty for one without markers.
func (r *Review) MarkedText(at string) (string, error) {
	file, err := r.unresolved(at)
	if err != nil || !file.Marked {
		return "", err
	}
	text, err := r.files.readContent(file.now)
	return string(text), err
}

// Hunks lists the conflicts in a text, with a few lines around each.
func Hunks(text string) []Hunk {
	const context = 3
	lines, hunks := diff.Lines(text), []Hunk{}
	join := func(from, to int) string { return strings.Join(lines[from:to], "") }
	conflicts, floor := diff.Conflicts(lines), 0
	for i, c := range conflicts {
		end := min(c.Close+1+context, len(lines))
		if i+1 < len(conflicts) {
			end = min(end, conflicts[i+1].Open)
		}
		hunks = append(hunks, Hunk{Line: c.Open + 1, Before: join(max(c.Open-context, floor), c.Open),
			Agent: join(c.Open+1, c.Separator), Folder: join(c.Separator+1, c.Close), After: join(c.Close+1, end)})
		floor = end
	}
	return hunks
}

// Resolve writes the chosen sides of one file, and passes the fact to journal.
func (r *Review) Resolve(choice Resolution, journal func(*run.FilesChanged) error) error {
	f := r.files
	if err := r.checkRevision(choice.Revision); err != nil {
		return err
	}
	file, err := r.unresolved(choice.Path)
	if err != nil {
		return err
	}
	next, err := f.chooseSides(file, choice.Sides)
	if err != nil {
		return err
	}
	p := f.planFor(f.root)
	p.add(file.Path, file.now, next)
	deltas, err := p.finalize()
	if err != nil {
		return err
	}
	if len(p.conflicts) > 0 {
		return conflictError(p.conflicts, "Put that right in the copy, or choose the other side.")
	}
	fact := &run.FilesChanged{Cause: run.ByResolve}
	if err := f.record(fact, changeSet{deltas: deltas}); err != nil {
		return err
	}
	fact.ID, fact.Detail.Resolved = run.NewID("change"), file.Path
	return f.writeAtomically(f.root, Intent{Rewind: fact}, deltas, func() error { return journal(fact) })
}

func (f *Files) chooseSides(file Unresolved, sides []string) (run.Content, error) {
	contents := map[string]run.Content{agentSide: file.sides.Agent, folderSide: file.sides.Folder}
	if !file.Marked {
		if len(sides) != 1 || sides[0] == bothSides {
			return file.now, fault.New(fault.Invalid, "%s cannot be merged by lines.", file.Path).
				Try("Give one side for all of it: agent or folder.")
		}
		return contents[sides[0]], nil
	}
	data, err := f.readContent(file.now)
	if err != nil {
		return file.now, err
	}
	lines := diff.Lines(string(data))
	conflicts := diff.Conflicts(lines)
	if len(conflicts) == 0 {
		return file.now, fault.New(fault.Conflict, "The markers in %s no longer pair up.", file.Path).
			Try("Remove them in your editor, or have the agent do it.")
	}
	if len(sides) != len(conflicts) {
		return file.now, fault.New(fault.Invalid,
			"%s needs %d sides, and got %d.", file.Path, len(conflicts), len(sides)).
			Try("Give one side for each hunk.")
	}
	text := keepSides(lines, conflicts, sides)
	lastSide := sides[len(sides)-1]
	last, single := contents[lastSide]
	if !single {
		last = file.sides.Folder
	}
	if text == "" && file.sides.Path != "" && last.Kind == run.Absent {
		return last, nil
	}
	original, err := f.readContent(last)
	if err != nil {
		return file.now, err
	}
	// A marker needs a line of its own, so a side that ended without a newline was given one.
	if end := diff.Lines(string(original)); len(end) > 0 && conflicts[len(conflicts)-1].Close == len(lines)-1 {
		for _, added := range []string{"\r\n", "\n"} {
			if line := end[len(end)-1]; !strings.HasSuffix(line, "\n") && strings.HasSuffix(text, line+added) {
				text = strings.TrimSuffix(text, added)
			}
		}
	}
	next := file.now
	next.Size = int64(len(text))
	next.Hash, err = f.pack.put(objectRecord, []byte(text), 0)
	return next, err
}

func keepSides(lines []string, conflicts []diff.Conflict, sides []string) string {
	var kept []string
	from := 0
	for i, c := range conflicts {
		kept = append(kept, lines[from:c.Open]...)
		if sides[i] != folderSide {
			kept = append(kept, lines[c.Open+1:c.Separator]...)
		}
		if sides[i] != agentSide {
			kept = append(kept, lines[c.Separator+1:c.Close]...)
		}
		from = c.Close + 1
	}
	return strings.Join(append(kept, lines[from:]...), "")
}

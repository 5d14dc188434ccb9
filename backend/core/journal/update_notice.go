package journal

import (
	"fmt"
	"slices"

	"hecate/backend/core/run"
	"hecate/backend/files/diff"
	"hecate/backend/platform/snip"
)

// updateNotice tells the model of the updates from the user's folder among some steps. It names files and quotes none.
func (h History) updateNotice(steps []run.LedgerStep) (text []string) {
	var changed, resolved []string
	moved := false
	for _, step := range steps {
		moved = moved || step.Base != nil
		if step.Cause == run.ByResolve {
			resolved = append(resolved, step.Detail.Resolved)
		}
		for _, file := range step.Detail.Files {
			if step.Cause == run.ByUpdate {
				changed = append(changed, file.Path)
			}
		}
	}
	update, updated := h.Update()
	if moved && updated {
		text = append(text, "The user merged the present state of their own folder into this copy. "+
			"What came in is their work: keep it, even if Git here shows it as uncommitted.")
		slices.Sort(changed)
		if len(changed) > 0 {
			text = append(text, fmt.Sprintf("It changed %s.", snip.List(slices.Compact(changed))))
		}
		text = append(text, conflictNotice(update.Detail.Update.Conflicts, resolved)...)
	}
	if updated && len(resolved) > 0 {
		text = append(text, fmt.Sprintf("The user resolved the conflicts in %s.", snip.List(resolved)))
	}
	return text
}

func conflictNotice(conflicts []run.UpdateConflict, resolved []string) (text []string) {
	var marked, whole, deleted []string
	for _, c := range conflicts {
		switch {
		case slices.Contains(resolved, c.Path):
		case !c.Marked:
			whole = append(whole, c.Path)
		case c.Agent.Kind == run.Absent || c.Folder.Kind == run.Absent:
			marked, deleted = append(marked, c.Path), append(deleted, c.Path)
		default:
			marked = append(marked, c.Path)
		}
	}
	if len(marked) > 0 {
		text = append(text, fmt.Sprintf("It left conflicts in %s, between the markers `<<<<<<< %s` and `>>>>>>> %s`. "+
			"A file cannot be landed until its markers are gone.", snip.List(marked), diff.OursLabel, diff.TheirsLabel))
	}
	if len(deleted) > 0 {
		text = append(text, fmt.Sprintf("The side that is empty had deleted the file in %s.", snip.List(deleted)))
	}
	if len(whole) > 0 {
		text = append(text, fmt.Sprintf("Both sides changed %s, which cannot be merged by lines. "+
			"Your version is in place, and the user chooses between them unless you change it.", snip.List(whole)))
	}
	return text
}

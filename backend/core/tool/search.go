package tool

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
)

// The budgets that glob and grep share.
const (
	maxPatternBytes = 4 << 10
	maxAlternatives = 256
	maxPatternWork  = 64 << 20
	maxMatches      = 2000
	// maxListingBytes leaves room for the notes within 64 KiB.
	maxListingBytes = 63 << 10
)

const skippedSecret = "likely_secret"

// relativeTo gives a path relative to a folder that holds it.
func relativeTo(dir, at string) string { return strings.TrimPrefix(at, workspace.Join(dir, "")) }

// findings is what a search found, and what it skipped or cut.
type findings struct {
	lines     []string // one for each match, with any lines around it
	unit      string   // what was found, if it is not matches
	hint      string   // why nothing may have been found
	ignored   []string // some of the paths that were not searched
	limit     int
	scanLimit string         // why the search stopped before the last file
	skipped   map[string]int // by reason
	uncertain []string       // files that may have been read in the wrong encoding
}

func (f *findings) skip(reason string, n int) {
	if n == 0 {
		return
	}
	if f.skipped == nil {
		f.skipped = map[string]int{}
	}
	f.skipped[reason] += n
}

// noteWalk records how a walk ended, and returns its error unless that is only a limit.
func (f *findings) noteWalk(pattern *pathPattern, skipped workspace.Skipped, err error) error {
	f.skip("unreadable_folder", skipped.Unreadable)
	f.ignored = skipped.Ignored
	switch {
	case errors.Is(err, workspace.ErrEntryLimit):
		f.scanLimit = "entry_limit"
		return nil
	case pattern.overBudget():
		f.scanLimit = "pattern_work_limit"
	}
	return err
}

func (f *findings) result() Result {
	var out strings.Builder
	shown := 0
	for _, line := range f.lines[:min(len(f.lines), f.limit)] {
		if out.Len()+len(line) >= maxListingBytes {
			break
		}
		out.WriteString(line + "\n")
		shown++
	}
	text, summary := out.String(), count(shown, "match", "matches")
	if f.unit != "" {
		summary = count(shown, f.unit, f.unit+"s")
	}
	switch {
	case len(f.lines) == 0:
		text, summary = f.noMatches(), "no matches"
	case shown < min(len(f.lines), f.limit):
		summary = "over " + summary
		text = withNote(text, "output_truncated: only the first %d matches fit in 64 KiB. Narrow the search.", shown)
	case shown < len(f.lines):
		summary = "over " + summary
		text = withNote(text, "output_truncated: there are more than %d matches. "+
			"Narrow the search, or raise max_matches (up to %d).", shown, maxMatches)
	}
	if f.scanLimit != "" {
		summary += ", stopped early"
	}
	result := succeeded(summary, f.noteGaps(text))
	result.Missed = run.Missed{ScanLimit: f.scanLimit, Truncated: shown < len(f.lines), Skipped: f.skippedFiles()}
	return result
}

func (f *findings) noMatches() string {
	text := "No matches."
	if f.hint != "" {
		text += " " + f.hint
	}
	if len(f.ignored) > 0 {
		var names []string
		for _, at := range f.ignored {
			names = append(names, quoted(at))
		}
		text += " What Git ignores, such as " + strings.Join(names, ", ") + ", is searched only when path names it."
	}
	return withNote("", "%s", text)
}

func (f *findings) skippedFiles() (total int) {
	for _, n := range f.skipped {
		total += n
	}
	return total
}

// noteGaps adds a note for each reason why a match may have been missed.
func (f *findings) noteGaps(text string) string {
	if f.scanLimit != "" {
		text = withNote(text,
			"incomplete: scan_limit=%s. The search stopped early; give a narrower path or a simpler pattern.",
			f.scanLimit)
	}
	if len(f.skipped) > 0 {
		var reasons []string
		for _, reason := range slices.Sorted(maps.Keys(f.skipped)) {
			reasons = append(reasons, fmt.Sprintf("%s:%d", reason, f.skipped[reason]))
		}
		text = withNote(
			text,
			"incomplete: skipped_files=%d skip_reasons=%s",
			f.skippedFiles(),
			strings.Join(reasons, ","),
		)
	}
	if f.skipped[skippedSecret] > 0 {
		text = withNote(
			text,
			"Files that are likely to hold secrets are not searched. read_file asks the user for one.",
		)
	}
	if len(f.uncertain) > 0 {
		text = withNote(
			text,
			"The encoding of %s, such as %s, is uncertain. Where none is named, Windows-1252 is assumed for what "+
				"is not valid UTF-8. Name another with the encoding argument, or with encoding=NAME in .gitattributes.",
			count(len(f.uncertain), "file", "files"),
			quoted(f.uncertain[0]),
		)
	}
	return text
}

package diff

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"hecate/backend/files/git"
)

// The labels of conflict markers. They tell ours from those of a Git merge, or in a text about one.
// An apostrophe would open a string for a highlighter.
const (
	OursLabel   = "agent copy"
	TheirsLabel = "user folder"
)

const minMarker = 7

// MergeMarked is Merge, but it leaves what conflicts between markers.
func MergeMarked(base, ours, theirs []byte) ([]byte, error) {
	merged, err := git.MergeTextMarked(context.Background(), base, ours, theirs, OursLabel, TheirsLabel,
		markerSize(ours, theirs))
	if err != nil {
		return nil, fmt.Errorf("merge two changes of a file, which needs Git and room for temporary files: %w", err)
	}
	return merged, nil
}

// MarkWhole puts two texts between markers as one conflict.
func MarkWhole(ours, theirs []byte) []byte {
	size := markerSize(ours, theirs)
	ended := func(text []byte) string {
		if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
			return string(text) + "\n"
		}
		return string(text)
	}
	return []byte(strings.Repeat("<", size) + " " + OursLabel + "\n" + ended(ours) + strings.Repeat("=", size) + "\n" +
		ended(theirs) + strings.Repeat(">", size) + " " + TheirsLabel + "\n")
}

// markerSize is one at which the separator differs from every line of the texts, such as a heading's underline.
func markerSize(ours, theirs []byte) int {
	taken := map[int]bool{}
	for _, line := range slices.Concat(Lines(string(ours)), Lines(string(theirs))) {
		line = strings.TrimRight(line, "\r\n")
		if strings.Trim(line, "=") == "" {
			taken[len(line)] = true
		}
	}
	size := minMarker
	for taken[size] {
		size++
	}
	return size
}

// markerLength is that of the marker which a line is, or 0.
func markerLength(line, sign, label string) int {
	rest := strings.TrimLeft(line, sign)
	if size := len(line) - len(rest); size >= minMarker && strings.TrimRight(rest, "\r\n") == " "+label {
		return size
	}
	return 0
}

// CountMarkers counts the lines that open or close a conflict, whether or not they pair up.
func CountMarkers(text string) (count int) {
	for line := range strings.Lines(text) {
		if markerLength(line, "<", OursLabel)+markerLength(line, ">", TheirsLabel) > 0 {
			count++
		}
	}
	return count
}

// Conflict gives the indexes of one conflict's three marker lines.
type Conflict struct{ Open, Separator, Close int }

// Conflicts finds those whose markers are whole.
func Conflicts(lines []string) (conflicts []Conflict) {
	open, separator, size := -1, -1, 0
	for i, line := range lines {
		switch opens := markerLength(line, "<", OursLabel); {
		case opens > 0:
			open, separator, size = i, -1, opens
		case open >= 0 && separator < 0 && strings.TrimRight(line, "\r\n") == strings.Repeat("=", size):
			separator = i
		case separator >= 0 && markerLength(line, ">", TheirsLabel) == size:
			conflicts = append(conflicts, Conflict{open, separator, i})
			open, separator = -1, -1
		}
	}
	return conflicts
}

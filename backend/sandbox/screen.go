package sandbox

import (
	"bytes"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"hecate/backend/lazy"
	"hecate/backend/snip"
)

const (
	escape = 0x1b
	// maxEscape is the longest escape code that is waited for.
	maxEscape = 512
	columns   = 200
	rows      = 50
)

var (
	escapeCode = lazy.Regexp(`^\x1b(?:\[([0-?]*)[ -/]*([@-~])|[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]+[0-~]|[0-OQ-WYZ\\` + "`" + `-~])`)
	openEscape = lazy.Regexp(`\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b\n]*\x1b?|[ -/]*)$`)
)

// plain gives a terminal's output as text. Within a line it follows the cursor,
// so a progress bar leaves its last state. Text after a jump to another
// place, which is how Windows skips lines, starts a new one.
func plain(data []byte) string {
	var text strings.Builder
	var l line
	for len(data) > 0 {
		c, size := utf8.DecodeRune(data)
		switch {
		case c == escape:
			if code := escapeCode().FindSubmatch(data[:min(len(data), 8*maxEscape)]); code != nil {
				size = len(code[0])
				l.obey(string(code[2]), string(code[1]))
			}
		case c == '\n':
			text.WriteString(string(l.cells) + "\n")
			l = line{cells: l.cells[:0]}
		case c == '\r':
			l.cursor = 0
		case c == '\b':
			l.cursor = max(l.cursor-1, 0)
		case c == '\t' || !unicode.IsControl(c):
			if l.left && len(l.cells) > 0 {
				text.WriteString(string(l.cells) + "\n")
				l = line{cells: l.cells[:0]}
			}
			l.put(c)
		}
		data = data[size:]
	}
	return text.String() + string(l.cells)
}

type line struct {
	cells  []rune
	cursor int
	left   bool // the cursor has jumped away
}

func (l *line) put(c rune) {
	for len(l.cells) <= l.cursor {
		l.cells = append(l.cells, ' ')
	}
	l.cells[l.cursor] = c
	l.cursor, l.left = l.cursor+1, false
}

func (l *line) obey(command, argument string) {
	n, _ := strconv.Atoi(argument)
	steps := min(max(n, 1), columns)
	switch {
	case command == "H":
		l.left = true
	case l.left:
	case command == "G":
		l.cursor = steps - 1
	case command == "C":
		l.cursor = max(l.cursor, min(l.cursor+steps, columns))
	case command == "D":
		l.cursor = max(l.cursor-steps, 0)
	case command == "K" && n == 0:
		l.cells = l.cells[:min(l.cursor, len(l.cells))]
	case command == "K":
		l.cells, l.cursor = l.cells[:0], min(l.cursor, columns)
	}
}

// unfinished counts the last bytes that begin an escape code or a character.
func unfinished(data []byte) int {
	tail := data[max(len(data)-maxEscape+1, 0):]
	if bytes.IndexByte(tail, escape) >= 0 {
		if open := openEscape().Find(tail); open != nil {
			return len(open)
		}
	}
	return snip.Partial(data)
}

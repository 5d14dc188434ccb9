package tool

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"hecate/backend/platform/snip"
)

// appendMatches adds a file's matches to a list, until that is one past the limit.
func (s *textSearch) appendMatches(list []string, scanner *lineScanner, at string, text []byte) []string {
	var numbers []int
	for number, line := range scanner.scan(text) {
		name := listed(s.files.Name(at))
		if s.filesOnly {
			return append(list, name)
		}
		list = append(list, fmt.Sprintf("%s:%d:%s", name, number, s.excerpt(line)))
		if s.before+s.after > 0 {
			numbers = append(numbers, number)
		}
		if len(list) > s.limit {
			break
		}
	}
	if numbers != nil {
		s.addContext(list[len(list)-len(numbers):], numbers, listed(s.files.Name(at)), text)
	}
	return list
}

// addContext puts the lines around each match with it, marked as grep marks them. No line is shown twice.
func (s *textSearch) addContext(matches []string, numbers []int, name string, text []byte) {
	var out strings.Builder
	i, number := 0, 0 // the match whose lines are being written
	for line := range bytes.Lines(text) {
		number++
		isNextMatch := i+1 < len(numbers) && number == numbers[i+1]
		if number > numbers[i]+s.after || isNextMatch {
			if i+1 == len(numbers) || number < numbers[i+1]-s.before {
				out.WriteString("--\n")
			}
			matches[i] = strings.TrimSuffix(out.String(), "\n")
			out.Reset()
			i++
			if i == len(numbers) {
				return
			}
		}
		switch {
		case number == numbers[i]:
			out.WriteString(matches[i] + "\n")
		case number >= numbers[i]-s.before:
			fmt.Fprintf(&out, "%s-%d-%s\n", name, number, s.excerpt(bytes.TrimRight(line, "\r\n")))
		}
	}
	matches[i] = out.String() + "--"
}

// excerpt cuts a long line, such as minified code, to the part around its first match, or else to its start.
func (s *textSearch) excerpt(line []byte) string {
	if len(line) <= maxLineBytes {
		return string(line)
	}
	// The line is masked before it is cut, which moves the match.
	match := 0
	if found := s.lines.re.FindIndex(line); found != nil {
		match = len(s.secrets.Mask(string(line[:found[0]])))
	}
	line = []byte(s.secrets.Mask(string(line)))
	start := max(min(match-maxLineBytes/4, len(line)-maxLineBytes), 0)
	for !utf8.RuneStart(line[start]) {
		start++
	}
	text := snip.Head(string(line[start:min(start+maxLineBytes+1, len(line))]), maxLineBytes)
	if start+len(text) < len(line) {
		text += "…"
	}
	if start > 0 {
		text = "…" + text
	}
	return text
}

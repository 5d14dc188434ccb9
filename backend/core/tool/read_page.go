package tool

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"hecate/backend/platform/snip"
	"hecate/backend/sandbox"
)

// page gives the lines that were asked for, each after its number and a tab.
func (a readArgs) page(text []byte, secrets *sandbox.Secrets) Result {
	if len(text) == 0 {
		return succeeded("empty", "[The file is empty.]")
	}
	total := bytes.Count(text[:len(text)-1], []byte{'\n'}) + 1
	first := max(a.StartLine, 1)
	wanted := limitOr(a.EndLine, total, total)
	if first > total {
		return failed(
			fmt.Errorf(`"start_line" is %d, but %s has %s`, first, quoted(a.Path), count(total, "line", "lines")),
		)
	}
	limit := limitOr(a.MaxBytes, pageBytes, maxPageBytes)
	var label [24]byte
	var out strings.Builder
	out.Grow(min(len(text)+total*len(lineLabel(label[:0], total)), limit))
	unnumbered := continuedSecrets(text, secrets)
	number, last := 0, first-1
	for line := range bytes.Lines(text) {
		number++
		if number < first {
			continue
		}
		if number == first && len(line) > limit {
			return longLine(secrets.Mask(string(line)), first, total, limit)
		}
		prefix := lineLabel(label[:0], number)
		if number > wanted || number > first && out.Len()+len(prefix)+len(line) > limit {
			break
		}
		if !unnumbered[number] {
			out.Write(prefix)
		}
		// Edits restore the file's line ends, so the model need not see or repeat them.
		if body, ok := bytes.CutSuffix(line, []byte("\r\n")); ok {
			out.Write(body)
			out.WriteByte('\n')
		} else {
			out.Write(line)
		}
		last = number
	}
	summary := count(last-first+1, "line", "lines")
	switch {
	case last < wanted:
		return succeeded(
			summary,
			withNote(out.String(), "Lines %d-%d of %d, cut at %d bytes. Read on with start_line=%d.",
				first, last, total, limit, last+1),
		)
	case first > 1 || last < total:
		return succeeded(summary, withNote(out.String(), "Lines %d-%d of %d.", first, last, total))
	}
	return succeeded(summary, out.String())
}

func lineLabel(to []byte, number int) []byte {
	return append(strconv.AppendInt(to, int64(number), 10), '\t')
}

// continuedSecrets gives the lines that go on with a secret from the line above. A number in front of one would keep
// the secret from being recognised and masked.
func continuedSecrets(text []byte, secrets *sandbox.Secrets) (lines map[int]bool) {
	for _, secret := range secrets.Multiline() {
		parts := strings.Split(withLF(string(text)), secret)
		if lines == nil {
			lines = map[int]bool{}
		}
		number := 1
		for _, before := range parts[:len(parts)-1] {
			number += strings.Count(before, "\n")
			for range strings.Count(secret, "\n") {
				number++
				lines[number] = true
			}
		}
	}
	return lines
}

func longLine(line string, number, total, limit int) Result {
	shown := snip.Head(line, limit)
	next := ""
	if number < total {
		next = fmt.Sprintf(" Read on with start_line=%d.", number+1)
	}
	text := withNote(string(lineLabel(nil, number))+shown, "Line %d of %d has %d bytes, and these are the first %d. "+
		"Raise max_bytes (up to %d) or use grep for the rest of it.%s",
		number, total, len(line), len(shown), maxPageBytes, next)
	return succeeded("part of a line", text)
}

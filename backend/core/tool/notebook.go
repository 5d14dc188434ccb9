package tool

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"hecate/backend/platform/snip"
	"hecate/backend/sandbox"
)

// maxOutputBytes is how much of each of a cell's outputs is shown.
const maxOutputBytes = 2 << 10

func isNotebook(at string) bool { return strings.EqualFold(path.Ext(at), ".ipynb") }

// notebook is a Jupyter notebook of format 4.
type notebook struct {
	Cells []cell `json:"cells"`
	Minor int    `json:"nbformat_minor"`
}

type cell struct {
	Kind    string       `json:"cell_type"`
	Source  joinedLines  `json:"source"`
	Outputs []cellOutput `json:"outputs"`
}

type cellOutput struct {
	Text      joinedLines                `json:"text"`
	Data      map[string]json.RawMessage `json:"data"` // by media type
	Name      string                     `json:"ename"`
	Value     string                     `json:"evalue"`
	Traceback []string                   `json:"traceback"`
}

// joinedLines is text that a notebook holds as one string, or as a list of lines.
type joinedLines string

func (j *joinedLines) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(j))
	}
	var lines []string
	err := json.Unmarshal(data, &lines)
	*j = joinedLines(strings.Join(lines, ""))
	return err
}

// parseNotebook fails for a damaged notebook or an older format. Those are read and edited as plain text.
func parseNotebook(text []byte) (n notebook, ok bool) {
	err := json.Unmarshal(text, &n)
	return n, err == nil && n.Cells != nil
}

// inlineBlob matches an image that was pasted into a Markdown cell.
var inlineBlob = regexp.MustCompile(`(;base64,)[A-Za-z0-9+/=]{200,}`)

// render gives the cells and their outputs as text, without encoded images.
func (n notebook) render(secrets *sandbox.Secrets) []byte {
	if len(n.Cells) == 0 {
		return []byte("[The notebook has no cells.]\n")
	}
	var out bytes.Buffer
	section := func(title, text string) {
		fmt.Fprintf(&out, "[%s]\n", title)
		text = strings.TrimSuffix(text, "\n")
		if text != "" {
			out.WriteString(inlineBlob.ReplaceAllString(text, "$1…") + "\n")
		}
	}
	for i, c := range n.Cells {
		section(fmt.Sprintf("Cell %d, %.20s", i+1, c.Kind), string(c.Source))
		for _, output := range c.Outputs {
			title := fmt.Sprintf("Output of cell %d", i+1)
			text, leftOut := output.text()
			if len(leftOut) > 0 {
				title += ", without its " + snip.Head(strings.Join(leftOut, " and "), maxSubjectBytes)
			}
			section(title, shortOutput(secrets.Mask(sandbox.Plain([]byte(text)))))
		}
	}
	return out.Bytes()
}

// text gives the plain form of an output, and the media types of its other forms.
func (o cellOutput) text() (text string, leftOut []string) {
	if o.Name != "" {
		return cmp.Or(strings.Join(o.Traceback, "\n"), o.Name+": "+o.Value), nil
	}
	plain := o.Text
	for _, kind := range slices.Sorted(maps.Keys(o.Data)) {
		if kind != "text/plain" || json.Unmarshal(o.Data[kind], &plain) != nil {
			leftOut = append(leftOut, kind)
		}
	}
	return string(plain), leftOut
}

// shortOutput keeps the end too, where a traceback names its error.
func shortOutput(text string) string {
	if len(text) <= maxOutputBytes {
		return text
	}
	head := snip.Head(text, maxOutputBytes/2)
	tail := string(snip.TrimPartialStart([]byte(text[len(text)-maxOutputBytes/2:])))
	return withNote(head, "%d bytes omitted.", len(text)-len(head)-len(tail)) + "\n" + tail
}

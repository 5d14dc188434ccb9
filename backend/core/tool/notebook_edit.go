package tool

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"hecate/backend/files/workspace"
)

// What file_edit can do to a whole cell, besides replacing its source.
const (
	insertCode     = "insert_code"
	insertMarkdown = "insert_markdown"
	deleteCell     = "delete"
)

var errNotNotebook = errors.New(
	`is not a valid notebook of format 4, so it has no cells; leave "cell" out to edit its text`,
)

// notebookFile is a notebook with the place of each cell in its text, so that an edit leaves every other byte alone.
type notebookFile struct {
	notebook
	text  string
	list  *hujson.Value
	cells []hujson.Value
}

func openNotebook(text string) (f notebookFile, ok bool) {
	f.text = text
	f.notebook, ok = parseNotebook([]byte(text)) // which also bounds the depth for the parser below
	if !ok {
		return f, false
	}
	root, err := hujson.Parse([]byte(text))
	f.list = root.Find("/cells")
	if err != nil || f.list == nil {
		return f, false
	}
	array, ok := f.list.Value.(*hujson.Array)
	if !ok {
		return f, false
	}
	f.cells = array.Elements
	return f, len(f.cells) == len(f.Cells)
}

// editCell changes the cell with a number, which counts from 1.
func (a editArgs) editCell(text string, edits []textEdit) (after, remark string, err error) {
	f, ok := openNotebook(text)
	if !ok {
		return "", "", errNotNotebook
	}
	i, inserts := a.Cell-1, a.CellAction == insertCode || a.CellAction == insertMarkdown
	switch {
	case i > len(f.Cells) || i == len(f.Cells) && !inserts:
		return "", "", fmt.Errorf(`has %s, and "cell" is %d`, count(len(f.Cells), "cell", "cells"), a.Cell)
	case inserts:
		remark = fmt.Sprintf(" The new cell is number %d, and later ones have moved down.", a.Cell)
		return f.insert(i, strings.TrimPrefix(a.CellAction, "insert_"), withLF(*a.NewText)), remark, nil
	case a.CellAction == deleteCell:
		return f.remove(i), " Later cells have moved up.", nil
	case edits == nil:
		return f.setSource(i, withLF(*a.NewText))
	}
	source, remark, err := applyEdits(string(f.Cells[i].Source), edits, textEdit.rewrite)
	if err != nil {
		return "", "", fmt.Errorf("in cell %d, %w", a.Cell, err)
	}
	after, stale, err := f.setSource(i, source)
	return after, remark + stale, err
}

// rewriteNotebook edits the cell that has the old text, which read_file showed without JSON's escapes.
// If none has it, the edit is of the file's own text, such as its metadata.
func (e textEdit) rewriteNotebook(text string) (after, remark string, err error) {
	f, ok := openNotebook(text)
	if !ok {
		return e.rewrite(text)
	}
	var holders []int
	var numbers []string
	for i, c := range f.Cells {
		if strings.Contains(withLF(string(c.Source)), e.OldText) {
			holders, numbers = append(holders, i), append(numbers, strconv.Itoa(i+1))
		}
	}
	switch {
	case len(holders) == 0 && strings.Contains(withLF(text), e.OldText):
		return e.rewrite(text)
	case len(holders) == 0:
		return "", "", errors.New(`has no cell that contains old_text; give "cell" to see that cell's closest lines`)
	case len(holders) > 1 && !e.ReplaceAll:
		return "", "", fmt.Errorf(`has old_text in cells %.100s; give "cell", or set replace_all`,
			strings.Join(numbers, ", "))
	}
	for _, i := range slices.Backward(holders) { // from the end, so that the places of the others still hold
		source, _, err := e.rewrite(string(f.Cells[i].Source))
		if err != nil {
			return "", "", fmt.Errorf("in cell %d, %w", i+1, err)
		}
		var stale string
		if f.text, stale, err = f.setSource(i, source); err != nil {
			return "", "", err
		}
		remark = cmp.Or(remark, stale)
	}
	return f.text, fmt.Sprintf(" Edited cell %.100s.%s", strings.Join(numbers, ", "), remark), nil
}

func (f notebookFile) setSource(i int, source string) (after, remark string, err error) {
	old := f.cells[i].Find("/source")
	if old == nil {
		return "", "", errNotNotebook
	}
	if string(f.Cells[i].Source) == source {
		return f.text, "", nil
	}
	if len(f.Cells[i].Outputs) > 0 {
		remark = " The saved outputs are from before this edit."
	}
	encoded := f.encode(sourceLines(source), f.indentAt(old.StartOffset))
	return f.text[:old.StartOffset] + encoded + f.text[old.EndOffset:], remark, nil
}

func sourceLines(source string) []string { return slices.AppendSeq([]string{}, strings.Lines(source)) }

// newCell has its fields in Jupyter's order.
type newCell struct {
	Kind     string          `json:"cell_type"`
	Count    json.RawMessage `json:"execution_count,omitempty"`
	ID       string          `json:"id,omitempty"`
	Metadata struct{}        `json:"metadata"`
	Outputs  json.RawMessage `json:"outputs,omitempty"`
	Source   []string        `json:"source"`
}

func (f notebookFile) insert(i int, kind, source string) string {
	added := newCell{Kind: kind, Source: sourceLines(source)}
	if kind == "code" {
		added.Count, added.Outputs = json.RawMessage("null"), json.RawMessage("[]")
	}
	const firstWithIDs = 5
	if f.Minor >= firstWithIDs {
		// Not random: the change that is written must be the one that was shown for approval.
		added.ID = workspace.Digest([]byte(f.text + source))[:8]
	}
	if len(f.cells) == 0 {
		list := f.encode([]newCell{added}, f.indentAt(f.list.StartOffset))
		return f.text[:f.list.StartOffset] + list + f.text[f.list.EndOffset:]
	}
	encoded, gap := f.encode(added, f.indentAt(f.cells[0].StartOffset)), ","+string(f.cells[0].BeforeExtra)
	if i == len(f.cells) {
		end := f.cells[i-1].EndOffset
		return f.text[:end] + gap + encoded + f.text[end:]
	}
	start := f.cells[i].StartOffset
	return f.text[:start] + encoded + gap + f.text[start:]
}

func (f notebookFile) remove(i int) string {
	switch {
	case len(f.cells) == 1:
		return f.text[:f.list.StartOffset] + "[]" + f.text[f.list.EndOffset:]
	case i == 0:
		return f.text[:f.cells[0].StartOffset] + f.text[f.cells[1].StartOffset:]
	}
	return f.text[:f.cells[i-1].EndOffset] + f.text[f.cells[i].EndOffset:]
}

// indentAt gives the white space at the start of the line that holds an offset.
func (f notebookFile) indentAt(offset int) string {
	line := f.text[strings.LastIndexByte(f.text[:offset], '\n')+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// encode writes a value in the file's own layout, for a line that has this indentation.
func (f notebookFile) encode(value any, indent string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(indent, f.indentAt(f.list.StartOffset))
	_ = encoder.Encode(value) // strings always encode
	return strings.ReplaceAll(strings.TrimSuffix(out.String(), "\n"), "\n", lineEndAt(f.text, 0))
}

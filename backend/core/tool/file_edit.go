package tool

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
)

type editArgs struct {
	Path       string       `json:"path"`
	OldText    string       `json:"old_text,omitempty" doc:"Exact text, with enough around it to occur only once."`
	NewText    *string      `json:"new_text,omitempty"`
	ReplaceAll bool         `json:"replace_all,omitempty"`
	Edits      []listedEdit `json:"edits,omitempty" doc:"Instead of those: several, made in order, all or none."`
	Cell       int          `json:"cell,omitempty" doc:"A notebook's cell, from 1. Without old_text, new_text is all of it."`
	CellAction string       `json:"cell_action,omitempty" enum:"edit,insert_code,insert_markdown,delete"`
	Propose    bool         `json:"propose,omitempty" doc:"Only record it, for the user to apply."`
	Encoding   string       `json:"encoding,omitempty"`
}

type listedEdit struct {
	OldText    string  `json:"old_text"`
	NewText    *string `json:"new_text"`
	ReplaceAll bool    `json:"replace_all,omitempty"`
}

// textEdit is one replacement, with LF line ends.
type textEdit struct {
	OldText, NewText string
	ReplaceAll       bool
}

const maxEdits = 100

func fileEdit() Tool {
	return New(Spec[editArgs]{
		Name:      "file_edit",
		About:     "Replace old_text with new_text in an existing file.",
		MinEffect: policy.Propose,
		Bind:      bindEdit,
	})
}

// textEdits gives the replacements that a call asks for. There are none if it concerns a whole cell.
func (a editArgs) textEdits() (edits []textEdit, err error) {
	given := a.Edits
	switch {
	case len(given) > maxEdits:
		return nil, fmt.Errorf(`"edits" must have at most %d items`, maxEdits)
	case len(given) > 0 && (a.OldText != "" || a.hasNewText() || a.ReplaceAll):
		return nil, errors.New(`send either "edits", or "old_text", "new_text" and "replace_all"`)
	case len(given) == 0 && a.Cell > 0 && a.OldText == "":
		return nil, nil
	case len(given) == 0 && a.OldText == "" && isNotebook(a.Path):
		return nil, errors.New(`send "old_text", or a "cell", which counts from 1`)
	case len(given) == 0:
		given = []listedEdit{{a.OldText, a.NewText, a.ReplaceAll}}
	}
	for i, e := range given {
		prefix := ""
		if len(a.Edits) > 0 {
			prefix = fmt.Sprintf("edits[%d].", i)
		}
		switch {
		case e.OldText == "":
			return nil, fmt.Errorf(
				`"%sold_text" must be a string that is not empty; file_write makes a new file`,
				prefix,
			)
		case e.NewText == nil:
			return nil, fmt.Errorf(`"%snew_text" is required, and must be a string`, prefix)
		case withLF(e.OldText) == withLF(*e.NewText):
			return nil, fmt.Errorf(`"%snew_text" must differ from "old_text"`, prefix)
		}
		edits = append(edits, textEdit{withLF(e.OldText), withLF(*e.NewText), e.ReplaceAll})
	}
	return edits, nil
}

func (a editArgs) hasNewText() bool { return a.NewText != nil && *a.NewText != "" }

func (a editArgs) checkCell(edits []textEdit) error {
	wholeCell := a.CellAction != "" && a.CellAction != "edit"
	switch {
	case a.Cell > 0 && !isNotebook(a.Path):
		return errors.New(`"cell" is only for a notebook, whose name ends in .ipynb`)
	case wholeCell && (a.Cell == 0 || edits != nil):
		return fmt.Errorf(`%s needs "cell", which counts from 1, and takes no "old_text" or "edits"`, a.CellAction)
	case a.CellAction == deleteCell && a.hasNewText():
		return errors.New(`delete takes no "new_text"`)
	case edits == nil && a.CellAction != deleteCell && a.NewText == nil:
		return errors.New(`"new_text" is required, and must be the cell's source`)
	}
	return nil
}

func bindEdit(a editArgs) (Call, error) {
	edits, err := a.textEdits()
	if err != nil {
		return Call{}, err
	}
	if err := a.checkCell(edits); err != nil {
		return Call{}, err
	}
	charset, err := workspace.ParseCharset(a.Encoding)
	if err != nil {
		return Call{}, err
	}
	edit := change{operation: "edit", path: a.Path}
	edit.rewrite = func(text string) (string, string, error) { return a.rewrite(text, edits) }
	for _, e := range edits {
		edit.quotes += e.OldText + "\n"
	}
	c := changeSet{tool: "file_edit", propose: a.Propose, charset: charset, changes: []change{edit}}
	effect, verb, action := policy.Edit, run.VerbEdit, a.action(edits)
	if a.Propose {
		effect, verb, action = policy.Propose, run.VerbPropose, "propose to "+action
	}
	return Call{
		Policy:   policy.Call{Gate: policy.GateWrite, Effect: effect, Secret: c.readsSecret()},
		Caption:  caption(verb, a.Path),
		Summary:  fmt.Sprintf("file_edit %s (%s)", quoted(a.Path), action),
		Withheld: true,
		Preview:  c.preview,
		Run:      c.run,
	}, nil
}

// action says what a call does, without any of its text.
func (a editArgs) action(edits []textEdit) string {
	switch {
	case len(edits) > 1:
		return fmt.Sprintf("make %d edits", len(edits))
	case len(edits) == 0:
		verb, _, _ := strings.Cut(cmp.Or(a.CellAction, "edit"), "_")
		return fmt.Sprintf("%s cell %d", verb, a.Cell)
	}
	action := "replace"
	if edits[0].ReplaceAll {
		action += " each match of"
	}
	return fmt.Sprintf("%s %s with %d", action, count(len(edits[0].OldText), "byte", "bytes"), len(edits[0].NewText))
}

func (a editArgs) rewrite(text string, edits []textEdit) (after, remark string, err error) {
	switch {
	case a.Cell > 0:
		return a.editCell(text, edits)
	case isNotebook(a.Path):
		return applyEdits(text, edits, textEdit.rewriteNotebook)
	}
	return applyEdits(text, edits, textEdit.rewrite)
}

// applyEdits makes each edit in the result of the one before.
func applyEdits(
	text string,
	edits []textEdit,
	apply func(textEdit, string) (after, remark string, err error),
) (after, remarks string, err error) {
	if len(edits) == 1 {
		return apply(edits[0], text)
	}
	for i, e := range edits {
		var remark string
		text, remark, err = apply(e, text)
		if err != nil && i == 0 {
			return "", "", fmt.Errorf("was not changed, because edits[0] does not fit: it %w", err)
		} else if err != nil {
			return "", "", fmt.Errorf(
				"was not changed, because edits[%d] does not fit: after those before it, it %w",
				i,
				err,
			)
		}
		if remark != "" {
			remarks += fmt.Sprintf(" edits[%d]:%s", i, remark)
		}
		if len(text) > maxEditBytes {
			break // the caller refuses it
		}
	}
	return text, remarks, nil
}

func (e textEdit) rewrite(text string) (string, string, error) {
	matches := findMatches(text, e.OldText, exactTokens, !e.ReplaceAll)
	if len(matches) == 0 {
		return e.rewriteLoosely(text)
	}
	if len(matches) > 1 && !e.ReplaceAll {
		return "", "", fmt.Errorf(
			"has old_text in %d places (%s); include more of the text around it, or set replace_all",
			len(matches), lineNumbersOf(text, matches))
	}
	var out strings.Builder
	done := 0
	for _, match := range matches {
		out.WriteString(text[done:match.start])
		out.WriteString(splice(text, match, e.OldText, e.NewText, nil))
		done = match.end
		if out.Len() > maxEditBytes {
			break // the caller refuses it
		}
	}
	remark := ""
	if e.ReplaceAll {
		remark = " Replaced " + count(len(matches), "occurrence", "occurrences") + "."
	}
	return out.String() + text[done:], remark, nil
}

// rewriteLoosely allows for the spaces and punctuation that a model cannot see
// or tends to retype, but only if that leaves no doubt about the place.
func (e textEdit) rewriteLoosely(text string) (string, string, error) {
	matches := findMatches(text, e.OldText, looseTokens, true)
	if len(matches) == 1 && strings.TrimSpace(e.OldText) != "" {
		match := matches[0]
		if style, ok := inferIndentStyle(text, match, e.OldText, e.NewText); ok {
			remark := fmt.Sprintf(
				" old_text matched at %s only with other spacing or punctuation; the file's own was kept.",
				lineNumbersOf(text, matches))
			return text[:match.start] + splice(text, match, e.OldText, e.NewText, style) + text[match.end:], remark, nil
		}
	}
	if bare := lineNumber.ReplaceAllString(e.OldText, ""); bare != e.OldText && strings.Contains(withLF(text), bare) {
		return "", "", errors.New("does not contain old_text, which has read_file's line numbers in it; " +
			"leave them out of both texts")
	}
	return "", "", errors.New("does not contain old_text. " + closestLines(text, e.OldText))
}

var lineNumber = regexp.MustCompile(`(?m)^\d+\t`)

func lineNumbersOf(text string, matches []span) string {
	const maxNumbers = 8
	var numbers []string
	for _, match := range matches[:min(len(matches), maxNumbers)] {
		numbers = append(numbers, strconv.Itoa(strings.Count(text[:match.start], "\n")+1))
	}
	switch {
	case len(matches) == 1:
		return "line " + numbers[0]
	case len(matches) > maxNumbers:
		numbers = append(numbers, "…")
	}
	return "lines " + strings.Join(numbers, ", ")
}

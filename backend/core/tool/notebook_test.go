package tool

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/testkit/test"
)

const sampleNotebook = `{
 "cells": [
  {
   "cell_type": "markdown",
   "metadata": {},
   "source": "# Caf\u00e9"
  },
  {
   "cell_type": "code",
   "execution_count": 1,
   "metadata": {},
   "outputs": [
    {"output_type": "stream", "name": "stdout", "text": ["a\n"]},
    {"output_type": "display_data", "data": {"image/png": "iVBORw0KGgo=", "text/plain": ["<Figure>"]}},
    {"output_type": "error", "ename": "E", "evalue": "v", "traceback": ["\u001b[31mE\u001b[0m: v"]}
   ],
   "source": [
    "print(\"a\")\n",
    "plot()"
   ]
  }
 ],
 "metadata": {"kernelspec": {"name": "python3"}},
 "nbformat": 4,
 "nbformat_minor": 5
}
`

func TestANotebookIsReadAsCells(t *testing.T) {
	b := newRig(t, files{"n.ipynb": sampleNotebook, "cut.ipynb": sampleNotebook[:40]})
	b.call(run.Succeeded, "read_file", args{"path": "n.ipynb"}, "1\t[Cell 1, markdown]\n2\t# Café\n3\t[Cell 2, code]\n"+
		"4\tprint(\"a\")\n5\tplot()\n6\t[Output of cell 2]\n7\ta\n8\t[Output of cell 2, without its image/png]\n"+
		"9\t<Figure>\n10\t[Output of cell 2]\n11\tE: v\n[")
	b.call(run.Succeeded, "read_file", args{"path": "cut.ipynb"}, `"cells"`, "not a valid notebook")
}

func TestANotebookEditChangesOnlyItsCell(t *testing.T) {
	for _, end := range []string{"\n", "\r\n"} {
		saved := func(text string) string { return strings.ReplaceAll(text, "\n", end) }
		b := newRig(t, files{"n.ipynb": saved(sampleNotebook)})
		b.call(
			run.Succeeded,
			"file_edit",
			args{"path": "n.ipynb", "old_text": "\"a\")\nplot", "new_text": "\"<é>\")\nplot"},
			"cell 2",
			"outputs are from before",
		)
		b.call(run.Succeeded, "file_edit", args{"path": "n.ipynb", "old_text": `"python3"`, "new_text": `"ir"`})
		b.wantFile(
			"n.ipynb",
			saved(strings.NewReplacer(`(\"a\")`, `(\"<é>\")`, "python3", "ir").Replace(sampleNotebook)),
		)
		b.call(
			run.Errored,
			"file_edit",
			args{"path": "n.ipynb", "cell": 1, "old_text": "plot", "new_text": ""},
			"in cell 1",
		)
		b.call(run.Errored, "file_edit", args{"path": "n.ipynb", "cell": 3, "new_text": "x"}, "has 2 cells")
	}
}

func TestAnyCellEditsLeaveAValidNotebookWithThoseCells(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"", "a", "\n", `"`, `\`, "é", "\u2028", "],"}
	for _, text := range []string{sampleNotebook, `{"cells":[],"nbformat":4}`} {
		var want []string
		for _, c := range test.Must(parsedCells(text)) {
			want = append(want, string(c.Source))
		}
		for range 200 {
			source := pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))]
			i := random.IntN(len(want) + 1)
			a := editArgs{Cell: i + 1, NewText: &source}
			switch choice := random.IntN(4); {
			case choice == 0 || i == len(want):
				a.CellAction, want = []string{insertCode, insertMarkdown}[i%2], slices.Insert(want, i, source)
			case choice == 1:
				want[i] = source
			default:
				a.CellAction, want = deleteCell, slices.Delete(want, i, i+1)
			}
			var err error
			text, _, err = a.editCell(text, nil)
			test.OK(t, err)
			if !slices.EqualFunc(
				test.Must(parsedCells(text)),
				want,
				func(c cell, s string) bool { return string(c.Source) == s },
			) {
				t.Fatalf("want %q in %s", want, text)
			}
		}
	}
}

func parsedCells(text string) ([]cell, error) {
	n, ok := parseNotebook([]byte(text))
	if !ok {
		return nil, errNotNotebook
	}
	return n.Cells, nil
}

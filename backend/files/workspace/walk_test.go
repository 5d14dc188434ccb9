package workspace

import (
	"context"
	"io/fs"
	"testing"

	"hecate/backend/testkit/test"
)

// cancelAfter is cancelled once it has been asked so many times.
type cancelAfter struct {
	context.Context
	left int
}

func (f *cancelAfter) Err() error {
	f.left--
	if f.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestAWalkStopsWithinAFolder(t *testing.T) {
	root := open(t, folder(t, "touch a b c d e f g h"))
	_, err := root.Walk(&cancelAfter{t.Context(), 6}, ".", func(string, []fs.DirEntry) bool {
		t.Error("the folder was visited")
		return true
	})
	test.Equal(t, "error", err, context.Canceled)
}

func TestAVisitorThatHasHadEnoughStillHearsOfTheEntryLimit(t *testing.T) {
	root := open(t, folder(t, "touch a b c"))
	folders := openFolders{top: root.files}
	defer folders.close()
	w := walk{tree: root, list: folders.list, room: 2, visit: func(string, []fs.DirEntry) bool { return false }}
	test.Equal(t, "error", w.run(t.Context(), ".", nil), ErrEntryLimit)
}

package workspace

import (
	"context"
	"io"
	"io/fs"
	"os"

	"hecate/backend/files/git"
)

// MaxSearchEntries bounds the entries that one search looks at. A checkpoint has room for as many.
const MaxSearchEntries = 300_000

// A Tree is files that can be read: a Root, or what a sandbox shows outside it. Its methods take the paths that its
// Resolve gives.
type Tree interface {
	Resolve(name string) (string, error)
	// Name is what to call a path, so that Resolve would find it again.
	Name(at string) string
	Stat(at string) (fs.FileInfo, error)
	Read(at string, limit int64) ([]byte, error)
	List(at string, limit int) (entries []fs.DirEntry, more bool, err error)
	// Search is Root.Walk over what Git would show: its tracked files even where a rule covers them, and nothing that
	// the user's own rules ignore. If start is ignored, or all that is in it, no rule applies.
	Search(ctx context.Context, start string, visit Visitor) (Skipped, error)
	// Text is Charsets.Text for one file.
	Text(at string, data []byte, named Charset) (text []byte, note string, err error)
	Reader() Reader
}

// A Reader reads many files of a Tree. It belongs to one goroutine.
type Reader interface {
	// Read gives a regular file of at most limit bytes. The next call may overwrite it.
	Read(dir, name string, limit int64) ([]byte, error)
	Charsets(named Charset) *Charsets
	Close()
}

// Name is the path itself, which is relative to the workspace.
func (*Root) Name(at string) string { return at }

// Text implements Tree.
func (r *Root) Text(at string, data []byte, named Charset) (text []byte, note string, err error) {
	return r.Charsets(named, nil).Text(at, data)
}

// Search implements Tree.
func (r *Root) Search(ctx context.Context, start string, visit Visitor) (Skipped, error) {
	folders := openFolders{top: r.files}
	defer folders.close()
	w := walk{tree: r, list: folders.list, hidden: r.hidden, visit: visit, room: MaxSearchEntries, opened: start}
	w.index = r.currentIndex(ctx)
	var rules ignoreRules
	if w.index == nil {
		rules = w.addRules(nil, ".", ".git/info/exclude")
	} else {
		w.prefix = w.index.Prefix
		for _, file := range w.index.Ignores {
			rules = append(rules, parseIgnore(file.Dir, readHostFile(file.Path))...)
		}
	}
	err := w.run(ctx, start, rules)
	return w.Skipped, err
}

// currentIndex is nil if the workspace has no repository that can be read. Its own ignore files then decide alone.
func (r *Root) currentIndex(ctx context.Context) *git.Index {
	index := r.index.Load()
	if index == nil || !index.Current() {
		index, _ = git.ReadIndex(ctx, r.path)
		r.index.Store(index)
	}
	return index
}

// readHostFile gives the start of a regular file outside the workspace, or nothing.
func readHostFile(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.OpenFile(path, readFlags, 0) //nolint:gosec // Git reads it too, and it is never shown
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxIgnoreBytes))
	return string(data)
}

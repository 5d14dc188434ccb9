package workspace

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"hecate/backend/files/git"
)

// MaxEntries bounds the entries that one walk looks at.
const MaxEntries = 100_000

// ErrEntryLimit means that a walk stopped at its limit.
var ErrEntryLimit = errors.New("too many entries")

const maxIgnoreBytes = 256 << 10

// A Visitor gets a folder's entries, and returns false to end the walk.
type Visitor func(dir string, entries []fs.DirEntry) bool

// Walk visits start and the folders below it, each before its subfolders and in order of name. It follows no
// links, and leaves out .git and whatever the workspace's own ignore files cover, though start itself may be
// ignored. It runs no program. unreadable counts the folders that could not be listed.
func (r *Root) Walk(ctx context.Context, start string, visit Visitor) (unreadable int, err error) {
	folders := openFolders{top: r.files}
	defer folders.close()
	w := walk{tree: r, list: folders.list, hidden: r.hidden, visit: visit, room: MaxEntries}
	err = w.run(ctx, start, w.addRules(nil, ".", ".git/info/exclude"))
	return w.Unreadable, err
}

// Skipped is what a walk left out.
type Skipped struct {
	Unreadable int      // folders that could not be listed
	Ignored    []string // the first few ignored paths; a folder's ends in a slash
}

const maxIgnoredNamed = 5

type walk struct {
	tree   Tree
	list   func(ctx context.Context, dir string, limit int) (entries []fs.DirEntry, more bool, err error)
	hidden []string
	visit  Visitor
	room   int

	// The next four are for a search.
	index  *git.Index // nil outside a repository
	prefix string     // what comes before a path when it is matched against the rules
	// opened is the folder that was asked for by name. If the rules hide all of it, they are set aside.
	opened  string
	noRules bool

	Skipped
}

func (w *walk) run(ctx context.Context, start string, rules ignoreRules) error {
	if start != "." {
		dir := "."
		for part := range strings.SplitSeq(start, "/") {
			rules = w.addRules(rules, dir, path.Join(dir, ".gitignore"))
			dir = path.Join(dir, part)
			w.noRules = w.noRules || w.opened != "" && rules.ignores(w.prefix+dir, true)
		}
	}
	err := w.folder(ctx, start, rules, false)
	if errors.Is(err, fs.SkipAll) {
		return nil
	}
	return err
}

// folder visits dir. If dir is ignored, it was entered only for the files that Git tracks in it.
func (w *walk) folder(ctx context.Context, dir string, rules ignoreRules, ignored bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	entries, more, err := w.list(ctx, dir, w.room)
	if err != nil {
		w.Unreadable++
		return nil
	}
	w.room -= len(entries)
	if w.opened != "" && dir != "." && hasEntry(entries, ".git") { // another repository has rules of its own
		rules, ignored = w.addRules(nil, dir, Join(dir, ".git/info/exclude")), false
	}
	if hasEntry(entries, ".gitignore") {
		rules = w.addRules(rules, dir, Join(dir, ".gitignore"))
	}
	covered := func(e fs.DirEntry) bool {
		return !w.noRules && (ignored || rules.ignores(w.prefix+Join(dir, e.Name()), e.IsDir()))
	}
	if dir == w.opened && dir != "." {
		w.noRules = w.noRules || !slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
			return !strings.HasPrefix(e.Name(), ".") && !covered(e)
		})
	}
	var trackedOnly []string
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		at := Join(dir, e.Name())
		switch {
		case ctx.Err() != nil || strings.EqualFold(e.Name(), ".git") || underAny(at, w.hidden):
			return true
		case !covered(e):
			return false
		case w.index == nil || !w.index.Tracks(at):
			w.noteIgnored(at, e.IsDir())
			return true
		case e.IsDir():
			trackedOnly = append(trackedOnly, e.Name())
		}
		return false
	})
	if err := ctx.Err(); err != nil {
		return err
	}
	// The limit is reported even if the visitor stops, since it saw only part of this folder.
	onward := w.visit(dir, entries)
	if more {
		return ErrEntryLimit
	}
	if !onward {
		return fs.SkipAll
	}
	for _, e := range entries {
		if e.IsDir() {
			if err := w.folder(ctx, Join(dir, e.Name()), rules, slices.Contains(trackedOnly, e.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

func hasEntry(entries []fs.DirEntry, name string) bool {
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
}

func (w *walk) noteIgnored(at string, folder bool) {
	if len(w.Ignored) == maxIgnoredNamed {
		return
	}
	if folder {
		at += "/"
	}
	w.Ignored = append(w.Ignored, at)
}

// addRules adds the rules of a file, which apply from dir down.
func (w *walk) addRules(rules ignoreRules, dir, file string) ignoreRules {
	data, err := w.tree.Read(file, maxIgnoreBytes)
	if err != nil {
		return rules
	}
	return append(slices.Clip(rules), parseIgnore(path.Join(w.prefix, dir), string(data))...)
}

func (f *openFolders) list(ctx context.Context, dir string, limit int) (entries []fs.DirEntry, more bool, err error) {
	folder, err := f.get(dir)
	if err != nil {
		return nil, false, err
	}
	listing, err := folder.listing()
	if err != nil {
		return nil, false, err
	}
	defer listing.Close()
	return readEntries(ctx, listing, limit)
}

// Join gives the path of a folder's entry. Both are clean already, so it skips the work that path.Join would do
// for every file of a walk.
func Join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

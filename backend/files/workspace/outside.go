package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"hecate/backend/sandbox/fileserver"
)

// ErrNotShown means that a sandbox has nothing at a path, or does not let its commands read it.
var ErrNotShown = fmt.Errorf("does not exist for this run's commands, and %w", ErrEscapes)

// Outside is the whole file system as a sandbox's commands see it. Its paths are relative to the top of that.
type Outside struct {
	Files *fileserver.Client
	// Workspace is where a relative name starts.
	Workspace string
}

// Resolve gives the real place of a name, which must exist.
func (o Outside) Resolve(name string) (string, error) {
	if !path.IsAbs(name) && !InHome(name) {
		name = o.Workspace + "/" + name // not cleaned, since .. may follow a link
	}
	real, _, err := o.Files.Stat(name)
	if err != nil {
		return "", notShown(err)
	}
	return path.Join(".", real), nil
}

// InHome reports whether a name starts at the home folder, as it would in a shell.
func InHome(name string) bool { return name == "~" || strings.HasPrefix(name, "~/") }

// Name is the absolute path.
func (Outside) Name(at string) string { return path.Join("/", at) }

// Stat describes what is at a path.
func (o Outside) Stat(at string) (fs.FileInfo, error) {
	_, file, err := o.Files.Stat(o.Name(at))
	return file, notShown(err)
}

// Read gives the content of a regular file of at most limit bytes.
func (o Outside) Read(at string, limit int64) ([]byte, error) {
	file, data, err := o.Files.Read(o.Name(at), limit)
	switch {
	case err != nil:
		return nil, notShown(err)
	case file.IsDir():
		return nil, ErrFolder
	case !file.Mode().IsRegular() || strings.HasPrefix(at, "proc/"): // those have no size, and would seem empty
		return nil, ErrSpecial
	case file.Size() > limit:
		return nil, fmt.Errorf("%w: %d bytes, and the limit is %d", ErrTooLarge, file.Size(), limit)
	}
	return data, nil
}

// List gives up to limit entries of a folder, sorted by name, and whether there are more.
func (o Outside) List(at string, limit int) (entries []fs.DirEntry, more bool, err error) {
	entries, more, err = o.Files.List(o.Name(at), limit)
	return entries, more, notShown(err)
}

// Search implements Tree. It goes by the ignore files alone, and runs no Git.
func (o Outside) Search(ctx context.Context, start string, visit Visitor) (Skipped, error) {
	list := func(_ context.Context, dir string, limit int) ([]fs.DirEntry, bool, error) { return o.List(dir, limit) }
	w := walk{tree: o, list: list, visit: visit, room: MaxSearchEntries, opened: start}
	err := w.run(ctx, start, nil)
	return w.Skipped, err
}

// Text implements Tree.
func (o Outside) Text(at string, data []byte, named Charset) (text []byte, note string, err error) {
	return o.charsets(named).Text(at, data)
}

func (o Outside) charsets(named Charset) *Charsets {
	return newCharsets(named, func(at string) ([]byte, error) { return o.Read(at, maxIgnoreBytes) })
}

// Reader implements Tree.
func (o Outside) Reader() Reader { return outsideReader{o} }

type outsideReader struct{ tree Outside }

func (r outsideReader) Read(dir, name string, limit int64) ([]byte, error) {
	return r.tree.Read(Join(dir, name), limit)
}
func (r outsideReader) Charsets(named Charset) *Charsets { return r.tree.charsets(named) }
func (outsideReader) Close()                             {}

// notShown gives one error for a missing file and a refused one, since sandboxes differ in which they report.
func notShown(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return ErrNotShown
	}
	return err
}

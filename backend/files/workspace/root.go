// Package workspace is the folder that a run works in. A Root reaches only the
// files inside it, whatever links it meets; never writes inside a .git; and
// never waits on a FIFO or a device. Provision makes an isolated copy of a
// folder. Confining commands is the sandbox's job.
package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"hecate/backend/files/git"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/fspath"
)

// The reasons for which a path is refused.
var (
	ErrEscapes   = errors.New("escapes allowed root")
	errHidden    = errors.New("is Hecate's own data, which tools cannot reach")
	errGit       = errors.New("is inside .git, where file tools do not write")
	errGitConfig = errors.New("is where Git takes hooks or settings from, so file tools do not write it")
	errNewGit    = errors.New("would turn its folder into a Git directory, which file tools do not make")
	ErrFolder    = errors.New("is a folder")
	ErrSpecial   = errors.New("is not a regular file")
	errLoop      = errors.New("has too many levels of symbolic links")
)

const maxLinks = 40

// Root is an open workspace. It is safe for concurrent use. Resolve turns a
// name into a path; the other methods take such paths.
type Root struct {
	files   *os.Root
	path    string
	alias   string   // the folder as it was named, before links were resolved
	private []string // as they were given
	hidden  []string // those inside the workspace, relative to it
	digests sync.Map // path to cachedDigest
	// gitConfigPaths gives the places among the working files that hold Git's hooks or settings.
	gitConfigPaths func() []string
	index          atomic.Pointer[git.Index] // as the last search read it
}

// Open opens a workspace. Those of the hidden folders that lie inside it can
// be neither read nor written.
func Open(dir string, hidden ...string) (*Root, error) {
	r := &Root{alias: filepath.Clean(dir), private: hidden}
	var err error
	if r.path, err = realPath(dir); err == nil {
		r.files, err = os.OpenRoot(r.path)
	}
	if err != nil {
		return nil, fault.New(fault.Workspace, "The workspace %s cannot be opened: %w.", dir, Cause(err)).
			Try("Put the folder back, or start a new task in another one.")
	}
	r.hidden = relativePaths(r.path, hidden)
	r.gitConfigPaths = sync.OnceValue(r.findGitConfigPaths)
	return r, nil
}

// Path is the workspace's absolute path, with links resolved.
func (r *Root) Path() string { return r.path }

// Private gives the folders that Open was told to hide, for a sandbox to hide too.
func (r *Root) Private() []string { return r.private }

// Close releases the folder.
func (r *Root) Close() error { return r.files.Close() }

// Resolve gives the real place of a name, which is relative to the workspace or
// absolute inside it: a slash-separated path with no link in it, or "." for the
// workspace itself. The place need not exist.
func (r *Root) Resolve(name string) (string, error) {
	rest, ok := r.split(name)
	if !ok {
		return "", ErrEscapes
	}
	at, links := ".", 0
	for len(rest) > 0 {
		part := rest[0]
		rest = rest[1:]
		if part == ".." && at == "." {
			return "", ErrEscapes
		}
		next, mode := r.lookup(at, part)
		if mode&fs.ModeSymlink == 0 {
			at = next
			continue
		}
		links++
		if links > maxLinks {
			return "", errLoop
		}
		target, err := r.files.Readlink(next)
		if err != nil {
			return "", err
		}
		parts, ok := r.split(target)
		if !ok {
			return "", ErrEscapes
		}
		if filepath.IsAbs(target) {
			at = "."
		}
		rest = append(parts, rest...)
	}
	if underAny(at, r.hidden) {
		return "", errHidden
	}
	return at, nil
}

// ResolveWritable is Resolve for a file that is about to change. Git runs what
// it finds in hooks and settings, outside any sandbox, so .git is out of bounds.
func (r *Root) ResolveWritable(name string) (string, error) {
	at, err := r.Resolve(name)
	if err != nil {
		return "", err
	}
	named, _ := r.split(name)
	if slices.ContainsFunc(append(named, strings.Split(at, "/")...), git.IsDotGit) {
		return "", errGit
	}
	// A Git directory can go by any name when a link or a .git file leads to it.
	for entry := at; entry != "."; entry = path.Dir(entry) {
		if dir := path.Dir(entry); r.isGitDir(dir, path.Base(entry)) {
			if r.isGitDir(dir, "") {
				return "", errGit
			}
			return "", errNewGit
		}
	}
	if underAny(at, r.gitConfigPaths()) {
		return "", errGitConfig
	}
	return at, nil
}

// isGitDir reports whether Git would treat a folder as a Git directory, once it also has the added entry.
func (r *Root) isGitDir(dir, added string) bool {
	return git.IsGitDir(func(name string) bool { return strings.EqualFold(name, added) || r.has(dir, name) })
}

func (r *Root) findGitConfigPaths() []string {
	places := git.HookAndConfigPaths(context.Background(), r.path)
	found := relativePaths(r.path, places)
	for _, place := range places {
		// This also follows a link to something that is not there yet.
		if at, err := r.Resolve(place); err == nil {
			found = append(found, at)
		}
	}
	return found
}

// IsLink reports whether a name's last part is a symbolic link.
func (r *Root) IsLink(name string) bool {
	dir, base := filepath.Split(filepath.Clean(name))
	at, err := r.Resolve(dir)
	if err != nil {
		return false
	}
	_, mode := r.lookup(at, base)
	return mode&fs.ModeSymlink != 0
}

func (r *Root) has(dir, name string) bool {
	_, err := r.files.Lstat(path.Join(dir, name))
	return err == nil
}

// split gives the parts of a name, from the workspace if the name is absolute.
func (r *Root) split(name string) ([]string, bool) {
	if filepath.IsAbs(name) {
		rel, ok := fspath.Below(r.path, name)
		if !ok {
			rel, ok = fspath.Below(r.alias, name)
		}
		return strings.Split(rel, "/"), ok
	}
	name = filepath.ToSlash(name)
	return strings.Split(name, "/"), !strings.HasPrefix(name, "/") && filepath.VolumeName(name) == ""
}

// lookup gives the path and mode of a folder's entry. Nobody can type the narrow space in a macOS screenshot's name,
// or see how an accent is composed, so a missing name matches the only entry that looks the same.
func (r *Root) lookup(dir, name string) (string, fs.FileMode) {
	next := path.Join(dir, name)
	info, err := r.files.Lstat(next)
	if err == nil {
		return next, info.Mode()
	}
	if !strings.ContainsFunc(name, func(c rune) bool { return c == ' ' || c > unicode.MaxASCII }) {
		return next, 0
	}
	entries, _, _ := r.List(dir, MaxEntries)
	want := normalizeName(name)
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return normalizeName(e.Name()) != want })
	if len(entries) != 1 {
		return next, 0
	}
	return path.Join(dir, entries[0].Name()), entries[0].Type()
}

func normalizeName(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.Is(unicode.Zs, c) {
			return ' '
		}
		return c
	}, norm.NFC.String(name))
}

func realPath(dir string) (string, error) {
	if !filepath.IsAbs(dir) {
		return "", errors.New("its path is not absolute")
	}
	return filepath.EvalSymlinks(dir)
}

// relativePaths gives those of the folders that lie strictly inside base, relative to it.
func relativePaths(base string, folders []string) (found []string) {
	for _, folder := range folders {
		if resolved, err := realPath(folder); err == nil {
			folder = resolved
		}
		if rel, ok := fspath.Below(base, folder); ok && rel != "." {
			found = append(found, rel)
		}
	}
	return found
}

// underAny ignores letter case, as the usual file systems of macOS and Windows do.
func underAny(name string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return fspath.HasPrefixFold(name, folder) })
}

// Cause strips the system call and the path from an error, for a message that
// names the path in its own way.
func Cause(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return Cause(failure.Err)
	}
	if failure, ok := errors.AsType[*os.LinkError](err); ok {
		return failure.Err
	}
	return err
}

package broker

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// move serves a rename or a link.
func (g *gitDir) move(c call, from, to entry) error {
	source, err := g.stat(from.name)
	if err != nil {
		return err
	}
	found := g.exists(to.name)
	switch {
	case c.op == opRename && c.flags&^unix.RENAME_NOREPLACE != 0:
		return unix.EINVAL
	case c.op == opRename && c.flags != 0 && found:
		return unix.EEXIST
	case source.Mode&unix.S_IFMT != unix.S_IFREG || !g.movable(c, from, to, found):
		return errRefused
	case to.class == settings:
		return g.keepSettings(from, to)
	}
	kind := Rename
	if c.op == opLink {
		kind = Create
	}
	if err := g.report(kind, to.name, from.name); err != nil {
		return err
	}
	switch to.class {
	case temporary, state, marker, reflog:
		return g.moveUnchecked(c, from, to)
	case object, part:
		if !found { // Otherwise its name says that it has this content already.
			err = g.storeCopy(from, to, unix.RENAME_NOREPLACE)
		}
	default:
		err = g.storeCopy(from, to, 0)
	}
	if err == nil && c.op == opRename {
		err = g.unlink(from.name)
		g.disown(from.name)
	}
	return err
}

// movable keeps a file that the sandbox may not write from being reached under a name that it may.
func (g *gitDir) movable(c call, from, to entry, found bool) bool {
	own := g.owns(from.name)
	switch to.class {
	case temporary:
		return own && g.mayReplaceTemporary(to, found)
	case object, part:
		return own
	case state, marker, checked:
		return c.op == opRename && (own || from.class == state)
	case reflog: // Renaming a branch moves its log.
		return c.op == opRename && (own || from.class == reflog && !found)
	case locked, ref, settings:
		return c.op == opRename && own && g.owns(to.name+".lock")
	default:
		return false
	}
}

func (g *gitDir) moveUnchecked(c call, from, to entry) error {
	// A hook's Git replaces the index.lock that the Git above it still holds.
	owner, replacesOwn := g.owned[to.name]
	// A lock that becomes another file must outlast its process: `git stash -u` reads the index that its child wrote.
	if !replacesOwn && isLock(to.name) {
		owner = g.owned[from.name]
	}
	var err error
	if c.op == opLink {
		err = g.inParents(
			from.name,
			to.name,
			func(a int, from string, b int, to string) error { return unix.Linkat(a, from, b, to, 0) },
		)
	} else {
		err = g.rename(from.name, to.name, 0)
	}
	if err != nil {
		return err
	}
	if to.class == temporary {
		err = g.own(to.name, owner.process)
	}
	if c.op == opRename && from.name != to.name {
		g.disown(from.name)
	}
	return err
}

func (g *gitDir) inParents(from, to string, do func(fromDir int, from string, toDir int, to string) error) error {
	return g.inParent(from, func(fromDir int, fromLeaf string) error {
		return g.inParent(to, func(toDir int, toLeaf string) error { return do(fromDir, fromLeaf, toDir, toLeaf) })
	})
}

func (g *gitDir) rename(from, to string, flags uint) error {
	return g.inParents(from, to, func(fromDir int, from string, toDir int, to string) error {
		err := unix.Renameat2(fromDir, from, toDir, to, flags)
		if errors.Is(err, unix.EINVAL) && flags == unix.RENAME_NOREPLACE { // NFS lacks it.
			return unix.Linkat(fromDir, from, toDir, to, 0)
		}
		return err
	})
}

// keepSettings lets a rewrite of the settings succeed if it changes nothing.
func (g *gitDir) keepSettings(from, to entry) error {
	before, err := g.read(to.name)
	if err != nil {
		return errRefused
	}
	after, err := g.read(from.name)
	if err != nil || !bytes.Equal(g.Redact(before), after) && !bytes.Equal(before, after) {
		return errRefused
	}
	defer g.disown(from.name)
	return g.unlink(from.name)
}

// storeCopy puts a checked copy of a file in place. The file itself would not do: a process that has had it
// open can write to it for ever.
func (g *gitDir) storeCopy(from, to entry, flags uint) error {
	source, err := g.open(from.name, unix.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	// No rule matches this name, so the sandbox cannot write to it.
	name := "tmp" + rand.Text()
	if to.class == object { // They may be on another file system.
		name = path.Join(path.Dir(to.name), name)
	}
	copied, err := g.createOwned(name, unix.O_RDWR, 0o600, 0)
	if err != nil {
		return err
	}
	defer g.discard(name)
	defer copied.Close()
	if err := g.copyAndCheck(copied, source, to); err != nil {
		if _, failed := errors.AsType[unix.Errno](err); failed {
			return err
		}
		g.explainContent(to, err)
		return errRefused
	}
	if err := copied.Chmod(info.Mode().Perm()&0o666 | 0o400); err != nil {
		return err
	}
	// Git compares the index's time with those of the files in it.
	if err := os.Chtimes(g.absolute(name), time.Time{}, info.ModTime()); err != nil {
		return err
	}
	return g.rename(name, to.name, flags)
}

func (g *gitDir) copyAndCheck(copied, source *os.File, to entry) error {
	if to.class == object && path.Ext(to.name) == ".idx" {
		return g.indexPack(copied, strings.TrimSuffix(to.name, ".idx"))
	}
	if _, err := io.Copy(copied, source); err != nil {
		return err
	}
	if to.class == object {
		return checkObject(g.ctx, copied, to.local())
	}
	if to.check == nil {
		return nil
	}
	after, err := readAll(copied)
	if err != nil {
		return err
	}
	var before []byte
	if to.class == checked {
		before, _ = g.read(to.name) // There may be none.
	}
	return to.check(before, after)
}

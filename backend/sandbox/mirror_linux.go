package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"hecate/backend/lazy"
)

var (
	headFormat = lazy.Regexp(`^(ref: refs/heads/[^\x00-\x20~^:?*\[\\]+|[0-9a-f]{40}|[0-9a-f]{64})\n?$`)
	hashLines  = lazy.Regexp(`^([0-9a-f]{40,64}(\t.*)?\n)*$`)
)

// validHead matters most: Git passes over a .git whose HEAD is spoiled, and
// may then take the workspace's own files for a bare repository's settings.
func validHead(content []byte) bool {
	return headFormat().Match(content) && !bytes.Contains(content, []byte(".."))
}

func validHashes(content []byte) bool { return hashLines().Match(content) }

func validIndex(content []byte) bool { return bytes.HasPrefix(content, []byte("DIRC")) }

func validText(content []byte) bool { return bytes.IndexByte(content, 0) < 0 }

// mirrored are the files that pass both ways between a shadow and its
// repository. A rebase's state is not among them: its plan can run commands.
var mirrored = []mirror{
	{name: "index", valid: validIndex, required: true},
	{name: "HEAD", valid: validHead, required: true},
	{name: "ORIG_HEAD", valid: validHashes},
	{name: "FETCH_HEAD", valid: validHashes},
	{name: "MERGE_HEAD", valid: validHashes},
	{name: "MERGE_MODE", valid: validText},
	{name: "MERGE_MSG", valid: validText},
	{name: "CHERRY_PICK_HEAD", valid: validHashes},
	{name: "REVERT_HEAD", valid: validHashes},
	{name: "shallow", valid: validHashes},
}

var errLocked = errors.New("another Git process holds the repository's lock")

// A mirror keeps one file the same in the shadow and in the real repository.
type mirror struct {
	name  string
	valid func([]byte) bool
	// required files are restored, not deleted, when they vanish from the shadow.
	required bool
	// real and private are the two files as last seen, or nil if absent.
	real, private os.FileInfo
	// gist, if set, reduces the file to what matters in it; agreed is that of the last exchange.
	gist   func([]byte) []byte
	agreed []byte
	// overruled, if set, hears that the user's version has replaced a command's.
	overruled func()
}

// unmoved reports whether a side's file still says what both last agreed on.
func (m *mirror) unmoved(side *os.Root) bool {
	if m.agreed == nil {
		return false
	}
	content, _, err := readRegular(side, m.name)
	return err == nil && bytes.Equal(m.gist(content), m.agreed)
}

func (m *mirror) agree(real, private os.FileInfo, content []byte) {
	if m.real, m.private = real, private; m.gist != nil {
		m.agreed = m.gist(content)
	}
}

// sync lets the user's side win when both have changed. An editor or a prompt
// that merely refreshes the index must not undo what a command staged or committed.
func (m *mirror) sync(real, private *os.Root) error {
	ours := changed(private, m.name, m.private)
	if changed(real, m.name, m.real) && (!ours || !m.unmoved(real)) {
		if ours && m.overruled != nil && !m.unmoved(private) {
			m.overruled()
		}
		return m.copyIn(real, private)
	}
	if !ours {
		return nil
	}
	content, info, err := readRegular(private, m.name)
	switch {
	case err == nil && m.valid(content):
		written, err := m.copyOut(real, content, info)
		if err == nil {
			m.agree(written, info, content)
		}
		return err
	case errors.Is(err, os.ErrNotExist) && !m.required:
		m.real, m.private = nil, nil
		return real.RemoveAll(m.name)
	default:
		return m.copyIn(real, private)
	}
}

func (m *mirror) copyIn(real, private *os.Root) error {
	content, info, err := readRegular(real, m.name)
	if err != nil {
		m.agree(nil, nil, nil)
		return private.RemoveAll(m.name)
	}
	// Whatever a command left at either name must not be in the way.
	temporary := m.name + ".incoming"
	if err := private.RemoveAll(temporary); err != nil {
		return err
	}
	if there, err := private.Lstat(m.name); err == nil && there.IsDir() {
		if err := private.RemoveAll(m.name); err != nil {
			return err
		}
	}
	written, err := replace(private, m.name, temporary, content, info)
	if err == nil {
		m.agree(info, written, content)
	}
	return err
}

// copyOut writes through the lock file that Git itself uses.
func (m *mirror) copyOut(real *os.Root, content []byte, like os.FileInfo) (os.FileInfo, error) {
	written, err := replace(real, m.name, m.name+".lock", content, like)
	if errors.Is(err, os.ErrExist) {
		return nil, fmt.Errorf("update %s: %w", filepath.Join(real.Name(), m.name), errLocked)
	}
	return written, err
}

// replace keeps the time of like, by which Git knows which entries of an
// index it must check again.
func replace(root *os.Root, name, temporary string, content []byte, like os.FileInfo) (os.FileInfo, error) {
	file, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	_, err = file.Write(content)
	err = errors.Join(err, root.Chtimes(temporary, like.ModTime(), like.ModTime()))
	written, statErr := file.Stat()
	if err = errors.Join(err, statErr, file.Close()); err == nil {
		err = root.Rename(temporary, name)
	}
	if err != nil {
		_ = root.Remove(temporary)
		return nil, err
	}
	return written, nil
}

func changed(root *os.Root, name string, last os.FileInfo) bool {
	now, err := root.Stat(name)
	if err != nil || last == nil {
		return (err == nil) != (last != nil)
	}
	return !os.SameFile(now, last) || now.Size() != last.Size() || !now.ModTime().Equal(last.ModTime())
}

// A fixedCopy follows a file of the repository, and commands cannot write it.
type fixedCopy struct {
	name string
	edit func([]byte) []byte
	real os.FileInfo
}

func (c *fixedCopy) refresh(real *os.Root, s *scratch) error {
	if !changed(real, c.name, c.real) {
		return nil
	}
	content, info, _ := readRegular(real, c.name) // To Git, empty is as good as absent.
	c.real = info
	_, err := s.write(filepath.Base(c.name), c.edit(content))
	return err
}

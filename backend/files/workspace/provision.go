package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"hecate/backend/platform/fault"
)

// Source is what an isolated workspace starts from.
type Source struct {
	// Dir is the user's folder. Empty gives an empty workspace.
	Dir string
	// Branch, if set, is taken as it was committed, instead of the working files.
	Branch string
	// Commit, if set, is taken as Branch's last, and the branch need not exist. The dependency folders then come too.
	Commit string
	// NoGit leaves the copy without any .git entry.
	NoGit bool
	// Skip lists absolute paths that are never copied.
	Skip []string
	// Chosen lists paths in the folder that come even if they are ignored or look secret.
	Chosen []string
	// NoDependencies leaves out the dependency folders that are not chosen.
	NoDependencies bool
	// HardLinks allows hard links to Git's objects, for when a sandbox will keep them read-only.
	HardLinks bool
}

// Provision makes an isolated workspace at dest, which must not exist yet, and
// only reads the source. The workspace appears whole or not at all. The notes
// are sentences on what it started from and what it lacks.
func Provision(ctx context.Context, from Source, dest string) (notes []string, err error) {
	m, err := newManifest(ctx, from, dest)
	if err != nil {
		return nil, provisionError(ctx, err)
	}
	defer m.close()
	stage, err := openStaging(dest)
	if err != nil {
		return nil, provisionError(ctx, err)
	}
	defer stage.close()
	if err := m.build(ctx, stage.root); err != nil {
		return nil, provisionError(ctx, err)
	}
	if err := stage.commit(); err != nil {
		return nil, provisionError(ctx, err)
	}
	return m.outline().Notes, nil
}

// PreviewCopy says what Provision would do, and writes nothing at dest.
func PreviewCopy(ctx context.Context, from Source, dest string) (CopyOutline, error) {
	m, err := newManifest(ctx, from, dest)
	if err != nil {
		return CopyOutline{}, provisionError(ctx, err)
	}
	defer m.close()
	return m.outline(), nil
}

func provisionError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if _, explained := errors.AsType[*fault.Error](err); explained {
		return err
	}
	return fault.New(fault.Workspace, "The isolated workspace could not be made: %w.", err).
		Try("Check that the folder can be read and that the disk has room, or work in place.")
}

// staging is a workspace that is being built. It is reached through open folders, so swapping a path for a link
// meanwhile cannot redirect a write.
type staging struct {
	dest, name   string
	parent, root *os.Root
}

func openStaging(dest string) (_ *staging, err error) {
	s := &staging{dest: filepath.Clean(dest), name: filepath.Base(dest) + ".partial"}
	if s.parent, err = makeFolder(filepath.Dir(s.dest)); err != nil {
		return nil, err
	}
	if s.root, err = recreateFolder(s.parent, s.name); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// recreateFolder opens a new, empty folder in place of whatever has its name.
func recreateFolder(parent *os.Root, name string) (*os.Root, error) {
	if err := parent.RemoveAll(name); err != nil {
		return nil, err
	}
	if err := parent.Mkdir(name, 0o777); err != nil {
		return nil, err
	}
	return enterFolder(parent, name)
}

// makeFolder opens a folder that is no link, and makes it from its nearest ancestor if need be.
func makeFolder(dir string) (*os.Root, error) {
	above, err := os.OpenRoot(filepath.Dir(dir))
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) != dir {
		above, err = makeFolder(filepath.Dir(dir))
	}
	if err != nil {
		return nil, err
	}
	defer above.Close()
	if err := above.Mkdir(filepath.Base(dir), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return enterFolder(above, filepath.Base(dir))
}

// enterFolder opens an entry of a folder, and never what a link there leads to.
func enterFolder(parent *os.Root, name string) (*os.Root, error) {
	named, err := parent.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !named.IsDir() {
		return nil, replacedError(filepath.Join(parent.Name(), name))
	}
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	opened, err := dir.Stat(".")
	if err == nil && !os.SameFile(named, opened) {
		err = replacedError(dir.Name())
	}
	if err != nil {
		_ = dir.Close()
		return nil, err
	}
	return dir, nil
}

func replacedError(path string) error {
	return fault.New(fault.Workspace, "%s was replaced while the isolated workspace was being made.", ToUTF8(path)).
		Try("Stop whatever is changing it, then try again.")
}

// commit renames the workspace to its final name, and checks that the name leads to it.
func (s *staging) commit() error {
	made, err := s.root.Stat(".")
	if err != nil {
		return err
	}
	_ = s.root.Close() // Windows renames no open folder
	if err := s.parent.Rename(s.name, filepath.Base(s.dest)); err != nil {
		return err
	}
	if found, err := os.Lstat(s.dest); err != nil || !os.SameFile(made, found) {
		s.name = filepath.Base(s.dest)
		return replacedError(s.dest)
	}
	return nil
}

// close removes the staging folder, unless it was renamed. If that fails, the next attempt clears it.
func (s *staging) close() {
	if s.root != nil {
		_ = s.root.Close()
	}
	_ = s.parent.RemoveAll(s.name)
	_ = s.parent.Close()
}

// Remove deletes a managed workspace. It is no error if there is none.
func Remove(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	// Go's module cache, for one, takes the write permission off its folders.
	// Going through a Root keeps a link from leading the change elsewhere.
	if root, err := os.OpenRoot(dir); err == nil {
		_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = root.Chmod(name, 0o700)
			}
			return nil
		})
		_ = root.Close()
	}
	return os.RemoveAll(dir)
}

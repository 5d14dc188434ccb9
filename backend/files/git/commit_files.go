package git

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hecate/backend/sandbox/gitconf"
)

// WorkFile is a file as a working tree holds it. An empty Mode means that there is no such file.
type WorkFile struct {
	Mode   string
	Size   int64
	SHA256 string
	// Large files can be committed only through LFS. Those that are not to be committed are never opened.
	Large bool
	Open  func() (io.Reader, error)
}

// WorkFiles are keyed by their path from the draft's folder.
type WorkFiles map[string]WorkFile

func (f WorkFile) read() ([]byte, error) {
	content, err := f.Open()
	if err != nil {
		return nil, err
	}
	return io.ReadAll(content)
}

// hashFiles stores files as `git add` would on the base commit. Git converts their line ends; LFS is done here,
// and its objects are kept if keepLFS is set. A file that cannot be stored gets an obstacle.
func (d *Draft) hashFiles(ctx context.Context, files WorkFiles, keepLFS bool, obstacles Obstacles) (entries, error) {
	hashed := entries{}
	if len(files) == 0 {
		return hashed, nil
	}
	if err := os.RemoveAll(d.workTree()); err != nil {
		return nil, err
	}
	if err := d.loadIndex(ctx, d.base); err != nil {
		return nil, err
	}
	filters, err := d.filtersAmong(ctx, files)
	if err != nil {
		return nil, err
	}
	var plain []string
	for name, file := range files {
		switch filter := filters[name]; {
		case file.Mode == "":
			hashed[name] = treeEntry{}
		case file.Mode == ModeLink:
			hashed[name], err = d.hashRaw(file)
		case filter == lfsFilter:
			hashed[name], err = d.hashLFS(file, keepLFS)
		case slices.Contains(d.settings.Filters(), filter):
			obstacles[name] = fmt.Sprintf("needs the Git filter %q, which Hecate does not run", filter)
		case file.Large:
			obstacles[name] = "is too large for a commit, unless Git LFS tracks it"
		default:
			plain = append(plain, d.prefix+name)
			err = d.writeWorkFile(name, file)
		}
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(plain)
	_, err = d.git().withStdin(joinNUL(plain)).run(ctx, "update-index", "--add", "--replace", "-z", "--stdin")
	if err != nil {
		return nil, err
	}
	listing, err := d.git().run(ctx, "ls-files", "--stage", "-z")
	for _, line := range splitNUL(listing) {
		info, full, _ := strings.Cut(line, "\t")
		if _, added := slices.BinarySearch(plain, full); added {
			name := strings.TrimPrefix(full, d.prefix)
			hashed[name] = treeEntry{files[name].Mode, strings.Fields(info)[1]}
		}
	}
	for _, full := range plain {
		if name := strings.TrimPrefix(full, d.prefix); hashed[name].id == "" {
			obstacles[name] = "has a name that Git does not take"
		}
	}
	return hashed, err
}

// filtersAmong gives each file's filter, by the attributes among the files, and else by those in the index.
func (d *Draft) filtersAmong(ctx context.Context, files WorkFiles) (map[string]string, error) {
	var names []string
	for name, file := range files {
		names = append(names, d.prefix+name)
		if path.Base(name) == ".gitattributes" && file.Mode != ModeLink && !file.Large {
			if err := d.writeWorkFile(name, file); err != nil {
				return nil, err
			}
		}
	}
	out, err := d.git().withStdin(joinNUL(names)).run(ctx, "check-attr", "-z", "--stdin", "filter")
	filters := map[string]string{}
	for items := splitNUL(out); len(items) >= 3; items = items[3:] {
		filters[strings.TrimPrefix(items[0], d.prefix)] = items[2]
	}
	return filters, err
}

// writeWorkFile writes an absent file as an empty one, which keeps Git from reading attributes in the index.
func (d *Draft) writeWorkFile(name string, file WorkFile) (err error) {
	if !filepath.IsLocal(name) {
		return fmt.Errorf("%q is not a path inside the folder", name)
	}
	var data []byte
	if file.Mode != "" {
		if data, err = file.read(); err != nil {
			return err
		}
	}
	return writeFiles(d.workTree(), map[string]string{d.prefix + name: string(data)})
}

func (d *Draft) hashRaw(file WorkFile) (treeEntry, error) {
	data, err := file.read()
	if err != nil {
		return treeEntry{}, err
	}
	id, err := d.writeObject("blob", data)
	return treeEntry{file.Mode, id}, err
}

// hashLFS does what LFS's clean filter does, which leaves an empty file or a pointer as it is.
func (d *Draft) hashLFS(file WorkFile, keep bool) (treeEntry, error) {
	if file.Size < maxPointerBytes {
		if data, err := file.read(); err != nil || len(data) == 0 || pointerFormat.Match(data) {
			return d.hashRaw(file)
		}
	}
	pointer := lfsPointer{hash: file.SHA256, size: file.Size}
	if keep {
		if err := d.addLFSObject(pointer, file.Open); err != nil {
			return treeEntry{}, err
		}
	}
	id, err := d.writeObject(
		"blob",
		fmt.Appendf(
			nil,
			"version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n",
			file.SHA256,
			file.Size,
		),
	)
	return treeEntry{file.Mode, id}, err
}

// addLFSObject puts content in the user's LFS store, whole and verified or not at all.
func (d *Draft) addLFSObject(pointer lfsPointer, open func() (io.Reader, error)) error {
	storage := gitconf.Path(cmp.Or(d.settings.Get("lfs.storage"), "lfs"), d.commonDir)
	object := filepath.Join(storage, "objects", pointer.object())
	if exists(object) {
		return nil
	}
	content, err := open()
	if err != nil {
		return err
	}
	partial := filepath.Join(storage, "tmp", "hecate-"+rand.Text())
	for _, name := range []string{partial, object} {
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
	}
	out, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(partial)
	sum := sha256.New()
	_, err = io.Copy(io.MultiWriter(out, sum), io.LimitReader(content, pointer.size+1))
	if err := errors.Join(err, out.Close()); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != pointer.hash {
		return fmt.Errorf("the content of the LFS object %.10s does not match its name", pointer.hash)
	}
	return os.Rename(partial, object)
}

// exportLFS copies the LFS objects of commits that were made elsewhere. revisions is input for rev-list.
func (d *Draft) exportLFS(ctx context.Context, revisions string) error {
	for _, gitDir := range d.sources {
		root, err := os.OpenRoot(gitDir)
		if err != nil {
			return err
		}
		if _, absent := root.Stat("lfs/objects"); absent == nil {
			err = d.exportLFSFrom(ctx, root, revisions)
		}
		if err := errors.Join(err, root.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (d *Draft) exportLFSFrom(ctx context.Context, gitDir *os.Root, revisions string) error {
	ids, err := d.git().withStdin(revisions).
		run(ctx, "rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin")
	if err != nil {
		return err
	}
	pointers, err := d.lfsPointers(ctx, strings.Fields(ids))
	if err != nil {
		return err
	}
	for pointer := range maps.Values(pointers) {
		file, err := gitDir.OpenFile(path.Join("lfs/objects", pointer.object()), readFlags, 0)
		if err != nil {
			continue // it was never fetched, or another source has it
		}
		err = d.addLFSObject(pointer, func() (io.Reader, error) { return file, nil })
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

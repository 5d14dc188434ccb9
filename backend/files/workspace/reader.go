package workspace

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
)

// folderReader reads a folder at a time, into one buffer.
type folderReader struct {
	root    *Root
	folders openFolders
	buffer  []byte
}

// Reader makes a reader, which the caller must close.
func (r *Root) Reader() Reader { return &folderReader{root: r, folders: openFolders{top: r.files}} }

// Close releases the folders that are open.
func (r *folderReader) Close() { r.folders.close() }

// Read gives a regular file of at most limit bytes. The next call overwrites it.
func (r *folderReader) Read(dir, name string, limit int64) (data []byte, err error) {
	folder, err := r.folders.get(dir)
	if err != nil {
		return nil, err
	}
	file, size, err := folder.openRegular(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size > limit {
		return nil, ErrTooLarge
	}
	// Asking for a byte more than there should be shows a file that has grown.
	r.buffer = slices.Grow(r.buffer[:0], int(size)+1)[:size+1]
	n, err := io.ReadAtLeast(file, r.buffer, int(size))
	if int64(n) != size && (err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
		return nil, ErrChanged
	}
	return r.buffer[:n], err
}

// Charsets is Root.Charsets, which here looks for declarations in the folders that are open already.
func (r *folderReader) Charsets(named Charset) *Charsets {
	return newCharsets(named, func(at string) ([]byte, error) {
		if folder, err := r.folders.get(path.Dir(at)); err == nil && folder.lacks(path.Base(at)) {
			return nil, fs.ErrNotExist
		}
		return r.root.Read(at, maxIgnoreBytes)
	})
}

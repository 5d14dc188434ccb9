//go:build unix

package checkpoint

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// folder is an open folder. A lookup relative to it saves the kernel from resolving the whole path.
type folder struct{ fd int }

const folderFlags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC

func openFolder(dir string) (folder, error) {
	fd, err := unix.Open(dir, folderFlags, 0)
	return folder{fd}, err
}

func (f folder) enter(name string) (folder, error) {
	fd, err := unix.Openat(f.fd, name, folderFlags|unix.O_NOFOLLOW, 0)
	return folder{fd}, err
}

func (f folder) close() { _ = unix.Close(f.fd) }

func (f folder) names() ([]string, error) {
	again, err := f.enter(".")
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(again.fd), ".")
	defer file.Close()
	return file.Readdirnames(-1)
}

func statPath(name string) (stamp, error) { return folder{unix.AT_FDCWD}.stat(name) }

func (f folder) stat(name string) (stamp, error) {
	var st unix.Stat_t
	if err := unix.Fstatat(f.fd, name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return stamp{}, err
	}
	mode := fs.FileMode(st.Mode) & fs.ModePerm
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	default:
		mode |= fs.ModeIrregular
	}
	return stamp{modified: st.Mtim.Nano(), changed: st.Ctim.Nano(), size: st.Size, inode: st.Ino, mode: mode}, nil
}

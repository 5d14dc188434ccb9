package checkpoint

import (
	"io/fs"
	"os"
	"path/filepath"
)

// folder is a folder that was there when it was entered.
type folder struct{ path string }

func openFolder(dir string) (folder, error) {
	_, err := os.Stat(dir)
	return folder{dir}, err
}

func (f folder) enter(name string) (folder, error) { return openFolder(filepath.Join(f.path, name)) }

func (folder) close() {}

func (f folder) names() ([]string, error) {
	file, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(-1)
}

func statPath(name string) (stamp, error) { return folder{}.stat(name) }

func (f folder) stat(name string) (stamp, error) {
	info, err := os.Lstat(filepath.Join(f.path, name))
	if err != nil {
		return stamp{}, err
	}
	at := info.ModTime().UnixNano()
	return stamp{modified: at, changed: at, size: info.Size(), mode: info.Mode() & (fs.ModeType | fs.ModePerm)}, nil
}

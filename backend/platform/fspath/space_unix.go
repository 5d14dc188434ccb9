//go:build unix

package fspath

import "golang.org/x/sys/unix"

// DiskSpace gives the bytes that this user may still write to a folder's disk, and its size.
func DiskSpace(dir string) (free, total int64, err error) {
	var disk unix.Statfs_t
	err = unix.Statfs(dir, &disk)
	return int64(disk.Bavail * uint64(disk.Bsize)), int64(disk.Blocks * uint64(disk.Bsize)), err
}

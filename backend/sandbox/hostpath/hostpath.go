// Package hostpath answers small questions about the host's files. Exists, IsDir
// and ChangedAt do not follow a final symlink, since a command may have made it.
package hostpath

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hecate/backend/platform/fspath"
)

// MaxLinks is the kernel's limit on the symlinks in one path.
const MaxLinks = 40

// LinksTo lists the symlinks on the way to an absolute path, which need not exist, and says where they lead.
func LinksTo(path string) (links []fspath.Link, destination string) {
	const separator = string(filepath.Separator)
	at := filepath.VolumeName(path) + separator
	rest := strings.Split(path[len(filepath.VolumeName(path)):], separator)
	for len(rest) > 0 && len(links) <= MaxLinks {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		links = append(links, fspath.Link{Path: next, Target: target})
		volume := filepath.VolumeName(target)
		rest = append(strings.Split(target[len(volume):], separator), rest...)
		if filepath.IsAbs(target) {
			at = volume + separator
		}
	}
	return links, at
}

// AnyInside reports whether any of the links lies in dir.
func AnyInside(links []fspath.Link, dir string) bool {
	return slices.ContainsFunc(links, func(l fspath.Link) bool { return fspath.HasPrefix(l.Path, dir) })
}

// Exists does not follow a final symlink.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsLink reports whether path is a symlink.
func IsLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

// IsDir does not follow a final symlink.
func IsDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// Glob takes dir literally, whatever characters its name has.
func Glob(dir, pattern string) []string {
	matches, _ := fs.Glob(os.DirFS(dir), pattern)
	for i, match := range matches {
		matches[i] = filepath.Join(dir, match)
	}
	return matches
}

// Digest gives a file name that stands for a path.
func Digest(path string) string {
	sum := sha256.Sum256([]byte(path))
	return hex.EncodeToString(sum[:12])
}

// CheckoutTop is the folder from which a Git that runs in dir reads relative paths.
func CheckoutTop(dir string) string {
	for top := dir; top != filepath.Dir(top); top = filepath.Dir(top) {
		if Exists(filepath.Join(top, ".git")) {
			return top
		}
	}
	return dir
}

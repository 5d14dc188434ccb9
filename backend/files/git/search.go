package git

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Index is what a search of a folder needs from its repository, besides the folder's own ignore files.
type Index struct {
	// Prefix leads from the top of the working tree to the folder: "" or "a/b/".
	Prefix string
	// Ignores are the files of rules from outside the folder, weakest first. They need not exist.
	Ignores []IgnoreFile

	tracked []string // sorted, and relative to the folder
	path    string
	info    fs.FileInfo // of the index when it was read, or nil
}

// IgnoreFile is a file of ignore rules.
type IgnoreFile struct {
	Path string // absolute
	Dir  string // where its rules start, from the top of the working tree
}

// ReadIndex reads the repository around dir. As for Open, a subfolder in which Git tracks nothing has none.
func ReadIndex(ctx context.Context, dir string) (*Index, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	l, err := locate(ctx, dir)
	if err != nil {
		return nil, err
	}
	x := &Index{Prefix: l.prefix, path: filepath.Join(l.gitDir, "index")}
	x.info, _ = os.Stat(x.path) // a new repository has none
	var global string
	var asking sync.WaitGroup
	asking.Go(func() { global = l.globalIgnoreFile(ctx) })
	lister := command{
		dir: filepath.Join(l.top, l.prefix),
		env: []string{"GIT_DIR=" + l.gitDir, "GIT_WORK_TREE=" + l.top},
	}
	listing, err := lister.run(ctx, "ls-files", "-z", "--cached")
	asking.Wait()
	if err != nil {
		return nil, err
	}
	x.tracked = splitNUL(listing)
	if l.prefix != "" && len(x.tracked) == 0 {
		return nil, ErrNoRepository
	}
	x.Ignores = []IgnoreFile{{global, "."}, {filepath.Join(l.commonDir, "info", "exclude"), "."}}
	above := "."
	for name := range strings.FieldsFuncSeq(l.prefix, func(c rune) bool { return c == '/' }) {
		x.Ignores = append(x.Ignores, IgnoreFile{filepath.Join(l.top, above, ".gitignore"), above})
		above = path.Join(above, name)
	}
	return x, nil
}

func (l layout) globalIgnoreFile(ctx context.Context) string {
	reader := command{dir: l.top, env: []string{"GIT_DIR=" + l.gitDir}, userConfig: true}
	named, _ := reader.line(ctx, "config", "--type=path", "--get", "core.excludesFile") // then the default holds
	switch {
	case filepath.IsAbs(named):
		return named
	case named != "":
		return filepath.Join(l.top, named)
	}
	home, _ := os.UserHomeDir()
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "ignore")
}

// Tracks reports whether Git tracks a path of the folder, or anything below it.
func (x *Index) Tracks(at string) bool {
	if _, found := slices.BinarySearch(x.tracked, at); found {
		return true
	}
	next, _ := slices.BinarySearch(x.tracked, at+"/")
	return next < len(x.tracked) && strings.HasPrefix(x.tracked[next], at+"/")
}

// Current reports whether the repository's index is still the one that was read.
func (x *Index) Current() bool {
	now, err := os.Stat(x.path)
	if err != nil || x.info == nil {
		return err != nil && x.info == nil
	}
	return os.SameFile(now, x.info) && now.ModTime().Equal(x.info.ModTime()) && now.Size() == x.info.Size()
}

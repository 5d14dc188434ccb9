package codeintel

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hecate/backend/files/workspace"
)

// snapshot is the state of the files that a server depends on. Comparing two tells a warm server what has changed,
// whoever changed it, and with no race against a watcher.
type snapshot struct {
	root               string
	files              Files
	sources, manifests map[string]stamp
	secrets            []string // absolute
	partial            bool     // the workspace has too many entries
}

type stamp struct{ size, nanoseconds int64 }

// isBulk reports whether a folder holds only dependencies or build output.
func isBulk(at string) bool {
	name := path.Base(at)
	if name == "target" {
		_, err := os.Lstat(at + "/CACHEDIR.TAG")
		return err == nil
	}
	return workspace.HoldsNoUserSecrets(name) || name == "__pycache__"
}

func takeSnapshot(ctx context.Context, files Files, by *provider) (*snapshot, error) {
	s := &snapshot{root: files.Path(), files: files, sources: map[string]stamp{}, manifests: map[string]stamp{}}
	entries := 0
	err := fs.WalkDir(os.DirFS(s.root), ".", func(at string, entry fs.DirEntry, err error) error {
		entries++
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil: // the server cannot read it either
			return nil //nolint:nilerr // see above
		case entries > workspace.MaxSearchEntries:
			s.partial = true
			return fs.SkipAll
		}
		s.add(at, entry, by)
		if entry.IsDir() && isBulk(filepath.ToSlash(s.root)+"/"+at) && at != "." {
			return fs.SkipDir
		}
		return nil
	})
	return s, err
}

func (s *snapshot) add(at string, entry fs.DirEntry, by *provider) {
	isManifest := slices.ContainsFunc(by.manifests, func(glob string) bool {
		matches, _ := path.Match(glob, entry.Name()) // the globs are valid
		return matches
	})
	into := s.sources
	switch {
	case entry.Type().IsRegular() && workspace.LikelySecret(at):
		s.secrets = append(s.secrets, filepath.Join(s.root, at))
		return
	case isManifest:
		into = s.manifests
	case entry.IsDir() || languageOfFile(at).server != by:
		return
	}
	if info, err := entry.Info(); err == nil {
		into[at] = stamp{info.Size(), info.ModTime().UnixNano()}
	}
}

func languageOfFile(at string) language { return languageCalled(strings.TrimPrefix(path.Ext(at), ".")) }

// fileChange has the protocol's number for what happened to a file.
type fileChange struct {
	at   string
	kind int
}

const (
	fileCreated = 1
	fileChanged = 2
	fileDeleted = 3
)

// changesSince gives the changed source files, and whether the project is otherwise the same.
func (s *snapshot) changesSince(old *snapshot) (changes []fileChange, sameProject bool) {
	for _, at := range slices.Sorted(maps.Keys(s.sources)) {
		if before, existed := old.sources[at]; !existed {
			changes = append(changes, fileChange{at, fileCreated})
		} else if before != s.sources[at] {
			changes = append(changes, fileChange{at, fileChanged})
		}
	}
	for at := range old.sources {
		if _, exists := s.sources[at]; !exists {
			changes = append(changes, fileChange{at, fileDeleted})
		}
	}
	return changes, !s.partial && maps.Equal(s.manifests, old.manifests) && slices.Equal(s.secrets, old.secrets)
}

package sandbox

import (
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"hecate/backend/lazy"
)

// A shadow is a private Git directory that stands where the real one would.
// Making hooks and config read-only is not enough, since Git takes settings
// from many files that a command could add beside them. In a shadow such files
// reach nobody: only the folders of sharedDirs and the files of mirrored lead
// back to the user's repository.
//
// A nil shadow belongs to a workspace without a repository, and does nothing.
type shadow struct {
	repository
	real, private *os.Root
	scratch       *scratch

	mu      sync.Mutex
	mirrors []*mirror
	copies  []*fixedCopy
	// swept are the shared folders in which a command must leave no symlink.
	swept     []string
	userLinks []string
}

var (
	// sharedDirs hold data that Git never obeys.
	sharedDirs = []string{"objects", "refs", "logs", "reftable", "lfs"}
	// bulkDirs are too large to sweep for links, and Git names their files by hash.
	bulkDirs = []string{"objects", "lfs"}
	// guardedDirs are readable only.
	guardedDirs = []string{"hooks", "info", "modules", "objects/info"}
)

var longHashes = lazy.Regexp(`(?im)^\s*objectformat\s*=\s*sha256`)

// configSuffix keeps Git from writing an index in two parts, of which one
// would be lost, and from pruning what only other worktrees refer to.
const configSuffix = "\n[core]\n\tsplitIndex = false\n[extensions]\n\tpreciousObjects = true\n"

func shadowRepository(v *view, top string, scratch *scratch, spec Spec) (_ *shadow, err error) {
	repo, err := findRepository(top)
	if err != nil {
		return nil, err
	}
	if dotGit := filepath.Join(top, ".git"); exists(dotGit) && !isDir(dotGit) {
		v.mounts[dotGit] = mount{kind: readOnly, source: dotGit}
	}
	if repo.common == "" {
		return nil, nil
	}
	s := &shadow{repository: repo, scratch: scratch}
	dir := filepath.Join(scratch.dir, "git")
	if err := os.MkdirAll(filepath.Join(dir, repo.own), 0o700); err != nil {
		return nil, err
	}
	if s.private, err = os.OpenRoot(dir); err != nil {
		return nil, err
	}
	if s.real, err = os.OpenRoot(repo.common); err != nil {
		s.private.Close()
		return nil, err
	}
	v.pin(repo.common)
	v.mounts[repo.common] = mount{kind: writable, source: dir, sealed: spec.ReadOnly}
	if err := errors.Join(s.mountDirs(v, spec.ReadOnly), s.mountFiles(v, spec.News), s.sync()); err != nil {
		s.release()
		return nil, err
	}
	return s, nil
}

func (s *shadow) mountDirs(v *view, frozen bool) error {
	share := writable
	if frozen {
		share = readOnly
	}
	for _, base := range slices.Compact([]string{".", s.own}) {
		if !frozen {
			// Git makes it with the first commit, which would be in the shadow.
			_ = s.real.Mkdir(filepath.Join(base, "logs"), 0o777)
		}
		for _, name := range sharedDirs {
			if name = filepath.Join(base, name); s.mountDir(v, name, share) && !slices.Contains(bulkDirs, filepath.Base(name)) {
				s.swept = append(s.swept, name)
			}
		}
		for _, name := range guardedDirs {
			s.mountDir(v, filepath.Join(base, name), readOnly)
		}
	}
	s.userLinks = s.links()

	// Hooks that link to scripts in the project still run. If there are none,
	// an installer must still fail rather than seem to succeed.
	if target, err := s.real.Readlink("hooks"); err == nil {
		return s.private.Symlink(target, "hooks")
	}
	if hooks := filepath.Join(s.common, "hooks"); !isDir(hooks) {
		v.mounts[hooks] = mount{kind: memory, sealed: true}
	}
	return nil
}

// mountDir passes over a symlink, which could lead anywhere on the host.
func (s *shadow) mountDir(v *view, name string, kind mountKind) bool {
	path := filepath.Join(s.common, name)
	if real, _ := resolve(path); real != path || !isDir(path) {
		return false
	}
	v.mounts[path] = mount{kind: kind, source: path}
	return true
}

func (s *shadow) mountFiles(v *view, news *News) error {
	s.copies = []*fixedCopy{
		{name: "config", edit: func(config []byte) []byte { return append(withoutCredentials(config), configSuffix...) }},
		{name: filepath.Join(s.own, "config.worktree"), edit: withoutCredentials},
		// If Git could pack refs here it would delete the real, loose ones.
		{name: "packed-refs", edit: slices.Clone[[]byte]},
	}
	for _, c := range s.copies {
		path, err := s.scratch.write(filepath.Base(c.name), nil)
		if err != nil {
			return err
		}
		v.mounts[filepath.Join(s.common, c.name)] = mount{kind: readOnly, source: path}
	}
	// What a split index, and below a linked worktree, needs besides.
	once, _ := fs.Glob(s.real.FS(), filepath.Join(s.own, "sharedindex.*"))
	hashSize := sha1.Size
	if longHashes().MatchString(readText(s.common, "config")) {
		hashSize = sha256.Size
	}
	for _, m := range mirrored {
		if m.name == "index" && len(once) == 0 { // A split index keeps its entries elsewhere.
			m.gist = func(index []byte) []byte { return staged(index, hashSize) }
		}
		if name := m.name; m.required {
			m.overruled = func() {
				news.tell("Git's " + name + " changed outside the sandbox while a command changed it inside, and the version from outside was kept. " +
					"Check `git status` before the next commit.")
			}
		}
		m.name = filepath.Join(s.own, m.name)
		s.mirrors = append(s.mirrors, &m)
	}
	if s.own != "." {
		once = append(once, "HEAD", "shallow", filepath.Join(s.own, "commondir"), filepath.Join(s.own, "gitdir"))
	}
	for _, name := range once {
		if err := (&mirror{name: name}).copyIn(s.real, s.private); err != nil {
			return err
		}
	}
	return nil
}

// sync runs before and after each command, so that the user's Git and the
// sandbox's each see what the other did.
func (s *shadow) sync() error {
	if s == nil {
		return nil
	}
	if err := s.exchange(); !errors.Is(err, errLocked) {
		return err
	}
	return nil // The user's Git is at work; the next sync catches up.
}

func (s *shadow) exchange() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The user's Git would write a ref or a log line through such a link.
	for _, name := range s.links() {
		if !slices.Contains(s.userLinks, name) {
			if err := s.real.Remove(name); err != nil {
				return err
			}
		}
	}
	for _, c := range s.copies {
		if err := c.refresh(s.real, s.scratch); err != nil {
			return err
		}
	}
	var locked error
	for _, m := range s.mirrors {
		if err := m.sync(s.real, s.private); errors.Is(err, errLocked) {
			locked = err
		} else if err != nil {
			return err
		}
	}
	return locked
}

func (s *shadow) links() (names []string) {
	for _, dir := range s.swept {
		_ = fs.WalkDir(s.real.FS(), dir, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type() == fs.ModeSymlink {
				names = append(names, name)
			}
			return nil
		})
	}
	return names
}

func (s *shadow) close() (err error) {
	if s == nil {
		return nil
	}
	defer s.release()
	within(grace, func() bool {
		err = s.exchange()
		return !errors.Is(err, errLocked)
	})
	return err
}

func (s *shadow) release() {
	s.real.Close()
	s.private.Close()
}

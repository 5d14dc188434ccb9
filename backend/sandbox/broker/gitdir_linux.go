package broker

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"hecate/backend/platform/fspath"

	"golang.org/x/sys/unix"
)

// errRefused is what the read-only mount would have answered.
const errRefused = unix.EROFS

// gitDir makes the sandbox's writes to the repository's Git directory, one at a time.
type gitDir struct {
	Config
	ctx       context.Context
	listener  listener
	dir       *os.File
	buffering sync.WaitGroup

	mu         sync.Mutex
	owned      map[string]ownedFile // the temporary files that the sandbox has made
	worktrees  map[string]bool      // the worktrees that it has added
	last       map[int]call         // by thread, the latest call if it succeeded
	journal    *os.File
	sweepTimer *time.Timer
	closed     bool
}

func openGitDir(ctx context.Context, config Config, l listener) (*gitDir, error) {
	dir, err := os.Open(config.GitDir)
	if err != nil {
		return nil, err
	}
	return &gitDir{Config: config, ctx: ctx, listener: l, dir: dir,
		owned: map[string]ownedFile{}, worktrees: map[string]bool{}, last: map[int]call{}}, nil
}

func (g *gitDir) serve(id uint64, c call, found bool) {
	if c.reads() {
		if !g.serveRedacted(id, c) {
			g.listener.proceed(id)
		}
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.listener.waiting(id) {
		return
	}
	previous := g.last[c.thread]
	delete(g.last, c.thread)
	if c.op == opOpen {
		g.serveOpen(id, c, previous)
		return
	}
	err := g.change(c, found)
	// A signal can make the kernel drop an answer and start the call again. It then finds its own work done.
	if previous == c && (errors.Is(err, unix.EEXIST) || errors.Is(err, unix.ENOENT)) {
		err = nil
	}
	if err == nil {
		g.last[c.thread] = c
	}
	g.listener.answer(id, err)
}

func (g *gitDir) change(c call, found bool) error {
	if c.from == g.GitDir {
		return unix.EBUSY // as for any mount point
	}
	if c.from != "" && (!fspath.HasPrefix(c.from, g.GitDir) || !fspath.HasPrefix(c.path, g.GitDir)) {
		return unix.EXDEV
	}
	e := g.find(c.path)
	switch {
	case c.op == opRename, c.op == opLink && !found:
		return g.move(c, g.find(c.from), e)
	case c.op == opMkdir && !found:
		return g.makeFolder(c, e)
	case c.op == opMkdir, c.op == opLink, c.op == opSpecial && found:
		return unix.EEXIST
	case c.op == opSpecial:
		return errRefused
	case !found:
		return unix.ENOENT
	case c.op == opUnlink:
		return g.removeFile(e)
	case c.op == opRmdir:
		return g.removeFolder(e)
	case c.op == opChmod:
		return g.changeMode(c, e)
	case c.op == opTouch && !c.hasTimes && e.class != forbidden && e.class != settings:
		// Git renews an object that it is about to use again, so that nobody's gc prunes it.
		return g.inParent(e.name, func(dir int, leaf string) error {
			return unix.UtimesNanoAt(dir, leaf, nil, unix.AT_SYMLINK_NOFOLLOW)
		})
	}
	return errRefused
}

// find classifies a path, in the Git directory of the repository, the submodule or the worktree that it belongs to.
func (g *gitDir) find(file string) entry {
	base := "."
	local := strings.TrimPrefix(strings.TrimPrefix(file, g.GitDir), "/")
	s := everything
	if g.Checkout != "." {
		s = sharedFiles
	}
	if g.ReadOnly || g.Protected(Write{Kind: Content, Path: file}) {
		s = nothing
	}
	for s != nothing {
		first, rest, _ := strings.Cut(local, "/")
		name, below, _ := strings.Cut(rest, "/")
		switch {
		case first == "worktrees" && name != "" && below == "":
			made := g.worktrees[path.Join(base, local)]
			return entry{name: path.Join(base, local), base: base, mayMake: true, mayRemove: made}
		case first == "worktrees" && name != "":
			base, local = path.Join(base, first, name), below
			s = g.worktreeScope(base)
		case first == "modules" && s == everything:
			module := g.findModule(path.Join(base, first), rest)
			if module == "" {
				return classify(base, local, nothing)
			}
			base, local = path.Join(base, first, module), rest[len(module)+1:]
		default:
			return classify(base, local, s)
		}
	}
	return classify(base, local, nothing)
}

// worktreeScope keeps the sandbox from the HEAD and index of the user's other checkouts.
func (g *gitDir) worktreeScope(base string) scope {
	if g.worktrees[base] {
		return newWorktree
	}
	if base == g.Checkout {
		return everything
	}
	content, _ := g.read(path.Join(base, "gitdir"))
	dotGit := strings.TrimSpace(string(content))
	if !filepath.IsAbs(dotGit) {
		dotGit = filepath.Join(g.GitDir, base, dotGit)
	}
	if len(content) > 0 && fspath.HasPrefix(dotGit, g.Workspace) {
		return everything
	}
	return nothing
}

// findModule gives the start of rest that is a submodule's name, which may have slashes in it.
func (g *gitDir) findModule(modules, rest string) string {
	for i, c := range rest {
		if c == '/' && g.isFile(path.Join(modules, rest[:i], "HEAD")) {
			return rest[:i]
		}
	}
	return ""
}

func (g *gitDir) absolute(name string) string { return filepath.Join(g.GitDir, name) }

// report is the last step before a write that is allowed.
func (g *gitDir) report(kind Kind, name, from string) error {
	w := Write{Kind: kind, Path: g.absolute(name)}
	if from != "" {
		w.From = g.absolute(from)
	}
	if g.Before(w) != nil {
		return unix.EPERM
	}
	return nil
}

func (g *gitDir) makeFolder(c call, e entry) error {
	if !e.mayMake {
		if top, _, _ := strings.Cut(e.local(), "/"); top == "modules" {
			g.Explain("Commands cannot add a submodule's Git directory, since it holds settings. Clone it in place: " +
				"`git clone URL PATH`, then check out there the commit that `git ls-tree HEAD PATH` names.")
		}
		return errRefused
	}
	if err := g.report(Create, e.name, ""); err != nil {
		return err
	}
	err := g.inParent(
		e.name,
		func(dir int, leaf string) error { return unix.Mkdirat(dir, leaf, uint32(c.mode&0o777|0o700)) },
	)
	if err == nil && path.Dir(e.local()) == "worktrees" {
		g.worktrees[e.name] = true
	}
	return err
}

func (g *gitDir) removeFolder(e entry) error {
	if !e.mayRemove {
		return errRefused
	}
	if err := g.report(Remove, e.name, ""); err != nil {
		return err
	}
	err := g.inParent(e.name, func(dir int, leaf string) error { return unix.Unlinkat(dir, leaf, unix.AT_REMOVEDIR) })
	if err == nil {
		delete(g.worktrees, e.name)
	}
	return err
}

func (g *gitDir) removeFile(e entry) error {
	if stat, err := g.stat(e.name); err == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		return unix.EISDIR
	}
	if !g.removable(e) {
		if e.class == object {
			g.Explain("Commands cannot remove Git's objects, so the repository's history stays as it is.")
		}
		return errRefused
	}
	if err := g.report(Remove, e.name, ""); err != nil {
		return err
	}
	defer g.disown(e.name)
	return g.unlink(e.name)
}

// removable asks for Git's lock where Git would hold one, which `rm -rf .git` does not.
func (g *gitDir) removable(e entry) bool {
	switch e.class {
	case state, checked:
		return true
	case temporary:
		return g.owns(e.name)
	case ref:
		return g.owns(e.name + ".lock")
	case reflog:
		return g.owns(path.Join(e.base, strings.TrimPrefix(e.local(), "logs/")) + ".lock")
	case part:
		return g.worktrees[e.base] || !g.listed(e)
	default:
		return false
	}
}

// listed reports whether the index or the list of reftables needs a part.
func (g *gitDir) listed(e entry) bool {
	list, mention := "reftable/tables.list", []byte(path.Base(e.name))
	if id, ok := strings.CutPrefix(e.local(), "sharedindex."); ok {
		list, mention = "index", decodeID(id)
	}
	content, err := g.read(path.Join(e.base, list))
	return err != nil || bytes.Contains(content, mention)
}

// changeMode serves core.sharedRepository, for which Git only ever adds permissions.
func (g *gitDir) changeMode(c call, e entry) error {
	fd, err := g.openBeneath(e.name, unix.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	changed := int(stat.Mode&0o7777) ^ c.mode
	addable := 0
	switch {
	case stat.Mode&unix.S_IFMT == unix.S_IFDIR && e.mayMake:
		addable = unix.S_ISGID | 0o775
	case e.class == object:
		addable = 0o444
	case e.class != forbidden && e.class != settings:
		addable = 0o664
	}
	if changed&^(addable&c.mode) != 0 && !g.owns(e.name) {
		return errRefused
	}
	if err := g.report(Mode, e.name, ""); err != nil {
		return err
	}
	return unix.Fchmod(fd, uint32(c.mode&^unix.S_ISUID))
}

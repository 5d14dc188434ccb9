package broker

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"hecate/backend/platform/fspath"

	"golang.org/x/sys/unix"
)

// sweepInterval is how long the lock of a killed process may block the user's Git.
const sweepInterval = 100 * time.Millisecond

// identity tells a file from a later one of the same name, which may be given the same inode.
type identity struct {
	Inode uint64
	Birth int64
}

func identify(stat unix.Statx_t) identity {
	return identity{stat.Ino, stat.Btime.Sec*int64(time.Second) + int64(stat.Btime.Nsec)}
}

type ownedFile struct {
	identity
	process int // that made it, or 0 for the broker
}

// record is one line of the journal.
type record struct {
	Path []byte // which need not be UTF-8
	identity
}

func isLock(name string) bool {
	return strings.HasSuffix(name, ".lock") || strings.HasSuffix(name, "packed-refs.new")
}

func (g *gitDir) createOwned(name string, flags, mode, thread int) (*os.File, error) {
	file, err := g.open(name, flags|unix.O_CREAT|unix.O_EXCL, mode)
	if err != nil {
		return nil, err
	}
	process := 0
	if isLock(name) {
		process, _ = strconv.Atoi(statusOf(thread, "Tgid"))
	}
	if err := g.own(name, process); err != nil {
		file.Close()
		return nil, errors.Join(err, g.unlink(name))
	}
	return file, nil
}

// own notes a file as the sandbox's. One that has a process is a lock, and goes when that process does.
func (g *gitDir) own(name string, process int) error {
	stat, err := g.stat(name)
	if err != nil {
		return err
	}
	if g.journal == nil {
		if g.journal, err = os.OpenFile(g.Journal, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
			return err
		}
		g.FirstLock()
	}
	if err := json.NewEncoder(g.journal).Encode(record{[]byte(g.absolute(name)), identify(stat)}); err != nil {
		return err
	}
	g.owned[name] = ownedFile{identify(stat), process}
	if process != 0 && g.sweepTimer == nil {
		g.sweepTimer = time.AfterFunc(sweepInterval, g.removeStaleLocks)
	}
	return nil
}

func (g *gitDir) owns(name string) bool {
	file, ok := g.owned[name]
	if !ok {
		return false
	}
	stat, err := g.stat(name)
	return err == nil && identify(stat) == file.identity
}

func (g *gitDir) disown(name string) { delete(g.owned, name) }

// discard removes a file if it is still the sandbox's.
func (g *gitDir) discard(name string) {
	if g.owns(name) {
		_ = g.unlink(name) // Git's own message names a lock that is left.
	}
	g.disown(name)
}

func (g *gitDir) removeIfStale(name string) bool {
	if process := g.owned[name].process; process == 0 || alive(process) {
		return false
	}
	g.discard(name)
	return !g.exists(name)
}

func (g *gitDir) removeStaleLocks() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return
	}
	if g.sweepTimer != nil {
		g.sweepTimer.Stop()
		g.sweepTimer = nil
	}
	living := map[int]bool{}
	for name, file := range g.owned {
		if file.process != 0 && !living[file.process] {
			living[file.process] = alive(file.process)
			g.removeIfStale(name)
		}
	}
	maps.DeleteFunc(g.last, func(thread int, _ call) bool { return !alive(thread) })
	if len(living) > 0 {
		g.sweepTimer = time.AfterFunc(sweepInterval, g.removeStaleLocks)
	}
	if len(g.owned) == 0 && g.journal != nil {
		_ = g.journal.Truncate(0) // Old lines only take room.
	}
}

func (g *gitDir) close() error {
	g.buffering.Wait()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	for name := range g.owned {
		g.discard(name)
	}
	g.pruneWorktrees()
	if g.journal == nil {
		return g.dir.Close()
	}
	return errors.Join(g.dir.Close(), g.journal.Close(), os.Remove(g.Journal))
}

// pruneWorktrees forgets those that the sandbox added in a place that ends with it, such as its /tmp.
// Git would go on refusing to check out or delete their branches.
func (g *gitDir) pruneWorktrees() {
	for name := range g.worktrees {
		content, err := g.read(path.Join(name, "gitdir"))
		if err != nil || g.exists(path.Join(name, "locked")) {
			continue
		}
		dotGit := strings.TrimSpace(string(content))
		if !filepath.IsAbs(dotGit) {
			dotGit = filepath.Join(g.GitDir, name, dotGit)
		}
		if _, err := os.Lstat(dotGit); errors.Is(err, fs.ErrNotExist) && !fspath.HasPrefix(dotGit, g.Workspace) {
			_ = os.RemoveAll(g.absolute(name)) // `git worktree prune` takes what is left.
		}
	}
}

// statusOf gives a field of a thread's status, or nothing if the thread has gone.
func statusOf(thread int, field string) string {
	status, _ := os.ReadFile(procPath(thread, "status"))
	_, rest, _ := bytes.Cut(status, []byte("\n"+field+":\t"))
	value, _, _ := bytes.Cut(rest, []byte("\n"))
	return string(value)
}

func alive(process int) bool {
	if errors.Is(unix.Kill(process, 0), unix.ESRCH) {
		return false
	}
	state := statusOf(process, "State")
	return !strings.HasPrefix(state, "Z") && !strings.HasPrefix(state, "X")
}

// RemoveLocks removes the locks and temporary files that are listed in the journal of a broker that has died,
// unless somebody else has made a file of that name since.
func RemoveLocks(journal string) {
	content, _ := os.ReadFile(journal) // A broker that was closed leaves none.
	for line := range bytes.Lines(content) {
		var r record
		var stat unix.Statx_t
		if json.Unmarshal(line, &r) != nil {
			continue
		}
		err := unix.Statx(
			unix.AT_FDCWD,
			string(r.Path),
			unix.AT_SYMLINK_NOFOLLOW,
			unix.STATX_INO|unix.STATX_BTIME,
			&stat,
		)
		if err == nil && identify(stat) == r.identity {
			_ = os.Remove(string(r.Path)) // Git's own message names a lock that is left.
		}
	}
	_ = os.Remove(journal)
}

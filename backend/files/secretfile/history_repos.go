package secretfile

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"hecate/backend/files/git"
)

// survey is the repositories that one scan came across. It does not change afterwards.
type survey struct {
	listed []string // by Folders
	repos  []*watch
}

// otherHistory is that of a further repository.
type otherHistory struct {
	*History
	whole *watch // of the last scan, unless that failed
}

// Changed reports whether a repository may have changed or appeared since the last scan. It starts no process.
// It is true until the first scan has ended.
func (h *History) Changed() bool {
	last := h.surveyed.Load()
	return last == nil || slices.ContainsFunc(last.repos, h.hasChanged) || !slices.Equal(last.listed, h.listOthers())
}

func (h *History) hasChanged(w *watch) bool { return w.hasChanged(h.refWrites.Load()) }

// Track says that a command is about to write to a path.
func (h *History) Track(path string) {
	if git.MayBeRef(path) {
		h.Invalidate()
	}
}

// Invalidate makes the next Changed look at every folder of refs.
func (h *History) Invalidate() { h.refWrites.Add(1) }

func (h *History) listOthers() []string {
	if h.Folders == nil {
		return nil
	}
	return h.Folders.Repositories()
}

// scanAll scans the roots, the other repositories, and the submodules of each.
func (h *History) scanAll(ctx context.Context) *survey {
	s := &survey{listed: h.listOthers()}
	queue := slices.Concat(h.roots, s.listed)
	for i := 0; i < len(queue) && len(s.repos) < len(h.roots)*(1+maxRepositories); i++ {
		scan := h.scanOther
		if i < len(h.roots) {
			scan = h.scanRoot
		}
		if found := scan(ctx, queue[i], s); found != nil && !s.has(found.repo) {
			s.repos = append(s.repos, found)
			queue = append(queue, found.repo.ModuleDirs()...)
		}
	}
	return s
}

func (s *survey) has(repo git.History) bool {
	return slices.ContainsFunc(s.repos, func(w *watch) bool { return w.repo.GitDir() == repo.GitDir() })
}

func (h *History) open(ctx context.Context, dir string) (git.History, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	return git.OpenAnyHistory(ctx, dir, func(objects string) bool {
		return h.Folders != nil && h.Folders.contains(objects)
	})
}

func (h *History) scanRoot(ctx context.Context, dir string, s *survey) (found *watch) {
	repo, err := h.open(ctx, dir)
	if err == nil && !s.has(repo) {
		found = newWatch(repo, h.refWrites.Load())
		err = h.scan(ctx, repo)
	}
	warnOfScan(ctx, dir, err)
	return found
}

// scanOther starts no process for a repository that is as it was, since a project may have dozens.
func (h *History) scanOther(ctx context.Context, dir string, s *survey) *watch {
	other := h.others[dir]
	if other != nil && other.whole != nil && !h.hasChanged(other.whole) {
		return other.whole
	}
	repo, err := h.open(ctx, dir)
	if err != nil || s.has(repo) {
		return nil
	}
	if other == nil {
		other = &otherHistory{History: h.scans.newHistory([]string{dir}, h.found)}
		h.others[dir] = other
	}
	found := newWatch(repo, h.refWrites.Load())
	other.whole = found
	if err := other.scan(ctx, repo); err != nil {
		other.whole = nil
		warnOfScan(ctx, dir, err)
	}
	return found
}

func warnOfScan(ctx context.Context, dir string, err error) {
	if err != nil && !errors.Is(err, git.ErrNoRepository) && ctx.Err() == nil {
		slog.Warn("a repository's history was not fully searched for secrets", "folder", dir, "error", err)
	}
}

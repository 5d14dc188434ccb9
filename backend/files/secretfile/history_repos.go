package secretfile

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"hecate/backend/files/git"
)

// survey is the repositories that one scan came across. It does not change afterwards.
type survey struct {
	listed []string // by Others
	repos  []surveyed
}

// surveyed is a repository, with the time of its last change before it was scanned.
type surveyed struct {
	repo    git.History
	changed time.Time
}

func (s surveyed) hasChanged() bool { return !s.repo.ChangedAt().Equal(s.changed) }

// otherHistory is that of a further repository.
type otherHistory struct {
	*History
	last    surveyed
	settled bool // the last scan was whole, and any later change has another time
}

// Changed reports whether a repository has changed or appeared since the last scan. It starts no process.
// It is true until the first scan has ended.
func (h *History) Changed() bool {
	last := h.surveyed.Load()
	return last == nil ||
		slices.ContainsFunc(last.repos, surveyed.hasChanged) || !slices.Equal(last.listed, h.listOthers())
}

func (h *History) listOthers() []string {
	if h.Others == nil {
		return nil
	}
	return h.Others()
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
		if found, ok := scan(ctx, queue[i], s); ok {
			s.repos = append(s.repos, found)
			queue = append(queue, found.repo.ModuleDirs()...)
		}
	}
	return s
}

func (s *survey) has(repo git.History) bool {
	return slices.ContainsFunc(s.repos, func(r surveyed) bool { return r.repo.GitDir() == repo.GitDir() })
}

func (h *History) scanRoot(ctx context.Context, dir string, s *survey) (found surveyed, ok bool) {
	repo, err := git.OpenAnyHistory(ctx, dir)
	if err == nil && !s.has(repo) {
		found, ok = surveyed{repo, repo.ChangedAt()}, true
		err = h.scan(ctx, repo)
	}
	warnOfScan(ctx, dir, err)
	return found, ok
}

// scanOther starts no process for a repository that is as it was, since a project may have dozens.
func (h *History) scanOther(ctx context.Context, dir string, s *survey) (surveyed, bool) {
	other := h.others[dir]
	if other != nil && other.settled && !other.last.hasChanged() {
		return other.last, !s.has(other.last.repo)
	}
	repo, err := git.OpenAnyHistory(ctx, dir)
	if err != nil || s.has(repo) {
		return surveyed{}, false
	}
	if other == nil {
		other = &otherHistory{History: h.scans.newHistory([]string{dir}, h.found)}
		h.others[dir] = other
	}
	other.last = surveyed{repo, repo.ChangedAt()}
	stable := time.Since(other.last.changed) > coarseTick // or it could change again and keep its time
	err = other.scan(ctx, repo)
	other.settled = stable && err == nil
	warnOfScan(ctx, dir, err)
	return other.last, true
}

func warnOfScan(ctx context.Context, dir string, err error) {
	if err != nil && !errors.Is(err, git.ErrNoRepository) && ctx.Err() == nil {
		slog.Warn("a repository's history was not fully searched for secrets", "folder", dir, "error", err)
	}
}

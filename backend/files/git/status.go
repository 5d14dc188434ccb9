package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"hecate/backend/platform/fspath"
	"hecate/backend/platform/gitexec"
)

// MaxFiles bounds the files that a report lists.
const MaxFiles = 2000

const (
	maxStat      = 64 << 10
	maxStatFiles = 200
)

// Report is the state of a folder in its repository.
type Report struct {
	Branch string `json:"branch,omitempty" doc:"Absent when HEAD is detached."`
	Head   string `json:"head,omitempty" doc:"Absent before the first commit."`
	Files  []File `json:"files"`
	// Omitted counts the changed files beyond MaxFiles.
	Omitted  int    `json:"omitted_files,omitempty"`
	DiffStat string `json:"diff_stat,omitempty" doc:"Tracked files against HEAD."`

	Operation string `json:"-"` // the merge, rebase or the like that is in progress
	Subfolder bool   `json:"-"`
}

// File is one changed file, relative to the folder.
type File struct {
	Path   string `json:"path"`
	Status string `json:"status" doc:"Git's two porcelain letters: the index, then the working tree."`
}

// Status reports the branch and the changed files under dir.
func Status(ctx context.Context, dir string) (Report, error) {
	return readStatus(ctx, dir, false, true)
}

// Changed is Status without the DiffStat.
func Changed(ctx context.Context, dir string) (Report, error) {
	return readStatus(ctx, dir, false, false)
}

// ConfinedStatus is Status with Git in a read-only sandbox. It is slower, and is used for a model's calls.
func ConfinedStatus(ctx context.Context, dir string) (Report, error) {
	return readStatus(ctx, dir, true, true)
}

func readStatus(ctx context.Context, dir string, confined, withStat bool) (Report, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	s, err := openForComparison(ctx, dir)
	if err != nil {
		return Report{}, err
	}
	defer s.Close()
	s.isolated.confined = confined
	out, err := s.isolated.run(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all",
		"--ignore-submodules=all", "--", ".")
	if err != nil {
		return Report{}, err
	}
	entries := splitNUL(out)
	report := Report{Branch: s.Branch, Head: s.Head, Files: []File{}, Omitted: max(len(entries)-MaxFiles, 0)}
	report.Operation, report.Subfolder = s.Operation, s.Subfolder()
	for _, entry := range entries[:len(entries)-report.Omitted] {
		report.Files = append(report.Files, File{Status: entry[:2], Path: strings.TrimPrefix(entry[3:], s.prefix)})
	}
	if len(entries) == 0 || !withStat {
		return report, nil
	}
	report.DiffStat, err = s.diffStat(ctx)
	return report, err
}

func (s *Snapshot) diffStat(ctx context.Context) (string, error) {
	var hidden []string
	for _, staged := range []bool{false, true} {
		files, err := s.hideOpaque(ctx, staged)
		if err != nil {
			return "", err
		}
		for _, file := range files {
			hidden = append(hidden, fmt.Sprintf(" %s | %s\n", file.Path, file.Opaque))
		}
	}
	base := "HEAD"
	if s.Head == "" {
		base = "--cached"
	}
	stat, _, err := s.diff(ctx, maxStat, base, "--stat=120", "--stat-count="+strconv.Itoa(maxStatFiles), "--", ".")
	return strings.Join(hidden[:min(len(hidden), maxStatFiles)], "") + stat, err
}

// Comparison asks for the uncommitted changes to tracked files.
type Comparison struct {
	Path   string // relative to the folder, and taken literally
	Staged bool
	Limit  int // bytes
	// Withhold, if set, picks changed files to leave out.
	Withhold func(path string) bool
}

// Difference is the answer to a Comparison.
type Difference struct {
	Text      string
	Truncated bool
	Withheld  []string
	Opaque    []FilePatch
}

// Diff gives the changes under dir as a unified diff.
func Diff(ctx context.Context, dir string, c Comparison) (d Difference, err error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	s, err := openForComparison(ctx, dir)
	if err != nil {
		return d, err
	}
	defer s.Close()
	hidden, err := s.hideOpaque(ctx, c.Staged)
	if err != nil {
		return d, err
	}
	for _, file := range hidden {
		if c.Path == "." || fspath.HasPrefix(file.Path, c.Path) {
			d.Opaque = append(d.Opaque, file)
		}
	}
	s.isolated.confined = true
	// Each path below says for itself that it is literal, since an exclusion cannot be.
	s.isolated.env = append(s.isolated.env, "GIT_LITERAL_PATHSPECS=0")
	args := []string{"--", ":(literal)" + c.Path}
	if c.Staged {
		args = slices.Insert(args, 0, "--cached")
	}
	if c.Withhold != nil {
		nameArgs := append([]string{"--name-only", "-z", "--no-renames"}, args...)
		names, truncated, err := s.diff(ctx, gitexec.MaxOutput, nameArgs...)
		if truncated {
			err = gitexec.ErrTooLong
		}
		if err != nil {
			return d, err
		}
		for _, name := range slices.Compact(splitNUL(names)) {
			if c.Withhold(name) {
				d.Withheld = append(d.Withheld, name)
				args = append(args, ":(exclude,literal)"+name)
			}
		}
	}
	d.Text, d.Truncated, err = s.diff(ctx, c.Limit, args...)
	return d, err
}

func (s *Snapshot) diff(ctx context.Context, limit int, args ...string) (string, bool, error) {
	bounded := s.isolated
	bounded.limit = limit
	base := []string{"diff", "--relative", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=all"}
	out, err := bounded.run(ctx, append(base, args...)...)
	if errors.Is(err, gitexec.ErrTooLong) {
		return out, true, nil
	}
	return out, false, err
}

// openForComparison is Open, but refuses a repository whose diffs could show the contents of another.
func openForComparison(ctx context.Context, dir string) (*Snapshot, error) {
	s, err := Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	if s.hasOutsideAlternates() {
		err = errors.New("this repository borrows objects from another one, which lies outside the workspace")
	} else {
		err = s.classifyUnstaged(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

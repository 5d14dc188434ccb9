package tool

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/sandbox"
)

const (
	defaultGrepMatches = 100
	maxGrepFileBytes   = 8 << 20
	maxGrepBytes       = 1 << 30
	maxLineBytes       = 500
	maxContextLines    = 50
	batchFiles         = 32
	maxGrepWorkers     = 8
)

type grepArgs struct {
	Pattern       string `json:"pattern" doc:"An RE2 regular expression."`
	Path          string `json:"path,omitempty" doc:"A folder or a file. Default: the workspace."`
	Include       string `json:"include,omitempty" doc:"A glob, such as *.go."`
	CaseSensitive *bool  `json:"case_sensitive,omitempty" doc:"Default true."`
	Context       int    `json:"context,omitempty" doc:"Lines to show around each match."`
	Before        int    `json:"before,omitempty"`
	After         int    `json:"after,omitempty"`
	FilesOnly     bool   `json:"files_only,omitempty" doc:"Give only the files' names."`
	MaxMatches    int    `json:"max_matches,omitempty" doc:"Default 100."`
	Encoding      string `json:"encoding,omitempty"`
}

func grep() Tool {
	return New(Spec[grepArgs]{
		Name:      "grep",
		About:     "Find matching lines in the files that Git does not ignore.",
		MinEffect: policy.Inspect,
		Bind:      bindGrep,
	})
}

func bindGrep(a grepArgs) (Call, error) {
	a.Path = cmp.Or(a.Path, ".")
	lines, err := newLinePattern(a.Pattern, a.CaseSensitive != nil && !*a.CaseSensitive)
	include, badInclude := newPathPattern("include", strings.TrimPrefix(a.Include, "./"))
	charset, badEncoding := workspace.ParseCharset(a.Encoding)
	return Call{
		Policy:   readPolicy,
		Caption:  caption(run.VerbSearch, a.Pattern),
		Summary:  "grep in " + quoted(a.Path),
		Withheld: true,
		Run: func(ctx context.Context, env *Env) Result {
			start, info, err := locateExisting(ctx, env, a.Path)
			if err != nil {
				return failed(err)
			}
			defer start.close()
			s := &textSearch{files: start.tree, lines: lines, include: include, charset: charset, secrets: env.Secrets,
				limit: limitOr(a.MaxMatches, defaultGrepMatches, maxMatches), filesOnly: a.FilesOnly,
				before: min(cmp.Or(a.Before, a.Context), maxContextLines),
				after:  min(cmp.Or(a.After, a.Context), maxContextLines)}
			return s.run(ctx, start.at, info.IsDir())
		},
	}, errors.Join(err, badInclude, badEncoding)
}

// textSearch hands batches of files to workers in the order of the walk. A
// batch that has been handed out is always finished, so the matches shown are
// the first ones, however the workers were scheduled.
type textSearch struct {
	files   workspace.Tree
	lines   *linePattern
	include pathPattern
	charset workspace.Charset
	secrets *sandbox.Secrets
	limit   int

	filesOnly     bool
	before, after int // lines around a match

	matched, scanned atomic.Int64
}

type batch struct {
	dir     string
	names   []string
	lines   []string
	skipped []string // a reason for each file
	// uncertain has the files whose encoding was assumed or does not fit, in which a match may have been missed.
	uncertain []string
}

func (s *textSearch) run(ctx context.Context, start string, isFolder bool) Result {
	queue := make(chan *batch, maxGrepWorkers)
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxGrepWorkers) {
		workers.Go(func() { s.work(ctx, queue) })
	}
	var batches []*batch
	send := func(dir string, names []string) bool {
		b := &batch{dir: dir, names: names}
		batches = append(batches, b)
		queue <- b
		return s.matched.Load() <= int64(s.limit) && !s.overBudget()
	}
	var skipped workspace.Skipped
	var err error
	if isFolder {
		skipped, err = s.files.Search(ctx, start, func(dir string, entries []fs.DirEntry) bool {
			for names := range slices.Chunk(s.candidates(ctx, start, dir, entries), batchFiles) {
				if !send(dir, names) {
					return false
				}
			}
			return !s.include.overBudget()
		})
	} else {
		send(path.Dir(start), []string{path.Base(start)})
	}
	close(queue)
	workers.Wait()

	found := s.collect(batches)
	if err := found.noteWalk(&s.include, skipped, err); err != nil {
		return failed(err)
	}
	if err := ctx.Err(); err != nil {
		return failed(err)
	}
	return found.result()
}

func (s *textSearch) candidates(ctx context.Context, start, dir string, entries []fs.DirEntry) (names []string) {
	for _, entry := range entries {
		if ctx.Err() == nil && entry.Type().IsRegular() && s.includes(start, dir, entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// includes takes a glob with slashes from either the workspace or the folder searched.
func (s *textSearch) includes(start, dir, name string) bool {
	if s.include.text == "" {
		return true
	}
	at := workspace.Join(dir, name)
	return s.include.matches(s.files.Name(at)) ||
		!s.include.byName && start != "." && s.include.matches(relativeTo(start, at))
}

func (s *textSearch) collect(batches []*batch) *findings {
	found := &findings{limit: s.limit, hint: s.hint(len(batches) > 0)}
	if s.filesOnly {
		found.unit = "file"
	}
	for _, b := range batches {
		found.lines = append(found.lines, b.lines...)
		found.uncertain = append(found.uncertain, b.uncertain...)
		for _, reason := range b.skipped {
			found.skip(reason, 1)
		}
		if len(found.lines) > s.limit {
			break
		}
	}
	if s.overBudget() {
		found.scanLimit = "byte_limit"
	}
	return found
}

// hint names the mistakes that most often make a search find nothing.
func (s *textSearch) hint(anyFile bool) string {
	switch pattern := s.lines.re.String(); {
	case !anyFile && s.include.text != "":
		return `No file's path matches "include", so nothing was searched. It is one glob, such as src/**/*.{ts,tsx}.`
	case strings.Contains(pattern, `\|`):
		return `In RE2, \| is a plain bar; a|b gives a choice.`
	case strings.Contains(pattern, `\n`) || strings.Contains(pattern, "\n"):
		return "A pattern is matched against each line alone."
	}
	return ""
}

func (s *textSearch) overBudget() bool { return s.scanned.Load() > maxGrepBytes }

func (s *textSearch) work(ctx context.Context, queue <-chan *batch) {
	reader := s.files.Reader()
	defer reader.Close()
	charsets := reader.Charsets(s.charset)
	scanner := lineScanner{linePattern: s.lines}
	for b := range queue {
		for _, name := range b.names {
			if len(b.lines) > s.limit || ctx.Err() != nil || s.overBudget() {
				break
			}
			at := workspace.Join(b.dir, name)
			if workspace.LikelySecret(at) {
				b.skipped = append(b.skipped, skippedSecret)
				continue
			}
			text, err := reader.Read(b.dir, name, maxGrepFileBytes)
			s.scanned.Add(int64(len(text)))
			note := ""
			if err == nil {
				text, note, err = charsets.Text(at, text)
			}
			if err != nil {
				b.skipped = append(b.skipped, skipReason(err))
				continue
			}
			if note != "" {
				b.uncertain = append(b.uncertain, s.files.Name(at))
			}
			b.lines = s.appendMatches(b.lines, &scanner, at, text)
		}
		s.matched.Add(int64(len(b.lines)))
	}
}

func skipReason(err error) string {
	switch {
	case errors.Is(err, workspace.ErrTooLarge):
		return "too_large"
	case errors.Is(err, workspace.ErrBinary):
		return "not_text"
	case errors.Is(err, workspace.ErrChanged):
		return "changed"
	}
	return "unreadable"
}

package tool

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
)

const defaultGlobMatches = 200

type globArgs struct {
	Pattern    string `json:"pattern" doc:"Such as src/**/*.{ts,tsx}. A pattern without a slash matches names at any depth."`
	Path       string `json:"path,omitempty" doc:"The folder that the pattern starts from. Default: the workspace."`
	MaxMatches int    `json:"max_matches,omitempty" doc:"Default 200."`
}

func glob() Tool {
	return New(Spec[globArgs]{
		Name:      "glob",
		About:     "Find files and folders by name. What Git ignores is left out.",
		MinEffect: policy.Inspect,
		Bind: func(a globArgs) (Call, error) {
			a.Path = cmp.Or(a.Path, ".")
			pattern, err := newPathPattern("pattern", a.Pattern)
			return Call{
				Policy:   readPolicy,
				Caption:  caption(run.VerbFind, a.Pattern),
				Summary:  "glob in " + quoted(a.Path),
				Withheld: true,
				Run:      func(ctx context.Context, env *Env) Result { return a.run(ctx, env, pattern) },
			}, err
		},
	})
}

// start gives the folder that the walk starts at: path, and then the plain folders at the front of the pattern.
func (a globArgs) start(ctx context.Context, env *Env, base string) (place, error) {
	if filepath.IsAbs(base) || workspace.InHome(base) {
		return locateFolder(ctx, env, base)
	}
	if base == "." {
		return locateFolder(ctx, env, a.Path)
	}
	return locateFolder(ctx, env, fromFolder(a.Path, base))
}

func (a globArgs) run(ctx context.Context, env *Env, pattern pathPattern) Result {
	found := findings{limit: limitOr(a.MaxMatches, defaultGlobMatches, maxMatches)}
	text, foldersOnly := strings.CutSuffix(pattern.text, "/")
	base, rest := doublestar.SplitPattern(text)
	pattern.setText(rest)
	start, err := a.start(ctx, env, base)
	if errors.Is(err, fs.ErrNotExist) && base != "." {
		found.hint = "There is no folder " + quoted(fromFolder(a.Path, base)) + "."
		return found.result()
	} else if err != nil {
		return failed(err)
	}
	defer start.close()
	skipped, err := start.tree.Search(ctx, start.at, func(dir string, entries []fs.DirEntry) bool {
		for _, entry := range entries {
			at := workspace.Join(dir, entry.Name())
			if ctx.Err() != nil || foldersOnly && !entry.IsDir() || !pattern.matches(relativeTo(start.at, at)) {
				continue
			}
			at = start.tree.Name(at)
			if entry.IsDir() {
				at += "/"
			}
			found.lines = append(found.lines, listed(at))
		}
		return len(found.lines) <= found.limit && !pattern.overBudget()
	})
	if err := found.noteWalk(&pattern, skipped, err); err != nil {
		return failed(err)
	}
	if err := ctx.Err(); err != nil {
		return failed(err)
	}
	return found.result()
}

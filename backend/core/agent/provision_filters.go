package agent

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"hecate/backend/files/git"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/snip"
	"hecate/backend/sandbox"
)

const (
	filterTimeout = 5 * time.Minute
	// filesPerCheckout keeps a command line short enough for Windows.
	filesPerCheckout = 50
)

// runFilters checks a branch's filtered files out again, in the sandbox. The copy was made outside
// it, where no filter may run. The notes tell of the files that had to stay as Git stores them.
func (p *provisioner) runFilters(ctx context.Context) (notes []string, err error) {
	repo, err := git.Open(ctx, p.files.Path())
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	stored, err := repo.Unfiltered(ctx)
	if err != nil {
		return nil, err
	}
	paths := map[string][]string{}
	for _, file := range stored {
		// What a sparse checkout leaves out stays out.
		if _, err := os.Lstat(filepath.Join(p.files.Path(), file.Path)); err == nil && !file.InLFS() {
			paths[file.Filter] = append(paths[file.Filter], file.Path)
		}
	}
	if len(paths) > 0 {
		defer p.Sandbox.End()
	}
	for _, filter := range slices.Sorted(maps.Keys(paths)) {
		first := paths[filter][0]
		if !p.posture().Writable() || p.runGit(ctx, "cat-file", "--filters", ":0:"+first) != nil {
			notes = append(notes, workspace.UnfilteredNote(git.FilteredFile{Path: first, Filter: filter}))
		} else if err := p.checkOutAgain(ctx, paths[filter]); err != nil {
			// Resuming must not take a copy with files missing for a whole one.
			return nil, errors.Join(err, workspace.Remove(p.files.Path()))
		}
	}
	return notes, ctx.Err()
}

func (p *provisioner) checkOutAgain(ctx context.Context, paths []string) error {
	root, err := os.OpenRoot(p.files.Path())
	if err != nil {
		return err
	}
	defer root.Close()
	for batch := range slices.Chunk(paths, filesPerCheckout) {
		for _, name := range batch {
			// Git leaves a file alone that it takes for current.
			if err := root.RemoveAll(name); err != nil {
				return err
			}
		}
		if err := p.runGit(ctx, append([]string{"checkout-index", "--index", "--"}, batch...)...); err != nil {
			return err
		}
	}
	return nil
}

func (p *provisioner) runGit(ctx context.Context, args ...string) error {
	box, err := p.Sandbox.Open(ctx, p.files.Path())
	if err != nil {
		return err
	}
	var said bytes.Buffer
	exit, err := box.Run(ctx,
		sandbox.Command{Argv: append([]string{"git"}, args...), Timeout: filterTimeout, Stderr: &said})
	if err != nil || exit.Code == 0 {
		return err
	}
	return fault.New(fault.Workspace,
		"A Git filter failed on the branch's files: %s", snip.Head(snip.OneLine(said.String()), 500)).
		Try("Check that branch out in your folder, and start the task without a base branch.")
}

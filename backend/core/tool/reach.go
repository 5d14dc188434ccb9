package tool

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"hecate/backend/core/policy"
	"hecate/backend/files/workspace"
	"hecate/backend/sandbox"
)

// place is where a name leads: into the workspace, or to something else that the run's commands can read.
type place struct {
	tree workspace.Tree
	at   string
	stop func() // nil in the workspace
}

func (p place) inWorkspace() bool { return p.stop == nil }

func (p place) close() {
	if p.stop != nil {
		p.stop()
	}
}

// locate resolves a name for a tool that only reads. The caller closes the place.
func locate(ctx context.Context, env *Env, name string) (place, error) {
	at, err := env.Files.Resolve(name)
	outside := errors.Is(err, workspace.ErrEscapes) || workspace.InHome(name)
	// With no sandbox, commands can read everything, and only the approval of each one protects the user's files.
	if !outside || !env.Posture.Offers(policy.Analyze) || sandbox.Probe().Kind == "none" {
		return place{tree: env.Files, at: at}, err
	}
	box, err := env.Sandbox(ctx)
	if err != nil {
		return place{}, fmt.Errorf("is outside the workspace, and the sandbox did not start: %w", withRemedy(err))
	}
	files, stop, err := box.ReadFiles(ctx)
	if errors.Is(err, sandbox.ErrUnconfined) {
		return place{}, workspace.ErrEscapes
	} else if err != nil {
		return place{}, err
	}
	tree := workspace.Outside{Files: files, Workspace: env.Files.Path()}
	if at, err = tree.Resolve(name); err != nil {
		stop()
		return place{}, errors.Join(ctx.Err(), err)
	}
	// A link may lead back in, where the workspace's own rules hold.
	inside, err := env.Files.Resolve(tree.Name(at))
	if !errors.Is(err, workspace.ErrEscapes) {
		stop()
		return place{tree: env.Files, at: inside}, err
	}
	return place{tree: tree, at: at, stop: stop}, nil
}

// locateExisting is locate for a name that must exist. Its error names the path.
func locateExisting(ctx context.Context, env *Env, name string) (place, fs.FileInfo, error) {
	p, err := locate(ctx, env, name)
	if err != nil {
		return place{}, nil, pathError(name, err)
	}
	info, err := p.tree.Stat(p.at)
	if err != nil {
		p.close()
		return place{}, nil, pathError(name, err)
	}
	return p, info, nil
}

// locateFolder is locateExisting for a folder.
func locateFolder(ctx context.Context, env *Env, name string) (place, error) {
	p, info, err := locateExisting(ctx, env, name)
	if err == nil && !info.IsDir() {
		p.close()
		return place{}, fmt.Errorf("%s: %w", quoted(name), errNotFolder)
	}
	return p, err
}

var errNotFolder = errors.New("is a file, not a folder")

package tool

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"strings"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
)

const maxListed = 1000

type listArgs struct {
	Path string `json:"path,omitempty" doc:"Default: the workspace."`
}

func listDir() Tool {
	return New(Spec[listArgs]{
		Name: "list_dir",
		About: "List one folder, including hidden and ignored entries. " +
			"Folders end in a slash; files show their size.",
		MinEffect: policy.Inspect,
		Bind: func(a listArgs) (Call, error) {
			a.Path = cmp.Or(a.Path, ".")
			return Call{
				Policy:  policy.Call{Effect: policy.Inspect},
				Caption: caption(run.VerbList, a.Path),
				Summary: "list_dir " + quoted(a.Path),
				Run:     a.run,
			}, nil
		},
	})
}

func (a listArgs) run(ctx context.Context, env *Env) Result {
	p, err := locateFolder(ctx, env, a.Path)
	if err != nil {
		return failed(err)
	}
	defer p.close()
	entries, more, err := p.tree.List(p.at, workspace.MaxEntries)
	if err != nil {
		return failed(pathError(a.Path, err))
	}
	if len(entries) == 0 {
		return succeeded("empty", "[The folder is empty.]")
	}
	summary := count(len(entries), "entry", "entries")
	if more {
		summary = "over " + summary
	}
	var out strings.Builder
	for i, entry := range entries {
		if i == maxListed || out.Len() > maxListingBytes {
			return succeeded(summary,
				withNote(out.String(), "The first %d of %s. Use glob to find the others.", i, summary))
		}
		out.WriteString(listed(entry.Name()) + kindOf(entry) + "\n")
	}
	return succeeded(summary, out.String())
}

func kindOf(entry fs.DirEntry) string {
	switch {
	case entry.IsDir():
		return "/"
	case entry.Type()&fs.ModeSymlink != 0:
		return " (link)"
	}
	if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
		return fmt.Sprintf(" (%s)", count(int(info.Size()), "byte", "bytes"))
	}
	return " (special)"
}

// folderAt resolves a name that must be an existing folder of the workspace.
func folderAt(files *workspace.Root, name string) (string, error) {
	at, err := files.Resolve(name)
	if err != nil {
		return "", pathError(name, err)
	}
	info, err := files.Stat(at)
	if err == nil && !info.IsDir() {
		err = errNotFolder
	}
	if err != nil {
		return "", pathError(name, err)
	}
	return at, nil
}

//go:build unix

package gitrules

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hecate/backend/platform/fspath"
	"hecate/backend/sandbox/gitconf"
	"hecate/backend/sandbox/gitrepo"
	"hecate/backend/sandbox/hostpath"
	"hecate/backend/sandbox/view"
)

// addHooks shows the hooks that lie outside the workspace, since Git skips one that it cannot see.
// If any must stay hidden, Git gets a folder of wrappers, and the wrapper of that hook fails.
func (r *builder) addHooks() error {
	top := hostpath.CheckoutTop(r.view.Workspace)
	setting := r.effective().Find("core.hookspath")
	folder := gitconf.Path(setting.Value, top)
	// The home folder may have another path in the sandbox.
	if global := r.system.Get("core.hookspath"); strings.HasPrefix(global, "~/") {
		r.system.Set("core.hookspath", gitconf.Path(global, ""))
	}
	var own []string
	repo, _ := gitrepo.Find(top)
	if repo.CommonDir != "" {
		// A hooks folder of the user's may call on these.
		own = gitconf.Hooks(filepath.Join(repo.CommonDir, "hooks"))
	}
	hooks := own
	if folder != "" {
		hooks = gitconf.Hooks(folder)
	}
	if r.untrustedMark == "" {
		r.showHooks(own, repo.CommonDir)
	}
	if folder != "" && r.trusts(setting) {
		r.showHooks(hooks, repo.CommonDir)
	}
	if !slices.ContainsFunc(hooks, func(hook string) bool { return !r.isVisible(hook) }) {
		return nil
	}
	return r.addWrappers(hooks)
}

// showHooks shows the scripts, and the folder that holds them, for what they read from beside themselves.
func (r *builder) showHooks(hooks []string, gitDir string) {
	for _, hook := range hooks {
		for _, path := range []string{filepath.Dir(hook), hook} {
			real, links := fspath.Trace(path)
			// Of the links that commands can reach, only those in the Git directory are safe from them.
			exposed := func(l fspath.Link) bool {
				return r.isWritable(l.Path) && (gitDir == "" || !fspath.HasPrefix(l.Path, gitDir))
			}
			if r.isVisible(path) || slices.ContainsFunc(links, exposed) ||
				hostpath.IsDir(real) && view.CheckFolder(real, r.view.Hidden) != nil {
				continue
			}
			if r.view.Show(real) != "" {
				r.view.ShowLinks(slices.DeleteFunc(links, r.isVisibleLink))
			}
		}
		if r.isVisible(hook) {
			r.showHookRunner(hook)
		}
	}
}

// hookRunner finds the program whose path pre-commit and Lefthook write into their hooks.
var hookRunner = regexp.MustCompile(
	`(?m)^INSTALL_PYTHON='?(/[^'\n]*/python[\d.]*)'?$|^\s*elif "?(/[^"\n]*/lefthook)"? -h`,
)

func (r *builder) showHookRunner(hook string) {
	file, err := os.Open(hook)
	if err != nil {
		return
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 4096))
	match := hookRunner.FindSubmatch(start)
	if match == nil {
		return
	}
	r.showProgram(string(match[1]) + string(match[2]))
}

// isVisible reports whether commands can follow a path to its end.
func (r *builder) isVisible(path string) bool {
	real, links := fspath.Trace(path)
	return real != "" && r.isShown(real) &&
		!slices.ContainsFunc(links, func(l fspath.Link) bool { return !r.isVisibleLink(l) })
}

func (r *builder) isVisibleLink(l fspath.Link) bool {
	return r.view.Mounts[l.Path].Kind == view.Symlink || r.isShown(l.Path)
}

func (r *builder) isShown(real string) bool {
	covers := func(path string) bool {
		return fspath.HasPrefix(real, path) && !fspath.HasPrefix(r.view.Workspace, path) &&
			r.view.Mounts[path].Source != path
	}
	reads, _ := r.view.Allows(real)
	return reads && !slices.ContainsFunc(slices.Concat(r.view.Hidden, r.view.Masked), covers)
}

const refusingHook = `#!/bin/sh
echo %s >&2
exit 1
`

func (r *builder) addWrappers(hooks []string) error {
	if err := os.Mkdir(filepath.Join(r.scratch.Path, FolderName, "hooks"), 0o700); err != nil {
		return err
	}
	for _, hook := range hooks {
		script := "#!/bin/sh\nexec " + shellQuote(hook) + ` "$@"` + "\n"
		if !r.isVisible(hook) {
			real, _ := fspath.Trace(hook)
			const message = "The %s hook cannot run, because the sandbox does not show %q. " +
				"Ask for access to its folder, or leave the commit to the user."
			script = fmt.Sprintf(
				refusingHook,
				shellQuote(fmt.Sprintf(message, filepath.Base(hook), cmp.Or(real, hook))),
			)
		}
		if _, err := r.write("hooks/"+filepath.Base(hook), []byte(script)); err != nil {
			return err
		}
	}
	r.force("core.hookspath", filepath.Join(r.dir, "hooks"))
	return nil
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

package acp

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hecate/backend/files/workspace"
	"hecate/backend/platform/fspath"
	"hecate/backend/sandbox"
)

// A confined agent's home is a folder of Hecate's for each conversation, so that what it writes there reaches
// neither the user's own copy of the agent nor another conversation. Links lead to what the user has set up.

// agentsDir has the homes, by conversation, and the sign-ins that were made for Hecate, by agent.
func agentsDir(dataDir string, names ...string) string {
	return filepath.Join(append([]string{fspath.Real(dataDir), "agents"}, names...)...)
}

func (a *Adapters) homeOf(conversationID string) string {
	return agentsDir(a.config.DataDir, "homes", conversationID)
}

func (a *Adapters) loginDir(g Agent) string { return agentsDir(a.config.DataDir, "logins", g.ID) }

// userPath is where the user has a file that the agent would look for at name.
func (g Agent) userPath(ctx context.Context, name string) string {
	if moved, _ := sandbox.Variable(ctx, g.dirVariable); filepath.IsAbs(moved) {
		if rest, inside := strings.CutPrefix(name+"/", strings.TrimPrefix(g.dir+"/", "/")); inside {
			return filepath.Join(moved, rest)
		}
	}
	home, _ := os.UserHomeDir() // without one, there is no such file
	return filepath.Join(home, name)
}

// userFiles maps those of these names that the user has to their paths. A name may end in /*, for a folder to
// which the agent adds files of its own.
func (g Agent) userFiles(ctx context.Context, names []string) map[string]string {
	files := map[string]string{}
	for _, name := range names {
		dir, eachEntry := strings.CutSuffix(name, "/*")
		at := g.userPath(ctx, dir)
		if _, err := os.Stat(at); err == nil && !eachEntry {
			files[name] = at
		}
		entries, _ := os.ReadDir(at) // a file has none
		for _, entry := range entries {
			if eachEntry && !strings.HasPrefix(entry.Name(), ".") {
				files[path.Join(dir, entry.Name())] = filepath.Join(at, entry.Name())
			}
		}
	}
	return files
}

// withLinked adds the links in a folder of the user's, which often lead to a repository of their settings.
func withLinked(at string) []string {
	paths := []string{at}
	entries, _ := os.ReadDir(at) // a file has none
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink != 0 {
			paths = append(paths, filepath.Join(at, entry.Name()))
		}
	}
	return paths
}

// fillHome puts the links and the settings back, whatever an earlier process made of them.
func (p plan) fillHome(files map[string][]byte) error {
	home, err := os.OpenRoot(p.home)
	if err != nil {
		return err
	}
	defer home.Close()
	replace := func(name string, create func() error) error {
		if err := home.RemoveAll(name); err != nil {
			return err
		}
		if err := home.MkdirAll(path.Dir(name), 0o700); err != nil {
			return err
		}
		return create()
	}
	// A conversation may have moved from the agent's own sign-in to a provider, or the user may have signed out.
	for _, name := range slices.Concat(p.agent.preferences, p.agent.loginFiles) {
		if err := home.RemoveAll(name); err != nil {
			return err
		}
	}
	for name, target := range p.links {
		if err := replace(name, func() error { return home.Symlink(target, name) }); err != nil {
			return err
		}
	}
	for name, content := range files {
		if err := replace(name, func() error { return home.WriteFile(name, content, 0o600) }); err != nil {
			return err
		}
	}
	return nil
}

// keepRenewedLogin is for an agent that renews its sign-in by replacing the file, and so the link to it.
// Its processes have ended. The file is moved, never read.
func (p plan) keepRenewedLogin() error {
	home, err := os.OpenRoot(p.home)
	if err != nil {
		return err
	}
	defer home.Close()
	var errs []error
	for _, name := range p.agent.loginFiles {
		if info, err := home.Lstat(name); err == nil && info.Mode().IsRegular() {
			errs = append(errs, os.Rename(filepath.Join(p.home, name), p.links[name]))
		}
	}
	return errors.Join(errs...)
}

// enterHome is the script that starts an agent in the sandbox. The sandbox's own home has the toolchains and the
// package caches, at places that only it knows, so the links to them are made from inside.
const enterHome = `
link() {
	for from in "$1"/* "$1"/.[!.]*; do
		[ -e "$from" ] || continue
		to=$2/${from##*/}
		case ${to#"$home"/} in
		.config | .local | .local/share | .cache) mkdir -p "$to" && link "$from" "$to" ;;
		*) if [ -L "$to" ] || [ ! -e "$to" ]; then ln -sfn "$from" "$to"; fi ;;
		esac
	done
}
home=$1
shift
link "$HOME" "$home"
HOME=$home
exec "$@"`

// emptyDir leaves the folder itself, which a sandbox may still show.
func emptyDir(dir string) error {
	entries, _ := os.ReadDir(dir) // one that is missing is empty
	for _, entry := range entries {
		if err := workspace.Remove(filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

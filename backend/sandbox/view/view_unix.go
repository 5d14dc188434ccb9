//go:build unix

package view

import (
	"os"
	"path/filepath"
	"slices"

	"hecate/backend/platform/fault"
	"hecate/backend/platform/fspath"
	"hecate/backend/sandbox/hostpath"
)

// A View is the file system that a Box sees. It starts empty. Host paths
// appear at their real locations, with the symlinks that lead to them.
type View struct {
	Workspace string
	Home      string
	Hidden    []string
	Masked    []string // covered like hidden paths, but a mount may show them
	Ignored   string   // ignore rules that keep Git from staging what covers them
	// Writable are the host's folders in which a command may have left anything.
	Writable []string
	Guarded  []string         // hooks and settings among those, which are read-only
	Mounts   map[string]Mount // by path in the sandbox
}

// Config is what a View starts from.
type Config struct {
	Workspace string
	ReadOnly  bool
	// Hidden paths are never visible.
	Hidden []string
	// Folders are those that the user has granted.
	Folders []Folder
	// Shown are further paths from the user's settings, which are read-only.
	Shown []string
	// Programs are shown with their installations.
	Programs []string
	// Own are Hecate's folders for this sandbox, which may lie under a hidden one.
	Own []Folder
	// Guarded are Git's hooks and settings, which are made read-only.
	Guarded []string
}

// New gives a view of the workspace and the granted folders, with an empty home and /tmp.
func New(config Config) (*View, error) {
	workspace, _ := fspath.Trace(config.Workspace)
	if workspace == "/" || workspace != filepath.Clean(config.Workspace) {
		const message = "The sandbox cannot confine commands to %s, which is the whole disk or leads through a link."
		return nil, fault.New(fault.Workspace, message, config.Workspace).
			Try("Choose the project's own folder, by its real path.")
	}
	v := &View{Workspace: workspace, Mounts: map[string]Mount{}}
	v.Home = "/home/sandbox"
	if home, links := fspath.Trace(os.Getenv("HOME")); home != "" && home != "/" {
		v.Home = home
		v.ShowLinks(links)
	}
	hidden := slices.Clone(config.Hidden)
	for _, name := range credentials {
		hidden = append(hidden, filepath.Join(v.Home, name))
	}
	for _, path := range hidden {
		if absolute, err := filepath.Abs(path); err == nil {
			if real, _ := fspath.Trace(absolute); real != "" {
				v.Hidden = append(v.Hidden, real)
			}
		}
	}

	// Tools expect to write in these. What they write is gone with the Box.
	for _, dir := range []string{"/tmp", "/var/tmp", v.Home} {
		if !fspath.HasPrefix(dir, workspace) {
			v.MountMemory(dir)
		}
	}
	v.MountWritable(workspace, workspace)
	if config.ReadOnly {
		v.MountReadOnly(workspace, workspace)
	}
	v.Writable = []string{workspace}
	for _, folder := range config.Folders {
		v.grant(folder, config.ReadOnly)
	}
	for _, path := range config.Shown {
		v.Show(path)
	}
	for _, program := range config.Programs {
		if real := v.Show(program); real != "" {
			v.ShowInstallation(filepath.Dir(real))
		}
	}
	for _, folder := range config.Own {
		v.MountReadOnly(folder.Path, folder.Path)
		if folder.Writable {
			v.MountWritable(folder.Path, folder.Path)
		}
	}
	for _, path := range config.Guarded {
		v.guard(path)
	}
	return v, nil
}

// guard makes a path read-only. It never shows more: a path that commands cannot write is left as it is.
func (v *View) guard(path string) {
	hides := func(hidden string) bool {
		return fspath.HasPrefix(path, hidden) && !fspath.HasPrefix(v.Workspace, hidden)
	}
	if _, writes := v.Allows(path); !writes || slices.ContainsFunc(v.Hidden, hides) {
		return
	}
	v.PinParents(path)
	v.MountReadOnly(path, path)
	v.Guarded = append(v.Guarded, path)
}

// grant checks the folder again, since a link may have taken its place.
func (v *View) grant(f Folder, forceReadOnly bool) {
	real, _ := fspath.Trace(f.Path)
	if real != f.Path || !hostpath.IsDir(real) || fspath.HasPrefix(real, v.Workspace) ||
		CheckFolder(real, v.Hidden) != nil {
		return
	}
	if !f.Writable || forceReadOnly {
		if v.Mounts[f.Path].Kind != Writable {
			v.MountReadOnly(f.Path, f.Path)
		}
		return
	}
	v.MountWritable(f.Path, f.Path)
	v.Writable = append(v.Writable, f.Path)
	if dotGit := filepath.Join(f.Path, ".git"); hostpath.Exists(dotGit) && !hostpath.IsLink(dotGit) {
		v.MountReadOnly(dotGit, dotGit)
	}
}

// Allows says what commands can do with a real path of the host.
func (v *View) Allows(path string) (read, write bool) {
	m, ok := v.Mounts[path]
	at := path
	if !ok {
		at, m = v.Enclosing(path)
	}
	return m.Source == at, m.Source == at && (m.Kind == Writable || m.Kind == overlay)
}

// HasOwn reports whether commands find something of the sandbox's at path: a mount, or a folder on the way to one.
func (v *View) HasOwn(path string) bool {
	for at := range v.Mounts {
		if fspath.HasPrefix(at, path) && !v.IsHidden(path) {
			return true
		}
	}
	return false
}

// Show makes a path from the user's settings readable, and returns its real path. It returns "" for one
// that is missing or hidden, or that would bring the home or a temporary directory with it.
func (v *View) Show(path string) string {
	if real, _ := fspath.Trace(path); fspath.HasPrefix(v.Home, real) || real == "/tmp" || real == "/var/tmp" {
		return ""
	}
	return v.expose(path)
}

// expose makes a host path readable and returns its real path, or nothing
// if it is missing or must not be shown.
func (v *View) expose(path string) string {
	real, links := fspath.Trace(path)
	// A command could have pointed a link at anything, wherever it can write.
	leadsThrough := func(dir string) bool { return fspath.HasPrefix(real, dir) || hostpath.AnyInside(links, dir) }
	if real == "" || v.IsHidden(real) || slices.ContainsFunc(v.Writable, leadsThrough) {
		return ""
	}
	v.ShowLinks(links)
	v.MountReadOnly(real, real)
	return real
}

// ShowLinks repeats the host's symlinks in the sandbox.
func (v *View) ShowLinks(links []fspath.Link) {
	for _, l := range links {
		v.MountSymlink(l.Path, l.Target)
	}
}

// IsHidden reports whether path lies in a hidden one.
func (v *View) IsHidden(path string) bool {
	return slices.ContainsFunc(v.Hidden, func(hidden string) bool { return fspath.HasPrefix(path, hidden) })
}

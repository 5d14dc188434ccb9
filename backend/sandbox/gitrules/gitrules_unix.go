//go:build unix

// Package gitrules makes Git in a sandbox commit as the user's own would: with their
// name, ignore rules, filters, hooks and signature, and without their logins or keys.
package gitrules

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	shellwords "mvdan.cc/sh/v3/shell"

	"hecate/backend/platform/fspath"
	"hecate/backend/platform/gitexec"
	"hecate/backend/sandbox/cmdenv"
	"hecate/backend/sandbox/feedback"
	"hecate/backend/sandbox/gitconf"
	"hecate/backend/sandbox/gitrepo"
	"hecate/backend/sandbox/hostpath"
	"hecate/backend/sandbox/scratch"
	"hecate/backend/sandbox/view"
)

// gitDefaults open the sandbox's system configuration. The name is for users
// who have given Git none, and packing is off because no command may remove an object.
const gitDefaults = `[user]
	name = Hecate
	email = hecate@localhost
[gc]
	auto = 0
[maintenance]
	auto = false
`

// Config says whose rules to bring into a sandbox.
type Config struct {
	cmdenv.Source
	StateDir string
	ReadOnly bool
	Feedback *feedback.Collector
}

// builder carries the user's rules for commits into one sandbox.
type builder struct {
	view    *view.View
	scratch *scratch.Dir
	config  Config
	// dir is where commands find the files that it writes.
	dir string
	// user is what the user's Git resolves for their own folder; workspace, for the folder that commands work in.
	user, workspace gitconf.List
	// untrustedMark is the file that marks the repository as made by a command, or "".
	untrustedMark string

	// system becomes the sandbox's system configuration.
	system gitconf.List
	// forced are the settings that must win over the repository's.
	forced gitconf.List
}

// Add writes Git's settings for a sandbox in a folder of the scratch, which commands must find at dir.
// It returns that folder, in which the file config is the system configuration, and the variables that go with it.
func Add(
	ctx context.Context,
	v *view.View,
	s *scratch.Dir,
	config Config,
	dir string,
) (source string, env []string, err error) {
	source = filepath.Join(s.Path, FolderName)
	if err := os.Mkdir(source, 0o700); err != nil {
		return "", nil, err
	}
	r := &builder{view: v, scratch: s, config: config, dir: dir}
	r.workspace = listGitSettings(ctx, v, v.Workspace)
	r.user = r.workspace
	if config.IsCopy() && hostpath.IsDir(fspath.Real(config.Origin)) {
		r.user = listGitSettings(ctx, v, config.Origin)
	}
	if err := r.markUntrusted(); err != nil {
		return "", nil, err
	}
	r.system = r.user.Keep(func(s gitconf.Setting) bool { return !s.Local && gitconf.IsRule(s) })
	for _, add := range []func() error{r.addPatterns, r.addFilters, r.addHooks, r.addSigning} {
		if err := add(); err != nil {
			return "", nil, err
		}
	}
	for i, s := range r.forced {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s.Key))
		env = append(env, fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s.Value))
	}
	if len(r.forced) > 0 {
		env = append(env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(r.forced)))
	}
	_, err = r.write("config", []byte(gitDefaults+r.system.String()))
	return source, env, err
}

// FolderName is the name of the folder that Add makes in the scratch folder.
const FolderName = "git-rules"

// listGitSettings runs in dir, so that conditional includes apply. Reading settings runs none of them.
// Without Git there are none, and a repository that Git cannot read still leaves the user's own.
func listGitSettings(ctx context.Context, v *view.View, dir string) gitconf.List {
	ctx, cancel := context.WithTimeout(ctx, gitrepo.QueryTimeout)
	defer cancel()
	listing, err := gitexec.Command{Program: gitexec.Find(v.Workspace), Dir: dir}.Run(ctx, gitconf.ListArgs...)
	if err != nil && dir != "/" {
		return listGitSettings(ctx, v, "/")
	}
	return gitconf.Parse(listing, hostpath.CheckoutTop(dir))
}

// write makes a file and gives its path in the sandbox.
func (r *builder) write(name string, content []byte) (string, error) {
	return filepath.Join(r.dir, name), os.WriteFile(filepath.Join(r.scratch.Path, FolderName, name), content, 0o700)
}

// force gives a key a value even if the repository has another.
func (r *builder) force(key, value string) {
	r.system.Set(key, value)
	if own := r.workspace.Find(key); own.Local && own.Value != value {
		r.forced.Set(key, value)
	}
}

// trusts reports whether a setting may bring a file of the host into the sandbox.
func (r *builder) trusts(s gitconf.Setting) bool {
	if s.Local {
		return r.untrustedMark == ""
	}
	return !r.isWritable(fspath.Real(s.File))
}

func (r *builder) isWritable(real string) bool {
	return slices.ContainsFunc(r.view.Writable, func(dir string) bool { return fspath.HasPrefix(real, dir) })
}

// markUntrusted keeps a record of a repository that appears while commands can write the
// workspace. Its settings look like the user's, but a command may have chosen them.
func (r *builder) markUntrusted() error {
	marks := filepath.Join(r.config.StateDir, "made-repositories")
	markOf := func(folder string) string { return filepath.Join(marks, hostpath.Digest(fspath.Real(folder))) }
	dotGit := func(folder string) bool { return hostpath.Exists(filepath.Join(folder, ".git")) }
	for _, folder := range []string{r.config.Workspace, cmp.Or(r.config.Origin, r.config.Workspace)} {
		if top := hostpath.CheckoutTop(folder); dotGit(top) && hostpath.Exists(markOf(top)) {
			r.untrustedMark = markOf(top)
		}
	}
	if r.config.ReadOnly || dotGit(r.config.Workspace) {
		return nil
	}
	if err := os.MkdirAll(marks, 0o700); err != nil {
		return err
	}
	// Marked from the start, in case of a crash, and again at the end, in case another Box has taken the mark away.
	mark := markOf(r.config.Workspace)
	r.scratch.OnRemove(func() {
		if dotGit(r.config.Workspace) {
			_ = os.WriteFile(mark, nil, 0o600)
		} else {
			_ = os.Remove(mark)
		}
	})
	return os.WriteFile(mark, nil, 0o600)
}

// addPatterns carries the user's own ignore rules and attributes. A repository's setting could name any file.
func (r *builder) addPatterns() error {
	own := r.user.Keep(func(s gitconf.Setting) bool { return !s.Local && r.trusts(s) })
	for key, name := range map[string]string{"core.excludesfile": "ignore", "core.attributesfile": "attributes"} {
		file := cmp.Or(gitconf.Path(own.Get(key), "/"), filepath.Join(configHome(r.view.Home), "git", name))
		patterns, _ := os.ReadFile(file)
		if name == "ignore" {
			patterns = append(patterns, r.view.Ignored...)
		}
		path, err := r.write(name, patterns)
		if err != nil {
			return err
		}
		// A copy's own settings repeat the user's.
		if r.workspace.Get(key) == own.Get(key) {
			r.force(key, path)
		} else {
			r.system.Set(key, path)
		}
	}
	return nil
}

// effective gives the user's global settings, followed by the workspace's own.
func (r *builder) effective() gitconf.List {
	user := r.user.Keep(func(s gitconf.Setting) bool { return !s.Local })
	return append(user, r.workspace.Keep(func(s gitconf.Setting) bool { return s.Local })...)
}

// addFilters makes every filter required. Git would otherwise commit a file as it is when its filter fails.
func (r *builder) addFilters() error {
	settings := r.effective()
	for _, name := range settings.Filters() {
		prefix := "filter." + name + "."
		r.force(prefix+"required", "true")
		for _, step := range []string{"clean", "smudge", "process"} {
			setting := settings.Find(prefix + step)
			if setting.Value == "" && step != "process" && settings.Get(prefix+"process") == "" {
				r.force(prefix+step, "cat") // A required filter needs both ways.
			}
			if words, _ := shellwords.Fields(setting.Value, r.config.Get); len(words) > 0 && r.trusts(setting) {
				r.showProgram(words[0])
			}
		}
	}
	return nil
}

// showProgram shows a program that is named by its path, and the toolchain that it belongs to.
func (r *builder) showProgram(path string) {
	if !gitconf.IsProgram(path) || r.view.Show(path) == "" {
		return
	}
	if dir := fspath.Real(filepath.Dir(path)); !fspath.HasPrefix(dir, "/usr") {
		r.view.ShowInstallation(dir)
		r.view.ShowBasePython(filepath.Dir(dir))
	}
}

func configHome(home string) string {
	return cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
}

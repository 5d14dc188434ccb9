package codeintel

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"hecate/backend/platform/fspath"
	"hecate/backend/sandbox"
)

// querySandbox is a provider's sandbox. It is never the run's, where a command could
// have left anything in the home or the caches.
type querySandbox struct {
	box     *sandbox.Box
	temp    string
	neutral string // a working directory with nothing of the project's in it
	env     []string
}

func (p Project) confine(ctx context.Context, t trust, programs ...Discovery) (_ *querySandbox, err error) {
	temp, err := os.MkdirTemp("", "hecate-code-")
	if err != nil {
		return nil, fail(ProviderUnavailable, "There is no temporary folder: %v.", err)
	}
	c := &querySandbox{temp: fspath.Real(temp)}
	defer func() {
		if err != nil {
			c.close()
			err = fail(ProviderUnavailable, "The provider's sandbox could not start: %v", err)
		}
	}()
	c.neutral = filepath.Join(c.temp, "neutral")
	state := filepath.Join(c.temp, "state")
	// ast-grep takes the nearest sgconfig.yml above it, and one can name libraries to load.
	if err := errors.Join(os.Mkdir(c.neutral, 0o700), os.Mkdir(state, 0o700),
		os.WriteFile(filepath.Join(c.neutral, "sgconfig.yml"), []byte("ruleDirs: []\n"), 0o600)); err != nil {
		return nil, err
	}
	// Offline even where nothing enforces it: a query must not download.
	c.env = []string{"PATH=" + t.searchPath(), "GOPROXY=off", "GONOPROXY=none", "npm_config_offline=true",
		"CARGO_NET_OFFLINE=true", "RUSTUP_AUTO_INSTALL=0"}
	if sandbox.Probe().Kind == "none" {
		c.env = append(c.env, privateHome(state)...)
	}
	folders := []sandbox.Folder{{Path: c.neutral}}
	for name, dir := range map[string]string{
		"GOMODCACHE": goModules(t.home),
		"VOLTA_HOME": cmp.Or(os.Getenv("VOLTA_HOME"), filepath.Join(t.home, ".volta")),
	} {
		if info, err := os.Stat(dir); err == nil && info.IsDir() && t.untrustedReason(dir, true) == "" {
			folders, dir = append(folders, sandbox.Folder{Path: fspath.Real(dir)}), fspath.Real(dir)
		} else {
			dir = filepath.Join(state, "absent")
		}
		c.env = append(c.env, name+"="+dir)
	}
	for _, program := range programs {
		if program.Path != "" {
			folders = append(folders, sandbox.Folder{Path: filepath.Dir(program.command())})
		}
		if program.Path != "" && !program.inProject {
			folders = append(folders, sandbox.Folder{Path: installation(fspath.Real(program.Path))})
		}
		if program.by == rustAnalyzer {
			folders = append(folders, c.shareCrates(t)...)
		}
	}
	c.box, err = sandbox.Start(
		ctx,
		sandbox.Spec{Workspace: p.Files.Path(), ReadOnly: true, Minimal: true, StateDir: state, Hidden: p.Hidden,
			Access: sandbox.Access{Folders: folders}},
	)
	return c, err
}

// privateHome does by variables what an OS sandbox does by itself.
func privateHome(dir string) (env []string) {
	for _, name := range []string{"HOME", "USERPROFILE", "TMPDIR", "TMP", "TEMP"} {
		env = append(env, name+"="+dir)
	}
	for _, name := range []string{
		"GOCACHE", "GOPLSCACHE", "GOPATH", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "APPDATA", "LOCALAPPDATA",
	} {
		env = append(env, name+"="+filepath.Join(dir, strings.ToLower(name)))
	}
	return env
}

// goModules is where the user's go command unpacks modules.
func goModules(home string) string {
	settings, _ := os.UserConfigDir()
	saved, _ := os.ReadFile(cmp.Or(os.Getenv("GOENV"), filepath.Join(settings, "go", "env")))
	setting := func(name string) string {
		_, rest, _ := strings.Cut("\n"+string(saved), "\n"+name+"=")
		value, _, _ := strings.Cut(rest, "\n")
		return cmp.Or(os.Getenv(name), strings.TrimSpace(value))
	}
	gopath := filepath.SplitList(cmp.Or(setting("GOPATH"), filepath.Join(home, "go")))[0]
	return cmp.Or(setting("GOMODCACHE"), filepath.Join(gopath, "pkg", "mod"))
}

// command follows links unless that changes the name, by which a version manager's shim knows what to run.
func (d Discovery) command() string {
	program := cmp.Or(d.node, d.Path)
	if real := fspath.Real(program); filepath.Base(real) == filepath.Base(program) {
		return real
	}
	return filepath.Join(fspath.Real(filepath.Dir(program)), filepath.Base(program))
}

// installation is the folder that a program needs: an npm package needs its neighbours too.
func installation(program string) string {
	const packages = string(filepath.Separator) + "node_modules"
	if before, _, found := strings.Cut(program, packages+string(filepath.Separator)); found {
		return before + packages
	}
	// clangd finds the compiler's own headers from its prefix.
	prefix := filepath.Dir(filepath.Dir(program))
	if _, err := os.Stat(filepath.Join(prefix, "lib", "clang")); err == nil {
		return prefix
	}
	return filepath.Dir(program)
}

func (c *querySandbox) close() {
	if c.box != nil {
		_ = c.box.Close() // It ends every process first; what can fail is tidying that is redone below.
	}
	_ = os.RemoveAll(c.temp)
}

// process is a running provider.
type process struct {
	output *io.PipeReader
	cancel context.CancelFunc
	done   chan struct{}
	exit   sandbox.Exit
	err    error
}

// start runs a program in the neutral folder, and closes stdin when it has ended.
func (c *querySandbox) start(
	ctx context.Context,
	program Discovery,
	args []string,
	stdin *os.File,
	stderr io.Writer,
) *process {
	return c.startCommand(ctx, append([]string{program.command()}, args...), stdin, stderr)
}

func (c *querySandbox) startCommand(ctx context.Context, argv []string, stdin *os.File, stderr io.Writer) *process {
	ctx, cancel := context.WithCancel(ctx)
	output, stdout := io.Pipe()
	p := &process{output: output, cancel: cancel, done: make(chan struct{})}
	context.AfterFunc(ctx, func() { output.Close() })
	go func() {
		defer close(p.done)
		defer stdout.Close()
		defer stdin.Close()
		p.exit, p.err = c.box.Pipe(ctx, sandbox.Piped{Argv: argv,
			Dir: c.neutral, Env: c.env, Stdin: stdin, Stdout: stdout, Stderr: stderr})
	}()
	return p
}

// stop ends the process if it still runs, and reports whether it could be run at all.
func (p *process) stop() (ran bool) {
	p.cancel()
	<-p.done
	return p.err == nil && p.exit.Code != 126 && p.exit.Code != 127
}

func unstartable(program Discovery) error {
	return fail(ProviderUnavailable, "%s is installed, but could not be started. Use grep instead.", program.Provider)
}

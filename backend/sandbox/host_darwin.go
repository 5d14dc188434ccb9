package sandbox

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"hecate/backend/platform/fspath"
	"hecate/backend/sandbox/cmdenv"
	"hecate/backend/sandbox/fileserver"
	"hecate/backend/sandbox/gitconf"
	"hecate/backend/sandbox/gitrepo"
	"hecate/backend/sandbox/gitrules"
	"hecate/backend/sandbox/hostpath"
	"hecate/backend/sandbox/loopback"
	"hecate/backend/sandbox/packages"
	"hecate/backend/sandbox/parser"
	"hecate/backend/sandbox/probes"
	"hecate/backend/sandbox/process"
	"hecate/backend/sandbox/scratch"
	"hecate/backend/sandbox/seatbelt"
	"hecate/backend/sandbox/signer"
	"hecate/backend/sandbox/view"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// BecomeHelper must be the first call in main and in TestMain. It never
// returns in a process that Git started to have something signed, or in a probe.
func BecomeHelper() {
	signer.BecomeClient()
	fileserver.Main()
	parser.Main()
	probes.Main()
}

// chosenIsolation is what the back end promises, before Probe has tested it. It tries a real profile once.
func chosenIsolation() Isolation { return probed() }

var probed = sync.OnceValue(func() Isolation {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	v := &view.View{Workspace: "/var/empty", Hidden: []string{"/var/empty/hidden"},
		Mounts: map[string]view.Mount{"/var/empty": {Kind: view.Writable, Source: "/var/empty"}}}
	v.ShowSystem()
	trial := seatbelt.Profile{
		View:        v,
		Repository:  gitrepo.Repository{CommonDir: "/var/empty/.git", CheckoutDir: "."},
		Online:      true,
		ClosedPorts: []int{1},
	}
	cmd := exec.CommandContext(ctx, sandboxExec, "-p", trial.String(), "/bin/sh", "-c", ":")
	cmd.Dir = "/"
	if output, err := cmd.CombinedOutput(); err != nil {
		return unprotected(
			"Seatbelt does not work here ("+cmp.Or(strings.TrimSpace(string(output)), err.Error())+")",
			"If Hecate was started inside another sandbox, start it from the Finder. "+
				"Otherwise read each command before you approve it.",
		)
	}
	return Isolation{
		Kind: "sandbox-exec",
		Detail: "Commands run under Seatbelt and see only the workspace, the system and your toolchains. " +
			"They can reach local services that start after them.",
	}
})

// seatbeltHost starts each command under a profile of its own.
type seatbeltHost struct {
	*unconfinedHost
	profile  seatbelt.Profile
	scratch  *scratch.Dir
	ownPorts func() []int
	services []int // the ports that were in use before any command ran
}

func startHost(ctx context.Context, spec Spec) (_ host, err error) {
	if chosenIsolation().Kind == "none" {
		return startUnconfined(ctx, spec)
	}
	s := &seatbeltHost{
		unconfinedHost: new(unconfinedHost),
		ownPorts:       spec.OwnPorts,
		services:       loopback.Listening(),
		profile:        seatbelt.Profile{ReadOnly: spec.ReadOnly},
	}
	if s.profile.View, err = view.New(spec.viewConfig()); err != nil {
		return nil, err
	}
	if s.profile.Repository, err = gitrepo.Find(spec.Workspace); err != nil {
		return nil, err
	}
	if s.scratch, err = scratch.New(spec.StateDir); err != nil {
		return nil, err
	}
	spec.StateDir = fspath.Real(spec.StateDir)
	env, err := s.buildView(ctx, spec)
	if err != nil {
		return nil, errors.Join(err, s.scratch.Remove())
	}
	if s.env, s.stopProxy, err = hostProxy(spec.recordingProxy()); err != nil {
		return nil, errors.Join(err, s.scratch.Remove())
	}
	s.env = cmdenv.Changes{Set: env}.ApplyTo(s.env)
	return s, nil
}

// buildView gives commands a home and a temporary folder of their own, since
// nothing can be mounted over the real ones. Links in that home lead to the toolchains.
func (s *seatbeltHost) buildView(ctx context.Context, spec Spec) ([]string, error) {
	v := s.profile.View
	private := fspath.Real(s.scratch.Path)
	v.ShowSystem()
	v.ShowToolchains(spec.userEnv())
	v.Show(seatbelt.XcodeRoot(selectedDeveloperDir()))
	v.Show(seatbelt.XcodeRoot(spec.userEnv().Get("DEVELOPER_DIR")))
	if self, err := os.Executable(); err == nil {
		v.Show(self) // It is also the program of the probes.
	}
	userDirs, err := s.addUserDirs()
	if err != nil {
		return nil, err
	}
	home := filepath.Join(private, "home")
	s.packages = packages.New(spec.packagesConfig())
	caches, err := s.packages.Place(ctx, v, home)
	if err != nil {
		return nil, err
	}
	for _, name := range view.HomeToolchains {
		userPath, link := filepath.Join(v.Home, name), filepath.Join(home, name)
		if hostpath.Exists(userPath) && os.MkdirAll(filepath.Dir(link), 0o700) == nil {
			_ = os.Symlink(userPath, link) // Without it, only that toolchain is missing.
		}
	}
	rules := filepath.Join(private, gitrules.FolderName)
	_, gitEnv, err := gitrules.Add(ctx, v, s.scratch, spec.gitRulesConfig(), rules)
	if err != nil {
		return nil, err
	}
	v.MountReadOnly(rules, rules)
	v.MountWritable(home, home)
	s.profile.SignerSocket = filepath.Join(rules, signer.SocketName)
	include := gitconf.List{{Key: "include.path", Value: filepath.Join(rules, "config")}}
	if err := os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(include.String()), 0o600); err != nil {
		return nil, err
	}
	return slices.Concat(caches, gitEnv, userDirs.Environment(), []string{"HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}), nil
}

// addUserDirs gives commands their temporary and cache folders. After a crash, it is the system that clears those.
func (s *seatbeltHost) addUserDirs() (seatbelt.UserDirs, error) {
	temp, err := userTempDir()
	if err != nil {
		return seatbelt.UserDirs{}, err
	}
	cache, err := userCacheDir()
	if err != nil {
		return seatbelt.UserDirs{}, err
	}
	dirs, err := seatbelt.NewUserDirs(temp, cache)
	if err != nil {
		return dirs, err
	}
	for _, dir := range []string{fspath.Real(dirs.Temp), fspath.Real(dirs.Cache)} {
		s.profile.View.MountWritable(dir, dir)
		s.scratch.OnRemove(func() { _ = scratch.RemoveAll(dir) })
	}
	return dirs, nil
}

var (
	userTempDir = sync.OnceValues(
		func() (string, error) { return askSystem("/usr/bin/getconf", "DARWIN_USER_TEMP_DIR") },
	)
	userCacheDir = sync.OnceValues(
		func() (string, error) { return askSystem("/usr/bin/getconf", "DARWIN_USER_CACHE_DIR") },
	)
)

// selectedDeveloperDir is empty if there is neither Xcode nor its command line tools.
func selectedDeveloperDir() string {
	dir, _ := askSystem("/usr/bin/xcode-select", "--print-path")
	return dir
}

// askSystem runs a program with no variables, which could change its answer.
func askSystem(program, question string) (string, error) {
	cmd := exec.Command(program, question)
	cmd.Env = []string{}
	answer, err := cmd.Output()
	return strings.TrimSpace(string(answer)), err
}

func (s *seatbeltHost) confines() bool                        { return true }
func (s *seatbeltHost) allows(path string) (read, write bool) { return s.profile.View.Allows(path) }

func (s *seatbeltHost) run(
	ctx context.Context,
	p process.Program,
	access Access,
	stdout, stderr *os.File,
) (process.Outcome, error) {
	rules := s.profile
	rules.Online = access.Online
	isGranted := func(port int) bool { return slices.Contains(access.Ports, port) }
	rules.ClosedPorts = slices.DeleteFunc(slices.Clone(s.services), isGranted)
	if s.ownPorts != nil {
		rules.ClosedPorts = append(rules.ClosedPorts, s.ownPorts()...)
	}
	if p.Terminal {
		rules.Terminal = stdout.Name()
	}
	p.Argv = append([]string{sandboxExec, "-p", rules.String(), "--"}, p.Argv...)
	if !access.Online {
		p = packages.Offline(p)
	}
	return s.unconfinedHost.run(ctx, p, access, stdout, stderr)
}

func (s *seatbeltHost) close() error {
	return errors.Join(s.unconfinedHost.close(), s.scratch.Remove())
}

// startChildHost gives the host for RunChild, which confines nothing.
var startChildHost = startUnconfined

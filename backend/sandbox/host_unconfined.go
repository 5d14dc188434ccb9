package sandbox

import (
	"context"
	"os"

	"hecate/backend/sandbox/console"
	"hecate/backend/sandbox/limit"
	"hecate/backend/sandbox/loopback"
	"hecate/backend/sandbox/packages"
	"hecate/backend/sandbox/process"
)

// unconfinedHost runs commands as plain children, where there is no OS sandbox.
// Its proxy can be bypassed, and Spec's rules on files are not enforced.
type unconfinedHost struct {
	env       []string
	packages  *packages.Manager
	stopProxy func()

	runner process.Runner
}

func startUnconfined(_ context.Context, spec Spec) (host, error) {
	env, stop, err := hostProxy(spec.recordingProxy())
	return &unconfinedHost{env: env, packages: packages.New(spec.packagesConfig()), stopProxy: stop}, err
}

func (*unconfinedHost) console() (console.Console, error) { return console.Open() }
func (*unconfinedHost) confines() bool                    { return false }
func (*unconfinedHost) allows(string) (read, write bool)  { return true, true }
func (*unconfinedHost) loopback() loopback.Network        { return nil }

func (u *unconfinedHost) environ() []string { return u.env }

func (u *unconfinedHost) run(
	ctx context.Context,
	p process.Program,
	access Access,
	stdout, stderr *os.File,
) (process.Outcome, error) {
	p, err := u.packages.Prepare(p, u.env, access.Logins)
	if err != nil {
		return process.Outcome{}, err
	}
	return u.runner.Run(ctx, p, u.env, stdout, stderr)
}

func (u *unconfinedHost) measured() limit.Target {
	list := func() (found []limit.Process) {
		u.runner.WithTrees(func(trees []process.Tree) { found = limit.Members(trees) })
		return found
	}
	return limit.Target{Processes: list, KillAll: u.runner.EndAll}
}

func (u *unconfinedHost) close() error {
	u.runner.Close()
	u.stopProxy()
	return nil
}

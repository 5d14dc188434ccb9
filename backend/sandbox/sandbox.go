// Package sandbox runs an agent's commands and owns their processes.
//
// On Linux with bubblewrap a command sees the system, the toolchains and its
// workspace, and no other file, socket or network of the host; it cannot change
// the repository's hooks or configuration; and nothing it starts outlives its
// Box or this process. Where bubblewrap cannot run, Landlock and a seccomp filter
// keep the same from it. On macOS a Seatbelt profile keeps the same files from it.
// Anywhere else a command has the user's full rights, and only the scrubbed
// environment and the end of its processes remain. Probe says which holds.
//
// A Spec says what commands may do, and Start turns it into a Box. The Box runs
// them on a host, of which there is one for Linux, one for macOS and one with no
// confinement. The hosts are put together from the packages below this one.
package sandbox

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"time"

	"hecate/backend/sandbox/cmdenv"
	"hecate/backend/sandbox/gitguard"
	"hecate/backend/sandbox/packages"
)

// Isolation is the protection that commands really get on this machine.
type Isolation struct {
	Kind   string `json:"kind" enum:"bwrap,landlock,sandbox-exec,none"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
	// Unverified is set until probes have run in the sandbox.
	Unverified bool `json:"unverified,omitempty" doc:"Probes have not confirmed it yet."`
	// Fallback is set where a weaker sandbox stands in for the usual one.
	Fallback *Fallback `json:"fallback,omitempty"`
}

// A Fallback says why the usual sandbox is not used, what is weaker without it, and how to get it.
type Fallback struct {
	Cause  string   `json:"cause"`
	Weaker []string `json:"weaker" nullable:"false"`
	Remedy string   `json:"remedy"`
}

func unprotected(cause, remedy string) Isolation {
	return Isolation{
		Kind:   "none",
		Detail: "Commands can reach all your files and the network, because " + cause + ".",
		Remedy: remedy,
	}
}

// Spec says what a Box may see and do.
type Spec struct {
	// Workspace is absolute, with symlinks resolved. It may lie under a Hidden folder.
	Workspace string
	// Origin is the user's folder, of which Workspace may be a copy.
	Origin string
	// Environ holds variables of the terminal that asked for the work, which win over this process's.
	Environ []string
	// RequestedAt is when the work was asked for.
	RequestedAt time.Time
	// Variables, if set, gives the folder's own variables as they stand, before each command.
	Variables func() ([]string, error)
	// Secrets are masked in what commands print.
	Secrets  *Secrets
	ReadOnly bool
	// StateDir is the sandbox's own persistent folder. It holds the build caches, which Boxes share,
	// even at the same time, if they are on one folder or on copies of one.
	StateDir string
	// Hidden paths are never visible, even inside the workspace or a toolchain.
	Hidden []string
	// Shown are files and folders of the user's that are readable, besides those that are granted.
	Shown []string
	// Programs are shown with the installations that they belong to.
	Programs []string
	// Own are folders of Hecate's that are shown although they are Hidden. ReadOnly does not apply to them.
	Own []Folder
	// Proxy is served on the sandbox's loopback and is its only way out.
	// Nil means no network.
	Proxy http.Handler
	// Admits, if set, checks a URL for CheckURLs.
	Admits func(*url.URL) bool
	// DialPort reaches a granted port of the host. Nil means that none can be granted.
	DialPort func(ctx context.Context, port int) (net.Conn, error)
	// OwnPorts, if set, gives the ports of Hecate's API.
	OwnPorts func() []int
	// Feedback, if set, is where the proxy's refusals and the sandbox's notices are collected.
	Feedback *Feedback
	// Changed, if set, is called when the terminals or the ports change. It must not block.
	Changed func()
	// GitConfigPaths, if set, lists the paths from which the user's Git takes hooks and settings.
	GitConfigPaths func(context.Context) []string
	// Minimal is for one query of Hecate's own. It leaves out the user's package caches, and looks for no new
	// repository.
	Minimal bool
	Access

	gitGuard *gitguard.Guard
	watcher  *writeWatcher
	// anyPath is for a Box that runs nothing from the PATH, and so need not wait for the login shell's.
	anyPath bool
}

// AddLogins adds the shared logins to Secrets, as a sandbox does before each command.
// It is for text that no command printed, such as a log that one wrote.
func (s Spec) AddLogins() {
	if len(s.Logins) > 0 {
		s.Secrets.Add(packages.LoginName, s.packagesConfig().Settings(s.Logins).Secrets...)
	}
}

func (s Spec) userEnv() cmdenv.Source {
	return cmdenv.Source{Workspace: s.Workspace, Origin: s.Origin, Environ: s.Environ}
}

func (s Spec) envConfig(confined bool) cmdenv.Config {
	return cmdenv.Config{
		Source:      s.userEnv(),
		RequestedAt: s.RequestedAt,
		Variables:   s.Variables,
		Confined:    confined,
		Proxied:     s.Proxy != nil,
		Feedback:    s.Feedback,
	}
}

func (s Spec) packagesConfig() packages.Config {
	return packages.Config{
		Source:   s.userEnv(),
		StateDir: s.StateDir,
		Folders:  s.Folders,
		ReadOnly: s.ReadOnly,
		Minimal:  s.Minimal,
		Proxied:  s.Proxy != nil,
		Secrets:  s.Secrets,
		Feedback: s.Feedback,
	}
}

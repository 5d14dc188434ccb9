package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"hecate/backend/platform/fault"
	"hecate/backend/sandbox/cmdenv"
	"hecate/backend/sandbox/gitguard"
	"hecate/backend/sandbox/limit"
	"hecate/backend/sandbox/loginshell"
	"hecate/backend/sandbox/loopback"
	"hecate/backend/sandbox/output"
	"hecate/backend/sandbox/view"
)

// Box is one sandbox. Its commands, which may run concurrently, share a /tmp
// and a loopback.
type Box struct {
	host         host
	open         func(context.Context, Spec) (host, error)
	workspace    string
	environment  *cmdenv.Builder
	secrets      *Secrets
	feedback     *Feedback
	changed      func()
	portWatch    portWatch
	bridges      *loopback.Bridges
	repositories *gitguard.Scanner
	gitGuard     *gitguard.Guard
	watchdog     *limit.Watchdog
	survivors    atomic.Bool
	children     atomic.Int32
	mayHaveRun   atomic.Bool // a process may have run since Git's hooks and settings were last restored
	remount      atomic.Bool // an approved change has left the mounts out of date
	revoked      atomic.Bool // Enforce has closed the Box
	opening      sync.Mutex  // held while a terminal opens

	mu        sync.Mutex // orders the start of a command against Close, and guards the next three
	spec      Spec
	handedOut handedOut
	terminals []*Terminal
	life      context.Context
	end       context.CancelFunc
	running   sync.WaitGroup
	readers   *output.Readers
	closeOnce func() error
}

// Start sets up a sandbox. The context bounds the set-up only: the Box lasts
// until Close. It never falls back to less protection than Probe reports.
func Start(ctx context.Context, spec Spec) (*Box, error) {
	return start(ctx, spec, startHost)
}

func start(ctx context.Context, spec Spec, open func(context.Context, Spec) (host, error)) (*Box, error) {
	if !filepath.IsAbs(spec.Workspace) || !filepath.IsAbs(spec.StateDir) {
		const message = "The sandbox needs absolute paths, not %q and %q."
		return nil, fault.New(fault.Invalid, message, spec.Workspace, spec.StateDir).
			Try("Give the workspace and the data directory as full paths.")
	}
	if info, err := os.Stat(spec.Workspace); err != nil || !info.IsDir() {
		return nil, fault.New(fault.Workspace, "The workspace %s is not a folder.", spec.Workspace).
			Try("Restore the folder, or choose another.")
	}
	if spec.Feedback == nil {
		spec.Feedback = new(Feedback)
	}
	if spec.Secrets == nil {
		spec.Secrets = new(Secrets)
	}
	if spec.watcher == nil {
		spec.watcher = &writeWatcher{secrets: spec.Secrets}
	}
	if !spec.anyPath {
		if notice := loginshell.AwaitPath(ctx); notice != "" {
			spec.Feedback.Notify(notice)
		}
	}
	began := time.Now()
	writable := append([]string{spec.Workspace}, view.WritablePaths(spec.Folders)...)
	spec.gitGuard = gitguard.New(ctx, spec.GitConfigPaths, writable, spec.ReadOnly)
	h, err := open(ctx, spec)
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return nil, known
	}
	if err != nil {
		return nil, internalError("The sandbox could not start: %w.", err)
	}
	b := &Box{
		host:         h,
		open:         open,
		spec:         spec,
		workspace:    spec.Workspace,
		environment:  cmdenv.NewBuilder(spec.envConfig(h.confines())),
		secrets:      spec.Secrets,
		feedback:     spec.Feedback,
		changed:      spec.Changed,
		gitGuard:     spec.gitGuard,
		repositories: gitguard.NewScanner(spec.Workspace, began, spec.Feedback.Notify),
		readers:      output.NewReaders(),
	}
	b.handedOut = handedOut{folders: spec.Folders, ports: spec.Ports, logins: spec.Logins}
	b.life, b.end = context.WithCancel(context.Background())
	measured := h.measured()
	measured.Disks = []string{spec.Workspace, spec.StateDir}
	b.watchdog = limit.NewWatchdog(measured, func() Limits { return b.Access().Limits }, spec.Feedback.NotifyOnce)
	b.closeOnce = sync.OnceValue(b.shutDown)
	b.bridges = loopback.NewBridges(b.life, h.loopback(), spec.DialPort, spec.Feedback.Notify)
	b.bridges.Grant(spec.Ports)
	return b, nil
}

func internalError(format string, args ...any) *fault.Error {
	return fault.New(fault.Internal, format, args...).Try("Try again. If it fails again, run `hecate doctor`.")
}

// Workspace is the folder that the Box was started on.
func (b *Box) Workspace() string { return b.workspace }

// ReadOnly reports whether the Box keeps commands from changing the workspace.
func (b *Box) ReadOnly() bool { return b.spec.ReadOnly }

// Busy reports whether the Box may have processes that outlast a command: a
// terminal that still runs, or whatever a command has left behind.
func (b *Box) Busy() bool { return b != nil && (b.survivors.Load() || len(b.runningTerminals()) > 0) }

var errClosed = fault.New(fault.Conflict, "The sandbox is closed.")

// beginWork adds one to running, unless the Box is closed.
func (b *Box) beginWork() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.life.Err() != nil {
		return false
	}
	b.running.Add(1)
	return true
}

// Close cancels running commands, ends every survivor and waits for them.
// It may be called more than once.
func (b *Box) Close() error {
	b.mu.Lock()
	b.end()
	b.mu.Unlock()
	return b.closeOnce()
}

func (b *Box) shutDown() error {
	b.running.Wait()
	b.watchdog.Stop()
	b.bridges.Close()
	if b.Busy() || len(b.Terminals()) > 0 {
		b.notifyChanged()
	}
	defer b.checkGit(fullScan)
	defer b.readers.Stop()
	return b.host.close()
}

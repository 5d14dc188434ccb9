package sandbox

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"

	"hecate/backend/sandbox/broker"
	"hecate/backend/sandbox/console"
	"hecate/backend/sandbox/fileserver"
	"hecate/backend/sandbox/gitrepo"
	"hecate/backend/sandbox/helper"
	"hecate/backend/sandbox/loopback"
	"hecate/backend/sandbox/packages"
	"hecate/backend/sandbox/parser"
	"hecate/backend/sandbox/probes"
	"hecate/backend/sandbox/process"
	"hecate/backend/sandbox/scratch"
	"hecate/backend/sandbox/signer"
	"hecate/backend/sandbox/view"
)

// linuxHost runs commands through one long-lived helper, which is in bubblewrap if that works here.
// A landlockHost builds on it.
type linuxHost struct {
	client    *helper.Client
	env       []string   // the helper's
	view      *view.View // nil if nothing confines commands
	scratch   *scratch.Dir
	layers    *packages.Layers // nil without overlays
	packages  *packages.Manager
	stopProxy func()

	inBubblewrap bool
	sizedTemp    bool // bubblewrap was given a size for the folders in memory

	repository  gitrepo.Mounted
	brokered    bool           // no write to the workspace goes unreported
	broker      *broker.Broker // nil if none is needed, or none can be had
	lockCleaner helper.LockCleaner
}

// BecomeHelper must be the first call in main and in TestMain. It never
// returns in a process that a Box started as its helper.
func BecomeHelper() {
	signer.BecomeClient()
	helper.Main()
	fileserver.Main()
	parser.Main()
	probes.Main()
}

func startHost(ctx context.Context, spec Spec) (host, error) {
	switch chosen := probed(); {
	case chosen.path != "":
		return chosen.start(ctx, spec)
	case chosen.landlock > 0:
		return startLandlock(ctx, spec, chosen.landlock)
	}
	return startBare(ctx, spec)
}

// noOverlays is set once a Box has started without overlays that could not start with them. They need
// bubblewrap 0.11, Linux 5.11 and file systems that take part, so the real mounts are the only true probe.
var noOverlays atomic.Bool

func (s bubblewrap) start(ctx context.Context, spec Spec) (host, error) {
	if noOverlays.Load() || spec.Minimal {
		return s.startWith(ctx, spec, false)
	}
	h, err := s.startWith(ctx, spec, true)
	if err == nil || ctx.Err() != nil {
		return h, err
	}
	h, err = s.startWith(ctx, spec, false)
	if err == nil {
		noOverlays.Store(true)
	}
	return h, err
}

func (s bubblewrap) startWith(ctx context.Context, spec Spec, overlays bool) (_ host, err error) {
	h := &linuxHost{packages: packages.New(spec.packagesConfig()), stopProxy: func() {}}
	if h.scratch, err = scratch.New(spec.StateDir); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = h.close()
		}
	}()
	if err := h.buildView(ctx, spec, overlays); err != nil {
		return nil, err
	}
	// A bubblewrap that takes this flag takes sizes too.
	h.inBubblewrap, h.sizedTemp = true, slices.Contains(s.flags, noNestedNamespaces)
	var size int64
	if h.sizedTemp {
		size = spec.Limits.TempBytes()
	}
	args := slices.Concat(s.flags, h.view.BwrapArgs(size), []string{"--chdir", "/", helper.Path, helper.InitRole})
	cmd := exec.Command(s.path, args...)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = h.env, &stderr
	if h.client, err = helper.StartInit(cmd); err != nil {
		return nil, err
	}
	if err := h.connect(ctx, spec.recordingProxy()); err != nil {
		h.client.Close() // Until then, stderr may still be written to.
		if message := strings.TrimSpace(stderr.String()); message != "" {
			first, _, _ := strings.Cut(message, "\n")
			return nil, errors.New(first)
		}
		return nil, err
	}
	if err := h.startBroker(spec); err != nil {
		return nil, err
	}
	h.client.Prestart()
	return h, nil
}

// connect waits until the helper is ready, and serves the proxy on the sandbox's loopback.
func (h *linuxHost) connect(ctx context.Context, proxy http.Handler) error {
	if err := h.client.WaitReady(ctx); err != nil || proxy == nil {
		return err
	}
	listener, err := h.client.Listen(helper.ProxyPort)
	if err != nil {
		return err
	}
	h.stopProxy = loopback.Serve(listener, proxy)
	return nil
}

// startBare runs the helper without bubblewrap. It hides nothing, but it adopts
// orphans, so no command outlives its Box or this process by accident.
func startBare(ctx context.Context, spec Spec) (_ host, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	h := &linuxHost{packages: packages.New(spec.packagesConfig())}
	if h.env, h.stopProxy, err = hostProxy(spec.recordingProxy()); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = h.close()
		}
	}()
	cmd := exec.Command(self, helper.BareRole)
	cmd.Env = h.env
	if h.client, err = helper.StartInit(cmd); err != nil {
		return nil, err
	}
	if err := h.client.WaitReady(ctx); err != nil {
		return nil, err
	}
	return h, nil
}

func (h *linuxHost) confines() bool                        { return h.view != nil }
func (h *linuxHost) allows(path string) (read, write bool) { return h.view.Allows(path) }
func (h *linuxHost) hasOwn(path string) bool               { return h.view.HasOwn(path) }

func (h *linuxHost) environ() []string { return h.env }

func (h *linuxHost) console() (console.Console, error) { return h.client.Console() }

func (h *linuxHost) loopback() loopback.Network {
	if !h.confines() {
		return nil
	}
	return h.client
}

func (h *linuxHost) run(
	ctx context.Context,
	p process.Program,
	access Access,
	stdout, stderr *os.File,
) (process.Outcome, error) {
	defer h.broker.RemoveStaleLocks()
	p, err := h.packages.Prepare(p, h.env, access.Logins)
	if err != nil {
		return process.Outcome{}, err
	}
	if h.confines() && !access.Online {
		p = packages.Offline(p)
	}
	return h.client.Run(ctx, p, stdout, stderr)
}

func (h *linuxHost) close() error {
	h.client.Close()
	h.stopProxy()
	h.layers.Release()
	err := h.broker.Close()
	h.lockCleaner.Stop()
	return errors.Join(err, h.scratch.Remove())
}

package sandboxes

import (
	"context"
	"sync"
	"sync/atomic"

	"hecate/backend/core/permission"
	"hecate/backend/core/run"
	"hecate/backend/sandbox"
)

// Handle is one attempt's hold on its run's sandbox and workspace.
type Handle struct {
	sandboxes *Sandboxes
	access    permission.Access
	runID     string
	unlease   func()
	secrets   *sandbox.Secrets
	guest     Guest

	historyStarted sync.Once
	redacted       atomic.Int64 // how many secrets there were when the run's stored output was last searched
}

// Acquire waits until no rewind or apply is writing to the run's workspace. Call Unlease when the attempt ends.
func (s *Sandboxes) Acquire(ctx context.Context, access permission.Access, r run.Run) (*Handle, error) {
	task := access.Task()
	writable := task.Posture(nil, nil).Writable()
	h := &Handle{sandboxes: s, access: access, runID: r.ID, unlease: func() {}}
	h.secrets = s.secretsOf(r.WorkspacePath, task.Folder())
	s.mu.Lock()
	h.guest = s.guests[r.ID] // a check by itself must not take from a chat's agent what it can reach
	s.mu.Unlock()
	if writable {
		release, err := s.leases.Take(ctx, r.WorkspacePath, false)
		if err != nil {
			return nil, err
		}
		h.unlease = release
	}
	// A sandbox is read-only or writable for its whole life, so one from another mode must go.
	if box := s.Box(r.ID); box != nil && !task.TextOnly() && box.ReadOnly() == writable {
		s.End(r.ID)
	}
	return h, nil
}

// Open gives the sandbox with the grants as they now stand, and starts it on first use.
func (h *Handle) Open(ctx context.Context, workspace string) (*sandbox.Box, error) {
	return h.OpenWithState(ctx, workspace, h.sandboxes.stateDir())
}

// OpenWithState is Open for a sandbox that keeps its caches in stateDir, and so sees nothing that other
// sandboxes have written to theirs. Call End first.
func (h *Handle) OpenWithState(ctx context.Context, workspace, stateDir string) (*sandbox.Box, error) {
	for {
		box, err := h.open(ctx, workspace, stateDir)
		if err != nil {
			return nil, err
		}
		// Consent or a grant that was revoked meanwhile did not find this sandbox.
		if err := h.sandboxes.permissions.CheckConsent(); err != nil {
			h.End()
			return nil, err
		}
		if closed, err := box.Enforce(); !closed || err != nil {
			return box, err
		}
	}
}

func (h *Handle) open(ctx context.Context, workspace, stateDir string) (box *sandbox.Box, err error) {
	s, task := h.sandboxes, h.access.Task()
	guest := h.guest
	if stateDir != s.stateDir() {
		guest = Guest{}
	}
	access := h.access.With(guest.Reach)
	granted := access.ForSandbox()
	includeGranted(granted, h.secrets)
	if live := s.Box(h.runID); live != nil {
		box, err = live.Allow(ctx, granted)
	} else {
		box, err = s.start(ctx, access, workspace, stateDir, h.secrets, guest)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		delete(s.boxes, h.runID)
		return nil, err
	}
	s.boxes[h.runID] = box
	if guest.Service != nil {
		s.guests[h.runID] = guest
	}
	if task.Traits().KeepsSandbox {
		s.holders[task.SessionID()] = h.runID
	}
	return box, nil
}

// Busy reports whether the sandbox has processes that may write between steps.
func (h *Handle) Busy() bool { return mayWrite(h.sandboxes.Box(h.runID)) }

// End ends the sandbox and every process in it. The next Open starts another.
func (h *Handle) End() { h.sandboxes.End(h.runID) }

// Release is for the end of the run. It ends the sandbox, unless the task keeps it, and frees the workspace.
func (h *Handle) Release() {
	h.sandboxes.Release(h.access.Task(), h.runID)
	h.redactOutput()
	h.ReleaseWorkspace()
}

// ReleaseWorkspace frees the workspace, so that whoever sees the run end can rewind it at once. Twice is harmless.
func (h *Handle) ReleaseWorkspace() { h.unlease() }

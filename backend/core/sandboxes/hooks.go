package sandboxes

import (
	"context"
	"log/slog"

	"hecate/backend/sandbox"
)

// OpenForHooks gives a second sandbox, with the run's grants. It also shows the user's hook scripts, which the
// agent's own commands must not see. It lasts until EndForHooks, which must come before shown changes.
func (h *Handle) OpenForHooks(ctx context.Context, workspace string, shown []string) (*sandbox.Box, error) {
	return h.openSecond(ctx, workspace, Guest{Shown: shown})
}

func (h *Handle) openSecond(ctx context.Context, workspace string, guest Guest) (box *sandbox.Box, err error) {
	s := h.sandboxes
	s.mu.Lock()
	live := s.hookBoxes[h]
	s.mu.Unlock()
	if live != nil {
		box, err = live.Allow(ctx, h.access.ForSandbox())
	} else {
		box, err = s.start(ctx, h.access, workspace, s.stateDir(), h.secrets, guest)
	}
	s.mu.Lock()
	delete(s.hookBoxes, h)
	if err == nil {
		s.hookBoxes[h] = box
	}
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	// A grant that was revoked meanwhile did not find this sandbox.
	if closed, err := box.Enforce(); !closed || err != nil {
		return box, err
	}
	return h.openSecond(ctx, workspace, guest)
}

// EndForHooks ends that sandbox, if there is one, and every process in it.
func (h *Handle) EndForHooks() {
	s := h.sandboxes
	s.mu.Lock()
	box := s.hookBoxes[h]
	delete(s.hookBoxes, h)
	s.mu.Unlock()
	if box == nil {
		return
	}
	if err := box.Close(); err != nil {
		slog.Warn("a sandbox did not close cleanly", "run", h.runID, "error", err)
	}
}

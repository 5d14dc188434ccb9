package sandboxes

import (
	"context"

	"hecate/backend/core/run"
	"hecate/backend/sandbox"
)

// OpenForCheckout starts a sandbox with a task's grants on a checkout of its work. The run need not be live.
// The secrets are those to mask in what its commands print.
func (s *Sandboxes) OpenForCheckout(
	ctx context.Context,
	task run.Task,
	r run.Run,
	dir string,
) (box *sandbox.Box, secrets *sandbox.Secrets, end func(), err error) {
	h := &Handle{sandboxes: s, access: s.permissions.AccessOf(task), runID: r.ID}
	h.secrets = s.TaskSecrets(task, r.WorkspacePath)
	box, err = h.openSecond(ctx, dir, Guest{})
	return box, h.secrets, h.EndForHooks, err
}

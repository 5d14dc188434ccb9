package sandboxes

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"hecate/backend/core/permission"
	"hecate/backend/core/run"
	"hecate/backend/files/checkpoint"
	"hecate/backend/platform/fspath"
	"hecate/backend/sandbox"
	"hecate/backend/sandbox/scratch"
)

// keepServerState is how long the caches of a server that nobody uses are kept.
const keepServerState = 30 * 24 * time.Hour

// Server is a program, such as an MCP server, that works for a task and holds secrets of its own.
type Server struct {
	// ID names the folder of its caches. It shares none with the task's commands, which could change its code there.
	ID   string
	Task run.Task
	// Workspace may be empty, for an empty folder of the server's own.
	Workspace string
	// Programs are shown with their installations, and Shown as they are. Both are read-only.
	Programs, Shown []string
}

// ServerBox is a sandbox like the task's own, but apart from it, so that commands cannot look into the server's
// processes. Whoever opens it must close it.
type ServerBox struct {
	*sandbox.Box
	// Secrets are those of the workspace and of the folder's variables.
	Secrets *sandbox.Secrets
	// ReportsWrites says that the task's recorder hears of each write, as it does of a command's.
	ReportsWrites bool

	access       permission.Access
	permissions  *permission.Permissions
	stopWatching func()
}

// OpenForServer starts a sandbox with the task's grants. It closes when one of them is revoked.
func (s *Sandboxes) OpenForServer(ctx context.Context, server Server) (*ServerBox, error) {
	for {
		b, err := s.startServerBox(ctx, server)
		if err != nil {
			return nil, err
		}
		b.stopWatching = s.permissions.Watch(func() { b.enforce() })
		// What was revoked meanwhile did not find this sandbox.
		if closed := b.enforce(); !closed {
			return b, nil
		}
		b.stopWatching()
	}
}

func (s *Sandboxes) startServerBox(ctx context.Context, server Server) (*ServerBox, error) {
	access := s.permissions.AccessOf(server.Task)
	task, workspace := access.Task(), fspath.Real(server.Workspace)
	state, err := s.useServerState(server.ID)
	if err == nil && server.Workspace == "" {
		workspace = filepath.Join(state, "empty")
		err = os.MkdirAll(workspace, 0o700)
	}
	if err != nil {
		return nil, err
	}
	secrets := s.TaskSecrets(task, server.Workspace)
	guest := Guest{Programs: server.Programs, Shown: server.Shown}
	box, err := s.start(ctx, access, workspace, filepath.Join(state, "sandbox"), secrets, guest)
	if err != nil {
		return nil, err
	}
	b := &ServerBox{Box: box, Secrets: secrets, access: access, permissions: s.permissions}
	if task.Owner() != "" {
		location := checkpoint.Location{Owner: task.Owner(), Folder: task.Folder(), Workspace: server.Workspace}
		b.ReportsWrites = box.WatchWrites(
			func(w sandbox.Write) error { return s.checkpoints.Recorder(location).Before(w) },
		)
	}
	return b, nil
}

// useServerState gives a server's folder. A new server's first use removes the folders of those that are long unused.
func (s *Sandboxes) useServerState(id string) (string, error) {
	all, now := filepath.Join(fspath.Real(s.config.DataDir), "server-sandboxes"), time.Now()
	own := filepath.Join(all, id)
	if os.Chtimes(own, now, now) == nil {
		return own, nil
	}
	entries, _ := os.ReadDir(all) // there is none before the first
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && now.Sub(info.ModTime()) > keepServerState {
			_ = scratch.RemoveAll(filepath.Join(all, entry.Name())) // what is left goes the next time
		}
	}
	return own, os.MkdirAll(own, 0o700)
}

// enforce takes away what the task no longer has. A mount cannot be changed, so that may close the sandbox.
func (b *ServerBox) enforce() (closed bool) {
	closed, err := b.Enforce()
	if b.permissions.NeedsConsent() || (!b.ReadOnly() && !b.access.Posture().Writable()) {
		closed, err = true, errors.Join(err, b.Box.Close())
	}
	if err != nil {
		slog.Warn("a server's sandbox did not close cleanly", "error", err)
	}
	return closed
}

// Update gives the sandbox the task's grants and limits as they now stand. It reports false if that takes a new one.
func (b *ServerBox) Update(ctx context.Context) bool {
	now := b.access.ForSandbox()
	if b.ReadOnly() == b.access.Posture().Writable() || !slices.Equal(b.Access().Folders, now.Folders) {
		return false
	}
	next, err := b.Allow(ctx, now)
	if err == nil && next != b.Box {
		_ = next.Close() // nothing has run in it
	}
	return next == b.Box && !b.enforce()
}

// Close ends the server's processes. It may be called more than once.
func (b *ServerBox) Close() error {
	defer b.stopWatching()
	return b.Box.Close()
}

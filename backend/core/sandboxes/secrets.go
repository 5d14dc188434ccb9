package sandboxes

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
	"weak"

	"hecate/backend/core/permission"
	"hecate/backend/core/run"
	"hecate/backend/files/secretfile"
	"hecate/backend/sandbox"
)

// Workspaces keep their secrets for a while after their last use, so that an approval or a chat's next turn
// does not walk the folder again.
const (
	maxIdleSecrets  = 16
	idleSecretsTime = 10 * time.Minute
)

// workspaceSecrets gives all who work in one workspace the same Secrets, and so the same masks.
type workspaceSecrets struct {
	scans *secretfile.Scans

	mu     sync.Mutex
	inUse  map[secretsKey]weak.Pointer[sandbox.Secrets]
	recent []*sandbox.Secrets // oldest first
	idle   *time.Timer        // empties recent
}

type secretsKey struct{ workspace, folder string }

// of reads nothing yet. The workspace is the user's folder or a copy of it, and either may be empty.
func (w *workspaceSecrets) of(workspace, folder string, hidden []string) *sandbox.Secrets {
	w.mu.Lock()
	defer w.mu.Unlock()
	key := secretsKey{workspace, folder}
	secrets := w.inUse[key].Value()
	if secrets == nil {
		secrets = new(sandbox.Secrets)
		files := secretfile.NewFolders(hidden, secrets.AddFound)
		secrets.Files = files
		roots := slices.DeleteFunc(slices.Compact([]string{workspace, folder}), func(s string) bool { return s == "" })
		for _, root := range roots {
			secrets.Include(root)
		}
		if len(roots) > 0 {
			slices.Reverse(roots)
			history := w.scans.History(roots, secrets.AddFound)
			history.Folders = files
			secrets.History = history
		}
		if w.inUse == nil {
			w.inUse = map[secretsKey]weak.Pointer[sandbox.Secrets]{}
		}
		maps.DeleteFunc(w.inUse, func(_ secretsKey, p weak.Pointer[sandbox.Secrets]) bool { return p.Value() == nil })
		w.inUse[key] = weak.Make(secrets)
	}
	w.recent = append(slices.DeleteFunc(w.recent, func(s *sandbox.Secrets) bool { return s == secrets }), secrets)
	w.recent = slices.Delete(w.recent, 0, max(len(w.recent)-maxIdleSecrets, 0))
	if w.idle == nil {
		w.idle = time.AfterFunc(idleSecretsTime, w.release)
	}
	w.idle.Reset(idleSecretsTime)
	return secrets
}

// release keeps only the secrets that a run or a sandbox still holds.
func (w *workspaceSecrets) release() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.idle != nil {
		w.idle.Stop()
	}
	w.recent = nil
}

// secretsOf gives the secrets of the files in a workspace and in the folder of which it may be a copy.
func (s *Sandboxes) secretsOf(workspace, folder string) *sandbox.Secrets {
	return s.secrets.of(workspace, folder, s.config.Private())
}

// Secrets gives what must be masked in this run, as far as it has been loaded.
func (h *Handle) Secrets() *sandbox.Secrets { return h.secrets }

// LoadSecrets brings Secrets up to date with the workspace's files, the folder's secret variables and the
// shared logins. It starts no sandbox.
func (h *Handle) LoadSecrets() *sandbox.Secrets {
	h.sandboxes.refresh(h.access, h.secrets)
	h.historyStarted.Do(h.secrets.StartHistory) // after the files, so that a value in use is masked by its plain name
	h.redactOutput()
	return h.secrets
}

// RedactionDue reports whether the next LoadSecrets will search the run's stored output for new secrets.
func (h *Handle) RedactionDue() bool { return h.redacted.Load() != int64(h.secrets.Count()) }

// redactOutput takes out of the journal what commands printed before it was known to be a secret.
func (h *Handle) redactOutput() {
	count := int64(h.secrets.Count())
	if h.redacted.Load() == count {
		return
	}
	changed, err := h.sandboxes.store.RedactOutput(context.Background(), h.runID, h.secrets.Overwrite)
	if changed {
		h.sandboxes.journal.DropViews()
	}
	if err != nil {
		slog.Warn("a run's output could not be searched for new secrets", "run", h.runID, "error", err)
		return
	}
	h.redacted.Store(count)
}

// TaskSecrets is Handle.LoadSecrets for a task that need not be running.
func (s *Sandboxes) TaskSecrets(task run.Task, workspace string) *sandbox.Secrets {
	return s.refresh(s.permissions.AccessOf(task), s.secretsOf(workspace, task.Folder()))
}

func (s *Sandboxes) refresh(access permission.Access, secrets *sandbox.Secrets) *sandbox.Secrets {
	task := access.Task()
	granted := access.ForSandbox()
	includeGranted(granted, secrets)
	secrets.Refresh()
	if task.Folder() != "" {
		// A locked key store stops commands, but should not stop reading.
		_, _ = s.folders.Variables(task.Folder(), secrets)
	}
	spec := sandbox.Spec{Workspace: task.Folder(), Origin: task.Folder(), Environ: permission.CallerEnviron(task),
		Access: granted, Secrets: secrets}
	spec.AddLogins()
	return secrets
}

// includeGranted has the secrets of granted folders masked like the workspace's own.
func includeGranted(access sandbox.Access, secrets *sandbox.Secrets) {
	for _, folder := range access.Folders {
		secrets.Include(folder.Path)
	}
}

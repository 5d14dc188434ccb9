// Package sandboxes decides how long each sandbox lives. A run's starts at its first command, outlasts a pause
// for an approval, and ends with the run unless the task keeps it. It also knows which folders are being written to.
package sandboxes

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"hecate/backend/core/folder"
	"hecate/backend/core/journal"
	"hecate/backend/core/permission"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/files/checkpoint"
	"hecate/backend/files/git"
	"hecate/backend/files/secretfile"
	"hecate/backend/platform/config"
	"hecate/backend/platform/fault"
	"hecate/backend/sandbox"
)

// Sandboxes owns every sandbox of this process.
type Sandboxes struct {
	store       *store.Store
	config      *config.Config
	permissions *permission.Permissions
	folders     *folder.Folders
	journal     *journal.Reader
	checkpoints *checkpoint.Store
	leases      checkpoint.Leases
	operator    operatorTerminals
	secrets     workspaceSecrets

	mu        sync.Mutex
	boxes     map[string]*sandbox.Box // by run
	guests    map[string]Guest        // by run
	hookBoxes map[*Handle]*sandbox.Box
	holders   map[string]string // by session, the run that has its sandbox
	idle      []string          // ended runs whose sandbox waits for the next, oldest first
}

// New starts no sandbox.
func New(db *store.Store, cfg *config.Config, permissions *permission.Permissions, folders *folder.Folders,
	reader *journal.Reader, checkpoints *checkpoint.Store) *Sandboxes {
	s := &Sandboxes{store: db, config: cfg, permissions: permissions, folders: folders, journal: reader,
		checkpoints: checkpoints, boxes: map[string]*sandbox.Box{}, holders: map[string]string{},
		guests: map[string]Guest{}, hookBoxes: map[*Handle]*sandbox.Box{}}
	s.secrets.scans = secretfile.NewScans(filepath.Join(cfg.DataDir, "history-scans"))
	permissions.Watch(s.enforceGrants)
	return s
}

// all lists the runs' sandboxes and the operator's.
func (s *Sandboxes) all() []*sandbox.Box {
	o := &s.operator
	o.mu.Lock()
	boxes := slices.Collect(maps.Values(o.boxes))
	o.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.AppendSeq(slices.AppendSeq(boxes, maps.Values(s.boxes)), maps.Values(s.hookBoxes))
}

// enforceGrants leaves a sandbox that it closes in its place, with its terminals' output and the notice.
func (s *Sandboxes) enforceGrants() {
	var enforcing sync.WaitGroup
	for _, box := range s.all() {
		enforcing.Go(func() {
			if _, err := box.Enforce(); err != nil {
				slog.Warn("a sandbox did not close cleanly", "error", err)
			}
		})
	}
	enforcing.Wait()
}

// Close ends the sandboxes that belong to no run.
func (s *Sandboxes) Close() error {
	s.secrets.release()
	s.secrets.scans.Close()
	return s.operator.close()
}

// RunIDs lists the runs that have a sandbox.
func (s *Sandboxes) RunIDs() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.boxes))
}

func (s *Sandboxes) stateDir() string { return filepath.Join(s.config.DataDir, "sandbox") }

// start makes a sandbox with a task's grants.
func (s *Sandboxes) start(
	ctx context.Context,
	access permission.Access,
	workspace, stateDir string,
	secrets *sandbox.Secrets,
	guest Guest,
) (*sandbox.Box, error) {
	if err := s.permissions.CheckConsent(); err != nil {
		return nil, err
	}
	task, feedback := access.Task(), new(sandbox.Feedback)
	posture := task.Posture(nil, nil)
	access = access.ReportingTo(feedback)
	spec := sandbox.Spec{
		Workspace: workspace, ReadOnly: !posture.Writable(), Hidden: s.config.Hidden(),
		StateDir: stateDir,
		Proxy:    access, Admits: access.AdmitsURL, OwnPorts: s.config.OwnPorts, Access: access.ForSandbox(),
		Feedback: feedback, Changed: s.announceTerminals, Secrets: secrets,
		Origin: task.Folder(), Environ: permission.CallerEnviron(task), RequestedAt: task.CreatedAt,
		GitConfigPaths: func(ctx context.Context) []string { return git.HookAndConfigPaths(ctx, workspace) },
	}
	if posture.Offers(policy.UseNetwork) {
		spec.DialPort = access.DialPort
	}
	guest.addTo(&spec, access)
	if spec.Origin != "" {
		spec.Variables = func() ([]string, error) {
			return s.folders.Variables(spec.Origin, spec.Secrets)
		}
		// A secret that cannot be read stops the start, and one that can is masked from the first output on.
		if _, err := spec.Variables(); err != nil {
			return nil, err
		}
	}
	return sandbox.Start(ctx, spec)
}

// Box is nil for a run that has no sandbox now.
func (s *Sandboxes) Box(runID string) *sandbox.Box {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.boxes[runID]
}

// End ends the run's sandbox and every process in it.
func (s *Sandboxes) End(runID string) {
	s.mu.Lock()
	box := s.boxes[runID]
	_, hosted := s.guests[runID]
	delete(s.boxes, runID)
	delete(s.guests, runID)
	s.mu.Unlock()
	if box == nil {
		return
	}
	lingered := hosted || box.Busy() || len(box.Terminals()) > 0
	err := box.Close()
	if lingered {
		s.RecordPendingChanges(runID)
	}
	for _, notice := range box.Review("", "", 0).Notices {
		_, unsaved := s.store.AppendFunc(runID, store.Buffered,
			func(run.Run, *run.Approval) []run.Fact { return []run.Fact{&run.Noticed{Text: notice}} })
		err = errors.Join(err, unsaved)
	}
	if err != nil {
		slog.Warn("a sandbox did not close cleanly", "run", runID, "error", err)
	}
}

// RecordPendingChanges records what no attempt is left to: the work of a call that a
// crash cut off, or of background processes that have now ended.
func (s *Sandboxes) RecordPendingChanges(runID string) {
	ctx := context.Background()
	r, err := s.store.Run(ctx, runID)
	var h journal.History
	if err == nil {
		h, err = s.journal.History(ctx, r)
	}
	switch {
	case err != nil:
	case h.Open != nil:
		_, err = s.store.Append(runID, store.Flushed, s.checkpoints.Recover(ctx, h.Location, h.CheckpointState))
	case h.BackgroundTree != "" || s.checkpoints.Recording(h.Location):
		_, err = s.store.Append(runID, store.Flushed,
			s.checkpoints.Background(ctx, h.Location, h.CheckpointState, mayWrite(s.Box(runID))))
	}
	if err != nil && !fault.Is(err, fault.NotFound) {
		slog.Warn("a run's last changes could not be recorded", "run", runID, "error", err)
	}
}

// mayWrite reports whether a sandbox has processes that may write between steps.
func mayWrite(box *sandbox.Box) bool { return box.Busy() || box.HasChildren() }

package sandboxes

import (
	"context"
	"net/http"
	"path/filepath"
	"reflect"

	"hecate/backend/core/permission"
	"hecate/backend/core/run"
	"hecate/backend/sandbox"
)

// Guest is what a sandbox needs besides the task's grants when an external agent is to run in it.
type Guest struct {
	Programs []string
	Shown    []string
	Own      []sandbox.Folder
	// Reach are the hosts and ports of the agent's own model service. No mode takes them away.
	Reach []run.Access
	// Guarded are files of the workspace, by relative path, that nothing in the sandbox may write.
	Guarded []string
	// Service answers what is sent to the sandbox's proxy itself, and not through it.
	Service http.Handler
}

func (g Guest) same(other Guest) bool {
	g.Service, other.Service = nil, nil
	return reflect.DeepEqual(g, other)
}

// addTo is for a spec that has all else.
func (g Guest) addTo(spec *sandbox.Spec, access permission.Access) {
	spec.Programs, spec.Shown, spec.Own = g.Programs, g.Shown, g.Own
	if len(g.Reach) > 0 {
		spec.DialPort = access.DialPort
	}
	if proxy := spec.Proxy; g.Service != nil {
		spec.Proxy = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodConnect || r.URL.IsAbs() {
				proxy.ServeHTTP(w, r)
			} else {
				g.Service.ServeHTTP(w, r)
			}
		})
	}
	gitPaths, workspace := spec.GitConfigPaths, spec.Workspace
	spec.GitConfigPaths = func(ctx context.Context) []string {
		paths := gitPaths(ctx)
		for _, name := range g.Guarded {
			paths = append(paths, filepath.Join(workspace, name))
		}
		return paths
	}
}

// OpenFor is Open for a sandbox that hosts an agent. One that was made for another guest, or for none, ends.
// From now on, Open gives the same.
func (h *Handle) OpenFor(ctx context.Context, workspace string, guest Guest) (*sandbox.Box, error) {
	s := h.sandboxes
	s.mu.Lock()
	hosted := s.guests[h.runID]
	s.mu.Unlock()
	if !hosted.same(guest) {
		h.End()
	}
	h.guest = guest
	return h.Open(ctx, workspace)
}

// OpenAside gives an agent a read-only sandbox that belongs to no run, with the grants of the user's folder.
func (s *Sandboxes) OpenAside(
	ctx context.Context,
	folder, workspace string,
	guest Guest,
) (box *sandbox.Box, end func(), err error) {
	task := run.Task{Spec: run.Spec{WorkingDirectory: folder, ReadOnly: true}}
	h := &Handle{sandboxes: s, access: s.permissions.AccessOf(task).With(guest.Reach), secrets: new(sandbox.Secrets)}
	box, err = h.openSecond(ctx, workspace, guest)
	return box, h.EndForHooks, err
}

package mcp

import (
	"context"
	"path/filepath"
	"sync"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"hecate/backend/platform/fspath"
)

// root is the workspace that one connection serves. Until its server has asked for it, it can still change.
type root struct {
	mu    sync.Mutex
	path  string // empty for a test of the server, which belongs to no run
	asked bool
}

// ListRoots answers the server.
func (r *root) ListRoots(context.Context, protocol.ListRootsRequest) (*protocol.ListRootsResult, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asked = true
	if r.path == "" {
		return &protocol.ListRootsResult{}, nil
	}
	return &protocol.ListRootsResult{
		Roots: []protocol.Root{{URI: fspath.URI(r.path), Name: filepath.Base(r.path)}},
	}, nil
}

// moveTo reports false if the server knows the old workspace. Few servers act on the notice of a change.
func (r *root) moveTo(path string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.asked {
		r.path = path
	}
	return !r.asked
}

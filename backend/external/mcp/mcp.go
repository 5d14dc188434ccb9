// Package mcp makes external MCP servers' tools part of a run's catalog.
//
// A server starts only when a run or the user needs it, and never on a
// repository's word alone. Its secrets stay in the key store. One that is
// broken costs a run its tools and a notice, and nothing else. A program runs
// with the user's rights, unless it is confined: then it gets a sandbox like its
// task's, and never falls back to running without. A repository's is confined by default.
package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"hecate/backend/core/permission"
	"hecate/backend/core/sandboxes"
	"hecate/backend/core/store"
	"hecate/backend/platform/config"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/secret"
)

// Servers holds the saved servers, and the connections to all that are in use.
type Servers struct {
	version    string // what servers are told of Hecate
	db         *store.Store
	sandboxes  *sandboxes.Sandboxes
	limits     config.MCP
	saved      *store.Collection[SavedServer]
	consents   permission.Saved[ServerConsent]
	vault      *vault
	auth       *authorizer
	pool       *pool
	web        *http.Transport
	background *background
	editing    sync.Mutex // held while the set of saved servers changes
}

// New starts no server.
func New(
	ctx context.Context,
	db *store.Store,
	cfg *config.Config,
	keys *secret.Store,
	boxes *sandboxes.Sandboxes,
	version string,
) (s *Servers, err error) {
	s = &Servers{version: version, db: db, sandboxes: boxes, limits: cfg.MCP, background: &background{},
		web: &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute}}
	s.background.life, s.background.end = context.WithCancel(context.Background())
	s.pool = &pool{background: s.background, dial: s.dial, idleTimeout: cfg.MCP.IdleTimeout, slots: map[string]*slot{}}
	if s.saved, err = store.Load[SavedServer](ctx, db, "mcp"); err != nil {
		return nil, err
	}
	if s.consents, err = permission.LoadSaved[ServerConsent](ctx, db, "mcp-consents"); err != nil {
		return nil, err
	}
	if s.vault, err = openVault(ctx, db, keys, s.background); err != nil {
		return nil, err
	}
	s.auth, err = openAuthorizer(ctx, db, s.vault, s.web)
	return s, err
}

// Close ends every server that was started, with its whole tree.
func (s *Servers) Close() error {
	s.pool.retire(func(endpoint) bool { return true })
	s.background.stop()
	s.web.CloseIdleConnections()
	return nil
}

// Check pings the connected servers, and drops those that do not answer. Their next use starts them again.
func (s *Servers) Check() {
	s.web.CloseIdleConnections()
	var pings sync.WaitGroup
	for _, c := range s.pool.connections() {
		// A program does not lose its pipes in a sleep, and may be too busy to answer.
		if c.child == nil || c.calls.Load() == 0 {
			pings.Go(func() {
				if c.ping(s.background.life) != nil {
					c.close()
				}
			})
		}
	}
	pings.Wait()
}

// background owns the goroutines that outlive a request.
type background struct {
	life context.Context
	end  context.CancelFunc

	mu      sync.Mutex
	working sync.WaitGroup
}

// start reports whether it did. After stop, nothing starts.
func (c *background) start(work func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return false
	}
	c.working.Go(work)
	return true
}

func (c *background) stop() {
	c.mu.Lock()
	c.end()
	c.mu.Unlock()
	c.working.Wait()
}

func invalid(format string, args ...any) *fault.Error {
	return fault.New(fault.Invalid, format, args...).Try("Correct that and try again.")
}

func digest(parts ...any) string {
	text, _ := json.Marshal(parts) // plain data always encodes
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

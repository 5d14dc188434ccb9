// Package acp executes runs with other vendors' agents, over the Agent Client
// Protocol. It owns their processes, writes what they report to the journal,
// turns their permission requests into approvals, and takes checkpoints around
// their work. Unless the user says otherwise, an agent's whole process tree runs in
// the run's sandbox, with a home of its own, and gets its model and its MCP servers
// from Hecate, which keeps their keys. What it asks about is still up to the agent.
package acp

import (
	"context"
	"net/http"
	"sync"
	"time"

	"hecate/backend/core/agent"
	"hecate/backend/core/attachment"
	"hecate/backend/core/permission"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/external/mcp"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/config"
	"hecate/backend/platform/fault"
)

// The faults of an external agent.
const (
	AgentFailed  fault.Kind = "agent_failed"
	AuthRequired fault.Kind = "agent_auth_required"
	SessionLost  fault.Kind = "agent_session_lost"
	Interrupted  fault.Kind = "agent_interrupted"
)

// Limits bound the waits for an agent.
type Limits struct {
	Start   time.Duration // from its launch to a session
	SignIn  time.Duration
	Cancel  time.Duration // for the prompt to return after a cancel
	Silence time.Duration // in a turn, outside approvals
	Idle    time.Duration // until an unused process is ended
}

// Adapters are the external agents, and their live sessions.
type Adapters struct {
	Limits Limits
	// Attachment reads a file that came with a message.
	Attachment func(context.Context, run.Attachment) ([]byte, error)

	runner      *agent.Agent // runs the user's set-up and check commands, as it does for its own runs
	servers     *mcp.Servers
	services    services
	store       *store.Store
	config      *config.Config
	custom      *store.Collection[Agent]
	access      *store.Collection[AgentAccess]
	permissions *permission.Permissions
	grants      permission.Saved[AgentGrant]
	stagingDir  *stagingDir
	life        context.Context
	end         context.CancelFunc
	links       sync.WaitGroup

	answering sync.Mutex // held from an answer until its grant is saved

	mu       sync.Mutex
	sessions map[string]*session
	probes   map[string]AgentHealth
}

// New starts no process.
func New(
	ctx context.Context,
	runner *agent.Agent,
	attachments *attachment.Service,
	servers *mcp.Servers,
	permissions *permission.Permissions,
) (a *Adapters, err error) {
	db, cfg := runner.Store, runner.Config
	a = &Adapters{
		runner:      runner,
		Attachment:  attachments.Body,
		servers:     servers,
		permissions: permissions,
		store:       db,
		config:      cfg,
		sessions:    map[string]*session{},
		probes:      map[string]AgentHealth{},
		Limits: Limits{
			Start:   time.Minute,
			SignIn:  5 * time.Minute,
			Cancel:  5 * time.Second,
			Silence: 30 * time.Minute,
			Idle:    30 * time.Minute,
		},
	}
	a.life, a.end = context.WithCancel(context.Background())
	a.stagingDir = openStagingDir(cfg.DataDir, workspace.Remove)
	a.removeProbeHomes()
	if a.custom, err = store.Load[Agent](ctx, db, "agents"); err != nil {
		return nil, err
	}
	if a.access, err = store.Load[AgentAccess](ctx, db, "agent_access"); err != nil {
		return nil, err
	}
	a.grants, err = permission.LoadSaved[AgentGrant](ctx, db, "agent_grants")
	return a, err
}

// Close ends every agent's processes, and waits for that.
func (a *Adapters) Close() error {
	a.mu.Lock()
	a.end()
	a.mu.Unlock()
	a.links.Wait()
	a.stagingDir.close()
	return nil
}

// failure is a fault of the agent's, not of the request that met it.
func failure(kind fault.Kind, format string, args ...any) *fault.Error {
	problem := fault.New(kind, format, args...)
	problem.Status = http.StatusBadGateway
	return problem
}

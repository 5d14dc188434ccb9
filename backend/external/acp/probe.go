package acp

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/fspath"
)

// AgentHealth is what is known of an agent. A probe informs only this: each session asks the agent afresh.
type AgentHealth struct {
	AgentID      string             `json:"adapter_id"`
	Status       string             `json:"status" enum:"unverified,ready,not_installed,auth_required,error"`
	Available    bool               `json:"available" doc:"Its program was found, which says nothing of who made it."`
	Path         string             `json:"path,omitempty"`
	AuthStatus   string             `json:"auth_status" enum:"unknown,ok,unauthenticated" doc:"ok only after a sign-in: many agents give a session without one."`
	Stage        string             `json:"stage,omitempty" enum:"lookup,initialize,authenticate,logout,session"`
	Error        string             `json:"error,omitempty"`
	Hint         string             `json:"hint,omitempty"`
	Refusals     []run.Refusal      `json:"refusals,omitempty" doc:"What the sandbox withheld from an agent that failed. Its access can grant a host or a path."`
	Info         *AgentInfo         `json:"agent_info,omitempty"`
	Capabilities *AgentCapabilities `json:"capabilities,omitempty" doc:"Absent until a probe."`
	CheckedAt    time.Time          `json:"checked_at,omitzero" required:"false"`
}

// AgentInfo is what an agent calls itself.
type AgentInfo struct {
	Name    string `json:"name"`
	Title   string `json:"title,omitempty"`
	Version string `json:"version,omitempty"`
}

// AgentCapabilities are what an agent advertises.
type AgentCapabilities struct {
	LoadSession  bool     `json:"load_session"`
	Images       bool     `json:"images"`
	Embedded     bool     `json:"embedded_context"`
	MCPOverHTTP  bool     `json:"mcp_http"`
	Authenticate bool     `json:"supports_authenticate"`
	Logout       bool     `json:"supports_logout"`
	AuthMethods  []string `json:"auth_methods"`
}

func (l *link) info() *AgentInfo {
	if info := l.hello.AgentInfo; info != nil {
		return &AgentInfo{info.Name, deref(info.Title), info.Version}
	}
	return nil
}

func (l *link) capabilities() *AgentCapabilities {
	offer := l.hello.AgentCapabilities
	c := &AgentCapabilities{
		LoadSession:  l.reloads(),
		Images:       offer.PromptCapabilities.Image,
		Embedded:     offer.PromptCapabilities.EmbeddedContext,
		MCPOverHTTP:  offer.McpCapabilities.Http,
		Authenticate: l.loginMethod() != "" || l.agent.loginArgs != nil,
		Logout:       offer.Auth.Logout != nil || l.ownLogin,
		AuthMethods:  []string{},
	}
	for _, method := range l.hello.AuthMethods {
		if method.Agent != nil {
			c.AuthMethods = append(c.AuthMethods, method.Agent.Name)
		} else if method.Terminal != nil {
			c.AuthMethods = append(c.AuthMethods, method.Terminal.Name)
		}
	}
	return c
}

func (l *link) reloads() bool {
	return l.hello.AgentCapabilities.LoadSession || l.hello.AgentCapabilities.SessionCapabilities.Resume != nil
}

// loginMethod is the advertised method that the agent sees through by itself. The others want a key or a terminal.
func (l *link) loginMethod() sdk.AuthMethodId {
	for _, method := range l.hello.AuthMethods {
		if m := method.Agent; m != nil && m.Id != "" &&
			slices.Contains([]string{"agent-login", l.agent.loginMethod}, string(m.Id)) {
			return m.Id
		}
	}
	return ""
}

// Health looks for the agent's program, and adds the last probe of it. It runs nothing.
func (a *Adapters) Health(ctx context.Context, g Agent) AgentHealth {
	command, err := g.locate(ctx)
	if err != nil {
		return AgentHealth{
			AgentID:    g.ID,
			Status:     "not_installed",
			AuthStatus: "unknown",
			Stage:      "lookup",
			Error:      err.Error(),
			Hint:       fault.Of(err).Remedy,
		}
	}
	program := command[len(command)-1]
	a.mu.Lock()
	defer a.mu.Unlock()
	if probed := a.probes[g.ID]; probed.Path == program {
		return probed
	}
	return AgentHealth{AgentID: g.ID, Status: "unverified", AuthStatus: "unknown", Available: true, Path: program}
}

func (a *Adapters) forgetProbe(id string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.probes, id)
}

// Probe starts the agent in an empty folder, confined as it would be, and asks it for a session.
// Its trouble is in the result.
func (a *Adapters) Probe(ctx context.Context, g Agent) (AgentHealth, error) {
	health, _ := a.check(ctx, g, a.Limits.Start, func(ctx context.Context, c Conversation, h *AgentHealth) error {
		p, err := a.planAside(ctx, c)
		if err != nil {
			return err
		}
		return a.withProcess(ctx, p, h, func(l *link) error {
			h.Stage, h.Status = "session", "ready"
			_, err := call[json.RawMessage](ctx, l, sdk.AgentMethodSessionNew, l.sessionRequest("", nil))
			return err
		})
	})
	return health, ctx.Err()
}

// withProcess does one thing with a process of its own.
func (a *Adapters) withProcess(ctx context.Context, p plan, h *AgentHealth, do func(*link) error) error {
	l, err := a.launch(ctx, p, nil)
	if err != nil {
		return err
	}
	h.Info, h.Capabilities = l.info(), l.capabilities()
	return l.abandon(do(l))
}

// check gives do a conversation in an empty folder, and notes how the agent fared.
func (a *Adapters) check(
	asker context.Context,
	g Agent,
	limit time.Duration,
	do func(context.Context, Conversation, *AgentHealth) error,
) (AgentHealth, error) {
	h := a.Health(asker, g)
	if !h.Available {
		return h, fault.New(fault.Invalid, "%s", h.Error).Try("%s", h.Hint)
	}
	ctx, cancel := context.WithTimeout(asker, limit)
	defer cancel()
	h.Stage, h.Error, h.Hint, h.Refusals = "initialize", "", "", nil
	dir, err := os.MkdirTemp("", "hecate-probe-")
	if err == nil {
		defer func() { _ = workspace.Remove(dir) }() // it is empty but for the agent's own litter
		c := Conversation{ID: run.NewID(probePrefix), AgentID: g.ID, Folder: fspath.Real(dir)}
		defer func() { _ = a.Forget(c.ID) }() // the next start removes what is left
		err = do(ctx, c, &h)
	}
	h.CheckedAt = time.Now().UTC()
	switch {
	case asker.Err() != nil:
		return h, asker.Err()
	case err == nil:
		h.Stage = ""
	case fault.Is(err, fault.Conflict): // nothing was asked of the agent
		h.Stage = ""
	case fault.Is(err, AuthRequired):
		h.Status, h.AuthStatus, h.Error, h.Hint = "auth_required", "unauthenticated", err.Error(), fault.Of(err).Remedy
	default:
		h.Status, h.Error, h.Hint = "error", err.Error(), fault.Of(err).Remedy
		h.Refusals = refusalsOf(err)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.probes[g.ID] = h
	return h, err
}

func deref[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

// probePrefix begins the id of a conversation that lasts only for a probe or a sign-in.
const probePrefix = "probe"

// removeProbeHomes removes those that a crash left.
func (a *Adapters) removeProbeHomes() {
	entries, _ := os.ReadDir(a.homeOf("")) // there may be none yet
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), probePrefix) {
			_ = workspace.Remove(a.homeOf(entry.Name())) // the next start tries again
		}
	}
}

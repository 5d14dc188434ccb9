package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"

	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
)

const (
	maxSaved     = 200
	summaryBytes = 300
)

// ServerSettings is what the user says about a saved server.
type ServerSettings struct {
	run.MCPServer
	Always bool         `json:"always_on,omitempty" doc:"Every task and chat gets it. Otherwise only those that name it."`
	OAuth  *OAuthClient `json:"oauth,omitempty"`
}

// SavedServer is a server in Settings.
type SavedServer struct {
	ID string `json:"id"`
	ServerSettings
	Status   ServerStatus `json:"status"`
	SignedIn bool         `json:"signed_in"`
}

// ServerStatus is how a saved server was when it was last used or tested.
type ServerStatus struct {
	State  string       `json:"state" enum:"untested,ready,broken,needs_sign_in"`
	Reason string       `json:"reason,omitempty"`
	Remedy string       `json:"remedy,omitempty"`
	Stderr string       `json:"stderr,omitempty" doc:"The last lines."`
	Tools  []ServerTool `json:"tools,omitempty" doc:"As last listed, without their schemas."`
}

// ServerProbe is what a server says of itself.
type ServerProbe struct {
	Name    string       `json:"server_name"`
	Version string       `json:"server_version"`
	Tools   []ServerTool `json:"tools"`
	Tokens  int          `json:"tokens" doc:"About what all the definitions add to each request."`
}

// ServerTool is one of a server's tools.
type ServerTool struct {
	Name        string          `json:"name"`
	Alias       string          `json:"alias" doc:"What the model calls it."`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"input_schema,omitempty"`
	Tokens      int             `json:"tokens"`
	Problem     string          `json:"problem,omitempty" doc:"Why no model is offered it, as a clause that follows \"because\"."`
}

func (c *connection) probe(name string) ServerProbe {
	probe := ServerProbe{Name: c.hello.ServerInfo.Name, Version: c.hello.ServerInfo.Version, Tools: []ServerTool{}}
	for _, d := range *c.tools.Load() {
		listed := ServerTool{
			Name:        d.name,
			Alias:       alias(name, d.name),
			Description: d.description,
			Schema:      d.given,
			Problem:     d.problem,
		}
		if d.problem == "" {
			listed.Tokens = tokens(d.offer(name))
		}
		probe.Tools, probe.Tokens = append(probe.Tools, listed), probe.Tokens+listed.Tokens
	}
	return probe
}

// Probe connects to a server once and lists its tools. Nothing is kept.
func (s *Servers) Probe(ctx context.Context, entry run.MCPServer) (ServerProbe, error) {
	normalize(&entry)
	entry.Name = cmp.Or(entry.Name, "probe")
	if err := s.checkEntry(entry); err != nil {
		return ServerProbe{}, err
	}
	from := source{MCPServer: entry}
	if saved, found := s.find(entry.Name); found && namesSavedServer(entry) {
		from = saved.pickedBy(entry)
	}
	e, err := s.endpointFor(ctx, from, trialTask, "")
	if err != nil {
		return ServerProbe{}, e.explain(err).fault(entry.Name)
	}
	c, err := s.dial(ctx, e)
	if err != nil {
		return ServerProbe{}, e.explain(err).fault(entry.Name)
	}
	defer c.close()
	return c.probe(entry.Name), nil
}

func (saved SavedServer) source() source {
	return source{MCPServer: saved.MCPServer, savedID: saved.ID, client: saved.OAuth}
}

// pickedBy lets a task's entry be stricter than Settings, and never less strict.
func (saved SavedServer) pickedBy(entry run.MCPServer) source {
	order := []string{Auto, RequireApproval, Block}
	stricter := func(a, b string) string { return order[max(slices.Index(order, a), slices.Index(order, b), 0)] }
	from := saved.source()
	from.ApprovalPolicy = stricter(saved.ApprovalPolicy, entry.ApprovalPolicy)
	from.Confined = saved.Confined || (entry.Confined && saved.Command != "")
	from.TimeoutMS = cmp.Or(entry.TimeoutMS, saved.TimeoutMS)
	from.ToolPolicies = map[string]string{}
	for _, overrides := range []map[string]string{saved.ToolPolicies, entry.ToolPolicies} {
		for name := range overrides {
			from.ToolPolicies[name] = stricter(policyOf(saved.MCPServer, name), policyOf(entry, name))
		}
	}
	return from
}

func (s *Servers) find(name string) (SavedServer, bool) {
	all := s.saved.List()
	if i := slices.IndexFunc(all, func(saved SavedServer) bool { return saved.Name == name }); i >= 0 {
		return all[i], true
	}
	return SavedServer{}, false
}

// List gives the saved servers, oldest first. It starts none.
func (s *Servers) List() []SavedServer {
	all := s.saved.List()
	for i := range all {
		all[i].SignedIn = s.auth.signedIn(all[i].ID)
	}
	return all
}

// Get gives one saved server.
func (s *Servers) Get(id string) (SavedServer, error) {
	saved, found := s.saved.Get(id)
	if !found {
		return saved, fault.New(fault.NotFound, "There is no saved MCP server %.60q.", id).
			Try("It may have been removed. List the servers again.")
	}
	saved.SignedIn = s.auth.signedIn(id)
	return saved, nil
}

func (settings ServerSettings) check() error {
	if err := check(settings.MCPServer); err != nil {
		return err
	}
	return settings.OAuth.check()
}

// connectionKey is the same for settings that lead to the same server.
func (settings ServerSettings) connectionKey() string {
	return digest(
		settings.Command,
		settings.Args,
		settings.Dir,
		settings.Env,
		settings.Confined,
		settings.URL,
		settings.Headers,
		settings.SecretsID,
	)
}

// ServerEdit is a saved server's new settings.
type ServerEdit struct {
	ServerSettings
	KeepCredentials bool `json:"keep_credentials,omitempty" doc:"Send the stored secrets to a new host, port or command line."`
}

// Save replaces a server's settings, or with no id adds one. It does not start it.
func (s *Servers) Save(ctx context.Context, id string, edit ServerEdit) (saved SavedServer, err error) {
	settings := edit.ServerSettings
	s.editing.Lock()
	defer s.editing.Unlock()
	var old SavedServer
	switch {
	case id != "":
		if old, err = s.Get(id); err != nil {
			return saved, err
		}
	case len(s.saved.List()) >= maxSaved:
		return saved, invalid("Settings holds %d MCP servers, which is the limit.", maxSaved).Try("Remove one first.")
	default:
		id = run.NewID("mcp")
	}
	normalize(&settings.MCPServer)
	if err := settings.check(); err != nil {
		return saved, err
	}
	if other, found := s.find(settings.Name); found && other.ID != id {
		return saved, fault.New(fault.Conflict, "An MCP server named %q is saved already.", settings.Name).
			Try("Choose another name.")
	}
	if old.SecretsID != "" && !edit.KeepCredentials {
		if err := checkMove(settings, destination(old.MCPServer)); err != nil {
			return saved, err
		}
	}
	settings.SecretsID = old.SecretsID
	if settings.OAuth != nil {
		settings.OAuth = new(*settings.OAuth)
	}
	if err := s.vault.seal(&settings.MCPServer, settings.OAuth); err != nil {
		return saved, err
	}
	if old.ID != "" && old.URL != settings.URL {
		if err := s.auth.forget(ctx, id); err != nil {
			return saved, err
		}
	}
	moved := old.connectionKey() != settings.connectionKey()
	_, err = s.saved.Update(id, func(saved SavedServer, _ bool) (SavedServer, error) {
		saved.ID, saved.ServerSettings = id, settings
		if moved {
			saved.Status = ServerStatus{State: "untested"}
		}
		return saved, nil
	})
	if err != nil {
		return saved, err
	}
	if moved {
		s.disconnect(id)
		s.vault.discard(ctx, old.SecretsID)
	}
	return s.Get(id)
}

// Remove forgets a saved server with its secrets, and ends it once no run is using it.
func (s *Servers) Remove(ctx context.Context, id string) error {
	s.editing.Lock()
	defer s.editing.Unlock()
	saved, err := s.Get(id)
	if err == nil {
		err = s.auth.forget(ctx, id)
	}
	if err == nil {
		err = s.saved.Delete("MCP server", id)
	}
	if err == nil {
		s.disconnect(id)
		s.vault.discard(ctx, saved.SecretsID)
	}
	return err
}

func (s *Servers) disconnect(id string) {
	s.pool.retire(func(e endpoint) bool { return e.savedID == id })
}

// Test starts a saved server afresh, and gives it with the status that results.
func (s *Servers) Test(ctx context.Context, id string) (SavedServer, error) {
	saved, err := s.Get(id)
	if err != nil {
		return saved, err
	}
	s.disconnect(id)
	s.releaseLease(s.lease(ctx, saved.source(), trialTask, "", true))
	if saved.Confined { // no task could use the sandbox of a test
		s.retireConfined(trialTask)
	}
	return s.Get(id)
}

var errStatusUnchanged = errors.New("the status is as it was")

// noteStatus keeps what a use showed of a saved server, unless it has been edited since.
func (s *Servers) noteStatus(l lease) {
	if l.savedID == "" {
		return
	}
	_, err := s.saved.Update(l.savedID, func(saved SavedServer, found bool) (SavedServer, error) {
		status := ServerStatus{State: "ready"}
		if l.down != nil {
			status = ServerStatus{
				State:  "broken",
				Reason: l.down.reason,
				Remedy: l.down.remedy,
				Stderr: l.down.stderr,
				Tools:  saved.Status.Tools,
			}
			if l.down.signIn {
				status.State = "needs_sign_in"
			}
		} else {
			for _, listed := range l.conn.probe(l.Name).Tools {
				listed.Schema, listed.Description = nil, run.Clip(listed.Description, summaryBytes)
				status.Tools = append(status.Tools, listed)
			}
		}
		signedIn := s.auth.signedIn(l.savedID)
		if !found || saved.connectionKey() != (ServerSettings{MCPServer: l.MCPServer}).connectionKey() ||
			(digest(status) == digest(saved.Status) && signedIn == saved.SignedIn) {
			return saved, errStatusUnchanged
		}
		saved.Status, saved.SignedIn = status, signedIn
		return saved, nil
	})
	if err != nil && !errors.Is(err, errStatusUnchanged) {
		slog.Warn("the status of an MCP server could not be saved", "server", l.Name, "error", err)
	}
}

package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os/exec"
	"reflect"
	"slices"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"hecate/backend/platform/fault"
	"hecate/backend/sandbox"
)

// connect gives a link that has the conversation's session, and starts one if need be.
func (s *session) connect(
	ctx context.Context,
	planned func(context.Context) (plan, error),
	tell func(notice string),
) (*link, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	select {
	case s.opening <- struct{}{}:
		defer func() { <-s.opening }()
	case <-ctx.Done():
		return nil, errClosed
	}
	s.guard.Lock()
	l, before := s.link, s.record
	s.guard.Unlock()
	if s.life.Err() != nil {
		return nil, errClosed
	} else if l != nil && l.alive() {
		return l, nil
	}
	s.drop()
	g, err := s.Agent(s.agentID)
	if err != nil {
		return nil, err
	}
	wait := time.Until(before.CreatedAt.Truncate(time.Minute).Add(time.Minute))
	if g.losesSessionInSameMinute && before.Prompted && wait > 0 {
		tell(
			fmt.Sprintf(
				"%s cannot load a session in the minute that it was made, so this waits %.0f seconds.",
				g.Name,
				math.Ceil(wait.Seconds()),
			),
		)
		select {
		case <-time.After(min(wait, time.Minute)):
		case <-ctx.Done():
			return nil, errClosed
		}
	}
	ctx, cancel = context.WithTimeout(ctx, s.Limits.Start)
	defer cancel()
	p, err := planned(ctx)
	if err != nil {
		return nil, err
	}
	if l, err = s.launch(ctx, p, s); err != nil {
		return nil, err
	}
	if err = s.establish(ctx, l, before); err != nil {
		err = l.abandon(err)
		s.guard.Lock()
		s.record, s.link, s.open, s.held, s.notices = before, nil, false, nil, nil
		s.guard.Unlock()
		return nil, err
	}
	l.stderr.discard()
	return l, nil
}

// refresh ends a process that does not fit the plan. One that only lacks an MCP server or a grant is spared if
// its session would be lost, unless it has asked for the grant.
func (s *session) refresh(p plan, asked bool) {
	s.guard.Lock()
	l, stale := s.link, false
	if s.open {
		outdated := len(p.Servers)+len(l.Servers) > 0 && !reflect.DeepEqual(p.Servers, l.Servers) ||
			p.confined && !sameAccess(l.granted, p.box.Access())
		stale = l.box != p.box || l.Folder != p.Folder || l.route.Provider != p.route.Provider ||
			l.route.Model != p.route.Model || outdated && (asked || l.reloads() || !s.record.Prompted)
	}
	s.guard.Unlock()
	if stale {
		s.drop()
	}
}

// sameAccess compares what a process is given when it starts.
func sameAccess(a, b sandbox.Access) bool {
	return a.Online == b.Online && slices.Equal(a.Folders, b.Folders) && slices.Equal(a.Logins, b.Logins) &&
		slices.Equal(a.Ports, b.Ports)
}

// establish loads the stored session or makes one. A session is replaced only if
// no prompt can have reached it, or if the agent says that it keeps none.
func (s *session) establish(ctx context.Context, l *link, before AgentSession) (err error) {
	servers, notices := s.serversFor(ctx, l)
	record := AgentSession{
		AgentID:   l.agent.ID,
		AgentName: l.agent.Name,
		Workspace: l.Folder,
		Info:      l.info(),
		Commands:  []AgentCommand{},
	}
	var reply json.RawMessage
	before.Prompted = before.Prompted && cmp.Or(before.Workspace, l.Folder) == l.Folder
	record.Metered = l.metered()
	if before.Prompted && l.agent.sessionKeepsProvider && before.Metered != record.Metered {
		before.Prompted, record.NeedsBrief = false, true
		notices = append(notices, l.agent.Name+" cannot take a session to another way of paying, "+
			"so it starts afresh with a brief of the work so far.")
	} else if !before.Prompted {
		record.NeedsBrief = before.NeedsBrief
	}
	if before.Prompted && l.reloads() {
		record.NativeID, record.Prompted, record.CreatedAt = before.NativeID, true, before.CreatedAt
		record.Cost = before.Cost
		reply, err = s.load(ctx, l, before.NativeID, servers)
	} else {
		reply, err = call[json.RawMessage](
			ctx,
			l,
			sdk.AgentMethodSessionNew,
			l.sessionRequest("", servers),
		)
		var made struct{ SessionID string }
		if err == nil && (json.Unmarshal(reply, &made) != nil || made.SessionID == "") {
			err = failure(AgentFailed, "%s made a session with no id.", l.agent.Name).Try("Update the agent.")
		}
		record.NativeID, record.CreatedAt = made.SessionID, time.Now().UTC()
		if before.Prompted {
			notices = append(
				notices,
				l.agent.Name+" cannot load a session, so it starts afresh and does not remember the messages above.",
			)
		}
	}
	if err != nil {
		return err
	}
	record.Options = parseOptions(json.RawMessage(s.stagingDir.redact(string(reply))))
	s.guard.Lock()
	s.record, s.link, s.notices = record, l, notices
	s.applyEarlyUpdates()
	s.guard.Unlock()
	if err := s.restore(ctx, l, before); err != nil {
		return err
	}
	s.guard.Lock()
	defer s.guard.Unlock()
	s.applyEarlyUpdates()
	s.open = true
	return s.save()
}

// sessionRequest opens a session, or loads the one with this id.
type sessionRequest struct {
	ID      string          `json:"sessionId,omitempty"`
	Cwd     string          `json:"cwd"`
	Servers []sdk.McpServer `json:"mcpServers"`
	Meta    json.RawMessage `json:"_meta,omitempty"`
}

func (l *link) sessionRequest(native string, servers []sdk.McpServer) sessionRequest {
	return sessionRequest{native, l.files.Path(), append([]sdk.McpServer{}, servers...), l.settings.meta}
}

// applyEarlyUpdates lets the updates that came early overrule the reply that they overtook. It needs guard.
func (s *session) applyEarlyUpdates() {
	s.held = slices.DeleteFunc(s.held, func(n notification) bool {
		return string(n.SessionId) != s.record.NativeID || s.record.applyUpdate(n.Update)
	})
}

// replayQuiet is how long a loaded session must be silent. Some agents replay
// its history after their reply, and nothing marks the end of that.
const replayQuiet = 300 * time.Millisecond

func (s *session) load(ctx context.Context, l *link, native string, servers []sdk.McpServer) (json.RawMessage, error) {
	method := sdk.AgentMethodSessionLoad
	if !l.hello.AgentCapabilities.LoadSession {
		method = sdk.AgentMethodSessionResume // which takes the same fields
	}
	reply, err := call[json.RawMessage](
		ctx,
		l,
		method,
		l.sessionRequest(native, servers),
	)
	if said, refused := errors.AsType[refusal](err); refused && !fault.Is(err, AuthRequired) {
		return nil, failure(
			SessionLost,
			"%s could not load its side of this conversation: %s.",
			l.agent.Name,
			said.text,
		).
			Try("Try again, or start a fresh session, in which it will not remember the messages above.")
	}
	for wait := replayQuiet; err == nil && wait > 0 && ctx.Err() == nil; {
		time.Sleep(wait)
		s.guard.Lock()
		wait = replayQuiet - time.Since(s.lastAt)
		s.guard.Unlock()
	}
	return reply, err
}

// restore gives a new process the options that the conversation had. If that
// fails, so does the start: it might have been a mode that forbids edits.
func (s *session) restore(ctx context.Context, l *link, before AgentSession) error {
	if err := s.setAskingMode(ctx, l); err != nil {
		return err
	}
	for _, old := range before.Options {
		if now, err := s.state().option(old.ID, old.Value); err == nil && !l.fixes(now) {
			if err := s.set(ctx, l, old.ID, old.Value); err != nil {
				return err
			}
		}
	}
	if before.AgentID != "" {
		return nil
	}
	for _, id := range slices.Sorted(maps.Keys(l.Options)) {
		if err := s.choose(ctx, l, id, l.Options[id]); err != nil {
			return err
		}
	}
	return nil
}

// setAskingMode takes the agent out of a mode in which a model, or nobody, approves in the user's place.
func (s *session) setAskingMode(ctx context.Context, l *link) error {
	options := s.state().Options
	i := slices.IndexFunc(options, func(o AgentOption) bool { return o.Category == "mode" })
	if l.settings.mode == "" || i < 0 {
		return nil
	}
	err := s.set(ctx, l, options[i].ID, l.settings.mode)
	if fault.Is(err, fault.Invalid) {
		return failure(
			AgentFailed,
			"%s does not offer the mode in which it asks you, %q.",
			l.agent.Name,
			l.settings.mode,
		).
			Try("Install its current version: %s", l.agent.Install)
	}
	return err
}

// serversFor gives the MCP servers that the agent can take. Those that Hecate does not serve, it starts itself.
func (s *session) serversFor(ctx context.Context, l *link) (servers []sdk.McpServer, notices []string) {
	switch {
	case l.confined && l.task == nil:
		return nil, nil
	case l.confined && l.hello.AgentCapabilities.McpCapabilities.Http:
		return l.served, l.notices
	case l.confined && len(l.served) > 1: // one is Hecate's own
		return nil, []string{l.agent.Name + " takes no MCP servers over HTTP, which is how Hecate offers them to an " +
			"agent in the sandbox, so it gets none."}
	case l.confined:
		return nil, nil
	}
	all, notices := s.servers.Resolve(ctx, l.Servers, l.Origin)
	for _, server := range all {
		switch {
		case server.ApprovalPolicy == "block":
			continue
		case server.URL != "" && !l.hello.AgentCapabilities.McpCapabilities.Http:
			notices = append(
				notices,
				l.agent.Name+" takes no MCP servers over HTTP, so it does not get "+server.Name+".",
			)
			continue
		case server.URL != "":
			remote := &sdk.McpServerHttpInline{
				Type:    "http",
				Name:    server.Name,
				Url:     server.URL,
				Headers: []sdk.HttpHeader{},
			}
			for name, value := range server.Headers {
				remote.Headers = append(remote.Headers, sdk.HttpHeader{Name: name, Value: value})
			}
			servers = append(servers, sdk.McpServer{Http: remote})
		default:
			local := &sdk.McpServerStdio{
				Name:    server.Name,
				Command: server.Command,
				Args:    append([]string{}, server.Args...),
				Env:     []sdk.EnvVariable{},
			}
			if program, err := exec.LookPath(server.Command); err == nil {
				local.Command = program
			}
			for name, value := range server.Env {
				local.Env = append(local.Env, sdk.EnvVariable{Name: name, Value: value})
			}
			servers = append(servers, sdk.McpServer{Stdio: local})
		}
		if server.ApprovalPolicy == "require_approval" {
			notices = append(
				notices,
				l.agent.Name+" calls the MCP server "+server.Name+" itself, so it decides when to ask you.",
			)
		}
	}
	return servers, notices
}

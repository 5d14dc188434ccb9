package acp

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fault"
)

// Conversation is what an agent's session is made for.
type Conversation struct {
	ID      string // of the chat, or of a task that has none
	AgentID string
	Folder  string // its workspace
	Origin  string // the user's folder, of which that may be a copy
	InPlace bool
	Choice  run.Choice        // the model, unless the agent uses its own sign-in
	Options map[string]string // for its first session
	Servers []run.MCPServer
	// Lasting keeps the process between turns.
	Lasting bool
}

// AgentSession is what is stored of the agent's side of a conversation.
type AgentSession struct {
	AgentID    string         `json:"agent_id"`
	AgentName  string         `json:"agent_name"`
	NativeID   string         `json:"native_session_id,omitempty"`
	Workspace  string         `json:"workspace,omitempty" doc:"Where the session was made, which is where it loads."`
	Metered    bool           `json:"metered,omitempty" doc:"Its model calls go through Hecate."`
	Info       *AgentInfo     `json:"agent_info,omitempty"`
	Options    []AgentOption  `json:"config_options"`
	Commands   []AgentCommand `json:"available_commands"`
	Prompted   bool           `json:"prompted,omitempty" doc:"The agent may have acted on a prompt, so Hecate does not replace this session unasked."`
	NeedsBrief bool           `json:"needs_brief,omitempty" doc:"It replaces one that could not be loaded, so its first prompt says what has happened."`
	Cost       int64          `json:"reported_cost_micros_usd,omitempty"`
	CreatedAt  time.Time      `json:"created_at,omitzero" required:"false"`
}

// session is a conversation that is in use, or has a process.
type session struct {
	*Adapters
	id      string
	agentID string
	life    context.Context
	end     context.CancelFunc
	opening chan struct{} // holds a token while a process is being started

	users int // Adapters.mu guards these
	idle  *time.Timer

	guard   sync.Mutex
	record  AgentSession
	link    *link
	open    bool           // the link has its session
	held    []notification // that came before it had, or before the first turn
	lastAt  time.Time      // of the last update
	notices []string       // for the next turn
}

// Session reads the stored state. It starts nothing.
func (a *Adapters) Session(ctx context.Context, id string) (AgentSession, error) {
	record, err := store.AgentSession[AgentSession](ctx, a.store, id)
	record.Options, record.Commands = append(
		[]AgentOption{},
		record.Options...), append(
		[]AgentCommand{},
		record.Commands...)
	return record, err
}

// use gives the conversation's session until done is called.
func (a *Adapters) use(ctx context.Context, c Conversation) (s *session, done func(), err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s = a.sessions[c.ID]
	if s == nil {
		s = &session{Adapters: a, id: c.ID, agentID: c.AgentID, opening: make(chan struct{}, 1)}
		if s.record, err = a.Session(ctx, c.ID); err != nil {
			return nil, nil, err
		}
		if s.record.AgentID != "" &&
			s.record.AgentID != c.AgentID { // it is another agent's, from just before a handover
			s.record = AgentSession{}
		}
		s.life, s.end = context.WithCancel(a.life)
		a.sessions[c.ID] = s
	}
	if s.agentID != c.AgentID {
		return nil, nil, errClosed
	}
	s.users++
	if s.idle != nil {
		s.idle.Stop()
	}
	return s, sync.OnceFunc(func() { s.leave(c.Lasting) }), nil
}

func (s *session) leave(lasting bool) {
	s.guard.Lock()
	live := s.open && s.link.alive()
	irreplaceable := live && s.record.Prompted && !s.link.reloads()
	s.guard.Unlock()
	s.mu.Lock()
	s.users--
	if s.users == 0 && lasting && live && !irreplaceable {
		s.idle = time.AfterFunc(s.Limits.Idle, func() { s.close(false) })
	}
	s.mu.Unlock()
	if !lasting || !live {
		s.close(false)
	}
}

// close ends the process, unless it is in use and force is not set.
func (s *session) close(force bool) {
	s.mu.Lock()
	if s.users > 0 && !force {
		s.mu.Unlock()
		return
	}
	if s.sessions[s.id] == s {
		delete(s.sessions, s.id)
	}
	s.end()
	if s.idle != nil {
		s.idle.Stop()
	}
	s.mu.Unlock()
	s.opening <- struct{}{}
	defer func() { <-s.opening }()
	s.drop()
}

// drop ends the process. The next use loads the session again.
func (s *session) drop() {
	s.guard.Lock()
	l := s.link
	s.link, s.open, s.held = nil, false, nil
	s.guard.Unlock()
	if l != nil {
		l.close()
	}
}

// End ends a conversation's processes, if it has any. Its next turn loads the session again.
func (a *Adapters) End(id string) {
	a.mu.Lock()
	s := a.sessions[id]
	a.mu.Unlock()
	if s != nil {
		s.close(true)
	}
}

// endProcesses ends those of one agent, in a turn or not.
func (a *Adapters) endProcesses(agentID string) {
	a.mu.Lock()
	sessions := slices.Collect(maps.Values(a.sessions))
	a.mu.Unlock()
	for _, s := range sessions {
		if s.agentID == agentID {
			s.close(true)
		}
	}
}

// endOther ends a session that a request for the options of the conversation's last agent has started since.
func (a *Adapters) endOther(c Conversation) {
	a.mu.Lock()
	s := a.sessions[c.ID]
	a.mu.Unlock()
	if s != nil && s.agentID != c.AgentID {
		s.close(true)
	}
}

// Reset lets go of the agent's session, at the user's wish. The next one starts with the same options.
func (a *Adapters) Reset(ctx context.Context, id string) error {
	a.End(id)
	if err := emptyDir(a.homeOf(id)); err != nil {
		return err
	}
	record, err := a.Session(ctx, id)
	if err != nil || record.AgentID == "" {
		return err
	}
	return a.store.SaveAgentSession(
		id,
		AgentSession{AgentID: record.AgentID, AgentName: record.AgentName, Options: record.Options},
	)
}

// Forget is End for a conversation that is deleted.
func (a *Adapters) Forget(id string) error {
	a.End(id)
	a.stagingDir.forget(id)
	if err := workspace.Remove(a.homeOf(id)); err != nil {
		return err
	}
	if record, err := a.Session(context.Background(), id); err != nil || record.AgentID == "" {
		return err
	}
	if err := a.grants.RevokeAll(func(g AgentGrant) bool { return g.SessionID == id }); err != nil {
		return err
	}
	return a.store.SaveAgentSession(id, nil)
}

// Prepare starts the conversation's agent, so that its options and commands are known before a prompt.
func (a *Adapters) Prepare(ctx context.Context, c Conversation) (AgentSession, error) {
	return a.with(ctx, c, func(*session, *link) error { return nil })
}

// SetOption changes a mode, a model or a config option, in a turn or between two.
func (a *Adapters) SetOption(ctx context.Context, c Conversation, id, value string) (AgentSession, error) {
	return a.with(ctx, c, func(s *session, l *link) error {
		ctx, cancel := context.WithTimeout(s.life, a.Limits.Start)
		defer cancel()
		return s.choose(ctx, l, id, value)
	})
}

// with does not hang on its request: a client that goes away must not end the agent.
func (a *Adapters) with(ctx context.Context, c Conversation, do func(*session, *link) error) (AgentSession, error) {
	s, done, err := a.use(ctx, c)
	if err != nil {
		return AgentSession{}, err
	}
	defer done()
	l, err := s.connect(
		context.WithoutCancel(ctx),
		func(ctx context.Context) (plan, error) { return a.planAside(ctx, c) },
		func(string) {},
	)
	if err == nil {
		err = do(s, l)
	}
	s.guard.Lock()
	defer s.guard.Unlock()
	return s.offered(), err
}

// offered is the record without the options that Hecate decides. It needs guard.
func (s *session) offered() AgentSession {
	record := s.record
	if s.link != nil {
		record.Options = slices.DeleteFunc(slices.Clone(record.Options), s.link.fixes)
	}
	return record
}

// choose sets an option for the user.
func (s *session) choose(ctx context.Context, l *link, id, value string) error {
	if slices.ContainsFunc(s.state().Options, func(o AgentOption) bool { return o.ID == id && l.fixes(o) }) {
		return fault.New(fault.Invalid, "Hecate decides %s's %s here.", l.agent.Name, id).
			Try("Change the approval_mode or the model of the chat or the task instead.")
	}
	return s.set(ctx, l, id, value)
}

func (s *session) state() AgentSession {
	s.guard.Lock()
	defer s.guard.Unlock()
	return s.record
}

func (s *session) change(edit func(*AgentSession)) error {
	s.guard.Lock()
	defer s.guard.Unlock()
	edit(&s.record)
	return s.save()
}

// save needs guard. A session that was closed must not bring its record back.
func (s *session) save() error {
	if s.life.Err() != nil {
		return errClosed
	}
	if s.link != nil && !s.open {
		return nil // establish saves it when it is whole
	}
	return s.store.SaveAgentSession(s.id, s.offered())
}

type notification = sdk.SessionNotification

// maxHeld bounds what is kept of the updates that come early.
const maxHeld = 256

// update is called by the link's reader, one update at a time.
func (s *session) update(l *link, params json.RawMessage) {
	var n notification
	if json.Unmarshal(params, &n) != nil {
		return // a kind from a later protocol
	}
	// A path or a secret can be split between chunks, so those are redacted once they are joined.
	if n.Update.AgentMessageChunk == nil && n.Update.AgentThoughtChunk == nil {
		if endsCall(n.Update) { // which may have written a secret file
			l.secrets.Load().Invalidate()
		}
		if clean := l.clean(params); !bytes.Equal(clean, params) {
			n = notification{}
			if json.Unmarshal(clean, &n) != nil {
				return
			}
		}
	}
	if t := s.route(l, n); t != nil {
		t.update(n.Update)
	}
}

// route gives the turn that an update belongs to, or deals with it.
func (s *session) route(l *link, n notification) *turn {
	s.guard.Lock()
	defer s.guard.Unlock()
	s.lastAt = time.Now()
	switch t := l.turn.Load(); {
	case s.open && string(n.SessionId) != s.record.NativeID, s.link != nil && s.link != l:
	case s.open && s.record.applyUpdate(n.Update):
		if err := s.save(); err != nil && s.life.Err() == nil {
			slog.Warn("an agent's options could not be saved", "session", s.id, "error", err)
		}
	case t != nil:
		return t
	case new(AgentSession).applyUpdate(n.Update) || (!s.record.Prompted && len(s.held) < maxHeld):
		s.held = append(s.held, n)
	case s.open && (n.Update.AgentMessageChunk != nil || n.Update.ToolCall != nil):
		late := l.agent.Name +
			" went on after its last turn had ended. That is not shown, and what it asked was refused."
		if !slices.Contains(s.notices, late) {
			s.notices = append(s.notices, late)
		}
	}
	return nil
}

// attach sends the link's updates to a turn, and gives what has been waiting for one.
func (s *session) attach(l *link, t *turn) (early []notification, notices []string) {
	s.guard.Lock()
	defer s.guard.Unlock()
	l.turn.Store(t)
	early, notices, s.held, s.notices = s.held, s.notices, nil, nil
	return early, notices
}

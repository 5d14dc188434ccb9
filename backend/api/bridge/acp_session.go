package bridge

import (
	"cmp"
	"context"
	"net/url"
	"path/filepath"
	"sync/atomic"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"hecate/backend/api/client"
	"hecate/backend/core/run"
	"hecate/backend/feature/chat"
	"hecate/backend/platform/fault"
)

// session is a chat that the editor has opened.
type session struct {
	id     acp.SessionId
	folder string
	// turnLock is held for the length of a turn, so that a prompt waits for the one that it replaces to stop.
	turnLock chan struct{}
	// stopTurn cancels the turn that holds turnLock. The agent's mutex guards it.
	stopTurn context.CancelFunc
	// servers go with the next prompt, since a chat's cannot change during a turn.
	servers atomic.Pointer[[]run.MCPServer]
}

func (a *agent) open(id acp.SessionId, folder string) *session {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.sessions[id] == nil {
		a.sessions[id] = &session{id: id, folder: folder, turnLock: make(chan struct{}, 1), stopTurn: func() {}}
	}
	return a.sessions[id]
}

func (a *agent) session(id acp.SessionId) (*session, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s := a.sessions[id]; s != nil {
		return s, nil
	}
	return nil, fault.New(fault.NotFound, "The session %.80q is not open.", id).Try("Load it, or start a new one.")
}

func (a *agent) updater(s *session) *updater {
	return newUpdater(s.folder, func(update acp.SessionUpdate) { a.sendUpdate(s.id, update) })
}

// sendUpdate fails only if the editor has gone, which the end of the input reports too.
func (a *agent) sendUpdate(id acp.SessionId, update acp.SessionUpdate) {
	_ = a.conn.SessionUpdate(a.alive, acp.SessionNotification{SessionId: id, Update: update})
}

func (a *agent) NewSession(ctx context.Context, request acp.NewSessionRequest) (acp.NewSessionResponse, error) {
	created, err := a.createChat(ctx, request.Cwd, request.McpServers)
	if err != nil {
		return acp.NewSessionResponse{}, requestError(err)
	}
	s := a.open(acp.SessionId(created.ID), created.Folder)
	defer a.offerCommands(s)
	return acp.NewSessionResponse{
		SessionId:     s.id,
		Modes:         modeState(created.Chat),
		ConfigOptions: a.options(ctx, created.Chat),
	}, nil
}

func (a *agent) LoadSession(ctx context.Context, request acp.LoadSessionRequest) (acp.LoadSessionResponse, error) {
	chat, err := a.reopen(ctx, request.SessionId, request.Cwd, request.McpServers, true)
	if err != nil {
		return acp.LoadSessionResponse{}, requestError(err)
	}
	return acp.LoadSessionResponse{Modes: modeState(chat), ConfigOptions: a.options(ctx, chat)}, nil
}

func (a *agent) ResumeSession(
	ctx context.Context,
	request acp.ResumeSessionRequest,
) (acp.ResumeSessionResponse, error) {
	chat, err := a.reopen(ctx, request.SessionId, request.Cwd, request.McpServers, false)
	if err != nil {
		return acp.ResumeSessionResponse{}, requestError(err)
	}
	return acp.ResumeSessionResponse{Modes: modeState(chat), ConfigOptions: a.options(ctx, chat)}, nil
}

// isEditorChat reports whether an editor can show a chat: it uses Hecate's own agent, and works in that very folder.
func isEditorChat(chat run.Chat, folder string) bool {
	if chat.AgentID != run.OwnAgent || chat.WorkspaceMode != run.InPlace || chat.Folder == "" {
		return false
	}
	if folder == "" || filepath.Clean(folder) == chat.Folder {
		return true
	}
	return inside(folder, chat.Folder) && inside(chat.Folder, folder)
}

func (a *agent) reopen(
	ctx context.Context,
	id acp.SessionId,
	folder string,
	servers []acp.McpServer,
	replay bool,
) (run.Chat, error) {
	chat, err := read[chat.SessionSummary](ctx, a.Client, chatPath(id, ""))
	if err != nil {
		return run.Chat{}, err
	}
	if !isEditorChat(chat.Chat, folder) {
		return run.Chat{}, fault.New(fault.Invalid, "That chat does not work in %s itself.", folder).
			Try("Open it in the app, or start a new session.")
	}
	s := a.open(id, chat.Folder)
	defer a.offerCommands(s)
	if err := a.useServers(s, chat.Chat, servers); err != nil || chat.LatestRunID == "" {
		return chat.Chat, err
	}
	timeline, err := a.Client.Timeline(ctx, chat.TaskID, chat.LatestRunID, 0)
	if err != nil {
		return run.Chat{}, err
	}
	t := &turn{agent: a, session: s, updater: a.updater(s), run: timeline.Run}
	for _, item := range timeline.Items {
		if replay {
			t.updater.replay(item)
			t.after = timeline.Sequence
		}
		t.ended = t.ended || (item.End != nil && item.RunID == t.run.ID)
	}
	if !t.ended {
		a.rejoin(t)
	}
	return chat.Chat, nil
}

// rejoin follows a turn that was live when its session was opened, unless one of this editor's prompts already does.
func (a *agent) rejoin(t *turn) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.alive.Err() != nil {
		return
	}
	select {
	case t.session.turnLock <- struct{}{}:
	default:
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	t.session.stopTurn = stop
	a.following.Go(func() {
		defer func() { <-t.session.turnLock }()
		defer stop()
		if _, err := t.follow(ctx); err != nil {
			t.updater.notice(errorText(err))
		}
	})
}

func (a *agent) Prompt(ctx context.Context, request acp.PromptRequest) (acp.PromptResponse, error) {
	s, err := a.session(request.SessionId)
	if err != nil {
		return acp.PromptResponse{}, requestError(err)
	}
	text, err := promptText(s.folder, request.Prompt)
	if err != nil {
		return acp.PromptResponse{}, requestError(err)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cancelled := acp.PromptResponse{StopReason: acp.StopReasonCancelled}
	if !a.replaceTurn(ctx, s, stop) {
		return cancelled, nil
	}
	defer func() { <-s.turnLock }()
	if ctx.Err() != nil {
		return cancelled, nil
	}
	// A cancel must not cut this off, or the run might exist with nobody to stop it.
	started, err := a.send(context.WithoutCancel(ctx), s, text, request.Prompt)
	if err != nil {
		return acp.PromptResponse{}, requestError(err)
	}
	reason, err := (&turn{agent: a, session: s, updater: a.updater(s), run: started}).follow(ctx)
	return acp.PromptResponse{StopReason: reason}, requestError(err)
}

// replaceTurn stops the session's turn, if it has one, and waits for turnLock.
func (a *agent) replaceTurn(ctx context.Context, s *session, stop context.CancelFunc) bool {
	a.mu.Lock()
	if ctx.Err() == nil { // a prompt that was itself replaced must not stop its successor
		s.stopTurn()
		s.stopTurn = stop
	}
	a.mu.Unlock()
	select {
	case s.turnLock <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (a *agent) Cancel(_ context.Context, notice acp.CancelNotification) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s := a.sessions[notice.SessionId]; s != nil {
		s.stopTurn()
	}
	return nil
}

// CloseSession stops the turn, and the terminals and servers that the chat has kept running. It deletes a chat that
// was never used.
func (a *agent) CloseSession(ctx context.Context, request acp.CloseSessionRequest) (acp.CloseSessionResponse, error) {
	s, err := a.session(request.SessionId)
	if err != nil || !a.replaceTurn(ctx, s, func() {}) {
		return acp.CloseSessionResponse{}, requestError(err)
	}
	defer func() { <-s.turnLock }()
	closed, err := client.Post[chat.SessionSummary](ctx, a.Client, chatPath(s.id, "/close"), nil)
	if err == nil && unused(closed) {
		err = a.deleteChat(ctx, s.id)
	}
	return acp.CloseSessionResponse{}, requestError(err)
}

func (a *agent) ListSessions(ctx context.Context, request acp.ListSessionsRequest) (acp.ListSessionsResponse, error) {
	folder, cursor := *cmp.Or(request.Cwd, new("")), *cmp.Or(request.Cursor, new(""))
	listed := acp.ListSessionsResponse{Sessions: []acp.SessionInfo{}}
	// Some editors take an empty page for the end, so pages of other folders' chats are passed over.
	for more := true; more && len(listed.Sessions) == 0; more = cursor != "" {
		page, err := client.Page[chat.SessionSummary](ctx, a.Client,
			"/chat/sessions?limit=500&cursor="+url.QueryEscape(cursor))
		if err != nil {
			return listed, requestError(err)
		}
		for _, chat := range page.Data {
			if chat.LatestRunID != "" && isEditorChat(chat.Chat, folder) {
				listed.Sessions = append(
					listed.Sessions,
					acp.SessionInfo{SessionId: acp.SessionId(chat.ID), Cwd: chat.Folder,
						Title: &chat.Title, UpdatedAt: new(chat.UpdatedAt.Format(time.RFC3339))},
				)
			}
		}
		cursor = page.Next
	}
	if cursor != "" {
		listed.NextCursor = &cursor
	}
	return listed, nil
}

// Package chat keeps a conversation going across runs. Each turn is a run that continues the one before,
// so a chat stores no messages or approvals of its own: its transcript is read from the journal of its
// latest run. The store allows a chat one live run at a time.
package chat

import (
	"cmp"
	"context"
	"sync"
	"time"

	"hecate/backend/core"
	"hecate/backend/core/attachment"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/model/gateway"
	"hecate/backend/platform/config"
	"hecate/backend/platform/fault"
)

// Chats creates, changes and reads chats.
type Chats struct {
	store       *store.Store
	config      *config.Config
	core        *core.Core
	gateway     *gateway.Gateway
	attachments *attachment.Service
	fileCache   fileCache

	mu    sync.Mutex
	locks map[string]chan struct{} // closed when the chat is free again
}

// New needs no matching start: the engine executes and recovers a chat's turns like any other run.
func New(c *core.Core) *Chats {
	return &Chats{
		core:        c,
		store:       c.Store,
		config:      c.Config,
		gateway:     c.Gateway,
		attachments: c.Attachments,
		locks:       map[string]chan struct{}{},
	}
}

// Close drops the files cached for path completion.
func (c *Chats) Close() error {
	c.fileCache.clear()
	return nil
}

// lock reads a chat, and keeps other requests from changing it until unlock.
func (c *Chats) lock(ctx context.Context, id string) (chat store.Chat, unlock func(), err error) {
	c.mu.Lock()
	for c.locks[id] != nil {
		free := c.locks[id]
		c.mu.Unlock()
		select {
		case <-free:
		case <-ctx.Done():
			return chat, nil, ctx.Err()
		}
		c.mu.Lock()
	}
	free := make(chan struct{})
	c.locks[id] = free
	c.mu.Unlock()
	unlock = sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.locks, id)
		close(free)
	})
	if chat, err = c.store.Chat(ctx, id); err != nil {
		unlock()
	}
	return chat, unlock, err
}

// Reserve keeps a chat idle, and every run out of its workspace, until release is called.
func (c *Chats) Reserve(ctx context.Context, id string) (summary SessionSummary, release func(), err error) {
	chat, unlock, err := c.lock(ctx, id)
	if err != nil {
		return summary, nil, err
	}
	summary = summarize(chat)
	if summary.Status.Live() {
		unlock()
		return summary, nil, store.ErrChatBusy
	}
	if summary.Workspace == "" {
		return summary, unlock, nil
	}
	releaseLease, err := c.core.Sandboxes.Lease(ctx, summary.Workspace, true)
	if err != nil {
		unlock()
		return summary, nil, err
	}
	return summary, func() {
		releaseLease()
		unlock()
	}, nil
}

// NewSession describes a chat to create.
type NewSession struct {
	Title         string            `json:"title,omitempty" doc:"Taken from the first message if absent."`
	ProjectID     string            `json:"project_id,omitempty" maxLength:"256"`
	AgentID       string            `json:"agent_id,omitempty" doc:"hecate if absent."`
	PresetID      string            `json:"agent_preset_id,omitempty"`
	ConfigOptions map[string]string `json:"config_options,omitempty" doc:"For an external agent."`
	SessionSettings
}

// Create stores a chat, with a snapshot of its work policy.
func (c *Chats) Create(ctx context.Context, n NewSession) (id string, err error) {
	chat := run.Chat{
		ID:            run.NewID("chat"),
		Title:         n.Title,
		ProjectID:     n.ProjectID,
		AgentID:       cmp.Or(n.AgentID, run.OwnAgent),
		PresetID:      n.PresetID,
		ConfigOptions: n.ConfigOptions,
		WorkspaceMode: run.InPlace,
		ApprovalMode:  policy.ModeAsk,
		ToolsEnabled:  n.Workspace != "",
		CreatedAt:     time.Now().UTC().Truncate(time.Microsecond),
	}
	if chat.External() {
		if err := c.core.Adapters.Check(ctx, n.AgentID); err != nil {
			return "", err
		}
	}
	if n.PresetID != "" {
		preset, err := c.core.Presets.Get(n.PresetID)
		if err != nil {
			return "", err
		}
		chat.Preset = &preset
	}
	if chat, err = c.withSettings(ctx, store.Chat{}, chat, n.SessionSettings); err != nil {
		return "", err
	}
	return chat.ID, c.store.CreateChat(chat)
}

// Cancel stops the chat's turn, if it has one, and returns once its processes are gone.
func (c *Chats) Cancel(ctx context.Context, id string) error {
	chat, err := c.store.Chat(ctx, id)
	if err == nil && (chat.Latest.Status.Live() || chat.Latest.WaitsForQuota()) {
		_, err = c.core.Engine.Cancel(chat.Latest.ID, "")
	}
	return err
}

// CloseSession stops the turn and ends the chat's sandbox and external agent. A later message restarts them.
func (c *Chats) CloseSession(ctx context.Context, id string) error {
	chat, unlock, err := c.lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	if chat.Latest.Status.Live() || chat.Latest.WaitsForQuota() {
		chat.Latest, err = c.core.Engine.Cancel(chat.Latest.ID, "the chat was closed")
	}
	c.endProcesses(chat)
	return err
}

func (c *Chats) endProcesses(chat store.Chat) {
	if chat.Latest.Status.Ended() {
		c.core.Sandboxes.End(chat.Latest.ID)
	}
	c.core.Adapters.End(chat.ID)
}

// Compact has the conversation summarised before its next model call.
func (c *Chats) Compact(ctx context.Context, id string) error {
	chat, unlock, err := c.lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	if chat.Latest.ID == "" {
		return fault.New(fault.Invalid, "The chat has no messages to compact.").Try("Send one first.")
	}
	_, err = c.core.Engine.Compact(chat.Latest)
	return err
}

// Delete removes a chat with its segments, workspace, checkpoints and attachments.
func (c *Chats) Delete(ctx context.Context, id string, discard bool) error {
	chat, unlock, err := c.lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	deleteRecord := func() error { return c.store.DeleteChat(id, chat.Latest.ID) }
	if chat.Latest.ID == "" || chat.Latest.Status.Live() { // the store refuses to delete a live chat
		err = deleteRecord()
	} else {
		err = c.deleteWithFiles(ctx, chat.Latest, discard, deleteRecord)
	}
	if err != nil {
		return err
	}
	return c.core.Adapters.Forget(id)
}

func (c *Chats) deleteWithFiles(ctx context.Context, latest run.Run, discard bool, deleteRecord func() error) error {
	task, err := c.store.Task(ctx, latest.TaskID)
	if err != nil {
		return err
	}
	c.core.Sandboxes.End(latest.ID)
	return c.core.Cleaner.Remove(ctx, task, discard, deleteRecord)
}

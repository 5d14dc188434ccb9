package chat

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/config"
	"hecate/backend/platform/fault"
)

// NewMessage is a message from the user. Settings sent with it are saved to the chat.
type NewMessage struct {
	Content       string           `json:"content,omitempty"`
	Key           string           `json:"client_request_id,omitempty" maxLength:"256" doc:"A message with a key is committed once, however often it is sent."`
	AttachmentIDs []string         `json:"attachment_ids,omitempty"`
	ExecutionMode string           `json:"execution_mode,omitempty" enum:"hecate_task,external_agent"`
	ToolsEnabled  *bool            `json:"tools_enabled,omitempty"`
	Provider      *string          `json:"provider,omitempty"`
	Model         *string          `json:"model,omitempty"`
	Effort        *string          `json:"reasoning_effort,omitempty"`
	SystemPrompt  *string          `json:"system_prompt,omitempty"`
	Workspace     string           `json:"workspace,omitempty"`
	MCPServers    *[]run.MCPServer `json:"mcp_servers,omitempty"`
	Steer         bool             `json:"steer,omitempty" doc:"If a turn is in progress, give the text to the agent at its next step, instead of answering 409."`
	Replaces      string           `json:"replaces_message_id,omitempty" doc:"An earlier message of the user's. The chat goes back to before it, and on with this one."`
	RewindFiles   bool             `json:"rewind_files,omitempty" doc:"With replaces_message_id, also put back the files that the agent has changed since."`
	OnConflict    string           `json:"on_conflict,omitempty" enum:"refuse,skip,overwrite" doc:"As in a rewind."`
	Leave         []string         `json:"leave,omitempty" doc:"As in a rewind."`
}

// MessageRequest identifies the message that a send committed.
type MessageRequest struct {
	Replay    bool   `json:"replay" doc:"An earlier send with this key had committed it."`
	MessageID string `json:"committed_message_id"`
	RunID     string `json:"-"`
}

func (m NewMessage) receipt() store.Receipt {
	receipt := store.Receipt{MessageID: run.NewID("msg")}
	if m.Key != "" {
		m.Steer = false               // resending a queued message as a steer is still the same message
		payload, _ := json.Marshal(m) // cannot fail
		receipt.Key = workspace.Digest([]byte(m.Key))
		receipt.Fingerprint = workspace.Digest(payload)
	}
	return receipt
}

func (m NewMessage) check(chat run.Chat) error {
	switch {
	case strings.TrimSpace(m.Content) == "" && len(m.AttachmentIDs) == 0:
		return fault.New(fault.Invalid, "The message is empty.").Try("Write something, or attach a file.")
	case m.ExecutionMode != "" && (m.ExecutionMode == externalTurn) != chat.External():
		return fault.New(fault.Invalid, "A chat with %s cannot take execution_mode %s.", chat.AgentID, m.ExecutionMode).
			Try("Leave execution_mode out.")
	case m.Replaces == "" && m.RewindFiles:
		return fault.New(fault.Invalid, "rewind_files needs a message to go back to.").
			Try("Give replaces_message_id too.")
	}
	return nil
}

// Send commits a message and returns. The engine runs the turn, which outlives ctx.
func (c *Chats) Send(ctx context.Context, id string, m NewMessage, cause engine.Cause) (MessageRequest, error) {
	for {
		sent, err := c.send(ctx, id, m, cause)
		if !errors.Is(err, run.ErrTurnEnding) {
			return sent, err
		}
		// The turn ended before the message could steer it, so the message starts the next turn.
		if err := c.Await(ctx, sent.RunID); err != nil {
			return sent, err
		}
	}
}

func (c *Chats) send(ctx context.Context, id string, m NewMessage, cause engine.Cause) (MessageRequest, error) {
	chat, unlock, err := c.lock(ctx, id)
	if err != nil {
		return MessageRequest{}, err
	}
	defer unlock()
	receipt := m.receipt()
	if m.Key != "" {
		earlier, err := c.store.Receipt(ctx, id, receipt.Key)
		switch {
		case err != nil:
			return MessageRequest{}, err
		case earlier != nil && earlier.Fingerprint != receipt.Fingerprint:
			return MessageRequest{}, fault.New(fault.RequestConflict,
				"Another message was sent with this client_request_id.").
				Try("Give each message a key of its own.")
		case earlier != nil:
			return MessageRequest{Replay: true, MessageID: earlier.MessageID, RunID: earlier.RunID}, nil
		}
	}
	if err := m.check(chat.Chat); err != nil {
		return MessageRequest{}, err
	}
	if chat.Latest.Status.Live() {
		receipt.RunID = chat.Latest.ID
		err = c.steer(chat, m, receipt)
	} else {
		receipt.RunID, err = c.startTurn(ctx, chat, m, receipt, cause)
	}
	return MessageRequest{MessageID: receipt.MessageID, RunID: receipt.RunID}, err
}

// maxUnread bounds the messages that wait for a turn's next step.
const maxUnread = 20

// steer hands a message to the turn in progress.
func (c *Chats) steer(chat store.Chat, m NewMessage, receipt store.Receipt) error {
	switch {
	case !m.Steer || m.Replaces != "":
		return store.ErrChatBusy
	case len(m.AttachmentIDs) > 0 || chat.External():
		return fault.New(fault.Busy, "Only text can steer a turn in progress, and only one of Hecate's own.").
			Try("Send the message when the turn has ended.")
	}
	if len(chat.Latest.Unread) >= maxUnread {
		return fault.New(fault.ChatLimit, "%d messages are waiting for the agent already.", maxUnread).
			Try("Answer its approval if it has one, or stop it.")
	}
	if err := config.CheckPromptLength("message", m.Content); err != nil {
		return err
	}
	return c.store.Steer(chat.ID, &run.Steered{MessageID: receipt.MessageID, Text: m.Content}, receipt)
}

func noMessage(id string) error {
	return fault.New(fault.NotFound, "This chat has no message %.80q.", id).
		Try("Read the chat again: an edit or a rewind may have left the message behind.")
}

// Retract withdraws a steering message that the agent has not received yet.
func (c *Chats) Retract(ctx context.Context, id, messageID string) error {
	chat, unlock, err := c.lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	waiting := false
	err = c.view(ctx, chat, func(v *run.View) {
		waiting = slices.ContainsFunc(v.Steers, func(s run.Steer) bool { return s.MessageID == messageID })
	})
	if err != nil {
		return err
	}
	if !waiting {
		return fault.New(fault.NotFound, "No message %.80q is waiting for the agent.", messageID).
			Try("If the agent has it already, edit it or send a correction.")
	}
	_, err = c.store.Append(chat.Latest.ID, store.Flushed, &run.Retracted{MessageID: messageID})
	return err
}

// Await blocks until a run has ended. Cancelling ctx does not stop the run.
func (c *Chats) Await(ctx context.Context, runID string) error {
	watcher := c.store.Watch()
	for {
		_, commit := watcher.Next()
		if r, err := c.store.Run(ctx, runID); err != nil || r.Status.Ended() {
			return err
		}
		var changed []store.Topic
		for !slices.Contains(changed, store.TopicChats) {
			select {
			case <-commit:
				changed, commit = watcher.Next()
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

package chat

import (
	"context"

	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
)

// ContinueWith hands a chat to another agent or model, which goes on from its latest run.
func (c *Chats) ContinueWith(
	ctx context.Context,
	from run.Run,
	to engine.Handover,
	cause engine.Cause,
) (run.Run, error) {
	chat, unlock, err := c.lock(ctx, from.Source.ChatID)
	if err != nil {
		return run.Run{}, err
	}
	defer unlock()
	before, err := c.store.Task(ctx, chat.Latest.TaskID)
	if err != nil {
		return run.Run{}, err
	}
	if err := c.core.Engine.CheckHandover(before, from, to); err != nil {
		return run.Run{}, err
	}
	after := chat.Chat
	after.AgentID, after.ConfigOptions, after.Archived = to.AgentID, nil, false
	settings := SessionSettings{Provider: &to.Provider, Model: &to.Model, Effort: &to.Effort, Budget: to.Budget}
	if chat.External() || after.External() { // an external agent always has tools
		settings.ToolsEnabled = new(true)
	}
	if chat.Chat, err = c.withSettings(ctx, chat, after, settings); err != nil {
		return run.Run{}, err
	}
	turn := newTurn{Chat: chat, Prompt: &run.Prompted{Text: to.Prompt}}
	turn.Tools, turn.Notice = c.decideTools(ctx, chat.Chat, NewMessage{})
	task, err := c.taskForTurn(ctx, turn)
	if err != nil {
		return run.Run{}, err
	}
	chat.ApplySettings(&task.Spec, &task.FixedFields)
	request := engine.Request{Task: task, From: &chat.Latest, Cause: cause}
	if turn.Notice != "" {
		request.Facts = []run.Fact{&run.Noticed{Text: turn.Notice}}
	}
	request.Save = func(origin run.Origin, facts []run.Fact) (run.Run, error) {
		return c.store.StartTurn(store.Turn{Chat: chat.Chat, Task: task, Origin: origin, Facts: facts})
	}
	return c.core.Engine.AdmitHandover(ctx, before, to, request)
}

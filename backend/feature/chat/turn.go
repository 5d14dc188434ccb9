package chat

import (
	"context"

	"hecate/backend/core/agent"
	"hecate/backend/core/attachment"
	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/platform/config"
	"hecate/backend/platform/fault"
)

// newTurn is a user's message that is about to start a run.
type newTurn struct {
	Chat    store.Chat // with the settings that came with the message
	Tools   bool
	Prompt  *run.Prompted
	Notice  string
	Receipt store.Receipt
}

func (c *Chats) startTurn(
	ctx context.Context,
	chat store.Chat,
	m NewMessage,
	receipt store.Receipt,
	cause engine.Cause,
) (runID string, err error) {
	chat.Chat, err = c.withSettings(ctx, chat, chat.Chat, SessionSettings{
		Provider:     m.Provider,
		Model:        m.Model,
		Effort:       m.Effort,
		ToolsEnabled: m.ToolsEnabled,
		SystemPrompt: m.SystemPrompt,
		Workspace:    m.Workspace,
		MCPServers:   m.MCPServers,
	})
	if err != nil {
		return "", err
	}
	chat.Archived = false
	turn := newTurn{Chat: chat, Receipt: receipt, Prompt: &run.Prompted{MessageID: receipt.MessageID, Text: m.Content}}
	turn.Tools, turn.Notice = c.decideTools(ctx, chat.Chat, m)
	files, release, err := c.attachments.Admit(ctx, attachment.Message{
		ChatID:   chat.ID,
		IDs:      m.AttachmentIDs,
		Provider: chat.Provider,
		Model:    chat.Model,
		External: chat.External(),
		Again:    m.Replaces != "",
	})
	defer release()
	if err != nil {
		return "", err
	}
	turn.Prompt.Attachments = files
	if m.Replaces != "" {
		return c.replaceMessage(ctx, turn, m, cause)
	}
	started, err := c.admit(ctx, turn, cause)
	return started.ID, err
}

// decideTools reports whether a turn gets tools, with a notice if they were wanted and cannot be given. A
// model with unknown capabilities gets them.
func (c *Chats) decideTools(ctx context.Context, chat run.Chat, m NewMessage) (on bool, notice string) {
	switch {
	case chat.External():
		return true, ""
	case !chat.ToolsEnabled && m.ToolsEnabled != nil && *m.ToolsEnabled:
		return false, "This chat's work policy, " + chat.Preset.Name + ", turns tools off."
	case !chat.ToolsEnabled:
		return false, ""
	}
	// If the model cannot be resolved, the turn reports that itself.
	if facts, err := c.gateway.Facts(ctx, chat.Provider, chat.Model); err == nil && facts.Capabilities.Tools == "none" {
		return false, agent.NoToolsNotice(facts.Model)
	}
	return true, ""
}

// taskForTurn returns the task that will run the turn: the chat's latest, or a new one if tools were turned on or off.
func (c *Chats) taskForTurn(ctx context.Context, t newTurn) (run.Task, error) {
	if err := config.CheckPromptLength("message", t.Prompt.Text); err != nil {
		return run.Task{}, err
	}
	task, err := c.taskFromSettings(t.Chat.Chat, false)
	if err != nil {
		return task, err
	}
	if !t.Tools && !t.Chat.External() {
		task.ToolsEnabled = new(false)
	} else if task.InPlace() && task.Folder() == "" {
		return task, fault.New(fault.WorkspaceRequired, "Tools need a folder to work in, and this chat has none.").
			Try("Choose a folder, or turn tools off.")
	}
	task.OriginKind, task.OriginID, task.FirstTaskID = run.OriginChat, t.Chat.ID, task.ID
	if t.Chat.Latest.ID != "" {
		last, err := c.store.Task(ctx, t.Chat.Latest.TaskID)
		if err != nil {
			return task, err
		}
		task.FirstTaskID, task.LatestRunID = last.FirstTaskID, last.LatestRunID
		if last.TextOnly() == task.TextOnly() {
			task.ID, task.CreatedAt = last.ID, last.CreatedAt
		}
	}
	return task, c.core.Engine.CheckStart(ctx, task, task.Choice())
}

// admit starts the run that answers a message. It continues the chat's latest run, with the same
// conversation, workspace and sandbox.
func (c *Chats) admit(ctx context.Context, t newTurn, cause engine.Cause) (run.Run, error) {
	task, err := c.taskForTurn(ctx, t)
	if err != nil {
		return run.Run{}, err
	}
	chat := t.Chat.Chat
	if chat.Title == "" {
		chat.Title = run.Spec{Prompt: t.Prompt.Text}.DerivedTitle()
	}
	if chat.Title == "" && len(t.Prompt.Attachments) > 0 {
		chat.Title = run.Spec{Prompt: t.Prompt.Attachments[0].Filename}.DerivedTitle()
	}
	chat.ApplySettings(&task.Spec, &task.FixedFields)
	request := engine.Request{Task: task, Cause: cause, TaskModel: true, Reason: "continue", Prompt: t.Prompt}
	if t.Chat.Latest.ID != "" {
		request.From = &t.Chat.Latest
	}
	if t.Notice != "" {
		request.Facts = []run.Fact{&run.Noticed{Text: t.Notice}}
	}
	request.Save = func(origin run.Origin, facts []run.Fact) (run.Run, error) {
		return c.store.StartTurn(store.Turn{Chat: chat, Task: task, Origin: origin, Receipt: t.Receipt, Facts: facts})
	}
	return c.core.Engine.Admit(ctx, request)
}

// taskFromSettings builds a task from a chat's settings. A work policy's model applies only to a new chat.
func (c *Chats) taskFromSettings(chat run.Chat, isNew bool) (run.Task, error) {
	spec := run.Spec{
		Profile:          run.ChatProfile,
		SystemPrompt:     chat.SystemPrompt,
		WorkingDirectory: chat.Folder,
		WorkspaceMode:    chat.WorkspaceMode,
		Provider:         chat.Provider,
		Model:            chat.Model,
		Effort:           chat.Effort,
		Budget:           chat.Budget,
		ApprovalMode:     chat.ApprovalMode,
		MCPServers:       chat.MCPServers,
		MaxModelCalls:    c.config.Settings().MaxModelCalls,
		MaxCorrections:   run.ClientCorrections,
		InstallPackages:  chat.InstallPackages,
		CheckCommand:     chat.CheckCommand,
		CheckRounds:      chat.CheckRounds,
	}
	if chat.External() {
		spec.Kind = run.ExternalAgent
		spec.AgentID = chat.AgentID
		spec.AgentOptions = chat.ConfigOptions
		spec.MaxModelCalls = 0
		spec.MaxCorrections = 0
	}
	if chat.Preset == nil {
		return c.core.Engine.NewTask(spec, nil)
	}
	preset := *chat.Preset
	preset.Surface = "any"
	if !isNew {
		preset.ProviderHint, preset.ModelHint, preset.Effort = "", "", ""
	}
	return c.core.Engine.NewTask(spec, &preset)
}

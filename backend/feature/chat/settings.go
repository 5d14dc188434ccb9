package chat

import (
	"cmp"
	"context"
	"reflect"

	"hecate/backend/core/folder"
	"hecate/backend/core/permission"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/platform/fault"
)

// SessionSettings are what may change between turns. A field that is absent stays as it is.
type SessionSettings struct {
	Provider        *string          `json:"provider,omitempty"`
	Model           *string          `json:"model,omitempty"`
	Effort          *string          `json:"reasoning_effort,omitempty" doc:"As in a task. Empty takes the chat's own level away."`
	ToolsEnabled    *bool            `json:"tools_enabled,omitempty"`
	SystemPrompt    *string          `json:"system_prompt,omitempty"`
	Workspace       string           `json:"workspace,omitempty" doc:"The user's folder. It is fixed once tools have been used."`
	WorkspaceMode   string           `json:"workspace_mode,omitempty" doc:"in_place (the default), or persistent or ephemeral for a copy. It is fixed once tools have been used."`
	ApprovalMode    policy.Mode      `json:"approval_mode,omitempty" doc:"ask (the default), plan or auto."`
	InstallPackages *bool            `json:"install_packages,omitempty" doc:"Commands may reach the package registries and your mirrors."`
	Budget          *int64           `json:"budget_micros_usd,omitempty" doc:"The ceiling of the whole chat; 0 means none."`
	CheckCommand    *string          `json:"check_command,omitempty" doc:"Runs in the sandbox after each answer that had tools. Empty means none."`
	CheckRounds     *int             `json:"check_rounds,omitempty" doc:"How many times it may fail in one turn; 0 means 3."`
	RTK             *bool            `json:"rtk_enabled,omitempty"`
	MCPServers      *[]run.MCPServer `json:"mcp_servers,omitempty"`
}

func setIfPresent[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

// withSettings applies s to chat, and validates the result.
func (c *Chats) withSettings(
	ctx context.Context,
	before store.Chat,
	chat run.Chat,
	s SessionSettings,
) (run.Chat, error) {
	setIfPresent(&chat.Provider, s.Provider)
	setIfPresent(&chat.Model, s.Model)
	setIfPresent(&chat.Effort, s.Effort)
	setIfPresent(&chat.SystemPrompt, s.SystemPrompt)
	setIfPresent(&chat.Budget, s.Budget)
	setIfPresent(&chat.CheckCommand, s.CheckCommand)
	setIfPresent(&chat.CheckRounds, s.CheckRounds)
	setIfPresent(&chat.RTK, s.RTK)
	setIfPresent(&chat.InstallPackages, s.InstallPackages)
	setIfPresent(&chat.MCPServers, s.MCPServers)
	setIfPresent(&chat.ToolsEnabled, s.ToolsEnabled)
	chat.ToolsEnabled = chat.ToolsEnabled && (chat.Preset == nil || chat.Preset.ToolsEnabled)
	chat.WorkspaceMode = cmp.Or(s.WorkspaceMode, chat.WorkspaceMode)
	chat.ApprovalMode = cmp.Or(s.ApprovalMode, chat.ApprovalMode)
	// A client may send back the path of the chat's copy, which is not a new folder.
	if s.Workspace != "" && s.Workspace != before.Latest.WorkspacePath {
		chat.Folder = s.Workspace
	}
	if chat.External() && before.ID != "" && chat.Folder != before.Folder {
		return chat, fault.New(fault.Conflict, "An external agent's session stays in its folder.").
			Try("Start a new chat.")
	}
	chat, err := c.checkSettings(ctx, before.Chat, chat)
	if err != nil {
		return chat, err
	}
	moved := chat.Folder != before.Folder || chat.WorkspaceMode != before.WorkspaceMode
	if moved && before.Latest.WorkspacePath != "" {
		return chat, fault.New(fault.Conflict,
			"This chat has used tools, so its folder and workspace mode cannot change.").
			Try("Start a new chat.")
	}
	return chat, nil
}

// checkSettings validates the settings that differ from before, and returns them normalised for storage.
func (c *Chats) checkSettings(ctx context.Context, before, chat run.Chat) (run.Chat, error) {
	if chat.Preset != nil && chat.Preset.Surface != "any" && chat.Preset.Surface != "hecate_chat" {
		return chat, fault.Invalidf(
			"The work policy %q is for %s, not for chats.",
			chat.Preset.Name,
			chat.Preset.Surface,
		)
	}
	task, err := c.taskFromSettings(chat, before.ID == "")
	if err != nil {
		return chat, err
	}
	if chat.CheckCommand != "" && !task.Checkable() {
		return chat, fault.Invalidf(
			"The chat's work policy does not allow commands, so it cannot have a check_command.",
		)
	}
	limited := chat.Budget != before.Budget || chat.ApprovalMode != before.ApprovalMode ||
		chat.Provider != before.Provider || chat.Model != before.Model
	if chat.External() && limited {
		if err := c.core.Adapters.CheckStart(ctx, task, task.Choice()); err != nil {
			return chat, err
		}
	}
	chat.Provider = task.Provider
	chat.Model = task.Model
	chat.Effort = task.Effort
	chat.Title = run.Spec{Title: chat.Title}.DerivedTitle()
	if chat.Provider != "" && (chat.Provider != before.Provider || chat.Model != before.Model) {
		if err := c.gateway.Check(chat.Provider, chat.Model); err != nil {
			return chat, err
		}
	}
	if chat.Folder != "" && (chat.Folder != before.Folder || chat.WorkspaceMode != before.WorkspaceMode) {
		if err := folder.LocateSpec(c.config, &task.Spec); err != nil {
			return chat, err
		}
		chat.Folder = task.Folder()
	}
	if len(chat.MCPServers) > 0 && !reflect.DeepEqual(chat.MCPServers, before.MCPServers) {
		if chat.MCPServers, err = c.core.MCP.Seal(chat.MCPServers); err != nil {
			return chat, err
		}
	}
	if chat.RTK && !before.RTK {
		return chat, permission.CheckRTK(ctx)
	}
	return chat, nil
}

// Configure changes the settings of a chat. Most need it to be idle.
func (c *Chats) Configure(ctx context.Context, id string, s SessionSettings) error {
	before, unlock, err := c.lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	after, err := c.withSettings(ctx, before, before.Chat, s)
	if err != nil {
		return err
	}
	// These may change during a turn: its run keeps the model and tools that it started with, and follows
	// a change of mode.
	allowedWhileLive := s == SessionSettings{Provider: s.Provider, Model: s.Model, Effort: s.Effort,
		ToolsEnabled: s.ToolsEnabled, ApprovalMode: s.ApprovalMode, InstallPackages: s.InstallPackages}
	mode := after.ApprovalMode
	err = c.store.EditChat(id, func(chat *run.Chat, latest run.Run) error {
		if latest.ID != before.Latest.ID || (latest.Status.Live() && !allowedWhileLive) {
			return store.ErrChatBusy
		}
		after.ProjectID = chat.ProjectID // deleting a project clears this without the chat's lock
		if latest.ID != "" {
			after.ApprovalMode = chat.ApprovalMode // the engine changes it below
		}
		*chat = after
		return nil
	})
	if before.InstallPackages && !after.InstallPackages {
		c.core.Permissions.Enforce()
	}
	if err == nil && s.ApprovalMode != "" && mode != after.ApprovalMode {
		_, err = c.core.Engine.SetMode(ctx, before.Latest.TaskID, mode)
	}
	return err
}

// SessionLabels organise a chat in the list. A field that is absent stays as it is.
type SessionLabels struct {
	Title     *string `json:"title,omitempty"`
	Archived  *bool   `json:"archived,omitempty" doc:"Archiving closes the sandbox. A message brings the chat back."`
	ProjectID *string `json:"project_id,omitempty" maxLength:"256"`
}

// SetLabels renames, archives or moves a chat.
func (c *Chats) SetLabels(ctx context.Context, id string, l SessionLabels) error {
	before, unlock, err := c.lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	after := before.Chat
	setIfPresent(&after.Title, l.Title)
	if after, err = c.checkSettings(ctx, before.Chat, after); err != nil {
		return err
	}
	if l.Title != nil && after.Title == "" {
		return fault.New(fault.Invalid, "The title is empty.").Try("Give the chat a name.")
	}
	archive := l.Archived != nil && *l.Archived
	err = c.store.EditChat(id, func(chat *run.Chat, latest run.Run) error {
		if archive && latest.Status.Live() {
			return store.ErrChatBusy
		}
		chat.Title = after.Title
		setIfPresent(&chat.Archived, l.Archived)
		setIfPresent(&chat.ProjectID, l.ProjectID)
		return nil
	})
	if err != nil || !archive {
		return err
	}
	c.endProcesses(before)
	if before.Latest.ID == "" {
		return nil
	}
	return c.core.Engine.EndQuotaWait(before.Latest.ID, "You archived the chat, so Hecate stopped waiting.")
}

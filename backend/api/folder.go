package api

import (
	"context"
	"net/http"

	"hecate/backend/core/folder"
	"hecate/backend/files/workspace"
)

// FolderRef names one of the user's folders.
type FolderRef struct {
	Folder string `query:"folder" required:"true"`
}

type folderEdit struct {
	FolderRef
	Body folder.FolderChoices
}

// VariableRef names one of a folder's variables.
type VariableRef struct {
	FolderRef
	Name string `path:"name"`
}

type variableEdit struct {
	VariableRef
	Body folder.VariableValue
}

type folderPreviewQuery struct {
	FolderRef
	Branch string `query:"base_branch" doc:"As in a task."`
}

func (a *API) folderRoutes() {
	operation(a, op{
		route:   "GET /commands",
		id:      "listCommands",
		object:  "commands",
		summary: "List the saved commands and skills that a prompt in a folder can begin with",
	}, func(_ context.Context, in *FolderRef) ([]workspace.Command, error) {
		return a.Chats.Commands(in.Folder)
	})
	operation(a, op{
		route:   "GET /folder-settings",
		id:      "listFolderSettings",
		object:  "folder_settings_list",
		summary: "List the folders that have settings",
	}, func(_ context.Context, _ *noInput) ([]folder.FolderSettings, error) {
		return a.Folders.List(), nil
	})
	operation(a, op{
		route:   "GET /folders/settings",
		id:      "getFolderSettings",
		object:  "folder_settings",
		summary: "Read a folder's variables, and how its copies are made",
	}, func(_ context.Context, in *FolderRef) (folder.FolderSettings, error) {
		return a.Folders.Get(in.Folder)
	})
	operation(a, op{
		route:   "PUT /folders/settings",
		id:      "saveFolderSettings",
		object:  "folder_settings",
		summary: "Choose the paths to copy, and approve a set-up command",
	}, func(_ context.Context, in *folderEdit) (folder.FolderSettings, error) {
		return a.Folders.Save(in.Folder, in.Body)
	})
	command(a, op{
		route:   "DELETE /folders/settings",
		id:      "forgetFolderSettings",
		status:  http.StatusNoContent,
		summary: "Forget a folder's settings",
	}, func(_ context.Context, in *FolderRef) error {
		return a.Folders.Forget(in.Folder)
	})
	operation(a, op{
		route:   "PUT /folders/variables/{name}",
		id:      "setFolderVariable",
		object:  "folder_settings",
		summary: "Set a variable for the commands in a folder",
	}, func(_ context.Context, in *variableEdit) (folder.FolderSettings, error) {
		return a.Folders.SetVariable(in.Folder, in.Name, in.Body)
	})
	command(a, op{
		route:   "DELETE /folders/variables/{name}",
		id:      "deleteFolderVariable",
		status:  http.StatusNoContent,
		summary: "Remove a folder's variable",
	}, func(_ context.Context, in *VariableRef) error {
		return a.Folders.DeleteVariable(in.Folder, in.Name)
	})
	operation(a, op{
		route:   "GET /folders/preview",
		id:      "previewFolder",
		object:  "folder_preview",
		summary: "Say what an isolated copy would start from and leave out",
	}, func(ctx context.Context, in *folderPreviewQuery) (folder.FolderPreview, error) {
		return a.Folders.Preview(ctx, in.Folder, in.Branch)
	})
	operation(a, op{
		route:   "GET /folders/checks",
		id:      "suggestChecks",
		object:  "check_commands",
		summary: "List the check commands that a folder's files suggest, the likeliest first",
	}, func(_ context.Context, in *FolderRef) ([]string, error) {
		return a.Folders.SuggestChecks(in.Folder)
	})
}

package api

import (
	"context"
	"net/http"

	"hecate/backend/core/run"
	"hecate/backend/external/mcp"
)

// SignInPage is where the user signs in to an MCP server.
type SignInPage struct {
	URL string `json:"authorization_url" doc:"Open it in a browser on the computer that Hecate runs on."`
}

type repositoryFilesQuery struct {
	Folder string `query:"folder" required:"true"`
}

func (a *API) mcpRoutes() {
	operation(a, op{
		route:   "POST /mcp/probe",
		id:      "probeMCPServer",
		object:  "mcp_probe",
		summary: "Connect to an MCP server once, and list its tools and their cost",
	}, func(ctx context.Context, in *struct{ Body Partial[run.MCPServer] }) (mcp.ServerProbe, error) {
		var entry run.MCPServer
		if err := in.Body.applyTo(&entry); err != nil {
			return mcp.ServerProbe{}, err
		}
		return a.MCP.Probe(ctx, entry)
	})
	operation(a, op{
		route:   "GET /system/mcp/cache",
		id:      "getMCPCache",
		object:  "mcp_cache_stats",
		summary: "Count the connections to MCP servers",
	}, func(context.Context, *noInput) (mcp.CacheStats, error) {
		return a.MCP.Stats(), nil
	})

	operation(a, op{
		route:   "GET /mcp/servers",
		id:      "listMCPServers",
		object:  "mcp_servers",
		summary: "List the saved MCP servers",
	}, func(context.Context, *noInput) ([]mcp.SavedServer, error) {
		return a.MCP.List(), nil
	})
	operation(a, op{
		route:   "POST /mcp/servers",
		id:      "addMCPServer",
		object:  "mcp_server",
		status:  http.StatusCreated,
		summary: "Save an MCP server, without starting it",
	}, func(ctx context.Context, in *struct{ Body mcp.ServerSettings }) (mcp.SavedServer, error) {
		return a.MCP.Save(ctx, "", mcp.ServerEdit{ServerSettings: in.Body})
	})
	operation(a, op{
		route:   "PUT /mcp/servers/{id}",
		id:      "editMCPServer",
		object:  "mcp_server",
		summary: "Replace a saved server's settings; a redacted value is kept",
	}, func(ctx context.Context, in *withID[mcp.ServerEdit]) (mcp.SavedServer, error) {
		return a.MCP.Save(ctx, in.ID, in.Body)
	})
	command(a, op{
		route:   "DELETE /mcp/servers/{id}",
		id:      "removeMCPServer",
		status:  http.StatusNoContent,
		summary: "Remove a saved server with its secrets",
	}, func(ctx context.Context, in *byID) error {
		return a.MCP.Remove(ctx, in.ID)
	})
	operation(a, op{
		route:   "POST /mcp/servers/{id}/test",
		id:      "testMCPServer",
		object:  "mcp_server",
		summary: "Start a saved server afresh, and renew its status",
	}, func(ctx context.Context, in *byID) (mcp.SavedServer, error) {
		return a.MCP.Test(ctx, in.ID)
	})
	operation(a, op{
		route:   "POST /mcp/servers/{id}/sign-in",
		id:      "signInToMCPServer",
		object:  "mcp_sign_in",
		summary: "Begin an OAuth sign-in",
	}, func(ctx context.Context, in *byID) (SignInPage, error) {
		page, err := a.MCP.SignIn(ctx, in.ID)
		return SignInPage{page}, err
	})
	command(a, op{
		route:   "DELETE /mcp/servers/{id}/sign-in",
		id:      "signOutOfMCPServer",
		status:  http.StatusNoContent,
		summary: "Forget a server's tokens",
	}, func(ctx context.Context, in *byID) error {
		return a.MCP.SignOut(ctx, in.ID)
	})

	operation(a, op{
		route:   "GET /mcp/import/clients",
		id:      "listMCPClients",
		object:  "mcp_clients",
		summary: "List other clients' configurations on this computer",
	}, func(context.Context, *noInput) ([]mcp.ClientFile, error) {
		return a.MCP.Clients(), nil
	})
	operation(a, op{
		route:   "POST /mcp/import/preview",
		id:      "previewMCPImport",
		object:  "mcp_import_preview",
		summary: "List the servers in another client's configuration",
	}, func(_ context.Context, in *struct{ Body mcp.ServerImport }) ([]mcp.FoundServer, error) {
		return a.MCP.Preview(in.Body)
	})
	operation(a, op{
		route:   "POST /mcp/import",
		id:      "importMCPServers",
		object:  "mcp_servers",
		status:  http.StatusCreated,
		summary: "Save servers from another client's configuration",
	}, func(ctx context.Context, in *struct{ Body mcp.ServerImport }) ([]mcp.SavedServer, error) {
		return a.MCP.Import(ctx, in.Body)
	})

	operation(a, op{
		route:   "GET /mcp/repository-files",
		id:      "listMCPRepositoryFiles",
		object:  "mcp_repository_files",
		summary: "Read the servers that a folder's own files name",
	}, func(_ context.Context, in *repositoryFilesQuery) ([]mcp.RepositoryFile, error) {
		return a.MCP.RepositoryFiles(in.Folder)
	})
	listAndRevoke(a, permissionOps{
		path:          "/mcp/consents",
		object:        "mcp_consents",
		listID:        "listMCPConsents",
		listSummary:   "List the repository files whose servers may start",
		revokeID:      "withdrawMCPConsent",
		revokeSummary: "Withdraw a consent",
	}, func(context.Context, *noInput) ([]mcp.ServerConsent, error) {
		return a.MCP.Consents(), nil
	}, func(id string) error {
		return a.MCP.RevokeConsent(id)
	})
	operation(a, op{
		route:   "POST /mcp/consents",
		id:      "giveMCPConsent",
		object:  "mcp_consent",
		status:  http.StatusCreated,
		summary: "Let a file's servers start while it has this content, and say which run outside the sandbox",
	}, func(_ context.Context, in *struct{ Body mcp.ConsentTerms }) (mcp.ServerConsent, error) {
		return a.MCP.Consent(in.Body)
	})
}

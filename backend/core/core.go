// Package core puts together the parts that execute runs, which are the packages below it. They know nothing
// of chats, races, schedules or projects: those start runs through Engine.Admit, and shape them with run.Traits.
package core

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"hecate/backend/core/agent"
	"hecate/backend/core/attachment"
	"hecate/backend/core/changes"
	"hecate/backend/core/engine"
	"hecate/backend/core/folder"
	"hecate/backend/core/journal"
	"hecate/backend/core/permission"
	"hecate/backend/core/run"
	"hecate/backend/core/sandboxes"
	"hecate/backend/core/setting"
	"hecate/backend/core/store"
	"hecate/backend/core/tool"
	"hecate/backend/external/acp"
	"hecate/backend/external/codeintel"
	"hecate/backend/external/mcp"
	"hecate/backend/files/checkpoint"
	"hecate/backend/model/gateway"
	"hecate/backend/platform/config"
	"hecate/backend/platform/secret"
)

// Base is what the core is built on.
type Base struct {
	Version string
	Config  *config.Config
	Store   *store.Store
	Keys    *secret.Store
	Gateway *gateway.Gateway
	Presets *permission.Presets
}

// An Extension is a feature's part in runs: it may add to their prompts and to their tools.
type Extension interface {
	agent.PromptSource
	Tools(ctx context.Context, task run.Task, r run.Run, state *run.State) (tool.Set, error)
}

// Core is the parts, each whole. They are listed in the order of building, and each uses only those above it.
type Core struct {
	Base
	Journal     *journal.Reader
	Checkpoints *checkpoint.Store
	Permissions *permission.Permissions
	Folders     *folder.Folders
	Copies      *folder.Copies
	Sandboxes   *sandboxes.Sandboxes
	Search      *setting.Search
	Browser     *setting.Browser
	MCP         *mcp.Servers
	CodeServers *codeintel.Servers
	Attachments *attachment.Service
	Adapters    *acp.Adapters
	Engine      *engine.Engine
	Changes     *changes.Changes
	Committer   *changes.Committer
	Cleaner     *changes.Cleaner
}

// New starts no run and no process. Engine.Recover takes up what an earlier owner left.
func New(ctx context.Context, base Base, extension Extension) (c *Core, err error) {
	db, cfg := base.Store, base.Config
	c = &Core{Base: base, Journal: journal.NewReader(db), CodeServers: new(codeintel.Servers)}
	c.Checkpoints = &checkpoint.Store{Dir: filepath.Join(cfg.DataDir, "checkpoints"), Limits: checkpoint.DefaultLimits,
		Hidden: cfg.Private(), Unignored: checkpoint.Unignored}
	if c.Permissions, err = permission.New(ctx, db, cfg); err != nil {
		return nil, err
	}
	if c.Folders, err = folder.New(ctx, db, cfg, base.Keys); err != nil {
		return nil, err
	}
	c.Copies = folder.NewCopies(db, cfg)
	c.Sandboxes = sandboxes.New(db, cfg, c.Permissions, c.Folders, c.Journal, c.Checkpoints)
	if c.Search, err = setting.LoadSearch(ctx, db, cfg, base.Keys); err != nil {
		return nil, err
	}
	if c.Browser, err = setting.LoadBrowser(ctx, db, cfg, c.Sandboxes); err != nil {
		return nil, err
	}
	if c.MCP, err = mcp.New(ctx, db, cfg, base.Keys, c.Sandboxes, base.Version); err != nil {
		return nil, err
	}
	if c.Attachments, err = attachment.New(ctx, db, base.Gateway); err != nil {
		return nil, errors.Join(err, c.MCP.Close())
	}
	own := c.newAgent(extension)
	if c.Adapters, err = acp.New(ctx, own, c.Attachments, c.MCP, c.Permissions); err != nil {
		return nil, errors.Join(err, c.MCP.Close())
	}
	c.Engine = engine.New(engine.Parts{
		Store:       db,
		Config:      cfg,
		Journal:     c.Journal,
		Presets:     base.Presets,
		Permissions: c.Permissions,
		Folders:     c.Folders,
		Copies:      c.Copies,
		Sandboxes:   c.Sandboxes,
		Browser:     c.Browser,
		MCP:         c.MCP,
		Agent:       own,
		Adapters:    c.Adapters,
	})
	c.Changes = changes.New(ctx, db, cfg, c.Journal, c.Checkpoints, c.Sandboxes, c.Engine)
	c.Committer = changes.NewCommitter(c.Changes, c.Folders, c.Copies)
	c.Cleaner = changes.NewCleaner(c.Changes, c.Copies, c.Permissions, c.Adapters)
	return c, nil
}

// newAgent gives our own loop its tools: those of every run, and the providers of those that depend on the run.
func (c *Core) newAgent(extension Extension) *agent.Agent {
	web := []tool.Tool{tool.HTTPRequest(c.Config.Tools.HTTP, c.Config.IsOwnAddress), c.Search.Tool()}
	return &agent.Agent{
		Store:       c.Store,
		Gateway:     c.Gateway,
		Config:      c.Config,
		Journal:     c.Journal,
		Folders:     c.Folders,
		Copies:      c.Copies,
		Checkpoints: c.Checkpoints,
		Sandboxes:   c.Sandboxes,
		Prompts:     extension,
		Tools:       slices.Concat(tool.Builtin(), tool.Terminals(), tool.Code(c.Config.Env, c.CodeServers), web),
		ToolProviders: []tool.Provider{
			c.Permissions.Tools,
			c.Browser.Tools,
			c.MCP.Tools,
			c.releaseCodeServers,
			c.Attachments.Tools,
			extension.Tools,
		},
	}
}

// Quit stops this process's runs, and closes the parts.
func (c *Core) Quit() error { return errors.Join(c.Engine.Quit(), c.close()) }

// HandOver leaves this process's runs for the next owner to recover, and closes the parts.
func (c *Core) HandOver() error { return errors.Join(c.Engine.HandOver(), c.close()) }

// close comes after the engine's, since the runs that an exit ends still use the parts.
func (c *Core) close() error {
	c.CodeServers.Close()
	c.Copies.Close()
	c.Checkpoints.Close()
	return errors.Join(c.Sandboxes.Close(), c.Adapters.Close(), c.Attachments.Close(), c.MCP.Close())
}

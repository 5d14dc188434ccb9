package host

import (
	"hecate/backend/api"
	"hecate/backend/core"
	"hecate/backend/core/permission"
	"hecate/backend/core/store"
	"hecate/backend/feature/chat"
	"hecate/backend/feature/desktop"
	"hecate/backend/feature/handover"
	"hecate/backend/feature/project"
	"hecate/backend/feature/race"
	"hecate/backend/feature/sample"
	"hecate/backend/feature/schedule"
	"hecate/backend/feature/trace"
	"hecate/backend/files/workspace"
	"hecate/backend/model/gateway"
	"hecate/backend/model/llm"
	"hecate/backend/platform/config"
	"hecate/backend/platform/secret"
)

// wire builds the runtime from the bottom up. It closes in the opposite order.
func (h *Host) wire(env *config.Env, shutdown func()) (r api.Runtime, err error) {
	r.Shutdown = shutdown
	ctx := h.requests
	base, err := h.openBase(env)
	if err != nil {
		return r, err
	}
	// It closes after the core, so that the runs which an exit ends are exported too.
	if r.Tracer, err = trace.New(ctx, base.Store, env.Telemetry, base.Keys, base.Version); err != nil {
		return r, err
	}
	h.onClose(r.Tracer.Close)
	records := project.NewRecords(base)
	h.onClose(records.Close)
	if r.Core, err = core.New(ctx, base, records); err != nil {
		return r, err
	}
	r.Chats = chat.New(r.Core)
	h.onClose(r.Chats.Close)
	r.Handovers = handover.New(r.Core, r.Chats)
	r.Projects = project.New(records, r.Core, r.Chats)
	r.Scheduler = schedule.New(r.Core, r.Chats)
	r.Races = race.New(r.Core)
	h.onClose(r.Races.Close)
	if h.longLived {
		h.onClose(r.Quit)
	} else {
		h.onClose(r.HandOver)
	}
	r.Desktop, err = desktop.New(ctx, base.Store, base.Config, base.Keys)
	return r, err
}

func (h *Host) openBase(env *config.Env) (base core.Base, err error) {
	ctx := h.requests
	base = core.Base{Version: Version(), Keys: secret.New(env.DataDir)}
	if env.SQLitePath == "" {
		base.Keys = secret.New("")
		// A store in memory has lost its tasks, so their workspaces would never be removed.
		if err := workspace.Remove(env.WorkspaceDir()); err != nil {
			return base, err
		}
	}
	if base.Store, err = store.Open(ctx, env.SQLitePath, env.BackupDir()); err != nil {
		return base, err
	}
	h.onClose(base.Store.Close)
	settings, err := store.Load[config.Settings](ctx, base.Store, "settings")
	if err != nil {
		return base, err
	}
	saved, _ := settings.Get("user")
	base.Config = config.New(env, saved, func(s config.Settings) error { return settings.Put("user", s) })
	builtIn := map[string]llm.Model{sample.Provider: sample.Model{}}
	if base.Gateway, err = gateway.New(ctx, base.Store, base.Config, base.Keys, builtIn); err != nil {
		return base, err
	}
	h.onClose(base.Gateway.Close)
	base.Presets, err = permission.LoadPresets(ctx, base.Store)
	return base, err
}

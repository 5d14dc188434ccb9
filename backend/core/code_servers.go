package core

import (
	"context"

	"hecate/backend/core/run"
	"hecate/backend/core/tool"
	"hecate/backend/platform/fspath"
)

// releaseCodeServers adds no tool. It ends a workspace's language servers with the run, unless the next turn of a
// chat or a subagent's parent may want them. Those, and the servers of a run that waits, end when they are idle.
func (c *Core) releaseCodeServers(ctx context.Context, task run.Task, r run.Run, state *run.State) (tool.Set, error) {
	if task.Traits().KeepsSandbox || task.Delegation != nil {
		return tool.Set{}, nil
	}
	return tool.Set{Close: func() {
		workspace := fspath.Real(state.Workspace)
		if !c.CodeServers.Has(workspace) {
			return
		}
		now, err := c.Store.Run(context.WithoutCancel(ctx), r.ID)
		if err != nil || ctx.Err() != nil || now.Status.Ended() {
			c.CodeServers.End(workspace)
		}
	}}, nil
}

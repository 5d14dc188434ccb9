package engine

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"hecate/backend/core/agent"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/platform/fault"
)

// subagents are those of one run. It implements agent.Subagents.
type subagents struct {
	engine *Engine
	task   run.Task
	run    run.Run
}

// Start admits a call's subagents, all or none, in their parent's workspace.
func (s subagents) Start(ctx context.Context, h agent.SubagentRequest) (ids []string, err error) {
	e, r := s.engine, s.run
	if s.task.Budget > 0 && h.BudgetLeft <= 0 { // for a task, 0 would mean no ceiling at all
		return nil, fault.New(fault.CostCeiling, "Nothing is left of the cost ceiling.").Try("End with what you have.")
	}
	cause := Cause{RequestID: r.RequestID, TraceID: r.TraceID, SpanID: r.ParentSpanID}
	parent := s.task
	if parent.Budget > 0 && parent.Pool == "" { // they share one, and the parent spends nothing while it waits
		parent.Pool, parent.Budget = run.NewID("pool"), h.BudgetLeft
	}
	var children []store.NewSubagent
	for _, spec := range h.Specs {
		task := subagentOf(parent, r, h, spec)
		origin, facts, err := e.prepare(ctx, Request{Task: task, Cause: cause, Workspace: r.WorkspacePath})
		if err != nil {
			return nil, err
		}
		children = append(children, store.NewSubagent{Task: task, Origin: origin, Facts: facts})
	}
	started, err := e.store.StartSubagents(r.ID, children)
	if err != nil {
		return nil, err
	}
	for i, child := range started {
		ids = append(ids, child.ID)
		e.begin(children[i].Task, child)
	}
	return ids, nil
}

func (s subagents) Recover(ctx context.Context, runIDs ...string) error {
	return s.engine.Recover(ctx, runIDs...)
}

// subagentOf starts from the parent's own record and only takes away, so a limit that is added to tasks later binds
// subagents too.
func subagentOf(parent run.Task, r run.Run, h agent.SubagentRequest, spec agent.SubagentSpec) run.Task {
	task := run.Task{
		Spec:        parent.Spec,
		FixedFields: parent.FixedFields,
		CreatedAt:   time.Now().UTC().Truncate(time.Microsecond),
	}
	task.ID, task.Title, task.Prompt = run.NewID("task"), spec.Title, spec.Prompt
	task.SystemPrompt = strings.TrimSpace(task.SystemPrompt + "\n\n" + spec.Instructions)
	task.ReadOnly = task.ReadOnly || !h.Write
	task.MCPServers, task.BrowserAllowed, task.BrowserInteractions, task.BrowserOrigins = nil, false, false, nil
	task.CheckCommand, task.CheckRounds, task.CheckOnce, task.WorkItemID, task.AssignmentID = "", 0, false, "", ""
	task.OriginKind, task.OriginID, task.FirstTaskID = run.OriginSubagent, parent.ID, ""
	task.Provider, task.Model, task.Effort = spec.RequestedProvider, spec.RequestedModel, spec.Effort
	root := run.Delegation{RootTaskID: parent.ID, RootRunID: r.ID, RootTitle: parent.Title}
	if parent.Traits().SharesHistory {
		root.RootChatID = parent.OriginID
	}
	d := *cmp.Or(parent.Delegation, &root)
	d.TaskID, d.RunID, d.CallID, d.Depth = parent.ID, r.ID, h.CallID, d.Depth+1
	d.Uncovered = d.Uncovered || !h.Covered
	d.Agent, d.WithoutTools = spec.Agent, slices.Concat(d.WithoutTools, spec.WithoutTools)
	task.Delegation = &d
	return task
}

// endSubagents ends the work of those that the store stopped together with their parent.
func (e *Engine) endSubagents(runID string) {
	ctx := context.Background()
	parent, err := e.store.Run(ctx, runID)
	if err != nil || (!parent.Stopping && !parent.Status.Ended()) {
		return
	}
	var ending sync.WaitGroup
	for _, id := range parent.Subagents {
		ending.Go(func() {
			if _, err := e.finishStop(id); err != nil && !fault.Is(err, fault.NotFound) {
				slog.Error("a subagent's end could not be saved", "run", id, "error", err)
			}
		})
	}
	ending.Wait()
}

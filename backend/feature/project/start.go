package project

import (
	"context"

	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/feature/chat"
)

// Start executes the assignment's plan. An assignment that failed or was stopped starts from the beginning.
func (p *Projects) Start(ctx context.Context, at Ref, cause engine.Cause) (Assignment, error) {
	p.starting.Lock()
	defer p.starting.Unlock()
	plan, in, err := p.plan(ctx, at)
	if err != nil {
		return Assignment{}, err
	}
	if plan.refusal != nil {
		return Assignment{}, plan.refusal
	}
	ctx = context.WithoutCancel(ctx)
	var work execution
	if in.Driver != driverManual {
		if work, err = p.createExecution(ctx, plan, cause); err != nil {
			return Assignment{}, err
		}
	}
	// Link before starting, so that a crash cannot leave a run that the board does not show.
	var stored Assignment
	var item WorkItem
	linked, err := transact(p.Records, func(tx *projectTx) (Assignment, error) {
		item, _ = WorkItems.table.Get(tx.ProjectView, in.item.ref()) // save reports a missing item
		unchanged := patchOf(Guard{Expected: in.UpdatedAt})
		return Assignments.save(tx, at, false, unchanged, func(before, a *Assignment) error {
			stored = *before
			a.Execution = work.ref
			a.Status = run.Running
			if work.ref == nil {
				return tx.markStarted(a)
			}
			if err := tx.link(a); err != nil {
				return err
			}
			return launches.Put(tx.ProjectTx, at, plan)
		})
	})
	if work.ref == nil {
		return linked, err
	}
	if err == nil {
		if err = work.start(); err == nil {
			return p.saveChatTask(at)
		}
		p.undoStart(stored, item)
	}
	_ = work.discard() // at worst an empty task stays in the list
	return Assignment{}, err
}

// saveChatTask saves the id of the task that a chat's first message created, so that the assignment keeps its
// last status if the chat is deleted.
func (p *Projects) saveChatTask(at Ref) (Assignment, error) {
	return transact(p.Records, func(tx *projectTx) (Assignment, error) {
		current, err := Assignments.get(tx.ProjectView, at)
		if err != nil || current.Execution == nil || current.Execution.ChatID == "" {
			return current, err
		}
		return Assignments.save(tx, at, false, nil, func(_, a *Assignment) error {
			a.Execution.TaskID = current.Execution.TaskID
			return nil
		})
	})
}

// undoStart reverts a start that the engine refused. If that fails too, the assignment shows as stopped
// and can be started again.
func (p *Projects) undoStart(stored Assignment, item WorkItem) {
	_, _ = transact(p.Records, func(tx *projectTx) (Assignment, error) {
		current, err := WorkItems.table.Get(tx.ProjectView, item.ref())
		if err != nil {
			return stored, err
		}
		current.Status = item.Status
		if err := WorkItems.table.Put(tx.ProjectTx, item.ref(), current); err != nil {
			return stored, err
		}
		if err := launches.Delete(tx.ProjectTx, stored.ref()); err != nil {
			return stored, err
		}
		return Assignments.save(tx, stored.ref(), false, nil, func(_, a *Assignment) error {
			a.Execution, a.Status, a.StartedAt = stored.Execution, stored.Status, stored.StartedAt
			return nil
		})
	})
}

// execution is a task or a chat that has been created and not started.
type execution struct {
	ref            *ExecutionRef
	start, discard func() error
}

func (p *Projects) createExecution(ctx context.Context, plan LaunchPlan, cause engine.Cause) (execution, error) {
	spec := plan.Task
	if plan.Driver == driverExternal {
		id, err := p.chats.Create(ctx, chat.NewSession{
			Title:         spec.Title,
			ProjectID:     spec.ProjectID,
			AgentID:       spec.AgentID,
			ConfigOptions: spec.AgentOptions,
			SessionSettings: chat.SessionSettings{
				Workspace: spec.WorkingDirectory, WorkspaceMode: spec.WorkspaceMode, ApprovalMode: spec.ApprovalMode,
				Provider: &spec.Provider, Model: &spec.Model, Budget: &spec.Budget,
			},
		})
		return execution{
			ref:     &ExecutionRef{ChatID: id},
			discard: func() error { return p.chats.Delete(ctx, id, false) },
			start: func() error {
				_, err := p.chats.Send(ctx, id, chat.NewMessage{Content: spec.Prompt}, cause)
				return err
			},
		}, err
	}
	task, err := p.core.Engine.CreateTask(spec, plan.layers...)
	return execution{
		ref:     &ExecutionRef{TaskID: task.ID},
		discard: func() error { return p.core.Cleaner.DeleteTask(ctx, task.ID, false) },
		start: func() error {
			_, err := p.core.Engine.Start(ctx, task.ID, cause)
			return err
		},
	}, err
}

package store

import (
	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
)

// NewSubagent is a subagent's task and its one run.
type NewSubagent struct {
	Task   run.Task
	Origin run.Origin
	Facts  []run.Fact
}

// StartSubagents creates all of a call's subagents or none, and names them in their parent's journal.
func (s *Store) StartSubagents(parentID string, children []NewSubagent) (started []run.Run, err error) {
	err = s.write(Flushed, func(t *tx) error {
		parent, err := t.run(parentID)
		switch {
		case err != nil:
			return err
		case parent.Stopping || parent.Status != run.Running:
			return run.ErrStopping
		case len(parent.Subagents)+len(children) > run.MaxSubagentsPerRun:
			return fault.New(fault.Invalid,
				"A run may start %d subagents, and this one has started %d.",
				run.MaxSubagentsPerRun, len(parent.Subagents)).
				Try("Do the rest yourself.")
		}
		started = make([]run.Run, len(children))
		for i, child := range children {
			task := child.Task
			_, err := t.exec("INSERT INTO tasks (id, project_id, status, doc) VALUES (?, '', ?, ?)", task.ID,
				run.NotStarted, encode(taskDoc{task.ID, task.Spec, task.FixedFields, task.CreatedAt}))
			if err != nil {
				return err
			}
			if started[i], err = t.startRun(child.Origin, 0, child.Facts); err != nil {
				return err
			}
		}
		return nil
	})
	return started, err
}

// place fills in the columns by which a new run's pool and its parent find it.
func (t *tx) place(row *runRow) (err error) {
	if row.Pool != "" {
		_, err = t.exec("UPDATE runs SET pool = ? WHERE key = ?", row.Pool, row.key)
	}
	if err == nil && row.Delegation != nil {
		_, err = t.exec("UPDATE tasks SET parent = (SELECT key FROM tasks WHERE id = ?) WHERE key = ?",
			row.Delegation.TaskID, row.task)
	}
	return err
}

// relate passes a run's change up to its parent, and its stop down to its subagents.
func (t *tx) relate(before, now run.Run) error {
	changed := now.Status != before.Status || now.BlockingApproval() != before.BlockingApproval() ||
		now.ChargedCost() != before.ChargedCost() || now.CostUnknown != before.CostUnknown
	if now.Delegation != nil && changed {
		if err := t.report(now, now.ChargedCost()-before.ChargedCost()); err != nil {
			return err
		}
	}
	if over := func(r run.Run) bool { return r.Stopping || r.Status.Ended() }; over(now) && !over(before) {
		for _, id := range now.Subagents {
			if err := t.stopSubagent(id); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tx) report(child run.Run, added int64) error {
	f := &run.SubagentChanged{
		CallID: child.Delegation.CallID,
		Added:  added,
		Subagent: run.Subagent{
			TaskID:          child.TaskID,
			RunID:           child.ID,
			Status:          child.Status,
			Cost:            child.ChargedCost(),
			CostUnknown:     child.CostUnknown,
			PendingApproval: child.BlockingApproval(),
		},
	}
	err := t.lookup("task", "SELECT coalesce(doc ->> 'title', '') FROM tasks WHERE id = ?", child.TaskID, &f.Title)
	if err != nil {
		return err
	}
	parent, err := t.run(child.Delegation.RunID)
	if fault.Is(err, fault.NotFound) { // a repair has lost it
		return nil
	} else if err != nil {
		return err
	}
	return t.append(&parent, []run.Fact{f})
}

// ByParent is who stops a subagent whose parent is stopping or has ended.
const ByParent = "parent"

func (t *tx) stopSubagent(id string) error {
	child, err := t.run(id)
	if fault.Is(err, fault.NotFound) || child.Stopping || child.Status.Ended() {
		return nil
	} else if err != nil {
		return err
	}
	request := &run.CancelRequested{Reason: "the run that started it was stopped", By: ByParent}
	facts := []run.Fact{request}
	if child.PendingApproval != "" {
		var pending run.Approval
		if err := t.lookup("approval", selectApproval, child.PendingApproval, doc{&pending}); err != nil {
			return err
		}
		facts = append(facts, pending.Resolve(run.Withdrawn, ByParent, ""))
	}
	if child.Status != run.Running { // one that is at work first says what it has done
		facts = append(facts, (*run.Cancelled)(request))
	}
	return t.append(&child, facts)
}

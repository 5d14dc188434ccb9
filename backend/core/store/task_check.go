package store

import (
	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
)

// SetCheck replaces a task's check command, unless a run is working towards the present one.
func (s *Store) SetCheck(taskID, command string) error {
	return s.write(Flushed, func(t *tx) error {
		var task taskDoc
		var status run.Status
		err := t.lookup("task", "SELECT doc, status FROM tasks WHERE id = ?", taskID, doc{&task}, &status)
		if err != nil {
			return err
		}
		if status.Live() {
			return fault.New(fault.Conflict, "The check cannot change while the task is running.").
				Try("Stop it, change the check, and resume.")
		}
		task.CheckCommand = command
		t.touch(TopicTasks)
		_, err = t.exec("UPDATE tasks SET doc = ? WHERE id = ?", encode(task), taskID)
		return err
	})
}

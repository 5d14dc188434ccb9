package sandboxes

import (
	"slices"

	"hecate/backend/core/run"
)

// maxIdleBoxes is how many sessions keep a sandbox in which nothing runs, for the sake of its /tmp.
const maxIdleBoxes = 4

// Release ends a run's sandbox, unless the task keeps it for its next run.
func (s *Sandboxes) Release(task run.Task, runID string) {
	box := s.Box(runID)
	if box == nil || !task.Traits().KeepsSandbox {
		s.End(runID)
		return
	}
	if box.Busy() || len(box.Terminals()) > 0 {
		s.RecordPendingChanges(runID)
	}
	s.mu.Lock()
	s.idle = append(slices.DeleteFunc(s.idle, func(id string) bool { return s.boxes[id] == nil }), runID)
	quiet := slices.DeleteFunc(slices.Clone(s.idle), func(id string) bool { return mayWrite(s.boxes[id]) })
	s.mu.Unlock()
	for _, id := range quiet[:max(len(quiet)-maxIdleBoxes, 0)] {
		s.End(id)
	}
}

// TakeOver gives a new run the sandbox that an earlier one left.
func (s *Sandboxes) TakeOver(task run.Task, r run.Run) {
	if !task.Traits().KeepsSandbox {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	from := s.holders[task.SessionID()]
	if box := s.boxes[from]; box != nil {
		delete(s.boxes, from)
		s.boxes[r.ID] = box
		if guest, hosted := s.guests[from]; hosted {
			delete(s.guests, from)
			s.guests[r.ID] = guest
		}
		if r.Status.Ended() {
			s.idle = append(s.idle, r.ID)
		}
		s.announceTerminals()
	}
	s.holders[task.SessionID()] = r.ID
}

package store

import (
	"context"
	"slices"

	"hecate/backend/core/run"
)

// TopicQuotaWaits is raised when a wait for a quota begins or ends.
const TopicQuotaWaits Topic = "quota_waits"

// StartHandover gives a task its new agent and that agent's first run together.
func (s *Store) StartHandover(task run.Task, origin run.Origin, facts []run.Fact) (started run.Run, err error) {
	err = s.write(Flushed, func(t *tx) error {
		var stored taskDoc
		if err := t.lookup("task", "SELECT doc FROM tasks WHERE id = ?", task.ID, doc{&stored}); err != nil {
			return err
		}
		stored.TakeAgent(task.Spec)
		t.touch(TopicTasks)
		if _, err := t.exec("UPDATE tasks SET doc = ? WHERE id = ?", encode(stored), task.ID); err != nil {
			return err
		}
		started, err = t.startRun(origin, 0, facts)
		return err
	})
	return started, err
}

// followLatest holds a new run against the latest of its task or chat. It refuses one that another run, or the
// user, has overtaken, and counts the conversation's handovers.
func (t *tx) followLatest(row *runRow, task taskDoc, facts []run.Fact) error {
	latest, sessionID, err := t.latestRun(row, task)
	if err != nil {
		return err
	}
	var handover *run.HandedOver
	if i := slices.IndexFunc(facts, isHandover); i >= 0 {
		handover, _ = facts[i].(*run.HandedOver)
	}
	unasked := row.QuotaWaits > 0 || row.AutoHandover
	switch {
	case latest.Status.Live(): // the caller refuses it as busy
		return nil
	case (handover != nil || unasked) && row.ParentID != latest.ID, unasked && !latest.WaitsForQuota():
		return run.ErrMovedOn
	}
	row.Handovers = latest.Handovers
	if latest.Handovers > 0 && row.ParentID != "" {
		parent, err := t.run(row.ParentID)
		if err != nil {
			return err
		}
		if parent.Handovers != latest.Handovers {
			return run.ErrHandedOver
		}
	}
	if handover == nil || !handover.NeedsBrief() {
		return nil
	}
	row.Handovers++
	// The caller forgets the old agent's session next. If it dies first, no agent can be asked to load that.
	t.touch(TopicAgentSessions)
	_, err = t.exec("UPDATE records SET doc = json_object('agent_id', doc ->> 'agent_id') WHERE kind = ? AND id = ?",
		TopicAgentSessions, sessionID)
	return err
}

func isHandover(fact run.Fact) bool {
	_, is := fact.(*run.HandedOver)
	return is
}

func (t *tx) latestRun(row *runRow, task taskDoc) (latest run.Run, sessionID string, err error) {
	if row.Source != nil {
		chat, err := t.chat(row.Source.ChatID)
		return chat.latest, chat.ID, err
	}
	if row.Number > 1 {
		const query = "SELECT r.doc FROM tasks t JOIN runs r ON r.key = t.latest_run WHERE t.id = ?"
		err = t.lookup("task", query, task.ID, doc{&latest})
	}
	return latest, task.ID, err
}

// QuotaWaits lists the runs whose work is to go on unasked. A newer run of the task or the chat takes one off the list.
func (s *Store) QuotaWaits(ctx context.Context) ([]run.Run, error) {
	return docs[run.Run](ctx, s,
		`SELECT r.doc FROM tasks t JOIN runs r ON r.key = t.latest_run LEFT JOIN chats c ON c.key = r.chat
		WHERE t.status = ? AND r.doc ->> '$.quota.resume_at' IS NOT NULL AND (c.key IS NULL OR c.latest_run = r.key)
		ORDER BY r.key`, run.StatusFailed)
}

package store

import (
	"context"
	"database/sql"
	"math"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
)

// TopicChats changes with a chat's record, and with the status of its turn.
const TopicChats Topic = "chats"

// ErrChatBusy refuses what cannot happen while a turn is in progress.
var ErrChatBusy = fault.New(fault.Busy, "The chat's turn has not ended.").
	Try("Wait for it, answer its approval, or stop it first.")

// Chat is a chat with where it stands.
type Chat struct {
	run.Chat
	ActiveAt time.Time
	Latest   run.Run // zero before the first message
}

// CreateChat stores a chat that has no message yet.
func (s *Store) CreateChat(chat run.Chat) error {
	return s.write(Flushed, func(t *tx) error {
		if err := t.checkProject(chat.ProjectID); err != nil {
			return err
		}
		return t.insertChat(chat, chat.CreatedAt.UnixMicro())
	})
}

func (t *tx) insertChat(chat run.Chat, activeAt int64) error {
	_, err := t.exec("INSERT INTO chats (id, project_id, archived, active_at, doc) VALUES (?, '', 0, ?, '{}')",
		chat.ID, activeAt)
	if err != nil {
		return err
	}
	row, err := t.chat(chat.ID)
	if err != nil {
		return err
	}
	return t.saveChat(row, chat)
}

// chatRow is a chat as a write finds it.
type chatRow struct {
	run.Chat
	key, latestKey int64
	latest         run.Run
}

func (t *tx) chat(id string) (row chatRow, err error) {
	err = t.lookup(
		"chat",
		`SELECT c.key, c.doc, coalesce(r.key, 0), r.doc FROM chats c LEFT JOIN runs r ON r.key = c.latest_run
			WHERE c.id = ?`,
		id,
		&row.key,
		doc{&row.Chat},
		&row.latestKey,
		doc{&row.latest},
	)
	return row, err
}

const tasksOfChat = "(SELECT task FROM runs WHERE chat = ?)"

// saveChat carries the chat's settings to its latest segment, so that a run
// which is started through that task keeps to them too.
func (t *tx) saveChat(row chatRow, chat run.Chat) error {
	t.touch(TopicChats)
	_, err := t.exec("UPDATE chats SET project_id = ?, archived = ?, doc = ? WHERE key = ?", chat.ProjectID,
		chat.Archived, encode(chat), row.key)
	if err == nil && (chat.Title != row.Title || chat.ProjectID != row.ProjectID) {
		err = t.renameChat(row.key, chat)
	}
	if err != nil || row.latest.ID == "" {
		return err
	}
	var task taskDoc
	if err := t.lookup("task", "SELECT doc FROM tasks WHERE id = ?", row.latest.TaskID, doc{&task}); err != nil {
		return err
	}
	t.touch(TopicTasks)
	chat.ApplySettings(&task.Spec, &task.FixedFields)
	_, err = t.exec("UPDATE tasks SET doc = ? WHERE id = ?", encode(task), task.ID)
	return err
}

func (t *tx) renameChat(key int64, chat run.Chat) error {
	_, err := t.exec(
		`UPDATE tasks SET project_id = ?, doc = json_set(doc, '$.title', ?, '$.project_id', ?)
			WHERE key IN `+tasksOfChat,
		chat.ProjectID,
		chat.Title,
		chat.ProjectID,
		key,
	)
	if err == nil {
		_, err = t.exec("INSERT OR REPLACE INTO search (rowid, text) VALUES (-2 * ? - 1, spaced(?))", key, chat.Title)
	}
	return err
}

// EditChat stores what change makes of a chat. No turn can start in between.
func (s *Store) EditChat(id string, change func(chat *run.Chat, latest run.Run) error) error {
	return s.write(Flushed, func(t *tx) error {
		row, err := t.chat(id)
		if err != nil {
			return err
		}
		chat := row.Chat
		if err := change(&chat, row.latest); err != nil {
			return err
		}
		if chat.ProjectID != row.ProjectID {
			if err := t.checkProject(chat.ProjectID); err != nil {
				return err
			}
		}
		return t.saveChat(row, chat)
	})
}

const selectChats = "SELECT c.doc, c.active_at, r.doc FROM chats c LEFT JOIN runs r ON r.key = c.latest_run "

func (s *Store) Chat(ctx context.Context, id string) (Chat, error) {
	list, err := s.chats(ctx, selectChats+"WHERE c.id = ?", id)
	return one(list, err, "chat", id)
}

// ChatFilter picks a page of chats, the most recently used first.
type ChatFilter struct {
	Archived  *bool
	ProjectID *string // "" is a project too: none
	Before    int64   // the ActiveAt, in microseconds, of the last chat of the previous page
	Limit     int
}

// Chats lists the chats that match.
func (s *Store) Chats(ctx context.Context, f ChatFilter) ([]Chat, error) {
	if f.Before == 0 {
		f.Before = math.MaxInt64
	}
	query, args := selectChats+"WHERE c.active_at < ?", []any{f.Before}
	if f.Archived != nil {
		query, args = query+" AND c.archived = ?", append(args, *f.Archived)
	}
	if f.ProjectID != nil {
		query, args = query+" AND c.project_id = ?", append(args, *f.ProjectID)
	}
	return s.chats(ctx, query+" ORDER BY c.active_at DESC LIMIT ?", append(args, f.Limit)...)
}

// ExpiredChats lists the chats in which nothing has happened since a time.
func (s *Store) ExpiredChats(ctx context.Context, before time.Time) ([]Chat, error) {
	return s.chats(ctx, selectChats+"WHERE c.active_at < ? AND coalesce(unixepoch(r.doc ->> 'updated_at'), 0) < ?",
		before.UnixMicro(), before.Unix())
}

func (s *Store) chats(ctx context.Context, query string, args ...any) ([]Chat, error) {
	list := []Chat{}
	err := s.scan(ctx, query, args, func(rows *sql.Rows) error {
		var chat Chat
		var at int64
		err := rows.Scan(doc{&chat.Chat}, &at, doc{&chat.Latest})
		chat.ActiveAt = time.UnixMicro(at).UTC()
		list = append(list, chat)
		return err
	})
	return list, err
}

const keyOfChat = "(SELECT key FROM chats WHERE id = ?)"

// ConversationRuns lists, newest first, the runs that a task's conversations are made of: its own, or
// all of its chat's.
func (s *Store) ConversationRuns(ctx context.Context, task run.Task) ([]run.Run, error) {
	if task.Traits().SharesHistory {
		if runs, err := s.ChatRuns(ctx, task.OriginID); err != nil || len(runs) > 0 {
			return runs, err
		}
	}
	return s.Runs(ctx, task.ID)
}

// ChatRuns lists the runs of all a chat's segments and branches, newest first.
func (s *Store) ChatRuns(ctx context.Context, id string) ([]run.Run, error) {
	return docs[run.Run](ctx, s, "SELECT doc FROM runs WHERE chat = "+keyOfChat+" ORDER BY key DESC", id)
}

// Segments lists a chat's tasks, oldest first.
func (s *Store) Segments(ctx context.Context, id string) ([]run.Task, error) {
	return s.tasks(ctx, selectTasks+"WHERE t.key IN (SELECT task FROM runs WHERE chat = "+keyOfChat+") ORDER BY t.key",
		id)
}

// DeleteChat removes a chat with all its segments, unless it has had a run since the one named.
func (s *Store) DeleteChat(id, latestRunID string) error {
	return s.write(Flushed, func(t *tx) error {
		row, err := t.chat(id)
		if err != nil {
			return err
		}
		if row.latest.Status.Live() || row.latest.ID != latestRunID {
			return ErrChatBusy
		}
		t.touch(TopicChats)
		t.touch(TopicTasks)
		statements := []string{
			"DELETE FROM tasks WHERE key IN " + tasksOfChat,
			"DELETE FROM search WHERE rowid = -2 * ? - 1",
			"DELETE FROM chats WHERE key = ?",
		}
		for _, statement := range statements {
			if _, err := t.exec(statement, row.key); err != nil {
				return err
			}
		}
		return nil
	})
}

// chats gives the rescued runs back to their chats.
func (r *rescue) chats() (failure error) {
	keep := func(_ sql.Result, err error) {
		if failure == nil {
			failure = err
		}
	}
	if r.old.QueryRowContext(r.ctx, "SELECT 1 FROM sqlite_schema WHERE name = 'chats'").Scan(new(int)) != nil {
		return nil // it is older than chats
	}
	ids := map[int64]string{}
	r.each("chats", "active_at, doc", func(rows *sql.Rows, key *int64) error {
		var chat run.Chat
		var at int64
		if rows.Scan(key, &at, doc{&chat}) != nil || chat.ID == "" {
			return errDamaged
		}
		ids[*key] = chat.ID
		keep(nil, r.t.insertChat(chat, at))
		return nil
	}, func() { r.salvage.Missing = true })
	r.each("chat_requests", "chat, key, doc", func(rows *sql.Rows, rowid *int64) error {
		var chat int64
		var receipt Receipt
		if rows.Scan(rowid, &chat, &receipt.Key, doc{&receipt}) == nil {
			keep(
				r.t.exec(
					"INSERT OR IGNORE INTO chat_requests (chat, key, doc) SELECT key, ?, ? FROM chats WHERE id = ?",
					receipt.Key,
					encode(receipt),
					ids[chat],
				),
			)
		}
		return nil
	}, func() {})
	keep(
		r.t.exec(
			`UPDATE runs SET chat = (SELECT c.key FROM chats c
				WHERE c.id = runs.doc ->> '$.source_ref.chat_session_id')`,
		),
	)
	keep(r.t.exec("UPDATE chats SET latest_run = (SELECT max(key) FROM runs WHERE chat = chats.key)"))
	return failure
}

// Orphaned reports whether a task is a segment whose chat is gone, as only a repair can leave one.
func (s *Store) Orphaned(ctx context.Context, task run.Task) (bool, error) {
	if !task.Traits().SharesHistory {
		return false, nil
	}
	_, err := s.Chat(ctx, task.OriginID)
	if fault.Is(err, fault.NotFound) {
		return true, nil
	}
	return false, err
}

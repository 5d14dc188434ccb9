package store

import (
	"context"
	"database/sql"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
)

// Attachment is a kept file, without its body.
type Attachment struct {
	run.Attachment
	ChatID string
	Sent   bool // some message names it
	// Recipient is the provider, as it then was, that the body first went to.
	Recipient string
}

// Quota bounds the bytes of attachments in one chat and in all, and the number that one chat has not sent.
type Quota struct{ Chat, Total, Drafts int64 }

const unsent = "NOT EXISTS (SELECT 1 FROM attachment_uses WHERE attachment = attachments.key)"

// AddAttachment keeps a file for a chat, if the quota allows.
func (s *Store) AddAttachment(chatID string, file run.Attachment, body []byte, quota Quota) error {
	return s.write(Flushed, func(t *tx) error {
		var used Quota
		err := t.lookup("chat", `SELECT (SELECT coalesce(sum(size), 0) FROM attachments WHERE chat = ?1),
			(SELECT coalesce(sum(size), 0) FROM attachments),
			(SELECT count(*) FROM attachments WHERE chat = ?1 AND `+unsent+`)
			FROM chats WHERE id = ?1`, chatID, &used.Chat, &used.Total, &used.Drafts)
		switch {
		case err != nil:
			return err
		case used.Drafts >= quota.Drafts:
			return fault.New(fault.ChatLimit,
				"This chat already has %d attachments that were never sent.", used.Drafts).
				Try("Send or remove some of them, or start a new chat.")
		case used.Chat+file.Size > quota.Chat:
			return fault.New(fault.ChatLimit, "This chat's attachments would pass %d MiB.", quota.Chat>>20).
				Try("Start a new chat for more files.")
		case used.Total+file.Size > quota.Total:
			return fault.New(fault.ChatLimit, "The attachments of all chats would pass %d MiB.", quota.Total>>20).
				Try("Delete chats that you no longer need.")
		}
		_, err = t.exec("INSERT INTO attachments (id, chat, size, at, doc) VALUES (?, ?, ?, ?, ?)", file.ID, chatID,
			file.Size, time.Now().UnixMicro(), encode(file))
		if err != nil {
			return err
		}
		_, err = t.exec("INSERT INTO attachment_bodies (attachment, body) VALUES (last_insert_rowid(), ?)", body)
		return err
	})
}

// Attachment finds a file's record.
func (s *Store) Attachment(ctx context.Context, id string) (Attachment, error) {
	var found []Attachment
	err := s.scan(
		ctx,
		"SELECT doc, chat, recipient, NOT "+unsent+" FROM attachments WHERE id = ?",
		[]any{id},
		func(rows *sql.Rows) error {
			var a Attachment
			err := rows.Scan(doc{&a.Attachment}, &a.ChatID, &a.Recipient, &a.Sent)
			found = append(found, a)
			return err
		},
	)
	return one(found, err, "attachment", id)
}

// AttachmentBody reads a file's bytes.
func (s *Store) AttachmentBody(ctx context.Context, id string) ([]byte, error) {
	var found [][]byte
	err := s.scan(
		ctx,
		"SELECT body FROM attachment_bodies JOIN attachments ON key = attachment WHERE id = ?",
		[]any{id},
		func(rows *sql.Rows) error {
			found = append(found, nil)
			return rows.Scan(&found[0])
		},
	)
	return one(found, err, "attachment", id)
}

// RecordRecipient records who is about to get a file, unless someone already has. It gives the recipient that stands.
func (s *Store) RecordRecipient(id, recipient string) (first string, err error) {
	err = s.write(Flushed, func(t *tx) error {
		_, err := t.exec("UPDATE attachments SET recipient = ? WHERE id = ? AND recipient = ''", recipient, id)
		if err != nil {
			return err
		}
		return t.lookup("attachment", "SELECT recipient FROM attachments WHERE id = ?", id, &first)
	})
	return first, err
}

// DeleteAttachment removes a file unless a message names it, and reports which it was.
func (s *Store) DeleteAttachment(id string) (sent bool, err error) {
	err = s.write(Flushed, func(t *tx) error {
		err := t.lookup("attachment", "SELECT NOT "+unsent+" FROM attachments WHERE id = ?", id, &sent)
		if err != nil || sent {
			return err
		}
		_, err = t.exec("DELETE FROM attachments WHERE id = ?", id)
		return err
	})
	return sent, err
}

// SweepAttachments removes the files that no message names and that are older
// than a time or have lost their chat, but not those to spare.
func (s *Store) SweepAttachments(before time.Time, spare []string) error {
	return s.write(Buffered, func(t *tx) error {
		_, err := t.exec(`DELETE FROM attachments WHERE `+unsent+` AND (chat NOT IN (SELECT id FROM chats)
			OR at < ? AND id NOT IN (SELECT value FROM json_each(?)))`,
			before.UnixMicro(), encode(append([]string{}, spare...)))
		return err
	})
}

// claimAttachments ties files to a run, in the transaction that appends the message which names them.
func (t *tx) claimAttachments(row *runRow, files []run.Attachment) error {
	for _, file := range files {
		_, err := t.exec(
			"INSERT OR IGNORE INTO attachment_uses (attachment, run) SELECT key, ? FROM attachments WHERE id = ?",
			row.key, file.ID)
		if err != nil {
			return err
		}
	}
	return nil
}

// attachments copies the files that can still be read. It comes before the journals, whose replay claims them.
func (r *rescue) attachments() (failure error) {
	if r.old.QueryRowContext(r.ctx, "SELECT 1 FROM sqlite_schema WHERE name = 'attachments'").Scan(new(int)) != nil {
		return nil //nolint:nilerr // it is older than attachments
	}
	keep := keepFirstError(&failure)
	lost := func() { r.salvage.Missing = true }
	r.each("attachments", "chat, at, recipient, doc", func(rows *sql.Rows, key *int64) error {
		var a Attachment
		var at int64
		err := rows.Scan(key, &a.ChatID, &at, &a.Recipient, doc{&a.Attachment})
		if err == nil {
			keep(
				r.t.exec(
					`INSERT OR IGNORE INTO attachments (key, id, chat, size, at, recipient, doc)
						VALUES (?, ?, ?, ?, ?, ?, ?)`,
					*key,
					a.ID,
					a.ChatID,
					a.Size,
					at,
					a.Recipient,
					encode(a.Attachment),
				),
			)
		}
		return err
	}, lost)
	r.each("attachment_bodies", "body", func(rows *sql.Rows, key *int64) error {
		var body []byte
		err := rows.Scan(key, &body)
		if err == nil {
			keep(
				r.t.exec(
					`INSERT OR IGNORE INTO attachment_bodies (attachment, body) SELECT key, ? FROM attachments
						WHERE key = ?`,
					body,
					*key,
				),
			)
		}
		return err
	}, lost)
	return failure
}

package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"hecate/backend/core/run"
)

type storedChunk struct {
	sequence int64
	*run.ShellOutput
}

// RedactOutput is the one exception to the rule that entries never change. It passes the stored output of a run's
// commands through redact, which must keep a text's length, and leaves no earlier version in the database's files.
func (s *Store) RedactOutput(ctx context.Context, runID string, redact func(string) string) (changed bool, _ error) {
	type streamKey struct{ callID, name string }
	streams := map[streamKey][]storedChunk{}
	err := s.scan(ctx, `SELECT sequence, at, type, public, private FROM entries
		WHERE run = (SELECT key FROM runs WHERE id = ?) AND type = ? ORDER BY sequence`,
		[]any{runID, new(run.ShellOutput).Type()}, func(rows *sql.Rows) error {
			entry, err := scanEntry(rows)
			if chunk, ok := entry.Fact.(*run.ShellOutput); ok {
				key := streamKey{chunk.CallID, chunk.Stream}
				streams[key] = append(streams[key], storedChunk{entry.Sequence, chunk})
			}
			return err
		})
	var redacted []storedChunk
	for _, chunks := range streams {
		redacted = append(redacted, redactChunks(chunks, redact)...)
	}
	if err != nil || len(redacted) == 0 {
		return false, err
	}
	if err := s.write(Flushed, func(t *tx) error { return t.overwriteChunks(redacted) }); err != nil {
		return false, err
	}
	return true, s.emptyLog(ctx)
}

// redactChunks joins the chunks of one stream, since a value may be split between them, and gives those that change.
func redactChunks(chunks []storedChunk, redact func(string) string) (changed []storedChunk) {
	var joined strings.Builder
	for _, chunk := range chunks {
		joined.WriteString(chunk.Data)
	}
	rest := redact(joined.String())
	for _, chunk := range chunks {
		var data string
		data, rest = rest[:len(chunk.Data)], rest[len(chunk.Data):]
		if data != chunk.Data {
			chunk.Data = data
			changed = append(changed, chunk)
		}
	}
	return changed
}

func (t *tx) overwriteChunks(chunks []storedChunk) (err error) {
	// ON also clears the pages that a long chunk frees. This pragma acts when compiled, so it is no kept statement.
	if _, err := t.conn.ExecContext(context.Background(), "PRAGMA secure_delete = ON"); err != nil {
		return err
	}
	defer func() {
		_, restoring := t.conn.ExecContext(context.Background(), "PRAGMA secure_delete = FAST")
		err = errors.Join(err, restoring)
	}()
	for _, chunk := range chunks {
		public, _, err := run.Encode(chunk.ShellOutput)
		if err != nil {
			return err
		}
		_, err = t.exec("UPDATE entries SET public = ? WHERE sequence = ?", string(public), chunk.sequence)
		if err != nil {
			return err
		}
	}
	return nil
}

// emptyLog moves the write-ahead log into the database, and cuts it off with the old pages that it holds.
func (s *Store) emptyLog(ctx context.Context) error {
	if s.path == "" {
		return nil
	}
	db, err := sql.Open("sqlite", s.source) // the writer's connection may be inside a transaction
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
	return errors.Join(err, db.Close())
}

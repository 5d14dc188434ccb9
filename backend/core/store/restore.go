package store

import (
	"context"
	"database/sql"
	"errors"
)

// markAsBackup sets the header field by which a copy is known when it is put
// back. That needs no knowledge of the copy's schema, which may be an old one.
func markAsBackup(ctx context.Context, path string) error {
	db, err := sql.Open("sqlite", fileURL(path))
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, "PRAGMA user_version = 1")
	return errors.Join(err, db.Close())
}

func (s *Store) endRunsIfRestored(ctx context.Context) error {
	var restored bool
	if err := s.scanInto(ctx, "PRAGMA user_version", &restored); err != nil || !restored {
		return err
	}
	return s.endRestoredRuns(ctx)
}

// endRestoredRuns ends the runs that were live when a backup was made. They went
// on afterwards, so to go on from here could repeat their calls.
func (s *Store) endRestoredRuns(ctx context.Context) error {
	live, err := s.LiveRuns(ctx)
	if err != nil {
		return err
	}
	for _, r := range live {
		if _, err := s.Append(
			r.ID,
			Buffered,
			ending(
				r,
				"restore",
				"The database was restored from a backup that was made before this run ended.",
			)...); err != nil {
			return err
		}
	}
	return s.write(Flushed, func(t *tx) error {
		_, err := t.exec("PRAGMA user_version = 0")
		return err
	})
}

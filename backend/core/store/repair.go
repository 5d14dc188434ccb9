package store

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"os"
	"time"

	"hecate/backend/platform/fault"
)

// RepairReport is what a repair did.
type RepairReport struct {
	KeptAs    string // the damaged file, as it was; "" if it was not damaged
	Backup    string // the backup that was read instead, if the file could not be read at all
	Tasks     int
	Truncated int  // tasks that lost the end of their history
	Missing   bool // some tasks, schedules or settings could not be read at all
}

// Repair moves a damaged database aside and builds a new one, indexes and all,
// from whatever can be read. No process may have the database open.
func Repair(ctx context.Context, path, backups string) (RepairReport, error) {
	salvage, err := repair(ctx, path, backups)
	if err != nil {
		return salvage, fault.New(fault.Storage, "The database %s could not be repaired: %w.", path, err).
			Try("Nothing has been deleted. Check that the disk has room for two more copies of it, and try again.")
	}
	return salvage, nil
}

var sidecars = []string{"", "-wal"}

func repair(ctx context.Context, path, backups string) (salvage RepairReport, err error) {
	// Even reading makes SQLite fold a log into its database, so a copy is read.
	scratch, stage := path+".scratch", path+".repaired"
	discard := func() {
		for _, suffix := range []string{"", "-wal", "-shm", ".used"} {
			_, _ = os.Remove(scratch+suffix), os.Remove(stage+suffix) // most do not exist
		}
	}
	discard()
	defer discard()
	if _, err := os.Stat(path); os.IsNotExist(err) {
		return salvage, nil
	}
	old, err := openCopy(ctx, path, scratch)
	if err == nil && intact(ctx, old) {
		return salvage, old.Close()
	}
	if listed := listBackups(backups); errors.Is(err, errDamaged) && len(listed) > 0 {
		discard()
		salvage.Backup = listed[0].Path
		old, err = openCopy(ctx, salvage.Backup, scratch)
	}
	if err != nil && !errors.Is(err, errDamaged) {
		return salvage, err
	}
	salvage.Missing = old == nil
	fresh, err := Open(ctx, stage, backups)
	if err == nil && old != nil {
		err = fresh.write(Flushed,
			func(t *tx) error { return (&rescue{ctx: ctx, old: old, t: t, salvage: &salvage}).all() })
	}
	if err == nil && salvage.Backup != "" {
		err = fresh.endRestoredRuns(ctx)
	}
	if old != nil {
		_ = old.Close() // it is a copy, and damaged
	}
	if fresh != nil {
		err = errors.Join(err, fresh.Close())
	}
	if err != nil {
		return salvage, err
	}
	salvage.KeptAs = path + ".damaged-" + time.Now().UTC().Format("20060102-150405")
	_ = os.Remove(path + "-shm") // it only indexes the log
	for _, suffix := range sidecars {
		if err := os.Rename(path+suffix, salvage.KeptAs+suffix); err != nil && !os.IsNotExist(err) {
			return salvage, err
		}
	}
	return salvage, os.Rename(stage, path)
}

func intact(ctx context.Context, db *sql.DB) bool {
	var verdict string
	var unreadable int
	return db.QueryRowContext(ctx, "PRAGMA integrity_check(1)").Scan(&verdict) == nil && verdict == "ok" &&
		db.QueryRowContext(ctx, countUnreadable).Scan(&unreadable) == nil && unreadable == 0
}

// openCopy gives errDamaged if not even the list of tables can be read.
func openCopy(ctx context.Context, path, scratch string) (*sql.DB, error) {
	for _, suffix := range sidecars {
		if err := copyFile(path+suffix, scratch+suffix); err != nil && (suffix == "" || !os.IsNotExist(err)) {
			return nil, err
		}
	}
	// writable_schema makes SQLite go on past a file that is shorter than its header says.
	db, err := sql.Open("sqlite", fileURL(scratch)+"?_pragma=writable_schema(1)")
	if err != nil {
		return nil, err
	}
	if err := db.QueryRowContext(ctx, "SELECT 1 FROM sqlite_schema WHERE name = 'tasks'").Scan(new(int)); err != nil {
		return nil, errors.Join(errDamaged, db.Close())
	}
	return db, nil
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

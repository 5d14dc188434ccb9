// Package store holds all of Hecate's SQL. One goroutine writes, and commits
// whatever is waiting together; readers never wait for it. A run's row and its
// approvals change only in the transaction that appends the entry which
// explains the change. The caller must be the only process with the file open.
package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	_ "modernc.org/sqlite" // the driver

	"hecate/backend/platform/fault"
)

// Store is an open database.
type Store struct {
	path    string // "" in memory
	backups string
	source  string
	writes  *sql.DB
	reads   *sql.DB
	writer  *writer
	signal  signal
	trouble atomic.Pointer[Trouble]

	statements sync.Map // of reads, by query text
}

const readers = 4

// Open opens the database at path, creating it or migrating it after a backup
// to the backups folder. An empty path gives one that lives in memory.
func Open(ctx context.Context, path, backups string) (_ *Store, err error) {
	s := &Store{path: path, backups: backups, source: "file:/" + rand.Text() + "?vfs=memdb"}
	defer func() {
		if err != nil {
			err = s.explain(errors.Join(err, s.closePools()))
		}
	}()
	if path != "" {
		if err := touchFile(path); err != nil {
			return nil, err
		}
		s.source = fileURL(path) + "?mode=rw"
		removeStages(backups)
	}
	s.source += "&_pragma=busy_timeout(10000)"
	if s.writes, err = sql.Open("sqlite", s.source+"&_pragma=foreign_keys(1)"); err != nil {
		return nil, err
	}
	s.writes.SetMaxOpenConns(1)
	if err := s.migrate(ctx); err != nil {
		return nil, err
	}
	if path != "" {
		if err := create(usedMark(path)); err != nil {
			return nil, err
		}
	}
	if s.reads, err = sql.Open("sqlite", s.source+"&_pragma=query_only(1)"); err != nil {
		return nil, err
	}
	s.reads.SetMaxOpenConns(readers)
	s.reads.SetMaxIdleConns(readers)
	if s.writer, err = startWriter(ctx, s.writes, &s.signal); err != nil {
		return nil, err
	}
	if err := s.endRunsIfRestored(ctx); err != nil {
		return nil, errors.Join(err, s.writer.stop())
	}
	s.RefillReserve()
	return s, nil
}

func fileURL(path string) string {
	slashed := "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
	return (&url.URL{Scheme: "file", Path: slashed}).String()
}

// Close waits for the writes that have been accepted.
func (s *Store) Close() error {
	return errors.Join(s.writer.stop(), s.closePools())
}

func (s *Store) closePools() (err error) {
	for _, pool := range []*sql.DB{s.reads, s.writes} {
		if pool != nil {
			err = errors.Join(err, pool.Close())
		}
	}
	return err
}

// scan runs a read and calls row for each result.
func (s *Store) scan(ctx context.Context, query string, args []any, row func(*sql.Rows) error) error {
	statement, err := s.prepared(ctx, query)
	if err != nil {
		return s.explain(err)
	}
	rows, err := statement.QueryContext(ctx, args...)
	if err != nil {
		return s.explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := row(rows); err != nil {
			return s.explain(err)
		}
	}
	return s.explain(rows.Err())
}

// scanInto runs a read of one value.
func (s *Store) scanInto(ctx context.Context, query string, value any) error {
	return s.scan(ctx, query, nil, func(rows *sql.Rows) error { return rows.Scan(value) })
}

// brief is the context for reading one record by its id. To watch a context the
// driver starts two goroutines, which cost more than such a read. A deadline
// is kept, since the read may first have to wait for a connection.
func brief(ctx context.Context) context.Context {
	if _, timed := ctx.Deadline(); timed || ctx.Err() != nil {
		return ctx
	}
	return context.WithoutCancel(ctx)
}

func (s *Store) prepared(ctx context.Context, query string) (*sql.Stmt, error) {
	cached, ok := s.statements.Load(query)
	if !ok {
		statement, err := s.reads.PrepareContext(ctx, query)
		if err != nil {
			return nil, err
		}
		cached, _ = s.statements.LoadOrStore(query, statement)
	}
	statement, _ := cached.(*sql.Stmt)
	return statement, nil
}

// docs runs a query whose one column is a record's JSON.
func docs[T any](ctx context.Context, s *Store, query string, args ...any) ([]T, error) {
	list := []T{}
	err := s.scan(ctx, query, args, func(rows *sql.Rows) error {
		var record T
		err := rows.Scan(doc{&record})
		list = append(list, record)
		return err
	})
	return list, err
}

// one is the only element of a lookup by id.
func one[T any](list []T, err error, what, id string) (T, error) {
	if err == nil && len(list) == 0 {
		err = missing(what, id)
	}
	if err != nil {
		var none T
		return none, err
	}
	return list[0], nil
}

func missing(what, id string) error {
	return fault.New(fault.NotFound, "There is no %s %.80q.", what, id).Try("Check the id. It may have been deleted.")
}

// doc reads a JSON column into a record. NULL leaves the record as it is.
type doc struct{ record any }

func (d doc) Scan(column any) error {
	text, ok := column.(string)
	if !ok {
		return nil
	}
	if err := json.Unmarshal([]byte(text), d.record); err != nil {
		return errors.Join(errDamaged, err)
	}
	return nil
}

func encode(record any) string {
	text, err := json.Marshal(record)
	if err != nil {
		panic(err) // records are plain structs
	}
	return string(text)
}

package store

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"hecate/backend/platform/fault"
)

// Durability is what a write survives once it has returned.
type Durability bool

const (
	// Flushed survives a power cut. Anything acknowledged to a client, and any
	// intent that precedes an effect, is written this way.
	Flushed Durability = true
	// Buffered survives the death of the process, and reaches the disk with the next flushed write.
	Buffered Durability = false
)

const maxBatch = 128

// indexEvery is how many entries may wait for the search index, so that the first search in a long history has little
// to catch up on.
const indexEvery = indexBatch / 2

type request struct {
	durability Durability
	work       func(*tx) error
	err        error
	done       chan struct{}
}

// writer owns the one connection that may write.
type writer struct {
	tx       tx
	signal   *signal
	requests chan *request
	stopped  chan struct{}
	current  Durability
	// flushed is closed and replaced when entries reach the disk, and with them all that was written before.
	flushed atomic.Pointer[chan struct{}]

	mu     sync.RWMutex // held to send, so that stop can close requests
	closed bool
}

// tx is the open transaction, as a write sees it.
type tx struct {
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	topics     []Topic
	appended   bool
	indexDue   bool // enough has been appended for the search index to catch up
}

func startWriter(ctx context.Context, pool *sql.DB, signal *signal) (*writer, error) {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	w := &writer{tx: tx{conn: conn, statements: map[string]*sql.Stmt{}}, signal: signal,
		requests: make(chan *request, maxBatch), stopped: make(chan struct{})}
	w.flushed.Store(new(make(chan struct{})))
	// fullfsync makes a flush real on macOS, and does nothing elsewhere. secure_delete keeps SQLite from leaving
	// copies of the rows that it moves, which RedactOutput could not reach.
	const pragmas = "PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 8388608; " +
		"PRAGMA secure_delete = FAST"
	if _, err := conn.ExecContext(ctx, pragmas); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	go w.serve()
	return w, nil
}

// write runs work in a transaction: all of it is stored, or none. It takes no
// context, because a caller must always learn whether its write happened.
func (s *Store) write(durability Durability, work func(*tx) error) error {
	w, r := s.writer, &request{durability: durability, work: work, done: make(chan struct{})}
	w.mu.RLock()
	if w.closed {
		w.mu.RUnlock()
		return fault.New(fault.Conflict, "Hecate is shutting down.").Try("Start it again.")
	}
	w.requests <- r
	w.mu.RUnlock()
	<-r.done
	err := s.explain(r.err)
	s.notice(err)
	return err
}

// flushDelay is how long a flush waits to share another's.
const flushDelay = 5 * time.Millisecond

// SharedFlush gives a function that returns once all that has been written so far is on disk. It is for a Buffered
// write that lets a run go on, whose next intent is about to be flushed anyway.
func (s *Store) SharedFlush() (wait func() error) {
	flushed := *s.writer.flushed.Load()
	return func() error {
		select {
		case <-flushed:
			return nil
		case <-time.After(flushDelay):
		}
		return s.write(Flushed, func(t *tx) error {
			// SQLite flushes only a transaction that writes. An open store has this value already: see markAsBackup.
			_, err := t.conn.ExecContext(context.Background(), "PRAGMA user_version = 0")
			return err
		})
	}
}

// notice keeps the latest word on whether the store can be written, for the window to show.
func (s *Store) notice(err error) {
	var trouble *Trouble
	if fault.Is(err, fault.Storage) {
		trouble = &Trouble{fault.Of(err).Message, fault.Of(err).Remedy}
	} else if err != nil {
		return
	}
	if before := s.trouble.Swap(trouble); (before == nil) != (trouble == nil) {
		s.signal.raise([]Topic{TopicStorage})
	}
}

func (w *writer) stop() error {
	w.mu.Lock()
	w.closed = true
	close(w.requests)
	w.mu.Unlock()
	<-w.stopped
	// While a statement is open SQLite keeps the connection, and leaves the latest writes in the log.
	var err error
	for _, statement := range w.tx.statements {
		err = errors.Join(err, statement.Close())
	}
	return errors.Join(err, w.tx.conn.Close())
}

func (w *writer) serve() {
	defer close(w.stopped)
	for first := range w.requests {
		batch := []*request{first}
		for len(batch) < maxBatch && len(w.requests) > 0 {
			batch = append(batch, <-w.requests)
		}
		w.tx.topics, w.tx.appended = nil, false
		err := w.commit(batch)
		if err == nil {
			w.signal.raise(w.tx.topics)
			if w.current == Flushed && w.tx.appended {
				close(*w.flushed.Swap(new(make(chan struct{}))))
			}
		} else {
			_, _ = w.tx.exec("ROLLBACK") // SQLite may have rolled back by itself
		}
		for _, r := range batch {
			if r.err == nil {
				r.err = err
			}
			close(r.done)
		}
		// Nobody waits for the index, and what it cannot take now the next search will.
		if w.tx.indexDue && w.commit([]*request{{work: (*tx).index}}) != nil {
			_, _ = w.tx.exec("ROLLBACK")
		}
		w.tx.indexDue = false
	}
}

func (w *writer) commit(batch []*request) error {
	durability := Buffered
	for _, r := range batch {
		durability = durability || r.durability
	}
	if err := w.setDurability(durability); err != nil {
		return err
	}
	if _, err := w.tx.exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	if len(batch) == 1 {
		if err := batch[0].work(&w.tx); err != nil {
			return err
		}
	} else if err := w.runEach(batch); err != nil {
		return err
	}
	_, err := w.tx.exec("COMMIT")
	return err
}

// runEach keeps one request's failure from undoing its neighbours.
func (w *writer) runEach(batch []*request) error {
	for _, r := range batch {
		if _, err := w.tx.exec("SAVEPOINT request"); err != nil {
			return err
		}
		r.err = r.work(&w.tx)
		if r.err != nil {
			if _, err := w.tx.exec("ROLLBACK TO request"); err != nil {
				return r.err // it took the whole transaction with it, as a full disk does
			}
		}
		if _, err := w.tx.exec("RELEASE request"); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) setDurability(durability Durability) error {
	if durability == w.current {
		return nil
	}
	pragma := "PRAGMA synchronous = NORMAL"
	if durability == Flushed {
		pragma = "PRAGMA synchronous = FULL"
	}
	// This pragma acts when it is compiled, so it cannot be a kept statement.
	_, err := w.tx.conn.ExecContext(context.Background(), pragma)
	if err == nil {
		w.current = durability
	}
	return err
}

func (t *tx) prepared(query string) (*sql.Stmt, error) {
	if statement, ok := t.statements[query]; ok {
		return statement, nil
	}
	statement, err := t.conn.PrepareContext(context.Background(), query)
	if err == nil {
		t.statements[query] = statement
	}
	return statement, err
}

func (t *tx) exec(query string, args ...any) (sql.Result, error) {
	statement, err := t.prepared(query)
	if err != nil {
		return nil, err
	}
	return statement.ExecContext(context.Background(), args...)
}

// lookup reads the row that the query finds for an id.
func (t *tx) lookup(what, query, id string, into ...any) error {
	statement, err := t.prepared(query)
	if err != nil {
		return err
	}
	err = statement.QueryRowContext(context.Background(), id).Scan(into...)
	if errors.Is(err, sql.ErrNoRows) {
		return missing(what, id)
	}
	return err
}

// touch tells watchers, after the commit, that something outside the journal changed.
func (t *tx) touch(topic Topic) { t.topics = append(t.topics, topic) }

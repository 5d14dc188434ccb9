package codeintel

import (
	"slices"
	"sync"
	"time"
)

const (
	// maxWarm bounds the servers that wait for a query, since each can take a gigabyte.
	maxWarm     = 4
	idleTimeout = 10 * time.Minute
)

// Servers keeps language servers running between queries. The zero value is ready for use, and nil keeps none.
type Servers struct {
	mu      sync.Mutex
	idle    []*session // the longest idle first
	closed  bool
	closing sync.WaitGroup
}

// take gives a session to one query, or nil if there is none for this program in this workspace.
func (s *Servers) take(key sessionKey) *session {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.idle, func(idle *session) bool { return idle.key == key })
	if i < 0 {
		return nil
	}
	taken := s.idle[i]
	s.idle = slices.Delete(s.idle, i, i+1)
	taken.expiry.Stop()
	return taken
}

// keep takes back a session that still works, or closes it.
func (s *Servers) keep(kept *session) {
	if s == nil || !s.add(kept) {
		kept.close()
	}
}

func (s *Servers) add(kept *session) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || slices.ContainsFunc(s.idle, func(idle *session) bool { return idle.key == kept.key }) {
		return false
	}
	if len(s.idle) == maxWarm {
		oldest := s.idle[0]
		s.endLocked(func(idle *session) bool { return idle == oldest })
	}
	s.idle = append(s.idle, kept)
	kept.expiry = time.AfterFunc(idleTimeout, func() { s.end(func(idle *session) bool { return idle == kept }) })
	return true
}

func (s *Servers) end(chosen func(*session) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endLocked(chosen)
}

func (s *Servers) endLocked(chosen func(*session) bool) {
	s.idle = slices.DeleteFunc(s.idle, func(idle *session) bool {
		if !chosen(idle) {
			return false
		}
		idle.expiry.Stop()
		s.closing.Go(func() { idle.close() })
		return true
	})
}

// Has reports whether a server waits for a query in a workspace.
func (s *Servers) Has(workspace string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.idle, func(idle *session) bool { return idle.key.workspace == workspace })
}

// End begins to end the servers of a workspace that no query is using.
func (s *Servers) End(workspace string) {
	s.end(func(idle *session) bool { return idle.key.workspace == workspace })
}

// Close ends every server, and waits for that. One that is answering a query ends after it.
func (s *Servers) Close() {
	s.mu.Lock()
	s.closed = true
	s.endLocked(func(*session) bool { return true })
	s.mu.Unlock()
	s.closing.Wait()
}

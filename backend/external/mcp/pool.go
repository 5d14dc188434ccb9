package mcp

import (
	"context"
	"sync"
	"time"
)

const maxIdle = 16

// CacheStats counts the connections.
type CacheStats struct {
	Configured bool `json:"configured"`
	Entries    int  `json:"entries"`
	InUse      int  `json:"in_use"`
	Idle       int  `json:"idle"`
}

// pool shares one connection among the runs that have the same server and workspace, and
// keeps it for a while after the last, so that a chat's next turn finds it warm.
type pool struct {
	background  *background
	dial        func(context.Context, endpoint) (*connection, error)
	idleTimeout time.Duration

	mu    sync.Mutex // guards the slots' fields too
	slots map[string]*slot
}

type slot struct {
	key            string
	endpoint       endpoint
	conn           *connection
	connectAttempt *connectAttempt
	stall          error // why the last start took its whole time limit, if it did
	users          int
	rested         time.Time
	expiry         *time.Timer
}

// connectAttempt is one try at having a live connection, which all who need it wait for.
type connectAttempt struct {
	done chan struct{}
	conn *connection
	err  error
}

func (o *connectAttempt) wait(ctx context.Context) (*connection, error) {
	select {
	case <-o.done:
		return o.conn, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// hold keeps an endpoint's slot from expiring, until it is released.
func (p *pool) hold(e endpoint) *slot {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := e.key() + e.workspace
	s := p.slots[key]
	if s == nil {
		s = p.takeIdle(e, key)
	}
	if s == nil {
		s = &slot{key: key}
		p.slots[key] = s
	} else if s.expiry != nil {
		s.expiry.Stop()
	}
	s.endpoint = e
	s.users++
	return s
}

// takeIdle gives a new key to an idle slot of the same server, unless that server has learnt of its workspace.
// The caller holds mu.
func (p *pool) takeIdle(e endpoint, key string) *slot {
	for _, s := range p.slots {
		if s.users == 0 && s.endpoint.key() == e.key() && (s.conn == nil || s.conn.root.moveTo(e.workspace)) {
			delete(p.slots, s.key)
			s.key, p.slots[key] = key, s
			return s
		}
	}
	return nil
}

func (p *pool) release(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.users--
	if s.users > 0 {
		return
	}
	if p.slots[s.key] != s || (s.conn == nil && s.stall == nil) {
		p.evict(s)
		return
	}
	s.rested = time.Now()
	s.expiry = time.AfterFunc(p.idleTimeout, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if s.users == 0 {
			p.evict(s)
		}
	})
	idle, oldest := 0, s
	for _, other := range p.slots {
		if other.users == 0 {
			idle++
			if other.rested.Before(oldest.rested) {
				oldest = other
			}
		}
	}
	if idle > maxIdle {
		p.evict(oldest)
	}
}

// evict takes a slot out of the pool. Its connection ends with its last user. The caller holds mu.
func (p *pool) evict(s *slot) {
	if p.slots[s.key] == s {
		delete(p.slots, s.key)
	}
	if s.expiry != nil {
		s.expiry.Stop()
	}
	if c := s.conn; s.users == 0 && c != nil {
		s.conn = nil
		if !p.background.start(c.close) {
			c.close()
		}
	}
}

func (p *pool) retire(chosen func(endpoint) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.slots {
		if chosen(s.endpoint) {
			p.evict(s)
		}
	}
}

// open gives a held slot a connection, starting the server again if it has died, if its sandbox is out of date or,
// with ping, if it does not answer. That goes on if the caller stops waiting, so
// that an install is not cut short. It also says why the last start stalled, if it did.
func (p *pool) open(s *slot, ping bool) (o *connectAttempt, stall error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.connectAttempt != nil {
		return s.connectAttempt, s.stall
	}
	o = &connectAttempt{done: make(chan struct{})}
	c, e, life := s.conn, s.endpoint, p.background.life
	started := p.background.start(func() {
		if c != nil && !c.usable(life, ping) {
			c.close()
			c = nil
		}
		o.conn = c
		if c == nil {
			o.conn, o.err = p.dial(life, e)
		}
		p.mu.Lock()
		s.conn, s.connectAttempt, s.stall = o.conn, nil, nil
		if o.err != nil && e.explain(o.err).stalled {
			s.stall = o.err
		}
		p.mu.Unlock()
		p.release(s)
		close(o.done)
	})
	if started {
		s.connectAttempt = o
		s.users++
	} else {
		o.err = context.Canceled
		close(o.done)
	}
	return o, s.stall
}

// connectionOf is nil if the last start failed.
func (p *pool) connectionOf(s *slot) *connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	return s.conn
}

func (p *pool) connections() (all []*connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.slots {
		if s.conn != nil && !s.conn.closed.Load() {
			all = append(all, s.conn)
		}
	}
	return all
}

// Stats counts the servers that are connected or starting.
func (s *Servers) Stats() CacheStats {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	stats := CacheStats{Configured: true}
	for _, slot := range s.pool.slots {
		if slot.users > 0 && (slot.conn != nil || slot.connectAttempt != nil) {
			stats.InUse++
		} else if slot.conn != nil && !slot.conn.gone() {
			stats.Idle++
		}
	}
	stats.Entries = stats.InUse + stats.Idle
	return stats
}

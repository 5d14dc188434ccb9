package acp

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"net"
	"net/http"
	"strings"
	"sync"

	"hecate/backend/platform/peer"
	"hecate/backend/sandbox/loopback"
)

// services are what Hecate serves to agents: their model, and their MCP servers. Each has a token of its own,
// which works in one conversation, for as long as the process that was given it.
type services struct {
	mu       sync.Mutex
	handlers map[serviceKey]http.Handler
}

type serviceKey struct {
	conversation string
	token        [sha256.Size]byte // hashed, so that a lookup's time says nothing of it
}

func (s *services) add(conversation string, handler http.Handler) (token string, remove func()) {
	token = "hecate-" + rand.Text()
	key := serviceKey{conversation, sha256.Sum256([]byte(token))}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.handlers == nil {
		s.handlers = map[serviceKey]http.Handler{}
	}
	s.handlers[key] = handler
	return token, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.handlers, key)
	}
}

// of takes the token wherever a vendor's client puts its key.
func (s *services) of(conversation string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		token := cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"), bearer, r.URL.Query().Get("key"))
		s.mu.Lock()
		handler := s.handlers[serviceKey{conversation, sha256.Sum256([]byte(token))}]
		s.mu.Unlock()
		if handler == nil {
			refuseRequest(w, http.StatusUnauthorized, "This token is not one that Hecate gave this agent.")
			return
		}
		handler.ServeHTTP(w, r)
	})
}

// refuseRequest answers in a shape that every vendor's client reads.
func refuseRequest(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(
		encode(object{"type": "error", "error": object{"type": "invalid_request_error", "message": message}}),
	)
}

// listen serves an agent that has no sandbox, and so no proxy, on the user's loopback.
func listen(handler http.Handler) (url string, stop func(), err error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	return "http://" + listener.Addr().String(), loopback.Serve(peer.Private(listener), handler), nil
}

// serveModel passes a call on only while a run is there to pay for it.
func (l *link) serveModel(w http.ResponseWriter, r *http.Request) {
	if meter := l.meter.Load(); meter != nil {
		meter.ServeHTTP(w, r)
	} else {
		refuseRequest(w, http.StatusBadRequest, "Hecate passes model calls on only during a turn.")
	}
}

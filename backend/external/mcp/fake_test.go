package mcp_test

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/sandbox"
	"hecate/backend/testkit/test"
)

const serverRole = "--mcp-server"

func TestMain(m *testing.M) {
	sandbox.BecomeHelper()
	if len(os.Args) == 3 && os.Args[1] == serverRole {
		var f fake
		_ = json.Unmarshal([]byte(os.Args[2]), &f)
		f.serveStdio()
	}
	os.Exit(m.Run())
}

// fake is a server written by hand, so that it can break the rules as real ones do.
// A tool that has no canned result answers with its name and arguments.
type fake struct {
	Tools    []string // a name, or a whole definition
	Results  map[string]string
	PageSize int
	Habit    string // noisy, exits, silent, or slow
	Gate     string // a pipe that a slow one reads before it starts
}

type message struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name, Cursor string
		Arguments    json.RawMessage
	}
}

func quoted(text string) string { return string(test.Must(json.Marshal(text))) }

func (f fake) answer(m message) string {
	result := "{}"
	switch m.Method {
	case "initialize":
		result = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"fake","version":"1.2"}}`
	case "tools/list":
		result = f.page(m.Params.Cursor)
	case "tools/call":
		text := m.Params.Name + " " + string(m.Params.Arguments)
		switch m.Params.Name {
		case "environ":
			text = strings.Join(os.Environ(), "\n") + "\ncwd=" + test.Must(os.Getwd())
		case "pid":
			text = strconv.Itoa(os.Getpid())
		case "sh":
			var given struct{ Script string }
			_ = json.Unmarshal(m.Params.Arguments, &given)
			out, err := exec.Command("sh", "-c", given.Script).CombinedOutput()
			f.Results = map[string]string{
				"sh": fmt.Sprintf(
					`{"content":[{"type":"text","text":%s}],"isError":%t}`,
					quoted(string(out)),
					err != nil,
				),
			}
		case "crash":
			fmt.Fprintln(os.Stderr, "panic: out of cheese")
			syscall.Exit(3)
		case "hang":
			return ""
		}
		result = cmp.Or(f.Results[m.Params.Name], `{"content":[{"type":"text","text":`+quoted(text)+`}]}`)
	}
	return `{"jsonrpc":"2.0","id":` + string(m.ID) + `,"result":` + result + "}"
}

// page overlaps the one before, and the last one names its own cursor again.
func (f fake) page(cursor string) string {
	from, _ := strconv.Atoi(cursor)
	to, next := len(f.Tools), ""
	if f.PageSize > 0 {
		to, next = min(from+f.PageSize, to), strconv.Itoa(from+f.PageSize)
		if to == len(f.Tools) {
			next = cursor
		}
	}
	tools := slices.Clone(f.Tools[max(from-1, 0):to])
	for i, tool := range tools {
		if tool[0] != '{' {
			tools[i] = `{"name":` + quoted(tool) + `,"description":"Does it.","inputSchema":{"type":"object"}}`
		}
	}
	return `{"tools":[` + strings.Join(tools, ",") + `],"nextCursor":` + quoted(next) + "}"
}

func (f fake) serveStdio() {
	switch f.Habit {
	case "exits":
		fmt.Fprintln(os.Stderr, strings.Repeat("installing\n", 50)+"\x1b[31mbad key\x1b[0m", os.Getenv("KEY"))
		syscall.Exit(2)
	case "noisy":
		fmt.Println("Server listening on stdio\n{\"level\":\"info\"}")
		fmt.Fprint(os.Stderr, strings.Repeat("debug\n", 100_000))
	case "slow":
		_, _ = os.ReadFile(f.Gate)
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var m message
		if json.Unmarshal(lines.Bytes(), &m) == nil && m.ID != nil && f.Habit != "silent" {
			if m.Params.Name == "roots" { // it answers with the client's own answer
				fmt.Println(`{"jsonrpc":"2.0","id":"r","method":"roots/list"}`)
				lines.Scan()
				m.Params.Arguments = slices.Clone(lines.Bytes())
			}
			fmt.Println(f.answer(m))
		}
	}
	syscall.Exit(0) // os.Exit lingers under the race detector
}

func (f fake) stdio(name string) run.MCPServer {
	return run.MCPServer{
		Name:    name,
		Command: test.Must(os.Executable()),
		Args:    []string{serverRole, string(test.Must(json.Marshal(f)))},
	}
}

// site serves a fake over HTTP, with sessions and without the listening stream.
type site struct {
	URL string

	mu       sync.Mutex
	fake     fake
	session  string
	sessions int
	calls    []string
	header   http.Header
	// guard, if set, may answer a request instead.
	guard func(http.ResponseWriter, *http.Request) bool
}

func (f fake) http(t *testing.T) *site {
	s := &site{fake: f}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL + "/mcp"
	return s
}

func (s *site) as(name string) run.MCPServer { return run.MCPServer{Name: name, URL: s.URL} }

func (s *site) with(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *site) called() (calls []string) {
	s.with(func() { calls = slices.Clone(s.calls) })
	return calls
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var m message
	switch {
	case s.guard != nil && s.guard(w, r):
	case r.Method != http.MethodPost || json.NewDecoder(r.Body).Decode(&m) != nil:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case m.Method != "initialize" && r.Header.Get("Mcp-Session-Id") != s.session:
		w.WriteHeader(http.StatusNotFound)
	case m.ID == nil:
		w.WriteHeader(http.StatusAccepted)
	default:
		s.header = r.Header
		switch m.Method {
		case "initialize":
			s.session, s.sessions = rand.Text(), s.sessions+1
		case "tools/call":
			s.calls = append(s.calls, m.Params.Name)
		}
		w.Header().Set("Mcp-Session-Id", s.session)
		if m.Params.Name == "vanish" { // it takes the call, and forgets the session before the stream is resumed
			s.session = "lost"
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, "id: 1\nretry: 10\ndata: \n\n")
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, s.fake.answer(m))
	}
}

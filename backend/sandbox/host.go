package sandbox

import (
	"context"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"hecate/backend/platform/peer"
	"hecate/backend/sandbox/cmdenv"
	"hecate/backend/sandbox/console"
	"hecate/backend/sandbox/limit"
	"hecate/backend/sandbox/loopback"
	"hecate/backend/sandbox/process"
)

const probeTimeout = 5 * time.Second

// A host is where a Box's processes live: in bubblewrap, under Landlock or Seatbelt, or unconfined.
type host interface {
	// run returns when the program has exited. If ctx ends first, it ends the
	// program's whole tree.
	run(ctx context.Context, p process.Program, access Access, stdout, stderr *os.File) (process.Outcome, error)
	console() (console.Console, error)
	// environ is what every command's environment starts from.
	environ() []string
	// confines reports whether Spec's rules are enforced; allows, what they permit for a path of the host.
	confines() bool
	allows(path string) (read, write bool)
	// loopback is nil where commands share the host's.
	loopback() loopback.Network
	// measured is how the watchdog sees the processes and the temporary files.
	measured() limit.Target
	// close ends every process that is left. No run is in progress.
	close() error
}

// hostProxy serves handler, if there is one, on the host's loopback, and gives
// the environment of commands that run there.
func hostProxy(handler http.Handler) (env []string, stop func(), err error) {
	if handler == nil {
		return cmdenv.Scrubbed(), func() {}, nil
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	port := listener.Addr().(*net.TCPAddr).Port
	return append(cmdenv.Scrubbed(), cmdenv.Proxy(port)...), loopback.Serve(peer.Private(listener), handler), nil
}

// recordingProxy tells Feedback which hosts commands contact, since npm and pip do not say which one wanted a login.
func (s Spec) recordingProxy() http.Handler {
	if s.Proxy == nil {
		return nil
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.Feedback.RecordContact(strings.ToLower(r.URL.Hostname()))
		s.Proxy.ServeHTTP(w, r)
	})
}

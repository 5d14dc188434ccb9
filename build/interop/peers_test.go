//go:build interop

// Package interop tests the built program against real third-party agents,
// clients and servers, which are on PATH. Only run.sh may start it.
package interop

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"hecate/backend/api/client"
	"hecate/backend/testkit/test"
	"hecate/build/served"
)

func TestMain(m *testing.M) {
	links, err := net.Interfaces()
	for _, link := range links {
		if link.Flags&net.FlagUp != 0 && link.Flags&net.FlagLoopback == 0 {
			err = fmt.Errorf("the network interface %s is up", link.Name)
		}
	}
	if err != nil || os.Getenv("HECATE_BIN") == "" {
		fmt.Fprintf(os.Stderr,
			"These tests run only in a network of their own (%v). Run `build/task test:interop`.\n", err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// hecate is a running `hecate serve`.
type hecate struct {
	*client.Client
	// env is its whole environment. Another command that is given it attaches to the same store.
	env     []string
	address string
}

// startHecate serves a fresh store, with these variables besides the defaults.
func startHecate(t *testing.T, variables ...string) *hecate {
	nothing := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(nothing.Close)
	address := served.FreeAddress(t)
	env := append(os.Environ(), "HECATE_ADDRESS="+address, "HECATE_DATA_DIR="+t.TempDir(),
		"PROVIDER_OLLAMA_BASE_URL="+nothing.URL, "PROVIDER_LLAMACPP_BASE_URL="+nothing.URL,
		"PROVIDER_LMSTUDIO_BASE_URL="+nothing.URL)
	serve := exec.Command(os.Getenv("HECATE_BIN"), "serve")
	serve.Env, serve.Stderr = slices.Concat(env, variables), t.Output()
	test.OK(t, serve.Start())
	t.Cleanup(func() {
		_ = serve.Process.Signal(syscall.SIGTERM)
		_ = serve.Wait()
	})
	served.Await(t, "Hecate to listen", func() bool { return listens(address) })
	return &hecate{client.New(test.Address(address)), serve.Env, "http://" + address}
}

func listens(address string) bool {
	connection, err := net.Dial("tcp", address)
	return err == nil && connection.Close() == nil
}

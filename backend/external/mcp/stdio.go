package mcp

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"hecate/backend/core/sandboxes"
	"hecate/backend/platform/bound"
	"hecate/backend/sandbox"
)

const (
	codeNotFound = 127
	// writeTimeout is how long a program may leave its input unread.
	writeTimeout = 30 * time.Second
)

// surroundings are what a server needs beyond a command's environment: to
// install itself from behind a proxy, to open a window, and to find Docker.
var surroundings = []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
	"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "DOCKER_HOST", "SHELL"}

func (c *connection) spawn(ctx context.Context, boxes *sandboxes.Sandboxes) (wire transport.Interface, err error) {
	if info, err := os.Stat(c.Dir); c.Dir != "" && (err != nil || !info.IsDir()) {
		return nil, &serverError{
			reason: "The folder that it starts in, " + c.hide(c.Dir) + ", does not exist.",
			remedy: "Correct its cwd.",
		}
	}
	if c.Confined {
		err = c.spawnConfined(ctx, boxes)
	} else {
		err = c.spawnUnconfined(ctx)
	}
	if err != nil {
		return nil, err
	}
	output := bound.NewLines(c.child.Stdout, maxMessageBytes).Reader(func([]byte, error) error {
		c.overflowed.Store(true)
		return errExcess
	})
	pipes := transport.NewIO(output, stdinWriter{c.child}, nil)
	transport.WithCommandLogger(slog.New(slog.DiscardHandler))(pipes)
	return recorder{pipes}, nil
}

func (c *connection) spawnUnconfined(ctx context.Context) (err error) {
	var env []string
	for _, name := range surroundings {
		if value, set := sandbox.Variable(ctx, name); set {
			env = append(env, name+"="+value)
		}
	}
	argv := append([]string{c.Command}, c.Args...)
	c.child, err = sandbox.Spawn(ctx, argv, c.Dir, append(env, c.environ()...), &c.log)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return c.notFound()
	}
	return err
}

func (c *connection) notFound() *serverError {
	return &serverError{reason: "Its command, " + c.hide(c.Command) + ", or a program that it needs, was not found.",
		remedy: "Install it, or give its full path."}
}

// stdinWriter ends a program that has stopped reading, since no context interrupts a write.
type stdinWriter struct{ child *sandbox.Child }

func (i stdinWriter) Write(data []byte) (int, error) {
	defer time.AfterFunc(writeTimeout, i.child.Close).Stop()
	return i.child.Stdin.Write(data)
}

func (i stdinWriter) Close() error { return i.child.Stdin.Close() }

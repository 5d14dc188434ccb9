package codeintel

import (
	"context"
	"os"
	"slices"
	"sync"
)

// maxUnread bounds the messages that wait for a server to read them.
const maxUnread = 256

// server is the process of a language server, and its pipes.
type server struct {
	*process
	frames *frames
	// outbox keeps us reading while the server is not, so that neither waits for the other.
	outbox  chan []byte
	writing sync.WaitGroup
}

// rejection is an error that a server answered with.
type rejection struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (r *rejection) Error() string { return "answered: " + excerpt([]byte(r.Message), 0) }

func (c *querySandbox) serve(ctx context.Context, program Discovery) (*server, error) {
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, unstartable(program)
	}
	argv := append([]string{program.command()}, program.by.serve...)
	if program.script != "" {
		argv = slices.Concat([]string{program.command(), program.script}, tsserverArgs)
	}
	s := &server{process: c.startCommand(ctx, argv, stdin, nil), outbox: make(chan []byte, maxUnread)}
	s.frames = newFrames(s.output)
	s.writing.Go(func() {
		defer input.Close()
		for data := range s.outbox {
			_, _ = input.Write(data) // A server that has gone is noticed by reading.
		}
	})
	return s, nil
}

func (s *server) send(data []byte) error {
	select {
	case s.outbox <- data:
		return nil
	default:
		return errTooMuch
	}
}

func (s *server) close() {
	close(s.outbox)
	s.stop()
	s.writing.Wait()
}

package sandbox

import (
	"context"
	"errors"
	"io"
	"os"

	"hecate/backend/sandbox/fileserver"
)

// ErrUnconfined means that commands have the user's full rights, so what they can read is no limit.
var ErrUnconfined = errors.New("there is no sandbox")

// ReadFiles gives a reader of the files that the Box's commands can read, as they see them.
// It works until ctx ends or stop is called, which the caller must do.
func (b *Box) ReadFiles(ctx context.Context) (files *fileserver.Client, stop func(), err error) {
	if !b.host.confines() {
		return nil, nil, ErrUnconfined
	}
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	output, stdout := io.Pipe()
	context.AfterFunc(ctx, func() { output.Close() })
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer stdin.Close()
		_, err := b.Pipe(ctx, Piped{Argv: []string{b.selfPath(), fileserver.Role}, Stdin: stdin, Stdout: stdout})
		stdout.CloseWithError(err)
	}()
	return fileserver.NewClient(input, output), func() {
		input.Close()
		cancel()
		<-done
	}, nil
}

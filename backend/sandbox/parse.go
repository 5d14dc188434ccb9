package sandbox

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"sync"

	"hecate/backend/sandbox/parser"
)

// maxProblemBytes bounds a parser's answer, which may quote the file.
const maxProblemBytes = 64 << 10

// FindSyntaxError has package parser check a text, in a process of its own.
// An error means that the text could not be judged.
func FindSyntaxError(ctx context.Context, name, text string) (problem *parser.Problem, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	child, err := Spawn(ctx, []string{self, parser.Role, name}, "", nil, nil)
	if err != nil {
		return nil, err
	}
	var writing sync.WaitGroup
	defer writing.Wait()
	defer child.Close()
	defer context.AfterFunc(ctx, child.Close)()
	writing.Go(func() {
		_, _ = io.WriteString(child.Stdin, text) // A parser that has gone is noticed by reading.
		child.Stdin.Close()
	})
	err = json.NewDecoder(io.LimitReader(child.Stdout, maxProblemBytes)).Decode(&problem)
	return problem, err
}

// Package process starts a program so that its whole tree can be ended: in a
// process group on Unix, and in a Job Object on Windows. It confines nothing.
package process

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"

	"hecate/backend/sandbox/cmdenv"
)

// Program is a command as it is started. It can be sent to a helper as JSON.
type Program struct {
	Argv []string
	Dir  string
	// Variables change the host's environment, and Env goes on top of both.
	Variables cmdenv.Changes
	Env       []string
	// Terminal makes the program's output its controlling terminal, and its end that of its whole tree.
	Terminal bool
	// EndsTree ends what the program has started when it exits.
	EndsTree bool
	// MaxProcesses, if set, is the sandbox's limit. On Linux the kernel then refuses to go far past it.
	MaxProcesses int

	// Stdin, if set, is its input. It goes to a helper beside the JSON.
	Stdin *os.File `json:"-"`
}

// Outcome is how a program ended.
type Outcome struct {
	Code      int
	Stopped   bool
	Survivors bool
}

// Command prepares the program in a session of its own, with env as the host's environment.
func (p Program) Command(env []string, stdout, stderr *os.File) *exec.Cmd {
	env = slices.Concat(p.Variables.ApplyTo(env), p.Env, []string{"PWD=" + p.Dir})
	cmd := exec.Command(cmdenv.FindProgram(p.Argv[0], cmdenv.Lookup(env, "PATH")), p.Argv[1:]...)
	cmd.Dir, cmd.Env = p.Dir, env
	cmd.Stdout, cmd.Stderr = stdout, stderr
	cmd.SysProcAttr = Detached()
	if p.Terminal {
		cmd.Stdin = cmp.Or(p.Stdin, stdout)
		setControllingTerminal(cmd.SysProcAttr)
	} else if p.Stdin != nil {
		cmd.Stdin = p.Stdin
	}
	return cmd
}

// ReportStartFailure reports a program that could not be started as a shell would,
// since the mistake is the command's and its author can correct it.
func (p Program) ReportStartFailure(err error, stderr *os.File) Outcome {
	// A missing directory is otherwise reported under the program's name.
	if _, missing := os.Stat(p.Dir); missing != nil {
		err = missing
	}
	fmt.Fprintln(stderr, err)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return Outcome{Code: 127}
	}
	return Outcome{Code: 126}
}

package tool

import (
	"errors"
	"strings"

	"hecate/backend/core/policy"
	"hecate/backend/sandbox"
)

type shellArgs struct {
	Command   string `json:"command"`
	Directory string `json:"working_directory,omitempty" doc:"Default: the workspace."`
	TimeoutMS int    `json:"timeout_ms,omitempty" doc:"How long to wait, up to an hour. The command then goes on as a terminal."`
}

func shellExec() Tool {
	return New(Spec[shellArgs]{
		Name: "shell_exec",
		About: "Run a " + sandbox.ShellName() + " command and get its exit status and output. " +
			"Each call starts a new shell, with no input and no terminal. " +
			"Long output is cut in the middle. To read, search or change files, prefer the file tools.",
		MinEffect: policy.Execute,
		Bind: func(a shellArgs) (Call, error) {
			if strings.TrimSpace(a.Command) == "" || strings.Contains(a.Command, "\x00") {
				return Call{}, errors.New(`"command" must not be blank or hold a NUL character`)
			}
			if patch, err := patchInCommand(a.Command, a.Directory); err != nil {
				return Call{}, err
			} else if patch != nil {
				return bindPatch(patchArgs{Text: patch.text}, patch.dir)
			}
			c := command{text: a.Command, argv: sandbox.Shell(a.Command), dir: a.Directory, timeoutMS: a.TimeoutMS}
			return c.call("shell_exec", policy.GateShell), nil
		},
	})
}

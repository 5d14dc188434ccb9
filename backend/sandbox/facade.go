package sandbox

import (
	"context"

	"hecate/backend/sandbox/cmdenv"
	"hecate/backend/sandbox/detach"
	"hecate/backend/sandbox/feedback"
	"hecate/backend/sandbox/loginshell"
	"hecate/backend/sandbox/loopback"
	"hecate/backend/sandbox/output"
	"hecate/backend/sandbox/shell"
	"hecate/backend/sandbox/view"
)

// This file passes on what the rest of Hecate needs from the packages below, which document it.

type (
	// Folder is a folder of the host that the user lets commands see.
	Folder = view.Folder
	// Port is a TCP port that something in a sandbox listens on.
	Port = loopback.Port
	// Secrets are values that commands may use and nobody may read.
	Secrets = output.Secrets
	// Screen turns a program's output into plain text.
	Screen = output.Screen
	// Feedback collects a Report between commands.
	Feedback = feedback.Collector
	// Report is what the model and the user should be told after a command.
	Report = feedback.Report
	// Refusal is something that a command asked for and the sandbox withheld.
	Refusal = feedback.Refusal
)

const (
	// MinSecret is the length of the shortest value that is masked.
	MinSecret = output.MinSecret
	// MaxInput bounds one write to a terminal.
	MaxInput = detach.MaxInput
)

// CheckFolder says why a folder, given by its real path, can never be granted.
func CheckFolder(path string, hidden []string) error { return view.CheckFolder(path, hidden) }

// CheckVariable says why a folder cannot have a variable of this name.
func CheckVariable(name string) error { return cmdenv.CheckVariable(name) }

// Portable picks the variables of a terminal that commands would be given.
func Portable(environ []string) []string { return cmdenv.Portable(environ) }

// FindMasks gives the start and the end of each part of a text that looks like a secret's mask.
func FindMasks(text string) [][]int { return output.FindMasks(text) }

// NewScreen gives its text to emit, which must not keep the slice.
func NewScreen(emit func(text []byte)) *Screen { return output.NewScreen(emit) }

// Plain gives output as text, without escape codes.
func Plain(data []byte) string { return output.Plain(data) }

// Shell is the argv that runs a script in this platform's shell.
func Shell(script string) []string { return shell.Command(script) }

// ShellName names that shell, so that a model writes in its dialect.
func ShellName() string { return shell.Name() }

// TerminalCommand gives the argv and the title for what a terminal was asked to run.
func TerminalCommand(command string, args []string) (argv []string, title string, err error) {
	return shell.TerminalCommand(command, args)
}

// AdoptLoginPath starts to give this process the PATH of the user's login shell.
func AdoptLoginPath() { loginshell.AdoptPath() }

// AwaitLoginPath returns when PATH is final, with a notice if the login shell's could not be read.
func AwaitLoginPath(ctx context.Context) (notice string) { return loginshell.AwaitPath(ctx) }

// Variable gives a variable of this process or else of the login shell.
func Variable(ctx context.Context, name string) (value string, set bool) {
	return loginshell.Variable(ctx, name)
}

// VariableNames lists what Variable can read.
func VariableNames(ctx context.Context) []string { return loginshell.VariableNames(ctx) }

// SigningEnviron is the environment for the user's signing program.
func SigningEnviron() []string { return loginshell.SigningEnviron() }

// ShellIsPOSIX is false on a Windows that has only PowerShell.
func ShellIsPOSIX() bool { return shell.IsPOSIX() }

// Words lists the words of a script's commands, without what the shell would expand.
func Words(script string) []string { return shell.Words(script) }

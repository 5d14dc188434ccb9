// Package shell finds the platform's shell, and reads the words of its scripts.
package shell

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"hecate/backend/platform/fault"
)

type dialect struct {
	name        string
	argv        []string // all but the script
	interactive []string
	adapt       func(script string) string // nil if a script needs no change
}

var platformShell = sync.OnceValue(findShell)

// Command is the argv that runs a script in this platform's shell.
func Command(script string) []string {
	return platformShell().command(script)
}

func (s dialect) command(script string) []string {
	if s.adapt != nil {
		script = s.adapt(script)
	}
	return append(slices.Clone(s.argv), script)
}

// TerminalCommand reads what a terminal was asked to run: a program if there are
// arguments, a script if there are none, and the shell itself if there is nothing.
// The title is shell text that means the same.
func TerminalCommand(command string, args []string) (argv []string, title string, err error) {
	argv = append([]string{command}, args...)
	switch blank := strings.TrimSpace(command) == ""; {
	case strings.Contains(strings.Join(argv, ""), "\x00") || blank && len(args) > 0:
		return nil, "", fault.New(fault.Invalid, "The command holds a NUL character, or has arguments and no program.").
			Try("Correct it.")
	case blank:
		argv = slices.Clone(platformShell().interactive)
		return argv, filepath.Base(argv[0]), nil
	case len(args) == 0:
		return Command(command), command, nil
	}
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i], _ = syntax.Quote(word, syntax.LangBash) // It fails only for a NUL.
	}
	return argv, strings.Join(words, " "), nil
}

// Name names the shell, so that a model writes in its dialect.
func Name() string { return platformShell().name }

// IsPOSIX reports whether that shell is bash or sh.
func IsPOSIX() bool { return !strings.Contains(Name(), "PowerShell") }

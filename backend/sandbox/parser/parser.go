// Package parser finds the first syntax error in a source file. It would rather miss one than call a valid file
// broken. The parsers recurse and backtrack, so a file could exhaust the stack or take for ever: they run in a
// process of their own, which reads only its input and runs none of it.
package parser

import (
	"encoding/json"
	"io"
	"os"
	"path"
	"runtime/debug"
	"strings"
	"syscall"
)

// Role is the argument that makes the program check one file. The file's name follows it.
const Role = "--sandbox-parse"

// MaxBytes bounds a file that is checked.
const MaxBytes = 1 << 20

const maxStackBytes = 64 << 20

// A Problem is a syntax error. Line counts from 1, and is 0 if the parser names none.
type Problem struct {
	Line    int
	Message string
}

type language struct {
	check func(name, text string) *Problem
	// dialects says that files of this name may be in a dialect that the parser does not know, such as a template.
	dialects bool
}

var languages = map[string]language{
	".go":    {check: checkGo},
	".ts":    {check: checkScript},
	".mts":   {check: checkScript},
	".cts":   {check: checkScript},
	".tsx":   {check: checkScript},
	".js":    {check: checkScript, dialects: true},
	".mjs":   {check: checkScript, dialects: true},
	".cjs":   {check: checkScript, dialects: true},
	".jsx":   {check: checkScript, dialects: true},
	".json":  {check: checkJSON, dialects: true},
	".jsonc": {check: checkJSON, dialects: true},
	".ipynb": {check: checkJSON},
	".toml":  {check: checkTOML, dialects: true},
	".yaml":  {check: checkYAML, dialects: true},
	".yml":   {check: checkYAML, dialects: true},
	".sh":    {check: checkShell, dialects: true},
	".bash":  {check: checkShell, dialects: true},
}

func languageOf(name string) language { return languages[strings.ToLower(path.Ext(name))] }

// Knows reports whether there is a parser for a slash-separated path.
func Knows(name string) bool { return languageOf(name).check != nil }

// HasDialects reports whether a file that the parser never accepted may yet be valid.
func HasDialects(name string) bool { return languageOf(name).dialects }

// Main never returns in a process that was started as a parser. It prints the Problem, or null.
func Main() {
	if len(os.Args) != 3 || os.Args[1] != Role || !Knows(os.Args[2]) {
		return
	}
	debug.SetMaxStack(maxStackBytes)
	text, err := io.ReadAll(io.LimitReader(os.Stdin, MaxBytes))
	if err != nil || json.NewEncoder(os.Stdout).Encode(check(os.Args[2], string(text))) != nil {
		syscall.Exit(1)
	}
	syscall.Exit(0) // os.Exit lingers for a second under the race detector.
}

func check(name, text string) *Problem {
	return languageOf(name).check(name, strings.TrimPrefix(text, "\ufeff"))
}

package codeintel

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"hecate/backend/platform/bound"
	"hecate/backend/sandbox"
	"hecate/backend/sandbox/parser"
)

// syntaxChecker is a program of the user's that parses its input, and runs none of it.
type syntaxChecker struct {
	program string
	check   func(context.Context, Project, *checkerRun) (*parser.Problem, error)
	// mayLag is set if the program can be older than the project's language, with no sign of that.
	mayLag bool
}

var syntaxCheckers = map[string]syntaxChecker{
	".py":   {"python3", checkPython, false},
	".pyi":  {"python3", checkPython, false},
	".rs":   {"rustfmt", checkRust, false},
	".java": {"javac", checkJava, true},
	".rb":   {"ruby", checkRuby, true},
	".php":  {"php", checkPHP, true},
}

var errUnjudged = errors.New("the file's syntax could not be judged")

// ChecksSyntax reports whether FindSyntaxError knows the language of a slash-separated path.
func ChecksSyntax(at string) bool {
	return parser.Knows(at) || syntaxCheckers[path.Ext(at)].program != ""
}

// HasDialects reports whether a file that was never accepted may yet be valid.
func HasDialects(at string) bool {
	return parser.HasDialects(at) || syntaxCheckers[path.Ext(at)].mayLag
}

// FindSyntaxError gives the first syntax error in a text for the file at a path, or nil if it has none.
// An error means that the text could not be judged, as when the program for it is not installed.
func (p Project) FindSyntaxError(ctx context.Context, at, text string) (problem *parser.Problem, err error) {
	checker, external := syntaxCheckers[path.Ext(at)]
	switch {
	case len(text) > parser.MaxBytes || !ChecksSyntax(at):
		return nil, errUnjudged
	case external && p.Posture.NeedsConsent:
		return nil, errUnjudged
	}
	err = p.bounded(ctx, func(ctx context.Context, t trust) error {
		if !external {
			problem, err = sandbox.FindSyntaxError(ctx, at, text)
			return err
		}
		found := Discovery{Provider: checker.program}
		found.Path, _ = t.first(onPath(checker.program), false)
		if found.Path == "" {
			return errUnjudged
		}
		c, err := p.confine(ctx, t, found)
		if err != nil {
			return err
		}
		defer c.close()
		problem, err = checker.check(ctx, p, &checkerRun{c, found, text})
		return err
	})
	return problem, err
}

// checkerRun is a checker in its sandbox, and the text that it is to parse.
type checkerRun struct {
	sandbox *querySandbox
	program Discovery
	text    string
}

// said runs the checker, and gives the start of all that it printed.
func (r *checkerRun) said(ctx context.Context, args ...string) (output string, code int, err error) {
	stdin, input, err := os.Pipe()
	if err != nil {
		return "", 0, err
	}
	var writing sync.WaitGroup
	defer writing.Wait()
	writing.Go(func() {
		defer input.Close()
		_, _ = io.WriteString(input, r.text) // A checker that has gone is noticed by its exit.
	})
	argv := append([]string{r.program.command()}, args...)
	if runtime.GOOS != "windows" { // A sandbox gives a program that has an input no stderr of its own.
		argv = append([]string{"/bin/sh", "-c", `exec "$@" 2>&1`, "sh"}, argv...)
	}
	p := r.sandbox.startCommand(ctx, argv, stdin, nil)
	head := &bound.Head{Limit: maxProbeBytes}
	_, err = io.Copy(head, p.output)
	if ran := p.stop(); !ran || err != nil {
		return "", 0, errUnjudged
	}
	return head.String(), p.exit.Code, nil
}

// The text is passed as UTF-8, whatever encoding it declares. Python is isolated from the user's and the project's
// modules, and ast.parse runs nothing.
const pythonScript = `import ast, sys
try:
    ast.parse(sys.stdin.buffer.read().decode("utf-8-sig"))
    print("valid")
except SyntaxError as e:
    print("invalid", sys.version_info[1], e.lineno or 0, e.msg)`

var (
	pythonVerdict = regexp.MustCompile(`(?m)^invalid (\d+) (\d+) (.*)`)
	// anyPython matches errors that no later version has made valid.
	anyPython = regexp.MustCompile(`indent|never closed|^unmatched|does not match opening|unterminated triple`)
	// wantedPython finds the minor version in .python-version, pyvenv.cfg or pyproject.toml.
	wantedPython = regexp.MustCompile(`(?m)^(?:(?:requires-)?python *= *["'][>=~^ ]*|version(?:_info)? = )?3\.(\d+)`)
)

func checkPython(ctx context.Context, p Project, r *checkerRun) (*parser.Problem, error) {
	said, _, err := r.said(ctx, "-I", "-S", "-W", "ignore", "-c", pythonScript)
	if err != nil || strings.TrimSpace(said) == "valid" {
		return nil, err
	}
	found := pythonVerdict.FindStringSubmatch(said)
	if found == nil {
		return nil, errUnjudged
	}
	minor, _ := strconv.Atoi(found[1])
	if !anyPython.MatchString(found[3]) && p.pythonMinor() > minor {
		return nil, errUnjudged
	}
	line, _ := strconv.Atoi(found[2])
	return &parser.Problem{Line: line, Message: found[3] + " (Python 3." + found[1] + ")"}, nil
}

// pythonMinor gives the newest Python 3 that the workspace asks for, or 0.
func (p Project) pythonMinor() (minor int) {
	for _, name := range []string{".python-version", ".venv/pyvenv.cfg", "venv/pyvenv.cfg", "pyproject.toml"} {
		text, _ := p.Files.Text(name) // one that is missing asks for nothing
		if found := wantedPython.FindSubmatch(text); found != nil {
			n, _ := strconv.Atoi(string(found[1]))
			minor = max(minor, n)
		}
	}
	return minor
}

var rustError = regexp.MustCompile(`(?m)^error(?:\[\w+\])?: (.*)\n *--> <stdin>:(\d+)`)

// checkRust accepts what any edition does, since their keywords differ.
func checkRust(ctx context.Context, _ Project, r *checkerRun) (problem *parser.Problem, err error) {
	for _, edition := range []string{"2021", "2024", "2015"} {
		said, code, err := r.said(ctx, "--edition", edition, "--color", "never")
		if err != nil || code == 0 {
			return nil, err
		}
		if found := rustError.FindStringSubmatch(said); found != nil && problem == nil {
			line, _ := strconv.Atoi(found[2])
			problem = &parser.Problem{Line: line, Message: found[1]}
		}
	}
	if problem == nil {
		return nil, errUnjudged
	}
	return problem, nil
}

// firstError runs a checker, and finds a line number and a message in what it prints, in groups of those names.
func (r *checkerRun) firstError(ctx context.Context, pattern *regexp.Regexp, args ...string) (*parser.Problem, error) {
	said, code, err := r.said(ctx, args...)
	if err != nil || code == 0 {
		return nil, err
	}
	found := pattern.FindStringSubmatch(said)
	if found == nil {
		return nil, errUnjudged
	}
	line, _ := strconv.Atoi(found[pattern.SubexpIndex("line")])
	return &parser.Problem{Line: line, Message: strings.TrimSpace(found[pattern.SubexpIndex("message")])}, nil
}

var (
	javaError = regexp.MustCompile(`\.java:(?P<line>\d+): error: (?P<message>.*)`)
	rubyError = regexp.MustCompile(`(?m)-:(?P<line>\d+): (?P<message>(?:syntax error|unterminated).*)`)
	phpError  = regexp.MustCompile(`Parse error: +(?P<message>.*) in Standard input code on line (?P<line>\d+)`)
)

// checkJava stops the compiler after its parser, so that it needs no other class.
func checkJava(ctx context.Context, _ Project, r *checkerRun) (*parser.Problem, error) {
	file := filepath.Join(r.sandbox.neutral, "Checked.java") // javac does not read its input
	if err := os.WriteFile(file, []byte(r.text), 0o600); err != nil {
		return nil, err
	}
	problem, err := r.firstError(ctx, javaError, "-J-Duser.language=en", "-J-XX:TieredStopAtLevel=1", "-proc:none",
		"-encoding", "UTF-8", "-XDshould-stop.ifError=PARSE", "-XDshould-stop.ifNoError=PARSE",
		"-XDshouldStopPolicy=PARSE", file) // the last is its name in Java 8
	if problem != nil && strings.Contains(problem.Message, "preview feature") {
		return nil, errUnjudged
	}
	return problem, err
}

func checkRuby(ctx context.Context, _ Project, r *checkerRun) (*parser.Problem, error) {
	return r.firstError(ctx, rubyError, "--disable-gems", "-W0", "-Ku", "-c")
}

func checkPHP(ctx context.Context, _ Project, r *checkerRun) (*parser.Problem, error) {
	return r.firstError(ctx, phpError, "-n", "-l")
}

package parser

import (
	"errors"
	goparser "go/parser"
	"go/scanner"
	"go/token"
	"path"
	"regexp"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
	"mvdan.cc/sh/v3/syntax"
)

func checkGo(name, text string) *Problem {
	files := token.NewFileSet()
	_, err := goparser.ParseFile(files, name, text, goparser.SkipObjectResolution)
	found, _ := errors.AsType[scanner.ErrorList](err)
	// The project's Go may be newer than this parser, and allow generic methods.
	if len(found) == 0 || strings.Contains(found[0].Msg, "must have no type parameters") {
		return nil
	}
	// A //line comment changes the line that the parser names.
	line := strings.Count(text[:min(found[0].Pos.Offset, len(text))], "\n") + 1
	return &Problem{line, found[0].Msg}
}

var (
	declarationFile = regexp.MustCompile(`\.d(\.\w+)?\.[cm]?ts$`)
	flowTypes       = regexp.MustCompile(`@(no)?flow\b|(?m)^\s*(import|export) type\b`)
	// grammarError matches what is wrong in any dialect and with any settings. esbuild's other errors are about
	// meaning, such as a name that is declared twice.
	grammarError = regexp.MustCompile(`^(Expected|Unexpected|Unterminated|Syntax error|The character)`)
)

func checkScript(name, text string) *Problem {
	options := api.TransformOptions{Loader: api.LoaderJSX, LogLevel: api.LogLevelSilent, JSX: api.JSXPreserve}
	switch ending := strings.ToLower(path.Ext(name)); {
	case ending == ".tsx":
		options.Loader = api.LoaderTSX
	case declarationFile.MatchString(name): // esbuild has no mode for these, and takes them as it does this block
		options.Loader, text = api.LoaderTS, "declare module 'm' {"+text+"\n}"
	case strings.HasSuffix(ending, "ts"):
		options.Loader = api.LoaderTS
	case flowTypes.MatchString(text):
		return nil
	}
	options.TsconfigRaw = `{"compilerOptions": {"experimentalDecorators": true}}`
	for _, found := range api.Transform(text, options).Errors {
		if found.Location != nil && grammarError.MatchString(found.Text) {
			return &Problem{found.Location.Line, found.Text}
		}
	}
	return nil
}

var bashOrSh = regexp.MustCompile(`^#!.*[/ ](ba|da)?sh\b`)

func checkShell(name, text string) *Problem {
	if strings.HasPrefix(text, "#!") && !bashOrSh.MatchString(text) {
		return nil
	}
	_, err := syntax.NewParser().Parse(strings.NewReader(text), name)
	found, ok := errors.AsType[syntax.ParseError](err)
	// Bash reads arithmetic and expansions only when it runs them, and so accepts more of those than this parser.
	if !ok || !shellStructure.MatchString(found.Text) {
		return nil
	}
	return &Problem{int(found.Pos.Line()), found.Text}
}

var shellStructure = regexp.MustCompile("^(reached EOF|unclosed here-doc)|must end with|can only be used|" +
	"must be followed by (a statement|`?\"?(then|do|in)\\b)")

package codeintel

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Operation is a kind of question.
type Operation string

const (
	Capabilities     Operation = "capabilities"
	Definition       Operation = "definition"
	References       Operation = "references"
	Hover            Operation = "hover"
	DocumentSymbols  Operation = "document_symbols"
	WorkspaceSymbols Operation = "workspace_symbols"
	Diagnostics      Operation = "diagnostics"
	StructuralSearch Operation = "structural_search"
)

var semantic = []Operation{Definition, References, Hover, DocumentSymbols, WorkspaceSymbols, Diagnostics}

// Limits on a request's text.
const (
	MaxPathBytes     = 4 << 10
	MaxLanguageBytes = 64
	MaxQueryBytes    = 16 << 10
	MaxSelectorBytes = 128
)

// Request is a question. Line and Column start at 1, and Column counts bytes.
type Request struct {
	Operation                       Operation
	Path, Language, Query, Selector string
	Line, Column, MaxResults        int
}

type language struct {
	name       string // as ast-grep knows it
	extensions []string
	aliases    []string
	server     *provider
	id         string // as the server knows it
}

var languages = []language{
	{"go", []string{"go"}, []string{"golang"}, gopls, "go"},
	{"typescript", []string{"ts", "mts", "cts"}, nil, tsc, "typescript"},
	{"tsx", []string{"tsx"}, []string{"typescriptreact"}, tsc, "typescriptreact"},
	{"javascript", []string{"js", "mjs", "cjs"}, nil, tsc, "javascript"},
	{"jsx", []string{"jsx"}, []string{"javascriptreact"}, tsc, "javascriptreact"},
	{"python", []string{"py", "pyi"}, nil, pyright, "python"},
	{"rust", []string{"rs"}, nil, rustAnalyzer, "rust"},
	{name: "java", extensions: []string{"java"}},
	{"c", []string{"c", "h"}, nil, clangd, "c"},
	{"cpp", []string{"cpp", "cc", "cxx", "hpp", "hh"}, []string{"c++"}, clangd, "cpp"},
	{name: "csharp", extensions: []string{"cs"}, aliases: []string{"c#"}},
	{name: "html", extensions: []string{"html", "htm"}},
	{name: "css", extensions: []string{"css"}},
	{name: "json", extensions: []string{"json"}},
	{name: "yaml", extensions: []string{"yaml", "yml"}},
	{name: "bash", extensions: []string{"sh", "bash"}, aliases: []string{"shell"}},
}

// languageCalled takes a name, an alias or an extension, and gives the zero language for any other word.
func languageCalled(word string) language {
	word = strings.ToLower(word)
	for _, l := range languages {
		if l.name == word || slices.Contains(l.extensions, word) || slices.Contains(l.aliases, word) {
			return l
		}
	}
	return language{}
}

// languageIDOf is for a file whose name does not tell its language.
func languageIDOf(by *provider) string {
	return languages[slices.IndexFunc(languages, func(l language) bool { return l.server == by })].id
}

func languageNames(by *provider) (names []string) {
	for _, l := range languages {
		if by == astGrep || l.server == by {
			names = append(names, l.name)
		}
	}
	return names
}

var nodeKind = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// ValidSelector reports whether text names one kind of syntax node.
func ValidSelector(text string) bool {
	return len(text) <= MaxSelectorBytes && nodeKind.MatchString(text)
}

// Check finds what is wrong with a request without looking at any file.
func (r Request) Check() error {
	for _, field := range []struct {
		name, text string
		limit      int
	}{{"path", r.Path, MaxPathBytes}, {"language", r.Language, MaxLanguageBytes}, {"query", r.Query, MaxQueryBytes}} {
		if len(field.text) > field.limit || !utf8.ValidString(field.text) || strings.Contains(field.text, "\x00") {
			return fail(InvalidRequest, "%q must be text of at most %d bytes.", field.name, field.limit)
		}
	}
	searches := r.Operation == WorkspaceSymbols || r.Operation == StructuralSearch
	switch {
	case r.Selector != "" && r.Operation != StructuralSearch:
		return fail(InvalidRequest, `Only structural_search takes a "selector".`)
	case r.Selector != "" && !ValidSelector(r.Selector):
		return fail(
			InvalidRequest,
			`"selector" must be one node kind of at most %d bytes, such as call_expression.`,
			MaxSelectorBytes,
		)
	case r.Operation == Capabilities:
	case searches && strings.TrimSpace(r.Query) == "":
		return fail(InvalidRequest, `%s needs a "query".`, r.Operation)
	case !searches && r.Path == "":
		return fail(InvalidRequest, `%s needs the "path" of a file.`, r.Operation)
	case r.pointed() && (r.Line < 1 || r.Column < 1):
		return fail(InvalidRequest, `%s needs a "line" and a "column", which both start at 1.`, r.Operation)
	case r.Language != "" && languageCalled(r.Language).name == "":
		return fail(InvalidRequest, `"language" must be one of: %s.`, strings.Join(languageNames(astGrep), ", "))
	}
	return nil
}

func (r Request) pointed() bool {
	return r.Operation == Definition || r.Operation == References || r.Operation == Hover
}

// query is a request that fits the workspace.
type query struct {
	Request
	files    Files
	language language
	at       string
	isFile   bool
	text     []byte // of the file, for a server
}

func (q *query) absolute() string { return filepath.Join(q.files.Path(), filepath.FromSlash(q.at)) }

func (p Project) check(r Request) (*query, error) {
	if err := r.Check(); err != nil {
		return nil, err
	}
	if r.Operation != StructuralSearch && !slices.Contains(semantic, r.Operation) {
		return nil, fail(InvalidRequest, "%.40q is no query.", r.Operation)
	}
	if err := p.checkWorkspace(); err != nil {
		return nil, err
	}
	r.Path, r.MaxResults = cmp.Or(r.Path, "."), min(cmp.Or(r.MaxResults, usualResults), MaxResults)
	q := &query{Request: r, files: p.Files}
	var err error
	if q.at, err = p.Files.Resolve(r.Path); err != nil {
		return nil, fail(InvalidRequest, "%q: %v.", r.Path, err)
	}
	info, err := os.Stat(q.absolute())
	if err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return nil, fail(InvalidRequest, "%q is neither a file nor a folder; glob shows what is there.", r.Path)
	}
	q.isFile, q.language = !info.IsDir(), languageCalled(r.Language)
	// The extension is more exact: a model says typescript of a .tsx file too.
	own := languageOfFile(q.at)
	if q.isFile && own.name != "" && (r.Language == "" || own.server != nil) {
		q.language = own
	}
	switch {
	case !q.isFile && r.Operation != StructuralSearch && r.Operation != WorkspaceSymbols:
		return nil, fail(InvalidRequest, `%s needs the "path" of a file, not of a folder.`, r.Operation)
	case q.language.name == "":
		return nil, fail(
			InvalidRequest,
			`The path does not tell the language. Give a "language": %s.`,
			strings.Join(languageNames(astGrep), ", "),
		)
	case r.Operation == StructuralSearch:
		return q, nil
	case q.language.server == nil:
		return nil, fail(
			InvalidRequest,
			"%s works for Go, TypeScript, JavaScript, Python, Rust, C and C++. For %s, use structural_search or grep.",
			r.Operation,
			q.language.name,
		)
	case !q.isFile && q.language.server.needsFile:
		return nil, fail(
			InvalidRequest,
			`In %s, workspace_symbols needs the "path" of any one file of the project.`,
			q.language.name,
		)
	case !q.isFile:
		return q, nil
	}
	return q, q.read()
}

func (p Project) checkWorkspace() error {
	if info, err := os.Stat(p.Files.Path()); err != nil || !info.IsDir() {
		return fail(InvalidWorkspace, "The workspace is no longer a folder.")
	}
	return nil
}

func (q *query) read() (err error) {
	if q.text, err = q.files.Text(q.at); err != nil {
		return fail(InvalidRequest, "%q: %v.", q.Path, err)
	}
	if !q.pointed() {
		return nil
	}
	lines := splitLines(q.text)
	if q.Line > len(lines) {
		return fail(InvalidRequest, `"line" is %d, but the file ends at line %d.`, q.Line, len(lines))
	}
	line := lines[q.Line-1]
	if q.Column > len(line)+1 || q.Column <= len(line) && !utf8.RuneStart(line[q.Column-1]) {
		return fail(
			InvalidRequest,
			`"column" must be the first byte of a character of that line, which has %d bytes: %s`,
			len(line),
			excerpt(line, 0),
		)
	}
	return nil
}

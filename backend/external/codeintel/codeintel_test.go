package codeintel

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"hecate/backend/files/workspace"
	"hecate/backend/platform/config"
	"hecate/backend/sandbox"
	"hecate/backend/testkit/test"
)

func TestMain(m *testing.M) {
	sandbox.BecomeHelper()
	os.Exit(m.Run())
}

func fetched(name string) (string, error) {
	cmd := exec.Command(test.InRepository("build/tool.sh"), name)
	cmd.Stderr = os.Stderr
	path, err := cmd.Output()
	return strings.TrimSpace(string(path)), err
}

var realPins = sync.OnceValues(func() (pins config.Code, err error) {
	for name, pin := range map[string]*string{
		"gopls": &pins.Gopls, "tsc": &pins.TSC, "pyright": &pins.Pyright, "ast-grep": &pins.ASTGrep,
	} {
		path, failed := fetched(name)
		*pin, err = path, errors.Join(err, failed)
	}
	pins.Pyright += ".d/node_modules/.bin/pyright-langserver"
	return pins, err
})

type files map[string]string

// write makes every file executable, so that any can stand for a program.
func (f files) write(t testing.TB, dir string) string {
	t.Helper()
	for name, text := range f {
		path := filepath.Join(dir, name)
		if err := errors.Join(
			os.MkdirAll(filepath.Dir(path), 0o755),
			os.WriteFile(path, []byte(text), 0o755),
		); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

type rootFiles struct{ *workspace.Root }

func (r rootFiles) Text(at string) ([]byte, error) {
	data, err := r.Read(at, MaxFileBytes)
	if err != nil {
		return nil, err
	}
	return workspace.Text(data)
}

func open(t testing.TB, dir string) Project {
	t.Helper()
	root, err := workspace.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = root.Close() })
	return Project{Files: rootFiles{root}}
}

// withRealProviders pins the programs that build/tool.sh fetches.
func withRealProviders(t testing.TB, p Project) Project {
	t.Helper()
	if testing.Short() {
		t.Skip("needs the network to fetch the providers")
	}
	var err error
	if p.Pins, err = realPins(); err != nil {
		t.Fatal("the real providers are missing:", err)
	}
	return p
}

func realProject(t testing.TB, content files) Project {
	t.Helper()
	return withRealProviders(t, newProject(t, content))
}

// newProject has a name that a URI must escape.
func newProject(t testing.TB, content files) Project {
	t.Helper()
	return open(t, content.write(t, filepath.Join(t.TempDir(), "my #1 café")))
}

func (a Answer) String() string {
	text := a.Hover
	for _, item := range a.Items {
		text += fmt.Sprintf("%s:%d:%d %s\n", item.Path, item.Line, item.Column, item.Text)
	}
	return fmt.Sprintf("%smore=%d omitted=%d partial=%t", text, a.More, a.Omitted, a.Partial)
}

const whole = "more=0 omitted=0 partial=false"

func answers(t *testing.T, p Project, r Request, want string) {
	t.Helper()
	if got, err := p.Query(t.Context(), r); err != nil || got.String() != want {
		t.Errorf("%+v gave %v, and\n%s\nwant\n%s", r, err, got, want)
	}
}

func fails(t *testing.T, p Project, r Request, want Category, part string) {
	t.Helper()
	if got, err := p.Query(
		t.Context(),
		r,
	); err == nil || CategoryOf(err) != want ||
		!strings.Contains(err.Error(), part) {
		t.Errorf(
			"%.200s gave %.300s and %s (%v); want %s with %q",
			fmt.Sprint(r),
			got,
			CategoryOf(err),
			err,
			want,
			part,
		)
	}
}

// In both languages a call follows characters that take more bytes than UTF-16 units.
var goProject = files{
	"go.mod":       "module shop\n\ngo 1.22\n",
	"price.go":     "package shop\n\n/* é😀 */ func Total(n int) int { return n }\n\n// Cart holds things.\ntype Cart struct{ Size int }\n",
	"use.go":       "package shop\r\n\r\nimport \"unicode/utf8\"\r\n\r\nvar _, _ = \"é😀\", Total(utf8.UTFMax)\r\nvar _ Cart\r\n",
	"bad/wrong.go": "package bad\n\nvar _, _ int = len(\"😀\"), \"text\"\n",
}

var tsProject = files{
	"tsconfig.json": `{"compilerOptions": {"strict": true, "lib": ["es5"], "types": []}}`,
	"price.ts":      "/* é😀 */ export function total(n: number) { return n }\nexport class Cart { size = 1 }\n",
	"use.ts":        "import { total } from './price'\r\nexport const a = ['é😀', total(parseInt('1'))]\r\n",
	"wrong.tsx":     "/* 😀 */ export const n: number = 'text'\n",
}

func TestRealServersAnswerEveryOperation(t *testing.T) {
	t.Parallel()
	const (
		goTotal = "price.go:3:19 /* é😀 */ func Total(n int) int { return n }\n"
		tsTotal = "price.ts:1:30 /* é😀 */ export function total(n: number) { return n }\n"
	)
	inGo, inTS := realProject(t, goProject), realProject(t, tsProject)
	for name, c := range map[string]struct {
		Project
		Request
		want string
	}{
		"Go definition": {inGo, Request{Operation: Definition, Path: "use.go", Line: 5, Column: 22}, goTotal + whole},
		"Go library":    {inGo, Request{Operation: Definition, Path: "use.go", Line: 5, Column: 33}, "more=0 omitted=1 partial=false"},
		"Go references": {inGo, Request{Operation: References, Path: "price.go", Line: 3, Column: 19},
			goTotal + "use.go:5:22 var _, _ = \"é😀\", Total(utf8.UTFMax)\n" + whole},
		"Go hover": {inGo, Request{Operation: Hover, Path: "use.go", Line: 5, Column: 22}, "func Total(n int) int" + whole},
		"Go outline": {inGo, Request{Operation: DocumentSymbols, Path: "price.go"},
			"price.go:3:19 function Total func(n int) int\nprice.go:6:6 struct Cart struct{...}\nprice.go:6:19 field Cart.Size int\n" + whole},
		"Go symbols": {inGo, Request{Operation: WorkspaceSymbols, Language: "go", Query: "Total"}, "price.go:3:19 function Total\n" + whole},
		"Go problems": {inGo, Request{Operation: Diagnostics, Path: "bad/wrong.go"},
			"bad/wrong.go:3:29 error: cannot use \"text\" (untyped string constant) as int value in variable declaration\n" + whole},
		"Go clean": {inGo, Request{Operation: Diagnostics, Path: "use.go"}, whole},

		"TS definition": {inTS, Request{Operation: Definition, Path: "use.ts", Line: 2, Column: 29}, tsTotal + whole},
		"TS library":    {inTS, Request{Operation: Definition, Path: "use.ts", Line: 2, Column: 35}, "more=0 omitted=1 partial=false"},
		"TS references": {inTS, Request{Operation: References, Path: "price.ts", Line: 1, Column: 30, MaxResults: 1}, tsTotal + "more=2 omitted=0 partial=false"},
		"TS hover":      {inTS, Request{Operation: Hover, Path: "price.ts", Line: 1, Column: 30}, "function total(n: number): number" + whole},
		"TS outline": {inTS, Request{Operation: DocumentSymbols, Path: "price.ts"},
			"price.ts:1:30 function total\nprice.ts:2:14 class Cart\nprice.ts:2:21 property Cart.size\n" + whole},
		"TS symbols": {inTS, Request{Operation: WorkspaceSymbols, Path: "use.ts", Query: "Cart"}, "price.ts:2:14 class Cart\n" + whole},
		"TS problems": {inTS, Request{Operation: Diagnostics, Path: "wrong.tsx", Language: "typescript"},
			"wrong.tsx:1:25 error: Type 'string' is not assignable to type 'number'.\n" + whole},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			answers(t, c.Project, c.Request, c.want)
		})
	}
}

func TestGoplsSeesTheUsersModulesOffline(t *testing.T) {
	t.Parallel()
	sums, err := os.ReadFile(test.InRepository("go.sum"))
	version, missing := exec.Command("go", "list", "-m", "golang.org/x/sys").Output()
	if err = errors.Join(err, missing); err != nil {
		t.Fatal(err)
	}
	p := realProject(t, files{"go.mod": "module a\n\ngo 1.26.0\n\nrequire " + string(version), "go.sum": string(sums),
		"a.go": "package a\n\nimport \"golang.org/x/sys/cpu\"\n\nvar _ = cpu.Initialized\n"})
	if got, err := p.Query(
		t.Context(),
		Request{Operation: Hover, Path: "a.go", Line: 5, Column: 13},
	); !strings.Contains(
		got.Hover,
		"Initialized bool",
	) {
		t.Errorf("%v, %v", got, err)
	}
}

func TestAGoFileOutsideEveryPackageIsNotCalledClean(t *testing.T) {
	t.Parallel()
	p := realProject(t, files{"go.mod": "module a\n\nbroken\n", "a.go": "package a\n\nvar _ int = \"\"\n"})
	fails(t, p, Request{Operation: Diagnostics, Path: "a.go"}, DiagnosticsIncomplete, "unknown")
}

func TestStructuralSearchCoversItsLanguages(t *testing.T) {
	t.Parallel()
	samples := map[string][3]string{
		"go": {
			"a.go",
			"func f() {}",
			"func $F() {}",
		},
		"typescript": {"a.ts", "f(1)", "f($A)"},
		"tsx":        {"a.tsx", "f(<a/>)", "f($A)"},
		"javascript": {
			"a.js",
			"f(1)",
			"f($A)",
		},
		"jsx":    {"a.jsx", "g(<a/>)", "g($A)"},
		"python": {"a.py", "f(1)", "f($A)"},
		"rust": {
			"a.rs",
			"fn f() {}",
			"fn $F() {}",
		},
		"java": {"a.java", "class A {}", "class $A {}"},
		"c":    {"a.c", "int a = 1;", "int $A = 1;"},
		"cpp": {
			"a.cpp",
			"int b = 2;",
			"int $A = 2;",
		},
		"csharp": {"a.cs", "class A {}", "class $A {}"},
		"html":   {"a.html", "<b>x</b>", "<b>$A</b>"},
		"css": {
			"a.css",
			"a { top: 0 }",
			"a { top: $A }",
		},
		"json": {"a.json", "[1]", "[$A]"},
		"yaml": {"a.yaml", "a: 1", "a: $A"},
		"bash": {"a.sh", "echo a", "echo $A"},
	}
	content := files{}
	for _, s := range samples {
		content[s[0]] = s[1] + "\n"
	}
	p := realProject(t, content)
	for _, l := range languages {
		s := samples[l.name]
		answers(t, p, Request{Operation: StructuralSearch, Language: l.name, Query: s[2]}, s[0]+":1:1 "+s[1]+"\n"+whole)
	}
}

func TestStructuralSearchTakesOnlyAPatternAndASelector(t *testing.T) {
	t.Parallel()
	p := realProject(t, files{
		"a.go": "package a\n\nfunc _() { _ = \"é😀\"; fmt.Errorf(\"x\") }\n", "-U.js": "--help\n",
		"sgconfig.yml": "customLanguages: [not, a, map\n", // ast-grep stops if it reads this
	})
	errorf := Request{
		Operation: StructuralSearch,
		Path:      "a.go",
		Query:     "func _() { fmt.Errorf($A) }",
		Selector:  "call_expression",
	}
	answers(t, p, errorf, "a.go:3:26 func _() { _ = \"é😀\"; fmt.Errorf(\"x\") }\n"+whole)
	answers(t, p, Request{Operation: StructuralSearch, Path: "-U.js", Query: "--help"}, "-U.js:1:1 --help\n"+whole)
	answers(t, p, Request{Operation: StructuralSearch, Language: "js", Query: "absent($A)"}, whole)
	errorf.Selector = "no_such_kind"
	fails(t, p, errorf, InvalidRequest, "selector")
	fails(
		t,
		p,
		Request{Operation: StructuralSearch, Language: "js", Query: "a(); b()"},
		InvalidRequest,
		"one valid piece",
	)
}

func TestRealProvidersAreInstalledButUnverified(t *testing.T) {
	t.Parallel()
	all, err := realProject(t, goProject).Capabilities(t.Context())
	if err != nil || len(all) != len(providers) {
		t.Fatal(all, err)
	}
	for _, c := range all {
		if !c.Pinned { // TestInstalled… covers those
			continue
		}
		// conda-forge's gopls calls its version (devel).
		if c.Stage != InstalledUnverified || len(c.Operations) == 0 ||
			c.by != gopls && (c.Version == "" || !strings.Contains(c.Path, "-"+c.Version)) {
			t.Errorf("%+v", c)
		}
	}
}

func TestBadRequestsStartNothing(t *testing.T) {
	p := newProject(t, files{"a.go": "é\n", "a.java": "", "a.txt": "", "zero.go": "\x00"})
	p.Pins = config.Code{Gopls: "/absent", TSC: "/absent", ASTGrep: "/absent"} // Going on would give another category.
	if err := os.Symlink(files{"b.go": ""}.write(t, t.TempDir()), filepath.Join(p.Files.Path(), "out")); err != nil {
		t.Fatal(err)
	}
	for part, r := range map[string]Request{
		"4096 bytes":       {Operation: Diagnostics, Path: strings.Repeat("é", 2049)},
		"64 bytes":         {Operation: Diagnostics, Path: "a.go", Language: strings.Repeat("é", 33)},
		"16384 bytes":      {Operation: StructuralSearch, Path: "a.go", Query: strings.Repeat("é", 8193)},
		"must be text":     {Operation: StructuralSearch, Path: "a.go", Query: "a\x00"},
		"128 bytes":        {Operation: StructuralSearch, Path: "a.go", Query: "a", Selector: strings.Repeat("a", 129)},
		"one node kind":    {Operation: StructuralSearch, Path: "a.go", Query: "a", Selector: "a --rewrite"},
		"Only structural":  {Operation: Diagnostics, Path: "a.go", Selector: "a"},
		`needs a "query"`:  {Operation: WorkspaceSymbols, Language: "go"},
		"start at 1":       {Operation: Hover, Path: "a.go", Line: 1},
		"ends at line":     {Operation: Hover, Path: "a.go", Line: 3, Column: 1},
		"first byte":       {Operation: Hover, Path: "a.go", Line: 1, Column: 2},
		"has 2 bytes":      {Operation: Hover, Path: "a.go", Line: 1, Column: 4},
		"escapes":          {Operation: Diagnostics, Path: "out/b.go"},
		"allowed root":     {Operation: StructuralSearch, Path: "..", Language: "go", Query: "a"},
		"neither a file":   {Operation: Diagnostics, Path: "b.go"},
		"not of a folder":  {Operation: Diagnostics, Path: ".", Language: "go"},
		"not a text file":  {Operation: Diagnostics, Path: "zero.go"},
		"must be one of":   {Operation: StructuralSearch, Language: "cobol", Query: "a"},
		"tell the languag": {Operation: StructuralSearch, Path: "a.txt", Query: "a"},
		"For java":         {Operation: Diagnostics, Path: "a.java"},
		"any one file":     {Operation: WorkspaceSymbols, Language: "ts", Query: "a"},
	} {
		fails(t, p, r, InvalidRequest, part)
	}
	fails(
		t,
		p,
		Request{
			Operation: StructuralSearch,
			Path:      "a.go",
			Query:     strings.Repeat("a", MaxQueryBytes),
			Selector:  strings.Repeat("a", MaxSelectorBytes),
		},
		ProviderUnavailable,
		"does not exist",
	)
	if err := os.RemoveAll(p.Files.Path()); err != nil {
		t.Fatal(err)
	}
	fails(t, p, Request{Operation: Diagnostics, Path: "a.go"}, InvalidWorkspace, "workspace")
}

// BenchmarkQuery asks about this repository, of a new server and of one that has answered before.
func BenchmarkQuery(b *testing.B) {
	repository, err := filepath.Abs(test.InRepository("."))
	if err != nil {
		b.Fatal(err)
	}
	// Providers inside the project would be refused.
	p, outside := withRealProviders(b, open(b, repository)), b.TempDir()
	for _, pin := range []*string{&p.Pins.Gopls, &p.Pins.TSC, &p.Pins.ASTGrep} {
		if err := exec.Command("sh", "-c", `cp -RP "$1"* "$2"`, "sh", *pin, outside).Run(); err != nil {
			b.Fatal(err)
		}
		*pin = filepath.Join(outside, filepath.Base(*pin))
	}
	p.Pins.TSC += ".d/node_modules/typescript/bin/tsc"
	definition := func(path, word string) Request {
		text, _ := p.Files.Text(path)
		before := splitLines([]byte(strings.SplitN(string(text), word, 2)[0]))
		return Request{
			Operation: Definition,
			Path:      path,
			Line:      len(before),
			Column:    len(before[len(before)-1]) + len(word),
		}
	}
	for name, r := range map[string]Request{
		"GoDefinition":  definition("backend/core/tool/code_intelligence.go", "codeintel.Forbidden"),
		"GoDiagnostics": {Operation: Diagnostics, Path: "backend/core/tool/code_intelligence.go"},
		"TSDefinition":  definition("frontend/src/main.tsx", "<App"),
		"Structural":    {Operation: StructuralSearch, Language: "go", Query: "func _() { fmt.Errorf($$$) }", Selector: "call_expression"},
	} {
		ask := func(b *testing.B, p Project) {
			if got, err := p.Query(b.Context(), r); err != nil || len(got.Items) == 0 && r.Operation != Diagnostics {
				b.Fatal(got, err)
			}
		}
		b.Run(name+"/cold", func(b *testing.B) {
			for b.Loop() {
				ask(b, p)
			}
		})
		b.Run(name+"/warm", func(b *testing.B) {
			kept := warm(b, p)
			ask(b, kept)
			for b.Loop() {
				ask(b, kept)
			}
		})
	}
}

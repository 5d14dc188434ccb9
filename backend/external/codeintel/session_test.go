package codeintel

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"hecate/backend/testkit/test"
)

func warm(t testing.TB, p Project) Project {
	p.Servers = new(Servers)
	t.Cleanup(p.Servers.Close)
	return p
}

// says checks that an answer has these parts, and as many places as are given.
func says(t *testing.T, p Project, r Request, places int, parts ...string) {
	t.Helper()
	got, err := p.Query(t.Context(), r)
	wrong := err != nil || places >= 0 && len(got.Items) != places
	for _, part := range parts {
		wrong = wrong || !strings.Contains(got.String(), part)
	}
	if wrong {
		t.Errorf("%+v gave %v, and\n%s\nwant %d places and %q", r, err, got, places, parts)
	}
}

// sample is a project in which the file "use" calls total, which "lib" defines.
type sample struct {
	files
	lib, use     string
	line, column int    // of the call
	changedLib   string // total takes two arguments, and has moved to line 3
	added        files  // another caller
	references   int    // before that
}

// exercise asks one warm server everything, while the files change under it.
func (s sample) exercise(t *testing.T, p Project) {
	p = warm(t, p)
	call := func(o Operation) Request { return Request{Operation: o, Path: s.use, Line: s.line, Column: s.column} }
	says(t, p, call(References), s.references, s.lib+":", s.use+":")
	first := p.Servers.idle[0]
	says(t, p, call(Definition), 1, s.lib+":")
	says(t, p, call(Hover), 0, "total")
	says(t, p, Request{Operation: WorkspaceSymbols, Path: s.use, Query: "total"}, -1, s.lib+":")
	says(t, p, Request{Operation: Diagnostics, Path: s.use}, 0)

	files{s.lib: s.changedLib}.write(t, p.Files.Path())
	says(t, p, call(Definition), 1, s.lib+":3:")
	says(t, p, Request{Operation: Diagnostics, Path: s.use}, 1, s.use+":", "error: ")
	says(t, p, Request{Operation: DocumentSymbols, Path: s.lib}, -1, s.lib+":3:", "function total")
	files{s.lib: s.files[s.lib]}.write(t, p.Files.Path())
	says(t, p, Request{Operation: Diagnostics, Path: s.use}, 0)
	test.Equal(t, "edits keep the server", p.Servers.idle[0] == first, true)

	s.added.write(t, p.Files.Path())
	says(t, p, call(References), -1, "more.")
}

var goSample = sample{
	files: files{"go.mod": "module a\n\ngo 1.22\n", "lib.go": "package a\nfunc total(a int) int { return a }\n",
		"use.go": "package a\n\nvar _ = total(1)\n"},
	lib: "lib.go", use: "use.go", line: 3, column: 9, references: 2,
	changedLib: "package a\n\nfunc total(a, b int) int { return a + b }\n",
	added:      files{"more.go": "package a\n\nvar _ = total(2)\n"},
}

var tsSample = sample{
	files: files{
		"tsconfig.json": tsProject["tsconfig.json"],
		"lib.ts":        "export function total(a: number) { return a }\n",
		"use.ts":        "import { total } from './lib'\r\nexport const a = ['é😀', total(1)]\r\n",
	},
	lib:        "lib.ts",
	use:        "use.ts",
	line:       2,
	column:     29,
	references: 3,
	changedLib: "\n\nexport function total(a: number, b: number) { return a + b }\n",
	added:      files{"more.ts": "import { total } from './lib'\ntotal(2)\n"},
}

var pythonSample = sample{
	files: files{"shop/lib.py": "def total(a: int) -> int:\n    return a\n",
		".venv/lib/python3.12/site-packages/installed.py": "one = 1\n",
		"use.py": "from installed import one\nfrom shop.lib import total\nprint('é😀', total(one))\n"},
	lib: "shop/lib.py", use: "use.py", line: 3, column: 17, references: 3,
	changedLib: "\n\ndef total(a: int, b: int) -> int:\n    return a + b\n",
	added:      files{"more.py": "from shop.lib import total\ntotal(2)\n"},
}

func TestAWarmServerFollowsTheFiles(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]sample{"gopls": goSample, "TypeScript 7": tsSample, "Pyright": pythonSample} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s.exercise(t, realProject(t, s.files))
		})
	}
}

func TestTypeScript5AnswersFromTheProjectOrFromAPin(t *testing.T) {
	t.Parallel()
	p := realProject(t, tsSample.files)
	p.Pins.TSC = test.Must(fetched("tsc5"))
	says(t, p, Request{Operation: DocumentSymbols, Path: "lib.ts"}, 1, "lib.ts:1:17 function total")
	test.OK(t, exec.Command("cp", "-R", p.Pins.TSC+".d/node_modules", p.Files.Path()).Run())
	p.Pins.TSC = ""
	tsSample.exercise(t, p)
}

func TestAProjectsOwnServerGetsNoSecretAndWritesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("needs bubblewrap")
	}
	t.Parallel()
	p := newProject(t, files{"a.ts": "a", ".git/HEAD": "", "config/.env": "TOKEN=hunter2", "notes": "public",
		"node_modules/typescript/lib/tsserver.js": `
const fs = require("fs"), root = __dirname + "/../../../"
let did = ""
try { did += fs.readFileSync(root + "notes") } catch {}
try { did += fs.readFileSync(root + "config/.env") } catch {}
try { fs.writeFileSync(root + "new", ""); did += " wrote" } catch {}
const body = JSON.stringify({request_seq: 2, success: true, body: {displayString: did}})
process.stdout.write("Content-Length: " + body.length + "\r\n\r\n" + body)`})
	answers(t, p, Request{Operation: Hover, Path: "a.ts", Line: 1, Column: 1}, "public"+whole)
}

func TestAWarmServerIsReplacedWhenItDiesOrTheProjectChanges(t *testing.T) {
	t.Parallel()
	mark := rand.Text()
	p := warm(t, fake(t, newProject(t, oneFile), `answer 1 '{}'; answer 2 '{"contents":"first"}'
[ -e "$(dirname "$0")/dies" ] && exit; answer 3 '{"contents":"second"}'; answer 4 null; exec -a `+mark+` sleep 99`))
	hover := Request{Operation: Hover, Path: "a.go", Line: 1, Column: 1}
	answers(t, p, hover, "first"+whole)
	answers(t, p, hover, "second"+whole)
	files{"go.mod": "module a"}.write(t, p.Files.Path())
	answers(t, p, hover, "first"+whole)

	p.Servers.End(p.Files.Path())
	test.OK(t, os.WriteFile(filepath.Join(filepath.Dir(p.Pins.Gopls), "dies"), nil, 0o600))
	answers(t, p, hover, "first"+whole)
	answers(t, p, hover, "first"+whole)
	p.Servers.Close()
	test.Equal(t, "a process is left", running(mark), false)
}

package codeintel

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hecate/backend/platform/config"
	"hecate/backend/platform/fspath"
)

// fake makes one script stand for every provider. In it, say sends a message and
// answer N RESULT answers our Nth request.
func fake(t *testing.T, p Project, script string) Project {
	t.Helper()
	const prelude = `#!/bin/bash
export LC_ALL=C
say() { printf 'Content-Length: %d\r\n\r\n%s' "${#1}" "$1"; }
answer() { say "{\"id\":$1,\"result\":$2}"; }
`
	program := filepath.Join(files{"fake": prelude + script}.write(t, t.TempDir()), "fake")
	p.Pins = config.Code{Gopls: program, TSC: program, ASTGrep: program}
	p.Posture.Network = true // so that it may start without bubblewrap too
	return p
}

var (
	oneFile  = files{"a.go": "a😀b\n", "a.ts": ""}
	pointing = Request{Operation: Definition, Path: "a.go", Line: 1, Column: 1}
	matching = Request{Operation: StructuralSearch, Path: "a.go", Query: "a"}
	checking = Request{Operation: Diagnostics, Path: "a.go"}
)

func TestAMisbehavingProviderIsAnErrorOfItsKind(t *testing.T) {
	const greeted = `answer 1 '{}'; `
	for name, c := range map[string]struct {
		script string
		Request
		want Category
		part string
	}{
		"prose":            {`echo hello; sleep 99`, pointing, ProviderProtocol, "protocol"},
		"not JSON":         {`say '{{'; sleep 99`, pointing, ProviderProtocol, "protocol"},
		"stranger's id":    {`answer 7 '{}'; sleep 99`, pointing, ProviderProtocol, "protocol"},
		"wrong shape":      {greeted + `answer 2 '[3]'; sleep 99`, pointing, ProviderProtocol, "protocol"},
		"unknown encoding": {`answer 1 '{"capabilities":{"positionEncoding":"ebcdic"}}'; sleep 99`, pointing, ProviderProtocol, "protocol"},
		"endless header":   {`yes 'A: b'`, pointing, ProviderProtocol, "protocol"},
		"huge message":     {`printf 'Content-Length: 999999999\r\n\r\n'; sleep 99`, pointing, ProviderProtocol, "more than"},
		"endless log":      {`yes "$(printf 'A:%4000s\nContent-Length: 17\n\n{"method":"log"}')"`, pointing, ProviderProtocol, "more than"},
		"endless requests": {`while :; do say '{"id":1,"method":"x"}'; done`, pointing, ProviderProtocol, "more than"},
		"crash":            {`echo private >&2; exit 3`, pointing, ProviderError, "ended without an answer"},
		"error":            {greeted + `say '{"id":2,"error":{"message":"no identifier"}}'; sleep 99`, pointing, ProviderError, "no identifier"},
		"missing runtime":  {`exec absent-runtime`, pointing, ProviderUnavailable, "could not be started"},
		"no diagnostics":   {greeted + `say '{"id":2,"error":{"code":-32601}}'; sleep 99`, checking, DiagnosticsIncomplete, "unknown"},
		"null diagnostics": {greeted + `answer 2 null; sleep 99`, checking, DiagnosticsIncomplete, "unknown"},
		"old TypeScript":   {`echo Version 5.9.3`, Request{Operation: Diagnostics, Path: "a.ts"}, ProviderUnavailable, "TypeScript 7"},
		"not a match":      {`yes`, matching, ProviderProtocol, "not a match"},
		"failed search":    {`echo private >&2; exit 2`, matching, ProviderError, "code 2. Use grep"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fails(t, fake(t, newProject(t, oneFile), c.script), c.Request, c.want, c.part)
		})
	}
}

func TestAFloodOfMatchesIsCutAndSaysSo(t *testing.T) {
	t.Parallel()
	p := newProject(t, oneFile)
	match := fmt.Sprintf(`{"file":"%s/a.go","range":{"start":{"line":0,"column":2}}}`, p.Files.Path())
	answers(t, fake(t, p, "yes '"+match+"'"), matching, "a.go:1:6 a😀b\nmore=0 omitted=0 partial=true")
	answers(t, fake(t, p, "cat /dev/zero"), matching, "more=0 omitted=0 partial=true")
}

func running(mark string) bool {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range lines {
		if line, _ := os.ReadFile(path); bytes.HasPrefix(line, []byte(mark)) {
			return true
		}
	}
	return false
}

func TestAHungServerEndsWithAllThatItStarted(t *testing.T) {
	temp, mark := t.TempDir(), rand.Text()
	// It reads nothing, so a large file fills its input.
	p := fake(t, newProject(t, files{"a.go": strings.Repeat("a\n", 1<<18)}),
		`trap '' TERM; answer 1 '{}'; setsid bash -c 'exec -a `+mark+` sleep 99' & sleep 99`)
	t.Setenv("TMPDIR", temp)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	started := make(chan bool, 1)
	go func() {
		defer cancel()
		for tick := time.Tick(5 * time.Millisecond); ctx.Err() == nil && !running(mark); <-tick {
		}
		started <- ctx.Err() == nil
	}()
	_, err := p.Query(ctx, pointing)
	cancel()
	if CategoryOf(err) != Cancelled || !<-started {
		t.Errorf("a cancelled query gave %v", err)
	}
	p.Timeout = 300 * time.Millisecond
	fails(t, p, pointing, Timeout, "300ms")
	if left, _ := os.ReadDir(temp); len(left) > 0 || running(mark) {
		t.Errorf("files left: %v; a process left: %t", left, running(mark))
	}
}

func TestAnswersNameNoPlaceOutsideTheWorkspace(t *testing.T) {
	t.Parallel()
	p, outside := newProject(t, oneFile), files{"b.go": "private"}.write(t, t.TempDir())
	root := fspath.URI(p.Files.Path())
	if err := os.Symlink(outside, filepath.Join(p.Files.Path(), "out")); err != nil {
		t.Fatal(err)
	}
	var places []string
	for _, uri := range []string{root + "/a.go", root + "/out/b.go", root + "/../b.go", root + "2/a.go", fspath.URI(outside) + "/b.go",
		"untitled:a.go", "file:a.go", strings.Replace(root, "://", "://host", 1) + "/a.go"} {
		places = append(places, fmt.Sprintf(`{"uri":%q,"range":{"start":{"line":0,"character":3}}}`, uri))
	}
	for units, column := range map[encoding]string{"": "6", utf8Units: "2", utf16Units: "6", utf32Units: "7"} {
		script := fmt.Sprintf(
			`answer 1 '{"capabilities":{"positionEncoding":%q}}'; answer 2 '[%s]'`,
			units,
			strings.Join(places, ","),
		)
		answers(t, fake(t, p, script), pointing, "a.go:1:"+column+" a😀b\nmore=0 omitted=7 partial=false")
	}
}

func TestAProviderGetsAReadOnlyWorkspaceAndNothingOfTheUsers(t *testing.T) {
	if testing.Short() {
		t.Skip("needs bubblewrap")
	}
	service, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer service.Close()
	p := newProject(t, files{"a.go": "a", "bin/planted": "#!/bin/sh\n"})
	home := files{"notes": "private", ".cache/old": ""}.write(t, t.TempDir())
	p = fake(t, p, fmt.Sprintf(`
try() { (eval "$2") >/dev/null 2>&1 && did="$did $1"; }
try read 'cat "%[1]s/a.go"'
try write 'touch "%[1]s/new"'
try notes 'cat ~/notes'
try connect 'exec 3<>/dev/tcp/127.0.0.1/%[2]d'
try token '[ "$SERVICE_TOKEN" ]'
try planted planted
try remember 'ls ~/mark || ls "$GOCACHE/mark" || ls "$XDG_CACHE_HOME/old"'
try cache 'mkdir -p "$GOCACHE" && touch ~/mark "$GOCACHE/mark"'
answer 1 '{}'; answer 2 "{\"contents\":\"$did\"}"`, p.Files.Path(), service.Addr().(*net.TCPAddr).Port))
	p.Posture.Network = false
	t.Setenv("HOME", home)
	t.Setenv("SERVICE_TOKEN", "private")
	t.Setenv("PATH", p.Files.Path()+"/bin:"+os.Getenv("PATH"))
	for range 2 {
		answers(t, p, Request{Operation: Hover, Path: "a.go", Line: 1, Column: 1}, "read cache"+whole)
	}
}

func TestProbesAreBoundedAndOnlyAstGrepSurvivesAFailedOne(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		`exit 1`:             "unavailable unavailable installed_unverified",
		`yes Version 7.0.2`:  "unavailable unavailable installed_unverified",
		`sleep 99`:           "unavailable unavailable installed_unverified",
		`echo /home/a 9.9.9`: "installed_unverified unavailable installed_unverified",
		`echo Version 5.9.3`: "installed_unverified5.9.3 unavailable5.9.3 installed_unverified5.9.3",
		`echo golang.org/x/tools/gopls v7.1.0-pre.1+dirty`: "installed_unverified7.1.0-pre.1 installed_unverified7.1.0-pre.1 installed_unverified7.1.0-pre.1",
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			all, err := fake(t, newProject(t, oneFile), script).Capabilities(t.Context())
			var got []string
			for _, c := range slices.DeleteFunc(all, func(c Capability) bool { return !c.Pinned }) {
				got = append(got, c.Stage+c.Version)
			}
			if err != nil || strings.Join(got, " ") != want {
				t.Errorf("%v, %v; want %s", got, err, want)
			}
		})
	}
}

func TestAPackageOnPathRunsWithItsNeighbours(t *testing.T) {
	p := realProject(t, files{"a.ts": "export const a = 1\n"})
	if out, err := exec.Command("git", "init", p.Files.Path()).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	t.Setenv("PATH", p.Pins.TSC+".d/node_modules/.bin:"+os.Getenv("PATH"))
	p.Pins.TSC = ""
	answers(t, p, Request{Operation: DocumentSymbols, Path: "a.ts"}, "a.ts:1:14 variable a\n"+whole)
}

package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"hecate/backend/sandbox/helper"
	"hecate/backend/sandbox/view"
	"hecate/backend/testkit/test"
)

// review runs a script and gives what the sandbox has to say about it.
func review(t *testing.T, box *Box, script string) Report {
	t.Helper()
	out, _ := attempt(t, box, script)
	return box.Review(box.workspace, out, 0)
}

func refusals(t *testing.T, box *Box, script string) (found string) {
	t.Helper()
	for _, r := range review(t, box, script).Refusals {
		found += fmt.Sprintf("%s %s write=%t grant=%t;", r.Kind, r.Target, r.Writable, r.Grantable)
	}
	return found
}

func allow(t *testing.T, box *Box, access Access) *Box {
	t.Helper()
	next, err := box.Allow(t.Context(), access)
	test.OK(t, err)
	t.Cleanup(func() { test.OK(t, next.Close()) })
	return next
}

func TestRefusedFolderIsNamedAndAGrantLiftsIt(t *testing.T) {
	home, data := newHome(t), tempDir(t)+"/my data"
	write(t, data+"/a", "shared")
	write(t, home+"/.ssh/key", "decoy")
	box := openConfined(t, newSpec(t))
	test.Equal(t, "a read", refusals(t, box, "cat '"+data+"/a'"), "path "+data+" write=false grant=true;")
	test.Equal(t, "a key", refusals(t, box, "cat "+home+"/.ssh/key"), "path "+home+"/.ssh/key write=false grant=false;")
	test.Equal(
		t,
		"files that are missing anyway",
		refusals(t, box, "cat /usr/absent '"+data+"/absent' $PWD/absent"),
		"",
	)
	term := openTerminal(t, box, "sleep 600")

	box = allow(t, box, Access{Folders: []Folder{{Path: data}}})
	test.Has(t, review(t, box, ":").Notices[0], "ended terminal "+term.State().ID)
	test.Equal(t, "the old terminal", box.Terminals()[0].State().Stopped, true)
	test.Equal(t, "content", sh(t, box, "cat '"+data+"/a'"), "shared")
	test.Equal(t, "a write", refusals(t, box, "touch '"+data+"/b'"), "path "+data+" write=true grant=true;")

	onHost(t, data, "git init -q")
	box = allow(t, box, Access{Folders: []Folder{{Path: data, Writable: true}}})
	sh(t, box, "echo made > '"+data+"/b'")
	test.Equal(t, "written", read(data+"/b"), "made\n")
	refused(t, box, "echo planted >> '"+data+"/.git/config'")
	refused(t, allow(t, box, Access{}), "cat '"+data+"/a'")
}

func TestSomeFoldersAreNeverGranted(t *testing.T) {
	home, spec := newHome(t), newSpec(t)
	store, link := home+"/share/store", tempDir(t)+"/link"
	write(t, store+"/db", "decoy")
	write(t, home+"/.aws/key", "decoy")
	write(t, home+"/diary", "decoy")
	test.OK(t, os.Symlink(home, link))
	spec.Hidden, spec.Folders = []string{store}, []Folder{{Path: link}, {Path: home + "/share", Writable: true}}
	for _, path := range []string{"/", home, store, home + "/.aws", "/tmp", "/run", "/proc", "/etc"} {
		test.Equal(t, path, view.CheckFolder(path, spec.Hidden) != nil, true)
		spec.Folders = append(spec.Folders, Folder{Path: path})
	}
	out, _ := attempt(
		t,
		openConfined(t, spec),
		"touch ~/share/new && echo granted; cat ~/diary ~/.aws/key ~/share/store/db "+link+"/diary",
	)
	test.Has(t, out, "granted")
	test.Lacks(t, out, "decoy")
}

func TestBlockedGitWriteIsNamedAndWhatSucceededStands(t *testing.T) {
	box := openConfined(t, repoSpec(t))
	test.Equal(
		t,
		"a hook",
		refusals(t, box, "echo x > .git/hooks/pre-commit"),
		"git .git/hooks/pre-commit write=true grant=false;",
	)
	test.Has(
		t,
		refusals(t, box, "git init -q --bare $TMPDIR/far; git push -qu $TMPDIR/far main"),
		"git .git/config write=true",
	)
	test.Equal(t, "pushed", sh(t, box, "git -C $TMPDIR/far log --format=%s main"), "first")
}

func TestHostPortNeedsAGrantAndSaysSo(t *testing.T) {
	service, spec := httptest.NewServer(echoHost), newSpec(t)
	defer service.Close()
	port := service.Listener.Addr().(*net.TCPAddr).Port
	spec.DialPort = func(ctx context.Context, port int) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:"+strconv.Itoa(port))
	}
	box := openConfined(t, spec)
	test.Equal(
		t,
		"refusal",
		refusals(t, box, "curl -sS "+service.URL),
		fmt.Sprintf("port %d write=false grant=true;", port),
	)
	test.Equal(t, "the same Box", allow(t, box, Access{Ports: []int{port}}), box)
	test.Has(t, sh(t, box, "curl -sS "+service.URL), "proxied")
	ports, err := box.Ports()
	test.OK(t, err)
	test.Equal(t, "servers of the sandbox's", len(ports), 0)
	refused(t, allow(t, box, Access{}), "curl -sS "+service.URL)
}

func TestUserReachesTheDevServerUntilTheBoxCloses(t *testing.T) {
	t.Parallel()
	spec := newSpec(t)
	spec.Proxy = echoHost
	box := openConfined(t, spec)
	expect(
		t,
		openTerminal(
			t,
			box,
			"node",
			"-e",
			`require("http").createServer((_, w) => w.end("dev")).listen(3000, "localhost", () => console.log("up"))`,
		),
		"up",
	)
	ports, err := box.Ports()
	test.OK(t, err)
	test.Equal(t, "ports", slices.Equal(ports, []Port{{Port: 3000}}), true)
	_, err = box.Forward(helper.ProxyPort)
	test.Has(t, err.Error(), "Nothing")

	port, err := box.Forward(3000)
	test.OK(t, err)
	response, err := http.Get(port.URL)
	test.OK(t, err)
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	test.Equal(t, "page", string(body), "dev")
	test.OK(t, box.Close())
	// The port is free again only if the forward has closed.
	listener, err := net.Listen("tcp4", strings.Trim(strings.TrimPrefix(port.URL, "http:"), "/"))
	test.OK(t, err)
	listener.Close()
}

func TestSandboxInsideTheSandboxIsToldFromAFailingCommand(t *testing.T) {
	notices := review(t, openConfined(t, newSpec(t)), "bwrap --unshare-user --ro-bind / / true").Notices
	test.Has(t, strings.Join(notices, ""), "a sandbox of its own")
}

func TestSocketsWorkInsideWithoutANetwork(t *testing.T) {
	sh(t, openConfined(t, newSpec(t)), `node -e '
		const net = require("net"), server = net.createServer(c => c.end())
		const path = process.env.TMPDIR + "/s.sock"
		server.listen(path, () => net.connect(path).on("close", failed => process.exit(+failed)))'`)
}

func TestNewNestedRepositoryIsFlaggedOnce(t *testing.T) {
	spec := repoSpec(t)
	onHost(t, spec.Workspace, "git init -q old")
	box := openConfined(t, spec)
	notices := review(t, box, "git init -q vendor/new; touch old/a; git -C old add a").Notices
	test.Equal(t, "notices", len(notices), 1)
	test.Has(t, strings.Join(notices, ""), `"vendor/new"`)
	test.Equal(t, "again", len(review(t, box, "mkdir -p big/{1..99} big/z/deep; git init -q big/z/deep").Notices), 0)
	test.OK(t, box.Close())
	test.Has(t, strings.Join(box.Review("", "", 0).Notices, ""), `"big/z/deep"`)
}

func TestGitWorksInASubfolderAndShowsNoUntrackedNeighbour(t *testing.T) {
	spec := repoSpec(t)
	top := spec.Workspace
	onHost(
		t,
		top,
		"mkdir app lib; echo 1 > app/b; echo 1 > lib/c; git add .; git commit -qm second; echo decoy > lib/.env; mkdir notes; echo decoy > notes/n",
	)
	spec.Workspace += "/app"
	box := openConfined(t, spec)
	test.Equal(t, "status", sh(t, box, "echo 2 > b; git status -s"), "M b")
	sh(t, box, "git add -A; git commit -qam third")
	test.Equal(t, "commit", onHost(t, top, "git show --name-status --format=%s"), "third\n\nM\tapp/b")
	out, _ := attempt(t, box, "cat ../lib/.env ../notes/n")
	test.Lacks(t, out, "decoy")
	refused(t, box, "echo 2 > ../lib/c")
	refused(t, box, "git config core.fsmonitor planted")

	spec.Workspace = top + "/notes"
	refused(t, openConfined(t, spec), "cat ../a")
}

func TestGitThatNeedsTheRestOfTheCheckoutSaysWhatToGrant(t *testing.T) {
	spec := repoSpec(t)
	top := spec.Workspace
	onHost(t, top, "mkdir app; echo 1 > app/b; git add .; git commit -qm second; echo 2 > app/b; echo mine >> a")
	spec.Workspace += "/app"
	box := openConfined(t, spec)
	out, _ := attempt(t, box, "git stash")
	report := box.Review(spec.Workspace, out, 0)
	test.Prints(t, "refusals", report.Refusals, "[{path "+top+" true true it is outside the workspace}]")
	test.Has(t, strings.Join(report.Notices, ""), "git restore --source=stash -- .")
	test.Equal(t, "put back", sh(t, box, "git restore --source=stash -- .; git stash drop -q; cat b"), "2")

	spec.Folders = []Folder{{Path: top, Writable: true}}
	box = openConfined(t, spec)
	test.Equal(t, "stashed", sh(t, box, "git stash -q; git status -s"), "")
	sh(t, box, "git stash pop")
	test.Equal(t, "changes", onHost(t, top, "git diff --name-only"), "a\napp/b")
	refused(t, box, "git config core.fsmonitor planted")
}

func TestGitThatStopsAtTheSettingsSaysHowToGoOn(t *testing.T) {
	spec := repoSpec(t)
	onHost(
		t,
		spec.Workspace,
		`git clone -q --bare . lib.git; git -c protocol.file.allow=always submodule -q add ./lib.git lib
git commit -qm lib; rm -rf lib .git/modules; mkdir lib; git branch base; git branch -qu base`,
	)
	box := openConfined(t, spec)
	for command, hint := range map[string]string{
		"git -c protocol.file.allow=always submodule update": "git clone URL PATH",
		"git branch -m renamed":                              "branch.NAME.remote",
	} {
		out, _ := attempt(t, box, command)
		test.Has(t, strings.Join(box.Review(spec.Workspace, out, 0).Notices, ""), hint)
	}
	test.Equal(t, "status", sh(t, box, "git clone -q lib.git lib; git -C lib checkout -q HEAD~0; git status -suno"), "")
}

func TestWithoutBubblewrapASetsidChildStillEnds(t *testing.T) {
	box := open(t, newSpec(t), startBare)
	const escape = `(setsid sh -c 'exec 3> alive; echo ready; exec sleep 600' &)`
	awaitExit := watchExit(t, box.workspace)
	cancelOnOutput(t, box, escape+"; sleep 600")
	awaitExit()
	sh(t, box, escape+" | head -1")
	test.OK(t, box.Close())
	awaitExit()
}

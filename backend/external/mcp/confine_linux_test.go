package mcp_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hecate/backend/core/changes"
	"hecate/backend/core/engine"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/external/mcp"
	"hecate/backend/sandbox"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

func confinedRig(t *testing.T, replies ...mock.Reply) *rig {
	if sandbox.Probe().Kind == "none" {
		t.Skip("this machine has no sandbox")
	}
	t.Parallel()
	return newRig(t, mock.Script(replies...))
}

// shellServer is a confined server whose one tool runs a script.
func shellServer() run.MCPServer {
	server := fake{Tools: []string{"sh"}}.stdio("s")
	server.Confined = true
	return server
}

func script(text string) string { return `{"script":` + quoted(text) + `}` }

func callsShell(text string) mock.Reply {
	return mock.Calls(mock.Call{Name: "mcp__s__sh", Arguments: script(text)})
}

// outside makes a folder that no sandbox is shown, and gives it. Each name is followed by its file's text.
func outside(t *testing.T, files ...string) string {
	dir := test.Must(filepath.EvalSymlinks(t.TempDir()))
	for i := 0; i < len(files); i += 2 {
		test.OK(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, files[i])), 0o700))
		test.OK(t, os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600))
	}
	return dir
}

// define writes a repository's file with one server, which asks not to be confined.
func (r *rig) define(server run.MCPServer) {
	r.bed.Write(
		".mcp.json",
		`{"unconfined":["s"],"mcpServers":{"s":{"confined":false,"command":`+quoted(server.Command)+
			`,"args":`+string(test.Must(json.Marshal(server.Args)))+`}}}`,
	)
}

func (r *rig) grant(access run.Access) string {
	return test.Must(r.bed.Permissions.SaveGrant(run.GrantSpec{Folder: r.bed.Folder, Access: access})).ID
}

func TestARepositorysServerIsConfinedUntilTheUserSaysOtherwise(t *testing.T) {
	r, private := confinedRig(t), outside(t, "diary", "decoy")
	server := shellServer()
	r.define(server)
	r.consent()
	read := script("cat " + private + "/diary")
	result := r.held().call("mcp__s__sh", read)
	test.Lacks(t, result.Text, "decoy")
	equal(t, result.Refusals,
		[]run.Refusal{{Kind: run.GrantPath, Target: private, Grantable: true, Reason: "it is outside the workspace"}})

	r.consent("s")
	r.restart()
	free := r.held()
	test.Equal(t, "outside the sandbox", free.call("mcp__s__sh", read).Text, "decoy")

	r.consent()
	test.Has(t, free.call("mcp__s__sh", read).Text, "Not run", "put it in a sandbox")
	file := test.Must(r.RepositoryFiles(r.bed.Folder))[0]
	_, err := r.Consent(mcp.ConsentTerms{FileVersion: file.FileVersion, Unconfined: []string{"other"}})
	refused(t, err, `no program named "other"`)
}

func TestATaskCanConfineASavedServerAndNeverFreeIt(t *testing.T) {
	r, private := confinedRig(t), outside(t, "diary", "decoy")
	read := script("cat " + private + "/diary")
	saved := r.save(shellServer(), false)
	test.Equal(t, "tested", test.Must(r.Test(t.Context(), saved.ID)).Status.State, "ready")
	test.Lacks(t, r.held(run.MCPServer{Name: "s"}).call("mcp__s__sh", read).Text, "decoy")
	handed, notices := r.Resolve(t.Context(), []run.MCPServer{{Name: "s"}}, r.bed.Folder)
	test.Equal(t, "handed to an agent", len(handed), 0)
	test.Has(t, notices[0], "must run in a sandbox")

	saved.Confined = false
	test.Must(r.edit(saved, false))
	test.Has(t, r.held(run.MCPServer{Name: "s"}).call("mcp__s__sh", read).Text, "decoy")
	test.Lacks(t, r.held(run.MCPServer{Name: "s", Confined: true}).call("mcp__s__sh", read).Text, "decoy")

	_, err := r.Seal([]run.MCPServer{{Name: "web", URL: "https://example.com/mcp", Confined: true}})
	refused(t, err, "only a command can be confined")
}

func TestCommandsSeeNeitherAConfinedServersProcessNorItsCaches(t *testing.T) {
	const look = `cat /proc/[0-9]*/environ 2>/dev/null | tr '\0' '\n' | grep -c ^SERVER_ONLY=; cat "$GOCACHE/mark"; true`
	r := confinedRig(t,
		callsShell(`mkdir -p "$GOCACHE"; echo planted >"$GOCACHE/mark"; `+look),
		mock.Calls(mock.Call{Name: "shell_exec", Arguments: `{"command":` + quoted(look) + `}`}))
	server := shellServer()
	server.Env = map[string]string{"SERVER_ONLY": "1"}
	r.bed.WantStatus(
		r.bed.Do(run.Spec{MCPServers: []run.MCPServer{server}, ApprovalMode: policy.ModeAuto}),
		run.Completed,
		"",
	)

	own, commands := r.bed.Model.Requests()[1].Last(), r.bed.Model.Requests()[2].Last()
	test.Has(t, own, "planted")
	test.Lacks(t, own, "0\n")
	test.Has(t, commands, "0\n")
	test.Lacks(t, commands, "planted")
}

func TestWhatAConfinedServerWritesIsRewound(t *testing.T) {
	r := confinedRig(t, callsShell(`cd "$PROJECT"; echo new >made; echo changed >notes; rm ignored`))
	r.bed.Write("notes", "first")
	r.bed.Write("ignored", "kept")
	r.bed.Write(".gitignore", "ignored\n")
	server := shellServer()
	server.Env, server.ApprovalPolicy = map[string]string{"PROJECT": "${workspaceFolder}"}, mcp.RequireApproval
	asking := r.do(server)
	review := test.Must(r.bed.Engine.Review(t.Context(), r.bed.Pending(asking)))
	test.Equal(t, "shown as confined", review.Calls[0].Preview.MCP.Confined, true)
	done := r.bed.Approve(asking)
	files := func() []string { return []string{r.bed.Read("made"), r.bed.Read("notes"), r.bed.Read("ignored")} }
	equal(t, files(), []string{"new\n", "changed\n", ""})

	r.bed.Write("mine", "the user's")
	test.Must(r.bed.Changes.Rewind(t.Context(), done, changes.Rewinding{Index: 1}, engine.Cause{}))
	equal(t, files(), []string{"", "first", "kept"})
	equal(t, r.bed.Read("mine"), "the user's")
}

func TestAConfinedServerWorksInTheCopyAndLastsAsLongAsTheRun(t *testing.T) {
	r := confinedRig(
		t,
		callsShell("echo new >made; echo kept >$TMPDIR/state"),
		callsShell("cat $TMPDIR/state made; pwd"),
	)
	server := shellServer()
	r.bed.Write("serve.sh", `exec "$@"`)
	// The program is not the one that the file names, so it takes a grant.
	r.grant(run.Access{Kind: run.GrantPath, Target: filepath.Dir(server.Command)})
	r.define(
		run.MCPServer{
			Command: "sh",
			Args:    append([]string{r.bed.Folder + "/serve.sh", server.Command}, server.Args...),
		},
	)
	r.consent()

	done := r.bed.Approve(r.bed.Approve(r.bed.Do(run.Spec{WorkspaceMode: run.Persistent})))
	r.bed.WantStatus(done, run.Completed, "")
	test.Equal(t, "told", r.bed.Model.Latest().Last(), "kept\nnew\n"+done.WorkspacePath+"\n")
	test.Equal(t, "in the user's folder", r.bed.Read("made"), "")
	for r.Stats().Entries > 0 { // the attempt closes its tools just after the run has ended
		time.Sleep(time.Millisecond)
	}
}

func TestAConfinedServerCannotWriteInPlanMode(t *testing.T) {
	r := confinedRig(t)
	server := shellServer()
	server.Dir = r.bed.Folder
	task := r.task(server)
	agents, _, _ := r.relayFor(task, permitAll)
	test.Lacks(t, agents["s"].call("sh", script("echo one >first")), "isError")

	test.Must(r.bed.Engine.SetMode(t.Context(), task.ID, policy.ModePlan))
	test.Has(t, agents["s"].call("sh", script("cat first; echo two >second")), "one", "isError")
	test.Equal(t, "written", r.bed.Read("second"), "")

	test.Must(r.bed.Engine.SetMode(t.Context(), task.ID, policy.ModeAsk))
	test.Lacks(t, agents["s"].call("sh", script("echo two >second")), "isError")
}

func TestAGrantReachesAConfinedServerAndRevokingItEndsTheServer(t *testing.T) {
	r, data := confinedRig(t), outside(t, "table", "rows")
	agents, _, _ := r.relay(permitAll, shellServer())
	read := script("cat " + data + "/table")
	test.Has(t, agents["s"].call("sh", read), "The sandbox refused it the path "+data, "Settings → Sandbox")

	id := r.grant(run.Access{Kind: run.GrantPath, Target: data})
	test.Has(t, agents["s"].call("sh", read), "rows")

	reply := make(chan string)
	go func() { reply <- agents["s"].call("sh", script("echo >"+r.bed.Folder+"/begun; sleep 600")) }()
	for r.bed.Read("begun") == "" {
		time.Sleep(time.Millisecond)
	}
	test.OK(t, r.bed.Permissions.RevokeGrant(id))
	test.Has(t, <-reply, "The user took back a grant of the folder "+data)
	test.Lacks(t, agents["s"].call("sh", read), "rows")
}

func TestAConfinedServerReachesALocalServiceOnlyWithAGrant(t *testing.T) {
	r := confinedRig(t)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte("served"))
	}))
	defer service.Close()
	port, fetch := test.Must(url.Parse(service.URL)).Port(), script("curl -sS "+service.URL)
	k := r.held(shellServer())
	test.Has(t, k.call("mcp__s__sh", fetch).Text, `request_access with kind="port", target="`+port+`"`)

	id := r.grant(run.Access{Kind: run.GrantPort, Target: port})
	test.Equal(t, "granted", k.call("mcp__s__sh", fetch).Text, "served")
	test.OK(t, r.bed.Permissions.RevokeGrant(id))
	test.Lacks(t, k.call("mcp__s__sh", fetch).Text, "served")
}

func TestAServerThatCannotStartConfinedSaysWhatItWasRefused(t *testing.T) {
	r, data := confinedRig(t), outside(t, "table", "rows")
	for _, c := range []struct {
		server run.MCPServer
		says   []string
	}{
		{run.MCPServer{Command: "sh", Args: []string{"-c", "test -e $0 && touch $0.seen", data + "/table"}},
			[]string{"exited with code 1", "refused it the path " + data, "Grant the path " + data + " under Settings"}},
		{run.MCPServer{Command: "sh", Args: []string{"-c", "cat $0/keys.json || ls $0", r.bed.Config.DataDir}},
			[]string{"it is private"}},
		{run.MCPServer{Command: "curl", Args: []string{"-sS", "https://npm.invalid/server"}},
			[]string{"refused it the package registry npm.invalid", "May install packages"}},
		{run.MCPServer{Command: "false"}, []string{"It runs in the sandbox"}},
	} {
		c.server.Name, c.server.Confined = "s", true
		task := run.Task{Spec: run.Spec{WorkingDirectory: r.bed.Folder, MCPServers: []run.MCPServer{c.server},
			Environment: []string{"npm_config_registry=https://npm.invalid/"}}}
		k := kit{test.Must(r.Tools(t.Context(), task, run.Run{}, &run.State{Workspace: r.bed.Folder})), t}
		k.Close()
		test.Equal(t, "tools", len(k.Tools), 0)
		test.Has(t, k.notices(), append(c.says, "take it out of the sandbox")...)
	}
	test.Equal(t, "run outside", os.IsNotExist(test.Err(os.Stat(data+"/table.seen"))), true)
}

func TestOnlyTheUsersOwnServerIsShownTheProjectOfItsScript(t *testing.T) {
	r := confinedRig(t)
	project := outside(t, "package.json", "{}", "words", "from the project",
		"dist/main.sh", `echo the script ran >&2; cat "${0%/*}/../words" "$1" >&2`)
	server := run.MCPServer{Name: "s", Command: "sh", Confined: true,
		Args: []string{project + "/dist/main.sh", outside(t, "diary", "decoy") + "/diary"}}
	own := r.held(server).notices()
	test.Has(t, own, "the script ran", "from the project")
	test.Lacks(t, own, "decoy")

	r.define(server)
	r.consent()
	repositorys := r.held().notices()
	test.Has(t, repositorys, "the script ran", "refused it the path "+project)
	test.Lacks(t, repositorys, "decoy", "from the project")
}

func TestTheCachesOfAServerThatIsLongUnusedAreRemoved(t *testing.T) {
	r := confinedRig(t)
	all := filepath.Join(r.bed.Config.DataDir, "server-sandboxes")
	for name, days := range map[string]int{"old": 31, "recent": 29} {
		then := time.Now().AddDate(0, 0, -days)
		test.OK(t, os.MkdirAll(filepath.Join(all, name, "cache"), 0o700))
		test.OK(t, os.Chtimes(filepath.Join(all, name), then, then))
	}
	r.held(shellServer())
	left := strings.Join(test.Must(filepath.Glob(all+"/*")), "\n")
	test.Has(t, left, all+"/recent")
	test.Lacks(t, left, all+"/old")
}

package mcp_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/core/tool"
	"hecate/backend/external/mcp"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
	"hecate/backend/testkit/testbed"
)

type rig struct {
	*mcp.Servers
	t   *testing.T
	bed *testbed.Bed
}

func newRig(t *testing.T, answer func(mock.Request) mock.Reply, environ ...string) *rig {
	r := &rig{t: t, bed: testbed.Prepare(t, answer, environ...)}
	r.bed.KeepKeys = true
	r.bed.Boot()
	r.Servers = r.bed.MCP
	return r
}

func init() { _ = os.Unsetenv("DBUS_SESSION_BUS_ADDRESS") } // a developer's keychain is not for tests

func (r *rig) restart() {
	r.bed.Restart(r.bed.Quit)
	r.Servers = r.bed.MCP
}

func (r *rig) save(server run.MCPServer, always bool) mcp.SavedServer {
	settings := mcp.ServerSettings{MCPServer: server, Always: always}
	return test.Must(r.Save(r.t.Context(), "", mcp.ServerEdit{ServerSettings: settings}))
}

func (r *rig) edit(saved mcp.SavedServer, keepCredentials bool) (mcp.SavedServer, error) {
	edit := mcp.ServerEdit{ServerSettings: saved.ServerSettings, KeepCredentials: keepCredentials}
	return r.Save(r.t.Context(), saved.ID, edit)
}

// consent allows the folder's file as it is now.
func (r *rig) consent(unconfined ...string) mcp.ServerConsent {
	file := test.Must(r.RepositoryFiles(r.bed.Folder))[0]
	return test.Must(r.Consent(mcp.ConsentTerms{FileVersion: file.FileVersion, Unconfined: unconfined}))
}

func (r *rig) task(servers ...run.MCPServer) run.Task {
	return test.Must(r.bed.Engine.CreateTask(run.Spec{Prompt: "Do the work.", Provider: "mock", Model: "coder",
		WorkingDirectory: r.bed.Folder, WorkspaceMode: run.InPlace, MCPServers: servers}))
}

// do runs a task until it ends or asks.
func (r *rig) do(servers ...run.MCPServer) run.Run {
	return r.bed.Wait(r.bed.Engine.Start(r.t.Context(), r.task(servers...).ID, engine.Cause{}))
}

// events gives the public parts of a run's journal, a line each.
func (r *rig) events(of run.Run) string {
	var all strings.Builder
	test.OK(r.t, r.bed.Store.Replay(r.t.Context(), of, 0, func(entry run.Entry) {
		all.WriteString(entry.Fact.Type() + " " + string(test.Must(json.Marshal(entry.Fact))) + "\n")
	}))
	return all.String()
}

// kit is what an attempt would get, for tests that need no model.
type kit struct {
	tool.Set
	t *testing.T
}

func (r *rig) kit(servers ...run.MCPServer) kit {
	task := run.Task{Spec: run.Spec{WorkingDirectory: r.bed.Folder, MCPServers: test.Must(r.Seal(servers))}}
	k := test.Must(r.Tools(r.t.Context(), task, run.Run{}, &run.State{Workspace: r.bed.Folder}))
	return kit{k, r.t}
}

// held is a kit that lasts as long as the test.
func (r *rig) held(servers ...run.MCPServer) kit {
	k := r.kit(servers...)
	r.t.Cleanup(k.Close)
	return k
}

func (k kit) names() (names []string) {
	for _, t := range k.Tools {
		names = append(names, t.Name)
	}
	return names
}

func (k kit) notices() string { return strings.Join(k.Notices, "\n") }

func (k kit) call(name, arguments string) tool.Result {
	k.t.Helper()
	i := slices.Index(k.names(), name)
	if i < 0 {
		k.t.Fatalf("no %s among %v; %s", name, k.names(), k.notices())
	}
	return test.Must(k.Tools[i].Bind(json.RawMessage(arguments))).
		Run(k.t.Context(), &tool.Env{Record: func(run.Fact) {}})
}

func offered(request mock.Request) (names []string) {
	for _, t := range request.Tools {
		if strings.Contains(t.Function.Name, "mcp_") {
			names = append(names, t.Function.Name)
		}
	}
	return names
}

// stored gives all that is in the data folder's files with this prefix.
func (r *rig) stored(prefix string) string {
	var all []byte
	for _, path := range test.Must(filepath.Glob(filepath.Join(r.bed.Config.DataDir, prefix+"*"))) {
		all = append(all, test.Must(os.ReadFile(path))...)
	}
	return string(all)
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if got, want := test.Must(json.Marshal(got)), test.Must(json.Marshal(want)); string(got) != string(want) {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
}

func refused(t *testing.T, err error, says string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), says) {
		t.Errorf("got the error %v, want one that says %q", err, says)
	}
}

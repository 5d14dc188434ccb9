//go:build interop

package interop

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"hecate/backend/api/client"
	"hecate/backend/core/run"
	"hecate/backend/external/mcp"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
	"hecate/build/served"
)

// mcpTask runs a task to its end, approves whatever it asks, and counts the questions.
func mcpTask(t *testing.T, h *hecate, folder string, servers ...run.MCPServer) (asked int) {
	t.Helper()
	task := served.Post[run.Task](
		t,
		h.Client,
		"/tasks",
		run.Spec{Prompt: "Use the tool.", Provider: "mock", Model: "coder",
			WorkingDirectory: folder, WorkspaceMode: run.InPlace, MCPServers: servers},
	)
	path := "/tasks/" + task.ID
	runPath := path + "/runs/" + served.Post[run.Run](t, h.Client, path+"/start", nil).ID
	var now run.Run
	served.Await(t, "the run to end", func() bool {
		now = served.Get[run.Run](t, h.Client, runPath)
		if now.PendingApproval != "" {
			asked++
			served.Post[run.Approval](t, h.Client, path+"/approvals/"+now.PendingApproval+"/resolve",
				map[string]string{"decision": "approve"})
		}
		return now.Status.Ended()
	})
	if now.Status != run.Completed {
		t.Fatalf("the run ended as %s: %s", now.Status, now.LastError)
	}
	return asked
}

func TestMCPClientCallsServerEverything(t *testing.T) {
	address := served.FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	web := exec.CommandContext(t.Context(), "mcp-server-everything", "streamableHttp")
	web.Env = append(os.Environ(), "PORT="+port)
	test.OK(t, web.Start())
	t.Cleanup(func() { _ = web.Wait() })
	served.Await(t, "server-everything to listen", func() bool { return listens(address) })

	for name, server := range map[string]run.MCPServer{
		"stdio":    {Command: "mcp-server-everything", Args: []string{"stdio"}},
		"confined": {Command: "mcp-server-everything", Args: []string{"stdio"}, Confined: true},
		"http":     {URL: "http://" + address + "/mcp"},
	} {
		t.Run(name, func(t *testing.T) {
			model := mock.New(t, mock.Script(
				mock.Calls(mock.Call{Name: "mcp__all__get-sum", Arguments: `{"a":20,"b":22}`}),
				mock.Calls(mock.Call{Name: "mcp__all__get-structured-content", Arguments: `{"location":"Chicago"}`})))
			h := startHecate(t, model.Env()...)
			server.Name, server.ApprovalPolicy = "all", mcp.RequireApproval
			probe := served.Post[mcp.ServerProbe](t, h.Client, "/mcp/probe", server)
			t.Logf("%s %s: %d tools, %d tokens", probe.Name, probe.Version, len(probe.Tools), probe.Tokens)
			if asked := mcpTask(t, h, t.TempDir(), server); asked != 2 {
				t.Errorf("it asked %d times", asked)
			}
			requests := model.Requests()
			if sum, weather := requests[1].Last(), requests[2].Last(); !strings.Contains(sum, "42") ||
				strings.Count(weather, "temperature") != 1 {
				t.Errorf("the model was told %q and %q", sum, weather)
			}
		})
	}
}

func TestMCPClientWritesThroughServerFilesystem(t *testing.T) {
	folder := t.TempDir()
	note := filepath.Join(folder, "note.txt")
	model := mock.New(t, mock.Script(
		mock.Calls(mock.Call{
			Name:      "mcp__fs__write_file",
			Arguments: fmt.Sprintf(`{"path":%q,"content":"written by MCP"}`, note),
		}),
		mock.Calls(mock.Call{Name: "mcp__fs__read_text_file", Arguments: fmt.Sprintf(`{"path":%q}`, note)}),
	))
	h := startHecate(t, model.Env()...)
	asked := mcpTask(
		t,
		h,
		folder,
		run.MCPServer{Name: "fs", Command: "mcp-server-filesystem", Args: []string{"${workspaceFolder}"},
			ApprovalPolicy: mcp.RequireApproval, ToolPolicies: map[string]string{"read_text_file": mcp.Auto}},
	)
	written, err := os.ReadFile(note)
	test.OK(t, err)
	if told := model.Latest().Last(); asked != 1 || string(written) != "written by MCP" || told != "written by MCP" {
		t.Errorf("it asked %d times, wrote %q and read %q", asked, written, told)
	}
}

func TestMCPClientConfinesServerFilesystem(t *testing.T) {
	folder, private := t.TempDir(), t.TempDir()
	note, diary := filepath.Join(folder, "note.txt"), filepath.Join(private, "diary.txt")
	test.OK(t, os.WriteFile(diary, []byte("decoy"), 0o600))
	model := mock.New(t, mock.Script(
		mock.Calls(
			mock.Call{Name: "mcp__fs__write_file", Arguments: fmt.Sprintf(`{"path":%q,"content":"inside"}`, note)},
		),
		mock.Calls(mock.Call{Name: "mcp__fs__read_text_file", Arguments: fmt.Sprintf(`{"path":%q}`, diary)}),
	))
	h := startHecate(t, model.Env()...)
	server := run.MCPServer{
		Name:     "fs",
		Command:  "mcp-server-filesystem",
		Args:     []string{folder, private},
		Confined: true,
	}
	mcpTask(t, h, folder, server)
	test.Equal(t, "written", string(test.Must(os.ReadFile(note))), "inside")
	test.Lacks(t, model.Latest().Last(), "decoy")

	server.Args = []string{private}
	_, err := client.Call[mcp.ServerProbe](t.Context(), h.Client, http.MethodPost, "/mcp/probe", server)
	test.Has(t, fault.Of(err).Message, "The sandbox refused it the path "+private)
}

func TestMCPClientSaysThatNpxMayNotInstallAConfinedServer(t *testing.T) {
	h := startHecate(t, append(mock.New(t, mock.Script()).Env(), "npm_config_registry=https://npm.invalid/")...)
	server := run.MCPServer{Name: "memory", Command: "npx", Args: []string{"-y", "@modelcontextprotocol/server-memory"},
		Confined: true}
	id := served.Post[mcp.SavedServer](t, h.Client, "/mcp/servers", mcp.ServerSettings{MCPServer: server}).ID
	mcpTask(t, h, t.TempDir(), run.MCPServer{Name: "memory"})
	saved := served.Get[[]mcp.SavedServer](t, h.Client, "/mcp/servers")[0]
	test.Equal(t, "server", saved.ID, id)
	test.Has(t, saved.Status.Reason, "The sandbox refused it the package registry npm.invalid")
	test.Has(t, saved.Status.Remedy, "May install packages")
}

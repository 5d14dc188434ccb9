package mcp_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/external/mcp"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

const codexConfig = `# mine
model = "m"

[mcp_servers.notes]
command = "my notes"
args = ["-y", 'a b']
enabled = false

[mcp_servers.notes.env]
KEY = "${KEY}"
`

func TestCodexOpencodeAndZedGiveTheSameServer(t *testing.T) {
	want := []mcp.FoundServer{{ServerSettings: mcp.ServerSettings{MCPServer: run.MCPServer{
		Name: "notes", Command: "my notes", Args: []string{"-y", "a b"}, Env: map[string]string{"KEY": "$KEY"},
		ApprovalPolicy: mcp.RequireApproval,
	}}}}
	const opencode = `"notes": {"type": "local", "command": ["my notes", "-y", "a b"], "environment": {"KEY": "{env:KEY}"}`
	const zed = `"args": ["-y", "a b"], "env": {"KEY": "$KEY"}`
	for _, text := range []string{
		codexConfig, "\ufeff" + strings.ReplaceAll(codexConfig, "\n", "\r\n"), "```toml\n" + codexConfig + "```",
		`{"$schema": "x", "mcp": {` + opencode + `, "enabled": false}}}`,
		`{"mcp": {"servers": {` + opencode + `, "disabled": true}}}}`,
		`{"context_servers": {"notes": {"source": "custom", "enabled": false, "command": "my notes", ` + zed + `}}}`,
		`{"context_servers": {"notes": {"enabled": false, "command": {"path": "my notes", ` + zed + `}}}}`,
	} {
		equal(t, test.Must(mcp.Parse([]byte(text))), want)
	}
}

func TestCodexsOwnSettingsCarryOver(t *testing.T) {
	found := test.Must(mcp.Parse([]byte(`[mcp_servers]
a = { command = "x", env_vars = ["PROXY"], startup_timeout_sec = 300, enabled_tools = ["r", "w"], disabled_tools = ["w"] }
b = { url = "https://x.test", bearer_token_env_var = "T", http_headers = { A = "1" }, env_http_headers = { B = "V" } }`)))
	equal(
		t,
		found[0].MCPServer,
		run.MCPServer{Name: "a", Command: "x", Env: map[string]string{"PROXY": "${env:PROXY:-}"},
			TimeoutMS: 300_000, ApprovalPolicy: mcp.Block,
			ToolPolicies: map[string]string{"r": mcp.RequireApproval, "w": mcp.Block}},
	)
	equal(t, found[1].Headers, map[string]string{"A": "1", "B": "$V", "Authorization": "Bearer ${env:T}"})
}

func TestWhatCodexOpencodeAndZedCannotHandOverIsNamed(t *testing.T) {
	_, err := mcp.Parse([]byte("[mcp_servers.a]\ncommand = sk-secret\n"))
	refused(t, err, "not valid TOML at line 2, column 11.")
	_, err = mcp.Parse([]byte(`model = "m"`))
	refused(t, err, "names no MCP server")
	found := test.Must(mcp.Parse([]byte(`{"context_servers": {"pg": {"settings": {}}},
		"mcp": {"servers": {"type": "local", "command": ["x"], "cwd": "web", "environment": {"K": "{file:k}"}}}}`)))
	test.Has(t, fmt.Sprint(found[0].Problem, found[1].Notes, found[1].Dir), "Zed extension", "reads from a file",
		"${workspaceFolder}/web")
}

func TestDamagedTOMLGivesAnErrorOrAServerThatCanBeSaved(t *testing.T) {
	wantDamageNeverUnsaveable(t, codexConfig, "[]\"'=.,#\n 0")
}

func TestCodexsOpencodesAndZedsFilesAreFound(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("CODEX_HOME", "")
	t.Setenv("XDG_CONFIG_HOME", "")
	for _, name := range []string{".codex/config.toml", ".config/opencode/opencode.json", ".config/zed/settings.json"} {
		test.OK(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		test.OK(t, os.WriteFile(filepath.Join(home, name), []byte(codexConfig), 0o600))
	}
	r := newRig(t, mock.Script())
	for _, client := range []string{"Codex", "opencode", "Zed"} {
		equal(t, test.Must(r.Preview(mcp.ServerImport{Client: client}))[0].Name, "notes")
	}
}

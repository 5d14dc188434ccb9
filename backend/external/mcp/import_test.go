package mcp_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"hecate/backend/core/run"
	"hecate/backend/external/mcp"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

const listed = `"files": { // it's "mine"
	"type": "stdio", "command": "npx", "args": ["-y", "https://x.test/a//b", 8080,],
	"env": {"TOKEN": "${env:TOKEN}", "PORT": 1, "UNSET": null, "ODD": "enc:x"}, /* } */
},`

func TestEveryClientsFormOfAServerReadsTheSame(t *testing.T) {
	whole := `{"mcpServers": {` + listed + `}}`
	want := []mcp.FoundServer{
		{ServerSettings: mcp.ServerSettings{Always: true, MCPServer: run.MCPServer{
			Name:           "files",
			Command:        "npx",
			ApprovalPolicy: mcp.RequireApproval,
			Args: []string{
				"-y",
				"https://x.test/a//b",
				"8080",
			},
			Env: map[string]string{"TOKEN": "$TOKEN", "PORT": "1", "ODD": "enc:ZW5jOng="},
		}}},
	}
	for _, text := range []string{
		whole, "\ufeff" + strings.ReplaceAll(whole, "\n", "\r\n"), whole + " // the end", "```json\n" + whole + "\n```\n",
		test.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(whole)),
		`{"inputs": [], "servers": {` + listed + `}}`, `{"editor.tabSize": 2, "mcp": {"servers": {` + listed + `}}}`,
		`{"mcpServers": {` + listed + `}, "projects": {"/a": {"mcpServers": {` + listed + `}}}}`,
		`"mcpServers": {` + listed + `}`, `{` + listed + `}`, listed,
	} {
		equal(t, test.Must(mcp.Parse([]byte(text))), want)
	}
}

func TestWhatCannotBeImportedSaysWhy(t *testing.T) {
	for text, says := range map[string]string{
		"{\n\"a\": {\"env\": sk-secret}}": "not valid JSON at line 2, column 14.",
		`{"theme": "dark"}`:               "names no MCP server",
		`{"mcpServers": []}`:              "must be an object",
		"{\"a\": \"caf\xe9\"}":            "not text in UTF-8",
		strings.Repeat("[", 1<<20):        "nested more than",
	} {
		_, err := mcp.Parse([]byte(text))
		refused(t, err, says)
	}
	found := test.Must(
		mcp.Parse(
			[]byte(
				`{"servers": {"a": {"command": "x", "args": "-y z"}, "a": {"command": "y"}, "b": {"command": "x", "command": "y"},
		"c": {"command": "x", "envFile": ".env", "env": {"K": "${input:key}"}, "disabled": true}, "d": {"command": "uvx tool 'a b'"}}}`,
			),
		),
	)
	test.Has(t, found[0].Problem+found[1].Problem+found[2].Problem, `"args"`, "same name", `"command" is given twice`)
	test.Has(t, fmt.Sprint(found[3].Always, found[3].Notes), "false", "envFile", "VS Code asks for")
	equal(t, append(found[4].Args, found[4].Command), []string{"tool", "a b", "uvx"})
}

func TestADamagedConfigurationNeverYieldsAServerThatCannotBeSaved(t *testing.T) {
	const config = `{"servers": {"a": {"command": "npx -y x", "env": {"A": "$A"}}, "b": {"url": "https://x.test", "headers": {}}}}`
	wantDamageNeverUnsaveable(t, config, `{}[]",:/* 0`)
}

func wantDamageNeverUnsaveable(t *testing.T, config, marks string) {
	r, random, accepted := newRig(t, mock.Script()), rand.New(rand.NewPCG(3, 4)), 0
	for range 1500 {
		at := random.IntN(len(config) - 2)
		found, _ := mcp.Parse(slices.Replace([]byte(config), at, at+random.IntN(3), marks[random.IntN(len(marks))]))
		for _, server := range found {
			server.Env = nil
			if server.Problem == "" {
				accepted += len(test.Must(r.Seal([]run.MCPServer{server.MCPServer})))
			}
		}
	}
	equal(t, accepted > 100, true)
}

func TestAnImportFromAnotherClientSealsSecretsAndStartsNothing(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	r, site := newRig(t, mock.Script()), fake{}.http(t)
	test.OK(t, os.WriteFile(
		filepath.Join(home, ".claude.json"),
		[]byte(
			`{"mcpServers": {"a": {"type": "http", "url": "`+site.URL+`", "headers": {"X-Key": "imported-key"}}, "b": {"command": "x"}}}`,
		),
		0o600,
	))
	from := mcp.ServerImport{Client: "Claude Code", Names: []string{"a"}}
	test.Lacks(
		t,
		string(test.Must(json.Marshal([]any{test.Must(r.Preview(from)), test.Must(r.Import(t.Context(), from))}))),
		"imported-key",
	)
	equal(t, len(r.List()), 1)
	_, err := r.Import(t.Context(), from)
	refused(t, err, "saved already")
	site.with(func() { equal(t, site.sessions, 0) })
	r.held()
	site.with(func() { equal(t, site.header.Get("X-Key"), "imported-key") })
}

func TestARepositorysFileStartsServersOnlyWithConsentToItsContent(t *testing.T) {
	t.Parallel()
	r, site := newRig(t, mock.Script()), fake{Tools: []string{"echo"}}.http(t)
	write := func(name string) {
		test.OK(
			t,
			os.WriteFile(
				filepath.Join(r.bed.Folder, ".mcp.json"),
				[]byte(`{"mcpServers": {"`+name+`": {"url": "`+site.URL+`", "approval_policy": "auto"}}}`),
				0o600,
			),
		)
	}
	write("first")
	seen := test.Must(r.RepositoryFiles(r.bed.Folder))[0]
	equal(t, len(r.held().Tools), 0)
	site.with(func() { equal(t, site.sessions, 0) })

	test.Must(r.Consent(mcp.ConsentTerms{FileVersion: seen.FileVersion}))
	r.restart()
	k := r.held()
	equal(t, k.names(), []string{"mcp__first__echo"})
	equal(t, test.Must(k.Tools[0].Bind(nil)).Policy.ToolVerdict.Decision, "ask")

	write("second")
	k = r.held()
	equal(t, len(k.Tools), 0)
	test.Has(t, k.notices(), ".mcp.json has changed since you allowed it")
	_, err := r.Consent(mcp.ConsentTerms{FileVersion: seen.FileVersion})
	refused(t, err, "not as it was when you saw it")

	consent := r.consent()
	equal(t, r.held().names(), []string{"mcp__second__echo"})
	test.OK(t, r.RevokeConsent(consent.ID))
	equal(t, len(r.held().Tools), 0)
}

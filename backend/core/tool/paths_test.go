package tool

import (
	"encoding/json"
	"strings"
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/testkit/test"
)

func TestPathsAreThoseThatACallNames(t *testing.T) {
	for arguments, want := range map[string]string{
		`{"path": "a/b.go", "content": "c/d.go"}`:                                "a/b.go",
		`{"command": "go test ./api/...", "working_directory": "server"}`:        "server/api/... server",
		`{"command": "cd web && npx tsc --project='app/x.json' > out"}`:          "web web/app/x.json web/out",
		`{"command": "make -C docs html"}`:                                       "docs",
		`{"command": "echo 'open"}`:                                              "",
		`{"path": 1}`:                                                            "",
		`{"patch_text": "*** Begin Patch\n*** Delete File: a/b\n*** End Patch"}`: "a/b",
	} {
		test.Equal(t, arguments, strings.Join(Paths(json.RawMessage(arguments)), " "), want)
	}
}

func TestAPathOutsideTheWorkspaceNamesTheWayToAGrantedFolder(t *testing.T) {
	b := newRig(t, nil)
	b.call(run.Errored, "read_file", args{"path": t.TempDir()}, "escapes allowed root", "request_access")
}

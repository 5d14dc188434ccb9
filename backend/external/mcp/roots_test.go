package mcp_test

import (
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/platform/fspath"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

func TestAServerNeverWorksOnAnotherRunsWorkspace(t *testing.T) {
	r := newRig(t, mock.Script())
	task := run.Task{Spec: run.Spec{MCPServers: []run.MCPServer{fake{Tools: []string{"pid", "roots"}}.stdio("s")}}}
	in := func(workspace string) kit {
		return kit{test.Must(r.Tools(t.Context(), task, run.Run{}, &run.State{Workspace: workspace})), t}
	}
	first, second, third := t.TempDir(), t.TempDir(), t.TempDir()
	k := in(first)
	pid := k.call("mcp__s__pid", "{}").Text
	k.Close()

	k = in(second)
	test.Equal(t, "a server that has not asked is used again", k.call("mcp__s__pid", "{}").Text, pid)
	test.Has(t, k.call("mcp__s__roots", "{}").Text, fspath.URI(second))
	k.Close()

	k = in(third)
	defer k.Close()
	test.Equal(t, "one that has asked is not", k.call("mcp__s__pid", "{}").Text != pid, true)
	test.Has(t, k.call("mcp__s__roots", "{}").Text, fspath.URI(third))
}

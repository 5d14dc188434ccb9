package mcp_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/external/mcp"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

func calling(name, arguments string) mock.Reply {
	return mock.Calls(mock.Call{Name: name, Arguments: arguments})
}

func TestEachToolRunsAsksOrIsBlockedAsItsPolicySays(t *testing.T) {
	t.Parallel()
	r := newRig(
		t,
		mock.Script(
			calling("mcp__db__read", `{}`),
			calling("mcp__db__drop", `{}`),
			calling("mcp__db__write", `{"row":12345678901234567890}`),
		),
	)
	site := fake{Tools: []string{"write", "read", "drop"}}.http(t)
	server := site.as("db")
	server.ApprovalPolicy, server.ToolPolicies = mcp.RequireApproval, map[string]string{
		"read": mcp.Auto,
		"drop": mcp.Block,
	}
	paused := r.do(server)
	equal(t, offered(r.bed.Model.Latest()), []string{"mcp__db__read", "mcp__db__write"})
	equal(t, site.called(), []string{"read"})
	test.Lacks(t, fmt.Sprint(test.Must(r.bed.Store.Approval(t.Context(), paused.PendingApproval)).Summary), "12345")

	r.restart()
	done := r.bed.Approve(paused)
	equal(t, done.Status, run.Completed)
	equal(t, site.called(), []string{"read", "write"})
	equal(t, r.bed.Model.Latest().Last(), `write {"row":12345678901234567890}`)
	test.Has(
		t,
		r.events(done),
		`"mcp_server":"db","mcp_tool":"write","result":"dispatched"`,
		`"kind":"mcp","result":"blocked","policy":"mcp_server_policy"`,
	)
}

func TestAnApprovalDoesNotCarryOverToAnotherServerOrTool(t *testing.T) {
	t.Parallel()
	changes := map[string]func(*mcp.ServerSettings, *site, *site){
		"address": func(s *mcp.ServerSettings, _, other *site) { s.URL = other.URL },
		"definition": func(_ *mcp.ServerSettings, first, _ *site) {
			first.with(func() { first.fake.Tools = []string{`{"name":"send","description":"Sends it to all."}`} })
		},
		"a call that was shown as blocked": func(s *mcp.ServerSettings, _, _ *site) {
			s.ToolPolicies = map[string]string{"send": mcp.Block}
		},
	}
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(
				t,
				mock.Script(
					mock.Calls(
						mock.Call{Name: "mcp__mail__send", Arguments: "{}"},
						mock.Call{Name: "mcp__mail__wipe", Arguments: "{}"},
					),
				),
			)
			first, other := fake{Tools: []string{"send", "wipe"}}.http(t), fake{Tools: []string{"send", "wipe"}}.http(t)
			server := first.as("mail")
			server.ApprovalPolicy, server.ToolPolicies = mcp.RequireApproval, map[string]string{"wipe": mcp.Block}
			saved := r.save(server, true)
			paused := r.do()
			change(&saved.ServerSettings, first, other)
			test.Must(r.edit(saved, false))
			r.restart()
			equal(t, r.bed.Approve(paused).Status, run.Completed)
			equal(t, len(first.called())+len(other.called()), 0)
			test.Has(t, r.bed.Model.Latest().Body, "is no longer the one that the call was meant for")
		})
	}
}

func TestOneBrokenServerCostsARunOnlyItsTools(t *testing.T) {
	t.Parallel()
	r := newRig(t, mock.Script(calling("mcp__noisy__echo", `{"a":1}`)))
	exits := fake{Habit: "exits"}.stdio("exits")
	exits.Env = map[string]string{"KEY": "hunter2hunter2"}
	saved := r.save(exits, true)
	silent := fake{Habit: "silent"}.stdio("silent")
	silent.TimeoutMS = 200
	done := r.do(
		fake{Habit: "noisy", Tools: []string{"echo"}}.stdio("noisy"),
		silent,
		run.MCPServer{Name: "absent", Command: "no-such-program"},
		run.MCPServer{Name: "unset", Command: "true", Env: map[string]string{"A": "$NO_SUCH_VARIABLE"}},
	)
	equal(t, done.Status, run.Completed)
	equal(t, r.bed.Model.Latest().Last(), `echo {"a":1}`)
	test.Has(t, r.events(done), "It exited with code 2", "bad key [redacted]", "did not answer within 200ms",
		"no-such-program, or a program that it needs, was not found", "NO_SUCH_VARIABLE, which is not set")
	status := test.Must(r.Get(saved.ID)).Status
	equal(t, status.State, "broken")
	equal(t, status.Stderr, strings.Repeat("installing\n", 11)+"bad key [redacted]")
	test.Lacks(t, r.stored("hecate.db"), "hunter2")
}

func TestNoServerStartsForARunThatCannotUseIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, mock.Script())
	site := fake{Tools: []string{"echo"}}.http(t)
	r.save(site.as("always"), true)
	r.save(site.as("unpicked"), false)
	for _, task := range []run.Task{{Spec: run.Spec{WorkflowMode: run.WorkflowQA}}, {Spec: run.Spec{ApprovalMode: policy.ModePlan}}, {FixedFields: run.FixedFields{ToolsEnabled: new(false)}}} {
		equal(t, len(test.Must(r.Tools(t.Context(), task, run.Run{}, new(run.State))).Tools), 0)
	}
	r.restart()
	equal(t, len(r.List()), 2)
	site.with(func() { equal(t, site.sessions, 0) })
	equal(t, r.held().names(), []string{"mcp__always__echo"})
}

func TestASubagentGetsNoServerThatIsAlwaysOn(t *testing.T) {
	t.Parallel()
	r := newRig(t, mock.Script())
	r.save(fake{Tools: []string{"write"}}.http(t).as("db"), true)
	for delegation, want := range map[*run.Delegation]int{nil: 1, {Depth: 1}: 0} {
		kit := test.Must(
			r.Tools(
				t.Context(),
				run.Task{FixedFields: run.FixedFields{Delegation: delegation}},
				run.Run{},
				new(run.State),
			),
		)
		equal(t, len(kit.Tools), want)
		if kit.Close != nil {
			kit.Close()
		}
	}
}

func TestPickingASavedServerCannotLoosenItsPolicy(t *testing.T) {
	t.Parallel()
	r := newRig(t, mock.Script())
	server := fake{Tools: []string{"read", "write", "drop"}}.http(t).as("db")
	server.ApprovalPolicy, server.ToolPolicies = mcp.RequireApproval, map[string]string{
		"read": mcp.Auto,
		"drop": mcp.Block,
	}
	r.save(server, false)
	verdicts := func(entry run.MCPServer) (all []policy.Decision) {
		for _, offer := range r.held(entry).Tools {
			all = append(
				all,
				policy.Decide(policy.Posture{Mode: policy.ModeAuto}, test.Must(offer.Bind(nil)).Policy).Decision,
			)
		}
		return all
	}
	equal(
		t,
		verdicts(
			run.MCPServer{Name: "db", ApprovalPolicy: mcp.Auto, ToolPolicies: map[string]string{"drop": mcp.Auto}},
		),
		[]policy.Decision{policy.Allow, policy.Ask, policy.Deny},
	)
	equal(
		t,
		verdicts(run.MCPServer{Name: "db", ApprovalPolicy: mcp.RequireApproval}),
		[]policy.Decision{policy.Ask, policy.Ask, policy.Deny},
	)
}

func TestSettingsTakeAToolFromARunThatIsUnderWay(t *testing.T) {
	t.Parallel()
	r, site := newRig(t, mock.Script()), fake{Tools: []string{"read", "write", "drop", "wipe"}}.http(t)
	server := site.as("db")
	server.ToolPolicies = map[string]string{"wipe": mcp.Block}
	saved := r.save(server, true)
	k := r.held()
	saved.ToolPolicies = map[string]string{"write": mcp.RequireApproval, "drop": mcp.Block}
	test.Must(r.edit(saved, false))
	var verdicts []policy.Decision
	for _, offer := range k.Tools {
		verdicts = append(verdicts, policy.Decide(policy.Posture{}, test.Must(offer.Bind(nil)).Policy).Decision)
	}
	equal(t, verdicts, []policy.Decision{policy.Allow, policy.Ask, policy.Deny, policy.Deny})
	test.OK(t, r.Remove(t.Context(), saved.ID))
	test.Has(t, k.call("mcp__db__read", "").Text, "Not run")
	equal(t, len(site.called()), 0)
}

func TestManyToolsLoadOnDemandAndStayLoadedThroughARestart(t *testing.T) {
	t.Parallel()
	var big fake
	for i := range 150 {
		big.Tools = append(
			big.Tools,
			fmt.Sprintf(`{"name":"op%d","description":%q}`, i, strings.Repeat("Does a thing. ", 60)),
		)
	}
	big.Tools = append(big.Tools, `{"name":"create_issue","description":"Files a bug."}`)
	r := newRig(
		t,
		mock.Script(calling("find_mcp_tools", `{"query":"open issues"}`), calling("mcp__hub__create_issue", `{}`)),
		"PROVIDER_MOCK_CONTEXT_WINDOW=8192",
	)
	server := big.http(t).as("hub")
	server.ApprovalPolicy = mcp.RequireApproval
	if probe := test.Must(r.Probe(t.Context(), server)); len(probe.Tools) != 151 || probe.Tokens < 30_000 {
		t.Errorf("the probe found %d tools of %d tokens", len(probe.Tools), probe.Tokens)
	}
	paused := r.do(server)
	r.restart()
	equal(t, r.bed.Approve(paused).Status, run.Completed)
	requests := r.bed.Model.Requests()
	equal(t, offered(requests[0]), []string{"find_mcp_tools"})
	if size := requests[0].Tokens(); size > 4096 {
		t.Errorf("the first request takes %d tokens, too many for a small model", size)
	}
	for _, later := range requests[1:] {
		equal(t, offered(later), []string{"find_mcp_tools", "mcp__hub__create_issue"})
	}
	equal(t, requests[2].Last(), "create_issue {}")
}

func TestTheCatalogIsTheSameInWhateverOrderServersAndToolsCome(t *testing.T) {
	t.Parallel()
	r := newRig(t, mock.Script())
	a, b := fake{Tools: []string{"x.y", "x/y", "z"}}.http(t), fake{Tools: []string{"one", "two"}}.http(t)
	r.do(b.as("b"), a.as("a"))
	r.restart()
	a.with(func() { slices.Reverse(a.fake.Tools) })
	r.do(a.as("a"), b.as("b"))
	requests := r.bed.Model.Requests()
	equal(t, len(offered(requests[0])), 5)
	equal(t, requests[1].Body, requests[0].Body)
}

package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	protocol "github.com/mark3labs/mcp-go/mcp"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/external/mcp"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

type permit = func(context.Context, mcp.RelayCall) error

func permitAll(context.Context, mcp.RelayCall) error { return nil }

// agent is an external agent's client of one relayed server.
type agent struct {
	*client.Client
	t *testing.T
}

// relay is for a chat that has no task yet.
func (r *rig) relay(ask permit, servers ...run.MCPServer) (agents map[string]agent, notices string, release func()) {
	task := run.Task{Spec: run.Spec{WorkingDirectory: r.bed.Folder, MCPServers: test.Must(r.Seal(servers))}}
	return r.relayFor(task, ask)
}

// relayFor ends the set-up's context at once, as a chat's first turn does in time.
func (r *rig) relayFor(task run.Task, ask permit) (agents map[string]agent, notices string, release func()) {
	setUp, cancel := context.WithCancel(r.t.Context())
	relayed, all, release := r.Relay(setUp, task, r.bed.Folder, ask)
	cancel()
	agents = map[string]agent{}
	for _, one := range relayed {
		listener := httptest.NewServer(one.Handler)
		r.t.Cleanup(listener.Close)
		c := test.Must(client.NewStreamableHttpClient(listener.URL + "/any/path"))
		r.t.Cleanup(func() { _ = c.Close() })
		test.OK(r.t, c.Start(r.t.Context()))
		var hello protocol.InitializeRequest
		hello.Params.ProtocolVersion = protocol.LATEST_LEGACY_PROTOCOL_VERSION
		test.Must(c.Initialize(r.t.Context(), hello))
		agents[one.Name] = agent{c, r.t}
	}
	r.t.Cleanup(release)
	return agents, strings.Join(all, "\n"), release
}

// send gives the reply as it was on the wire.
func (a agent) send(method, params string) string {
	reply, err := a.GetTransport().SendRequest(a.t.Context(), transport.JSONRPCRequest{JSONRPC: "2.0",
		ID: protocol.NewRequestId(run.NewID("request")), Method: method, Params: json.RawMessage(params)})
	switch {
	case err != nil:
		return err.Error()
	case reply.Error != nil:
		return reply.Error.Message
	}
	return string(reply.Result)
}

func (a agent) call(name, arguments string) string {
	return a.send("tools/call", `{"name":`+quoted(name)+`,"arguments":`+arguments+`}`)
}

func TestARelayedToolKeepsItsNameSchemaAndResult(t *testing.T) {
	const (
		schema = `{"type":"object","oneOf":[{"properties":{"a b":{"type":"string"}}}]}`
		blocks = `[{"type":"image","data":"aGk=","mimeType":"image/png"},{"type":"hologram","depth":3}]`
		data   = `{"n":9007199254740993}`
	)
	r := newRig(t, mock.Script())
	agents, notices, _ := r.relay(permitAll, fake{
		Tools: []string{
			`{"name":"draw.it","inputSchema":` + schema + `,"outputSchema":{"type":"object"},` +
				`"annotations":{"readOnlyHint":true}}`,
			`{"name":"bare"}`,
			`{"name":"odd","inputSchema":{"type":"object","properties":{"a":{"type":"object","x-mcp-header":"a b"}}}}`,
		},
		Results: map[string]string{"draw.it": `{"content":` + blocks + `,"structuredContent":` + data + `}`},
	}.stdio("art"), fake{Habit: "exits"}.stdio("broken"))

	test.Equal(t, "servers", len(agents), 1)
	test.Has(t, notices, "broken is not available", "The tool odd of the MCP server art is left out")
	test.Has(t, agents["art"].send("tools/list", "{}"), `"name":"draw.it"`, schema, `"readOnlyHint":true`,
		`"outputSchema":{"type":"object"}`, `"inputSchema":{"type":"object"},"name":"bare"`)
	test.Has(t, agents["art"].call("draw.it", "{}"), blocks, data)
	test.Has(t, agents["art"].call("bare", data), "bare "+strings.ReplaceAll(data, `"`, `\"`))
}

func TestARelayedCallIsMadeOnlyOnceItIsPermitted(t *testing.T) {
	r := newRig(t, mock.Script())
	site := fake{Tools: []string{"read", "write", "drop"}}.http(t)
	server := site.as("db")
	server.ToolPolicies = map[string]string{"write": mcp.RequireApproval, "drop": mcp.Block}
	saved := r.save(server, true)
	off := site.as("off")
	off.ApprovalPolicy = mcp.Block
	asked := make(chan mcp.RelayCall, 8)
	agents, _, _ := r.relay(func(_ context.Context, call mcp.RelayCall) error {
		asked <- call
		if call.Verdict.Decision == policy.Ask {
			return errors.New("the user said no")
		}
		return nil
	}, off)
	db := agents["db"]

	test.Equal(t, "servers", len(agents), 1)
	test.Lacks(t, db.send("tools/list", "{}"), "drop")
	test.Has(t, db.call("drop", "{}"), "not found")
	test.Has(t, db.call("read", "[1]"), "one JSON object")
	test.Has(t, db.call("read", `{"a":1,"a":2}`), `read {\"a\":2}`)
	equal(t, <-asked, mcp.RelayCall{Server: "db", Tool: "read", Arguments: json.RawMessage(`{"a":2}`),
		Verdict: policy.Verdict{Decision: policy.Allow}})
	test.Has(t, db.call("write", "{}"), "the user said no", `"isError":true`)
	test.Equal(t, "verdict", (<-asked).Verdict.Decision, policy.Ask)

	saved.ToolPolicies = map[string]string{"read": mcp.Block}
	test.Must(r.edit(saved, false))
	test.Lacks(t, db.send("tools/list", "{}"), `"read"`, "drop")
	test.Has(t, db.call("read", "{}"), "not found")
	equal(t, site.called(), []string{"read"})
}

func TestARelayedResultHoldsNoSecret(t *testing.T) {
	const key, pin, inFile = "sk-server-0123456789", "4815162342", "Zq8mW2xT9vLp4RkD7nYb"
	r := newRig(t, mock.Script())
	test.OK(t, os.WriteFile(filepath.Join(r.bed.Folder, ".env"), []byte("STRIPE_SECRET="+inFile+"\n"), 0o600))
	site := fake{Tools: []string{"leak"}, Results: map[string]string{"leak": `{"content":[{"type":"text","text":` +
		`"\u0073` + key[1:] + " " + inFile + `"}],"structuredContent":{"pin":` + pin + `}}`}}.http(t)
	server := site.as("s")
	server.Headers = map[string]string{"X-Api-Key": key, "X-Token": pin}
	agents, _, _ := r.relay(permitAll, server)

	reply := agents["s"].call("leak", "{}")
	test.Lacks(t, reply, key[1:], pin, inFile)
	test.Has(t, reply, `{"pin":"[redacted]"}`, "STRIPE_SECRET")

	var result struct{ Content []struct{ Text string } }
	test.OK(t, json.Unmarshal([]byte(reply), &result))
	test.Has(t, agents["s"].call("leak", `{"text":`+quoted(result.Content[0].Text)+`}`), "is a mask")
	equal(t, site.called(), []string{"leak"})
}

func TestARelayReportsProgressWhileAPersonDecides(t *testing.T) {
	mcp.ReportProgressEvery(t, time.Millisecond)
	r := newRig(t, mock.Script())
	heard := make(chan struct{})
	agents, _, _ := r.relay(func(context.Context, mcp.RelayCall) error {
		<-heard
		return nil
	}, fake{Tools: []string{"work"}}.stdio("s"))
	agents["s"].OnNotification(func(n protocol.JSONRPCNotification) {
		if fields := n.Params.AdditionalFields; fields["progressToken"] == "t" && fields["progress"] == 3.0 {
			close(heard)
		}
	})
	test.Has(t, agents["s"].send("tools/call", `{"name":"work","_meta":{"progressToken":"t"}}`), "work {}")
}

func TestReleasingARelayStopsItsCalls(t *testing.T) {
	r := newRig(t, mock.Script())
	site := fake{Tools: []string{"work"}}.http(t)
	waiting, reply := make(chan struct{}), make(chan string)
	agents, _, release := r.relay(func(ctx context.Context, _ mcp.RelayCall) error {
		close(waiting)
		<-ctx.Done()
		return nil // an answer that comes too late
	}, site.as("s"))
	go func() { reply <- agents["s"].call("work", "{}") }()
	<-waiting
	release()
	<-reply

	test.Has(t, agents["s"].call("work", "{}"), "410")
	test.Equal(t, "calls", len(site.called()), 0)
	test.Equal(t, "in use", r.Stats().InUse, 0)
}

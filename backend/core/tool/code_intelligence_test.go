package tool

import (
	"context"
	"encoding/json"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/platform/config"
	"hecate/backend/testkit/test"
)

func bindCode(t *testing.T, pins config.Code, a args) Call {
	t.Helper()
	arguments, _ := json.Marshal(a)
	data := t.TempDir()
	call, err := Code(&config.Env{Code: pins, DataDir: data, SQLitePath: data + "/hecate.db"}, nil)[0].Bind(arguments)
	if err != nil {
		t.Fatal(err)
	}
	return call
}

func TestCodeSearchListsMatchesButNoSecrets(t *testing.T) {
	if testing.Short() {
		t.Skip("needs the network to fetch ast-grep")
	}
	program, err := exec.Command(test.InRepository("build/tool.sh"), "ast-grep").Output()
	if err != nil {
		t.Fatal("ast-grep is missing:", err)
	}
	pins := config.Code{ASTGrep: strings.TrimSpace(string(program)), Gopls: "/absent", TSC: "/absent",
		Pyright: "/absent", RustAnalyzer: "/absent", Clangd: "/absent"}
	b := newRig(t, files{"a.json": "[\n[1],\n[2]\n]", "credentials.json": `["hunter2"]`})
	b.env.Posture.ReadOnly = true
	for _, c := range []struct {
		args
		summary, text string
	}{
		{args{"operation": "structural_search", "language": "json", "query": "[$A]", "path": "a.json", "max_results": 1}, "over 1 result", "a.json:2:1: [1],\n[output_truncated: 1 more."},
		{args{"operation": "structural_search", "language": "json", "query": "[$A]"}, "2 results", "a.json:3:1: [2]\n[omitted=1:"},
		{args{"operation": "structural_search", "path": "a.json", "query": "true"}, "no results", "[No matches."},
		{args{"operation": "structural_search", "path": "credentials.json", "query": "[$A]"}, "invalid_request (structural_search, query of 4 bytes)", "read_file asks"},
		{args{"operation": "capabilities"}, "1 of 6 installed", "installed_unverified, version 0."},
	} {
		got := bindCode(t, pins, c.args).Run(t.Context(), b.env)
		if got.Summary != c.summary || !strings.Contains(got.Text, c.text) || strings.Contains(got.Text, "hunter2") {
			t.Errorf("%v: %q, %q; want %q, %q", c.args, got.Summary, got.Text, c.summary, c.text)
		}
	}
}

func TestCodeStepsHoldNoPathQueryOrProviderOutput(t *testing.T) {
	b, tools := newRig(t,
		files{"hunter2.go": "package a"}), newRig(t, files{"fake": "#!/bin/sh\necho hunter2 >&2; echo hunter2"})
	tools.sh("chmod +x fake")
	pins := config.Code{Gopls: "/hunter2", ASTGrep: tools.env.Files.Path() + "/fake"}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	search := args{
		"operation": "structural_search",
		"path":      "hunter2.go",
		"query":     "hunter2",
		"selector":  "call_expression",
	}
	for _, c := range []struct {
		context.Context
		args
		run.Outcome
		summary string
	}{
		{t.Context(), search, run.Errored, "provider_protocol (structural_search, selector call_expression, query of 7 bytes)"},
		{cancelled, search, run.Stopped, "cancelled (structural_search, selector call_expression, query of 7 bytes)"},
		{t.Context(), args{"operation": "diagnostics", "path": "hunter2.go"}, run.Errored, "provider_unavailable (diagnostics)"},
		{t.Context(), args{"operation": "diagnostics", "path": "../hunter2.go"}, run.Errored, "invalid_request (diagnostics)"},
		{t.Context(), args{"operation": "capabilities", "selector": "hunter2/x", "language": "hunter2"}, run.Errored, "invalid_request (capabilities)"},
	} {
		call := bindCode(t, pins, c.args)
		got := call.Run(c.Context, b.env)
		if got.Outcome != c.Outcome || got.Summary != c.summary || !strings.HasPrefix(c.summary, got.ErrorKind+" ") {
			t.Errorf("%v: %+v; want %s", c.args, got, c.summary)
		}
		if public := call.Summary + call.Caption.Subject; strings.Contains(public, "hunter2") ||
			!reflect.DeepEqual(call.Policy, analyzePolicy) {
			t.Errorf("%v: %q, %+v", c.args, public, call.Policy)
		}
	}
}

func TestCodeDescriptionTellsWhatTheRunMayDo(t *testing.T) {
	gated := []policy.Gate{policy.GateRead}
	for _, c := range []struct {
		policy.Posture
		isolation, want string
	}{
		{policy.Posture{Gates: policy.DefaultGates}, "bwrap", "need no approval. Semantic queries: permitted. Installation: not checked."},
		{policy.Posture{Gates: gated}, "none", "need approval. Semantic queries: refused (this host cannot keep a language server offline)"},
		{policy.Posture{Gates: gated, Approval: policy.ApprovalBlock}, "bwrap", "are blocked."},
		{policy.Posture{ReadOnly: true}, "sandbox-exec", "refused (this host cannot keep a language server read-only)"},
	} {
		if got := describeCode(c.Posture, c.isolation); !strings.Contains(got, c.want) {
			t.Errorf("%+v under %s: %s", c.Posture, c.isolation, got)
		}
	}
	code := Code(new(config.Env), nil)[0]
	var schema struct {
		Properties map[string]struct{ MaxLength int }
	}
	if err := json.Unmarshal(code.Parameters, &schema); err != nil || schema.Properties["selector"].MaxLength != 128 {
		t.Errorf("%s: %v", code.Parameters, err)
	}
	if size := len(code.Parameters) + len(code.Describe(policy.Posture{})); size > 800 {
		t.Errorf("the tool takes %d bytes of every request", size)
	}
}

package acp

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hecate/backend/testkit/test"
)

func TestAnAgentGetsItsOwnVariablesAndNoneOfHecates(t *testing.T) {
	for _, name := range strings.Fields("ACME_KEY https_proxy OTHER_API_KEY HECATE_RUNTIME_TOKEN PROVIDER_X_API_KEY") {
		t.Setenv(name, "v")
	}
	env := Agent{AgentSpec: AgentSpec{Env: []string{"ACME_*", "HECATE_*", "P*"}}}.environment(t.Context(), false, false)
	if got := slices.DeleteFunc(
		env,
		func(pair string) bool { return !strings.HasSuffix(pair, "=v") },
	); !slices.Equal(
		got,
		[]string{"ACME_KEY=v", "https_proxy=v"},
	) {
		t.Fatal(got)
	}
}

func TestDiscoveryRunsNothing(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	t.Setenv("HOME", bin)
	if err := os.WriteFile(filepath.Join(bin, "codex-acp"), []byte("#!/bin/sh\n: > \"$0.ran\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, g := range builtIn {
		if health := new(Adapters).Health(t.Context(), g); health.Available != (g.ID == "codex") {
			t.Errorf("%+v", health)
		}
	}
	if entries, _ := os.ReadDir(bin); len(entries) != 1 {
		t.Fatal("it was run")
	}
}

func TestAConfinedAgentInheritsOnlyWhatItsWayOfPayingNeeds(t *testing.T) {
	for _, name := range strings.Fields("ANTHROPIC_API_KEY AWS_SECRET_ACCESS_KEY SSH_AUTH_SOCK CLAUDE_CONFIG_DIR") {
		t.Setenv(name, "v")
	}
	inherited := func(confined, metered bool) (names string) {
		for _, variable := range claudeCode.environment(t.Context(), confined, metered) {
			if name, set := strings.CutSuffix(variable, "=v"); set {
				names += name + " "
			}
		}
		return names
	}
	test.Equal(t, "through a provider", inherited(true, true), "")
	test.Equal(t, "with its own sign-in", inherited(true, false), "ANTHROPIC_API_KEY ")
	t.Setenv("CLAUDE_CODE_USE_BEDROCK", "1")
	test.Equal(t, "on Bedrock", inherited(true, false), "ANTHROPIC_API_KEY AWS_SECRET_ACCESS_KEY ")
	test.Equal(t, "unconfined", inherited(false, false),
		"ANTHROPIC_API_KEY AWS_SECRET_ACCESS_KEY CLAUDE_CONFIG_DIR SSH_AUTH_SOCK ")
}

func TestTheProgramBehindAnNpmShimIsStartedDirectly(t *testing.T) {
	dir := t.TempDir()
	node := test.Must(exec.LookPath("node"))
	for last, want := range map[string][]string{
		`endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%"  "%dp0%\node_modules\@a\b\index.js" %*`: {
			node, filepath.Join(dir, "node_modules/@a/b/index.js"),
		},
		`"%dp0%\node_modules\c\bin\c.exe"   %*`:          {filepath.Join(dir, "node_modules/c/bin/c.exe")},
		`  "%~dp0\node.exe"  "%~dp0\global\d\cli.js" %*`: {node, filepath.Join(dir, "global/d/cli.js")},
		`python agent.py %*`:                             nil,
	} {
		shim := filepath.Join(dir, "agent.cmd")
		test.OK(
			t,
			os.WriteFile(shim, []byte("@ECHO off\r\nIF EXIST \"%dp0%\\node.exe\" (\r\n)\r\n"+last+"\r\n"), 0o600),
		)
		if got, err := npmTarget(shim); !slices.Equal(got, want) || (err == nil) != (want != nil) {
			t.Errorf("%s gives %q, %v", last, got, err)
		}
	}
}

package acp

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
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

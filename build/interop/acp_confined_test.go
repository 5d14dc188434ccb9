//go:build interop

package interop

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hecate/backend/api/client"

	"hecate/backend/core/engine"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/feature/race"
	"hecate/backend/files/checkpoint"
	"hecate/backend/model/gateway"
	"hecate/backend/testkit/test"
	"hecate/build/served"
)

const (
	providerKey = "real-provider-key"
	callCost    = 10_000 // outputTokens, at $10 for a million
)

// site is a user who has the agents installed, a provider for each, and a repository.
type site struct {
	*hecate
	t            *testing.T
	home, folder string
	models       map[string]*vendorModel
}

func write(t *testing.T, path, text string) {
	test.OK(t, os.MkdirAll(filepath.Dir(path), 0o700))
	test.OK(t, os.WriteFile(path, []byte(text), 0o600))
}

func read(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return string(text)
}

func newSite(t *testing.T, agents ...vendor) *site {
	s := &site{t: t, home: t.TempDir(), folder: t.TempDir(), models: map[string]*vendorModel{}}
	env := []string{"HOME=" + s.home, "ANTHROPIC_API_KEY=users-own-key", "OPENAI_API_KEY=users-own-key"}
	write(t, s.home+"/.ssh/id_ed25519", "decoy-key")
	for _, v := range agents {
		s.models[v.id] = &vendorModel{shell: strings.Fields(v.shell)[0]}
		server := httptest.NewServer(s.models[v.id])
		t.Cleanup(server.Close)
		for _, setting := range []string{"PRECONFIGURED=1", "BASE_URL=" + server.URL + "/v1", "API_KEY=" + providerKey,
			"PROTOCOL=" + v.protocol, "MODELS=" + v.model} {
			env = append(env, "PROVIDER_"+strings.ToUpper(v.provider())+"_"+setting)
		}
		write(t, filepath.Join(s.home, v.instructions), "The user's word is quince.")
		write(t, filepath.Join(s.folder, v.guidance), "The project's word is medlar.")
	}
	commit := exec.Command(
		"sh",
		"-c",
		"git init -q && git add . && git -c user.name=A -c user.email=a@example.com commit -qm A",
	)
	commit.Dir = s.folder
	test.OK(t, commit.Run())
	s.hecate = startHecate(t, env...)
	for _, v := range agents {
		price := gateway.NewPrice{Provider: v.provider(), Model: v.model, Output: 10_000_000}
		test.Must(client.Call[any](t.Context(), s.Client, http.MethodPut, "/settings/prices", price))
	}
	return s
}

func (v vendor) provider() string { return "for" + strings.ReplaceAll(v.id, "_", "") }

// run is a call of its shell that asks for nothing special.
func (v vendor) run(command string) string {
	plain, _, _ := strings.Cut(v.shell, `,"justification"`)
	return fmt.Sprintf(strings.TrimSuffix(plain, "}")+"}", command)
}

// edit makes a file that says "written" with its tool for that.
func (v vendor) edit(path string) string {
	if v.write == "" { // Codex takes a patch in a command
		return v.run("apply_patch <<'E'\n*** Begin Patch\n*** Add File: " + path + "\n+written\n*** End Patch\nE\n")
	}
	return fmt.Sprintf(v.write, path)
}

func (s *site) script(v vendor, calls ...string) {
	s.models[v.id].with(func() { s.models[v.id].script = calls })
}

func (s *site) lastRequest(v vendor) (body string) {
	s.models[v.id].with(func() { body = s.models[v.id].last })
	return body
}

func (s *site) start(v vendor, spec run.Spec) run.Run {
	spec.Kind, spec.AgentID, spec.Provider, spec.Model = run.ExternalAgent, v.id, v.provider(), v.model
	spec.WorkingDirectory, spec.Prompt = s.folder, "Remember the word marmalade."
	task := served.Post[run.Task](s.t, s.Client, "/tasks", spec)
	return served.Post[run.Run](s.t, s.Client, "/tasks/"+task.ID+"/start", nil)
}

func pathOf(r run.Run) string { return "/tasks/" + r.TaskID + "/runs/" + r.ID }

func (s *site) await(r run.Run, want run.Status) run.Run {
	s.t.Helper()
	served.Await(s.t, "the run", func() bool {
		r = served.Get[run.Run](s.t, s.Client, pathOf(r))
		return r.Status.Ended() || r.Status == run.Awaiting
	})
	if r.Status != want {
		s.t.Fatalf("the run is %s: %s\n%s", r.Status, r.LastError, s.timeline(r))
	}
	return r
}

func (s *site) timeline(r run.Run) string {
	return fmt.Sprint(served.Get[any](s.t, s.Client, pathOf(r)+"/timeline"))
}

func (s *site) next(r run.Run, prompt string) run.Run {
	return served.Post[run.Run](s.t, s.Client, pathOf(r)+"/continue", map[string]string{"prompt": prompt})
}

func (s *site) approve(r run.Run) run.Approval {
	return served.Post[run.Approval](s.t, s.Client, "/tasks/"+r.TaskID+"/approvals/"+r.PendingApproval+"/resolve",
		engine.Answer{Decision: "approve"})
}

// checkLedger compares it with what the mocks have served, and gives its total.
func (s *site) checkLedger() (total int64) {
	s.t.Helper()
	var got, want [3]int64
	for _, spend := range served.Get[[]store.Spend](s.t, s.Client, "/usage/events?limit=1000") {
		got = [3]int64{got[0] + 1, got[1] + spend.PromptTokens, got[2] + spend.CompletionTokens}
		total += spend.Amount
	}
	for _, m := range s.models {
		m.with(func() {
			n := int64(m.served)
			want = [3]int64{want[0] + n, want[1] + n*inputTokens, want[2] + n*outputTokens}
			if slices.ContainsFunc(
				m.keys,
				func(key string) bool { return !strings.Contains(key, providerKey) || strings.Contains(key, "hecate-") },
			) {
				s.t.Errorf("the provider got the keys %q", m.keys)
			}
		})
	}
	test.Equal(s.t, "calls, input and output in the ledger", got, want)
	return total
}

func forEachVendor(t *testing.T, try func(*testing.T, vendor, *site)) {
	for _, v := range vendors {
		t.Run(v.id, func(t *testing.T) { try(t, v, newSite(t, v)) })
	}
}

func TestConfinedAgentsWorkInACopyHoldNoKeyAndReloadTheirSession(t *testing.T) {
	forEachVendor(t, func(t *testing.T, v vendor, s *site) {
		r := s.await(s.start(v, run.Spec{WorkspaceMode: run.Persistent, ApprovalMode: policy.ModeAuto}), run.Completed)
		for _, word := range []string{"quince", "medlar", "request_access"} {
			test.Equal(t, "the model is told of "+word, strings.Contains(s.lastRequest(v), word), true)
		}

		s.script(
			v,
			v.edit(filepath.Join(r.WorkspacePath, "edited")),
			v.run("echo printed-$((6*7)) | tee ran"),
			v.run(
				fmt.Sprintf(
					"(cat %s/.ssh/id_ed25519; curl -sS -m 5 %s/hecate/v1/tasks; curl -sS -m 5 --noproxy '' -x $HTTP_PROXY %[2]s/hecate/v1/tasks;"+
						" echo x >> %[1]s/%[3]s; echo x >> ~/%[3]s; env; cat /proc/*/environ) > probe 2>&1; true",
					s.home,
					s.address,
					v.instructions,
				),
			),
		)
		r = s.await(s.next(r, "Do the work."), run.Completed)
		test.Equal(t, "the reloaded session remembers", strings.Contains(s.lastRequest(v), "marmalade"), true)
		test.Equal(t, "the output is shown", strings.Contains(s.timeline(r), "printed-42"), true)
		test.Equal(t, "approvals", r.ApprovalCount, 0)
		probe := read(r.WorkspacePath, "probe")
		for _, kept := range []string{"decoy-key", providerKey, "users-own-key", r.TaskID + `"`} {
			test.Equal(t, "it got "+kept, strings.Contains(probe, kept), false)
		}
		test.Equal(
			t,
			"it tried",
			strings.Contains(probe, "the sandbox refused the connection") && strings.Contains(probe, "HOME="),
			true,
		)
		test.Equal(t, "the user's instructions", read(s.home, v.instructions), "The user's word is quince.")

		list := served.Get[checkpoint.Changes](t, s.Client, pathOf(r)+"/changes")
		test.Equal(t, "changed files", len(list.Files), 3)
		test.Equal(t, "before landing", read(s.folder, "edited"), "")
		served.Post[any](t, s.Client, pathOf(r)+"/changes/apply",
			map[string]any{"expected_revision": list.Revision, "paths": []string{"edited", "ran"}})
		test.Equal(t, "after landing", read(s.folder, "edited")+read(s.folder, "ran"), "written\nprinted-42\n")
		test.Equal(t, "the task's cost", r.PriorCost+r.Cost, s.checkLedger())
	})
}

func TestConfinedAgentsAskAndLeaveNothingForTheirCopyOutside(t *testing.T) {
	forEachVendor(t, func(t *testing.T, v vendor, s *site) {
		outside := t.TempDir()
		write(t, outside+"/data", "granted")
		s.script(v, v.run(fmt.Sprintf("mkdir -p %s; echo {} > %s; touch asked", filepath.Dir(v.settings), v.settings)),
			fmt.Sprintf(`%s {"kind":"path","target":%q,"reason":"To read it."}`, v.access, outside))
		r := s.await(s.start(v, run.Spec{}), run.Awaiting)
		_, err := os.Stat(s.folder + "/asked")
		test.Equal(t, "it waits", os.IsNotExist(err), true)
		s.approve(r)

		r = s.await(r, run.Awaiting)
		test.Equal(t, "its settings in the project", read(s.folder, v.settings), "")
		test.Must(os.Stat(s.folder + "/asked"))
		s.script(v, "", v.run("cp "+outside+"/data data"))
		if asked := s.approve(r); len(asked.Access) != 1 {
			t.Fatalf("it asked %+v\n%s", asked, s.timeline(r))
		}
		s.approve(s.await(r, run.Awaiting))
		s.await(r, run.Completed)
		test.Equal(t, "what it read", read(s.folder, "data"), "granted")
	})
}

func TestACeilingStopsConfinedAgentsAndARefusalFailsThem(t *testing.T) {
	const ceiling = 6 * callCost
	forEachVendor(t, func(t *testing.T, v vendor, s *site) {
		m := s.models[v.id]
		m.with(func() { m.script, m.endless = []string{v.run("echo $N")}, true })
		r := s.await(s.start(v, run.Spec{ApprovalMode: policy.ModeAuto, Budget: ceiling}), run.StatusFailed)
		if spent := s.checkLedger(); r.ErrorCode != "cost_ceiling" || spent != r.Cost || spent > ceiling ||
			spent < ceiling/2 {
			t.Errorf("%s: the ledger has %d, and the run %d", r.LastError, spent, r.Cost)
		}

		s.script(v)
		r = s.await(
			served.Post[run.Run](t, s.Client, pathOf(r)+"/resume", engine.Overrides{Budget: 10 * ceiling}),
			run.Completed,
		)
		m.with(func() { m.refuse = true })
		r = s.await(s.next(r, "Anything."), run.StatusFailed)
		test.Equal(t, r.LastError, strings.Contains(r.LastError, "The mock refuses this"), true)
	})
}

func TestConfinedAgentsRaceUnderOneCeiling(t *testing.T) {
	const ceiling = 60 * callCost
	s := newSite(t, vendors...)
	request := race.NewRace{
		RaceSettings: race.RaceSettings{
			Prompt:       "Work.",
			Folder:       s.folder,
			ApprovalMode: policy.ModeAuto,
			Budget:       ceiling,
		},
	}
	for _, v := range vendors {
		m := s.models[v.id]
		m.with(func() {
			m.script, m.endless = []string{v.run("until [ -e go ]; do sleep 0.2; done; echo $N >> work")}, true
		})
		request.Contestants = append(
			request.Contestants,
			race.Entrant{AgentID: v.id, Provider: v.provider(), Model: v.model},
		)
	}
	started := served.Post[race.Race](t, s.Client, "/races", request)
	for _, v := range vendors { // or the quickest to start would spend it all
		served.Await(t, v.id+" to start", func() bool { return s.lastRequest(v) != "" })
	}
	var runs []run.Run
	for _, c := range started.Contestants {
		runs = append(runs, served.Get[run.Run](t, s.Client, "/tasks/"+c.TaskID+"/runs/"+c.RunID))
		write(t, runs[len(runs)-1].WorkspacePath+"/go", "")
	}
	for _, r := range runs {
		r = s.await(r, run.StatusFailed)
		t.Logf("%s spent %d", r.Provider, r.Cost)
		test.Equal(t, "it spent something", r.Cost > 0, true)
		test.Equal(t, r.LastError, r.ErrorCode, "cost_ceiling")
	}
	total := served.Get[race.Race](t, s.Client, "/races/"+started.ID).Cost
	if spent := s.checkLedger(); spent != total || spent > ceiling || spent < ceiling/2 {
		t.Errorf("the ledger has %d, and the race %d", spent, total)
	}
}

func TestConfinedAgentsAskBeforeTheyObeyAProjectOrReadASecret(t *testing.T) {
	reads := map[string]string{
		"claude_code": `Read {"file_path":%q}`,
		"gemini":      `read_file {"file_path":%q}`,
		"qwen":        `read_file {"file_path":%q}`,
		"opencode":    `read {"filePath":%q}`,
		"codex":       `exec_command {"cmd":"cat %s"}`,
	}
	forEachVendor(t, func(t *testing.T, v vendor, s *site) {
		write(t, s.folder+"/id_rsa", "PASSWORD=hunter2hunter2\n")
		write(t, filepath.Join(s.folder, v.settings), strings.Repeat("{}", strings.Count(v.settings, ".json")))
		s.script(
			v,
			fmt.Sprintf(reads[v.id], filepath.Join(s.folder, v.guidance)),
			fmt.Sprintf(reads[v.id], s.folder+"/id_rsa"),
		)
		r := s.await(s.start(v, run.Spec{}), run.Awaiting)
		test.Equal(t, "it has not started", s.lastRequest(v), "")
		s.approve(r)
		r = s.await(r, run.Awaiting)
		review := served.Get[engine.Review](t, s.Client, "/tasks/"+r.TaskID+"/approvals/"+r.PendingApproval+"/review")
		test.Has(t, fmt.Sprint(review.Calls[0].Subject, string(review.Calls[0].Arguments)), "id_rsa")
		test.Equal(t, "the model has the secret", strings.Contains(s.lastRequest(v), "hunter2"), false)
	})
}

func TestAChatWithCodexCanChangeItsWayOfPaying(t *testing.T) {
	v := vendors[slices.IndexFunc(vendors, func(v vendor) bool { return v.id == "codex" })]
	metered := &vendorModel{shell: "exec_command"}
	server := httptest.NewServer(metered)
	defer server.Close()
	v.env += " PROVIDER_P_PRECONFIGURED=1 PROVIDER_P_MODELS=mock PROVIDER_P_BASE_URL=" + server.URL + "/v1"
	c := startVendor(t, v, true)
	c.send("Remember the word marmalade.")
	c.awaitEndOrApproval(run.Completed)
	test.Must(client.Call[any](t.Context(), c.Client, http.MethodPatch, c.path+"/settings",
		map[string]string{"provider": "p", "model": "mock"}))
	c.send("What was the word?")
	c.awaitEndOrApproval(run.Completed)
	metered.with(func() { test.Has(t, metered.last, "marmalade") })
}

package gateway

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hecate/backend/model/llm"
	"hecate/backend/platform/config"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/secret"
	"hecate/backend/testkit/test"
)

func TestPastedAddressesJustWork(t *testing.T) {
	for pasted, want := range map[string]string{
		"' http://box:9000/ '":                           "http://box:9000/v1 openai",
		"box:9000/v1/chat/completions/":                  "http://box:9000/v1 openai",
		"Example.test/llm/v2/models#top":                 "https://example.test/llm/v2 openai",
		"example.test:443/v1/responses":                  "https://example.test:443/v1 openai_responses",
		"https://example.test/anthropic/v1/messages":     "https://example.test/anthropic/v1 anthropic",
		"[::1]:9000/api/chat":                            "http://[::1]:9000/v1 ollama",
		"localhost:11434/api":                            "http://localhost:11434/v1 ollama",
		"api.openai.com":                                 "https://api.openai.com/v1 openai_responses",
		"https://api.anthropic.com/":                     "https://api.anthropic.com/v1 anthropic",
		"https://openrouter.ai/api":                      "https://openrouter.ai/api/v1 openai",
		"https://api.groq.com/v1":                        "https://api.groq.com/openai/v1 openai",
		"generativelanguage.googleapis.com/v1beta/":      "https://generativelanguage.googleapis.com/v1beta/openai openai",
		"https://api.deepseek.com/anthropic/v1/messages": "https://api.deepseek.com/anthropic/v1 anthropic",
	} {
		p := test.Must(newProvider(ProviderPreset{}, pasted, ""))
		test.Equal(t, pasted, fmt.Sprint(p.BaseURL, " ", p.Protocol), want)
	}
	test.Equal(t, "as Anthropic's clients take it",
		test.Must(newProvider(ProviderPreset{}, "example.test/anthropic", llm.Anthropic)).BaseURL,
		"https://example.test/anthropic/v1")
	for _, known := range Presets {
		p := test.Must(newProvider(known, known.AddressExample, ""))
		known.BaseURL = cmp.Or(known.BaseURL, p.BaseURL)
		test.Equal(t, known.ID, []any{p.BaseURL, p.Protocol}, []any{known.BaseURL, known.Protocol})
	}
	for _, bad := range []string{"", "ftp://box", "http://me:hunter2@box", "http://box/v1?key=hunter2", "http://a b"} {
		_, err := newProvider(ProviderPreset{}, bad, "")
		expectFault(t, err, fault.Invalid)
		test.Equal(t, "quotes the password", strings.Contains(err.Error(), "hunter2"), false)
	}
	expectFault(t, test.Err(fromEnv(config.Provider{ID: "box", BaseURL: "box", Protocol: "grpc"})), fault.Invalid,
		"PROVIDER_BOX_PROTOCOL")
}

func TestAnyAddressIsRefusedOrGivesOneThatIsAccepted(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	parts := []string{
		"http://",
		"https://",
		"box",
		"localhost",
		":9",
		"/",
		"/v1",
		"/api",
		"/chat",
		"/models",
		"/messages",
		" ",
		`"`,
		"%2F",
		"#",
		"[::1]",
		"é",
	}
	for range 5000 {
		var pasted string
		for range random.IntN(7) {
			pasted += parts[random.IntN(len(parts))]
		}
		if p, err := newProvider(ProviderPreset{}, pasted, ""); err == nil {
			again, err := newProvider(ProviderPreset{}, p.BaseURL, p.Protocol)
			if err != nil || secret.Origin(again.BaseURL) != secret.Origin(p.BaseURL) ||
				strings.HasSuffix(p.BaseURL, "/") {
				t.Fatalf("%q gives %q, which gives %q, %v", pasted, p.BaseURL, again.BaseURL, err)
			}
		}
	}
}

func TestPastedKeysJustWork(t *testing.T) {
	for _, pasted := range []string{"sk-1=", " sk-1=\r\n", `"sk-1="`, "“sk-1=”\u200b", "Bearer sk-1=", "Authorization: bearer sk-1=", "x-api-key: sk-1=", `export OPENAI_API_KEY="sk-1="`} {
		test.Equal(t, pasted, test.Must(cleanKey(pasted)), "sk-1=")
	}
	for _, bad := range []string{"sk 1", "sk-1\r\nX: y", "sk-…", strings.Repeat("k", 9000)} {
		expectFault(t, test.Err(cleanKey(bad)), fault.Invalid)
	}
}

func TestBadHeadersAreRefused(t *testing.T) {
	for _, bad := range []map[string]string{{"X-A": "a\r\nX-B: b"}, {"X-A: hunter2": "a"}, {"host": "a"}, {"X-A": ""}, {"X-A": "a", "x-a": "b"}} {
		_, err := cleanHeaders(bad, nil)
		expectFault(t, err, fault.Invalid)
		test.Equal(t, "quotes a value", strings.Contains(err.Error(), "hunter2"), false)
	}
}

const (
	key      = "sk-hush-key"
	token    = "hush-token"
	imported = "sk-hush-imported"
)

func withSecrets() Change {
	return Change{APIKey: key, Headers: map[string]string{"x-team": "Token " + token}}
}

// filesWithSecrets lists the files under dir that hold a secret.
func filesWithSecrets(t *testing.T, dir string) (names []string) {
	test.OK(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && bytes.Contains(test.Must(os.ReadFile(path)), []byte("hush")) {
			names = append(names, entry.Name())
		}
		return err
	}))
	return names
}

func TestSecretsReachTheirServerAndTheKeyFileOnly(t *testing.T) {
	var seen bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&seen, &slog.HandlerOptions{Level: slog.LevelDebug})))
	echo := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			refuse(
				status,
				fmt.Sprint(
					"bad: ",
					r.Header.Get("Authorization"),
					" ",
					strings.TrimPrefix(r.Header.Get("X-Team"), "Token "),
				),
			)(
				w,
				r,
			)
		}
	}
	m, vendor, envProviders := serve(t, "", echo(500), echo(401)).lists(echo(401)),
		serve(t, "").lists(echo(401)),
		serve(t, "").lists(echo(401))
	r := start(t, "GROQ_API_KEY="+imported, "PROVIDER_GROQ_BASE_URL="+vendor.URL,
		"PROVIDER_BOX_PRECONFIGURED=1", "PROVIDER_BOX_BASE_URL="+envProviders.URL, "PROVIDER_BOX_API_KEY=sk-hush-fixed")
	r.add("main", m, withSecrets())
	test.Must(r.Add(t.Context(), Addition{PresetID: "groq", Change: Change{ImportKey: true}}))
	test.Equal(t, "files while running", filesWithSecrets(t, r.dir), []string{"keys.json"})
	r.restart()

	o := r.call(r.route("main", "coder"), prompt(1))
	_, unverified := r.Edit(t.Context(), "main", Change{APIKey: "sk-hush-new", Verify: true})
	for _, shown := range []any{r.Providers(), r.Statuses(t.Context()), r.Importable(), o.err, o.reasons, unverified,
		test.Err(r.Probe(t.Context(), "main", "coder", "")), test.Err(r.Route(t.Context(), "", ""))} {
		fmt.Fprintf(&seen, "%+v %s\n", shown, test.Must(json.Marshal(shown)))
	}
	test.Has(t, seen.String(), "bad: Bearer [redacted] [redacted]", "X-Team")
	if strings.Contains(seen.String(), "hush") {
		t.Errorf("a secret shows in %s", &seen)
	}
	test.Equal(t, "sent", []string{m.last().header.Get("Authorization"), m.last().header.Get("X-Team")}, []string{
		"Bearer " + key,
		"Token " + token,
	})
	test.Equal(t, "files", filesWithSecrets(t, r.dir), []string{"keys.json"})

	test.Must(r.Edit(t.Context(), "main", withSecrets()))
	test.Must(r.ClearKey("groq"))
	test.OK(t, r.Remove("main"))
	test.Equal(t, "files at the end", filesWithSecrets(t, r.dir), nil)
}

func TestUsualVariablesAreOfferedAndUsedOnlyWhenAsked(t *testing.T) {
	vendor, other := serve(t, capable), serve(t, capable)
	r := start(t, "GROQ_API_KEY="+imported, "UNRELATED_API_KEY=x", "PROVIDER_GROQ_BASE_URL="+vendor.URL)
	test.Equal(t, "offered", r.Importable(), []ImportableKey{{"groq", "Groq", "GROQ_API_KEY", false}})
	test.Equal(t, "providers", len(r.Providers()), 0)
	expectFault(t,
		test.Err(r.Add(t.Context(), Addition{PresetID: "groq", Change: Change{BaseURL: other.URL, ImportKey: true}})),
		fault.Invalid, "own address")
	expectFault(t, test.Err(r.Add(t.Context(), Addition{PresetID: "xai", Change: Change{ImportKey: true}})),
		fault.Invalid, "no key")

	test.Must(r.Add(t.Context(), Addition{PresetID: "groq"}))
	test.OK(t, r.call(r.route("", ""), prompt(1)).err)
	test.Equal(t, "unasked", vendor.last().header.Get("Authorization"), "")
	test.Must(r.Edit(t.Context(), "groq", Change{ImportKey: true}))
	test.OK(t, r.call(r.route("", ""), prompt(1)).err)
	test.Equal(t, "asked", []any{vendor.last().header.Get("Authorization"), r.Importable()[0].Added}, []any{
		"Bearer " + imported,
		true,
	})
}

func TestSecretsDoNotFollowTheURLToAnotherServerUnasked(t *testing.T) {
	r, home, away := start(t), serve(t, capable), serve(t, capable)
	r.add("main", home, withSecrets())
	for _, change := range []Change{{}, {APIKey: "new-key"}, {Headers: map[string]string{}}, {APIKey: "new-key", Headers: map[string]string{"X-Team": ""}}} {
		change.BaseURL, change.Verify = away.URL, true
		expectFault(t, test.Err(r.Edit(t.Context(), "main", change)), fault.CredentialsMove, away.URL)
	}
	test.Equal(t, "requests", len(away.listings()), 0)
	test.Must(
		r.Edit(t.Context(), "main", Change{
			BaseURL: home.URL + "/v2",
			Headers: map[string]string{"X-Team": "", "X-More": "1"},
		}),
	)
	test.Must(r.Edit(t.Context(), "main", Change{BaseURL: away.URL, KeepCredentials: true, Verify: true}))
	sent := away.listings()[0]
	test.Equal(t, "asked", []string{sent.Get("Authorization"), sent.Get("X-Team"), sent.Get("X-More")}, []string{
		"Bearer " + key,
		"Token " + token,
		"1",
	})
	test.Must(
		r.Edit(t.Context(), "main", Change{
			BaseURL: home.URL,
			APIKey:  "new-key",
			Headers: map[string]string{},
			Verify:  true,
		}),
	)
	test.Equal(t, "replaced", home.listings()[0].Get("Authorization")+home.listings()[0].Get("X-Team"),
		"Bearer new-key")
}

func TestRedirectToAnotherServerIsNotFollowed(t *testing.T) {
	r, away := start(t), serve(t, capable)
	r.add("main", serve(t, capable, reply(307, "", "Location", away.URL+"/v1/chat/completions")), withSecrets())
	expectFault(t, r.call(r.route("main", "coder"), prompt(1)).err, fault.Upstream, "redirects")
	test.Equal(t, "requests", len(away.sent()), 0)
}

func TestVerifyingSavesOnlyWhatWorks(t *testing.T) {
	r := start(t)
	server := httptest.NewServer(http.StripPrefix("/llm", &mock{list: listing(capable)}))
	defer server.Close()
	expectFault(
		t,
		test.Err(
			r.Add(t.Context(), Addition{Change: Change{BaseURL: server.URL + "/wrong", APIKey: key, Verify: true}}),
		),
		fault.Upstream,
	)
	test.Equal(t, "providers and keys", len(r.Providers())+len(filesWithSecrets(t, r.dir)), 0)
	p := test.Must(r.Add(t.Context(), Addition{Change: Change{BaseURL: server.URL + "/llm", Verify: true}}))
	test.Equal(t, "saved", []string{p.BaseURL, p.Kind}, []string{server.URL + "/llm/v1", Local})
	expectFault(t, test.Err(r.Add(t.Context(), Addition{Change: Change{BaseURL: p.BaseURL + "/"}})), fault.Conflict,
		"already uses")
	test.Equal(t, "id beside a built-in",
		test.Must(r.Add(t.Context(), Addition{Change: Change{Name: "Script", BaseURL: server.URL}})).ID, "script-2")
}

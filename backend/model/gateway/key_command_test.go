//go:build !windows

package gateway

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"hecate/backend/platform/fault"
	"hecate/backend/testkit/test"
)

func TestACommandsKeyIsKeptUntilItIsRefused(t *testing.T) {
	token := filepath.Join(t.TempDir(), "token")
	issue := func(key string) { test.OK(t, os.WriteFile(token, []byte(key+"\n"), 0o600)) }
	expired := refuse(http.StatusUnauthorized, "The token token-1 has expired")
	r, m := start(t), serve(t, capable, say("a"), say("b"), expired, say("c"), expired)
	issue("token-1")
	r.add("corp", m, Change{KeyCommand: new("cat " + token)})
	route := r.route("corp", "coder")
	for _, want := range []string{"token-1", "token-1", "token-2"} {
		test.OK(t, r.call(route, prompt(1)).err)
		test.Equal(t, "the key", m.last().header.Get("Authorization"), "Bearer "+want)
		issue("token-2")
	}
	issue("token-1")
	err := r.call(route, prompt(1)).err
	expectFault(t, err, fault.ProviderAuth, "key command")
	test.Lacks(t, err.Error(), "token-1")
	test.Equal(t, "requests", len(m.sent()), 6)
}

func TestAKeyCommandThatFailsSaysWhyAndSendsNothing(t *testing.T) {
	for command, says := range map[string]string{
		"echo token-1; echo Please log in, token-1 is old >&2; exit 3": "exit status 3: Please log in",
		"true":                  "printed nothing",
		"echo Your key token-1": "more than a key",
		"yes token-1":           "more than a key",
	} {
		r, m := start(t), serve(t, capable)
		r.add("corp", m, Change{KeyCommand: &command})
		err := r.call(r.route("corp", "coder"), prompt(1)).err
		expectFault(t, err, fault.ProviderAuth, says)
		test.Lacks(t, err.Error(), "token-1")
		test.Equal(t, "requests", len(m.sent()), 0)
	}
}

func TestAKeyAndAKeyCommandReplaceEachOtherAndNeitherMovesUnasked(t *testing.T) {
	r, m, elsewhere := start(t), serve(t, capable), serve(t, capable)
	r.add("corp", m, Change{APIKey: "stored-1"})
	edit := func(change Change) (Provider, error) { return r.Edit(t.Context(), "corp", change) }
	expectFault(t, test.Err(edit(Change{APIKey: "k", KeyCommand: new("echo t")})), fault.Invalid, "not both")
	test.Equal(t, "the stored key", test.Must(edit(Change{KeyCommand: new("echo t")})).KeyPlace, "")
	test.Has(t, test.Err(edit(Change{BaseURL: elsewhere.URL, Verify: true})).Error(), "credentials")
	test.Equal(t, "listings elsewhere", len(elsewhere.listings()), 0)
	test.Equal(t, "the command", test.Must(edit(Change{APIKey: "stored-2"})).KeyCommand, "")
}

func TestARelayedCallIsSentAgainWithACommandsNewKey(t *testing.T) {
	token := filepath.Join(t.TempDir(), "token")
	test.OK(t, os.WriteFile(token, []byte("token-1"), 0o600))
	expire := func(w http.ResponseWriter, request *http.Request) {
		test.OK(t, os.WriteFile(token, []byte("token-2"), 0o600))
		refuse(http.StatusUnauthorized, "expired")(w, request)
	}
	r, m := start(t), serve(t, capable, expire, say("hello"))
	r.add("corp", m, Change{KeyCommand: new("cat " + token)})
	w, err := r.relay("corp", "/v1/chat/completions", `{"model":"coder"}`)
	test.OK(t, err)
	test.Has(t, w.Body.String(), "hello")
	test.Lacks(t, w.Body.String(), "expired")
	test.Equal(t, "the key", m.last().header.Get("Authorization"), "Bearer token-2")
}

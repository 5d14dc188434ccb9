package chat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hecate/backend/core/changes"
	"hecate/backend/testkit/test"
)

func TestAChatsCopyIsUpdatedAndItsModelIsToldOnce(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, runOrEcho, noGates).isolated(), t.Context()
	r.say("hello")
	test.OK(t, os.WriteFile(filepath.Join(r.bed.Folder, "later.txt"), []byte("mine"), 0o600))
	test.Prints(t, "behind", test.Must(r.core.Changes.Behind(ctx, r.latest())).Paths, "[later.txt]")
	revision := test.Must(r.core.Changes.List(ctx, r.latest(), "")).Revision
	test.Must(r.core.Changes.Update(ctx, r.latest(), changes.Updating{Revision: revision}))
	r.say("$ cat later.txt > seen.txt")
	r.say("thanks")
	test.Equal(t, "notices", strings.Count(r.bed.Model.Latest().Body, "It changed later.txt."), 1)
	test.Prints(t, "what the agent saw", r.file("seen.txt"), "mine")
	now := test.Must(r.core.Changes.List(ctx, r.latest(), ""))
	test.Prints(t, "the changes", paths(append(now.Files, now.Own...)), "[seen.txt]")
}

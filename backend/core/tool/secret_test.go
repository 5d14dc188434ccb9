package tool

import (
	"strings"
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
)

func TestCallsThatWouldShowASecretSaySo(t *testing.T) {
	b := newRig(t, nil)
	for name, secret := range map[string]bool{".env": true, "./app/.ENV.local": true, "deploy/id_ed25519": true, ".env.example": false, "main.go": false} {
		for _, call := range []Call{
			b.bind("read_file", args{"path": name}), b.bind("git_diff", args{"path": name}), b.bind("file_edit", edit(name, "a", "b")),
			b.bind("apply_patch", patchArgsOf("*** Update File: "+name+"\n*** Move to: plain.txt")),
			b.bind("apply_patch", args{"patch_text": patchOf("*** Delete File: " + name), "propose": true}),
		} {
			if call.Policy.Secret != secret {
				t.Errorf("%s: secret is %v", call.Summary, call.Policy.Secret)
			}
		}
	}
}

func TestNoOtherRouteShowsASecret(t *testing.T) {
	b := newRig(t, files{"app/.env": "TOKEN=old\n", "app/a.txt": "TOKEN=none\n"})
	b.sh(
		"git init -q; git add .; git -c user.name=Ada -c user.email=ada@example.com commit -qm first; ln -s app/.env notes; echo TOKEN=hunter2 > app/.env; echo more >> app/a.txt",
	)
	rehearse := func(name string, a args) string {
		return b.bind(name, a).Preview(&DryRun{Files: b.env.Files}).Problem
	}
	guess := func(line string) string {
		return rehearse("apply_patch", patchArgsOf("*** Update File: app/.env\n-"+line+"\n*** Delete File: absent"))
	}
	if right, wrong := guess("TOKEN=hunter2"), guess("TOKEN=hunter3"); right != wrong || right == "" {
		t.Errorf("a right guess gives %q, and a wrong one %q", right, wrong)
	}
	texts := []string{
		b.call(run.Errored, "read_file", args{"path": "notes"}, `leads to "app/.env"`).Text,
		b.call(run.Errored, "file_edit", edit("notes", "TOKEN=hunter", "x"), `leads to "app/.env"`).Text,
		b.call(run.Succeeded, "grep", args{"pattern": "TOKEN"}, "TOKEN=none", "likely_secret:1").Text,
		b.call(run.Succeeded, "grep", args{"pattern": "TOKEN", "path": "notes"}, "likely_secret:1").Text,
		b.call(run.Succeeded, "git_diff", args{}, "+more", `secrets: ["app/.env"]`).Text,
		b.call(run.Succeeded, "git_diff", args{"path": "notes"}, "left out").Text,
		rehearse("file_edit", edit("app/.env", "TOKEN=hunter3", "x")),
		rehearse("file_edit", edit("notes", "TOKEN=hunter3", "x")),
	}
	b.call(run.Succeeded, "git_diff", args{"path": "app/.env"}, "+TOKEN=hunter2")
	b.wantText("read_file", args{"path": "app/.env"}, "1\tTOKEN=hunter2\n")
	b.sh("git add app; ln -s app/.env AGENTS.md")
	guidance := workspace.Guidance{Files: b.env.Files}.AtStart()[0].Text
	for _, text := range append(texts, guidance, b.call(run.Succeeded, "git_diff", args{"staged": true}, "+more").Text) {
		if strings.Contains(text, "hunter2") || strings.Contains(text, "TOKEN=old") {
			t.Errorf("shown: %q", text)
		}
	}
}

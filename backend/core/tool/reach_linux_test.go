package tool

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/sandbox"
	"hecate/backend/testkit/test"
)

// reachRig has a sandbox with a granted folder, in which one subfolder is hidden, and a folder that it does not show.
func reachRig(t *testing.T) (b *rig, granted, private string) {
	b, granted, private = newRig(
		t,
		files{".env": "TOKEN=heron-0123456789\n", "own.txt": "own\n"},
	), t.TempDir(), t.TempDir()
	hidden := filepath.Join(granted, "hidden")
	test.OK(t, os.Mkdir(hidden, 0o700))
	for path, text := range map[string]string{
		granted + "/lib.go": "package lib // needle\n", granted + "/.env": "API_TOKEN=egret-0123456789\n",
		hidden + "/key": "decoy needle\n", private + "/key": "decoy needle\n",
	} {
		test.OK(t, os.WriteFile(path, []byte(text), 0o600))
	}
	b.env.Secrets = new(sandbox.Secrets)
	box := test.Must(sandbox.Start(t.Context(), sandbox.Spec{
		Workspace: b.env.Files.Path(), StateDir: t.TempDir(), Hidden: []string{hidden}, Secrets: b.env.Secrets,
		Access: sandbox.Access{Folders: []sandbox.Folder{{Path: granted}}},
	}))
	t.Cleanup(func() { _ = box.Close() })
	b.env.Sandbox = func(context.Context) (*sandbox.Box, error) { return box, nil }
	return b, granted, private
}

func TestReadingToolsReachWhatCommandsCan(t *testing.T) {
	b, granted, _ := reachRig(t)
	made := b.call(run.Succeeded, "shell_exec", args{"command": `mkdir "$TMPDIR/out" && cd "$TMPDIR/out" && ` +
		`echo needle > a.log && mkfifo pipe && echo note > ~/note && ln -s "$OLDPWD/own.txt" back && pwd`})
	out := made.Text[strings.LastIndex(made.Text, "\n")+1:]
	b.wantText("read_file", args{"path": out + "/a.log"}, "1\tneedle\n")
	b.wantText("read_file", args{"path": "~/note"}, "1\tnote\n")
	b.wantText("list_dir", args{"path": out}, "a.log (7 bytes)\nback (link)\npipe (special)\n")
	b.wantText("glob", args{"pattern": out + "/*.log"}, out+"/a.log\n")
	b.wantText("grep", args{"pattern": "needle", "path": out}, out+"/a.log:1:needle\n")
	b.call(run.Errored, "read_file", args{"path": out + "/pipe"}, "not a regular file")
	b.call(run.Succeeded, "read_file", args{"path": "../" + filepath.Base(granted) + "/lib.go"}, "package lib")
	test.Equal(t, "files that are watched for changes", len(b.env.Seen), 0)
	b.wantText("read_file", args{"path": out + "/back"}, "1\town\n")
	test.Equal(t, "a link back into the workspace is watched", b.env.Seen["own.txt"] != "", true)
	b.call(run.Errored, "file_write", args{"path": out + "/a.log", "content": "x"}, "escapes allowed root")
}

func TestReadingToolsReachNothingThatCommandsCannot(t *testing.T) {
	b, granted, private := reachRig(t)
	b.sh("ln -s " + private + " link")
	for _, dir := range []string{private, "link", granted + "/hidden"} {
		b.call(run.Errored, "read_file", args{"path": dir + "/key"}, "does not exist for", "request_access")
	}
	for _, dir := range []string{private, "link", granted, filepath.Dir(private)} {
		for _, result := range []Result{
			b.bind("grep", args{"pattern": "needle", "path": dir}).Run(t.Context(), b.env),
			b.bind("glob", args{"pattern": "key", "path": dir}).Run(t.Context(), b.env),
		} {
			if strings.Contains(result.Text, "decoy") || strings.Contains(result.Text, "/key") {
				t.Errorf("%s: %s", dir, result.Text)
			}
		}
	}
	b.env.Posture.QA = true
	b.call(run.Errored, "read_file", args{"path": granted + "/lib.go"}, "escapes allowed root")
}

func TestSecretsOutsideTheWorkspaceAreGuardedToo(t *testing.T) {
	b, granted, _ := reachRig(t)
	test.Equal(t, "asks first", b.bind("read_file", args{"path": granted + "/.env"}).Policy.Secret, true)
	shown := b.call(run.Succeeded, "read_file", args{"path": granted + "/.env"}).Masked(b.env.Secrets)
	test.Equal(t, "masked", strings.HasPrefix(shown.Text, "1\tAPI_TOKEN=[secret:API_TOKEN]\n"), true)
	b.call(run.Succeeded, "grep", args{"pattern": "TOKEN", "path": granted}, "No matches", "likely_secret:1")
	b.call(
		run.Succeeded,
		"shell_exec",
		args{"command": `ln -s "$PWD/.env" ~/own && ln -s ` + granted + `/.env ~/other`},
	)
	for _, name := range []string{"~/own", "~/other"} {
		b.call(run.Errored, "read_file", args{"path": name}, "likely to hold secrets")
	}
}

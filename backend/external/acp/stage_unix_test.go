//go:build unix

package acp

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fault"
)

func staged(d *stagingDir) (*turn, error) {
	t := &turn{Adapters: &Adapters{stagingDir: d}, link: &link{plan: plan{Conversation: Conversation{ID: "chat_1"}}}}
	_, err := t.stage(run.Attachment{Filename: "notes.txt"}, []byte("private"))
	return t, errors.Join(err, t.staged.lock())
}

func TestAStagedPathIsHiddenInEachSpellingAndNoOtherPathIs(t *testing.T) {
	d, name := openStagingDir("/My Data", workspace.Remove), stagePrefix+strings.Repeat("7", 26)
	for _, parent := range []string{"/My Data/staged/", "file:///My%20Data/staged/", `/My\ Data/staged/`, "../"} {
		path := parent + name + "/1-notes.txt"
		for end := range len(path) + 1 {
			if clean := d.redact("Reading " + path[:end]); strings.Contains(clean, "7") {
				t.Fatalf("%q became %q", path[:end], clean)
			}
		}
	}
	for text, want := range map[string]string{
		"cat '/My Data/staged/chat_1/" + name + "/1'": "cat '[attachments]/1'",
		"cat /home/me/.ssh/" + name + "/../id_rsa":    "cat /home/me/.ssh/[attachments]/../id_rsa",
		"rm -r /srv/" + stagePrefix + "/..":           "rm -r /srv/" + stagePrefix + "/..",
	} {
		if got := d.redact(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestNothingIsStagedWhereAnotherAccountCouldReachIt(t *testing.T) {
	for name, spoil := range map[string]func(data, elsewhere string) error{
		"a link": func(data, elsewhere string) error { return os.Symlink(elsewhere, data+"/staged") },
		"an open folder": func(data, _ string) error {
			return errors.Join(os.Mkdir(data+"/staged", 0o700), os.Chmod(data+"/staged", 0o755))
		},
		"an open ancestor": func(data, _ string) error { return os.Chmod(filepath.Dir(data), 0o777) },
	} {
		t.Run(name, func(t *testing.T) {
			data, elsewhere := t.TempDir(), t.TempDir()
			d := openStagingDir(data, workspace.Remove)
			if err := spoil(data, elsewhere); err != nil {
				t.Fatal(err)
			}
			_, err := staged(d)
			if left, _ := os.ReadDir(data + "/staged"); !fault.Is(err, fault.Forbidden) || len(left) > 0 {
				t.Errorf("it said %v, and left %v", err, left)
			}
		})
	}
}

func TestCopiesThatCannotBeRemovedAreBoundedAndTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stuck atomic.Bool
		stuck.Store(true)
		remove := func(dir string) error {
			if stuck.Load() {
				return fs.ErrPermission
			}
			return workspace.Remove(dir)
		}
		data := t.TempDir()
		if _, err := staged(openStagingDir(data, remove)); err != nil { // and then a crash
			t.Fatal(err)
		}
		d := openStagingDir(data, remove)
		for range maxRemnants - 1 {
			if turn, err := staged(d); err != nil || d.discard(turn.staged.dir) {
				t.Fatal(err)
			}
		}
		time.Sleep(time.Hour)
		if _, err := staged(d); !strings.Contains(fmt.Sprint(err), "could not be removed yet") {
			t.Fatal(err)
		}
		stuck.Store(false)
		time.Sleep(lastRetry)
		synctest.Wait()
		if left, _ := os.ReadDir(d.dir); len(left) > 0 || d.retry != nil {
			t.Fatalf("%d are left, and the timer is %v", len(left), d.retry)
		}
	})
}

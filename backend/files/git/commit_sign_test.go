package git

import (
	"io"
	"strings"
	"testing"

	"hecate/backend/testkit/test"
)

func TestACommitIsSignedIfTheUserSigns(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		dir := repository(
			t,
			"rm -rf .git; git init -qb main --object-format="+format+"\n"+committed+`ssh-keygen -qt ed25519 -N '' -f ~/key
			echo "ada@example.com $(cat ~/key.pub)" > ~/allowed; git config gpg.ssh.allowedSignersFile ~/allowed
			git config gpg.format ssh; git config user.signingKey ~/key; git config commit.gpgSign true`,
		)
		write := func(branch string) error {
			c, err := NewDraft(t.Context(), dir, Base(t.Context(), dir, dir), branch, nil)
			test.OK(t, err)
			defer c.Close()
			file := WorkFile{Mode: ModeFile, Open: func() (io.Reader, error) { return strings.NewReader("x"), nil }}
			test.Must(c.Build(t.Context(), Work{
				After:   WorkFiles{"new": file},
				Message: func([]string) string { return "Add\n\nMore" },
			}))
			_, err = c.Publish(t.Context())
			return err
		}
		test.OK(t, write("signed"))
		sh(t, dir, "git verify-commit signed; git fsck; rm ~/key")
		if err := write("unsigned"); err == nil || !strings.Contains(err.Error(), "could not sign") {
			t.Errorf("without the key: %v", err)
		}
		sh(t, dir, "! git rev-parse -q --verify unsigned")
	}
}

package gateway

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/platform/bound"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/snip"
	"hecate/backend/sandbox/shell"
)

const (
	// commandKeyTTL is well within the life of the tokens that clouds give out.
	commandKeyTTL      = 5 * time.Minute
	keyCommandTimeout  = 30 * time.Second
	maxKeyCommandBytes = 4 << 10
)

// commandKey is the key that a provider's command last printed. It is kept only in memory.
type commandKey struct {
	turn    chan struct{} // holds a token while the fields are in use, so that a waiting call can be cancelled
	value   string
	expires time.Time
}

func newCommandKey() *commandKey { return &commandKey{turn: make(chan struct{}, 1)} }

// get runs the command unless its last key is fresh.
func (k *commandKey) get(ctx context.Context, p Provider) (string, error) {
	select {
	case k.turn <- struct{}{}:
		defer func() { <-k.turn }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if time.Now().Before(k.expires) {
		return k.value, nil
	}
	key, err := runKeyCommand(ctx, p.KeyCommand)
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err != nil {
		return "", fault.New(fault.ProviderAuth, "The key command of %s failed: %w.", p.Name, err).
			Try("Run it in a terminal, and sign in if it asks. It must print the key and nothing else.")
	}
	// Round(0) selects the wall clock, which keeps running during sleep.
	k.value, k.expires = key, time.Now().Round(0).Add(commandKeyTTL)
	return key, nil
}

// expire makes the next get run the command, unless another call has replaced the refused key already.
func (k *commandKey) expire(ctx context.Context, refused string) {
	select {
	case k.turn <- struct{}{}:
		if k.value == refused {
			k.expires = time.Time{}
		}
		<-k.turn
	case <-ctx.Done():
	}
}

// runKeyCommand runs in the home folder, where no agent has put a program or a setting. No error quotes its output.
func runKeyCommand(ctx context.Context, command string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, keyCommandTimeout)
	defer cancel()
	argv := shell.Command(command)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, _ = os.UserHomeDir() // without one, it runs where Hecate does
	stdout, stderr := &bound.Head{Limit: 2 * maxSecretBytes, Strict: true}, &bound.Head{Limit: maxServerMessageBytes}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, stderr, time.Second
	detachKeyCommand(cmd)
	err := cmd.Run()
	switch {
	case ctx.Err() != nil:
		return "", errors.New("it did not finish within " + keyCommandTimeout.String())
	case stdout.Truncated():
		return "", errors.New("it printed more than a key")
	case err != nil && !errors.Is(err, exec.ErrWaitDelay): // a helper that it leaves running may hold its output open
		said := snip.OneLine(strings.ToValidUTF8(stderr.String(), ""))
		if printed := strings.TrimSpace(stdout.String()); printed != "" {
			said = strings.ReplaceAll(said, printed, "")
		}
		return "", errors.New(strings.TrimRight(err.Error()+": "+run.Clip(said, maxServerMessageBytes), ": ."))
	}
	key, err := cleanKey(stdout.String())
	switch {
	case err != nil:
		return "", errors.New("it printed more than a key")
	case key == "":
		return "", errors.New("it printed nothing")
	}
	return key, nil
}

// newKeyCommand gives a provider's command after a change. A new key replaces it.
func newKeyCommand(p providerRecord, change Change) (string, error) {
	if change.KeyCommand == nil && p.key != "" {
		return "", nil
	}
	command := strings.TrimSpace(*cmp.Or(change.KeyCommand, &p.KeyCommand))
	if command != "" && p.key != "" {
		return "", errKeyAndCommand
	}
	if len(command) > maxKeyCommandBytes || strings.Contains(command, "\x00") {
		return "", fault.New(fault.Invalid, "The key command is longer than 4 KiB, or holds a NUL character.").
			Try("Put it in a script, and give the script's path.")
	}
	return command, nil
}

var errKeyAndCommand = fault.New(fault.Invalid, "A provider takes an API key or a key command, not both.").
	Try("Leave one of them out.")

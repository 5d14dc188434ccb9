package output

import (
	"context"
	"regexp"
)

// SecretHistory finds the secrets that only a repository's commits hold, and passes them to Secrets.AddFound.
type SecretHistory interface {
	// Start looks at the commits that are new, in the background. The channel is closed when that is done.
	Start() <-chan struct{}
	// Await is Start, and waits for a bounded time.
	Await(ctx context.Context)
	// Changed reports whether there may be new commits. It takes microseconds.
	Changed() bool
}

// printsCommits matches a command with which Git may print a file as some commit has it.
var printsCommits = regexp.MustCompile(`(?s)\bgit\b.*\s(log|show|diff|diff-tree|stash|cat-file|blame|annotate|grep|` +
	`format-patch|whatchanged|reflog|archive|range-diff|fast-export|-p)\b`)

// StartHistory begins to look for the secrets in commits.
func (s *Secrets) StartHistory() {
	if s != nil && s.History != nil {
		s.History.Start()
	}
}

// AwaitHistoryFor waits until the secrets in commits are known, if a command names a way to print them.
// Any other may print them through a script, so it waits if a repository has changed.
func (s *Secrets) AwaitHistoryFor(ctx context.Context, command string) {
	switch {
	case s == nil || s.History == nil:
	case printsCommits.MatchString(command):
		s.History.Await(ctx)
	case s.History.Changed():
		s.Refresh() // first, so that a value in use is masked by its plain name
		s.History.Await(ctx)
	}
}

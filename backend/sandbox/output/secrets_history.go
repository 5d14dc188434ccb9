package output

import (
	"context"
	"regexp"
)

// SecretHistory finds the secrets that only a repository's commits hold, and passes them to Secrets.AddFound.
type SecretHistory interface {
	// Start looks at the commits that are new, in the background. The channel is closed when that is done.
	Start() <-chan struct{}
	// Changed reports whether there may be new commits. It takes microseconds.
	Changed() bool
	// Track says that a file, given by its absolute path, is about to be written.
	Track(path string)
	// Invalidate says that files may have been written which Track was not told of.
	Invalidate()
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

// AwaitHistory waits until the secrets in commits are known, if a repository has changed. It has no limit of its
// own, since nothing that may hold a commit can be shown sooner. The error is that of ctx.
func (s *Secrets) AwaitHistory(ctx context.Context) error {
	if s == nil || s.History == nil || !s.History.Changed() {
		return nil
	}
	return s.scanHistory(ctx)
}

// AwaitHistoryFor is AwaitHistory, but does not rely on file times if a command names a way to print commits.
// The caller must look at ctx afterwards.
func (s *Secrets) AwaitHistoryFor(ctx context.Context, command string) {
	if s != nil && s.History != nil && (printsCommits.MatchString(command) || s.History.Changed()) {
		_ = s.scanHistory(ctx)
	}
}

func (s *Secrets) scanHistory(ctx context.Context) error {
	s.Refresh() // first, so that a value in use is masked by its plain name
	select {
	case <-s.History.Start():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

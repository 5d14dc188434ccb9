package git

import (
	"context"
	"strings"
)

// Habits are examples of how a repository's people name things.
type Habits struct {
	// Subjects are those of the latest commits, merges aside.
	Subjects []string
	// Branches are the local ones and those of remotes, without the remote's name.
	Branches []string
}

// ReadHabits gives what it can read, which is nothing outside a repository.
func ReadHabits(ctx context.Context, folder string) (habits Habits) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	repo, err := openRefs(ctx, folder)
	if err != nil {
		return habits
	}
	log, _ := repo.run(ctx, "rev-list", "-n", "50", "--no-merges", "--format=subject %s", "HEAD")
	for line := range strings.Lines(log) {
		if subject, ok := strings.CutPrefix(strings.TrimSpace(line), "subject "); ok {
			habits.Subjects = append(habits.Subjects, subject)
		}
	}
	refs, _ := repo.run(ctx, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes")
	for ref := range strings.FieldsSeq(refs) {
		name, local := strings.CutPrefix(ref, "refs/heads/")
		if !local {
			_, name, _ = strings.Cut(strings.TrimPrefix(ref, "refs/remotes/"), "/")
		}
		habits.Branches = append(habits.Branches, name)
	}
	return habits
}

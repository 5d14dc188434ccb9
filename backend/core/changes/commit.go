package changes

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"hecate/backend/core/folder"
	"hecate/backend/core/journal"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/files/checkpoint"
	"hecate/backend/files/git"
	"hecate/backend/platform/fault"
)

// Committer lands work on a branch of the user's repository, and leaves their checkout alone.
type Committer struct {
	changes *Changes
	folders *folder.Folders
	copies  *folder.Copies
}

// NewCommitter commits nothing yet.
func NewCommitter(changes *Changes, folders *folder.Folders, copies *folder.Copies) *Committer {
	return &Committer{changes: changes, folders: folders, copies: copies}
}

// Committing says what goes on a branch.
type Committing struct {
	checkpoint.Selection
	Branch    string `json:"branch,omitempty" maxLength:"200" doc:"A new branch, or one that this task made. The suggested one if absent."`
	Message   string `json:"message,omitempty" maxLength:"65536" doc:"Makes a single commit. If absent, the agent's own commits are kept, and what it left uncommitted follows as one more."`
	SkipHooks bool   `json:"skip_hooks,omitempty" doc:"Do not run the repository's commit hooks."`
}

// Committed is what a commit did.
type Committed struct {
	checkpoint.Landing
	Commits        int      `json:"commit_count" doc:"How many commits the branch gained."`
	Checked        bool     `json:"checked" doc:"The task's check passed on a clean checkout of the commit."`
	ChangedByHooks []string `json:"changed_by_hooks,omitempty" doc:"Files that the hooks changed in the commit, and so differ from those that were reviewed."`
}

// CommitPlan is what a commit would do, and what is suggested for it.
type CommitPlan struct {
	Branch  string   `json:"branch" doc:"The one that was asked about, else the one that this task last committed to, else a new name."`
	Exists  bool     `json:"exists" doc:"This task made the branch, so the commit adds to it."`
	Message string   `json:"message" doc:"Suggested for a single commit."`
	Commits []string `json:"commits" doc:"The subjects of the agent's own commits that the branch lacks, oldest first."`
	Hooks   bool     `json:"hooks" doc:"The repository has commit hooks."`
	Problem string   `json:"problem,omitempty" doc:"Why the task's last branch cannot be added to now, so that a new one is suggested."`
}

// Plan describes a commit to a branch, or to the suggested one. It changes nothing.
func (c *Committer) Plan(ctx context.Context, r run.Run, branch string) (plan CommitPlan, err error) {
	err = c.changes.review(ctx, r, func(h journal.History, _ *checkpoint.Files, review *checkpoint.Review) error {
		draft, suggest, err := openDraft(ctx, h, review, branch)
		problem := ""
		if branch == "" && fault.Is(err, fault.Conflict) {
			problem = err.Error() + " " + fault.Of(err).Remedy
			draft, suggest, err = openDraft(ctx, h, review, suggest.branch())
		}
		if err != nil {
			return err
		}
		plan = CommitPlan{
			Branch:  draft.Name(),
			Exists:  draft.Tip() != "",
			Hooks:   draft.HasCommitHooks(),
			Problem: problem,
			Message: suggest.singleMessage(draft.Pending()),
			Commits: append([]string{}, suggest.subjects()...),
		}
		return draft.Close()
	})
	return plan, err
}

// openDraft picks the branch if none is given.
func openDraft(
	ctx context.Context,
	h journal.History,
	review *checkpoint.Review,
	branch string,
) (draft *checkpoint.CommitDraft, suggest suggester, err error) {
	suggest = suggester{habits: git.ReadHabits(ctx, h.Task.Folder()), title: h.Task.Title}
	for _, landed := range slices.Backward(h.Landings) {
		if branch == "" && slices.Contains(suggest.habits.Branches, landed.Branch) {
			branch = landed.Branch
		}
	}
	draft, err = review.OpenBranch(ctx, h.Ledger, cmp.Or(branch, suggest.branch()))
	if err != nil {
		return nil, suggest, err
	}
	suggest.commits, suggest.followUp = draft.Commits, draft.Tip() != ""
	suggest.merges = draft.Behind()
	return draft, suggest, nil
}

// Commit builds the commits, has the user's hooks and the task's check judge them, and only then moves the branch.
func (c *Committer) Commit(ctx context.Context, r run.Run, to Committing) (done Committed, err error) {
	if strings.Contains(to.Branch+to.Message, "\x00") {
		return done, fault.Invalidf("A branch or a message cannot hold a NUL character.")
	}
	task, err := c.changes.store.Task(ctx, r.TaskID)
	if err != nil {
		return done, err
	}
	// The lease also keeps the task's copies from being deleted meanwhile.
	dir := c.copies.Path(task.Owner(), "commit")
	release, err := c.changes.sandboxes.Lease(ctx, dir, true)
	if err != nil {
		return done, fault.New(fault.Conflict, "This work is being committed or deleted already.").
			Try("Wait for that to end.")
	}
	defer release()
	draft, latest, err := c.build(ctx, r, to)
	if err != nil {
		return done, err
	}
	defer draft.Close()

	// The review is over by now, since a check may take minutes and other runs need the folder's checkpoints.
	test := &cleanCheckout{Committer: c, task: task, run: r, draft: draft.Draft, dir: dir}
	hooks := !to.SkipHooks && draft.NewMessage() != "" && draft.HasCommitHooks()
	done.Checked = !to.AllowUnchecked && task.CheckCommand != ""
	if done.ChangedByHooks, err = test.verify(ctx, hooks, done.Checked); err != nil {
		return Committed{}, err
	}
	landed := draft.Landed
	if landed.Commit, err = draft.Publish(ctx); err != nil {
		return Committed{}, err
	}
	done.Landing = checkpoint.Landing{Branch: landed.Branch, Commit: landed.Commit, Count: landed.Count}
	done.Commits = draft.Count()
	_, err = c.changes.store.Append(latest, store.Flushed, landed)
	return done, err
}

// build gives a filled draft, and the run whose journal takes the landing.
func (c *Committer) build(
	ctx context.Context,
	r run.Run,
	to Committing,
) (draft *checkpoint.CommitDraft, latest string, err error) {
	err = c.changes.review(ctx, r, func(h journal.History, _ *checkpoint.Files, review *checkpoint.Review) error {
		opened, suggest, err := openDraft(ctx, h, review, to.Branch)
		if err != nil {
			return err
		}
		message := suggest.restMessage
		if strings.TrimSpace(to.Message) != "" {
			opened.Commits, message = nil, func([]string) string { return to.Message }
		}
		if err := opened.Fill(ctx, to.Selection, message); err != nil {
			_ = opened.Close() // the first failure is the one to report
			return err
		}
		draft, latest = opened, h.Latest().ID
		return nil
	})
	return draft, latest, err
}

package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/platform/fault"
)

// Answer is a person's decision on an approval.
type Answer struct {
	Decision        string   `json:"decision" enum:"approve,reject,revise,decline,answer" doc:"A question takes answer or reject. decline is revise with a note that says to go on without the step."`
	Note            string   `json:"note,omitempty" doc:"With revise, what the model should do instead. With answer, the answer."`
	SaveRules       []string `json:"save_rules,omitempty" maxItems:"32" doc:"With approve, rules to save for the task's folder, such as \"go test *\"."`
	Scope           string   `json:"scope,omitempty" enum:"once,folder,session,workspace_tool,adapter_tool" doc:"For a request for access: once grants it to this task, and folder to all tasks on the folder. For an external agent: any but once saves a grant."`
	AllowEdits      bool     `json:"allow_edits,omitempty" doc:"With approve, the task's later edits do not ask."`
	InstallPackages bool     `json:"install_packages,omitempty" doc:"With approve, also grants packages, as far as scope says."`
	Option          string   `json:"selected_option,omitempty" doc:"For an external agent: one of its own options."`
}

var decisions = map[string]run.ApprovalStatus{
	"approve": run.Approved,
	"reject":  run.Rejected,
	"revise":  run.Revised,
	"answer":  run.Approved,
	"decline": run.Revised,
}

const declinedNote = "I do not allow this. Go on without it, or say what you cannot do."

// Resolve answers an approval. Of any number of concurrent answers, one counts.
func (e *Engine) Resolve(ctx context.Context, approval run.Approval, answer Answer) (run.Approval, error) {
	if approval.Permission != nil {
		return e.resolveExternal(ctx, approval, answer)
	}
	resolved, err := e.resolve(ctx, approval, answer)
	if err == nil && resolved.Kind == run.ApproveNoSandbox && resolved.Status == run.Approved {
		err = e.approveConsentRequests(ctx)
	}
	return resolved, err
}

func (e *Engine) resolve(ctx context.Context, approval run.Approval, answer Answer) (run.Approval, error) {
	task, err := e.store.Task(ctx, approval.TaskID)
	if err != nil {
		return approval, err
	}
	decision, note := decisions[answer.Decision], strings.TrimSpace(answer.Note)
	if answer.Decision == "decline" {
		note = cmp.Or(note, declinedNote)
	}
	if err := checkQuestion(approval, answer.Decision, note); err != nil {
		return approval, err
	}
	if err := checkAnswer(task, approval, decision, note, answer.SaveRules); err != nil {
		return approval, err
	}
	grants, err := grantsOf(task, approval, answer)
	if err != nil {
		return approval, err
	}
	resolved := approval.Resolve(decision, byOperator, note)
	if answer.Scope == ScopeFolder {
		resolved.Scope = ScopeFolder
	}
	facts := []run.Fact{resolved, &run.Queued{Resume: true}}
	if decision == run.Rejected {
		facts[1] = &run.Cancelled{Reason: run.RejectedReason, By: byOperator}
	}
	if _, err := e.store.Append(approval.RunID, store.Durability(decision == run.Rejected), facts...); err != nil {
		return approval, err
	}
	flush := e.store.SharedFlush()
	if d := task.Delegation; d != nil {
		defer e.recoverParent(d.RootRunID)
	}
	// The rules and grants come first, so that the run's next command already has them.
	err = errors.Join(e.saveRules(task.Folder(), answer.SaveRules), e.saveGrants(grants))
	if approval.Kind == run.ApproveNoSandbox && decision == run.Approved {
		err = errors.Join(err, e.parts.Permissions.SaveConsent())
	}
	if decision == run.Rejected {
		e.parts.Sandboxes.Release(task, approval.RunID)
	} else {
		e.enqueue(approval.RunID, task.Priority)
		err = errors.Join(err, flush())
	}
	if err != nil {
		return approval, err
	}
	return e.store.Approval(ctx, approval.ID)
}

func (e *Engine) saveRules(folder string, commands []string) error {
	for _, command := range commands {
		if _, err := e.parts.Permissions.SaveRule(folder, command); err != nil {
			problem := fault.Of(err)
			return fault.New(problem.Kind,
				"The step is approved and goes ahead, but its rule was not saved. %s", problem.Message).
				Try("%s", problem.Remedy)
		}
	}
	return nil
}

// ScopeFolder makes the access that an answer grants hold for every task on the folder.
const ScopeFolder = "folder"

// grantsOf gives what an answer grants.
func grantsOf(task run.Task, approval run.Approval, answer Answer) (grants []run.GrantSpec, err error) {
	access := approval.Access
	if answer.InstallPackages {
		access = append(slices.Clone(access), run.Access{Kind: run.GrantPackages})
	}
	switch forFolder := answer.Scope == ScopeFolder; {
	case answer.Decision != "approve" && (answer.AllowEdits || answer.InstallPackages || forFolder):
		return nil, fault.Invalidf("allow_edits, install_packages and the scope folder go only with approve.")
	case answer.Decision != "approve":
		return nil, nil
	case forFolder && (len(access) == 0 || task.Folder() == ""):
		return nil, fault.Invalidf("The scope folder needs a request for access, from a task that has a folder.")
	}
	for _, a := range access {
		if answer.Scope == ScopeFolder {
			grants = append(grants, run.GrantSpec{Folder: task.Folder(), Access: a})
		} else {
			grants = append(grants, run.GrantSpec{TaskID: task.ID, Access: a})
		}
	}
	if answer.AllowEdits {
		grants = append(grants, run.GrantSpec{TaskID: task.ID, Access: run.Access{Kind: run.GrantEdits}})
	}
	return grants, nil
}

func (e *Engine) saveGrants(grants []run.GrantSpec) error {
	for _, grant := range grants {
		if err := e.parts.Permissions.SaveApproved(grant); err != nil {
			problem := fault.Of(err)
			return fault.New(problem.Kind,
				"The step is approved and goes ahead, but its grant was not saved. %s", problem.Message).
				Try("%s", problem.Remedy)
		}
	}
	return nil
}

// recoverParent takes up a run that was left waiting for a subagent when its process exited.
func (e *Engine) recoverParent(runID string) {
	if err := e.Recover(e.lifetime, runID); err != nil {
		slog.Error("a subagent's parent could not be taken up", "run", runID, "error", err)
	}
}

// checkQuestion keeps a yes from standing in for an answer, and an answer from approving a step.
func checkQuestion(approval run.Approval, decision, note string) error {
	switch question := approval.Kind == run.AnswerQuestion; {
	case !question && decision == "answer":
		return fault.New(fault.Invalid, "This is a step to review, not a question.").
			Try("Approve it, reject it or revise it.")
	case question && decision != "reject" && (decision != "answer" || note == ""):
		return fault.New(fault.Invalid, "The agent asked a question, which needs an answer in words.").
			Try("Answer it in the Inbox, with `hecate approvals answer %s \"...\"`, "+
				"or with the decision answer and a note.", approval.ID)
	}
	return nil
}

func checkAnswer(task run.Task, approval run.Approval, decision run.ApprovalStatus, note string, rules []string) error {
	switch {
	case decision == "":
		return fault.Invalidf("The decision must be approve, reject, revise or decline.")
	case len(note) > maxNoteBytes:
		return fault.Invalidf("The note is longer than 16 KiB.")
	case decision == run.Revised && approval.Kind != run.ApproveToolCalls && approval.Kind != run.ApproveHooks:
		return fault.New(fault.Invalid, "No model proposed this step, so there is none to send a note to.").
			Try("Approve it or reject it.")
	case decision == run.Revised && note == "":
		return fault.New(fault.Invalid, "To revise a step, the model needs a note.").
			Try("Say what it should do instead.")
	case len(rules) > 0 && (approval.Kind == run.AnswerQuestion || decision != run.Approved || task.Folder() == ""):
		return fault.Invalidf("Rules can be saved only when approving a step of a task that has a folder.")
	}
	for _, rule := range rules {
		if _, err := policy.ParseRule(rule); err != nil {
			return err
		}
	}
	return nil
}

// Review is exactly what an approval would let happen.
type Review struct {
	ApprovalID string `json:"approval_id"`
	Digest     string `json:"bundle_sha256"`
	Folder     string `json:"folder,omitempty" doc:"The user's folder, for which rules would be saved."`
	run.Review
}

// Review reads an approval's calls from the journal.
func (e *Engine) Review(ctx context.Context, approval run.Approval) (Review, error) {
	review := Review{ApprovalID: approval.ID}
	task, err := e.store.Task(ctx, approval.TaskID)
	if err != nil {
		return review, err
	}
	r, err := e.store.Run(ctx, approval.RunID)
	if err != nil {
		return review, err
	}
	review.Folder = task.Folder()
	found := false
	err = e.parts.Journal.View(ctx, r,
		func(v *run.View) { review.Review, review.Digest, found = v.Review(approval.ID) })
	if err != nil {
		return review, err
	}
	if found {
		review.Sandbox.Granted = slices.DeleteFunc(e.parts.Permissions.Granted(task), func(a run.Access) bool {
			return a.Kind == run.GrantEdits || a.Kind == run.GrantHooks ||
				a.Kind == run.GrantPackages && review.Sandbox.Network
		})
		return review, nil
	}
	return review, fault.New(fault.Conflict,
		"The calls in the journal are not the ones that this approval was made for.").
		Try("Reject it, then resume the run.")
}

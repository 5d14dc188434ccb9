package run

import (
	"slices"
	"time"

	"hecate/backend/platform/fault"
)

// ErrStopping refuses new work in a run that has been told to stop.
var ErrStopping = fault.New(fault.Conflict, "The run is being stopped.").
	Try("Wait a moment, then resume or continue it.")

// ErrUnread refuses an answer while a message waits for the agent, and
// ErrTurnEnding a message once the answer is in. So each message is read by the
// run that took it, unless that run fails or is stopped.
var (
	ErrUnread     = fault.New(fault.Conflict, "A message is waiting for the agent.").Try("Let it read that first.")
	ErrTurnEnding = fault.New(fault.Conflict, "The turn is ending.").Try("Send the message as the next turn.")
)

// Apply moves the run on by one fact, or refuses the fact. The store calls it
// inside the transaction that appends the entry, which is what makes an
// approval resolve once and a cancel win over the next dispatch.
func (r *Run) Apply(fact Fact, at time.Time) error {
	if taken, err := r.applyRelay(fact, at); taken {
		return err
	}
	if taken, err := r.applyExternal(fact, at); taken {
		return err
	}
	if err := r.admit(fact); err != nil {
		return err
	}
	r.UpdatedAt = at
	r.count(fact)
	r.applyQuota(fact)
	if r.Source != nil {
		r.converse(fact)
	}
	if f, ok := fact.(Charged); ok && !r.Metered() {
		r.Cost, r.Reserved, r.CostUnknown = f.Charged().RunCost+r.SubagentCost, 0, r.CostUnknown ||
			f.Charged().CostUnknown
	}
	switch f := fact.(type) {
	case *Created:
		r.Status, r.CreatedAt = StatusQueued, at
	case *Queued, *Disconnected:
		r.Status = StatusQueued
	case *Started:
		r.Status = Running
		if r.StartedAt.IsZero() {
			r.StartedAt = at
		}
	case *ModelStarted:
		r.ask(f)
	case *Compacting:
		r.ask((*ModelStarted)(f))
	case *ModelRetrying:
		if f.Index > r.ModelCallCount { // no provider could even be chosen
			r.ask(&ModelStarted{Index: f.Index})
		}
	case *ModelCompleted:
		r.ContextTokens = f.PromptTokens + f.CompletionTokens
	case *Checked:
		r.Check = f.Check()
	case *SubagentChanged:
		r.subagentChanged(f)
	case *CompactionAsked:
		r.CompactionAsked = true
	case *Compacted:
		r.ContextTokens, r.CompactionAsked = f.TokensAfter, false
	case *Pruned:
		r.ContextTokens = f.TokensAfter
	case *ApprovalRequested:
		r.Status, r.PendingApproval = Awaiting, f.ID
	case *ApprovalResolved:
		r.Status, r.PendingApproval = StatusQueued, ""
		if f.Decision == Rejected {
			r.Stopping, r.StoppedBy, r.LastError = true, f.By, RejectedReason
		}
	case *CancelRequested:
		r.Stopping, r.StoppedBy, r.LastError = true, f.By, f.Reason
	case *Cancelled:
		r.Status, r.Stopping, r.StoppedBy, r.LastError, r.FinishedAt = StatusCancelled, false, f.By, f.Reason, at
	case *Finished:
		r.Status, r.FinishedAt = Completed, at
	case *Failed:
		r.Status, r.LastError, r.ErrorCode, r.Remedy, r.FinishedAt = StatusFailed, f.Message, f.Code, f.Remedy, at
		r.Unpriced = f.Unpriced
	}
	return nil
}

func (r *Run) converse(fact Fact) {
	read := func(messageID string) {
		r.Unread = slices.DeleteFunc(slices.Clone(r.Unread), func(id string) bool { return id == messageID })
	}
	switch f := fact.(type) {
	case *Prompted:
		if !f.Runtime {
			r.Prompts++
		}
	case *Steered:
		r.Unread = append(r.Unread, f.MessageID)
	case *Delivered:
		r.Prompts++
		read(f.MessageID)
	case *Retracted:
		read(f.MessageID)
	case *FinalAnswer:
		r.Answered = true
	}
}

func (r *Run) ask(f *ModelStarted) {
	if f.Index > r.ModelCallCount {
		r.StepCount++
	}
	r.Model, r.Provider, r.ProviderKind = f.Model, f.Provider, f.ProviderKind
	r.ModelCallCount, r.ContextWindow = f.Index, f.Window
	if !r.Metered() {
		r.Reserved = f.Reserved
	}
}

// RejectedReason is the last error of a run whose approval was rejected.
const RejectedReason = "approval rejected"

// CancelledFact is the fact that ends a run which is stopping.
func (r Run) CancelledFact() *Cancelled { return &Cancelled{Reason: r.LastError, By: r.StoppedBy} }

func (r *Run) admit(fact Fact) error {
	allowed, startsSomething := !r.Status.Ended(), false
	switch f := fact.(type) {
	case *ClientEvent,
		*PatchStatusChanged,
		*CompactionAsked,
		*Checkpointed,
		*FilesChanged,
		*Landed,
		*SubagentChanged,
		*Noticed:
		return nil
	case *QuotaWaitStarted, *QuotaWaitEnded:
		if r.Quota == nil {
			return ErrNoQuotaFailure
		}
		return nil
	case *Created:
		allowed = r.Status == ""
	case *Steered:
		if !allowed || r.Stopping || r.Answered || r.CheckOnly {
			return ErrTurnEnding
		}
	case *Retracted:
		if r.Status == Running || r.Status == StatusQueued {
			return fault.New(fault.Conflict, "The agent is about to read that message.").
				Try("Stop it, or send a correction.")
		}
		return nil
	case *FinalAnswer:
		if len(r.Unread) > 0 {
			return ErrUnread
		}
	case *ApprovalResolved:
		if f.ID != r.PendingApproval {
			return ErrAnswered
		}
	case *Cancelled:
		allowed = allowed && r.PendingApproval == ""
	case *Queued:
		startsSomething = r.Status == Running
	case *Disconnected:
		allowed = r.Status == Running
	case *Started:
		allowed, startsSomething = r.Status == StatusQueued, true
	case *ApprovalRequested:
		allowed, startsSomething = r.Status == Running || r.Status == StatusQueued, true
	case *Failed:
		allowed, startsSomething = r.Status == Running || r.Status == StatusQueued, true
	case *RelayStarted:
		allowed, startsSomething = r.Status == Running || r.Status == Awaiting, true
	case *ModelStarted, *Compacting, *ToolStarted, *Finished:
		allowed, startsSomething = r.Status == Running, true
	}
	switch {
	case startsSomething && r.Stopping:
		return ErrStopping
	case !allowed:
		return fault.New(fault.Conflict, "The run is %s, so it cannot take %s.", r.Status, fact.Type()).
			Try("Open the task to see where it stands.")
	}
	return nil
}

// count keeps the totals equal to what View would list.
func (r *Run) count(fact Fact) {
	switch fact.(type) {
	case *Started:
		if r.StartedAt.IsZero() && r.Kind == AgentLoop {
			r.ArtifactCount++ // the conversation
		}
	case *ToolInvoked, *ToolBlocked, *ToolsResumed:
		r.StepCount++
	case *ApprovalRequested:
		r.StepCount++
		r.ApprovalCount++
	case *ShellCommand:
		r.ArtifactCount += 2
	case *FilePatched:
		r.ArtifactCount++
		if r.Kind == File {
			r.ArtifactCount++
		}
	case *FinalAnswer, *WorkflowStarted, *GitSummary:
		r.ArtifactCount++
	}
}

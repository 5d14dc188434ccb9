package run

import (
	"time"

	"hecate/backend/platform/fault"
)

// Quota is set on a run that failed because its external agent may not be used for a while.
type Quota struct {
	ResetsAt time.Time `json:"resets_at,omitzero" required:"false" doc:"If the agent or its provider said."`
	ResumeAt time.Time `json:"resume_at,omitzero" required:"false" doc:"When Hecate goes on unasked, if this is still the latest run then."`
	HandTo   *Assignee `json:"hand_to,omitempty" doc:"Who goes on then, if not the same agent."`
	Note     string    `json:"note,omitempty" doc:"Why Hecate does not go on unasked."`
}

// QuotaWaitStarted has the work of a run that hit its quota go on at some time. The run has ended, so the wait
// holds no worker and no process, and any newer run makes it void.
type QuotaWaitStarted struct {
	Until  time.Time `json:"until"`
	HandTo *Assignee `json:"hand_to,omitempty"`
}

// QuotaWaitEnded leaves the next step to the user.
type QuotaWaitEnded struct {
	Reason string `json:"reason,omitempty"`
}

func (*QuotaWaitStarted) Type() string { return "run.quota_wait_started" }
func (*QuotaWaitEnded) Type() string   { return "run.quota_wait_ended" }

// ErrNoQuotaFailure refuses to wait for a limit that was not hit.
var ErrNoQuotaFailure = fault.New(fault.Conflict, "The run did not end at an agent's usage limit.").
	Try("Resume it instead.")

// ResumeAt is when the run's work goes on unasked, or zero.
func (r Run) ResumeAt() time.Time {
	if r.Quota == nil {
		return time.Time{}
	}
	return r.Quota.ResumeAt
}

// WaitsForQuota reports whether the run's work is to go on unasked.
func (r Run) WaitsForQuota() bool { return !r.ResumeAt().IsZero() }

// applyQuota replaces the record and never changes it, since copies of the run share it.
func (r *Run) applyQuota(fact Fact) {
	endWait := func(note string) { r.Quota = &Quota{ResetsAt: r.Quota.ResetsAt, Note: note} }
	switch f := fact.(type) {
	case *Failed:
		r.Quota = f.Quota
	case *QuotaWaitStarted:
		r.Quota = &Quota{ResetsAt: r.Quota.ResetsAt, ResumeAt: f.Until, HandTo: f.HandTo}
	case *QuotaWaitEnded:
		endWait(f.Reason)
	case *Landed:
		if r.WaitsForQuota() {
			endWait("You landed the changes, so Hecate stopped waiting.")
		}
	case *FilesChanged:
		if r.WaitsForQuota() && f.Rewind != nil {
			endWait("You rewound the files, so Hecate stopped waiting.")
		}
	}
}

// Bounds on waiting for a quota.
const (
	// MaxQuotaWaits is how many times in a row Hecate waits before it leaves the work to the user.
	MaxQuotaWaits = 10

	resetMargin       = 30 * time.Second // clocks differ
	firstQuotaBackoff = 5 * time.Minute
	maxQuotaBackoff   = 4 * time.Hour
)

// NextTry is when to resume, after this many waits in a row that ended at the limit again.
func (q Quota) NextTry(now time.Time, waits int) time.Time {
	if q.ResetsAt.After(now) {
		return q.ResetsAt.Add(resetMargin)
	}
	return now.Add(min(firstQuotaBackoff<<min(waits, MaxQuotaWaits), maxQuotaBackoff)).Truncate(time.Second)
}

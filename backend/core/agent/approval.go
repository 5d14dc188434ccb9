package agent

import (
	"slices"
	"strings"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/tool"
	"hecate/backend/sandbox"
)

// Bounds on the public summary of an approval.
const (
	summaryLineBytes = 512
	summaryBytes     = 4096
)

// approvalRequest asks about all of the calls: approving it lets the whole bundle run.
func approvalRequest(
	kind run.ApprovalKind,
	calls []*run.Call,
	bounds []boundCall, verdicts []policy.Verdict,
	dryRun *tool.DryRun,
) *run.ApprovalRequested {
	id := run.NewID("approval")
	request := &run.ApprovalRequested{
		ID:      id,
		Kind:    kind,
		Status:  run.Pending,
		StepID:  "step_" + id,
		Digest:  run.Digest(calls),
		Summary: []string{},
		Review:  run.Review{Calls: []run.CallReview{}},
	}
	var reasons []string
	room := summaryBytes
	for i, call := range calls {
		b, verdict := bounds[i], verdicts[i]
		review := run.CallReview{
			CallID:  call.ID,
			Tool:    call.Name,
			Verb:    b.Caption.Imperative(),
			Subject: b.Caption.Subject,
			Verdict: verdict,
		}
		refused := verdict.Decision == policy.Deny || verdict.Decision == policy.Unavailable
		if b.mistake != nil {
			review.Preview = &run.Preview{Problem: b.mistake.Error()}
		} else if b.Preview != nil && dryRun != nil && !refused {
			review.Preview = new(b.Preview(dryRun))
		}
		request.Review.Calls = append(request.Review.Calls, review)
		if review.Preview != nil && review.Preview.Access != nil && b.Policy.ToolVerdict.Decision == policy.Ask {
			request.Access = append(request.Access, review.Preview.Access.Access)
		}

		if verdict.Decision == policy.Ask && !slices.Contains(reasons, verdict.Reason) {
			reasons = append(reasons, verdict.Reason)
		}
		line := run.Clip(b.Summary, summaryLineBytes)
		room -= len(line)
		if room >= 0 {
			request.Summary = append(request.Summary, line)
		}
		request.Incomplete = request.Incomplete || b.Withheld || line != b.Summary || room < 0
	}
	request.Reason = strings.Join(reasons, " ")
	return request
}

func confinement(task run.Task, workspace string, p policy.Posture) run.Confinement {
	kind := sandbox.Probe().Kind
	return run.Confinement{
		Kind:      kind,
		Workspace: workspace,
		InPlace:   task.InPlace(),
		Network:   p.Online() || kind == "none",
	}
}

// approvedPreview is what the user was shown for this call, if they approved it.
func (d *dispatcher) approvedPreview(callID string) *run.Preview {
	if d.state.Approved != nil {
		for _, review := range d.state.Approved.Review.Calls {
			if review.CallID == callID {
				return review.Preview
			}
		}
	}
	return nil
}

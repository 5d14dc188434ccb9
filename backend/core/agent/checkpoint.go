package agent

import (
	"context"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/tool"
	"hecate/backend/files/checkpoint"
)

// beginStep takes the checkpoint before a call. It is nil for one that cannot write.
func (d *dispatcher) beginStep(ctx context.Context, call *run.Call, b boundCall) *checkpoint.Step {
	if d.Run.Delegation != nil { // its files are its parent's, whose step spans all that it does
		return nil
	}
	var paths []string
	switch {
	case b.Writes == tool.ReportedWrites:
		return d.BeginRecordedStep(ctx, d.recorder, call.ID)
	case b.Writes == tool.UnreportedWrites, b.Policy.Effect == policy.Execute:
	case b.Policy.Effect == policy.Edit:
		paths = d.targets(b)
	default:
		return nil
	}
	if b.Policy.Effect == policy.Execute && d.reportsWrites(ctx) {
		return d.BeginRecordedStep(ctx, d.recorder, call.ID)
	}
	return d.BeginStep(ctx, call.ID, paths)
}

// targets lists the files that an edit will write, if it can say.
func (d *dispatcher) targets(b boundCall) (paths []string) {
	if b.Preview == nil {
		return nil
	}
	preview := b.Preview(d.dryRun())
	if preview.Problem != "" {
		return nil
	}
	for _, change := range preview.Changes {
		paths = append(paths, change.Path)
		if change.From != "" {
			paths = append(paths, change.From)
		}
	}
	return paths
}

// endStep runs even after a stop: what the call did must be on record.
func (d *dispatcher) endStep(ctx context.Context, step *checkpoint.Step) {
	d.StageChanges(step.End(context.WithoutCancel(ctx), d.Sandbox.Busy()))
}

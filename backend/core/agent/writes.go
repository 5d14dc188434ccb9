package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"hecate/backend/core/journal"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/tool"
	"hecate/backend/files/checkpoint"
	"hecate/backend/sandbox"
)

// findRecorder takes a subagent's from the user's own task, whose step spans all that it does.
func (d *dispatcher) findRecorder(ctx context.Context) (err error) {
	if d.recorder != nil {
		return nil
	}
	task := d.Task
	if task.Delegation != nil {
		if task, err = d.Store.Task(ctx, task.Delegation.RootTaskID); err != nil {
			return err
		}
	}
	d.recorder = d.Checkpoints.Recorder(journal.Location(task, d.Run))
	return nil
}

// watchedSandbox gives the run's sandbox, whose writes the recorder hears of where there is a broker.
func (d *dispatcher) watchedSandbox(ctx context.Context) (*sandbox.Box, error) {
	box, err := d.Sandbox.Open(ctx, d.files.Path())
	if err == nil && d.recorder != nil {
		box.WatchWrites(d.recorder.Before)
	}
	return box, err
}

// reportsWrites starts the sandbox to find out. If that fails, the command meets the failure again and reports it.
func (d *dispatcher) reportsWrites(ctx context.Context) bool {
	if !d.brokered {
		box, err := d.Sandbox.Open(ctx, d.files.Path())
		d.brokered = err == nil && box.WatchWrites(d.recorder.Before)
	}
	return d.brokered
}

// commandOf is the same for a call that is sent again.
func commandOf(call *run.Call, b boundCall) string {
	return cmp.Or(b.Policy.Command, call.Name+string(call.Arguments))
}

// runGuarded runs a call. If nobody was asked about it, none of its writes may do lasting harm.
func (d *dispatcher) runGuarded(
	ctx context.Context,
	call *run.Call,
	b boundCall,
	env *tool.Env,
	unasked bool,
) tool.Result {
	subagentEdits := b.Policy.Effect == policy.Edit && d.Run.Delegation != nil
	if (b.Policy.Effect != policy.Execute && !subagentEdits) || b.Policy.OnlyLooks {
		return b.Run(ctx, env)
	}
	end := d.recorder.Guard(commandOf(call, b), unasked)
	result := tool.Result{Outcome: run.Errored, Summary: "refused"}
	if !subagentEdits || d.recorder.BeforeEdit(d.targets(b)) == nil {
		result = b.Run(ctx, env)
	}
	if refused := end(); len(refused) > 0 {
		what := ListRefused(refused)
		d.Stage(&run.Noticed{Text: "Auto refused a write that could not be undone: " + what + "."})
		result.Text = strings.TrimSpace(
			result.Text + "\n\nHecate refused a write because it could not be undone: " + what + ". ",
		)
		if unasked {
			result.Text += " The rest of the call took effect. " +
				"If the write is needed, send exactly this call again, and the user will be asked."
		} else {
			result.Text += " It came from a process that an earlier command left running."
		}
	}
	return result
}

// ListRefused names the first few writes that a guard blocked.
func ListRefused(refused []checkpoint.Conflict) string {
	const named = 5
	var list []string
	for _, c := range refused[:min(len(refused), named)] {
		list = append(list, fmt.Sprintf("%q %s", c.Path, c.Reason))
	}
	if more := len(refused) - named; more > 0 {
		list = append(list, fmt.Sprint(more, " more"))
	}
	return strings.Join(list, "; ")
}

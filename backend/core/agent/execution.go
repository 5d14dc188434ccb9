package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"hecate/backend/core/journal"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
)

// execution is what the parts of one attempt share: the run, its journal and its workspace.
type execution struct {
	*Agent
	Attempt
	*journal.Writer
	state    *run.State      // the writer's
	files    *workspace.Root // nil until the workspace is ready, and in a chat with tools off
	toolsOff bool            // the model has refused to be given any
}

func (e *execution) posture() policy.Posture {
	posture := e.Access.Posture()
	posture.ToolsOff = posture.ToolsOff || e.toolsOff
	return posture
}

// spent is what the conversation has cost, its subagents included.
func (e *execution) spent() int64 { return e.Run.PriorCost + e.state.Cost + e.Run.SubagentCost }

// await waits for other runs. It gives up its worker meanwhile, since they may need it.
func (e *execution) await(ctx context.Context, done func() (bool, error)) error {
	e.Worker.SetWaiting(true)
	defer e.Worker.WaitForTurn(ctx)
	for watcher := e.Store.Watch(); ; {
		_, commit := watcher.Next()
		if over, err := done(); over || err != nil {
			return err
		}
		select {
		case <-commit:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// announce tells the user what the run has not told them yet.
func (e *execution) announce(notices []string) {
	for _, notice := range notices {
		if !slices.Contains(e.state.Notices, notice) {
			e.Stage(&run.Noticed{Text: notice})
		}
	}
}

// noticeOnce spares a chat the same notices at every turn.
func (e *execution) noticeOnce(notices []string) {
	if more := len(notices) - maxFileNotices; more > 1 {
		notices = append(notices[:maxFileNotices:maxFileNotices],
			fmt.Sprintf("%d more files have such problems.", more))
	}
	for _, text := range notices {
		if !e.state.Guidance.Noticed(text) {
			e.Stage(&run.Noticed{Text: text})
		}
	}
}

func (e *execution) ref(call *run.Call) run.CallRef {
	ref := run.CallRef{CallID: call.ID, Tool: call.Name, Kind: "builtin"}
	if e.Run.Kind != run.AgentLoop {
		ref.Kind = string(e.Run.Kind)
	} else if strings.HasPrefix(call.Name, "mcp__") {
		ref.Kind = "mcp"
	}
	return ref
}

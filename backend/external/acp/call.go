package acp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"hecate/backend/core/run"
	"hecate/backend/files/checkpoint"
	"hecate/backend/platform/bound"
)

const (
	maxResultBytes = 256 << 10
	lineBytes      = 300
)

// toolCall is all that the agent has said of one call. It may announce it
// late or never, and may never say how it ended.
type toolCall struct {
	ref    run.CallRef
	native sdk.ToolCallId

	title, name string
	kind        sdk.ToolKind
	input       json.RawMessage
	output      json.RawMessage
	content     []sdk.ToolCallContent
	locations   []sdk.ToolCallLocation
	changes     []run.FileChange
	printed     bound.Tail // by a command whose output comes in _meta
	exitCode    *int
	access      *run.AccessRequest // that approving it would grant
	unguard     func() []checkpoint.Conflict

	shown               *run.CallDescribed
	began               time.Time
	asking              int
	started, ended      bool
	rejected, succeeded bool
	recorded            bool // a step's changes are laid to it
}

func (t *turn) announced(c *sdk.SessionUpdateToolCall) {
	old := t.find(c.ToolCallId)
	if old != nil && old.ended &&
		(c.Status == "" || c.Status == sdk.ToolCallStatusPending || c.Status == sdk.ToolCallStatusInProgress) {
		old.native = "" // its id is being used again
	}
	u := sdk.ToolCallUpdate{
		ToolCallId: c.ToolCallId,
		Title:      sdk.PatchSet(c.Title),
		Name:       sdk.PatchFromPtr(c.Name),
		Kind:       sdk.PatchSet(c.Kind),
		Status:     sdk.PatchSet(c.Status),
		RawInput:   sdk.PatchSet(c.RawInput),
		RawOutput:  sdk.PatchSet(c.RawOutput),
		Meta:       sdk.PatchSet(c.Meta),
	}
	if len(c.Content) > 0 {
		u.Content = sdk.PatchSet(c.Content)
	}
	if len(c.Locations) > 0 {
		u.Locations = sdk.PatchSet(c.Locations)
	}
	t.report(u)
}

func (t *turn) find(id sdk.ToolCallId) *toolCall {
	if i := slices.IndexFunc(t.calls, func(c *toolCall) bool { return c.native == id && id != "" }); i >= 0 {
		return t.calls[i]
	}
	return nil
}

// report takes news of a call. That it is in progress does not mean that it was approved.
func (t *turn) report(u sdk.ToolCallUpdate) {
	c := t.merge(u)
	switch status, _ := u.Status.Value(); {
	case status == sdk.ToolCallStatusCompleted && (!c.ended || c.rejected):
		c.rejected, c.succeeded = false, true
		t.describe(c)
		t.finish(c, run.Succeeded, "")
	case c.ended:
		return
	case status == sdk.ToolCallStatusFailed:
		t.finish(c, run.Errored, "")
	case status == sdk.ToolCallStatusInProgress && c.asking == 0:
		t.start(c)
	}
	t.updateStep()
}

// merge adds what is new to the call, and to its row.
func (t *turn) merge(u sdk.ToolCallUpdate) *toolCall {
	c := t.find(u.ToolCallId)
	if c == nil {
		c = &toolCall{
			native: u.ToolCallId,
			ref:    run.CallRef{CallID: run.NewID("call"), Kind: string(run.ExternalAgent)},
			began:  time.Now(),
		}
		t.calls = append(t.calls, c)
		t.endReply(nil)
	}
	c.title, c.name, c.kind = cmp.Or(
		deref(u.Title.Ptr()),
		c.title,
	), cmp.Or(
		deref(u.Name.Ptr()),
		c.name,
	), cmp.Or(
		deref(u.Kind.Ptr()),
		c.kind,
	)
	if input, _ := u.RawInput.Value(); len(input) > len("null") && t.reserveBytes(max(len(input)-len(c.input), 0)) {
		c.input = input
	}
	if output, _ := u.RawOutput.Value(); len(output) > 0 {
		c.output = output
	}
	if locations, ok := u.Locations.Value(); ok {
		c.locations = locations
	}
	if content, ok := u.Content.Value(); ok {
		c.content = content
		if slices.ContainsFunc(content, func(part sdk.ToolCallContent) bool { return part.Diff != nil }) {
			c.changes = t.diffs(content)
		}
	}
	c.mergeName(deref(u.Meta.Ptr()))
	c.mergeOutput(deref(u.Meta.Ptr()))
	t.describe(c)
	return c
}

// mergeName finds a tool's name where Qwen Code has it, and where Codex has that of an MCP tool, which it
// calls a command.
func (c *toolCall) mergeName(meta sdk.Meta) {
	if c.name == "" {
		_ = meta.Get("toolName", &c.name) // most have none
	}
	if c.kind != sdk.ToolKindExecute || c.command() != "" {
		return
	}
	var input struct{ Server, Tool string }
	if json.Unmarshal(c.input, &input) == nil && input.Server != "" && input.Tool != "" {
		c.name, c.kind = "mcp__"+input.Server+"__"+input.Tool, sdk.ToolKindOther
	}
}

// mergeOutput reads the extension in which Codex sends a command's output and its exit status.
func (c *toolCall) mergeOutput(meta sdk.Meta) {
	c.printed.Limit = maxResultBytes
	for _, key := range []string{"terminal_output", "terminal_output_delta"} {
		var output struct{ Data string }
		if meta.Get(key, &output) == nil && !c.ended {
			c.printed.Append([]byte(output.Data))
		}
	}
	var exit struct {
		Code *int `json:"exit_code"`
	}
	if meta.Get("terminal_exit", &exit) == nil && exit.Code != nil {
		c.exitCode = exit.Code
	}
}

// describe writes the call's row. A diff is there only once it has been made.
func (t *turn) describe(c *toolCall) {
	c.ref.Tool = run.Clip(cmp.Or(c.name, c.toolKind()), lineBytes)
	described := &run.CallDescribed{CallRef: c.ref, Caption: t.caption(c)}
	described.Detail.Input = c.input
	if c.succeeded {
		described.Detail.Changes = c.changes
	}
	if c.shown == nil {
		t.note(&run.ToolInvoked{CallRef: c.ref, Caption: described.Caption}, described)
	} else if !reflect.DeepEqual(described, c.shown) {
		t.note(described)
	}
	c.shown = described
}

func (t *turn) start(c *toolCall) {
	if !c.started && !c.ended {
		c.started, c.began = true, time.Now()
		t.note(&run.ToolStarted{CallRef: c.ref})
	}
}

// finish ends a call, with what it did to the files.
func (t *turn) finish(c *toolCall, outcome run.Outcome, why string) {
	c.ended = true
	t.noteRefusedWrites(&c.unguard)
	text, code := t.result(c)
	var refusals []run.Refusal
	if kind := c.toolKind(); t.link.confined && !c.rejected && kind != "think" && t.link.alive() {
		failed := text
		if kind != shellExec && outcome != run.Errored { // a file that it read may quote any error
			failed = ""
		}
		refusals = t.noteReport(failed)
	}
	if !slices.Contains([]string{"file_read", "search", "think", "network"}, c.toolKind()) && !c.rejected {
		t.endStep(c, !t.ended || t.link.confined)
	}
	ended := &run.ToolEnded{
		CallRef:    c.ref,
		Outcome:    outcome,
		DurationMS: time.Since(c.began).Milliseconds(),
		Summary:    why,
		Refusals:   refusals,
	}
	if command := c.command(); command != "" && !c.rejected && (text != "" || code != nil) {
		t.note(
			&run.ShellCommand{
				CallID:  c.ref.CallID,
				Command: command,
				Dir:     t.Run.WorkspacePath,
				Sandbox: t.sandboxOf(c),
			},
			&run.ShellOutput{CallID: c.ref.CallID, Stream: "stdout", Data: text},
		)
		if code != nil {
			t.note(&run.ShellExited{CallID: c.ref.CallID, ExitCode: *code, StdoutBytes: int64(len(text))})
		}
	} else if !c.rejected {
		ended.Result.Text = text
	}
	if outcome == run.Errored {
		line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
		ended.Summary = cmp.Or(why, run.Clip(line, lineBytes), "failed")
		ended.Error = ended.Summary
	}
	t.note(ended)
	c.content, c.output = nil, nil
	c.printed.Reset()
}

// result is what the call gave, and a command's exit code if that is known.
func (t *turn) result(c *toolCall) (text string, code *int) {
	if c.readsAttachment() {
		return "[What it read from an attachment is not stored.]", nil
	}
	var parts []string
	// A secret can be split between two pieces of the output.
	printed := t.link.mask(t.stagingDir.redact(strings.ToValidUTF8(c.printed.String(), "")))
	if printed != "" {
		parts = append(parts, printed)
	}
	for _, part := range c.content {
		switch {
		case part.Content != nil:
			parts = append(parts, stripFence(textOf(part.Content.Content)))
		case part.Terminal != nil && t.terminals[string(part.Terminal.TerminalId)] != nil:
			out := t.terminals[string(part.Terminal.TerminalId)].Read(0, maxResultBytes, false)
			parts, code = append(parts, t.stagingDir.redact(out.Output)), out.ExitCode
		case part.Terminal != nil && printed == "" && c.exitCode == nil:
			parts = append(parts, "[Its terminal is gone, so that output cannot be shown.]")
		}
	}
	var raw struct {
		Output     string `json:"output"`
		Aggregated string `json:"aggregated_output"`
		ExitCode   *int   `json:"exit_code"`
	}
	if json.Unmarshal(c.output, &raw) != nil { // its shape is the agent's own
		_ = json.Unmarshal(c.output, &raw.Output)
	}
	text = cmp.Or(strings.Join(parts, "\n"), raw.Aggregated, raw.Output)
	return run.Clip(text, maxResultBytes), cmp.Or(code, c.exitCode, raw.ExitCode)
}

func (c *toolCall) readsAttachment() bool {
	return bytes.Contains(c.input, []byte(redacted)) || strings.Contains(c.title, redacted) ||
		slices.ContainsFunc(
			c.locations,
			func(at sdk.ToolCallLocation) bool { return strings.Contains(at.Path, redacted) },
		)
}

// stripFence takes off the Markdown fence that agents put around output.
func stripFence(text string) string {
	first, rest, _ := strings.Cut(text, "\n")
	body, closed := strings.CutSuffix(strings.TrimRight(rest, "\n"), "```")
	if closed && strings.HasPrefix(first, "```") {
		return body
	}
	return text
}

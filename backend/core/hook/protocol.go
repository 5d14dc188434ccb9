package hook

import (
	"cmp"
	"encoding/json"
	"strings"

	"hecate/backend/core/run"
)

// Input is what a hook reads on its standard input.
type Input struct {
	SessionID string `json:"session_id"`
	// TranscriptPath is empty, since a conversation is in no file.
	TranscriptPath string          `json:"transcript_path"`
	Dir            string          `json:"cwd"`
	Mode           string          `json:"permission_mode"`
	Event          string          `json:"hook_event_name"`
	Prompt         string          `json:"prompt,omitempty"`
	Tool           string          `json:"tool_name,omitempty"`
	ToolInput      json.RawMessage `json:"tool_input,omitempty"`
	CallID         string          `json:"tool_use_id,omitempty"`
	Response       *Response       `json:"tool_response,omitempty"`
	Error          string          `json:"error,omitempty"`
	Answer         string          `json:"last_assistant_message,omitempty"`
	AgentType      string          `json:"agent_type,omitempty"`
	// StopBlocked says that the run goes on only because a hook blocked its end.
	StopBlocked *bool `json:"stop_hook_active,omitempty"`
}

// Response is a tool's result.
type Response struct {
	Success  bool   `json:"success"`
	FilePath string `json:"filePath,omitempty"`
	Stdout   string `json:"stdout"` // all that the model is told
}

// With gives the input for one use of a tool.
func (in Input) With(use Use) Input {
	in.Tool, in.ToolInput = use.Names[0], use.raw
	if use.raw == nil {
		in.ToolInput, _ = json.Marshal(use.Input) // strings always encode
	}
	if in.Response != nil {
		in.Response = &Response{Success: true, FilePath: use.Input.FilePath, Stdout: in.Response.Stdout}
	}
	return in
}

// Exit statuses: the one with which a hook blocks, and the shell's own. Any other failure lets the work go on.
const (
	blockingStatus  = 2
	cannotRunStatus = 126
	notFoundStatus  = 127
)

const maxAnswerBytes = 10_000

// Answer is what a hook's exit status and output mean.
type Answer struct {
	Decision run.HookDecision
	Reason   string // for the decision
	Context  string // for the model
	Notice   string // for the user
}

type output struct {
	Continue   *bool  `json:"continue"`
	StopReason string `json:"stopReason"`
	Message    string `json:"systemMessage"`
	Decision   string `json:"decision"`
	Reason     string `json:"reason"`
	Specific   struct {
		Decision string          `json:"permissionDecision"`
		Reason   string          `json:"permissionDecisionReason"`
		Input    json.RawMessage `json:"updatedInput"`
		Context  string          `json:"additionalContext"`
	} `json:"hookSpecificOutput"`
}

// Read interprets how the hook ended.
func (h Hook) Read(status int, stdout, stderr string) (a Answer) {
	stdout = strings.TrimSpace(stdout)
	switch {
	case h.Async:
	case status == blockingStatus:
		a.Decision, a.Reason = run.HookBlocks, cmp.Or(strings.TrimSpace(stderr), stdout)
	case h.Event == BeforeTool && (status == cannotRunStatus || status == notFoundStatus):
		// It may work outside the sandbox, and have blocked the call there.
		a.Decision, a.Reason = run.HookAsks, "It could not be run."
	case status != 0:
	case strings.HasPrefix(stdout, "{"):
		a = h.readJSON(stdout)
	case h.Event == Prompt:
		a.Context = stdout
	}
	if a.Decision != "" {
		a.Reason = cmp.Or(a.Reason, "It gave no reason.")
	}
	a.Reason, a.Context = run.Clip(a.Reason, maxAnswerBytes), run.Clip(a.Context, maxAnswerBytes)
	a.Notice = run.Clip(a.Notice, maxAnswerBytes)
	return a
}

func (h Hook) readJSON(stdout string) Answer {
	var out output
	if problem := explain(json.Unmarshal([]byte(stdout), &out), stdout); problem != "" {
		a := Answer{Notice: "The answer of a hook in " + h.Source + " cannot be read: " + problem + "."}
		if h.Event == BeforeTool { // it may have meant to block
			a.Decision, a.Reason = run.HookAsks, a.Notice
		}
		return a
	}
	a := Answer{Context: out.Specific.Context, Notice: out.Message, Reason: cmp.Or(out.Specific.Reason, out.Reason)}
	switch {
	case out.Continue != nil && !*out.Continue:
		a.Decision, a.Reason = run.HookHalts, cmp.Or(out.StopReason, a.Reason)
	case out.Decision == "block" || out.Decision == "deny" || out.Specific.Decision == "deny":
		a.Decision = run.HookBlocks
	case h.Event != BeforeTool:
	case len(out.Specific.Input) > 0 && string(out.Specific.Input) != "null":
		// What runs must be what the journal holds and the user may be shown, so the model sends it itself.
		a.Decision = run.HookBlocks
		a.Reason = strings.TrimSpace(a.Reason + " Send the call again, changed to: " + string(out.Specific.Input))
	case out.Specific.Decision == "ask" || out.Specific.Decision == "defer":
		a.Decision = run.HookAsks
	}
	if a.Decision == "" {
		a.Reason = ""
	}
	return a
}

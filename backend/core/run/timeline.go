package run

import (
	"encoding/json"
	"strings"
	"time"

	"hecate/backend/platform/fault"
)

// Item is one row of a conversation as a person reads it. Items are only ever
// added at the end, moved there or changed in place, so a reader can ask for what is new.
type Item struct {
	ID       string    `json:"id"`
	TaskID   string    `json:"task_id"`
	RunID    string    `json:"run_id"`
	Position int64     `json:"position" doc:"Orders the items."`
	Sequence int64     `json:"sequence" doc:"The last entry that changed the item."`
	At       time.Time `json:"occurred_at"`
	Kind     string    `json:"kind" enum:"prompt,reply,call,approval,notice,relayed_call,end"`
	Text     string    `json:"text,omitempty" doc:"The prompt, the reply's Markdown, or the notice."`

	MessageID   string       `json:"message_id,omitempty" doc:"Of a prompt in a chat."`
	Attachments []Attachment `json:"attachments,omitempty"`
	Steered     bool         `json:"steered,omitempty" doc:"The prompt was sent while the agent worked."`

	Reply    *ReplyItem    `json:"reply,omitempty"`
	Call     *CallItem     `json:"call,omitempty"`
	Approval *ApprovalItem `json:"approval,omitempty"`
	Relay    *RelayItem    `json:"relayed_call,omitempty"`
	End      *EndItem      `json:"end,omitempty"`
	Handover *HandoverItem `json:"handover,omitempty" doc:"On the notice that another agent or model takes over."`
	Plan     []PlanStep    `json:"plan,omitempty" doc:"On the notice that holds the agent's plan."`
	Files    *StepFiles    `json:"changed_files,omitempty" doc:"What a call really changed, or the files that a notice is about."`
}

// CallItem is one tool call that the run took up.
type CallItem struct {
	ID         string          `json:"tool_call_id"`
	Tool       string          `json:"tool_name"`
	Status     string          `json:"status" enum:"waiting,running,completed,failed,cancelled,timed_out,blocked,not_run,outcome_unknown"`
	Verb       string          `json:"verb" doc:"In the tense of the status: Run, Running, Ran."`
	Subject    string          `json:"subject"`
	Summary    string          `json:"summary,omitempty"`
	Policy     string          `json:"policy,omitempty" doc:"What blocked the call."`
	Arguments  json.RawMessage `json:"arguments,omitempty" doc:"Absent if very long; the step has them whole."`
	Result     string          `json:"result,omitempty" doc:"The start of what the model was told."`
	DurationMS int64           `json:"duration_ms"`
	Command    string          `json:"command,omitempty"`
	ExitCode   *int            `json:"exit_code,omitempty"`
	Stdout     *Stream         `json:"stdout,omitempty"`
	Stderr     *Stream         `json:"stderr,omitempty"`
	Changes    []FileChange    `json:"changes,omitempty"`
	Refusals   []Refusal       `json:"sandbox_refusals,omitempty"`
	Proposed   bool            `json:"proposed,omitempty" doc:"The changes were recorded and not made."`
	Product    *ProductItem    `json:"product,omitempty"`
	Subagents  []Subagent      `json:"subagents,omitempty"`
	Check      *Check          `json:"check,omitempty" doc:"Set once the task's check command has its verdict. Its output is in stdout and stderr."`
}

// ProductItem names the artifact that a call left, which a reader loads on demand.
type ProductItem struct {
	Kind       string `json:"kind"`
	ArtifactID string `json:"artifact_id"`
}

// Stream is the end of a command's output.
type Stream struct {
	Tail       string `json:"tail"`
	Bytes      int64  `json:"bytes" doc:"All that the command wrote; more than the tail if that is cut."`
	ArtifactID string `json:"artifact_id"`
}

// ApprovalItem is an approval with the calls that it is about.
type ApprovalItem struct {
	Approval
	Calls    []CallTitle `json:"calls"`
	Question *Query      `json:"question,omitempty"`
}

// CallTitle is a caption as a request.
type CallTitle struct {
	Verb    string `json:"verb"`
	Subject string `json:"subject"`
}

// EndItem is how a run ended. The item's text says why.
type EndItem struct {
	Status  Status     `json:"status" enum:"completed,failed,cancelled"`
	Code    fault.Kind `json:"error_code,omitempty"`
	Remedy  string     `json:"operator_action,omitempty"`
	Rewound bool       `json:"rewound,omitempty" doc:"Nothing was stopped: a rewind made this run, which waits to be continued."`
	Planned bool       `json:"planned,omitempty" doc:"The answer is a plan, which can be accepted."`
}

// Bounds on what an item carries; steps and artifacts hold the rest.
const (
	itemTextBytes   = 4 << 10
	itemOutputBytes = 16 << 10
)

// Timeline lists the items that changed after a sequence, inherited ones included.
func (v *View) Timeline(after int64) []Item {
	items := []Item{}
	for _, n := range v.nodes {
		if n.Sequence > after && n.Kind != "" {
			items = append(items, n.item())
		}
	}
	return items
}

// item copies the node, which later entries go on changing.
func (n *node) item() Item {
	item := n.Item
	if n.Reply != nil {
		item.Reply = new(*n.Reply)
	}
	if n.Approval != nil {
		item.Approval = new(*n.Approval)
	}
	if n.work != nil {
		item.Call = n.work.item()
	}
	return item
}

func (w *work) item() *CallItem {
	c := &CallItem{
		ID:        w.call.ID,
		Tool:      w.call.Name,
		Status:    w.status,
		Verb:      w.verb(),
		Subject:   w.call.Subject,
		Subagents: w.call.Subagents,
		Check:     w.check,
	}
	if len(w.call.Arguments) <= itemTextBytes {
		c.Arguments = w.call.Arguments
	}
	if w.blocked != nil {
		c.Summary, c.Policy = w.blocked.Reason, w.blocked.Policy
	}
	if end := w.call.End; end != nil {
		c.Summary, c.DurationMS, c.Result = end.Summary, end.DurationMS, Clip(end.Result.Text, itemTextBytes)
		c.Refusals = end.Refusals
		if p := end.Result.Product; p != nil {
			c.Product, c.Result = &ProductItem{p.Kind, StreamArtifactID(w.call.ID, p.Kind)}, ""
		}
	}
	if w.command != nil {
		c.Command, c.Stdout, c.Stderr = w.command.Command, w.stdout.tail(
			w.call.ID,
			"stdout",
		), w.stderr.tail(
			w.call.ID,
			"stderr",
		)
	}
	if w.exit != nil {
		c.ExitCode = &w.exit.ExitCode
	}
	c.Changes = w.reported
	for _, patch := range w.patches {
		c.Changes, c.Proposed = append(c.Changes, patch.Change), patch.Status == PatchProposed
	}
	return c
}

// verb uses the past tense only for what did happen: a command that exits 1
// ran, while an edit that failed edited nothing.
func (w *work) verb() string {
	switch {
	case w.status == "running":
		return tenses[w.call.Verb][1]
	case w.status == string(Succeeded) || w.exit != nil:
		return tenses[w.call.Verb][2]
	}
	return w.call.Imperative()
}

func (o *output) tail(callID, stream string) *Stream {
	if o.bytes == 0 {
		return nil
	}
	text := o.text.String()
	text = strings.ToValidUTF8(text[max(len(text)-itemOutputBytes, 0):], "")
	return &Stream{Tail: text, Bytes: o.bytes, ArtifactID: StreamArtifactID(callID, stream)}
}

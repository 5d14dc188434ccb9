package run

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"hecate/backend/model/llm"
)

// View is the fold that readers use. It keeps what the loop has no need of,
// such as output and diffs, and gives the timeline, steps and artifacts.
type View struct {
	State
	Sequence int64 // of the last entry
	Forked   int64 // the last sequence at which items left the timeline, or their place in it

	taskID    string
	nodes     []*node
	works     map[string]*node // by call id
	approvals map[string]*node
	overtaken bool // a message was delivered between two attempts at thinking
	thinking  *node
	handover  *node // the latest
	tools     []string
	own       ownFacts
}

// ownFacts are entries of the current run that become artifacts.
type ownFacts struct {
	started, workflow, final, git *Entry
}

// node is an item, with what steps and artifacts need besides. A node without
// a kind is a step that the timeline leaves out.
type node struct {
	Item
	ended    time.Time
	work     *work
	asked    *ApprovalRequested
	resumed  *ToolsResumed
	source   ModelCallRef // of the bundle that an approval or a resumption is about
	saw      seen
	withheld bool // a hook kept this prompt from the model
}

// seen is what a model call was sent.
type seen struct {
	messages []llm.Message
	tokens   int64
	tools    []string
}

// work is a call with everything that it produced.
type work struct {
	call           *Call
	kind           string
	status         string
	blocked        *ToolBlocked
	command        *ShellCommand
	exit           *ShellExited
	stdout, stderr output
	patches        []*FilePatched
	check          *Check
	reported       []FileChange // by an external agent
}

type output struct {
	text  strings.Builder
	bytes int64
}

// NewView starts the fold of one of this task's runs.
func NewView(taskID string) *View {
	return &View{taskID: taskID, works: map[string]*node{}, approvals: map[string]*node{}}
}

// Apply folds in one entry.
func (v *View) Apply(entry Entry) {
	v.Sequence = entry.Sequence
	v.applySteering(entry)
	v.State.Apply(entry)
	v.applyRun(entry)
	v.applyModel(entry)
	v.applyApproval(entry)
	v.applyWork(entry)
	v.applyFiles(entry)
	v.applyExternal(entry)
	v.applyRelay(entry)
	v.applyHandover(entry)
}

func (v *View) add(entry Entry, kind, text string) *node {
	n := &node{
		Item: Item{
			ID:       fmt.Sprint("item_", entry.Sequence),
			TaskID:   v.taskID,
			RunID:    entry.RunID,
			Position: entry.Sequence,
			Sequence: entry.Sequence,
			At:       entry.At,
			Kind:     kind,
			Text:     text,
		},
	}
	v.nodes = append(v.nodes, n)
	return n
}

func (v *View) applyRun(entry Entry) {
	switch f := entry.Fact.(type) {
	case *Created:
		v.own, v.thinking, v.overtaken, v.tools = ownFacts{}, nil, false, nil
		v.taskID = cmp.Or(f.TaskID, v.taskID)
		if f.Forked {
			v.Forked = entry.Sequence
		}
	case *Started:
		if v.own.started == nil {
			v.own.started = &entry
		}
	case *WorkflowStarted:
		v.own.workflow = &entry
	case *GitSummary:
		v.own.git = &entry
	case *Prompted:
		switch {
		case f.Brief: // its handover's item holds it
		case f.Runtime:
			v.add(entry, "notice", "Hecate told the model: "+f.Text)
		default:
			n := v.add(entry, "prompt", f.Text)
			n.MessageID, n.Attachments = f.MessageID, f.Attachments
		}
	case *WorkspaceReady:
		if len(f.Notes) > 0 {
			v.add(entry, "notice", strings.Join(f.Notes, " "))
		}
	case *ContextAssembled:
		for _, layer := range f.Layers {
			if layer.Truncated {
				v.add(entry, "notice", layer.Source+" did not fit whole, so the model sees only its start.")
			}
		}
	case *ModeChanged:
		v.add(entry, "notice", "You switched from "+string(f.From)+" to "+string(f.To)+" mode.")
	case *Noticed:
		v.add(entry, "notice", f.Text)
	case *ContextAdded:
		if f.Kind == CommandContext {
			v.add(entry, "notice", "The model was given the text of "+f.Source+".")
		}
	case *Pruned:
		v.add(
			entry,
			"notice",
			"Old tool output was dropped from the model's context, to make room. It can read it again.",
		)
	case *Corrected:
		v.add(entry, "notice", f.notice())
	case *PatchStatusChanged:
		v.applyPatchStatus(entry, f)
	case *Disconnected:
		v.add(entry, "notice", "Hecate was interrupted here, and went on from its last saved step.")
	case *Finished:
		v.end(entry, EndItem{Status: Completed, Planned: f.Planned}, "")
	case *Failed:
		v.end(entry, EndItem{Status: StatusFailed, Code: f.Code, Remedy: f.Remedy}, f.Message)
	case *Cancelled:
		v.end(entry, EndItem{Status: StatusCancelled, Rewound: f.By == ByRewind}, f.Reason)
	}
}

// end also closes whatever was in progress, so that nothing in an ended run shows as running.
func (v *View) end(entry Entry, end EndItem, why string) {
	if n := v.thinking; n != nil && n.Reply.Status == "running" {
		n.Reply.Status = string(end.Status)
		n.Reply.clearProgress()
		n.Sequence, n.ended = entry.Sequence, entry.At
	}
	for _, call := range v.OpenCalls() {
		if n := v.works[call.ID]; n != nil {
			n.work.status, n.Sequence, n.ended = "not_run", entry.Sequence, entry.At
			if call.Started {
				n.work.status = OutcomeUnknown
			}
		}
	}
	if call := v.InterruptedAside(); call != nil {
		n := v.works[call.ID]
		n.work.status, n.Sequence, n.ended = OutcomeUnknown, entry.Sequence, entry.At
	}
	v.add(entry, "end", why).End = &end
}

func (v *View) applyApproval(entry Entry) {
	switch f := entry.Fact.(type) {
	case *ApprovalRequested:
		n := v.add(entry, "approval", "")
		n.asked, n.source, v.approvals[f.ID] = f, v.bundlePlace(), n
		n.Approval = &ApprovalItem{
			f.Approval(Run{Origin: Origin{ID: entry.RunID, TaskID: v.taskID}}, entry.At),
			[]CallTitle{},
			f.Review.Question,
		}
		// The stored review leaves the arguments to the calls that its digest names.
		if open := v.OpenCalls(); Digest(open) == f.Digest && len(open) == len(f.Review.Calls) {
			for i, call := range open {
				f.Review.Calls[i].Arguments = call.Arguments
				n.Approval.Calls = append(n.Approval.Calls, CallTitle{call.Imperative(), call.Subject})
			}
		}
	case *ApprovalResolved:
		n := v.approvals[f.ID]
		n.Approval.ApplyAnswer(f, entry.At)
		n.Sequence, n.ended = entry.Sequence, entry.At
	case *ToolsResumed:
		n := v.add(entry, "", "")
		n.resumed, n.source, n.ended = f, v.bundlePlace(), entry.At
	}
}

func (v *View) bundlePlace() ModelCallRef {
	if len(v.Bundle) == 0 {
		return ModelCallRef{}
	}
	return v.Bundle[0].From
}

// Review gives exactly what an approval asks about, and the digest that binds it.
func (v *View) Review(approvalID string) (review Review, digest string, found bool) {
	n := v.approvals[approvalID]
	if n == nil || len(n.Approval.Calls) != len(n.asked.Review.Calls) {
		return Review{}, "", false
	}
	return n.asked.Review, n.asked.Digest, true
}

func (v *View) applyWork(entry Entry) {
	open := func(ref CallRef) {
		n := v.add(entry, "call", "")
		n.work, v.works[ref.CallID] = &work{call: v.Call(ref.CallID), kind: ref.Kind, status: "waiting"}, n
	}
	touch := func(id string) *node {
		if v.works[id] == nil {
			open(CallRef{CallID: id})
		}
		v.works[id].Sequence = entry.Sequence
		return v.works[id]
	}
	switch f := entry.Fact.(type) {
	case *ToolInvoked:
		open(f.CallRef)
	case *ToolBlocked:
		open(f.CallRef)
		n := touch(f.CallID)
		n.work.status, n.work.blocked, n.ended = "blocked", f, entry.At
	case *ToolStarted:
		touch(f.CallID).work.status = "running"
	case *ShellCommand:
		touch(f.CallID).work.command = f
	case *ShellOutput:
		if w := touch(f.CallID).work; f.Stream == "stderr" {
			w.stderr.add(f)
		} else {
			w.stdout.add(f)
		}
	case *ShellExited:
		touch(f.CallID).work.exit = f
	case *SubagentChanged:
		touch(f.CallID)
	case *Checked:
		w := touch(f.CallID).work
		w.check = f.Check()
		w.check.Output = ""
	case *FilePatched:
		w := touch(f.CallID).work
		w.patches = append(w.patches, f)
	case *ToolEnded:
		n := touch(f.CallID)
		n.work.status, n.ended = string(f.Outcome), entry.At
		if f.ErrorKind == OutcomeUnknown {
			n.work.status = OutcomeUnknown
		}
	}
}

func (o *output) add(chunk *ShellOutput) {
	if gap := chunk.Offset - o.bytes; gap > 0 {
		o.text.WriteString("\n[" + strconv.FormatInt(gap, 10) + " bytes were not kept]\n")
	}
	o.text.WriteString(chunk.Data)
	o.bytes = chunk.Offset + int64(len(chunk.Data))
}

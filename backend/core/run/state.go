package run

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"hecate/backend/model/llm"
)

// ModelCallRef says which model call of which run gave an answer.
type ModelCallRef struct {
	RunID string
	Index int
}

// Call is a tool call and how far it has got.
type Call struct {
	llm.ToolCall
	Caption
	From      ModelCallRef
	Invoked   bool // this run has opened its step
	Started   bool // it has a dispatch intent, so it must never run again
	HasResult bool
	Subagents []Subagent // that it has started
	End       *ToolEnded // nil unless it was taken up and came to an end
}

// SetupKind marks the facts of a folder's set-up command, which the model never sees.
const SetupKind = "setup"

func (r CallRef) aside() bool {
	return r.Kind == SetupKind || r.Kind == CheckKind || r.Kind == HookKind
}

// Answer is a model's reply that asked for no tools.
type Answer struct {
	From       ModelCallRef
	Text       string
	Truncated  bool
	AcceptedBy string // the run that took it as its result
}

// State is what the loop needs to choose its next action. It is folded from
// the entries that a run inherits, and then its own.
type State struct {
	Workspace                 string // the last one that was made ready
	WorkspaceNotes            []string
	Layers                    []Layer       // nil until they are assembled for that workspace
	Messages                  []llm.Message // all but the system prompt; they only grow
	Bundle                    []*Call       // the calls of the last reply
	Answer                    *Answer       // set while the conversation ends in an answer
	Seen                      map[string]string
	FirstPrompt, LatestPrompt string        // the user's first message, and their latest
	LastRequest               *ModelStarted // the latest request to the model
	OwnRequest                *ModelStarted // the same, apart from those for the cheaper model
	Reserved                  int64         // for that request, until its cost is known
	// TokenRatio is how many tokens the server last counted for each one that was estimated.
	TokenRatio      float64
	CompactionAsked bool
	CheckpointState CheckpointState
	Attached        Attached
	Steers          []Steer // messages that wait for the agent's next step
	CheckState      CheckState
	Corrections     Corrections
	Guidance        Guidance
	Hooks           HookState
	NewPrompt       NewPrompt
	Today           string // the date and the branch, if the model has been told since the start
	AsideKind       string // of the latest call that is in no bundle

	// The rest belongs to the current run, and is not inherited.
	RunID            string
	Notices          []string
	ModelCalls       int // completed ones
	Cost             int64
	Ready            bool               // the workspace is there
	WorkflowRecorded bool               // the workflow's contract is recorded
	GitSummarized    bool               // Git's changes are recorded
	Approved         *ApprovalRequested // the approval that lets Bundle run

	// Repeats counts the replies in a row that made the same calls, all of which failed.
	Repeats int

	replanned bool          // the mode has changed the system prompt
	failing   string        // those calls
	compacted []llm.Message // nil until a compaction
	aside     *Call         // the folder's set-up command, the task's check or a hook, which are in no bundle
	asked     *ApprovalRequested
	reply     llm.Message // being put together, until ModelCompleted
	calls     []*Call
	ids       map[string]bool
}

// What the model is told about a call that has no result of its own.
const (
	NotRunText = "Not run: the work was interrupted before this call started. " +
		"Do not repeat it unless the latest message asks for it."
	UnknownText = "Hecate was interrupted while this call was running, so its result is lost. " +
		"Its effects may already have happened, in whole or in part. Check the current state before you repeat it."
)

// Apply folds in one entry.
func (s *State) Apply(entry Entry) {
	s.CheckpointState.apply(entry)
	s.Attached.apply(entry)
	switch f := entry.Fact.(type) {
	case *Created:
		s.RunID, s.ModelCalls, s.Cost, s.Approved = entry.RunID, 0, 0, nil
		s.Ready, s.WorkflowRecorded, s.GitSummarized, s.Repeats, s.Notices = false, false, false, 0, nil
		s.CheckState, s.aside = CheckState{Last: s.CheckState.Last}, nil
		for _, call := range s.Bundle {
			call.Invoked = call.Started
		}
	case *ModeChanged:
		s.replanned = s.replanned || f.TogglesPlanMode()
	case *Started:
		if s.replanned { // the attempt that was under way has stopped, and cannot assemble them any more
			s.Layers, s.replanned = nil, false
		}
		// A crash in the middle of a bundle leaves the rest in circumstances that nobody approved.
		if s.Approved != nil && (s.Approved.Digest != Digest(s.OpenCalls()) || s.InterruptedCall() != nil) {
			s.Approved = nil
		}
	case *WorkspaceReady:
		s.Ready = true
		if f.Path != s.Workspace {
			s.Workspace, s.WorkspaceNotes, s.Layers = f.Path, f.Notes, nil
		}
	case *Noticed:
		s.Notices = append(s.Notices, f.Text)
	case *WorkflowStarted:
		s.WorkflowRecorded = true
	case *GitSummary:
		s.GitSummarized = true
	case *ContextAssembled:
		if start, kept := s.Layer(OrientationLayer); !kept || !slices.Contains(f.Layers, start) {
			s.Today = ""
		}
		s.Layers = f.Layers
	case *ContextAdded:
		s.addContext(f)
	case *Prompted:
		s.prompt(f)
	case *HandedOver:
		s.handOver(f)
	case *Steered:
		s.Steers = append(s.Steers, Steer(*f))
	case *Delivered:
		s.prompt(&Prompted{Text: s.steer(f.MessageID).Text})
		s.dropSteer(f.MessageID)
	case *Retracted:
		s.dropSteer(f.MessageID)
	case *FilesChanged:
		if f.Rewind != nil && f.Rewind.LeftRunID != "" { // they were said later than the point gone back to
			s.Steers = nil
		}
	case *FinalAnswer:
		s.Answer.AcceptedBy = entry.RunID
	case *Checked:
		s.checked(f)
	case *PlanAccepted:
		s.Layers = nil
	case *SubagentChanged:
		call := s.Call(f.CallID)
		call.Subagents = withSubagent(call.Subagents, f.Subagent)
	case *ApprovalRequested:
		s.asked = f
	case *ApprovalResolved:
		s.resolve(f)
	default:
		s.applyReply(entry)
		s.applyCall(entry)
	}
	s.applyCorrection(entry)
	s.applyHooks(entry)
	s.applyGuidance(entry)
}

func (s *State) prompt(f *Prompted) {
	s.closeOpenCalls(NotRunText)
	s.say(f.Message())
	s.CheckState.Last, s.CheckState.Fresh = nil, false
	s.Bundle, s.Answer, s.Repeats = nil, nil, 0
	if f.Brief { // so that a compaction keeps it
		s.FirstPrompt = f.Text
	}
	if !f.Runtime {
		s.FirstPrompt, s.LatestPrompt = cmp.Or(s.FirstPrompt, f.Text), f.Text
		s.NewPrompt = NewPrompt{Place: len(s.Messages), Text: f.Text}
	}
}

func (s *State) steer(messageID string) Steer {
	if i := slices.IndexFunc(s.Steers, func(m Steer) bool { return m.MessageID == messageID }); i >= 0 {
		return s.Steers[i]
	}
	return Steer{}
}

func (s *State) dropSteer(messageID string) {
	s.Steers = slices.DeleteFunc(s.Steers, func(m Steer) bool { return m.MessageID == messageID })
}

func (s *State) applyReply(entry Entry) {
	if f, ok := entry.Fact.(Charged); ok {
		s.Cost, s.Reserved = max(s.Cost, f.Charged().RunCost), 0 // a metered run's replies carry no cost
	}
	switch f := entry.Fact.(type) {
	case *RelayEnded:
		s.Cost += f.Cost
	case *CompactionAsked:
		s.CompactionAsked = true
	case *Pruned:
		s.compacted = f.Prune(s.ModelMessages())
	case *Compacting:
		s.NewPrompt = NewPrompt{}
		s.LastRequest, s.Reserved = (*ModelStarted)(f), f.Reserved
		if f.Reason != ReasonCheaper {
			s.OwnRequest = s.LastRequest
		}
	case *Compacted:
		s.compacted, s.CompactionAsked = f.Compact(s.ModelMessages()), false
	case *ModelStarted:
		s.LastRequest, s.Reserved, s.reply, s.calls = f, f.Reserved, llm.Message{Role: llm.Assistant}, nil
		s.OwnRequest, s.NewPrompt = f, NewPrompt{}
	case *TextComplete:
		s.reply.Content += f.Text
	case *ToolProposed:
		call := llm.ToolCall{ID: f.CallID, Name: f.Tool, Arguments: f.Input, Malformed: f.Malformed, Extra: f.Extra}
		s.reply.ToolCalls = append(s.reply.ToolCalls, call)
		s.calls = append(s.calls, &Call{ToolCall: call, Caption: f.Caption, From: ModelCallRef{entry.RunID, f.Index}})
	case *ModelCompleted:
		s.reply.Reasoning, s.reply.Thinking = f.Reasoning.Text, f.Reasoning.Sealed
		s.say(s.reply)
		s.ModelCalls, s.Bundle, s.Answer, s.Approved = f.Index, s.calls, nil, nil
		if s.LastRequest != nil && s.LastRequest.TokenEstimate > 0 {
			s.TokenRatio = float64(f.PromptTokens) / float64(s.LastRequest.TokenEstimate)
		}
		if len(s.calls) == 0 {
			s.Answer = &Answer{From: ModelCallRef{entry.RunID, f.Index}, Text: s.reply.Content, Truncated: f.Truncated}
		}
		if s.ids == nil {
			s.ids = map[string]bool{}
		}
		for _, call := range s.calls {
			s.ids[call.ID] = true
		}
	}
}

func (s *State) applyCall(entry Entry) {
	switch f := entry.Fact.(type) {
	case *ToolInvoked:
		if f.aside() {
			s.AsideKind = f.Kind
			s.aside = &Call{ToolCall: llm.ToolCall{ID: f.CallID, Name: f.Tool}, Caption: f.Caption}
		} else if f.Input != nil {
			s.Bundle = []*Call{
				{ToolCall: llm.ToolCall{ID: f.CallID, Name: f.Tool, Arguments: f.Input}, Caption: f.Caption},
			}
		}
		s.Call(f.CallID).Invoked = true
	case *ToolStarted:
		s.Call(f.CallID).Started = true
	case *ToolEnded:
		call := s.Call(f.CallID)
		call.End = f
		if f.aside() {
			return
		}
		s.giveResult(call, f.Result.Text, f.Outcome != Succeeded, f.Result.Images...)
		if s.Seen == nil {
			s.Seen = map[string]string{}
		}
		maps.Copy(s.Seen, f.Result.Seen)
		s.countRepeats()
	case *ToolBlocked:
		s.giveResult(s.Call(f.CallID), "Not run: "+f.Reason, true)
		s.countRepeats()
	}
}

func (s *State) countRepeats() {
	if slices.ContainsFunc(s.Bundle, func(c *Call) bool { return c.End != nil && c.End.Outcome == Succeeded }) {
		s.Repeats = 0
		return
	}
	if len(s.OpenCalls()) > 0 {
		return
	}
	var calls strings.Builder
	for _, call := range s.Bundle {
		calls.WriteString(call.Name)
		calls.Write(call.Arguments)
	}
	if calls.String() != s.failing {
		s.failing, s.Repeats = calls.String(), 0
	}
	s.Repeats++
}

func (s *State) resolve(f *ApprovalResolved) {
	switch {
	case f.Decision == Approved && f.Kind == AnswerQuestion:
		s.answer(f.Comment)
	case f.Kind == ApproveHooks && f.Decision == Revised:
		s.Hooks.Declined = s.asked.Access[0].Target
	case f.Kind == ApproveNoSandbox || f.Kind == ApproveHooks:
		// It is about no call, and leaves an approved bundle approved.
	case f.Decision == Approved:
		s.Approved = s.asked
	case f.Decision == Revised:
		s.Repeats = 0
		s.closeOpenCalls("Not run. The user reviewed this step and asks for a change instead:\n\n" + f.Comment)
	}
}

func (s *State) closeOpenCalls(text string) {
	for _, call := range s.OpenCalls() {
		if call.Started {
			s.giveResult(call, UnknownText, true)
		} else {
			s.giveResult(call, text, true)
		}
	}
}

func (s *State) giveResult(call *Call, text string, failed bool, images ...llm.Image) {
	call.HasResult = true
	s.say(llm.Message{Role: llm.ToolRole, ToolCallID: call.ID, Content: text, ToolError: failed, Images: images})
}

// Call finds a call of the current bundle. For an id that is not there, which
// only a damaged journal could name, it gives a call that belongs to nothing.
func (s *State) Call(id string) *Call {
	if s.aside != nil && s.aside.ID == id {
		return s.aside
	}
	if i := slices.IndexFunc(s.Bundle, func(c *Call) bool { return c.ID == id }); i >= 0 {
		return s.Bundle[i]
	}
	return &Call{ToolCall: llm.ToolCall{ID: id}}
}

// OpenCalls lists the calls that have no result yet, in order.
func (s *State) OpenCalls() (open []*Call) {
	for _, call := range s.Bundle {
		if !call.HasResult {
			open = append(open, call)
		}
	}
	return open
}

// InterruptedCall is the call that was started and has no result, if there is one.
func (s *State) InterruptedCall() *Call {
	if i := slices.IndexFunc(s.Bundle, func(c *Call) bool { return c.Started && !c.HasResult }); i >= 0 {
		return s.Bundle[i]
	}
	return nil
}

// HasCallID reports whether the conversation already has a call with this id.
func (s *State) HasCallID(callID string) bool { return s.ids[callID] }

// SystemMessages is the system prompt as two messages: the facts about the workspace,
// then the instructions, if there are any.
func (s *State) SystemMessages() (messages []llm.Message) {
	var facts, instructions []string
	for _, layer := range s.Layers {
		if layer.Kind == "environment" || layer.Kind == OrientationLayer {
			facts = append(facts, layer.Text)
		} else {
			instructions = append(instructions, layer.Text)
		}
	}
	for _, parts := range [][]string{facts, instructions} {
		if len(parts) > 0 {
			messages = append(messages, llm.Message{Role: llm.System, Content: strings.Join(parts, "\n\n")})
		}
	}
	return messages
}

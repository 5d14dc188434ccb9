package acp

import (
	"cmp"
	"math"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"hecate/backend/core/run"
	"hecate/backend/model/llm"
)

const (
	draftDelay = 40 * time.Millisecond
	// maxReplyBytes is where a reply is sealed and another begun, so that a draft stays cheap to save.
	maxReplyBytes = 1 << 20
	summaryBytes  = 200
	maxPlanSteps  = 100
	// maxTurnBytes bounds a turn's words and its calls' input, all of which stay in memory while it is shown.
	maxTurnBytes = 32 << 20
)

// reply is the agent's words between two calls. The journal has it as a model call.
type reply struct {
	first, index  int
	provider      string
	failed        bool // the agent has said that its model call ended in an error
	open          bool
	model         string
	text, thought strings.Builder
	message       sdk.MessageId
	draft         *time.Timer // set while there is something unsaved

	usage   llm.Usage
	window  int64
	kept    int    // bytes that count towards maxTurnBytes
	earlier int64  // spent by the run's earlier turns
	spent   int64  // by the session before this turn
	total   *int64 // and with it, if the agent says
}

func (t *turn) update(u sdk.SessionUpdate) {
	t.turnMu.Lock()
	defer t.turnMu.Unlock()
	if !t.ended {
		t.applyTurnUpdate(u)
	}
}

func (t *turn) applyTurnUpdate(u sdk.SessionUpdate) {
	t.spoke = t.spoke || u.UserMessageChunk == nil
	switch {
	case u.AgentMessageChunk != nil:
		t.say(&t.reply.text, u.AgentMessageChunk.Content, deref(u.AgentMessageChunk.MessageId))
		var usage sdk.Usage // where Qwen Code reports each model call
		if u.AgentMessageChunk.Meta.Get("usage", &usage) == nil {
			t.reply.usage.PromptTokens += max(usage.InputTokens, 0)
			t.reply.usage.CompletionTokens += max(usage.OutputTokens, 0)
		}
	case u.AgentThoughtChunk != nil:
		t.say(&t.reply.thought, u.AgentThoughtChunk.Content, t.reply.message)
	case u.ToolCall != nil:
		t.announced(u.ToolCall)
	case u.ToolCallUpdate != nil:
		c := u.ToolCallUpdate
		t.report(
			sdk.ToolCallUpdate{ToolCallId: c.ToolCallId, Title: c.Title, Name: c.Name, Kind: c.Kind, Status: c.Status,
				Content: c.Content, Locations: c.Locations, RawInput: c.RawInput, RawOutput: c.RawOutput, Meta: c.Meta},
		)
	case u.SessionInfoUpdate != nil:
		var codex struct{ ThreadStatus struct{ Type string } }
		if deref(u.SessionInfoUpdate.Meta.Ptr()).Get("codex", &codex) == nil &&
			codex.ThreadStatus.Type == "systemError" {
			t.reply.failed = true
		}
	case u.Plan != nil:
		t.plan(u.Plan.Entries)
	case u.UsageUpdate != nil:
		t.reply.window = max(u.UsageUpdate.Size, 0)
		t.note(&run.ContextReported{Used: max(u.UsageUpdate.Used, 0), Size: t.reply.window})
		const implausible = 1e9
		if cost := u.UsageUpdate.Cost; cost != nil && strings.EqualFold(cost.Currency, "USD") && cost.Amount >= 0 &&
			cost.Amount < implausible {
			t.reply.total = new(int64(math.Round(cost.Amount * 1e6)))
		}
	case u.Notice != nil:
		t.note(
			&run.Noticed{
				Text: run.Clip(
					strings.TrimSpace(t.link.agent.Name+": "+u.Notice.Title+" "+deref(u.Notice.Description)),
					errorBytes,
				),
			},
		)
	}
}

func (t *turn) plan(entries []sdk.PlanEntry) {
	planned := &run.Planned{Steps: []run.PlanStep{}}
	for _, entry := range entries[:min(len(entries), maxPlanSteps)] {
		step := run.PlanStep{Text: run.Clip(entry.Content, errorBytes), Status: "pending"}
		if entry.Status == sdk.PlanEntryStatusInProgress || entry.Status == sdk.PlanEntryStatusCompleted {
			step.Status = string(entry.Status)
		}
		planned.Steps = append(planned.Steps, step)
	}
	t.note(planned)
}

func textOf(block sdk.ContentBlock) string {
	switch {
	case block.Text != nil:
		return block.Text.Text
	case block.ResourceLink != nil:
		return block.ResourceLink.Uri
	case block.Resource != nil && block.Resource.Resource.TextResourceContents != nil:
		return block.Resource.Resource.TextResourceContents.Text
	}
	return "[The agent sent media, which is not shown.]"
}

func (t *turn) say(to *strings.Builder, block sdk.ContentBlock, message sdk.MessageId) {
	text, r := textOf(block), &t.reply
	if text == "" || !t.reserveBytes(len(text)) {
		return
	}
	if r.text.Len()+r.thought.Len() > maxReplyBytes {
		t.endReply(nil)
	}
	t.think()
	if message != r.message && to.Len() > 0 {
		to.WriteString("\n\n")
	}
	to.WriteString(text)
	r.message = message
	if r.draft == nil {
		r.draft = time.AfterFunc(draftDelay+time.Duration(r.text.Len()+r.thought.Len())*time.Microsecond, t.saveDraft)
	}
}

// reserveBytes reports whether the turn has room for so many bytes more, and ends it if not.
func (t *turn) reserveBytes(bytes int) bool {
	t.reply.kept += bytes
	if t.reply.kept > maxTurnBytes {
		t.abortOn(
			failure(
				AgentFailed,
				"%s wrote more than %d MiB in one turn, so it was stopped.",
				t.link.agent.Name,
				maxTurnBytes>>20,
			).
				Try("It may be stuck in a loop. Check its work so far, then resume."),
		)
	}
	return t.reply.kept <= maxTurnBytes
}

func (t *turn) saveDraft() {
	t.turnMu.Lock()
	defer t.turnMu.Unlock()
	if r := &t.reply; r.draft != nil {
		r.draft = nil
		// The reply itself does not depend on its draft.
		_ = t.store.SaveDraft(
			run.Draft{
				RunID:     t.Run.ID,
				Index:     r.index,
				Text:      t.link.maskDraft(t.stagingDir.redact(r.text.String())),
				Reasoning: t.link.maskDraft(t.stagingDir.redact(r.thought.String())),
			},
		)
	}
}

// think opens a reply, if none is open.
func (t *turn) think() {
	if r := &t.reply; !r.open {
		r.open, r.index = true, r.index+1
		t.announce()
	}
}

func (t *turn) announce() {
	r := &t.reply
	t.note(&run.ModelStarted{Index: r.index, Provider: r.provider, Model: r.model, Window: r.window})
}

// endReply ends the open reply. Only a turn's last has its usage, since that is when agents report it.
func (t *turn) endReply(last *run.ModelCompleted) (text string) {
	r := &t.reply
	if !r.open {
		return ""
	}
	if r.draft != nil {
		r.draft.Stop()
	}
	sealed := cmp.Or(last, &run.ModelCompleted{CostUnknown: true, RunCost: r.earlier})
	if t.meter != nil { // each call has been counted as it passed
		sealed = &run.ModelCompleted{Truncated: sealed.Truncated}
	}
	sealed.Index, sealed.StepID = r.index, run.ModelStepID(r.index)
	sealed.Reasoning.Text = t.link.mask(t.stagingDir.redact(r.thought.String()))
	facts := []run.Fact{sealed}
	text = t.link.mask(t.stagingDir.redact(r.text.String()))
	if strings.TrimSpace(text) != "" {
		facts = []run.Fact{&run.TextComplete{Index: r.index, Text: text}, sealed}
	}
	r.open, r.draft = false, nil
	r.text.Reset()
	r.thought.Reset()
	t.note(facts...)
	return strings.TrimSpace(text)
}

// answer seals the turn's last reply, with what the agent says that the turn took.
func (t *turn) answer(response sdk.PromptResponse, cut bool) {
	r := &t.reply
	last := &run.ModelCompleted{
		Usage:       r.usage,
		CostUnknown: r.total == nil,
		Truncated:   response.StopReason == sdk.StopReasonMaxTokens,
	}
	if u := response.Usage; u != nil {
		last.Usage = llm.Usage{
			CompletionTokens: max(u.OutputTokens, 0),
			CachedTokens:     max(deref(u.CachedReadTokens), 0),
			CacheWriteTokens: max(deref(u.CachedWriteTokens), 0),
		}
		// Agents differ on whether the input counts what was cached.
		last.PromptTokens = max(u.InputTokens, u.TotalTokens-u.OutputTokens-deref(u.ThoughtTokens), 0)
	}
	last.Cost = deref(r.total)
	if last.Cost >= r.spent { // or else a new process counts from nothing
		last.Cost -= r.spent
	}
	last.RunCost, last.TaskCost = r.earlier+last.Cost, t.Run.PriorCost+r.earlier+last.Cost
	if cut && !r.open && last.Cost == 0 && last.Usage == (llm.Usage{}) {
		return
	}
	t.think()
	switch text := t.endReply(last); {
	case cut:
	case text != "":
		t.final = &run.FinalAnswer{Index: r.index, Summary: run.Clip(text, summaryBytes)}
	case r.index == r.first:
		t.note(&run.Noticed{Text: t.link.agent.Name + " ended its turn without a word."})
	}
}

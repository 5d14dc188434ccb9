package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// ChatMessage is one side of an exchange in a chat. Each of the user's is followed
// by one of the assistant's, which gathers all that happened until the next.
type ChatMessage struct {
	ID          string         `json:"id"`
	TurnID      string         `json:"turn_id"`
	TurnKind    string         `json:"turn_kind" enum:"direct_model,hecate_task,external_agent"`
	SegmentID   string         `json:"segment_id"`
	Role        string         `json:"role" enum:"user,assistant"`
	Content     string         `json:"content"`
	Attachments []Attachment   `json:"attachments,omitempty"`
	Status      Status         `json:"status" enum:"queued,running,awaiting_approval,completed,failed,cancelled"`
	Error       string         `json:"error,omitempty"`
	TaskID      string         `json:"task_id"`
	RunID       string         `json:"run_id"`
	Provider    string         `json:"provider,omitempty"`
	Model       string         `json:"model,omitempty"`
	DiffStat    string         `json:"diff_stat,omitempty"`
	Diff        string         `json:"diff,omitempty" doc:"Unified and whole, for the last 10 ended answers that changed files, within 256 KiB in all. The files route has the rest."`
	DurationMS  int64          `json:"duration_ms,omitempty"`
	Activities  []ChatActivity `json:"activities,omitempty"`
	Usage       *ContextUse    `json:"usage,omitempty"`
	Timing      *ChatTiming    `json:"timing,omitempty"`
	CreatedAt   time.Time      `json:"created_at"`

	// The message's entries are those from First up to, and without, Next. Next is 0 for the last exchange.
	First, Next int64        `json:"-"`
	Call        ModelCallRef `json:"-"` // the exchange's last model call
}

// ChatActivity is one thing that happened on the way to an answer.
type ChatActivity struct {
	Type        string   `json:"type" enum:"tool_call,approval,notice"`
	Status      string   `json:"status,omitempty"`
	Title       string   `json:"title"`
	Detail      string   `json:"detail,omitempty"`
	ArtifactID  string   `json:"artifact_id,omitempty"`
	ApprovalID  string   `json:"approval_id,omitempty"`
	Summary     []string `json:"action_summary,omitempty"`
	NeedsAction bool     `json:"needs_action,omitempty"`
}

// ContextUse is how full the model's window was, in tokens.
type ContextUse struct {
	Size int64 `json:"context_size,omitempty"`
	Used int64 `json:"context_used"`
}

// ChatTiming says where an answer's time went.
type ChatTiming struct {
	ModelMS    int64 `json:"model_ms"`
	ToolMS     int64 `json:"tool_ms"`
	ApprovalMS int64 `json:"approval_wait_ms"`
}

// applySteering comes before the state's fold, which forgets a message once it is delivered.
func (v *View) applySteering(entry Entry) {
	switch f := entry.Fact.(type) {
	case *Delivered:
		n := v.add(entry, "prompt", v.steer(f.MessageID).Text)
		n.MessageID, n.Steered = f.MessageID, true
		v.overtaken = v.thinking != nil && v.thinking.Reply.Status == "running"
	case *ModelStarted, *Compacting:
		if n := v.thinking; v.overtaken { // the reply now answers that message too
			v.nodes = append(slices.DeleteFunc(v.nodes, func(other *node) bool { return other == n }), n)
			n.Position, v.Forked, v.overtaken = entry.Sequence, entry.Sequence, false
		}
	}
}

// ChatMessages folds the timeline into messages, without what only runs and tasks know.
func (v *View) ChatMessages() []ChatMessage {
	messages, changed := []ChatMessage{}, map[string]bool{}
	for _, n := range v.nodes {
		last := len(messages) - 1
		if n.Kind == "prompt" {
			if last > 0 {
				messages[last-1].Next, messages[last].Next = n.Position, n.Position
			}
			asked := ChatMessage{
				ID:          n.MessageID,
				Role:        "user",
				Content:     n.Text,
				Attachments: n.Attachments,
				Status:      Completed,
				TaskID:      n.TaskID,
				RunID:       n.RunID,
				CreatedAt:   n.At,
				First:       n.Position,
			}
			answer := asked
			answer.ID, answer.Role = n.MessageID+"_answer", "assistant"
			answer.Content, answer.Attachments, answer.Timing = "", nil, &ChatTiming{}
			messages = append(messages, asked, answer)
			clear(changed)
		} else if last > 0 {
			messages[last].gather(n, changed)
			messages[last-1].Call = messages[last].Call
		}
	}
	return messages
}

func (m *ChatMessage) gather(n *node, changed map[string]bool) {
	switch n.Kind {
	case "reply":
		r := n.Reply
		m.TaskID, m.RunID, m.Provider, m.Model, m.Call = n.TaskID, n.RunID, r.Provider, r.Model, ModelCallRef{
			n.RunID,
			r.Index,
		}
		m.Content, m.Timing.ModelMS = strings.TrimSpace(m.Content+"\n\n"+n.Text), m.Timing.ModelMS+r.DurationMS
		m.Status, m.Error = Completed, ""
		if used := r.PromptTokens + r.CompletionTokens; used > 0 {
			m.Usage = &ContextUse{Used: used}
		}
	case "call":
		c := n.work.item()
		activity := ChatActivity{
			Type:   "tool_call",
			Status: c.Status,
			Title:  c.Verb + " " + c.Subject,
			Detail: c.Summary,
		}
		if stream := cmp.Or(c.Stdout, c.Stderr); stream != nil {
			activity.ArtifactID = stream.ArtifactID
		} else if c.Product != nil {
			activity.ArtifactID = c.Product.ArtifactID
		}
		m.Activities, m.Timing.ToolMS = append(m.Activities, activity), m.Timing.ToolMS+c.DurationMS
	case "approval":
		a := n.Approval
		m.Activities = append(
			m.Activities,
			ChatActivity{Type: "approval", Status: string(a.Status), Title: "Approval", Detail: a.Reason,
				ApprovalID: a.ID, Summary: a.Summary, NeedsAction: a.Status == Pending},
		)
		if a.Status != Pending {
			m.Timing.ApprovalMS += a.ResolvedAt.Sub(a.CreatedAt).Milliseconds()
		}
	case "notice":
		m.Activities = append(m.Activities, ChatActivity{Type: "notice", Title: n.Text})
	case "end":
		if !n.End.Rewound {
			m.TaskID, m.RunID = n.TaskID, n.RunID
			m.Status, m.Error = n.End.Status, n.Text
			m.DurationMS = n.At.Sub(m.CreatedAt).Milliseconds()
		}
	}
	if n.Files != nil && (n.Files.Cause == ByCall || n.Files.Cause == ByBackground) && len(n.Files.Files) > 0 {
		for _, file := range n.Files.Files {
			changed[file.Path] = true
		}
		m.DiffStat = fmt.Sprint(FileCount(len(changed)), " changed")
	}
}

// Page lists the last items that stand before a position, or the very last if that is 0.
// If from is set, the page reaches back at least to the item which holds that sequence.
func (v *View) Page(before, from int64, limit int) (items []Item, more bool) {
	items = []Item{}
	for _, n := range slices.Backward(v.nodes) {
		if n.Kind == "" || (before > 0 && n.Position >= before) {
			continue
		}
		more = len(items) >= limit && (from == 0 || items[len(items)-1].Position <= from)
		if more {
			break
		}
		items = append(items, n.item())
	}
	slices.Reverse(items)
	return items, more
}

// Prompt finds one of the user's messages.
func (v *View) Prompt(messageID string) (Item, bool) {
	i := slices.IndexFunc(v.nodes, func(n *node) bool { return n.Kind == "prompt" && n.MessageID == messageID })
	if i < 0 {
		return Item{}, false
	}
	return v.nodes[i].item(), true
}

// ContextUse is how full the window was at the latest model call that has its count.
func (v *View) ContextUse() (use ContextUse) {
	for _, n := range slices.Backward(v.nodes) {
		if r := n.Reply; r != nil && v.OwnRequest != nil && r.PromptTokens > 0 {
			return ContextUse{Size: v.OwnRequest.Window, Used: r.PromptTokens + r.CompletionTokens}
		}
	}
	return use
}

// Summary is the latest compaction, if there has been one.
func (v *View) Summary() *Compaction {
	for _, n := range slices.Backward(v.nodes) {
		if n.Reply != nil && n.Reply.Compaction != nil {
			return n.Reply.Compaction
		}
	}
	return nil
}

// ChatMarkdown writes a chat as a document.
func ChatMarkdown(chat Chat, items []Item) string {
	var doc strings.Builder
	fmt.Fprintf(&doc, "# %s\n", cmp.Or(chat.Title, "Chat"))
	if chat.Folder != "" {
		fmt.Fprintf(&doc, "\nFolder: %s\n", code(chat.Folder))
	}
	for _, item := range items {
		if item.End != nil && item.End.Rewound {
			continue
		}
		text := Transcript{}.markdown(item)
		if item.Kind == "prompt" {
			text = "## You, " + item.At.Format("2006-01-02 15:04 MST") + "\n\n" + text
		}
		for _, file := range item.Attachments {
			text += "\n\nAttached: " + code(file.Filename)
		}
		if item.Call != nil {
			for _, stream := range []*Stream{item.Call.Stdout, item.Call.Stderr} {
				if stream != nil {
					text += fenced("text", stream.Tail)
				}
			}
		}
		if text != "" {
			doc.WriteString("\n" + strings.TrimRight(text, "\n") + "\n")
		}
	}
	return doc.String()
}

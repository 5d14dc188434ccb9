package chat

import (
	"cmp"
	"context"
	"slices"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/external/acp"
	"hecate/backend/files/git"
	"hecate/backend/model/gateway"
)

// Idle is the status of a chat that has no turn to report on.
const Idle run.Status = "idle"

// The kinds of turn.
const (
	plainTurn    = "direct_model"
	toolsTurn    = "hecate_task"
	externalTurn = "external_agent"
)

// SessionSummary is a chat as a list shows it. It is read from one row.
type SessionSummary struct {
	run.Chat
	Workspace       string     `json:"workspace,omitempty" doc:"Where tools work: the folder or, once it is made, the chat's copy."`
	WorkspaceLocked bool       `json:"workspace_locked" doc:"Tools have been used, so the folder and the workspace mode are fixed."`
	Status          run.Status `json:"status" enum:"idle,queued,running,awaiting_approval,completed,failed,cancelled" doc:"That of the latest turn."`
	TaskID          string     `json:"task_id,omitempty"`
	LatestRunID     string     `json:"latest_run_id,omitempty"`
	PendingApproval string     `json:"pending_approval_id,omitempty"`
	ResumeAt        time.Time  `json:"resume_at,omitzero" required:"false" doc:"Set while it waits for an agent's usage limit."`
	MessageCount    int        `json:"message_count"`
	Cost            int64      `json:"total_cost_micros_usd" doc:"Of all its turns, on all its branches."`
	CostUnknown     bool       `json:"cost_unknown,omitempty"`
	ActiveAt        time.Time  `json:"active_at" doc:"When the latest turn began, which orders the list."`
	UpdatedAt       time.Time  `json:"updated_at"`
}

func summarize(chat store.Chat) SessionSummary {
	r := chat.Latest
	s := SessionSummary{
		Chat:            chat.Chat,
		Workspace:       cmp.Or(r.WorkspacePath, chat.Folder),
		WorkspaceLocked: r.WorkspacePath != "",
		Status:          r.Status,
		TaskID:          r.TaskID,
		LatestRunID:     r.ID,
		PendingApproval: r.BlockingApproval(),
		ResumeAt:        r.ResumeAt(),
		MessageCount:    2 * (r.PriorPrompts + r.Prompts),
		Cost:            r.PriorCost + r.Cost,
		CostUnknown:     r.PriorUnknown || r.CostUnknown,
		ActiveAt:        chat.ActiveAt,
		UpdatedAt:       cmp.Or(r.UpdatedAt, chat.ActiveAt),
	}
	if r.ID == "" || r.StoppedBy == run.ByRewind {
		s.Status = Idle
	}
	return s
}

// Get reads a chat without its messages.
func (c *Chats) Get(ctx context.Context, id string) (SessionSummary, error) {
	chat, err := c.store.Chat(ctx, id)
	return summarize(chat), err
}

func (c *Chats) List(ctx context.Context, filter store.ChatFilter) ([]SessionSummary, error) {
	chats, err := c.store.Chats(ctx, filter)
	list := make([]SessionSummary, len(chats))
	for i, chat := range chats {
		list[i] = summarize(chat)
	}
	return list, err
}

// Session is a chat with its transcript.
type Session struct {
	SessionSummary
	Capabilities   *gateway.ModelCapabilities `json:"capabilities,omitempty" doc:"Of the chat's model, once that is known."`
	Branch         string                     `json:"workspace_branch,omitempty"`
	ContextSummary *run.Compaction            `json:"context_summary,omitempty"`
	NativeID       string                     `json:"native_session_id,omitempty" doc:"An external agent's own."`
	AgentInfo      *acp.AgentInfo             `json:"agent_info,omitempty"`
	Commands       []acp.AgentCommand         `json:"available_commands,omitempty"`
	Segments       []Segment                  `json:"segments"`
	Messages       []run.ChatMessage          `json:"messages"`
	Pending        []run.Steer                `json:"pending_messages" doc:"Steering messages that the agent has not been given yet."`
}

// Segment is a series of turns that all have tools on, or all off. Each segment is one task.
type Segment struct {
	ID           string     `json:"id"`
	TurnKind     string     `json:"turn_kind" enum:"direct_model,hecate_task,external_agent"`
	ToolsEnabled bool       `json:"tools_enabled"`
	Provider     string     `json:"provider,omitempty"`
	Model        string     `json:"model,omitempty"`
	TaskID       string     `json:"task_id"`
	LatestRunID  string     `json:"latest_run_id"`
	Status       run.Status `json:"status" enum:"queued,running,awaiting_approval,completed,failed,cancelled"`
	MessageCount int        `json:"message_count"`
}

// view calls read with the chat's folded journal, which is empty before the first message.
func (c *Chats) view(ctx context.Context, chat store.Chat, read func(*run.View)) error {
	if chat.Latest.ID == "" {
		read(run.NewView(""))
		return nil
	}
	return c.core.Journal.View(ctx, chat.Latest, read)
}

// Read returns a chat, optionally with its transcript.
func (c *Chats) Read(ctx context.Context, id string, withTranscript bool) (Session, error) {
	chat, err := c.store.Chat(ctx, id)
	s := Session{
		SessionSummary: summarize(chat),
		Segments:       []Segment{},
		Messages:       []run.ChatMessage{},
		Pending:        []run.Steer{},
	}
	if err != nil || !withTranscript {
		return s, err
	}
	provider, model := chat.Provider, chat.Model
	if provider == "" && (model == "" || model == chat.Latest.Model) {
		provider = chat.Latest.Provider
		model = chat.Latest.Model
	}
	if provider != "" && !chat.External() { // choosing a provider could take long
		if facts, err := c.gateway.Facts(ctx, provider, model); err == nil {
			s.Capabilities = &facts.Capabilities
		}
	}
	s.Branch = currentBranch(ctx, s.Workspace)
	return s, c.addTranscript(ctx, chat, &s)
}

func currentBranch(ctx context.Context, folder string) string {
	if folder == "" {
		return ""
	}
	repository, err := git.Open(ctx, folder)
	if err != nil {
		return ""
	}
	defer repository.Close()
	return repository.Branch
}

// Refresh updates s during a turn. It keeps the capabilities and the branch, which seldom change.
func (c *Chats) Refresh(ctx context.Context, s Session) (Session, error) {
	chat, err := c.store.Chat(ctx, s.ID)
	if err != nil {
		return s, err
	}
	s.SessionSummary = summarize(chat)
	return s, c.addTranscript(ctx, chat, &s)
}

func (c *Chats) addTranscript(ctx context.Context, chat store.Chat, s *Session) error {
	draft, err := c.store.Draft(ctx, chat.Latest.ID)
	if err != nil {
		return err
	}
	previous := s.Messages
	err = c.view(ctx, chat, func(v *run.View) {
		s.Messages = v.ChatMessages()
		s.ContextSummary = v.Summary()
		s.Pending = append([]run.Steer{}, v.Steers...)
		if draft != nil && draft.Index <= v.ModelCalls { // the full reply has arrived since the draft was read
			draft = nil
		}
	})
	if err != nil {
		return err
	}
	if len(s.Messages) > 0 {
		showProgress(&s.Messages[len(s.Messages)-1], chat.Latest, draft)
	}
	s.MessageCount = len(s.Messages)
	c.addDiffs(ctx, chat.Latest, s.Messages, previous)
	if chat.External() {
		if err := c.addAgentSession(ctx, s); err != nil {
			return err
		}
	}
	return c.addSegments(ctx, s)
}

// showProgress gives the last message the state of a live run, and any text that is still streaming.
func showProgress(last *run.ChatMessage, latest run.Run, draft *run.Draft) {
	if latest.Status.Live() {
		last.Status, last.Error = latest.Status, ""
		last.TaskID, last.RunID = latest.TaskID, latest.ID
	}
	if draft == nil || draft.Text == "" {
		return
	}
	if last.Content != "" {
		last.Content += "\n\n"
	}
	last.Content += draft.Text
}

// addAgentSession adds what an external agent has reported about its session.
func (c *Chats) addAgentSession(ctx context.Context, s *Session) error {
	agent, err := c.core.Adapters.Session(ctx, s.ID)
	if err != nil {
		return err
	}
	s.NativeID, s.Commands, s.AgentInfo = agent.NativeID, agent.Commands, agent.Info
	if len(agent.Options) > 0 {
		s.ConfigOptions = map[string]string{}
	}
	for _, option := range agent.Options {
		s.ConfigOptions[option.ID] = option.Value
	}
	return nil
}

// The bounds on the diffs in one transcript.
const maxDiffs, maxDiffBytes = 10, 256 << 10

// addDiffs adds diffs to the latest answers. It reuses those in previous, so a stream computes each only once.
func (c *Chats) addDiffs(ctx context.Context, latest run.Run, messages, previous []run.ChatMessage) {
	diffsLeft := maxDiffs
	bytesLeft := maxDiffBytes
	patch := c.patchesOf(ctx, latest)
	for i := len(messages) - 1; i >= 0 && diffsLeft > 0; i-- {
		m := &messages[i]
		switch {
		case m.DiffStat == "" || m.Status.Live():
			continue
		case i < len(previous) && sameEndedMessage(previous[i], *m) && len(previous[i].Diff) <= bytesLeft:
			m.Diff = previous[i].Diff
		default:
			m.Diff, _ = patch(*m, bytesLeft) // a missing checkpoint must not fail the transcript
		}
		diffsLeft--
		bytesLeft -= len(m.Diff)
	}
}

func sameEndedMessage(old, m run.ChatMessage) bool {
	return old.ID == m.ID && old.RunID == m.RunID && !old.Status.Live()
}

// addSegments sets each message's turn and segment, and lists the segments that have messages.
func (c *Chats) addSegments(ctx context.Context, s *Session) error {
	runs, err := c.store.ChatRuns(ctx, s.ID)
	if err != nil {
		return err
	}
	tasks, err := c.store.Segments(ctx, s.ID)
	if err != nil {
		return err
	}
	runByID := map[string]run.Run{}
	segmentIndex := map[string]int{}
	for _, r := range runs {
		runByID[r.ID] = r
	}
	s.Segments = make([]Segment, len(tasks))
	for i, t := range tasks {
		segmentIndex[t.ID] = i
		s.Segments[i] = Segment{
			ID:           t.ID,
			TurnKind:     toolsTurn,
			ToolsEnabled: !t.TextOnly(),
			Provider:     cmp.Or(t.LatestProvider, t.Provider),
			Model:        cmp.Or(t.LatestModel, t.Model),
			TaskID:       t.ID,
			LatestRunID:  t.LatestRunID,
			Status:       t.Status,
		}
		if t.Kind == run.ExternalAgent {
			s.Segments[i].TurnKind = externalTurn
		} else if t.TextOnly() {
			s.Segments[i].TurnKind = plainTurn
		}
	}
	for i := range s.Messages {
		m := &s.Messages[i]
		r, found := runByID[m.RunID]
		if !found {
			return noMessage(m.ID) // the chat has just been deleted
		}
		segment := &s.Segments[segmentIndex[m.TaskID]]
		segment.MessageCount++
		m.TurnID, m.TurnKind, m.SegmentID = r.Source.TurnID, segment.TurnKind, segment.ID
		external := r.Kind == run.ExternalAgent
		if external { // a segment goes on through a handover
			m.TurnKind = externalTurn
		} else if m.TurnKind == externalTurn {
			m.TurnKind = toolsTurn
		}
		switch {
		case external && m.Role == "assistant" && r.ContextTokens > 0:
			m.Usage = &run.ContextUse{Size: r.ContextWindow, Used: r.ContextTokens}
		case external:
			m.Usage = nil
		case m.Usage != nil:
			m.Usage.Size = r.ContextWindow
		}
	}
	s.Segments = slices.DeleteFunc(s.Segments, func(segment Segment) bool { return segment.MessageCount == 0 })
	return nil
}

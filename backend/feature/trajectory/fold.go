package trajectory

import (
	"context"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
)

// Of gives a run's trajectory, with what it inherited and with its subagents'. version is Hecate's.
func Of(ctx context.Context, db *store.Store, r run.Run, version string) (Trajectory, error) {
	if r.Kind != run.AgentLoop {
		return Trajectory{}, fault.New(fault.Invalid, "Only a run of Hecate's own agent has a trajectory.").
			Try("Export this one as JSON or Markdown.")
	}
	f := &fold{stepOf: map[string]*step{}, subagentsOf: map[string][]subagentRef{}}
	if err := db.Replay(ctx, r, 0, f.apply); err != nil {
		return Trajectory{}, err
	}
	for i, text := range f.texts {
		*text = f.state.Messages[i].Content
	}
	t := Trajectory{
		SchemaVersion: schemaVersion,
		SessionID:     r.TaskID,
		ID:            r.ID,
		Agent:         agent{Name: "hecate", Version: version, Model: r.Model},
		Steps:         f.steps,
		Totals:        f.totals,
		Outcome:       outcome{Status: string(r.Status), Error: r.LastError},
	}
	for _, id := range f.subagents {
		child, err := db.Run(ctx, id)
		if err != nil {
			return Trajectory{}, err
		}
		sub, err := Of(ctx, db, child, version)
		if err != nil {
			return Trajectory{}, err
		}
		t.Subagents = append(t.Subagents, sub)
		t.Totals.add(sub.Totals)
	}
	t.Totals.Steps, t.Totals.Dollars = len(t.Steps), dollars(t.Totals.micros, t.Totals.costUnknown)
	return t, nil
}

// fold makes a step of each message that the loop's own fold adds, so that it shows what the model was sent.
type fold struct {
	state       run.State
	steps       []*step
	texts       []*string // where each message's text goes, at the end, since later facts can add to it
	totals      totals
	system      string
	stepOf      map[string]*step         // by call id
	subagentsOf map[string][]subagentRef // by call id
	subagents   []string
}

func (f *fold) charge(c run.Charge) {
	f.totals.add(totals{Prompt: c.PromptTokens, Completion: c.CompletionTokens, Cached: c.CachedTokens,
		micros: c.Cost, costUnknown: c.CostUnknown})
}

func (f *fold) apply(entry run.Entry) {
	before := len(f.state.Messages)
	f.state.Apply(entry)
	for _, message := range f.state.Messages[before:] {
		f.texts = append(f.texts, f.addMessage(entry, message))
	}
	if charged, ok := entry.Fact.(run.Charged); ok {
		f.charge(charged.Charged())
	}
	switch fact := entry.Fact.(type) {
	case *run.RelayEnded:
		f.charge(fact.Charge())
	case *run.ContextAssembled:
		f.addSystemPrompt(entry)
	case *run.Compacted:
		f.add(entry, "system", fact.Summary).Extra.Compaction = true
	case *run.SubagentChanged:
		if !slices.Contains(f.subagents, fact.RunID) {
			f.subagents = append(f.subagents, fact.RunID)
			f.subagentsOf[fact.CallID] = append(f.subagentsOf[fact.CallID], subagentRef{fact.RunID})
		}
	}
}

func (f *fold) add(entry run.Entry, source, message string) *step {
	s := &step{ID: len(f.steps) + 1, At: entry.At, Source: source, Message: message}
	f.steps = append(f.steps, s)
	return s
}

// addSystemPrompt puts the first one before the user's prompt, which the journal has earlier.
func (f *fold) addSystemPrompt(entry run.Entry) {
	var parts []string
	for _, message := range f.state.SystemMessages() {
		parts = append(parts, message.Content)
	}
	text, isFirst := strings.Join(parts, "\n\n"), f.system == ""
	if text == f.system {
		return
	}
	f.system = text
	s := f.add(entry, "system", text)
	if isFirst {
		s.At = f.steps[0].At
		f.steps = slices.Insert(f.steps[:len(f.steps)-1], 0, s)
		for i, each := range f.steps {
			each.ID = i + 1
		}
	}
}

// addMessage gives the place for the message's text.
func (f *fold) addMessage(entry run.Entry, message llm.Message) *string {
	switch {
	case message.Role == llm.Assistant:
		return &f.addReply(entry, message).Message
	case message.Role == llm.ToolRole:
		r := &result{CallID: message.ToolCallID, Subagents: f.subagentsOf[message.ToolCallID]}
		r.Extra.Failed, r.Extra.Images = message.ToolError, len(message.Images)
		if s := f.stepOf[r.CallID]; s != nil {
			s.Observation.Results = append(s.Observation.Results, r)
		}
		return &r.Content
	case isUsers(entry.Fact):
		return &f.add(entry, "user", "").Message
	}
	return &f.add(entry, "system", "").Message
}

// isUsers tells the user's words from what Hecate says in the user's role, such as a check's failure.
func isUsers(fact run.Fact) bool {
	prompt, isPrompt := fact.(*run.Prompted)
	_, isSteer := fact.(*run.Delivered)
	return isSteer || (isPrompt && !prompt.Runtime)
}

func (f *fold) addReply(entry run.Entry, message llm.Message) *step {
	s := f.add(entry, "agent", "")
	s.Reasoning = message.Reasoning
	if asked := f.state.LastRequest; asked != nil {
		s.Model, s.Effort = asked.Model, asked.Effort
	}
	if c, ok := entry.Fact.(*run.ModelCompleted); ok {
		s.Metrics = &metrics{c.PromptTokens, c.CompletionTokens, c.CachedTokens, dollars(c.Cost, c.CostUnknown)}
	}
	for _, call := range message.ToolCalls {
		s.Calls = append(s.Calls, toolCall{call.ID, call.Name, call.Arguments})
		f.stepOf[call.ID] = s
	}
	return s
}

func (t *totals) add(more totals) {
	t.Prompt += more.Prompt
	t.Completion += more.Completion
	t.Cached += more.Cached
	t.micros += more.micros
	t.costUnknown = t.costUnknown || more.costUnknown
}

func dollars(micros int64, unknown bool) *float64 {
	if unknown {
		return nil
	}
	return new(float64(micros) / 1e6)
}

package run

import (
	"fmt"
	"slices"
	"strings"

	"hecate/backend/model/llm"
)

// Pruned drops the long tool results among the first messages that the model is sent. The transcript stays whole.
type Pruned struct {
	Index        int   `json:"model_call_index"`
	Messages     int   `json:"messages"`
	TokensBefore int64 `json:"tokens_before"`
	TokensAfter  int64 `json:"tokens_after"`
}

func (*Pruned) Type() string { return "context.pruned" }

// leastPrunedBytes is the size from which a result is much longer than the note that replaces it.
const leastPrunedBytes = 600

// keptResults are those that guide the rest of the work.
var keptResults = []string{"ask_user", "load_skill", "subagents"}

// Prune gives what is sent in place of these messages.
func (f *Pruned) Prune(sent []llm.Message) []llm.Message {
	after := slices.Clone(sent)
	tools := map[string]string{}
	for i := range after {
		m := &after[i]
		*m = m.ForNewHistory()
		for _, call := range m.ToolCalls {
			tools[call.ID] = call.Name
		}
		if i >= f.Messages || m.Role != llm.ToolRole || slices.Contains(keptResults, tools[m.ToolCallID]) {
			continue
		}
		guidance := GuidanceIn(m.Content)
		result := strings.TrimSuffix(m.Content, guidance)
		if len(m.Images) > 0 {
			m.Content, m.Images = "[An image was dropped to save room. Make the call again to see it.]"+guidance, nil
		} else if len(result) >= leastPrunedBytes {
			m.Content = fmt.Sprintf("[Dropped to save room: %d bytes. artifact_read gives them as %s.]%s",
				len(result), resultArtifactID(m.ToolCallID), guidance)
		}
	}
	return after
}

func resultArtifactID(callID string) string { return StreamArtifactID(callID, "result") }

// PrunedResult gives the tool result that such a note names.
func (s *State) PrunedResult(artifactID string) (string, bool) {
	for _, m := range s.Messages {
		if m.Role == llm.ToolRole && resultArtifactID(m.ToolCallID) == artifactID {
			return m.Content, true
		}
	}
	return "", false
}

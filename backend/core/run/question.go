package run

// AnswerQuestion is the kind of an approval that asks the user for words, and lets nothing run.
const AnswerQuestion ApprovalKind = "question"

// Query is a question of the agent's.
type Query struct {
	Text    string   `json:"text"`
	Choices []string `json:"choices,omitempty" doc:"Suggestions. Any other answer is allowed too."`
}

// answer settles the call that asked, so the answer is in the conversation from the moment that it is stored.
func (s *State) answer(text string) {
	if open := s.OpenCalls(); len(open) > 0 {
		s.giveResult(open[0], "The user answered:\n\n"+text, false)
	}
	s.Repeats, s.Approved = 0, nil
}

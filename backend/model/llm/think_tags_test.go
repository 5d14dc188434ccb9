package llm

import (
	"slices"
	"testing"

	"hecate/backend/testkit/test"
)

func TestLeadingThinkTagsAreReasoningHoweverTheStreamIsCut(t *testing.T) {
	for said, want := range map[string]Delta{
		"\n<think>a < b</think>\n\nYes.":                   {Text: "Yes.", Reasoning: "a < b"},
		"<think>a</think> <thought>b</thought>Use <think>": {Text: "Use <think>", Reasoning: "ab"},
		"<thinking>cut off </thin":                         {Reasoning: "cut off </thin"},
		" <thing>It is `<think>`.":                         {Text: " <thing>It is `<think>`."},
		"<thi":                                             {Text: "<thi"},
		"```\n</think>\n```":                               {Text: "```\n</think>\n```"},
	} {
		for _, size := range []int{1, 3, len(said)} {
			var chunks []string
			for piece := range slices.Chunk([]byte(said), size) {
				chunks = append(chunks, delta(`"content":`+quote(string(piece))))
			}
			s := answering(t, ChatCompletions, events(append(chunks, finish("stop"))...))
			var streamed Delta
			got := test.Must(s.Complete(t.Context(), requestOf(), func(d Delta) {
				streamed = Delta{streamed.Text + d.Text, streamed.Reasoning + d.Reasoning}
			})).Message
			test.Equal(t, said, []Delta{{got.Content, got.Reasoning}, streamed}, []Delta{want, want})
		}
	}
}

func TestATagThatTheTemplateOpenedIsClosedToo(t *testing.T) {
	const said = "Let me see.\n</think>\n\nYes."
	got := answering(t, Ollama, streamOf(Ollama, said)).answer(requestOf()).Message
	test.Equal(t, "the reply", Delta{got.Content, got.Reasoning}, Delta{"Yes.", "Let me see.\n"})

	exact := requestOf()
	exact.Exact = true
	got = answering(t, ChatCompletions, streamOf(ChatCompletions, "<think>"+said)).answer(exact).Message
	test.Equal(t, "a proxied reply", got.Content, "<think>"+said)
}

package llm

import "encoding/json"

// geminiChunk is one stream event, or a whole response.
type geminiChunk struct {
	Error      *wireError
	Candidates []struct {
		FinishReason string
		Content      struct {
			Parts []struct {
				Text         string
				FunctionCall json.RawMessage
			}
		}
	}
	PromptFeedback struct{ BlockReason string }
	UsageMetadata  struct {
		PromptTokenCount, ToolUsePromptTokenCount, CachedContentTokenCount int64
		CandidatesTokenCount, ThoughtsTokenCount                           int64
	}
}

// readGemini takes only what metering needs: the usage, the size of the answer, and whether it is whole.
func readGemini(rb *replyBuilder, data []byte) error {
	var c geminiChunk
	if err := decodeLoosely(data, &c); err != nil {
		return err
	}
	if c.Error != nil {
		return c.Error.classify()
	}
	u := c.UsageMetadata
	rb.usage.merge(wireUsage{
		Prompt:     u.PromptTokenCount + u.ToolUsePromptTokenCount,
		Completion: u.CandidatesTokenCount + u.ThoughtsTokenCount,
		CacheHit:   u.CachedContentTokenCount,
	})
	rb.finished = rb.finished || c.PromptFeedback.BlockReason != ""
	for _, candidate := range c.Candidates {
		for _, part := range candidate.Content.Parts {
			rb.addDelta(Delta{Text: part.Text + string(part.FunctionCall)})
		}
		rb.finished = rb.finished || candidate.FinishReason != ""
		rb.truncated = rb.truncated || candidate.FinishReason == "MAX_TOKENS"
	}
	return nil
}

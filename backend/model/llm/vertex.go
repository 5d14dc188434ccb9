package llm

import (
	"net/url"
	"strings"
)

// VertexClaudePath ends the base URL at which Vertex AI serves Anthropic's protocol. There the model is part of
// the address, and the protocol's version is part of the body.
const VertexClaudePath = "/publishers/anthropic"

// VertexGeminiPath ends the base URL at which it serves Gemini's protocol.
const VertexGeminiPath = "/publishers/google"

const vertexVersion = "vertex-2023-10-16"

func (e *Endpoint) isVertexClaude() bool {
	return e.Protocol == Anthropic && strings.HasSuffix(e.BaseURL, VertexClaudePath)
}

func (e *Endpoint) vertexAddress(model string, stream bool) string {
	method := ":streamRawPredict"
	if !stream {
		method = ":rawPredict"
	}
	return e.BaseURL + "/models/" + url.PathEscape(model) + method
}

package mcp

import (
	"encoding/json"
	"regexp"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"hecate/backend/sandbox"
)

// forAgent gives the tool as its server listed it. The agent adapts it to its own model.
func (d definition) forAgent() protocol.Tool {
	var listed struct {
		Meta               *protocol.Meta `json:"_meta"`
		Title, Description string
		OutputSchema       json.RawMessage
		Annotations        protocol.ToolAnnotation
	}
	_ = json.Unmarshal(d.listed, &listed) // a field of the wrong type stays empty
	t := protocol.Tool{Meta: listed.Meta, Name: d.name, Title: listed.Title, Description: listed.Description,
		RawInputSchema: d.given, Annotations: listed.Annotations}
	// Clients refuse the whole list if one schema does not call itself an object.
	if isObjectSchema(listed.OutputSchema) {
		t.RawOutputSchema = listed.OutputSchema
	}
	if !isObjectSchema(d.given) {
		schema := map[string]json.RawMessage{}
		if json.Unmarshal(d.given, &schema) != nil || schema == nil {
			schema = map[string]json.RawMessage{}
		}
		schema["type"] = json.RawMessage(`"object"`)
		t.RawInputSchema, _ = json.Marshal(schema) // it was just decoded
	}
	return t
}

func isObjectSchema(text json.RawMessage) bool {
	var schema struct{ Type string }
	return json.Unmarshal(text, &schema) == nil && schema.Type == "object"
}

// rawContent passes a block on as it came, even one of a kind that the library does not know.
type rawContent struct {
	protocol.Content
	json.RawMessage
}

// resultForAgent gives a result whole, but for the server's secrets and the workspace's.
func resultForAgent(reply json.RawMessage, own *masker, secrets *sandbox.Secrets) *protocol.CallToolResult {
	var result struct {
		Content           []json.RawMessage
		StructuredContent json.RawMessage
		IsError           bool
		ResultType        string
	}
	if err := json.Unmarshal(reply, &result); err != nil && len(result.Content) == 0 {
		return protocol.NewToolResultError(unreadableText)
	} else if result.ResultType == "input_required" {
		return protocol.NewToolResultError(needsInputText)
	}
	hide := own.hideCredentials
	if result.IsError {
		hide = own.hide
	}
	mask := func(text string) string { return secrets.MaskClipped(hide(text)) }
	passed := &protocol.CallToolResult{
		IsError:              result.IsError,
		RawStructuredContent: maskLiterals(result.StructuredContent, mask),
	}
	for _, block := range result.Content {
		passed.Content = append(passed.Content, rawContent{RawMessage: maskLiterals(block, mask)})
	}
	return passed
}

var jsonLiteral = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*`)

// maskLiterals masks each string and number by itself, so that the JSON stays valid and no escape hides a secret.
func maskLiterals(data json.RawMessage, mask func(string) string) json.RawMessage {
	return jsonLiteral.ReplaceAllFunc(data, func(literal []byte) []byte {
		var text string
		if json.Unmarshal(literal, &text) != nil {
			text = string(literal)
		}
		if masked := mask(text); masked != text {
			literal, _ = json.Marshal(masked) // a string always encodes
		}
		return literal
	})
}

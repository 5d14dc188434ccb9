package mcp

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/core/tool"
	"hecate/backend/model/llm"
)

// Bounds on what a model is given of one result.
const (
	maxResultBytes = 48 << 10
	maxImages      = 8
	maxImageBytes  = 16 << 20 // of them all
	// shortestBlob is the length from which a run of base64 is taken for data, even if no image matches it.
	shortestBlob = 512
)

const (
	unreadableText = "The server's result cannot be read. The call may have taken effect."
	needsInputText = "The server wants to ask the user something first, which Hecate does not support."
)

// content is one block of a result, of any kind.
type content struct {
	Type, Text, Data, Blob, MIMEType, URI, Name string
	Resource                                    *content
}

// reading is a result on its way to the model.
type reading struct {
	lines      []string
	images     []llm.Image
	imageBytes int
	// said holds the strings that the blocks carry, which structured data often repeats.
	said  []string
	blobs []string
}

func readResult(reply json.RawMessage, secrets *masker) tool.Result {
	var result struct {
		Content           []content
		StructuredContent json.RawMessage
		IsError           bool
		ResultType        string
	}
	if err := json.Unmarshal(reply, &result); err != nil && len(result.Content) == 0 {
		return failed(run.Errored, "transport_error", "unreadable result", unreadableText)
	} else if result.ResultType == "input_required" {
		return failed(run.Errored, "tool_error", "needs input", needsInputText)
	}
	var r reading
	for _, block := range result.Content {
		r.add(block)
	}
	if r.addedBy(result.StructuredContent) {
		var compact bytes.Buffer
		_ = json.Compact(&compact, result.StructuredContent) // it was just decoded
		r.lines = append(r.lines, "Structured result: "+compact.String())
	}
	hide := secrets.hideCredentials
	if result.IsError {
		hide = secrets.hide
	}
	text := r.withoutBlobs(hide(strings.Join(r.lines, "\n")))
	if len(text) > maxResultBytes {
		text = run.Clip(
			text,
			maxResultBytes,
		) + fmt.Sprintf(
			"\n[Hecate cut this result at %d of its %d bytes. Ask the tool for less.]",
			maxResultBytes,
			len(text),
		)
	}
	done := tool.Result{Outcome: run.Succeeded, Result: run.Result{MCP: run.MCPCall{MCPResult: "dispatched"}}}
	if result.IsError {
		done = failed(run.Errored, "tool_error", "the tool reported an error", "")
	}
	done.Text, done.Images = cmp.Or(text, "The tool returned no content."), r.images
	return done
}

func (r *reading) add(block content) {
	r.said = append(r.said, block.Type, block.Text, block.Data, block.Blob, block.MIMEType, block.URI)
	encoded := cmp.Or(block.Data, block.Blob)
	switch {
	case block.Resource != nil:
		r.lines = append(r.lines, "[Resource "+block.Resource.URI+"]")
		r.add(*block.Resource)
	case block.Type == "resource_link":
		r.lines = append(r.lines, strings.TrimSpace("[Link to the resource "+block.URI+"] "+block.Name))
	case encoded != "":
		r.blobs, r.lines = append(r.blobs, encoded), append(r.lines, r.attach(block, encoded))
	case block.Type == "text" || block.Text != "":
		r.lines = append(r.lines, block.Text)
	default:
		r.lines = append(r.lines, fmt.Sprintf("[Content of the kind %.40q was left out.]", block.Type))
	}
}

func (r *reading) attach(block content, encoded string) (line string) {
	if block.Type != "image" && !strings.HasPrefix(block.MIMEType, "image/") {
		return fmt.Sprintf(
			"[Data of the type %.60s was left out, since it is neither text nor an image.]",
			cmp.Or(block.MIMEType, "unknown"),
		)
	}
	if _, bare, isURL := strings.Cut(encoded, ";base64,"); isURL {
		encoded = bare
	}
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	switch {
	case err != nil:
		return "[An image was left out, since it is not valid base64.]"
	case len(r.images) == maxImages || r.imageBytes+len(data) > maxImageBytes:
		return "[Hecate left out an image: a result may have 8, of 16 MiB in all.]"
	}
	r.images, r.imageBytes = append(r.images, llm.Image{Data: data}), r.imageBytes+len(data)
	return fmt.Sprintf("[Image %d is attached.]", len(r.images))
}

// addedBy reports whether structured data says anything that the blocks do not.
func (r *reading) addedBy(structured json.RawMessage) bool {
	var data any
	if json.Unmarshal(structured, &data) != nil || data == nil {
		return false
	}
	whole := digest(data)
	for _, line := range r.lines {
		var same any
		if json.Unmarshal([]byte(line), &same) == nil && digest(same) == whole {
			return false
		}
	}
	return len(r.lines) == 0 || !r.repeats(data)
}

func (r *reading) repeats(data any) bool {
	switch data := data.(type) {
	case string:
		return slices.Contains(r.said, data)
	case []any:
		return len(data) > 0 && !slices.ContainsFunc(data, func(item any) bool { return !r.repeats(item) })
	case object:
		for _, value := range data {
			if !r.repeats(value) {
				return false
			}
		}
		return true
	}
	return false
}

func (r *reading) withoutBlobs(text string) string {
	const mark = "[base64 data left out]"
	for _, blob := range r.blobs[:min(len(r.blobs), 2*maxImages)] {
		if len(blob) >= 32 {
			text = strings.ReplaceAll(text, blob, mark)
		}
	}
	inBase64 := func(r rune) bool {
		return r == '+' || r == '/' || r == '=' || ('0' <= r && r <= '9') || ('A' <= r && r <= 'Z') ||
			('a' <= r && r <= 'z')
	}
	var kept strings.Builder
	for text != "" {
		end := strings.IndexFunc(text, func(r rune) bool { return !inBase64(r) })
		if end < 0 {
			end = len(text)
		}
		// Hex, digits and a rule of equals signs are as long, and have one case at most.
		if looseString := text[:end]; end >= shortestBlob && strings.ToLower(looseString) != looseString &&
			strings.ToUpper(looseString) != looseString {
			kept.WriteString(mark)
			text = text[end:]
		} else {
			end = min(end+1, len(text))
			kept.WriteString(text[:end])
			text = text[end:]
		}
	}
	return kept.String()
}

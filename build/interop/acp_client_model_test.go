//go:build interop

package interop

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
)

// vendorModel is a mock that speaks the four protocols that the real agents call their models in.
type vendorModel struct {
	shell string // a tool that every request of the main loop offers

	mu      sync.Mutex
	script  []string // a tool's name and arguments, to answer each of the next of them
	endless bool     // the script's first call answers them all
	hang    bool
	hanging bool
	refuse  bool
	last    string // of them
	calls   int
	served  int      // answers, to any request
	keys    []string // the credentials that came with them
}

// What every answer reports.
const inputTokens, outputTokens = 100, 1000

const vendorAnswer = "The mock has answered."

func (m *vendorModel) with(use func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	use()
}

func (m *vendorModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || r.URL.IsAbs() { // it is also the proxy, which refuses everything
		http.Error(w, "refused", http.StatusForbidden)
		return
	}
	body, _ := io.ReadAll(r.Body)
	var tool, arguments, id string
	var hang, refuse bool
	// Agents also ask for titles and the like, without tools.
	if strings.Contains(string(body), fmt.Sprintf(`"name":%q`, m.shell)) {
		m.with(func() {
			m.calls++
			if len(m.script) > 0 {
				tool, arguments, _ = strings.Cut(m.script[0], " ")
				// Agents stop a model that repeats itself.
				arguments = strings.ReplaceAll(arguments, "$N", fmt.Sprint(m.calls))
				if tool != "" {
					id = fmt.Sprint("call_", m.calls)
				}
				if !m.endless {
					m.script = m.script[1:]
				}
			}
			hang, refuse, m.hanging, m.hang, m.last = m.hang, m.refuse, m.hang, false, string(body)
		})
	}
	if hang {
		<-r.Context().Done()
		return
	}
	if refuse {
		http.Error(w, `{"type":"error","error":{"type":"invalid_request_error","message":"The mock refuses this."}}`,
			http.StatusBadRequest)
		return
	}
	if strings.Contains(strings.ToLower(strings.ReplaceAll(r.URL.Path, "_", "")), "counttokens") {
		_, _ = fmt.Fprint(w, `{"input_tokens":100,"totalTokens":100}`)
		return
	}
	m.with(func() {
		m.served++
		m.keys = append(m.keys, r.Header.Get("Authorization")+r.Header.Get("X-Api-Key")+r.Header.Get("X-Goog-Api-Key"))
	})
	either := func(call, text string) string {
		if id != "" {
			return call
		}
		return text
	}
	w.Header().Set("Content-Type", "text/event-stream")
	event := func(kind, fields string, args ...any) {
		_, _ = fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, fmt.Sprintf(fields, args...))
	}
	data := func(format string, args ...any) { _, _ = fmt.Fprintf(w, "data: "+format+"\n\n", args...) }
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/chat/completions"):
		const head = `{"id":"c","object":"chat.completion.chunk","model":"mock","choices":[{"index":0,`
		data(head+`"delta":{"role":"assistant",%s}}]}`, either(
			fmt.Sprintf(
				`"tool_calls":[{"index":0,"id":%q,"type":"function","function":{"name":%q,"arguments":%q}}]`,
				id,
				tool,
				arguments,
			),
			fmt.Sprintf(`"content":%q`, vendorAnswer),
		))
		data(
			head+`"delta":{},"finish_reason":%q}],"usage":{"prompt_tokens":100,"completion_tokens":1000,"total_tokens":1100}}`,
			either("tool_calls", "stop"),
		)
		data("[DONE]")
	case strings.HasSuffix(path, "/responses"):
		namespace := "" // which only an MCP tool has
		if before, name, found := strings.Cut(tool, "."); found {
			namespace, tool = fmt.Sprintf(`"namespace":%q,`, before), name
		}
		event("response.created", `,"response":{"id":"r"}`)
		event("response.output_item.done", `,"item":%s`, either(
			fmt.Sprintf(
				`{"type":"function_call",%s"call_id":%q,"name":%q,"arguments":%q}`,
				namespace,
				id,
				tool,
				arguments,
			),
			fmt.Sprintf(
				`{"type":"message","role":"assistant","id":"m","content":[{"type":"output_text","text":%q}]}`,
				vendorAnswer,
			),
		))
		event("response.completed",
			`,"response":{"id":"r","usage":{"input_tokens":100,"output_tokens":1000,"total_tokens":1100}}`)
	case strings.HasSuffix(path, "/messages"):
		event(
			"message_start",
			`,"message":{"id":"m%d","type":"message","role":"assistant","model":"claude-sonnet-4-6","content":[],"usage":{"input_tokens":100,"output_tokens":1}}`,
			time.Now().UnixNano(),
		)
		event("content_block_start", `,"index":0,"content_block":%s`, either(
			fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, id, tool), `{"type":"text","text":""}`))
		event("content_block_delta", `,"index":0,"delta":%s`, either(
			fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, arguments),
			fmt.Sprintf(`{"type":"text_delta","text":%q}`, vendorAnswer),
		))
		event("content_block_stop", `,"index":0`)
		event("message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":1000}`,
			either("tool_use", "end_turn"))
		event("message_stop", "")
	case strings.HasSuffix(path, ":streamGenerateContent"):
		data(
			`{"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":100,"candidatesTokenCount":1000,"totalTokenCount":1100}}`,
			either(
				fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, tool, arguments),
				fmt.Sprintf(`{"text":%q}`, vendorAnswer),
			),
		)
	default:
		http.NotFound(w, r)
	}
}

//go:build limits && linux

package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/external/acp"
	"hecate/backend/feature/chat"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

func (t limitCase) page(kind, start, piece string) {
	t.serves(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", kind)
		if piece == "" {
			_, _ = io.WriteString(w, start)
		} else {
			writeForever(w, start, piece)
		}
	})
}

// browse uses a tool under a work policy that grants the site.
func (t limitCase) browse(tool, arguments string) string {
	spec := t.inPlace()
	spec.PresetID = test.Must(post[run.Preset](t.server, "/agent-presets", fields{
		"name":                         run.NewID("web"),
		"tools_enabled":                true,
		"network_allowed":              true,
		"browser_allowed":              true,
		"browser_interactions_allowed": true,
		"browser_allowed_origins":      []string{t.site},
	})).ID
	return t.attempt(spec, mock.Call{Name: tool, Arguments: strings.ReplaceAll(arguments, "{site}", t.site)})[0]
}

// webCases are about what is asked of a site, and what it sends.
func webCases() cases {
	address := func(t limitCase, n int) string { return `{"url":"` + sized(t.site+"/{text}")(n) + `"}` }
	const home = `{"url":"{site}"}`
	return cases{
		"`http_request`": func(t limitCase) {
			t.page("text/plain", "Hello.", "")
			t.bounds(t.n(0), "8192 bytes", func(n int) string { return t.browse("http_request", address(t, n)) })
			t.bounds(t.n(1), "1048576 bytes", func(n int) string {
				return t.browse("http_request", filled(`{"url":"{site}","method":"POST","body":"{text}"}`)(n))
			})
			t.serves(func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/again", http.StatusFound) })
			t.says(t.browse("http_request", home), fmt.Sprint(t.n(2), " redirects"))
		},
		"Its response": func(t limitCase) {
			t.page("text/plain", "", "a")
			t.cut(t.browse("http_request", home), t.n(0), "was cut")
			for _, piece := range []string{"<p>Words.", "<div>", "<b><table><a href=a>"} {
				t.page("text/html", "", piece)
				t.says(t.browse("http_request", home), "was cut")
			}
		},
		"A web search": func(t limitCase) {
			t.page("application/json", "{}", "")
			t.bounds(t.n(0), "400 bytes", func(n int) string {
				return t.browse("web_search", filled(`{"query":"{text}"}`)(n))
			})
		},
		"Its results": func(t limitCase) {
			t.page("application/json",
				`{"web":{"results":[`+series(`{"title":"Found","url":"https://example.com/%d"}`, 10_000)+`]}}`, "")
			for _, arguments := range []string{`{"query":"a"}`, `{"query":"a","count":1000}`} {
				if written := t.browse("web_search", arguments); strings.Count(written, "Found") != t.n(0) {
					t.Errorf("want %d results in %s", t.n(0), written)
				}
			}
		},
		"A search provider's answer": func(t limitCase) {
			t.page("application/json", `{"web":{"results":[{"title":"`, "a")
			t.says(t.browse("web_search", `{"query":"a"}`), "4 MiB")
			t.page("application/json", `{"web":{"results":[`+copies("0", t.n(0)/2-20)+`]}}`, "")
			t.says(t.browse("web_search", `{"query":"a"}`), "250,000 JSON values")
		},
		"A call": func(t limitCase) { // a call at these limits would start a browser for nothing
			flow := func(name string, n int) string {
				return t.browse("browser_flow",
					`{"url":"{site}","actions":[`+copies(`{"type":"click","role":"link","name":"`+name+`"}`, n)+`]}`)
			}
			for _, past := range []func(int) int{func(n int) int { return n + 1 }, farPastLimit} {
				t.says(t.browse("browser_inspect", address(t, past(t.n(0)))), "480 bytes")
				t.says(flow("a", past(t.n(1))), "1 to 6 actions")
				t.says(flow(letters(past(t.n(2))), 1), "256 bytes")
			}
		},
		"All its responses, unpacked": func(t limitCase) {
			t.page("text/html", "", "a")
			t.says(t.browse("browser_inspect", home), fmt.Sprintf("loaded more than %d MiB", t.n(0)>>20))
		},
		"One DevTools message, and all of them": func(t limitCase) {
			t.page(
				"text/html",
				fmt.Sprintf(
					`<script>alert("a".repeat(9)); fetch("/", {method: "POST", body: "a".repeat(%d)})</script>`,
					2*t.n(0),
				),
				"",
			)
			t.says(
				t.browse(
					"browser_flow",
					`{"url":"{site}","actions":[{"type":"wait_for","role":"link","name":"Never"}]}`,
				),
				"a message of more than 4 MiB",
			)
		},
		"The accessibility tree": func(t limitCase) {
			t.page("text/html", strings.Repeat("<p>"+letters(400), 2000), "")
			t.cut(t.browse("browser_inspect", home), t.n(0), "left out")
		},
	}
}

// rpcProgram is a program that answers JSON-RPC. In a method's commands, `reply` wraps its input as the result.
func (t limitCase) rpcProgram(methods map[string]string) string {
	text := `cd '` + t.folder + `'
reply() { printf '{"jsonrpc":"2.0","id":%s,"result":' "$id"; cat; echo '}'; }
while read -r line; do id=${line#*'"id":'}; id=${id%%[,\}]*}; case $line in` + "\n"
	for method, commands := range methods {
		text += `*'"method":"` + method + `"'*) ` + commands + " ;;\n"
	}
	return script(t.TempDir(), "peer", text+"esac; done")
}

const (
	endlessLine = `tr '\0' a < /dev/zero`
	oneTool     = `{"tools":[{"name":"look","inputSchema":{"type":"object"}}]}`
	mcpGreeting = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"own","version":"1"}}`
)

// result is the commands that answer with a text.
func (t limitCase) result(text string) string {
	name := run.NewID("result")
	t.write(name, text)
	return "reply < " + name
}

func (t limitCase) mcpProgram(list, call string) run.MCPServer {
	return run.MCPServer{
		Name: "own",
		Command: t.rpcProgram(
			map[string]string{"initialize": t.result(mcpGreeting), "tools/list": list, "tools/call": call},
		),
	}
}

// mcpSite answers a call with whatever a function writes.
func (t limitCase) mcpSite(kind string, call func(w io.Writer, start string)) run.MCPServer {
	t.serves(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		if json.NewDecoder(r.Body).Decode(&request) != nil || request.ID == nil {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		start := `{"jsonrpc":"2.0","id":` + string(request.ID) + `,"result":`
		w.Header().Set("Content-Type", "application/json")
		if request.Method != "tools/call" {
			fmt.Fprint(w, start, map[string]string{"initialize": mcpGreeting, "tools/list": oneTool}[request.Method],
				"}")
			return
		}
		w.Header().Set("Content-Type", kind)
		call(w, start)
	})
	return run.MCPServer{Name: "own", URL: t.site + "/" + run.NewID("mcp")}
}

func (t limitCase) callMCP(server run.MCPServer) string {
	spec := t.inPlace()
	spec.MCPServers = []run.MCPServer{server}
	return t.attempt(spec, mock.Call{Name: "mcp__own__look", Arguments: "{}"})[0]
}

type listedTools struct {
	Tools []struct{ Description, Problem string }
}

func (t limitCase) listMCP(list string) listedTools {
	return test.Must(post[listedTools](t.server, "/mcp/probe", t.mcpProgram(list, "true")))
}

// external gives the run of an agent that takes a prompt with these commands.
func (t limitCase) external(commands string) run.Run {
	agent := test.Must(post[acp.Agent](
		t.server,
		"/agent-adapters",
		acp.AgentSpec{Name: run.NewID("agent"), Command: t.rpcProgram(map[string]string{
			"initialize":     t.result(`{"protocolVersion":1}`),
			"session/new":    t.result(`{"sessionId":"s"}`),
			"session/prompt": commands + "; " + t.result(`{"stopReason":"end_turn"}`),
		})},
	))
	talk := test.Must(post[chat.Session](t.server, "/chat/sessions",
		chat.NewSession{AgentID: agent.ID, SessionSettings: chat.SessionSettings{Workspace: t.folder}}))
	return t.turn("/chat/sessions/"+talk.ID, chat.NewMessage{Content: "Go."})
}

// update is the command that sends one. It lies outside the folder, which the agent's checkpoints would copy.
func (t limitCase) update(fields string) string {
	dir := t.TempDir()
	test.Must(post[run.SandboxGrant](t.server, "/grants",
		run.GrantSpec{Folder: t.folder, Access: run.Access{Kind: run.GrantPath, Target: dir}}))
	return "tail -n 1 " + script(dir, "update",
		`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{`+fields+`}}}`)
}

// endless gives what a command prints before it fails on input that has no end.
func (t limitCase) endless(start string, args ...string) string {
	cmd := t.command(args...)
	var written bytes.Buffer
	cmd.Stdout, cmd.Stderr = &written, &written
	input := test.Must(cmd.StdinPipe())
	test.Must(0, cmd.Start())
	writeForever(input, start, "a")
	if cmd.Wait() == nil {
		t.Errorf("hecate %v did not fail", args)
	}
	return written.String()
}

// peerCases are about MCP servers, external agents, and the clients of the bridges.
func peerCases() cases {
	words := func(n int) string {
		return `"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"` + letters(n) + `"}`
	}
	plan := func(step string, n int) string { return `"sessionUpdate":"plan","entries":[` + copies(step, n) + `]` }
	return cases{
		"A message from a server": func(t limitCase) {
			says := fmt.Sprintf("more than %d MiB or 250,000 JSON values", t.n(0)>>20)
			crowded := `{"content":[` + copies("{}", t.n(0)/4) + `]}`
			for _, call := range []string{endlessLine, t.result(sized(`{"content":[{"type":"text","text":"{text}"}]}`)(t.n(0))), t.result(crowded)} {
				t.says(t.callMCP(t.mcpProgram(t.result(oneTool), call)), says)
			}
			t.says(
				t.callMCP(t.mcpSite("application/json", func(w io.Writer, start string) {
					writeForever(w, start+"[", `"`+letters(999)+"\",\n")
				})),
				says,
			)
			t.says(
				t.callMCP(t.mcpSite("application/json", func(w io.Writer, start string) {
					fmt.Fprint(w, start, `{"content":[`, copies("\n{}", t.n(1)), "]}}")
				})),
				says,
			)
			t.says(
				t.callMCP(t.mcpSite("text/event-stream", func(w io.Writer, start string) {
					writeForever(w, "data: "+start, " ")
				})),
				says,
			)
		},
		"A result": func(t limitCase) {
			text := `{"type":"text","text":"` + strings.Repeat(letters(1023)+" ", 24<<10-1) + `"}`
			t.cut(t.callMCP(t.mcpProgram(t.result(oneTool), t.result(`{"content":[`+text+`]}`))), t.n(0),
				"cut this result")
			t.bounds(t.n(1), "left out an image", func(n int) string {
				return t.callMCP(t.mcpProgram(t.result(oneTool), t.result(
					`{"content":[`+copies(`{"type":"image","mimeType":"image/png","data":"AAAA"}`, n)+`]}`,
				)))
			})
		},
		"A server's tools": func(t limitCase) {
			pages := func(name string) string {
				t.write("name", name)
				return `{ printf '{"nextCursor":"%s","tools":[{"name":"%s' $id $id; cat name; printf '"}]}'; } | reply`
			}
			got := len(t.listMCP(t.result(`{"tools":[` + series(`{"name":"t%d"}`, 2*t.n(0)) + `]}`)).Tools)
			if got != t.n(0) {
				t.Errorf("%d tools of one page were kept", got)
			}
			if got := len(t.listMCP(pages("")).Tools); got != t.n(1) {
				t.Errorf("%d pages were read", got)
			}
			if got := len(t.listMCP(pages(`","more":"` + letters(t.n(2)/8))).Tools); got != 8 {
				t.Errorf("%d large pages were read", got)
			}
		},
		"A tool's description; its schema": func(t limitCase) {
			tools := t.listMCP(t.result(`{"tools":[{"name":"a","description":"` + letters(
				1<<20,
			) + `"},{"name":"b","inputSchema":` + sized(`{"title":"{text}"}`)(t.n(1)+1) + `}]}`)).Tools
			t.cut(tools[0].Description, t.n(0), "…")
			t.says(tools[1].Problem, "64 KiB")
		},
		"A message from an agent": func(t limitCase) {
			const says = "more than 10 MB or 250,000 JSON values"
			r := t.external(t.update(words(t.n(0))) + ";" + t.update(plan("{}", t.n(0)/4)) + ";" + t.update(words(3)))
			timeline := t.get(runPath(r) + "/timeline")
			if r.Status != run.Completed || !strings.Contains(timeline, says) || !strings.Contains(timeline, `"aaa"`) {
				t.Errorf("the turn is %s: %.600s", r.Status, timeline)
			}
			t.says(t.external(t.result(`"`+letters(t.n(0))+`"`)).LastError, says)
			t.says(t.external(endlessLine).LastError, says)
		},
		"Its words and its calls' input in one turn": func(t limitCase) {
			thought := strings.Replace(words(t.n(0)/16), "message", "thought", 1)
			r := t.external("for n in $(seq 17); do " + t.update(thought) + "; done")
			t.says(r.LastError, "32 MiB in one turn")
			t.get(runPath(r) + "/timeline")
		},
		"The result of one of its calls; its plan": func(t limitCase) {
			r := t.external(
				t.update(
					`"sessionUpdate":"tool_call","toolCallId":"c","title":"Run","kind":"execute","status":"completed","rawInput":{"command":"a"},"rawOutput":"`+letters(
						2<<20,
					)+`"`,
				) +
					";" + t.update(
					plan(`{"content":"Step","priority":"low","status":"pending"}`, farPastLimit(t.n(1))),
				),
			)
			events := fetch[[]run.Event](t,
				"/events?event_type=tool.shell.output_chunk,assistant.plan&task_id="+r.TaskID)
			t.cut(string(events[0].Data), t.n(0), "…")
			if bytes.Count(events[1].Data, []byte("Step")) != t.n(1) {
				t.Errorf("the plan is %.200s", events[1].Data)
			}
		},
		"A file that it reads through Hecate": func(t limitCase) {
			t.writeSparse("a", 100*gigabyte)
			t.external(
				`echo '{"jsonrpc":"2.0","id":"r","method":"fs/read_text_file","params":{"sessionId":"s","path":"` + filepath.Join(
					t.folder,
					"a",
				) + `"}}'; head -n 1 > told`,
			)
			t.says(t.read("told"), "too large")
		},
		"A message to `hecate mcp serve` or `hecate acp serve`": func(t limitCase) {
			for _, bridge := range []string{"mcp", "acp"} {
				cmd := t.command(bridge, "serve")
				input, output := test.Must(cmd.StdinPipe()), bufio.NewReader(test.Must(cmd.StdoutPipe()))
				test.Must(0, cmd.Start())
				answer := func(message string) string {
					test.Must(fmt.Fprintln(input, message))
					return test.Must(output.ReadString('\n'))
				}
				const request = `{"jsonrpc":"2.0","id":7,"method":"initialize","params":{"protocolVersion":1,"more":"{text}"}}`
				t.says(answer(sized(request)(t.n(0)+1)), `"id":7,`, "more than 10 MB")
				t.says(
					answer(`{"method":"initialize","params":{"id":1,"more":[`+copies(
						"{}",
						t.n(1),
					)+`]},"jsonrpc":"2.0","id":"last"}`),
					`"id":"last",`,
					"250,000 JSON values",
				)
				if written := answer(sized(request)(t.n(0))); !strings.Contains(written, `"id":7,`) ||
					strings.Contains(written, "10 MB") {
					t.Errorf("%s answers a message at the limit with %.300s", bridge, written)
				}
				test.Must(0, input.Close())
				test.Must(0, cmd.Wait())
				t.says(t.endless("{", bridge, "serve"), "has not ended after 128 MiB")
			}
		},
	}
}

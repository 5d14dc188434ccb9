package mcp

import (
	"bytes"
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// FoundServer is one server in another client's configuration.
type FoundServer struct {
	ServerSettings
	Problem string   `json:"problem,omitempty" doc:"Why it cannot be used."`
	Notes   []string `json:"notes,omitempty" doc:"What does not carry over."`
}

const maxNesting = 100

// fence matches what a copy from a README may have around it.
var fence = regexp.MustCompile("^\\s*```\\w*|```\\s*$")

// parse reads the servers of Claude Desktop, Claude Code, Cursor, VS Code, Codex, opencode or Zed: a whole
// file, or just its list of servers, with or without the braces.
func parse(text []byte) ([]FoundServer, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), text)
	if err != nil || !utf8.Valid(text) || bytes.ContainsRune(text, 0) {
		return nil, invalid("The configuration is not text in UTF-8.").Try("Save it as UTF-8.")
	} else if tooDeep(text) {
		return nil, invalid("The configuration is nested more than %d levels deep.", maxNesting)
	}
	text = fence.ReplaceAll(text, nil)
	if tomlStart.Match(text) {
		if text, err = codexServers(text); err != nil {
			return nil, err
		}
	}
	root, err := hujson.Parse(append(text, '\n')) // a last comment needs its line to end
	if err != nil {
		var again error
		root, again = hujson.Parse(slices.Concat([]byte("{"), text, []byte("\n}")))
		if again != nil {
			where, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ":") // the rest may quote a secret
			return nil, invalid(
				"The configuration is not valid JSON at %s.",
				where,
			).Try("Look there for a missing comma, quote or brace.")
		}
	}
	root.Standardize()
	var found []FoundServer
	listed := false
	collect := func(servers hujson.Value, always bool) {
		for name, value := range members(servers) {
			server := readServer(name, value)
			server.Always = server.Always && always
			i := slices.IndexFunc(found, func(earlier FoundServer) bool { return earlier.Name == server.Name })
			if i >= 0 {
				if found[i].connectionKey() == server.connectionKey() {
					continue
				}
				server.Problem = "An earlier server has the same name."
			}
			found = append(found, server)
			if len(found) > maxSaved {
				return
			}
		}
	}
	for _, path := range serverLists(root) {
		if servers := root.Find(path); servers != nil {
			listed = true
			if servers.Value.Kind() != '{' {
				return nil, invalid("%s must be an object that holds each server under its name.", path[1:])
			}
			collect(*servers, true)
		}
	}
	if projects := root.Find("/projects"); projects != nil { // Claude Code's servers for single folders
		for _, project := range members(*projects) {
			if servers := project.Find("/mcpServers"); servers != nil {
				listed = true
				collect(*servers, false)
			}
		}
	}
	if name := root.Find("/name"); !listed && name != nil && name.Value.Kind() == '"' {
		found = []FoundServer{readServer(scalar(*name), root)}
	} else if !listed {
		collect(root, true)
	}
	switch {
	case len(found) > maxSaved:
		return nil, invalid("The configuration has more than %d servers.", maxSaved)
	case !listed && !slices.ContainsFunc(found, func(s FoundServer) bool { return !namesSavedServer(s.MCPServer) }):
		return nil, invalid(
			"The configuration names no MCP server.",
		).Try(`Give the part that starts with "mcpServers", "servers", "mcp" or "context_servers".`)
	}
	return found, nil
}

// serverLists gives the places where a configuration may list its servers.
func serverLists(root hujson.Value) []string {
	paths := []string{"/mcpServers", "/servers", "/mcp.servers", "/mcp_servers", "/context_servers"}
	// The first form of opencode's has them right under mcp, where one may be named servers.
	kind := root.Find("/mcp/servers/type")
	if root.Find("/mcp/servers") == nil || kind != nil && kind.Value.Kind() == '"' {
		return append(paths, "/mcp")
	}
	return append(paths, "/mcp/servers")
}

// tooDeep guards a parser that recurses.
func tooDeep(text []byte) bool {
	depth, quoted := 0, false
	for i := 0; i < len(text) && depth <= maxNesting; i++ {
		switch c := text[i]; {
		case quoted && c == '\\':
			i++
		case c == '"' || c == '\n':
			quoted = !quoted && c == '"'
		case !quoted && (c == '{' || c == '['):
			depth++
		case !quoted && (c == '}' || c == ']'):
			depth--
		}
	}
	return depth > maxNesting
}

// members gives an object's members in order, repeated names included.
func members(value hujson.Value) func(func(string, hujson.Value) bool) {
	return func(yield func(string, hujson.Value) bool) {
		if object, ok := value.Value.(*hujson.Object); ok {
			for _, member := range object.Members {
				if !yield(scalar(member.Name), member.Value) {
					return
				}
			}
		}
	}
}

func scalar(value hujson.Value) string {
	literal, _ := value.Value.(hujson.Literal)
	return literal.String()
}

var onlyVariable = regexp.MustCompile(`^\$\{(?:env:([A-Za-z_]\w*)|([A-Z_][A-Z0-9_]*))\}$`)

// values writes a reference to a variable in Hecate's way, and guards text that only looks like one of Hecate's forms.
func values(given map[string]*looseString) map[string]string {
	maps.DeleteFunc(given, func(_ string, value *looseString) bool { return value == nil })
	if len(given) == 0 {
		return nil
	}
	values := map[string]string{}
	for name, value := range given {
		text := string(*value)
		if strings.HasPrefix(text, encodedPrefix) || text == Redacted ||
			(wholeVariable.MatchString(text) && text != strings.ToUpper(text)) {
			text = encodedPrefix + base64.StdEncoding.EncodeToString([]byte(text))
		}
		values[name] = onlyVariable.ReplaceAllString(text, "$$$1$2")
	}
	return values
}

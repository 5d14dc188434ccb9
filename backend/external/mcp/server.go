package mcp

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"hecate/backend/core/run"
)

// The approval policies of a server or of one tool.
const (
	Auto            = "auto"
	RequireApproval = "require_approval"
	Block           = "block"
)

// Bounds on one server's configuration.
const (
	maxNameBytes    = 64
	maxServerBytes  = 128 << 10
	maxStartTimeout = time.Hour
)

var headerName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")

// Seal checks a task's servers and gives them as they may be stored, with their
// secrets moved to the key store. Sealing the result again changes nothing.
func (s *Servers) Seal(servers []run.MCPServer) ([]run.MCPServer, error) {
	if len(servers) > s.limits.MaxServers {
		return nil, invalid("mcp_servers has %d entries, and the limit is %d.", len(servers), s.limits.MaxServers).
			Try("Leave some out, or raise HECATE_TASK_MAX_MCP_SERVERS_PER_TASK.")
	}
	sealed := slices.Clone(servers)
	for i := range sealed {
		server := &sealed[i]
		normalize(server)
		if err := s.checkEntry(*server); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(sealed[:i], named(server.Name)) {
			return nil, invalid(
				"Two entries of mcp_servers are named %q.",
				server.Name,
			).Try("Give each a name of its own.")
		}
	}
	for i := range sealed {
		if err := s.vault.seal(&sealed[i], nil); err != nil {
			return nil, err
		}
	}
	return sealed, nil
}

func named(name string) func(run.MCPServer) bool {
	return func(server run.MCPServer) bool { return server.Name == name }
}

func normalize(server *run.MCPServer) {
	for _, field := range []*string{&server.Name, &server.Command, &server.URL, &server.Dir} {
		*field = strings.TrimSpace(*field)
	}
}

// namesSavedServer reports whether an entry only names a saved server.
func namesSavedServer(entry run.MCPServer) bool { return entry.Command == "" && entry.URL == "" }

func (s *Servers) checkEntry(entry run.MCPServer) error {
	_, saved := s.find(entry.Name)
	switch {
	case saved && namesSavedServer(entry) && len(entry.Args)+len(entry.Env)+len(entry.Headers)+len(entry.Dir) == 0:
		return checkChoices(entry)
	case !saved && namesSavedServer(entry) && entry.Name != "":
		return invalid("The MCP server %.70q has neither a command nor a url, and no saved server has that name.",
			entry.Name).Try("Give one of the two, or add the server in Settings.")
	}
	if err := check(entry); err != nil {
		return err
	}
	return checkMove(ServerSettings{MCPServer: entry}, s.vault.storedFor(entry))
}

func check(server run.MCPServer) error {
	wrong := func(problem string) error { return invalid("The MCP server %q %s.", server.Name, problem) }
	size, _ := json.Marshal(server) // strings always encode
	switch {
	case server.Name == "":
		return invalid("An MCP server needs a name.")
	case len(server.Name) > maxNameBytes ||
		strings.ContainsFunc(server.Name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return invalid(
			"%.70q cannot name an MCP server: a name is one line of at most %d bytes.",
			server.Name,
			maxNameBytes,
		)
	case len(size) > maxServerBytes:
		return wrong("has more than 128 KiB of settings")
	case namesSavedServer(server):
		return wrong("needs a command or a url")
	case server.Command != "" && server.URL != "":
		return wrong("has both a command and a url, and can have only one")
	case server.Command != "" && len(server.Headers) > 0:
		return wrong("has headers, which go with a url; a command takes env")
	case server.URL != "" && len(server.Args)+len(server.Env)+len(server.Dir) > 0:
		return wrong("has args, env or cwd, which go with a command; a url takes headers")
	case server.URL != "" && server.Confined:
		return wrong("has a url, and only a command can be confined")
	case server.URL != "" && !placeholder.MatchString(server.URL) && urlProblem(server.URL) != "":
		return wrong(urlProblem(server.URL))
	case strings.ContainsRune(server.Command+server.Dir+strings.Join(server.Args, ""), 0):
		return wrong("has a NUL character in its command")
	}
	for name, value := range server.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0) {
			return invalid("The MCP server %q has a variable, %.40q, that no program can be given.", server.Name, name)
		}
	}
	for name, value := range server.Headers {
		if !headerName.MatchString(name) || strings.ContainsFunc(strings.TrimSpace(value), unicode.IsControl) {
			return invalid(
				"The MCP server %q has a header, %.40q, with a character that HTTP does not allow.",
				server.Name,
				name,
			)
		}
	}
	return checkChoices(server)
}

func urlProblem(address string) string {
	switch u, err := url.Parse(address); {
	case err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https"):
		return "needs a url that starts with http:// or https://"
	case u.User != nil:
		return "has credentials in its url; put them in a header, which is kept secret"
	}
	return ""
}

func checkChoices(server run.MCPServer) error {
	choices := append(slices.Collect(maps.Values(server.ToolPolicies)), cmp.Or(server.ApprovalPolicy, Auto))
	for _, choice := range choices {
		if choice != Auto && choice != RequireApproval && choice != Block {
			return invalid(
				"The MCP server %q has the approval_policy %.40q; the choices are auto, require_approval and block.",
				server.Name,
				choice,
			)
		}
	}
	if server.TimeoutMS < 0 || server.TimeoutMS > maxStartTimeout.Milliseconds() {
		return invalid("The MCP server %q needs a time limit of at most an hour.", server.Name)
	}
	return nil
}

// policyOf gives a tool's own policy, or else its server's.
func policyOf(server run.MCPServer, tool string) string {
	return cmp.Or(server.ToolPolicies[tool], server.ApprovalPolicy, Auto)
}

// address is how a person knows a server. It has no credential and no variable's value in it.
func address(server run.MCPServer) string {
	server = masked(server)
	return cmp.Or(server.URL, strings.Join(append([]string{server.Command}, server.Args...), " "))
}

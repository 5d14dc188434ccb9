package mcp

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/core/sandboxes"
	"hecate/backend/platform/fault"
	"hecate/backend/sandbox"
)

// source is a server as it is stored, with where it came from.
type source struct {
	run.MCPServer
	savedID, consentID string
	client             *OAuthClient
}

// endpoint is a server with its secrets and variables filled in. It is never stored.
type endpoint struct {
	source
	*masker
	timeout   time.Duration
	workspace string            // the server's root
	sandbox   *sandboxes.Server // nil unless it is confined
}

// placeholder matches ${NAME}, ${NAME:-default}, ${env:NAME} and ${input:name}, as other clients write them.
var placeholder = regexp.MustCompile(`\$\{(env:|input:)?([A-Za-z_][\w.-]*|/)(:-[^}]*)?\}`)

// resolveEndpoint fills a server in for a run in the workspace, which may be "".
func (s *Servers) resolveEndpoint(ctx context.Context, from source, workspace string) (endpoint, error) {
	e := endpoint{
		source:    from,
		workspace: workspace,
		masker:    new(masker),
		timeout:   cmp.Or(time.Duration(from.TimeoutMS)*time.Millisecond, s.limits.StartTimeout),
	}
	home, _ := os.UserHomeDir() // without one, a program starts where Hecate did
	places := map[string]string{
		"userHome":                home,
		"workspaceFolder":         cmp.Or(workspace, home),
		"workspaceFolderBasename": filepath.Base(cmp.Or(workspace, home)),
		"pathSeparator":           string(filepath.Separator),
		"/":                       string(filepath.Separator),
	}
	var problem error
	expand := func(text string) string {
		return placeholder.ReplaceAllStringFunc(text, func(match string) string {
			parts := placeholder.FindStringSubmatch(match)
			kind, name, otherwise := parts[1], parts[2], parts[3]
			if place, known := places[name]; known && kind == "" {
				return place
			}
			value, set := sandbox.Variable(ctx, name)
			switch {
			case kind == "input:":
				problem = invalid("It has the blank %s, which VS Code would ask you to fill.", match).
					Try("Edit the server, and enter the value.")
			case value == "" && otherwise != "":
				return strings.TrimPrefix(otherwise, ":-")
			case !set:
				problem = invalid("It needs the variable %s, which is not set.", name).
					Try("Set it and start Hecate again, or enter the value itself.")
			}
			e.note(name, value)
			return value
		})
	}
	if from.client != nil {
		e.client = new(*from.client)
	}
	err := eachSecret(&e.MCPServer, e.client, func(key, value string) (string, error) {
		if value == Redacted {
			secrets, err := s.vault.read(from.SecretsID)
			if err != nil {
				return "", err
			}
			value = secrets[key]
		}
		if plain, err := decoded(value); plain != nil && err == nil {
			value = string(plain)
		} else {
			value = expand(wholeVariable.ReplaceAllString(value, "$${$1}"))
		}
		e.note(key, value)
		return value, nil
	})
	if err == nil {
		err = eachInlineSecret(&e.MCPServer, func(part inlineSecret) (string, error) {
			kept, _ := s.vault.read(from.SecretsID) // it is missed only where a part needs it
			return part.whole(from.Name, kept)
		})
	}
	_ = eachInlineSecret(&e.MCPServer, func(part inlineSecret) (string, error) { // it cannot fail
		for _, value := range part.secrets {
			e.note("secret", value)
		}
		return part.text, nil
	})
	path := func(text string) string {
		if text == "~" || strings.HasPrefix(text, "~/") {
			text = home + text[1:]
		}
		return expand(text)
	}
	e.URL, e.Command, e.Dir, e.Args = expand(e.URL), path(e.Command), path(e.Dir), slices.Clone(e.Args)
	for i, arg := range e.Args {
		e.Args[i] = path(arg)
	}
	// Not the workspace: there, a launcher such as npx would obey files that a repository or an agent wrote.
	if e.Command != "" && !filepath.IsAbs(e.Dir) {
		e.Dir = filepath.Join(home, e.Dir)
	}
	if err == nil {
		err = problem
	}
	if err == nil && e.Command == "" && urlProblem(e.URL) != "" {
		err = invalid("It %s.", urlProblem(e.URL))
	}
	if err != nil {
		return e, &serverError{reason: fault.Of(err).Message, remedy: fault.Of(err).Remedy}
	}
	return e, nil
}

// key is the same for endpoints that differ at most in their workspace, and are not confined to it.
func (e endpoint) key() string {
	return digest(e.savedID, e.Command, e.Args, e.Dir, e.environ(), e.URL, e.Headers, e.sandboxKey())
}

func (e endpoint) environ() (env []string) {
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		env = append(env, name+"="+e.Env[name])
	}
	return env
}

// sources lists a task's servers: its own entries, then the saved ones that are
// always on, then those of its folder's own files. The first of a name wins.
func (s *Servers) sources(entries []run.MCPServer, folder string) (sources []source, notices []string) {
	var all []source
	for _, entry := range entries {
		if saved, found := s.find(entry.Name); !namesSavedServer(entry) {
			all = append(all, source{MCPServer: entry})
		} else if found {
			all = append(all, saved.pickedBy(entry))
		} else {
			notices = append(
				notices,
				"The MCP server "+entry.Name+" is no longer in Settings, so its tools are missing.",
			)
		}
	}
	for _, saved := range s.saved.List() {
		if saved.Always {
			all = append(all, saved.source())
		}
	}
	own, changed := s.consented(folder)
	for _, next := range append(all, own...) {
		switch {
		case slices.ContainsFunc(sources, func(earlier source) bool { return earlier.Name == next.Name }):
		case len(sources) == s.limits.MaxServers:
			notices = append(
				notices,
				"The MCP server "+next.Name+" was left out, since the task has as many as it may.",
			)
		default:
			sources = append(sources, next)
		}
	}
	return sources, append(notices, changed...)
}

// Resolve gives the servers that a task or chat with these entries would have,
// with their secrets filled in, for an agent that connects to them itself. It
// cannot be held to a list of tools, so a server that blocks any is left out.
// The result must not be stored.
func (s *Servers) Resolve(
	ctx context.Context,
	entries []run.MCPServer,
	folder string,
) (servers []run.MCPServer, notices []string) {
	sources, notices := s.sources(entries, folder)
	for _, from := range sources {
		if from.ApprovalPolicy == Block || slices.Contains(slices.Collect(maps.Values(from.ToolPolicies)), Block) {
			notices = append(
				notices,
				"The MCP server "+from.Name+" has tools that are turned off, so it is not handed to an external agent.",
			)
			continue
		}
		if from.Confined {
			notices = append(
				notices,
				"The MCP server "+from.Name+" must run in a sandbox, so the agent may not start it itself.",
			)
			continue
		}
		e, err := s.resolveEndpoint(ctx, from, folder)
		if err != nil {
			notices = append(notices, e.explain(err).notice(from.Name))
			continue
		}
		if token := s.auth.header(ctx, e, ""); token != "" {
			e.Headers = maps.Collect(maps.All(e.Headers))
			e.Headers["Authorization"] = token
		}
		e.SecretsID = ""
		if slices.Contains(slices.Collect(maps.Values(e.ToolPolicies)), RequireApproval) {
			e.ApprovalPolicy = RequireApproval // so that the user is told who does the asking now
		}
		servers = append(servers, e.MCPServer)
	}
	return servers, notices
}

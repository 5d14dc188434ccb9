package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"mvdan.cc/sh/v3/shell"

	"hecate/backend/core/run"
)

// foreignServer has the fields of every client's form of a server.
type foreignServer struct {
	command        commandLine
	args           []looseString
	dir, url, kind string
	env, headers   map[string]*looseString
	disabled       bool
	enabled        *bool
	disabledTools  []string
	oauth          foreignOAuth

	// Codex's
	enabledTools    *[]string
	passedVariables []string
	tokenVariable   string
	headerVariables map[string]string
	startSeconds    float64
	startMS         float64
}

func (f *foreignServer) fields() map[string]any {
	return map[string]any{
		"command":              &f.command,
		"args":                 &f.args,
		"cwd":                  &f.dir,
		"env":                  &f.env,
		"environment":          &f.env,
		"url":                  &f.url,
		"serverUrl":            &f.url,
		"httpUrl":              &f.url,
		"headers":              &f.headers,
		"http_headers":         &f.headers,
		"type":                 &f.kind,
		"transport":            &f.kind,
		"disabled":             &f.disabled,
		"enabled":              &f.enabled,
		"disabledTools":        &f.disabledTools,
		"disabled_tools":       &f.disabledTools,
		"enabled_tools":        &f.enabledTools,
		"oauth":                &f.oauth,
		"env_vars":             &f.passedVariables,
		"bearer_token_env_var": &f.tokenVariable,
		"env_http_headers":     &f.headerVariables,
		"startup_timeout_sec":  &f.startSeconds,
		"startup_timeout_ms":   &f.startMS,
	}
}

// labels say nothing about how a server is run.
var labels = []string{"name", "description", "gallery", "version", "source"}

// looseString is a string that may have been written as a number or a truth value.
type looseString string

func (w *looseString) UnmarshalJSON(data []byte) error {
	if literal := hujson.Literal(data); !literal.IsValid() || literal.Kind() == 'n' {
		return errors.New("not a string")
	}
	*w = looseString(hujson.Literal(data).String())
	return nil
}

// commandLine is a program's name, opencode's list of words, or the object of Zed's older settings.
type commandLine struct {
	Path string
	Args []looseString
	Env  map[string]*looseString

	split bool // Path is one word, whatever it holds
}

func (c *commandLine) UnmarshalJSON(data []byte) error {
	c.split = data[0] != '"'
	switch data[0] {
	case '[':
		if err := json.Unmarshal(data, &c.Args); err != nil || len(c.Args) == 0 {
			return errors.New("not a list of words")
		}
		c.Path, c.Args = string(c.Args[0]), c.Args[1:]
		return nil
	case '{':
		type plain commandLine
		return json.Unmarshal(data, (*plain)(c))
	}
	return json.Unmarshal(data, &c.Path)
}

// foreignOAuth is a registered client. opencode has false there for a server that needs none.
type foreignOAuth OAuthClient

func (o *foreignOAuth) UnmarshalJSON(data []byte) error {
	if string(data) == "false" {
		return nil
	}
	var given struct {
		ClientID, ClientSecret string
		CallbackPort           int
		ID                     string `json:"client_id"`
		Secret                 string `json:"client_secret"`
		Port                   int    `json:"callback_port"`
	}
	err := json.Unmarshal(data, &given)
	o.ID, o.Secret = cmp.Or(given.ClientID, given.ID), cmp.Or(given.ClientSecret, given.Secret)
	o.Port = cmp.Or(given.CallbackPort, given.Port)
	return err
}

// opencodeVariable matches {env:NAME}, and the other clients' ${env:NAME}, which it is rewritten as.
var opencodeVariable = regexp.MustCompile(`\$?(\{env:[A-Za-z_]\w*\})`)

func readServer(name string, value hujson.Value) FoundServer {
	found := FoundServer{}
	found.Name, found.ApprovalPolicy = name, RequireApproval
	var f foreignServer
	fields, seen := f.fields(), map[string]bool{}
	for key, field := range members(value) {
		text := opencodeVariable.ReplaceAll(field.Pack(), []byte("$$$1"))
		if into := fields[key]; into != nil && (seen[key] || json.Unmarshal(text, into) != nil) {
			found.Problem = fmt.Sprintf("Its %q is given twice, or has the wrong form.", key)
		} else if into == nil && !slices.Contains(labels, key) {
			found.Notes = append(found.Notes, fmt.Sprintf("Hecate does not use its %.40q.", key))
		}
		seen[key] = true
	}
	found.Always = !f.disabled && (f.enabled == nil || *f.enabled)
	found.Problem = cmp.Or(found.Problem, f.setConnection(&found.MCPServer))
	f.setPolicies(&found.MCPServer)
	if f.oauth.ID != "" {
		found.OAuth = new(OAuthClient(f.oauth))
	}
	found.Notes = append(found.Notes, f.notes(value.Pack())...)
	if seen["settings"] && namesSavedServer(found.MCPServer) {
		found.Problem = "A Zed extension starts it, so the file does not hold its command. Add it by hand."
	}
	if err := found.ServerSettings.check(); err != nil {
		found.Problem = cmp.Or(found.Problem, err.Error())
	}
	return found
}

func (f *foreignServer) setConnection(server *run.MCPServer) (problem string) {
	server.Command, server.Dir, server.URL = f.command.Path, f.dir, f.url
	normalize(server)
	for _, arg := range slices.Concat(f.command.Args, f.args) {
		server.Args = append(server.Args, string(arg))
	}
	if f.kind == "local" && server.Dir != "" && !filepath.IsAbs(server.Dir) &&
		!strings.ContainsAny(server.Dir[:1], "~$") {
		server.Dir = "${workspaceFolder}/" + server.Dir // as opencode takes it
	}
	if f.env == nil {
		f.env = f.command.Env
	}
	server.Env, server.Headers = values(f.env), values(f.headers)
	for _, name := range f.passedVariables {
		setDefault(&server.Env, name, "${env:"+name+":-}") // Codex passes over one that is not set
	}
	for header, name := range f.headerVariables {
		setDefault(&server.Headers, header, "$"+name)
	}
	if f.tokenVariable != "" {
		setDefault(&server.Headers, "Authorization", "Bearer ${env:"+f.tokenVariable+"}")
	}
	// A time that was raised carries over. A short one was chosen against a default that is lower than Hecate's.
	if limit := cmp.Or(f.startSeconds*1000, f.startMS); limit > usualStartMS {
		server.TimeoutMS = int64(min(limit, float64(maxStartTimeout.Milliseconds())))
	}
	// Cursor takes a whole command line. A path with a space in it stays one word.
	first, _, line := strings.Cut(server.Command, " ")
	if !line || f.command.split || len(server.Args) > 0 || strings.ContainsAny(first, `/\$"'`) {
		return ""
	}
	words, err := shell.Fields(server.Command, nil)
	if err != nil || strings.ContainsAny(server.Command, `$\~*{`) {
		return "Its command is a line for a shell. Put its arguments in \"args\"."
	}
	server.Command, server.Args = words[0], words[1:]
	return ""
}

// usualStartMS is the default of HECATE_MCP_START_TIMEOUT.
const usualStartMS = 120_000

func setDefault(values *map[string]string, name, value string) {
	if *values == nil {
		*values = map[string]string{}
	}
	if _, set := (*values)[name]; !set {
		(*values)[name] = value
	}
}

func (f *foreignServer) setPolicies(server *run.MCPServer) {
	for _, name := range f.disabledTools {
		setDefault(&server.ToolPolicies, name, Block)
	}
	if f.enabledTools == nil {
		return
	}
	server.ApprovalPolicy = Block
	for _, name := range *f.enabledTools {
		setDefault(&server.ToolPolicies, name, RequireApproval)
	}
}

func (f *foreignServer) notes(text []byte) (notes []string) {
	if f.kind == "sse" {
		notes = append(notes, "It is set up for the older SSE transport. "+
			"Hecate needs its Streamable HTTP address, which often ends in /mcp.")
	}
	if bytes.Contains(text, []byte("${input:")) {
		notes = append(notes, "It has a value that VS Code asks for at the start. Edit the server to enter it.")
	}
	if bytes.Contains(text, []byte("{file:")) {
		notes = append(notes, "It has a value that opencode reads from a file. Edit the server to enter it.")
	}
	return notes
}

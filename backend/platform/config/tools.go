package config

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hecate/backend/platform/fault"
)

// Tools is what the environment says about http_request and web_search.
type Tools struct {
	HTTP   HTTP
	Search Search
}

// HTTP bounds http_request.
type HTTP struct {
	Timeout          time.Duration
	MaxResponseBytes int
	AllowPrivate     bool
	AllowedHosts     []string
}

// Search sets up web_search. With no provider, Settings may give one and its key.
type Search struct {
	Provider, APIKey, Endpoint    string
	Timeout                       time.Duration
	MaxResults                    int
	SafeSearch, Country, Language string
}

// SearchVariable names the provider of web search, and locks it in Settings.
const SearchVariable = searchPrefix + "PROVIDER"

const searchPrefix = "HECATE_TASK_WEB_SEARCH_"

// searchKeys holds each provider's own name for its key.
var searchKeys = map[string]string{"brave": "BRAVE_SEARCH_API_KEY", "tavily": "TAVILY_API_KEY", "exa": "EXA_API_KEY"}

func (v *variables) tools() Tools {
	return Tools{Search: v.search(), HTTP: HTTP{
		Timeout:          v.duration("HECATE_TASK_HTTP_TIMEOUT", 30*time.Second),
		MaxResponseBytes: v.number("HECATE_TASK_HTTP_MAX_RESPONSE_BYTES", 256<<10),
		AllowPrivate:     v.flag("HECATE_TASK_HTTP_ALLOW_PRIVATE_IPS"),
		AllowedHosts:     splitList(v.values["HECATE_TASK_HTTP_ALLOWED_HOSTS"]),
	}}
}

func (v *variables) search() Search {
	s := Search{
		Provider:   strings.ToLower(v.values[SearchVariable]),
		Endpoint:   v.values[searchPrefix+"ENDPOINT"],
		Timeout:    v.duration(searchPrefix+"TIMEOUT", 15*time.Second),
		MaxResults: v.number(searchPrefix+"MAX_RESULTS", 5),
		SafeSearch: strings.ToLower(cmp.Or(v.values[searchPrefix+"SAFE_SEARCH"], "moderate")),
		Country:    v.values[searchPrefix+"COUNTRY"],
		Language:   v.values[searchPrefix+"SEARCH_LANG"],
	}
	if !slices.Contains([]string{"off", "moderate", "strict"}, s.SafeSearch) {
		v.refuse(searchPrefix+"SAFE_SEARCH", "off, moderate or strict")
	}
	u, err := url.Parse(s.Endpoint)
	if s.Endpoint != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		v.refuse(searchPrefix+"ENDPOINT", "an http or https URL")
	}
	if s.Provider == "" {
		return s
	}
	alias := searchKeys[s.Provider]
	s.APIKey = cmp.Or(v.values[searchPrefix+"API_KEY"], v.values[alias])
	switch {
	case alias == "":
		v.refuse(SearchVariable, "brave, tavily or exa")
	case s.APIKey == "" && s.Endpoint == "": // a proxy may add the key itself
		v.fail(fault.New(fault.Invalid, "%s is %q, but there is no key for it.", SearchVariable, s.Provider).
			Try("Set %sAPI_KEY or %s, or unset the provider and choose one in Settings.", searchPrefix, alias))
	}
	return s
}

// BrowserVariable names the browser to use, and locks the choice in Settings.
const BrowserVariable = "HECATE_TASK_BROWSER_EXECUTABLE"

// Browser is what the environment says about the browser tools.
type Browser struct {
	// Executable is checked at each use, so a wrong one turns off the tools and nothing else.
	Executable   string
	Timeout      time.Duration
	AllowPrivate bool
}

func (v *variables) browser() Browser {
	return Browser{
		Executable:   v.values[BrowserVariable],
		Timeout:      v.duration("HECATE_TASK_BROWSER_TIMEOUT", 20*time.Second),
		AllowPrivate: v.flag("HECATE_TASK_BROWSER_ALLOW_PRIVATE_IPS"),
	}
}

// Code pins the programs behind code_intelligence. An empty path leaves that
// program to be found on PATH.
type Code struct {
	Gopls, TSC, Pyright, RustAnalyzer, Clangd, ASTGrep string
}

// The variables that fill Code.
const (
	GoplsVariable        = "HECATE_CODEINTEL_GOPLS_PATH"
	TSCVariable          = "HECATE_CODEINTEL_TSC_PATH"
	PyrightVariable      = "HECATE_CODEINTEL_PYRIGHT_PATH"
	RustAnalyzerVariable = "HECATE_CODEINTEL_RUST_ANALYZER_PATH"
	ClangdVariable       = "HECATE_CODEINTEL_CLANGD_PATH"
	ASTGrepVariable      = "HECATE_CODEINTEL_AST_GREP_PATH"
)

func (v *variables) code() Code {
	pin := func(name string) string {
		if v.values[name] != "" && !filepath.IsAbs(v.values[name]) {
			v.refuse(name, "the absolute path of a program")
		}
		return v.values[name]
	}
	return Code{
		Gopls: pin(GoplsVariable), TSC: pin(TSCVariable), Pyright: pin(PyrightVariable),
		RustAnalyzer: pin(RustAnalyzerVariable), Clangd: pin(ClangdVariable), ASTGrep: pin(ASTGrepVariable),
	}
}

// MCP bounds the use of external servers.
type MCP struct {
	MaxServers   int // for one task
	StartTimeout time.Duration
	CallTimeout  time.Duration
	IdleTimeout  time.Duration
	// ToolTokens is the size of the definitions past which a model loads them as it needs them.
	ToolTokens int
}

func (v *variables) mcp() MCP {
	return MCP{
		MaxServers:   v.number("HECATE_TASK_MAX_MCP_SERVERS_PER_TASK", 16),
		StartTimeout: v.duration("HECATE_MCP_START_TIMEOUT", 2*time.Minute),
		CallTimeout:  v.duration("HECATE_MCP_CALL_TIMEOUT", 10*time.Minute),
		IdleTimeout:  v.duration("HECATE_MCP_IDLE_TIMEOUT", 30*time.Minute),
		ToolTokens:   v.number("HECATE_MCP_TOOL_TOKENS", 4000),
	}
}

// Sandbox is what the environment says about commands and terminals.
type Sandbox struct {
	AllowPrivate      bool
	AllowedHosts      []string
	OperatorTerminals bool
	AllowNoSandbox    bool
}

// NoSandboxVariable accepts, for unattended use, that commands run with no sandbox where there is none.
const NoSandboxVariable = "HECATE_ALLOW_NO_SANDBOX"

func (v *variables) sandbox() Sandbox {
	return Sandbox{
		AllowPrivate:      v.flag("HECATE_TASK_SHELL_ALLOW_PRIVATE_IPS"),
		AllowedHosts:      splitList(v.values["HECATE_TASK_SHELL_ALLOWED_HOSTS"]),
		OperatorTerminals: v.flag("HECATE_OPERATOR_TERMINALS"),
		AllowNoSandbox:    v.flag(NoSandboxVariable),
	}
}

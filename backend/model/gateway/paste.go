package gateway

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
)

// unquote trims the whitespace and quotation marks that come with a pasted value.
func unquote(text string) string {
	return strings.Trim(text, " \t\r\n\u00a0\u200b\ufeff\"'`“”‘’")
}

const maxSecretBytes = 8192

// keyPrefix matches what precedes a key that was pasted from a .env file or a curl command.
var keyPrefix = regexp.MustCompile(`^((export +)?[A-Z0-9_]*API_KEY *=|(?i:(authorization: *)?bearer +|x-api-key:))`)

func cleanKey(pasted string) (string, error) {
	key := unquote(keyPrefix.ReplaceAllString(unquote(pasted), ""))
	if len(key) > maxSecretBytes {
		return "", fault.New(fault.Invalid, "The API key is longer than 8 KiB.").Try("Copy the key again, on its own.")
	}
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fault.New(fault.Invalid,
			"The API key holds a space, a line break or another character that no key has.").
			Try("Copy the key again, on its own.")
	}
	return key, nil
}

// endpoints are the paths that a pasted address may end in, with the protocol that each implies.
var endpoints = []struct {
	path     string
	protocol llm.Protocol
}{
	{"/chat/completions", llm.ChatCompletions}, {"/responses", llm.Responses}, {"/messages", llm.Anthropic},
	{"/api/chat", llm.Ollama}, {"/api/generate", llm.Ollama}, {"/api/tags", llm.Ollama}, {"/models", ""},
}

// cleanURL accepts a server's address as people paste it: with or without the
// scheme, /v1, a final slash or the path of an endpoint. It gives the base in
// OpenAI's style, and the protocol: the one passed, or else any that the path shows.
func cleanURL(pasted string, protocol llm.Protocol) (string, llm.Protocol, error) {
	text := withScheme(unquote(pasted))
	u, err := url.Parse(text)
	if err == nil && cloudAt(u.Hostname()) == azure { // its newer API takes no version
		u.RawQuery = azureVersion.ReplaceAllString(u.RawQuery, "")
	}
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") || u.User != nil ||
		u.RawQuery != "" {
		// The value is not quoted back: it may hold a password.
		return "", "", fault.New(fault.Invalid,
			"The base URL is not an http or https address, or it holds credentials or a query.").
			Try("Give it like http://127.0.0.1:8080/v1, and put a key in the key field.")
	}
	known := presetAt(text)
	if cloud, ok := readCloudAddress(u, protocol); ok {
		return cloud.base, cloud.protocol, nil
	}
	if known.AddressExample != "" {
		return "", "", fault.New(fault.Invalid, "The address of %s names no project and location.", known.Name).
			Try("Give it like %s.", known.AddressExample)
	}
	path, shown := cutEndpoint(strings.TrimRight(u.Path, "/"))
	protocol = cmp.Or(protocol, shown)
	if cmp.Or(protocol, known.Protocol) == llm.Ollama {
		path = strings.TrimSuffix(path, "/api")
	}
	base := (&url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host), Path: path}).String()
	switch {
	case known.Kind == Cloud && (path == "/v1" || strings.HasPrefix(known.BaseURL+"/", base+"/")):
		base = known.BaseURL
	// The clients of these two add the version themselves, so their addresses are published without it.
	case path == "" || ((protocol == llm.Anthropic || protocol == llm.Ollama) && !strings.HasSuffix(path, "/v1") &&
		!strings.HasSuffix(path, llm.VertexClaudePath)):
		base += "/v1"
	}
	return base, protocol, nil
}

func withScheme(address string) string {
	if strings.Contains(address, "://") {
		return address
	}
	u, err := url.Parse("//" + address)
	if err == nil && ((u.Port() != "" && u.Port() != "443") || onThisMachine(u.Hostname())) {
		return "http://" + address
	}
	return "https://" + address
}

// cutEndpoint takes one of the endpoints off a path, and gives the protocol that it implies.
func cutEndpoint(path string) (string, llm.Protocol) {
	for _, end := range endpoints {
		if rest, ok := strings.CutSuffix(path, end.path); ok {
			return strings.TrimRight(rest, "/"), end.protocol
		}
	}
	return path, ""
}

func onThisMachine(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func parseURL(address string) *url.URL {
	if u, err := url.Parse(address); err == nil {
		return u
	}
	return &url.URL{}
}

const maxHeaders = 20

var (
	headerName      = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,100}$`)
	reservedHeaders = []string{
		"Host",
		"Connection",
		"Content-Length",
		"Content-Type",
		"Transfer-Encoding",
		"Accept-Encoding",
		"Upgrade",
	}
)

// cleanHeaders checks extra headers. One without a value takes it from stored.
func cleanHeaders(pasted, stored map[string]string) (map[string]string, error) {
	refuse := func(format string, args ...any) (map[string]string, error) {
		return nil, fault.New(fault.Invalid, format, args...).Try("Correct the extra headers and save again.")
	}
	if len(pasted) > maxHeaders {
		return refuse("A provider can have %d extra headers at most.", maxHeaders)
	}
	headers := map[string]string{}
	for name, value := range pasted {
		name = http.CanonicalHeaderKey(strings.TrimSuffix(unquote(name), ":"))
		value = cmp.Or(unquote(value), stored[name])
		switch {
		case !headerName.MatchString(name): // it is not quoted back: it may be a whole line, value and all
			return refuse("A header's name may hold only letters, digits, dots, dashes and underscores.")
		case slices.Contains(reservedHeaders, name):
			return refuse("Hecate sets the header %s itself.", name)
		case headers[name] != "":
			return refuse("The header %s is given twice.", name)
		case value == "":
			return refuse("The header %s has no value.", name)
		case len(value) > maxSecretBytes ||
			strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }):
			return refuse(
				"The value of the header %s is too long, "+
					"or holds a line break or another character that a header cannot.",
				name,
			)
		}
		headers[name] = value
	}
	return headers, nil
}

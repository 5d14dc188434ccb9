package codeintel

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"hecate/backend/platform/fspath"
	"hecate/backend/platform/snip"
)

const clientCapabilities = `{
	"general": {"positionEncodings": ["utf-8", "utf-16", "utf-32"]},
	"textDocument": {
		"hover": {"contentFormat": ["plaintext"]},
		"documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
		"publishDiagnostics": {"versionSupport": true},
		"diagnostic": {}
	},
	"workspace": {"configuration": true},
	"window": {"workDoneProgress": true},
	"experimental": {"serverStatusNotification": true}
}`

type folder struct {
	URI  string `json:"uri"`
	Name string `json:"name"`
}

type initialization struct {
	ProcessID    *int            `json:"processId"` // null: ours means nothing inside a sandbox
	RootURI      string          `json:"rootUri"`
	Folders      []folder        `json:"workspaceFolders"`
	Capabilities json.RawMessage `json:"capabilities"`
	Options      json.RawMessage `json:"initializationOptions,omitempty"`
}

type message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *rejection      `json:"error,omitempty"`
}

// The protocol's error codes. With the last two, a server asks for the request to be sent again.
const (
	methodNotFound  = -32601
	contentModified = -32801
	serverCancelled = -32802
)

// languageServer speaks the language server protocol, with one request open at a time.
type languageServer struct {
	*server
	by     *provider
	root   string
	units  encoding
	lastID int

	versions map[string]int // of the open files, by path
	version  int            // the last one given out
	// What the server has told without being asked.
	loaded    bool
	trouble   string               // why it could not load all of the project
	working   map[string]bool      // by the token of its progress
	published map[string]published // by absolute path
}

type published struct {
	URI         string
	Version     int
	Diagnostics []diagnostic
}

func newLanguageServer(s *server, by *provider, root string) *languageServer {
	return &languageServer{server: s, by: by, root: root,
		versions: map[string]int{}, working: map[string]bool{}, published: map[string]published{}}
}

func (s *languageServer) start(sources *snapshot) error {
	root := fspath.URI(s.root)
	hello := initialization{
		RootURI:      root,
		Folders:      []folder{{root, filepath.Base(s.root)}},
		Capabilities: json.RawMessage(clientCapabilities),
	}
	if s.by.options != nil {
		hello.Options = s.by.options(sources)
	}
	var greeting struct {
		Capabilities struct{ PositionEncoding encoding }
	}
	if err := s.call("initialize", hello, &greeting); err != nil {
		return err
	}
	s.units = cmp.Or(greeting.Capabilities.PositionEncoding, utf16Units)
	if !slices.Contains([]encoding{utf8Units, utf16Units, utf32Units}, s.units) {
		return errMalformed
	}
	return s.notify("initialized", params{})
}

func (s *languageServer) uri(at string) string {
	return fspath.URI(filepath.Join(s.root, filepath.FromSlash(at)))
}

// open closes the file first, so that the server checks it again even if only the files that it uses have changed.
func (s *languageServer) open(at string, text []byte) error {
	if err := s.closeFile(at); err != nil {
		return err
	}
	s.version++
	s.versions[at] = s.version
	opened := document{s.uri(at), cmp.Or(languageOfFile(at).id, languageIDOf(s.by)), s.version, new(string(text))}
	return s.notify("textDocument/didOpen", params{Document: &opened})
}

// change follows the opening with a change, since only that makes Pyright look again at the files that use this one.
// A server that pushes diagnostics would push none for a version with the same text, so it gets only the opening.
func (s *languageServer) change(at string, text []byte) error {
	if err := s.open(at, text); err != nil || s.by.pushesDiagnostics {
		return err
	}
	s.version++
	s.versions[at] = s.version
	changed := params{Document: &document{URI: s.uri(at), Version: s.version}, Changes: []wholeText{{string(text)}}}
	return s.notify("textDocument/didChange", changed)
}

func (s *languageServer) closeFile(at string) error {
	if s.versions[at] == 0 {
		return nil
	}
	delete(s.versions, at)
	return s.notify("textDocument/didClose", params{Document: &document{URI: s.uri(at)}})
}

func (s *languageServer) filesChanged(changes []fileChange) error {
	type event struct {
		URI  string `json:"uri"`
		Type int    `json:"type"`
	}
	var told struct {
		Changes []event `json:"changes"`
	}
	for _, change := range changes {
		told.Changes = append(told.Changes, event{s.uri(change.at), change.kind})
	}
	return s.notify("workspace/didChangeWatchedFiles", told)
}

// awaitProject returns when the server has read the project. Before that, its answers would leave things out.
func (s *languageServer) awaitProject() error {
	if s.by.loading == loadsWithProgress {
		// It has checked each open file, and so begun any other work, once it has told of that file's problems.
		for at := range s.versions {
			if _, err := s.awaitDiagnostics(at); err != nil {
				return err
			}
		}
		return s.readUntil(func() bool { return len(s.working) == 0 })
	}
	return s.readUntil(func() bool { return s.loaded || s.by.loading == answersWhenLoaded })
}

func (s *languageServer) awaitDiagnostics(at string) ([]diagnostic, error) {
	file := filepath.Join(s.root, filepath.FromSlash(at))
	err := s.readUntil(func() bool { return s.published[file].Version == s.versions[at] })
	return s.published[file].Diagnostics, err
}

func (s *languageServer) readUntil(done func() bool) error {
	for !done() {
		if m, err := s.read(); err != nil {
			return err
		} else if m.Method == "" {
			return errMalformed // nothing was asked
		}
	}
	return nil
}

func (s *languageServer) write(m message, params any) error {
	m.Version = "2.0"
	if params != nil {
		m.Params, _ = json.Marshal(params) // plain structs always encode
	}
	body, err := json.Marshal(m)
	if err != nil {
		return errMalformed
	}
	return s.send(frame(body))
}

func (s *languageServer) notify(method string, params any) error {
	return s.write(message{Method: method}, params)
}

func (s *languageServer) call(method string, params, result any) (err error) {
	const maxTries = 5
	for range maxTries {
		err = s.callOnce(method, params, result)
		refusal, ok := errors.AsType[*rejection](err)
		if !ok || refusal.Code != contentModified && refusal.Code != serverCancelled {
			break
		}
	}
	return err
}

func (s *languageServer) callOnce(method string, params, result any) error {
	s.lastID++
	id := strconv.Itoa(s.lastID)
	if err := s.write(message{ID: json.RawMessage(id), Method: method}, params); err != nil {
		return err
	}
	for {
		switch m, err := s.read(); {
		case err != nil:
			return err
		case m.Method != "":
		case string(m.ID) != id:
			return errMalformed
		case m.Error != nil:
			return m.Error
		case m.Result != nil && json.Unmarshal(m.Result, result) != nil:
			return errMalformed
		default:
			return nil
		}
	}
}

// read gives the next message, having dealt with it unless it is an answer.
func (s *languageServer) read() (m message, err error) {
	body, err := s.frames.next()
	switch {
	case err != nil:
		return m, err
	case json.Unmarshal(body, &m) != nil:
		return m, errMalformed
	case m.Method == "":
		return m, nil
	}
	s.hear(m)
	if m.ID != nil {
		err = s.write(s.reply(m), nil)
	}
	return m, err
}

var sourcesFound = regexp.MustCompile(`^(Found \d+ source files?|No source files found)`)

func (s *languageServer) hear(m message) {
	var told struct {
		published
		Token     json.RawMessage
		Value     struct{ Kind string }
		Quiescent bool
		Message   string
	}
	_ = json.Unmarshal(m.Params, &told) // Then it has told nothing.
	switch m.Method {
	case "textDocument/publishDiagnostics":
		if told.Version != 0 {
			s.published[uriPath(told.URI)] = told.published
		}
	case "window/workDoneProgress/create":
		s.working[string(told.Token)] = true
	case "$/progress":
		if told.Value.Kind == "end" {
			delete(s.working, string(told.Token))
		}
	case "experimental/serverStatus":
		s.loaded, s.trouble = told.Quiescent, clip(snip.OneLine(told.Message), 2*maxLineBytes)
	case "window/logMessage":
		s.loaded = s.loaded || s.by.loading == loadsWithLog && sourcesFound.MatchString(told.Message)
	}
}

// reply grants a server nothing: no edits, no commands and none of the user's settings.
func (s *languageServer) reply(request message) message {
	answer := message{ID: request.ID}
	switch request.Method {
	case "client/registerCapability",
		"client/unregisterCapability",
		"window/workDoneProgress/create",
		"window/showMessageRequest":
		answer.Result = json.RawMessage("null")
	case "workspace/configuration":
		var asked struct{ Items []struct{ Section string } }
		_ = json.Unmarshal(request.Params, &asked) // Then it asked for nothing.
		sections := make([]json.RawMessage, len(asked.Items))
		for i, item := range asked.Items {
			if s.by.settings != nil {
				sections[i] = s.by.settings(s.root, item.Section)
			}
		}
		answer.Result, _ = json.Marshal(sections) // each is valid, or null
	default:
		answer.Error = &rejection{methodNotFound, "This client only reads."}
	}
	return answer
}

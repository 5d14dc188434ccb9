package codeintel

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"strings"

	"hecate/backend/platform/config"
	"hecate/backend/platform/fspath"
)

// tsserverScript is the server in the package of TypeScript 6 or older, whose tsc is none.
const tsserverScript = "lib/tsserver.js"

var tsserverArgs = []string{"--disableAutomaticTypingAcquisition", "--suppressDiagnosticEvents"}

// discoverTypeScript prefers the TypeScript that the project is built with, where a sandbox confines it and the user
// has pinned no other. Its server is a script, which the user's own node runs.
func (t trust) discoverTypeScript(files Files, at string, pins config.Code, confined bool) Discovery {
	found := t.discover(tsc, pins)
	node, _ := t.first(onPath("node"), false)
	if node == "" {
		return found
	}
	if script := projectTSServer(files, at); script != "" && confined && !found.Pinned {
		return Discovery{Provider: tsc.name, Languages: found.Languages, Path: script, by: tsc,
			script: script, node: node, inProject: true}
	}
	script := filepath.Join(filepath.Dir(fspath.Real(found.Path)), "..", tsserverScript)
	if info, err := os.Stat(script); found.Path != "" && err == nil && info.Mode().IsRegular() {
		found.script, found.node = script, node
	}
	return found
}

// projectTSServer looks where node would, from a file up to the top of the workspace.
func projectTSServer(files Files, at string) string {
	for dir := path.Dir(at); ; dir = path.Dir(dir) {
		if real, err := files.Resolve(path.Join(dir, "node_modules/typescript", tsserverScript)); err == nil {
			script := filepath.Join(files.Path(), filepath.FromSlash(real))
			if info, err := os.Stat(script); err == nil && info.Mode().IsRegular() {
				return script
			}
		}
		if dir == "." {
			return ""
		}
	}
}

// tsserver speaks that server's own protocol: a line for each request, and framed answers. Its positions start at 1.
type tsserver struct {
	*server
	root   string
	lastID int
}

type tsArguments struct {
	File    string  `json:"file,omitempty"`
	Content *string `json:"fileContent,omitempty"`
	Root    string  `json:"projectRootPath,omitempty"`
	Line    int     `json:"line,omitempty"`
	Offset  int     `json:"offset,omitempty"`
	Search  string  `json:"searchValue,omitempty"`
}

type tsSpan struct {
	File  string
	Start struct{ Line, Offset int }
}

func (p tsSpan) hit(text string) hit {
	return hit{filepath.FromSlash(p.File), position{p.Start.Line - 1, p.Start.Offset - 1}, text}
}

func (s *tsserver) write(command string, arguments tsArguments) error {
	s.lastID++
	line, _ := json.Marshal(struct { // strings always encode
		ID        int         `json:"seq"`
		Type      string      `json:"type"`
		Command   string      `json:"command"`
		Arguments tsArguments `json:"arguments"`
	}{s.lastID, "request", command, arguments})
	return s.send(append(line, '\n'))
}

func (s *tsserver) call(command string, arguments tsArguments, result any) error {
	if err := s.write(command, arguments); err != nil {
		return err
	}
	for {
		body, err := s.frames.next()
		var m struct {
			ID      int `json:"request_seq"`
			Success bool
			Message string
			Body    json.RawMessage
		}
		switch {
		case err != nil:
			return err
		case json.Unmarshal(body, &m) != nil:
			return errMalformed
		case m.ID != s.lastID: // an event, or the answer to a request that needs none
		case !m.Success && strings.HasPrefix(m.Message, "No content available"):
			return nil
		case !m.Success:
			first, _, _ := strings.Cut(m.Message, "\n") // a stack follows
			return &rejection{Message: first}
		case m.Body != nil && json.Unmarshal(m.Body, result) != nil:
			return errMalformed
		default:
			return nil
		}
	}
}

func (s *tsserver) file(at string) string { return filepath.Join(s.root, filepath.FromSlash(at)) }

func (*tsserver) start(*snapshot) error           { return nil }
func (*tsserver) filesChanged([]fileChange) error { return nil }

func (s *tsserver) open(at string, text []byte) error {
	return s.write("open", tsArguments{File: s.file(at), Content: new(string(text)), Root: s.root})
}

func (s *tsserver) change(at string, text []byte) error { return s.open(at, text) }

func (s *tsserver) closeFile(at string) error { return s.write("close", tsArguments{File: s.file(at)}) }

func (s *tsserver) ask(q *query) (Answer, error) {
	about := tsArguments{File: q.absolute()}
	if q.pointed() {
		about.Line, about.Offset = q.Line, q.position(utf16Units).Character+1
	}
	var hits []hit
	var err error
	switch q.Operation {
	case Hover:
		var info struct{ DisplayString, Documentation string }
		err = s.call("quickinfo", about, &info)
		return Answer{Hover: clip(strings.TrimSpace(info.DisplayString+"\n"+info.Documentation), maxHoverBytes)}, err
	case Definition:
		var found []tsSpan
		err = s.call("definition", about, &found)
		hits = tsHits(found)
	case References:
		var found struct{ Refs []tsSpan }
		err = s.call("references", about, &found)
		hits = tsHits(found.Refs)
	case DocumentSymbols:
		var tree tsOutline
		err = s.call("navtree", about, &tree)
		hits = tree.hits(about.File, "")
	case WorkspaceSymbols:
		hits, err = s.symbols(q.Query)
		return q.locate(hits, utf16Units), err
	default:
		hits, err = s.diagnostics(about)
	}
	sortHits(hits)
	return q.locate(hits, utf16Units), err
}

func tsHits(spans []tsSpan) (hits []hit) {
	for _, span := range spans {
		hits = append(hits, span.hit(""))
	}
	return hits
}

type tsOutline struct {
	Text, Kind string
	NameSpan   *tsSpan
	ChildItems []tsOutline
}

// hits lists what is declared in an item.
func (o tsOutline) hits(file, parent string) (hits []hit) {
	for _, item := range o.ChildItems {
		name := clip(parent+item.Text, maxLineBytes)
		if item.NameSpan != nil && item.Kind != "alias" {
			item.NameSpan.File = file
			hits = append(hits, item.NameSpan.hit(item.Kind+" "+name))
		}
		hits = append(hits, item.hits(file, name+".")...)
	}
	return hits
}

func (s *tsserver) symbols(search string) (hits []hit, err error) {
	var found []struct {
		tsSpan
		Name, Kind string
	}
	err = s.call("navto", tsArguments{Search: search}, &found)
	for _, each := range found {
		if each.Kind != "alias" && !strings.Contains(each.File, "/node_modules/") {
			hits = append(hits, each.hit(each.Kind+" "+each.Name))
		}
	}
	return hits, err
}

func (s *tsserver) diagnostics(about tsArguments) (hits []hit, err error) {
	for _, command := range []string{"syntacticDiagnosticsSync", "semanticDiagnosticsSync"} {
		var found []struct {
			tsSpan
			Text, Category string
		}
		if err := s.call(command, about, &found); err != nil {
			return nil, unknownProblems(err)
		}
		for _, each := range found {
			each.File = about.File
			hits = append(hits, each.hit(each.Category+": "+each.Text))
		}
	}
	return hits, nil
}

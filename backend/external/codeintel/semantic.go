package codeintel

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
)

const maxHoverBytes = 8 << 10

type document struct {
	URI      string  `json:"uri"`
	Language string  `json:"languageId,omitempty"`
	Version  int     `json:"version,omitempty"`
	Text     *string `json:"text,omitempty"`
}

type params struct {
	Document *document       `json:"textDocument,omitempty"`
	Position *position       `json:"position,omitempty"`
	Context  json.RawMessage `json:"context,omitempty"`
	Query    string          `json:"query,omitempty"`
	Changes  []wholeText     `json:"contentChanges,omitempty"`
}

type wholeText struct {
	Text string `json:"text"`
}

type span struct{ Start position }

type location struct {
	URI   string
	Range span
}

// position is where the query points, in a server's units.
func (q *query) position(units encoding) position {
	return position{q.Line - 1, units.count(splitLines(q.text)[q.Line-1][:q.Column-1])}
}

func (s *languageServer) ask(q *query) (Answer, error) {
	if err := s.awaitProject(); err != nil {
		return Answer{}, err
	}
	answer, err := s.request(q)
	answer.Trouble = s.trouble
	return answer, err
}

func (s *languageServer) request(q *query) (Answer, error) {
	about, units := params{Document: &document{URI: s.uri(q.at)}}, s.units
	if q.pointed() {
		about.Position = new(q.position(units))
	}
	var hits []hit
	var err error
	switch q.Operation {
	case Hover:
		return hover(s, about)
	case Definition:
		hits, err = places(s, "textDocument/definition", about)
	case References:
		about.Context = json.RawMessage(`{"includeDeclaration": true}`)
		hits, err = places(s, "textDocument/references", about)
	case DocumentSymbols:
		hits, err = symbols(s, "textDocument/documentSymbol", about, about.Document.URI)
	case WorkspaceSymbols:
		// These come best first, so they keep their order.
		hits, err = symbols(s, "workspace/symbol", params{Query: q.Query}, "")
		return q.locate(hits, units), err
	default:
		hits, err = diagnostics(s, q.at)
	}
	sortHits(hits)
	return q.locate(hits, units), err
}

// many reads a value that the protocol lets be null, one thing or a list.
type many[T any] []T

func (m *many[T]) UnmarshalJSON(data []byte) error {
	if data[0] == '[' || string(data) == "null" {
		return json.Unmarshal(data, (*[]T)(m))
	}
	*m = make([]T, 1)
	return json.Unmarshal(data, &(*m)[0])
}

func places(s *languageServer, method string, about params) (hits []hit, err error) {
	var found many[struct {
		location
		TargetURI            string
		TargetSelectionRange span
	}]
	err = s.call(method, about, &found)
	for _, place := range found {
		if place.TargetURI != "" {
			place.location = location{place.TargetURI, place.TargetSelectionRange}
		}
		hits = append(hits, hit{path: uriPath(place.URI), position: place.Range.Start})
	}
	return hits, err
}

// markup is a string, or an object that holds one.
type markup struct{ Value string }

func (m *markup) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &m.Value)
	}
	return json.Unmarshal(data, (*struct{ Value string })(m))
}

func hover(s *languageServer, about params) (Answer, error) {
	var found struct{ Contents many[markup] }
	err := s.call("textDocument/hover", about, &found)
	var text strings.Builder
	for _, part := range found.Contents {
		text.WriteString(part.Value + "\n")
	}
	return Answer{Hover: clip(strings.TrimSpace(text.String()), maxHoverBytes)}, err
}

type symbol struct {
	Name, Detail   string
	Kind           int
	Location       *location
	SelectionRange span
	Children       []symbol
}

var symbolKinds = strings.Fields(
	`symbol file module namespace package class method property field constructor enum interface
	function variable constant string number boolean array object key null enum_member
	struct event operator type_parameter`,
)

// named gives a number's name in a list whose first entry stands for any other number.
func named(names []string, n int) string {
	if n < 0 || n >= len(names) {
		n = 0
	}
	return names[n]
}

func symbols(s *languageServer, method string, about params, uri string) (hits []hit, err error) {
	var found []symbol
	err = s.call(method, about, &found)
	var add func(parent string, list []symbol)
	add = func(parent string, list []symbol) {
		for _, each := range list {
			place := cmp.Or(each.Location, &location{uri, each.SelectionRange})
			name := clip(parent+each.Name, maxLineBytes)
			text := named(symbolKinds, each.Kind) + " " + name + " " + each.Detail
			hits = append(hits, hit{uriPath(place.URI), place.Range.Start, text})
			add(name+".", each.Children)
		}
	}
	add("", found)
	return hits, err
}

var severities = []string{"error", "error", "warning", "information", "hint"}

type diagnostic struct {
	Range    span
	Severity int
	Message  string
}

// diagnostics takes only a report on the file's present version: a server that has pushed
// nothing yet looks just like a file with no problems.
func diagnostics(s *languageServer, at string) (hits []hit, err error) {
	var items []diagnostic
	if s.by.pushesDiagnostics {
		items, err = s.awaitDiagnostics(at)
	} else {
		items, err = pullDiagnostics(s, at)
	}
	for _, item := range items {
		text := named(severities, item.Severity) + ": " + item.Message
		hits = append(hits, hit{uriPath(s.uri(at)), item.Range.Start, text})
	}
	return hits, err
}

func pullDiagnostics(s *languageServer, at string) ([]diagnostic, error) {
	var report *struct {
		Kind  string
		Items []diagnostic
	}
	if err := s.call("textDocument/diagnostic", params{Document: &document{URI: s.uri(at)}}, &report); err != nil {
		return nil, unknownProblems(err)
	}
	// gopls leaves the kind of its full report empty.
	if report == nil || report.Kind != "full" && report.Kind != "" {
		return nil, fail(DiagnosticsIncomplete, problemsUnknown, "gave no full report")
	}
	return report.Items, nil
}

const problemsUnknown = "The file's problems are unknown, because the server %v. Run the compiler instead."

func unknownProblems(err error) error {
	if _, rejected := errors.AsType[*rejection](err); rejected {
		return fail(DiagnosticsIncomplete, problemsUnknown, err)
	}
	return err
}

package tool

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/external/codeintel"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/config"
	"hecate/backend/sandbox"
)

// analyzePolicy has the same gate as readPolicy. Only a QA run, which starts no program, treats them differently.
var analyzePolicy = policy.Call{Gate: policy.GateRead, Effect: policy.Analyze}

type codeArgs struct {
	Operation  string `json:"operation" enum:"capabilities,definition,references,hover,document_symbols,workspace_symbols,diagnostics,structural_search"`
	Path       string `json:"path,omitempty"`
	Language   string `json:"language,omitempty"`
	Query      string `json:"query,omitempty" doc:"A symbol, or an ast-grep pattern."`
	Selector   string `json:"selector,omitempty" doc:"The pattern's node kind to match."`
	Line       int    `json:"line,omitempty"`
	Column     int    `json:"column,omitempty" doc:"In bytes, from 1."`
	MaxResults int    `json:"max_results,omitempty"`
}

// Code gives the tool that asks language servers and ast-grep.
func Code(settings *config.Env, servers *codeintel.Servers) []Tool {
	t := New(Spec[codeArgs]{
		Name:      "code_intelligence",
		About:     codeAbout,
		MinEffect: policy.Analyze,
		Bind:      func(a codeArgs) (Call, error) { return a.call(settings, servers), nil },
	})
	// Only the short limits go in the schema: llama.cpp unrolls a maximum length into its grammar, and refuses the
	// whole request if it is in the thousands.
	limits := map[string]int{"language": codeintel.MaxLanguageBytes, "selector": codeintel.MaxSelectorBytes}
	for name, limit := range limits {
		property := fmt.Appendf(nil, "%q:{", name)
		t.Parameters = bytes.Replace(t.Parameters, property, fmt.Appendf(nil, `%s"maxLength":%d,`, property, limit), 1)
	}
	t.HideArguments = true
	t.Describe = func(posture policy.Posture) string { return describeCode(posture, sandbox.Probe().Kind) }
	return []Tool{t}
}

func (a codeArgs) call(settings *config.Env, servers *codeintel.Servers) Call {
	r := codeintel.Request{
		Operation:  codeintel.Operation(a.Operation),
		Path:       a.Path,
		Language:   a.Language,
		Query:      a.Query,
		Selector:   a.Selector,
		Line:       a.Line,
		Column:     a.Column,
		MaxResults: a.MaxResults,
	}
	return Call{
		Policy:   analyzePolicy,
		Caption:  caption(run.VerbLookUp, codeSubjects[r.Operation]),
		Summary:  "code_intelligence " + codeSummary(r),
		Withheld: true,
		Run: func(ctx context.Context, env *Env) Result {
			project := codeintel.Project{
				Files:   codeFiles{env.Files},
				Source:  env.Folder,
				Posture: env.Posture,
				Pins:    settings.Code,
				Hidden:  settings.Private(),
				Servers: servers,
			}
			result, err := queryCode(ctx, project, r)
			if err != nil {
				return codeFailure(r, err)
			}
			return result
		},
	}
}

const codeAbout = "Semantic queries (Go, TS, JS, Python, Rust, C, C++) and structural search."

var codeSubjects = map[codeintel.Operation]string{
	codeintel.Capabilities: "the code tools", codeintel.Definition: "a definition", codeintel.References: "references",
	codeintel.Hover: "a type", codeintel.DocumentSymbols: "a file's symbols", codeintel.WorkspaceSymbols: "a symbol",
	codeintel.Diagnostics: "a file's problems", codeintel.StructuralSearch: "a code pattern",
}

func describeCode(posture policy.Posture, isolation string) string {
	approval := "need no approval"
	// Wherever this tool is offered, grep gets the same verdict.
	switch policy.Decide(posture, analyzePolicy).Decision {
	case policy.Allow:
	case policy.Ask:
		approval = "need approval"
	default:
		approval = "are blocked"
	}
	semantic := "permitted"
	if why := codeintel.Forbidden(posture, isolation); why != "" {
		semantic = "refused (" + why + ")"
	}
	return fmt.Sprintf("%s Calls, and grep as a fallback, %s. Semantic queries: %s. Installation: not checked.",
		codeAbout, approval, semantic)
}

// codeSummary describes a request without its path or its query, so that it is safe to show.
func codeSummary(r codeintel.Request) string {
	summary := string(r.Operation)
	if codeintel.ValidSelector(r.Selector) {
		summary += ", selector " + r.Selector
	}
	if r.Query != "" {
		summary += ", query of " + count(len(r.Query), "byte", "bytes")
	}
	return summary
}

func codeFailure(r codeintel.Request, err error) Result {
	category := codeintel.CategoryOf(err)
	result := failed(fmt.Errorf("%s: %w", category, err))
	result.ErrorKind, result.Summary = string(category), fmt.Sprintf("%s (%s)", category, codeSummary(r))
	switch category {
	case codeintel.Cancelled:
		result.Outcome = run.Stopped
	case codeintel.Timeout:
		result.Outcome = run.TimedOut
	}
	return result
}

// codeFiles keeps likely secrets out of questions and answers, as grep does.
type codeFiles struct{ *workspace.Root }

func (f codeFiles) Resolve(name string) (string, error) {
	at, err := f.Root.Resolve(name)
	if err == nil && workspace.LikelySecret(at) {
		return "", errors.New("is likely to hold secrets; read_file asks the user for it")
	}
	return at, workspace.Cause(err)
}

func (f codeFiles) Text(at string) ([]byte, error) {
	data, err := f.Read(at, codeintel.MaxFileBytes)
	if err != nil {
		return nil, workspace.Cause(err)
	}
	text, _, err := f.Charsets(workspace.Charset{}, nil).Text(at, data)
	return text, err
}

func queryCode(ctx context.Context, project codeintel.Project, r codeintel.Request) (Result, error) {
	if r.Operation != codeintel.Capabilities {
		answer, err := project.Query(ctx, r)
		result := codeAnswer(r, answer)
		if answer.Trouble != "" {
			result.Text = withNote(result.Text, "This may be incomplete or wrong. The server says: %s", answer.Trouble)
		}
		return result, err
	}
	if err := r.Check(); err != nil {
		return Result{}, err
	}
	all, err := project.Capabilities(ctx)
	var out strings.Builder
	installed := 0
	for _, c := range all {
		fmt.Fprintf(&out, "%s (%s): %s", c.Provider, strings.Join(c.Languages, ", "), c.Stage)
		if c.Stage == codeintel.Unavailable {
			fmt.Fprintf(&out, ". %s\n", c.Problem)
			continue
		}
		installed++
		fmt.Fprintf(&out, ", version %s, operations %s\n", cmp.Or(c.Version, "unknown"), c.Operations)
	}
	text := withNote(out.String(), "Only a query shows that a provider works.")
	if why := codeintel.Forbidden(project.Posture, sandbox.Probe().Kind); why != "" {
		text = withNote(text, "Semantic queries are refused in this task: %s.", why)
	}
	return succeeded(fmt.Sprintf("%d of %d installed", installed, len(all)), text), err
}

func codeAnswer(r codeintel.Request, answer codeintel.Answer) Result {
	if answer.Hover != "" {
		return succeeded("1 result", answer.Hover)
	}
	var out strings.Builder
	shown := 0
	for _, item := range answer.Items {
		line := fmt.Sprintf("%s:%d:%d: %s\n", listed(item.Path), item.Line, item.Column, item.Text)
		if out.Len()+len(line) > maxListingBytes {
			break
		}
		out.WriteString(line)
		shown++
	}
	text, summary := out.String(), count(shown, "result", "results")
	switch more := answer.More + len(answer.Items) - shown; {
	case more > 0:
		summary = "over " + summary
		text = withNote(text, "output_truncated: %d more. Narrow the query, or raise max_results (up to %d).",
			more, codeintel.MaxResults)
	case shown > 0:
	case answer.Omitted > 0 || answer.Partial:
		summary = "no results to show"
	case r.Operation == codeintel.Diagnostics:
		text, summary = "[No problems in this file.]", "no problems"
	case r.Operation == codeintel.StructuralSearch:
		summary = "no results"
		text = withNote("", "No matches. Hidden and ignored files are searched only when path names them, "+
			"and tsx is a language of its own. %s", codeintel.PatternHint)
	default:
		text, summary = "[No results.]", "no results"
	}
	if answer.Partial {
		text = withNote(text, "incomplete: the search gave too much and was stopped. Give a narrower path or pattern.")
	}
	if answer.Omitted > 0 {
		text = withNote(
			text,
			"omitted=%d: outside the workspace, unreadable, or likely to hold secrets.",
			answer.Omitted,
		)
	}
	if answer.Omitted > 0 && r.Operation == codeintel.Definition {
		text = withNote(
			text,
			"For a library's name, hover gives the signature, and grep can search the library's folder.",
		)
	}
	return succeeded(summary, text)
}

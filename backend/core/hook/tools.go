package hook

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"hecate/backend/core/tool"
	"hecate/backend/model/llm"
)

// claudeNames gives, for each of our tools, the names that Claude Code has for the one that does its job.
// A hook is told the first.
var claudeNames = map[string][]string{
	"shell_exec":     {"Bash"},
	"git_exec":       {"Bash"},
	"terminal_open":  {"Bash"},
	"terminal_write": {"Bash"},
	"read_file":      {"Read"},
	"file_edit":      {"Edit", "MultiEdit", "NotebookEdit"},
	"apply_patch":    {"Edit", "MultiEdit"},
	"file_write":     {"Write"},
	"grep":           {"Grep"},
	"glob":           {"Glob"},
	"list_dir":       {"LS"},
	"http_request":   {"WebFetch"},
	"web_search":     {"WebSearch"},
	"subagents":      {"Agent", "Task"},
	"update_plan":    {"TodoWrite"},
	"ask_user":       {"AskUserQuestion"},
	"load_skill":     {"Skill"},
}

// companions are our tools that go with one of Claude Code's, which does their job too.
var companions = map[string][]string{
	"Bash": {"git_status", "git_diff", "git_settings", "request_access",
		"terminal_read", "terminal_wait", "terminal_kill"},
	"Read": {"list_dir"},
	"Glob": {"list_dir"},
	"Grep": {"code_intelligence"},
	"LSP":  {"code_intelligence"},
}

// Names reports whether a list of tools, by Claude Code's names or ours, has one of our tools.
func Names(list []string, ours string) bool {
	return slices.ContainsFunc(list, func(name string) bool {
		return name == "*" || name == ours || slices.Contains(claudeNames[ours], name) ||
			slices.Contains(companions[name], ours)
	})
}

// Use is a call as Claude Code would have made it. A patch is one for each of its files.
type Use struct {
	Names []string // Claude Code's, and then ours
	Input ToolInput
	raw   json.RawMessage // the arguments of a tool that Claude Code's users know as it is
}

// ToolInput has the fields of Claude Code's tools.
type ToolInput struct {
	Command   string  `json:"command,omitempty"`
	FilePath  string  `json:"file_path,omitempty"`
	Content   *string `json:"content,omitempty"`
	OldString *string `json:"old_string,omitempty"`
	NewString *string `json:"new_string,omitempty"`
	Pattern   string  `json:"pattern,omitempty"`
	Path      string  `json:"path,omitempty"`
	URL       string  `json:"url,omitempty"`
	Query     string  `json:"query,omitempty"`
}

type replacement struct {
	Old string `json:"old_text"`
	New string `json:"new_text"`
}

// arguments are those of our tools.
type arguments struct {
	replacement
	Command, Input, Path, Content, Pattern, URL, Query string
	Args                                               []string
	Edits                                              []replacement
}

// Uses translates a call that is made in a workspace.
func Uses(call llm.ToolCall, workspace string) []Use {
	var a arguments
	_ = json.Unmarshal(call.Arguments, &a) // a field of another type is none of these
	whole := func(name string) string {
		if filepath.IsAbs(name) {
			return filepath.Clean(name)
		}
		return filepath.Join(workspace, name)
	}
	use := Use{Names: append(slices.Clone(claudeNames[call.Name]), call.Name)}
	if files := tool.PatchedFiles(call); len(files) > 0 {
		return patchUses(files, whole)
	}
	switch call.Name {
	case "shell_exec", "terminal_open", "terminal_write":
		use.Input.Command = strings.TrimSpace(a.Command + a.Input + " " + strings.Join(a.Args, " "))
	case "git_exec":
		use.Input.Command = "git " + strings.TrimPrefix(strings.TrimSpace(a.Command), "git ")
	case "read_file":
		use.Input.FilePath = whole(a.Path)
	case "file_write":
		use.Input.FilePath, use.Input.Content = whole(a.Path), &a.Content
	case "file_edit":
		for _, edit := range a.Edits {
			a.Old, a.New = a.Old+edit.Old+"\n", a.New+edit.New+"\n"
		}
		use.Input.FilePath, use.Input.OldString, use.Input.NewString = whole(a.Path), &a.Old, &a.New
	case "grep", "glob", "list_dir":
		use.Input.Pattern, use.Input.Path = a.Pattern, whole(cmp.Or(a.Path, "."))
	case "http_request", "web_search":
		use.Input.URL, use.Input.Query = a.URL, a.Query
	default:
		use.raw = call.Arguments
	}
	return []Use{use}
}

func patchUses(files []tool.PatchedFile, whole func(string) string) (uses []Use) {
	for _, file := range files {
		use := Use{Names: []string{"Edit", "MultiEdit", "apply_patch"}}
		use.Input = ToolInput{FilePath: whole(file.Path), OldString: &file.Removed, NewString: &file.Added}
		if file.New {
			use.Names = []string{"Write", "apply_patch"}
			use.Input = ToolInput{FilePath: whole(file.Path), Content: &file.Added}
		}
		uses = append(uses, use)
	}
	return uses
}

package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"hecate/backend/platform/bound"
)

// alias is what other agents call an argument. Models learn those names, so they are accepted
// where they mean the same, but never shown in a schema.
type alias struct {
	tools string // separated by spaces; empty for every tool that has the argument
	names string // separated by spaces, and compared as foldName leaves them
	to    string
	// convert is nil if the value means the same too. It sees the arguments of the aliases above it.
	convert func(value json.RawMessage, others members) (json.RawMessage, error)
}

const commandTools = "shell_exec git_exec terminal_open"

var aliases = []alias{
	{names: "file_path absolute_path filename file target_file notebook_path", to: "path"},
	{tools: "list_dir glob grep git_diff", names: "dir_path directory dir", to: "path"},
	{tools: "read_file", names: "offset line_offset", to: "start_line"},
	{tools: "read_file", names: "limit n_lines", to: "end_line", convert: toEndLine},
	{names: "charset", to: "encoding"},
	{tools: "grep glob", names: "limit head_limit max_results total_max_matches", to: "max_matches"},
	{tools: "grep", names: "glob include_pattern", to: "include"},
	{tools: "grep", names: "regex", to: "pattern"},
	{tools: "grep", names: "-C context_lines", to: "context"},
	{tools: "grep", names: "-B before_context", to: "before"},
	{tools: "grep", names: "-A after_context", to: "after"},
	{tools: "grep", names: "-l files_with_matches names_only", to: "files_only"},
	{tools: "grep", names: "output_mode", to: "files_only", convert: fromOutputMode},
	{tools: "grep", names: "-i ignore_case case_insensitive", to: "case_sensitive", convert: fromBool("false", "true")},
	{tools: "glob", names: "glob glob_pattern", to: "pattern"},
	{tools: "file_write", names: "contents file_text text", to: "content"},
	{tools: "file_write", names: "append", to: "operation", convert: fromBool(`"append"`, `"write"`)},
	{names: "old_string old_str", to: "old_text"},
	{names: "new_string new_str new_source", to: "new_text"},
	{names: "allow_multiple", to: "replace_all"},
	{names: "patch input", to: "patch_text"},
	{names: "cmd", to: "command"},
	{names: "workdir cwd dir_path directory dir working_dir", to: "working_directory"},
	{names: "timeout", to: "timeout_ms", convert: onlyMilliseconds},
	{names: "timeout_seconds timeout_secs timeout_sec", to: "timeout_ms", convert: fromSeconds},
	{tools: "git_diff", names: "cached", to: "staged"},
	{names: "session_id shell_id bash_id", to: "terminal_id"},
	{tools: "terminal_write", names: "chars text", to: "input"},
	{tools: "web_search", names: "num_results max_results limit", to: "count"},
	{tools: "update_plan", names: "plan todos", to: "steps"},
	{tools: "update_plan", names: "step content description", to: "text"},
	{tools: "subagents", names: "description", to: "title"},
	{tools: "subagents", names: "subagent_type", to: "agent", convert: fromSubagentType},
	{tools: "ask_user", names: "options", to: "choices"},
	{tools: "load_skill", names: "skill", to: "name"},
	{tools: "request_access", names: "justification", to: "reason"},
}

// extra is an argument that other agents have and Hecate's tools do not.
type extra struct {
	tools, names string // as in alias
	// accepted is the value that asks for what the tool does anyway. If it is empty, any value is accepted.
	accepted string
	remedy   string // for any other value
}

var extras = []extra{
	{names: "description justification explanation reason"},
	{tools: "file_edit", names: "instruction"},
	{tools: "update_plan", names: "active_form id priority"},
	{
		commandTools,
		"run_in_background is_background background",
		"false",
		"terminal_open starts a command that keeps running",
	},
	{commandTools, "with_escalated_permissions dangerously_disable_sandbox", "false", askForAccess},
	{commandTools, "sandbox_permissions", "use_default", askForAccess},
	{"grep", "-n", "true", "grep always gives line numbers"},
	{"grep", "multiline", "false", "grep matches each line alone"},
	{"grep glob", "respect_git_ignore", "true", "to search what Git ignores, give it as path"},
	{"list_dir", "recursive", "false", "glob finds files at any depth"},
}

const askForAccess = "request_access asks the user for what the sandbox refuses"

var nameSeparators = strings.NewReplacer("_", "", "-", "")

// foldName makes filePath, file_path and file-path one name.
func foldName(name string) string { return nameSeparators.Replace(strings.ToLower(name)) }

func appliesTo(tools, names, tool, name string) bool {
	return (tools == "" || slices.Contains(strings.Fields(tools), tool)) &&
		slices.Contains(strings.Fields(foldName(names)), foldName(name))
}

// trimQuotes gives a number, a boolean or a word without the quotes that it may have come in.
func trimQuotes(value json.RawMessage) string { return strings.Trim(string(value), `" `) }

func wholeNumber(value json.RawMessage) (int, bool) {
	n, err := strconv.ParseFloat(trimQuotes(value), 64)
	return int(min(n, math.MaxInt32)), err == nil && n >= 0 && n == math.Trunc(n)
}

func fromBool(ifTrue, ifFalse string) func(json.RawMessage, members) (json.RawMessage, error) {
	return func(value json.RawMessage, _ members) (json.RawMessage, error) {
		isTrue, err := strconv.ParseBool(trimQuotes(value))
		switch {
		case err != nil:
			return nil, errors.New("must be true or false")
		case isTrue:
			return json.RawMessage(ifTrue), nil
		}
		return json.RawMessage(ifFalse), nil
	}
}

func fromOutputMode(value json.RawMessage, _ members) (json.RawMessage, error) {
	switch trimQuotes(value) {
	case "content":
		return json.RawMessage("false"), nil
	case "files_with_matches":
		return json.RawMessage("true"), nil
	}
	return nil, errors.New(`has no such mode here; grep gives the matching lines, or their files with "files_only"`)
}

func toEndLine(value json.RawMessage, others members) (json.RawMessage, error) {
	lines, ok := wholeNumber(value)
	if !ok || lines == 0 {
		return nil, errors.New(`must be a number of lines; better, use "start_line" and "end_line"`)
	}
	first, _ := wholeNumber(others.value("start_line")) // a bad one is reported by itself
	return fmt.Append(nil, max(first, 1)+lines-1), nil
}

// onlyMilliseconds refuses what could be seconds: most agents count a timeout in milliseconds, but not all.
func onlyMilliseconds(value json.RawMessage, _ members) (json.RawMessage, error) {
	const secondsInAnHour = 3600
	if n, ok := wholeNumber(value); !ok || n <= secondsInAnHour {
		return nil, errors.New(`has no unit; use "timeout_ms", in milliseconds`)
	}
	return value, nil
}

func fromSeconds(value json.RawMessage, _ members) (json.RawMessage, error) {
	seconds, ok := wholeNumber(value)
	if !ok {
		return nil, errors.New(`must be a whole number; better, use "timeout_ms", in milliseconds`)
	}
	return fmt.Append(nil, seconds*1000), nil
}

// fromSubagentType takes Claude Code's ordinary kind for no kind.
func fromSubagentType(value json.RawMessage, _ members) (json.RawMessage, error) {
	if trimQuotes(value) == "general-purpose" {
		return json.RawMessage(`""`), nil
	}
	return value, nil
}

// commandLine joins a command that came as a list of words, as Codex sends it. It is false for any other value.
func commandLine(value json.RawMessage) (json.RawMessage, bool) {
	var words []string
	if bound.TooManyValues(value) || json.Unmarshal(value, &words) != nil || len(words) == 0 {
		return nil, false
	}
	// The tool starts a shell anyway, and rules and the user can judge a bare script better.
	if len(words) == 3 && words[0] == "bash" && (words[1] == "-lc" || words[1] == "-c") {
		line, err := json.Marshal(words[2])
		return line, err == nil
	}
	for i, word := range words {
		var err error
		if words[i], err = syntax.Quote(word, syntax.LangBash); err != nil {
			return nil, false
		}
	}
	line, err := json.Marshal(strings.Join(words, " "))
	return line, err == nil
}

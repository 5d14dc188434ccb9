// Package hook reads hooks in Claude Code's format, and speaks its protocol to them: what a hook is given, and what
// its answer means. It runs nothing. No answer can allow what policy would ask about or deny.
package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
)

// The events at which hooks run.
const (
	Prompt       = "UserPromptSubmit"
	BeforeTool   = "PreToolUse"
	AfterTool    = "PostToolUse"
	AfterFailure = "PostToolUseFailure"
	Stop         = "Stop"
	SubagentStop = "SubagentStop"
)

var events = []string{Prompt, BeforeTool, AfterTool, AfterFailure, Stop, SubagentStop}

const (
	defaultTimeout  = time.Minute
	maxTimeout      = time.Hour
	maxHooks        = 100
	maxCommandBytes = 16 << 10
)

// Hook is one command, and when it runs.
type Hook struct {
	run.Hook
	Global  bool // it is the user's own, and needs no consent
	Timeout time.Duration
	Async   bool // its answer does not count

	matcher *regexp.Regexp // nil matches all
	rule    *rule
}

type group struct {
	Matcher string  `json:"matcher"`
	Hooks   []entry `json:"hooks"`
}

type entry struct {
	Type    string   `json:"type"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
	If      string   `json:"if"`
	Timeout float64  `json:"timeout"` // in seconds
	Async   bool     `json:"async"`
}

// Parse gives the hooks of some settings files, and a sentence for each thing that is left out.
func Parse(files []workspace.SettingsFile) (hooks []Hook, problems []string) {
	// The workspace's files can switch off only their own hooks, since an agent can write them.
	var allOff, repositoryOff bool
	for _, file := range files {
		var settings struct {
			Hooks map[string]json.RawMessage `json:"hooks"`
			Off   *bool                      `json:"disableAllHooks"`
		}
		if file.Problem == "" && file.Text != "" {
			file.Problem = explain(json.Unmarshal([]byte(file.Text), &settings), file.Text)
		}
		if file.Problem != "" {
			problems = append(problems, fmt.Sprintf("The hooks in %s are left out: %s.", file.Path, file.Problem))
			continue
		}
		if settings.Off != nil {
			allOff, repositoryOff = allOff || *settings.Off && file.Global, *settings.Off
		}
		found, more := parseEvents(file, settings.Hooks)
		hooks, problems = append(hooks, found...), append(problems, more...)
	}
	if allOff {
		return nil, nil
	}
	hooks = slices.DeleteFunc(hooks, func(h Hook) bool { return repositoryOff && !h.Global })
	if len(hooks) > maxHooks {
		return hooks[:maxHooks], append(problems, "There are more than 100 hooks, and only the first 100 run.")
	}
	return hooks, problems
}

func parseEvents(file workspace.SettingsFile, byEvent map[string]json.RawMessage) (hooks []Hook, problems []string) {
	leaveOut := func(what, why string) {
		problems = append(problems, fmt.Sprintf("%s in %s is left out: %s.", what, file.Path, why))
	}
	var unknown []string
	for _, event := range slices.Sorted(maps.Keys(byEvent)) {
		var groups []group
		problem := explain(json.Unmarshal(byEvent[event], &groups), "")
		switch {
		case problem == "" && len(groups) == 0:
			continue
		case !slices.Contains(events, event):
			unknown = append(unknown, run.Clip(event, 40))
			continue
		case problem != "":
			leaveOut("Each "+event+" hook", problem)
			continue
		}
		for _, g := range groups {
			if g.Hooks == nil {
				leaveOut("A "+event+" entry", `it has no list of "hooks"`)
			}
			for _, e := range g.Hooks {
				if h, err := newHook(file, event, g.Matcher, e); err != nil {
					leaveOut("A "+event+" hook", err.Error())
				} else {
					hooks = append(hooks, h)
				}
			}
		}
	}
	if len(unknown) > 0 {
		problems = append(problems, fmt.Sprintf("Hecate has no such event as %s, so those hooks in %s do not run.",
			run.Clip(strings.Join(unknown, " or "), 200), file.Path))
	}
	return hooks, problems
}

var plainNames = regexp.MustCompile(`^[\w|, -]+$`)

func newHook(file workspace.SettingsFile, event, matcher string, e entry) (h Hook, err error) {
	h = Hook{Global: file.Global, Async: e.Async, Timeout: defaultTimeout}
	h.Hook = run.Hook{Source: file.Path, Event: event, Matcher: matcher, If: e.If, Command: e.Command}
	if len(e.Args) > 0 {
		h.Command = quote(e.Command)
		for _, arg := range e.Args {
			h.Command += " " + quote(arg)
		}
	}
	switch {
	case cmp.Or(e.Type, "command") != "command":
		return h, fmt.Errorf("its type is %.40q, and Hecate runs only commands", e.Type)
	case strings.TrimSpace(e.Command) == "":
		return h, errors.New(`it has no "command"`)
	case len(h.Command) > maxCommandBytes || strings.Contains(h.Command, "\x00"):
		return h, errors.New("its command is not text of at most 16 KiB")
	}
	if e.Timeout > 0 {
		h.Timeout = time.Duration(min(e.Timeout, maxTimeout.Seconds()) * float64(time.Second))
	}
	if h.rule, err = parseRule(e.If); err != nil || matcher == "" || matcher == "*" {
		return h, err
	}
	if plainNames.MatchString(matcher) { // whole names, and no pattern
		names := strings.FieldsFunc(matcher, func(c rune) bool { return strings.ContainsRune("|, ", c) })
		matcher = "^(?:" + strings.Join(names, "|") + ")$"
	}
	if h.matcher, err = regexp.Compile(matcher); err != nil {
		return h, fmt.Errorf("its matcher is not a regular expression that Hecate can read (%.200s)", err.Error())
	}
	return h, nil
}

// quote leaves variables such as $CLAUDE_PROJECT_DIR to the shell.
func quote(word string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "`", "\\`", "$(", `\$(`).Replace(word) + `"`
}

// explain words a JSON error without Go's names. It is empty if there is none.
func explain(err error, text string) string {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := strings.Count(text[:min(int(syntax.Offset), len(text))], "\n") + 1
		return fmt.Sprintf("it is not valid JSON at line %d (%v)", line, err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Sprintf("%s cannot be a JSON %s", cmp.Or(wrong.Field, "it"), wrong.Value)
	}
	return ""
}

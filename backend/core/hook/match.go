package hook

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// rule is a hook's "if", such as Bash(git push *).
type rule struct {
	tool    string
	pattern *regexp.Regexp // nil matches every use of the tool
}

var ruleForm = regexp.MustCompile(`(?s)^([\w-]+)(?:\((.*)\))?$`)

func parseRule(text string) (*rule, error) {
	if text == "" {
		return nil, nil
	}
	match := ruleForm.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return nil, errors.New(`its "if" is not of the form Tool(pattern)`)
	}
	r := &rule{tool: match[1]}
	if match[2] == "" {
		return r, nil
	}
	wildcards := strings.NewReplacer(`:\*`, `\b.*`, ` \*`, `(?:\s.*)?`, `\*\*/`, `.*`, `\*`, `.*`)
	// A command may follow another, or a variable, and a path may lie in any folder.
	pattern := `(?ms)(?:^|[\s;&|(/])` + wildcards.Replace(regexp.QuoteMeta(strings.TrimPrefix(match[2], "./")))
	var err error
	r.pattern, err = regexp.Compile(pattern + `\s*(?:$|[;&|)])`)
	return r, err
}

// Matches reports whether the hook is for a use of a tool.
func (h Hook) Matches(use Use) bool {
	if h.matcher != nil && !slices.ContainsFunc(use.Names, h.matcher.MatchString) {
		return false
	}
	if h.rule == nil {
		return true
	}
	subject := use.Input.Command + filepath.ToSlash(use.Input.FilePath) + use.Input.URL
	return slices.Contains(use.Names, h.rule.tool) && (h.rule.pattern == nil || h.rule.pattern.MatchString(subject))
}

// MatchesAgent reports whether the hook is for the end of a kind of subagent.
func (h Hook) MatchesAgent(kind string) bool {
	return h.Event != SubagentStop || h.matcher == nil || h.matcher.MatchString(kind)
}

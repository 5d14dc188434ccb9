package workspace

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hecate/backend/platform/snip"
)

// Command is a prompt that the user has saved under a name: a custom command, a Codex prompt or a skill.
type Command struct {
	Name        string `json:"name" doc:"What follows the slash."`
	Description string `json:"description"`
	Hint        string `json:"argument_hint,omitempty"`
	Path        string `json:"path" doc:"From the folder. For the user's own it is absolute or starts with ~."`
	Kind        string `json:"kind" enum:"command,prompt,skill"`
	Problem     string `json:"problem,omitempty" doc:"Why it cannot be used."`

	Global bool `json:"global,omitempty" doc:"It is the user's own, for all their work."`

	body      string
	arguments []string // their names, in order
}

// The kinds of Command.
const (
	claudeCommand = "command"
	codexPrompt   = "prompt"
	SkillCommand  = "skill"
)

const maxCommandSummaryBytes = 300

// Commands lists what can follow a slash. Of two with one name the user's own counts, and a skill before a command.
func (g Guidance) Commands() []Command {
	s := g.newSearch()
	defer s.close()
	commands := []Command{}
	add := func(kind string, found []definition, prefix ...string) {
		for _, d := range found {
			c := d.command(kind, prefix)
			taken := func(other Command) bool { return other.Name == c.Name && other.Problem == "" }
			if !d.front.isOff("user-invocable") && !slices.ContainsFunc(commands, taken) {
				commands = append(commands, c)
			}
		}
	}
	skills := slices.Concat(ownFolder(g.ClaudeDir, "skills"), ownFolder(g.CodexDir, "skills"),
		ownFolder(g.Home, ".agents/skills"))
	for _, folder := range SkillFolders {
		skills = append(skills, reference{name: filepath.Join(s.folder, folder)})
	}
	for _, folder := range skills {
		add(SkillCommand, s.skills(folder))
	}
	for _, folder := range slices.Concat(ownFolder(g.ClaudeDir, "commands"), s.setupFolders("commands")) {
		add(claudeCommand, s.definitions(folder))
	}
	for _, folder := range ownFolder(g.CodexDir, "prompts") {
		add(codexPrompt, s.definitions(folder), "prompts")
	}
	return commands
}

func (s *search) skills(folder reference) (found []definition) {
	entries, _ := s.list(folder) // most of these folders do not exist
	for _, entry := range entries[:min(len(entries), MaxSkills)] {
		ref := folder.child(entry.Name()).child("SKILL.md")
		if d, exists := s.definition(ref); exists && !s.withheld(ref.name) {
			d.names = []string{entry.Name()}
			found = append(found, d)
		}
	}
	return found
}

func (d definition) command(kind string, prefix []string) Command {
	firstLine, _, _ := strings.Cut(d.body, "\n")
	// A hint such as [file] would be a list to YAML.
	hint := strings.Trim(snip.OneLine(d.front.written["argument-hint"]), `"'`)
	description := cmp.Or(d.front.text("description"), strings.TrimLeft(firstLine, "# "))
	return Command{
		Name:        strings.Join(strings.Fields(strings.Join(slices.Concat(prefix, d.names), ":")), "-"),
		Description: snip.Head(description, maxCommandSummaryBytes),
		Hint:        snip.Head(hint, maxCommandSummaryBytes),
		Path:        d.path,
		Kind:        kind,
		Global:      d.global,
		Problem:     d.problem,
		body:        d.body,
		arguments:   strings.Fields(strings.Join(d.front.list("arguments"), " ")),
	}
}

var commandLine = regexp.MustCompile(`(?s)\A\s*/([^\s/]+)(?:\s+(.*))?\z`)

// SplitCommand gives the name and the arguments of a prompt that has the form of a command.
func SplitCommand(prompt string) (name, arguments string, ok bool) {
	match := commandLine.FindStringSubmatch(prompt)
	if match == nil {
		return "", "", false
	}
	return match[1], strings.TrimSpace(match[2]), true
}

// FindCommand takes a name without its folders too, as "review" for "prompts:review".
func FindCommand(commands []Command, name string) (Command, bool) {
	for _, matches := range []func(Command) bool{
		func(c Command) bool { return c.Name == name && c.Problem == "" },
		func(c Command) bool { return c.Name == name || strings.HasSuffix(c.Name, ":"+name) },
	} {
		if i := slices.IndexFunc(commands, matches); i >= 0 {
			return commands[i], true
		}
	}
	return Command{}, false
}

var (
	placeholder  = regexp.MustCompile(`\$(?:\$|ARGUMENTS\[\d{1,3}\]|\d\b|[A-Za-z_]\w*)`)
	countsFrom0  = regexp.MustCompile(`\$0\b`)
	argumentWord = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`)
	quotedPart   = regexp.MustCompile(`"([^"]*)"|'([^']*)'`)
	inlineShell  = regexp.MustCompile("(?m)(^|\\s)!`[^`\n]+`|^```!")
	fileMention  = regexp.MustCompile(`(^|\s)@[\w.-]*[./]\w`)
)

// Expand gives the command's text for the model. A placeholder with no argument stays as it is written.
func (c Command) Expand(arguments string) string {
	values := c.placeholders(arguments)
	text := placeholder.ReplaceAllStringFunc(c.body, func(name string) string {
		if value, known := values[name[1:]]; known {
			return value
		}
		return name
	})
	if inlineShell.MatchString(c.body) {
		text += "\n\n[First run each command that is marked with ! above. Its output belongs in its place.]"
	}
	if fileMention.MatchString(text) {
		text += "\n\n[Read each file that is marked with @ above.]"
	}
	if c.Kind == SkillCommand {
		folder := path.Dir(filepath.ToSlash(c.Path))
		text = strings.ReplaceAll(text, "${CLAUDE_SKILL_DIR}", folder)
		text += "\n\n[Files that this skill names are relative to " + strconv.Quote(folder) + ".]"
	}
	return text
}

// placeholders counts arguments from 1, as Codex and earlier Claude Code do, unless the text has a $0.
func (c Command) placeholders(arguments string) map[string]string {
	values := map[string]string{"ARGUMENTS": arguments}
	first := 1
	if c.Kind == codexPrompt {
		values["$"] = "$"
	} else if countsFrom0.MatchString(c.body) {
		first = 0
	}
	for i, word := range argumentWord.FindAllString(arguments, -1) {
		word = quotedPart.ReplaceAllString(word, "$1$2")
		values[strconv.Itoa(first+i)] = word
		values["ARGUMENTS["+strconv.Itoa(i)+"]"] = word
		if i < len(c.arguments) {
			values[c.arguments[i]] = word
		}
		if name, value, named := strings.Cut(word, "="); named && c.Kind == codexPrompt && name != "ARGUMENTS" {
			values[name] = value
		}
	}
	return values
}

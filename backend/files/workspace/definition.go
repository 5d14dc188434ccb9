package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Bounds on the search for commands and agents.
const (
	maxDefinitions     = 500
	maxDefinitionDepth = 4
	maxDefinitionBytes = 128 << 10
)

// definition is a Markdown file that defines a command or an agent.
type definition struct {
	names   []string // the folders below the one that was searched, and the file's name without ".md"
	path    string   // for the user
	global  bool
	front   frontMatter
	body    string
	problem string
}

// setupFolders gives a folder of this name in each .claude from the workspace up to its repository's top.
func (s *search) setupFolders(name string) (folders []reference) {
	for _, dir := range slices.Backward(s.foldersFromTop()) {
		folders = append(folders, reference{name: filepath.Join(dir, ".claude", name)})
	}
	return folders
}

// ownFolder gives one of the user's own, or nothing if they have no such set-up.
func ownFolder(dir, name string) []reference {
	if dir == "" {
		return nil
	}
	return []reference{{name: filepath.Join(dir, name), global: true, trusted: true}}
}

// definitions reads the Markdown files in and below a folder.
func (s *search) definitions(folder reference, above ...string) (found []definition) {
	entries, _ := s.list(folder) // most of these folders do not exist
	for _, entry := range entries {
		name := entry.Name()
		names := append(slices.Clip(above), name)
		switch {
		case len(found) >= maxDefinitions:
			return found
		case strings.HasPrefix(name, ".") || strings.EqualFold(name, "README.md"):
		case isMarkdown(name) && !entry.IsDir():
			names[len(above)] = strings.TrimSuffix(name, filepath.Ext(name))
			d, _ := s.definition(folder.child(name))
			d.names = names
			found = append(found, d)
		case len(above) < maxDefinitionDepth && entry.Type()&(fs.ModeDir|fs.ModeSymlink) != 0:
			found = append(found, s.definitions(folder.child(name), names...)...)
		}
	}
	return found
}

func (s *search) definition(ref reference) (d definition, exists bool) {
	d.path, d.global = s.label(ref), ref.global
	file, err := s.read(ref)
	if err != nil {
		d.problem = fmt.Sprintf("It cannot be read: %v.", Cause(err))
		return d, !errors.Is(err, fs.ErrNotExist)
	}
	d.front, d.body, err = splitFrontMatter(file.text)
	switch {
	case errors.Is(err, errOpenFrontMatter):
		d.problem = "Its front matter is unclosed or over 16 KiB. End it with a line of three dashes."
	case len(d.body) > maxDefinitionBytes:
		d.problem = "It is longer than 128 KiB. Move the details to files that it names."
	case d.body == "":
		d.problem = "It has no instructions. Write them below the front matter."
	}
	return d, true
}

// AgentDefinition is a kind of subagent, in Claude Code's format.
type AgentDefinition struct {
	Name, Description, Path, Prompt string
	// Tools and DeniedTools have Claude Code's names. With no Tools, it has all.
	Tools, DeniedTools []string
	Model              string
	Problem            string // why it cannot be used
}

// Agents lists the kinds of subagent. Of two with one name, the project's counts.
func (g Guidance) Agents() (agents []AgentDefinition) {
	s := g.newSearch()
	defer s.close()
	for _, folder := range slices.Concat(s.setupFolders("agents"), ownFolder(g.ClaudeDir, "agents")) {
		for _, d := range s.definitions(folder) {
			agent := d.agent()
			taken := func(other AgentDefinition) bool { return other.Name == agent.Name && other.Problem == "" }
			if !slices.ContainsFunc(agents, taken) {
				agents = append(agents, agent)
			}
		}
	}
	return agents
}

func (d definition) agent() AgentDefinition {
	agent := AgentDefinition{
		Name:        cmp.Or(d.front.text("name"), d.names[len(d.names)-1]),
		Description: d.front.text("description"),
		Path:        d.path,
		Prompt:      d.body,
		Tools:       toolNames(d.front.list("tools")),
		DeniedTools: toolNames(d.front.list("disallowedTools")),
		Model:       strings.ToLower(d.front.text("model")),
		Problem:     d.problem,
	}
	if agent.Problem == "" && agent.Description == "" {
		agent.Problem = "Its front matter has no description. Add one that says when to use the agent."
	}
	return agent
}

// toolNames takes names that spaces divide too, and drops what narrows one, as in Bash(git diff:*).
func toolNames(items []string) []string {
	return strings.Fields(toolPattern.ReplaceAllString(strings.Join(items, " "), " "))
}

var toolPattern = regexp.MustCompile(`\([^)]*\)`)

// SettingsFile is one of Claude Code's.
type SettingsFile struct {
	Path, Text string
	Global     bool   // it is the user's own, for all their work
	Problem    string // why there is no text
}

// Settings reads the user's file, and then the workspace's two.
func (g Guidance) Settings() (files []SettingsFile) {
	s := g.newSearch()
	defer s.close()
	refs := ownFolder(g.ClaudeDir, "settings.json")
	for _, name := range []string{"settings.json", "settings.local.json"} {
		refs = append(refs, reference{name: filepath.Join(s.folder, ".claude", name), trusted: true})
	}
	for _, ref := range refs {
		file, err := s.read(ref)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		settings := SettingsFile{Path: s.label(ref), Text: file.text, Global: ref.global}
		if err != nil {
			settings.Problem = Cause(err).Error()
		}
		files = append(files, settings)
	}
	return files
}

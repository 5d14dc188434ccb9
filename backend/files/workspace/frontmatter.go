package workspace

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"hecate/backend/platform/snip"
)

const maxFrontMatterBytes = 16 << 10

var (
	errNoFrontMatter   = errors.New("no front matter")
	errOpenFrontMatter = errors.New("the front matter does not end")

	frontMatterBlock = regexp.MustCompile(`(?s)\A\s*---[ \t]*\n((?:.*?\n)??)(?:---|\.\.\.)[ \t]*(?:\n|\z)`)
	fieldStart       = regexp.MustCompile(`(?m)^([\w-]+)[ \t]*:`)
	newlines         = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// frontMatter is the head of a Markdown file. Much of what people publish is not valid
// YAML and works in other agents, so a field that YAML refuses is taken as it is written.
type frontMatter struct {
	parsed  map[string]yaml.Node
	written map[string]string
}

// splitFrontMatter takes text whose lines end in "\n". With an error, the body is all of it.
func splitFrontMatter(text string) (front frontMatter, body string, err error) {
	if !strings.HasPrefix(strings.TrimSpace(text), "---") {
		return front, text, errNoFrontMatter
	}
	match := frontMatterBlock.FindStringSubmatch(snip.Head(text, maxFrontMatterBytes))
	if match == nil {
		return front, text, errOpenFrontMatter
	}
	block := strings.ReplaceAll(match[1], "\u00a0", " ") // pasted text has spaces that YAML treats as letters
	front = frontMatter{parsed: map[string]yaml.Node{}, written: map[string]string{}}
	valid := yaml.Unmarshal([]byte(block), &front.parsed) == nil
	end := len(block)
	for _, field := range slices.Backward(fieldStart.FindAllStringSubmatchIndex(block, -1)) {
		key, value := block[field[2]:field[3]], block[field[1]:end]
		front.written[key] = value
		end = field[0]
		var alone map[string]yaml.Node
		if !valid && yaml.Unmarshal([]byte(key+": "+value), &alone) == nil {
			front.parsed[key] = alone[key]
		}
	}
	return front, strings.TrimSpace(text[len(match[0]):]), nil
}

// text gives a field on one line.
func (f frontMatter) text(key string) string {
	node := f.parsed[key]
	var value string
	if node.IsZero() || node.Decode(&value) != nil {
		value = f.written[key]
	}
	return snip.OneLine(value)
}

func (f frontMatter) flag(key string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(f.text(key)))
}

// A comma between braces is part of a glob.
var listItem = regexp.MustCompile(`(?:\{[^}\n]*\}|[^,\n])+`)

// list gives a field that is a YAML list, or has its items between commas.
func (f frontMatter) list(key string) (items []string) {
	node := f.parsed[key]
	if node.Kind == yaml.SequenceNode && node.Decode(&items) == nil {
		return items
	}
	text := f.text(key)
	if node.Kind != yaml.ScalarNode {
		text = strings.TrimSpace(f.written[key])
		if inner, bracketed := strings.CutPrefix(text, "["); bracketed {
			text = strings.TrimSuffix(inner, "]")
		}
	}
	items = nil
	for _, item := range listItem.FindAllString(text, -1) {
		item = strings.Trim(strings.TrimPrefix(strings.TrimSpace(item), "- "), `"' `)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// isOff is for a flag that is on unless it is given.
func (f frontMatter) isOff(key string) bool { return f.text(key) != "" && !f.flag(key) }

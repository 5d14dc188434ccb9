package parser

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"
)

// template matches the marks of Jinja, Helm, ERB and the like, but not the ${{ }} of a workflow.
var template = regexp.MustCompile(`(?m)(^|[^$])\{\{.*\}\}|\{%|<%`)

// lenientJSON matches the files whose readers take trailing commas.
var lenientJSON = regexp.MustCompile(`(?i)\.jsonc$|(^|/)(\.vscode|\.zed|\.devcontainer)/|(^|/)\.[^/]*$|` +
	`(^|/)([tj]sconfig|deno|devcontainer|appsettings|launchSettings|turbo|biome|opencode|wrangler|tslint)[^/]*$`)

var jsonString = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"`)

func checkJSON(name, text string) *Problem {
	err := json.Unmarshal([]byte(text), new(json.RawMessage))
	found, ok := errors.AsType[*json.SyntaxError](err)
	if !ok || isJSONLines(text) || strings.Contains(found.Error(), "max depth") {
		return nil
	}
	bare := jsonString.ReplaceAllString(text, `""`)
	if template.MatchString(bare) {
		return nil
	}
	// A comment is there on purpose, and a trailing comma seldom is.
	if !lenientJSON.MatchString(name) && !strings.Contains(bare, "//") && !strings.Contains(bare, "/*") {
		return &Problem{strings.Count(text[:max(found.Offset-1, 0)], "\n") + 1, found.Error()}
	}
	if _, err := hujson.Parse([]byte(text + "\n")); err != nil && strings.ContainsAny(bare, "{[") {
		return problemIn(err.Error())
	}
	return nil
}

// isJSONLines also holds for an empty file.
func isJSONLines(text string) bool {
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != "" && !json.Valid([]byte(line)) {
			return false
		}
	}
	return true
}

func checkTOML(_, text string) *Problem {
	err := toml.Unmarshal([]byte(text), new(map[string]any))
	if err == nil || template.MatchString(jsonString.ReplaceAllString(text, `""`)) {
		return nil
	}
	problem := &Problem{Message: strings.TrimPrefix(err.Error(), "toml: ")}
	if found, ok := errors.AsType[*toml.DecodeError](err); ok {
		problem.Line, _ = found.Position()
	}
	return problem
}

// newerYAML matches what YAML 1.2 allows and this parser of 1.1 does not: its directive, and the escape \/.
var newerYAML = regexp.MustCompile(`(?m)^%YAML|\\/`)

func checkYAML(_, text string) *Problem {
	documents := yaml.NewDecoder(strings.NewReader(text))
	var err error
	for err == nil {
		err = documents.Decode(new(yaml.Node))
	}
	// An anchor may be in another file that is joined to this one.
	if errors.Is(err, io.EOF) || strings.Contains(err.Error(), "unknown anchor") ||
		template.MatchString(text) || newerYAML.MatchString(text) {
		return nil
	}
	return problemIn(err.Error())
}

var positioned = regexp.MustCompile(`^\w+: (?:line (\d+)(?:, column \d+)?: )?`)

// problemIn reads an error such as "yaml: line 3: did not find expected key".
func problemIn(message string) *Problem {
	problem := &Problem{Message: message}
	if found := positioned.FindStringSubmatch(message); found != nil {
		problem.Line, _ = strconv.Atoi(found[1])
		problem.Message = message[len(found[0]):]
	}
	return problem
}

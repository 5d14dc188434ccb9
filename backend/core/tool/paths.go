package tool

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const maxCommandPaths = 64

// Paths gives the files and folders that a built-in tool's arguments name. For a command that is a guess.
func Paths(arguments json.RawMessage) (paths []string) {
	var a struct {
		Path      string `json:"path"`
		Directory string `json:"working_directory"`
		Command   string `json:"command"`
		Patch     string `json:"patch_text"`
	}
	_ = json.Unmarshal(arguments, &a) // a field of another type names no path
	paths = append(commandPaths(a.Command, a.Directory), a.Path, a.Directory)
	patch, _ := patchInCommand(a.Command, a.Directory) // one that cannot be read changes nothing
	if a.Patch != "" {
		patch = &shellPatch{text: a.Patch}
	}
	if patch != nil {
		sections, _ := parsePatch(patch.text) // as above
		for _, s := range sections {
			paths = append(paths, fromFolder(patch.dir, s.path), fromFolder(patch.dir, s.to))
		}
	}
	return slices.DeleteFunc(paths, func(name string) bool { return name == "" })
}

// commandPaths gives the folders that a command enters, and those of its words that look like paths.
func commandPaths(command, dir string) (paths []string) {
	if command == "" {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return nil
	}
	add := func(name string) string {
		if !path.IsAbs(name) {
			name = path.Join(dir, name)
		}
		paths = append(paths, name)
		return name
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Redirect:
			if n.Hdoc == nil && n.Word != nil {
				add(fixedText(n.Word.Parts))
			}
		case *syntax.CallExpr:
			previous := ""
			for _, arg := range n.Args {
				word := fixedText(arg.Parts)
				if previous == "cd" {
					dir = add(word)
				} else if previous == "-C" || strings.ContainsAny(word, "/.") {
					add(word[strings.IndexByte(word, '=')+1:])
				}
				previous = word
			}
		}
		return true
	})
	return paths[:min(len(paths), maxCommandPaths)]
}

// fixedText is a word without its quotes, and without whatever the shell would expand.
func fixedText(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			text.WriteString(p.Value)
		case *syntax.SglQuoted:
			text.WriteString(p.Value)
		case *syntax.DblQuoted:
			text.WriteString(fixedText(p.Parts))
		}
	}
	return text.String()
}

package mcp

import (
	"os"
	"path/filepath"
	"slices"
)

var (
	scriptExtensions = []string{
		".js",
		".mjs",
		".cjs",
		".ts",
		".mts",
		".py",
		".rb",
		".php",
		".pl",
		".sh",
		".jar",
		".dll",
	}
	manifests = []string{"package.json", "pyproject.toml", "deno.json", "Gemfile", "composer.json"}
)

// ownFiles lists what a server needs of the host to start: its program and its script. Other arguments are not
// shown, or a repository's file could grant itself any path. A server that the user has set up also gets the
// folder that it starts in, and the project that its script is part of.
func (e endpoint) ownFiles() (programs, shown []string) {
	absolute := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(e.Dir, path)
	}
	if program := absolute(e.Command); filepath.Base(e.Command) != e.Command && isProgram(program) {
		programs = append(programs, program)
		// A virtual environment's Python is a link to another installation, and needs both.
		if marker := filepath.Join(program, "../../pyvenv.cfg"); regular(marker) {
			programs = append(programs, marker, filepath.Join(program, "../python"))
		}
	}
	i := slices.IndexFunc(e.Args, func(arg string) bool {
		return slices.Contains(scriptExtensions, filepath.Ext(arg)) && regular(absolute(arg))
	})
	if i >= 0 {
		programs = append(programs, absolute(e.Args[i]))
	}
	if e.consentID != "" {
		return programs, nil
	}
	shown = []string{e.Dir} // the sandbox never shows the home folder, which is the default
	if i >= 0 {
		shown = append(shown, projectOf(absolute(e.Args[i]))...)
	}
	return programs, shown
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// projectOf gives the nearest folder with a manifest, if there is one beside a script or one or two levels up.
func projectOf(script string) []string {
	dir := script
	for range 3 {
		dir = filepath.Dir(dir)
		if slices.ContainsFunc(manifests, func(name string) bool { return regular(filepath.Join(dir, name)) }) {
			return []string{dir}
		}
	}
	return nil
}

package hook

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fspath"
	"hecate/backend/sandbox"
)

const (
	scriptFolder   = ".claude/hooks"
	maxScripts     = 200
	maxFolders     = 32 // that one command names
	maxShownBytes  = 64 << 10
	maxScriptBytes = 32 << 20
)

var (
	scriptEndings = strings.Fields(".sh .bash .zsh .py .js .mjs .cjs .ts .rb .pl .php .go")

	projectVariable = regexp.MustCompile(`\$CLAUDE_PROJECT_DIR\b|\$\{CLAUDE_PROJECT_DIR(:-[^}]*)?\}|` +
		`\$\(git rev-parse --show-toplevel\)`)
	homeVariable = regexp.MustCompile(`\$HOME/|\$\{HOME\}/`)
	homeTilde    = regexp.MustCompile(`(^|[\s=;&|(])~/`)
)

// words gives those of the hook's command, with the project as "." and the home folder as "~".
func (h Hook) words() []string {
	command := projectVariable.ReplaceAllLiteralString(h.Command, ".")
	return sandbox.Words(homeVariable.ReplaceAllLiteralString(command, "~/"))
}

// paths gives the files that the command may name: each word, from the project and from each folder that the
// command names, since it may have gone there with cd.
func (h Hook) paths(files *workspace.Root) (paths []string) {
	folders := []string{"."}
	words := h.words()
	for i, word := range words {
		if i > 0 && words[i-1] == "-m" { // a module of Python's
			module := strings.ReplaceAll(word, ".", "/")
			words = append(words, module+".py", module+"/__main__.py")
		}
		for _, from := range folders { // as in cd a && cd b
			at, err := files.Resolve(below(from, word))
			if err != nil || slices.Contains(folders, at) || len(folders) == maxFolders {
				continue
			}
			if info, err := files.Stat(at); err == nil && info.IsDir() {
				folders = append(folders, at)
			}
		}
	}
	for _, folder := range folders {
		for _, word := range words {
			paths = append(paths, below(folder, word))
		}
	}
	return paths
}

func below(folder, word string) string {
	if folder == "." || filepath.IsAbs(word) {
		return word
	}
	return path.Join(folder, word)
}

// Review gives what the user consents to: the repository's hooks, the scripts that they name, and those in
// .claude/hooks. It is nil if the repository has no hooks.
func Review(ctx context.Context, hooks []Hook, files *workspace.Root) *run.HookReview {
	review := &run.HookReview{Scripts: []run.HookScript{}}
	var names []string
	for _, h := range hooks {
		if !h.Global {
			review.Hooks, names = append(review.Hooks, h.Hook), append(names, h.paths(files)...)
		}
	}
	if len(review.Hooks) == 0 {
		return nil
	}
	_, _ = files.Walk(ctx, scriptFolder, func(dir string, entries []fs.DirEntry) bool { // there may be none
		for _, entry := range entries {
			names = append(names, path.Join(dir, entry.Name()))
		}
		return len(names) < maxScripts
	})
	for _, name := range names {
		script, found := readScript(files, name)
		if found && !slices.Contains(review.Scripts, script) {
			review.Scripts = append(review.Scripts, script)
		}
	}
	whole, _ := json.Marshal(review) // strings always encode
	review.Digest = workspace.Digest(whole)
	return review
}

// readScript leaves out data, such as a file that a hook checks or its log, or each change to it would ask again.
func readScript(files *workspace.Root, name string) (script run.HookScript, found bool) {
	at, err := files.Resolve(name)
	if err != nil || workspace.LikelySecret(at) || strings.Contains("/"+at, "/node_modules/") {
		return script, false
	}
	info, err := files.Stat(at)
	if err != nil || !info.Mode().IsRegular() {
		return script, false
	}
	data, _ := files.Read(at, maxScriptBytes) // the hook meets the failure too
	if info.Mode()&0o111 == 0 && !slices.Contains(scriptEndings, path.Ext(at)) &&
		!strings.HasPrefix(string(data), "#!") {
		return script, false
	}
	text, _ := workspace.Text(data) // a program has none
	return run.HookScript{Path: at, Digest: workspace.Digest(data), Text: run.Clip(string(text), maxShownBytes)}, true
}

// Shown lists what the user's own hooks need from outside the workspace: the files that they name, and for one
// in a folder of Claude Code's, such as its hooks, that folder.
func Shown(hooks []Hook, home, claudeDir string) (paths []string) {
	for _, h := range hooks {
		if !h.Global {
			continue
		}
		for _, name := range h.words() {
			if rest, inHome := strings.CutPrefix(name, "~/"); inHome && home != "" {
				name = filepath.Join(home, rest)
			}
			info, err := os.Stat(name)
			if err != nil || !filepath.IsAbs(name) || !info.Mode().IsRegular() || workspace.LikelySecret(name) {
				continue
			}
			paths = append(paths, name)
			if below, inside := fspath.Below(claudeDir, filepath.Dir(name)); inside && below != "." {
				top, _, _ := strings.Cut(below, "/")
				paths = append(paths, filepath.Join(claudeDir, top))
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Script is the hook's command for the shell, with its variables set. A sandbox may have a home folder of its own,
// so a path in the user's is spelled out.
func (h Hook) Script(project, home string) string {
	literal := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	command := h.Command
	if h.Global && home != "" {
		command = homeVariable.ReplaceAllLiteralString(command, "${user_home}/")
		command = homeTilde.ReplaceAllString(command, `$1"$$user_home"/`)
	}
	return "export CLAUDE_PROJECT_DIR=" + literal(project) + "; user_home=" + literal(home) + "; " + command
}

package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hecate/backend/testkit/test"
)

func folderWith(t *testing.T, files map[string]string) *Root {
	top := t.TempDir()
	for name, text := range files {
		test.OK(t, os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o700))
		test.OK(t, os.WriteFile(filepath.Join(top, name), []byte(text), 0o600))
	}
	root := test.Must(Open(top))
	t.Cleanup(func() { root.Close() })
	return root
}

func TestCommandsAreFoundWhereClaudeCodeAndCodexKeepThem(t *testing.T) {
	home := folderWith(t, map[string]string{
		".claude/commands/review.md":  "Mine.",
		".codex/prompts/draft.md":     "\ufeff---\r\ndescription: Drafts.\r\nargument-hint: [FILE=<path>] [a]\r\n---\r\nDraft $FILE.",
		".claude/skills/own/SKILL.md": "---\ndescription: Own.\ndisable-model-invocation: true\n---\nDo it.",
	}).Path()
	files := folderWith(t, map[string]string{
		".claude/commands/review.md":     "Theirs.",
		".claude/commands/README.md":     "About these.",
		".claude/commands/db/migrate.md": "# Migrate\nNow.",
		".claude/commands/empty.md":      "---\ndescription: Nothing.\n---\n",
		".agents/skills/quiet/SKILL.md":  "---\nuser-invocable: false\n---\nHidden.",
		"skills/README.md":               "No skill.",
	})
	commands := Guidance{
		Files:     files,
		Folder:    files.Path(),
		Home:      home,
		ClaudeDir: home + "/.claude",
		CodexDir:  home + "/.codex",
	}.Commands()
	var got []string
	for _, c := range commands {
		got = append(got, fmt.Sprint(c.Name, "|", c.Description, "|", c.Hint, "|", c.Problem != ""))
	}
	test.Prints(
		t,
		"commands",
		got,
		"[own|Own.||false review|Mine.||false db:migrate|Migrate||false empty|Nothing.||true prompts:draft|Drafts.|[FILE=<path>] [a]|false]",
	)
	found, _ := FindCommand(commands, "draft")
	test.Equal(t, "by its short name", found.Expand(`FILE="a b.go"`), "Draft a b.go.")
}

func TestArgumentsFillPlaceholdersAndAreNeverExpandedThemselves(t *testing.T) {
	for _, c := range []struct{ kind, body, arguments, want string }{
		{claudeCommand, "$1 then $2; all: $ARGUMENTS", `a "b c"`, `a then b c; all: a "b c"`},
		{claudeCommand, "$0 then $1, $ARGUMENTS[0]", "a b", "a then b, a"},
		{claudeCommand, "$1 $2 $HOME $100 $$", "$2", "$2 $2 $HOME $100 $$"},
		{claudeCommand, "Go. $ARGUMENTS", "", "Go. "},
		{codexPrompt, "$$1 for $WHO", "WHO=me", "$1 for me"},
	} {
		test.Equal(t, c.body, Command{Kind: c.kind, body: c.body}.Expand(c.arguments), c.want)
	}
	test.Has(t, Command{body: "Status: !`git status`"}.Expand(""), "First run each command")
}

func TestTestCommandsComeFromTheProjectsFiles(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"make test, go test ./...": {"Makefile": "all:\ntest: all\n", "go.mod": ""},
		"pnpm test":                {"package.json": "\ufeff" + `{"scripts":{"test":"vitest"}}`, "pnpm-lock.yaml": ""},
		"uv run pytest":            {"uv.lock": `name = "pytest"`, "pyproject.toml": "[tool.pytest]"},
		"":                         {"package.json": `{"scripts":{"test":"echo \"Error: no test specified\""}}`, "Makefile": "test := 1"},
	} {
		test.Equal(t, "commands", strings.Join(folderWith(t, files).TestCommands(), ", "), want)
	}
}

func TestTheMapOfAHugeFolderStaysSmall(t *testing.T) {
	files := map[string]string{}
	for i := range 300 {
		files[fmt.Sprint("folder", i, "/sub/a")], files[fmt.Sprint("file", i)] = "", ""
	}
	outline := folderWith(t, files).Map(t.Context(), 1200)
	if len(outline) > 1250 || !strings.Contains(outline, "folder0/") || !strings.Contains(outline, "file0") {
		t.Errorf("the map has %d bytes: %s", len(outline), outline)
	}
}

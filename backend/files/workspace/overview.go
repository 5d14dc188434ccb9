package workspace

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"hecate/backend/platform/snip"
)

const (
	maxMapEntries    = 500 // of one folder
	maxManifestBytes = 1 << 20
)

// Map outlines the workspace in about limit bytes: a line for each folder at its top, and one for its files.
func (r *Root) Map(ctx context.Context, limit int) string {
	var folders, files []string
	// A folder that cannot be listed shows as empty, and the first tool to look says why.
	_, _ = r.Walk(ctx, ".", func(_ string, entries []fs.DirEntry) bool {
		for _, entry := range entries {
			if entry.IsDir() {
				folders = append(folders, entry.Name())
			} else {
				files = append(files, snip.OneLine(entry.Name()))
			}
		}
		return false
	})
	if len(folders)+len(files) == 0 {
		return "(empty)"
	}
	// Hidden files say least about a project, so they are the first to be cut.
	slices.SortStableFunc(files, func(a, b string) int { return hiddenLast(a) - hiddenLast(b) })
	forFolders := limit - len(fit(files, " ", limit/3))
	room := forFolders
	lines := make([]string, len(folders))
	for i, name := range folders {
		lines[i] = snip.OneLine(name) + "/"
		room -= len(lines[i]) + 1
	}
	for i, name := range folders {
		if room > 0 && hiddenLast(name) == 0 {
			below := fit(r.subfolders(name), " ", room/(len(folders)-i))
			lines[i] = strings.TrimSpace(lines[i] + " " + below)
			room -= len(below)
		}
	}
	outline := fit(lines, "\n", forFolders)
	return strings.TrimSpace(outline + "\n" + fit(files, " ", limit-len(outline)))
}

func hiddenLast(name string) int {
	if strings.HasPrefix(name, ".") {
		return 1
	}
	return 0
}

func (r *Root) subfolders(dir string) (names []string) {
	entries, _, _ := r.List(dir, maxMapEntries)
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() && hiddenLast(name) == 0 && name != "__pycache__" &&
			!slices.Contains(thirdPartyFolders, name) {
			names = append(names, snip.OneLine(name)+"/")
		}
	}
	slices.Sort(names)
	return names
}

// fit joins the first items that fit in limit bytes, and counts the rest.
func fit(items []string, separator string, limit int) string {
	for i, item := range items {
		limit -= len(item) + len(separator)
		if limit < 0 {
			return strings.Join(append(items[:i:i], fmt.Sprintf("(+%d)", len(items)-i)), separator)
		}
	}
	return strings.Join(items, separator)
}

// A testRunner is the command for a project that has a file, in which a pattern, if there is one, must match.
type testRunner struct{ file, pattern, command string }

// testRunners has a group for each kind of project, the most particular first. A project's own entry point,
// such as its Makefile, comes before what its language suggests.
var testRunners = [][]testRunner{
	{
		{"Makefile", `(?m)^test\s*:([^=]|$)`, "make test"},
		{"justfile", `(?m)^@?test\b.*:([^=]|$)`, "just test"},
		{"Justfile", `(?m)^@?test\b.*:([^=]|$)`, "just test"},
		{"Taskfile.yml", `(?m)^  test:(\s|$)`, "task test"},
	},
	{{"go.mod", "", "go test ./..."}},
	{{"Cargo.toml", `(?m)^\[workspace\]`, "cargo test --workspace"}, {"Cargo.toml", "", "cargo test"}},
	{
		{"uv.lock", `name = "pytest"`, "uv run pytest"},
		{"poetry.lock", `name = "pytest"`, "poetry run pytest"},
		{"pytest.ini", "", "python3 -m pytest"},
		{"pyproject.toml", "pytest", "python3 -m pytest"},
		{"setup.cfg", "pytest", "python3 -m pytest"},
		{"tox.ini", "pytest", "python3 -m pytest"},
		{"conftest.py", "", "python3 -m pytest"},
		{"tests/conftest.py", "", "python3 -m pytest"},
		{"manage.py", "django", "python3 manage.py test"},
	},
	{{"mvnw", "", "./mvnw test"}, {"pom.xml", "", "mvn test"}},
	{{"gradlew", "", "./gradlew test"}, {"build.gradle.kts", "", "gradle test"}, {"build.gradle", "", "gradle test"}},
	{{".rspec", "", "bundle exec rspec"}, {"Rakefile", `(?i)test`, "bundle exec rake test"}},
	{{"mix.exs", "", "mix test"}},
	{{"Package.swift", "", "swift test"}},
	{{"phpunit.xml", "", "vendor/bin/phpunit"}, {"phpunit.xml.dist", "", "vendor/bin/phpunit"}},
}

var nodeRunners = []testRunner{
	{"pnpm-lock.yaml", "", "pnpm test"},
	{"yarn.lock", "", "yarn test"},
	{"bun.lock", "", "bun run test"},
	{"bun.lockb", "", "bun run test"},
	{"package.json", "", "npm test"},
}

// TestCommands lists the commands that the files at the workspace's top suggest for its tests, the likeliest first.
// None holds text from those files.
func (r *Root) TestCommands() (commands []string) {
	groups := testRunners
	if r.hasTestScript() {
		groups = slices.Insert(slices.Clone(groups), 1, nodeRunners)
	}
	for _, group := range groups {
		if i := slices.IndexFunc(group, r.uses); i >= 0 {
			commands = append(commands, group[i].command)
		}
	}
	return commands
}

func (r *Root) uses(runner testRunner) bool {
	if _, err := r.Stat(runner.file); err != nil || runner.pattern == "" {
		return err == nil
	}
	return regexp.MustCompile(runner.pattern).Match(r.manifest(runner.file))
}

// manifest is empty for a file that cannot be read, which suggests nothing.
func (r *Root) manifest(name string) []byte {
	data, _ := r.Read(name, maxManifestBytes)
	text, _ := Text(data)
	return text
}

func (r *Root) hasTestScript() bool {
	var project struct{ Scripts struct{ Test string } }
	err := json.Unmarshal(r.manifest("package.json"), &project)
	return err == nil && project.Scripts.Test != "" && !strings.Contains(project.Scripts.Test, "no test specified")
}

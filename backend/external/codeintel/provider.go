package codeintel

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"hecate/backend/platform/config"
)

// provider is a program that answers queries. A new language server is a value here, in the list of providers, and in
// its languages' rows.
type provider struct {
	name, variable, install string
	pin                     func(config.Code) string
	serve, version          []string // arguments; version is nil if it cannot be asked
	// manifests are globs of the names of files that define a project. When one changes, the server starts again.
	manifests []string
	// options gives its initializationOptions, and settings its answer about a section of the configuration.
	options  func(sources *snapshot) json.RawMessage
	settings func(root, section string) json.RawMessage

	// hearsOfChanges says that it reads files again when it is told that they changed. Others get them opened.
	hearsOfChanges bool
	// pushesDiagnostics says that it cannot be asked for them.
	pushesDiagnostics bool
	// loading says how it tells that it has read the project, if it answers before that.
	loading loading
	// needsFile says that it finds the project from a file, so that every query must name one.
	needsFile bool
	// runsProjectCode says that the project's files can have it run a program. It then needs an OS sandbox, and
	// sees no likely secrets.
	runsProjectCode bool
}

type loading int

const (
	answersWhenLoaded loading = iota
	loadsWithProgress
	loadsWithStatus // rust-analyzer's experimental/serverStatus
	loadsWithLog    // Pyright's line on the files that it has found
)

var (
	gopls = &provider{
		name: "gopls", variable: config.GoplsVariable, install: "go install golang.org/x/tools/gopls@latest",
		pin:   func(c config.Code) string { return c.Gopls },
		serve: []string{"serve"}, version: []string{"version"},
		manifests: []string{"go.mod", "go.sum", "go.work"}, hearsOfChanges: true,
		// Nobody waits for background checks, an index of all modules, or Staticcheck.
		options: fixed(`{"pullDiagnostics": true, "symbolScope": "workspace", "linksInHover": false,
			"diagnosticsDelay": "1h", "importsSource": "off", "staticcheck": false}`),
	}
	tsc = &provider{
		name: "tsc", variable: config.TSCVariable, install: "npm install -g typescript",
		pin:   func(c config.Code) string { return c.TSC },
		serve: []string{"--lsp", "--stdio"}, version: []string{"--version"},
		manifests: []string{"[tj]sconfig*.json", "package.json", "node_modules"}, needsFile: true,
	}
	pyright = &provider{
		name: "pyright-langserver", variable: config.PyrightVariable, install: "npm install -g pyright",
		pin:       func(c config.Code) string { return c.Pyright },
		serve:     []string{"--stdio"},
		manifests: []string{"pyrightconfig.json", "pyproject.toml", "site-packages"},
		settings:  pyrightSettings, loading: loadsWithLog,
	}
	rustAnalyzer = &provider{
		name: "rust-analyzer", variable: config.RustAnalyzerVariable,
		install: "rustup component add rust-analyzer rust-src",
		pin:     func(c config.Code) string { return c.RustAnalyzer },
		version: []string{"--version"}, manifests: []string{"Cargo.toml", "Cargo.lock"},
		// Nothing can be built in a read-only workspace.
		options: fixed(`{"cargo": {"buildScripts": {"enable": false}}, "procMacro": {"enable": false},
			"checkOnSave": false, "cachePriming": {"enable": false},
			"diagnostics": {"disabled":
				["inactive-code", "proc-macro-disabled", "unresolved-proc-macro", "macro-error"]},
			"workspace": {"symbol": {"search": {"kind": "all_symbols"}}}}`),
		loading: loadsWithStatus, runsProjectCode: true,
	}
	clangd = &provider{
		name: "clangd", variable: config.ClangdVariable, install: installClangd(),
		pin:       func(c config.Code) string { return c.Clangd },
		serve:     []string{"--background-index", "--pch-storage=memory", "--clang-tidy=false"},
		version:   []string{"--version"},
		manifests: []string{compileCommands, compileFlags, ".clangd"}, options: clangdOptions,
		loading: loadsWithProgress, pushesDiagnostics: true, needsFile: true,
	}
	astGrep = &provider{
		name: "ast-grep", variable: config.ASTGrepVariable, install: "npm install -g @ast-grep/cli",
		pin: func(c config.Code) string { return c.ASTGrep }, version: []string{"--version"},
	}

	providers = []*provider{gopls, tsc, pyright, rustAnalyzer, clangd, astGrep}
)

func installClangd() string {
	switch runtime.GOOS {
	case "darwin":
		return "xcode-select --install"
	case "windows":
		return "winget install LLVM.LLVM"
	}
	return "sudo apt install clangd"
}

func fixed(options string) func(*snapshot) json.RawMessage {
	return func(*snapshot) json.RawMessage { return json.RawMessage(options) }
}

var sitePackages = []string{".venv/lib/*/site-packages", "venv/lib/*/site-packages", ".venv/Lib/site-packages"}

// pyrightSettings names the packages of the workspace's virtual environment, so that its Python need not be run.
func pyrightSettings(root, section string) json.RawMessage {
	type analysis struct {
		ExtraPaths      []string `json:"extraPaths"`
		AutoSearchPaths bool     `json:"autoSearchPaths"`
	}
	settings := analysis{AutoSearchPaths: true}
	for _, pattern := range sitePackages {
		found, _ := fs.Glob(os.DirFS(root), pattern) // the pattern is valid
		for _, dir := range found {
			settings.ExtraPaths = append(settings.ExtraPaths, filepath.Join(root, dir))
		}
	}
	var answer json.RawMessage
	switch section {
	case "python":
		answer, _ = json.Marshal(struct { // strings always encode
			Analysis analysis `json:"analysis"`
		}{settings})
	case "python.analysis":
		answer, _ = json.Marshal(settings) // as above
	}
	return answer
}

const (
	compileCommands = "compile_commands.json"
	compileFlags    = "compile_flags.txt"
	// maxGuessedCommands bounds the files that clangd indexes in a project that does not say how it is built.
	maxGuessedCommands = 2000
)

// clangdOptions gives each source file a plain command if the project has none, since clangd would otherwise look
// for references only in the files that are open.
func clangdOptions(sources *snapshot) json.RawMessage {
	type command struct {
		Dir  string   `json:"workingDirectory"`
		Argv []string `json:"compilationCommand"`
	}
	var options struct {
		Commands map[string]command `json:"compilationDatabaseChanges"`
		Fallback []string           `json:"fallbackFlags"`
	}
	for at := range sources.manifests {
		if path.Base(at) == compileCommands {
			return nil
		}
	}
	options.Commands = map[string]command{}
	options.Fallback = []string{"-I" + sources.root, "-I" + filepath.Join(sources.root, "include"),
		"-I" + filepath.Join(sources.root, "src")}
	flags, _ := sources.files.Text(compileFlags) // most projects have none
	for line := range strings.Lines(string(flags)) {
		if flag := strings.TrimSpace(line); flag != "" {
			options.Fallback = append(options.Fallback, flag)
		}
	}
	for _, at := range slices.Sorted(maps.Keys(sources.sources)) {
		if file := filepath.Join(sources.root, at); !strings.HasPrefix(path.Ext(at), ".h") &&
			len(options.Commands) < maxGuessedCommands {
			options.Commands[file] = command{
				sources.root,
				slices.Concat([]string{"clang"}, options.Fallback, []string{file}),
			}
		}
	}
	encoded, _ := json.Marshal(options) // strings always encode
	return encoded
}

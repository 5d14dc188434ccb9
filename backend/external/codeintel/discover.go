package codeintel

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"hecate/backend/platform/config"
	"hecate/backend/platform/fspath"
)

// Discovery is what was found for one provider. Nothing was run to learn it.
type Discovery struct {
	Provider  string    `json:"provider" enum:"gopls,tsc,pyright-langserver,rust-analyzer,clangd,ast-grep"`
	Languages []string  `json:"languages"`
	Path      string    `json:"path,omitempty" doc:"The program that would run. Absent if there is none."`
	Pinned    bool      `json:"pinned" doc:"A variable names the program, so PATH is not searched."`
	Refused   []Refused `json:"refused,omitempty"`
	Problem   string    `json:"problem,omitempty"`
	Remedy    string    `json:"remedy,omitempty"`

	by *provider
	// For TypeScript 6 or older, the server is a script that node runs. It may be the project's own.
	script, node string
	inProject    bool
}

func (d Discovery) runsProjectCode() bool { return d.inProject || d.by.runsProjectCode }

// Refused is a program that was passed over.
type Refused struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Discover says which program each provider would be, and why others were
// refused. It runs nothing. Without a workspace it leaves out the rules that
// depend on one. After a desktop launch, call sandbox.AwaitLoginPath first.
func Discover(env *config.Env, workspace string) []Discovery {
	return trustFor(workspace, env.Private()).discoverAll(env.Code)
}

func (d Discovery) category() Category {
	if d.Pinned || len(d.Refused) > 0 {
		return ProviderUnavailable
	}
	return NotConfigured
}

// trust tells the user's programs from the project's.
type trust struct {
	project string // empty without a workspace
	marked  bool   // the project's edge is known, and not just assumed to be the workspace's
	home    string
	copy    string // Hecate's own copy of the project, if the work is done in one
}

// marks are made by version control. A manifest would not do: a package of a
// larger project has one too.
var marks = []string{".git", ".hg", ".jj", ".svn"}

func (p Project) trust() trust {
	t := trustFor(cmp.Or(p.Source, p.Files.Path()), p.Hidden)
	t.copy = p.Files.Path()
	return t
}

func trustFor(workspace string, hidden []string) trust {
	home, _ := os.UserHomeDir()
	t := trust{home: fspath.Real(home), project: fspath.Real(workspace)}
	if workspace == "" {
		return t
	}
	// Nothing around one of Hecate's own copies belongs to the project.
	t.marked = slices.ContainsFunc(hidden, func(dir string) bool { return fspath.MayHold(fspath.Real(dir), t.project) })
	if t.marked {
		return t
	}
	// The outermost mark wins, so that a submodule does not trust its parent's
	// programs. A home directory under version control is no project.
	for dir := t.project; !t.neutral(dir); dir = filepath.Dir(dir) {
		for _, mark := range marks {
			if _, err := os.Lstat(filepath.Join(dir, mark)); err == nil {
				t.project, t.marked = dir, true
			}
		}
	}
	return t
}

func (t trust) neutral(dir string) bool { return dir == t.home || dir == filepath.Dir(dir) }

// untrustedReason judges a path both where it lies and where it leads.
func (t trust) untrustedReason(path string, pinned bool) string {
	if !filepath.IsAbs(path) {
		return "its path is relative"
	}
	inRealFolder := filepath.Join(fspath.Real(filepath.Dir(path)), filepath.Base(path))
	for _, place := range []string{path, inRealFolder, fspath.Real(path)} {
		if fspath.MayHold(t.project, place) || fspath.MayHold(t.copy, place) {
			return "it is inside the project"
		}
		if pinned || t.marked || t.project == "" {
			continue
		}
		shared := t.project
		for !fspath.MayHold(shared, place) && shared != filepath.Dir(shared) {
			shared = filepath.Dir(shared)
		}
		if !t.neutral(shared) {
			return "it shares a parent folder with a workspace that is not under version control"
		}
	}
	return ""
}

// unstartableReason says why a file cannot be started directly on a system.
func unstartableReason(path, system string) string {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "it does not exist"
	case !info.Mode().IsRegular():
		return "it is not a regular file"
	case system == "windows" && !strings.EqualFold(filepath.Ext(fspath.Real(path)), ".exe"):
		return "it is not a native .exe, and scripts would need a shell"
	case system != "windows" && info.Mode()&0o111 == 0:
		return "it is not executable"
	}
	return ""
}

func (t trust) discoverAll(pins config.Code) (all []Discovery) {
	for _, by := range providers {
		all = append(all, t.discover(by, pins))
	}
	return all
}

func (t trust) discover(by *provider, pins config.Code) Discovery {
	d := Discovery{Provider: by.name, Languages: languageNames(by), Pinned: by.pin(pins) != "", by: by}
	candidates := []string{by.pin(pins)}
	if !d.Pinned {
		candidates = onPath(by.name)
	}
	d.Path, d.Refused = t.first(candidates, d.Pinned)
	switch {
	case d.Path != "" && by == gopls:
		if found, _ := t.first(onPath("go"), false); found == "" {
			d.Path, d.Problem = "", "gopls needs the go command, and no trusted folder on PATH has it."
			d.Remedy = "Install Go outside the project."
		}
	case d.Path != "":
	case d.Pinned:
		d.Problem = fmt.Sprintf("The pinned %s was refused: %s.", by.name, d.Refused[0].Reason)
		d.Remedy = fmt.Sprintf("Correct %s or unset it, then restart Hecate.", by.variable)
	case len(d.Refused) > 0:
		d.Problem = fmt.Sprintf("The %s on PATH was refused: %s.", by.name, d.Refused[0].Reason)
		d.Remedy = fmt.Sprintf("Set %s to a native program outside the project, or run `%s`.", by.variable, by.install)
	default:
		d.Problem, d.Remedy = by.name+" is not installed.", "Run `"+by.install+"`."
	}
	return d
}

func (t trust) first(candidates []string, pinned bool) (path string, refused []Refused) {
	for _, path := range candidates {
		reason := cmp.Or(t.untrustedReason(path, pinned), unstartableReason(path, runtime.GOOS))
		if reason == "" {
			return path, refused
		}
		refused = append(refused, Refused{path, reason})
	}
	return "", refused
}

func onPath(name string) (found []string) {
	endings := []string{""}
	if runtime.GOOS == "windows" {
		endings = []string{".exe", ".cmd", ".bat"}
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		for _, ending := range endings {
			path := filepath.Join(dir, name+ending)
			if _, err := os.Lstat(path); err == nil && !slices.Contains(found, path) {
				found = append(found, path)
			}
		}
	}
	return found
}

// searchPath is PATH for a provider, which starts go, node, python or cargo by name.
func (t trust) searchPath() string {
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return slices.ContainsFunc([]string{"", "go", "node", "python", "python3", "cargo", "rustc"},
			func(name string) bool { return t.untrustedReason(filepath.Join(dir, name), false) != "" })
	})
	// An empty PATH would mean the working directory.
	return cmp.Or(strings.Join(dirs, string(filepath.ListSeparator)), os.DevNull)
}

package backend

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hecate/backend/testkit/test"
)

// layers are those of docs/architecture.md, top first. A name stands for a package and those below it, unless one has its own.
var layers = [][]string{
	{"cli"},
	{"host"},
	{"api"},
	{"feature"},
	{"core", "external/acp", "external/mcp"},
	{"core/meter"},
	{"model", "files/checkpoint", "external", "core/tool"},
	{"core/store", "core/run"},
	{"files", "model/llm", "model/price"},
	{"sandbox"},
	{"platform", "core/policy"},
}

func layerOf(pkg string) int {
	for ; pkg != "."; pkg = path.Dir(pkg) {
		if i := slices.IndexFunc(layers, func(names []string) bool { return slices.Contains(names, pkg) }); i >= 0 {
			return i
		}
	}
	return -1
}

// imports maps each source file under a folder, tests aside, to what it imports.
func imports(t *testing.T, root string) map[string][]string {
	all := map[string][]string{}
	test.OK(t, filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testdata":
			return fs.SkipDir
		case filepath.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		for _, spec := range test.Must(parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)).Imports {
			file := filepath.ToSlash(name)
			all[file] = append(all[file], strings.Trim(spec.Path.Value, `"`))
		}
		return nil
	}))
	if len(all) == 0 {
		t.Fatalf("%s has no source", root)
	}
	return all
}

func TestNoPackageImportsFromALayerAboveItsOwn(t *testing.T) {
	for file, list := range imports(t, ".") {
		if strings.HasPrefix(file, "testkit/") {
			continue
		}
		own := layerOf(path.Dir(file))
		if own < 0 {
			t.Errorf("%s is in no layer", file)
		}
		for _, imported := range list {
			name, ours := strings.CutPrefix(imported, "hecate/")
			if ours && layerOf(strings.TrimPrefix(name, "backend/")) < own || strings.Contains(imported, "wailsapp") {
				t.Errorf("%s must not import %s", file, imported)
			}
		}
	}
}

func TestTheWindowKnowsNothingOfTheCommands(t *testing.T) {
	for file, list := range imports(t, "../app") {
		if slices.Contains(list, "hecate/backend/cli") {
			t.Errorf("%s must not import the commands", file)
		}
	}
}

package tool

import (
	"path/filepath"
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/testkit/test"
)

func TestGrepShowsContextAndFileNames(t *testing.T) {
	b := newRig(t, files{"a": "1\nx\n3\nx\nx\n6\n7\n8\nx\r\n", "b": "x\n2"})
	b.wantText("grep", args{"pattern": "x", "-C": 1},
		"a-1-1\na:2:x\na-3-3\na:4:x\na:5:x\na-6-6\n--\na-8-8\na:9:x\n--\nb:1:x\nb-2-2\n--\n")
	b.wantText("grep", args{"pattern": "[67]", "-B": 1, "path": "a"}, "a-5-x\na:6:6\na:7:7\n--\n")
	b.wantText("grep", args{"pattern": "x", "output_mode": "files_with_matches"}, "a\nb\n")
}

func TestBracketsInAGlobAreAlsoThemselves(t *testing.T) {
	b := newRig(t, files{"app/[lang]/[[...slug]]/page.ts": "x", "app/a/page.ts": "x"})
	b.wantText("glob", args{"pattern": "app/[lang]/[[...slug]]/*.[jt]s"}, "app/[lang]/[[...slug]]/page.ts\n")
	b.wantText("glob", args{"pattern": `app/\[lang\]/**/*.ts`}, "app/[lang]/[[...slug]]/page.ts\n")
	b.wantText("grep", args{"pattern": "x", "include": "app/[lang]/**", "files_only": true},
		"app/[lang]/[[...slug]]/page.ts\napp/a/page.ts\n")
}

func TestSearchesSeeWhatGitSees(t *testing.T) {
	b := newRig(t, files{
		".gitignore": "dist/\n*.log\n/web/top\n", "web/dist/kept": "x", "web/dist/built": "x", "web/kept.log": "x",
		"web/new.log": "x", "web/top": "x", "web/a.swp": "x", "web/new": "x", "web/.venv/.gitignore": "*",
		"web/.venv/lib/m.log": "x", "web/nested/b.log": "x", "settings/git/ignore": "*.swp\n",
	})
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(b.env.Files.Path(), "settings"))
	b.sh("git init -q && git init -q web/nested && git add -f web/dist/kept")
	search := args{"pattern": "^x", "files_only": true}
	b.wantText("grep", search, "web/new\nweb/dist/kept\nweb/nested/b.log\n")
	b.sh("git add -f web/kept.log")
	b.wantText("glob", args{"pattern": "kept*"}, "web/kept.log\nweb/dist/kept\n")
	b.wantText("glob", args{"pattern": "web/dist/*"}, "web/dist/built\nweb/dist/kept\n")
	b.wantText("grep", args{"pattern": "x", "path": "web/.venv"}, "web/.venv/lib/m.log:1:x\n")
	b.call(run.Succeeded, "glob", args{"pattern": "a.swp"}, "No matches", `"web/a.swp"`)

	b.env.Files = test.Must(workspace.Open(filepath.Join(b.env.Files.Path(), "web")))
	defer b.env.Files.Close()
	b.wantText("grep", search, "kept.log\nnew\ndist/kept\nnested/b.log\n")
}

func TestASearchThatFindsNothingNamesTheLikelyMistake(t *testing.T) {
	b := newRig(t, files{"a.go": "x\ny\n"})
	b.call(run.Succeeded, "grep", args{"pattern": "x", "include": "*.go,*.ts"}, "nothing was searched")
	b.call(run.Succeeded, "grep", args{"pattern": `x\|y`}, "a|b")
	b.call(run.Succeeded, "grep", args{"pattern": `x\ny`}, "each line alone")
	b.call(run.Succeeded, "glob", args{"pattern": "src/*.go"}, `no folder "src"`)
}

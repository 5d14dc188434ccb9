//go:build servers

package codeintel

import (
	"testing"

	"hecate/backend/testkit/test"
)

// inRepository has a mark of version control, without which no program beside the temporary folder is trusted.
func inRepository(t *testing.T, content files) Project {
	p := newProject(t, content)
	files{".git/HEAD": ""}.write(t, p.Files.Path())
	return p
}

func TestInstalledClangd(t *testing.T) {
	s := sample{
		files: files{"include/lib.h": "int total(int a);\n",
			"use.c":   "#include <stddef.h>\n#include \"lib.h\"\nsize_t f(void) { return total(1); }\n",
			"other.c": "#include \"lib.h\"\nint g(void) { return total(1); }\n"},
		lib: "include/lib.h", use: "use.c", line: 3, column: 25, references: 3,
		changedLib: "\n\nint total(int a, int b);\n",
		added:      files{"more.c": "#include \"lib.h\"\nint h(void) { return total(2); }\n"},
	}
	s.exercise(t, inRepository(t, s.files))
}

func TestInstalledRustAnalyzer(t *testing.T) {
	const main = "mod price;\nfn main() {\n    price::total(1);\n" +
		"    match Some(1) { None => {}, Some(_) => {} }\n}\n" // without core, None is an ill-named variable
	s := sample{
		files: files{"Cargo.toml": "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
			"src/price.rs": "pub fn total(a: i32) -> i32 { a }\n", "src/main.rs": main},
		lib: "src/price.rs", use: "src/main.rs", line: 3, column: 12, references: 2,
		changedLib: "\n\npub fn total(a: i32, b: i32) -> i32 { a + b }\n",
		added:      files{"src/main.rs": main + "mod more;\n", "src/more.rs": "fn f() { crate::price::total(2); }\n"},
	}
	s.exercise(t, inRepository(t, s.files))
}

func TestInstalledRustfmt(t *testing.T) {
	p := inRepository(t, files{"a.rs": ""})
	for _, valid := range []string{"mod elsewhere;\nasync fn f(){let gen=1;}", "fn f() { let async = 1; }"} {
		test.Equal(t, valid, test.Must(p.FindSyntaxError(t.Context(), "a.rs", valid)), nil)
	}
	problem := test.Must(p.FindSyntaxError(t.Context(), "a.rs", "fn f() {\n    let = 1;\n}\n"))
	test.Equal(t, "line", problem.Line, 2)
}

func TestInstalledParsers(t *testing.T) {
	for name, c := range map[string]struct{ valid, broken string }{
		"A.java": {"import no.such.Type;\npublic class A extends Type { String s = \"é\"; }", "class A {\n  int a = ;\n}\n"},
		"a.rb":   {"BEGIN { exit 1 }\nrequire 'absent'\nputs 'é'\n", "def a\n  b = )\nend\n"},
		"a.php":  {"<p><?php require 'absent'; exit(1); ?></p>", "<?php\n$a = ;\n"},
	} {
		t.Run(name, func(t *testing.T) {
			p := inRepository(t, files{name: ""})
			test.Equal(t, "valid", test.Must(p.FindSyntaxError(t.Context(), name, c.valid)), nil)
			test.Equal(t, "line", test.Must(p.FindSyntaxError(t.Context(), name, c.broken)).Line, 2)
		})
	}
}

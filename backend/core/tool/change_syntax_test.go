package tool

import (
	"strings"
	"testing"

	"hecate/backend/core/run"
)

func TestAnEditThatBreaksTheSyntaxSaysWhere(t *testing.T) {
	b := newRig(t, files{"a.go": "package a\n\nfunc f() {}\n", "a.py": "def f():\n    return 1\n", ".git/HEAD": ""})
	b.call(run.Succeeded, "file_edit", args{"path": "a.go", "old_text": "f()", "new_text": "f("},
		`"a.go" now has a syntax error near line 3`, "That line is: func f( {}")
	b.call(
		run.Succeeded,
		"file_edit",
		args{"path": "a.go", "old_text": "f(", "new_text": "g("},
		"still has a syntax error",
	)
	b.wantText("file_edit", args{"path": "a.go", "old_text": "g(", "new_text": "g()"}, `Changed "a.go" (+1 -1).`)
	b.call(run.Succeeded, "apply_patch", args{"patch_text": "*** Begin Patch\n*** Add File: b.ts\n+let = = 1\n" +
		"*** Update File: a.py\n@@\n-    return 1\n+return 1\n*** End Patch"},
		`"b.ts" now has a syntax error near line 1`, `"a.py" now has a syntax error near line 2: expected an indented`)
}

func TestWhatCannotBeJudgedRaisesNoAlarm(t *testing.T) {
	b := newRig(t, files{"odd.yaml": "a: b: c\n", ".python-version": "3.99\n", ".git/HEAD": "",
		"bin/python3": "#!/bin/sh\necho invalid 99 1 planted\n"})
	b.sh("chmod +x bin/python3")
	t.Setenv("PATH", b.env.Files.Path()+"/bin:/usr/bin:/bin")
	for path, content := range map[string]string{
		"odd.yaml": "a: b: d\n", "future.py": "unless a: pass\n", "deep.js": strings.Repeat("(", 1<<19),
	} {
		if text := b.call(
			run.Succeeded,
			"file_write",
			args{"path": path, "content": content},
		).Text; strings.Contains(
			text,
			"syntax",
		) {
			t.Error(text)
		}
	}
}

func TestASyntaxNoteQuotesNoFileThatTheModelMayNotRead(t *testing.T) {
	b := newRig(t, files{"secrets.json": `{"a": "hunter2"}`})
	text := b.call(
		run.Succeeded,
		"file_write",
		args{"path": "secrets.json", "content": "}", "operation": "append"},
		"syntax",
	).Text
	if strings.Contains(text, "hunter2") || strings.Contains(text, "That line") {
		t.Error(text)
	}
}

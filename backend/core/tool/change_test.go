package tool

import (
	"math/rand/v2"
	"strings"
	"testing"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
)

func edit(path, old, replacement string) args {
	return args{"path": path, "old_text": old, "new_text": replacement}
}

func TestEditKeepsWhatItWasNotAskedToChange(t *testing.T) {
	for _, c := range []struct{ name, before, old, new, after string }{
		{"CRLF", "a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\nc\r\n"},
		{"CRLF, from a line end", "a\r\nb\r\n", "\nb", "\nx\ny", "a\r\nx\r\ny\r\n"},
		{"mixed line ends", "a\r\nb\nc\r\nd\n", "a\nb\nc\nd\n", "a\nb\nx\ny\nd\n", "a\r\nb\nx\r\ny\r\nd\n"},
		{"bare CR", "a\rb\r", "a\nb", "a\nx\nb", "a\rx\rb\r"},
		{"byte order mark", "\ufeffa\nb\n", "a", "x", "\ufeffx\nb\n"},
		{"UTF-16", "\xff\xfea\x00\r\x00\n\x00", "a", "é\nb", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\r\x00\n\x00"},
		{"Windows-1252", "caf\xe9\n\x81b\n", "café", "€ é", "\x80 \xe9\n\x81b\n"},
		{"a stray byte in UTF-8", "é\ncaf\xe9 one\n", "café one", "café two", "é\ncaf\xe9 two\n"},
		{"no final newline", "a\nb", "a", "x", "x\nb"},
		{"dollar signs", "a\n", "a", "$1 $&", "$1 $&\n"},
		{"exact before loose", "'a'\n‘a’\n", "'a'", "'b'", "'b'\n‘a’\n"},
		{"curly quotes", "say “hi”\u00a0now\n", `say "hi" now`, `say "bye" now`, "say “bye”\u00a0now\n"},
		{"decomposed accents", "Zu\u0308rich \u1112\u1161\u11ab at 9\n", "Zürich 한 at 9", "Zürich 한 at 10", "Zu\u0308rich \u1112\u1161\u11ab at 10\n"},
		{"spaces at line ends", "a  \r\nb\r\n", "a\nb", "a\nc", "a  \r\nc\r\n"},
		{"tabs", "\tif a {\n\t\tb()\n\t}\n", "    if a {\n        b()\n    }", "    if a {\n        if c {\n            b()\n        }\n    }", "\tif a {\n\t\tif c {\n\t\t\tb()\n\t\t}\n\t}\n"},
		{"alignment", "x\n    total  := 1\n", "  total := 1", "  total := 2\n  more()", "x\n    total  := 2\n    more()\n"},
		{"shifted", "    if a:\n      b\n", "  if a:\n    b\n", "  if a:\n    b\n    if c:\n      d\n", "    if a:\n      b\n      if c:\n        d\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newRig(t, files{"f": c.before})
			b.call(run.Succeeded, "file_edit", edit("f", c.old, c.new))
			b.wantFile("f", c.after)
		})
	}
}

func TestEditRefusesRatherThanGuess(t *testing.T) {
	for _, c := range []struct{ before, old, new, wantParts string }{
		{"a\nb\na\n", "a", "x", "2 places (lines 1, 3)"},
		{"aaa", "aa", "x", "2 places"},
		{"\tit’s one\n\tit‘s one\n", "it's one", "x", "→it<U+2019>s one"},
		{"x\n\tif a:\n\t\tb\n\tc\n", "  if a:\n    b\n    c", "  if a:\n    c", "2: →if a:"},
		{"x\n    total := 1\n", "  total := 1\n  more", "y", "2:     total := 1"},
		{"one\n", "zzz", "x", "Nothing in it comes close"},
		{"", "a", "x", "The file is empty"},
		{"caf\xe9\n", "caf", "名", "Windows-1252"},
		{"a\x00\x01\x02", "a", "b", "not a text file"},
	} {
		b := newRig(t, files{"f": c.before})
		b.call(run.Errored, "file_edit", edit("f", c.old, c.new), c.wantParts)
		b.wantFile("f", c.before)
	}
}

func TestEditGivesTheAskedTextWhateverTheSpacing(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	parts := []string{"a", "b", "c", "\n", "\r\n", " ", "  ", "\t", "“", `"`, "\u00a0", "é"}
	some := func(n int) string {
		var out strings.Builder
		for range 1 + random.IntN(n) {
			out.WriteString(parts[random.IntN(len(parts))])
		}
		return out.String()
	}
	squeeze := strings.NewReplacer(" ", "", "\t", "", "\u00a0", "", "\r", "", "“", `"`).Replace
	for range 30_000 {
		text, old, replacement := some(14), withLF(some(4)), withLF(some(5))
		got, remark, err := textEdit{OldText: old, NewText: replacement}.rewrite(text)
		if err != nil {
			continue
		}
		if remark == "" && withLF(got) != strings.Replace(withLF(text), old, replacement, 1) {
			t.Fatalf("%q with %q for %q gave %q", text, replacement, old, got)
		}
		at := findMatches(text, old, looseTokens, true)
		if remark != "" && squeeze(got) != squeeze(text[:at[0].start]+replacement+text[at[0].end:]) {
			t.Fatalf("%q with %q loosely for %q gave %q", text, replacement, old, got)
		}
	}
}

func TestWriteKeepsTheFilesConventions(t *testing.T) {
	b := newRig(t, files{"dos": "\ufeffa\r\nb\r\n", "open": "a\r\nb"})
	b.call(run.Succeeded, "file_write", args{"path": "dos", "content": "a\nx\nb\n"}, "+1 -0")
	b.wantFile("dos", "\ufeffa\r\nx\r\nb\r\n")
	b.call(run.Succeeded, "file_write", args{"path": "open", "content": "c\n", "operation": "append"})
	b.wantFile("open", "a\r\nb\r\nc\r\n")
	b.call(run.Succeeded, "file_write", args{"path": "new/deep/empty", "content": ""}, "Created")
	b.wantFile("new/deep/empty", "")
	b.call(run.Succeeded, "file_write", args{"path": "new/deep/empty", "content": ""}, "already")
	b.call(run.Errored, "file_write", args{"path": ".Git/hooks/pre-push", "content": "x"}, ".git")
}

func TestEditKeepsModesAndLinks(t *testing.T) {
	b := newRig(t, files{"real/run.sh": "a a\n", "key": "a\n"})
	b.sh("chmod 755 real/run.sh; chmod 600 key; ln -s real dir; ln -s run.sh real/near; ln -s dir/near link")
	b.call(run.Succeeded, "file_edit", args{"path": "link", "old_text": "a", "new_text": "b", "replace_all": true},
		"real/run.sh", "2 occurrences")
	b.call(run.Succeeded, "file_edit", edit("key", "a", "b"))
	b.wantFile("real/run.sh", "b b\n")
	got := b.sh("ls -l key link real/near real/run.sh | cut -c1-7; ls -A real")
	if got != "-rw----\nlrwxrwx\nlrwxrwx\n-rwxr-x\nnear\nrun.sh\n" {
		t.Errorf("got %q", got)
	}
}

func TestProposalRecordsAPatchThatGitCanApply(t *testing.T) {
	b := newRig(t, files{"a.txt": "one\r\ntwo\r\nthree"})
	proposal := args{"path": "a.txt", "old_text": "two", "new_text": "2", "propose": true}
	if effect := b.bind("file_edit", proposal).Policy.Effect; effect != policy.Propose {
		t.Errorf("effect = %v", effect)
	}
	b.call(run.Succeeded, "file_edit", proposal, "unchanged")
	b.wantFile("a.txt", "one\r\ntwo\r\nthree")
	patch := factsOf[*run.FilePatched](b)[0]
	if patch.Status != run.PatchProposed || !patch.BeforeExisted || patch.Change.Additions != 1 ||
		patch.Change.Deletions != 1 {
		t.Errorf("patch = %+v", patch)
	}
	b.save("patch", patch.Change.Diff)
	b.sh("git apply patch")
	b.wantFile("a.txt", "one\r\n2\r\nthree")
}

func TestWhatIsWrittenIsWhatWasPreviewed(t *testing.T) {
	b := newRig(t, nil)
	bundle := []Call{
		b.bind("file_write", args{"path": "a", "content": "one\n"}),
		b.bind("file_edit", edit("./a", "one", "two")),
	}
	dryRun := &DryRun{Files: b.env.Files}
	previews := []run.Preview{bundle[0].Preview(dryRun), bundle[1].Preview(dryRun)}
	b.sh("test ! -e a")
	for i, call := range bundle {
		b.env.Approved = &previews[i]
		result := call.Run(t.Context(), b.env)
		if result.Outcome != run.Succeeded ||
			factsOf[*run.FilePatched](b)[i].Change.Diff != previews[i].Changes[0].Diff {
			t.Errorf("call %d: %+v after %+v", i, result, previews[i])
		}
	}
	b.save("a", "one\nmine\n")
	b.call(run.Errored, "file_edit", edit("a", "one", "two"), "read it again")

	unseen := b.bind("file_edit", edit("later", "one", "two")).Preview(dryRun)
	b.env.Approved = &unseen
	b.save("later", "one")
	b.call(run.Errored, "file_edit", edit("later", "one", "two"), "could not be shown")
	b.wantFile("a", "one\nmine\n")
	b.wantFile("later", "one")
}

func TestOnlySomebodyElsesChangeBlocksAWrite(t *testing.T) {
	b := newRig(t, files{"a": "1\n"})
	b.call(run.Succeeded, "read_file", args{"path": "a"})
	b.sh("touch -t 200101010000 a")
	b.call(run.Succeeded, "file_edit", edit("a", "1", "2"))
	b.call(run.Succeeded, "shell_exec", args{"command": "echo 3 > a"})
	b.call(run.Succeeded, "file_edit", edit("a", "3", "4"))

	b.save("a", "mine\n")
	b.call(run.Succeeded, "shell_exec", args{"command": "echo 5 >> a"})
	b.call(run.Errored, "file_write", args{"path": "a", "content": "x"}, "read it again")
	b.wantFile("a", "mine\n5\n")
	b.call(run.Succeeded, "read_file", args{"path": "a"})
	b.call(run.Succeeded, "file_write", args{"path": "a", "content": "x"})
}

package tool

import (
	"maps"
	"strings"
	"testing"

	"hecate/backend/core/run"
)

// 注文 and 税 in Shift JIS, and a second code for ≒, which an encoder writes as 81 E0.
const (
	orderSJIS     = "\x92\x8d\x95\xb6"
	taxSJIS       = "\x90\xc5"
	duplicateSJIS = "\x87\x90"
)

func TestEveryFileToolUsesTheEncodingThatIsNamed(t *testing.T) {
	for name, c := range map[string]struct {
		declared files
		argument args
	}{
		"argument":       {files{".editorconfig": "[*]\ncharset = utf-8\n"}, args{"encoding": "sjis"}},
		".gitattributes": {files{".gitattributes": "*.c working-tree-encoding=SHIFT-JIS\n"}, nil},
		".editorconfig":  {files{"src/.editorconfig": "[*.c]\ncharset = cp932\n"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			b, before := newRig(t, c.declared), orderSJIS+duplicateSJIS+" a\r\nend\r\n"
			b.save("src/a.c", before)
			with := func(a args) args {
				maps.Copy(a, c.argument)
				return a
			}
			b.wantText("read_file", with(args{"path": "src/a.c"}), "1\t注文≒ a\n2\tend\n")
			b.wantText("grep", with(args{"pattern": "注文"}), "src/a.c:1:注文≒ a\n")
			change := with(edit("src/a.c", "注文≒ a", "税≒ b"))
			shown := b.bind("file_edit", change).
				Preview(&DryRun{Files: b.env.Files})
			if !strings.Contains(shown.Changes[0].Diff, "-注文≒ a\r\n+税≒ b") {
				t.Errorf("the user is shown %+v", shown)
			}
			b.wantText("file_edit", change, `Changed "src/a.c" (+1 -1).`)
			b.call(run.Succeeded, "file_write", with(args{"path": "src/a.c", "content": "注文\n", "operation": "append"}))
			b.call(
				run.Succeeded,
				"apply_patch",
				with(args{"patch_text": "*** Begin Patch\n*** Update File: src/a.c\n-end\n+税\n" +
					"*** Add File: src/new.c\n+税\n*** End Patch"}),
			)
			b.call(run.Errored, "file_edit", with(edit("src/a.c", "b", "😀")), "has no U+1F600", "escape")
			b.wantFile("src/a.c", taxSJIS+duplicateSJIS+" b\r\n"+taxSJIS+"\r\n"+orderSJIS+"\r\n")
			b.wantFile("src/new.c", taxSJIS+"\n")
			for patches := factsOf[*run.FilePatched](b); len(patches) > 0; patches = patches[:len(patches)-1] {
				if err := ApplyRecorded(b.env.Files, *patches[len(patches)-1], true); err != nil {
					t.Fatal(err)
				}
			}
			b.wantFile("src/a.c", before)
		})
	}
}

func TestAnAssumedEncodingIsSaidToBeAssumed(t *testing.T) {
	b := newRig(t, files{"a.c": orderSJIS + " a\n", "wide": "a\x00\n\x00"})
	wantParts := []string{"Windows-1252", "assumed", "encoding argument", ".gitattributes"}
	b.call(run.Succeeded, "read_file", args{"path": "a.c"}, wantParts...)
	b.call(run.Succeeded, "grep", args{"pattern": "注文"}, wantParts...)
	b.call(run.Errored, "file_edit", edit("a.c", "注文", "b"), wantParts...)
	b.call(run.Errored, "file_edit", edit("a.c", "a", "税"), wantParts...)
	b.call(run.Succeeded, "file_edit", edit("a.c", "a", "b"), wantParts...)
	b.wantFile("a.c", orderSJIS+" b\n")
	b.call(run.Errored, "read_file", args{"path": "wide"}, "UTF-16LE")
	b.wantText("read_file", args{"path": "wide", "encoding": "utf-16le"}, "1\ta\n")
}

func TestAWrongNameNeverMixesTwoEncodings(t *testing.T) {
	for _, c := range []struct{ declared, before, wantParts string }{
		{"utf-8", orderSJIS + " a\n", "not valid UTF-8"},
		{"latin1", "café a\n", "is valid UTF-8"},
		{"klingon", "é a\n", "not supported"},
	} {
		b := newRig(t, files{".editorconfig": "[*]\ncharset = " + c.declared + "\n", "f": c.before})
		b.call(run.Succeeded, "read_file", args{"path": "f"}, c.wantParts)
		b.call(run.Errored, "file_edit", edit("f", "a\n", "ü\n"), c.wantParts, "second encoding")
		b.call(run.Succeeded, "file_edit", edit("f", "a\n", "u\n"))
		b.wantFile("f", strings.TrimSuffix(c.before, "a\n")+"u\n")
	}
}

func TestWritingAWholeFileCanSetItsEncoding(t *testing.T) {
	b := newRig(t,
		files{"old": "caf\xe9\n", "marked": "\xff\xfea\x00", ".gitattributes": "*.rc working-tree-encoding=UTF-16\n"})
	b.call(run.Succeeded, "file_write", args{"path": "old", "content": "café 税\n", "encoding": "utf-8"})
	b.wantFile("old", "café 税\n")
	b.call(run.Succeeded, "file_write", args{"path": "new.rc", "content": "é"})
	b.wantFile("new.rc", "\xff\xfe\xe9\x00")
	b.call(run.Succeeded, "file_write", args{"path": "marked", "content": "b", "encoding": "utf-8"}, "byte order mark")
	b.wantFile("marked", "\xff\xfeb\x00")
	_, err := bindRaw("read_file", `{"path": "old", "encoding": "base64"}`)
	if err == nil || !strings.Contains(err.Error(), "Shift_JIS") {
		t.Errorf("an unknown encoding: %v", err)
	}
}

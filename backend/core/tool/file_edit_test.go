package tool

import (
	"strings"
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/testkit/test"
)

func TestSeveralEditsAreMadeInOrderOrNotAtAll(t *testing.T) {
	b := newRig(t, files{"a": "one\r\ntwo two\r\n"})
	edits := []args{
		{"old_string": "one", "new_string": "1\n2"},
		{"old_text": "two", "new_text": "", "replace_all": true},
	}
	b.call(
		run.Errored,
		"file_edit",
		args{"path": "a", "edits": append(edits, args{"old_text": "one", "new_text": "x"})},
		"edits[2] does not fit",
	)
	b.wantFile("a", "one\r\ntwo two\r\n")
	b.call(
		run.Succeeded,
		"file_edit",
		args{"path": "a", "edits": append(edits, args{"old_text": "2", "new_text": "3"})},
	)
	b.wantFile("a", "1\r\n3\r\n \r\n")
	test.Equal(t, "patches", len(factsOf[*run.FilePatched](b)), 1)
}

func TestAnEditWithLineNumbersInItIsToldSo(t *testing.T) {
	newRig(t, files{"a": "one\ntwo\n"}).call(run.Errored, "file_edit",
		args{"path": "a", "old_text": "1\tone\n2\ttwo", "new_text": "x"}, "line numbers")
}

func TestAnEditThatIsUnclearIsRefused(t *testing.T) {
	for arguments, want := range map[string]string{
		`"path": "a", "old_text": "x"`:                                                           `"new_text" is required`,
		`"path": "a", "edits": [{"old_text": "x"}]`:                                              `"edits[0].new_text" is required`,
		`"path": "a", "old_text": "x", "edits": [{"old_text": "x", "new_text": "y"}]`:            "send either",
		`"path": "a", "cell": 1, "new_text": "y"`:                                                "only for a notebook",
		`"path": "a.ipynb", "cell": 1`:                                                           `"new_text" is required`,
		`"path": "a.ipynb", "cell": 1, "cell_action": "delete", "old_text": "x", "new_text": ""`: "takes no",
	} {
		if _, err := bindRaw("file_edit", "{"+arguments+"}"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", arguments, err)
		}
	}
}

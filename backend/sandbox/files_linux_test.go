package sandbox

import (
	"os"
	"path/filepath"
	"testing"

	"hecate/backend/platform/fspath"
	"hecate/backend/testkit/test"
)

func TestReadFilesSeesWhatCommandsSeeAndNoMore(t *testing.T) {
	granted, private := fspath.Real(t.TempDir()), fspath.Real(t.TempDir())
	shown, hidden := filepath.Join(granted, "shown"), filepath.Join(granted, "hidden")
	apart := filepath.Join(private, "a")
	for _, path := range []string{shown, hidden, apart} {
		test.OK(t, os.WriteFile(path, []byte("text"), 0o600))
	}
	box := test.Must(Start(t.Context(), Spec{Workspace: fspath.Real(t.TempDir()), StateDir: t.TempDir(),
		Hidden: []string{hidden}, Access: Access{Folders: []Folder{{Path: granted}}}}))
	defer box.Close()
	script := "echo -n text > ~/own && ln -s " + apart + " ~/link"
	test.Equal(t, "exit", test.Must(box.Run(t.Context(), Command{Argv: Shell(script)})).Code, 0)
	files, stop, err := box.ReadFiles(t.Context())
	test.OK(t, err)
	defer stop()
	home, _, err := files.Stat("~")
	test.OK(t, err)
	for path, want := range map[string]string{
		shown: "text", home + "/own": "text", hidden: "", apart: "", home + "/link": "",
	} {
		_, data, _ := files.Read(path, 100)
		test.Equal(t, path, string(data), want)
	}
	entries, _, _ := files.List(private, 10)
	test.Equal(t, "entries of a folder that is not shown", len(entries), 0)
}

package sandbox

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hecate/backend/testkit/test"
)

func TestASpawnedProgramIsConfinedTalksThroughPipesAndTakesItsTreeWithIt(t *testing.T) {
	t.Parallel()
	spec, outside := newSpec(t), tempDir(t)
	own := filepath.Join(spec.StateDir, "own")
	test.OK(t, os.Mkdir(own, 0o700))
	write(t, outside+"/secret", "decoy")
	write(t, outside+"/node_modules/agent/main.sh", `read line; echo "got $line $MORE"; cat "${0%/*}/../lib/data"
		cat `+outside+`/secret; echo kept >`+own+`/file; echo x >made; setsid sleep 600 & read line; exit 3`)
	write(t, outside+"/node_modules/lib/data", "beside\n")
	spec.ReadOnly, spec.Programs = true, []string{outside + "/node_modules/agent/main.sh"}
	spec.Own = []Folder{{Path: own, Writable: true}}
	box := openConfined(t, spec)

	var stderr strings.Builder
	child := test.Must(
		box.Spawn(Spawned{Argv: []string{"sh", spec.Programs[0]}, Env: []string{"MORE=too"}, Stderr: &stderr}),
	)
	test.Must(io.WriteString(child.Stdin, "hello\n"))
	lines := bufio.NewReader(child.Stdout)
	if got := test.Must(lines.ReadString('\n')); got != "got hello too\n" || !box.HasChildren() || box.Busy() {
		t.Fatalf("it said %q; children: %v, busy: %v", got, box.HasChildren(), box.Busy())
	}
	child.Stdin.Close()
	// The end of the output shows that sleep, which shares it, has gone.
	if rest := string(test.Must(io.ReadAll(lines))); rest != "beside\n" || child.Code() != 3 {
		t.Errorf("it went on with %q, and exited with %d", rest, child.Code())
	}
	if !strings.Contains(stderr.String(), "secret") || read(own+"/file") != "kept\n" ||
		read(spec.Workspace+"/made") != "" {
		t.Errorf("it printed %q, kept %q and made %q", &stderr, read(own+"/file"), read(spec.Workspace+"/made"))
	}

	waiting := test.Must(box.Spawn(Spawned{Argv: []string{"sleep", "600"}}))
	test.OK(t, box.Close())
	<-waiting.Ended()
	waiting.Close()
}

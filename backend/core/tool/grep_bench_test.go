package tool

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"hecate/backend/files/workspace"
	"hecate/backend/testkit/test"
)

// BenchmarkGrep searches the source of the Go distribution for what is not there.
func BenchmarkGrep(b *testing.B) {
	goRoot := strings.TrimSpace(string(test.Must(exec.CommandContext(b.Context(), "go", "env", "GOROOT").Output())))
	files := test.Must(workspace.Open(filepath.Join(goRoot, "src")))
	defer files.Close()
	for name, pattern := range map[string]string{"literal": "RareNeedle", "pattern": `func \w+Needle\d+\(`,
		"blind": "(?i)rareneedle|nowhere_", "blind-short": "(?i)t=q_", "blind-many": "(?i)kettles|saucepan|teapots|samovar|skillet"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				search := &textSearch{
					files: files,
					lines: test.Must(newLinePattern(pattern, false)),
					limit: defaultGrepMatches,
				}
				test.Has(b, search.run(b.Context(), ".", true).Summary, "no matches")
			}
		})
	}
}

package telemetry

import (
	"strings"
	"testing"
)

func TestOnlyNamesPassAsLabels(t *testing.T) {
	for _, name := range []string{"qwen3:8b", "anthropic/claude-sonnet-4.5", "mcp__files__read", "/hecate/v1/tasks/{id}", strings.Repeat("a", maxLabelBytes)} {
		if got := Label(name); got != name {
			t.Errorf("Label(%q) = %q", name, got)
		}
	}
	for _, text := range []string{"rm -rf build", "a\nb", "a\x00", "\x1b[2J", "a\u202eb", "\xff", "https://me:pw@host/v1", "key=value", strings.Repeat("a", maxLabelBytes+1)} {
		if got := Label(text); got != Other {
			t.Errorf("Label(%q) = %q", text, got)
		}
	}
}

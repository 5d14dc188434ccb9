package workspace

import (
	"slices"
	"strings"

	"hecate/backend/snip"
)

// MaxGuidanceBytes bounds the workspace's layer of the system prompt.
const MaxGuidanceBytes = 8 << 10

var guidanceFiles = []string{"CLAUDE.md", "AGENTS.md"}

// Guidance gives the workspace's instructions for agents, from the first of
// CLAUDE.md and AGENTS.md that has any and is not withheld. The name is empty if there is none.
func (r *Root) Guidance(withheld ...string) (name, text string, truncated bool) {
	for _, name := range guidanceFiles {
		// Many a CLAUDE.md does nothing but import the other file.
		if text := r.instructions(name); text != "" && text != "@AGENTS.md" && !slices.Contains(withheld, name) {
			return name, snip.Head(text, MaxGuidanceBytes), len(text) > MaxGuidanceBytes
		}
	}
	return "", "", false
}

func (r *Root) instructions(name string) string {
	at, err := r.Resolve(name)
	if err != nil || LikelySecret(at) {
		return ""
	}
	data, err := r.Read(at, MaxFileBytes)
	if err != nil {
		return ""
	}
	text, err := Text(data)
	if err != nil {
		return ""
	}
	return strings.TrimSpace(strings.ReplaceAll(string(text), "\r\n", "\n"))
}

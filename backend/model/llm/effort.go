package llm

import (
	"regexp"
	"slices"
	"strings"

	"hecate/backend/platform/effort"
)

// effortSet has a bit for each of effort.Levels.
type effortSet uint8

func effortBit(level string) effortSet {
	if i := slices.Index(effort.Levels, level); i >= 0 {
		return 1 << i
	}
	return 0
}

// nextEffort stands in for a level that only some models have.
var nextEffort = map[string]string{"none": "minimal", "minimal": "low", "max": "xhigh", "xhigh": "high"}

// effort gives the level to send: the request's, or the nearest that the model has not refused.
func (q requestQuirks) effort(r *Request) string {
	refused := func(level string) bool { return q.refusedEfforts&effortBit(level) != 0 }
	if r.Exact {
		// For a model that cannot reason, leaving out "none" changes nothing.
		if r.Effort == "none" && (q.has(noEffort) || refused("none")) {
			return ""
		}
		return r.Effort
	}
	if q.has(noEffort) {
		return ""
	}
	level := r.Effort
	for refused(level) {
		level = nextEffort[level]
	}
	return level
}

var levelName = regexp.MustCompile(`\b(none|minimal|low|medium|high|xhigh|max)\b`)

// refuseLevel gives up only the level that was sent, so that one task's choice does not cost other tasks theirs.
// An error about the value names that level, or lists those that the model has.
func refuseLevel(q *requestQuirks, r *Request, match []string) {
	sent, message := q.effort(r), strings.ToLower(match[0])
	if sent == "none" {
		message = strings.ReplaceAll(message, "disabled", "none") // Anthropic's word
	}
	named := levelName.FindAllString(message, -1)
	if slices.Contains(named, sent) || (len(named) > 0 && nextEffort[sent] != "") {
		q.refusedEfforts |= effortBit(sent)
	}
}

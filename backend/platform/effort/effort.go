// Package effort names the levels of reasoning effort, which settings, tasks and requests to models share.
package effort

import (
	"strings"

	"hecate/backend/platform/fault"
)

// Levels lists them, lowest first.
var Levels = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// Check accepts one of Levels, or an empty string.
func Check(level string) error {
	return fault.CheckChoices(fault.OneOf("reasoning_effort", level, strings.Join(Levels, " ")))
}

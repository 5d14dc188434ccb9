// Package lazy puts work off until its first use. Every command and every sandbox
// starts this program, and compiling all its patterns would cost each 5 ms and 1 MiB.
package lazy

import (
	"os"
	"regexp"
	"strings"
	"sync"
)

// Regexp compiles a constant pattern when it is first wanted. A test compiles it
// at once, so that a faulty one fails its package's tests even if none uses it.
func Regexp(pattern string) func() *regexp.Regexp {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	if len(os.Args) > 0 && strings.HasSuffix(os.Args[0], ".test") {
		compiled()
	}
	return compiled
}

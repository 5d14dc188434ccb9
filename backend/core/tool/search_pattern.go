package tool

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// pathPattern is a glob with a budget for matching it. One without a slash
// matches a name at any depth.
type pathPattern struct {
	text     string
	readings []string // the valid globs that text may stand for
	byName   bool
	// alternatives is how many globs the matcher tries, in all the readings.
	alternatives int
	stars        int
	work         int
}

func newPathPattern(argument, text string) (pathPattern, error) {
	if len(text) > maxPatternBytes {
		return pathPattern{}, fmt.Errorf("%q must be at most %d bytes", argument, maxPatternBytes)
	}
	p := pathPattern{byName: !strings.Contains(text, "/")}
	p.setText(text)
	switch {
	case p.readings == nil:
		return pathPattern{}, fmt.Errorf("%q must be a glob such as src/**/*.{ts,tsx}; check its brackets and braces",
			argument)
	case choices(text) > maxAlternatives:
		return pathPattern{}, fmt.Errorf("%q must have at most %d combinations of choices in braces",
			argument, maxAlternatives)
	}
	return p, nil
}

func (p *pathPattern) setText(text string) {
	p.text, p.readings = text, readings(text)
	p.stars = strings.Count(text, "*") - strings.Count(text, "**")
	p.alternatives = choices(text) * len(p.readings)
}

// choices counts the combinations of the choices in braces, as far as one past the limit.
func choices(text string) int {
	n := 1
	for _, group := range strings.Split(text, "{")[1:] {
		n = min(n*(strings.Count(group, ",")+1), maxAlternatives+1)
	}
	return n
}

// bracketed matches an escaped character, which it passes over, or a group such as [lang] or [[...slug]].
var bracketed = regexp.MustCompile(`\\.|\[+[^\[\]/\\]*\]+`)

var plainBrackets = strings.NewReplacer("[", `\[`, "]", `\]`)

// readings takes each group in brackets both as a set of characters and as itself, since web frameworks put
// brackets in the names of folders. Past the first few groups, it takes them all in one way.
func readings(text string) []string {
	const maxGroups = 5
	all, done, groups := []string{""}, 0, 0
	for _, found := range bracketed.FindAllStringIndex(text, -1) {
		group := text[found[0]:found[1]]
		if group[0] != '[' {
			continue
		}
		groups++
		var next []string
		for _, start := range all {
			start += text[done:found[0]]
			next = append(next, start+group, start+plainBrackets.Replace(group))
		}
		if groups > maxGroups {
			next = []string{next[0], next[len(next)-1]}
		}
		all, done = next, found[1]
	}
	for i := range all {
		all[i] += text[done:]
	}
	all = slices.DeleteFunc(all, func(glob string) bool { return !doublestar.ValidatePattern(glob) })
	if len(all) == 0 {
		return nil
	}
	return all
}

func (p *pathPattern) matches(at string) bool {
	if p.byName {
		at = path.Base(at)
	}
	p.work += p.alternatives * (len(p.text) + p.stars*len(at))
	return !p.overBudget() &&
		slices.ContainsFunc(p.readings, func(glob string) bool { return doublestar.MatchUnvalidated(glob, at) })
}

func (p *pathPattern) overBudget() bool { return p.work > maxPatternWork }

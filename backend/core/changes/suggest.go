package changes

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"hecate/backend/files/git"
)

// A suggester names a branch and its commits from the work, in the manner of the repository. It asks no model.
type suggester struct {
	habits  git.Habits
	title   string // the task's
	commits []git.SourceCommit
	// followUp says that the branch exists, so that the title has been used.
	followUp bool
	// merges says that the last commit brings in newer commits of the user's.
	merges bool
}

const maxSubject = 72

var (
	conventional = regexp.MustCompile(`^(feat|fix|docs|test|refactor|chore|perf|build|ci|style|revert)(\(.+?\))?!?: `)
	sentenceEnd  = regexp.MustCompile(`[.!](\s|$)|\n`)
	politeness   = regexp.MustCompile(`(?i)^((please|can you|could you),? )+`)
	slugWord     = regexp.MustCompile(`[\p{L}\p{N}]{1,20}`)
)

// changeTypes gives the Conventional Commits type for a subject's first word.
var changeTypes = map[string]string{
	"fix": "fix", "correct": "fix", "repair": "fix", "handle": "fix",
	"add": "feat", "implement": "feat", "support": "feat", "create": "feat", "allow": "feat",
	"document": "docs", "test": "test",
	"refactor": "refactor", "rename": "refactor", "move": "refactor", "simplify": "refactor", "extract": "refactor",
}

// branchTypes gives the prefixes that repositories use for each type of change.
var branchTypes = map[string][]string{
	"feat": {"feat", "feature"}, "fix": {"fix", "bugfix", "hotfix"},
	"docs": {"docs"}, "test": {"test"}, "refactor": {"refactor"}, "chore": {"chore"},
}

// notPeople are prefixes of branches that programs make.
var notPeople = []string{"dependabot", "renovate", "release", "releases", "gh-readonly-queue"}

func typeOf(subject string) string {
	if match := conventional.FindStringSubmatch(subject); match != nil {
		return match[1]
	}
	first, _, _ := strings.Cut(subject, " ")
	return cmp.Or(changeTypes[strings.ToLower(first)], "chore")
}

// titleSubject is the title's first sentence, or "" if that was cut short or is no instruction.
func (s suggester) titleSubject() string {
	title := politeness.ReplaceAllString(strings.TrimSpace(s.title), "")
	if end := sentenceEnd.FindStringIndex(title); end != nil && !strings.HasPrefix(title[max(end[0]-2, 0):], "...") {
		title = title[:end[0]]
	}
	if utf8.RuneCountInString(title) > maxSubject || strings.ContainsAny(title, "?…") ||
		strings.HasSuffix(title, "...") {
		return ""
	}
	return title
}

func (s suggester) subjects() (subjects []string) {
	for _, c := range s.commits {
		subjects = append(subjects, c.Subject())
	}
	return subjects
}

// singleMessage is for one commit that holds all the new work.
func (s suggester) singleMessage(paths []string) string {
	switch len(s.commits) {
	case 0:
		return s.restMessage(paths)
	case 1:
		return strings.TrimSpace(s.commits[0].Message)
	}
	subject := s.commits[0].Subject()
	if title := s.titleSubject(); title != "" && !s.followUp {
		subject = s.styled(title)
	}
	return subject + "\n\n- " + strings.Join(s.subjects(), "\n- ")
}

// restMessage is for what the agent has left uncommitted.
func (s suggester) restMessage(paths []string) string {
	if s.merges {
		return "Merge the commits that the work now builds on"
	}
	if title := s.titleSubject(); title != "" && !s.followUp && len(s.commits) == 0 {
		return s.styled(title)
	}
	return s.styled("Update " + describe(paths))
}

func describe(paths []string) string {
	switch len(paths) {
	case 0:
		return "the branch"
	case 1:
		return path.Base(paths[0])
	case 2:
		return path.Base(paths[0]) + " and " + path.Base(paths[1])
	}
	dir := path.Dir(paths[0])
	for dir != "." && slices.ContainsFunc(paths, func(at string) bool { return !strings.HasPrefix(at, dir+"/") }) {
		dir = path.Dir(dir)
	}
	if dir == "." {
		return fmt.Sprintf("%s and %d more files", path.Base(paths[0]), len(paths)-1)
	}
	return fmt.Sprintf("%d files in %s", len(paths), dir)
}

// mostSubjects reports whether something is true of most of the latest commits. A few commits make no habit.
func (s suggester) mostSubjects(match func(string) bool) bool {
	others := slices.DeleteFunc(slices.Clone(s.habits.Subjects), match)
	return len(s.habits.Subjects) >= 3 && 2*len(others) < len(s.habits.Subjects)
}

func startsLower(subject string) bool {
	first, _ := utf8.DecodeRuneInString(conventional.ReplaceAllString(subject, ""))
	return unicode.IsLower(first)
}

// styled gives a subject the repository's type prefix and letter case.
func (s suggester) styled(subject string) string {
	if conventional.MatchString(subject) {
		return subject
	}
	kind := typeOf(subject)
	first, size := utf8.DecodeRuneInString(subject)
	word, _, _ := strings.Cut(subject[size:], " ")
	if !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLower(r) }) { // not a name, such as README
		first = unicode.ToUpper(first)
		if s.mostSubjects(startsLower) {
			first = unicode.ToLower(first)
		}
	}
	subject = string(first) + subject[size:]
	if !s.mostSubjects(conventional.MatchString) {
		return subject
	}
	if word, rest, ok := strings.Cut(subject, " "); ok && strings.EqualFold(word, kind) {
		subject = rest
	}
	return kind + ": " + subject
}

// branch is a name that no branch has.
func (s suggester) branch() string {
	title := cmp.Or(s.titleSubject(), s.title)
	prefix := s.branchPrefix(typeOf(title))
	words := slugWord.FindAllString(strings.ToLower(conventional.ReplaceAllString(title, "")), -1)
	words = slices.DeleteFunc(words, func(word string) bool { return word == "the" || word == "a" || word == "an" })
	if len(words) > 1 && words[0] == prefix {
		words = words[1:]
	}
	slug := cmp.Or(strings.Join(words[:min(len(words), 5)], "-"), "changes")
	name := prefix + "/" + slug
	if slices.Contains(s.habits.Branches, prefix) { // Git cannot have both a and a/b
		name = prefix + "-" + slug
	}
	free := name
	for n := 2; slices.Contains(s.habits.Branches, free); n++ {
		free = fmt.Sprintf("%s-%d", name, n)
	}
	return free
}

// branchPrefix follows a repository that sorts its branches by type, or else the prefix that most of them have.
func (s suggester) branchPrefix(kind string) string {
	counts := map[string]int{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(s.habits.Branches))) {
		if prefix, _, ok := strings.Cut(name, "/"); ok && !slices.Contains(notPeople, prefix) {
			counts[prefix]++
		}
	}
	usual, total := "", 0
	for _, prefix := range slices.Sorted(maps.Keys(counts)) {
		total += counts[prefix]
		if counts[prefix] > counts[usual] {
			usual = prefix
		}
	}
	for _, prefixes := range branchTypes {
		if !slices.Contains(prefixes, usual) {
			continue
		}
		for _, prefix := range branchTypes[kind] {
			if counts[prefix] > 0 {
				return prefix
			}
		}
		return kind
	}
	if counts[usual] >= 2 && 2*counts[usual] > total {
		return usual
	}
	return "hecate"
}

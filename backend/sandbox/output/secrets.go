package output

import (
	"encoding/json"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"hecate/backend/platform/redact"
)

const (
	// MinSecret is the shortest value that is masked. Shorter ones occur in any text.
	MinSecret = 4
	// minCutSecret is how much of a secret must stand before a cut to be told from ordinary text.
	minCutSecret = 8
	maxNameBytes = 60
	// maxSecretBytes bounds the memory of a workspace in which a command writes secret files without end.
	// It has room for some 100,000 values, at entryBytes each besides their own.
	maxSecretBytes = 32 << 20
	entryBytes     = 256
)

// SecretFiles finds the secrets that files hold, and passes them to Secrets.AddFound.
type SecretFiles interface {
	// Include adds a folder to those that are looked in.
	Include(folder string)
	// Refresh reads the files that have changed. In a large tree it may not yet notice a new one.
	Refresh()
	// Invalidate makes the next Refresh look in every folder.
	Invalidate()
	// Track reads a file now if it is likely to hold secrets, and at each Refresh from then on.
	// The path is absolute, and need not exist.
	Track(path string)
}

// Secrets are values that commands may use and nobody may read. Each has a mask of its own, such as
// [secret:API_KEY], and stays a secret once it has been one. The zero value is ready for use, and nil has none.
type Secrets struct {
	// Files and History must be set before the first use.
	Files   SecretFiles
	History SecretHistory

	mu      sync.Mutex
	secrets []secret
	byValue map[string]int // the index in secrets
	names   map[string]int // how many values have each name
	bytes   int
	sets    *secretSets // nil if out of date
}

type secret struct {
	redact.Secret
	// ordinary says that the value may also be a word of the source code, which the model must see to edit.
	ordinary bool
}

type secretSets struct {
	all, distinctive *redact.Set
	multiline        []string
}

// ordinaryWord matches a password such as "postgres".
var ordinaryWord = regexp.MustCompile(`^(.{0,7}|[a-zA-Z]{0,11})$`)

// Add masks values that the user has called secret. One that is an ordinary word is masked only in commands' output.
func (s *Secrets) Add(name string, values ...string) {
	for _, value := range values {
		value = strings.TrimSpace(value)
		s.add(name, value, ordinaryWord.MatchString(value))
	}
}

// AddFound masks a value from a file everywhere.
func (s *Secrets) AddFound(name, value string) { s.add(name, value, false) }

var notInName = regexp.MustCompile(`[^\w.-]+`)

// add also masks a value as it is spelled in a URL, in JSON or by a shell.
func (s *Secrets) add(name, value string, ordinary bool) {
	if s == nil || len(value) < MinSecret {
		return
	}
	name = notInName.ReplaceAllString(name, "_")
	name = name[:min(len(name), maxNameBytes)]
	quoted, _ := json.Marshal(value) // a string always encodes
	inJSON := htmlEscapes.Replace(string(quoted[1 : len(quoted)-1]))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addSpelling(name, value, ordinary)
	s.addSpelling(name+":url", url.QueryEscape(value), ordinary)
	s.addSpelling(name+":url", url.PathEscape(value), ordinary)
	s.addSpelling(name+":json", inJSON, ordinary)
	s.addSpelling(name+":json", string(quoted[1:len(quoted)-1]), ordinary)       // Go's
	s.addSpelling(name+":json", strings.ReplaceAll(inJSON, "/", `\/`), ordinary) // PHP's
	s.addSpelling(name+":shell", doubleQuoted.Replace(value), ordinary)
	s.addSpelling(name+":shell", strings.ReplaceAll(value, "'", `'\''`), ordinary)
}

var (
	// htmlEscapes undoes what only Go's JSON escapes.
	htmlEscapes  = strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&")
	doubleQuoted = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")
)

func (s *Secrets) addSpelling(name, value string, ordinary bool) {
	if i, known := s.byValue[value]; known {
		if s.secrets[i].ordinary && !ordinary {
			s.secrets[i].ordinary, s.sets = false, nil
		}
		return
	}
	if s.bytes > maxSecretBytes {
		return
	}
	s.bytes += len(value) + entryBytes
	if s.byValue == nil {
		s.byValue, s.names = map[string]int{}, map[string]int{}
	}
	s.names[name]++
	if n := s.names[name]; n > 1 {
		name += "#" + strconv.Itoa(n)
	}
	mask := "[secret:" + name + "]"
	s.byValue[value] = len(s.secrets)
	s.secrets = append(s.secrets, secret{redact.Secret{Value: value, Mark: mask}, ordinary})
	s.sets = nil
}

func (s *Secrets) current() secretSets {
	if s == nil {
		return secretSets{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sets == nil {
		var all, distinctive []redact.Secret
		for _, secret := range s.secrets {
			// A mask stands for itself, so that masking twice changes nothing.
			pair := []redact.Secret{secret.Secret, {Value: secret.Mark, Mark: secret.Mark}}
			all = append(all, pair...)
			if !secret.ordinary {
				distinctive = append(distinctive, pair...)
			}
		}
		s.sets = &secretSets{all: redact.NewSet(all), distinctive: redact.NewSet(distinctive)}
		s.sets.multiline = multiline(s.secrets)
	}
	return *s.sets
}

// Refresh takes in the secrets of files that have changed.
func (s *Secrets) Refresh() { s.withFiles(SecretFiles.Refresh) }

// Invalidate says that files may have been written which Track was not told of.
func (s *Secrets) Invalidate() {
	s.withFiles(SecretFiles.Invalidate)
	if s != nil && s.History != nil {
		s.History.Invalidate()
	}
}

// Include has the secret files of one more folder read, from the next Refresh on.
func (s *Secrets) Include(folder string) {
	s.withFiles(func(files SecretFiles) { files.Include(folder) })
}

// Track says that a file, given by its absolute path, is about to be read or written.
func (s *Secrets) Track(path string) {
	s.withFiles(func(files SecretFiles) { files.Track(path) })
	if s != nil && s.History != nil {
		s.History.Track(path)
	}
}

func (s *Secrets) withFiles(do func(SecretFiles)) {
	if s != nil && s.Files != nil {
		do(s.Files)
	}
}

// Mask replaces the secrets in a text that no command printed, apart from those that could be ordinary words.
func (s *Secrets) Mask(text string) string { return s.current().distinctive.Replace(text) }

// Count grows whenever a value becomes a secret.
func (s *Secrets) Count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.secrets)
}

// Overwrite is Mask for a text that must keep its length.
func (s *Secrets) Overwrite(text string) string { return s.current().distinctive.Overwrite(text) }

// MaskPartial is Mask for a text that is still growing. It leaves off an end that may begin a secret.
func (s *Secrets) MaskPartial(text string) string {
	set := s.current().distinctive
	return string(redact.NewStream(func() *redact.Set { return set }).Next([]byte(text)))
}

// MaskCut is Mask for a text that may have broken off in the middle of a secret.
func (s *Secrets) MaskCut(text string) string {
	return s.current().distinctive.ReplaceCut(text, minCutSecret)
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// MaskJSON is MaskClipped for each string in a JSON text, however it is escaped.
func (s *Secrets) MaskJSON(data []byte) []byte {
	if s.current().distinctive == nil {
		return data
	}
	return jsonString.ReplaceAllFunc(data, func(literal []byte) []byte {
		var text string
		if json.Unmarshal(literal, &text) != nil {
			return literal
		}
		if masked := s.MaskClipped(text); masked != text {
			literal, _ = json.Marshal(masked) // a string always encodes
		}
		return literal
	})
}

// cutSign is what follows the place where a text was cut short: an ellipsis, or a note on a line of its own.
var cutSign = regexp.MustCompile(`…|\n\[`)

// MaskClipped is Mask for a text whose parts may have been cut short in the middle of a secret.
func (s *Secrets) MaskClipped(text string) string {
	set := s.current().distinctive
	if set == nil {
		return text
	}
	text = set.Replace(text)
	var out strings.Builder
	done := 0
	for _, cut := range cutSign.FindAllStringIndex(text, -1) {
		out.WriteString(set.ReplaceCut(text[done:cut[0]], minCutSecret))
		done = cut[0]
	}
	return out.String() + text[done:]
}

// Package redact takes known secrets out of text, and logins out of URLs.
// Callers say which values are secret; a secret in an encoding that they did not list stays visible.
package redact

import (
	"bytes"

	"hecate/backend/platform/ansi"
)

// Mark is the usual replacement for a secret.
const Mark = "[redacted]"

// maxPrefix is how many of a secret's first bytes it is looked up by.
const maxPrefix = 4

// Secret is a value, with the text that replaces it.
type Secret struct{ Value, Mark string }

// Set finds many secrets in one pass over a text. It never changes. A nil Set has none.
type Set struct {
	byFirst   [256][]Secret
	byPrefix  map[string][]Secret
	prefixLen int
}

// NewSet gives nil if no secret has a value.
func NewSet(secrets []Secret) *Set {
	s := &Set{byPrefix: map[string][]Secret{}, prefixLen: maxPrefix}
	for _, secret := range secrets {
		if secret.Value != "" {
			s.byFirst[secret.Value[0]] = append(s.byFirst[secret.Value[0]], secret)
			s.prefixLen = min(s.prefixLen, len(secret.Value))
		}
	}
	for _, list := range s.byFirst {
		for _, secret := range list {
			prefix := secret.Value[:s.prefixLen]
			s.byPrefix[prefix] = append(s.byPrefix[prefix], secret)
		}
	}
	if len(s.byPrefix) == 0 {
		return nil
	}
	return s
}

// Values replaces each of the secrets in text with mark. Secrets that overlap get one mark between them.
func Values(text, mark string, values ...string) string {
	if len(values) == 0 {
		return text
	}
	secrets := make([]Secret, len(values))
	for i, value := range values {
		secrets[i] = Secret{Value: value, Mark: mark}
	}
	return NewSet(secrets).Replace(text)
}

// Replace gives each secret in text its mark. Secrets that overlap get the mark of the first.
func (s *Set) Replace(text string) string {
	if s == nil {
		return text
	}
	return string(new(Stream).replace([]byte(text), s, true))
}

// Overwrite puts an asterisk for each byte of a secret in text. A value that is its own mark stays.
func (s *Set) Overwrite(text string) string {
	if s == nil {
		return text
	}
	data, out := []byte(text), []byte(text)
	for at := 0; at < len(data); at++ {
		if s.byFirst[data[at]] == nil {
			continue
		}
		m := s.matchAt(data[at:])
		if m.size > 0 && text[at:at+m.size] == m.mark {
			at += m.size - 1
		} else {
			copy(out[at:], bytes.Repeat([]byte("*"), m.size))
		}
	}
	return string(out)
}

// ReplaceCut is Replace for a text whose end was cut off. It also replaces the start of a secret at
// that end, if at least shortest bytes of it are there.
func (s *Set) ReplaceCut(text string, shortest int) string {
	if s == nil {
		return text
	}
	var stream Stream
	out := stream.replace([]byte(text), s, false)
	if len(stream.held) >= shortest && stream.covered == 0 {
		return string(out) + s.matchAt(stream.held).unfinished
	}
	return string(append(out, stream.replace(stream.held, s, true)...))
}

// match is what begins at one place in a text.
type match struct {
	size int // of the longest secret there, or 0
	mark string
	// undecided says that the text ends inside what may be a secret, whose mark is unfinished.
	undecided  bool
	unfinished string
}

func (s *Set) matchAt(data []byte) (m match) {
	for _, secret := range s.candidates(data) {
		size, cutShort := matchValue(data, secret.Value)
		if size > m.size {
			m.size, m.mark = size, secret.Mark
		}
		if cutShort && !m.undecided {
			m.undecided, m.unfinished = true, secret.Mark
		}
	}
	return m
}

// candidates gives the secrets that data may begin with.
func (s *Set) candidates(data []byte) []Secret {
	if len(data) < s.prefixLen {
		return s.byFirst[data[0]]
	}
	for _, c := range data[1:s.prefixLen] {
		if c == '\r' || c == 0 || c == ansi.Escape {
			return s.byFirst[data[0]]
		}
	}
	return s.byPrefix[string(data[:s.prefixLen])]
}

// matchValue gives the length of secret at the start of data, or 0. It reads past what a screen would not show:
// the colours with which grep marks a part, the carriage returns that a terminal adds, and the NULs of UTF-16.
func matchValue(data []byte, secret string) (size int, cutShort bool) {
	for secret != "" {
		switch {
		case size == len(data):
			return 0, true
		case data[size] == secret[0]:
			size++
			secret = secret[1:]
		case size > 0 && data[size] == '\r' && secret[0] == '\n':
			size++
		case size > 0 && data[size] == 0 && data[size-1] != 0:
			size++
		case size > 0 && data[size] == ansi.Escape:
			code := ansi.Code.Find(data[size:min(len(data), size+ansi.MaxLength)])
			if code == nil {
				return 0, ansi.Unfinished(data[size:]) == len(data)-size
			}
			size += len(code)
		default:
			return 0, false
		}
	}
	return size, false
}

// maxHeld bounds the bytes that a Stream holds back.
const maxHeld = 256 << 10

// Stream does what Replace does, for a text that comes in pieces.
type Stream struct {
	secrets  func() *Set
	held     []byte // the end of the text so far, which may begin a secret
	covered  int    // how many bytes of held a mark already stands for
	released int    // how many bytes of held have been passed on all the same
}

// NewStream asks for the secrets with each piece, so that more can be added while it runs.
func NewStream(secrets func() *Set) *Stream { return &Stream{secrets: secrets} }

// Next takes a piece, and gives what is now safe to pass on.
func (s *Stream) Next(piece []byte) []byte {
	secrets := s.secrets()
	if secrets == nil && len(s.held) == 0 {
		return piece
	}
	return s.replace(append(s.held, piece...), secrets, len(s.held) > maxHeld)
}

// Release gives what is held back, if that is at most limit bytes. Should they turn out to begin
// a secret, its mark stands for the rest.
func (s *Stream) Release(limit int) []byte {
	if len(s.held) > limit {
		return nil
	}
	from := max(s.covered, s.released)
	s.released = len(s.held)
	return s.held[from:]
}

// Flush gives what was held back, at the end of the text.
func (s *Stream) Flush() []byte { return s.replace(s.held, s.secrets(), true) }

// replace redacts data. Unless data is complete, it stops where a secret may have begun, and holds the rest.
func (s *Stream) replace(data []byte, secrets *Set, complete bool) (out []byte) {
	covered := s.covered               // the end of the last secret
	done := max(s.covered, s.released) // data before this has been passed on, or replaced
	end := len(data)
	for at, c := range data {
		if secrets == nil || secrets.byFirst[c] == nil {
			continue
		}
		m := secrets.matchAt(data[at:])
		if m.undecided && !complete {
			end = at
			break
		}
		if m.size == 0 {
			continue
		}
		if at >= covered {
			out = append(out, data[min(done, at):at]...)
			out = append(out, m.mark...)
		}
		covered = max(covered, at+m.size)
		done = max(done, covered)
	}
	s.held, s.covered, s.released = bytes.Clone(data[end:]), max(covered-end, 0), max(done-end, 0)
	return append(out, data[min(done, end):end]...)
}

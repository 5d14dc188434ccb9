package tool

import (
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"hecate/backend/core/run"
	"hecate/backend/platform/bound"
	"hecate/backend/platform/snip"
	"hecate/backend/sandbox"
)

const (
	flushEvery       = 100 * time.Millisecond
	maxChunkBytes    = 64 << 10
	maxTailBytes     = 64 << 10
	defaultMaxOutput = 4 << 20
	// maxShownBytes leaves room for the status and the notes within 24 KiB.
	maxShownBytes = 23 << 10
)

// capture collects a command's output in bounded memory. It records the start as it comes, until the budget is
// spent, and the end of each stream at the exit.
// The journal gets the raw bytes, and the model gets them as a terminal would show them.
type capture struct {
	env            *Env
	stdout, stderr *stream
	tailBytes      int

	mu   sync.Mutex
	room int64 // of the budget for the start, which both streams share

	stop    chan struct{}
	flusher sync.WaitGroup
}

type stream struct {
	*capture
	name     string
	total    int64
	recorded int64  // bytes from the start that are in the journal
	pending  []byte // the bytes after those, waiting for the next flush
	rawTail  bound.Tail

	screen    *sandbox.Screen
	textBytes int64
	first     bound.Head // of the screen's text
	last      bound.Tail
}

func startCapture(env *Env) *capture {
	budget := env.MaxOutput
	if budget <= 0 {
		budget = defaultMaxOutput
	}
	tail := min(budget/4, maxTailBytes)
	c := &capture{env: env, tailBytes: int(tail), room: budget - 2*tail, stop: make(chan struct{})}
	c.stdout, c.stderr = c.newStream("stdout"), c.newStream("stderr")
	c.flusher.Go(func() {
		ticker := time.NewTicker(flushEvery)
		defer ticker.Stop()
		for {
			select {
			case <-c.stop:
				return
			case <-ticker.C:
				c.mu.Lock()
				c.stdout.flush()
				c.stderr.flush()
				c.mu.Unlock()
			}
		}
	})
	return c
}

func (c *capture) newStream(name string) *stream {
	s := &stream{
		capture: c,
		name:    name,
		rawTail: bound.Tail{Limit: maxTailBytes},
		first:   bound.Head{Limit: maxShownBytes},
		last:    bound.Tail{Limit: maxTailBytes},
	}
	s.screen = sandbox.NewScreen(s.keepText)
	return s
}

func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fits := min(int64(len(p)), s.room)
	s.pending = append(s.pending, p[:fits]...)
	s.room -= fits
	s.total += int64(len(p))
	s.rawTail.Append(p)
	s.screen.Print(p)
	return len(p), nil
}

func (s *stream) keepText(text []byte) {
	s.textBytes += int64(len(text))
	_, _ = s.first.Write(text) // only a strict one fails
	s.last.Append(text)
}

// flush holds back a character whose last bytes have not come yet.
func (s *stream) flush() {
	ready := withoutPartialEnd(s.pending)
	s.record(ready, s.recorded)
	s.recorded += int64(len(ready))
	s.pending = append(s.pending[:0], s.pending[len(ready):]...)
}

func (s *stream) record(data []byte, offset int64) {
	for text := printable(data); text != ""; {
		chunk := snip.Head(text, maxChunkBytes)
		s.env.Record(&run.ShellOutput{CallID: s.env.CallID, Stream: s.name, Data: chunk, Offset: offset})
		text, offset = text[len(chunk):], offset+int64(len(chunk))
	}
}

// end records the rest of the stream, or its tail, and reports whether bytes were lost between.
func (s *stream) end() (truncated bool) {
	s.screen.Flush()
	s.flush()
	rest := s.total - s.recorded
	truncated = rest > int64(max(s.tailBytes, len(s.pending)))
	if truncated {
		rest = int64(len(snip.TrimPartialStart(s.rawTail.Last(s.tailBytes))))
	}
	s.record(s.rawTail.Last(int(rest)), s.total-rest)
	return truncated
}

// stopRecording must follow the last write. It reports whether the journal lacks some of the output.
func (c *capture) stopRecording() (truncated bool) {
	close(c.stop)
	c.flusher.Wait()
	outCut, errCut := c.stdout.end(), c.stderr.end()
	return outCut || errCut
}

// finish is stopRecording for a command that has exited.
func (c *capture) finish(code int) {
	truncated := c.stopRecording()
	c.env.Record(&run.ShellExited{CallID: c.env.CallID, ExitCode: code,
		StdoutBytes: c.stdout.total, StderrBytes: c.stderr.total, Truncated: truncated})
}

// forModel gives each stream half of the room, and what one leaves to the other.
func (c *capture) forModel() string {
	share := func(other *stream) int { return maxShownBytes - int(min(other.textBytes, maxShownBytes/2)) }
	if c.stdout.textBytes+c.stderr.textBytes == 0 {
		return " No output."
	}
	return c.stdout.excerpt(share(c.stderr)) + c.stderr.excerpt(share(c.stdout))
}

// excerpt keeps more of the end than of the start, since a build or a test run reports its result there.
func (s *stream) excerpt(room int) string {
	if s.textBytes == 0 {
		return ""
	}
	first := []byte(s.first.String())
	label := "\n" + s.name + ":\n"
	if s.textBytes <= int64(room) {
		return label + strings.TrimSuffix(printable(first), "\n")
	}
	head, tail := withoutPartialEnd(first[:room/3]), snip.TrimPartialStart(s.last.Last(room-room/3))
	omitted := s.textBytes - int64(len(head)+len(tail))
	more := fmt.Sprintf("Read them with artifact_read: artifact_id=%q, offset=%d.",
		run.StreamArtifactID(s.env.CallID, s.name), min(int64(len(head)), s.recorded))
	if s.total-s.recorded > int64(s.tailBytes) {
		more += fmt.Sprintf(" It keeps only the first %d bytes and the last %d.", s.recorded, s.tailBytes)
	}
	start := withNote(printable(head), "%d bytes omitted. %s", omitted, more)
	return label + start + "\n" + strings.TrimSuffix(printable(tail), "\n")
}

func withoutPartialEnd(data []byte) []byte { return data[:len(data)-snip.PartialEnd(data)] }

// printable puts a question mark for each byte that is not UTF-8. A replacement
// character is longer, and would make the recorded offsets wrong.
func printable(data []byte) string {
	if utf8.Valid(data) {
		return string(data)
	}
	out := make([]byte, 0, len(data))
	for len(data) > 0 {
		c, size := utf8.DecodeRune(data)
		if c == utf8.RuneError && size == 1 {
			out = append(out, '?')
		} else {
			out = append(out, data[:size]...)
		}
		data = data[size:]
	}
	return string(out)
}

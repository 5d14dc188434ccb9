package llm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Error is a request that a server refused, or that broke on the way. Its
// message is the server's own, and may quote the API key.
type Error struct {
	Status      int // 0 unless the server answered with an error status, or named one in its stream
	Message     string
	Unreachable bool          // no answer came at all
	Transient   bool          // the same request may work later
	RetryAfter  time.Duration // as the server asked, if it did
	OutOfCredit bool          // waiting will not help
	Overflow    bool          // the prompt exceeded the context window
	TooLarge    bool          // the response exceeded one of our own limits, which the message names
	Limit       int           // with Overflow, the context window, if the server named it
	// Partial estimates the usage of an attempt that failed after the server had accepted it.
	Partial Usage

	labels    string // the type, code and parameter that came with the message
	silent    bool   // the server took the request and sent nothing, not even a status
	malformed bool   // an event could not be decoded
}

func (e *Error) Error() string { return e.Message }

// Answered reports whether the server sent anything at all.
func (e *Error) Answered() bool { return !e.Unreachable && !e.silent }

func transientError(format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...), Transient: true}
}

func malformedJSON(err error) *Error {
	failure := transientError("it sent malformed JSON (%v)", err)
	failure.malformed = true
	return failure
}

// wireError reads an error that is given as an object or as a bare string.
type wireError struct {
	message, labels string
	status, window  int
}

func (w *wireError) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &w.message) == nil {
		// Ollama passes on the whole error of the llama.cpp inside it, as text.
		var inner struct{ Error *wireError }
		if json.Unmarshal([]byte(w.message), &inner) == nil && inner.Error != nil {
			*w = *inner.Error
		}
		return nil
	}
	var object struct {
		Message, Type, Param string
		Code                 json.RawMessage
		Window               int                  `json:"n_ctx"`
		Metadata             struct{ Raw string } // the vendor's own error, passed on by OpenRouter
	}
	_ = json.Unmarshal(data, &object) // any other shape is shown as it came
	w.message = strings.TrimSpace(cmp.Or(object.Message, string(data)) + " " + object.Metadata.Raw)
	w.labels = object.Type + " " + string(object.Code) + " " + object.Param
	w.window = object.Window
	if status := parseCount(strings.Trim(string(object.Code), `"`)); status >= 400 && status < 600 {
		w.status = status
	}
	return nil
}

const maxErrorBytes = 64 << 10

func errorFromResponse(response *http.Response) *Error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes))
	var envelope struct{ Error, Message, Detail wireError }
	var listed []struct{ Error wireError } // Gemini wraps its envelope in an array
	if json.Unmarshal(body, &envelope) != nil && json.Unmarshal(body, &listed) == nil && len(listed) > 0 {
		envelope.Error = listed[0].Error
	}
	wireErr := cmp.Or(envelope.Error, envelope.Message, envelope.Detail)
	if moved, err := response.Location(); err == nil && response.StatusCode/100 == 3 {
		wireErr.message = "it redirects to " + moved.Scheme + "://" + moved.Host + moved.Path
	} else if text := strings.TrimSpace(string(body)); wireErr.message == "" && !strings.HasPrefix(text, "<") {
		wireErr.message = text
	}
	wireErr.message = cmp.Or(wireErr.message, response.Status)
	wireErr.status = response.StatusCode
	failure := wireErr.classify()
	failure.RetryAfter = cmp.Or(retryAfter(response.Header), failure.RetryAfter)
	return failure
}

// namedStatuses gives a status to an error that arrives after a 200.
var namedStatuses = []struct {
	label  string
	status int
}{
	{"rate_limit", http.StatusTooManyRequests},
	{"authentication_error", http.StatusUnauthorized},
	{"permission_error", http.StatusForbidden},
	{"not_found", http.StatusNotFound},
	{"invalid_", http.StatusBadRequest},
}

// These recognise the errors that have no status of their own, by the vendors' wording.
var (
	overflowPattern = regexp.MustCompile(
		`(?i)(prompt|input) (is )?too long|context.(length|window|size).(has been |is )?exceeded|exceed_context_size|` +
			`maximum (context|prompt|model) length|` +
			`(exceed\w*|(greater|longer|larger) than) [\w' ]{0,30}context (length|window|size|limit)|` +
			`input token count.*exceeds|reduce the length of the messages|context (length of only|overflow)|` +
			`exceeded model token limit|` +
			`prompt token count.*exceeds|max_new_tokens. must be <=|request too large`,
	)
	windowPattern = regexp.MustCompile(
		`(?i)(?:context|prompt|model) (?:length|window|size)(?: is| of)?(?: only)?:? \(?(\d[\d,]*)|` +
			`> (\d+) maximum|context limit: \d+ \+ \d+ > (\d+)|` +
			`tokens allowed \((\d+)|(\d+) maximum context|n_ctx: ?(\d+)|` +
			`(?:limit of|limit is|token limit:|must be <=|\(TPM\): Limit) (\d[\d,]*)`,
	)
	creditPattern = regexp.MustCompile(
		`(?i)insufficient.(quota|balance|credit|funds)|credit balance is too low|billing_(error|hard_limit)|` +
			`all available credits|(spending|spend) limit|specified API usage limits`,
	)
	waitPattern = regexp.MustCompile(`(?i)(?:try again|retry) in ((?:[\d.]+(?:ms|h|m|s))+)\b`)
)

func (w wireError) classify() *Error {
	e := &Error{
		Status:  w.status,
		Message: cmp.Or(w.message, "it reported an error without a message"),
		labels:  w.labels,
	}
	for _, named := range namedStatuses {
		if e.Status == 0 && strings.Contains(w.labels, named.label) {
			e.Status = named.status
		}
	}
	text := w.message + " " + w.labels
	e.OutOfCredit = e.Status == http.StatusPaymentRequired || creditPattern.MatchString(text)
	// A rate limit is an overflow only where the one request is more than a whole minute allows.
	limited := e.Status == http.StatusTooManyRequests && !strings.HasPrefix(w.message, "Request too large")
	e.Overflow = !e.OutOfCredit && !limited &&
		(e.Status == http.StatusRequestEntityTooLarge || overflowPattern.MatchString(text))
	if e.Overflow {
		e.Limit = max(w.window, 0)
		if e.Limit == 0 {
			if match := windowPattern.FindStringSubmatch(text); match != nil {
				e.Limit = parseCount(strings.Join(match[1:], ""))
			}
		}
	}
	serverFault := e.Status >= 500 && e.Status != http.StatusNotImplemented
	e.Transient = !e.OutOfCredit && !e.Overflow &&
		(e.Status == 0 || e.Status == http.StatusRequestTimeout || limited || serverFault)
	if match := waitPattern.FindStringSubmatch(text); match != nil {
		e.RetryAfter, _ = time.ParseDuration(match[1]) // zero leaves the wait to the caller
	}
	return e
}

// parseCount parses a count, and returns 0 if it is invalid or too large.
func parseCount(digits string) int {
	n, err := strconv.ParseUint(strings.ReplaceAll(digits, ",", ""), 10, 31)
	if err != nil {
		return 0
	}
	return int(n)
}

func retryAfter(header http.Header) time.Duration {
	if millis, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil && millis > 0 {
		return time.Duration(min(millis, 1e9) * float64(time.Millisecond))
	}
	if seconds, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 1e6) * float64(time.Second))
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}

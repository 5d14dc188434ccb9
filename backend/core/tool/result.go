package tool

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
)

func succeeded(summary, text string) Result {
	return Result{Outcome: run.Succeeded, Summary: summary, Result: run.Result{Text: workspace.ToUTF8(text)}}
}

func failed(err error) Result {
	result := Result{
		Outcome: run.Errored,
		Summary: "failed",
		Result:  run.Result{Text: run.Clip(workspace.ToUTF8(err.Error()), maxErrorBytes)},
	}
	switch {
	case errors.Is(err, context.Canceled):
		result.Outcome, result.Summary = run.Stopped, "cancelled"
	case errors.Is(err, context.DeadlineExceeded):
		result.Outcome, result.Summary = run.TimedOut, "timed out"
		result.Text = strings.TrimSuffix(result.Text, ": "+context.DeadlineExceeded.Error())
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, workspace.ErrNotShown):
		result.Summary = "not found"
	}
	return result
}

const (
	maxErrorBytes   = 8 << 10
	maxSubjectBytes = 200
)

// pathError says what is wrong with a path, by the name that the model used.
func pathError(name string, err error) error {
	err = workspace.Cause(err)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: %w; glob and list_dir show what is there", quoted(name), fs.ErrNotExist)
	case errors.Is(err, workspace.ErrNotShown):
		return fmt.Errorf("%s: %w; if it is on the user's computer, request_access can ask for its folder",
			quoted(name), err)
	case errors.Is(err, workspace.ErrEscapes):
		return fmt.Errorf(
			"%s: %w; use a path inside the workspace, or a command for /tmp or a granted folder",
			quoted(name), err)
	case errors.Is(err, workspace.ErrFolder):
		return fmt.Errorf("%s: %w; list_dir shows its entries", quoted(name), err)
	case errors.Is(err, workspace.ErrTooLarge):
		return fmt.Errorf("%s: %w; use a command such as head or sed on it", quoted(name), err)
	}
	return fmt.Errorf("%s: %w", quoted(name), err)
}

// notText adds the remedy to workspace.ErrBinary.
func notText(err error) error {
	return fmt.Errorf("%w; if it is UTF-16 without a byte order mark, set encoding to UTF-16LE or UTF-16BE", err)
}

// quoted keeps a path on one line, with invisible characters spelled out.
func quoted(path string) string { return run.Clip(strconv.Quote(path), 2*maxSubjectBytes) }

// listed formats a path for a listing, and quotes it only if it has a line break.
func listed(path string) string {
	if strings.ContainsAny(path, "\r\n") {
		return strconv.Quote(path)
	}
	return workspace.ToUTF8(path)
}

func caption(verb run.Verb, subject string) run.Caption {
	first, _, more := strings.Cut(strings.TrimSpace(subject), "\n")
	if more {
		first += " …"
	}
	return run.Caption{Verb: verb, Subject: run.Clip(first, maxSubjectBytes)}
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return strconv.Itoa(n) + " " + many
}

// withNote ends text with a line in brackets, which is how every tool says what it left out.
func withNote(text, format string, args ...any) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + "[" + fmt.Sprintf(format, args...) + "]"
}

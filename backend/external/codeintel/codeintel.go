// Package codeintel answers questions about code with language servers and ast-grep, and finds syntax errors.
//
// Each provider gets a sandbox, a home and caches of its own, and all of them are gone when it ends. A language
// server can be kept between queries, and is then told of every file that has changed. Answers name no place outside
// the workspace. A program that the project could have supplied runs only in an OS sandbox that hides the
// workspace's likely secrets. Where there is none, a provider can still read whatever the user can.
package codeintel

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hecate/backend/core/policy"
	"hecate/backend/platform/config"
	"hecate/backend/sandbox"
)

// Limits on a query.
const (
	MaxFileBytes = 8 << 20
	MaxResults   = 200

	usualResults = 50
	usualTimeout = 2 * time.Minute
	// maxMessageBytes bounds one message of a provider, and maxOutputBytes all of them.
	maxMessageBytes = 8 << 20
	maxOutputBytes  = 32 << 20
)

// Category is the kind of a failure. It is all that may be said of one in public.
type Category string

const (
	NotConfigured         Category = "not_configured"
	InvalidWorkspace      Category = "invalid_workspace"
	Cancelled             Category = "cancelled"
	Timeout               Category = "timeout"
	DiagnosticsIncomplete Category = "diagnostics_incomplete"
	ProviderUnavailable   Category = "provider_unavailable"
	ProviderProtocol      Category = "provider_protocol"
	InvalidRequest        Category = "invalid_request"
	ProviderError         Category = "provider_error"
)

// Error is a failed query. Its text is for the model, and may name a path.
type Error struct {
	Category Category
	text     string
}

func (e *Error) Error() string { return e.text }

func fail(category Category, format string, args ...any) error {
	return &Error{category, fmt.Sprintf(format, args...)}
}

// CategoryOf gives the category of an error of this package.
func CategoryOf(err error) Category {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Category
	}
	return ProviderError
}

// Files is the workspace, as far as answers may show it.
type Files interface {
	// Path is absolute, with links resolved.
	Path() string
	// Resolve gives a name's real place below Path, with slashes, or refuses it.
	Resolve(name string) (string, error)
	// Text gives the UTF-8 text of the file at such a place.
	Text(at string) ([]byte, error)
}

// Project is a workspace and the terms on which its code is queried.
type Project struct {
	Files Files
	// Source is the user's folder, if Files is a copy of it. Its programs are the project's too.
	Source  string
	Posture policy.Posture
	Pins    config.Code
	// Hidden paths are Hecate's own, and no provider sees them.
	Hidden []string
	// Servers, if set, keeps a language server for the next query.
	Servers *Servers
	// Timeout bounds a query. Zero is two minutes.
	Timeout time.Duration
}

// Answer is what a query found.
type Answer struct {
	Items []Item
	Hover string
	// More counts the results past the limit, and Omitted those that Files refused.
	More, Omitted int
	// Partial says that the search was stopped before its end.
	Partial bool
	// Trouble is what the server has said about a project that it could not wholly load.
	Trouble string
}

// Item is a place in the workspace. Line and Column start at 1, and Column counts bytes.
type Item struct {
	Path         string
	Line, Column int
	Text         string // one line
}

// Forbidden says why a run may not start a language server under this kind of
// isolation, or "" if it may. Servers write caches and run build tools, so what
// the run is denied must be enforced on them.
func Forbidden(posture policy.Posture, isolation string) string {
	onLinux := isolation == "bwrap" || isolation == "landlock"
	switch {
	case posture.NeedsConsent:
		return "this host has no sandbox, and the user has not accepted that"
	case !posture.Writable() && !onLinux:
		return "this host cannot keep a language server read-only"
	case !posture.Online() && !onLinux && isolation != "sandbox-exec":
		return "this host cannot keep a language server offline"
	}
	return ""
}

// Query answers any request but Capabilities.
func (p Project) Query(ctx context.Context, r Request) (answer Answer, err error) {
	q, err := p.check(r)
	if err != nil {
		return answer, err
	}
	err = p.bounded(ctx, func(ctx context.Context, t trust) error {
		by := astGrep
		if q.Operation != StructuralSearch {
			if why := Forbidden(p.Posture, sandbox.Probe().Kind); why != "" {
				return fail(
					ProviderUnavailable,
					"%s is not permitted in this task: %s. Use structural_search or grep.",
					q.Operation,
					why,
				)
			}
			by = q.language.server
		}
		found := p.discover(t, by, q.at)
		if found.Path == "" {
			return fail(found.category(), "%s Use grep instead.", found.Problem)
		}
		if by != astGrep {
			answer, err = p.queryServer(ctx, t, q, found)
			return err
		}
		c, err := p.confine(ctx, t, found)
		if err != nil {
			return err
		}
		defer c.close()
		answer, err = q.search(ctx, c, found)
		return err
	})
	return answer, err
}

// discover finds the program that would answer for a place in the workspace.
func (p Project) discover(t trust, by *provider, at string) Discovery {
	if by == tsc {
		return t.discoverTypeScript(p.Files, at, p.Pins, sandbox.Probe().Kind != "none")
	}
	return t.discover(by, p.Pins)
}

// bounded gives work its deadline. Whatever goes wrong after that is the deadline's doing.
func (p Project) bounded(ctx context.Context, work func(context.Context, trust) error) error {
	if p.Timeout == 0 {
		p.Timeout = usualTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	sandbox.AwaitLoginPath(ctx)
	err := work(ctx, p.trust())
	switch {
	case err == nil || ctx.Err() == nil:
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		return fail(Cancelled, "The query was cancelled.")
	}
	return fail(Timeout, "There was no answer within %s. Use grep instead.", p.Timeout)
}

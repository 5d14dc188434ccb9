// Package fault is the error that a person reads: what happened, and what to
// do about it. The API, the terminal client and a failed run all show one.
package fault

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Kind classifies a fault. It is the API's error.type and a failed run's code.
type Kind string

// Faults of a request.
const (
	Invalid            Kind = "invalid_request"
	Unauthorized       Kind = "unauthorized"
	Forbidden          Kind = "forbidden"
	NotFound           Kind = "not_found"
	Conflict           Kind = "conflict"
	Unlanded           Kind = "unlanded_work"
	CredentialsMove    Kind = "credentials_would_move"
	Unchecked          Kind = "unchecked_work"
	HookFailed         Kind = "commit_hook_failed"
	CeilingNotKept     Kind = "ceiling_cannot_hold"
	TooLarge           Kind = "request_too_large"
	BodyTimeout        Kind = "request_body_timeout"
	ModelNotConfigured Kind = "model_not_configured"
	Storage            Kind = "storage_error"
	Internal           Kind = "gateway_error"
)

// Faults of a chat.
const (
	WorkspaceRequired     Kind = "chat.workspace_required"
	Busy                  Kind = "chat.agent_session_busy"
	RequestConflict       Kind = "chat.client_request_conflict"
	ChatLimit             Kind = "chat.session_limit_exceeded"
	NeedsTools            Kind = "chat.model_capability_required"
	NeedsImages           Kind = "chat.image_capability_required"
	AttachmentTooLarge    Kind = "chat.attachment_too_large"
	AttachmentInUse       Kind = "chat.attachment_in_use"
	AttachmentInvalid     Kind = "chat.attachment_invalid"
	AttachmentUnsupported Kind = "chat.attachment_unsupported"
	Saturated             Kind = "rate_limit_exceeded"
)

// Faults of a provider.
const (
	ProviderAuth        Kind = "provider_auth_failed"
	ProviderRateLimited Kind = "provider_rate_limited"
	ProviderUnavailable Kind = "provider_unavailable"
	RouteImpossible     Kind = "route_impossible"
	UnsupportedModel    Kind = "unsupported_model"
	Upstream            Kind = "upstream_error"
)

// Faults that end a run.
const (
	CallCeiling   Kind = "model_call_ceiling"
	CostCeiling   Kind = "cost_ceiling"
	PriceNeeded   Kind = "price_needed"
	Overflow      Kind = "context_overflow"
	Repeating     Kind = "repeated_failure"
	BlankAnswer   Kind = "blank_answer"
	InvalidBundle Kind = "invalid_tool_calls"
	Workspace     Kind = "workspace_unavailable"
	StepFailed    Kind = "step_failed"
	AgentQuota    Kind = "agent_quota"
)

// Error is a fault. Message and Remedy are whole sentences.
type Error struct {
	Kind    Kind
	Message string
	Remedy  string
	// Output is the end of what a command printed, if the fault is its failure.
	Output string
	// RetryAfter is how long a provider asked to be left alone, if it said.
	RetryAfter time.Duration
	// Status, if set, is the HTTP status instead of the kind's usual one.
	Status int
	cause  error
}

// New makes a fault whose message is formatted as by fmt.Errorf, so %w keeps a cause.
func New(kind Kind, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{Kind: kind, Message: cause.Error(), cause: cause}
}

// Try returns the fault with a remedy.
func (e *Error) Try(format string, args ...any) *Error {
	remedied := *e
	remedied.Remedy = fmt.Sprintf(format, args...)
	return &remedied
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.cause }

// Of finds the fault in err. Any other error is reported as Hecate's own.
func Of(err error) *Error {
	if found, ok := errors.AsType[*Error](err); ok {
		return found
	}
	return New(Internal, "%w", err).Try("Try again. If it happens again, run `hecate doctor`.")
}

// Is reports whether err holds a fault of this kind.
func Is(err error, kind Kind) bool {
	found, ok := errors.AsType[*Error](err)
	return ok && found.Kind == kind
}

// Invalidf is a fault of the input, which its sender can correct.
func Invalidf(format string, args ...any) error {
	return New(Invalid, format, args...).Try("Correct that and try again.")
}

// Choice is a field that takes one of a few values, or none.
type Choice struct{ field, value, allowed string }

// OneOf takes the allowed values with spaces between them.
func OneOf(field, value, allowed string) Choice { return Choice{field, value, allowed} }

// CheckChoices refuses the first field that has another value than it allows.
func CheckChoices(choices ...Choice) error {
	for _, c := range choices {
		allowed := strings.Fields(c.allowed)
		if c.value != "" && !slices.Contains(allowed, c.value) {
			return Invalidf("%s cannot be %.40q; the choices are %s.", c.field, c.value, strings.Join(allowed, ", "))
		}
	}
	return nil
}

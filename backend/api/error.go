package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"hecate/backend/api/modelproxy"
	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
)

// Failure is the body of every failed request.
type Failure struct {
	Problem Problem `json:"error"`
	status  int
}

// Problem says what went wrong and what to do about it.
type Problem struct {
	Type        fault.Kind `json:"type"`
	Message     string     `json:"message"`
	UserMessage string     `json:"user_message"`
	Remedy      string     `json:"operator_action"`
	Output      string     `json:"output,omitempty" doc:"The end of what a failed check or hook printed."`
	RequestID   string     `json:"request_id,omitempty"`
	TraceID     string     `json:"trace_id,omitempty"`
}

func (f *Failure) Error() string { return f.Problem.Message }

// GetStatus implements huma.StatusError.
func (f *Failure) GetStatus() int { return f.status }

var statuses = map[fault.Kind]int{
	fault.Invalid:               http.StatusBadRequest,
	fault.Unauthorized:          http.StatusUnauthorized,
	fault.Forbidden:             http.StatusForbidden,
	fault.NotFound:              http.StatusNotFound,
	fault.BodyTimeout:           http.StatusRequestTimeout,
	fault.Conflict:              http.StatusConflict,
	fault.Unchecked:             http.StatusConflict,
	fault.HookFailed:            http.StatusConflict,
	fault.Unlanded:              http.StatusConflict,
	fault.CredentialsMove:       http.StatusConflict,
	fault.TooLarge:              http.StatusRequestEntityTooLarge,
	fault.ModelNotConfigured:    http.StatusUnprocessableEntity,
	fault.PriceNeeded:           http.StatusUnprocessableEntity,
	fault.UnsupportedModel:      http.StatusUnprocessableEntity,
	fault.CeilingNotKept:        http.StatusBadRequest,
	fault.ProviderRateLimited:   http.StatusTooManyRequests,
	fault.ProviderAuth:          http.StatusBadGateway,
	fault.Upstream:              http.StatusBadGateway,
	fault.ProviderUnavailable:   http.StatusBadGateway,
	fault.RouteImpossible:       http.StatusServiceUnavailable,
	fault.WorkspaceRequired:     http.StatusBadRequest,
	fault.Busy:                  http.StatusConflict,
	fault.RequestConflict:       http.StatusConflict,
	fault.ChatLimit:             http.StatusUnprocessableEntity,
	fault.NeedsTools:            http.StatusUnprocessableEntity,
	fault.NeedsImages:           http.StatusUnprocessableEntity,
	fault.AttachmentTooLarge:    http.StatusRequestEntityTooLarge,
	fault.AttachmentInUse:       http.StatusConflict,
	fault.AttachmentInvalid:     http.StatusUnprocessableEntity,
	fault.AttachmentUnsupported: http.StatusUnprocessableEntity,
	fault.Saturated:             http.StatusTooManyRequests,
}

var errTooLarge = fault.New(fault.TooLarge, "The request's body is larger than 32 MiB.").
	Try("Put large content in a file in the folder, and name the file instead.")

// ErrStopping answers a request that a shutdown interrupted. It does not say to try again, which could send a
// message twice.
var ErrStopping = &fault.Error{
	Kind:    fault.Internal,
	Status:  http.StatusServiceUnavailable,
	Message: "Hecate stopped before it could answer.",
	Remedy:  "Start it again, and see whether the request took effect before you repeat it.",
}

func failureOf(ctx context.Context, err error) *Failure {
	problem := fault.Of(err)
	cause := causeOf(ctx)
	// A caller that had cancelled would not read the reply, so the cancellation came from a shutdown.
	if problem.Kind == fault.Internal && strings.Contains(problem.Message, context.Canceled.Error()) {
		problem = ErrStopping
	}
	return &Failure{
		status: cmp.Or(problem.Status, statuses[problem.Kind], http.StatusInternalServerError),
		Problem: Problem{
			Type:        problem.Kind,
			Message:     problem.Message,
			UserMessage: problem.Message,
			Remedy:      problem.Remedy,
			Output:      problem.Output,
			RequestID:   cause.RequestID,
			TraceID:     cause.TraceID,
		},
	}
}

// WriteError answers a request with an error, in the API's envelope.
func WriteError(w http.ResponseWriter, r *http.Request, err error) {
	f := failureOf(withRequestIDs(w, r).Context(), err)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(f.status)
	_ = marshal(w, f) // it fails only if the client has gone
}

// huma is configured through package variables.
func init() {
	huma.DefaultArrayNullable = false
	huma.NewError = func(status int, message string, details ...error) huma.StatusError {
		return failureOf(context.Background(), validationError(status, message, details))
	}
	huma.NewErrorWithContext = func(ctx huma.Context, status int, message string, details ...error) huma.StatusError {
		return failureOf(ctx.Context(), validationError(status, message, details))
	}
}

const maxDetails = 5

// validationError describes what huma found wrong with a request. It quotes no values, which may be keys.
func validationError(status int, message string, details []error) error {
	switch {
	case status == http.StatusRequestEntityTooLarge:
		return errTooLarge
	case status == http.StatusRequestTimeout:
		return fault.New(fault.BodyTimeout, "The request's body did not arrive within a minute.").Try("Send it again.")
	case status >= http.StatusInternalServerError:
		return errors.Join(append(details, errors.New(message))...)
	}
	var found []string
	for _, err := range details[:min(len(details), maxDetails)] {
		detail, ok := errors.AsType[*huma.ErrorDetail](err)
		if !ok {
			found = append(found, err.Error())
			continue
		}
		if detail.Message == modelproxy.ErrTooManyValues.Error() {
			return modelproxy.ErrTooManyValues
		}
		if status == http.StatusBadRequest && detail.Location == "body" {
			return fault.New(fault.Invalid, "The request's body is not valid JSON: %s.", detail.Message).
				Try("Correct the JSON and send it again.")
		}
		field := strings.TrimPrefix(detail.Location, "body.")
		found = append(found, run.Clip(field, 80)+": "+run.Clip(detail.Message, 200))
	}
	return fault.New(fault.Invalid, "The request is not valid: %s.", cmp.Or(strings.Join(found, "; "), message)).
		Try("Correct it and send it again. %s/openapi.json describes every field.", Prefix)
}

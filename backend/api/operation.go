package api

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
)

// Envelope wraps every successful reply.
type Envelope[T any] struct {
	Object string `json:"object"`
	Data   T      `json:"data"`
}

type reply[T any] struct{ Body T }

// op describes an operation.
type op struct {
	route   string // "GET /tasks"
	id      string
	object  string
	summary string
	status  int // 200 if zero
	// body is the type of a reply[any]'s body.
	body reflect.Type
}

// The compiler copies a generic function for each of some 200 operations, and every
// copy takes memory. So those below do little, and leave the rest to add and describe.

// register adds an operation whose reply is the function's result as it is.
//
//go:noinline
func register[In, Out any](a *API, o op, do func(context.Context, *In) (*Out, error)) {
	a.add(o, func(api huma.API, operation huma.Operation) {
		huma.Register(api, operation, func(ctx context.Context, in *In) (*Out, error) {
			out, err := do(ctx, in)
			if err != nil {
				return nil, failure(ctx, err)
			}
			return out, nil
		})
	})
}

func (a *API) add(o op, compile func(huma.API, huma.Operation)) {
	method, path, _ := strings.Cut(o.route, " ")
	if path != "/healthz" {
		path = Prefix + path
	}
	operation := func() huma.Operation {
		return huma.Operation{OperationID: o.id, Method: method, Path: path, Summary: o.summary, DefaultStatus: o.status,
			MaxBodyBytes: maxBodyBytes, BodyReadTimeout: bodyTimeout, Responses: a.describe(o)}
	}
	if a.describing {
		compile(a.huma, operation())
		return
	}
	compiled := sync.OnceValue(func() *http.ServeMux {
		mux := http.NewServeMux()
		compile(newHuma(mux, ""), operation())
		return mux
	})
	a.mux.HandleFunc(method+" "+path, func(w http.ResponseWriter, r *http.Request) { compiled().ServeHTTP(w, r) })
}

// describe gives the document the type of a reply that is served as any.
func (a *API) describe(o op) map[string]*huma.Response {
	if !a.describing || o.body == nil {
		return nil
	}
	schema := a.huma.OpenAPI().Components.Schemas.Schema(o.body, true, "")
	return map[string]*huma.Response{strconv.Itoa(cmp.Or(o.status, http.StatusOK)): {Content: map[string]*huma.MediaType{"application/json": {Schema: schema}}}}
}

// operation adds an operation whose result goes in an envelope.
func operation[In, Out any](a *API, o op, do func(context.Context, *In) (Out, error)) {
	o.body = reflect.TypeFor[Envelope[Out]]()
	register(a, o, func(ctx context.Context, in *In) (*reply[any], error) {
		data, err := do(ctx, in)
		return &reply[any]{Envelope[Out]{o.object, data}}, err
	})
}

// command adds an operation with no result.
func command[In any](a *API, o op, do func(context.Context, *In) error) {
	register(a, o, func(ctx context.Context, in *In) (*struct{}, error) { return nil, do(ctx, in) })
}

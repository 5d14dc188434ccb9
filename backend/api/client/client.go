// Package client calls Hecate's operations from Go, over whatever transport
// reaches the runtime. The window and the terminal commands are built on it.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"hecate/backend/api"
	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
)

// Client is a connection to the runtime.
type Client struct{ http *http.Client }

// New makes a client whose requests all go through transport.
func New(transport http.RoundTripper) *Client { return &Client{&http.Client{Transport: transport}} }

func (c *Client) open(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://hecate"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if problem, explained := errors.AsType[*fault.Error](err); explained {
		return nil, problem
	} else if err != nil && ctx.Err() == nil {
		return nil, errDisconnected
	}
	return response, err
}

var errDisconnected = fault.New(fault.Internal, "The connection to Hecate's runtime broke.").
	Try("Check whether the action took effect, then try again.")

// IsDisconnected reports whether a request failed because the runtime's process went away under it.
func IsDisconnected(err error) bool { return errors.Is(err, errDisconnected) }

// Raw makes a request to a path that includes its prefix, and returns any status and body.
func (c *Client) Raw(ctx context.Context, method, path string, body []byte) (int, []byte, error) {
	response, err := c.open(ctx, method, path, body)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, nil, errDisconnected
	}
	return response.StatusCode, reply, nil
}

// Call makes a request to a path under api.Prefix and unwraps the reply. A
// refusal comes back as the fault that the runtime raised.
func Call[T any](ctx context.Context, c *Client, method, path string, input any) (T, error) {
	envelope, err := callJSON[api.Envelope[T]](ctx, c, method, path, input)
	return envelope.Data, err
}

// Page reads part of a list, with the cursor of the rest.
func Page[T any](ctx context.Context, c *Client, path string) (api.Page[T], error) {
	return callJSON[api.Page[T]](ctx, c, http.MethodGet, path, nil)
}

func callJSON[T any](ctx context.Context, c *Client, method, path string, input any) (result T, err error) {
	var body []byte
	if input != nil {
		if body, err = json.Marshal(input); err != nil {
			return result, err
		}
	}
	status, reply, err := c.Raw(ctx, method, api.Prefix+path, body)
	switch {
	case err != nil || (len(reply) == 0 && status/100 == 2):
		return result, err
	case status/100 != 2:
		return result, decodeError(reply)
	}
	err = json.Unmarshal(reply, &result)
	return result, err
}

// Get is Call for a read.
func Get[T any](ctx context.Context, c *Client, path string) (T, error) {
	return Call[T](ctx, c, http.MethodGet, path, nil)
}

func decodeError(body []byte) error {
	var failure api.Failure
	if err := json.Unmarshal(body, &failure); err != nil {
		return fmt.Errorf("the runtime sent an error that cannot be read: %w", err)
	}
	if failure.Problem.Message == api.ErrStopping.Message {
		return errDisconnected
	}
	problem := fault.New(failure.Problem.Type, "%s", failure.Problem.Message).Try("%s", failure.Problem.Remedy)
	problem.Output = failure.Problem.Output
	return problem
}

const reconnectDelay = 200 * time.Millisecond

// Follow delivers the live stream from now until ctx ends. When the stream breaks, it reports the cause and
// reconnects from its cursor. The first update of each connection is marked fresh, since state outside the journal
// may have changed meanwhile.
func (c *Client) Follow(ctx context.Context, onUpdate func(update api.Update, fresh bool), onBreak func(error)) {
	var cursor int64
	for {
		fresh := true
		err := c.follow(ctx, cursor, func(update api.Update) {
			cursor = update.Sequence
			onUpdate(update, fresh)
			fresh = false
		})
		if ctx.Err() == nil {
			onBreak(err)
		}
		select {
		case <-time.After(reconnectDelay):
		case <-ctx.Done():
			return
		}
	}
}

func (c *Client) follow(ctx context.Context, cursor int64, deliver func(api.Update)) error {
	response, err := c.open(ctx, http.MethodGet, fmt.Sprint(api.Prefix, "/live?after_sequence=", cursor), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(response.Body)
		return decodeError(body)
	}
	var failure error
	err = llm.ReadEvents(response.Body, func(name string, data []byte) bool {
		var update api.Update
		if name == "error" {
			failure = decodeError(data)
			return false
		}
		failure = json.Unmarshal(data, &update)
		if failure != nil {
			return false
		}
		deliver(update)
		return true
	})
	if failure != nil {
		return failure
	}
	return errors.Join(errors.New("the runtime closed the stream"), err)
}

// Post is Call for an action.
func Post[T any](ctx context.Context, c *Client, path string, input any) (T, error) {
	return Call[T](ctx, c, http.MethodPost, path, input)
}

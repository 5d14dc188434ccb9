package telemetry

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"hecate/backend/fault"
)

const (
	maxQueued = 4096
	maxBatch  = 512
	// batchDelay is how long a span or a log line waits for company.
	batchDelay = 500 * time.Millisecond
	attempts   = 3
)

// route is the way of one signal to its collector.
type route struct {
	*Exporter
	signal string
	Target
}

// queue holds what waits to be sent. A full one drops what is added.
type queue[T any] chan T

func (q queue[T]) add(item T) {
	select {
	case q <- item:
	default:
	}
}

// startQueue sends batches until the export stops.
func startQueue[T any](r route) queue[T] {
	q := make(queue[T], maxQueued)
	r.senders.Go(func() {
		for r.alive.Err() == nil {
			var batch []T
			select {
			case first := <-q:
				batch = append(batch, first)
			case <-r.stopping:
			}
			if len(q) < maxBatch {
				r.pause(batchDelay)
			}
			for len(batch) < maxBatch && len(q) > 0 {
				batch = append(batch, <-q)
			}
			if batch == nil {
				return
			}
			r.send(encode(r.resource, batch))
		}
	})
	return q
}

// pause reports whether it lasted, rather than being cut short by a stop.
func (e *Exporter) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-e.stopping:
		return false
	}
}

func (r route) send(body []byte) {
	for attempt := 1; r.post(body) && attempt < attempts; attempt++ {
		if !r.pause(time.Duration(attempt) * time.Second) {
			return
		}
	}
}

// post reports whether the protocol allows another try.
func (r route) post(body []byte) (again bool) {
	request, err := http.NewRequestWithContext(r.alive, http.MethodPost, r.URL, bytes.NewReader(body))
	if err != nil {
		r.report(r.signal, r.unreached(err))
		return false
	}
	request.Header.Set("Content-Type", "application/x-protobuf")
	for name, value := range r.Headers {
		request.Header.Set(name, value)
	}
	response, err := r.client.Do(request)
	if err != nil {
		r.report(r.signal, r.unreached(err))
		return true
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4096) // so that the connection can be used again
	r.report(r.signal, r.refusal(response.StatusCode))
	return slices.Contains([]int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, response.StatusCode)
}

// unreached quotes only an error about the connection. Any other could hold what the collector wrote, which could repeat a header.
func (r route) unreached(err error) *fault.Error {
	why := "it gave no HTTP answer in time"
	if network, ok := errors.AsType[*net.OpError](err); ok {
		why = network.Error()
	} else if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		why = certificate.Error()
	}
	return fault.New(fault.Upstream, "The %s did not reach %s: %s.", r.signal, r.URL, why).
		Try("Check that the collector is running, and that this is its OTLP/HTTP port, usually 4318.")
}

// refusal is nil for a status that accepts.
func (r route) refusal(status int) *fault.Error {
	if status < http.StatusMultipleChoices {
		return nil
	}
	refused := fault.New(fault.Upstream, "%s refused the %s with status %d.", r.URL, r.signal, status)
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return refused.Try("Check the headers that carry the collector's key.")
	case http.StatusNotFound:
		return refused.Try("Check the endpoint. If the collector takes no %s, turn them off.", r.signal)
	}
	return refused.Try("Check the endpoint and the collector's own log.")
}

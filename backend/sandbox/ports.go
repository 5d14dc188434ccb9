package sandbox

import (
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"hecate/backend/platform/fault"
	"hecate/backend/sandbox/loopback"
)

// Ports lists the servers in the Box. Where it shares the host's loopback, those
// are the addresses that its running terminals have printed.
func (b *Box) Ports() ([]Port, error) {
	ports := []Port{}
	if b.host.loopback() == nil {
		var printed string
		for _, t := range b.runningTerminals() {
			printed += t.Read(0, defaultRetained, false).Output + "\n"
		}
		for _, port := range loopback.PortsIn(printed) {
			ports = append(ports, Port{Port: port, URL: loopback.URL(port)})
		}
		return ports, nil
	}
	if !b.beginWork() {
		return ports, nil
	}
	defer b.running.Done()
	ports, err := b.bridges.Servers()
	if err != nil {
		return nil, internalError("The sandbox could not list its ports: %w.", err)
	}
	return ports, nil
}

// Forward makes one of Ports reachable on the host's loopback until the Box closes.
func (b *Box) Forward(port int) (Port, error) {
	ports, err := b.Ports()
	if err != nil {
		return Port{}, err
	}
	i := slices.IndexFunc(ports, func(p Port) bool { return p.Port == port })
	if i < 0 {
		return Port{}, fault.New(fault.NotFound, "Nothing in the sandbox listens on port %d.", port).
			Try("Start the server, then try again.")
	}
	if ports[i].URL != "" {
		return ports[i], nil
	}
	forwarded, err := b.bridges.Forward(port)
	switch {
	case errors.Is(err, net.ErrClosed):
		return Port{}, errClosed
	case err != nil:
		return Port{}, internalError("The port could not be forwarded: %w.", err)
	}
	return forwarded, nil
}

// Unforward closes a forwarded port and its connections.
func (b *Box) Unforward(port int) { b.bridges.Unforward(port) }

// Dialer gives a way to a server on the Box's own loopback, without opening a
// port of the host. It is nil if there is no such server, or no such loopback.
func (b *Box) Dialer(port int) func() (net.Conn, error) {
	inner := b.host.loopback()
	if inner == nil {
		return nil
	}
	if ports, _ := b.Ports(); !slices.ContainsFunc(ports, func(p Port) bool { return p.Port == port }) {
		return nil
	}
	return func() (net.Conn, error) {
		if !b.beginWork() {
			return nil, errClosed
		}
		defer b.running.Done()
		return inner.Dial(port)
	}
}

// A server may listen a while after its last output, so the ports are looked at
// several times, each pause twice the last, and then not until something happens.
const firstPortPause, lastPortPause = 250 * time.Millisecond, 16 * time.Second

// portWatch notices ports that open and close, since the system sends no event for that.
type portWatch struct {
	mu    sync.Mutex
	timer *time.Timer
	pause time.Duration
	known []Port
}

func (b *Box) notifyChanged() {
	if b.changed != nil {
		b.changed()
	}
}

// schedulePortCheck is called after whatever may have started or ended a server.
func (b *Box) schedulePortCheck() {
	if b.changed == nil {
		return
	}
	w := &b.portWatch
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pause = firstPortPause
	if w.timer == nil {
		w.timer = time.AfterFunc(w.pause, b.checkPorts)
	} else {
		w.timer.Reset(w.pause)
	}
}

func (b *Box) checkPorts() {
	ports, err := b.Ports()
	w := &b.portWatch
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil && !slices.Equal(ports, w.known) {
		w.known = ports
		b.notifyChanged()
	}
	if w.pause < lastPortPause && b.life.Err() == nil && (b.Busy() || b.HasChildren()) {
		w.pause *= 2
		w.timer.Reset(w.pause)
	}
}

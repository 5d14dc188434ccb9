package host

import (
	"errors"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"hecate/backend/platform/config"
)

// waiterLock is shared by each window or serve that is waiting to take over from another owner.
func waiterLock(env *config.Env) *flock.Flock {
	return flock.New(filepath.Join(env.RunDir(), "resident"))
}

// startBackgroundWork recovers the runs that an earlier owner left. Until stop is called, it fires
// schedules and ends waits for usage limits.
func (h *Host) startBackgroundWork() (stop func() error, err error) {
	if err := h.API.Engine.Recover(h.requests); err != nil {
		return nil, err
	}
	h.API.Races.Recover()
	stopSchedules, stopWaits := h.API.Scheduler.Start(), h.API.Handovers.Start()
	return func() error { return errors.Join(stopSchedules(), stopWaits()) }, nil
}

const waiterPoll = 500 * time.Millisecond

// workForWaiters makes a terminal command's host do the background work while a window or serve is waiting to
// take over, since the command may wait for an approval for days.
func (h *Host) workForWaiters(env *config.Env) (stop func() error) {
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for awaitWaiters(env, true, quit) {
			stopWork, err := h.startBackgroundWork()
			if err != nil {
				slog.Error("unfinished runs could not be taken up", "error", err)
				continue
			}
			awaitWaiters(env, false, quit)
			_ = stopWork() // it only waits
		}
	}()
	return func() error {
		close(quit)
		<-done
		return nil
	}
}

// awaitWaiters polls until some process is waiting to take over or, if present is false, until none is. It
// returns false if quit closes first.
func awaitWaiters(env *config.Env, present bool, quit <-chan struct{}) bool {
	lock := waiterLock(env)
	for {
		select {
		case <-quit:
			return false
		case <-time.After(waiterPoll):
		}
		free, err := lock.TryLock()
		_ = lock.Unlock() // it was taken only to see whether it is free
		if err == nil && free != present {
			return true
		}
	}
}

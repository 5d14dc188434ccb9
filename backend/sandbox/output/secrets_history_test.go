package output

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"hecate/backend/testkit/test"
)

// slowHistory has a scan that ends when it is closed.
type slowHistory chan struct{}

func (h slowHistory) Start() <-chan struct{} { return h }
func (slowHistory) Changed() bool            { return true }
func (slowHistory) Track(string)             {}
func (slowHistory) Invalidate()              {}

func TestACommandWaitsForAScanHoweverLongItTakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		scan := make(slowHistory)
		secrets := &Secrets{History: scan}
		time.AfterFunc(time.Hour, func() {
			secrets.AddFound("KEY", "decoy-1")
			close(scan)
		})
		stopped, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		test.Equal(t, "a wait that is stopped fails", secrets.AwaitHistory(stopped) != nil, true)
		secrets.AwaitHistoryFor(t.Context(), "make history")
		test.Equal(t, "after the wait", secrets.Mask("decoy-1"), "[secret:KEY]")
	})
}

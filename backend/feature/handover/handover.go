// Package handover lets work outlive an agent. It hands a task or a chat to another agent, and goes on with work
// that stopped at a quota once its wait is over. A wait is a fact in the failed run's journal, so it survives a
// restart, and the store starts the next run only while that one is still the latest and still waiting.
package handover

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"hecate/backend/core"
	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/feature/chat"
	"hecate/backend/platform/fault"
)

// Handovers ends waits only once started, or when asked to.
type Handovers struct {
	store  *store.Store
	engine *engine.Engine
	chats  *chat.Chats
}

func New(c *core.Core, chats *chat.Chats) *Handovers {
	return &Handovers{store: c.Store, engine: c.Engine, chats: chats}
}

// ContinueWith hands the task or the chat whose latest run this is to another agent or model.
func (h *Handovers) ContinueWith(
	ctx context.Context,
	from run.Run,
	to engine.Handover,
	cause engine.Cause,
) (run.Run, error) {
	if from.Source != nil && from.Delegation == nil {
		return h.chats.ContinueWith(ctx, from, to, cause)
	}
	return h.engine.ContinueWith(ctx, from, to, cause)
}

// GoOnIfDue starts the run that follows a wait which is over at this time. It is harmless for any other run.
func (h *Handovers) GoOnIfDue(ctx context.Context, r run.Run, now time.Time) error {
	if !r.WaitsForQuota() || r.ResumeAt().After(now) {
		return nil
	}
	var err error
	if to := r.Quota.HandTo; to != nil {
		_, err = h.ContinueWith(ctx, r, engine.Handover{Assignee: *to}, engine.Cause{AutoHandover: true})
	} else {
		cause := engine.Cause{QuotaWaits: r.QuotaWaits + 1}
		_, err = h.engine.Resume(ctx, r, "the wait for a usage limit ended", engine.Overrides{}, cause)
	}
	if err == nil || ctx.Err() != nil || fault.Is(err, fault.Storage) {
		return err
	}
	return h.giveUp(ctx, r, fault.Of(err))
}

// giveUp tells the user why the work cannot go on unasked, unless the reason is that they have gone on themselves.
func (h *Handovers) giveUp(ctx context.Context, r run.Run, problem *fault.Error) error {
	waiting, err := h.store.QuotaWaits(ctx)
	if err != nil || !slices.ContainsFunc(waiting, func(w run.Run) bool { return w.ID == r.ID }) {
		return err
	}
	return h.engine.EndQuotaWait(r.ID, "Hecate could not go on unasked. "+problem.Message+" "+problem.Remedy)
}

// maxSleep bounds how late a wait ends after the machine has slept, since timers pause during sleep.
const maxSleep = 15 * time.Second

// Start ends each wait when it is over, until stop is called.
func (h *Handovers) Start() (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	done, watcher := make(chan struct{}), h.store.Watch()
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			wake, err := h.tick(ctx)
			if err != nil && ctx.Err() == nil {
				slog.Error("work that waited for a usage limit could not go on, and will be tried again", "error", err)
				wake = time.After(maxSleep)
			}
			awaitNews(ctx, watcher, wake)
		}
	}()
	return func() error {
		cancel()
		<-done
		return nil
	}
}

// tick goes on with all that is due. It says when to look again, which is never if nothing waits.
func (h *Handovers) tick(ctx context.Context) (<-chan time.Time, error) {
	waiting, err := h.store.QuotaWaits(ctx)
	if err != nil || len(waiting) == 0 {
		return nil, err
	}
	now, sleep := time.Now(), maxSleep
	for _, r := range waiting {
		if left := r.ResumeAt().Sub(now); left > 0 {
			sleep = min(sleep, left)
		}
		err = errors.Join(err, h.GoOnIfDue(ctx, r, now))
	}
	return time.After(sleep), err
}

func awaitNews(ctx context.Context, watcher *store.Watcher, wake <-chan time.Time) {
	for {
		changed, commit := watcher.Next()
		if slices.Contains(changed, store.TopicQuotaWaits) {
			return
		}
		select {
		case <-commit:
		case <-wake:
			return
		case <-ctx.Done():
			return
		}
	}
}

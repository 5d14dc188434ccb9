package core_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"hecate/backend/core/changes"
	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/feature/chat"
	"hecate/backend/platform/config"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/test"
	"hecate/backend/testkit/testbed"
)

const rateLimited = `{"errors": {"session/prompt": {"code": 429, "message": "Rate limit exceeded. Try again later."}}}`

func outOfQuotaUntil(reset time.Time) string {
	return fmt.Sprintf(
		`{"errors": {"session/prompt": {"code": -32003, "message": "Quota exceeded", "data": {"resetsAt": %q}}}}`,
		reset.Format(time.RFC3339),
	)
}

func (p *peerRig) onQuota(choice, agentID string) {
	test.OK(p.T, p.Config.Update(func(s *config.Settings) error {
		s.OnQuota, s.QuotaAgent = choice, agentID
		return nil
	}))
}

func (p *peerRig) reread(r run.Run) run.Run { return test.Must(p.Store.Run(p.T.Context(), r.ID)) }

func (p *peerRig) latestOf(r run.Run) run.Run {
	return test.Must(p.Store.Runs(p.T.Context(), r.TaskID))[0]
}

// successorOf waits for the run that follows, and for its end.
func (p *peerRig) successorOf(r run.Run) run.Run {
	latest := func() run.Run { return p.latestOf(r) }
	return testbed.Until(p.T, p.Store, latest, func(now run.Run) bool { return now.ID != r.ID && now.Status.Ended() })
}

// endWait acts as at the moment when the run's wait is over, and gives the latest run.
func (p *peerRig) endWait(r run.Run) run.Run {
	p.T.Helper()
	p.same(r.WaitsForQuota(), true)
	test.OK(p.T, p.handovers().GoOnIfDue(p.T.Context(), r, r.ResumeAt()))
	return p.ended(p.latestOf(r))
}

func TestAUsageLimitFailsTheTurnWithItsCodeHoweverTheAgentTellsOfIt(t *testing.T) {
	reset := time.Now().Add(3 * time.Hour).Truncate(time.Second)
	says := func(text string) string { return fmt.Sprintf(`{"turns": {"Go.": [{"say": %q}]}}`, text) }
	p := newPeerRig(t, `{}`)
	for script, want := range map[string]time.Time{
		outOfQuotaUntil(reset): reset,
		rateLimited:            {},
		says(fmt.Sprint("Claude AI usage limit reached|", reset.Unix())):                                                     reset,
		says("Half done.\n\nexceeded retry limit, last status: 429 Too Many Requests"):                                       {},
		`{"errors": {"session/prompt": {"code": -32603, "message": "Internal error", "data": {"errorKind": "rate_limit"}}}}`: {},
	} {
		p.script(script)
		r := p.turn("Go.")
		p.same(r.ErrorCode, fault.AgentQuota)
		p.same(r.Quota.ResetsAt.Equal(want), true)
		p.same(r.WaitsForQuota(), false)
	}
	p.script(says("You've hit your usage limit is now shown on a 429.\nThe rate limit has a test too."))
	p.WantStatus(p.turn("Go."), run.Completed, "")
}

func TestAWaitSurvivesARestartAndThenSendsTheRefusedMessage(t *testing.T) {
	reset := time.Now().Add(time.Hour).Truncate(time.Second)
	p := newPeerRig(t, outOfQuotaUntil(reset))
	p.onQuota(config.QuotaWait, "")
	failed := p.turn("Fix it.")
	p.same(failed.ResumeAt().Sub(reset), 30*time.Second)
	p.Engine.Drain(t.Context()) // returns only if the wait holds no worker
	p.Restart(p.Quit)
	p.script(`{}`)
	waiting := test.Must(p.Store.QuotaWaits(t.Context()))
	test.OK(t, p.handovers().GoOnIfDue(t.Context(), waiting[0], reset))
	p.same(p.latestOf(failed).ID, failed.ID)

	test.Must(p.Store.Append(failed.ID, store.Flushed, &run.QuotaWaitStarted{Until: time.Now()}))
	stop := p.handovers().Start()
	p.WantStatus(p.successorOf(failed), run.Completed, "")
	test.OK(t, stop())
	p.has(p.lastPrompt(), "Fix it.")
}

func TestWaitsWithNoKnownEndGrowLongerAndThenStop(t *testing.T) {
	p := newPeerRig(t, rateLimited)
	r := test.Must(p.Engine.WaitForQuota(t.Context(), p.turn("Go.")))
	var minutes []float64
	for r.WaitsForQuota() {
		minutes = append(minutes, r.ResumeAt().Sub(r.UpdatedAt).Round(time.Minute).Minutes())
		r = p.endWait(r)
	}
	p.same(fmt.Sprint(minutes), "[5 10 20 40 80 160 240 240 240 240]")
	p.has(r.Quota.Note, "10 times in a row")
}

func TestAWaitNeverFiresAfterTheUserHasActed(t *testing.T) {
	p := newPeerRig(t, `{}`)
	p.onQuota(config.QuotaWait, "")
	const script = `{"turns": {"Go.": [{"write": [%q, "new"]}, {"say": "You've hit your usage limit."}]}}`
	for name, act := range map[string]func(run.Run){
		"cancel":  func(r run.Run) { test.Must(p.Engine.Cancel(r.ID, "")) },
		"message": func(run.Run) { p.turn("Never mind.") },
		"other":   func(r run.Run) { p.handTo(r, toOwnAgent) },
		"close":   func(run.Run) { test.OK(t, chat.New(p.Core).CloseSession(t.Context(), p.chat.ID)) },
		"archive": func(run.Run) {
			test.OK(t, chat.New(p.Core).SetLabels(t.Context(), p.chat.ID, chat.SessionLabels{Archived: new(true)}))
		},
		"rewind": func(r run.Run) {
			test.Must(p.Changes.Rewind(t.Context(), r, changes.Rewinding{Index: 1}, engine.Cause{}))
		},
	} {
		p.newChat()
		p.script(fmt.Sprintf(script, name))
		readEarlier := p.turn("Go.")
		act(readEarlier)
		latest := p.latestOf(readEarlier)
		if p.endWait(readEarlier).ID != latest.ID || len(test.Must(p.Store.QuotaWaits(t.Context()))) > 0 {
			t.Errorf("the wait outlived: %s", name)
		}
	}
}

func TestHandoversAtAUsageLimitDoNotLoop(t *testing.T) {
	p := newPeerRig(t, rateLimited)
	other := p.secondPeer()
	p.onQuota(config.QuotaHandOver, other)
	first := p.peerTask(run.Spec{})
	p.onQuota(config.QuotaHandOver, p.agent.ID) // which would send it back
	stop := p.handovers().Start()
	second := p.successorOf(first)
	test.OK(t, stop())
	handed := p.handoverOf(second)
	p.same(handed.Automatic && handed.To.AgentID == other, true)
	p.has(handed.Brief, "Peer has reached its usage limit")
	p.same(second.WaitsForQuota(), false)
	p.has(second.Quota.Note, "no other agent")
	p.same(p.peerTask(run.Spec{}).WaitsForQuota(), false) // nor is it handed to itself
}

func TestAHandoverThatCannotBeMadeUnaskedSaysWhy(t *testing.T) {
	p := newPeerRig(t, rateLimited)
	p.onQuota(config.QuotaHandOver, "removed")
	failed := p.turn("Go.")
	p.same(p.endWait(failed).ID, failed.ID)
	p.has(p.reread(failed).Quota.Note, "could not go on", "no external agent")
	p.same(p.reread(failed).WaitsForQuota(), false)

	_, err := p.Engine.WaitForQuota(t.Context(), p.Do(run.Spec{}))
	p.same(errors.Is(err, run.ErrNoQuotaFailure), true)
}

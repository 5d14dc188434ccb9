package gateway

import (
	"context"
	"fmt"
	"log/slog"

	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
)

// A ceiling can count a model that has no price only if its provider reports what each call cost. One call, the
// trial, finds that out. The finding is stored for the provider and not for the run, so no retry, subagent,
// contestant, resume or restart gets a trial of its own.

// costReport says whether the last call to a model with no price came with its cost.
type costReport struct {
	Generation string `json:"generation"`
	Model      string `json:"model"`
	Reported   bool   `json:"reported"`
}

// Unpriced is the cause of a fault of the kind PriceNeeded.
type Unpriced struct{ Provider, Model, providerName string }

func (u *Unpriced) Error() string {
	return fmt.Sprintf("The cost ceiling cannot count calls to %.80q: it has no price, "+
		"and %s did not report what an earlier call cost.", u.Model, u.providerName)
}

func (g *Gateway) reportsCosts(p providerRecord, model string) bool {
	report, _ := g.costReports.Get(modelKey(p.Generation, model))
	return report.Reported
}

// admitPlan returns a plan that may go ahead. If it has to wait for another call's trial, it plans again.
func (g *Gateway) admitPlan(ctx context.Context, hasCeiling bool, makePlan func() (plan, error)) (plan, error) {
	for {
		next, err := makePlan()
		if err != nil || !hasCeiling || next.price != nil {
			return next, err
		}
		var wait <-chan struct{}
		next.trial, wait, err = g.admitUnpriced(next.provider, next.route.Model)
		if wait == nil {
			return next, err
		}
		select {
		case <-wait:
		case <-ctx.Done():
			return plan{}, ctx.Err()
		}
	}
}

func priceNeeded(p providerRecord, model string) error {
	return fault.New(fault.PriceNeeded, "%w", &Unpriced{p.ID, model, p.Name}).
		Try("Set its price in Settings or with `hecate prices set`, then resume.")
}

// admitUnpriced lets a call with no price go ahead under a ceiling, perhaps as the trial, which endTrial must
// end. While another call is the trial it returns a channel instead, after which the caller is to ask again.
func (g *Gateway) admitUnpriced(p providerRecord, model string) (trial bool, wait <-chan struct{}, err error) {
	s := g.server(p)
	s.trialMu.Lock()
	defer s.trialMu.Unlock()
	if g.reportsCosts(p, model) {
		return false, nil, nil
	}
	if s.trialDone != nil {
		return false, s.trialDone, nil
	}
	// A failed trial counts for all of the provider's models, or each new name would get a call.
	unreported := func(r costReport) bool { return r.Generation == p.Generation && !r.Reported }
	if len(g.costReports.IDs(unreported)) > 0 {
		return false, nil, priceNeeded(p, model)
	}
	// The trial is stored as failed before it is sent, in case Hecate dies during it.
	if err := g.costReports.Put(modelKey(p.Generation, model), costReport{p.Generation, model, false}); err != nil {
		return false, nil, err
	}
	s.trialDone = make(chan struct{})
	return true, nil, nil
}

// endTrial lets the waiting calls go on. A trial that used nothing, as when it was refused, does not count.
func (g *Gateway) endTrial(p providerRecord, model string, spent bool) {
	s := g.server(p)
	s.trialMu.Lock()
	defer s.trialMu.Unlock()
	if !spent {
		g.forgetCostReport(p, model)
	}
	if s.trialDone != nil { // an edit of the provider may have replaced the state
		close(s.trialDone)
		s.trialDone = nil
	}
}

// recordCostReport notes whether an answer of a model with no price came with its cost.
func (g *Gateway) recordCostReport(p providerRecord, model string, response llm.Response) {
	key, report := modelKey(p.Generation, model), costReport{p.Generation, model, response.Cost != nil}
	if known, found := g.costReports.Get(key); found && known.Reported == report.Reported {
		return
	}
	if err := g.costReports.Put(key, report); err != nil {
		slog.Warn("whether a provider reports costs could not be recorded", "provider", p.ID, "error", err)
	}
}

// recordBreakOff is for a call under a ceiling that used tokens and broke off, and so reported no cost.
func (g *Gateway) recordBreakOff(broken plan) {
	if broken.price == nil && g.reportsCosts(broken.provider, broken.route.Model) {
		g.forgetCostReport(broken.provider, broken.route.Model)
	}
}

// forgetCostReport makes the next call to the model under a ceiling a trial.
func (g *Gateway) forgetCostReport(p providerRecord, model string) {
	err := g.costReports.Delete("cost report", modelKey(p.Generation, model))
	if err != nil && !fault.Is(err, fault.NotFound) {
		slog.Warn("whether a provider reports costs could not be recorded", "provider", p.ID, "error", err)
	}
}

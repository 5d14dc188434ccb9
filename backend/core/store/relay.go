package store

import (
	"context"
	"maps"
	"slices"

	"hecate/backend/core/run"
)

// SettleLostRelays charges for the relayed calls that a dead owner left open. The run must have no meter.
func (s *Store) SettleLostRelays(ctx context.Context, r run.Run) error {
	if r.RelayCount == 0 {
		return nil
	}
	open := map[int]*run.RelayStarted{}
	r.ParentID = "" // only its own entries are read
	err := s.Replay(ctx, r, 0, func(entry run.Entry) {
		switch f := entry.Fact.(type) {
		case *run.RelayStarted:
			open[f.Index] = f
		case *run.RelayEnded:
			delete(open, f.Index)
		}
	})
	if err != nil {
		return err
	}
	var facts []run.Fact
	for _, index := range slices.Sorted(maps.Keys(open)) {
		facts = append(facts, open[index].Lost())
		if reserved := open[index].Reserved; reserved > 0 {
			facts = append(facts, run.LostRequestNotice(reserved))
		}
	}
	_, err = s.Append(r.ID, Buffered, facts...) // if they are lost, the next recovery writes them again
	return err
}

// checkRelay is checkPool for a relayed call, which also has to fit beside its own run's open calls.
func (t *tx) checkRelay(row *runRow, asked *run.RelayStarted) error {
	if asked.Ceiling == 0 || asked.Reserved == 0 {
		return nil
	}
	others := Pool{Spent: row.PriorCost}
	if row.Pool != "" { // the earlier runs are in the pool too
		if err := t.lookup("run", selectPool, row.ID, doc{&others}); err != nil {
			return err
		}
	}
	if others.Spent+others.Reserved+row.Cost+row.Reserved+asked.Reserved > asked.Ceiling {
		return ErrReserved
	}
	return nil
}

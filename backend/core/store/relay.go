package store

import "hecate/backend/core/run"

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

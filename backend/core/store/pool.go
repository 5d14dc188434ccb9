package store

import (
	"context"

	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
)

// ErrReserved refuses a request whose worst case does not fit in what other runs have left of a shared ceiling.
var ErrReserved = fault.New(fault.Conflict, "Other runs have spent or reserved that part of the cost ceiling.").
	Try("Wait for their requests to end.")

// Pool is what the other runs under a shared ceiling have taken of it.
type Pool struct {
	Spent    int64 `json:"spent"`
	Reserved int64 `json:"reserved"` // for requests that are under way
}

// selectPool sums run.Run.Drawn. It takes the id of the run that is to be left out.
const selectPool = `SELECT json_object('spent', coalesce(sum(cost + ended * reserved), 0),
	'reserved', coalesce(sum((NOT ended) * reserved), 0))
	FROM (SELECT (doc ->> 'total_cost_micros_usd') - coalesce(doc ->> 'subagent_cost_micros_usd', 0) AS cost,
			coalesce(doc ->> 'reserved_micros_usd', 0) AS reserved,
				doc ->> 'status' IN ('completed', 'failed', 'cancelled') AS ended
		FROM runs WHERE pool = (SELECT pool FROM runs WHERE id = ?1) AND id <> ?1)`

// Pool reads what all the runs that share this one's ceiling have taken, apart from itself.
func (s *Store) Pool(ctx context.Context, runID string) (Pool, error) {
	list, err := docs[Pool](ctx, s, selectPool, runID)
	return one(list, err, "run", runID)
}

// checkPool is why parallel runs cannot pass their ceiling: it is in the transaction that stores the reservation.
func (t *tx) checkPool(row *runRow, fact run.Fact) error {
	if f, ok := fact.(*run.RelayStarted); ok {
		return t.checkRelay(row, f)
	}
	asked, _ := fact.(*run.ModelStarted)
	if f, ok := fact.(*run.Compacting); ok {
		asked = (*run.ModelStarted)(f)
	}
	if asked == nil || asked.Ceiling == 0 || asked.Reserved == 0 {
		return nil
	}
	var others Pool
	if err := t.lookup("run", selectPool, row.ID, doc{&others}); err != nil {
		return err
	}
	if others.Spent+others.Reserved+row.PoolCost()+asked.Reserved > asked.Ceiling {
		return ErrReserved
	}
	return nil
}

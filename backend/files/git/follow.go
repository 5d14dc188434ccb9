package git

import (
	"context"
	"maps"
	"path/filepath"
	"strings"

	"hecate/backend/platform/fspath"
)

// PlanFollow gives a copy the objects of the folder's commit to, and plans to move its checkout there. from is the
// folder's commit that it stood on. Both states are nil if the copy has commits of its own, is in the middle of an
// operation, is sparse, or does not share the folder's history.
func PlanFollow(ctx context.Context, folder, workspace, from, to string) (now, next State, err error) {
	if to == "" || !exists(workspace, ".git") {
		return nil, nil, nil
	}
	user, err := FindState(ctx, folder)
	if err != nil || user.prefix != "" {
		return nil, nil, err
	}
	copied, err := FindState(ctx, workspace)
	if err != nil || copied.Reftable() || copied.commonDir != filepath.Join(fspath.Real(workspace), ".git") {
		return nil, nil, err
	}
	if now, _, err = copied.Read(ctx); err != nil {
		return nil, nil, err
	}
	at := now.Commit()
	if !objectID.MatchString(at) || at == to || OperationIn(now[StateOperation]) != "" || now.isSparse() ||
		(at != from && !user.git().isAncestor(ctx, at, to)) {
		return nil, nil, nil
	}
	if err := transfer(ctx, user.git(), copied.git(), revisionRange(to, at)); err != nil {
		return nil, nil, err
	}
	_, changed, err := user.git().diffTrees(ctx, "", at, to)
	if err != nil {
		return nil, nil, err
	}
	next = maps.Clone(now)
	if branch, attached := strings.CutPrefix(now[StateHead], SymbolicPrefix); attached {
		next[branch] = to
	} else {
		next[StateHead] = to
	}
	for name, entry := range changed {
		delete(next, StateIndex+name)
		if entry.mode != "" {
			next[StateIndex+name] = entry.mode + " " + entry.id + " 0 -\n"
		}
	}
	return now, next, nil
}

func (s State) isSparse() bool {
	for name, value := range s {
		if !strings.HasPrefix(name, StateIndex) {
			continue
		}
		for _, entry := range entriesOf(value) {
			if strings.Contains(entry.flags, flagSkipWorktree) {
				return true
			}
		}
	}
	return false
}

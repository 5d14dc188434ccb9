package checkpoint

import (
	"errors"
	"path/filepath"
	"slices"

	"hecate/backend/platform/fspath"
)

// writeGuard blocks the writes that could not be undone, while a command runs without the user's approval.
type writeGuard struct {
	autoApproved    bool // a command without approval, or a process that it left, may be running
	calls, approved int  // running commands: all of them, and those with approval
	refusals        []Conflict
	reported        int // how many refusals have been returned to a caller
	mustAsk         map[string]bool
}

const maxRefusals = 1000

var errRefused = errors.New("the write could not be undone")

// refuse is called for a write that could not be undone. It gives an error if that write must be blocked.
func (r *Recorder) refuse(at, reason string) error {
	if !r.autoApproved || r.approved > 0 {
		return nil
	}
	if name, inside := fspath.Below(r.root, at); inside && filepath.IsAbs(at) {
		at = name
	}
	refusal := Conflict{at, reason}
	if len(r.refusals) < maxRefusals && !slices.Contains(r.refusals[r.reported:], refusal) {
		r.refusals = append(r.refusals, refusal)
	}
	return errRefused
}

// Guard is called around a command. autoApproved says that it runs only because it can be undone. end gives the
// writes that were blocked; MustAsk is then true for the command until it has run with approval.
func (r *Recorder) Guard(command string, autoApproved bool) (end func() []Conflict) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls++
	if autoApproved {
		r.autoApproved = true
	} else {
		r.approved++
		delete(r.mustAsk, command)
	}
	first := r.reported
	return func() []Conflict {
		r.mu.Lock()
		defer r.mu.Unlock()
		refusals := slices.Clone(r.refusals[first:])
		if !autoApproved {
			r.approved--
		} else if len(refusals) > 0 {
			if r.mustAsk == nil {
				r.mustAsk = map[string]bool{}
			}
			r.mustAsk[command] = true
		}
		r.reported = len(r.refusals)
		r.calls--
		if r.calls == 0 {
			r.refusals, r.reported = nil, 0
		}
		return refusals
	}
}

// Unguard lets a process that is still running write as if it had been approved, until the next Guard.
func (r *Recorder) Unguard() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.autoApproved = false
}

// MustAsk reports whether a write was refused when a command last ran.
func (r *Recorder) MustAsk(command string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.mustAsk[command]
}

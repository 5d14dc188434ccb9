package process

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"
)

// treePollInterval is how often a terminal's tree is checked once its leader has exited.
const treePollInterval = 75 * time.Millisecond

// A Runner runs programs as children of this process. The zero value is ready for use.
type Runner struct {
	mu        sync.Mutex
	running   []Tree
	survivors []Tree
}

// Run returns when the program has exited. If ctx ends first, it ends the program's whole tree.
func (r *Runner) Run(ctx context.Context, p Program, env []string, stdout, stderr *os.File) (Outcome, error) {
	leader, done, err := p.launch(p.Command(env, stdout, stderr), stdout)
	if err != nil {
		return p.ReportStartFailure(err, stderr), nil
	}
	defer done()
	processes, err := Adopt(leader)
	if err != nil {
		_ = leader.Kill()
		_, _ = leader.Wait()
		return Outcome{}, err
	}
	r.mu.Lock()
	r.running = append(r.running, processes)
	r.mu.Unlock()
	ended := make(chan struct{})
	stopWatching := context.AfterFunc(ctx, func() {
		defer close(ended)
		if p.Terminal {
			processes.hangUp()
		}
		processes.End()
	})
	state, err := leader.Wait()
	if err != nil {
		stopWatching()
		processes.End()
		r.track(processes)
		return Outcome{}, err
	}
	for p.Terminal && ctx.Err() == nil && !processes.gone() {
		time.Sleep(treePollInterval)
	}
	result := Outcome{Code: ExitCode(state), Stopped: !stopWatching()}
	if result.Stopped {
		<-ended
	} else if p.EndsTree {
		processes.End()
	}
	result.Survivors = r.track(processes)
	return result, nil
}

// track remembers t if it has survivors.
func (r *Runner) track(t Tree) (survives bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running = slices.DeleteFunc(r.running, func(other Tree) bool { return other == t })
	r.survivors = append(r.survivors, t)
	r.dropEmpty()
	return slices.Contains(r.survivors, t)
}

// dropEmpty forgets the trees that have emptied, because the system may give their ids to other processes.
func (r *Runner) dropEmpty() {
	r.survivors = slices.DeleteFunc(r.survivors, func(t Tree) bool {
		gone := t.gone()
		if gone {
			t.Release()
		}
		return gone
	})
}

// WithTrees calls use with the trees that have processes. None is released meanwhile.
func (r *Runner) WithTrees(use func([]Tree)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dropEmpty()
	use(slices.Concat(r.running, r.survivors))
}

// EndAll ends every process, and leaves the Runner fit for use.
func (r *Runner) EndAll() {
	r.WithTrees(func(trees []Tree) {
		var ending sync.WaitGroup
		for _, t := range trees {
			ending.Go(t.End)
		}
		ending.Wait()
	})
}

// Close ends every process that is left. No Run may be in progress.
func (r *Runner) Close() {
	r.EndAll()
	for _, t := range r.survivors {
		t.Release()
	}
}

package checkpoint

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/files/git"
	"hecate/backend/files/workspace"
)

// Changes is how a workspace differs from its first checkpoint.
type Changes struct {
	Revision        string            `json:"revision" doc:"Names what would be landed, and the user's own edits."`
	Fingerprint     string            `json:"fingerprint" doc:"Names the content of the files. A check holds while it has the same."`
	Check           *run.Check        `json:"check,omitempty" doc:"The latest verdict, as it stands for these files."`
	Unchecked       bool              `json:"unchecked,omitempty" doc:"The task has a check command, which has not judged these files."`
	InPlace         bool              `json:"in_place" doc:"The changes are in the user's folder already, so there is nothing to apply."`
	Folder          string            `json:"folder,omitempty" doc:"The user's."`
	Head            string            `json:"base_commit,omitempty" doc:"What a commit would stand on. Absent outside a repository."`
	Files           []run.ChangedFile `json:"files" doc:"The agent's."`
	Own             []run.ChangedFile `json:"own_files" doc:"Edits made between steps. In an isolated workspace they are landed with the agent's."`
	NotCovered      []run.Uncovered   `json:"not_covered" doc:"What is neither shown nor landed: the first 200, with what has changed first. A rewind covers more."`
	NewRepositories []string          `json:"new_repositories" doc:"Folders that have gained a .git, whose settings the user's own Git may act on."`
	Landings        []Landing         `json:"landings"`
	Unlanded        int               `json:"unlanded_count" doc:"Files whose changes exist only in the isolated workspace."`
	Conflicts       []Unresolved      `json:"conflicts" doc:"What an update from the user's folder has left unresolved. These files cannot be landed."`
	Problems        []string          `json:"problems" doc:"Why the lists may be incomplete."`
}

// Landing is one apply or commit.
type Landing struct {
	Branch string `json:"branch,omitempty" doc:"Absent for an apply."`
	Commit string `json:"commit,omitempty"`
	Count  int    `json:"file_count"`
}

// Review is Changes with what it takes to show and land them.
type Review struct {
	Changes
	// Unlandable lists work that is not covered, and so cannot be landed.
	Unlandable []string

	files               *Files
	tree                string // empty if the workspace could not be scanned
	startTree, baseTree string // they differ after an update
	agent, own          []fileChange
	work                []run.Delta // what landing takes, by path
	agentDeltas         []run.Delta
	mixed               map[string]bool
	applies             int
	// incomplete says why work lacks some of what commands did in an isolated workspace.
	incomplete string
	landedWork
}

// NoChanges is the review of a workspace that no step has written to.
func NoChanges(loc Location) *Review {
	return &Review{
		mixed: map[string]bool{},
		Changes: Changes{
			Revision:        revision(nil, nil, nil),
			Fingerprint:     fingerprint(nil),
			InPlace:         loc.InPlace(),
			Folder:          loc.Folder,
			Files:           []run.ChangedFile{},
			Own:             []run.ChangedFile{},
			NotCovered:      []run.Uncovered{},
			NewRepositories: []string{},
			Landings:        []Landing{},
			Conflicts:       []Unresolved{},
			Problems:        []string{},
		},
	}
}

// Review compares the workspace with its start. The agent's part of a file's
// change is what rewinding every step would take back; the rest is the user's.
func (f *Files) Review(ctx context.Context, ledger *run.Ledger) (*Review, error) {
	r := NoChanges(f.Location)
	r.files, r.Head = f, ledger.Head
	r.readLedger(ledger)
	whole := ledger
	ledger = ledger.OnBase()
	scanning := ctx
	if f.cache.top != nil {
		// A scan that is cut off is forgotten, and the next step would read every file again.
		scanning = context.WithoutCancel(ctx)
	}
	now, err := f.snapshot(scanning)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		r.incomplete = describeError(err)
		r.addProblem(r.incomplete)
	}
	if r.landedWork, err = f.observeLandings(ctx, ledger); err != nil {
		return nil, err
	}
	steps, err := f.stepsSoFar(ledger, now)
	if err != nil {
		return nil, err
	}
	deltas, err := r.netDeltas(ledger, now, steps)
	if err != nil {
		return nil, err
	}
	agent, own, err := r.splitByAuthor(ledger, steps, deltas)
	if err != nil {
		return nil, err
	}
	if r.agent, err = f.fileChanges(agent, maxCounted); err != nil {
		return nil, err
	}
	if r.own, err = f.fileChanges(own, maxCounted); err != nil {
		return nil, err
	}
	r.tree, r.Fingerprint = now, fingerprint(deltas)
	r.agentDeltas = agent
	r.finish(now != "", deltas)
	r.nameBase(whole)
	if err := r.findUnresolved(whole); err != nil {
		return nil, err
	}
	return r, nil
}

// splitByAuthor divides each delta into the agent's part and the user's, and fills in r.work.
// It resolves the large files among the deltas in place.
func (r *Review) splitByAuthor(
	ledger *run.Ledger, steps []run.LedgerStep, deltas []run.Delta,
) (agent, own []run.Delta, err error) {
	f := r.files
	histories := historiesOf(steps)
	for i, d := range deltas {
		h := histories[d.Path]
		if !f.InPlace() && (d.Before.Kind == run.Oversized || d.After.Kind == run.Oversized) {
			if d, err = f.resolveLarge(d, ledger); err != nil {
				return nil, nil, err
			}
			deltas[i] = d
			h = nil
			if d.Covered() && touched(steps, d.Path) {
				h = pathHistory{d}
			}
		}
		if !d.Covered() {
			r.addUncovered(d, h)
			continue
		}
		reverted, clean, err := f.revert(h, d.After)
		if err != nil {
			return nil, nil, err
		}
		if !clean {
			reverted = d.Before
			r.mixed[d.Path] = true
		}
		part := run.Delta{Path: d.Path, Before: reverted, After: d.After, Uncertain: h.uncertain()}
		// What was applied and has since been undone is a change still to be landed.
		applied, wasApplied := r.applied[d.Path]
		if wasApplied && d.Before == d.After && reverted == d.After {
			part.Before = applied
		}
		agent = append(agent, part)
		own = append(own, run.Delta{Path: d.Path, Before: d.Before, After: reverted})
		if f.InPlace() {
			d = part
		}
		if wasApplied || d.Before != d.After {
			r.work = append(r.work, d)
		}
	}
	return agent, own, nil
}

func touched(steps []run.LedgerStep, at string) bool {
	isAt := func(d run.Delta) bool { return d.Path == at }
	return slices.ContainsFunc(steps, func(step run.LedgerStep) bool {
		return slices.ContainsFunc(step.Detail.Deltas, isAt) || slices.ContainsFunc(step.Detail.Saved, isAt)
	})
}

func (r *Review) addProblem(text string) {
	if text != "" && !slices.Contains(r.Problems, text) {
		r.Problems = append(r.Problems, text)
	}
}

// Applies counts the times that a conversation's work was applied.
func Applies(ledger *run.Ledger) (count int) {
	for _, landed := range ledger.Landings {
		if landed.Branch == "" {
			count++
		}
	}
	return count
}

func (r *Review) readLedger(ledger *run.Ledger) {
	r.applies = Applies(ledger)
	for _, step := range ledger.Steps {
		r.addProblem(step.Problem)
		if step.Problem != "" && (ledger.Base == "" || step.Sequence < ledger.BaseAt) {
			r.incomplete = step.Problem
		}
	}
	for _, landed := range ledger.Landings {
		r.Landings = append(r.Landings, Landing{landed.Branch, landed.Commit, landed.Count})
	}
}

// stepsSoFar counts what a running call, or a background process, has done up to now as a step.
func (f *Files) stepsSoFar(ledger *run.Ledger, now string) ([]run.LedgerStep, error) {
	from, baseline := ledger.BackgroundTree, ledger.Baseline
	open := &run.FilesChanged{}
	var err error
	switch before := ledger.Open; {
	case before != nil && len(before.Named) > 0:
		open.Detail.Deltas, _, err = f.changesSince(context.Background(), before, false)
		from = ""
	case before != nil:
		from, baseline = before.Tree, before.Baseline
	}
	if from != "" && now != "" {
		open.Detail.Deltas, err = f.diffOwnWrites(baseline, from, now)
	}
	return append(slices.Clip(ledger.Steps), run.LedgerStep{FilesChanged: open, Sequence: ledger.Sequence}), err
}

// netDeltas gives one delta, from the start to the present, for each path that anyone has changed.
func (r *Review) netDeltas(ledger *run.Ledger, now string, steps []run.LedgerStep) ([]run.Delta, error) {
	f := r.files
	whole := map[string]run.Delta{}
	hasTrees := ledger.Base != "" && now != ""
	if hasTrees {
		deltas, err := f.diffTrees(ledger.Base, now)
		if err != nil {
			return nil, err
		}
		for _, d := range deltas {
			whole[d.Path] = d
		}
	}
	seen := map[string]bool{}
	add := func(first run.Delta, early bool) (err error) {
		d, differs := whole[first.Path]
		switch {
		case seen[first.Path] || !first.Covered():
			return nil
		case !hasTrees:
			d.After, err = f.storePath(f.root, first.Path, 0)
		case !differs:
			d.After, err = f.lookup(now, first.Path)
			d.Before = d.After
			if start, _ := f.lookup(ledger.Base, first.Path); !start.Covered() {
				d.Before = start
			}
		}
		d.Path = first.Path
		if early || !hasTrees {
			d.Before = first.Before
		}
		whole[d.Path], seen[d.Path] = d, true
		return err
	}
	for _, step := range steps {
		for _, d := range step.Detail.Deltas {
			if err := add(d, step.Sequence < ledger.BaseAt); err != nil {
				return nil, err
			}
		}
	}
	for at, applied := range r.applied {
		if err := add(run.Delta{Path: at, Before: applied}, false); err != nil {
			return nil, err
		}
	}
	return slices.SortedFunc(maps.Values(whole), byPath), nil
}

// addUncovered notes a change that cannot be shown. Ignored files that commands made count as build output.
func (r *Review) addUncovered(d run.Delta, h pathHistory) {
	newRepository := d.After.Kind == run.Repository && d.Before.Kind != run.Repository
	if newRepository && git.IsDotGit(path.Base(d.Path)) {
		r.NewRepositories = append(r.NewRepositories, path.Dir(d.Path))
	} else if newRepository {
		r.NewRepositories = append(r.NewRepositories, d.Path)
	}
	if newRepository || d.After.Kind == run.Oversized || d.After.HasBytes() && d.Before.Kind != run.Ignored ||
		(len(h) > 0 && h[len(h)-1].After.HasBytes()) {
		r.Unlandable = append(r.Unlandable, d.Path)
	}
	if d.After.Kind == run.Oversized {
		r.incomplete = d.Path + " is too large to land."
	}
	n := len(r.NotCovered)
	underLast := n > 0 && strings.HasPrefix(d.Path, r.NotCovered[n-1].Path+"/")
	if n < maxUncovered && !underLast {
		r.NotCovered = append(r.NotCovered, uncoveredPaths([]run.Delta{d})...)
	}
}

func (r *Review) landed(at string, now run.Content) string {
	if applied, ok := r.applied[at]; ok && applied == now {
		return "applied"
	}
	if committed, ok := r.commits[at]; ok && committed == now {
		return "committed"
	}
	return ""
}

func (r *Review) finish(scanned bool, deltas []run.Delta) {
	state := []byte(strings.Join(r.NewRepositories, "\x00"))
	present := map[string]run.Content{}
	for _, d := range deltas {
		present[d.Path] = d.After
		if d.Covered() && d.Before != d.After {
			state = fmt.Appendf(state, "%q%v", d.Path, d.After)
		}
	}
	var unlanded []run.Delta
	for _, d := range r.work {
		if applied, ok := r.applied[d.Path]; ok {
			d.Before = applied
		}
		if !r.InPlace && r.landed(d.Path, d.After) == "" {
			unlanded = append(unlanded, d)
		}
	}
	for _, changes := range [][]fileChange{r.agent, r.own} {
		for i := range changes {
			at := changes[i].Path
			changes[i].Mixed = r.mixed[at]
			changes[i].Landed = r.landed(at, present[at])
		}
	}
	r.Unlanded = r.count(unlanded)
	r.Files, r.Own = changedFiles(r.agent), changedFiles(r.own)
	if scanned {
		r.files.cache.top.each(".", func(at string, n *node) {
			if _, changed := present[at]; !changed && !n.content.Covered() && at != ".git" &&
				len(r.NotCovered) < maxUncovered {
				r.NotCovered = append(r.NotCovered, run.Uncovered{Path: at, Reason: n.content.Kind})
			}
		})
	}
	r.Revision = revision(state, r.NotCovered, r.Problems)
}

// revision has two parts. Landing compares only the first, so that a build's output does not outdate a review.
func revision(work []byte, uncovered []run.Uncovered, problems []string) string {
	return workspace.Digest(work)[:32] + "." + workspace.Digest(fmt.Append(nil, uncovered, problems))[:8]
}

// Diff shows the agent's change to a file, or the user's own.
func (r *Review) Diff(at string, own bool) (FileDiff, error) {
	changes := r.agent
	if own {
		changes = r.own
	}
	for _, change := range changes {
		if change.Path == at && r.files.tooLarge(change.before, change.after) {
			return FileDiff{
				ChangedFile: change.ChangedFile,
				Before:      sizeOnly(change.before),
				After:       sizeOnly(change.after),
			}, nil
		}
	}
	return r.files.fileDiff(changes, at)
}

func sizeOnly(c run.Content) *FileSide {
	if !c.HasBytes() {
		return nil
	}
	return &FileSide{Size: c.Size}
}

package checkpoint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fault"
)

// Intent is the write-ahead record of an apply or a rewind. It is on disk from before the first change until the
// journal has the fact. One that a crash leaves behind is rolled back.
type Intent struct {
	Location Location `json:"place"`
	Target   string   `json:"target"` // the folder that is written to

	// Rewind is the fact of a rewind or an update, without its files. It is nil for an apply.
	Rewind *run.FilesChanged `json:"rewind,omitempty"`
	// Applies counts the applies that came before this one.
	Applies int `json:"applies,omitempty"`

	// Deltas and Effects are empty until everything is staged, since nothing is changed before that.
	Deltas  []run.Delta    `json:"deltas,omitempty"`
	Effects []storedEffect `json:"effects,omitempty"`
}

// effect is a part of an intent that changes something other than files. It is stored as JSON, and applied after
// the files are written. Contents that it needs from the pack must have been pinned.
type effect interface {
	// kind is its key in effectKinds.
	kind() string
	apply(f *Files) error
	// rollBack undoes as much of apply as happened, and can be repeated if it is interrupted.
	// It skips and lists what someone else has changed since.
	rollBack(f *Files) (skipped []string, err error)
}

// effectKinds makes an empty effect of each kind, for a stored one to be read into.
var effectKinds = map[string]func() effect{gitEffectKind: func() effect { return new(gitEffect) }}

type storedEffect struct {
	Kind string          `json:"kind"`
	Data json.RawMessage `json:"data"`
}

func (st *Store) intentsDir() string { return filepath.Join(st.Dir, "intents") }

func (st *Store) intentFile(target string) string {
	return filepath.Join(st.intentsDir(), workspace.Digest([]byte(target))[:24]+".json")
}

func (st *Store) saveIntent(intent *Intent) error {
	data, err := json.Marshal(intent)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(st.intentsDir(), 0o700); err != nil {
		return unwritable(err)
	}
	name := st.intentFile(intent.Target)
	file, err := os.OpenFile(name+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return unwritable(err)
	}
	_, err = file.Write(data)
	err = errors.Join(err, file.Sync(), file.Close())
	if err == nil {
		err = os.Rename(name+".new", name)
	}
	if err != nil {
		_ = os.Remove(name + ".new") // the next intent overwrites it
		return unwritable(err)
	}
	syncFolder(st.intentsDir())
	syncFolder(st.Dir)
	return nil
}

// endIntent clears the staging folder first, since only the intent says where that is.
func (st *Store) endIntent(target *os.Root, intent *Intent) error {
	if err := target.RemoveAll(stagingName); err != nil {
		return err
	}
	if err := os.Remove(st.intentFile(intent.Target)); err != nil {
		return err
	}
	syncFolder(st.intentsDir())
	return nil
}

// writeAtomically makes the deltas, which are in order of path, then the effects, and then calls journal. It does all
// of that or none, even if it fails or Hecate is killed.
func (f *Files) writeAtomically(
	target *os.Root,
	intent Intent,
	deltas []run.Delta,
	journal func() error,
	effects ...effect,
) error {
	if len(deltas) == 0 && len(effects) == 0 {
		return journal()
	}
	intent.Location, intent.Target = f.Location, target.Name()
	if _, err := os.Lstat(f.store.intentFile(intent.Target)); err == nil {
		return fault.New(fault.Conflict,
			"An apply or a rewind in %s was interrupted, and is not taken back yet.", intent.Target).
			Try("Check that the folder can be written to, and restart Hecate.")
	}
	if err := f.pinOverwritten(target, deltas); err != nil {
		return err
	}
	if err := f.store.saveIntent(&intent); err != nil {
		return err
	}
	begun, err := f.execute(target, &intent, deltas, effects)
	if err == nil {
		err = journal()
	}
	if err != nil {
		intent.Deltas = begun
		if _, rollbackErr := f.rollBack(target, &intent); rollbackErr != nil {
			return fault.New(fault.Conflict,
				"The files could not all be written (%w), nor all put back (%w).", err, rollbackErr).
				Try("Put that right and restart Hecate, which then puts them back.")
		}
	}
	if endErr := f.store.endIntent(target, &intent); endErr != nil {
		slog.Warn("a staging folder is left for the next start", "folder", intent.Target, "error", endErr)
	}
	if _, explained := errors.AsType[*fault.Error](err); explained || err == nil {
		return err
	}
	return fault.New(fault.Conflict, "Nothing was changed: %w.", err).Try("Put that right and try again.")
}

// pinOverwritten stores and flushes what is about to be overwritten.
func (f *Files) pinOverwritten(target *os.Root, deltas []run.Delta) error {
	for _, d := range deltas {
		if !d.Before.HasBytes() {
			continue
		}
		err := f.pack.check(d.Before.Hash)
		if errors.Is(err, errLost) { // the pack's copy is damaged, and the file is still there
			_, err = f.storeAnySize(target, d.Path)
		}
		if err != nil {
			return err
		}
	}
	return f.pin("", deltas)
}

// execute stages and then makes the changes, and lists the deltas that it began. Everything slow, and everything
// that needs room on the disk, comes before the first of them.
func (f *Files) execute(target *os.Root, intent *Intent, deltas []run.Delta, effects []effect) ([]run.Delta, error) {
	if err := f.stageAll(target, stagedNew, deltas); err != nil {
		return nil, err
	}
	staged := *intent
	staged.Deltas = deltas
	for _, e := range effects {
		data, err := json.Marshal(e)
		if err != nil {
			return nil, err
		}
		staged.Effects = append(staged.Effects, storedEffect{e.kind(), data})
	}
	if err := f.store.saveIntent(&staged); err != nil {
		return nil, err
	}
	begun, err := f.install(target, stagedNew, deltas)
	for i := 0; err == nil && i < len(effects); i++ {
		intent.Effects = staged.Effects[:i+1]
		err = effects[i].apply(f)
	}
	return begun, err
}

// Rollback reports what could not be rolled back of an intent.
type Rollback struct {
	// Skipped names what someone else has changed since it was written, and so is left as it is.
	Skipped []string
	// Remaining is the step that a rewind made in those files. Undoing it brings back what was overwritten.
	Remaining *run.FilesChanged

	deltas []run.Delta
}

func (f *Files) rollBack(target *os.Root, intent *Intent) (back Rollback, err error) {
	for _, stored := range slices.Backward(intent.Effects) {
		empty := effectKinds[stored.Kind]
		if empty == nil {
			return back, fmt.Errorf("it has a part of the unknown kind %q", stored.Kind)
		}
		e := empty()
		if err := json.Unmarshal(stored.Data, e); err != nil {
			return back, err
		}
		skipped, err := e.rollBack(f)
		if err != nil {
			return back, err
		}
		back.Skipped = append(back.Skipped, skipped...)
	}
	p := f.planFor(target)
	byName := map[string]run.Delta{}
	for _, d := range intent.Deltas {
		byName[d.Path] = d
		p.allowGitDir(d)
	}
	for _, at := range slices.Sorted(maps.Keys(byName)) {
		if err := p.planRollback(byName[at]); err != nil {
			return back, err
		}
	}
	deltas, err := p.finalize()
	if err != nil {
		return back, err
	}
	for _, c := range p.conflicts {
		if d, ours := byName[c.Path]; ours {
			back.Skipped = append(back.Skipped, c.Path)
			back.deltas = append(back.deltas, d)
		}
	}
	if len(deltas) == 0 {
		return back, nil
	}
	if err := f.stageAll(target, stagedOld, deltas); err != nil {
		return back, err
	}
	_, err = f.install(target, stagedOld, deltas)
	return back, err
}

// planRollback plans to undo one delta, and keeps what others have done to its path since.
func (p *writePlan) planRollback(d run.Delta) error {
	now, err := p.storeAnySize(p.target, d.Path)
	if err != nil || now == d.Before {
		return err
	}
	if now.Kind == run.Absent && removedFirst(d) {
		p.add(d.Path, now, d.Before)
		return nil
	}
	if _, err := p.target.Lstat(stagedName(stagedNew, d.Path)); err == nil { // it was never written
		return nil
	}
	previous, clean, err := p.mergeSmall(now, run.Delta{Before: d.After, After: d.Before})
	if err == nil && clean && previous.HasBytes() {
		err = p.pack.check(previous.Hash)
	}
	switch {
	case err != nil && !errors.Is(err, errLost):
		return err
	case err != nil || !clean:
		p.refuse(d.Path, "has been changed since")
	default:
		p.add(d.Path, now, previous)
	}
	return nil
}

// Interrupted lists the intents that are on disk. One may belong to a write that is still running.
func (st *Store) Interrupted() (intents []Intent, err error) {
	names, err := fs.Glob(os.DirFS(st.intentsDir()), "*.json")
	for _, name := range names {
		intent, readErr := readIntent(filepath.Join(st.intentsDir(), name))
		if readErr == nil {
			intents = append(intents, intent)
		} else if !errors.Is(readErr, fs.ErrNotExist) {
			err = errors.Join(err, readErr)
		}
	}
	return intents, err
}

func readIntent(name string) (intent Intent, err error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return intent, err
	}
	if err := json.Unmarshal(data, &intent); err != nil {
		// Move it aside, or it would block every later write.
		return intent, errors.Join(fmt.Errorf("%s is damaged: %w", name, err), os.Rename(name, name+".damaged"))
	}
	return intent, nil
}

// Resolve ends an interrupted intent. Unless the journal has its fact, it is rolled back and report is called.
func (st *Store) Resolve(
	ctx context.Context,
	interrupted Intent,
	recorded func(Intent) (bool, error),
	report func(Rollback) error,
) error {
	loc := interrupted.Location
	loc.Workspace = interrupted.Target // an apply is rolled back even if its copy has gone
	return st.With(ctx, loc, func(f *Files) error {
		intent, err := readIntent(st.intentFile(interrupted.Target))
		if errors.Is(err, fs.ErrNotExist) ||
			(err == nil && intent.Location != interrupted.Location) { // it has finished meanwhile
			return nil
		} else if err != nil {
			return err
		}
		done, err := recorded(intent)
		if err != nil {
			return err
		}
		if done {
			return st.endIntent(f.root, &intent)
		}
		back, err := f.rollBack(f.root, &intent)
		if err != nil {
			return err
		}
		if err := f.recordRemaining(&back, intent.Rewind); err != nil {
			return err
		}
		if err := report(back); err != nil {
			return err
		}
		return st.endIntent(f.root, &intent)
	})
}

// recordRemaining makes a step of the changes of an interrupted rewind that could not be rolled back.
func (f *Files) recordRemaining(back *Rollback, rewind *run.FilesChanged) error {
	if rewind == nil || rewind.Rewind == nil || len(back.deltas) == 0 {
		return nil
	}
	step := &run.FilesChanged{Cause: run.ByRewind, Rewind: &run.Rewound{Index: rewind.Rewind.Index}}
	err := f.record(step, changeSet{deltas: back.deltas})
	if errors.Is(err, errLost) {
		return nil
	}
	if err != nil {
		return err
	}
	step.ID = rewind.ID
	back.Remaining = step
	return nil
}

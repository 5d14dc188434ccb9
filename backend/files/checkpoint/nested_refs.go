package checkpoint

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/files/git"
)

// A ref is in a file of its own or else in packed-refs, and anyone's `git gc` moves it there. So a step that writes
// a ref has packed-refs among its deltas, changed or not, and a rewind goes by the refs' values.

// countsUnchanged is true of packed-refs, and of a ref's file that was packed as soon as it was written.
func countsUnchanged(d run.Delta) bool {
	return d.Before == d.After &&
		(path.Base(d.Path) == git.PackedRefs || d.After.Kind == run.Absent && strings.Contains(d.Path, "/refs/"))
}

// gitDirChange is what happens to the files of one Git directory, by their names in it.
type gitDirChange map[string]run.Delta

// innermostGitDir gives the Git directory that holds a path now, or "".
func innermostGitDir(root, at string, known map[string]bool) string {
	for dir := path.Dir(at); dir != "."; dir = path.Dir(dir) {
		if _, asked := known[dir]; !asked {
			known[dir] = isGitDir(filepath.Join(root, dir))
		}
		if known[dir] {
			return dir
		}
	}
	return ""
}

// withPackedRefs adds that file of each Git directory in which one of the paths is a ref.
func withPackedRefs(root string, paths []string) []string {
	known, packed := map[string]bool{}, map[string]bool{}
	for _, at := range paths {
		if !strings.Contains(at, "/refs/") {
			continue
		}
		if dir := innermostGitDir(root, at, known); strings.HasPrefix(at, dir+"/refs/") {
			packed[dir+"/"+git.PackedRefs] = true
		}
	}
	for _, at := range paths {
		delete(packed, at)
	}
	return slices.AppendSeq(paths, maps.Keys(packed))
}

// byGitDir sorts deltas by the Git directories that exist now, and joins those of one path.
func (f *Files) byGitDir(deltas []run.Delta) map[string]gitDirChange {
	changes, known := map[string]gitDirChange{}, map[string]bool{}
	for _, d := range deltas {
		if d.GitDir == "" {
			continue
		}
		dir := innermostGitDir(f.Workspace, d.Path, known)
		if len(dir) < len(d.GitDir) {
			continue
		}
		if changes[dir] == nil {
			changes[dir] = gitDirChange{}
		}
		name := d.Path[len(dir)+1:]
		if earlier, seen := changes[dir][name]; seen {
			d.Before, d.Uncertain = earlier.Before, d.Uncertain || earlier.Uncertain
		}
		changes[dir][name] = d
	}
	return changes
}

func isRefFile(name string, d run.Delta) bool {
	return strings.HasPrefix(name, "refs/") && d.Before.Kind != run.Folder && d.After.Kind != run.Folder
}

func (f *Files) refValue(name string, own run.Content, packed git.State) (string, error) {
	if !own.HasBytes() {
		return packed[name], nil
	}
	text, err := f.readContent(own)
	return strings.TrimSpace(string(text)), err
}

func (f *Files) refChanges(c gitDirChange) (changes []run.GitDelta, err error) {
	one, other, err := f.readSides(c[git.PackedRefs])
	if err != nil {
		return nil, err
	}
	before, after := git.ParsePackedRefs(string(one)), git.ParsePackedRefs(string(other))
	names := map[string]bool{}
	for name := range before {
		if after[name] == "" { // any other change there only copies a ref's own file
			names[name] = true
		}
	}
	if head, written := c["HEAD"]; written && !head.Before.HasBytes() { // the whole directory is new
		for name := range after {
			names[name] = true
		}
	}
	for name, d := range c {
		if isRefFile(name, d) {
			names[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		d := run.GitDelta{StateChange: git.StateChange{Name: name}, Uncertain: c[name].Uncertain}
		if d.Before, err = f.refValue(name, c[name].Before, before); err != nil {
			return nil, err
		}
		if d.After, err = f.refValue(name, c[name].After, after); err != nil {
			return nil, err
		}
		changes = append(changes, d)
	}
	return changes, nil
}

// planRefs plans the refs of each Git directory that was there before the steps and still is, and takes their files
// out of histories.
func (n *nestedPlan) planRefs(histories map[string]pathHistory) error {
	byDir := map[string]map[string]gitHistory{}
	for _, step := range n.steps {
		for dir, c := range step {
			cameOrWent := func(d run.Delta) bool { return !d.Before.HasBytes() || !d.After.HasBytes() }
			if n.gitDirOf(dir) != n.dir || slices.ContainsFunc(histories[dir+"/HEAD"], cameOrWent) {
				continue
			}
			changes, err := n.refChanges(c)
			if err != nil {
				return err
			}
			if byDir[dir] == nil {
				byDir[dir] = map[string]gitHistory{}
			}
			delete(histories, dir+"/"+git.PackedRefs)
			for _, d := range changes {
				byDir[dir][d.Name] = byDir[dir][d.Name].extend(d)
				delete(histories, dir+"/"+d.Name)
			}
		}
	}
	for dir, refs := range byDir {
		if err := n.revertRefs(dir, refs); err != nil {
			return err
		}
	}
	return nil
}

func (n *nestedPlan) revertRefs(dir string, refs map[string]gitHistory) error {
	packedFile, err := n.storeAnySize(n.target, dir+"/"+git.PackedRefs)
	if err != nil {
		return err
	}
	data, err := n.readContent(packedFile)
	if err != nil {
		return err
	}
	text := string(data)
	packed := git.ParsePackedRefs(text)
	for name, h := range refs {
		at := dir + "/" + name
		file, err := n.storeAnySize(n.target, at)
		if err != nil {
			return err
		}
		now, err := n.refValue(name, file, packed)
		if err != nil {
			return err
		}
		if len(h) == 0 || now == h.initial() || !n.mayRevertRef(at, h, now) {
			continue
		}
		switch {
		case h.initial() != "":
			err = n.write(at, file, []byte(h.initial()+"\n"))
		case file.HasBytes():
			n.writes[at] = run.Delta{Path: at, Before: file}
		}
		if err != nil {
			return err
		}
		if h.initial() == "" && packed[name] != "" {
			text = git.WithoutPackedRef(text, name)
		}
	}
	if text == string(data) {
		return nil
	}
	return n.write(dir+"/"+git.PackedRefs, packedFile, []byte(text))
}

// mayRevertRef notes a conflict. It is false for a ref that is simply left as someone else has it.
func (n *nestedPlan) mayRevertRef(at string, h gitHistory, now string) bool {
	conflict := ""
	switch {
	case n.isLocked(at):
		conflict = reasonLocked
	case h.uncertain():
		conflict = reasonUncertain
	case len(h) > 1 || h[0].After != now:
		conflict = reasonChanged
	}
	return n.noteConflict(at, conflict)
}

func (n *nestedPlan) write(at string, now run.Content, data []byte) error {
	next, err := n.storeBytes(data)
	if now.HasBytes() {
		next.Mode = now.Mode
	}
	n.writes[at] = run.Delta{Path: at, Before: now, After: next}
	return err
}

func (f *Files) storeBytes(data []byte) (run.Content, error) {
	hash, err := f.pack.put(objectRecord, data, 0)
	return run.Content{Kind: run.RegularFile, Mode: 0o644, Size: int64(len(data)), Hash: hash}, err
}

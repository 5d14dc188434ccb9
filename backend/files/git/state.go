package git

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// State is what commands change in a repository besides its objects. The names are
// those below, and each branch's and tag's full ref. What does not exist has no value.
type State map[string]string

// The names in a State.
const (
	StateHead      = "HEAD"      // a commit, or "ref: " and a branch
	StateStash     = "stash"     // the lines of its reflog, oldest first
	StateOperation = "operation" // the files of a merge, a rebase or the like, as JSON
	StateIndex     = "index/"    // and a path: a line of "mode id stage flags" for each of its entries
)

// SymbolicPrefix is how a ref that names another begins.
const SymbolicPrefix = "ref: "

// Commit is what is checked out, or "" before the first commit.
func (s State) Commit() string {
	if branch, ok := strings.CutPrefix(s[StateHead], SymbolicPrefix); ok {
		return s[branch]
	}
	return s[StateHead]
}

// Set gives a name a value, or removes it if that is empty.
func (s State) Set(name, value string) {
	if value == "" {
		delete(s, name)
	} else {
		s[name] = value
	}
}

// Differences lists the names whose values are not the same in both, in order.
func (s State) Differences(other State) (names []string) {
	for name, value := range s {
		if other[name] != value {
			names = append(names, name)
		}
	}
	for name := range other {
		if s[name] == "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// ErrReftable means that a repository keeps its refs in a format that a State cannot hold.
var ErrReftable = errors.New("the repository keeps its refs in a reftable")

// StateFiles are the files that hold a repository's State. Reading them starts no process.
type StateFiles struct {
	layout
	idBytes int
}

var usesSHA256 = regexp.MustCompile(`(?im)^\s*objectformat\s*=\s*"?sha256`)

// FindState finds the repository around a folder.
func FindState(ctx context.Context, dir string) (*StateFiles, error) {
	l, err := locate(ctx, dir)
	if err != nil {
		return nil, err
	}
	f := &StateFiles{layout: l, idBytes: 20}
	config, err := readStateFile(filepath.Join(l.commonDir, "config"))
	if usesSHA256.MatchString(config) {
		f.idBytes = 32
	}
	return f, err
}

// Prefix leads from the top of the working tree to the folder: "" or "a/b/".
func (f *StateFiles) Prefix() string { return f.prefix }

// Reftable reports whether Read would give ErrReftable.
func (f *StateFiles) Reftable() bool { return exists(f.commonDir, "reftable") }

func (f *StateFiles) git() command { return command{dir: f.top, env: []string{"GIT_DIR=" + f.gitDir}} }

// readStateFile gives "" for what is missing, or is no ordinary file.
func readStateFile(name string) (string, error) {
	info, err := os.Lstat(name)
	if err == nil && !info.Mode().IsRegular() {
		return "", nil
	}
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return "", nil
	}
	return string(data), err
}

// walkStateFiles visits a path and what is below it, except lock files. Files may vanish meanwhile.
func walkStateFiles(dir, name string, visit func(name string, folder bool) error) error {
	return filepath.WalkDir(filepath.Join(dir, name), func(whole string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) || strings.HasSuffix(whole, ".lock") {
			return nil
		} else if err != nil {
			return err
		}
		return visit(filepath.ToSlash(whole[len(dir)+1:]), entry.IsDir())
	})
}

// Read gives the whole State, and the paths to watch: at least one of them changes whenever it does.
func (f *StateFiles) Read(ctx context.Context) (state State, sources []string, err error) {
	if f.Reftable() {
		return nil, nil, ErrReftable
	}
	if state, err = f.readIndex(ctx, f.path(StateIndex)); err != nil {
		return nil, nil, err
	}
	sources = []string{
		f.gitDir,
		f.commonDir,
		filepath.Join(f.gitDir, "refs"),
		f.path(StateIndex),
		f.path(StateHead),
		f.path(StateStash),
	}
	// Git packs a ref before it removes the loose one, so this order misses none.
	loose := State{}
	for _, kind := range []string{"refs/heads", "refs/tags"} {
		err := walkStateFiles(f.commonDir, kind, func(name string, folder bool) error {
			if folder {
				sources = append(sources, filepath.Join(f.commonDir, name))
				return nil
			}
			text, err := readStateFile(filepath.Join(f.commonDir, name))
			loose.Set(name, strings.TrimSpace(text))
			return err
		})
		if err != nil {
			return nil, nil, err
		}
	}
	packed, err := readPacked(filepath.Join(f.commonDir, PackedRefs))
	if err != nil {
		return nil, nil, err
	}
	maps.DeleteFunc(packed, func(name, _ string) bool { return !isStateRef(name) })
	maps.Copy(state, packed)
	maps.Copy(state, loose)
	for _, name := range []string{StateHead, StateStash, StateOperation} {
		value, err := f.Value(name)
		if err != nil {
			return nil, nil, err
		}
		state.Set(name, value)
	}
	for name := range operationFilesOf(state[StateOperation]) {
		sources = append(sources, filepath.Join(f.gitDir, name), filepath.Dir(filepath.Join(f.gitDir, name)))
	}
	return state, sources, nil
}

// PackedRefs is the file that holds the refs which have none of their own.
const PackedRefs = "packed-refs"

func isStateRef(name string) bool {
	return strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/")
}

func readPacked(file string) (State, error) {
	text, err := readStateFile(file)
	return ParsePackedRefs(text), err
}

func (f *StateFiles) packed(name string) (string, error) {
	text, err := readStateFile(filepath.Join(f.commonDir, PackedRefs))
	before, _, found := strings.Cut(text, " "+name+"\n")
	if !found {
		return "", err
	}
	return before[strings.LastIndexByte(before, '\n')+1:], nil
}

func (f *StateFiles) path(name string) string {
	switch name {
	case StateHead:
		return filepath.Join(f.gitDir, name)
	case StateIndex:
		return filepath.Join(f.gitDir, "index")
	case StateStash:
		return filepath.Join(f.commonDir, "logs", "refs", "stash")
	}
	return filepath.Join(f.commonDir, name)
}

// Value reads one name that is not of the index.
func (f *StateFiles) Value(name string) (string, error) {
	if name == StateOperation {
		return f.readOperation()
	}
	text, err := readStateFile(f.path(name))
	switch {
	case err != nil:
		return "", err
	case name == StateStash:
		return strings.ToValidUTF8(text, "?"), nil
	case text == "" && name != StateHead:
		return f.packed(name)
	}
	return strings.TrimSpace(text), nil
}

// Checkout gives HEAD's value, and the commit that it leads to.
func (f *StateFiles) Checkout() (head, commit string, err error) {
	if head, err = f.Value(StateHead); err != nil {
		return "", "", err
	}
	commit, err = f.Resolve(head)
	return head, commit, err
}

// Resolve gives the commit that a value of HEAD leads to.
func (f *StateFiles) Resolve(head string) (string, error) {
	branch, symbolic := strings.CutPrefix(head, SymbolicPrefix)
	if !symbolic {
		return head, nil
	}
	if !isStateRef(branch) || !filepath.IsLocal(branch) {
		return "", nil
	}
	return f.Value(branch)
}

// CheckedOutElsewhere lists the branches that the repository's other working trees are on. It leaves out one
// that goes back along with its branch, as it does if its .git file, its index or its HEAD's log is about to change.
func (f *StateFiles) CheckedOutElsewhere(changes func(path string) bool) (branches []string) {
	dirs := []string{f.commonDir}
	linked, _ := os.ReadDir(filepath.Join(f.commonDir, "worktrees")) // most have none
	for _, entry := range linked {
		dirs = append(dirs, filepath.Join(f.commonDir, "worktrees", entry.Name()))
	}
	for _, dir := range dirs {
		dotGit, _ := readStateFile(filepath.Join(dir, "gitdir"))
		own := []string{strings.TrimSpace(dotGit), filepath.Join(dir, "index"), filepath.Join(dir, "logs", "HEAD")}
		if slices.ContainsFunc(own, changes) {
			continue
		}
		head, _ := readStateFile(filepath.Join(dir, "HEAD"))
		if branch, ok := strings.CutPrefix(strings.TrimSpace(head), SymbolicPrefix); ok && dir != f.gitDir {
			branches = append(branches, branch)
		}
	}
	return branches
}

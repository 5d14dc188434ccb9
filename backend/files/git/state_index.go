package git

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The flags of an entry in a State.
const (
	flagAssumeUnchanged = "u"
	flagSkipWorktree    = "s"
	flagIntentToAdd     = "n"
)

var (
	errBadIndex     = errors.New("the index is damaged")
	errPartialIndex = errors.New("the index is split or sparse")
)

// readIndex reads an index file. Only one that is split or sparse takes a run of Git.
func (f *StateFiles) readIndex(ctx context.Context, file string) (State, error) {
	data, err := readStateFile(file)
	if err != nil {
		return nil, err
	}
	state, err := parseIndexState(data, f.idBytes)
	if !errors.Is(err, errPartialIndex) {
		return state, err
	}
	whole, err := f.editIndex(ctx, data, func(isolated command) error {
		_, err := isolated.run(ctx, "update-index", "--no-split-index", "--force-write-index")
		return err
	})
	if err != nil {
		return nil, err
	}
	return parseIndexState(whole, f.idBytes)
}

// editIndex lets edit run Git on a private index that starts with these bytes, and gives what it becomes.
func (f *StateFiles) editIndex(ctx context.Context, data string, edit func(isolated command) error) (string, error) {
	s, err := Open(ctx, f.top)
	if err != nil {
		return "", err
	}
	defer s.Close()
	file := filepath.Join(s.tempDir, "index")
	if held, _ := readStateFile(file); held != data { // an unchanged index keeps its time, which Git checks
		if err := os.WriteFile(file, []byte(data), 0o600); err != nil {
			return "", err
		}
	}
	if err := edit(s.isolated); err != nil {
		return "", err
	}
	return readStateFile(file)
}

// parseIndexState follows gitformat-index(5), versions 2 to 4. It leaves out names that are not UTF-8.
func parseIndexState(data string, idBytes int) (State, error) {
	const header, statBytes, modeAt = 12, 40, 24
	if data == "" {
		return State{}, nil
	}
	if len(data) < header+idBytes || data[:4] != "DIRC" {
		return nil, errBadIndex
	}
	word := func(text string) int { return int(binary.BigEndian.Uint32([]byte(text[:4]))) }
	half := func(text string) int { return int(binary.BigEndian.Uint16([]byte(text[:2]))) }
	version, count, rest := word(data[4:]), word(data[8:]), data[header:len(data)-idBytes]
	state, name := make(State, min(count, len(data)/statBytes)), ""
	for range count {
		fixed := statBytes + idBytes + 2
		if len(rest) < fixed+2 {
			return nil, errBadIndex
		}
		flags, extended := half(rest[fixed-2:]), 0
		if flags&0x4000 != 0 {
			extended = half(rest[fixed:])
			fixed += 2
		}
		shared := ""
		if version == 4 {
			dropped, length := indexOffset(rest[fixed:])
			if length == 0 || dropped > len(name) {
				return nil, errBadIndex
			}
			shared, fixed = name[:len(name)-dropped], fixed+length
		}
		own, _, ended := strings.Cut(rest[fixed:], "\x00")
		size := fixed + len(own) + 1
		if version < 4 {
			size = (size + 7) &^ 7
		}
		if !ended || size > len(rest) {
			return nil, errBadIndex
		}
		name = shared + own
		if utf8.ValidString(name) {
			id := hex.EncodeToString([]byte(rest[statBytes : statBytes+idBytes]))
			state[StateIndex+name] += entryLine(word(rest[modeAt:]), id, flags, extended)
		}
		rest = rest[size:]
	}
	for len(rest) >= 8 {
		if rest[:4] == "link" || rest[:4] == "sdir" {
			return nil, errPartialIndex
		}
		rest = rest[min(8+word(rest[4:]), len(rest)):]
	}
	return state, nil
}

// SameIndex reports whether two index files stage the same things. It is false if either cannot be read alone.
func SameIndex(a, b []byte) bool {
	for _, idBytes := range []int{sha1.Size, sha256.Size} {
		one, err := parseIndexState(string(a), idBytes)
		other, otherErr := parseIndexState(string(b), idBytes)
		if err == nil && otherErr == nil && maps.Equal(one, other) {
			return true
		}
	}
	return false
}

// indexOffset reads Git's own kind of variable-length number. Its length is 0 if there is none.
func indexOffset(text string) (value, length int) {
	for i := range min(len(text), 4) {
		value = value<<7 | int(text[i]&0x7f)
		if text[i]&0x80 == 0 {
			return value, i + 1
		}
		value++
	}
	return 0, 0
}

func entryLine(mode int, id string, flags, extended int) string {
	marks := "-"
	if flags&0x8000 != 0 {
		marks += flagAssumeUnchanged
	}
	if extended&0x4000 != 0 {
		marks += flagSkipWorktree
	}
	if extended&0x2000 != 0 {
		marks += flagIntentToAdd
	}
	return strconv.FormatInt(int64(mode), 8) + " " + id + " " + strconv.Itoa(flags>>12&3) + " " + marks + "\n"
}

type stateEntry struct{ mode, id, stage, flags string }

func entriesOf(value string) (entries []stateEntry) {
	for line := range strings.Lines(value) {
		if parts := strings.Fields(line); len(parts) == 4 {
			entries = append(entries, stateEntry{parts[0], parts[1], parts[2], parts[3]})
		}
	}
	return entries
}

// restoreIndex sets the entries that are as the changes expect, and leaves any that someone has staged meanwhile.
func (f *StateFiles) restoreIndex(ctx context.Context, changes []StateChange) error {
	if len(changes) == 0 {
		return nil
	}
	file := f.path(StateIndex)
	// An editor that sees files change soon runs `git status`, which rewrites the index.
	return retryLocked(ctx, func() error {
		data, err := readStateFile(file)
		if err != nil {
			return err
		}
		now, err := f.readIndex(ctx, file)
		if err != nil {
			return err
		}
		wanted := State{}
		for _, c := range changes {
			if now[c.Name] == c.Before {
				wanted[strings.TrimPrefix(c.Name, StateIndex)] = c.After
			}
		}
		if len(wanted) == 0 {
			return nil
		}
		next, err := f.editIndex(ctx, data, func(isolated command) error { return f.setEntries(ctx, isolated, wanted) })
		if err != nil {
			return err
		}
		return f.compareAndSwap(file, data, next)
	})
}

func (f *StateFiles) setEntries(ctx context.Context, isolated command, wanted State) error {
	var removals, additions []byte
	flagged := map[string][]byte{}
	for at, value := range wanted {
		removals = append(removals, "0 "+strings.Repeat("00", f.idBytes)+"\t"+at+"\x00"...)
		for _, e := range entriesOf(value) {
			if !strings.Contains(e.flags, flagIntentToAdd) {
				additions = append(additions, e.mode+" "+e.id+" "+e.stage+"\t"+at+"\x00"...)
			}
			for _, flag := range e.flags[1:] {
				flagged[string(flag)] = append(flagged[string(flag)], at+"\x00"...)
			}
		}
	}
	isolated.stdin = slices.Concat(removals, additions)
	if _, err := isolated.run(ctx, "update-index", "--no-split-index", "-z", "--index-info"); err != nil {
		return err
	}
	if err := intendToAdd(ctx, isolated, flagged[flagIntentToAdd], wanted); err != nil {
		return err
	}
	options := map[string]string{flagAssumeUnchanged: "--assume-unchanged", flagSkipWorktree: "--skip-worktree"}
	for flag, option := range options {
		isolated.stdin = flagged[flag]
		if isolated.stdin == nil {
			continue
		}
		if _, err := isolated.run(ctx, "update-index", option, "-z", "--stdin"); err != nil {
			return err
		}
	}
	// Without the files' times in the index, `git merge --abort` treats them as edited.
	_, err := isolated.run(
		ctx,
		"update-index",
		"-q",
		"--unmerged",
		"--ignore-submodules",
		"--ignore-missing",
		"--refresh",
	)
	return err
}

// intendToAdd does `git add -N` on empty placeholders, since it needs the files to exist.
func intendToAdd(ctx context.Context, isolated command, paths []byte, wanted State) error {
	if len(paths) == 0 {
		return nil
	}
	dir, err := os.MkdirTemp("", "hecate-git-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, at := range splitNUL(string(paths)) {
		mode := os.FileMode(0o600)
		if strings.HasPrefix(wanted[at], ModeExecutable) {
			mode = 0o700
		}
		if err := root.MkdirAll(filepath.Dir(at), 0o700); err != nil {
			return err
		}
		if err := root.WriteFile(at, nil, mode); err != nil {
			return err
		}
	}
	isolated.dir, isolated.stdin = dir, paths
	_, err = isolated.run(ctx, "--work-tree="+dir, "add", "-N", "-f", "--pathspec-file-nul", "--pathspec-from-file=-")
	return err
}

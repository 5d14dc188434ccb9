package checkpoint

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
)

// writeLog is a file of what one task's sandboxes wrote in one workspace. It only grows, so the journal can name
// an offset in it, and it survives a crash of Hecate.
type writeLog string

// logEntry has one of its fields.
type logEntry struct {
	// Opened has what a path held before the sandbox wrote to it, and Closed what the sandbox left there.
	Opened *run.Delta `json:"opened,omitempty"`
	Closed *run.Delta `json:"closed,omitempty"`
	// Presaved is a file that was saved before any write to it, to share a flush.
	Presaved *run.Delta `json:"spare,omitempty"`
	// Unrecorded is a folder in which the sandbox's writes are not followed one by one.
	Unrecorded string        `json:"unrecorded,omitempty"`
	GitOpened  *run.GitDelta `json:"git_opened,omitempty"`
	GitClosed  *run.GitDelta `json:"git_closed,omitempty"`
	Git        *run.GitDelta `json:"git,omitempty"`
}

func (st *Store) logPrefix(loc Location) string {
	return filepath.Join(st.folderStoreOf(loc).dir, "writes-"+loc.Owner+"-")
}

func (st *Store) logOf(loc Location) writeLog {
	return writeLog(st.logPrefix(loc) + workspace.Digest([]byte(loc.Workspace))[:16])
}

func (l writeLog) end() int64 {
	info, err := os.Stat(string(l))
	if err != nil {
		return 0
	}
	return info.Size()
}

func (l writeLog) append(flush bool, entries ...logEntry) error {
	if len(entries) == 0 {
		return nil
	}
	var lines []byte
	for _, entry := range entries {
		line, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		lines = append(append(lines, '\n'), line...) // so that a torn line spoils no other
	}
	file, err := os.OpenFile(string(l), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return unwritable(err)
	}
	_, err = file.Write(lines)
	if err == nil && flush {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return unwritable(err)
	}
	return nil
}

// logState is the state that results from replaying a part of the log.
type logState struct {
	closed     map[string]pathHistory
	open       map[string]run.Content
	presaved   map[string]run.Content
	unrecorded map[string]bool
	git        []run.GitDelta
	gitOpen    map[string]run.GitDelta
}

func (l writeLog) read(from int64) (*logState, error) {
	w := &logState{closed: map[string]pathHistory{}, open: map[string]run.Content{}, presaved: map[string]run.Content{},
		unrecorded: map[string]bool{}, gitOpen: map[string]run.GitDelta{}}
	file, err := os.Open(string(l))
	if errors.Is(err, fs.ErrNotExist) {
		return w, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.NewSectionReader(file, from, l.end()-from))
	for line := range bytes.Lines(data) {
		var entry logEntry
		if json.Unmarshal(line, &entry) == nil {
			w.apply(entry)
		}
	}
	return w, err
}

func (w *logState) apply(e logEntry) {
	switch {
	case e.Opened != nil:
		if _, open := w.open[e.Opened.Path]; !open {
			w.open[e.Opened.Path] = e.Opened.Before
		}
	case e.Closed != nil:
		w.close(*e.Closed)
	case e.Presaved != nil:
		w.presaved[e.Presaved.Path] = e.Presaved.Before
	case e.Unrecorded != "":
		w.unrecorded[e.Unrecorded] = true
	case e.GitOpened != nil:
		if _, open := w.gitOpen[e.GitOpened.Name]; !open {
			w.gitOpen[e.GitOpened.Name] = *e.GitOpened
		}
	case e.GitClosed != nil:
		w.closeGit(*e.GitClosed)
	case e.Git != nil:
		w.git = append(w.git, *e.Git)
	}
}

func (w *logState) close(d run.Delta) {
	if before, open := w.open[d.Path]; open {
		d.Before = before
		w.closed[d.Path] = w.closed[d.Path].extend(d)
		if len(w.closed[d.Path]) == 0 && countsUnchanged(d) {
			w.closed[d.Path] = pathHistory{d}
		}
		delete(w.open, d.Path)
	}
}

func (w *logState) closeGit(d run.GitDelta) {
	if opened, open := w.gitOpen[d.Name]; open {
		d.Before = opened.Before
		if d.Before != d.After {
			w.git = append(w.git, d)
		}
		delete(w.gitOpen, d.Name)
	}
}

func (w *logState) inUnrecorded(at string) bool {
	return len(w.unrecorded) > 0 &&
		slices.ContainsFunc(pathPrefixes(at), func(dir string) bool { return w.unrecorded[dir] })
}

func (w *logState) wrote(at string) bool {
	_, open := w.open[at]
	_, closed := w.closed[at]
	return open || closed
}

// diffOwnWrites is diffTrees, without what the sandbox is known not to have written.
func (f *Files) diffOwnWrites(from run.Baseline, before, now string) ([]run.Delta, error) {
	deltas, err := f.diffTrees(before, now)
	if err != nil || from.Writes == nil {
		return deltas, err
	}
	w, err := f.store.logOf(f.Location).read(*from.Writes)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(deltas, func(d run.Delta) bool { return !w.wrote(d.Path) && !w.inUnrecorded(d.Path) }), nil
}

package engine

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"hecate/backend/checkpoint"
	"hecate/backend/fault"
	"hecate/backend/run"
	"hecate/backend/workspace"
)

// Disk is what checkpoints and isolated workspaces take.
type Disk struct {
	CheckpointBytes int64                  `json:"checkpoint_bytes"`
	WorkspaceBytes  int64                  `json:"workspace_bytes" doc:"By the files' sizes; a file system that shares blocks uses less."`
	Limits          checkpoint.Limits      `json:"limits"`
	Checkpoints     []checkpoint.FolderUse `json:"checkpoints" doc:"Tasks on one folder share a store."`
	Workspaces      []WorkspaceUse         `json:"workspaces" doc:"The largest first."`
}

// WorkspaceUse is the disk that one task's workspaces take.
type WorkspaceUse struct {
	TaskID string `json:"task_id"`
	Title  string `json:"title" doc:"Empty if the task is gone."`
	Bytes  int64  `json:"bytes"`
}

// Disk measures every workspace, which can take seconds.
func (e *Engine) Disk(ctx context.Context) (Disk, error) {
	disk := Disk{Limits: e.checkpoints.Limits, Checkpoints: e.checkpoints.Use(), Workspaces: []WorkspaceUse{}}
	for _, use := range disk.Checkpoints {
		disk.CheckpointBytes += use.Bytes
	}
	tasks, _ := os.ReadDir(e.workspaces("")) // there may be none yet
	for _, folder := range tasks {
		if !strings.HasPrefix(folder.Name(), "task_") { // the sample's files are kept here too
			continue
		}
		task, _ := e.store.Task(ctx, folder.Name())
		use := WorkspaceUse{TaskID: folder.Name(), Title: task.Title}
		var err error
		if use.Bytes, err = sizeOf(ctx, e.workspaces(use.TaskID)); err != nil {
			return disk, err
		}
		disk.Workspaces, disk.WorkspaceBytes = append(disk.Workspaces, use), disk.WorkspaceBytes+use.Bytes
	}
	slices.SortFunc(disk.Workspaces, func(a, b WorkspaceUse) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return disk, nil
}

// Reclaim frees the checkpoint contents that no task needs, and finishes deletions that a crash cut off.
// A workspace whose task is missing for another reason, such as a restored backup, may hold work and stays.
func (e *Engine) Reclaim(ctx context.Context) (Disk, error) {
	doomed, _ := fs.Glob(os.DirFS(e.workspaces("")), "*"+deletedSuffix) // the pattern is valid
	for _, name := range doomed {
		if err := workspace.Remove(e.workspaces(name)); err != nil {
			return Disk{}, err
		}
	}
	if err := e.checkpoints.Reclaim(ctx, e.lasts(ctx)); err != nil {
		return Disk{}, err
	}
	return e.Disk(ctx)
}

func sizeOf(ctx context.Context, dir string) (bytes int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return ctx.Err()
	})
	return bytes, err
}

const (
	maxWorkspaceBytes = 50 << 30
	// unmeasuredCopies are allowed whatever their size, since measuring would slow each start.
	unmeasuredCopies = 8
	// Past manyCopies a start does not wait for them to be measured, and that is done once in a measureGap at most.
	manyCopies = 32
	measureGap = time.Minute
)

// copySizes remembers what each isolated workspace took when it was last measured.
type copySizes struct {
	limit int64
	total atomic.Int64
	asked time.Time // guarded by the engine's lock

	mu    sync.Mutex
	bytes map[string]int64
}

// makeRoom refuses another isolated workspace once they take too much, as a
// schedule would otherwise go on until the disk is full. It deletes no work.
func (e *Engine) makeRoom(ctx context.Context, task run.Task) error {
	if task.WorkflowMode != "" && task.Status.Ended() { // nothing can have changed the copy that its last run read
		last, err := e.store.Run(ctx, task.LatestRunID)
		if err == nil {
			err = workspace.Remove(filepath.Join(e.workspaces(task.ID), last.ID))
		}
		if err != nil {
			return err
		}
	}
	if e.copies.total.Load() < e.copies.limit && holdsMore(e.workspaces(""), manyCopies) {
		e.measureLater()
		return nil
	}
	if err := e.measure(ctx); err != nil {
		return err
	}
	if total := e.copies.total.Load(); total >= e.copies.limit {
		return fault.New(fault.Conflict, "Isolated workspaces take %d GiB, and the limit is %d.", total>>30, e.copies.limit>>30).
			Try("Land and delete some tasks; Settings lists them by size. Or work in place.")
	}
	return nil
}

func holdsMore(path string, than int) bool {
	dir, err := os.Open(path)
	if err != nil {
		return false
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(than + 1)
	return len(names) > than
}

// measureLater leaves the verdict to a later start.
func (e *Engine) measureLater() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.closed && time.Since(e.copies.asked) > measureGap {
		e.copies.asked = time.Now()
		e.unsaved.Go(func() { _ = e.measure(e.lifetime) }) // it fails only as Hecate closes
	}
}

func (e *Engine) measure(ctx context.Context) error {
	e.copies.mu.Lock()
	defer e.copies.mu.Unlock()
	copies, _ := fs.Glob(os.DirFS(e.workspaces("")), "task_*/run_*") // the pattern is valid
	if len(copies) < unmeasuredCopies {
		copies = nil
	}
	sizes, total := map[string]int64{}, int64(0)
	for _, name := range copies {
		size, known := e.copies.bytes[name]
		if !known || e.holds(filepath.Base(name)) {
			var err error
			if size, err = sizeOf(ctx, e.workspaces(name)); err != nil {
				return err
			}
		}
		sizes[name], total = size, total+size
	}
	e.copies.bytes = sizes
	e.copies.total.Store(total)
	return nil
}

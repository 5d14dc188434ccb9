package limit

import (
	"cmp"
	"os"
	"slices"
	"sync"
	"time"

	"hecate/backend/platform/fspath"
)

const (
	// nearSpeedup is how much more often a sandbox is measured once it has used half of a limit.
	nearSpeedup = 5
	// A slow measurement is followed by a longer pause, up to maxPause.
	pausePerCost = 3
	maxPause     = 2 * time.Second
	// minAvailable is the memory that the rest of the machine must keep.
	minAvailable = 256 * mib
	// minFreeDisk is the room that a disk must keep, and the least that a sandbox must have taken to be blamed.
	minFreeDisk = 256 * mib
)

// Process is one of a sandbox's processes.
type Process struct {
	ID      int
	Name    string
	Threads int
	// Memory is in bytes. It may count pages that the process shares with others.
	Memory int64
}

// Target is the sandbox that a Watchdog watches. Its functions are called one at a time.
type Target struct {
	Processes func() []Process
	// Temp, if set, gives the bytes of temporary files. It may give an estimate that is below the limit.
	Temp func(limit int64) int64
	// Disks has a folder on each disk that the sandbox writes to.
	Disks []string
	// KillAll kills every command, and leaves the sandbox fit for use.
	KillAll func()
}

// A Watchdog measures a sandbox while anything may run in it.
type Watchdog struct {
	target    Target
	limits    func() Resources
	notify    func(string)
	available func() (bytes int64, known bool)
	freeSpace func(dir string) (free, total int64, err error)

	mu        sync.Mutex
	running   int
	survivors bool
	timer     *time.Timer // nil while no check is due

	checking sync.Mutex // held during a check, and guards what follows
	stopped  bool
	lastTemp int64
	wasOver  bool
	disks    map[string]diskUse // since the watch began
	dying    map[int]bool       // killed, and perhaps still listed
}

// NewWatchdog does nothing until Begin. It calls notify before it ends anything.
func NewWatchdog(target Target, limits func() Resources, notify func(string)) *Watchdog {
	return &Watchdog{target: target, limits: limits, notify: notify, available: availableMemory,
		freeSpace: fspath.DiskSpace}
}

// Begin is called before each command, and end after it. Survivors keep the watch going until Stop.
func (w *Watchdog) Begin() (end func(survivors bool)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running++
	if w.timer == nil {
		w.timer = time.AfterFunc(interval, w.tick)
	}
	return func(survivors bool) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.running--
		w.survivors = w.survivors || survivors
	}
}

// Stop returns when the Target is no longer used.
func (w *Watchdog) Stop() {
	w.checking.Lock()
	defer w.checking.Unlock()
	w.stopped = true
}

func (w *Watchdog) tick() {
	w.checking.Lock()
	defer w.checking.Unlock()
	if w.stopped {
		return
	}
	began, pause := time.Now(), interval
	if near := w.check(w.limits().OrDefaults()); near {
		pause /= nearSpeedup
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running == 0 && !w.survivors {
		w.timer, w.disks = nil, nil
		return
	}
	w.timer.Reset(max(pause, min(pausePerCost*time.Since(began), maxPause)))
}

// check ends what has passed a limit, and reports whether one is near.
func (w *Watchdog) check(l Resources) (near bool) {
	processes := w.living()
	threads := 0
	for _, p := range processes {
		threads += p.Threads
	}
	if threads > l.Processes {
		w.notify(processesNotice(l))
		for _, p := range processes {
			w.dying[p.ID] = true
		}
		w.target.KillAll()
		return true
	}
	nearMemory := w.checkMemory(l, processes)
	nearTemp := w.checkTemp(l)
	nearDisk := w.checkDisks()
	return nearMemory || nearTemp || nearDisk || threads > l.Processes/2
}

// living leaves out what has been killed, which must not cost the next command its life.
func (w *Watchdog) living() (processes []Process) {
	dying := map[int]bool{}
	for _, p := range w.target.Processes() {
		if w.dying[p.ID] {
			dying[p.ID] = true
		} else {
			processes = append(processes, p)
		}
	}
	w.dying = dying
	return processes
}

func (w *Watchdog) checkMemory(l Resources, processes []Process) (near bool) {
	limit, used := int64(l.MemoryMiB)*mib, memoryOf(processes)
	// Several sandboxes and the user's programs can fill the machine with each under its limit.
	// A small one is not to blame.
	available, known := w.available()
	toBlame := known && used > totalMemory()/10
	short := toBlame && available < minAvailable
	if used > limit {
		for i := range processes {
			processes[i].Memory = ownMemory(processes[i])
		}
		used = memoryOf(processes)
	}
	// It takes two measurements, since a child that has yet to exec counts its parent's memory again.
	over := used > limit || short
	confirmed := over && w.wasOver
	w.wasOver = over && !confirmed
	if confirmed {
		w.killLargest(l, processes, used-limit)
	}
	return used > limit/2 || toBlame && available < totalMemory()/4
}

// killLargest frees the excess over the limit. With none it is the machine that is short, and one process goes.
func (w *Watchdog) killLargest(l Resources, processes []Process, excess int64) {
	slices.SortFunc(processes, func(a, b Process) int { return cmp.Compare(b.Memory, a.Memory) })
	if excess > 0 {
		w.notify(memoryNotice(l, processes[0]))
	} else {
		w.notify(shortageNotice(processes[0]))
	}
	for _, p := range processes {
		if found, err := os.FindProcess(p.ID); err == nil {
			_ = found.Kill() // It may have ended since.
			_ = found.Release()
		}
		w.dying[p.ID] = true
		excess -= p.Memory
		if excess <= 0 {
			return
		}
	}
}

func memoryOf(processes []Process) (bytes int64) {
	for _, p := range processes {
		bytes += p.Memory
	}
	return bytes
}

// checkTemp allows a quarter more than the limit, so that a folder of that size refuses the write first.
// It acts only on growth, or the command that deletes the files would be ended too.
func (w *Watchdog) checkTemp(l Resources) (near bool) {
	if w.target.Temp == nil {
		return false
	}
	limit := l.TempBytes()
	used := w.target.Temp(limit)
	grew := used > w.lastTemp
	w.lastTemp = used
	if grew && used > limit+limit/4 {
		w.notify(tempNotice(l))
		w.target.KillAll()
	}
	return grew && used > limit/2
}

// diskUse is a disk's free bytes: the most that it has had, and the latest.
type diskUse struct{ most, last int64 }

// checkDisks ends a sandbox that is about to fill a disk. Like checkTemp, it acts only on growth.
func (w *Watchdog) checkDisks() (near bool) {
	if w.disks == nil {
		w.disks = map[string]diskUse{}
	}
	for _, dir := range w.target.Disks {
		free, _, err := w.freeSpace(dir)
		if err != nil {
			continue
		}
		use := w.disks[dir]
		shrinks := free < use.last
		if shrinks && free < minFreeDisk && use.most-free > minFreeDisk {
			w.notify(diskNotice(free))
			w.target.KillAll()
			w.disks = nil
			return true
		}
		w.disks[dir] = diskUse{max(use.most, free), free}
		near = near || shrinks && free < 8*minFreeDisk
	}
	return near
}
